"""Shares a query's rows among the replicas of an object."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ._places import DeviceArray, Place

if TYPE_CHECKING:
    from ._holder import Holder
    from ._operation import Operation


class Split(NamedTuple):
    """The first weight is that of the holder itself, and the rest are those of `others`."""

    others: Sequence[Holder]
    weights: Sequence[float]
    least_rows: int  # for each device with a share

    def run(
        self,
        operation: Operation,
        first: Holder,
        place: Place,
        arrays: Sequence[DeviceArray | None],
        options: Sequence[float],
        launch: Callable[[Holder, Place, list[Any]], list[Any]],
    ) -> list[Any] | None:
        """The joined results of `launch`, or None for a call that is better left whole."""
        shapes = [None if array is None else array.shape for array in arrays]
        if not operation.has_independent_rows(shapes, options, operation.with_rows):
            return None
        batch = _batch_shape(operation, arrays)
        rows = math.prod(batch or (0,))
        busy = sum(weight > 0 for weight in self.weights)
        if not batch or rows < max(self.least_rows * busy, 2) or place.is_capturing():
            return None
        sums = [0, *accumulate(self.weights)]
        bounds = pairwise(round(rows * (part / sums[-1])) for part in sums)
        shares = [
            (holder, place.of(holder.device), slice(start, end))
            for holder, (start, end) in zip((first, *self.others), bounds, strict=True)
            if start < end
        ]
        # Copies between devices wait, so all come before the first launch.
        inputs = [_inputs(operation, arrays, rows, there, own) for _, there, own in shares]
        parts = [launch(h, there, own) for (h, there, _), own in zip(shares, inputs, strict=True)]
        ranges = [own for _, _, own in shares]
        return [
            None if pieces[0] is None else _joined(spec.shape, pieces, ranges, batch, place)
            for spec, *pieces in zip(operation.arrays, *parts, strict=True)
        ]


def _parted(terms: str, array: DeviceArray) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """The shapes of the batch and of one row."""
    count = max(array.ndim - terms.count(","), 0)
    return array.shape[:count], array.shape[count:]


def _batch_shape(
    operation: Operation, arrays: Sequence[DeviceArray | None]
) -> tuple[int, ...] | None:
    """None if the arrays disagree, which the whole call will report."""
    shapes = {
        _parted(spec.shape, array)[0]
        for spec, array in zip(operation.arrays, arrays, strict=True)
        if array is not None and spec.shape.startswith("N")
    }
    batches = [shape for shape in shapes if math.prod(shape) != 1]
    return batches[0] if len(batches) == 1 else None


def _inputs(
    operation: Operation, arrays: Sequence[DeviceArray | None], rows: int, place: Place, own: slice
) -> list[Any]:
    inputs = []
    for spec, array in zip(operation.arrays, arrays, strict=True):
        if array is not None and spec.shape.startswith("N"):
            batch, row = _parted(spec.shape, array)
            array = (
                array.reshape(row) if math.prod(batch) == 1 else array.reshape((rows, *row))[own]
            )
        inputs.append(None if array is None else place.take(array))
    return inputs


def _joined(
    terms: str,
    pieces: Sequence[DeviceArray],
    ranges: Sequence[slice],
    batch: tuple[int, ...],
    place: Place,
) -> DeviceArray:
    if not terms.startswith("N"):  # a flag that any row can raise
        return place.copy_of(np.array(any(piece.fetch() for piece in pieces)))
    row = pieces[0].shape[1:]
    whole = place.empty((*batch, *row), pieces[0].dtype)
    for own, piece in zip(ranges, pieces, strict=True):
        whole.reshape((math.prod(batch), *row))[own] = piece
    return whole
