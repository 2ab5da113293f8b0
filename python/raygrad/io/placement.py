"""Brings meshes into world space, and judges whether float32 can hold them there."""

from collections.abc import Sequence

import numpy as np

from .._arrays import FLOAT64, Dtype, NumpyArray, host_copy
from ..mesh import Mesh
from ..scene import Scene


def with_precision(mesh: Mesh, dtype: Dtype) -> Mesh:
    """The mesh in NumPy arrays of this type."""
    vertices, uv, to_world = (
        None if value is None else host_copy(value, dtype, "mesh")
        for value in (mesh.vertices, mesh.uv, mesh.to_world)
    )
    return Mesh(vertices, mesh.faces, uv, mesh.face_uv, to_world=to_world)


def placed(mesh: Mesh) -> Mesh:
    """The mesh with `to_world` applied. A mirror reverses the faces, so that outside stays out."""
    if mesh.to_world is None:
        return mesh
    points = Mesh(mesh.vertices, [], to_world=mesh.to_world)  # no faces, so no tree to build
    order = [0, 2, 1] if np.linalg.slogdet(mesh.to_world)[0] < 0 else [0, 1, 2]
    face_uv = None if mesh.face_uv is None else mesh.face_uv[:, order]
    return Mesh(Scene(points).global_geometry().vertices, mesh.faces[:, order], mesh.uv, face_uv)


def joined(meshes: Sequence[Mesh]) -> Mesh:
    """One mesh in world space. Where there are several, their uv must be per vertex."""
    parts = [placed(mesh) for mesh in meshes]
    if len(parts) == 1:
        return parts[0]
    offsets = np.cumsum([0] + [len(part.vertices) for part in parts])
    faces = np.concatenate([part.faces + offsets[i] for i, part in enumerate(parts)])
    uv = None
    if any(part.uv is not None for part in parts):
        uv = np.concatenate(
            [np.zeros((len(p.vertices), 2)) if p.uv is None else p.uv for p in parts]
        )
    return Mesh(np.concatenate([part.vertices for part in parts]), faces, uv)


def bounds(mesh: Mesh) -> NumpyArray:
    """[2, 3] corners of the box around the faces; a stray unused vertex does not widen it."""
    used = np.zeros(len(mesh.vertices), bool)
    used[mesh.faces] = True
    points = mesh.vertices[used]
    return np.array([points.min(0), points.max(0)], FLOAT64)


def fits_float32(mesh: Mesh, rounded: NumpyArray | None = None) -> bool:
    """Whether rounding moves no vertex by more than 2^-16 of the mesh's extent."""
    rounded = mesh.vertices.astype(np.float32) if rounded is None else rounded
    low, high = bounds(mesh)
    return bool(np.abs(rounded - mesh.vertices).max() <= (high - low).max() * 2**-16)
