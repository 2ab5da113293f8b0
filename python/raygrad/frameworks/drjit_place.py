"""Dr.Jit's CUDA arrays and allocator.

Work goes on CUDA's legacy default stream. Dr.Jit's own stream is a blocking one, so the driver
orders each after the other, and memory that Dr.Jit reuses is safe as well.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from .. import _core
from .._arrays import Dtype
from .._places import HOST, DeviceArray, LibraryPlace, Place
from .drjit_arrays import TENSOR, Kind, dr, kind_of, type_named

_LLVM = dr.JitBackend.LLVM


class _Values:
    """A flat array and a shape, with the little of NumPy's interface that the package needs."""

    def __init__(self, flat: Any, shape: tuple[int, ...]) -> None:
        self.flat, self.shape = flat, shape

    def reshape(self, shape: tuple[int, ...] | int) -> _Values:
        return _Values(self.flat, (len(self.flat),) if isinstance(shape, int) else shape)

    def __getitem__(self, index: slice | int) -> Any:
        if isinstance(index, int):
            return self.flat[index]
        start, stop, _ = index.indices(len(self.flat))
        chosen = dr.arange(dr.uint32_array_t(self.flat), start, stop)
        return _Values(dr.gather(type(self.flat), self.flat, chosen), (stop - start,))

    def __eq__(self, other: Any) -> Any:
        return _Values(self.flat == other.flat, self.shape)

    def all(self) -> bool:
        return bool(dr.all(self.flat))

    def clip(self, least: int, most: int) -> _Values:
        return _Values(dr.clip(self.flat, least, most), self.shape)

    def cumsum(self, axis: int) -> Any:
        wide = dr.int64_array_t(self.flat)(self.flat)
        return dr.cumsum(wide) if len(wide) else wide

    def spread(self, shape: tuple[int, ...]) -> Any:
        """The flat array, broadcast."""
        if math.prod(shape) == len(self.flat):
            return self.flat
        position = dr.arange(dr.uint32_array_t(self.flat), math.prod(shape))
        source, stride = position * 0, 1
        for own, size in zip(reversed(self.shape), reversed(shape), strict=False):
            source, position = source + position % size % own * stride, position // size
            stride *= own
        return dr.gather(type(self.flat), self.flat, source)


class DrJitPlace(LibraryPlace):
    library = "Dr.Jit"
    family = "drjit.cuda"

    def empty(self, shape: tuple[int, ...], dtype: Dtype) -> DeviceArray:
        return self.holding(dr.empty(type_named(self.family, "", dtype), math.prod(shape)), shape)

    def holding(self, flat: Any, shape: tuple[int, ...]) -> DeviceArray:
        """Enqueues whatever computes the flat array, which nobody else may change."""
        if not math.prod(shape):
            return DeviceArray(self, _Values(flat, shape), 0, kind_of(type(flat)).dtype, shape)
        dr.make_opaque(flat)
        address = self.address_of(flat)
        return DeviceArray(self, _Values(flat, shape), address, kind_of(type(flat)).dtype, shape)

    def address_of(self, flat: Any) -> int:
        return _core.dlpack_address(flat.__dlpack__())

    def export(self, array: DeviceArray) -> Any:
        tensor = type_named(f"{self.family}.ad", TENSOR, array.dtype)
        return tensor(dr.array_t(tensor)(array.native().flat), array.shape)

    def filled(self, shape: tuple[int, ...], dtype: Dtype, value: Any) -> DeviceArray:
        flat = type_named(self.family, "", dtype)
        if not math.prod(shape):
            return self.private(shape, dtype)
        if isinstance(value, _Values):
            values = flat(value.spread(shape))
        else:
            values = dr.full(flat, np.array(value, dtype).item(), math.prod(shape))
        return self.copy_of(self.holding(values, shape))  # Dr.Jit shares equal variables


def place_of(value: Any, name: str) -> Place:
    backend = kind_of(type(value)).backend
    if backend == _LLVM:
        return HOST
    if backend == dr.JitBackend.CUDA:
        return DrJitPlace.of(value.__dlpack_device__()[1] + 1)
    raise ValueError(
        f"{name} is on Dr.Jit's {backend.name} back end; raygrad runs on the CPU and on NVIDIA's "
        "CUDA devices, so use drjit.llvm or drjit.cuda"
    )


def view(place: Place, value: Any, shape: tuple[int, ...]) -> DeviceArray:
    """Later changes to the value do not show in it."""
    assert isinstance(place, DrJitPlace)
    kind = kind_of(type(value))
    flat = type_named(place.family, "", kind.dtype)
    columns = list(map(flat, kind.pinned(value)))
    if len(columns) == 1 or not math.prod(shape):
        return place.holding(columns[0] if math.prod(shape) else flat(), shape)
    rows = dr.empty(flat, math.prod(shape))
    starts = dr.arange(dr.uint32_array_t(flat), 0, len(rows), len(columns))
    for i, column in enumerate(columns):
        dr.scatter(rows, column, starts + i)
    return place.holding(rows, shape)


def from_tensor(kind: Kind, tensor: Any) -> Any:
    """Its columns are gathers, which become part of whatever kernel uses them."""
    rows, count = kind.flat(tensor.array), kind.column_count(tensor.shape)
    if count == 1 or not len(rows):
        return kind.joined([rows] * count, tensor.shape)
    starts = dr.arange(dr.uint32_array_t(rows), 0, len(rows), count)
    return kind.joined([dr.gather(kind.flat, rows, starts + i) for i in range(count)], tensor.shape)
