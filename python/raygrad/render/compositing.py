"""Composites points and volumes front to back."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from .._arrays import Array
from .._boundary import traceable
from .._operation import OPERATIONS, first_output
from .._record import Record
from ..streaming import Controls
from .rasterizing import PointFragments

if TYPE_CHECKING:
    from typing_extensions import Unpack

_VOLUME, _POINTS = OPERATIONS["render_volume"], OPERATIONS["blend_points"]
_GRID = OPERATIONS["sample_grid"]


@dataclass(eq=False, slots=True)
class Composite(Record):
    """Sums over the samples of each ray or pixel, weighted by how much of each shows."""

    color: Array  #: [..., C]; add `(1 - alpha)` times a background
    alpha: Array  #: the sum of the weights
    depth: Array  #: divide by `alpha` for the mean depth

    _continuous = ("color", "alpha", "depth")


@traceable
def blend_points(
    fragments: PointFragments, radius_px: Array, features: Array, **controls: Unpack[Controls]
) -> Composite:
    """Blends the discs at each pixel, each with an alpha of `1 - dist2 / radius_px**2`.

    `fragments` and `radius_px` are those of `rasterize_points`, and `features` is [V, C].
    Differentiable in radii and features, and through the fragments in the points.
    """
    inputs = (fragments.index, fragments.dist2, fragments.depth, radius_px, features)
    return _POINTS(inputs, 0, (fragments.layers is not None,), None, None, controls, Composite)


@traceable
def render_volume(
    density: Array,
    step: Array,
    colors: Array,
    t: Array | None = None,
    *,
    offsets: Array | None = None,
    **controls: Unpack[Controls],
) -> Composite:
    """Composites samples along rays, each with an alpha of `1 - exp(-density * step)`.

    Differentiable in all its real arrays. A negative density is empty space.

    Args:
        density, step: [..., S] for S samples on each ray, nearest first. Either may be a number.
        colors: [..., S, C].
        t: [..., S] depths of the samples. By default, the middles of the steps, from 0.
        offsets: [R + 1] where each ray begins, if the samples are packed in one dimension.
    """
    return _VOLUME((density, step, colors, t, offsets), 0, (), None, None, controls, Composite)


@traceable
def sample_grid(
    grid: Array,
    points: Array,
    low: Sequence[float] = (-1.0, -1.0, -1.0),
    high: Sequence[float] = (1.0, 1.0, 1.0),
    *,
    border: Literal["zero", "clamp"] = "zero",
    active: Array | None = None,
    **controls: Unpack[Controls],
) -> Array:
    """[..., C] trilinear values of `grid` [X, Y, Z, C] at `points` [..., 3].

    The first sample stands at `low` and the last at `high`. Rows that are not `active` give 0.
    Differentiable in the grid and the points.
    """
    if border not in ("zero", "clamp"):
        raise ValueError(f"border must be 'zero' or 'clamp', not {border!r}")
    if len(low) != 3 or len(high) != 3:
        raise ValueError("low and high must each have three numbers")
    options = (*low, *high, border == "clamp")
    return _GRID((points, grid, active), 0, options, None, None, controls, first_output)
