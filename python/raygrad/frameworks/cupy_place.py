"""CuPy's arrays, allocator and streams. It has no derivatives, so its arrays are like NumPy's."""

import sys
from contextlib import AbstractContextManager
from typing import Any

import numpy as np

from .. import _core
from .._places import DeviceArray, LibraryPlace, Place

_cupy: Any = sys.modules["cupy"]
_NO_ORDERING = -1  # for DLPack, since the work goes on CuPy's own current stream


class CupyPlace(LibraryPlace):
    library = "CuPy"

    def empty(self, shape: tuple[int, ...], dtype: np.dtype[Any]) -> DeviceArray:
        with self.scope():
            return _view(self, _cupy.empty(shape, dtype))

    def stream(self) -> int:
        return int(_cupy.cuda.get_current_stream(self.ordinal).ptr)

    def is_capturing(self) -> bool:
        with self.scope():
            return bool(_cupy.cuda.get_current_stream().is_capturing())

    def scope(self) -> AbstractContextManager[Any]:
        scope: AbstractContextManager[Any] = _cupy.cuda.Device(self.ordinal)
        return scope


def place_of(value: Any) -> Place:
    return CupyPlace.of(value.device.id + 1)


def to_plain(value: Any) -> DeviceArray:
    return _view(place_of(value), value)


def _view(place: Place, value: Any) -> DeviceArray:
    address: int | None = None
    if not value.size:
        address = 0
    elif value.flags.c_contiguous and value.dtype.kind in "fiub":
        address = _core.dlpack_address(value.__dlpack__(stream=_NO_ORDERING))
    return DeviceArray(place, value, address, value.dtype, value.shape)
