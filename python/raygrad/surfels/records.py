"""A cloud's options, and what comes out of its queries."""

import math
from dataclasses import dataclass
from numbers import Integral, Real

from .._arrays import Array
from .._record import Record


@dataclass(frozen=True, slots=True, kw_only=True)
class SurfelOptions(Record):
    """What counts as a hit on a surfel, and how hits are blended."""

    alpha_min: float = 1 / 255  #: a hit has at least this `opacity * gaussian_weight`
    cutoff: float = math.inf  #: and lies within so many standard deviations; 16 in any case
    alpha_cap: float = 0.99  #: the most that one hit's alpha can be
    transmittance_min: float = 0.03  #: blending stops after the hit that leaves this much or less
    max_candidate_hits: int | None = None  #: blending keeps only the nearest so many
    face_forward: bool = True  #: turns normals against the ray

    _settings = (
        "alpha_min",
        "cutoff",
        "alpha_cap",
        "transmittance_min",
        "max_candidate_hits",
        "face_forward",
    )

    def _for_library(self) -> tuple[float, float, float, float, int, bool]:
        for name in ("alpha_min", "cutoff", "alpha_cap", "transmittance_min"):
            if not isinstance(value := getattr(self, name), Real):
                raise TypeError(f"{name} must be a number, not {type(value).__name__}")
        limit: object = self.max_candidate_hits
        if limit is not None and not (isinstance(limit, Integral) and 0 < int(limit) < 2**31):
            raise ValueError(f"max_candidate_hits must be None or from 1 to 2^31 - 1, not {limit}")
        reals = (self.alpha_min, self.cutoff, self.alpha_cap, self.transmittance_min)
        return (*reals, self.max_candidate_hits or 0, self.face_forward)


@dataclass(eq=False, slots=True)
class SurfelHit(Record):
    """One row per ray. A miss has `t = inf`, an id of -1 and zeros elsewhere."""

    t: Array
    surfel_id: Array
    p: Array  #: center + a * tangent_u + b * tangent_v
    n: Array
    local_uv: Array  #: a and b
    gaussian_weight: Array  #: exp(-(a^2 + b^2) / 2)
    opacity: Array
    alpha: Array  #: min(opacity * gaussian_weight, alpha_cap)
    value: Array
    valid: Array

    _continuous = ("t", "p", "n", "local_uv", "gaussian_weight", "opacity", "alpha", "value")


@dataclass(eq=False, slots=True)
class SurfelRender(Record):
    """One row per ray. Fields that were not asked for, or that the cloud lacks, are None.

    From a transmittance T of 1, each hit in turn has the weight `w = T * alpha` and leaves
    `T * (1 - alpha)`.
    """

    intensity: Array  #: the sum of w * value
    color: Array  #: the sum of w * color, plus T * background
    features: Array  #: the sum of w * features
    alpha: Array  #: the sum of w
    transmittance: Array  #: the last T
    depth: Array  #: the mean of t, weighted by w; infinity without hits
    normal: Array  #: that of n, which is not made unit again; zero without hits
    candidate_count: Array  #: the hits blended
    candidate_buffer_full: Array  #: that count is max_candidate_hits, so hits may be left out

    _continuous = ("intensity", "color", "features", "alpha", "transmittance", "depth", "normal")
