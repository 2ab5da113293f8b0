"""Which wedges are lit, and which can follow one another."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from .._arrays import INT32, Array, as_plain, host_copy, place_of, shape_of, take_rows
from .._operation import OPERATIONS, Operation, all_outputs
from .._record import Record
from ..frameworks import framework_of
from ..frameworks.tape import Traced
from ..streaming.controls import PartControls, for_parts
from .wedges import SceneWedges, WedgeQueries

if TYPE_CHECKING:
    from typing_extensions import Unpack

#: Rows that are tried first, where the caller gives no capacity.
_USUAL_CAPACITY = 1 << 14


def _is_constant(value: Array) -> bool:
    return value is not None and not framework_of(value) and not place_of(value, "")


def shape_for(value: Array, name: str) -> tuple[int, ...]:
    return as_plain(value, name).shape if _is_constant(value) else shape_of(value)


@dataclass(eq=False, slots=True)
class DfrSources(Record):
    """Transmitters, or their images. Each array has a row for each, and all but ids have gradients.

    A polarization or power that is no tensor may be one for all.
    """

    position: Array  #: [T, 3] or [3]
    polarization: Array | None = None  #: projected across each ray; vertical without a `field`
    power: Array | None = None  #: 1 by default
    _: KW_ONLY
    field: Array | None = None  #: [T, 3] complex: the Jones field, as after an image's last bounce
    #: [T, B], padded with -1: the faces that an image was mirrored in, in the order of bounces.
    prefix_prim: Array | None = None

    _continuous = ("position", "polarization", "power", "field")

    def __post_init__(self) -> None:
        if self.polarization is None and self.field is None:
            self.polarization = (0.0, 0.0, 1.0)
        sources = shape_for(self.position, "position")[:-1]
        for name, own in (("polarization", (3,)), ("power", ())):
            value = getattr(self, name)
            if sources and _is_constant(value) and shape_for(value, name) == own:
                setattr(self, name, np.broadcast_to(value, (*sources, *own)).copy())


@dataclass(eq=False, slots=True)
class DfrStates(Record):
    """Beginnings of paths: each is a source and the one to three wedges that follow it.

    Gradients go to the arrays of `wedges` and `sources`. To keep the states while those move, use
    `dataclasses.replace`.
    """

    wedges: SceneWedges
    sources: DfrSources
    edge: Array  #: [S, order], into the wedges
    source_id: Array | None = None  #: [S]; without it each state serves every source
    valid: Array | None = None  #: [S]
    count: Array | None = None  #: how many a builder found, even if that is more than S

    def _replace_arrays(self, change: Callable[[str, Array], Array]) -> DfrStates:
        wedges, sources = self.wedges._replace_arrays(change), self.sources._replace_arrays(change)
        return replace(self, wedges=wedges, sources=sources)


def _edge_inputs(wedges: SceneWedges) -> tuple[Array, ...]:
    if not isinstance(wedges, SceneWedges):
        raise TypeError(f"wedges must be an rg.SceneWedges, not {type(wedges).__name__}")
    return wedges.start, wedges.end, wedges.n0, wedges.n1


def _checked(states: DfrStates) -> DfrStates:
    if not isinstance(states, DfrStates):
        raise TypeError(f"states must be an rg.DfrStates, not {type(states).__name__}")
    if not isinstance(states.sources, DfrSources):
        raise TypeError(f"sources must be an rg.DfrSources, not {type(states.sources).__name__}")
    return states


def state_inputs(states: DfrStates) -> tuple[Array, ...]:
    """As in rg_dfr_inputs, up to the materials."""
    wedges, sources = _checked(states).wedges, states.sources
    return (
        *(*_edge_inputs(wedges), wedges.prim0, wedges.prim1),
        *(sources.position, sources.prefix_prim, sources.power, sources.polarization),
        *(sources.field, states.source_id, states.edge, states.valid),
    )


def complete_list(run: Callable[[int], tuple[Any, ...]], most: int, name: str) -> tuple[Array, ...]:
    """The results of `run(capacity)`, whose last is their count, with no row too few or many."""
    capacity = min(most, _USUAL_CAPACITY)
    *arrays, count = run(capacity)
    needed = host_copy(count, INT32, f"the number of {name}").item()
    if needed > capacity or any(isinstance(array, Traced) for array in arrays):  # it has no slices
        return run(needed)
    return *[take_rows(array, slice(needed)) for array in arrays], count


class StateQueries(WedgeQueries):
    __slots__ = ()

    def dfr_states(
        self,
        sources: DfrSources | Array,
        wedges: SceneWedges | None = None,
        *,
        probes: int = 0,
        capacity: int | None = None,
        **controls: Unpack[PartControls],
    ) -> DfrStates:
        """The wedges that each source can light, by source and then wedge.

        Args:
            sources: or just their positions.
            wedges: `self.wedges()` by default.
            probes: with 0, every wedge that faces the source is kept, and no path is lost.
                Otherwise one of this many points along it must be lit, which misses narrow gaps.
            capacity: the rows to return, of which spare ones are not `valid`; `count` tells how
                many are needed. By default there are as many as that, which waits for a device.
        """
        sources = sources if isinstance(sources, DfrSources) else DfrSources(sources)
        wedges = self.wedges() if wedges is None else wedges
        inputs = (*_edge_inputs(wedges), sources.position, sources.prefix_prim)
        source_id, edge, *rest = self._build(
            OPERATIONS["dfr_states"], inputs, probes, capacity, controls
        )
        return DfrStates(wedges, sources, edge, source_id, *rest)

    def dfr_state_pairs(
        self,
        states: DfrStates,
        next_edges: Array | None = None,
        *,
        probes: int = 0,
        capacity: int | None = None,
        **controls: Unpack[PartControls],
    ) -> DfrStates:
        """States of the next order: each of these with each edge that its last one can see.

        `next_edges` lists the wedges to try, without repeats; all by default. With `probes=0` the
        two need only face each other. `capacity` is as in `dfr_states`.
        """
        inputs = (*_edge_inputs(_checked(states).wedges), *state_inputs(states)[-3:], next_edges)
        source_id, edge, *rest = self._build(
            OPERATIONS["dfr_state_pairs"], inputs, probes, capacity, controls
        )
        source_id = None if states.source_id is None else source_id
        return DfrStates(states.wedges, states.sources, edge, source_id, *rest)

    def _build(
        self,
        operation: Operation,
        inputs: tuple[Array, ...],
        probes: int,
        capacity: int | None,
        controls: PartControls,
    ) -> tuple[Array, ...]:
        def run(rows: int) -> tuple[Array, ...]:
            options = (probes, rows)
            return self._query(operation, inputs, 0, for_parts(controls), all_outputs, options)[0]

        return complete_list(run, _USUAL_CAPACITY, "states") if capacity is None else run(capacity)
