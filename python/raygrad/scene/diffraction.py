"""Diffracted paths, and maps of their power."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from .._arrays import Array
from .._operation import OPERATIONS, all_outputs
from .._record import Record
from ..streaming.controls import Controls, PartControls, for_parts
from ..wave.grid import Grid, grid_options
from ..wave.materials import Materials, material_inputs
from .dfr_states import DfrStates, StateQueries, complete_list, shape_for, state_inputs

if TYPE_CHECKING:
    from typing_extensions import Unpack

_PATHS, _SAMPLED = OPERATIONS["trace_dfr_paths"], OPERATIONS["accum_dfr"]
_COHERENT = OPERATIONS["accum_dfr_coherent_direct"]
_LAYOUTS, _SEQUENCES = ("compact", "fixed_lane"), ("hash", "sobol")


@dataclass(frozen=True)
class DfrPhysics:
    """What a diffracted field includes."""

    isotropic: bool = True  #: normalize a polarization once projected; else it is a short dipole
    finite_edges: bool = False  #: the ends of edges diffract too, so a path may pass beyond one
    transmission: bool = False  #: the caller also counts the ray through a wedge's own walls


@dataclass(eq=False, slots=True)
class DfrPaths(Record):
    """A row per path. One that is not `valid` has ids of -1, an infinite delay, and zeros."""

    valid: Array
    tx_id: Array
    rx_id: Array
    state_id: Array
    order: Array
    edge: Array  #: [P, order]
    points: Array  #: [P, order, 3]
    direction: Array  #: of travel at the receiver
    delay: Array
    field: Array  #: [P, 3] complex, with its carrier phase and the root of the source's power
    count: Array  #: the paths found, even if there are fewer rows

    _continuous = ("points", "direction", "delay", "field")


@dataclass(eq=False, slots=True)
class DfrMap(Record):
    """Tallies are [3], for the direct, Keller and suffix lanes. The last three need `tallies`."""

    power: Array  #: each cell's mean of the paths' summed |E|^2
    count: Array  #: lanes that found a path
    rejected_geometry: Array  #: lanes that would have none in free space either
    rejected_visibility: Array  #: lanes with a blocked leg
    edge_use: Array  #: [W]: how often the paths meet each wedge

    _continuous = ("power",)


@dataclass(eq=False, slots=True)
class DfrCoherentMap(Record):
    """Tallies are as in `DfrMap`, but by cell: [2, *grid.shape], for the two fields."""

    direct_field: Array  #: [*grid.shape, 3] complex, from the sources that have no prefix
    multi_field: Array  #: from the rest
    count: Array
    rejected_geometry: Array
    rejected_visibility: Array
    edge_use: Array

    _continuous = ("direct_field", "multi_field")


def _choice(name: str, value: str, choices: tuple[str, str]) -> int:
    if value not in choices:
        raise ValueError(f"{name} must be {choices[0]!r} or {choices[1]!r}, not {value!r}")
    return choices.index(value)


def _physics_options(physics: DfrPhysics | None) -> tuple[bool, ...]:
    physics = DfrPhysics() if physics is None else physics
    if not isinstance(physics, DfrPhysics):
        raise TypeError(f"physics must be an rg.DfrPhysics, not {type(physics).__name__}")
    return not physics.isotropic, bool(physics.finite_edges), bool(physics.transmission)


class DiffractionQueries(StateQueries):
    __slots__ = ()

    def trace_dfr_paths(
        self,
        states: DfrStates,
        receivers: Array,
        frequency: Array,
        materials: Materials,
        material_id: Array | None = None,
        *,
        layout: Literal["compact", "fixed_lane"] = "compact",
        capacity: int | None = None,
        physics: DfrPhysics | None = None,
        **controls: Unpack[PartControls],
    ) -> DfrPaths:
        """The path from each state to each of [R, 3] receivers, where it exists and is free.

        Results are differentiable in the wedges, sources, receivers, materials and frequency.

        Args:
            states: their edges may be padded with -1, to mix orders.
            material_id: [faces], into `materials`; 0 by default. A face with -1 ends its paths.
            layout: "fixed_lane" gives a path the row `(tx * R + rx) * S + state`. "compact" has
                the valid ones of those rows, in that order.
            capacity: the rows of a compact result; `count` tells how many are needed. By default
                there are as many as that, which waits for a device and may search twice.
        """
        fixed = _choice("layout", layout, _LAYOUTS)
        if fixed and capacity is not None:
            raise ValueError("the fixed_lane layout takes no capacity")
        walls = (*material_inputs(materials, frequency), material_id)
        inputs = (*state_inputs(states), *walls, receivers)

        def run(rows: int) -> tuple[Array, ...]:
            options = (*_physics_options(physics), fixed, rows)
            return self._query(_PATHS, inputs, 0, for_parts(controls), all_outputs, options)[0]

        if fixed or capacity is not None:
            return DfrPaths(*run(capacity or 0))
        ends = {"edge": states.edge, "receivers": receivers}
        if states.source_id is None:
            ends["position"] = states.sources.position
        lanes = math.prod(n for name, end in ends.items() for n in shape_for(end, name)[:-1])
        return DfrPaths(*complete_list(run, lanes, "paths"))

    def accum_dfr_direct(
        self,
        states: DfrStates,
        grid: Grid,
        frequency: Array,
        materials: Materials,
        material_id: Array | None = None,
        *,
        direct_samples: int = 0,
        keller_samples: int = 0,
        suffix_samples: int = 0,
        sequence: Literal["hash", "sobol"] = "sobol",
        seed: int = 0,
        lane_offset: int = 0,
        lane_count: int = -1,
        physics: DfrPhysics | None = None,
        tallies: bool = False,
        **controls: Unpack[Controls],
    ) -> DfrMap:
        """Estimates each cell's mean power, summed over the paths that `trace_dfr_paths` finds.

        Derivatives draw the same samples again, so the scene must not change before they are
        taken. They hold each sample's point on the grid fixed.

        Args:
            direct_samples: each joins a state to a random point of the grid.
            keller_samples: each follows a random ray of a state's cone. With direct samples too,
                the two share each path by weights that sum to 1.
            suffix_samples: add the paths that are reflected once after their edge.
            lane_offset, lane_count: a window of the samples above, in that order; -1 is the rest.
                The results of disjoint windows add up to the whole.
            tallies: also count the rejected lanes and the use of edges.
        """
        samples = (direct_samples, keller_samples, suffix_samples, seed, sequence, 0)
        inputs = (*state_inputs(states), *material_inputs(materials, frequency), material_id)
        options = (*grid_options(grid), *_physics_options(physics), lane_offset, lane_count)
        return self._sample_map(inputs, options, samples, tallies, controls)

    def accum_dfr(
        self,
        states: DfrStates,
        grid: Grid,
        frequency: Array,
        materials: Materials,
        material_id: Array | None = None,
        *,
        max_order: int = 2,
        next_edges: Array | None = None,
        direct_samples: int = 0,
        keller_samples: int = 0,
        suffix_samples: int = 0,
        sequence: Literal["hash", "sobol"] = "sobol",
        seed: int = 0,
        lane_offset: int = 0,
        lane_count: int = -1,
        physics: DfrPhysics | None = None,
        tallies: bool = False,
        **controls: Unpack[Controls],
    ) -> DfrMap:
        """As `accum_dfr_direct`, for the paths of each order from 2 to `max_order`, 3 at most.

        Every order gets all the samples. A path begins with a state's edges, and draws the rest
        from `next_edges`, which are all the wedges by default. Among many wedges few such draws
        have a path, and states from `dfr_state_pairs` give far less noise.
        """
        if max_order not in (2, 3):
            raise ValueError(f"max_order must be 2 or 3, not {max_order!r}")
        samples = (direct_samples, keller_samples, suffix_samples, seed, sequence, max_order)
        inputs = (*state_inputs(states), *material_inputs(materials, frequency), material_id)
        options = (*grid_options(grid), *_physics_options(physics), lane_offset, lane_count)
        return self._sample_map((*inputs, next_edges), options, samples, tallies, controls)

    def _sample_map(
        self,
        inputs: tuple[Array, ...],
        options: tuple[float, ...],
        samples: tuple[int, int, int, int, str, int],
        tallies: bool,
        controls: Controls,
    ) -> DfrMap:
        if not any(samples[:3]):
            raise ValueError("give direct_samples, keller_samples or suffix_samples")
        options += (*samples[:4], _choice("sequence", samples[4], _SEQUENCES), samples[5])
        wanted = 0 if tallies else _SAMPLED.mask("power", "count")
        return self._query(_SAMPLED, inputs, wanted, controls, DfrMap, options)[0]

    def accum_dfr_coherent_direct(
        self,
        states: DfrStates,
        grid: Grid,
        frequency: Array,
        materials: Materials,
        material_id: Array | None = None,
        *,
        edge_fraction: Array | None = None,
        visibility: bool = True,
        lane_offset: int = 0,
        lane_count: int = -1,
        physics: DfrPhysics | None = None,
        tallies: bool = False,
        **controls: Unpack[Controls],
    ) -> DfrCoherentMap:
        """Adds the complex fields of all states at each cell's center, without sampling.

        There is a lane for each state and cell, by state. Windows and derivatives are as in
        `accum_dfr_direct`.

        Args:
            edge_fraction: [order]; puts each edge point this far from start to end, instead of on
                the shortest path.
            visibility: if false, nothing blocks a path.
        """
        walls = (*material_inputs(materials, frequency), material_id)
        inputs = (*state_inputs(states), *walls, edge_fraction)
        window = (lane_offset, lane_count)
        options = (*grid_options(grid), *_physics_options(physics), *window, bool(visibility))
        wanted = 0 if tallies else _COHERENT.mask("direct_field", "multi_field", "count")
        return self._query(_COHERENT, inputs, wanted, controls, DfrCoherentMap, options)[0]
