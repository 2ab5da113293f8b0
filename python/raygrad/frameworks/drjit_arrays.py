"""Dr.Jit's arrays as rows. It keeps each component apart, so `Array3f` of width N is [N, 3]."""

from __future__ import annotations

import importlib
import math
from collections.abc import Callable
from functools import cache
from typing import Any

import drjit
import numpy as np

from .. import _core
from .._arrays import FLOAT32, FLOAT64, Dtype, NumpyArray

dr: Any = drjit  # its annotations cannot follow types that are chosen at run time

#: For each element, the name of a flat array's type and the ending of the others.
_NAMES = {
    "bool": ("Bool", "b"),
    "float16": ("Float16", "f16"),
    "float32": ("Float", "f"),
    "float64": ("Float64", "f64"),
    "int8": ("Int8", "i8"),
    "int32": ("Int", "i"),
    "int64": ("Int64", "i64"),
    "uint8": ("UInt8", "u8"),
    "uint32": ("UInt", "u"),
    "uint64": ("UInt64", "u64"),
}
#: The rows that have a type of their own.
_ROW_TYPES = {
    (): "",
    (2,): "Array2",
    (3,): "Array3",
    (4,): "Array4",
    (3, 3): "Matrix3",
    (4, 4): "Matrix4",
}
TENSOR = "TensorX"


@cache
def type_named(family: str, stem: str, dtype: Dtype) -> Any:
    """`family` is a module, such as "drjit.llvm.ad". Without a stem, the type is flat."""
    flat, ending = _NAMES[dtype.name]
    return getattr(importlib.import_module(family), stem + ending if stem else flat)


def family_of(backend: Any, has_derivatives: bool) -> str:
    return f"drjit.{backend.name.lower()}{'.ad' * has_derivatives}"


class Kind:
    """What one of Dr.Jit's types, or a subclass such as Mitsuba's, says about its arrays."""

    def __init__(self, type_: type) -> None:
        self.type, self.backend = type_, dr.backend_v(type_)
        self.is_tensor: bool = dr.is_tensor_v(type_)
        self.depth: int = 0 if self.is_tensor else dr.depth_v(type_) - 1  # of a row
        self.family = family_of(self.backend, dr.is_diff_v(type_))
        element = dr.type_v(type_).name.lower()
        if dr.is_quaternion_v(type_) or dr.is_complex_v(type_) or element not in _NAMES:
            raise TypeError(
                f"raygrad takes no {type_.__name__}; pass plain arrays of numbers, and a "
                "quaternion as Array4f(q.w, q.x, q.y, q.z)"
            )
        self.dtype = np.dtype(element)
        self.flat = type_named(self.family, "", self.dtype)
        # Only the batch of one row can stand for a single transform or a single camera.
        self._may_be_single = self.depth == 2 or (self.depth == 1 and dr.size_v(type_) == 4)
        self._row_size: int = dr.size_v(type_) if self.depth else 1
        self._has_quick_row = not self.is_tensor and self.depth < 2 and self._row_size > 0

    def shape(self, value: Any, name: str = "an array") -> tuple[int, ...]:
        try:
            shape: tuple[int, ...] = value.shape
        except RuntimeError:
            widths = list(map(len, self.columns(value)))
            raise ValueError(f"the components of {name} differ in width: {widths}") from None
        if not self.depth:
            return shape
        if shape[-1] == 1 and self._may_be_single:
            return shape[:-1]
        return shape[-1:] + shape[:-1]

    def columns(self, value: Any) -> list[Any]:
        """Its flat arrays, in the order of a row."""
        if not self.depth:
            return [value.array if self.is_tensor else value]
        columns = list(value)
        for _ in range(1, self.depth):
            columns = [column for part in columns for column in part]
        return columns

    def pinned(self, value: Any) -> list[Any]:
        """The columns as they are now. Dr.Jit copies what has a second owner before changing it."""
        return [self.flat(dr.detach(column)) for column in self.columns(value)]

    def joined(self, columns: list[Any], shape: tuple[int, ...]) -> Any:
        """The reverse of `columns`, for rows of this shape."""
        if not self.depth:
            return self.type(columns[0], shape) if self.is_tensor else columns[0]
        return _nested(self.type, columns, shape[-self.depth :])

    def column_count(self, shape: tuple[int, ...]) -> int:
        return math.prod(shape[len(shape) - self.depth :])

    def to_numpy(self, value: Any, shape: tuple[int, ...]) -> NumpyArray:
        """Later changes to the value do not show in it. A width of 1 is broadcast."""
        if not self.depth:
            flat: NumpyArray = self.pinned(value)[0].numpy()
            return flat.reshape(shape)
        dr.eval(value)
        if self.depth == 1 and shape == (1, len(value)):
            return np.array([[column[0] for column in value]], self.dtype)
        if not math.prod(shape):
            return np.empty(shape, self.dtype)
        columns = [column.numpy() for column in self.pinned(value)]
        if self._moves_in_c(len(columns)):
            return _core.join_columns(columns, math.prod(shape) // len(columns)).reshape(shape)
        return np.stack(np.broadcast_arrays(*columns), -1).reshape(shape)

    def from_numpy(self, rows: NumpyArray) -> Any:
        """A copy, which beats Dr.Jit's lazy gathers. It has no literals, as those would be compiled
        into each kernel that uses them."""
        if self._has_quick_row and rows.size == self._row_size:
            return dr.opaque(self.type, rows.ravel().tolist() if self.depth else rows.item())
        count = self.column_count(rows.shape)
        table = rows.reshape(-1, count)
        columns = [dr.empty(self.flat, len(table)) for _ in range(count)]
        views = [column.numpy() for column in columns if len(table)]
        if self._moves_in_c(len(views)):
            _core.split_rows(np.ascontiguousarray(table, self.dtype), views)
        else:
            for i, view in enumerate(views):
                view[...] = table[:, i]
        return self.joined(columns, rows.shape)

    def _moves_in_c(self, count: int) -> bool:
        return 1 < count <= 16 and self.dtype in (FLOAT32, FLOAT64)


kind_of: Callable[[type], Kind] = cache(Kind)


def _nested(type_: Any, columns: list[Any], row: tuple[int, ...]) -> Any:
    if len(row) == 1:
        return type_(columns)
    part, step = dr.value_t(type_), len(columns) // row[0]
    starts = range(0, len(columns), step)
    return type_([_nested(part, columns[i : i + step], row[1:]) for i in starts])


@cache
def kind_for(family: str, row: tuple[int, ...] | None, dtype: Dtype, ndim: int) -> Kind:
    """For a result: a tensor, unless it is one run of rows that have a type of their own."""
    stem = TENSOR if row is None or ndim > len(row) + 1 else _ROW_TYPES.get(row, TENSOR)
    return kind_of(type_named(family, stem, dtype))
