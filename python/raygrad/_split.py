"""Shares a query's rows among the replicas of an object."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING, Any, NamedTuple

from ._places import DeviceArray, Place
from ._rows import Cutter, Joiner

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
        cutter, busy = Cutter.of(operation, arrays), sum(weight > 0 for weight in self.weights)
        if not cutter or cutter.count < max(self.least_rows * busy, 2) or place.is_capturing():
            return None
        sums = [0, *accumulate(self.weights)]
        bounds = pairwise(round(cutter.count * (part / sums[-1])) for part in sums)
        shares = [
            (holder, place.of(holder.device), slice(start, end))
            for holder, (start, end) in zip((first, *self.others), bounds, strict=True)
            if start < end
        ]
        # Copies between devices wait, so all come before the first launch.
        flat = cutter.flattened(arrays)
        inputs = [
            [None if array is None else there.take(array) for array in cutter.part(flat, own)]
            for _, there, own in shares
        ]
        parts = [launch(h, there, own) for (h, there, _), own in zip(shares, inputs, strict=True)]
        wholes = [
            None if piece is None else place.empty(cutter.whole_shape(piece.shape), piece.dtype)
            for piece in parts[0]
        ]
        joiner = Joiner(operation, cutter, wholes)
        for (_, _, own), pieces in zip(shares, parts, strict=True):
            joiner.put(own, pieces)
        return joiner.finish()
