"""What stands for the C scene while some of a scene's arrays are traced."""

from __future__ import annotations

import numpy as np

from .._arrays import INT32, Dtype, NumpyArray, type_name
from .._constants import array_of, is_traced
from .._places import Place
from .replica import EDGES, Replica, Shape


class Sketch(Replica):
    """Checks shapes. Values are checked when the traced function runs."""

    def __init__(self, precision: Dtype, place: Place) -> None:
        self.precision, self.place, self.device, self.handle = precision, place, 0, None
        self.type_name = type_name(precision)
        self.shapes, self.prepared, self.edits = [], 0, 0

    def append(self, shape: Shape) -> None:
        self.shapes.append(shape)

    def update(self, shape_id: int, shape: Shape) -> None:
        shape.check_sizes(self.shapes[shape_id])
        if shape != self.shapes[shape_id]:
            self.shapes[shape_id] = shape

    def sync(self, rebuild: bool) -> None:
        self.prepared = 0

    def prepare(self, parts: int, edge_mask: NumpyArray | None) -> None:
        self.prepared |= parts

    def set_edge_mask(self, mask: NumpyArray) -> None:
        self._with_stand_ins().set_edge_mask(mask)

    def offsets(self, which: int) -> NumpyArray:
        if which == 2:
            return self._with_stand_ins().offsets(which)
        meshes = [s if s.source is None else self.shapes[s.source] for s in self.shapes]
        arrays = [m.vertices.value if which and m.vertices else array_of(m.faces) for m in meshes]
        return np.cumsum([0, *map(len, arrays)], dtype=INT32)

    def check_edge_count(self) -> None:
        assert self.place
        if any(is_traced(shape.faces) for shape in self.shapes):
            self.place.require_waiting("counting the edges of faces")

    def _with_stand_ins(self) -> Replica:
        self.check_edge_count()
        replica = Replica(self.precision, None, None)
        replica.follow([shape.with_stand_ins() for shape in self.shapes]).sync(False)
        replica.prepare(EDGES, None)
        return replica
