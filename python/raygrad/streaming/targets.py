"""The user's memory that a call writes: `out` and `workspace`."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Sequence
from functools import lru_cache
from operator import attrgetter, itemgetter
from typing import TYPE_CHECKING, Any, Protocol, cast

import numpy as np

from .._arrays import Array, as_plain, is_array
from .._complex import as_pairs
from .._places import DeviceArray, Plain, device_name
from ..frameworks import Framework, framework_of
from .job import Job, Shapes

if TYPE_CHECKING:
    from .._operation import Operation


class Mutable(Protocol):
    """What a framework has besides, if its arrays can be written."""

    def check_writable(self, value: Array, name: str) -> None:
        """Fails unless `to_plain` gives the value's own memory, and that may be changed."""

    def note_written(self, value: Array) -> None: ...


class Form:
    """Where a query's result keeps each of its operation's outputs."""

    def __init__(self, operation: Operation, wanted: int, make: Callable[..., Any] | None) -> None:
        assert make, "only a query's result can be filled"
        model = make(*(i if wanted >> i & 1 else None for i in operation.outputs.values()))
        self._kind = type(model)
        self._fields: list[str] = []
        self._positions: Sequence[int | None]
        if dataclasses.is_dataclass(model):
            self._fields = [f.name for f in dataclasses.fields(model) if f.name[0] != "_"]
            self._positions = [getattr(model, name) for name in self._fields]
            labels = [f"out.{name}" for name in self._fields]
        elif isinstance(model, tuple):
            self._positions, labels = model, [f"out[{i}]" for i in range(len(model))]
        else:
            self._positions, labels = [model], ["out"]
        self._labels = labels
        self._complex = [i for i in operation.complex_arrays if i in self._positions]
        self.names = {i: n for i, n in zip(self._positions, labels, strict=True) if i is not None}
        self._numpy_types = tuple(type(None) if i is None else np.ndarray for i in self._positions)
        places = {position: k for k, position in enumerate(self._positions)}
        self._arranged = itemgetter(*(places.get(i, -1) for i in range(len(operation.arrays))))
        self._read = attrgetter(*self._fields) if self._fields else tuple

    def _items(self, out: Any) -> Any:
        if self._kind is int:
            return (out,)
        if not isinstance(out, self._kind) or (self._kind is tuple and len(out) != len(self.names)):
            kind = f"an rg.{self._kind.__name__}" if self._fields else f"{len(self.names)} arrays"
            raise TypeError(f"out must be {kind}, as the query returns, not {type(out).__name__}")
        return self._read(out)

    def arrays_of(self, out: Any) -> list[Any]:
        """By position in the table."""
        items = self._items(out)
        for position, item, name in zip(self._positions, items, self._labels, strict=True):
            if position is None and item is not None:
                raise ValueError(f"{name} must be None, as this query does not compute it")
            if position is not None and item is None:
                raise ValueError(f"{name} is None, but this query computes it")
        arrays = list(self._arranged((*items, None)))
        for i in self._complex:
            arrays[i] = _writable_pairs(arrays[i], self.names[i])
        return arrays

    def numpy_arrays_of(self, out: Any) -> tuple[Any, ...] | None:
        """The same, sooner; None unless just the right fields hold NumPy arrays."""
        items = self._items(out)
        if self._complex or tuple(map(type, items)) != self._numpy_types:
            return None
        arrays: tuple[Any, ...] = self._arranged((*items, None))
        return arrays


def _writable_pairs(value: Array, name: str) -> Array:
    """A view, never a copy."""
    if framework_of(value):
        is_plain = hasattr(value, "is_conj") and value.is_complex() and not value.is_conj()
    else:
        is_plain = is_array(value) and value.dtype.kind == "c" and value.flags.c_contiguous
    if not is_plain:
        raise TypeError(f"{name} must be a writable, contiguous array of complex numbers")
    return as_pairs(value, name)


form_of = lru_cache(maxsize=256)(Form)


def writable(value: Array, name: str, device: int) -> Plain:
    """The value's own memory, which must be on this device."""
    framework = framework_of(value)
    if framework and not hasattr(framework, "check_writable"):
        raise TypeError(f"{name} cannot be an array of {framework.name}, which is never written")
    if framework:
        cast("Mutable", framework).check_writable(value, name)
    elif not is_array(value):
        raise TypeError(f"{name} must be an array, not {type(value).__name__}")
    array = as_plain(value, name)
    own = array.device if isinstance(array, DeviceArray) else 0
    if own != device:
        raise ValueError(
            f"{name} is on {device_name(own)}, but this call needs it on {device_name(device)}"
        )
    if array.address is None if isinstance(array, DeviceArray) else not array.flags.carray:
        raise ValueError(f"{name} must be a writable, contiguous array")
    return array


def writable_results(
    job: Job, framework: Framework | None, form: Form, values: Sequence[Any]
) -> list[Any]:
    """Checks all but their shapes."""
    targets: list[Any] = [None] * len(values)
    for i, name in form.names.items():
        targets[i] = writable(values[i], name, job.home.device if job.home else 0)
        if framework_of(values[i]) is not framework:
            kind = framework.name if framework else job.home.library if job.home else "NumPy"
            raise TypeError(f"{name} must be an array of {kind}, as the query's results are")
        if targets[i].dtype != job.dtype_of(i):
            raise TypeError(f"{name} must be {job.dtype_of(i)}, not {targets[i].dtype}")
    return targets


def check_shapes(form: Form, targets: Sequence[Any], shapes: Shapes) -> None:
    for i, name in form.names.items():
        if targets[i].shape != shapes[i]:
            raise ValueError(f"{name} must have shape {shapes[i]}, not {targets[i].shape}")


def _overlap(a: Plain, b: Plain) -> bool:
    if isinstance(a, np.ndarray) or isinstance(b, np.ndarray):
        return isinstance(a, np.ndarray) and isinstance(b, np.ndarray) and np.may_share_memory(a, b)
    if a.address is None or b.address is None:
        return False
    ends = (a.address + a.size * a.dtype.itemsize, b.address + b.size * b.dtype.itemsize)
    return max(a.address, b.address) < min(ends)


def check_apart(written: Sequence[tuple[str, Plain]], read: Sequence[tuple[str, Plain]]) -> None:
    """The library checks one call's arrays, but it sees neither other chunks nor copies."""
    for i, (name, array) in enumerate(written):
        for other_name, other in (*read, *written[:i]):
            if _overlap(array, other):
                raise ValueError(
                    f"the memory of {name} overlaps that of {other_name}, and it is written"
                )


def note_written(values: Sequence[Any]) -> None:
    for value in values:
        if framework := framework_of(value):
            cast("Mutable", framework).note_written(value)
