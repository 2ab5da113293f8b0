"""The mean reflected field in the cells of a grid."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from .._arrays import Array
from .._operation import OPERATIONS
from .._record import Record
from ..streaming import Controls
from ..wave.grid import Grid, grid_options
from ..wave.materials import Materials, material_inputs
from .queries import Queries

if TYPE_CHECKING:
    from typing_extensions import Unpack

_MAP = OPERATIONS["accumulate_reflections"]
_INCOHERENT = _MAP.mask("power", "count")
_DEFAULT_SAMPLES = 10**6


@dataclass(eq=False, slots=True)
class ReflectionMap(Record):
    """Images of the grid's shape. Those of windows of the same run add up to its own."""

    power: Array  #: the cell's mean path gain
    field: Array  #: [..., 3] complex: the mean of the coherent field, or None
    count: Array  #: legs that crossed the cell

    _continuous = ("power", "field")


@dataclass(eq=False, slots=True)
class WedgeEvents(Record):
    """Hits in the order of ray and depth, with `capacity` rows. Spare ones have -1 and zeros."""

    count: Array  #: hits found, even past the capacity
    ray_index: Array
    bounce_depth: Array  #: reflections before the hit
    prim_id: Array  #: the global id of the face
    prefix: Array  #: [capacity, max_bounces]: the faces up to that one
    hit_point: Array
    normal: Array  #: turned against the ray
    direction: Array  #: as the ray arrives
    source_point: Array  #: its image source
    initial_direction: Array
    src_power: Array  #: its squared field, times its solid angle and the stride

    _continuous = (
        *("hit_point", "normal", "direction"),
        *("source_point", "initial_direction", "src_power"),
    )


def _sample_count(samples: int | None, directions: Array | None) -> int:
    if samples is None:
        return _DEFAULT_SAMPLES if directions is None else 0
    return samples


class ReflectionMapQueries(Queries):
    __slots__ = ()

    def accumulate_reflections(
        self,
        source: Array,
        grid: Grid,
        frequency: Array,
        materials: Materials,
        material_id: Array | None = None,
        *,
        max_bounces: int = 3,
        samples: int | None = None,
        directions: Array | None = None,
        active: Array | None = None,
        solid_angle: float = 0.0,
        tx_polarization: Array = (0.0, 0.0, 1.0),
        isotropic: bool = True,
        include_los: bool = True,
        coherent: bool = True,
        rr_depth: int = 0,
        rr_prob: float = 0.95,
        stop_threshold: float = 0.0,
        seed: int = 0,
        lane_offset: int = 0,
        lane_count: int = -1,
        **controls: Unpack[Controls],
    ) -> ReflectionMap:
        """Estimates each cell's mean over the paths with up to `max_bounces` (32) reflections.

        It is differentiable in the source, polarization, frequency, materials, vertices and
        transforms. Derivatives trace the rays again and hold fixed the points where they cross the
        grid, so they miss only the movement of the edges of shadows. Memory does not grow with
        the samples.

        Args:
            source: [3], or with `directions` a point for each.
            material_id: one for each face of the scene; by default 0. One out of range absorbs.
            samples: rays on a Fibonacci lattice, which `seed` turns; by default a million.
            directions: [N, 3], your own rays instead.
            solid_angle: of one ray; by default they share the whole sphere.
            isotropic: as in `trace_refl_epc_field`.
            coherent: also give `field`.
            rr_depth: unless 0, from this bounce on a ray survives with a chance of its power, at
                most `rr_prob`, and is weighted up to match.
            stop_threshold: a ray ends once its path gain is no more than this.
            lane_offset, lane_count: a window of the rays; -1 takes the rest.
        """
        emitter = (source, directions, tx_polarization, active, material_id)
        rays = (max_bounces, _sample_count(samples, directions), seed, solid_angle, not isotropic)
        thinning = (bool(include_los), rr_depth, rr_prob, stop_threshold)
        options = (*grid_options(grid), *rays, lane_offset, lane_count, *thinning)
        inputs = (*emitter, *material_inputs(materials, frequency))
        wanted = 0 if coherent else _INCOHERENT
        return self._query(_MAP, inputs, wanted, controls, ReflectionMap, options)[0]

    def wedge_events(
        self,
        source: Array,
        capacity: int,
        frequency: Array,
        materials: Materials,
        material_id: Array | None = None,
        *,
        max_bounces: int = 1,
        stride: int = 1,
        samples: int | None = None,
        directions: Array | None = None,
        active: Array | None = None,
        solid_angle: float = 0.0,
        tx_polarization: Array = (0.0, 0.0, 1.0),
        isotropic: bool = True,
        seed: int = 0,
        lane_offset: int = 0,
        lane_count: int = -1,
        **controls: Unpack[Controls],
    ) -> WedgeEvents:
        """Where the rays of `accumulate_reflections` hit, as seeds of diffraction; differentiable.

        It lists the first `max_bounces` hits of every `stride`-th ray.
        """
        emitter = (source, directions, tx_polarization, active, material_id)
        rays = (max_bounces, _sample_count(samples, directions), seed, solid_angle, not isotropic)
        options = (*rays, lane_offset, lane_count, capacity, stride)
        inputs = (*emitter, *material_inputs(materials, frequency))
        return self._query(OPERATIONS["wedge_events"], inputs, 0, controls, WedgeEvents, options)[0]
