"""Radii of point clouds beside SciPy's neighbors, splat files beside plyfile, and peak memory."""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import workloads
from plyfile import PlyData, PlyElement
from scipy.spatial import cKDTree
from timing import Result, best_time

import raygrad as rg

MILLION = 1_000_000
_time = partial(best_time, seconds=0.2, least=2)

_PEAK = """
import contextlib, sys
from raygrad.cli import main
def peak(): return int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) * 1024
with contextlib.redirect_stdout(None):
    main(["flame", "-q", "-n", "1e7", "--layout", "compact", "-o", sys.argv[1]])
print(peak() / 1e7)
"""


def _radii(name: str, points: np.ndarray) -> Result:
    """SciPy gets the distinct points for nothing, and only finds their neighbors."""
    distinct = np.unique(points.view("V12")).view(np.float32).reshape(-1, 3)
    np.random.default_rng(0).shuffle(distinct.view("V12"))

    def neighbors() -> np.ndarray:
        return cKDTree(distinct).query(distinct, [2, 9], workers=rg.get_num_threads())[0]

    assert np.isclose(rg.points.spacing(points), np.median(neighbors()[:, 0]), rtol=1e-2)
    ours = _time(partial(rg.points.radii, points))
    target = 3 if len(points) == MILLION else None
    return Result(f"Radii, {len(points):,} points {name}", ours, _time(neighbors), "SciPy", target)


def _files(folder: Path) -> Iterator[Result]:
    random = np.random.default_rng(0)
    splats = rg.points.Splats(*(random.random((MILLION, *row)) for row in ((3,), (3,), (), ())))
    path = folder / "splats.ply"

    def read() -> list[np.ndarray]:
        rows = PlyData.read(path)["vertex"].data
        tables = {
            group: np.column_stack([rows[name] for name in names])
            for group in (("x", "y", "z"), "f_dc", "f_rest", "opacity", "scale", "rot")
            if (names := [name for name in rows.dtype.names if name.startswith(group)])
        }
        colors, opacity, scales = tables["f_dc"], tables["opacity"], tables["scale"]
        return [0.5 + 0.28209479 * colors, 1 / (1 + np.exp(-opacity)), np.exp(scales)]

    def write(dtype: np.dtype) -> None:
        rows = np.zeros(MILLION, dtype)
        for k, axis in enumerate("xyz"):
            rows[axis], rows[f"scale_{k}"] = splats.positions[:, k], np.log(splats.scales)
            rows[f"f_dc_{k}"] = (splats.colors[:, k] - 0.5) / 0.28209479
        opacity = splats.opacity.clip(1e-6, 1 - 1e-6)
        rows["opacity"], rows["rot_0"] = np.log(opacity / (1 - opacity)), 1
        PlyData([PlyElement.describe(rows, "vertex")]).write(folder / "theirs.ply")

    for layout in ("full", "compact"):
        ours = _time(partial(splats.save, path, layout))
        theirs = _time(partial(write, PlyData.read(path)["vertex"].data.dtype))
        yield Result(f"Save a million splats, {layout}", ours, theirs, "plyfile")
        assert np.allclose(rg.io.load_splats(path).colors, read()[0], atol=1e-6)
        ours = _time(partial(rg.io.load_splats, path))
        yield Result(f"Load a million splats, {layout}", ours, _time(read), "plyfile")
    if sys.platform == "linux":
        peak = float(subprocess.check_output([sys.executable, "-c", _PEAK, path]))
        task = "raygrad flame, ten million points: peak of the process"
        yield Result(task, peak, 100, "the limit", 1, "B/point")


def run() -> Iterator[Result]:
    fractal = rg.flame.points(rg.flame.preset("tetrahedron"), MILLION).positions
    yield _radii("of a fractal", fractal[:1000])
    yield _radii("of a fractal", fractal)
    yield _radii("on a scan", rg.mesh.sample_surface(workloads.bunny(), MILLION).points)
    yield _radii("in a volume", np.random.default_rng(0).standard_normal((MILLION, 3), np.float32))
    with tempfile.TemporaryDirectory() as folder:
        yield from _files(Path(folder))
