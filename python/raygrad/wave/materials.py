"""What walls are made of."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING

import numpy as np

from .._arrays import Array, as_plain, place_of
from .._boundary import traceable
from .._operation import OPERATIONS
from .._record import Record
from ..frameworks import framework_of
from ..streaming import Controls

if TYPE_CHECKING:
    from typing_extensions import Unpack

#: The names of the materials in ITU-R P.2040, in the order of rg_itu_material.
ITU_MATERIALS = (
    *("vacuum", "concrete", "brick", "plasterboard", "wood", "glass", "clear_acrylic"),
    *("ceiling_board", "chipboard", "plywood", "marble", "floorboard", "vinyl_tile"),
    *("carpet_tile", "asphalt_concrete", "metal", "very_dry_ground", "medium_dry_ground"),
    "wet_ground",
)
_BY_LAYER = ("eps_r", "sigma", "mu_r", "thickness")


@dataclass(eq=False, slots=True)
class ItuProperties(Record):
    """A material's values at a frequency, from `itu_properties`."""

    eps_r: Array
    sigma: Array  #: S/m
    clamped: Array  #: the frequency was outside the material's ranges

    _continuous = ("eps_r", "sigma")


def itu_number(name: str) -> int:
    plain = str(name).lower().removeprefix("itu_")
    if plain not in ITU_MATERIALS:
        raise ValueError(
            f"no ITU material is named {name!r}; there are: {', '.join(ITU_MATERIALS)}"
        )
    return ITU_MATERIALS.index(plain)


@traceable
def itu_properties(
    names: str | Sequence[str],
    frequency: Array,
    *,
    clamp: bool = False,
    **controls: Unpack[Controls],
) -> ItuProperties:
    """The materials of ITU-R P.2040-4, differentiable in the frequency, which is in Hz.

    One name serves any array of frequencies, and one frequency a list of names. A frequency outside
    a material's ranges is an error, unless `clamp` asks for the nearest end of one.
    """
    numbers = itu_number(names) if isinstance(names, str) else list(map(itu_number, names))
    inputs = (np.array(numbers, np.int32), frequency)
    operation = OPERATIONS["itu_properties"]
    return operation(inputs, 0, (bool(clamp),), None, None, controls, ItuProperties)


def _is_constant(value: Array) -> bool:
    return value is not None and not framework_of(value) and not place_of(value, "")


def _shape_of(value: Array, name: str) -> tuple[int, ...]:
    return tuple(as_plain(value, name).shape if _is_constant(value) else value.shape)


@dataclass(eq=False, slots=True)
class Materials(Record):
    """Walls of flat layers, with vacuum on both sides. All values are differentiable.

    The first four have a value for each layer; a plain number serves all. Each layer is a material,
    unless material m has `count[m]` layers, 16 at most, from `offset[m]` on. Those are listed from
    the side that the wall's normal points to. Without `offset`, they follow one another.
    """

    eps_r: Array = 1.0  #: relative permittivity
    sigma: Array | None = None  #: S/m, or 0. Infinity is a perfect conductor
    mu_r: Array | None = None  #: relative permeability, or 1
    thickness: Array | None = None  #: meters, or infinity, which is a half-space
    _: KW_ONLY
    offset: Array | None = None
    count: Array | None = None
    gain: Array | None = None  #: for each material, a factor of its reflected amplitudes

    _continuous = (*_BY_LAYER, "gain")

    def __post_init__(self) -> None:
        given = {n: value for n in _BY_LAYER if (value := getattr(self, n)) is not None}
        layers = max((_shape_of(value, n) for n, value in given.items()), key=len, default=())
        for name in given:
            self._spread(name, layers)
        self._spread("gain", layers if self.count is None else _shape_of(self.count, "count"))
        if self.offset is None and _is_constant(self.count):
            count = np.asarray(self.count)
            self.offset = np.cumsum(count) - count

    def _spread(self, name: str, shape: tuple[int, ...]) -> None:
        """Python's numbers stay lists, so that they take on the precision of a call."""
        value = getattr(self, name)
        if _is_constant(value) and len(shape) == 1 and not _shape_of(value, name):
            setattr(self, name, [np.asarray(value).item()] * int(shape[0]))

    @classmethod
    def itu(
        cls,
        names: str | Sequence[str],
        frequency: Array,
        thickness: Array | None = None,
        *,
        offset: Array | None = None,
        count: Array | None = None,
        gain: Array | None = None,
    ) -> Materials:
        """A layer for each name. To clamp the frequency, use `itu_properties`."""
        found = itu_properties(names, frequency)
        return cls(found.eps_r, found.sigma, None, thickness, offset=offset, count=count, gain=gain)

    @classmethod
    def perfect_conductor(cls) -> Materials:
        """One material that reflects everything."""
        return cls(1.0, np.inf)


def material_inputs(materials: Materials, frequency: Array) -> tuple[Array, ...]:
    """As in rg_materials."""
    if not isinstance(materials, Materials):
        raise TypeError(f"materials must be an rg.wave.Materials, not {type(materials).__name__}")
    m = materials
    return m.eps_r, m.sigma, m.mu_r, m.thickness, m.offset, m.count, m.gain, frequency
