"""Meshes and rays to time. Real meshes come from packages; see docs/benchmarks.md."""

import importlib.util
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import raygrad as rg

BUNNY = Path("/usr/share/glmark2/models/bunny.obj")


def city(name: str) -> rg.Mesh:
    package = importlib.util.find_spec("sionna")
    if package is None or not package.submodule_search_locations:
        raise SystemExit("the cities are in the sionna-rt package, which is not installed")
    folder = Path(package.submodule_search_locations[0], "rt", "scenes", name, "meshes")
    parts = [rg.load_mesh(path, dtype=np.float32) for path in sorted(folder.glob("*.ply"))]
    geometry = rg.Scene(parts).global_geometry()
    return rg.Mesh(geometry.vertices, geometry.faces)


def bunny(subdivisions: int = 0) -> rg.Mesh:
    """Stood upright, so that z is up as in the cities."""
    import trimesh

    if not BUNNY.exists():
        raise SystemExit(f"{BUNNY} is missing; install the package glmark2-data")
    mesh = rg.load_mesh(BUNNY, dtype=np.float32)
    vertices, faces = mesh.vertices[:, [2, 0, 1]], mesh.faces
    for _ in range(subdivisions):
        vertices, faces = trimesh.remesh.subdivide(vertices, faces)
    return rg.Mesh(vertices.astype(np.float32), faces)


def bumpy_ball(rings: int, segments: int) -> rg.Mesh:
    """A stand-in for a scan: a closed surface with bumps of several sizes."""
    ball = rg.shapes.sphere(rings, segments)
    waves = np.random.default_rng(0).normal(size=(3, 24)) * np.geomspace(2, 30, 24)
    height = np.sin(ball.vertices @ waves) @ (0.15 / np.linalg.norm(waves, axis=0))
    return rg.Mesh((ball.vertices * (1 + height[:, None])).astype(np.float32), ball.faces)


def joined(*meshes: rg.Mesh) -> rg.Mesh:
    geometry = rg.Scene(meshes).global_geometry()
    return rg.Mesh(geometry.vertices, geometry.faces)


def tuned_meshes() -> Iterator[tuple[str, rg.Mesh]]:
    yield "city", city("munich")
    yield "scan", bunny()
    yield "large scan", bunny(2)


def other_meshes() -> Iterator[tuple[str, rg.Mesh]]:
    """These have no targets."""
    yield "hilly city", city("san_francisco")
    yield "scan in a hall", joined(bunny(), rg.shapes.box((12.0, 8.0, 4.0)))
    yield "thin triangles", rg.shapes.torus(2000, 12)
    yield "room", rg.shapes.box((6.0, 4.0, 3.0))


def random_rays(mesh: rg.Mesh, count: int, seed: int = 0) -> rg.Ray:
    """From anywhere in the mesh's box, in any direction."""
    random = np.random.default_rng(seed)
    low, high = mesh.vertices.min(axis=0), mesh.vertices.max(axis=0)
    directions = random.standard_normal((count, 3), np.float32)
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    return rg.Ray(low + (high - low) * random.random((count, 3), np.float32), directions)


def camera_rays(mesh: rg.Mesh, side: int) -> rg.Ray:
    """Row by row, from above one corner and close enough that the mesh fills much of the image."""
    low, high = mesh.vertices.min(axis=0), mesh.vertices.max(axis=0)
    center = (low + high) / 2
    eye = center + (high - low).max() * np.array([0.65, 0.4, 0.4], np.float32)
    return rg.Camera.look_at(eye, center, size=(side, side)).rays()


def random_segments(mesh: rg.Mesh, count: int) -> np.ndarray:
    """[2, count, 3]: starts and ends anywhere in the mesh's box."""
    return np.stack([random_rays(mesh, count, seed).origins for seed in (0, 1)])


def surface_segments(mesh: rg.Mesh, count: int) -> np.ndarray:
    """Both ends on faces, as between the bounces of a path."""
    random = np.random.default_rng(0)
    corners = mesh.vertices[mesh.faces[random.integers(len(mesh.faces), size=(2, count))]]
    weights = random.dirichlet([1, 1, 1], (2, count))
    return np.einsum("...k,...kj->...j", weights, corners).astype(np.float32)


def light_segments(mesh: rg.Mesh, side: int) -> np.ndarray:
    """From what `camera_rays` hit, in their order, to a point light."""
    hit = rg.Scene(mesh).intersect(camera_rays(mesh, side))
    starts = hit.p[hit.valid][: hit.valid.sum() // 16 * 16]
    low, high = mesh.vertices.min(axis=0), mesh.vertices.max(axis=0)
    light = (low + high) / 2 + (high - low).max() * np.array([0.5, -0.6, 0.9], np.float32)
    return np.stack(np.broadcast_arrays(starts, light))


def rippled_grid(cells: int, phase: float) -> rg.Mesh:
    """RayD's benchmark mesh is a grid like this, seen by `grid_rays`."""
    grid = rg.shapes.grid(cells, cells)
    x, y, _ = grid.vertices.T
    height = 0.05 * np.sin(6 * x + phase) * np.cos(5 * y)
    return grid.with_vertices(np.stack([x, y, height], axis=1).astype(np.float32))


def grid_rays(side: int) -> rg.Ray:
    x, y = np.meshgrid(*[np.linspace(-0.98, 0.97, side, dtype=np.float32)] * 2)
    origins = np.stack([x.ravel(), y.ravel(), np.full(side * side, -1, np.float32)], axis=1)
    return rg.Ray(origins, np.tile(np.float32([0, 0, 1]), (side * side, 1)))
