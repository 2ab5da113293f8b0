"""Closest points, signed distances and winding numbers."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from .._arrays import Array
from .._operation import OPERATIONS, first_output
from .._record import Record
from ..streaming import Controls
from .queries import Queries
from .replica import WINDING

if TYPE_CHECKING:
    from typing_extensions import Unpack

_CLOSEST = OPERATIONS["closest_point"]
_UNSIGNED = _CLOSEST.every_output & ~_CLOSEST.mask("inside")


@dataclass(eq=False, slots=True)
class ClosestPoint(Record):
    """Where there is no result, distances are infinity, ids are -1 and all else is zero."""

    distance: Array
    dist2: Array  #: the square of the distance, which is smooth on the surface too
    point: Array
    barycentric: Array  #: none is negative
    shape_id: Array
    prim_id: Array
    global_prim_id: Array
    inside: Array | None  #: from signed_distance only
    valid: Array

    _continuous = ("distance", "dist2", "point", "barycentric")


class ProximityQueries(Queries):
    __slots__ = ()

    def closest_point(
        self,
        points: Array,
        active: Array | None = None,
        *,
        shapes: Array | None = None,
        max_distance: float | None = None,
        **controls: Unpack[Controls],
    ) -> ClosestPoint:
        """The point of the surface nearest to each of [..., 3] points.

        Ties go to the smaller `global_prim_id`, and a face without area counts as a segment. The
        continuous fields are differentiable in the points, vertices and transforms.

        Args:
            active: [...]; points that are false here, or not finite, have no result.
            shapes: [...] shape ids that confine each point to one shape, for a batch of meshes.
            max_distance: only nearer points are found, which is faster.
        """
        if getattr(max_distance, "ndim", 0):
            raise TypeError("max_distance must be one number for all points")
        if max_distance is not None and not max_distance > 0:
            raise ValueError(f"max_distance must be positive, not {max_distance}")
        options = (False, max_distance or 0)
        return self._query(
            _CLOSEST, (points, shapes, active), _UNSIGNED, controls, ClosestPoint, options
        )[0]

    def signed_distance(
        self,
        points: Array,
        active: Array | None = None,
        *,
        shapes: Array | None = None,
        **controls: Unpack[Controls],
    ) -> ClosestPoint:
        """As `closest_point`, with a negative `distance` where the winding number is over 1/2.

        Faces must be wound outward, but may overlap or leave holes. On the surface, the gradient
        of the distance is the face normal.
        """
        inputs = (points, shapes, active)
        return self._query(_CLOSEST, inputs, 0, controls, ClosestPoint, (True, 0), WINDING)[0]

    def winding_number(
        self,
        points: Array,
        active: Array | None = None,
        *,
        shapes: Array | None = None,
        exact: bool = True,
        **controls: Unpack[Controls],
    ) -> Array:
        """The solid angle of all faces over 4 pi: 1 inside a closed mesh and 0 outside.

        Around open surfaces it is a smooth fraction, which takes time in proportion to their open
        edges. `exact=False` estimates it within 0.005 in logarithmic time. Differentiable in the
        points, vertices and transforms, always as the exact value.
        """
        operation, inputs = OPERATIONS["winding_number"], (points, shapes, active)
        return self._query(operation, inputs, 0, controls, first_output, (exact,), WINDING)[0]
