"""Lays the flat rows of paths out by link. Only ids are handled on the host."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from .._arrays import INT32, Array, NumpyArray, host_copy, precision_of, shape_of
from .._complex import as_complex, as_pairs
from .arranging import placed, reshaped


class Links(NamedTuple):
    transmitters: int
    receivers: int
    offsets: NumpyArray  # where each link's paths start, by transmitter and then receiver
    reversed: bool = False  # padded arrays have the transmitter's axes first

    @classmethod
    def of(cls, tx: Array, rx: Array, transmitters: int, receivers: int) -> Links:
        link = host_copy(tx, INT32, "tx").astype(np.int64) * receivers + host_copy(rx, INT32, "rx")
        offsets = np.searchsorted(link, np.arange(transmitters * receivers + 1))
        return cls(transmitters, receivers, offsets.astype(np.int32))

    def first_paths(self) -> NumpyArray:
        """For each path, the first of its link."""
        return np.repeat(self.offsets[:-1], np.diff(self.offsets))

    def slots(self) -> NumpyArray:
        """[rx, tx, most paths of a link]: the path in each slot, or -1."""
        counts = np.diff(self.offsets)
        ranks = np.arange(counts.max(initial=0), dtype=np.int32)
        index = np.where(ranks < counts[:, None], self.offsets[:-1, None] + ranks, -1)
        index = index.reshape(self.transmitters, self.receivers, len(ranks))
        return index if self.reversed else index.swapaxes(0, 1)

    def padded(self, values: Array, fill: float = 0.0) -> Array:
        return _gathered(values, self.slots(), np.zeros((), np.int32), fill)

    def padded_vertices(self, vertices: Array) -> Array:
        depth = shape_of(vertices)[1]
        columns = np.arange(3 * depth, dtype=np.int32).reshape(depth, 1, 1, 1, 3)
        return _gathered(vertices, self.slots()[..., None], columns)

    def padded_coefficients(self, a: Array, rx: int, tx: int, times: tuple[int, ...]) -> Array:
        """Takes the numbers of antennas, and the shape that follows the axis of paths."""
        columns = np.arange(rx * tx * math.prod(times) * 2, dtype=np.int32)
        columns = columns.reshape(rx, 1, tx, 1, *times, 2)
        paths = np.expand_dims(self.slots(), (1, 3, *range(5, 6 + len(times))))
        columns = columns.swapaxes(0, 2) if self.reversed else columns
        return as_complex(_gathered(as_pairs(a, "a"), paths, columns))


def _gathered(values: Array, paths: NumpyArray, columns: NumpyArray, fill: float = 0.0) -> Array:
    """`values[paths, columns]`, where `columns` has every entry of a path's row once."""
    shape = np.broadcast_shapes(paths.shape, columns.shape)
    if max(math.prod(shape), math.prod(shape_of(values))) >= 1 << 31:
        raise ValueError(f"padded to {shape}, the paths would have more than 2^31 values")
    index = np.maximum(paths * np.int32(columns.size) + columns, -1)
    return reshaped(placed(values, index, fill, precision_of(values, "values")), *shape)
