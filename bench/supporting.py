"""Everything besides ray casting against a peer: each beside the plain way to do it."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import trimesh
import workloads
from timing import Result, best_time

import raygrad as rg


def _scene_passes() -> Iterator[Result]:
    """These have no peer, so they are set against our own forward call."""
    mesh = workloads.bunny()
    scene, ray = rg.Scene(mesh), workloads.random_rays(mesh, 1 << 20)
    forward = best_time(lambda: scene.intersect(ray))
    hit, pullback = rg.vjp(scene.intersect, ray)
    doubles = rg.Scene(mesh.with_vertices(mesh.vertices.astype(np.float64)))
    double_ray = rg.Ray(ray.origins.astype(np.float64), ray.directions.astype(np.float64))
    placed = rg.Scene(rg.Mesh(mesh.vertices, mesh.faces, to_world=np.diag([1, 1, 1.001, 1])))
    for task, call in {
        "VJP of t, p and n": lambda: pullback(t=hit.t, p=hit.p, n=hit.n),
        "forward and JVP": lambda: rg.jvp(
            scene.intersect, ray, tangents={"vertices": mesh.vertices}
        ),
        "spawn": lambda: scene.spawn(hit, ray.directions),
        "float64": lambda: doubles.intersect(double_ray),
        "with a transform": lambda: placed.intersect(ray),
    }.items():
        yield Result(f"NumPy, scan, random rays: {task}", best_time(call), forward, "our intersect")


def _edges(mesh: rg.Mesh) -> Result:
    def plain() -> np.ndarray:
        sides = np.sort(trimesh.geometry.faces_to_edges(mesh.faces), axis=1)
        return sides[trimesh.grouping.unique_rows(sides)[0]]

    assert len(plain()) == len(mesh.edges)
    ours = best_time(lambda: rg.mesh.build_edge_topology(mesh.faces))
    return Result(f"NumPy, {len(mesh.faces):,} faces: edges", ours, best_time(plain), "trimesh")


def _camera() -> Result:
    camera = rg.Camera.look_at((3, 1, 2), (0, 0, 0), size=(1024, 1024), dtype=np.float32)

    def plain() -> np.ndarray:
        line = (np.arange(1024, dtype=np.float32) + 0.5 - 512) / camera.intrinsics[0]
        local = np.stack(np.broadcast_arrays(line, line[:, None], np.float32(1)), axis=-1)
        world = local @ camera.pose[:3, :3].T
        return world / np.linalg.norm(world, axis=-1, keepdims=True)

    assert np.allclose(plain(), camera.rays().directions, atol=1e-6)
    return Result("NumPy, 1024x1024 camera rays", best_time(camera.rays), best_time(plain), "NumPy")


def _files(mesh: rg.Mesh, folder: Path) -> Iterator[Result]:
    for suffix in ("obj", "ply", "stl", "off", "glb"):
        path = folder / f"mesh.{suffix}"
        mesh.save(path)
        loaders = (partial(rg.load_mesh, path), partial(trimesh.load_mesh, path, process=False))
        assert all(len(load().faces) == len(mesh.faces) for load in loaders)
        yield Result(
            f"{len(mesh.faces):,} faces: load {suffix}", *map(best_time, loaders), "trimesh"
        )


def _fit(folder: Path) -> Result:
    times = []
    for steps in ("250", "1"):
        start = time.perf_counter()
        command = [sys.executable, "-m", "raygrad", "fit", "--quiet", "--steps", steps]
        subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
        times.append(time.perf_counter() - start)
    return Result("Command line: raygrad fit", *times, "the same with one step")


def _import() -> Result:
    code = "import numpy, timeit; print(timeit.timeit('import raygrad', number=1))"
    best = min(float(subprocess.check_output([sys.executable, "-c", code])) for _ in range(5))
    return Result("import raygrad, after NumPy", best, 0.03, "the limit", 1)


def run() -> Iterator[Result]:
    yield _import()
    yield from _scene_passes()
    for mesh in (rg.shapes.icosphere(2), workloads.bunny(), workloads.bunny(2)):
        yield _edges(mesh)
    yield _camera()
    with tempfile.TemporaryDirectory() as folder:
        yield from _files(workloads.bunny(1), Path(folder))
        yield _fit(Path(folder))
