"""Awkward geometry at two sizes. With ten times the faces, a job on all of them may take 25 times
as long, and a fixed number of queries 5 times."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import open3d
import workloads
from timing import Result, best_time

import raygrad as rg

QUERIES, SIZES = 10_000, (20_000, 200_000)
Job = Callable[[], Any]


def _turned(vertices: np.ndarray, faces: np.ndarray) -> rg.Mesh:
    """No face lines up with an axis."""
    turn = rg.animate.rodrigues(np.array([0.3, 0.5, 0.2]))
    return rg.Mesh((vertices @ turn).astype(np.float32), faces)


def _shaft(faces: int) -> rg.Mesh:
    """A CAD cylinder: slivers along its side, and a fan at each end."""
    count = faces // 4
    k, ring = np.arange(count), np.exp(2j * np.pi * np.arange(count) / count)
    rims = [np.stack([ring.real, ring.imag, k * 0 + z], 1) for z in (-2, 2)]
    vertices, n, hub = (
        np.vstack([*rims, [[0, 0, -2], [0, 0, 2]]]),
        (k + 1) % count,
        k * 0 + 2 * count,
    )
    sides = [
        (k, n, n + count),
        (k, n + count, k + count),
        (hub, n, k),
        (hub + 1, k + count, n + count),
    ]
    return _turned(vertices, np.vstack([np.stack(own, 1) for own in sides]))


def _ball(faces: int) -> rg.Mesh:
    return workloads.bumpy_ball(*[max(round((faces / 2) ** 0.5), 3)] * 2)


def _hall(faces: int) -> rg.Mesh:
    return workloads.joined(_ball(faces), rg.shapes.box((2000.0, 1000.0, 300.0)))


def _clusters(faces: int) -> rg.Mesh:
    """Scans of very different sizes, far apart."""
    ball, random = _ball(faces // 20), np.random.default_rng(0)
    places = zip(np.geomspace(1e-2, 1, 20), random.uniform(-50, 50, (20, 3)), strict=True)
    return workloads.joined(
        *(_turned(size * ball.vertices + at, ball.faces) for size, at in places)
    )


def _instanced(count: int) -> rg.Scene:
    scene = rg.Scene(_ball(200))
    places = np.random.default_rng(0).uniform(-2, 2, (count, 3)) * count ** (1 / 3)
    for transform in rg.animate.make_transform(translation=places.astype(np.float32)):
        scene.add_instance(0, transform)
    scene.build()
    return scene


def _scene_jobs(make: Callable[[], rg.Scene], mesh: rg.Mesh) -> dict[str, Job]:
    scene, random = make(), np.random.default_rng(1)
    ends = workloads.surface_segments(mesh, QUERIES)
    points = ends[0] + 0.05 * random.standard_normal((QUERIES, 3), np.float32)
    ray = rg.Ray(points, random.standard_normal((QUERIES, 3), np.float32))
    queries = {
        "rays, and backward": lambda: rg.vjp(scene.intersect, ray)[1](t=1.0),
        "segments": partial(scene.visible, *ends),
        "reflections": partial(scene.trace_reflections, ray, 3),
        "closest points": partial(scene.closest_point, points),
        "nearest edges": partial(scene.nearest_edge, points),
        "winding numbers": partial(scene.winding_number, points),
    }
    counted = {f"{QUERIES:,} {name}": job for name, job in queries.items()}
    return {"build": lambda: make().build(), **counted}


def _mesh_jobs(mesh: rg.Mesh) -> dict[str, Job]:
    def fresh() -> rg.Mesh:
        return rg.Mesh(mesh.vertices, np.array(mesh.faces))

    points, camera = mesh.vertices, rg.render.frame_scene(mesh, (256, 256))
    samples = rg.mesh.sample_surface(mesh, len(points)).points
    return _scene_jobs(partial(rg.Scene, mesh), mesh) | {
        "neighbors": partial(rg.points.knn, points, points, 8),
        "chamfer": partial(rg.points.chamfer, points, samples),
        "farthest points": partial(rg.points.farthest_points, points, 1000),
        "radii": partial(rg.points.radii, points),
        "Laplacian": lambda: rg.mesh.laplacian(fresh()),
        "normal consistency": lambda: rg.mesh.normal_consistency(fresh()),
        "subdivide": lambda: rg.mesh.subdivide(fresh()),
        "weld": partial(rg.mesh.weld, mesh),
        "render": lambda: rg.render.render(fresh(), camera),
    }


def _instance_jobs(faces: int) -> dict[str, Job]:
    make = partial(_instanced, faces // 40)
    geometry = make().global_geometry()
    return _scene_jobs(make, rg.Mesh(geometry.vertices, geometry.faces))


def _compared(name: str, jobs_for: Callable[[int], dict[str, Job]]) -> Iterator[Result]:
    small, large = (
        {task: best_time(job, 0.03, 1) for task, job in jobs_for(size).items()} for size in SIZES
    )
    for task in small:
        most = 5 if task[0].isdigit() else 25
        yield Result(f"{name}: {task}", large[task], small[task], "a tenth", 1 / most)


def _slivers_in_open3d(faces: int) -> Result:
    mesh, random = _shaft(faces), np.random.default_rng(1)
    rays = np.hstack(
        [workloads.surface_segments(mesh, QUERIES)[0], random.normal(size=(QUERIES, 3))]
    )
    rays[:, :3] += 0.05 * random.normal(size=(QUERIES, 3))
    rays, peer = rays.astype(np.float32), open3d.t.geometry.RaycastingScene()
    peer.add_triangles(*map(open3d.core.Tensor, (np.array(mesh.vertices), np.uint32(mesh.faces))))
    ours = partial(rg.Scene(mesh).intersect, rg.Ray(rays[:, :3], rays[:, 3:]))
    theirs = partial(peer.cast_rays, open3d.core.Tensor(rays))
    return Result(f"shaft of {faces:,} faces: rays", best_time(ours), best_time(theirs), "Open3D")


def run() -> Iterator[Result]:
    yield from map(_slivers_in_open3d, SIZES)
    for name, make in (("hall", _hall), ("clusters", _clusters), ("shaft", _shaft)):
        yield from _compared(name, lambda faces, make=make: _mesh_jobs(make(faces)))
    yield from _compared("instances", _instance_jobs)
