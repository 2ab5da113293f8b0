"""How far apart a cloud's points are, and how large they must be to close up."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from .._arrays import Array, as_plain
from .._boundary import traceable
from .._operation import OPERATIONS
from .._record import Record
from .neighbors import with_index

_DISTINCT, _SIZES = OPERATIONS["distinct_points"], OPERATIONS["point_sizes"]


@dataclass(eq=False, slots=True)
class Sizes(Record):
    """Of the distinct, finite points. With fewer than two, spacings are 0 and radii 0.01."""

    radius: Array  #: [P], finite and positive
    spacing: Array  #: the median distance to the nearest neighbor
    mean_spacing: Array
    spacing_range: Array  #: [2]: the 10th and 90th percentiles of that distance
    dimension: Array  #: NaN with fewer than eleven points
    distinct_count: Array


def distinct(points: Array) -> list[Any]:
    """Each point's first copy, and the points with NaN for those that repeat one."""
    if len(shape := as_plain(points, "points").shape) != 2:
        raise ValueError(f"points must be one cloud, [P, D], not {shape}")
    return _DISTINCT((points,))


def _measure(
    points: Array,
    wanted: int,
    coverage: float = 0.95,
    factor: float | None = None,
    growth: float = 50.0,
) -> list[Any]:
    if factor is not None and not factor > 0:
        raise ValueError(f"factor must be positive, not {factor}")
    first, kept = distinct(points)
    options = (coverage, factor or 0, growth)
    return with_index(
        kept,
        None,
        None,
        None,
        lambda index: _SIZES((kept, first), wanted, options, index),
        "points",
    )


@traceable
def sizes(
    points: Array, *, coverage: float = 0.95, factor: float | None = None, growth: float = 50.0
) -> Sizes:
    """`radii`, `spacing` and `dimension` of [P, D] points at once, with more statistics.

    They come from exact neighbors, and have no derivatives. Equal points count once.
    """
    return Sizes(*_measure(points, 0, coverage, factor, growth))


@traceable
def radii(
    points: Array, *, coverage: float = 0.95, factor: float | None = None, growth: float = 50.0
) -> Array:
    """[P] radii that follow the distance to each point's eighth neighbor, whatever the density.

    Args:
        coverage: the share of the sampled set, such as a surface, that the balls should cover.
        factor: instead, the median radius as a multiple of `spacing`. At 0.5 typical neighbors
            just touch, which covers a sixth of a surface.
        growth: the largest radius as a multiple of the median, from 1 to 50. Less keeps a thin
            halo from swelling until it hides what it surrounds.
    """
    return _measure(points, _SIZES.mask("radius"), coverage, factor, growth)[0]


@traceable
def spacing(points: Array) -> Array:
    """The median distance from each distinct point to its nearest neighbor, as a scalar."""
    return _measure(points, _SIZES.mask("spacing"))[1]


@traceable
def dimension(points: Array) -> Array:
    """The dimension of the cloud at the scale of its spacing: 1 for a curve, 2 for a surface.

    It is Levina and Bickel's estimate from ten neighbors, and NaN with fewer than eleven points.
    """
    return _measure(points, _SIZES.mask("dimension"))[4]
