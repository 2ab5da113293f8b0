"""The object of a recorded call, and a pool of C objects that serve such calls.

A traced function is pure, so it describes its scene instead of holding one. Where it runs, the pool
keeps a scene for each description, and refits that when the arrays differ from last time.
"""

from __future__ import annotations

import json
import os
import threading
from collections import OrderedDict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import zip_longest
from typing import Any

from ._arrays import INT32, NumpyArray, are_equal, frozen_copy, host_copy
from ._constants import Constant
from ._holder import Follower, Holder
from ._places import Place, Plain

#: In a recipe, stands for the next of the call's traced tables.
TRACED_TABLE = "traced"

_MOST_KEPT = 4  # of each kind


def map_nested(value: Any, replace: Callable[[Any], Any]) -> Any:
    if isinstance(value, tuple | list):
        return tuple(map_nested(item, replace) for item in value)
    return replace(value)


@dataclass(frozen=True, eq=False)
class Subject:
    """A call's first operands are its contents, and then its traced tables. One that is `captured`
    has no such operands, and serves only this process."""

    name: str
    recipe: tuple[Any, ...]
    needs: int
    content_count: int = 0
    table_count: int = 0
    captured: Holder | None = None

    @cached_property
    def digest(self) -> str:
        import hashlib

        plain = map_nested(self.recipe, lambda v: v.digest if isinstance(v, Constant) else v)
        return hashlib.sha256(json.dumps(plain, default=float).encode()).hexdigest()

    def _identity(self) -> object:
        return self.captured or self.digest, self.needs

    def __hash__(self) -> int:
        return hash(self._identity())

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Subject) and self._identity() == other._identity()

    def entry(self, arrays: Sequence[Plain], place: Place | None) -> Entry:
        """That for contents and tables of these shapes."""
        key = self.digest, place, arrays[0].dtype, *[array.shape for array in arrays]
        with _POOL.lock:
            entries = _POOL.entries.setdefault(self.name, OrderedDict())
            if key not in entries:
                entries[key] = Entry()
                if len(entries) > _MOST_KEPT:
                    entries.popitem(last=False)
            entries.move_to_end(key)
            return entries[key]


@dataclass
class Entry:
    """Hold `lock` for as long as a holder from here is in use."""

    lock: threading.Lock = field(default_factory=threading.Lock)
    _follower: Follower | None = None
    _contents: Sequence[Plain] = ()
    _tables: Sequence[Constant] | None = None  # None while it holds stand-ins

    def holder(
        self, subject: Subject, contents: Sequence[Plain], tables: Sequence[Plain]
    ) -> Holder:
        follower, kept = self._follower, self._contents
        self._follower = None  # so that after a failure it starts anew
        known = [host_copy(table, INT32, "a table") for table in tables]
        if follower is None or self._tables is None or not _all_equal(known, self._tables):
            self._tables, kept = [Constant(table) for table in known], ()
            follower = _follower(subject, self._tables)
        fresh = [_snapshot(array, old) for array, old in zip_longest(contents, kept)]
        if not kept or any(a is not b for a, b in zip(fresh, kept, strict=True)):
            self._contents = fresh
        holder = follower.follow(self._contents, subject.needs)
        self._follower = follower
        return holder

    def any_holder(
        self, subject: Subject, contents: Sequence[NumpyArray], tables: Sequence[NumpyArray]
    ) -> Holder:
        """With whatever values, to learn the shapes of results from. The arrays hold zeros."""
        follower, self._follower = self._follower, None
        if follower is None:
            Follower.by_name[subject.name].make_harmless(contents, tables)
            self._contents, self._tables = contents, None
            follower = _follower(subject, [Constant(table) for table in tables])
        holder = follower.follow(self._contents, subject.needs)
        self._follower = follower
        return holder


def _follower(subject: Subject, tables: Sequence[Constant]) -> Follower:
    rest = iter(tables)
    recipe = map_nested(subject.recipe, lambda v: next(rest) if v == TRACED_TABLE else v)
    return Follower.by_name[subject.name](recipe)


def _all_equal(arrays: Sequence[Plain], constants: Sequence[Constant]) -> bool:
    return all(are_equal(a, c.array) for a, c in zip(arrays, constants, strict=True))


def _snapshot(array: Plain, old: Plain | None) -> Plain:
    if old is not None and (array is old or are_equal(array, old)):
        return old
    return frozen_copy(array, array.dtype, "an array")


class _Pool:
    def __init__(self) -> None:
        self.empty()

    def empty(self) -> None:
        self.lock = threading.Lock()
        self.entries: dict[str, OrderedDict[tuple[Any, ...], Entry]] = {}


_POOL = _Pool()
if hasattr(os, "register_at_fork"):  # another thread may have held a lock
    os.register_at_fork(after_in_child=_POOL.empty)
