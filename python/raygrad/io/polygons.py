"""Cuts a file's polygons into triangles.

Any cut into triangles that all face the polygon's way covers it exactly. A fan is tried first, and
then ear clipping (Meisters, "Polygons have ears", 1975), on all polygons of one size at once.
"""

import numpy as np

from .._arrays import NumpyArray
from ..mesh import Mesh
from .parsing import UnsupportedError, spans, starts_of

_NO_AREA = 1e-9  # in a polygon scaled to unit size
_ROUNDING = 1e-4  # the area or volume that rounded coordinates may add to it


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
    if not len(sizes):
        raise UnsupportedError(f"it has {len(vertices)} vertices but no faces")
    if sizes.min() < 3:
        raise ValueError(f"face {sizes.argmin()} has {sizes.min()} corners, but needs at least 3")
    vertices = Mesh(vertices.astype(np.float64), []).vertices  # refuses non-finite ones
    starts, first_triangles = starts_of(sizes), starts_of(sizes - 2)
    second = spans(starts + 1, sizes - 2)
    triangles = np.column_stack([np.repeat(starts, sizes - 2), second, second + 1])
    for size in np.unique(sizes[sizes > 3]):
        faces = np.flatnonzero(sizes == size)
        points = vertices[corners[starts[faces, None] + np.arange(size)]]
        concave, outlines = _outlines_without_fan(points)
        faces = faces[concave]
        rows = first_triangles[faces, None] + np.arange(size - 2)
        triangles[rows] = starts[faces, None, None] + _clip_ears(outlines, faces)
    face_uv = None if corner_uv is None else corner_uv[triangles]
    return Mesh(vertices, corners[triangles], uv, face_uv)


def _outlines_without_fan(points: NumpyArray) -> tuple[NumpyArray, NumpyArray]:
    """Which [P, n, 3] polygons a fan does not fit, and their outlines in the complex plane."""
    points = points - points[:, :1]
    points /= np.abs(points).max((1, 2), keepdims=True).clip(1e-300)
    fan = np.cross(points[:, 1:-1], points[:, 2:])
    normal = fan.sum(1)
    cancelled = np.linalg.norm(normal, axis=1) <= _NO_AREA  # as in a symmetric bow tie
    normal[cancelled] = fan[cancelled, 0]
    normal /= np.linalg.norm(normal, axis=1, keepdims=True).clip(1e-300)
    fold = -np.einsum("pnk,pk->pn", fan, normal).min(1)
    folded = fold > _NO_AREA
    if points.shape[1] == 4:  # twisted and collapsed quads keep the fan if no diagonal is better
        other = np.cross(points[:, 1], points[:, 3])
        other_areas = np.einsum("npk,pk->pn", np.stack([other, fan.sum(1) - other]), normal)
        flat = np.abs((fan[:, 0] * points[:, 3]).sum(1)) <= _ROUNDING
        folded &= (flat & (fold > _ROUNDING)) | (other_areas >= -_NO_AREA).all(1)
    points, normal = points[folded], normal[folded]
    across = np.cross(normal, np.eye(3)[np.abs(normal).argmin(1)])
    return folded, np.einsum("pnk,pk->pn", points, across + 1j * np.cross(normal, across))


def _turn(a: NumpyArray, b: NumpyArray, c: NumpyArray) -> NumpyArray:
    """Twice the signed area of triangles in the complex plane."""
    area: NumpyArray = ((b - a).conj() * (c - a)).imag
    return area


def _clip_ears(outlines: NumpyArray, faces: NumpyArray) -> NumpyArray:
    """[P, n - 2, 3] corners of the triangles of [P, n] counterclockwise outlines."""
    count, size = outlines.shape
    triangles = np.empty((count, size - 2, 3), np.int64)
    rings = np.tile(np.arange(size), (count, 1))
    for step in range(size - 2 if count else 0):
        waiting = np.arange(count)
        for _ in range(size - step):  # turn each ring until it starts with an ear
            points = outlines[waiting[:, None], rings[waiting]]
            a, b, c, rest = np.split(points, [1, 2, 3], axis=1)
            margin = np.minimum.reduce([_turn(a, b, rest), _turn(b, c, rest), _turn(c, a, rest)])
            # The bridge to a hole visits its ends twice, which blocks nothing.
            blocked = ((margin >= -_NO_AREA) & (rest != a) & (rest != b) & (rest != c)).any(1)
            area = _turn(a, b, c)[:, 0]
            waiting = waiting[(area < -_NO_AREA) | (blocked & (area > _NO_AREA))]
            if not len(waiting):
                break
            rings[waiting] = np.roll(rings[waiting], -1, axis=1)
        else:
            raise UnsupportedError(f"face {faces[waiting[0]]} is a polygon that crosses itself")
        triangles[:, step] = rings[:, :3]
        rings = np.concatenate([rings[:, 2:], rings[:, :1]], axis=1)
    return triangles
