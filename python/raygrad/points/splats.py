"""Gaussian splats, the numbers that their files store, and their discs."""

from __future__ import annotations

import os
from dataclasses import dataclass, fields
from enum import IntEnum
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import numpy as np

from .._arrays import FLOAT32, Array, NumpyArray, as_plain, host_copy
from .._boundary import traceable, untraced
from .._operation import OPERATIONS
from .neighbors import knn
from .sizes import distinct, radii

if TYPE_CHECKING:
    from ..surfels import SurfelCloud, SurfelOptions

Layout: TypeAlias = Literal["full", "compact", "plain"]

_CONVERT, _DISCS = OPERATIONS["convert_splat_values"], OPERATIONS["splat_discs"]
_PLANE_NEIGHBORS = 9  # the point itself among them
_ROW_SHAPES: dict[str, list[tuple[int, ...]]] = {
    "positions": [(3,)],
    "colors": [(3,)],
    "opacity": [()],
    "scales": [(3,), ()],
    "rotations": [(4,)],
    "harmonics": [(3, 3), (8, 3), (15, 3)],
    "normals": [(3,)],
}


class Conversion(IntEnum):
    """As in raygrad/splats.h. Each is a function of an array of any shape."""

    COLOR_TO_HARMONIC, HARMONIC_TO_COLOR, OPACITY_TO_LOGIT, LOGIT_TO_OPACITY = range(4)
    SCALE_TO_LOGARITHM, LOGARITHM_TO_SCALE, COLOR_TO_BYTE = range(4, 7)

    def __call__(self, values: Array) -> Array:
        return _CONVERT((values,), 0, (int(self),))[0]


@traceable
def color_to_harmonic(colors: Array) -> Array:
    """The `f_dc` of splat files, (color - 0.5) * 2 sqrt(pi), for sRGB values in any shape."""
    return Conversion.COLOR_TO_HARMONIC(colors)


@traceable
def harmonic_to_color(coefficients: Array) -> Array:
    """The inverse of `color_to_harmonic`. Both are differentiable."""
    return Conversion.HARMONIC_TO_COLOR(coefficients)


@traceable
def discs(
    centers: Array,
    scales: Array,
    rotations: Array | None = None,
    normals: Array | None = None,
    *,
    fit_planes: bool = True,
) -> tuple[Array, Array]:
    """The two [P, 3] tangents of splats flattened along their shortest axes; without derivatives.

    A splat whose three `scales` are equal lies across its normal, if that is not zero, or else with
    `fit_planes` in the plane of its neighbors. `rotations` are [P, 4], as (w, x, y, z).
    """
    neighbors = knn(centers, distinct(centers)[1], _PLANE_NEIGHBORS).index if fit_planes else None
    wanted = _DISCS.mask("tangent_u", "tangent_v")
    tangent_u, tangent_v, _ = _DISCS((centers, scales, rotations, normals, neighbors), wanted)
    return tangent_u, tangent_v


def host_floats(value: Array, name: str) -> NumpyArray:
    """A float32 NumPy array, which is the value itself if that is one."""
    plain = as_plain(value, name)
    is_usable = isinstance(plain, np.ndarray) and plain.dtype == FLOAT32
    array: Any = plain if is_usable else host_copy(plain, FLOAT32, name)
    return np.asarray(array)


@dataclass(frozen=True, eq=False)
class Splats:
    """Points as a splat file describes them, in float32 NumPy arrays; those are not copied."""

    positions: NumpyArray  #: [P, 3]
    colors: NumpyArray | None = None  #: [P, 3] in sRGB; by default white
    opacity: NumpyArray | None = None  #: [P]; by default 1
    #: [P, 3] standard deviations, or [P] for round splats; by default `rg.points.radii`
    scales: NumpyArray | None = None
    rotations: NumpyArray | None = None  #: [P, 4] as (w, x, y, z), of any length
    harmonics: NumpyArray | None = None  #: [P, H, 3]: the 3, 8 or 15 coefficients from degree 1 on
    normals: NumpyArray | None = None  #: [P, 3]

    def __post_init__(self) -> None:
        for name in (field.name for field in fields(self)):
            if name != "positions" and getattr(self, name) is None:
                continue
            array = vars(self)[name] = host_floats(getattr(self, name), name)
            count = self.positions.shape[:1] or (1,)
            if array.shape not in (shapes := [(*count, *row) for row in _ROW_SHAPES[name]]):
                expected = " or ".join(map(str, shapes))
                raise ValueError(f"{name} must have shape {expected}, not {array.shape}")
        if self.scales is not None and np.fmin.reduce(self.scales, None, initial=0) < 0:
            raise ValueError("scales must not be negative; they are lengths, not logarithms")

    def __len__(self) -> int:
        return len(self.positions)

    def scales_or_radii(self) -> NumpyArray:
        """`scales`, or if there are none, the radii of the positions."""
        return np.asarray(radii(self.positions)) if self.scales is None else self.scales

    @untraced
    def save(
        self, path: str | os.PathLike[str], layout: Layout = "full", *, progress: bool = False
    ) -> None:
        """See `rg.io.save_splats`."""
        from ..io import save_splats  # which is built on these

        save_splats(self, path, layout, progress=progress)

    @untraced
    def to_surfels(self, options: SurfelOptions | None = None) -> SurfelCloud:
        """Discs for ray queries, as `rg.points.discs` lays them, with the same colors."""
        from ..surfels import SurfelCloud

        scales = self.scales_or_radii()
        scales = np.stack([scales] * 3, 1) if scales.ndim == 1 else scales
        has_round = bool((scales == scales[:, :1]).all(axis=1).any())
        tangents = discs(self.positions, scales, self.rotations, self.normals, fit_planes=has_round)
        colors = np.ones((len(self), 3), FLOAT32) if self.colors is None else self.colors
        if self.harmonics is not None:
            inputs = (self.positions, scales, None, None, None, colors, self.harmonics)
            colors = _DISCS(inputs, _DISCS.mask("coefficients"))[-1]
        return SurfelCloud(self.positions, *tangents, self.opacity, colors=colors, options=options)
