"""Which points see each other."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, overload

from .._arrays import Array
from .._operation import OPERATIONS, all_outputs, first_output
from .._record import Record
from ..streaming import Controls
from .penetration import PenetrationQueries

if TYPE_CHECKING:
    from typing_extensions import Unpack

_VISIBLE = OPERATIONS["visible"]
_FLAGS_ONLY = _VISIBLE.mask("visible")


@dataclass(eq=False, slots=True)
class ChainVisibility(Record):
    """One row per chain. The ids are -1 for one that is clear, inactive or not finite."""

    all_visible: Array
    first_blocked_segment: Array
    first_blocked_prim: Array  #: the global id of the face nearest that segment's start


class VisibilityQueries(PenetrationQueries):
    __slots__ = ()

    @overload
    def visible(
        self,
        start: Array,
        end: Array,
        ignore: Array | None = None,
        active: Array | None = None,
        *,
        surface_group_id: Array | None = None,
        blocker: Literal[False] = False,
        **controls: Unpack[Controls],
    ) -> Array: ...

    @overload
    def visible(
        self,
        start: Array,
        end: Array,
        ignore: Array | None = None,
        active: Array | None = None,
        *,
        surface_group_id: Array | None = None,
        blocker: Literal[True],
        **controls: Unpack[Controls],
    ) -> tuple[Array, Array]: ...

    def visible(
        self,
        start: Array,
        end: Array,
        ignore: Array | None = None,
        active: Array | None = None,
        *,
        surface_group_id: Array | None = None,
        blocker: bool = False,
        **controls: Unpack[Controls],
    ) -> Array:
        """Whether no face crosses each segment strictly between its ends; the same either way.

        A face whose plane holds an end, up to rounding, does not block, so points on surfaces need
        no offset. A segment without length is visible, and an inactive or non-finite one is not.

        Args:
            start, end: [..., 3]; a single point serves all rows.
            ignore: [..., K] global ids of faces that do not block, padded with -1.
            surface_group_id: a number for each face of the scene. A face in `ignore` then stands
                for all that have its number, unless that is negative.
            blocker: also return the global id of the blocking face nearest `start`, or -1.
        """
        inputs = (start, end, ignore, surface_group_id, active)
        if blocker:
            return self._query(_VISIBLE, inputs, 0, controls, all_outputs)[0]
        return self._query(_VISIBLE, inputs, _FLAGS_ONLY, controls, first_output)[0]

    def visible_pair(
        self,
        start: Array,
        end_a: Array,
        end_b: Array,
        ignore: Array | None = None,
        active: Array | None = None,
        *,
        surface_group_id: Array | None = None,
        **controls: Unpack[Controls],
    ) -> tuple[Array, Array]:
        """`visible(start, end_a)` and `visible(start, end_b)`, with the same faces ignored."""
        inputs = (start, end_a, end_b, ignore, surface_group_id, active)
        return self._query(OPERATIONS["visible_pair"], inputs, 0, controls, all_outputs)[0]

    def visible_chain(
        self,
        points: Array,
        chain_length: Array | None = None,
        ignore: Array | None = None,
        active: Array | None = None,
        *,
        surface_group_id: Array | None = None,
        **controls: Unpack[Controls],
    ) -> ChainVisibility:
        """Tests the segments of each polyline in order, as `visible` does, until one is blocked.

        Args:
            points: [..., P, 3].
            chain_length: [...] segments in use, clamped to [0, P - 1]; by default all. A chain of
                none is visible.
            ignore: [..., P - 1, K], a list for each segment.
        """
        inputs = (points, chain_length, ignore, surface_group_id, active)
        return self._query(OPERATIONS["visible_chain"], inputs, 0, controls, ChainVisibility)[0]

    def visible_edge(
        self,
        source: Array,
        edge_pos: Array,
        edge_dir: Array,
        tmin: Array,
        tmax: Array,
        fractions: Array | None = None,
        ignore: Array | None = None,
        active: Array | None = None,
        *,
        surface_group_id: Array | None = None,
        **controls: Unpack[Controls],
    ) -> Array:
        """Whether `source` sees any of a few points on each edge.

        They are `edge_pos + (tmin + f * max(tmax - tmin, 0)) * edge_dir`, for 1 to 16 `fractions`
        f. Without those it is the axial test: f is 0.02, 1/3, 2/3 and 0.98 as float32, and the
        span may be negative. An edge that is seen only between the points counts as hidden.
        """
        edge = (edge_pos, edge_dir, tmin, tmax, fractions)
        inputs = (source, *edge, ignore, surface_group_id, active)
        return self._query(OPERATIONS["visible_edge"], inputs, 0, controls, first_output)[0]
