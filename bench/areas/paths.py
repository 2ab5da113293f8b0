"""The path solver in munich, where it must find what Sionna RT and DiffeRT do, and in a room."""

import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from timing import Result, best_time

import raygrad as rg

sys.path.append(str(Path(__file__).parents[2] / "tests" / "python"))
from sionna_paths import FREQUENCY, SharedScene, partners, street_receivers

TRANSMITTER = [8.5, 21, 27]
#: Sionna tests every ray against every receiver, so its time for more is scaled up from this many.
MOST_FOR_SIONNA = 100


def _once_warm(call: Callable[[], Any]) -> tuple[Any, float]:
    call()
    start = time.perf_counter()
    return call(), time.perf_counter() - start


def _against_sionna(shared: SharedScene, receivers: Any, **options: bool) -> Iterator[Result]:
    shared.place(TRANSMITTER, receivers)
    theirs, seconds = _once_warm(lambda: shared.theirs(**options))
    found = shared.ours(**options)
    missed = int(np.sum(partners(theirs, found) < 0))
    if missed and not options:
        raise SystemExit(f"{missed} of Sionna RT's paths were not found")
    title = f"munich, {len(receivers)} receivers" + ", diffraction" * bool(options)
    ours = best_time(lambda: shared.ours(**options), least=3)
    peer = (
        f"Sionna RT ({len(theirs.tau)} paths, of which we lack {missed}; we have {len(found.tau)})"
    )
    yield Result(title, ours, seconds, peer, None if options else 5)
    if len(receivers) == MOST_FOR_SIONNA and not options:
        shared.ends = shared.ends[0], street_receivers(shared.scene, 10_000)
        many = best_time(shared.ours, least=3)
        yield Result("munich, 10,000 receivers", many, seconds, "Sionna RT for only 100", 5)


def _against_differt(shared: SharedScene, receivers: Any) -> Iterator[Result]:
    """Its default search, for reflections. It holds every candidate for every receiver, and so has
    no room for 10,000 of those."""
    import jax.numpy as jnp
    from differt.geometry import Mesh, Scene

    whole, ends = shared.scene.global_geometry(), (np.float32(TRANSMITTER), np.float32(receivers))
    mesh = Mesh(vertices=jnp.array(whole.vertices), triangles=jnp.array(whole.faces))
    peer = Scene(transmitters=jnp.array(ends[0]), receivers=jnp.array(ends[1]), mesh=mesh)

    def trace() -> Any:
        paths = peer.trace_paths([0, 1, 2, 3])
        paths.mask.block_until_ready()
        return paths

    theirs, seconds = _once_warm(trace)
    rx, slot = np.nonzero(np.asarray(theirs.mask))
    lengths = np.linalg.norm(np.diff(np.asarray(theirs.vertices)[rx, slot], axis=1), axis=2).sum(1)
    shared.ends = ends
    found = shared.ours(transmission=False)
    same = (rx[:, None] == found.rx) & (abs(lengths[:, None] - found.tau * 299792458) < 0.01)
    missed = int(np.sum(~same.any(axis=1)))
    ours = best_time(lambda: shared.ours(transmission=False), least=3)
    name = f"DiffeRT ({len(rx)} paths, of which we lack {missed}; we have {len(found.tau)})"
    yield Result(f"munich, {len(ends[1])} receivers, reflections", ours, seconds, name, 5)


def _scattering(shared: SharedScene) -> Iterator[Result]:
    shared.place(TRANSMITTER, [[45, 90, 1.5]])
    for item in shared.peer.objects.values():
        item.radio_material.scattering_coefficient = 0.3
    theirs, seconds = _once_warm(lambda: shared.theirs(diffuse_reflection=True))
    rough = np.tile(np.float32([0.3, 0, 1, 0, 0]), (len(shared.peer.objects), 1))
    shared.materials.gain = np.sqrt(1 - rough[:, 0] ** 2)
    options = {"diffuse": rough}
    ours = best_time(lambda: shared.ours(**options), least=3)
    gains = [
        10 * np.log10(np.sum(abs(paths.transfer[(paths.interactions == 2).any(axis=1)]) ** 2))
        for paths in (theirs, shared.ours(**options))
    ]
    peer = "Sionna RT (scattered gain {:.1f} dB; ours {:.1f})".format(*gains)
    yield Result("munich, 1 receiver, diffuse", ours, seconds, peer)


def _evaluation(
    name: str, scene: rg.Scene, paths: rg.PathIds, *arguments: Any, **options: Any
) -> Iterator[Result]:
    def evaluate(transmitters: Any, receivers: Any, materials: rg.wave.Materials) -> Any:
        ends = transmitters, receivers
        return scene.evaluate_paths(paths, *ends, FREQUENCY, materials, **options).transfer

    transfer, pullback = rg.vjp(evaluate, *arguments)
    forward, backward = (
        best_time(lambda: evaluate(*arguments)),
        best_time(lambda: pullback(transfer)),
    )
    yield Result(f"{name}, {len(transfer):,} paths, backward", backward, forward, "forward", 1 / 3)


def _over_wedges(shared: SharedScene) -> Iterator[Result]:
    scene, ends = shared.scene, (np.float32(TRANSMITTER), street_receivers(shared.scene, 100))
    paths = scene.find_paths(*ends, topology=scene.wedge_topology(), samples=100_000)
    walls = {"material_id": shared.material_id}
    yield from _evaluation(
        "munich with diffraction", scene, paths, *ends, shared.materials, **walls
    )


def _room(count: int) -> Iterator[Result]:
    scene, source = rg.Scene(rg.shapes.box((6, 4, 3))), np.float32([-1, 1.1, 0.2])
    receivers = np.random.default_rng(0).uniform(-1.4, 1.4, (count, 3)).astype(np.float32)
    paths = scene.find_paths(source, receivers, exhaustive=True)
    if len(paths.tx) != 63 * count:
        raise SystemExit("the room lacks some of its images")
    every = best_time(lambda: scene.find_paths(source, receivers, exhaustive=True), least=3)
    rays = best_time(lambda: scene.find_paths(source, receivers), least=3)
    yield Result(f"room, {count:,} receivers, exhaustive", every, rays, "our rays")
    walls = rg.wave.Materials.itu("concrete", np.float32(FREQUENCY), 0.2)
    yield from _evaluation("room", scene, paths, source, receivers, walls)
    if count == 1:
        lambert = np.float32([[0.3, 0, 1, 0, 0]])
        paths = scene.find_paths(source, receivers, diffuse=lambert, exhaustive=True)
        yield from _evaluation(
            "rough room", scene, paths, source, receivers, walls, diffuse=lambert
        )


def run() -> Iterator[Result]:
    import drjit

    shared = SharedScene("munich")
    drjit.set_thread_count(rg.get_num_threads())
    yield from _against_sionna(shared, [[45, 90, 1.5]])
    yield from _against_sionna(shared, [[45, 90, 1.5]], diffraction=True)
    yield from _against_sionna(shared, street_receivers(shared.scene, MOST_FOR_SIONNA))
    for receivers in [[45, 90, 1.5]], street_receivers(shared.scene, MOST_FOR_SIONNA):
        yield from _against_differt(shared, receivers)
    yield from _over_wedges(shared)
    yield from _scattering(shared)
    for count in 1, 3000:
        yield from _room(count)
