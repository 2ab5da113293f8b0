"""Coverage: what each cell of a surface receives from each transmitter."""

from __future__ import annotations

import copy
import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from .._arrays import INT32, Array, Dtype, NumpyArray, host_copy, reshaped, shape_of
from .._boundary import untraced
from .._complex import as_complex, as_pairs
from ..mesh import Mesh
from ..scene import CellGains, MapSource, WedgeTopology
from ..streaming import Controls
from .antennas import PATTERNS, AntennaArray
from .arranging import is_constant, joined, placed
from .coverage import RadioMap
from .devices import Devices, DeviceSet, Receiver, Transmitter
from .links import paths
from .map_surfaces import Rectangle, Triangles
from .scene import Scene, SceneObject, unused_name
from .steps import combine_maps, precoded_power

if TYPE_CHECKING:
    from concurrent.futures import Executor

_BOLTZMANN = 1.380649e-23
_SOLVED_CELLS = 1 << 14  # at a time
_BOTH_POLARIZATIONS = AntennaArray(polarization="VH")


def _row(values: Array, index: int, precision: Dtype) -> Array:
    """Flat."""
    if is_constant(values):
        return values[index].ravel()
    width = math.prod(shape_of(values)[1:])
    return placed(values, np.arange(width, dtype=np.int32) + index * width, None, precision)


def _end_to_end(parts: Sequence[Array], precision: Dtype) -> Array:
    """Flat. Tensors are joined by halves, since each join copies the whole."""
    if all(map(is_constant, parts)):
        return np.concatenate([part.ravel() for part in parts])
    if len(parts) == 1:
        return reshaped(parts[0], math.prod(shape_of(parts[0])))
    middle = len(parts) // 2
    halves = [_end_to_end(half, precision) for half in (parts[:middle], parts[middle:])]
    return joined([(half, shape_of(half)) for half in halves], precision, "path_gain")


def _weights(precoding: Array | None, sizes: Sequence[int], precision: Dtype) -> list[Array]:
    """For each transmitter, flat pairs."""
    if precoding is None:
        return [np.tile([size**-0.5, 0.0], size) for size in sizes]
    if isinstance(precoding, list | tuple) and not all(map(np.isscalar, precoding)):
        vectors = [as_pairs(vector, "precoding") for vector in precoding]
    elif len(shape := shape_of(pairs := as_pairs(precoding, "precoding"))) == 3:
        vectors = [reshaped(_row(pairs, k, precision), *shape[1:]) for k in range(shape[0])]
    else:
        vectors = [pairs] * len(sizes)
    if len(vectors) != len(sizes):
        raise ValueError(f"precoding has {len(vectors)} vectors for {len(sizes)} transmitters")
    for number, (vector, size) in enumerate(zip(vectors, sizes, strict=True)):
        if (given := shape_of(vector)[:-1]) != (size,):
            raise ValueError(
                f"transmitter {number} has {size} antennas, but its precoding has shape {given}"
            )
        if is_constant(vector) and not np.isfinite(vector).all():
            raise ValueError("precoding is not finite")
    return vectors


