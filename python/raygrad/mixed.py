"""Scenes of meshes, distance grids and surfels."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterable, Iterator
from dataclasses import KW_ONLY, dataclass
from functools import cache, partial
from typing import TYPE_CHECKING, Any

import numpy as np

from ._arrays import Array, Dtype
from ._operation import OPERATIONS, all_outputs, first_output
from .mesh import Mesh
from .reflectors import Reflector
from .scene import Hit, Ray, RayFlags, Scene
from .sdf import SdfGrid, SdfHit, sdf_intersect
from .streaming import Controls, PartControls
from .streaming.controls import for_parts
from .surfels import SurfelCloud

if TYPE_CHECKING:
    from typing_extensions import Unpack

__all__ = ["MixedGrid", "MixedScene"]

# src/mixed/combine.h describes these.
_LIMIT, _MERGE, _OCCLUDE = (OPERATIONS[f"mixed_{name}"] for name in ("limit", "merge", "occlude"))
_FLAGS, _PRODUCT = _OCCLUDE.mask("blocked", "open"), _OCCLUDE.mask("transmittance")
_RECORD = ("t", "shape_id", "prim_id", "global_prim_id", "p", "barycentric", "geo_n", "n", "uv")


@dataclass(frozen=True, eq=False)
class MixedGrid(Reflector):
    """A grid or a batch of grids, with its options in a mixed scene.

    An `opaque` grid stops rays in `transmittance`. The others are those of `rg.sdf_intersect`.
    """

    grid: SdfGrid
    _: KW_ONLY
    max_steps: int = 64
    relaxation: float = 0.9
    eps_hit: float | None = None
    exact: bool = False
    opaque: bool = False

    _settings = ("max_steps", "relaxation", "eps_hit", "exact", "opaque")

    def __post_init__(self) -> None:
        self._intersect(Ray(np.empty((0, 3)), np.empty((0, 3))), None, {})  # checks them all

    def _as_mixed(self) -> MixedScene:
        return MixedScene(grids=self)

    def _intersect(self, ray: Ray, active: Array | None, controls: Controls) -> SdfHit:
        method = (self.max_steps, self.relaxation, self.eps_hit)
        return sdf_intersect(
            self.grid,
            ray.origins,
            ray.directions,
            ray.tmax,
            *method,
            exact=self.exact,
            tmin=ray.tmin,
            active=active,
            **controls,
        )


def _listed(parts: Any, name: str, *kinds: type) -> list[Any]:
    items = list(parts) if isinstance(parts, Iterable) else [parts]
    for item in items:
        if not isinstance(item, kinds):
            raise TypeError(f"{name} must hold rg.{kinds[0].__name__}s, not {type(item).__name__}")
    return items


class MixedScene(Reflector):
    """Meshes, distance grids and surfel clouds, queried together.

    It only refers to its parts, so it sees what they see and costs nothing to make. Shape ids run
    through the meshes, the grids and then the clouds; global primitive ids through the faces, one
    for each grid, and then the surfels. The same order breaks ties in `t`.

    Args:
        meshes: an `rg.Scene`, or meshes to make one of.
        grids: each an `rg.SdfGrid`, or an `rg.MixedGrid` that gives it options.
        clouds: each an `rg.SurfelCloud`.
    """

    __slots__ = ("clouds", "grids", "meshes")

    meshes: Scene
    grids: tuple[MixedGrid, ...]
    clouds: tuple[SurfelCloud, ...]

    def __init__(
        self,
        meshes: Scene | Iterable[Mesh] | Mesh = (),
        grids: Iterable[SdfGrid | MixedGrid] | SdfGrid | MixedGrid = (),
        clouds: Iterable[SurfelCloud] | SurfelCloud = (),
    ) -> None:
        self.grids = tuple(
            grid if isinstance(grid, MixedGrid) else MixedGrid(grid)
            for grid in _listed(grids, "grids", SdfGrid, MixedGrid)
        )
        self.clouds = tuple(_listed(clouds, "clouds", SurfelCloud))
        if not isinstance(meshes, Scene):
            listed = _listed(meshes, "meshes", Mesh)
            doubles = not listed and np.float64 in self._part_precisions()
            meshes = Scene(listed, origin=(0, 0, 0) if doubles else None)
        self.meshes = meshes

    def intersect(
        self,
        ray: Ray,
        active: Array | None = None,
        flags: RayFlags = RayFlags.ALL,
        **controls: Unpack[PartControls],
    ) -> Hit:
        """The closest hit of each ray, with `t` in lengths of the direction for every part.

        On a grid or surfel, `geo_n` and `n` are both its normal and `barycentric` is zero. A
        surfel's `uv` is its `local_uv`, and a grid's `prim_id` is 0. Differentiable in the rays
        and in all parts; only the winner gets a ray's gradient.
        """
        each = for_parts(controls)
        hit = self.meshes.intersect(ray, active, flags, **each)
        if not self.grids and not self.clouds:
            return hit
        given = [name for name in _RECORD if getattr(hit, name) is not None]
        fields = [getattr(hit, name) for name in _RECORD]
        wanted, precision = _MERGE.mask(*given, "valid"), self.dtype
        for part, first_ids in self._numbered_parts():
            own: tuple[Array, ...]
            if isinstance(part, MixedGrid):
                on = part._intersect(self._limited(ray, active, fields[0], True), active, each)
                own = (on.t, on.grid_id, on.position, on.normal, None, ray.directions)
            else:
                nearer = self._limited(ray, active, fields[0], False)
                disc = part._intersect(nearer, active, _disc_fields(flags), each)
                own = (disc.t, disc.surfel_id, disc.p, disc.n, disc.local_uv)
            *fields, valid, _ = _MERGE((*fields, *own), wanted, first_ids, None, precision)
        merged = dict(zip(_RECORD, fields, strict=True))
        return Hit(**merged, valid=valid, _version="mixed")  # which no scene will spawn from

    def shadow_test(
        self, ray: Ray, active: Array | None = None, **controls: Unpack[PartControls]
    ) -> Array:
        """Whether each ray hits anything: `intersect(ray).valid`, but faster."""
        each = for_parts(controls)
        if not self.grids and not self.clouds:
            return self.meshes.shadow_test(ray, active, **each)
        blocked, still_open = self._solid_shadow(ray, active, self.grids, each)
        for cloud in self.clouds:
            own = cloud.shadow_test(ray, still_open, **each)
            blocked, still_open, _ = _OCCLUDE((blocked, own, active), _FLAGS)
        return blocked

    def visible(
        self,
        start: Array,
        end: Array,
        ignore: Array | None = None,
        active: Array | None = None,
        *,
        surface_group_id: Array | None = None,
        **controls: Unpack[PartControls],
    ) -> Array:
        """Whether each segment is visible in every part, by that part's own `visible`.

        The arguments are those of `Scene.visible`; only faces can be ignored.
        """
        each = for_parts(controls)
        clear = self.meshes.visible(
            start, end, ignore, active, surface_group_id=surface_group_id, **each
        )
        for part in self.grids:
            clear = part.grid.visible(start, end, active=clear, eps_hit=part.eps_hit, **each)
        for cloud in self.clouds:
            clear = cloud.visible(start, end, active=clear, **each)
        return clear

    def transmittance(
        self,
        ray: Ray,
        active: Array | None = None,
        *,
        truncated: bool = False,
        **controls: Unpack[PartControls],
    ) -> Array:
        """0 where a ray hits a mesh or an opaque grid, or else the product of the clouds'.

        Differentiable in the rays and the clouds.

        Args:
            truncated: also return whether each ray reached some cloud's `max_candidate_hits`.
        """
        each = for_parts(controls)
        opaque = [part for part in self.grids if part.opaque]
        blocked, still_open = self._solid_shadow(ray, active, opaque, each)
        product = _OCCLUDE((blocked,), _PRODUCT, precision=self.dtype)[2]
        full = _OCCLUDE((blocked, None, False), _FLAGS)[1] if truncated else None  # all false
        for cloud in self.clouds:
            own = cloud.composite_alpha(ray, still_open, **each)
            factors = (blocked, None, None, product, own.transmittance)
            product = _OCCLUDE(factors, _PRODUCT, precision=self.dtype)[2]
            if truncated:
                full = _OCCLUDE((full, own.candidate_buffer_full), _FLAGS)[0]
        return (product, full) if truncated else product

    def _as_mixed(self) -> MixedScene:
        return self

    def _restart(self, ray: Ray, hit: Hit) -> tuple[Array, Array]:
        """The `margin` and `spawned` of src/mixed/bounce.h."""
        margin = spawned = None
        for part, (shape, _) in self._numbered_parts():
            given = (hit.p, hit.shape_id, hit.prim_id, ray.origins, margin)
            if isinstance(part, MixedGrid):
                grid = part.grid
                options = (shape, part.eps_hit or 0, *map(int, grid.values.shape[-3:]))
                inputs = (*given, grid.position, grid.scale)
                margin = OPERATIONS["mixed_grid_margin"](inputs, 0, options, None, grid.dtype)[0]
            else:
                margin = part._query(
                    OPERATIONS["mixed_cloud_margin"], given, {}, first_output, 0, (shape,)
                )
        if meshes := len(self.meshes.face_offsets) - 1:
            hits = (hit.shape_id, hit.global_prim_id, ray.directions)
            *ids, backward = OPERATIONS["mixed_face_hits"](hits, 0, (meshes,), None, self.dtype)
            leaving = (hit.p, hit.barycentric, *ids, ray.origins, backward)
            spawned = self.meshes._query(OPERATIONS["spawn"], leaving, 0, None, all_outputs)[0][0]
        return margin, spawned

    def _solid_shadow(
        self, ray: Ray, active: Array | None, grids: Iterable[MixedGrid], controls: Controls
    ) -> tuple[Array, Array]:
        """The rays that meshes or these grids block, and the active ones that they do not."""
        blocked = self.meshes.shadow_test(ray, active, **controls)
        blocked, still_open, _ = _OCCLUDE((blocked, None, active), _FLAGS)
        for part in grids:
            own = part._intersect(self._limited(ray, active, None, True), still_open, controls)
            blocked, still_open, _ = _OCCLUDE((blocked, own.valid, active), _FLAGS)
        return blocked, still_open

    def _limited(self, ray: Ray, active: Array | None, best_t: Array | None, for_grid: bool) -> Ray:
        """The rays as a part takes them, ending at `best_t`."""
        if best_t is None and ray.tmin is None and ray.tmax is None:
            return ray
        directions = ray.directions if for_grid else None
        inputs = (ray.origins, active, best_t, directions, ray.tmin, ray.tmax)
        wanted = _LIMIT.mask("part_tmax") if ray.tmin is None else 0
        tmin, tmax = _LIMIT(inputs, wanted, precision=self.dtype)
        return Ray(ray.origins, ray.directions, tmax, tmin)

    def _numbered_parts(self) -> Iterator[tuple[MixedGrid | SurfelCloud, tuple[int, int]]]:
        """With their first shape ids and global primitive ids."""
        offsets = self.meshes.face_offsets
        shape, prim = len(offsets) - 1, int(offsets[-1])
        for part in self.grids:
            yield part, (shape, prim)
            shape, prim = shape + _grid_count(part), prim + _grid_count(part)
        for cloud in self.clouds:
            yield cloud, (shape, prim)
            shape, prim = shape + 1, prim + len(cloud)

    def _part_precisions(self) -> list[Dtype]:
        return [part.grid.dtype for part in self.grids] + [cloud.dtype for cloud in self.clouds]

    @property
    def dtype(self) -> Dtype:
        """The precision of results, as a NumPy dtype: float64 if any part is."""
        return max([self.meshes.dtype, *self._part_precisions()], key=lambda dtype: dtype.itemsize)

    @property
    def prim_offsets(self) -> Array:
        """[shapes + 1]: `global_prim_id = prim_offsets[shape_id] + prim_id`."""
        faces, grids = self.meshes.face_offsets, sum(map(_grid_count, self.grids))
        counts = [1] * grids + [len(cloud) for cloud in self.clouds]
        return np.concatenate([faces, faces[-1] + np.cumsum(counts, dtype=np.int32)])

    def __len__(self) -> int:
        """The number of shapes."""
        return len(self.prim_offsets) - 1

    def __repr__(self) -> str:
        grids = sum(map(_grid_count, self.grids))
        return f"MixedScene({len(self.meshes)} meshes, {grids} grids, {len(self.clouds)} clouds)"

    def _replace_arrays(self, replace: Callable[[str, Array], Array]) -> MixedScene:
        """The meshes' arrays keep their names, and others are like `grid0_values`."""

        def named(prefix: str, name: str, array: Array) -> Array:
            return replace(f"{prefix}_{name}", array)

        other = copy.copy(self)
        other.meshes = self.meshes._replace_arrays(replace)
        other.grids = tuple(map(copy.copy, self.grids))
        for i, part in enumerate(other.grids):
            vars(part)["grid"] = part.grid._replace_arrays(partial(named, f"grid{i}"))
        other.clouds = tuple(
            cloud._replace_arrays(partial(named, f"cloud{i}"))
            for i, cloud in enumerate(self.clouds)
        )
        return other


def _grid_count(part: MixedGrid) -> int:
    shape = part.grid.values.shape
    return int(shape[0]) if len(shape) == 4 else 1


@cache
def _disc_fields(flags: RayFlags) -> int:
    return OPERATIONS["surfel_intersect"].mask(
        *("t", "surfel_id"),
        *(("p",) if flags & RayFlags.GEOMETRIC else ()),
        *(("n",) if flags & (RayFlags.GEOMETRIC | RayFlags.SHADING_N) else ()),
        *(("local_uv",) if flags & RayFlags.UV else ()),
    )
