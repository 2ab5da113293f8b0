"""Mesh operations and losses beside PyTorch, chamfer beside SciPy, and isosurfaces."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import torch
import trimesh
import workloads
from scipy.spatial import cKDTree
from skimage.measure import marching_cubes
from timing import Result, best_time
from torch.nn.functional import normalize

import raygrad as rg

SAMPLES = 100_000
_time = partial(best_time, seconds=0.15, least=3)


class _Plain:
    """The same measures in vectorized PyTorch, with all topology worked out beforehand."""

    def __init__(self, mesh: rg.Mesh, vertices: torch.Tensor) -> None:
        topology = rg.mesh.build_edge_topology(mesh.faces)
        starts = topology.edge_face_offsets
        firsts = starts[:-1][np.diff(starts) == 2]
        self.vertices = vertices
        self.faces, self.edges, self.face_edges, self.pairs = (
            torch.tensor(array.T.copy()).long()
            for array in (
                mesh.faces,
                mesh.edges,
                topology.face_edges,
                topology.edge_faces[firsts[:, None] + [0, 1]],
            )
        )
        self.degree = torch.bincount(self.edges.ravel(), minlength=len(vertices)).clamp(min=1)

    def at(self, indices: torch.Tensor) -> list[torch.Tensor]:
        return [self.vertices.index_select(0, index) for index in indices]

    def crosses(self) -> torch.Tensor:
        a, b, c = self.at(self.faces)
        return torch.linalg.cross(b - a, c - a)

    def face_normals(self) -> torch.Tensor:
        return normalize(self.crosses())

    def vertex_normals(self) -> torch.Tensor:
        sums, crosses = torch.zeros_like(self.vertices), self.crosses()
        for corner in self.faces:
            sums.index_add_(0, corner, crosses)
        return normalize(sums)

    def gathered(self) -> torch.Tensor:
        return self.vertices.index_select(0, self.faces.T.reshape(-1)).reshape(-1, 3, 3)

    def samples(self) -> torch.Tensor:
        with torch.no_grad():
            total = self.crosses().norm(dim=1).double().cumsum(0)
            draws = torch.rand(3, SAMPLES, 1)
            face = torch.searchsorted(total, draws[0, :, 0] * total[-1]).clamp(max=len(total) - 1)
        (a, b, c), reach = self.at(self.faces[:, face]), draws[1].sqrt()
        return (1 - reach) * a + reach * (1 - draws[2]) * b + reach * draws[2] * c

    def _smoothness(self, weights: torch.Tensor | None, divisors: torch.Tensor) -> torch.Tensor:
        a, b = self.at(self.edges)
        steps = b - a if weights is None else (b - a) * weights[:, None]
        sums = torch.zeros_like(self.vertices).index_add_(0, self.edges[0], steps)
        sums.index_add_(0, self.edges[1], -steps)
        return (sums / divisors[:, None]).norm(dim=1).mean()

    def uniform(self) -> torch.Tensor:
        return self._smoothness(None, self.degree)

    def cot(self) -> torch.Tensor:
        with torch.no_grad():
            p, weights = self.at(self.faces), torch.zeros(self.edges.shape[1])
            span = torch.linalg.cross(p[1] - p[0], p[2] - p[0]).norm(dim=1).clamp(min=1e-30)
            for k, edge in enumerate(self.face_edges):
                weights.index_add_(0, edge, ((p[k - 1] - p[k]) * (p[k - 2] - p[k])).sum(1) / span)
            sums = torch.bincount(self.edges.ravel(), weights.repeat(2), len(self.vertices))
        return self._smoothness(weights, sums.clamp(min=1e-30))

    def bends(self) -> torch.Tensor:
        normals = self.face_normals()
        a, b = (normals.index_select(0, side) for side in self.pairs)
        return (1 - (a * b).sum(1)).mean()

    def edge_lengths(self) -> torch.Tensor:
        a, b = self.at(self.edges)
        return ((b - a).norm(dim=1) - 0.01).square().mean()

    def area(self) -> torch.Tensor:
        return self.crosses().norm(dim=1).sum() / 2

    def volume(self) -> torch.Tensor:
        a, b, c = self.at(self.faces)
        return (a * torch.linalg.cross(b, c)).sum() / 6


def _with_backward(call: Callable[[], torch.Tensor], *inputs: torch.Tensor) -> Callable[[], object]:
    cotangent = torch.rand_like(call())
    return lambda: torch.autograd.grad(call(), inputs, cotangent)


def _measures(mesh: rg.Mesh, target: float | None) -> Iterator[Result]:
    vertices = torch.tensor(mesh.vertices, requires_grad=True)
    live, plain = mesh.with_vertices(vertices), _Plain(mesh, vertices)
    tasks: dict[str, tuple[Callable[[], torch.Tensor], Callable[[], torch.Tensor]]] = {
        "face normals": (lambda: rg.mesh.face_geometry(live).normal, plain.face_normals),
        "vertex normals": (partial(rg.mesh.vertex_normals, live), plain.vertex_normals),
        "gather_faces": (partial(rg.mesh.gather_faces, vertices, mesh.faces), plain.gathered),
        "100k samples": (lambda: rg.mesh.sample_surface(live, SAMPLES).points, plain.samples),
        "uniform Laplacian": (partial(rg.mesh.laplacian, live), plain.uniform),
        "cot Laplacian": (partial(rg.mesh.laplacian, live, "cot"), plain.cot),
        "normal consistency": (partial(rg.mesh.normal_consistency, live), plain.bends),
        "edge length": (partial(rg.mesh.edge_length, live, 0.01), plain.edge_lengths),
        "area": (partial(rg.mesh.area, live), plain.area),
        "volume": (partial(rg.mesh.volume, live), plain.volume),
    }
    for name, calls in tasks.items():
        ours, theirs = (call().detach() for call in calls)
        if "samples" in name:
            ours, theirs = ours.std(0), theirs.std(0)
        assert (ours - theirs).norm() < 2e-2 * theirs.norm(), name
        task = f"{len(mesh.faces):,} faces: {name}"
        both = [_time(_with_backward(call, vertices)) for call in calls]
        yield Result(f"{task} and backward", both[0], both[1], "PyTorch", target)
        if target:
            with torch.no_grad():
                yield Result(task, _time(calls[0]), _time(calls[1]), "PyTorch", target)


def _chamfer(mesh: rg.Mesh, count: int) -> Iterator[Result]:
    x, y = (rg.mesh.sample_surface(mesh, count, seed).points for seed in (0, 1))
    threads = rg.get_num_threads()

    def queries(x: np.ndarray) -> float:
        sides = (cKDTree(b).query(a, workers=threads)[0] for a, b in ((x, y), (y, x)))
        return sum(float(np.mean(side**2)) for side in sides)

    for name, moved in (("same surface", x), ("10% apart", 1.1 * x)):
        tensors = [torch.tensor(points, requires_grad=True) for points in (moved, y)]
        assert np.isclose(rg.points.chamfer(moved, y), queries(moved), rtol=1e-4)
        ours = _time(_with_backward(partial(rg.points.chamfer, *tensors), *tensors))
        task = f"Chamfer and backward, {count:,} points, {name}"
        target = 3 if count == SAMPLES else None
        yield Result(task, ours, _time(partial(queries, moved)), "SciPy, two queries", target)
    if count == SAMPLES:
        ours, peer = (partial(rg.mesh.point_to_mesh, x, mesh), partial(rg.points.chamfer, x, y))
        yield Result("point_to_mesh, 100,000 points", _time(ours), _time(peer), "our chamfer")


def _isosurfaces(size: int) -> Iterator[Result]:
    x, y, z = np.float32(np.indices((size,) * 3) * 2 / (size - 1) - 1)
    gyroid = sum(np.sin(13 * a) * np.cos(13 * b) for a, b in ((x, y), (y, z), (z, x)))
    for name, values in (("ball", np.sqrt(x * x + y * y + z * z) - 0.8), ("gyroid", gyroid + 0.1)):
        calls = (partial(rg.mesh.isosurface, values), partial(marching_cubes, values, 0))
        assert abs(len(calls[0]().vertices) / len(calls[1]()[0]) - 1) < 0.01
        ours = _time(calls[0])
        yield Result(f"Isosurface, {size}^3 {name}", ours, _time(calls[1]), "scikit-image", 3)
        surface, pullback = rg.vjp(rg.mesh.isosurface, values)
        backward = _time(partial(pullback, vertices=surface.vertices))
        yield Result(f"Isosurface, {size}^3 {name}: backward", backward, ours, "our forward")


def _subdivision(mesh: rg.Mesh) -> Result:
    ours = _time(lambda: rg.mesh.subdivide(rg.Mesh(mesh.vertices, mesh.faces)))
    theirs = _time(partial(trimesh.remesh.subdivide, mesh.vertices, mesh.faces))
    return Result(f"{len(mesh.faces):,} faces: subdivide", ours, theirs, "trimesh")


def run() -> Iterator[Result]:
    bunny = workloads.bunny()
    yield from _measures(rg.shapes.icosphere(3), None)
    yield from _measures(bunny, 3)
    yield from _measures(workloads.bunny(2), None)
    for count in (1000, SAMPLES):
        yield from _chamfer(bunny, count)
    for size in (32, 192):
        yield from _isosurfaces(size)
    yield _subdivision(bunny)
