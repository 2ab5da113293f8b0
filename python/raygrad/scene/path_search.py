"""Drives the operations of the path search, and gives each the room that it needs."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from operator import length_hint

import numpy as np

from .._arrays import INT32, Array, host_copy, shape_of, take_rows
from .._operation import OPERATIONS, all_outputs
from ..streaming import Controls
from .queries import Queries

FIRST_CAPACITY = 1 << 16
_MOST_ROWS, _MOST_LINKS = 1 << 27, 1 << 31

Step = Callable[[int], tuple[Array, ...]]  #: from a capacity to rows, their count, and if they fit


def is_set(flag: Array) -> bool:
    return bool(host_copy(flag, np.dtype(bool), "complete").item())


def check_links(transmitters: Array, receivers: Array) -> None:
    if (links := _most_points(transmitters) * _most_points(receivers)) > _MOST_LINKS:
        raise ValueError(f"these ends make {links:,} links, over the limit of 2^31 for one call")


def _most_points(points: Array) -> int:
    """Of an [N, 3] or [3] array that has been checked or soon will be."""
    shape = shape_of(points) if hasattr(points, "shape") else (length_hint(points),)
    return shape[0] if shape else 1


def _with_room(step: Step, capacity: int, most: int) -> tuple[list[Array], Array]:
    """Repeats a step until its rows fit or `most` is reached; returns those, and if they fit."""
    while True:
        capacity = min(capacity, most)
        *arrays, counted, complete = step(capacity)
        count = int(host_copy(counted, INT32, "the number of paths").item())
        if capacity == most or count > most or is_set(complete):
            return [take_rows(array, slice(count)) for array in arrays], complete
        capacity = count if count > capacity else 4 * capacity


def _all_rows(step: Step, guess: int, bound: int = 1 << 22) -> list[Array]:
    """There are at most `bound` rows. Small searches are mostly the clearing of spare ones."""
    first = min(max(FIRST_CAPACITY, guess), max(bound, 1), 1 << 22)
    rows, complete = _with_room(step, first, _MOST_ROWS)
    if not is_set(complete):
        raise ValueError(
            "there are more than 2^27 paths or patches; trace fewer links in one call, or lower "
            "max_depth or diffuse_samples"
        )
    return rows


@dataclass(frozen=True)
class PathSearch:
    """Lists of paths are the arrays of an rg_path_list."""

    scene: Queries
    walls: tuple[Array, ...]  # surfaces, transparent faces and wedges
    solid_id: Array | None
    max_depth: int
    line_of_sight: bool
    reflection: bool
    diffraction_order: int
    shadow_only: bool
    samples: int
    seed: int
    exhaustive: bool
    max_sequences: int
    controls: Controls

    def _run(self, name: str, inputs: tuple[Array, ...], *options: float) -> tuple[Array, ...]:
        query = self.scene._query
        return query(OPERATIONS[name], inputs, 0, self.controls, all_outputs, options)[0]

    def _launch(self, sources: Array, rows: int) -> tuple[Array, ...]:
        rays = (self.max_depth, self.samples, self.seed, self.exhaustive)
        turns = (self.reflection, self.diffraction_order)
        return self._run("path_sequences", (sources, *self.walls), *rays, rows, *turns)

    def _connect(
        self, ends: tuple[Array, ...], rows: int, sites: tuple[Array, Array], has_all: Array = None
    ) -> tuple[Array, ...]:
        inputs = (*ends, *self.walls, self.solid_id, *sites, has_all)
        options = (self.max_depth, self.line_of_sight, rows, self.diffraction_order)
        return self._run("connect_paths", inputs, *options, self.shadow_only)

    def fixed(self, sources: Array, targets: Array, capacity: int) -> tuple[list[Array], Array]:
        """A list with that many rows, and whether it is complete. This reads no counts."""
        sequences, _, has_all = self._launch(sources, self.max_sequences)
        ends = (sources, targets, sequences)
        *paths, _, complete = self._connect(ends, capacity, (None, None), has_all)
        return paths, complete

    def sequences(self, sources: Array) -> tuple[Array, Array]:
        """With whether an exhaustive search has finished."""
        first = FIRST_CAPACITY
        if self.exhaustive and self.max_depth in range(5) and self.walls[2] is None:
            turns = (shape_of(self.walls[0])[0] + 1) ** self.max_depth
            first = min(first, max(_most_points(sources), 1) * turns)
        (rows,), complete = _with_room(
            lambda rows: self._launch(sources, rows), first, self.max_sequences
        )
        if not self.exhaustive and not is_set(complete):
            raise ValueError(
                f"the rays met more than max_sequences={self.max_sequences} sequences of mirrors; "
                "raise it, or lower samples or max_depth"
            )
        return rows, complete

    def paths(
        self,
        sources: Array,
        targets: Array,
        sequences: Array,
        sites: tuple[Array, Array] = (None, None),
    ) -> list[Array]:
        ends = (sources, targets, sequences)
        count, receivers = shape_of(sequences)[0], _most_points(targets)
        lit = 0 if self.exhaustive else count  # most beams miss any one receiver
        guess = 4 * (lit + (0 if sites[1] is None else receivers))
        return _all_rows(lambda rows: self._connect(ends, rows, sites), guess, count * receivers)

    def with_scattered(
        self,
        unscattered: list[Array],
        sequences: Array,
        ends: tuple[Array, Array],
        centers: tuple[Array, Array],
        rough: tuple[Array | None, Array],
        samples: int,
    ) -> tuple[list[Array], Array]:
        """All paths, with patches in place of bearings, and if the receivers' search finished."""
        sites: list[Array] = []

        def spread(rows: int) -> tuple[Array, ...]:
            found = self._run("path_patches", (*centers, *rough), samples, self.seed, rows)
            sites[:] = found[:2]
            return found[2:]

        tx_owner, rx_owner, face, places, points = _all_rows(spread, 0)
        part = replace(self, max_depth=max(self.max_depth - 1, 0), line_of_sight=True)
        heads = part.paths(ends[0], points, sequences, (sites[0], tx_owner))
        backward, complete = part.sequences(ends[1])
        tails = part.paths(ends[1], points, backward, (sites[1], rx_owner))
        inputs = (*unscattered, *heads, *tails, *centers, face, places)
        guess = 2 * sum(shape_of(paths[0])[0] for paths in (unscattered, heads, tails))
        joined = _all_rows(lambda rows: self._run("join_paths", inputs, samples, rows), guess)
        return joined, complete
