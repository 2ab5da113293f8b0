"""Keeps the C scene in step with the arrays and tensors that it was made from."""

from __future__ import annotations

import copy
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from .. import _core
from .._arrays import FLOAT32, FLOAT64, PRECISION_CODES, Array, Dtype, NumpyArray
from .._call import Linked, Rows
from ..frameworks import Framework, common_framework, tape
from ..mesh import Mesh
from .held import Held, Transform

# What only some queries need, as for rg_scene_prepare.
EDGES, EDGE_SEARCH, WINDING = 1, 2, 4

_ROWS = {"vertices": (3,), "uv": (2,), "transforms": (4, 4)}


@dataclass(frozen=True, slots=True)
class Shape:
    """A mesh, or with `source` an instance of one."""

    transform: Transform
    source: int | None = None
    faces: NumpyArray | None = None
    face_uv: NumpyArray | None = None
    vertices: Held | None = None
    uv: Held | None = None
    use_face_normals: bool = False
    dynamic: bool = False
    without_edges: bool = False
    edge_vertices: NumpyArray | None = None

    @classmethod
    def of_mesh(cls, mesh: Mesh, precision: Dtype, dynamic: bool) -> Shape:
        vertices, uv, to_world = (
            None if value is None else Held(value, precision, name, frozen=True)
            for name, value in (
                ("vertices", mesh.vertices),
                ("uv", mesh.uv),
                ("to_world", mesh.to_world),
            )
        )
        transform = Transform(to_world=(to_world,) if to_world else ())
        options = (mesh.use_face_normals, dynamic, not mesh.edges_enabled, mesh._edge_vertices)
        return cls(transform, None, mesh.faces, mesh.face_uv, vertices, uv, *options)

    def tensors(self) -> list[Held]:
        return [h for h in (self.vertices, self.uv, *self.transform.factors()) if h and h.framework]

    def reread(self, precision: Dtype) -> Shape:
        """With its tensors' present contents. Parts that are the same stay the same objects."""
        sides = (tuple(factor.reread(precision) for factor in side) for side in self.transform)
        return replace(
            self,
            transform=Transform(*sides),
            vertices=self.vertices and self.vertices.reread(precision),
            uv=self.uv and self.uv.reread(precision),
        )


class Lineage:
    """Shared by the versions of one C scene."""

    has_derivatives = False  # so that its shapes must stay as they are, for backward passes
    has_edge_mask = False


class Version:
    """The scene at one moment, as operations and their later derivative passes see it."""

    def __init__(self, state: State) -> None:
        self.handle, self.precision, self.changes = state.handle, state.precision, state.changes
        self.version: int = _core.scene_info(state.handle)["version"]
        self.prepared = 0
        self.identity = (state.lineage, self.version)
        self.tensors = [held for shape in state.live.values() for held in shape]
        self.framework: Framework | None = common_framework(h.framework for h in self.tensors)
        self._shapes, self._live = list(state.shapes), list(state.live)
        self._packed: dict[str, NumpyArray] = {}
        self._parts: dict[str, list[tuple[Rows, Array]]] = {}

    def packed(self, name: str) -> NumpyArray:
        """The meshes' `vertices` or `uv` one after another, or the shapes' `transforms`."""
        self.identity[0].has_derivatives = True
        if name not in self._packed:
            if name == "transforms":
                parts = [shape.transform.value(self.precision)[None] for shape in self._shapes]
            else:
                parts = [held.value for held in self._meshes(name)]
            empty = np.empty((0, *_ROWS[name]), self.precision)
            self._packed[name] = parts[0] if len(parts) == 1 else np.concatenate([empty, *parts])
        return self._packed[name]

    def _meshes(self, name: str) -> Iterator[Held]:
        return (held for shape in self._shapes if (held := getattr(shape, name)))

    def held(self, name: str) -> Linked:
        parts = self._parts.get(name)
        if parts is None:
            parts = self._transform_parts() if name == "transforms" else self._mesh_parts(name)
        return Linked(partial(self.packed, name), parts, self.framework)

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
        other.framework, other._parts = tape.FRAMEWORK, {}
        for name in _ROWS:
            other._parts[name] = [(..., trace(name, self.packed(name)))]
        return other


