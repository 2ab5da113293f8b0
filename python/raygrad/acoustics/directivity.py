"""How the gain of a source or microphone depends on direction."""

from __future__ import annotations

from dataclasses import dataclass

from .._arrays import Array, Dtype, reshaped
from ..radio.arranging import shape_in
from .bands import BANDS, spread

#: The share `p` of each named pattern p + (1 - p) cos.
PATTERNS = {
    "omni": 1.0,
    "subcardioid": 0.75,
    "cardioid": 0.5,
    "hypercardioid": 0.25,
    "figure_eight": 0.0,
}


@dataclass(eq=False, slots=True)
class Directivity:
    """A gain of `p + (1 - p) cos` of the angle from a device's x axis, times that of `table`."""

    pattern: str | Array = "omni"  #: a name in `PATTERNS`, or p: one for all devices or for each
    #: [3] or [devices, 3]: Rz(alpha) Ry(beta) Rx(gamma). So alpha is the azimuth that it faces,
    #: and a positive beta tilts it down.
    orientation: Array = (0.0, 0.0, 0.0)
    #: [zeniths, azimuths] or [zeniths, azimuths, 7], in a device's frame and interpolated linearly.
    #: Zeniths run from 0 to pi, and azimuths from 0 to one step short of 2 pi.
    table: Array | None = None

    def _table_shape(self) -> tuple[int, ...]:
        shape = () if self.table is None else shape_in(self.table, "table")
        if self.table is not None and (len(shape) < 2 or shape[2:] not in ((), (len(BANDS),))):
            raise ValueError(f"table must be [zeniths, azimuths] or [..., 7], not {shape}")
        return shape

    def _has_bands(self) -> bool:
        return len(self._table_shape()) == 3

    def _inputs(self, devices: int, bands: int, precision: Dtype) -> tuple[Array, Array, Array]:
        omni, table, shape = self.pattern, self.table, self._table_shape()
        if isinstance(omni, str):
            if omni not in PATTERNS:
                raise ValueError(f"pattern must be one of {', '.join(PATTERNS)}, not {omni!r}")
            omni = PATTERNS[omni]
        if len(shape) == 2:
            table = reshaped(spread(table, shape, precision, "table"), *shape, 1)
        return (
            spread(self.orientation, (devices, 3), precision, "orientation"),
            spread(omni, (devices,), precision, "pattern"),
            spread(table, (*shape[:2], bands), precision, "table"),
        )
