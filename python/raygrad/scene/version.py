"""A scene at one moment."""

from __future__ import annotations

import copy
import weakref
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from .. import _core
from .._arrays import Array, NumpyArray, concatenate
from .._call import Linked
from .._constants import Constant
from .._holder import Holder
from .._places import Place, Plain, Rows, on_device
from ..frameworks import common_framework, tape
from .held import Held
from .replica import Replica
from .sketch import Sketch

if TYPE_CHECKING:
    from .state import State

_ROWS = {"vertices": (3,), "uv": (2,), "transforms": (4, 4)}


class Lineage:
    """Shared by the versions of one set of C scenes."""

    has_derivatives = False  # so that its shapes must stay as they are, for backward passes


class Version(Holder):
    """One replica at one moment, as operations and their later derivative passes see it."""

    name = "the scene"
    contents = tuple(_ROWS)
    surfaces: NumpyArray | None = None  # once a search for paths has needed them
    _is_taped = False

    def __init__(self, state: State, replica: Replica) -> None:
        self.replica, self.handle, self.device = replica, replica.handle, replica.device
        self.precision, self.changes, self.place = state.precision, state.changes, state.place
        self.version = _core.scene_info(replica.handle)["version"] if replica.handle else 0
        self.identity = (state.lineage, state.changes)
        self.tensors = [held for shape in state.live.values() for held in shape]
        self.framework = common_framework(held.framework for held in self.tensors)
        self._origin, self._edge_mask = state.origin, state.edge_mask
        self._edits = replica.edits
        self.followers: list[Version] = []  # on the scene's further devices
        self._state = weakref.ref(state)  # a cycle would delay freeing the scene
        self._shapes, self._live = list(state.shapes), list(state.live)
        self._packed: dict[tuple[str, Place | None, int], Plain] = {}
        self._parts: dict[str, list[tuple[Rows, Array]]] = {}

    def on(self, place: Place) -> Version:
        state = self._state()
        assert state, "a query holds its scene"
        other = state.replica_of(self, place)
        if self._is_taped:
            other = copy.copy(other)
            other.framework, other._parts = self.framework, self._parts
        return other

    def recipe(self) -> tuple[Any, ...]:
        layout = tuple(shape.layout() for shape in self._shapes)
        return self.replica.type_name, self._origin, self._edge_mask, layout

    def needs(self) -> int:
        return self.replica.prepared

    def check_sizes(self, shapes: Sequence[str]) -> None:
        if isinstance(self.replica, Sketch) and any("E" in shape for shape in shapes):
            self.replica.check_edge_count()

    def capture(self, wait: Callable[[], None]) -> None:
        self.identity[0].has_derivatives = True
        if state := self._state():
            state.wait_for_readers = wait

    def is_stale(self) -> bool:
        state = self._state()
        return bool(
            state and (state.changes != self.changes or state.edge_mask is not self._edge_mask)
        )

    def is_intact(self) -> bool:
        return self._edits == self.replica.edits

    def with_edge_mask(self, mask: Constant) -> Version:
        other = copy.copy(self)
        other._edge_mask, other._edits = mask, self.replica.edits
        return other

    def packed(self, name: str, place: Place | None) -> Plain:
        """The meshes' `vertices` or `uv` one after another, or the shapes' `transforms`."""
        self.identity[0].has_derivatives = True
        key = (name, place, place.stream() if place else 0)  # other streams may outrun the copy
        if key in self._packed:
            return self._packed[key]
        parts: list[Plain]
        if name == "transforms":
            matrices = [shape.transform.value(self.precision) for shape in self._shapes]
            parts = [matrix.reshape((1, 4, 4)) for matrix in matrices]
        else:
            parts = [held.value for held in self._meshes(name)]
        empty = np.empty((0, *_ROWS[name]), self.precision)
        packed = parts[0] if len(parts) == 1 else concatenate([empty, *parts])
        packed = place.take(packed) if place else packed
        if self.handle and not (place and place.is_capturing()):
            self._packed[key] = packed
        return packed

    def _meshes(self, name: str) -> Iterator[Held]:
        return (held for shape in self._shapes if (held := getattr(shape, name)))

    def held(self, name: str, place: Place | None) -> Linked:
        parts = self._parts.get(name)
        if parts is None:
            parts = self._transform_parts() if name == "transforms" else self._mesh_parts(name)
        return Linked(partial(self.packed, name, place), parts, self.framework, self.place)

    def _transform_parts(self) -> list[tuple[Rows, Array]]:
        """Never kept, as a product belongs to the graph of one call."""
        return [(i, self._shapes[i].transform.tracked(self.precision)) for i in self._live]

    def _mesh_parts(self, name: str) -> list[tuple[Rows, Array]]:
        parts: list[tuple[Rows, Array]] = []
        end = 0
        for held in self._meshes(name):
            start, end = end, end + len(held.value)
            if held.framework:
                parts.append((slice(start, end), held.source))
        self._parts[name] = parts
        return parts

    def traced(self, trace: Callable[[str, Array], Array]) -> Version:
        """A copy whose derivatives go to `trace(name, packed array)`."""
        other = copy.copy(self)
        other.framework, other._parts, other._is_taped = tape.FRAMEWORK, {}, True
        for name in _ROWS:
            other._parts[name] = [(..., trace(name, self.packed(name, on_device(self.place))))]
        return other
