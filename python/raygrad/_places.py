"""Where a call's arrays live, and the package's view of an array on a CUDA device.

A place is a device together with the library whose arrays, allocator and current stream serve it.
NumPy arrays and lists have none, and go wherever a call's other arrays are.
"""

from __future__ import annotations

import math
import weakref
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from types import EllipsisType
from typing import Any, ClassVar, TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import _core

Rows = slice | int | EllipsisType
Plain: TypeAlias = "NDArray[Any] | DeviceArray"

_BYTE = np.dtype(bool)
_MOST_WRITTEN_BYTES = 16384  # past this, waiting for one copy costs less than many launches


def device_name(device: int) -> str:
    """Devices are numbered as in C: 0 is the CPU, and n + 1 is CUDA's n."""
    return f"cuda:{device - 1}" if device else "the CPU"


class DeviceArray:
    """Rows of a library's array, with the little of NumPy's interface that the package needs."""

    __slots__ = (
        "address",
        "device",
        "dtype",
        "guard",
        "offset",
        "owner",
        "place",
        "shape",
        "stream",
    )

    def __init__(
        self,
        place: Place,
        owner: Any,
        address: int | None,
        dtype: np.dtype[Any],
        shape: tuple[int, ...],
    ) -> None:
        """Without an address the owner is not contiguous, and must be cast before use."""
        self.place, self.device, self.owner, self.address = place, place.device, owner, address
        self.dtype, self.shape = dtype, shape
        self.offset: int | None = None  # in elements; None if it is just like its owner
        self.stream: int | None = None  # that of its making, if no user can change it
        self.guard: _Guard | None = None

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def __len__(self) -> int:
        return self.shape[0]

    def _part(self, first: int, shape: tuple[int, ...]) -> DeviceArray:
        assert self.address is not None
        if shape == self.shape:
            return self
        address = self.address + first * self.dtype.itemsize
        part = DeviceArray(self.place, self.owner, address, self.dtype, shape)
        part.offset, part.stream = (self.offset or 0) + first, self.stream
        return part

    def reshape(self, shape: tuple[int, ...]) -> DeviceArray:
        assert math.prod(shape) == self.size
        return self._part(0, tuple(shape))

    def __getitem__(self, rows: Rows) -> DeviceArray:
        if isinstance(rows, EllipsisType):
            return self
        row, chosen = self.shape[1:], range(len(self))[rows]
        if isinstance(chosen, int):
            return self._part(chosen * math.prod(row), row)
        return self._part(chosen.start * math.prod(row), (len(chosen), *row))

    def __setitem__(self, rows: Rows, source: Plain) -> None:
        """From a contiguous array of the same type and shape, wherever that is."""
        target, place = self[rows], self.place
        if isinstance(source, np.ndarray):
            no_wait = source.nbytes <= _MOST_WRITTEN_BYTES or place.is_capturing()
            (_core.write_array if no_wait else _core.copy_array)(target, source, place.stream())
            return
        if source.device != self.device:  # the memory may have had another use until just now
            _core.device_wait(self.device)
        _core.copy_array(target, source, source.place.stream())

    def copy(self) -> DeviceArray:
        return self.place.copy_of(self)

    def native(self) -> Any:
        """The library's own array of the same memory."""
        if self.offset is None:
            return self.owner
        with self.place.scope():
            return self.owner.reshape(-1)[self.offset : self.offset + self.size].reshape(self.shape)

    def fetch(self, name: str = "an array") -> NDArray[Any]:
        """A copy on the host, once the current stream has got there."""
        self.place.require_waiting(f"reading {name} back")
        array = np.empty(self.shape, self.dtype)
        _core.copy_array(array, self, self.place.stream())
        _core.raise_deferred_error()
        return array


class _Guard:
    """Libraries reuse freed memory in the order of the stream that allocated it. Memory that
    another stream has read is therefore kept until the device is idle."""

    def __init__(self, array: DeviceArray) -> None:
        weakref.finalize(self, _wait_and_drop, array.device, array.owner).atexit = False


def _wait_and_drop(device: int, owner: object) -> None:
    _core.device_wait(device)


