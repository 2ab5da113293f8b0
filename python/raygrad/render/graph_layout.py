"""The index arrays of a flattened scene, which follow from its meshes' topology alone."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .._arrays import INT32, NumpyArray
from .._constants import Constant
from .graph_rows import ends_of, frozen, indices


class Source(NamedTuple):
    """Where one mesh's vertices, or values of an attribute, stand in an array of rows."""

    mesh: int
    start: int
    rows: int  # in each frame
    is_batched: bool
    domain: str = "vertex"
    index_key: str = ""  # that of the Constant, if the domain is "indexed"


class Runs(NamedTuple):
    """The indices that `place_vectors` takes."""

    source: NumpyArray
    offsets: NumpyArray
    matrix: NumpyArray


class Layout:
    """All meshes of frame 0 in order, then all of frame 1, and so on."""

    def __init__(self, faces: Sequence[NumpyArray], counts: Sequence[int], frames: int) -> None:
        self.frames, self._own_faces = frames, faces
        self._face_counts = np.array([len(own) for own in faces], np.int64)
        self._face_ends = ends_of(self._face_counts)
        vertex_ends = ends_of(counts)
        self.vertex_offsets = indices(ends_of([vertex_ends[-1]] * frames))
        self.face_offsets = indices(ends_of([self._face_ends[-1]] * frames))
        self.object_vertex_offsets = indices(self.vertex_offsets[:-1, None] + vertex_ends)
        self.object_face_offsets = indices(self.face_offsets[:-1, None] + self._face_ends)
        self.face_object = self.for_each_face(np.arange(len(faces)))
        own = [Source(mesh, 0, 0, False) for mesh in range(len(faces))]
        self.faces = self.corner_rows(own, self.object_vertex_offsets[:, :-1])

    def for_each_face(self, by_mesh: Sequence[int] | NumpyArray) -> NumpyArray:
        return indices(np.tile(np.repeat(np.array(by_mesh, INT32), self._face_counts), self.frames))

    def face_material(self, numbers: Sequence[tuple[tuple[int, ...], str]]) -> NumpyArray:
        """From each mesh's materials, and the key of its table of those if it has one."""
        chosen = np.empty((self.frames, self._face_ends[-1]), INT32)
        for mesh, (own, key) in enumerate(numbers):
            which = Constant.by_key[key].array if key else 0
            chosen[:, slice(*self._face_ends[mesh : mesh + 2])] = np.array([*own, -1])[which]
        return frozen(chosen).reshape(-1)

    def first_rows(self, sources: Sequence[Source]) -> NumpyArray:
        """[B, S]: where each source's rows begin for each frame."""
        steps = np.array([s.rows * s.is_batched for s in sources], np.int64)
        starts = np.array([s.start for s in sources], np.int64)
        firsts: NumpyArray = np.outer(np.arange(self.frames), steps) + starts
        return firsts

    def runs(self, sources: Sequence[Source], joints: Sequence[int], joint_step: int) -> Runs:
        """A run for each source in each frame. A frame's matrices are `joint_step` further on."""
        counts = np.tile(np.array([s.rows for s in sources], np.int64), self.frames)
        offsets = ends_of(counts)
        shifts = np.repeat(self.first_rows(sources).ravel() - offsets[:-1], counts)
        matrix = np.arange(self.frames)[:, None] * joint_step + [joints[s.mesh] for s in sources]
        return Runs(*map(indices, (shifts + np.arange(offsets[-1]), offsets, matrix.ravel())))

    def corner_rows(self, sources: Sequence[Source], first_rows: NumpyArray) -> NumpyArray:
        """[B F, 3] rows for the corners of the meshes that have a source, and -1 for the others."""
        if first_rows.size == len(self._own_faces) == 1 and not first_rows[0, 0]:
            return frozen(np.ascontiguousarray(self._own_rows(sources[0]), INT32))
        rows = np.full((self.frames, self._face_ends[-1], 3), -1, INT32)
        for source, firsts in zip(sources, first_rows.T.astype(INT32), strict=True):
            own = slice(*self._face_ends[source.mesh : source.mesh + 2])
            np.add(firsts[:, None, None], self._own_rows(source), out=rows[:, own])
        return frozen(rows).reshape(-1, 3)

    def _own_rows(self, source: Source) -> NumpyArray:
        faces = self._own_faces[source.mesh]
        if source.domain == "vertex":
            return faces
        if source.domain == "indexed":
            return Constant.by_key[source.index_key].array
        corners = np.arange(faces.size, dtype=INT32).reshape(-1, 3)
        corners //= {"corner": 1, "face": 3, "constant": max(faces.size, 1)}[source.domain]
        return corners

    def faces_among(self, sources: Sequence[Source]) -> NumpyArray:
        """The faces of these vertices in the array that holds them, for each frame that it has."""
        parts = [
            self._own_faces[source.mesh] + np.int32(source.start + frame * source.rows)
            for source in sources
            for frame in range(self.frames if source.is_batched else 1)
        ]
        return np.concatenate([np.empty((0, 3), INT32), *parts])
