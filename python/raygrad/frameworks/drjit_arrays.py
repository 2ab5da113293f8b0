"""Dr.Jit's arrays as rows. It keeps each component apart, so `Array3f` of width N is [N, 3]."""

from __future__ import annotations

import importlib
from collections.abc import Callable
from functools import cache
from typing import Any

import drjit
import numpy as np

from .._arrays import Dtype, NumpyArray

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
ROW_TYPES = {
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

    def shape(self, value: Any) -> tuple[int, ...]:
        shape: tuple[int, ...] = value.shape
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

    def to_numpy(self, value: Any, shape: tuple[int, ...]) -> NumpyArray:
        """Later changes to the value do not show in it. A width of 1 is broadcast."""
        columns = self.pinned(value)
        if not self.depth:
            flat: NumpyArray = columns[0].numpy()
            return flat.reshape(shape)
        dr.eval(columns)
        rows = np.empty(shape, self.dtype)
        if rows.size:
            table = rows.reshape(-1, len(columns))
            for i, column in enumerate(columns):
                table[:, i] = column.numpy()
        return rows


kind_of: Callable[[type], Kind] = cache(Kind)


def nested(type_: Any, columns: list[Any], row: tuple[int, ...]) -> Any:
    """The reverse of `Kind.columns`."""
    if len(row) == 1:
        return type_(columns)
    part, step = dr.value_t(type_), len(columns) // row[0]
    starts = range(0, len(columns), step)
    return type_([nested(part, columns[i : i + step], row[1:]) for i in starts])


def columns_of_numpy(flat: Any, rows: NumpyArray, count: int) -> list[Any]:
    """Dr.Jit takes the memory over. Literals would be compiled into each kernel that uses them."""
    return [flat(column) for column in rows.reshape(-1, count).T.copy()]
