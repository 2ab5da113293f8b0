"""How faces join."""

from __future__ import annotations

import weakref
from typing import NamedTuple

from .._arrays import INT32, Array, NumpyArray, host_copy, take_rows
from .._boundary import traceable
from .._operation import OPERATIONS
from .._places import is_frozen

_NEIGHBORS: dict[int, NumpyArray] = {}  # by the id of faces that can never change


class EdgeTopology(NamedTuple):
    """Edge `e` has the faces `edge_faces[edge_face_offsets[e] : edge_face_offsets[e + 1]]`."""

    edges: Array  #: [E, 2], each (low, high), sorted
    edge_face_offsets: Array  #: [E + 1]
    edge_faces: Array  #: [3F], ascending for each edge
    face_edges: Array  #: [F, 3]: the edge opposite each corner
    mesh_edge_offsets: Array  #: [B + 1]: each mesh's first edge


@traceable
def build_edge_topology(faces: Array, offsets: Array | None = None) -> EdgeTopology:
    """Lists the undirected edges of [F, 3] faces, non-manifold ones and (v, v) included.

    For packed meshes, `offsets` [B + 1] says where each one's faces start. Each mesh's vertices
    must follow those of the one before.
    """
    edges, starts, *others, count = OPERATIONS["build_edge_topology"]((faces, offsets))
    count = host_copy(count, INT32, "the number of edges").item()
    return EdgeTopology(take_rows(edges, slice(count)), starts[: count + 1], *others)


@traceable
def face_neighbors(faces: Array) -> Array:
    """[F, 3]: across the edge opposite each corner, `4 * face + its opposite corner`, or -1.

    Where three or more faces share an edge they pair off in order. The result for a mesh's own
    `faces` is kept, and is read-only.
    """
    if not is_frozen(faces):
        return OPERATIONS["face_neighbors"]((faces,))[0]
    if id(faces) not in _NEIGHBORS:
        _NEIGHBORS[id(faces)] = host_copy(OPERATIONS["face_neighbors"]((faces,))[0], INT32, "")
        weakref.finalize(faces, _NEIGHBORS.pop, id(faces), None).atexit = False
    return _NEIGHBORS[id(faces)]
