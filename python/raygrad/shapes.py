"""Simple meshes, centered on the origin and wound outward. `dtype` is float32 or float64."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ._arrays import checked_precision
from ._boundary import traceable
from ._operation import OPERATIONS
from .mesh import Mesh

__all__ = ["box", "grid", "icosphere", "quad", "sphere", "torus"]


def _generate(name: str, dtype: DTypeLike, *options: float, flat: bool = False) -> Mesh:
    arrays = OPERATIONS[name]((), options=options, precision=checked_precision(dtype))
    return Mesh(*arrays, use_face_normals=flat)


def _sides(size: float | Sequence[float], count: int) -> Any:
    if np.shape(size) not in ((), (count,)):
        raise ValueError(f"size must be one number or {count}, not of shape {np.shape(size)}")
    return np.broadcast_to(size, count).tolist()


@traceable
def grid(
    rows: int, columns: int, size: float | Sequence[float] = 2.0, *, dtype: DTypeLike = np.float32
) -> Mesh:
    """Cells of two triangles in the plane z = 0, facing +z, with uv. `size` is along x and y."""
    return _generate("shape_grid", dtype, rows, columns, *_sides(size, 2))


@traceable
def quad(size: float | Sequence[float] = 2.0, *, dtype: DTypeLike = np.float32) -> Mesh:
    """A grid of one cell."""
    return grid(1, 1, size, dtype=dtype)


@traceable
def box(size: float | Sequence[float] = 2.0, *, dtype: DTypeLike = np.float32) -> Mesh:
    """A box with these full side lengths, shaded flat."""
    return _generate("shape_box", dtype, *_sides(size, 3), flat=True)


@traceable
def icosphere(subdivisions: int = 3, radius: float = 1.0, *, dtype: DTypeLike = np.float32) -> Mesh:
    """A sphere of 20 * 4**subdivisions nearly equal triangles."""
    return _generate("shape_icosphere", dtype, subdivisions, radius)


@traceable
def sphere(
    rows: int = 16, columns: int = 32, radius: float = 1.0, *, dtype: DTypeLike = np.float32
) -> Mesh:
    """A closed sphere of bands of latitude about the z axis, with uv."""
    return _generate("shape_sphere", dtype, rows, columns, radius)


@traceable
def torus(
    rows: int = 16,
    columns: int = 32,
    radius: float = 1.0,
    tube_radius: float = 0.25,
    *,
    dtype: DTypeLike = np.float32,
) -> Mesh:
    """A closed torus about the z axis, with uv. Rows go round the tube."""
    return _generate("shape_torus", dtype, rows, columns, radius, tube_radius)