def _map_source(tx: Transmitter, weights: Array) -> MapSource:
    array, slants = tx.array, shape_of(tx.array._slants())[0]
    is_measured = not isinstance(array.pattern, str)
    return MapSource(
        reshaped(tx.position, 1, 3),
        orientation=reshaped(tx.orientation, 1, 3),
        elements=array.positions,
        slants=reshaped(array._slants(), slants),
        precoding=as_complex(reshaped(weights, slants, len(array) // slants, 2)),
        table=array.pattern if is_measured else None,
        pattern=0 if is_measured else PATTERNS.index(array.pattern.lower()),
        polarization_model=array.polarization_model,
    )


def _with_cells(scene: Scene, surface: Mesh) -> Scene:
    """A copy that ends with the surface's faces."""
    whole = copy.copy(scene)
    whole._precision, whole.materials = scene.geometry.dtype, dict(scene.materials)
    material = next((item.material for item in scene.objects.values()), None)
    cells = SceneObject(surface, material or whole._key_of("vacuum", ""))
    whole.objects = scene.objects | {unused_name("cells", scene.objects): cells}
    return whole


def _sampled_maps(
    scene: Scene,
    surface: Rectangle | Triangles,
    sources: Sequence[MapSource],
    options: dict[str, Any],
    controls: Controls,
) -> list[CellGains]:
    whole = _with_cells(scene, surface.mesh) if isinstance(surface, Triangles) else scene
    geometry, cells, walls = whole.geometry, surface.cells(), (scene.frequency, *whole.walls())
    diffuse = whole.diffuse() if options.pop("diffuse") else None
    topology, wedges = options.pop("diffraction"), None
    if topology and options["max_depth"]:
        if not isinstance(topology, WedgeTopology):
            topology = scene.geometry.wedge_topology(scene.walls()[1])
        wedges = scene.geometry.wedges(topology)
    shared = {name: options[name] for name in ("transmission", "samples", "seed")}
    maps = []
    for source in sources:
        found = geometry.radio_map_rays(source, cells, *walls, diffuse, **options, **controls)
        if wedges is not None:
            bent = geometry.radio_map_edges(source, cells, wedges, *walls, **shared, **controls)
            found = CellGains(
                combine_maps(found.path_gain, bent.path_gain),
                combine_maps(found.standard_error, bent.standard_error, in_quadrature=True),
            )
        maps.append(found)
    return maps


def _solved_gains(
    scene: Scene,
    tx: Transmitter,
    weights: Array,
    centers: NumpyArray,
    is_coherent: bool,
    options: dict[str, Any],
) -> Array:
    found = paths(scene, tx, Receiver(centers, array=_BOTH_POLARIZATIONS), **options)
    a, cell = found.a, host_copy(found.rx, INT32, "rx")
    if is_coherent:
        a, cell = found.cfr([0.0], normalize_delays=False), np.arange(len(centers), dtype=np.int32)
    rows = as_complex(reshaped(as_pairs(a, "a"), 2 * len(cell), len(tx.array), 2))
    precoding = as_complex(reshaped(weights, len(tx.array), 2))
    return precoded_power(rows, cell.repeat(2), precoding, len(centers))


def _solved_maps(
    scene: Scene,
    centers: NumpyArray,
    beams: Sequence[tuple[Transmitter, Array]],
    is_coherent: bool,
    options: dict[str, Any],
    controls: Controls,
) -> list[Array]:
    """Blocks of cells, by transmitter. A link's paths do not depend on the others in its block."""
    executor = controls.get("executor")
    blocks = np.array_split(centers, math.ceil(len(centers) / _SOLVED_CELLS))
    jobs = [(scene, *beam, block, is_coherent, options) for beam in beams for block in blocks]
    futures = [executor.submit(_solved_gains, *job) for job in jobs] if executor else []
    results: Any = (f.result() for f in futures) if executor else (_solved_gains(*j) for j in jobs)
    if controls.get("progress"):
        from tqdm import tqdm

        results = tqdm(results, "radio_map", len(jobs), unit="block")
    try:
        return list(results)
    finally:
        for future in futures:
            future.cancel()


def _refuse_tensors(scene: Scene, beams: Sequence[tuple[Transmitter, Array]]) -> None:
    """Workers could return no derivatives, and would drop them in silence."""
    values = [scene.frequency, scene.diffuse(), *scene.walls()[0]._parts()[0]]
    values += [v for item in scene.objects.values() for v in (item.mesh.vertices, item.transform)]
    for tx, weights in beams:
        values += [weights, tx.position, tx.orientation, *tx.array._parts()[0]]
    if not all(map(is_constant, values)):
        raise ValueError("a noise-free map on an executor takes NumPy arrays only, and no tensors")


@untraced
def radio_map(
    scene: Scene,
    transmitters: Devices,
    *,
    cell_size: Array = 10.0,
    height: float = 1.5,
    center: Array | None = None,
    size: Array | None = None,
    orientation: Array | None = None,
    surface: Mesh | None = None,
    precoding: Array | None = None,
    max_depth: int = 3,
    line_of_sight: bool = True,
    reflection: bool = True,
    transmission: bool = True,
    diffuse: bool = False,
    diffraction: bool | WedgeTopology = False,
    samples: int = 1_000_000,
    seed: int = 0,
    noise_free: bool = False,
    coherent: bool = False,
    bandwidth: float = 1e6,
    temperature: float = 293.0,
    executor: Executor | None = None,
    progress: bool = False,
) -> RadioMap:
    """Each cell's mean of the paths' summed power, for a dual-polarized isotropic receiver.

    It is differentiable in every tensor of the scene and the transmitters, and in `precoding`.
    Memory does not grow with the samples.

    Args:
        cell_size, size: in meters; one number, or one each for columns and rows. The size is the
            scene's extent by default, and grows to whole cells.
        center: of the rectangle; by default the scene's, at z = `height`.
        orientation: as a device's. Unturned, columns run along x and rows along y.
        surface: a mesh with a cell for each face, instead of a rectangle. It blocks nothing.
        precoding: complex weights of the antennas, used as they are: one vector, or one for each
            transmitter. By default they are equal, and their squares add up to 1.
        diffuse: trace the power that rough materials scatter.
        diffraction: add the paths that meet one wedge, of the scene's or of these.
        samples: rays for each transmitter, and with diffraction as many again.
        noise_free: solve `rg.radio.paths` at the cells' centers instead of sampling the cells.
        coherent: there, add the paths' fields instead of their powers.
        bandwidth, temperature: in Hz and kelvins, for the thermal noise in the SINR.
        executor: a `concurrent.futures.Executor` to share the work. It gives no derivatives.
    """
    if not isinstance(scene, Scene):
        raise TypeError(f"scene must be an rg.radio.Scene, not {type(scene).__name__}")
    if coherent and not noise_free:
        raise ValueError("a coherent map needs noise_free=True")
    if not (0 <= bandwidth < math.inf and 0 <= temperature < math.inf):
        raise ValueError("bandwidth and temperature must be finite, and not negative")
    if surface is not None and any(value is not None for value in (center, size, orientation)):
        raise ValueError("give either a surface, or a rectangle's center, size and orientation")
    if executor is not None and not hasattr(executor, "shutdown"):
        raise TypeError("executor must be a concurrent.futures.Executor")
    precision = scene.geometry.dtype
    devices = DeviceSet(transmitters, Transmitter, precision)
    if not devices.count:
        raise ValueError("a map needs a transmitter")
    cells: Rectangle | Triangles = (
        Rectangle.covering(scene, cell_size, height, center, size, orientation)
        if surface is None
        else Triangles.of(surface)
    )
    arrays, array_of_device = devices._arrays()
    singles = [
        Transmitter(
            _row(devices.position, k, precision),
            orientation=_row(devices.orientation, k, precision),
            array=arrays[own],
        )
        for k, own in enumerate(array_of_device)
    ]
    weights = _weights(precoding, [len(tx.array) for tx in singles], precision)
    beams, power = list(zip(singles, weights, strict=True)), devices.powers()
    options = {
        **{"line_of_sight": line_of_sight, "reflection": reflection, "transmission": transmission},
        **{"diffuse": diffuse, "diffraction": diffraction},
        **{"max_depth": max_depth, "samples": samples, "seed": seed},
    }
    controls = (
        Controls(executor=executor, progress=progress) if executor or progress else Controls()
    )
    shape = (devices.count, *cells.shape)
    if noise_free:
        if executor:
            _refuse_tensors(scene, beams)
        centers = cells.centers().reshape(-1, 3)
        gains = _solved_maps(scene, centers, beams, coherent, options, controls)
        errors = [np.zeros(shape, precision)]
    else:
        sources = [_map_source(*beam) for beam in beams]
        maps = _sampled_maps(scene, cells, sources, options, controls)
        gains, errors = [m.path_gain for m in maps], [m.standard_error for m in maps]
    return RadioMap(
        reshaped(_end_to_end(gains, precision), *shape),
        reshaped(_end_to_end(errors, precision), *shape),
        _BOLTZMANN * temperature * bandwidth,
        cells,
        power,
        devices.position,
        scene,
    )
