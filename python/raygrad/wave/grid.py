"""The cells over which fields are averaged."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from .._arrays import NumpyArray
from .._boundary import untraced
from .._record import Record


@dataclass(eq=False, slots=True)
class Grid(Record):
    """A rectangle across one axis, which blocks nothing. Its results are images of `shape`.

    `bounds` and `resolution` are for the other two axes, in x, y, z order. So a level grid has
    `bounds=((x0, x1), (y0, y1))`, and results indexed by `[y, x]`. Cells are half-open.
    """

    position: float
    bounds: tuple[tuple[float, float], tuple[float, float]]
    resolution: tuple[int, int]
    axis: int = 2

    _settings = ("position", "bounds", "resolution", "axis")

    def __post_init__(self) -> None:
        try:
            (low0, high0), (low1, high1) = self.bounds
            columns, rows = self.resolution
            self.bounds = (float(low0), float(high0)), (float(low1), float(high1))
        except (TypeError, ValueError):
            raise ValueError(
                "a grid needs bounds=((low, high), (low, high)) and a resolution of two numbers"
            ) from None
        self.position, self.resolution = float(self.position), (columns, rows)

    @property
    def shape(self) -> tuple[int, int]:
        """That of a map: `resolution` reversed."""
        return self.resolution[::-1]

    @untraced
    def centers(self) -> NumpyArray:
        """[*shape, 3] in float64."""
        along = [
            low + (np.arange(count) + 0.5) * ((high - low) / count)
            for (low, high), count in zip(self.bounds, self.resolution, strict=True)
        ]
        return np.insert(np.stack(np.meshgrid(*along), -1), self.axis, self.position, -1)


def grid_options(grid: Grid) -> tuple[float, ...]:
    """As in rg_receiver_grid."""
    if not isinstance(grid, Grid):
        raise TypeError(f"grid must be an rg.wave.Grid, not {type(grid).__name__}")
    return grid.axis, grid.position, *grid.bounds[0], *grid.bounds[1], *grid.resolution
