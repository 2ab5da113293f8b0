"""Cuts a call's arrays into runs of rows, and joins the results of those."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ._places import DeviceArray, Plain

if TYPE_CHECKING:
    from ._operation import Operation


class Cutter:
    """Lists of arrays go by position in the table. Rows are numbered in row-major order."""

    def __init__(self, batch: tuple[int, ...], rows: list[tuple[int, ...] | None]) -> None:
        self.batch, self.count = batch, math.prod(batch)
        self._rows = rows  # the shape of one row of each input that has rows

    @classmethod
    def of(cls, operation: Operation, arrays: Sequence[Plain | None]) -> Cutter | None:
        """None if the arrays disagree, which the whole call will report."""
        batches, rows = set(), []
        for i, (spec, array) in enumerate(zip(operation.inputs, arrays, strict=False)):
            row = None
            if array is not None and operation.with_rows >> i & 1:
                depth = array.ndim - spec.shape.count(",")
                if depth < 0:
                    return None
                batches.add(array.shape[:depth])
                row = array.shape[depth:]
            rows.append(row)
        several = [batch for batch in batches if math.prod(batch) != 1]
        if not batches or len(several) > 1:
            return None
        return cls(several[0] if several else max(batches, key=len), rows)

    def flattened(self, arrays: Sequence[Any]) -> list[Any]:
        """With one dimension of rows, or none where a single row serves all."""
        return [
            array if row is None else array.reshape(self._leading(array, row) + row)
            for array, row in zip(arrays, self._rows, strict=False)
        ]

    def _leading(self, array: Any, row: tuple[int, ...]) -> tuple[int, ...]:
        count = math.prod(array.shape[: len(array.shape) - len(row)])
        return (count,) if count == self.count else ()

    def varies(self, flat: Sequence[Any]) -> list[bool]:
        """Which of the flattened arrays differ from one run of rows to the next."""
        pairs = zip(flat, self._rows, strict=True)
        return [row is not None and len(array.shape) > len(row) for array, row in pairs]

    def part(self, flat: Sequence[Any], own: slice) -> list[Any]:
        pairs = zip(flat, self.varies(flat), strict=True)
        return [array[own] if varies else array for array, varies in pairs]

    def whole_shape(self, part: tuple[int, ...]) -> tuple[int, ...]:
        """Of a result, from its shape in a run of rows. A flag has no dimensions."""
        return self.batch + part[1:] if part else ()


class Joiner:
    """Fills whole results. One without rows is a flag that any row can raise."""

    def __init__(self, operation: Operation, cutter: Cutter, wholes: Sequence[Any]) -> None:
        self.wholes = list(wholes)
        self._flat: list[Any] = [None] * len(wholes)
        self._flags: dict[int, bool] = {}
        for i, whole in enumerate(wholes):
            if whole is not None and operation.with_rows >> i & 1:
                self._flat[i] = whole.reshape((cutter.count, *whole.shape[len(cutter.batch) :]))
            elif whole is not None:
                self._flags[i] = False

    def part(self, own: slice) -> list[Any]:
        """Where a run of rows can write its results directly."""
        return [None if flat is None else flat[own] for flat in self._flat]

    def put(self, own: slice, pieces: Sequence[Any], written: Sequence[Any] = ()) -> None:
        """Those pieces that are also in `written` are in their place already."""
        for i, target in enumerate(self.part(own)):
            if target is not None and not (written and pieces[i] is written[i]):
                copy_into(target, pieces[i])
        for i in self._flags:
            self._flags[i] |= bool(_on_host(pieces[i]))

    def finish(self) -> list[Any]:
        for i, raised in self._flags.items():
            self.wholes[i][...] = np.array(raised)
        return self.wholes


def _on_host(array: Plain) -> Any:
    return array.fetch() if isinstance(array, DeviceArray) else array


def copy_into(target: Plain, source: Plain) -> None:
    target[...] = source if isinstance(target, DeviceArray) else _on_host(source)
