"""Signed-distance grids."""

from __future__ import annotations

from dataclasses import dataclass
from numbers import Real
from typing import TYPE_CHECKING

from ._arrays import (
    Array,
    Dtype,
    as_plain,
    broadcast,
    convert,
    export,
    kept,
    layout_of,
    place_among,
    place_of,
    precision_of,
)
from ._boundary import traceable
from ._operation import OPERATIONS, first_output
from ._places import on_device
from ._record import Record
from .frameworks import common_framework, framework_of
from .reflectors import Reflector
from .streaming import Controls

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from .mixed import MixedScene

__all__ = ["SdfGrid", "SdfHit", "sdf_intersect"]

_INTERSECT = OPERATIONS["sdf_intersect"]
_HIT_FIELDS = _INTERSECT.mask("t", "hit_position", "normal", "valid", "grid_id", "steps")


def _method(
    max_steps: int, relaxation: float, eps_hit: float | None, exact: bool
) -> tuple[float, ...]:
    if isinstance(eps_hit, Real) and eps_hit <= 0:
        raise ValueError(f"eps_hit must be positive, not {eps_hit}")
    return max_steps, relaxation, 0 if eps_hit is None else eps_hit, bool(exact)


@dataclass(frozen=True, eq=False, repr=False)
class SdfGrid(Reflector):
    """A box of signed distances, or a batch of G such boxes in one world.

    Samples stand at the cells' corners, the outermost on the box, and the field is trilinear
    between them. Tensors, and values that are a contiguous float array, are not copied: queries
    see in-place changes. The values set the precision. Nothing hits a grid whose placement is not
    finite, whose rotation is zero, or whose scale is not positive.

    Args:
        values: [X, Y, Z] or [G, X, Y, Z] distances in the world's units, negative inside.
        position: [3] or [G, 3], the box's center.
        rotation: [4] or [G, 4], a quaternion (w, x, y, z) of any length.
        scale: [3] or [G, 3], the box's full sides. Values are not rescaled with it.

    One placement without derivatives serves a whole batch.
    """

    values: Array
    position: Array = (0, 0, 0)
    rotation: Array = (1, 0, 0, 0)
    scale: Array = (1, 1, 1)

    _continuous = ("values", "position", "rotation", "scale")

    def __post_init__(self) -> None:
        common_framework(map(framework_of, self._arrays()))
        place_among(zip(self._continuous, self._arrays(), strict=True))
        values, precision = as_plain(self.values, "values"), precision_of(self.values, "values")
        if values.ndim not in (3, 4) or min(values.shape[-3:]) < 2:
            raise ValueError(
                f"values must be [X, Y, Z] or [G, X, Y, Z] with sides of 2 or more, not "
                f"{values.shape}"
            )
        if not framework_of(self.values):
            vars(self)["values"] = export(convert(values, precision, "values"))
        for name, width in (("position", 3), ("rotation", 4), ("scale", 3)):
            value, shape = getattr(self, name), (*values.shape[:-3], width)
            framework, given = framework_of(value), layout_of(value, name).shape
            is_one = given in ((width,), (1, width))
            fits = is_one if values.shape[:-3] in ((), (1,)) and framework else given == shape
            if not fits and (not is_one or (framework and framework.tracks(value))):
                raise ValueError(f"{name} must have shape {shape}, not {given}")
            if not fits:
                row = convert(value, precision, name).reshape((width,))
                value = export(broadcast(on_device(place_of(value, name)), row, shape))
            vars(self)[name] = kept(value, precision, name)

    @property
    def dtype(self) -> Dtype:
        """The precision, as a NumPy dtype."""
        return precision_of(self.values, "values")

    def _arrays(self) -> tuple[Array, ...]:
        return self.values, self.position, self.rotation, self.scale

    def _as_mixed(self) -> MixedScene:
        from .mixed import MixedScene

        return MixedScene(grids=self)

    def visible(
        self,
        start: Array,
        end: Array,
        *,
        active: Array | None = None,
        only_grid: Array | None = None,
        max_steps: int = 64,
        relaxation: float = 0.9,
        eps_hit: float | None = None,
        exact: bool = True,
        **controls: Unpack[Controls],
    ) -> Array:
        """[...] bool: whether no surface lies between the [..., 3] points, in either order.

        A surface within `2 * eps_hit` of an end does not block, so hits can be used as they are.
        A segment of no length is visible; an inactive or non-finite one is not. The other
        arguments are those of `rg.sdf_intersect`; the exact search is the default here, because
        sphere tracing that runs out of steps would call a blocked segment visible.
        """
        inputs = (*self._arrays(), start, end, active, only_grid)
        method = _method(max_steps, relaxation, eps_hit, exact)
        return OPERATIONS["sdf_visible"](
            inputs, 0, method, None, self.dtype, controls, first_output
        )

    def __repr__(self) -> str:
        shape = "x".join(map(str, self.values.shape))
        return f"SdfGrid({shape} values, {self.dtype})"


@dataclass(eq=False, slots=True)
class SdfHit(Record):
    """One row per ray. A miss has `t = inf`, a `grid_id` of -1 and zero vectors."""

    t: Array  #: the distance, whatever the length of the direction
    position: Array
    normal: Array  #: the field's unit gradient, which points out of the solid; zero where flat
    valid: Array
    grid_id: Array
    steps: Array  #: samples taken, or cells visited if exact; also for misses

    _continuous = ("t", "position", "normal")


def _hit(*outputs: Array) -> SdfHit:
    return SdfHit(*outputs[:6])


@traceable
def sdf_intersect(
    grid: SdfGrid,
    origins: Array,
    directions: Array,
    tmax: Array | None = None,
    max_steps: int = 64,
    relaxation: float = 0.9,
    eps_hit: float | None = None,
    *,
    exact: bool = False,
    tmin: Array | None = None,
    active: Array | None = None,
    only_grid: Array | None = None,
    **controls: Unpack[Controls],
) -> SdfHit:
    """Where rays first meet the surface on which the field is zero, from outside or inside.

    In a batch the nearest grid wins. A ray that reads NaN or infinity in a grid misses that grid.
    `t`, `position` and `normal` are differentiable in the values, the placement and the rays; the
    hit slides along its ray, so silhouettes give no gradient.

    Args:
        origins, directions: [..., 3]; a single row serves all. Directions are normalized.
        tmin, tmax: a number or [...]: the distances between which to search.
        max_steps: sphere tracing misses after this many steps, at most 65536.
        relaxation: the share of the field's value that a step covers, in (0, 1].
        eps_hit: a smaller value of the field is a hit; by default 0.001 of a cell's shortest side.
        exact: find the field's first zero cell by cell, instead of sphere tracing. It is slower,
            but loses no hit to a grazing ray or to a field that overstates distance.
        active: [...] bool; rays that are false here miss.
        only_grid: [...] the one grid of the batch that each ray sees, or -1 for none.
    """
    if not isinstance(grid, SdfGrid):
        raise TypeError(f"grid must be an rg.SdfGrid, not {type(grid).__name__}")
    if isinstance(tmax, Real) and not float(tmax) > 0:
        raise ValueError(f"tmax must be positive, not {tmax}")
    inputs = (*grid._arrays(), origins, directions, tmin, tmax, active, only_grid)
    method = _method(max_steps, relaxation, eps_hit, exact)
    return _INTERSECT(inputs, _HIT_FIELDS, method, None, grid.dtype, controls, _hit)
