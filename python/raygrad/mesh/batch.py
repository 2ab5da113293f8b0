"""The forms in which functions take meshes, and the one form in which they pass them on."""

from __future__ import annotations

import copy
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np

from .. import _batches
from .._arrays import INT32, Array, kept, leading_precision, precision_of, shape_of
from .._constants import Table, array_of, table_of
from .._operation import OPERATIONS
from .._record import Record
from .._traced import TracedArray
from .layout import Layout
from .mesh import Mesh, checked_mesh


def _kept_vertices(vertices: Array) -> Array:
    if isinstance(vertices, TracedArray):
        return vertices
    return kept(vertices, precision_of(vertices, "vertices"), "vertices")


@dataclass(frozen=True, eq=False, init=False, repr=False)
class Batch(Record):
    """Several meshes whose vertices are one array, which is kept as by `rg.Mesh`.

    Args:
        vertices: [B, V, 3], for meshes that share their faces; or packed, [V, 3].
        faces: [F, 3]. If packed, indices count through the whole batch.
        vertex_offsets, face_offsets: [B + 1], if packed: where each mesh begins.
    """

    vertices: Array
    _faces: Table
    _vertex_offsets: Table
    _face_offsets: Table

    _continuous = ("vertices",)

    def __init__(
        self,
        vertices: Array,
        faces: Array,
        vertex_offsets: Array | None = None,
        face_offsets: Array | None = None,
    ) -> None:
        vars(self).update(
            vertices=_kept_vertices(vertices),
            _faces=table_of(faces, INT32, "faces", 3),
            _vertex_offsets=table_of(vertex_offsets, INT32, "vertex_offsets"),
            _face_offsets=table_of(face_offsets, INT32, "face_offsets"),
        )
        shape, is_packed = shape_of(self.vertices), vertex_offsets is not None
        if len(shape) != 3 - is_packed or shape[-1] != 3 or is_packed != (face_offsets is not None):
            raise ValueError(
                "vertices must be [B, V, 3], or [V, 3] with vertex_offsets and face_offsets, "
                f"not {shape}"
            )
        self._layout()

    def with_vertices(self, vertices: Array) -> Batch:
        """The same faces, and all that has been worked out from them, with other vertices."""
        other = copy.copy(self)
        vars(other)["vertices"] = _kept_vertices(vertices)
        old, new = shape_of(self.vertices), shape_of(other.vertices)
        if new != old:
            raise ValueError(f"vertices must have shape {old}, not {new}")
        return other

    def meshes(self) -> list[Mesh]:
        """Each item by itself. Gradients reach the batch's vertices."""
        vertices, layout = pack(self)
        items = []
        for item in range(len(self)):
            first, end = np.asarray(layout.vertex_offsets)[item : item + 2]
            faces = layout.faces[slice(*np.asarray(layout.face_offsets)[item : item + 2])]
            rows = (np.arange(end - first + 1), np.arange(first, end), np.ones(end - first))
            items.append(Mesh(OPERATIONS["blend_rows"]((vertices, *rows))[0], faces - first))
        return items

    def __len__(self) -> int:
        return len(np.asarray(self._layout().face_offsets)) - 1

    def _layout(self) -> Layout:
        shape, tables = shape_of(self.vertices), (self._vertex_offsets, self._face_offsets)

        def make() -> Layout:
            layout = Layout(array_of(self._faces), shape[-2], *map(array_of, tables))
            if isinstance(layout.faces, np.ndarray):
                layout.check_items()
            is_packed = len(shape) == 2
            return (
                layout
                if is_packed
                else Layout.joining([layout.faces] * shape[0], [shape[1]] * shape[0])
            )

        return _remembered(
            self._faces, "batch", (shape, *(getattr(t, "key", None) for t in tables)), make
        )


#: One mesh, or a batch of them.
Meshes: TypeAlias = Mesh | Batch | Sequence[Mesh]


class Packed(NamedTuple):
    vertices: Array  # as an operation takes them
    layout: Layout


def _remembered(faces: Table, form: str, key: object, make: Callable[[], Layout]) -> Layout:
    """Faces keep the last layout of each form that they began."""
    derived = getattr(faces, "derived", {})
    entry: tuple[object, Layout] | None = derived.get(form)
    if entry is None or entry[0] != key:
        entry = derived[form] = key, make()
    return entry[1]


def pack(meshes: Meshes) -> Packed:
    if isinstance(meshes, Batch):
        stack = _batches.Batch("vertices", [(..., meshes.vertices)], None)
        precision = precision_of(meshes.vertices, "vertices")
        return Packed(stack.as_input(precision, flat=True), meshes._layout())
    if not isinstance(meshes, list | tuple):
        mesh = checked_mesh(meshes)
        count = shape_of(mesh.vertices)[0]
        return Packed(
            mesh.vertices,
            _remembered(mesh._faces, "mesh", count, lambda: Layout(mesh.faces, count)),
        )
    items = [checked_mesh(mesh) for mesh in meshes]
    if not items:
        return Packed(np.zeros((0, 3), np.float32), Layout.joining([], []))
    arrays = [mesh.vertices for mesh in items]
    counts = [shape_of(array)[0] for array in arrays]
    key = (counts, [getattr(mesh._faces, "key", None) for mesh in items])
    layout = _remembered(
        items[0]._faces, "list", key, lambda: Layout.joining([m.faces for m in items], counts)
    )
    precision = leading_precision(("vertices", array) for array in arrays)
    joined = _batches.Batch.of("vertices", arrays, None, None, stacked=False)
    return Packed(joined.as_input(precision, flat=True), layout)
