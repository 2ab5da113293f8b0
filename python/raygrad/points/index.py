"""A search structure over points, to keep and to refit."""

from __future__ import annotations

import threading
import weakref
from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

import numpy as np

from .. import _core
from .._arrays import INT32, Array, Dtype, export, leading_precision, type_name
from .._batches import Batch
from .._boundary import untraced
from .._constants import array_of, table_of
from .._record import Parts, Stateful
from ..frameworks import framework_of
from .version import Version

Result = TypeVar("Result")


def _stamps(batch: Batch) -> list[object]:
    return [f.stamp(source) for source in batch.sources() if (f := framework_of(source))]


class State:
    """Keeps the C index in step with the arrays and tensors that it was made from."""

    def __init__(self, batch: Batch, precision: Dtype) -> None:
        self.lock, self.stamps = threading.RLock(), _stamps(batch)
        self.batch, self.type_name = batch.frozen(precision), type_name(precision)
        self.lengths = table_of(batch.lengths, INT32, "lengths")
        self.wait_for_readers: Callable[[], None] | None = None  # see Holder.capture
        reference = self.batch.snapshot(precision, flat=True)
        built = Version.built(batch.name, reference, batch.offsets, precision, reference.place)
        self.version = replace(built, version=1, owner=weakref.ref(self))

    def update(self, points: Array | None) -> None:
        with self.lock:
            if self.wait_for_readers:
                self.wait_for_readers()
                self.wait_for_readers = None
            batch = self.batch if points is None else self.batch.with_points(points)
            precision, stamps = self.version.precision, _stamps(batch)
            batch = batch.frozen(precision)
            reference = batch.snapshot(precision, flat=True)
            self.stamps = [object()]  # if Ctrl-C lands here, the next query rereads
            self.version = self.version.refitted(reference, reference.value(), reference.place)
            self.batch, self.stamps = batch, stamps

    def current(self) -> Version:
        with self.lock:
            if self.stamps != _stamps(self.batch):
                self.update(None)
            return self.version


class Index(Stateful[State]):
    """An index of points, to pass as `reference` in their place when it serves several calls.

    NumPy and CuPy arrays are copied. Tensors stay live: gradients reach them, and it follows
    changes made in place. The points set the precision: float32, or else float64.

    Args:
        points: [R, D]; or a batch, as [B, R, D] or a list of [R, D].
        offsets: [B + 1], where the items of a packed batch start.
        lengths: [B], how many rows of each item of [B, R, D] count.
    """

    __slots__ = ("_traced",)

    def __init__(
        self, points: Array, offsets: Array | None = None, *, lengths: Array | None = None
    ) -> None:
        batch = Batch.of("points", points, offsets, lengths, stacked=True)
        precision = leading_precision(("points", source) for source in batch.sources())
        self._state = State(batch, precision)
        self._traced: Version | None = None  # in the view that rg.vjp and rg.jvp make

    def update(self, points: Array) -> None:
        """Takes the same number of points, in the same form, and refits.

        A tree that refits have spoiled is rebuilt.
        """
        self._state.update(points)

    def sync(self) -> None:
        """Rereads its tensors, for changes that bypass their version counters."""
        self._state.update(None)

    @untraced
    def statistics(self) -> dict[str, int]:
        """version, point_count, item_count, bytes, trees_built and trees_refitted."""
        return _core.point_index_info(self._current().known_handle())

    def _current(self) -> Version:
        return self._traced or self._state.current()

    def _run(self, query: Callable[[Version], Result]) -> Result:
        while True:
            try:
                return query(self._current())
            except _core.StateError:  # another thread has just updated it
                if self._traced:
                    raise

    def _replace_arrays(self, replace_array: Callable[[str, Array], Array]) -> Index:
        """A view of the index as it is now, whose packed points are traced."""
        view, version = Index.__new__(Index), self._current()
        if version.reference.framework:
            raise TypeError(
                "rg.vjp and rg.jvp take NumPy or CuPy arrays, but the index holds tensors"
            )
        view._state = self._state
        view._traced = replace(
            version, reference=replace_array("points", version.reference.value())
        )
        return view

    def _parts_of(self, state: State) -> Parts:
        parts = state.batch.parts
        is_list = parts[0][0] is not ...
        is_packed = not is_list and state.lengths is None
        sources = tuple([export(source) for _, source in parts])
        offsets = state.version.offsets if is_packed else None
        return (sources, offsets, state.lengths), (is_list, state.type_name)

    def _become(self, parts: Parts) -> None:
        self._unbuilt, self._traced = parts, None

    def _state_from(self, parts: Parts) -> State:
        (sources, offsets, lengths), (is_list, precision) = parts
        points = sources if is_list else sources[0]
        batch = Batch.of("points", points, array_of(offsets), array_of(lengths), stacked=True)
        return State(batch, np.dtype(precision))
