"""A scene's shapes, and a C scene that holds them on one device."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .. import _core
from .._arrays import INT32, PRECISION_CODES, Dtype, NumpyArray, place_of, type_name
from .._constants import Constant, Table, array_of, is_traced, known_table, table_of
from .._places import Place, Plain
from .._record import Parts
from ..mesh import Mesh
from .held import Held, Transform

# What only some queries need, as for rg_scene_prepare.
EDGES, EDGE_SEARCH, WINDING = 1, 2, 4


@dataclass(frozen=True, slots=True)
class Shape:
    """A mesh, or with `source` an instance of one."""

    transform: Transform
    source: int | None = None
    vertices: Held | None = None
    uv: Held | None = None
    faces: Table = None
    face_uv: Table = None
    edge_vertices: Table = None
    use_face_normals: bool = False
    dynamic: bool = False
    without_edges: bool = False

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
        tables = (mesh._faces, mesh._face_uv, mesh._edge_vertices)
        options = (mesh.use_face_normals, dynamic, not mesh.edges_enabled)
        return cls(transform, None, vertices, uv, *tables, *options)

    @classmethod
    def of_parts(
        cls, arrays: tuple[Any, ...], settings: tuple[Any, ...], precision: Dtype
    ) -> Shape:
        sides, vertices, uv, *tables = arrays
        factors = (tuple(Held(f, precision, "transform", on_host=True) for f in s) for s in sides)
        return cls(
            Transform(*factors),
            settings[0],
            None if vertices is None else Held(vertices, precision, "vertices"),
            None if uv is None else Held(uv, precision, "uv"),
            *(table_of(table, INT32, "faces") for table in tables),
            *settings[1:],
        )

    def parts(self) -> Parts:
        sides = tuple([tuple([factor.given() for factor in side]) for side in self.transform])
        reals = [None if held is None else held.given() for held in (self.vertices, self.uv)]
        return (sides, *reals, *self.tables()), (self.source, *self.options())

    def layout(self) -> tuple[Any, ...]:
        """Its fields after `transform`, with counts of rows in place of the reals."""
        counts = (held and len(held.value) for held in (self.vertices, self.uv))
        return self.source, *counts, *self.tables(), *self.options()

    def tables(self) -> tuple[Table, Table, Table]:
        return self.faces, self.face_uv, self.edge_vertices

    def options(self) -> tuple[bool, bool, bool]:
        return self.use_face_normals, self.dynamic, self.without_edges

    def with_stand_ins(self) -> Shape:
        sides = (tuple(f.with_stand_in(np.eye(4)) for f in side) for side in self.transform)
        return replace(
            self,
            transform=Transform(*sides),
            vertices=self.vertices and self.vertices.with_stand_in(),
            uv=self.uv and self.uv.with_stand_in(),
            faces=Constant(known_table(self.faces)) if is_traced(self.faces) else self.faces,
            face_uv=Constant(known_table(self.face_uv))
            if is_traced(self.face_uv)
            else self.face_uv,
        )

    def check_sizes(self, old: Shape) -> None:
        for before, after in ((old.vertices, self.vertices), (old.uv, self.uv)):
            if before and after and after.value.shape != before.value.shape:
                raise ValueError(
                    f"{after.name} must have shape {before.value.shape}, not {after.value.shape}"
                )

    def places(self) -> list[tuple[str, Place | None]]:
        traced = [("faces", place_of(t, "faces")) for t in self.tables() if is_traced(t)]
        return [(held.name, held.place) for held in self.arrays()] + traced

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
        self, precision: Dtype, origin: tuple[float, ...] | None, place: Place | None
    ) -> None:
        self.precision, self.place, self.device = precision, place, place.device if place else 0
        self.type_name = type_name(precision)
        given = () if origin is None else (origin,)
        self.handle = _core.scene_create(PRECISION_CODES[precision], self.device, *given)
        self.shapes: list[Shape] = []
        self.prepared = 0  # the parts that are up to date
        self.edits = 0
        self._edge_mask: NumpyArray | None = None

    def _begin_change(self) -> None:
        if self.place:
            self.place.begin_change()

    def _begin_edit(self) -> None:
        self._begin_change()
        self.edits += 1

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
        self._begin_edit()
        transform = shape.transform.value(self.precision)
        if shape.source is not None:
            _core.add_instance(self.handle, shape.source, transform)
            _core.set_transform(self.handle, len(self.shapes), transform)
        else:
            assert shape.vertices
            uv = self._reachable(shape.uv) if shape.uv else None
            faces, face_uv, edge_vertices = map(array_of, shape.tables())
            arrays = (self._reachable(shape.vertices), faces, uv, face_uv, transform)
            _core.add_mesh(self.handle, (*arrays, *shape.options(), edge_vertices))
        self.shapes.append(shape)

    def update(self, shape_id: int, shape: Shape) -> None:
        old = self.shapes[shape_id]
        for name, send in (("vertices", _core.set_vertices), ("uv", _core.set_uv)):
            if (held := getattr(shape, name)) is not getattr(old, name):
                self._begin_edit()
                send(self.handle, shape_id, self._reachable(held))
                self.shapes[shape_id] = replace(self.shapes[shape_id], **{name: held})
        if shape.transform != old.transform:
            self._begin_edit()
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
        self._begin_edit()
        _core.set_edge_mask(self.handle, mask)
        self._edge_mask = mask

    def offsets(self, which: int) -> NumpyArray:
        """Those of faces, vertices or edges."""
        wanted: list[NumpyArray | None] = [None] * 3
        wanted[which] = offsets = np.empty(len(self.shapes) + 1, np.int32)
        _core.get_offsets(self.handle, *wanted)
        return offsets
