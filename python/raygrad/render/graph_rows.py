"""Joins a scene graph's arrays, and remembers what follows from those that cannot change."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Sequence
from itertools import accumulate
from typing import Any, TypeVar

import numpy as np

from .._arrays import INT32, Array, Dtype, NumpyArray, precision_of, reshaped, shape_of
from .._batches import Batch
from .._call import Linked
from .._operation import OPERATIONS

Result = TypeVar("Result")


def is_still(array: Array) -> bool:
    """Objects keep read-only copies of NumPy arrays. All else is read afresh at each call."""
    return type(array) is np.ndarray and not array.flags.writeable


def frozen(array: Result) -> Result:
    if isinstance(array, np.ndarray):
        array.flags.writeable = False
    return array


def indices(array: Array) -> NumpyArray:
    return frozen(np.array(array, INT32, order="C"))


def ends_of(counts: Sequence[int] | NumpyArray) -> NumpyArray:
    """0, and then the running totals."""
    ends = np.concatenate([[0], np.cumsum(counts, dtype=np.int64)])
    if ends[-1] >= 2**31:
        raise ValueError(f"all frames together have {ends[-1]} rows; the limit is 2^31 - 1")
    return ends


class Memory:
    """Keeps the last result for each purpose, in all of the stores."""

    def __init__(self, *stores: dict[object, Any]) -> None:
        self._stores = stores

    def recall(
        self, purpose: str, key: object, make: Callable[[], Result], arrays: Sequence[Array] = ()
    ) -> Result:
        """`make()`, which depends on nothing but `key` and `arrays`."""
        if not all(map(is_still, arrays)):
            return make()
        key, slot = (key, tuple(map(id, arrays))), ("graph", purpose)
        entry = next((s[slot] for s in self._stores if s.get(slot, (None,))[0] == key), None)
        entry = entry or (key, frozen(make()), tuple(arrays))  # which keeps their ids taken
        for store in self._stores:
            store[slot] = entry
        result: Result = entry[1]
        return result


class Stack:
    """The rows of some arrays end to end: first those that are still, as one block.

    An array that comes again with the same tag is stored once.
    """

    def __init__(
        self,
        name: str,
        arrays: Sequence[Array],
        width: int,
        precision: Dtype,
        memory: Memory,
        tags: Sequence[Hashable] | None = None,
    ) -> None:
        self._name, self._width, self._precision = name, width, precision
        keys = list(zip(map(id, arrays), tags or [None] * len(arrays), strict=True))
        distinct = dict(zip(keys, arrays, strict=True))
        still = {key: array for key, array in distinct.items() if is_still(array)}
        live = {key: array for key, array in distinct.items() if key not in still}
        counts = [array.size // width for array in still.values()]
        counts += [math.prod(shape_of(array)) // width for array in live.values()]
        ends = list(accumulate(counts, initial=0))
        first_rows = dict(zip((*still, *live), ends, strict=False))
        #: Where each array begins.
        self.starts = tuple(first_rows[key] for key in keys)
        self.live = list(zip(live.values(), counts[len(still) :], strict=True))
        parts = list(still.values())
        self.block: NumpyArray = memory.recall(
            f"block of {name}", (width, precision), lambda: self._joined(parts), parts
        )

    def _joined(self, parts: list[NumpyArray]) -> NumpyArray:
        rows = [p if p.shape[1:] == (self._width,) else p.reshape(-1, self._width) for p in parts]
        if len(rows) == 1 and rows[0].dtype == self._precision:
            return rows[0]
        return np.concatenate([np.empty((0, self._width)), *rows], dtype=self._precision)

    def as_input(self, with_block: bool = True) -> Array:
        """For an operation, which alone can take it if there are several parts."""
        if not self.live:
            return self.block
        parts = [self.block] if with_block and len(self.block) else []
        for array, count in self.live:
            shape = (count, self._width)
            parts.append(array if shape_of(array) == shape else reshaped(array, *shape))
        if len(parts) == 1 and precision_of(parts[0], self._name) == self._precision:
            return parts[0]
        batch = Batch.of(self._name, parts, None, None, stacked=False)
        return batch.snapshot(self._precision, flat=True)

    def as_array(self) -> Array:
        whole = self.as_input()
        if not isinstance(whole, Linked):
            return whole
        return OPERATIONS["scale_and_shift"]((whole, 1.0, 0.0), precision=self._precision)[0]


def chosen_rows(values: Array, index: Array, precision: Dtype) -> Array:
    """`values[index]` of [V, C] reals of any kind, with zeros for -1."""
    count = len(index)
    inputs = (values, np.arange(count + 1, dtype=INT32), index, np.ones(count, precision))
    return OPERATIONS["blend_rows"](inputs, precision=precision)[0]
