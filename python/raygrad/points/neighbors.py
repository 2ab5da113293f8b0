"""Nearest neighbors, ball queries and farthest-point sampling."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from .. import _core
from .._arrays import (
    INT32,
    Array,
    as_plain,
    concatenate,
    convert,
    export,
    leading_precision,
    place_among,
)
from .._batches import Batch, items_of
from .._boundary import traceable
from .._call import Linked
from .._operation import OPERATIONS
from .._places import DeviceArray, Plain
from .._record import Record
from ..frameworks import framework_of
from ..streaming import Controls, PartControls
from ..streaming.controls import for_parts
from .index import Index, Result
from .version import Version

if TYPE_CHECKING:
    from typing_extensions import Unpack

_KNN, _BALL, _PAIRS = (OPERATIONS[name] for name in ("knn", "ball_query", "ball_pairs"))


@dataclass(eq=False, slots=True)
class Neighbors(Record):
    """[..., k] each. Spare slots have an infinite `dist2` and an `index` of -1."""

    dist2: Array
    index: Array  #: rows of the reference; in a batch, of all its items one after another

    _continuous = ("dist2",)

    @property
    def valid(self) -> Array:
        """Whether each slot holds a neighbor."""
        return self.index >= 0


@dataclass(eq=False, slots=True)
class BallNeighbors(Neighbors):
    """Up to k of the points within a radius of each query."""

    count: Array  #: [...]: all the points in each ball, which may be more than k


@dataclass(eq=False, slots=True)
class Pairs(Record):
    """Query `i` has the pairs `starts[i] : starts[i + 1]`, nearest first."""

    dist2: Array
    index: Array
    query_index: Array
    starts: Array

    _continuous = ("dist2",)


def _neighbors(dist2: Array, index: Array, _: None) -> Neighbors:
    return Neighbors(dist2, index)


def _ball_neighbors(dist2: Array, index: Array, _: None, count: Array) -> BallNeighbors:
    return BallNeighbors(dist2, index, count)


def with_index(
    reference: Array | Index,
    offsets: Array | None,
    lengths: Array | None,
    query: Array,
    search: Callable[[Version], Result],
    name: str = "reference",
) -> Result:
    if isinstance(reference, Index):
        if offsets is not None or lengths is not None:
            raise ValueError("an Index has its own offsets and lengths")
        return reference._run(search)
    batch = Batch.of(name, reference, offsets, lengths, stacked=True)
    arrays = [(name, source) for source in batch.sources()]
    arrays += [("query", item) for item in items_of(query) or [query] if item is not None]
    precision, place = leading_precision(arrays), place_among(arrays)
    points = batch.as_input(precision, flat=True)
    place = (
        points.place
        if isinstance(points, Linked) and points.place and points.place.is_traced
        else place
    )
    return search(Version.built(name, points, batch.offsets, precision, place))


def _inputs(
    version: Version, query: Array, offsets: Array | None, lengths: Array | None
) -> tuple[Any, ...]:
    batch = Batch.of("query", query, offsets, lengths, stacked=version.is_batch, prefix="query_")
    starts = batch.offsets if version.is_batch or offsets is not None else None
    expected = version.item_count
    if (given := 1 if starts is None else starts.size - 1) != expected:
        raise ValueError(
            f"reference has {expected} batch items, but query has {given}; a batch of queries is "
            "[B, P, D], a list of [P, D], or packed with query_offsets"
        )
    return batch.as_input(version.precision, flat=False), version.reference, starts


@traceable
def knn(
    query: Array,
    reference: Array | Index,
    k: int,
    *,
    skip_self: bool = False,
    query_offsets: Array | None = None,
    offsets: Array | None = None,
    query_lengths: Array | None = None,
    lengths: Array | None = None,
    **controls: Unpack[Controls],
) -> Neighbors:
    """The `k` points of `reference` nearest to each query, by squared distance and then index.

    The result is exact, and `dist2` is differentiable in both sets of points. Points that are not
    finite match nothing.

    Args:
        query: [..., D]; for a batch, [B, P, D] or a list of [P, D].
        reference: [R, D]; a batch, as [B, R, D] or a list of [R, D]; or an `Index`.
        skip_self: keeps query `i` from matching point `i`.
        query_offsets, offsets: [B + 1], for packed batches of queries and of points.
        query_lengths, lengths: [B], for padded ones.
    """

    def search(version: Version) -> Neighbors:
        inputs = _inputs(version, query, query_offsets, query_lengths)
        wanted = _KNN.mask("dist2", "index")
        return _KNN(inputs, wanted, (k, skip_self), version, None, controls, _neighbors)

    return with_index(reference, offsets, lengths, query, search)


@traceable
def ball_query(
    query: Array,
    reference: Array | Index,
    radius: float,
    k: int,
    *,
    first: bool = False,
    skip_self: bool = False,
    query_offsets: Array | None = None,
    offsets: Array | None = None,
    query_lengths: Array | None = None,
    lengths: Array | None = None,
    **controls: Unpack[Controls],
) -> BallNeighbors:
    """As `knn`, among the points nearer than `radius`; `count` shows whether there were more.

    With `first`, these are the `k` lowest indices in the ball, as in PointNet++.
    """

    def search(version: Version) -> BallNeighbors:
        inputs = _inputs(version, query, query_offsets, query_lengths)
        wanted, options = _BALL.mask("dist2", "index", "count"), (k, skip_self, radius, first)
        return _BALL(inputs, wanted, options, version, None, controls, _ball_neighbors)

    return with_index(reference, offsets, lengths, query, search)


def _starts(counts: Plain, radius: float) -> tuple[Plain, int]:
    """The running sum from 0, and its last entry, which is all that a device hands back."""
    if isinstance(counts, DeviceArray):
        counts.place.require_waiting("ball_pairs")
        with counts.place.scope():
            ends = counts.native().reshape(-1).cumsum(0)
            total = int(ends[-1]) if counts.size else 0
        _core.raise_deferred_error()
    else:
        ends = np.cumsum(counts, dtype=np.int64)
        total = int(ends[-1]) if counts.size else 0
    if total >= 2**31:
        raise ValueError(f"radius {radius} gives {total} pairs, over the limit of 2^31 - 1")
    return concatenate([np.zeros(1, INT32), convert(ends, INT32, "starts")]), total


@traceable
def ball_pairs(
    query: Array,
    reference: Array | Index,
    radius: float,
    *,
    skip_self: bool = False,
    query_offsets: Array | None = None,
    offsets: Array | None = None,
    query_lengths: Array | None = None,
    lengths: Array | None = None,
    **controls: Unpack[PartControls],
) -> Pairs:
    """Every pair of a query and a point nearer than `radius`, up to 2^31 - 1 of them.

    Queries are numbered in row-major order. The other arguments are as in `knn`.
    """

    def search(version: Version) -> Pairs:
        inputs = _inputs(version, query, query_offsets, query_lengths)
        counts = _BALL(inputs, _BALL.mask("count"), (1, skip_self, radius, False), version)[-1]
        starts, total = _starts(as_plain(counts, "count"), radius)
        options = (skip_self, radius, total)
        dist2, index, owners = _PAIRS(
            (*inputs, starts), 0, options, version, None, for_parts(controls)
        )
        return Pairs(dist2, index, owners, export(starts.copy(), framework_of(index)))

    return with_index(reference, offsets, lengths, query, search)


@traceable
def farthest_points(
    points: Array | Index,
    k: int,
    *,
    start: Array | None = None,
    offsets: Array | None = None,
    lengths: Array | None = None,
    **controls: Unpack[PartControls],
) -> Array:
    """Indices of `k` points, each the farthest from those before it: [k], or [B, k] for a batch.

    None is chosen twice, ties go to the lower index, and -1 follows once the points run out.

    Args:
        points: as the `reference` of `knn`.
        start: the first index, or [B] of them; by default each item's first finite point.
    """

    def sample(version: Version) -> Array:
        firsts = None if start is None else convert(start, INT32, "start")
        if firsts is not None and not version.is_batch:
            firsts = firsts.reshape((firsts.size,))
        (index,) = OPERATIONS["farthest_points"](
            (firsts,), 0, (k,), version, None, for_parts(controls)
        )
        reference = version.reference
        framework = (
            reference.framework if isinstance(reference, Linked) else framework_of(reference)
        )
        return export(index if version.is_batch else index[0], framework)

    return with_index(points, offsets, lengths, None, sample, "points")
