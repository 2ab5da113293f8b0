"""Antennas and arrays of them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass

import numpy as np

from .._arrays import Array, Dtype, NumpyArray, leading_precision, reshaped, shape_of
from .._complex import as_complex, as_pairs
from .._operation import OPERATIONS
from .._record import Parts, Record
from .arranging import joined, shape_in

#: The names of the antenna patterns, in the order of rg_antenna_pattern.
PATTERNS = ("iso", "dipole", "hw_dipole", "tr38901")
_SLANTS = {"v": [0.0], "h": [math.pi / 2], "vh": [0.0, math.pi / 2]}
_SLANTS["cross"] = [-math.pi / 4, math.pi / 4]


@dataclass(eq=False, slots=True)
class AntennaArray(Record):
    """Elements with one pattern, each with an antenna for every slant.

    Antenna `slant * elements + element` is that slant of that element. Positions, slants and a
    measured pattern may be tensors.
    """

    positions: Array = ((0.0, 0.0, 0.0),)  #: [elements, 3] in wavelengths, in the device's frame
    _: KW_ONLY
    #: One of PATTERNS, or a complex table [zeniths, azimuths, 2] of the field along theta-hat and
    #: phi-hat. Zeniths run from 0 to pi, and azimuths from 0 to one step short of 2 pi.
    pattern: str | Array = "iso"
    polarization: str | Array = "V"  #: "V", "H", "VH", "cross", or slants in radians
    polarization_model: int = 2  #: of 3GPP TR 38.901

    _continuous = ("positions",)

    def __post_init__(self) -> None:
        len(self)

    def _parts(self) -> Parts:
        either = (self.pattern, self.polarization)
        arrays = [None if isinstance(value, str) else value for value in either]
        names = [value if isinstance(value, str) else None for value in either]
        return (self.positions, *arrays), (self.polarization_model, *names)

    def _become(self, parts: Parts) -> None:
        (self.positions, table, slants), (self.polarization_model, pattern, polarization) = parts
        self.pattern = table if pattern is None else pattern
        self.polarization = slants if polarization is None else polarization

    def __len__(self) -> int:
        """The number of antennas."""
        shape = shape_in(self.positions, "positions")
        if len(shape) != 2 or shape[1] != 3 or not shape[0]:
            raise ValueError(f"positions must have shape (elements, 3), not {shape}")
        if self.polarization_model not in (1, 2):
            raise ValueError(f"polarization_model must be 1 or 2, not {self.polarization_model!r}")
        if not isinstance(self.pattern, str):
            self._table()
        elif self.pattern.lower() not in PATTERNS:
            raise ValueError(f"no pattern is named {self.pattern!r}; there are {PATTERNS}")
        return shape[0] * shape_of(self._slants())[0]

    def _slants(self) -> Array:
        """[slants, 1]"""
        slants = self.polarization
        if isinstance(slants, str):
            if slants.lower() not in _SLANTS:
                raise ValueError(f"polarization must be V, H, VH, cross or angles, not {slants!r}")
            slants = _SLANTS[slants.lower()]
        shape = shape_in(slants, "polarization")
        if len(shape) > 1 or 0 in shape:
            raise ValueError(f"polarization must be one angle or a list, not of shape {shape}")
        return reshaped(
            slants if hasattr(slants, "shape") else np.array(slants), math.prod(shape), 1
        )

    def _table(self) -> Array:
        """[zeniths, azimuths, 2, 2]"""
        pairs = as_pairs(self.pattern, "pattern")
        shape = shape_of(pairs)
        if len(shape) != 4 or shape[0] < 2 or not shape[1] or shape[2] != 2:
            raise ValueError(
                f"a measured pattern has shape (2 or more zeniths, azimuths, 2), not {shape[:-1]}"
            )
        return pairs

    def fields(self, directions: Array, orientation: Array = (0.0, 0.0, 0.0)) -> Array:
        """[N, antennas, 2] complex: along theta-hat and phi-hat of [N, 3] directions.

        Their squares add up to the gain, and they hold the phase of each element's position.
        """
        precision = leading_precision([("directions", directions)])
        turn = reshaped(joined([(orientation, (3,))], precision, "orientation"), 1, 3)
        device = np.zeros(shape_in(directions, "directions")[:1], np.int32)
        return antenna_fields([self], np.zeros(1, int), turn, directions, device, precision)


class PlanarArray(AntennaArray):
    """A centered grid in the device's y-z plane, with spacings in wavelengths.

    Element `row + column * rows` counts rows down from the top, and columns toward +y.
    """

    __slots__ = ()

    def __init__(
        self,
        rows: int = 1,
        columns: int = 1,
        vertical_spacing: float = 0.5,
        horizontal_spacing: float = 0.5,
        *,
        pattern: str | Array = "iso",
        polarization: str | Array = "V",
        polarization_model: int = 2,
    ) -> None:
        if rows % 1 or columns % 1 or min(rows, columns) < 1 or rows * columns > 1 << 20:
            raise ValueError(f"an array has from 1 to 2^20 whole elements, not {rows} by {columns}")
        column, row = np.divmod(np.arange(rows * columns), rows)
        y = (column - (columns - 1) / 2) * horizontal_spacing
        z = ((rows - 1) / 2 - row) * vertical_spacing
        super().__init__(
            np.column_stack([0 * y, y, z]),
            pattern=pattern,
            polarization=polarization,
            polarization_model=polarization_model,
        )


def antenna_offsets(arrays: Sequence[AntennaArray], precision: Dtype) -> Array:
    """[antennas of all the arrays, 3] in wavelengths."""
    shapes = [(shape_of(a._slants())[0], *shape_in(a.positions, "positions")) for a in arrays]
    parts = [(array.positions, shape) for array, shape in zip(arrays, shapes, strict=True)]
    return reshaped(joined(parts, precision, "positions"), sum(map(len, arrays)), 3)


def antenna_fields(
    arrays: Sequence[AntennaArray],
    array_of_device: NumpyArray,
    orientation: Array,
    directions: Array,
    device: Array,
    precision: Dtype,
    antenna_of_device: NumpyArray | None = None,
) -> Array:
    """[paths, antennas of the largest array, 2], with zeros where a device has fewer.

    With `antenna_of_device`, each device is that one antenna of its array, at its own center.
    """
    counts = np.array([len(array) for array in arrays], np.int32)
    slants, kinds = [], []
    tables: list[tuple[Array, tuple[int, ...]]] = []
    for array, count in zip(arrays, counts, strict=True):
        angles = array._slants()
        grid = (shape_of(angles)[0], count // shape_of(angles)[0])
        slants.append((angles, grid))
        if isinstance(array.pattern, str):
            kinds.append((PATTERNS.index(array.pattern.lower()), array.polarization_model))
        else:
            kinds.append((len(PATTERNS) + len(tables), array.polarization_model))
            tables.append((table := array._table(), shape_of(table)))
    sizes = {shape[:2] for _, shape in tables} or {(2, 1)}
    if len(sizes) > 1:
        raise ValueError(f"measured patterns at one end must have one size, not {sorted(sizes)}")
    zeniths, azimuths = sizes.pop()
    entries = None
    if tables:
        rows = len(tables) * zeniths * azimuths
        entries = as_complex(reshaped(joined(tables, precision, "pattern"), rows, 2, 2))
    spans = np.column_stack([np.cumsum(counts) - counts, counts])[array_of_device]
    if antenna_of_device is None:
        offsets, slots = antenna_offsets(arrays, precision), int(counts.max(initial=1))
    else:
        offsets, slots = np.zeros((counts.sum(), 3), precision), 1
        spans[:, 0] += antenna_of_device
    inputs = (
        *(directions, device, orientation, spans),
        np.repeat(np.array(kinds, np.int32).reshape(-1, 2), counts, 0),
        *(offsets, joined(slants, precision, "polarization"), entries),
    )
    return OPERATIONS["antenna_fields"](inputs, 0, (slots, zeniths, azimuths), None, precision)[0]
