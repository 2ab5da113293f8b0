"""Surfaces where a sampled field equals a level."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from .._arrays import INT32, Array, host_copy, take_rows
from .._boundary import traceable
from .._operation import OPERATIONS, Operation
from .._record import Record
from .mesh import Mesh

_CUBES, _TETRAHEDRA = OPERATIONS["marching_cubes"], OPERATIONS["marching_tetrahedra"]
_CROSSINGS = OPERATIONS["level_crossings"]


@dataclass(eq=False, slots=True)
class Isosurface(Record):
    """With a capacity, spare vertices are 0 with `ends` of -1, and spare faces are (0, 0, 0)."""

    vertices: Array  #: [V, 3]
    faces: Array  #: [F, 3], facing the larger values
    ends: Array  #: [V, 2]: the samples that each vertex lies between, counted row by row
    fraction: Array  #: [V]: of the way from the first to the second
    counts: Array  #: [2]: of vertices and faces; over the capacity if some did not fit, -1 for NaN

    _continuous = ("vertices", "fraction")

    @property
    def mesh(self) -> Mesh:
        """The vertices and faces as a `Mesh`."""
        return Mesh(self.vertices, self.faces)


def _read_counts(counts: Array) -> tuple[int, int]:
    vertices, faces = host_copy(counts, INT32, "the size of a surface without a capacity").tolist()
    if faces < 0:
        raise ValueError("values and level must not be NaN")
    return vertices, faces


def _count(march: Operation, inputs: tuple[Array, ...]) -> tuple[int, int]:
    return _read_counts(march(inputs, march.mask("counts"), (0, 0))[-1])


@traceable
def isosurface(
    values: Array,
    level: Array = 0.0,
    *,
    origin: Array | None = None,
    spacing: Array = 1.0,
    displacement: Array | None = None,
    capacity: tuple[int, int] | None = None,
) -> Isosurface:
    """Marching cubes: the surface between the [X, Y, Z] values below `level` and the others.

    It is closed and manifold, except at the grid's border. Sample (i, j, k) stands at
    `origin + (i, j, k) * spacing + displacement[i, j, k]`. Vertices are differentiable in all of
    these, the values and the level; a change of topology has no gradient.

    Args:
        origin, spacing: [3]; a Python number is the spacing of every axis.
        capacity: the numbers of vertices and faces to return, which fixes the shapes for
            `jax.jit` and `torch.compile`, and spares a device from waiting.
    """
    spacing = np.full(3, spacing) if isinstance(spacing, int | float | np.number) else spacing
    inputs = (values, level)
    ends, faces, counts = _CUBES(inputs, 0, tuple(capacity or _count(_CUBES, inputs)))
    vertices, fraction = _CROSSINGS((*inputs, ends, displacement, origin, spacing))
    return Isosurface(vertices, faces, ends, fraction, counts)


@traceable
def tetrahedral_isosurface(
    values: Array,
    positions: Array,
    tetrahedra: Array,
    level: Array = 0.0,
    *,
    capacity: tuple[int, int] | None = None,
) -> Isosurface:
    """Marching tetrahedra: as `isosurface`, for [S] values at [S, 3] positions.

    `tetrahedra` has [T, 4] indices of samples, of either handedness.
    """
    inputs = (values, level, positions, tetrahedra)
    if capacity:
        ends, faces, counts = _TETRAHEDRA(inputs, 0, tuple(capacity))
    else:
        face_count = _count(_TETRAHEDRA, inputs)[1]
        ends, faces, counts = _TETRAHEDRA(inputs, 0, (3 * face_count, face_count))
        ends = take_rows(ends, slice(_read_counts(counts)[0]))
    vertices, fraction = _CROSSINGS((values, level, ends, positions))
    return Isosurface(vertices, faces, ends, fraction, counts)
