"""A map of munich against Sionna RT's, with and without gradients.

Each runs in a process of its own, whose peak memory then includes the library and the scene.
"""

import json
import re
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

sys.path += [str(Path(__file__).parents[1]), str(Path(__file__).parents[2] / "tests" / "python")]
from sionna_maps import FREQUENCY, peer_map, peer_scene, scene_file
from timing import Result

POSITION = (8.5, 21, 27)
AREA: dict[str, Any] = {"center": (0, 0, 1.5), "size": (1500, 1200), "cell_size": 5}
SAMPLES = 10**7
#: Sionna RT keeps a tape of every ray. Its time for gradients is scaled up from this many.
MOST_ON_A_TAPE = 2 * 10**6


def _ours(threads: int, depth: int, samples: int, with_gradient: bool) -> Callable[[], float]:
    import raygrad as rg

    rg.set_num_threads(threads)
    city = rg.radio.load_scene(scene_file("munich"), FREQUENCY)

    def gain(position: Any, permittivity: Any) -> Any:
        city.materials["marble"].relative_permittivity = permittivity
        return rg.radio.radio_map(
            city, position, max_depth=depth, samples=samples, **AREA
        ).path_gain

    def call() -> float:
        inputs = np.float32(POSITION), np.array(7.074, np.float32)
        if not with_gradient:
            return float(gain(*inputs).sum())
        found, pullback = rg.vjp(gain, *inputs)
        return float(pullback(np.ones_like(found))["permittivity"])

    return call


def _theirs(threads: int, depth: int, samples: int, with_gradient: bool) -> Callable[[], float]:
    import drjit as dr
    import sionna.rt as rt

    dr.set_thread_count(threads)
    scene, solver = peer_scene("munich", POSITION), rt.RadioMapSolver()
    solver.loop_mode = "evaluated" if with_gradient else "symbolic"
    marble = scene.radio_materials["marble"]

    def call() -> float:
        permittivity = dr.llvm.ad.Float(7.074)
        dr.set_grad_enabled(permittivity, with_gradient)
        marble.relative_permittivity = permittivity
        gain = peer_map(scene, samples=samples, solver=solver, max_depth=depth, **AREA).path_gain
        if not with_gradient:
            return float(gain.numpy().sum())
        dr.backward(dr.sum(gain.array))
        return float(dr.grad(permittivity)[0])

    return call


def _measure_here(library: str, *arguments: Any) -> tuple[float, float, float]:
    """The result, the best time once warm, and the process's peak memory in megabytes."""
    call, times = (_ours if library == "ours" else _theirs)(*arguments), []
    value = call()
    for _ in range(3):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    peak = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0]
    return value, min(times), int(peak) * 1024e-6


def _measure(*arguments: Any) -> list[float]:
    command = [sys.executable, __file__, json.dumps(arguments)]
    printed = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    figures: list[float] = json.loads(printed.splitlines()[-1])
    return figures


def run() -> Iterator[Result]:
    import raygrad as rg

    threads = rg.get_num_threads()
    for depth in 3, 5:
        forward = 0.0
        for with_gradient in False, True:
            samples = MOST_ON_A_TAPE if with_gradient else SAMPLES
            value, seconds, peak = _measure("ours", threads, depth, SAMPLES, with_gradient)
            theirs = _measure("theirs", threads, depth, samples, with_gradient)
            if abs(value / theirs[0] - 1) > (0.15 if with_gradient else 0.01):  # sampling error
                raise SystemExit(f"Sionna RT has {theirs[0]} at depth {depth}, and we {value}")
            title = f"munich, 1e7 rays, depth {depth}" + ", with gradients" * with_gradient
            peer = "Sionna RT" + f" from {samples:,} rays" * with_gradient
            yield Result(title, seconds, theirs[1] * SAMPLES / samples, peer, 5)
            yield Result(f"{title}, peak memory", peak, theirs[2], peer, 4, "MB")
            if with_gradient:
                yield Result(
                    f"munich, depth {depth}, backward", seconds - forward, forward, "forward", 1 / 3
                )
            forward = seconds


if __name__ == "__main__":
    print(json.dumps(_measure_here(*json.loads(sys.argv[1]))))
