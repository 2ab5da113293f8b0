"""The base of objects that are made of named arrays."""

import copy
from collections.abc import Callable
from typing import ClassVar, TypeVar

from ._arrays import Array

AnyRecord = TypeVar("AnyRecord", bound="Record")


class Record:
    __slots__ = ()

    #: The attributes that can carry a derivative.
    _continuous: ClassVar[tuple[str, ...]] = ()

    def _replace_arrays(self: AnyRecord, replace: Callable[[str, Array], Array]) -> AnyRecord:
        """A copy in which each continuous array is `replace(name, array)`."""
        other = copy.copy(self)
        for name in self._continuous:
            if (value := getattr(self, name)) is not None:
                object.__setattr__(other, name, replace(name, value))
        return other
