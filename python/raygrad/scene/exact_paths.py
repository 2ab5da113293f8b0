"""Equivalent-path correction: the exact mirror path between two points."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from .._arrays import Array
from .._operation import OPERATIONS
from .._record import Record
from ..streaming import Controls
from ..wave.materials import Materials, material_inputs
from .queries import Queries

if TYPE_CHECKING:
    from typing_extensions import Unpack

_FIELD = OPERATIONS["trace_refl_epc_field"]
_FIELD_ALONE = _FIELD.mask("valid", "bounce_count", "path_length", "field")
_GEOMETRY = (None, None)  # which the scene supplies


@dataclass(eq=False, slots=True)
class ExactPaths(Record):
    """A path that is not valid has an infinite length, ids of -1 and zeros elsewhere, but for the
    three fields that say what blocked it. Face ids are global."""

    valid: Array
    bounce_count: Array
    path_length: Array
    reflection_points: Array  #: [..., B, 3]
    plane_normals: Array  #: [..., B, 3], turned against the wave
    traced_prim_ids: Array  #: [..., B], the faces that gave the planes
    resolved_prim_ids: Array  #: [..., B], the faces that are met
    surface_group_ids: Array  #: [..., B], and their groups
    first_blocked_segment: Array
    first_blocked_prim: Array
    first_blocked_group: Array
    field: Array = None  #: [..., 3] complex, at the receiver; its square is the path gain

    _continuous = ("path_length", "reflection_points", "plane_normals", "field")


class ExactPathQueries(Queries):
    __slots__ = ()

    def trace_refl_epc(
        self,
        source: Array,
        receiver: Array,
        expected_prim_ids: Array | None = None,
        active: Array | None = None,
        *,
        directions: Array | None = None,
        max_bounces: int = 0,
        plane_point: Array | None = None,
        plane_normal: Array | None = None,
        surface_group_id: Array | None = None,
        final_ignore_group_ids: Array | None = None,
        **controls: Unpack[Controls],
    ) -> ExactPaths:
        """The path from each source to its receiver by way of up to 32 mirrors, if there is one.

        It must meet each mirror within its face, and no leg may be blocked. Results are
        differentiable in the two ends, and in the vertices and transforms, or the planes given.

        Args:
            source, receiver: [..., 3].
            expected_prim_ids: [..., B] global ids. Alone, they are the mirrors, up to the first -1.
            directions: [..., 3] of seed rays from the source, which then choose the mirrors. Each
                must make B bounces, on the expected faces where those are given and not -1.
            max_bounces: B, if no array has it. With nothing else, the path is the line of sight.
            plane_point, plane_normal: [..., B, 3], the mirrors themselves. One whose expected id
                is -1 has no bounds.
            surface_group_id: a number for each face. Coplanar faces with one number, unless it is
                negative, are one mirror.
            final_ignore_group_ids: [...], a group that does not block the last leg.
        """
        planes = (expected_prim_ids, directions, plane_point, plane_normal)
        inputs = (source, receiver, *planes, surface_group_id, final_ignore_group_ids, active)
        operation = OPERATIONS["trace_refl_epc"]
        return self._query(operation, inputs, 0, controls, ExactPaths, (max_bounces,))[0]

    def trace_refl_epc_field(
        self,
        source: Array,
        receiver: Array,
        frequency: Array,
        materials: Materials,
        expected_prim_ids: Array | None = None,
        active: Array | None = None,
        *,
        material_id: Array | None = None,
        slot_material_id: Array | None = None,
        tx_polarization: Array = (0.0, 0.0, 1.0),
        isotropic: bool = True,
        geometry: bool = False,
        directions: Array | None = None,
        max_bounces: int = 0,
        plane_point: Array | None = None,
        plane_normal: Array | None = None,
        surface_group_id: Array | None = None,
        final_ignore_group_ids: Array | None = None,
        **controls: Unpack[Controls],
    ) -> ExactPaths:
        """The same paths with their complex `field`, which is differentiable in every real input.

        Args:
            material_id: one for each face of the scene; by default 0. One out of range absorbs.
            slot_material_id: [..., B], one for each bounce instead.
            isotropic: give the polarization unit length once projected across the ray. Otherwise it
                keeps the weight of a short dipole.
            geometry: give all fields, and not only `valid`, `bounce_count` and `path_length`.
        """
        planes = (expected_prim_ids, directions, plane_point, plane_normal)
        seeds = (source, receiver, *planes, surface_group_id, final_ignore_group_ids, active)
        waves = (tx_polarization, material_id, slot_material_id)
        inputs = (*seeds, *_GEOMETRY, *waves, *material_inputs(materials, frequency))
        wanted, options = 0 if geometry else _FIELD_ALONE, (max_bounces, not isotropic)
        return self._query(_FIELD, inputs, wanted, controls, ExactPaths, options)[0]
