"""Tables that make up an object's structure, such as its faces."""

from __future__ import annotations

from functools import cached_property
from itertools import count
from typing import Any, ClassVar, TypeAlias
from weakref import WeakValueDictionary

import numpy as np

from ._arrays import Array, Dtype, NumpyArray, as_plain, convert, export, host_copy
from ._traced import TracedArray, stand_in

_SERIALS = count()


class Constant:
    """A read-only array that stays one while a framework traces. Equal contents compare equal."""

    by_key: ClassVar[WeakValueDictionary[str, Constant]] = WeakValueDictionary()

    def __init__(self, array: NumpyArray) -> None:
        array.flags.writeable = False
        self.array, self.key = array, str(next(_SERIALS))
        self.derived: dict[object, Any] = {}  # what has been worked out from it
        self.by_key[self.key] = self

    @cached_property
    def digest(self) -> str:
        import hashlib  # here, as it loads OpenSSL, which takes 3.5 MB

        total = hashlib.sha256(f"{self.array.dtype}{self.array.shape}".encode())
        total.update(self.array.ravel().view(np.uint8).data)
        return total.hexdigest()[:32]

    def __hash__(self) -> int:
        return hash(self.digest)

    def __eq__(self, other: object) -> bool:
        return self is other or (isinstance(other, Constant) and self.digest == other.digest)

    def __reduce__(self) -> tuple[Any, ...]:
        return Constant, (self.array,)


#: A Constant, an array whose values are known only once a traced function runs, or None.
Table: TypeAlias = Any


def table_of(value: Array, dtype: Dtype, name: str, width: int = 0) -> Table:
    """With a `width`, an empty list has that many columns."""
    if value is None or isinstance(value, Constant):
        return value
    plain = as_plain(value, name)
    if isinstance(plain, TracedArray) and not plain.place.is_known(plain.owner):
        return export(convert(plain, dtype, name))
    array = host_copy(plain, dtype, name)
    return Constant(array.reshape(0, width) if width and array.shape == (0,) else array)


def array_of(table: Table) -> Array:
    return table.array if isinstance(table, Constant) else table


def known_table(table: Table) -> Array:
    """Zeros stand in for one that is traced."""
    return stand_in(as_plain(table, "a table")) if is_traced(table) else array_of(table)


def is_traced(table: Table) -> bool:
    return table is not None and not isinstance(table, Constant)
