"""A room's impulse responses."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from .._arrays import FLOAT64, Array, Dtype, host_copy, shape_of
from .._boundary import untraced
from .._operation import OPERATIONS
from .._record import Record
from ..mesh import Mesh
from ..radio.arranging import is_constant, shape_in
from ..scene import Scene, WedgeTopology
from ..streaming import Controls
from .decay import Measures, measure, schroeder_decay
from .directivity import Directivity
from .rendering import SoundPaths, bin_samples, render
from .rooms import Room, Search, Shoebox

_MOST_SAMPLES, _PULSE_REACH = 1 << 24, 41
_FILTER_RINGING, _LONGEST_TAIL = 0.02, 20.0  # seconds
_SURVEY_RAYS = 256


@dataclass(eq=False, slots=True)
class Response(Record):
    """What `impulse_response` gives: the samples, and what they were made from."""

    rir: Array  #: [sources, microphones, samples]; sample 0 is the moment of emission
    paths: SoundPaths  #: the early part
    #: [sources * microphones, intervals, bands]: the tail's sums of squared amplitudes, or None
    late_energy: Array | None
    sample_rate: float

    _continuous = ("rir", "late_energy")
    _settings = ("sample_rate",)

    @property
    def interval(self) -> float:
        """The seconds in each interval of `late_energy`; about 0.002."""
        return bin_samples(self.sample_rate) / self.sample_rate

    def measure(self, *, bands: bool = False) -> Measures:
        """T30, clarity and the like, as [sources, microphones] or with a last axis of 7."""
        return measure(self.rir, self.sample_rate, bands=bands)

    def schroeder_decay(self, *, bands: bool = False) -> Array:
        """The decay curves of `rir`; see `rg.acoustics.schroeder_decay`."""
        return schroeder_decay(self.rir, self.sample_rate, bands=bands)


def _count(positions: Array, name: str) -> int:
    shape = shape_in(positions, name)
    if len(shape) not in (1, 2) or shape[-1] != 3:
        raise ValueError(f"{name} must have shape [3] or [N, 3], not {shape}")
    if is_constant(positions) and not np.isfinite(positions).all():
        raise ValueError(f"{name} must be finite")
    return math.prod(shape[:-1])


def _pattern_inputs(
    pattern: Directivity | None, devices: int, bands: int, precision: Dtype
) -> tuple[Array, Array, Array]:
    return pattern._inputs(devices, bands, precision) if pattern else (None, None, None)


def _weigh(paths: SoundPaths, end: int, pattern: tuple[Array, ...], precision: Dtype) -> None:
    seen = (paths.arrival, paths.microphone) if end else (paths.departure, paths.source)
    for name in ("amplitude", "quadrature"):
        if pattern[0] is not None and (value := getattr(paths, name)) is not None:
            inputs = (value, *seen, *pattern)
            setattr(paths, name, OPERATIONS["sound_pattern"](inputs, precision=precision)[0])


def _largest(values: Array) -> float:
    return float(host_copy(values, FLOAT64, "the response's duration").max(initial=0))


@untraced
def impulse_response(
    room: Room | Shoebox | Mesh | Scene,
    sources: Array,
    microphones: Array,
    sample_rate: float = 16000,
    *,
    duration: float | None = None,
    max_order: int = 3,
    rays: int = 10_000,
    diffraction: bool | WedgeTopology = False,
    source_pattern: Directivity | None = None,
    microphone_pattern: Directivity | None = None,
    jitter: float = 0.0,
    exhaustive: bool | None = None,
    samples: int | None = None,
    radius: float | None = None,
    seed: int = 0,
    progress: bool = False,
) -> Response:
    """The pressure at each microphone after an impulse from each source.

    The early part is differentiable in positions, vertices, materials and patterns, and the tail in
    the materials and the room's shape. A link that no sound reaches has zeros.

    Args:
        room: a plain mesh or scene has the walls of a default `Room`.
        sources, microphones: [N, 3], or [3] for one.
        duration: seconds. By default it holds every path and 1.25 times Sabine's time, up to 20 s.
        max_order: the most reflections in a path of the early part; in a mesh up to 32.
        rays: from each source, for the tail. It has the higher orders and all that has been
            scattered, and 0 leaves it out.
        diffraction: one of a path's `max_order` turns may be at a wedge or a sheet's rim.
        jitter: moves a shoebox's images by up to this many meters, against sweeping echoes.
        exhaustive: try every sequence of a mesh's surfaces, instead of those that rays follow. That
            is the default without `samples`, among up to 1,000 flat surfaces or up to order 1.
        samples: the rays that otherwise look for paths; by default a million.
        radius: of the ball around a microphone in which rays are heard; by default a fifth of the
            mean free path.
    """
    if isinstance(room, Mesh | Scene):
        room = Room(room)
    if not isinstance(room, Room | Shoebox):
        raise TypeError(f"room must be a Room, Shoebox, Mesh or Scene, not {type(room).__name__}")
    patterns = (source_pattern, microphone_pattern)
    if not all(isinstance(pattern, Directivity | None) for pattern in patterns):
        raise TypeError("source_pattern and microphone_pattern must be an rg.acoustics.Directivity")
    if not 100 <= sample_rate <= 1e6:
        raise ValueError(f"sample_rate must be from 100 to 1e6, not {sample_rate}")
    if duration is not None and not 0 < duration * sample_rate <= _MOST_SAMPLES:
        raise ValueError(f"duration must be positive and at most 2^24 samples, not {duration}")
    if isinstance(room, Room) and not 0 <= max_order <= 32:
        raise ValueError(f"max_order must be from 0 to 32 in a mesh, not {max_order}")
    if exhaustive and samples is not None:
        raise ValueError("an exhaustive search launches no rays, so it takes no samples")
    ends, controls = (sources, microphones), Controls(progress=True) if progress else Controls()
    counts = _count(sources, "sources"), _count(microphones, "microphones")
    precision = room._precision(zip(("sources", "microphones"), ends, strict=True))
    walls = room._inputs(
        bool(diffraction) or any(p and p._has_bands() for p in patterns), precision
    )
    bands = shape_of(walls.absorption)[1]
    gains = [_pattern_inputs(p, n, bands, precision) for p, n in zip(patterns, counts, strict=True)]

    search = Search(max_order, diffraction, exhaustive, samples, jitter, seed)
    paths = room._paths(ends, walls, search, precision, controls)
    for end in range(2):
        _weigh(paths, end, gains[end], precision)

    times = room._times(sources, walls, precision, _SURVEY_RAYS, seed) if rays else None
    if duration is None:
        duration = _largest(paths.delay) + _PULSE_REACH / sample_rate
        duration += _FILTER_RINGING if bands > 1 else 0
        if times:
            duration = max(duration, min(1.25 * _largest(times.sabine), _LONGEST_TAIL))
    length = max(round(duration * sample_rate), 1)

    energy = None
    if times:
        width, free_path = bin_samples(sample_rate), _largest(times.mean_free_path) or 2.5
        bounces = min(50 + int(2 * duration * room.sound_speed / free_path), 10**6)
        histogram = (-(-length // width), width / sample_rate, room.sound_speed)
        radius = free_path / 5 if radius is None else radius
        options = (rays, seed, bounces, max_order, *histogram, radius)
        energy = room._tail((*ends, *walls, *gains[0], *gains[1]), options, precision, controls)
    rir = render(paths, (*counts, length), sample_rate, energy, seed=seed, **controls)
    return Response(rir, paths, energy, sample_rate)