class State:
    """Callers hold `lock` while they change it. A change that fails leaves it as it was."""

    def __init__(self, origin: Sequence[float] | None) -> None:
        self.lock = threading.RLock()
        self.shapes: list[Shape] = []
        self.live: dict[int, list[Held]] = {}  # the tensors of the shapes that have some
        self.current: Version | None = None  # None while the C scene awaits a sync
        self.built = False
        self.changes = self.mask_changes = 0
        self._edge_mask: NumpyArray | None = None
        self._in_doubt = False
        self._origin = () if origin is None else (tuple(origin),)
        self.remake(FLOAT32 if origin is None else FLOAT64, [])

    def remake(self, precision: Dtype, shapes: Sequence[Shape]) -> None:
        """Starts a new C scene. Derivatives still to be taken keep the old one."""
        handle = _core.scene_create(PRECISION_CODES[precision], *self._origin)
        shapes = [shape.reread(precision) for shape in shapes]
        for shape_id, shape in enumerate(shapes):
            _add(handle, shape_id, shape, precision)
        live = {i: tensors for i, shape in enumerate(shapes) if (tensors := shape.tensors())}
        self.handle, self.precision, self.lineage = handle, precision, Lineage()
        self.shapes, self.live, self.current, self.built = list(shapes), live, None, False
        self.changes, self._in_doubt = self.changes + 1, False

    @contextmanager
    def _changing(self) -> Iterator[None]:
        """Ctrl-C can land between a change to the C scene and our note of it; then start anew."""
        if self._in_doubt:
            self.remake(self.precision, self.shapes)
        try:
            yield
        except BaseException as error:
            self.current, self._in_doubt = None, not isinstance(error, Exception)
            raise

    def append(self, shape: Shape, precision: Dtype) -> int:
        self._check_framework(len(self.shapes), shape)
        with self._changing():
            if self.lineage.has_derivatives or precision != self.precision:
                self.remake(precision, [*self.shapes, shape])
            else:
                _add(self.handle, len(self.shapes), shape, precision)
                self.current, self.built = None, False
                self._note(len(self.shapes), shape)
        return len(self.shapes) - 1

    def update(self, shape_id: int, shape: Shape) -> None:
        self._check_framework(shape_id, shape)
        with self._changing():
            old = self.shapes[shape_id]
            for name, send in (("vertices", _core.set_vertices), ("uv", _core.set_uv)):
                if (held := getattr(shape, name)) is not getattr(old, name):
                    self.current = None
                    send(self.handle, shape_id, held.value)
                    self._note(shape_id, replace(self.shapes[shape_id], **{name: held}))
            if shape.transform != old.transform:
                self.current = None
                _core.set_transform(self.handle, shape_id, shape.transform.value(self.precision))
                self._note(shape_id, shape)

    def _check_framework(self, shape_id: int, shape: Shape) -> None:
        other = next((tensors for i, tensors in self.live.items() if i != shape_id), [])
        common_framework(held.framework for held in other[:1] + shape.tensors())

    def _note(self, shape_id: int, shape: Shape) -> None:
        self.shapes[shape_id : shape_id + 1] = [shape]
        self.live.pop(shape_id, None)
        if tensors := shape.tensors():
            self.live[shape_id] = tensors
        self.changes += 1

    def reread(self, everything: bool = False) -> None:
        with self.lock:
            for shape_id, tensors in list(self.live.items()):
                if everything or any(held.may_have_changed() for held in tensors):
                    self.update(shape_id, self.shapes[shape_id].reread(self.precision))

    def sync(self, *, reread_all: bool = False, rebuild: bool = False) -> Version:
        with self.lock:
            if self._in_doubt:
                self.remake(self.precision, self.shapes)
            self.reread(reread_all)
            if self.current is None or rebuild:
                self.current = None
                (_core.build if rebuild else _core.sync)(self.handle)
                self.current, self.built = Version(self), True
            return self.current

    def prepare(self, version: Version, parts: int) -> None:
        with self.lock:
            if version.handle is not self.handle or version.changes != self.changes:
                raise _core.StateError("the scene has changed")
            if (
                parts & (EDGES | EDGE_SEARCH)
                and self._edge_mask is not None
                and not self.lineage.has_edge_mask
            ):
                _core.prepare(self.handle, EDGES)
                added = self.offsets(2)[-1] - len(self._edge_mask)
                self.set_edge_mask(np.pad(self._edge_mask, (0, added), constant_values=True))
                self.mask_changes -= 1
            _core.prepare(self.handle, parts)
            version.prepared |= parts

    def set_edge_mask(self, mask: NumpyArray) -> None:
        with self._changing():
            _core.set_edge_mask(self.handle, mask)
            self._edge_mask, self.lineage.has_edge_mask = mask, True
            self.mask_changes += 1
            if self.current:
                self.current.prepared &= ~EDGE_SEARCH

    def offsets(self, which: int) -> NumpyArray:
        """Those of faces, vertices or edges."""
        with self.lock:
            wanted: list[NumpyArray | None] = [None] * 3
            wanted[which] = offsets = np.empty(len(self.shapes) + 1, np.int32)
            _core.get_offsets(self.handle, *wanted)
        return offsets


def _add(handle: object, shape_id: int, shape: Shape, precision: Dtype) -> None:
    """Python multiplies transforms out itself, so that derivatives reach each factor."""
    transform = shape.transform.value(precision)
    if shape.source is not None:
        _core.add_instance(handle, shape.source, transform)
        _core.set_transform(handle, shape_id, transform)
        return
    assert shape.vertices
    assert shape.faces is not None
    arrays = (
        shape.vertices.value,
        shape.faces,
        shape.uv.value if shape.uv else None,
        shape.face_uv,
    )
    options = (shape.use_face_normals, shape.dynamic, shape.without_edges, shape.edge_vertices)
    _core.add_mesh(handle, (*arrays, transform, *options))