class Place:
    """This class serves NumPy users of a device, whose results are copied back. A library's
    subclass replaces the first group of methods."""

    library: ClassVar[str] = "NumPy"
    is_traced: ClassVar[bool] = False
    known: ClassVar[dict[tuple[type, int], Place]] = {}

    def __init__(self, device: int) -> None:
        self.device, self.ordinal = device, device - 1
        self._uploads: dict[int, DeviceArray] = {}

    @classmethod
    def of(cls, device: int) -> Place:
        """Fails, saying why, if the device cannot be used."""
        if (cls, device) not in cls.known:
            _core.cuda_describe(device)
            cls.known.setdefault((cls, device), cls(device))
        return cls.known[cls, device]

    def empty(self, shape: tuple[int, ...], dtype: np.dtype[Any]) -> DeviceArray:
        owner, address = _core.device_block(self.device, math.prod(shape) * dtype.itemsize)
        return DeviceArray(self, owner, address, dtype, shape)

    def stream(self) -> int:
        return 0

    def is_capturing(self) -> bool:
        return False

    def scope(self) -> AbstractContextManager[Any]:
        """Within it, the library's own functions may be used on this device."""
        return nullcontext()

    def export(self, array: DeviceArray) -> Any:
        """A result, as users get it."""
        return array.fetch()

    def filled(self, shape: tuple[int, ...], dtype: np.dtype[Any], value: Any) -> DeviceArray:
        """From a number, or from one of the library's arrays, which is cast and broadcast."""
        return self.copy_of(np.full(shape, value, dtype))

    # What all libraries share

    def private(self, shape: tuple[int, ...], dtype: np.dtype[Any]) -> DeviceArray:
        array = self.empty(shape, dtype)
        array.stream = self.stream()
        return array

    def copy_of(self, source: Plain) -> DeviceArray:
        array = self.private(source.shape, source.dtype)
        array[...] = source
        return array

    def in_range(self, array: DeviceArray, dtype: np.dtype[Any]) -> Any:
        """The library's array, such that an index that int32 cannot hold stays out of range."""
        if dtype != np.int32 or np.can_cast(array.dtype, dtype):
            return array.native()
        with self.scope():
            return array.native().clip(-(2**31) if array.dtype.kind == "i" else 0, 2**31 - 1)

    def cast(self, array: DeviceArray, dtype: np.dtype[Any]) -> DeviceArray:
        return self.filled(array.shape, dtype, self.in_range(array, dtype))

    def concatenate(self, parts: Sequence[Plain]) -> DeviceArray:
        whole, end = self.private((sum(map(len, parts)), *parts[0].shape[1:]), parts[0].dtype), 0
        for part in filter(len, parts):
            start, end = end, end + len(part)
            whole[start:end] = self.take(part)
        return whole

    def take(self, array: Plain) -> DeviceArray:
        """The contiguous array, for use here on the current stream; copied if it is elsewhere."""
        if isinstance(array, np.ndarray):
            array = self._upload(array)
        elif array.device != self.device:
            return self.copy_of(array)
        if array.stream is not None and not array.guard and array.stream != self.stream():
            array.guard = _Guard(array)
        return array

    def _upload(self, array: NDArray[Any]) -> DeviceArray:
        """A large array that can never change is uploaded only once."""
        if array.nbytes <= _MOST_WRITTEN_BYTES or not is_frozen(array):
            return self.copy_of(array)
        if id(array) not in self._uploads:
            if self.is_capturing():  # the copy would be made only when the graph runs
                return self.copy_of(array)
            self._uploads[id(array)] = self.copy_of(array)
            weakref.finalize(array, self._uploads.pop, id(array), None).atexit = False
        return self._uploads[id(array)]

    def require_waiting(self, what: str) -> None:
        if self.is_capturing():
            raise RuntimeError(
                f"{what} waits for {device_name(self.device)}, so a CUDA graph cannot capture it; "
                "make objects, sync them and run the query once before the capture"
            )

    def begin_change(self) -> None:
        """Comes before an object on this device is made or changed."""
        self.require_waiting("making or changing an object")
        _core.raise_deferred_error()
        _core.set_device_allocator(self._allocate)

    def _allocate(self, device: int, size: int) -> DeviceArray:
        return self.of(device).empty((size,), _BYTE)


class LibraryPlace(Place):
    """For a library with CUDA arrays of its own."""

    def export(self, array: DeviceArray) -> Any:
        return array.native()

    def filled(self, shape: tuple[int, ...], dtype: np.dtype[Any], value: Any) -> DeviceArray:
        array = self.private(shape, dtype)
        with self.scope():
            array.owner[...] = value
        return array


#: The place of a framework's CPU tensors, which unlike NumPy arrays never move to a device.
HOST = Place(0)


def is_frozen(array: Any) -> bool:
    """Whether a NumPy array is read-only, and so is whatever owns its memory."""
    while isinstance(array, np.ndarray) and not array.flags.writeable:
        if array.flags.owndata:
            return True
        array = array.base
    return False


def common_place(places: Iterable[tuple[str, Place | None]]) -> Place | None:
    """The one place among these, which are named for messages. A trace takes in all others."""
    first, found = "", None
    for name, place in places:
        if found is None or (place is not None and place.is_traced > found.is_traced):
            first, found = name, place
        elif place is not None and place is not found and place.is_traced == found.is_traced:
            if place.device == found.device:
                raise TypeError(
                    f"one call cannot mix arrays of {found.library} ({first}) and "
                    f"{place.library} ({name})"
                )
            raise ValueError(
                f"{name} is on {device_name(place.device)}, but {first} is on "
                f"{device_name(found.device)}; move them to one device"
            )
    return found


def on_device(place: Place | None) -> Place | None:
    """None for the CPU."""
    return None if place is HOST else place
