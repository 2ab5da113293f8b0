"""Rooms: their shape, their walls and their air."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .._arrays import INT32, Array, Dtype, host_copy, leading_precision
from .._boundary import untraced
from .._operation import OPERATIONS, all_outputs, first_output
from .._record import Record
from ..mesh import Mesh
from ..radio.arranging import shape_in
from ..scene import Scene, WedgeTopology
from ..scene.path_records import wedge_inputs
from ..scene.path_search import is_set
from ..streaming import Controls
from .bands import BANDS, spread
from .rendering import SoundPaths

_WALK_RAYS, _WALK_BOUNCES = 20_000, 20
#: Among more surfaces, sequences of them are too many to try, and rays find the paths by default.
_MOST_SURFACES, _SEARCH_RAYS = 1000, 1_000_000


@dataclass(frozen=True, slots=True)
class Air:
    """At one atmosphere. It sets the speed of sound, and absorbs as ISO 9613-1 says."""

    celsius: float = 20.0
    humidity: float = 50.0  #: relative, in percent

    def __post_init__(self) -> None:
        if not (-50 <= self.celsius <= 100 and 0 <= self.humidity <= 100):
            raise ValueError(f"celsius must be from -50 to 100 and humidity from 0 to 100: {self}")

    @property
    def sound_speed(self) -> float:
        """In m/s."""
        return 331.3 * math.sqrt(1 + self.celsius / 273.15)

    @untraced
    def loss(self, frequency: Array = BANDS) -> Array:
        """In dB per meter."""
        return OPERATIONS["air_loss"]((frequency,), 0, (self.celsius, self.humidity))[0]


@dataclass(eq=False, slots=True)
class ReverberationTimes(Record):
    """Of a diffuse field, for each band or one for all; infinite where nothing absorbs."""

    sabine: Array
    eyring: Array
    mean_free_path: Array

    _continuous = ("sabine", "eyring", "mean_free_path")


class Walls(NamedTuple):
    """As the operations take them."""

    material_id: Array | None
    absorption: Array
    scattering: Array | None
    impedance: Array | None
    air_loss: Array | None


class Search(NamedTuple):
    max_order: int
    diffraction: bool | WedgeTopology
    exhaustive: bool | None
    samples: int | None
    jitter: float
    seed: int


class _Enclosure:
    """Its attributes may be set again between calls."""

    def __init__(
        self,
        absorption: Array,
        scattering: Array | None,
        impedance: Array | None,
        material_id: Array | None,
        air: Air | None,
    ) -> None:
        if absorption is None:
            absorption = 0.2 if impedance is None else 0.0
        if not isinstance(air, Air | None):
            raise TypeError(f"air must be an rg.acoustics.Air, not {type(air).__name__}")
        self.absorption, self.scattering, self.impedance = absorption, scattering, impedance
        self.material_id, self.air = material_id, air

    @property
    def sound_speed(self) -> float:
        """In m/s."""
        return self.air.sound_speed if self.air else 343.0

    def _materials(self) -> dict[str, Array]:
        return {name: getattr(self, name) for name in Walls._fields[1:4]}

    def _walls(self, parts: int, needs_bands: bool, precision: Dtype) -> Walls:
        """`parts` counts the faces, or the sides of a box."""
        count, bands = 1, len(BANDS) if needs_bands or self.air else 1
        for name, value in self._materials().items():
            shape = () if value is None else shape_in(value, name)
            if len(shape) > 2 or shape[-1:] not in ((), (1,), (len(BANDS),)) or 0 in shape:
                raise ValueError(
                    f"{name} must be a number, 7 for the bands from 125 Hz to 8 kHz, or "
                    f"[materials, 1] or [materials, 7], not of shape {shape}"
                )
            count, bands = max((count, *shape[:-1])), max((bands, *shape[-1:]))
        material_id = self.material_id
        if material_id is None and count > 1:
            if count != parts:
                raise ValueError(f"{count} materials for {parts} faces need a material_id")
            material_id = np.arange(parts, dtype=np.int32)
        values = [spread(v, (count, bands), precision, k) for k, v in self._materials().items()]
        air_loss = self.air.loss().astype(precision) if self.air else None
        return Walls(material_id, values[0], values[1], values[2], air_loss)


class Room(_Enclosure):
    """Any triangles, whatever their winding. They need not be closed.

    Each of the first three properties is a number, 7 for the octave bands, or [materials, 1] or
    [materials, 7]; and may be a tensor.

    Args:
        geometry: an `rg.Mesh`, a list of them, or an `rg.Scene`.
        absorption: the share of the energy that a wall takes; 0.2, or 0 with an impedance.
        scattering: the share of the rest that it scatters by Lambert's law; 0.
        impedance: real, over that of air. Unless it is 0, a reflection also has the factor
            `(z cos - 1) / (z cos + 1)`.
        material_id: one for each face. Without it, there is one material, or one for each face.
        air: without it, sound travels at 343 m/s and loses nothing.
    """

    def __init__(
        self,
        geometry: Mesh | Iterable[Mesh] | Scene,
        absorption: Array | None = None,
        scattering: Array | None = None,
        *,
        impedance: Array | None = None,
        material_id: Array | None = None,
        air: Air | None = None,
    ) -> None:
        super().__init__(absorption, scattering, impedance, material_id, air)
        self.scene = geometry if isinstance(geometry, Scene) else Scene(geometry)

    @untraced
    def reverberation_times(self, inside: Array, *, seed: int = 0) -> ReverberationTimes:
        """Sabine's and Eyring's times in the space around a point, or several.

        Rays find the mean free path and how often each material is met, to about 0.5%. An opening
        absorbs. The times are differentiable in the materials.
        """
        walls = self._inputs(False, self.scene.dtype)
        return self._times(inside, walls, self.scene.dtype, _WALK_RAYS, seed)

    def _precision(self, values: Iterable[tuple[str, Array]]) -> Dtype:
        return self.scene.dtype

    def _inputs(self, needs_bands: bool, precision: Dtype) -> Walls:
        return self._walls(int(self.scene.face_offsets[-1]), needs_bands, precision)

    def _times(
        self, inside: Array, walls: Walls, precision: Dtype, rays: int, seed: int
    ) -> ReverberationTimes:
        options = (rays, seed, _WALK_BOUNCES, shape_in(walls.absorption, "absorption")[0])
        walk, inputs = OPERATIONS["diffuse_walk"], (inside, walls.material_id)
        visits = self.scene._query(walk, inputs, 0, None, first_output, options)[0]
        return _times_of((None, None, visits, *walls[1:]), self.sound_speed, precision)

    def _tail(
        self,
        inputs: tuple[Array, ...],
        options: tuple[float, ...],
        precision: Dtype,
        controls: Controls,
    ) -> Array:
        operation, inputs = OPERATIONS["late_energy"], (None, None, *inputs)
        return self.scene._query(operation, inputs, 0, controls, first_output, options)[0]

    def _is_exhaustive(self, search: Search) -> bool:
        if search.exhaustive is not None or search.samples is not None:
            return bool(search.exhaustive)
        if search.max_order < 2 or self.scene.face_offsets[-1] <= _MOST_SURFACES:
            return True
        surface = host_copy(self.scene.surfaces(), INT32, "the surfaces")
        return int((surface == np.arange(len(surface))).sum()) <= _MOST_SURFACES

    def _paths(
        self,
        ends: tuple[Array, Array],
        walls: Walls,
        search: Search,
        precision: Dtype,
        controls: Controls,
    ) -> SoundPaths:
        if search.jitter:
            raise ValueError("jitter is for a Shoebox only")
        scene = self.scene
        topology = search.diffraction if isinstance(search.diffraction, WedgeTopology) else None
        if topology is None and search.diffraction:
            topology = scene.wedge_topology(walls.material_id, boundary_edges=True)
        found = scene.find_paths(
            *ends,
            topology=topology,
            max_depth=search.max_order,
            exhaustive=self._is_exhaustive(search),
            samples=_SEARCH_RAYS if search.samples is None else search.samples,
            seed=search.seed,
            **controls,
        )
        if not is_set(found.complete):
            raise ValueError(
                f"this room has too many sequences of surfaces at max_order={search.max_order}; "
                "lower that and leave the rest to the tail, or give samples to search with rays"
            )
        ids = (found.tx, found.rx, found.interactions, found.primitives, found.wedge_ids)
        wedges = wedge_inputs(None if topology is None else scene.wedges(topology))
        operation, inputs = OPERATIONS["sound_paths"], (*ids, *ends, None, None, *wedges, *walls)
        wanted = operation.every_output & ~(0 if topology else operation.mask("quadrature"))
        values = scene._query(operation, inputs, wanted, None, all_outputs, (self.sound_speed,))[0]
        delay, amplitude, departure, arrival, quadrature = values
        return SoundPaths(
            found.tx, found.rx, delay, amplitude, departure, arrival, quadrature, None, *ids[2:4]
        )


class Shoebox(_Enclosure):
    """The box from the origin to `size`, whose image sources have a closed form.

    The other arguments are those of a `Room`, with six faces: at x = 0, x = size, y = 0, y = size,
    the floor and the ceiling.
    """

    def __init__(
        self,
        size: Array,
        absorption: Array | None = None,
        scattering: Array | None = None,
        *,
        impedance: Array | None = None,
        material_id: Array | None = None,
        air: Air | None = None,
    ) -> None:
        super().__init__(absorption, scattering, impedance, material_id, air)
        self.size = size

    @untraced
    def reverberation_times(self, inside: Array = None, *, seed: int = 0) -> ReverberationTimes:
        """Sabine's and Eyring's times, in closed form; differentiable in size and materials."""
        precision = self._precision(())
        return self._times(inside, self._inputs(False, precision), precision, 0, seed)

    def _precision(self, values: Iterable[tuple[str, Array]]) -> Dtype:
        named = (*values, ("size", self.size), *self._materials().items())
        return leading_precision((name, value) for name, value in named if value is not None)

    def _inputs(self, needs_bands: bool, precision: Dtype) -> Walls:
        return self._walls(6, needs_bands, precision)

    def _times(
        self, inside: Array, walls: Walls, precision: Dtype, rays: int, seed: int
    ) -> ReverberationTimes:
        inputs = (self.size, walls.material_id, None, *walls[1:])
        return _times_of(inputs, self.sound_speed, precision)

    def _tail(
        self,
        inputs: tuple[Array, ...],
        options: tuple[float, ...],
        precision: Dtype,
        controls: Controls,
    ) -> Array:
        operation = OPERATIONS["shoebox_late_energy"]
        return operation((self.size, *inputs), 0, options, None, precision, controls, first_output)

    def _paths(
        self,
        ends: tuple[Array, Array],
        walls: Walls,
        search: Search,
        precision: Dtype,
        controls: Controls,
    ) -> SoundPaths:
        options = (search.max_order, self.sound_speed, search.jitter, search.seed)
        source, microphone, cell, delay, amplitude, departure, arrival = OPERATIONS[
            "shoebox_paths"
        ]((self.size, *ends, *walls), 0, options, None, precision, controls, all_outputs)
        return SoundPaths(source, microphone, delay, amplitude, departure, arrival, None, cell)


def _times_of(inputs: tuple[Array, ...], speed: float, precision: Dtype) -> ReverberationTimes:
    operation = OPERATIONS["reverberation_times"]
    return operation(inputs, 0, (speed,), None, precision, None, ReverberationTimes)
