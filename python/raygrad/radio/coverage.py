"""A radio map, and what follows from its gains."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, NamedTuple, TypeAlias

import numpy as np

from .._arrays import FLOAT64, Array, NumpyArray, host_copy, reshaped, shape_of
from .._boundary import untraced
from .map_surfaces import Rectangle, Triangles
from .scene import Scene
from .steps import combine_maps, serve_cells

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Metric: TypeAlias = Literal["path_gain", "rss", "sinr"]

#: What each metric is called in decibels, and what those add to its logarithm.
LEVELS = {"path_gain": ("path gain (dB)", 0), "rss": ("RSS (dBm)", 30), "sinr": ("SINR (dB)", 0)}


class Distribution(NamedTuple):
    level: NumpyArray  #: of each cell in dB or dBm, rising; -inf where there is no power
    share: NumpyArray  #: of the map's area, in the cells up to this one


class SampledPositions(NamedTuple):
    position: NumpyArray  #: [count, 3]
    cell: NumpyArray  #: [count]: indices into a flattened map


@dataclass(eq=False, slots=True)
class RadioMap:
    """Maps are [transmitter, row, column], or on a mesh [transmitter, face], and not in decibels.

    `path_gain`, `rss` and `sinr` are differentiable.
    """

    path_gain: Array
    standard_error: Array  #: of the path gain; 0 in a noise-free map
    noise_power: float  #: in watts
    surface: Rectangle | Triangles = field(repr=False)
    _power: Array = field(repr=False)
    _positions: Array = field(repr=False)
    _scene: Scene = field(repr=False)

    def _flat_rss(self) -> Array:
        transmitters, *cells = shape_of(self.path_gain)
        gains = reshaped(self.path_gain, transmitters, math.prod(cells))
        return combine_maps(gains, factor=self._power)

    def _served(self) -> tuple[Array, Array]:
        return serve_cells(self._flat_rss(), self.noise_power)

    @property
    def rss(self) -> Array:
        """The received power in watts."""
        return reshaped(self._flat_rss(), *shape_of(self.path_gain))

    @property
    def sinr(self) -> Array:
        """Each transmitter's power over that of all others and the noise."""
        return reshaped(self._served()[0], *shape_of(self.path_gain))

    @property
    def best_server(self) -> Array:
        """Each cell's transmitter with the highest RSS, and so SINR; -1 if none reaches it."""
        return reshaped(self._served()[1], *self.surface.shape)

    @property
    def cell_centers(self) -> NumpyArray:
        """[row, column, 3], or on a mesh [face, 3]."""
        return self.surface.centers()

    @untraced
    def decibels(self, metric: Metric = "path_gain", tx: int | None = None) -> NumpyArray:
        """One transmitter's map, or the highest of all, in dB; "rss" is in dBm."""
        if metric not in LEVELS:
            raise ValueError(f"metric must be one of {', '.join(LEVELS)}, not {metric!r}")
        values = host_copy(getattr(self, metric), FLOAT64, metric)
        if tx is not None and not (isinstance(tx, int | np.integer) and 0 <= tx < len(values)):
            raise ValueError(f"tx must be from 0 to {len(values) - 1}, not {tx!r}")
        with np.errstate(divide="ignore"):
            level: NumpyArray = 10 * np.log10(values.max(0) if tx is None else values[int(tx)])
        return level + LEVELS[metric][1]

    def cdf(self, metric: Metric = "path_gain", tx: int | None = None) -> Distribution:
        """How `decibels` is distributed over the map's area."""
        level = self.decibels(metric, tx).ravel()
        order = level.argsort(kind="stable")
        covered = self.surface.areas().ravel()[order].cumsum()
        return Distribution(level[order], covered / covered[-1])

    def sample_positions(
        self,
        count: int,
        metric: Metric = "path_gain",
        tx: int | None = None,
        *,
        min_db: float = -math.inf,
        max_db: float = math.inf,
        min_distance: float = 0.0,
        max_distance: float = math.inf,
        served_only: bool = False,
        at_centers: bool = False,
        seed: int = 0,
    ) -> SampledPositions:
        """Draws points evenly from the cells with power whose `decibels` are within bounds.

        Distances are from a cell's center to `tx`, or else to its best server. `served_only` keeps
        the cells whose best server is `tx`.
        """
        if not isinstance(count, int | np.integer) or count < 0:
            raise ValueError(f"count must be a whole number, 0 or more, not {count!r}")
        level, centers = self.decibels(metric, tx).ravel(), self.cell_centers.reshape(-1, 3)
        best = host_copy(self.best_server, np.dtype(np.int32), "best_server").ravel()
        origins = host_copy(self._positions, FLOAT64, "position")[best if tx is None else tx]
        distance = np.linalg.norm(centers - origins, axis=1)
        fits = np.isfinite(level) & (level >= min_db) & (level <= max_db)
        fits &= (distance >= min_distance) & (distance <= max_distance)
        if served_only and tx is not None:
            fits &= best == tx
        weights = self.surface.areas().ravel() * fits
        if not weights.any():
            raise ValueError(f"no cell has a {metric} and a distance within these bounds")
        random = np.random.default_rng(seed)
        cell = random.choice(len(weights), count, p=weights / weights.sum())
        within = random.random((count, 2))
        points = centers[cell] if at_centers else self.surface.points(cell, within)
        return SampledPositions(points, cell)

    def plot(
        self,
        metric: Metric = "path_gain",
        tx: int | None = None,
        *,
        min_db: float | None = None,
        max_db: float | None = None,
    ) -> Figure:
        """A Matplotlib figure of `decibels`. A level map lies under the scene's outlines."""
        from .map_pictures import map_figure

        positions = host_copy(self._positions, FLOAT64, "position")
        level, label = self.decibels(metric, tx), LEVELS[metric][0]
        return map_figure(self._scene, self.surface, level, positions, label, (min_db, max_db))
