"""Transmitters and receivers."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import TypeAlias

import numpy as np

from .._arrays import FLOAT64, Array, Dtype, NumpyArray, host_copy, reshaped
from .antennas import AntennaArray, antenna_fields, antenna_offsets
from .arranging import chosen_rows, is_constant, joined, shape_in
from .steps import direction_angles, element_positions


@dataclass(eq=False, slots=True)
class Device:
    """With [N, 3] positions it stands for N devices, whose other values may have N rows too."""

    position: Array
    _: KW_ONLY
    array: AntennaArray = field(default_factory=AntennaArray)
    #: (alpha, beta, gamma) in radians: Rz(alpha) Ry(beta) Rx(gamma). Unturned, it looks along +x
    orientation: Array = (0.0, 0.0, 0.0)
    velocity: Array = (0.0, 0.0, 0.0)  #: m/s

    def look_at(self, target: Array) -> None:
        """Sets the orientation to face a point, without roll. This has no derivative."""
        here = host_copy(self.position, FLOAT64, "position")
        way = host_copy(target, FLOAT64, "target") - here
        if not (np.isfinite(way).all() and way.any(-1).all()):
            raise ValueError("target must be finite, and differ from the position")
        theta, phi = direction_angles(way)
        self.orientation = np.stack([phi, theta - math.pi / 2, 0 * phi], -1)


@dataclass(eq=False, slots=True)
class Transmitter(Device):
    """A source of waves. All its numbers may be tensors."""

    _: KW_ONLY
    power_dbm: Array = 44.0

    @property
    def power(self) -> Array:
        """In watts."""
        level = np.asarray(self.power_dbm) if is_constant(self.power_dbm) else self.power_dbm
        return 10 ** ((level - 30) / 10)


@dataclass(eq=False, slots=True)
class Receiver(Device):
    """Where waves are measured. All its numbers may be tensors."""


#: One device, a list of them, or the positions of devices with one isotropic, vertical antenna.
Devices: TypeAlias = Device | Sequence[Device] | Array


class DeviceSet:
    """The devices at one end of all links, as arrays with a row for each."""

    def __init__(self, given: Devices, kind: type[Device], precision: Dtype) -> None:
        name = kind.__name__.lower()
        is_list = isinstance(given, list | tuple) and any(isinstance(d, Device) for d in given)
        listed: Array = given if is_list else [given]
        self.devices = [d if isinstance(d, Device) else kind(d) for d in listed]
        self._counts, self._precision, self._name = [], precision, name
        for device in self.devices:
            if not isinstance(device, kind):
                raise TypeError(f"{name}s must be {kind.__name__}s, not {type(device).__name__}s")
            if not isinstance(device.array, AntennaArray):
                raise TypeError(f"a {name}'s array must be an rg.radio.AntennaArray")
            shape = shape_in(device.position, f"a {name}'s position")
            if len(shape) > 2 or shape[-1:] != (3,):
                raise ValueError(f"a {name}'s position must have shape (3,) or (N, 3), not {shape}")
            self._counts.append(math.prod(shape[:-1]))
        self.count = sum(self._counts)
        self.position, self.velocity = self._rows("position"), self._rows("velocity")
        self.orientation = self._rows("orientation")

    def _rows(self, what: str) -> Array:
        name = f"a {self._name}'s {what}"
        parts = [
            (getattr(d, what), (n, 3)) for d, n in zip(self.devices, self._counts, strict=True)
        ]
        for value, _ in parts:
            if (shape := shape_in(value, name))[-1:] != (3,):
                raise ValueError(f"{name} must have three numbers, not the shape {shape}")
        rows = reshaped(joined(parts, self._precision, name), self.count, 3)
        if is_constant(rows) and not np.isfinite(rows).all():
            raise ValueError(f"{name} is not finite")
        return rows

    def powers(self) -> Array:
        """[count] in watts, of transmitters."""
        pairs = zip(self.devices, self._counts, strict=True)
        parts = [(d.power, (n,)) for d, n in pairs if isinstance(d, Transmitter)]
        return joined(parts, self._precision, "power_dbm")

    def _arrays(self) -> tuple[list[AntennaArray], NumpyArray]:
        """The distinct arrays, and which one each device has."""
        numbers: dict[AntennaArray, int] = {}
        own = [numbers.setdefault(d.array, len(numbers)) for d in self.devices]
        return list(numbers), np.repeat(own, self._counts)

    def fields(self, directions: Array, device: Array) -> Array:
        """[paths, antennas, 2]: of these devices, along directions that point away from them."""
        return antenna_fields(
            *self._arrays(), self.orientation, directions, device, self._precision
        )


class AntennaSet:
    """Every antenna of some devices, as a device of its own."""

    def __init__(self, devices: DeviceSet, frequency: Array) -> None:
        self._precision = precision = devices._precision
        self._arrays, array_of_device = devices._arrays()
        sizes = np.array([len(array) for array in self._arrays])
        self.sizes = own = sizes[array_of_device]
        self.device = np.repeat(np.arange(devices.count, dtype=np.int32), own)
        self.count = len(self.device)
        self.antenna = (np.arange(self.count) - (np.cumsum(own) - own)[self.device]).astype(
            np.int32
        )
        self._array = array_of_device[self.device]
        rows = (np.cumsum(sizes) - sizes)[self._array] + self.antenna
        offsets = chosen_rows(antenna_offsets(self._arrays, precision), rows, precision)
        poses = (devices.position, devices.orientation)
        self.position = element_positions(self.device, offsets, *poses, frequency)
        self.center, self._orientation, self.velocity = (
            chosen_rows(values, self.device, precision) for values in (*poses, devices.velocity)
        )

    def fields(self, directions: Array, antenna: Array) -> Array:
        """[paths, 1, 2]"""
        arrays = (self._arrays, self._array, self._orientation)
        return antenna_fields(*arrays, directions, antenna, self._precision, self.antenna)
