"""The base of objects that are made of named arrays."""

from __future__ import annotations

import copy
import inspect
import threading
from collections.abc import Callable
from typing import Any, ClassVar, Generic, TypeAlias, TypeVar

from ._arrays import Array
from ._boundary import make_methods_traceable

AnyRecord = TypeVar("AnyRecord", bound="Record")
AnyState = TypeVar("AnyState")

#: Nested tuples of arrays, records, Tables and None; and nested tuples of plain values.
Parts: TypeAlias = tuple[tuple[Any, ...], tuple[Any, ...]]


class Record:
    """torch.compile traces `_parts` and `_become`, so they do no more than move attributes."""

    __slots__ = ()

    _by_name: ClassVar[dict[str, type[Record]]] = {}
    _type_name: ClassVar[str]
    #: The attributes that can carry a derivative.
    _continuous: ClassVar[tuple[str, ...]] = ()
    #: The fields of a dataclass that are plain values, and the others.
    _settings: ClassVar[tuple[str, ...]] = ()
    _children: ClassVar[tuple[str, ...]] = ()

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        fields = dict.fromkeys((*cls._children, *inspect.get_annotations(cls)))
        cls._children = tuple(name for name in fields if name not in ("_", *cls._settings))
        cls._type_name = f"{cls.__module__}.{cls.__qualname__}"
        cls._by_name[cls._type_name] = cls
        if cls.__module__.partition(".")[0] == __package__:
            make_methods_traceable(cls)

    def _replace_arrays(self: AnyRecord, replace: Callable[[str, Array], Array]) -> AnyRecord:
        """A copy in which each continuous array is `replace(name, array)`."""
        other = copy.copy(self)
        for name in self._continuous:
            if (value := getattr(self, name)) is not None:
                object.__setattr__(other, name, replace(name, value))
        return other

    def _parts(self) -> Parts:
        children = tuple([getattr(self, name) for name in self._children])
        return children, tuple([getattr(self, name) for name in self._settings])

    def _become(self, parts: Parts) -> None:
        """Checks nothing, as JAX puts objects of any kind in place of the arrays."""
        for name, value in zip(self._children + self._settings, parts[0] + parts[1], strict=True):
            object.__setattr__(self, name, value)


def assembled(kind: type[AnyRecord], parts: Parts) -> AnyRecord:
    record = object.__new__(kind)
    record._become(parts)
    return record


_BUILDING = threading.RLock()


class Stateful(Record, Generic[AnyState]):
    """Owns C objects. When it is put together from parts, it makes them at its first use."""

    __slots__ = ("_built", "_unbuilt")

    @property
    def _state(self) -> AnyState:
        if self._unbuilt is not None:
            with _BUILDING:
                if self._unbuilt is not None:
                    self._state = self._state_from(self._unbuilt)
        return self._built

    @_state.setter
    def _state(self, state: AnyState) -> None:
        self._built = state
        self._unbuilt: Parts | None = None

    def _state_from(self, parts: Parts) -> AnyState:
        raise NotImplementedError

    def _parts_of(self, state: AnyState) -> Parts:
        raise NotImplementedError

    def _parts(self) -> Parts:
        unbuilt = self._unbuilt
        return self._parts_of(self._built) if unbuilt is None else unbuilt

    def _become(self, parts: Parts) -> None:
        self._unbuilt = parts

    def __reduce__(self) -> tuple[Any, ...]:
        return assembled, (type(self), self._parts())
