"""The keywords that say how a query is run, and never change its bits."""

from __future__ import annotations

import operator
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, TypedDict, cast

import numpy as np

from .._arrays import Array
from .._boundary import untraced
from .._places import LibraryPlace, Place

if TYPE_CHECKING:
    from concurrent.futures import Executor


class PartControls(TypedDict, total=False):
    """Those for a query that is made of several operations. They apply to each in turn."""

    progress: bool  #: shows a bar
    workspace: Array | None  #: bytes to use as scratch memory; see `workspace_for`
    chunk_rows: int | None  #: the most rows to work on at a time
    memory_budget: int | None  #: bytes for one chunk's inputs, results and scratch memory
    executor: Executor | None  #: runs the chunks


class Controls(PartControls, total=False):
    """Keywords of every query. None of them changes the bits of a row."""

    out: Any  #: an earlier result of the same query, which is filled and returned
    #: Gets `(first_row, result)` for each chunk in order; the query then returns None.
    on_chunk: Callable[[int, Any], object] | None


_NAMES, _PART_NAMES = Controls.__optional_keys__, PartControls.__optional_keys__
_EXCLUSIVE = (("out", "on_chunk"), ("workspace", "executor"))


def _check_names(controls: Mapping[str, object], names: frozenset[str]) -> None:
    if not names.issuperset(controls):
        raise TypeError(
            f"unexpected keyword argument {min(controls.keys() - names)!r}; besides its own, this "
            f"query takes {', '.join(sorted(names))}"
        )


def for_parts(controls: PartControls) -> Controls:
    """To pass on to each operation of a query."""
    if controls:
        _check_names(controls, _PART_NAMES)
    return cast("Controls", controls)


def checked(controls: Mapping[str, Any]) -> dict[str, Any]:
    """Without those that ask for nothing."""
    _check_names(controls, _NAMES)
    given = {name: value for name, value in controls.items() if value is not None}
    if not given.get("progress", True):
        del given["progress"]
    for name in ("chunk_rows", "memory_budget"):
        if name not in given:
            continue
        if not hasattr(given[name], "__index__") or isinstance(given[name], bool):
            raise TypeError(f"{name} must be an integer, not {type(given[name]).__name__}")
        given[name] = operator.index(given[name])
        if given[name] < 1:
            raise ValueError(f"{name} must be positive, not {given[name]}")
    if "on_chunk" in given and not callable(given["on_chunk"]):
        raise TypeError("on_chunk must be a function of (first_row, result)")
    if "executor" in given and not hasattr(given["executor"], "shutdown"):
        raise TypeError("executor must be a concurrent.futures.Executor")
    for one, other in _EXCLUSIVE:
        if one in given and other in given:
            raise ValueError(f"give either {one} or {other}")
    return given


class Gauge:
    """Stands in for a workspace, and notes the most that any operation needs."""

    size = 0
    place: Place | None = None

    def note(self, size: int, place: Place | None) -> None:
        self.size, self.place = max(self.size, size), place


@untraced
def workspace_for(query: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Array:
    """Runs `query(*arguments, **keywords)` once, and returns a `workspace` for calls like it.

    It serves any call with the same shapes, options and precision, one call at a time. It is a
    NumPy array of uint8, or on a CUDA device the library's own array.
    """
    gauge = Gauge()
    query(*arguments, **keywords, workspace=gauge)
    if not gauge.place:
        return np.empty(gauge.size, np.uint8)
    array = gauge.place.empty((gauge.size,), np.dtype(np.uint8))
    return gauge.place.export(array) if isinstance(gauge.place, LibraryPlace) else array
