"""The faces of a mesh or a packed batch, and what is worked out from them once."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from .._arrays import INT32, Array, NumpyArray, convert, host_copy
from .._operation import OPERATIONS

_TOPOLOGY, _HINGES = OPERATIONS["build_edge_topology"], OPERATIONS["mesh_hinges"]


def frozen(arrays: Sequence[Array]) -> list[Any]:
    """Read-only arrays are neither copied for derivatives nor uploaded twice."""
    return [host_copy(a, a.dtype, "") if isinstance(a, np.ndarray) else a for a in arrays]


def _offsets(counts: Sequence[int]) -> NumpyArray:
    return host_copy(np.cumsum([0, *counts]), INT32, "the size of the batch")


class Layout:
    """Offsets are None for a single mesh. If the faces are traced, edges are padded with -1."""

    def __init__(
        self,
        faces: Array,
        vertex_count: int,
        vertex_offsets: Array | None = None,
        face_offsets: Array | None = None,
    ) -> None:
        self.faces, self.vertex_count = faces, vertex_count
        self.vertex_offsets, self.face_offsets = vertex_offsets, face_offsets

    @classmethod
    def joining(cls, faces: Sequence[Array], vertex_counts: Sequence[int]) -> Layout:
        starts = _offsets(vertex_counts)
        parts = [
            host_copy(f, INT32, "a batch's faces") + s
            for f, s in zip(faces, starts[:-1], strict=True)
        ]
        joined = frozen([np.concatenate([np.zeros((0, 3), INT32), *parts])])[0]
        return cls(joined, int(starts[-1]), starts, _offsets([len(part) for part in parts]))

    @cached_property
    def _topology(self) -> list[Any]:
        wanted = _TOPOLOGY.mask("edges", "face_edges", "mesh_edge_offsets")
        edges, _, _, face_edges, offsets, _ = _TOPOLOGY((self.faces, self.face_offsets), wanted)
        if isinstance(edges, np.ndarray):
            edges = edges[: offsets[-1]]
        return frozen([edges, face_edges, None if self.face_offsets is None else offsets])

    @property
    def edges(self) -> Array:
        return self._topology[0]

    @property
    def face_edges(self) -> Array:
        return self._topology[1]

    @property
    def edge_offsets(self) -> Array | None:
        return self._topology[2]

    @cached_property
    def rings(self) -> list[Any]:
        """Where each vertex's neighbors start, the neighbors, and the edges to them."""
        return frozen(OPERATIONS["vertex_neighbors"]((self.edges,), 0, (self.vertex_count,)))

    @cached_property
    def hinges(self) -> list[Any]:
        """The pairs of faces that share an edge, and their offsets."""
        inputs = (host_copy(self.faces, INT32, "faces"), self.face_offsets)
        room = 3 * len(inputs[0]) // 2  # enough for a manifold
        hinges, offsets = _HINGES(inputs, 0, (room,))
        count = int(offsets[-1])
        if count < 0:
            raise ValueError("so many faces share an edge that there are over 2^31 pairs of them")
        hinges = hinges[:count] if count <= room else _HINGES(inputs, 0, (count,))[0]
        return frozen([hinges, None if self.face_offsets is None else offsets])

    def check_items(self) -> None:
        """Raises if offsets are bad, or a face uses a vertex that is not its item's."""
        operation = OPERATIONS["validate_mesh"]
        unread = np.empty((self.vertex_count, 3), np.float32)
        inputs = (
            unread,
            convert(self.faces, INT32, "faces"),
            self.vertex_offsets,
            self.face_offsets,
        )
        if problems := describe_offenders(
            operation(inputs, operation.mask("offenders"))[0].tolist()
        ):
            raise ValueError(problems[0])


def describe_offenders(offenders: Sequence[int]) -> list[str]:
    rule = "is out of order: offsets start at 0, never decrease and end at the total"
    texts = (
        f"vertex_offsets[{{}}] {rule}",
        f"face_offsets[{{}}] {rule}",
        "faces[{}] holds an index that is out of range",
        "faces[{}] uses a vertex of another item",
    )
    return [text.format(at) for text, at in zip(texts, offenders, strict=True) if at >= 0]
