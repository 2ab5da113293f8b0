"""Cuts a file's polygons into triangles."""

import numpy as np

from .._arrays import NumpyArray
from ..mesh import Mesh
from ..mesh.remeshing import MOST_CONCAVE_CORNERS, triangulate
from .parsing import UnsupportedError


def polygon_mesh(
    vertices: NumpyArray,
    sizes: NumpyArray,
    corners: NumpyArray,
    uv: NumpyArray | None = None,
    corner_uv: NumpyArray | None = None,
) -> Mesh:
    """A float64 mesh in which each polygon's triangles take its place.

    `corners` and `corner_uv` hold the indices of all polygons end to end, `sizes[i]` for each.
    """
    return cut_polygons(vertices, sizes, corners, uv, corner_uv)[0]


def cut_polygons(
    vertices: NumpyArray,
    sizes: NumpyArray,
    corners: NumpyArray,
    uv: NumpyArray | None = None,
    corner_uv: NumpyArray | None = None,
) -> tuple[Mesh, NumpyArray]:
    """The same, and [F, 3] which of the polygons' corners each triangle has."""
    if not len(sizes):
        raise UnsupportedError(f"it has {len(vertices)} vertices but no faces")
    if sizes.min() < 3:
        raise ValueError(f"face {sizes.argmin()} has {sizes.min()} corners, but needs at least 3")
    vertices = Mesh(vertices.astype(np.float64), []).vertices  # refuses non-finite ones
    cut = triangulate(vertices, corners, np.concatenate([[0], np.cumsum(sizes)]))
    if not cut.valid.all():
        face = cut.valid.argmin()
        problem = (
            "crosses itself" if sizes[face] <= MOST_CONCAVE_CORNERS else "has too many corners"
        )
        raise UnsupportedError(f"face {face} is a polygon that {problem}")
    face_uv = None if corner_uv is None else corner_uv[cut.face_corners]
    return Mesh(vertices, cut.faces, uv, face_uv), cut.face_corners
