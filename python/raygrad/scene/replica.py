"""A scene's shapes, and a C scene that holds them on one device."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from .. import _core
from .._arrays import PRECISION_CODES, Dtype, NumpyArray
from .._places import Place, Plain
from ..mesh import Mesh
from .held import Held, Transform

# What only some queries need, as for rg_scene_prepare.
EDGES, EDGE_SEARCH, WINDING = 1, 2, 4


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
            None
            if value is None
            else Held(value, precision, name, frozen=True, on_host=name == "to_world")
            for name, value in (
                ("vertices", mesh.vertices),
                ("uv", mesh.uv),
                ("to_world", mesh.to_world),
            )
        )
        transform = Transform(to_world=(to_world,) if to_world else ())
        options = (mesh.use_face_normals, dynamic, not mesh.edges_enabled, mesh._edge_vertices)
        return cls(transform, None, mesh.faces, mesh.face_uv, vertices, uv, *options)

    def arrays(self) -> list[Held]:
        return [held for held in (self.vertices, self.uv, *self.transform.factors()) if held]

    def tensors(self) -> list[Held]:
        return [held for held in self.arrays() if held.framework]

    def reread(self, precision: Dtype) -> Shape:
        """With its tensors' present contents. Parts that are the same stay the same objects."""
        sides = (tuple(factor.reread(precision) for factor in side) for side in self.transform)
        return replace(
            self,
            transform=Transform(*sides),
            vertices=self.vertices and self.vertices.reread(precision),
            uv=self.uv and self.uv.reread(precision),
        )


class Replica:
    """`place` is None on the CPU. `shapes` says what the C scene holds, even after a failure."""

    def __init__(
        self, precision: Dtype, origin: Sequence[tuple[float, ...]], place: Place | None
    ) -> None:
        self.precision, self.place, self.device = precision, place, place.device if place else 0
        self.handle = _core.scene_create(PRECISION_CODES[precision], self.device, *origin)
        self.shapes: list[Shape] = []
        self.prepared = 0  # the parts that are up to date
        self._edge_mask: NumpyArray | None = None

    def _begin_change(self) -> None:
        if self.place:
            self.place.begin_change()

    def _reachable(self, held: Held) -> Plain:
        on_host = isinstance(held.value, np.ndarray)
        return held.value if on_host or not self.place else self.place.take(held.value)

    def follow(self, shapes: Sequence[Shape]) -> Replica:
        for shape_id, shape in enumerate(shapes):
            if shape_id == len(self.shapes):
                self.append(shape)
            elif shape is not self.shapes[shape_id]:
                self.update(shape_id, shape)
                self.shapes[shape_id] = shape
        return self

    def append(self, shape: Shape) -> None:
        """Python multiplies transforms out itself, so that derivatives reach each factor."""
        self._begin_change()
        transform = shape.transform.value(self.precision)
        if shape.source is not None:
            _core.add_instance(self.handle, shape.source, transform)
            _core.set_transform(self.handle, len(self.shapes), transform)
        else:
            assert shape.vertices
            assert shape.faces is not None
            uv = self._reachable(shape.uv) if shape.uv else None
            arrays = (self._reachable(shape.vertices), shape.faces, uv, shape.face_uv, transform)
            options = (shape.use_face_normals, shape.dynamic, shape.without_edges)
            _core.add_mesh(self.handle, (*arrays, *options, shape.edge_vertices))
        self.shapes.append(shape)

    def update(self, shape_id: int, shape: Shape) -> None:
        old = self.shapes[shape_id]
        for name, send in (("vertices", _core.set_vertices), ("uv", _core.set_uv)):
            if (held := getattr(shape, name)) is not getattr(old, name):
                self._begin_change()
                send(self.handle, shape_id, self._reachable(held))
                self.shapes[shape_id] = replace(self.shapes[shape_id], **{name: held})
        if shape.transform != old.transform:
            self._begin_change()
            _core.set_transform(self.handle, shape_id, shape.transform.value(self.precision))
            self.shapes[shape_id] = shape

    def sync(self, rebuild: bool) -> None:
        self._begin_change()
        self.prepared = 0
        (_core.build if rebuild else _core.sync)(self.handle)

    def prepare(self, parts: int, edge_mask: NumpyArray | None) -> None:
        """The mask may lack edges that were added after it was set."""
        self._begin_change()
        hides = parts & (EDGES | EDGE_SEARCH) and edge_mask is not self._edge_mask
        if hides and edge_mask is not None:
            _core.prepare(self.handle, EDGES)
            added = self.offsets(2)[-1] - len(edge_mask)
            _core.set_edge_mask(self.handle, np.pad(edge_mask, (0, added), constant_values=True))
            self._edge_mask = edge_mask
        _core.prepare(self.handle, parts)
        self.prepared |= parts

    def set_edge_mask(self, mask: NumpyArray) -> None:
        self._begin_change()
        _core.set_edge_mask(self.handle, mask)
        self._edge_mask = mask

    def offsets(self, which: int) -> NumpyArray:
        """Those of faces, vertices or edges."""
        wanted: list[NumpyArray | None] = [None] * 3
        wanted[which] = offsets = np.empty(len(self.shapes) + 1, np.int32)
        _core.get_offsets(self.handle, *wanted)
        return offsets
