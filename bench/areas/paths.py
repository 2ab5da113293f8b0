"""The path solver in munich against Sionna RT's, whose paths it must all find, and in a room."""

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


def _evaluation(name: str, scene: rg.Scene, paths: rg.PathIds, *arguments: Any) -> Iterator[Result]:
    def evaluate(transmitters: Any, receivers: Any, materials: rg.wave.Materials) -> Any:
        return scene.evaluate_paths(paths, transmitters, receivers, FREQUENCY, materials).transfer

    transfer, pullback = rg.vjp(evaluate, *arguments)
    forward, backward = (
        best_time(lambda: evaluate(*arguments)),
        best_time(lambda: pullback(transfer)),
    )
    yield Result(f"{name}, {len(transfer):,} paths, backward", backward, forward, "forward", 1 / 3)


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


def run() -> Iterator[Result]:
    import drjit

    shared = SharedScene("munich")
    drjit.set_thread_count(rg.get_num_threads())
    yield from _against_sionna(shared, [[45, 90, 1.5]])
    yield from _against_sionna(shared, [[45, 90, 1.5]], diffraction=True)
    yield from _against_sionna(shared, street_receivers(shared.scene, MOST_FOR_SIONNA))
    for count in 1, 3000:
        yield from _room(count)
