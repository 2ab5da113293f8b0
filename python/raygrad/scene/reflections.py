"""Rays that bounce from mirror to mirror."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, TypeAlias

from .._arrays import INT32, Array, host_copy, take_rows
from .._operation import OPERATIONS, Operation
from .._record import Record
from ..streaming import Controls
from .queries import Queries, ray_inputs
from .records import Ray

if TYPE_CHECKING:
    from typing_extensions import Unpack

Export: TypeAlias = Literal["full", "minimal", "count"]

_TRACE = OPERATIONS["trace_reflections"]
_MINIMAL = ("bounce_count", "valid", "t", "shape_id", "prim_id", "global_prim_id")
_FIELDS = {
    "full": (*_MINIMAL, "hit_point", "geo_normal", "image_source"),
    "minimal": _MINIMAL,
    "count": _MINIMAL[:1],
}
_TRAILING = ("trailing_origin", "trailing_dir", "trailing_t", "trailing_prim")


@dataclass(eq=False, slots=True)
class ReflectionChain(Record):
    """From `valid` to `global_prim_id`, fields have a slot for each bounce, [..., max_bounces].

    A spare slot has `t = inf`, ids of -1 and zeros elsewhere. What was not asked for is None.
    """

    bounce_count: Array
    valid: Array
    t: Array  #: of each leg, in lengths of the ray's direction
    hit_point: Array
    geo_normal: Array  #: turned against the ray
    image_source: Array  #: its distance to a point on the next leg is the whole path's length
    shape_id: Array
    prim_id: Array
    global_prim_id: Array
    trailing_origin: Array  #: these four are of the leg after the last bounce
    trailing_dir: Array
    trailing_t: Array
    trailing_prim: Array  #: the global id of what it hits
    representative_ray_index: Array = None  #: after deduplication, the lowest ray of each chain
    discovery_count: Array = None  #: and how many rays found it
    count: Array = None  #: and the number of different chains, even past the capacity

    _continuous = ("t", "hit_point", "geo_normal", "image_source", *_TRAILING[:3])


def wanted_fields(operation: Operation, export: str, trailing: bool) -> int:
    if export not in _FIELDS:
        raise ValueError(f"export must be 'full', 'minimal' or 'count', not {export!r}")
    return operation.mask(*_FIELDS[export], *_TRAILING * bool(trailing))


def distinct_chains(
    every: ReflectionChain,
    ray: Ray,
    trace: Callable[[Ray], ReflectionChain],
    canonical_prim_table: Array | None,
    tolerance: float,
    capacity: int | None,
) -> ReflectionChain:
    """Traces the representatives again, so that derivatives lead to their rays alone."""
    inputs = (every.global_prim_id, every.image_source, canonical_prim_table)
    rays, sizes, count = OPERATIONS["group_chains"](inputs, 0, (tolerance,))
    if capacity is not None and capacity < 0:
        raise ValueError(f"capacity must not be negative, but is {capacity}")
    kept = slice(host_copy(count, INT32, "count").item() if capacity is None else capacity)
    rays = take_rows(rays, kept)
    origins, directions, tmin, tmax = OPERATIONS["take_rays"]((*ray_inputs(ray, None)[:4], rays))
    chains = trace(Ray(origins, directions, tmin=tmin, tmax=tmax))
    chains.representative_ray_index, chains.discovery_count = rays, take_rows(sizes, kept)
    chains.count = count
    return chains


class ReflectionQueries(Queries):
    __slots__ = ()

    def trace_reflections(
        self,
        ray: Ray,
        max_bounces: int,
        active: Array | None = None,
        *,
        export: Export = "full",
        trailing: bool = False,
        deduplicate: bool = False,
        canonical_prim_table: Array | None = None,
        tolerance: float = 1e-5,
        capacity: int | None = None,
        **controls: Unpack[Controls],
    ) -> ReflectionChain:
        """Follows each ray through up to 100 mirror bounces; `tmin` and `tmax` limit the first leg.

        Continuous fields are differentiable in the rays, vertices and transforms.

        Args:
            export: "minimal" leaves out the vectors, and "count" all but `bounce_count`.
            trailing: also give the leg after the last bounce.
            deduplicate: keep one row for all rays that have the same faces and image sources, and
                none for rays without a bounce. Rays count in row-major order.
            canonical_prim_table: for that, the id that each face counts as, such as its wall's.
            tolerance: and how far apart image sources may be on each axis.
            capacity: and the most rows to keep; spare ones are misses. Without it the call waits
                for the count, which a trace of JAX or torch.compile cannot.
        """
        wanted, options = wanted_fields(_TRACE, export, trailing), (max_bounces, bool(trailing))
        inputs = ray_inputs(ray, active)
        if not deduplicate:
            return self._query(_TRACE, inputs, wanted, controls, ReflectionChain, options)[0]
        keys = _TRACE.mask("global_prim_id", "image_source")
        every = self._query(_TRACE, inputs, keys, None, ReflectionChain, (max_bounces, 0))[0]

        def trace(kept: Ray) -> ReflectionChain:
            rays = ray_inputs(kept, None)
            return self._query(_TRACE, rays, wanted, controls, ReflectionChain, options)[0]

        return distinct_chains(every, ray, trace, canonical_prim_table, tolerance, capacity)
