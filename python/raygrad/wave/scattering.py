"""The mean power and the coherent field that rough surfaces scatter from a source to a target.

Everything here is differentiable in every real input but the quadrature's nodes. Arrays have a row
for each path, or one for all. Polarizations are projected across their rays, and with `isotropic`
then normalized. A row that is inactive, is not finite or has a leg of no length is not `valid`.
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
from .scattering_tables import ScatteringTables, table_inputs

if TYPE_CHECKING:
    from typing_extensions import Unpack

_VERTICAL = (0.0, 0.0, 1.0)


@dataclass(eq=False, slots=True)
class RoughSamples(Record):
    """Points on two-sided rough surfaces. Vectors are [..., 3], of any length."""

    position: Array
    normal: Array
    area: Array | None = None  #: that each stands for, or 1
    slot: Array | None = None  #: its table, or -1 for none; needed if there are several
    tangent: Array | None = None  #: at azimuth 0; by default x, or y if the normal is near x

    _continuous = ("position", "normal", "area", "tangent")


@dataclass(eq=False, slots=True)
class RoughPatches(Record):
    """Triangles, small against the Fresnel zone, that a height map displaces along their winding
    normals. Without a map they are flat."""

    corners: Array  #: [..., 3, 3]
    uv: Array | None = None  #: [..., 3, 2]; u runs along a row of the map, from 0 to 1
    heights: Array | None = None  #: [H, W] meters at texel centers, bilinear and clamped
    #: [Q, 3]: the weights of corners 1 and 2, and a share of the area; or 16 by 16 Gauss nodes.
    nodes: Array | None = None

    _continuous = ("corners", "uv", "heights")


@dataclass(eq=False, slots=True)
class Mirrors(Record):
    """Up to 8 specular reflections, in the order of travel. Their points are taken as given."""

    points: Array  #: [..., B, 3]
    normals: Array  #: [..., B, 3]
    material_id: Array  #: [..., B]; an id out of range absorbs
    depth: Array | None = None  #: [...], the slots in use, or all

    _continuous = ("points", "normals")


@dataclass(eq=False, slots=True)
class ScatteredPower(Record):
    """The mean power of paths by way of rough samples."""

    gain: Array  #: zero behind the surface
    amplitude: Array  #: its square root
    length: Array  #: of the whole path; infinity for an inert row
    keep: Array  #: gain > threshold
    valid: Array

    _continuous = ("gain", "amplitude", "length")


@dataclass(eq=False, slots=True)
class ScatteredField(Record):
    """Multiply values by `wavelength / 4 pi` for fields. A patch between its legs is inert."""

    integral: Array  #: complex, of `e^(j q . (x + h m))` over the patch
    row_value: Array  #: complex, with the carrier's phase
    path_gain: Array  #: its squared modulus
    total: Array  #: the sum of all rows' values
    valid: Array
    mean_phasor: Array  #: the integral over the area, with its phase counted from the centroid

    _continuous = ("integral", "row_value", "path_gain", "total", "mean_phasor")


def _sample_inputs(
    tables: ScatteringTables, samples: RoughSamples, active: Array | None
) -> tuple[Array, ...]:
    if not isinstance(samples, RoughSamples):
        raise TypeError(f"samples must be an rg.wave.RoughSamples, not {type(samples).__name__}")
    s = samples
    return *table_inputs(tables), active, s.slot, s.position, s.normal, s.tangent, s.area


def _patch_inputs(patches: RoughPatches) -> tuple[Array, ...]:
    if not isinstance(patches, RoughPatches):
        raise TypeError(f"patches must be an rg.wave.RoughPatches, not {type(patches).__name__}")
    return patches.corners, patches.uv, patches.heights, patches.nodes


def _chain_inputs(chain: Mirrors | None, name: str) -> tuple[Array, ...]:
    if chain is None:
        return (None,) * 4
    if not isinstance(chain, Mirrors):
        raise TypeError(f"{name} must be an rg.wave.Mirrors, not {type(chain).__name__}")
    return chain.points, chain.normals, chain.material_id, chain.depth


@traceable
def scattering_ensemble(
    tables: ScatteringTables,
    samples: RoughSamples,
    source: Array,
    target: Array,
    frequency: Array | None = None,
    active: Array | None = None,
    *,
    tx_polarization: Array | None = None,
    rx_polarization: Array = _VERTICAL,
    incident_power: Array | None = None,
    scale: Array | None = None,
    isotropic: bool = False,
    threshold: float = 0.0,
    **controls: Unpack[Controls],
) -> ScatteredPower:
    """The mean power by way of each sample, without cross-polar terms.

    `gain = scale area (f_TE a_TE g_TE + f_TM a_TM g_TM) cos_in cos_out / (r1 r2)^2`, where `a` and
    `g` are the two polarizations' squared components along s and p.

    Args:
        frequency: in Hz; it makes `scale` `(wavelength / 4 pi)^2`, and so `gain` a path gain.
        tx_polarization: along z by default.
        incident_power: [..., 2], `a_TE` and `a_TM`, in place of `tx_polarization`.
        scale: [...], in place of `frequency`.
    """
    if tx_polarization is None and incident_power is None:
        tx_polarization = _VERTICAL
    ends = (source, target, tx_polarization, rx_polarization)
    inputs = (*_sample_inputs(tables, samples, active), scale, *ends, incident_power, frequency)
    options = (bool(isotropic), threshold)
    operation = OPERATIONS["scattering_ensemble"]
    return operation(inputs, 0, options, None, None, controls, ScatteredPower)


@traceable
def chain_ensemble(
    tables: ScatteringTables,
    samples: RoughSamples,
    source: Array,
    target: Array,
    frequency: Array,
    materials: Materials,
    before: Mirrors | None = None,
    after: Mirrors | None = None,
    active: Array | None = None,
    *,
    tx_polarization: Array = _VERTICAL,
    rx_polarization: Array = _VERTICAL,
    scale: Array | None = None,
    isotropic: bool = False,
    threshold: float = 0.0,
    **controls: Unpack[Controls],
) -> ScatteredPower:
    """As `scattering_ensemble`, with reflections before and after the sample.

    `r1` and `r2` are then unfolded lengths. `scale` replaces `(wavelength / 4 pi)^2`.
    """
    inputs = (
        *_sample_inputs(tables, samples, active),
        *(scale, source, target, tx_polarization, rx_polarization),
        *_chain_inputs(before, "before"),
        *_chain_inputs(after, "after"),
        *material_inputs(materials, frequency),
    )
    options = (bool(isotropic), threshold)
    return OPERATIONS["chain_ensemble"](inputs, 0, options, None, None, controls, ScatteredPower)


@traceable
def patch_integral(
    patches: RoughPatches,
    source: Array,
    target: Array,
    frequency: Array,
    r_te: Array = -1.0,
    r_tm: Array = 1.0,
    active: Array | None = None,
    *,
    tx_polarization: Array = _VERTICAL,
    rx_polarization: Array = _VERTICAL,
    spreading: Array | None = None,
    isotropic: bool = False,
    **controls: Unpack[Controls],
) -> ScatteredField:
    """One realization of a rough surface's field, as a phase screen in Kirchhoff's approximation.

    Args:
        r_te, r_tm: [...] complex, as from `layer_stack`; by default a perfect conductor's. They
            act on the facet that mirrors the source's leg into the target's.
        spreading: [...], in place of `1 / (r1 r2)`.
    """
    ends = (source, target, tx_polarization, rx_polarization)
    inputs = (*_patch_inputs(patches), active, spreading, *ends, r_te, r_tm, frequency)
    options = (bool(isotropic),)
    return OPERATIONS["patch_integral"](inputs, 0, options, None, None, controls, ScatteredField)


@traceable
def chain_realization(
    patches: RoughPatches,
    source: Array,
    target: Array,
    frequency: Array,
    materials: Materials,
    material_id: Array = 0,
    before: Mirrors | None = None,
    after: Mirrors | None = None,
    active: Array | None = None,
    *,
    tx_polarization: Array = _VERTICAL,
    rx_polarization: Array = _VERTICAL,
    spreading: Array | None = None,
    cos_spec: Array | None = None,
    isotropic: bool = False,
    **controls: Unpack[Controls],
) -> ScatteredField:
    """As `patch_integral`, with reflections before and after each patch's centroid.

    Args:
        material_id: [...], the patch's own, whose layers are listed from its winding normal's side.
        cos_spec: [...], the cosine at which it reflects; by default that on the mirroring facet.
    """
    inputs = (
        *_patch_inputs(patches),
        *(active, spreading, source, target, tx_polarization, rx_polarization),
        *(material_id, cos_spec),
        *_chain_inputs(before, "before"),
        *_chain_inputs(after, "after"),
        *material_inputs(materials, frequency),
    )
    options = (bool(isotropic),)
    return OPERATIONS["chain_realization"](inputs, 0, options, None, None, controls, ScatteredField)
