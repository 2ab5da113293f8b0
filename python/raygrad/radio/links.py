"""The paths of radio links, and their channels."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from .._arrays import FLOAT64, INT32, Array, NumpyArray, host_copy, reshaped, shape_of
from .._boundary import untraced
from .._complex import as_complex, as_pairs
from .._record import Record
from ..scene import TracedPaths, WedgeTopology
from ..streaming import Controls
from .devices import AntennaSet, Devices, DeviceSet, Receiver, Transmitter
from .padding import Links
from .scene import Scene
from .steps import baseband, couple_antennas, direction_angles, normalize_links, sum_channel

if TYPE_CHECKING:
    from typing_extensions import Unpack


_End = DeviceSet | AntennaSet
_Counts = list[int | list[int]]  # for each end, its devices, or each one's antennas


class ImpulseResponse(NamedTuple):
    """The coefficients and delays of every link, from `Paths.cir`."""

    a: Array  #: [rx, rx antenna, tx, tx antenna, path, time] complex, at baseband; padded with 0
    tau: Array  #: [rx, tx, path] in seconds, or with the antennas' axes as well; padded with -1


@dataclass(eq=False, slots=True)
class PaddedPaths(Record):
    """Paths in Sionna RT's shapes: [rx, tx, path] unless noted. Ids are padded with -1.

    Without synthetic arrays, those three axes are the five of `a` throughout.
    """

    a: Array  #: [rx, rx antenna, tx, tx antenna, path] complex
    tau: Array  #: padded with -1; the other reals with 0
    theta_t: Array
    phi_t: Array
    theta_r: Array
    phi_r: Array
    doppler: Array
    vertices: Array  #: [depth, rx, tx, path, 3]
    valid: NumpyArray
    interactions: NumpyArray  #: [depth, rx, tx, path] of rg.Interaction, padded with 0
    objects: NumpyArray  #: likewise, positions in the scene's `objects`
    primitives: NumpyArray  #: likewise, faces of those objects

    _continuous = ("a", "tau", "theta_t", "phi_t", "theta_r", "phi_r", "doppler", "vertices")


class _Setup(NamedTuple):
    scene: Scene
    transmitters: Devices
    receivers: Devices
    thin_walls: bool
    transmission: bool
    synthetic_array: bool
    faces: list[NumpyArray]  # of each object
    face_offsets: NumpyArray


@dataclass(eq=False, slots=True)
class Paths:
    """A row for each path, by transmitter, receiver and then delay. See `rg.TracedPaths`.

    Without synthetic arrays a path joins two antennas, and each end's antenna follows that end in
    the order.
    """

    #: [paths, rx antennas, tx antennas] complex, without the carrier's phase. A device with fewer
    #: antennas than others has zeros. Without synthetic arrays it is [paths, 1, 1].
    a: Array
    tau: Array
    tx: Array
    rx: Array
    tx_antenna: Array | None  #: None with synthetic arrays
    rx_antenna: Array | None
    doppler: Array
    departure: Array
    arrival: Array
    interactions: Array
    primitives: Array  #: faces of the scene's `geometry`
    vertices: Array
    complete: Array  #: false if an exhaustive search was cut short
    frequency: Array
    _traced: TracedPaths = field(repr=False)
    _links: Links = field(repr=False)
    _counts: _Counts = field(repr=False)
    _setup: _Setup = field(repr=False)

    def __len__(self) -> int:
        return shape_of(self.tau)[0]

    @untraced
    def evaluate(self, transmitters: Devices = None, receivers: Devices = None) -> Paths:
        """The same paths, for the scene and devices as they are now, or for as many other devices.

        Nothing is traced: paths keep their faces and order, and nothing blocks them.
        """
        setup = self._setup
        faces = [item.mesh.faces for item in setup.scene.objects.values()]
        if len(faces) != len(setup.faces) or not all(
            now is then or np.array_equal(now, then)
            for now, then in zip(faces, setup.faces, strict=True)
        ):
            raise ValueError("the scene's faces have changed; find the paths again")
        setup = setup._replace(
            transmitters=setup.transmitters if transmitters is None else transmitters,
            receivers=setup.receivers if receivers is None else receivers,
        )
        tx, rx = _ends(setup)
        if (now := _counts(tx, rx)) != self._counts:
            raise ValueError(f"these paths join {_in_words(self._counts)}, not {_in_words(now)}")
        scene = setup.scene
        traced = scene.geometry.evaluate_paths(
            self._traced,
            tx.position,
            rx.position,
            scene.frequency,
            *scene.walls(),
            diffuse=None if self._traced.patches is None else scene.diffuse(),
            tx_velocity=tx.velocity,
            rx_velocity=rx.velocity,
            shape_velocity=scene.velocities(),
            thin_walls=setup.thin_walls,
            transmission=setup.transmission,
        )
        return _with_antennas(traced, tx, rx, setup)

    @untraced
    def padded(self) -> PaddedPaths:
        """The same values, with as many slots for each link as the fullest one needs."""
        links, traced = self._links, self._traced
        angles = (*direction_angles(self.departure), *direction_angles(self.arrival))
        index = links.slots()
        kinds, faces = (
            host_copy(v, INT32, "ids") for v in (traced.interactions, traced.primitives)
        )
        starts = self._setup.face_offsets
        objects = np.searchsorted(starts, faces, "right") - 1
        own_faces = np.where(faces < 0, -1, faces - starts[objects])

        def by_depth(ids: NumpyArray, fill: int) -> NumpyArray:
            spare = np.full((1, ids.shape[1]), fill)
            return np.moveaxis(np.concatenate([ids, spare])[index], -1, 0).astype(np.int32)

        return PaddedPaths(
            links.padded_coefficients(self.a, *self._antennas, ()),
            links.padded(self.tau, -1.0),
            links.padded(angles[0]),
            links.padded(angles[1]),
            links.padded(angles[2]),
            links.padded(angles[3]),
            links.padded(self.doppler),
            links.padded_vertices(self.vertices),
            index >= 0,
            by_depth(kinds, 0),
            by_depth(objects, -1),
            by_depth(own_faces, -1),
        )

    @untraced
    def cir(
        self,
        *,
        sampling_frequency: float = 1.0,
        time_steps: int = 1,
        normalize_delays: bool = True,
        reverse_direction: bool = False,
    ) -> ImpulseResponse:
        """Each path's `a exp(j 2 pi (doppler t - frequency tau))`, at each time step t.

        Args:
            normalize_delays: measure `tau` from each link's first path, in the phase too.
            reverse_direction: put the transmitter's axes before the receiver's.
        """
        a, delay = self._baseband(sampling_frequency, time_steps, normalize_delays)
        links = self._links._replace(reversed=reverse_direction)
        padded = links.padded_coefficients(a, *self._antennas, (int(time_steps),))
        return ImpulseResponse(padded, links.padded(delay, -1.0))

    @untraced
    def cfr(
        self,
        frequencies: Array,
        *,
        sampling_frequency: float = 1.0,
        time_steps: int = 1,
        normalize_delays: bool = True,
        normalize: bool = False,
        reverse_direction: bool = False,
    ) -> Array:
        """[rx, rx antenna, tx, tx antenna, time, frequency] complex: the frequency response.

        `frequencies` are offsets from the carrier in Hz, and have no derivative. `normalize` gives
        each link a mean squared modulus of 1. The rest is as in `cir`.
        """
        points = host_copy(frequencies, FLOAT64, "frequencies")
        if points.ndim != 1 or not np.isfinite(points).all():
            raise ValueError("frequencies must be a list of finite numbers")
        shifted = self._baseband(sampling_frequency, time_steps, normalize_delays)
        energy = len(points) if normalize else 0
        return self._summed(shifted, points, 0, int(time_steps), energy, reverse_direction)

    @untraced
    def taps(
        self,
        bandwidth: float,
        l_min: int,
        l_max: int,
        *,
        sampling_frequency: float | None = None,
        time_steps: int = 1,
        normalize_delays: bool = True,
        normalize: bool = False,
        reverse_direction: bool = False,
    ) -> Array:
        """[rx, rx antenna, tx, tx antenna, time, tap] complex, from tap `l_min` to `l_max`.

        Each path adds `sinc(l - bandwidth tau)` times its value in `cir`. The sampling frequency
        is the bandwidth by default. `normalize` gives a link's taps a mean total energy of 1.
        """
        if not bandwidth > 0:
            raise ValueError(f"bandwidth must be positive, not {bandwidth}")
        if l_min % 1 or l_max % 1 or not 0 <= l_max - l_min < 1 << 20:
            raise ValueError(f"there must be 1 to 2^20 whole taps, not {l_min} to {l_max}")
        rate = bandwidth if sampling_frequency is None else sampling_frequency
        shifted = self._baseband(rate, time_steps, normalize_delays)
        points, steps = np.arange(l_min, l_max + 1.0), int(time_steps)
        return self._summed(shifted, points, bandwidth, steps, bool(normalize), reverse_direction)

    @property
    def _antennas(self) -> tuple[int, int]:
        return shape_of(self.a)[1], shape_of(self.a)[2]

    def _baseband(self, rate: float, steps: int, is_relative: bool) -> tuple[Array, Array]:
        if not rate > 0:
            raise ValueError(f"sampling_frequency must be positive, not {rate}")
        a = _reshaped_complex(self.a, len(self), math.prod(self._antennas))
        first = self._links.first_paths(self.tau) if is_relative else None
        waves = (a, self.tau, self.doppler, self.frequency)
        return baseband(*waves, first, time_steps=steps, interval=1 / rate)

    def _summed(
        self,
        shifted: tuple[Array, Array],
        points: NumpyArray,
        bandwidth: float,
        steps: int,
        energy: float,
        reverse: bool,
    ) -> Array:
        """With `energy`, that is the mean over a link's antennas and times of a response's."""
        links = self._links
        (sources, targets), (rows, columns) = links.ends, self._antennas
        response = sum_channel(
            *(*shifted, links.offsets, points, (targets, rows, sources, columns)),
            bandwidth=bandwidth,
            reverse_direction=reverse,
        )
        tx, rx = zip(links[:2], links.antennas or (columns, rows), strict=True)
        shape = (*tx, *rx, steps) if reverse else (*rx, *tx, steps)
        if energy:
            numbers = np.arange(shape[0] * shape[2], dtype=np.int32)
            link = np.broadcast_to(numbers.reshape(shape[0], 1, shape[2], 1, 1), shape).ravel()
            total = np.full(len(numbers), float(energy * shape[1] * shape[3] * steps))
            response = normalize_links(response, link, total)
        return _reshaped_complex(response, *shape, len(points))


def _reshaped_complex(array: Array, *shape: int) -> Array:
    """Some kinds of array hold complex numbers as pairs."""
    return as_complex(reshaped(as_pairs(array, "a"), *shape, 2))


def _ends(setup: _Setup) -> tuple[_End, _End]:
    precision, frequency = setup.scene.geometry.dtype, setup.scene.frequency
    tx = DeviceSet(setup.transmitters, Transmitter, precision)
    rx = DeviceSet(setup.receivers, Receiver, precision)
    if setup.synthetic_array:
        return tx, rx
    return AntennaSet(tx, frequency), AntennaSet(rx, frequency)


def _counts(*ends: _End) -> _Counts:
    return [end.count if isinstance(end, DeviceSet) else end.sizes.tolist() for end in ends]


def _in_words(counts: _Counts) -> str:
    tx, rx = (n if isinstance(n, int) else f"{sum(n)} antennas of {len(n)}" for n in counts)
    return f"{tx} transmitters and {rx} receivers"


def _linked(traced: TracedPaths, tx: _End, rx: _End) -> tuple[Links, tuple[Array, ...]]:
    """With each path's transmitter and receiver, and then their antennas."""
    if isinstance(tx, DeviceSet) or isinstance(rx, DeviceSet):
        links = Links.of(traced.tx, traced.rx, (tx.count, rx.count))
        return links, (traced.tx, traced.rx, None, None)
    sources, targets = (host_copy(ids, INT32, "ids") for ids in (traced.tx, traced.rx))
    ids = tx.device[sources], rx.device[targets], tx.antenna[sources], rx.antenna[targets]
    most = int(tx.sizes.max(initial=1)), int(rx.sizes.max(initial=1))
    ends = ids[0] * most[0] + ids[2], ids[1] * most[1] + ids[3]
    return Links.of(*ends, (len(tx.sizes), len(rx.sizes)), most), ids


