"""Diffraction at wedges by the uniform theory (UTD); see docs/diffraction.md."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

from .._arrays import Array
from .._boundary import traceable
from .._operation import OPERATIONS, first_output
from .._record import Record
from ..streaming import Controls
from .materials import Materials, material_inputs

if TYPE_CHECKING:
    from typing_extensions import Unpack


@dataclass(eq=False, slots=True)
class Wedge(Record):
    """Two faces that meet in a straight edge; each array is [..., 3].

    The normals point out of the faces, and `n0 x (end - start)` points from the edge into face 0.
    With `n1 = -n0` it is the rim of a sheet. Flat and concave wedges do not diffract.
    """

    start: Array
    end: Array
    n0: Array
    n1: Array

    _continuous = ("start", "end", "n0", "n1")

    @classmethod
    def from_vertices(
        cls,
        start: Array,
        end: Array,
        opposite0: Array,
        opposite1: Array | None = None,
        boundary: Array | None = None,
    ) -> Wedge:
        """The wedge of the counterclockwise triangles (start, end, opposite0) and (end, start,
        opposite1), differentiable in all four. Where `boundary` is true, or without `opposite1`,
        it is the rim of the first triangle."""
        n0, n1 = OPERATIONS["wedge_normals"]((start, end, opposite0, opposite1, boundary))
        return cls(start, end, n0, n1)


@dataclass(eq=False, slots=True)
class WedgeField(Record):
    """A diffracted path, and the field at its end."""

    valid: Array  #: the path exists. Other rows have an infinite delay, and zeros elsewhere
    points: Array  #: [..., P, 3], on each edge and then on the mirror
    direction: Array  #: [..., 3], in which the wave travels at the target
    delay: Array
    field_vector: Array  #: [..., 3] complex, with the carrier and the root of `tx_power`
    path_gain: Array  #: its squared length

    _continuous = ("points", "direction", "delay", "field_vector", "path_gain")

    @property
    def path_length(self) -> Array:
        """In meters."""
        return self.delay * 299792458.0


@dataclass(eq=False, slots=True)
class WedgeCoefficient(Record):
    """Complex, in square roots of meters."""

    soft: Array  #: the field is 0 on the faces, as is E along a conductor's edge
    hard: Array  #: its normal derivative is, as for H along that edge, or sound at a rigid wall

    _continuous = ("soft", "hard")


@traceable
def wedge_field(
    source: Array,
    target: Array,
    wedge: Wedge,
    frequency: Array,
    materials: Materials,
    material_id: Array | None = None,
    active: Array | None = None,
    *,
    chain: bool = False,
    tx_polarization: Array | None = None,
    incident_field: Array | None = None,
    incident_slope: Array | None = None,
    tx_power: Array | None = None,
    fractions: Array | None = None,
    mirror_point: Array | None = None,
    mirror_normal: Array | None = None,
    mirror_material_id: Array | None = None,
    isotropic: bool = True,
    finite_edges: bool = False,
    transmission: bool = False,
    **controls: Unpack[Controls],
) -> WedgeField:
    """The field that reaches a target by way of a wedge, or of up to three. Nothing is tested for
    visibility. It is differentiable in every real input but `fractions`.

    Args:
        source, target: [..., 3].
        material_id: [..., 2] for the two faces, or 0. One out of range makes its row inert.
        chain: the path meets K = 1 to 3 wedges in turn. Their arrays are then [..., K, 3],
            `material_id` is [..., K, 2], and `fractions` [..., K].
        tx_polarization: [..., 3], by default the z axis.
        incident_field: instead of that, the complex Jones field that reaches the first edge,
            without spreading or carrier. After reflections, `source` is the image source.
        incident_slope: its derivative per meter along `(end - start) x (source - start)`.
        tx_power: watts, or 1.
        fractions: where the path meets the edge, from 0 at the start to 1 at the end. By default
            it is the shortest path.
        mirror_point, mirror_normal, mirror_material_id: a plane that reflects the last leg.
        isotropic: give the polarization unit length once projected across the ray. Otherwise it
            keeps the weight of a short dipole.
        finite_edges: add the waves of each edge's ends, and keep paths that run past them.
        transmission: you also count the ray that passes through the wedge's walls.
    """
    if not isinstance(wedge, Wedge):
        raise TypeError(f"wedge must be an rg.wave.Wedge, not {type(wedge).__name__}")
    if tx_polarization is None and incident_field is None:
        tx_polarization = (0.0, 0.0, 1.0)
    inputs = (
        *(source, target, wedge.start, wedge.end, wedge.n0, wedge.n1, material_id, fractions),
        *(tx_polarization, incident_field, incident_slope, tx_power),
        *(mirror_point, mirror_normal, mirror_material_id, active),
        *material_inputs(materials, frequency),
    )
    options = (not isotropic, bool(finite_edges), bool(transmission))
    operation = OPERATIONS["wedge_chain_field" if chain else "wedge_field"]
    return operation(inputs, 0, options, None, None, controls, WedgeField)


@traceable
def wedge_coefficient(
    exterior_angle: Array,
    source_azimuth: Array,
    target_azimuth: Array,
    distance: Array,
    frequency: Array,
    beta: Array = math.pi / 2,
    **controls: Unpack[Controls],
) -> WedgeCoefficient:
    """The scalar coefficients of an ideal wedge; differentiable. Each argument has a value for each
    row, or one for all, and a row with one outside its range gives zeros.

    Args:
        exterior_angle: from pi to 2 pi.
        source_azimuth, target_azimuth: from face 0, up to the exterior angle.
        distance: the parameter L. For a point source at s' and a target at s, it is
            `s s' sin(beta)^2 / (s + s')`.
        beta: the angle between the rays and the edge.
    """
    inputs = (exterior_angle, source_azimuth, target_azimuth, distance, frequency, beta)
    return OPERATIONS["wedge_coefficient"](inputs, 0, (), None, None, controls, WedgeCoefficient)


@traceable
def transition_function(x: Array, **controls: Unpack[Controls]) -> Array:
    """The complex transition function F(x) for x >= 0, to 1e-6 in float32 and 1e-12 in float64;
    differentiable, with a derivative of 0 at 0."""
    return OPERATIONS["transition_function"]((x,), 0, (), None, None, controls, first_output)
