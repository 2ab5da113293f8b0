"""Chains of reflections on distance grids, surfels and mixed scenes."""

from __future__ import annotations

from collections.abc import Sequence
from numbers import Integral
from typing import TYPE_CHECKING

from ._arrays import Array, Dtype
from ._operation import OPERATIONS
from ._record import Record
from .scene import Hit, Ray, RayFlags
from .scene.queries import ray_inputs
from .scene.reflections import Export, ReflectionChain, distinct_chains, wanted_fields
from .streaming import PartControls
from .streaming.controls import for_parts

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from .mixed import MixedScene

# src/mixed/bounce.h describes these.
_BOUNCE, _JOIN = OPERATIONS["mixed_bounce"], OPERATIONS["mixed_join_slots"]
_ON_MESHES = OPERATIONS["trace_reflections"]
_SLOT = tuple(_JOIN.outputs)
_LEG = ("origins", "directions", "image", "bounce_count")
_MOST_BOUNCES = 100


class Reflector(Record):
    __slots__ = ()

    def _as_mixed(self) -> MixedScene:
        raise NotImplementedError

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
        **controls: Unpack[PartControls],
    ) -> ReflectionChain:
        """As `Scene.trace_reflections`, with the ids of a mixed scene.

        Differentiable in the rays and in all parts. A ray starts again `4 * eps_hit` off a grid's
        surface. To give a grid options, call this on an `rg.MixedGrid`.
        """
        scene, wanted = self._as_mixed(), wanted_fields(_ON_MESHES, export, trailing)
        if not isinstance(max_bounces, Integral) or not 0 <= max_bounces <= _MOST_BOUNCES:
            raise ValueError(
                f"max_bounces must be a whole number from 0 to {_MOST_BOUNCES}, not {max_bounces}"
            )
        for_parts(controls)
        if not deduplicate:
            return _trace(scene, ray, max_bounces, active, wanted, controls)
        keys = _ON_MESHES.mask("global_prim_id", "image_source")
        return distinct_chains(
            _trace(scene, ray, max_bounces, active, keys, controls),
            ray,
            lambda kept: _trace(scene, kept, max_bounces, None, wanted, controls),
            *(canonical_prim_table, tolerance, capacity),
        )


def _trace(
    scene: MixedScene,
    ray: Ray,
    bounces: int,
    active: Array | None,
    wanted: int,
    controls: PartControls,
) -> ReflectionChain:
    names = [name for name, i in _ON_MESHES.outputs.items() if wanted >> i & 1]
    trailing, inputs = "trailing_t" in names, ray_inputs(ray, active)
    if not scene.grids and not scene.clouds:
        options, each = (bounces, trailing), for_parts(controls)
        return scene.meshes._query(_ON_MESHES, inputs, wanted, each, ReflectionChain, options)[0]
    kept, precision = [name for name in _SLOT if name in names], scene.dtype

    def bounce(inputs: tuple[Array, ...], *outputs: str) -> dict[str, Array]:
        results = _BOUNCE(inputs, _BOUNCE.mask(*outputs), precision=precision)
        return dict(zip(_BOUNCE.outputs, results, strict=True))

    def met(hit: Hit) -> tuple[Array, ...]:
        ids = (hit.shape_id, hit.prim_id, hit.global_prim_id)
        return *(leg[name] for name in _LEG), None, hit.p, hit.geo_n, *ids

    limit = ray.tmin if ray.tmax is None else ray.tmax  # only for the batch's shape
    leg = bounce((*inputs[:2], None, None, active, *[None] * 5, limit), *_LEG)
    slots = []
    for number in range(bounces):
        hit = scene.intersect(ray, active, RayFlags.GEOMETRIC, **controls)
        restart = scene._restart(ray, hit) if trailing or number + 1 < bounces else ()
        leg = bounce((*met(hit), *restart), *kept, *_LEG, "active", "starts")
        slots.append([leg[name] for name in _SLOT])
        ray, active = Ray(leg["starts"], leg["directions"]), leg["active"]

    fields = dict.fromkeys(_ON_MESHES.outputs)
    if kept:
        joined = _joined(slots, leg["bounce_count"], _JOIN.mask(*kept), precision)
        fields |= zip(_SLOT, joined, strict=True)
    if "bounce_count" in names:
        fields["bounce_count"] = leg["bounce_count"]
    if trailing:
        hit = scene.intersect(ray, active, RayFlags.GEOMETRIC, **controls)
        fields["trailing_origin"], fields["trailing_dir"] = leg["origins"], leg["directions"]
        fields["trailing_t"] = bounce(met(hit), "leg_t")["leg_t"]
        fields["trailing_prim"] = hit.global_prim_id
    return ReflectionChain(**fields)


def _joined(
    slots: Sequence[list[Array]], count: Array, wanted: int, precision: Dtype
) -> list[Array]:
    """By halves, so that each slot is copied only a few times."""
    if len(slots) == 1:
        return slots[0]
    halves = (slots[: len(slots) // 2], slots[len(slots) // 2 :]) if slots else ()
    given = [array for half in halves for array in _joined(half, count, wanted, precision)]
    return _JOIN((count, *given), wanted, precision=precision)
