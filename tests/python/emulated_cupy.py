"""The little of CuPy that raygrad and its tests use, on the emulator of tests/emulator.

As in CuPy, work goes on the current stream, each stream reuses the memory freed on it, and an
array's device must be current. Arithmetic is NumPy's, on a copy. The host cannot read the memory,
and a stream runs only when waited for, so a mistake in raygrad crashes or gives wrong results.
"""

import ctypes
import itertools
import math
import os
import weakref
from collections import defaultdict
from types import SimpleNamespace

import numpy as np

from raygrad import _core

GRAPH_BYTES = 1 << 25


class Controls(ctypes.Structure):
    """emulator_controls"""

    _fields_ = (
        *((name, ctypes.c_long) for name in ("launches", "waits", "allocations", "live_blocks")),
        ("failing_allocation", ctypes.c_long),
        ("begin_capture", ctypes.CFUNCTYPE(None, ctypes.c_void_p)),
        ("end_capture", ctypes.CFUNCTYPE(None)),
        ("replay", ctypes.CFUNCTYPE(None)),
    )


def controls():
    return Controls.in_dll(ctypes.CDLL(os.environ["RAYGRAD_CUDA_PROVIDER"]), "raygrad_emulator")


class Device:
    current = 0

    def __init__(self, number=None):
        self.id = Device.current if number is None else number

    def __enter__(self):
        self._before, Device.current = Device.current, self.id

    def __exit__(self, *_):
        Device.current = self._before


class Stream:
    _handles = itertools.count(16)

    def __init__(self, non_blocking=False, null=False):
        self.ptr, self.graph_memory = 0 if null else next(self._handles), None

    def __enter__(self):
        _streams[Device.current].append(self)
        return self

    def __exit__(self, *_):
        _streams[Device.current].pop()

    def synchronize(self):
        empty((1,), bool).get()

    def is_capturing(self):
        return self.graph_memory is not None

    def begin_capture(self):
        _pool.blocks.append(block := _core.device_block(Device.current + 1, GRAPH_BYTES))
        self.graph_memory = range(block[1], block[1] + GRAPH_BYTES)
        controls().begin_capture(self.ptr)

    def end_capture(self):
        controls().end_capture()
        self.graph_memory = None
        return SimpleNamespace(launch=controls().replay)


_streams = defaultdict(lambda: [Stream(null=True)])


def get_current_stream(device_id=-1):
    return _streams[Device.current if device_id == -1 else device_id][-1]


class MemoryPool:
    def __init__(self):
        self.blocks, self.free, self.used, self.limit = [], defaultdict(list), 0, 0

    def used_bytes(self):
        return self.used

    def set_limit(self, size):
        self.limit = size

    def take(self, owner, size):
        stream, size = get_current_stream(), -(-size // 256) * 256
        if self.limit and self.used + size > self.limit:
            raise MemoryError(f"Out of memory allocating {size} bytes")
        if stream.is_capturing():
            address, stream.graph_memory = stream.graph_memory[0], stream.graph_memory[size:]
            return address
        free = self.free[Device.current, stream.ptr, size]
        if not free:
            self.blocks.append(_core.device_block(Device.current + 1, size))
            free.append(self.blocks[-1][1])
        address, self.used = free.pop(), self.used + size
        weakref.finalize(owner, self._give_back, free, address, size)
        return address

    def _give_back(self, free, address, size):
        free.append(address)
        self.used -= size


_pool = MemoryPool()


def get_default_memory_pool():
    return _pool


class _DLTensor(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_void_p),
        ("device_type", ctypes.c_int32),
        ("device_id", ctypes.c_int32),
        ("ndim", ctypes.c_int32),
        ("dtype", ctypes.c_uint32),
        ("shape", ctypes.c_void_p),
        ("strides", ctypes.c_void_p),
        ("byte_offset", ctypes.c_uint64),
    )


_CAPSULE_NAME = b"dltensor"
_new_capsule = ctypes.PYFUNCTYPE(
    ctypes.py_object, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p
)(("PyCapsule_New", ctypes.pythonapi))


class ndarray:
    def __init__(self, shape, dtype, base=None, offset=0, order="C"):
        self.shape, self.dtype, self.base, self._order = tuple(shape), np.dtype(dtype), base, order
        self.size, self.flags = math.prod(shape), SimpleNamespace(c_contiguous=order == "C")
        self.device = Device() if base is None else base.device
        size = self.size * self.dtype.itemsize
        self._address = _pool.take(self, size) if base is None else base._address + offset

    def _transfer(self, function, host, upload):
        assert self.device.id == Device.current, "the array's device is not the current one"
        data = host.reshape(-1, order=self._order).view(bool)
        there = SimpleNamespace(
            address=self._address, dtype=data.dtype, shape=data.shape, device=self.device.id + 1
        )
        function(*((there, data) if upload else (data, there)), get_current_stream().ptr)

    def set(self, array):
        array = np.array(np.broadcast_to(array, self.shape), self.dtype, order=self._order)
        self._transfer(_core.write_array, array, upload=True)

    def get(self):
        array = np.empty(self.shape, self.dtype, self._order)
        self._transfer(_core.copy_array, array, upload=False)
        return array

    def __dlpack__(self, *, stream):
        assert stream == -1
        self._tensor = _DLTensor(self._address - 16, 2, self.device.id, byte_offset=16)
        return _new_capsule(ctypes.addressof(self._tensor), _CAPSULE_NAME, None)

    def __array__(self, *_, **__):
        raise TypeError("Implicit conversion to a NumPy array is not allowed")

    def __len__(self):
        return self.shape[0]

    def reshape(self, shape):
        assert self.flags.c_contiguous
        return ndarray((self.size,) if shape == -1 else shape, self.dtype, self)

    def view(self, dtype):
        assert self.flags.c_contiguous
        last = self.shape[-1] * self.dtype.itemsize // np.dtype(dtype).itemsize
        return ndarray((*self.shape[:-1], last), dtype, self)

    def astype(self, dtype, order="K", copy=True):
        is_ready = self.dtype == dtype and (order == "K" or order == self._order)
        return self if is_ready and not copy else asarray(self.get().astype(dtype))

    @property
    def real(self):
        return asarray(self.get().real)

    def __getitem__(self, index):
        if not isinstance(index, slice) or len(self.shape) != 1:
            return asarray(self.get()[index])
        rows = range(self.size)[index]
        return ndarray((len(rows),), self.dtype, self, rows.start * self.dtype.itemsize)

    def __setitem__(self, index, value):
        assert index is ...
        assert not isinstance(value, np.ndarray)
        self.set(_on_host(value))


def _on_host(value):
    return value.get() if isinstance(value, ndarray) else value


def _through_numpy(name, wrap):
    return lambda *arguments: wrap(getattr(np.ndarray, name)(*map(_on_host, arguments)))


def empty(shape, dtype):
    return ndarray(shape, dtype)


def asarray(array, order="C"):
    result = ndarray(np.shape(array), np.asarray(array).dtype, order=order)
    result.set(array)
    return result


for _name in ("__add__", "__eq__", "__ge__", "all", "clip", "cumsum"):
    setattr(ndarray, _name, _through_numpy(_name, asarray))
for _name in ("__bool__", "__int__"):
    setattr(ndarray, _name, _through_numpy(_name, lambda value: value))

cuda = SimpleNamespace(Device=Device, Stream=Stream, get_current_stream=get_current_stream)
