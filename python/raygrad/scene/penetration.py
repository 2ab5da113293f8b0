"""Every surface between two points."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from .._arrays import Array
from .._operation import OPERATIONS
from .._record import Record
from ..streaming import Controls
from .queries import Queries
from .records import RayFlags

if TYPE_CHECKING:
    from typing_extensions import Unpack

_PENETRATE = OPERATIONS["penetrate"]
_FIELDS = {
    flags: _PENETRATE.every_output
    - (0 if flags & RayFlags.GEOMETRIC else _PENETRATE.mask("p", "barycentric", "geo_n"))
    - (0 if flags & RayFlags.SHADING_N else _PENETRATE.mask("n"))
    - (0 if flags & RayFlags.UV else _PENETRATE.mask("uv"))
    for flags in range(RayFlags.ALL + 1)
}
_POLICIES = ("full_distance", "target_inset")


@dataclass(eq=False, slots=True)
class Penetration(Record):
    """The first five fields have a row per segment. Those from `t` to `valid` are as in `Hit`, with
    a row per slot, [..., capacity]; spare slots are misses."""

    count: Array  #: slots in use
    reached_target: Array  #: the row is not inert, and all its hits fit
    overflow: Array  #: it has more hits than slots, and keeps the nearest
    distance: Array  #: from origin to target; infinity for an inert row
    direction: Array  #: of unit length, or zero
    t: Array  #: the distance from the origin
    shape_id: Array
    prim_id: Array
    global_prim_id: Array
    p: Array
    barycentric: Array
    geo_n: Array
    n: Array
    uv: Array
    valid: Array
    failed: Array  #: one flag: some row overflowed, or is active and not finite

    _continuous = ("distance", "direction", "t", "p", "barycentric", "geo_n", "n", "uv")


class PenetrationQueries(Queries):
    __slots__ = ()

    def penetrate(
        self,
        origins: Array,
        targets: Array,
        capacity: int,
        active: Array | None = None,
        flags: RayFlags = RayFlags.ALL,
        *,
        policy: Literal["full_distance", "target_inset"] = "full_distance",
        strict: bool = False,
        **controls: Unpack[Controls],
    ) -> Penetration:
        """The surfaces that each segment crosses, nearest first.

        A crossing through a shared edge or vertex is one hit, and coincident surfaces are all
        listed, in the order of their ids. Continuous fields are differentiable in the origins,
        targets, vertices, transforms and uv, with the faces that were hit held fixed.

        Args:
            origins, targets: [..., 3]; a single point serves all rows.
            capacity: slots for each segment, up to 4096.
            flags: the fields of the hits to compute, as in `intersect`.
            policy: "full_distance" takes hits at `0 < t < distance`. "target_inset" leaves out the
                surface that the target lies on.
            strict: if `failed`, make every row inert but for its `overflow`.
        """
        wanted = _FIELDS.get(flags)
        if wanted is None:
            raise ValueError(f"flags must be a combination of rg.RayFlags, not {flags!r}")
        if policy not in _POLICIES:
            raise ValueError(f"policy must be 'full_distance' or 'target_inset', not {policy!r}")
        options = (capacity, _POLICIES.index(policy), bool(strict))
        inputs = (origins, targets, active)
        return self._query(_PENETRATE, inputs, wanted, controls, Penetration, options)[0]
