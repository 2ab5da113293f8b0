"""Neighbors of faces across the seams of meshes, which antialiasing must not take for outlines."""

from __future__ import annotations

import numpy as np

from .._arrays import INT32, NumpyArray, as_plain
from .._operation import OPERATIONS
from ..mesh import Mesh, face_neighbors
from .graph_flat import Packer
from .graph_rows import Memory


def _welded_neighbors(mesh: Mesh) -> NumpyArray:
    memory, own = Memory(mesh._faces.derived), face_neighbors(mesh.faces)
    is_open = memory.recall("is open", None, lambda: bool((own < 0).any()))
    if not is_open or not isinstance(vertices := as_plain(mesh.vertices, ""), np.ndarray):
        return np.asarray(own)

    def welded() -> NumpyArray:
        (first,) = OPERATIONS["weld_vertices"]((vertices,))
        key = first.tobytes()
        return np.asarray(memory.recall("welded", key, lambda: face_neighbors(first[mesh.faces])))

    return memory.recall("welded as it is", None, welded, [mesh.vertices])


def neighbors_across_seams(packer: Packer) -> NumpyArray:
    """Of all faces of all frames. A mesh's own vertices decide, where the host can read them."""
    parts = [_welded_neighbors(node.mesh) for node in packer.meshes] * packer.frames

    def joined() -> NumpyArray:
        starts = np.cumsum([0, *map(len, parts)])
        shifted = (
            np.where(own < 0, -1, own + 4 * at) for own, at in zip(parts, starts, strict=False)
        )
        return np.concatenate([np.empty((0, 3), INT32), *shifted], dtype=INT32)

    return parts[0] if len(parts) == 1 else packer._memory.recall("neighbors", None, joined, parts)