def _with_antennas(traced: TracedPaths, tx: _End, rx: _End, setup: _Setup) -> Paths:
    fields = rx.fields(traced.arrival, traced.rx), tx.fields(traced.departure, traced.tx)
    a = couple_antennas(traced.transfer, *fields)
    links, (transmitter, receiver, tx_antenna, rx_antenna) = _linked(traced, tx, rx)
    return Paths(
        _reshaped_complex(a, *shape_of(fields[0])[:2], shape_of(fields[1])[1]),
        traced.tau,
        transmitter,
        receiver,
        tx_antenna,
        rx_antenna,
        traced.doppler,
        traced.departure,
        traced.arrival,
        traced.interactions,
        traced.primitives,
        traced.vertices,
        traced.complete,
        setup.scene.frequency,
        traced,
        links,
        _counts(tx, rx),
        setup,
    )


@untraced
def paths(
    scene: Scene,
    transmitters: Devices,
    receivers: Devices,
    *,
    max_depth: int = 3,
    line_of_sight: bool = True,
    reflection: bool = True,
    transmission: bool = True,
    diffraction: bool | WedgeTopology = False,
    diffraction_order: int = 1,
    diffraction_lit_region: bool = True,
    edge_diffraction: bool = False,
    diffuse: bool = False,
    diffuse_samples: int = 1000,
    solids: bool | Iterable[str] = False,
    synthetic_array: bool = True,
    samples: int = 1_000_000,
    seed: int = 0,
    exhaustive: bool = False,
    max_sequences: int = 1 << 24,
    thin_walls: bool = False,
    **controls: Unpack[Controls],
) -> Paths:
    """The paths from every transmitter to every receiver.

    Each end is a device, a list of them, or plain positions. Results are differentiable in every
    tensor of the scene and devices. The other options are those of `rg.Scene.trace_paths`.

    Args:
        edge_diffraction: with `diffraction=True`, the free edges of sheets diffract too.
        diffuse: materials with a `scattering_coefficient` may scatter a path, once.
        solids: the objects that are filled with their material: names, or True for all that are
            closed. A path passes each as one slab, from where it enters to where it leaves.
        synthetic_array: trace between the arrays' centers, and give each element the phase of a
            plane wave. Otherwise each pair of antennas has paths of its own.
    """
    if not isinstance(scene, Scene):
        raise TypeError(f"scene must be an rg.radio.Scene, not {type(scene).__name__}")
    geometry, faces = scene.geometry, [item.mesh.faces for item in scene.objects.values()]
    switches = (thin_walls, transmission, synthetic_array)
    setup = _Setup(scene, transmitters, receivers, *switches, faces, geometry.face_offsets)
    tx, rx = _ends(setup)
    centers = [end.center if isinstance(end, AntennaSet) else end.position for end in (tx, rx)]
    walls, material_id = scene.walls()
    if edge_diffraction:
        if isinstance(diffraction, WedgeTopology) or not diffraction:
            raise ValueError("edge_diffraction needs diffraction=True")
        diffraction = geometry.wedge_topology(material_id, boundary_edges=True)
    traced = geometry.trace_paths(
        tx.position,
        rx.position,
        scene.frequency,
        walls,
        material_id,
        max_depth=max_depth,
        line_of_sight=line_of_sight,
        reflection=reflection,
        transmission=transmission,
        diffraction=diffraction,
        diffraction_order=diffraction_order,
        diffraction_lit_region=diffraction_lit_region,
        solid_id=scene.solid_ids(solids),
        diffuse=scene.diffuse() if diffuse else None,
        diffuse_samples=diffuse_samples,
        centers=(centers[0], centers[1]),
        samples=samples,
        seed=seed,
        exhaustive=exhaustive,
        max_sequences=max_sequences,
        tx_velocity=tx.velocity,
        rx_velocity=rx.velocity,
        shape_velocity=scene.velocities(),
        thin_walls=thin_walls,
        **controls,
    )
    return _with_antennas(traced, tx, rx, setup)
