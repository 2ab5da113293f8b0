"""Triangle meshes."""

from __future__ import annotations

import copy
import os
from dataclasses import dataclass
from typing import Any

import numpy as np

from .. import _core
from .._arrays import (
    FLOAT64,
    INT32,
    Array,
    Dtype,
    NumpyArray,
    as_plain,
    convert,
    host_copy,
    kept,
    place_among,
    precision_of,
    shape_of,
)
from .._boundary import traceable, untraced
from .._constants import Constant, Table, array_of, known_table, table_of
from .._operation import OPERATIONS
from .._places import on_device
from .._record import Record
from .._traced import TracedArray, stand_in
from ..frameworks import common_framework, framework_of
from .topology import build_edge_topology

_HARMLESS = {"to_world": np.eye(4)}


def _kept(value: Array, dtype: Dtype, name: str, width: int) -> Array:
    """Tensors stay live. Everything else is copied, and a transform goes to the host."""
    if value is None or framework_of(value) or isinstance(value, TracedArray):
        return value
    array = (host_copy if name == "to_world" else kept)(value, dtype, name)
    return array.reshape(0, width) if array.shape == (0,) else array


@dataclass(frozen=True, eq=False, init=False, repr=False)
class Mesh(Record):
    """A triangle mesh. It may be open, non-manifold or badly wound.

    NumPy arrays and lists are copied and made read-only, and CuPy arrays are copied. Tensors are
    kept, so gradients reach them and scenes see in-place changes. Faces always become NumPy arrays.
    The vertices set the precision: float32, or else float64.

    Args:
        vertices: [V, 3], finite and at most 1e18 in size.
        faces: [F, 3] indices of vertices.
        uv: [U, 2] texture coordinates; one per vertex unless there is `face_uv`.
        face_uv: [F, 3] indices of uv.
        to_world: [4, 4] invertible affine transform, on column vectors; kept in float64.
        use_face_normals: shade flat, instead of blending vertex normals.
        edges_enabled: whether it has edges in a scene.
        weld_edges: in a scene's edges, the first of several vertices with equal coordinates stands
            for them all, so that seams and triangle soups are not boundaries.
    """

    vertices: Array
    uv: Array | None
    to_world: Array | None
    _faces: Table
    _face_uv: Table
    _edge_vertices: Table
    use_face_normals: bool
    edges_enabled: bool

    _settings = ("use_face_normals", "edges_enabled")
    _continuous = ("vertices", "uv", "to_world")

    def __init__(
        self,
        vertices: Array,
        faces: Array,
        uv: Array | None = None,
        face_uv: Array | None = None,
        *,
        to_world: Array | None = None,
        use_face_normals: bool = False,
        edges_enabled: bool = True,
        weld_edges: bool = False,
    ) -> None:
        precision = precision_of(vertices, "vertices")
        vars(self).update(
            vertices=_kept(vertices, precision, "vertices", 3),
            uv=_kept(uv, precision, "uv", 2),
            to_world=_kept(to_world, FLOAT64, "to_world", 4),
            _faces=table_of(faces, INT32, "faces", 3),
            _face_uv=table_of(face_uv, INT32, "face_uv", 3),
            _edge_vertices=None,
            use_face_normals=bool(use_face_normals),
            edges_enabled=bool(edges_enabled),
        )
        self._check()
        if weld_edges:
            vars(self)["_edge_vertices"] = Constant(_first_equal_vertices(self))

    def _check(self) -> None:
        reals = {name: getattr(self, name) for name in self._continuous}
        common_framework(map(framework_of, reals.values()))
        dtype = self.dtype
        if place := on_device(place_among(reals.items())):
            place.begin_change()
        plain: Any = [
            None if v is None else stand_in(convert(v, dtype, name), _HARMLESS.get(name, 0))
            for name, v in reals.items()
        ]
        vertices, uv, to_world = plain
        to_world = None if to_world is None else host_copy(to_world, dtype, "to_world")
        faces, face_uv = known_table(self._faces), known_table(self._face_uv)
        _core.check_mesh((vertices, faces, uv, face_uv, to_world, False, False, False, None))

    @property
    def faces(self) -> Array:
        """[F, 3], as a read-only NumPy array."""
        return array_of(self._faces)

    @property
    def face_uv(self) -> Array | None:
        """[F, 3] likewise, if it was given."""
        return array_of(self._face_uv)

    @property
    def dtype(self) -> Dtype:
        """The precision, as a NumPy dtype."""
        return precision_of(self.vertices, "vertices")

    @property
    def edges(self) -> NumpyArray:
        """[E, 2] vertex indices of each undirected edge, sorted."""
        derived = getattr(self._faces, "derived", {})
        if "edges" not in derived:
            derived["edges"] = host_copy(build_edge_topology(self.faces).edges, INT32, "")
        edges: NumpyArray = derived["edges"]
        return edges

    def with_vertices(self, vertices: Array) -> Mesh:
        """The same mesh with as many other vertices, which set its precision."""
        shape = as_plain(vertices, "vertices").shape
        if shape != shape_of(self.vertices):
            raise ValueError(f"vertices must have shape {shape_of(self.vertices)}, not {shape}")
        other = copy.copy(self)
        vars(other)["vertices"] = _kept(vertices, precision_of(vertices, "vertices"), "vertices", 3)
        other._check()
        return other

    @untraced
    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes an OBJ, PLY, STL, OFF, glTF or GLB file, as the name's ending says.

        A failure leaves any earlier file as it was.
        """
        from ..io import save_mesh

        save_mesh(self, path)

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Arrays come out of a pickle or a deep copy writable."""
        vars(self).update(state)
        for value in state.values():
            if isinstance(value, np.ndarray):
                value.flags.writeable = False

    def __repr__(self) -> str:
        return f"Mesh({shape_of(self.vertices)[0]} vertices, {len(self.faces)} faces, {self.dtype})"


def checked_mesh(mesh: object) -> Mesh:
    if not isinstance(mesh, Mesh):
        raise TypeError(f"mesh must be an rg.Mesh, not {type(mesh).__name__}")
    return mesh


def _first_equal_vertices(mesh: Mesh) -> NumpyArray:
    vertices = convert(mesh.vertices, mesh.dtype, "vertices")
    return host_copy(OPERATIONS["weld_vertices"]((vertices,))[0], INT32, "which vertices are equal")


@traceable
def weld(mesh: Mesh) -> Mesh:
    """The mesh with its faces moved to the first of any vertices that have equal coordinates.

    Vertices keep their indices, so some become unused, and texture seams stay as they were.
    """
    faces = _first_equal_vertices(checked_mesh(mesh))[mesh.faces]
    face_uv = mesh.faces if mesh.uv is not None and mesh.face_uv is None else mesh.face_uv
    return Mesh(
        mesh.vertices,
        faces,
        mesh.uv,
        face_uv,
        to_world=mesh.to_world,
        use_face_normals=mesh.use_face_normals,
        edges_enabled=mesh.edges_enabled,
    )
