"""Reflection and transmission at flat walls. Everything here is differentiable in every real input.

A row that is inactive, or holds NaN or a zero direction, is not `valid` and has zeros elsewhere.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from .._arrays import Array
from .._boundary import traceable
from .._operation import OPERATIONS
from .._record import Record
from ..streaming import Controls
from .materials import Materials, material_inputs

if TYPE_CHECKING:
    from typing_extensions import Unpack

_TERMS = ("r_te", "r_tm", "t_te", "t_tm")


@dataclass(eq=False, slots=True)
class Fresnel(Record):
    """Complex amplitudes. A perfect conductor has `r_te = -1` and `r_tm = +1`."""

    permittivity: Array  #: `eps_r - j sigma / (omega eps_0)`
    r_te: Array
    r_tm: Array
    t_te: Array
    t_tm: Array
    valid: Array

    _continuous = ("permittivity", *_TERMS)


@dataclass(eq=False, slots=True)
class LayerStack(Record):
    """Complex amplitudes as in `Fresnel`, and their squared moduli."""

    r_te: Array
    r_tm: Array
    t_te: Array
    t_tm: Array
    reflectance_te: Array
    reflectance_tm: Array
    transmittance_te: Array
    transmittance_tm: Array
    valid: Array

    _continuous = (
        *_TERMS,
        *("reflectance_te", "reflectance_tm", "transmittance_te", "transmittance_tm"),
    )


@dataclass(eq=False, slots=True)
class JonesStep(Record):
    """The wave that leaves a wall."""

    field: Array  #: [..., 3] complex
    direction: Array  #: [..., 3], of unit length
    valid: Array

    _continuous = ("field", "direction")


@dataclass(eq=False, slots=True)
class Transmission(Record):
    """What arrives along a straight path through walls."""

    field_vector: Array  #: [..., 3] complex, with the carrier's phase; its square is a path gain
    coefficient: Array  #: its projection on the receiver's polarization
    path_field: Array  #: that times the root of `tx_power`
    path_gain: Array  #: its squared modulus
    path_length: Array  #: infinity for an inert row, as is the next
    delay: Array
    direction: Array
    valid: Array

    _continuous = (
        *("field_vector", "coefficient", "path_field", "path_gain"),
        *("path_length", "delay", "direction"),
    )


@traceable
def fresnel(
    cos_theta: Array,
    frequency: Array,
    eps_r: Array,
    sigma: Array | None = None,
    mu_r: Array | None = None,
    thickness: Array | None = None,
    active: Array | None = None,
    **controls: Unpack[Controls],
) -> Fresnel:
    """The terms of a half-space, or with `thickness` of a slab, for a wave from vacuum.

    Each argument has a value for each row, or one for all, so this suits sweeps over frequency.
    `cos_theta` counts by its size, clamped to [1e-6, 1].
    """
    inputs = (cos_theta, frequency, eps_r, sigma, mu_r, thickness, active)
    return OPERATIONS["fresnel"](inputs, 0, (), None, None, controls, Fresnel)


@traceable
def layer_stack(
    cos_theta: Array,
    frequency: Array,
    materials: Materials,
    material_id: Array | None = None,
    active: Array | None = None,
    **controls: Unpack[Controls],
) -> LayerStack:
    """The terms of whole walls, at one frequency.

    A negative `cos_theta` is a wave from behind, which meets the last layer first. `material_id`
    is 0 by default, and one out of range makes its row inert.
    """
    inputs = (cos_theta, material_id, active, *material_inputs(materials, frequency))
    return OPERATIONS["layer_stack"](inputs, 0, (), None, None, controls, LayerStack)


@traceable
def reflect(
    field: Array,
    direction: Array,
    normal: Array,
    frequency: Array,
    materials: Materials,
    material_id: Array | None = None,
    active: Array | None = None,
    **controls: Unpack[Controls],
) -> JonesStep:
    """Reflects a field [..., 3], real or complex and across its direction, at a wall."""
    inputs = (field, direction, normal, material_id, active, *material_inputs(materials, frequency))
    return OPERATIONS["jones_step"](inputs, 0, (0,), None, None, controls, JonesStep)


@traceable
def transmit(
    field: Array,
    direction: Array,
    normal: Array,
    frequency: Array,
    materials: Materials,
    material_id: Array | None = None,
    active: Array | None = None,
    **controls: Unpack[Controls],
) -> JonesStep:
    """As `reflect`, for the wave that passes through. It includes the phase inside the wall."""
    inputs = (field, direction, normal, material_id, active, *material_inputs(materials, frequency))
    return OPERATIONS["jones_step"](inputs, 0, (1,), None, None, controls, JonesStep)


@traceable
def transmission_sequence(
    source: Array,
    target: Array,
    normal: Array,
    frequency: Array,
    materials: Materials,
    material_id: Array | None = None,
    wall_valid: Array | None = None,
    active: Array | None = None,
    *,
    tx_polarization: Array = (0.0, 0.0, 1.0),
    rx_polarization: Array = (0.0, 0.0, 1.0),
    tx_power: Array | None = None,
    isotropic: bool = False,
    thin_walls: bool = False,
    **controls: Unpack[Controls],
) -> Transmission:
    """The field along the straight path from a source to a target, through walls in order.

    Args:
        source, target: [..., 3].
        normal: [..., D, 3] for up to 64 walls, such as the `geo_n` of `Scene.penetrate`.
        material_id: [..., D], or 0. A wall whose id is out of range absorbs everything.
        wall_valid: [..., D], the slots in use.
        tx_power: watts, or 1.
        isotropic: give polarizations unit length once projected across the ray. Otherwise they
            keep the weight of a short dipole.
        thin_walls: count the path inside walls as free space too, as Sionna RT does. By default a
            wall of vacuum changes nothing.
    """
    walls = (normal, material_id, wall_valid)
    antennas = (tx_polarization, rx_polarization, tx_power)
    inputs = (source, target, *walls, *antennas, active, *material_inputs(materials, frequency))
    options = (bool(isotropic), bool(thin_walls))
    operation = OPERATIONS["transmission_sequence"]
    return operation(inputs, 0, options, None, None, controls, Transmission)
