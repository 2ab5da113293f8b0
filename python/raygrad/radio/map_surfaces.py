"""The cells of a radio map."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from .._arrays import FLOAT64, Array, NumpyArray, host_copy
from ..animate import convert_rotation
from ..io.placement import placed, with_precision
from ..mesh import Mesh
from ..scene import MapCells
from .scene import Scene

_MOST_CELLS = 1 << 28


def _numbers(value: Array, count: int, name: str, *, are_lengths: bool = False) -> NumpyArray:
    given = host_copy(value, FLOAT64, name)
    if given.shape != (count,) and not (are_lengths and given.shape == ()):
        raise ValueError(f"{name} must be {count} numbers, not of shape {given.shape}")
    if not np.isfinite(given).all() or (are_lengths and not (given > 0).all()):
        raise ValueError(f"{name} must be finite{' and positive' * are_lengths}, not {given}")
    return np.broadcast_to(given, count)


@dataclass(frozen=True, eq=False)
class Rectangle:
    corner: NumpyArray
    sides: NumpyArray  #: [2, 3]: along which columns are counted, and rows
    shape: tuple[int, int]

    @classmethod
    def covering(
        cls,
        scene: Scene,
        cell_size: Array,
        height: float,
        center: Array | None,
        size: Array | None,
        orientation: Array | None,
    ) -> Rectangle:
        """It grows to whole cells, about its center."""
        if orientation is not None and (center is None or size is None):
            raise ValueError("a map with an orientation needs a center and a size too")
        if center is None or size is None:
            low, high = scene.bounds[:, :2]
            if size is None and not (high > low).all():
                raise ValueError("the scene has no extent in x and y; give the map a size")
            size = high - low if size is None else size
            middle = (*(low + high) / 2, _numbers([height], 1, "height")[0])
            center = middle if center is None else center
        step = _numbers(cell_size, 2, "cell_size", are_lengths=True)
        counts = np.ceil(_numbers(size, 2, "size", are_lengths=True) / step * (1 - 1e-6))
        if not 1 <= math.prod(counts.tolist()) <= _MOST_CELLS:
            raise ValueError(
                f"the map has {counts[0]:.0f} by {counts[1]:.0f} cells, and may have 1 to 2^28; "
                "choose another cell_size"
            )
        angles = _numbers((0, 0, 0) if orientation is None else orientation, 3, "orientation")
        sides = convert_rotation(angles, "ZYX", "matrix").T[:2] * (counts * step)[:, None]
        corner = _numbers(center, 3, "center") - sides.sum(0) / 2
        return cls(corner, sides, (int(counts[1]), int(counts[0])))

    def cells(self) -> MapCells:
        return MapCells(self.shape, np.vstack([self.corner, self.sides]))

    def points(self, cell: NumpyArray, within: NumpyArray) -> NumpyArray:
        """In cells by their flat indices, at [..., 2] places of the unit square."""
        steps = np.stack(np.divmod(cell, self.shape[1])[::-1], -1)
        points: NumpyArray = self.corner + (steps + within) / self.shape[::-1] @ self.sides
        return points

    def centers(self) -> NumpyArray:
        return self.points(np.arange(math.prod(self.shape)).reshape(self.shape), np.full(2, 0.5))

    def areas(self) -> NumpyArray:
        return np.full(
            self.shape, np.linalg.norm(self.sides, axis=1).prod() / math.prod(self.shape)
        )


@dataclass(frozen=True, eq=False)
class Triangles:
    mesh: Mesh  #: in the world, in float64

    @classmethod
    def of(cls, surface: Mesh) -> Triangles:
        if not isinstance(surface, Mesh):
            raise TypeError(f"surface must be an rg.Mesh, not {type(surface).__name__}")
        if not len(surface.faces):
            raise ValueError("surface has no faces")
        mesh = placed(with_precision(surface, FLOAT64))
        return cls(Mesh(mesh.vertices, host_copy(mesh.faces, np.dtype(np.int32), "faces")))

    @property
    def shape(self) -> tuple[int]:
        return (len(self.mesh.faces),)

    @property
    def corners(self) -> NumpyArray:
        corners: NumpyArray = self.mesh.vertices[self.mesh.faces]
        return corners

    def cells(self) -> MapCells:
        return MapCells((1, *self.shape))

    def points(self, cell: NumpyArray, within: NumpyArray) -> NumpyArray:
        folded = np.where(within.sum(-1, keepdims=True) > 1, 1 - within, within)
        first, *others = np.moveaxis(self.corners[cell], -2, 0)
        points: NumpyArray = first + sum(
            folded[..., k, None] * (other - first) for k, other in enumerate(others)
        )
        return points

    def centers(self) -> NumpyArray:
        return self.points(np.arange(*self.shape), np.full(2, 1 / 3))

    def areas(self) -> NumpyArray:
        edges = np.diff(self.corners, axis=1)
        areas: NumpyArray = np.linalg.norm(np.cross(edges[:, 0], edges[:, 1]), axis=1) / 2
        return areas
