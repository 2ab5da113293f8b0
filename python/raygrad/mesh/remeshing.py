"""Subdivision and triangulation, with the maps back to their sources."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from .._arrays import INT32, Array, Dtype, NumpyArray, as_plain, host_copy, shape_of
from .._boundary import traceable
from .._constants import Constant, Table, array_of
from .._operation import OPERATIONS
from .._record import Record
from .._reduction import chosen
from .layout import Layout
from .mesh import Mesh, checked_mesh

MOST_CONCAVE_CORNERS = 16384  # as in raygrad/remeshing.h


@dataclass(frozen=True, eq=False)
class Subdivision(Record):
    """A finer mesh, and how it comes from the old one."""

    mesh: Mesh
    _stencil: tuple[Table, Table, Table]
    _source_count: int

    _settings = ("_source_count",)

    @property
    def face(self) -> NumpyArray:
        """[4F]: the face that each new one is a part of."""
        return np.arange(len(self.mesh.faces) // 4, dtype=INT32).repeat(4)

    @property
    def stencil(self) -> tuple[NumpyArray, ...]:
        """`starts`, `index` and `weights`. An index of -1 is spare.

        New vertex `i` sums `weights[t] * old[index[t]]`, for `starts[i] <= t < starts[i + 1]`.
        """
        return tuple(map(array_of, self._stencil))

    def transfer(self, values: Array) -> Array:
        """Carries [V, C] values at the old vertices to the new ones, differentiably."""
        if (rows := as_plain(values, "values").shape[:1]) != (self._source_count,):
            raise ValueError(f"values must have {self._source_count} rows, not {rows}")
        return _blend(values, self._stencil)

    def _replace_arrays(self, replace: Callable[[str, Array], Array]) -> Subdivision:
        return Subdivision(self.mesh._replace_arrays(replace), self._stencil, self._source_count)


def _blend(values: Array, stencil: Sequence[Table]) -> Array:
    return OPERATIONS["blend_rows"]((values, *map(array_of, stencil)))[0]


def _split(faces: Table, count: int, is_loop: bool, precision: Dtype) -> list[Constant]:
    """The new faces and the stencil, which the old faces keep."""
    derived: dict[object, list[Constant]] = getattr(faces, "derived", {})
    key = ("subdivision", count, is_loop, precision)
    if key not in derived:
        known = host_copy(array_of(faces), INT32, "the faces to subdivide")
        options = (count, len(Layout(known, count).edges), is_loop)
        derived[key] = list(
            map(Constant, OPERATIONS["subdivide"]((known,), 0, options, None, precision))
        )
    return derived[key]


@traceable
def subdivide(mesh: Mesh, method: Literal["midpoint", "loop"] = "midpoint") -> Subdivision:
    """Splits each face in four. The new vertices and uv are differentiable in the old.

    Vertices keep their indices, and edge `e` of `Mesh.edges` gets the vertex `V + e`. "midpoint"
    keeps the shape. "loop" smooths it; there, edges without exactly two faces are creases, and a
    vertex where creases meet or end stays in place. uv is always split at midpoints.
    """
    is_loop = chosen("method", method, {"midpoint": False, "loop": True})
    count = shape_of(checked_mesh(mesh).vertices)[0]
    faces, starts, index, weights = _split(mesh._faces, count, is_loop, mesh.dtype)
    uv = face_uv = None
    if mesh.uv is not None:
        corners = mesh._faces if mesh._face_uv is None else mesh._face_uv
        split = _split(corners, shape_of(mesh.uv)[0], False, mesh.dtype)
        uv, face_uv = _blend(mesh.uv, split[1:]), None if mesh._face_uv is None else split[0]
    stencil = (starts, index, weights)
    finer = Mesh(
        _blend(mesh.vertices, stencil),
        faces,
        uv,
        face_uv,
        to_world=mesh.to_world,
        use_face_normals=mesh.use_face_normals,
        edges_enabled=mesh.edges_enabled,
        weld_edges=mesh._edge_vertices is not None,
    )
    return Subdivision(finer, stencil, count)


class Triangulation(NamedTuple):
    """Triangles that cover polygons, and where each came from."""

    faces: Array  #: [F, 3] indices of vertices
    face_corners: Array  #: [F, 3] indices of the polygons' corners, end to end
    polygon: Array  #: [F]: the source of each face
    valid: Array  #: [P]: false for a polygon that could not be covered, and got a fan


@traceable
def triangulate(vertices: Array, polygons: Array, offsets: Array | None = None) -> Triangulation:
    """Cuts each polygon of n corners, convex or not, into n - 2 triangles that keep its winding.

    A polygon is not valid if it crosses itself, or if no fan covers it and it has over 16,384
    corners.

    Args:
        vertices: [V, 3].
        polygons: a list of lists of indices; or with `offsets` [P + 1], their corners end to end.
    """
    if offsets is None:
        offsets = np.cumsum([0, *map(len, polygons)])
        polygons = [corner for polygon in polygons for corner in polygon]
    return Triangulation(*OPERATIONS["triangulate"]((vertices, polygons, offsets)))
