"""What the objects of a radio scene are made of."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass

import numpy as np

from .._arrays import Array, Dtype, reshaped
from ..wave import Materials, itu_properties
from ..wave.materials import ITU_MATERIALS, itu_number
from .arranging import is_constant, stacked

#: The least and greatest values, by the names that scene files use too.
RANGES = {
    "relative_permittivity": (1e-9, 1e9),
    "conductivity": (0.0, np.inf),
    "thickness": (0.0, np.inf),
    "scattering_coefficient": (0.0, 1.0),
    "xpd_coefficient": (0.0, 1.0),
}
_LOBE_RANGES = {
    "forward_share": (0.0, 1.0),
    "forward_exponent": (0, 100),
    "backward_exponent": (0, 100),
}


@dataclass(eq=False, slots=True)
class Material:
    """A wall of one layer. Any value may be a tensor, and may be replaced at any time.

    An ITU material follows the scene's frequency, except in the values that are set.
    """

    itu: str | None = None  #: one of rg.wave.ITU_MATERIALS
    _: KW_ONLY
    relative_permittivity: Array | None = None  #: by default the ITU material's, or else 1
    conductivity: Array | None = None  #: S/m, likewise or else 0. Infinity is a perfect conductor
    thickness: Array = 0.1  #: meters. Infinity is a half-space
    scattering_coefficient: Array = 0.0  #: S; a mirror reflection keeps sqrt(1 - S^2)
    xpd_coefficient: Array = 0.0  #: the share of scattered power that changes polarization
    #: The scattered lobe is `share f(forward) + (1 - share) f(backward)`, normalized, where f is
    #: `((1 + cos psi) / 2) ** exponent` about the mirror direction and about the way back. The
    #: exponents are whole numbers up to 100, and a forward one of 0 means Lambert's law.
    forward_exponent: int = 0
    backward_exponent: int = 0
    forward_share: Array = 1.0

    def __post_init__(self) -> None:
        if self.itu is not None:
            self.itu = ITU_MATERIALS[itu_number(self.itu)]
        self._check("")

    def _check(self, owner: str) -> None:
        for name, (least, most) in (RANGES | _LOBE_RANGES).items():
            value = getattr(self, name)
            if value is None or not is_constant(value):
                continue
            if np.asarray(value).dtype.kind not in "fiu" or np.size(value) != 1:
                raise TypeError(f"{owner}{name} must be one real number, not {value!r}")
            if not least <= value <= most:
                raise ValueError(f"{owner}{name} must be from {least:g} to {most:g}, not {value}")
        for name in ("forward_exponent", "backward_exponent"):
            if not isinstance(value := getattr(self, name), int | np.integer):
                raise TypeError(f"{owner}{name} must be a whole number, not {value!r}")

    def at(self, frequency: Array, *, clamp: bool = False) -> tuple[Array, Array]:
        """The relative permittivity and the conductivity at a frequency in Hz."""
        own = (self.relative_permittivity, self.conductivity)
        usual = (1.0, 0.0)
        if self.itu is not None and any(value is None for value in own):
            found = itu_properties(self.itu, frequency, clamp=clamp)
            usual = (found.eps_r, found.sigma)
        return (usual[0] if own[0] is None else own[0], usual[1] if own[1] is None else own[1])


def walls_of(
    materials: Mapping[str, Material], frequency: Array, clamp: bool, precision: Dtype
) -> Materials:
    """The arrays that the solvers take."""
    media = []
    for name, material in materials.items():
        if not isinstance(material, Material):
            raise TypeError(f"material {name!r} must be an rg.radio.Material")
        material._check(f"material {name!r}: ")
        try:
            media.append(material.at(frequency, clamp=clamp))
        except ValueError as error:
            raise ValueError(
                f"material {name!r}: {error}. The scene's clamp_frequency does the clamping"
            ) from None
    smoothness = [(1 - m.scattering_coefficient**2) ** 0.5 for m in materials.values()]
    return Materials(
        stacked([medium[0] for medium in media], precision, "relative_permittivity"),
        stacked([medium[1] for medium in media], precision, "conductivity"),
        thickness=stacked([m.thickness for m in materials.values()], precision, "thickness"),
        gain=stacked(smoothness, precision, "scattering_coefficient"),
    )


def diffuse_of(materials: Mapping[str, Material], precision: Dtype) -> Array | None:
    """[materials, 5], as the solvers take it, or None if all are smooth."""
    rows = materials.values()
    if all(is_constant(m.scattering_coefficient) and not m.scattering_coefficient for m in rows):
        return None
    columns = ("scattering_coefficient", "xpd_coefficient", *_LOBE_RANGES)
    numbers = [getattr(material, name) for material in rows for name in columns]
    return reshaped(stacked(numbers, precision, "a material's scattering"), len(rows), len(columns))
