"""The paths between transmitters and receivers."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from enum import IntEnum
from typing import TYPE_CHECKING

import numpy as np

from .._arrays import INT32, Array, host_copy, take_rows
from .._operation import OPERATIONS, all_outputs, first_output
from .._record import Record
from ..streaming import Controls
from ..wave.materials import Materials, material_inputs
from .wedges import SceneWedges, WedgeQueries, WedgeTopology

if TYPE_CHECKING:
    from typing_extensions import Unpack

_FIRST_CAPACITY = 1 << 16
_MOST_SEQUENCES = 1 << 24
_MOST_ROWS = 1 << 27


class Interaction(IntEnum):
    NONE = 0
    REFLECTION = 1
    TRANSMISSION = 4
    DIFFRACTION = 8


@dataclass(eq=False, slots=True)
class PathIds(Record):
    """What the search finds. Paths come by transmitter, receiver, delay and then faces."""

    tx: Array
    rx: Array
    interactions: Array  #: [paths, max_depth] of rg.Interaction, in order, padded with 0
    primitives: Array  #: [paths, max_depth] global face ids, or a wedge's `prim0`; then -1
    wedge_ids: Array  #: [paths, diffraction_order] rows of `topology`, padded with -1
    complete: Array  #: false if `max_sequences` or `capacity` has cut the search short
    topology: WedgeTopology | None  #: the wedges that were searched


@dataclass(eq=False, slots=True)
class TracedPaths(PathIds):
    """Paths with their values. A spare row has a `tau` and ids of -1, and zeros elsewhere."""

    #: [paths, 2, 2] complex. Entry [i, j] takes the field's component j at the transmitter to its
    #: component i at the receiver: along theta-hat and phi-hat of `departure` and of `arrival`.
    #: It holds lambda / (4 pi) and the spreading, but not the carrier.
    transfer: Array
    tau: Array  #: seconds
    departure: Array  #: [paths, 3], a unit vector
    arrival: Array  #: likewise, from the receiver back along the path
    doppler: Array  #: Hz
    vertices: Array  #: [paths, max_depth, 3], where the faces are met

    _continuous = ("transfer", "tau", "departure", "arrival", "doppler", "vertices")


def _with_room(
    search: Callable[[int], tuple[Array, ...]], capacity: int, most: int
) -> tuple[list[Array], Array]:
    """Repeats a search until its rows fit or `most` is reached; returns those, and if they fit."""
    while True:
        capacity = min(capacity, most)
        *arrays, counted, complete = search(capacity)
        count = int(host_copy(counted, INT32, "the number of paths").item())
        if capacity == most or host_copy(complete, np.dtype(bool), "complete").item():
            return [take_rows(array, slice(count)) for array in arrays], complete
        capacity = count if count > capacity else 4 * capacity


def _wedge_inputs(wedges: SceneWedges | None) -> tuple[Array, ...]:
    w = wedges
    return (None,) * 6 if w is None else (w.start, w.end, w.n0, w.n1, w.prim0, w.prim1)


class PathQueries(WedgeQueries):
    __slots__ = ()

    def surfaces(self) -> Array:
        """For each face, the global id of the face that stands for its surface.

        A surface is made of faces that share edges, also across meshes, and lie in one plane.
        """
        return self._query(OPERATIONS["path_surfaces"], (), 0, None, first_output)[0]

    def find_paths(
        self,
        transmitters: Array,
        receivers: Array,
        transparent: Array | None = None,
        topology: WedgeTopology | None = None,
        *,
        max_depth: int = 3,
        line_of_sight: bool = True,
        reflection: bool = True,
        diffraction_order: int = 1,
        samples: int = 1_000_000,
        seed: int = 0,
        exhaustive: bool = False,
        max_sequences: int | None = None,
        capacity: int | None = None,
        **controls: Unpack[Controls],
    ) -> PathIds:
        """The search of `trace_paths` alone, which knows nothing of waves.

        `transparent` has a flag for each face that paths may pass through, and `topology` has the
        wedges that they may bend around. By default there are none of either.
        """
        if max_sequences is None:
            max_sequences = _MOST_SEQUENCES if capacity is None else _FIRST_CAPACITY
        wedges = None if topology is None else self.wedges(topology)
        walls = (self.surfaces(), transparent, *_wedge_inputs(wedges))
        rays = (max_depth, samples, seed, bool(exhaustive))

        def find_sequences(rows: int) -> tuple[Array, ...]:
            operation, inputs = OPERATIONS["path_sequences"], (transmitters, *walls)
            options = (*rays, rows, bool(reflection), diffraction_order)
            return self._query(operation, inputs, 0, controls, all_outputs, options)[0]

        def connect(rows: int, has_sequences: Array = None) -> tuple[Array, ...]:
            operation = OPERATIONS["connect_paths"]
            options = (max_depth, bool(line_of_sight), rows, diffraction_order)
            inputs = (transmitters, receivers, sequences, *walls, has_sequences)
            return self._query(operation, inputs, 0, controls, all_outputs, options)[0]

        if capacity is not None:
            sequences, _, has_sequences = find_sequences(max_sequences)
            tx, rx, interactions, primitives, wedge, _, complete = connect(capacity, has_sequences)
            return PathIds(tx, rx, interactions, primitives, wedge, complete, topology)

        (sequences,), complete = _with_room(find_sequences, _FIRST_CAPACITY, max_sequences)
        if not exhaustive and not host_copy(complete, np.dtype(bool), "complete").item():
            raise ValueError(
                f"the rays met more than max_sequences={max_sequences} sequences of mirrors; "
                "raise it, or lower samples or max_depth"
            )
        guess = min(max(_FIRST_CAPACITY, 4 * len(sequences)), 1 << 22)
        ids, has_paths = _with_room(connect, guess, _MOST_ROWS)
        if not host_copy(has_paths, np.dtype(bool), "complete").item():
            raise ValueError("there are more than 2^27 paths; trace fewer links in one call")
        tx, rx, interactions, primitives, wedge = ids
        return PathIds(tx, rx, interactions, primitives, wedge, complete, topology)

    def evaluate_paths(
        self,
        paths: PathIds,
        transmitters: Array,
        receivers: Array,
        frequency: Array,
        materials: Materials,
        material_id: Array | None = None,
        *,
        tx_velocity: Array | None = None,
        rx_velocity: Array | None = None,
        shape_velocity: Array | None = None,
        thin_walls: bool = False,
        transmission: bool = True,
    ) -> TracedPaths:
        """The values of known paths, for these ends and materials and the scene as it is now.

        Nothing is traced: faces count as whole planes, and block nothing. `transmission` should be
        as it was for the search, since wedges make up for what does not pass their walls.
        """
        if not isinstance(paths, PathIds):
            raise TypeError(f"paths must be an rg.PathIds, not {type(paths).__name__}")
        ids = (paths.tx, paths.rx, paths.interactions, paths.primitives, paths.wedge_ids)
        wedges = _wedge_inputs(None if paths.topology is None else self.wedges(paths.topology))
        inputs = (*ids, transmitters, receivers, None, None, *wedges, tx_velocity, rx_velocity)
        walls = (shape_velocity, material_id, *material_inputs(materials, frequency))
        operation, options = OPERATIONS["evaluate_paths"], (bool(thin_walls), bool(transmission))
        values = self._query(operation, (*inputs, *walls), 0, None, all_outputs, options)[0]
        return TracedPaths(*ids, paths.complete, paths.topology, *values)

    def trace_paths(
        self,
        transmitters: Array,
        receivers: Array,
        frequency: Array,
        materials: Materials,
        material_id: Array | None = None,
        *,
        max_depth: int = 3,
        line_of_sight: bool = True,
        reflection: bool = True,
        transmission: bool = True,
        diffraction: bool | WedgeTopology = False,
        diffraction_order: int = 1,
        samples: int = 1_000_000,
        seed: int = 0,
        exhaustive: bool = False,
        max_sequences: int | None = None,
        capacity: int | None = None,
        tx_velocity: Array | None = None,
        rx_velocity: Array | None = None,
        shape_velocity: Array | None = None,
        thin_walls: bool = False,
        **controls: Unpack[Controls],
    ) -> TracedPaths:
        """The paths from each transmitter to each receiver, each once, in flat arrays.

        Values are differentiable in the ends, velocities, materials, frequency, vertices and
        transforms. A link's paths do not depend on the other links.

        Args:
            transmitters, receivers: [T, 3] and [R, 3], or [3] for one.
            material_id: one for each face of the scene; by default 0. One out of range absorbs.
            max_depth: the most interactions in a path, up to 32.
            transmission: paths may pass through walls that let more than -300 dB through.
            diffraction: paths may bend around wedges. Those are `wedge_topology(material_id)`,
                or the ones given, which may include the free edges of sheets.
            diffraction_order: the most wedges in a path, up to 3. They follow one another.
            samples, seed: of the rays that each transmitter launches to find mirrors.
            exhaustive: launch no rays, and find every path. See `complete`.
            max_sequences: the most sequences of turns to keep: 2^24, or 2^16 with `capacity`. The
                exhaustive search stops at the number of turns that fits; for rays, more is an
                error.
            capacity: gives exactly this many rows, and takes room for `max_sequences` at once. The
                call then reads no counts, so it can be compiled. If either is too small, paths are
                missing and `complete` is false.
            tx_velocity, rx_velocity, shape_velocity: [T, 3], [R, 3] and [shapes, 3], in m/s.
            thin_walls: count the phase across a wall's thickness in free space as well, as Sionna
                RT does. Otherwise a wall of vacuum changes nothing.
        """
        transparent = None
        if transmission:
            inputs = (material_id, *material_inputs(materials, frequency))
            operation = OPERATIONS["transparent_faces"]
            transparent = self._query(operation, inputs, 0, None, first_output)[0]
        topology = diffraction if isinstance(diffraction, WedgeTopology) else None
        if topology is None and diffraction:
            topology = self.wedge_topology(material_id)
        found = self.find_paths(
            transmitters,
            receivers,
            transparent,
            topology,
            max_depth=max_depth,
            line_of_sight=line_of_sight,
            reflection=reflection,
            diffraction_order=diffraction_order,
            samples=samples,
            seed=seed,
            exhaustive=exhaustive,
            max_sequences=max_sequences,
            capacity=capacity,
            **controls,
        )
        return self.evaluate_paths(
            found,
            transmitters,
            receivers,
            frequency,
            materials,
            material_id,
            tx_velocity=tx_velocity,
            rx_velocity=rx_velocity,
            shape_velocity=shape_velocity,
            thin_walls=thin_walls,
            transmission=transmission,
        )
