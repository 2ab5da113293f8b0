"""The chamfer distance between point clouds."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal

from .._arrays import Array, as_plain
from .._batches import Batch
from .._boundary import traceable
from .._call import Linked
from .._operation import OPERATIONS
from .._reduction import Costs, Reduction, pair_of, reduced
from .clouds import Cloud
from .index import Index

_KNN, _MATCH = OPERATIONS["knn"], OPERATIONS["match_costs"]
_SQUARED_DISTANCE, _DISTANCE, _L1_DISTANCE, _MISALIGNMENT = range(4)  # as in raygrad/losses.h


def _shape(points: Array) -> tuple[int, ...]:
    return as_plain(points.value() if isinstance(points, Linked) else points, "points").shape


def _packed_normals(normals: Array, cloud: Cloud) -> Array:
    batch = Batch.of("normals", normals, None, None, stacked=True)
    packed = batch.as_input(cloud.precision, flat=True)
    if _shape(packed) != _shape(cloud.points):
        raise ValueError(f"the normals of {cloud.name} must have its shape")
    return packed


def _nearest(query: Cloud, reference: Cloud, norm: int) -> Array:
    index = reference.index()
    if norm == 1:
        return OPERATIONS["nearest_by_l1"]((query.points, query.offsets), 0, (), index)[0]
    return _KNN((query.points, None, query.offsets), _KNN.mask("index"), (1, False), index)[1]


@traceable
def chamfer(
    x: Array | Index,
    y: Array | Index,
    *,
    symmetric: bool = True,
    squared: bool = True,
    norm: Literal[1, 2] = 2,
    truncate: float | None = None,
    reduction: Reduction = "mean",
    normals: Sequence[Array] | None = None,
    weights: Sequence[Array] | None = None,
    lengths: Sequence[Array] | None = None,
    offsets: Sequence[Array] | None = None,
) -> Array:
    """The mean squared distance from each point of `x` to the nearest of `y`, plus the reverse.

    It is a scalar, or [B] for a batch, and is differentiable in the points, normals and weights.
    Points that are not finite are left out. The last four arguments are pairs, for `x` and `y`.

    Args:
        x, y: [P, D]; a batch, as [B, P, D] or a list of [P, D]; or an `Index`, to reuse its tree.
        symmetric: False measures from `x` only.
        norm: 1 matches and measures by the sum of absolute differences, which is never squared.
            D must then be at most 3.
        truncate: distances count as at most this, and greater ones have no gradient.
        reduction: "max" with `squared=False` is the Hausdorff distance. "none" gives each point's
            packed cost, for each direction.
        normals: shaped like the points. The result is then a pair, whose second loss is
            1 - |cosine| between the normals of matched points.
        weights: one for each point, which multiplies its cost.
        lengths: [B], how many rows of each item of [B, P, D] count.
        offsets: [B + 1], where the items of a packed batch start.
    """
    if truncate is not None and not truncate > 0:
        raise ValueError(f"truncate must be positive, not {truncate}")
    if norm not in (1, 2):
        raise ValueError(f"norm must be 1 or 2, not {norm!r}")
    sides = zip("xy", (x, y), pair_of("offsets", offsets), pair_of("lengths", lengths), strict=True)
    clouds = [Cloud(*side) for side in sides]
    clouds[0].require_items_of("y", clouds[1].offsets)
    for cloud in clouds:
        cloud.settle(clouds)
        if len(shape := _shape(cloud.points)) != 2:
            raise ValueError(
                f"{cloud.name} must be [P, D], [B, P, D] or a list of [P, D], not {shape}"
            )
    directions = [(0, 1), (1, 0)][: 2 if symmetric else 1]
    matches = [_nearest(clouds[a], clouds[b], norm) for a, b in directions]

    def loss(arrays: Sequence[Array], options: tuple[float, float]) -> Array:
        parts = []
        for (a, b), index in zip(directions, matches, strict=True):
            cost, valid = _MATCH(
                (arrays[a], arrays[b], index), 0, options, None, clouds[a].precision
            )
            parts.append(Costs(cost, valid, pair_of("weights", weights)[a], clouds[a].offsets))
        return reduced(reduction, *parts)

    measure = _L1_DISTANCE if norm == 1 else _SQUARED_DISTANCE if squared else _DISTANCE
    distance = loss([cloud.points for cloud in clouds], (measure, truncate or 0))
    if normals is None:
        return distance
    packed = list(map(_packed_normals, pair_of("normals", normals), clouds))
    return distance, loss(packed, (_MISALIGNMENT, 0))
