"""Lays the flat rows of paths out by link. Only ids are handled on the host."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from .._arrays import FLOAT64, INT32, Array, NumpyArray, host_copy, precision_of, reshaped, shape_of
from .._complex import as_complex, as_pairs
from .arranging import placed


class Links(NamedTuple):
    """Paths join two devices, or with `antennas` two antennas. Each pair of those is a *route*."""

    transmitters: int
    receivers: int
    offsets: NumpyArray  # where each route's paths start, by transmitting and then receiving end
    antennas: tuple[int, int] | None = None  # the most of a transmitter, and of a receiver
    reversed: bool = False  # padded arrays have the transmitter's axes first

    @classmethod
    def of(
        cls, tx: Array, rx: Array, devices: tuple[int, int], antennas: tuple[int, int] | None = None
    ) -> Links:
        """With `antennas`, an end's number is `device * antennas + antenna`."""
        links = cls(*devices, np.empty(0), antennas)
        sources, targets = links.ends
        if sources * targets >= 1 << 31:
            raise ValueError(f"{sources} by {targets} ends make more than 2^31 pairs")
        route = host_copy(tx, INT32, "tx").astype(np.int64) * targets + host_copy(rx, INT32, "rx")
        offsets = np.searchsorted(route, np.arange(sources * targets + 1))
        return links._replace(offsets=offsets.astype(np.int32))

    @property
    def ends(self) -> tuple[int, int]:
        tx, rx = self.antennas or (1, 1)
        return self.transmitters * tx, self.receivers * rx

    def first_paths(self, tau: Array) -> NumpyArray:
        """For each path, the first of its link, over all pairs of antennas."""
        firsts, counts = self.offsets[:-1], np.diff(self.offsets)
        if self.antennas is None or not counts.any():
            return np.repeat(firsts, counts)
        grid = (self.transmitters, self.antennas[0], self.receivers, self.antennas[1])
        delays = np.append(host_copy(tau, FLOAT64, "tau"), np.inf)
        by_link = np.where(counts > 0, firsts, -1).reshape(grid).swapaxes(1, 2)
        by_link = by_link.reshape(self.transmitters, 1, self.receivers, -1)
        earliest = np.take_along_axis(by_link, delays[by_link].argmin(-1)[..., None], -1)
        return np.repeat(np.broadcast_to(earliest, grid).ravel(), counts)

    def slots(self) -> NumpyArray:
        """[rx, tx, path] or [rx, rx antenna, tx, tx antenna, path]: each slot's path, or -1."""
        counts = np.diff(self.offsets)
        ranks = np.arange(counts.max(initial=0), dtype=np.int32)
        index = np.where(ranks < counts[:, None], self.offsets[:-1, None] + ranks, -1)
        index = index.reshape(*self.ends, len(ranks))
        index = index if self.reversed else index.swapaxes(0, 1)
        if self.antennas is None:
            return index
        tx, rx = zip((self.transmitters, self.receivers), self.antennas, strict=True)
        return index.reshape(*(tx + rx if self.reversed else rx + tx), len(ranks))

    def padded(self, values: Array, fill: float = 0.0) -> Array:
        return _gathered(values, self.slots(), np.zeros((), np.int32), fill)

    def padded_vertices(self, vertices: Array) -> Array:
        depth, paths = shape_of(vertices)[1], self.slots()
        columns = np.arange(3 * depth, dtype=np.int32).reshape(depth, *[1] * paths.ndim, 3)
        return _gathered(vertices, paths[..., None], columns)

    def padded_coefficients(self, a: Array, rx: int, tx: int, times: tuple[int, ...]) -> Array:
        """Takes the numbers of antennas in a row, and the shape that follows the axis of paths."""
        columns = np.arange(rx * tx * math.prod(times) * 2, dtype=np.int32)
        columns = columns.reshape(rx, 1, tx, 1, *times, 2)
        columns = columns.swapaxes(0, 2) if self.reversed else columns
        lacking = (1, 3) if self.antennas is None else ()
        paths = np.expand_dims(self.slots(), (*lacking, *range(5, 6 + len(times))))
        return as_complex(_gathered(as_pairs(a, "a"), paths, columns))


def _gathered(values: Array, paths: NumpyArray, columns: NumpyArray, fill: float = 0.0) -> Array:
    """`values[paths, columns]`, where `columns` has every entry of a path's row once."""
    shape = np.broadcast_shapes(paths.shape, columns.shape)
    if max(math.prod(shape), math.prod(shape_of(values))) >= 1 << 31:
        raise ValueError(f"padded to {shape}, the paths would have more than 2^31 values")
    index = np.maximum(paths * np.int32(columns.size) + columns, -1)
    return reshaped(placed(values, index, fill, precision_of(values, "values")), *shape)
