"""Ten million triangles and a hundred million rays: time, and memory that follows the mesh.

Each size runs in a process of its own, so that its peak memory can be read.
"""

import re
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import workloads
from timing import Result

import raygrad as rg

CHUNK = 1_000_000


def _peak_bytes() -> int:
    """Of this process alone; `ru_maxrss` starts from the parent's."""
    return 1024 * int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0])


def _measure(cells: int, chunks: int) -> tuple[float, ...]:
    ray = workloads.random_rays(rg.shapes.box(0.2), CHUNK)
    ray.origins[:, 0] += 1  # inside the tube, so every ray must hit
    rg.Scene(rg.shapes.torus()).intersect(ray, flags=rg.RayFlags.NONE)
    before = _peak_bytes()
    mesh = rg.shapes.torus(cells, 5 * cells)
    start = time.perf_counter()
    scene = rg.Scene(mesh)
    scene.build()
    building, tracing = time.perf_counter() - start, 0.0
    for _ in range(chunks):
        ray.directions = np.roll(ray.directions, 1, axis=0)
        start = time.perf_counter()
        hit = scene.intersect(ray, flags=rg.RayFlags.NONE)
        tracing += time.perf_counter() - start
        if not hit.valid.all():
            raise SystemExit("a ray escaped from a closed mesh")
    peak = _peak_bytes() - before
    return building, tracing, peak / len(mesh.faces)


def run() -> Iterator[Result]:
    small, large = (
        list(map(float, subprocess.check_output([sys.executable, __file__, *size]).split()))
        for size in (("316", "10"), ("1000", "100"))
    )
    peer = "a tenth of the size, times ten"
    yield Result("NumPy, 10M triangles: build", large[0], 10 * small[0], peer)
    yield Result("NumPy, 10M triangles: 100M rays", large[1], 10 * small[1], peer)
    peer = "a tenth of the size"
    yield Result("NumPy, 10M triangles: peak per triangle", large[2], small[2], peer, 0.8, "B")


if __name__ == "__main__":
    print(*_measure(*map(int, sys.argv[1:])))
