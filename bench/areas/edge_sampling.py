"""Edge sampling against Mitsuba's silhouette sampling, and against the same steps in PyTorch."""

from collections.abc import Callable, Iterator
from typing import Any

import casters
import numpy as np
import torch
import workloads
from timing import Result, best_time

import raygrad as rg

SIDE = 512


def _dot(a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
    return (a * b).sum(dim=-1)


def _unit(a: torch.Tensor) -> torch.Tensor:
    return torch.nn.functional.normalize(a, dim=-1)


class PyTorch:
    """It gets the topology ready made and our `visible`, and neither clips nor merges edges."""

    def __init__(self, mesh: rg.Mesh) -> None:
        self.scene = rg.Scene(mesh)
        edges = self.scene.edge_topology()
        self.ids = torch.tensor(np.stack([edges.v0, edges.v1, edges.opposite0, edges.opposite1]))
        self.vertices = torch.tensor(mesh.vertices, requires_grad=True)

    def _outlines(self, ids: torch.Tensor, viewer: torch.Tensor) -> torch.Tensor:
        a, b, c, d = self.vertices.detach()[ids]
        across = torch.linalg.cross(b - a, viewer - a)
        return (ids[3] < 0) | (_dot(across, c - a) * _dot(across, d - a) > 0)

    @staticmethod
    def _draw(lengths: torch.Tensor, *shape: int) -> tuple[torch.Tensor, ...]:
        ends = lengths.double().cumsum(0)
        place = (torch.arange(shape[-1]) + torch.rand(shape).double()) * (ends[-1] / shape[-1])
        chosen = torch.searchsorted(ends, place).clamp(max=len(ends) - 1)
        return chosen, 1 - (ends[chosen] - place).float() / lengths[chosen], ends[-1].float()

    def primary(self, camera: rg.Camera, count: int) -> tuple[torch.Tensor, ...]:
        pose, lens = torch.tensor(camera.pose), torch.tensor(camera.intrinsics) / SIDE

        def project(points: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
            local = (points - pose[:3, 3]) @ pose[:3, :3]
            return local[..., :2] / local[..., 2:] * lens[:2] + lens[2:], local[..., 2]

        ids = self.ids[:2, self._outlines(self.ids, pose[:3, 3])]
        (a, b), depths = project(self.vertices.detach()[ids])
        chosen, share, total = self._draw((b - a).norm(dim=-1), count)
        normal = (_unit(b - a).flip(-1) * torch.tensor([-1, 1]))[chosen]
        far, near = share * depths[0, chosen], (1 - share) * depths[1, chosen]
        place = project(torch.lerp(*self.vertices[ids[:, chosen]], (far / (near + far))[:, None]))[
            0
        ]
        with torch.no_grad():
            pixel = (place[:, 1] * SIDE).int() * SIDE + (place[:, 0] * SIDE).int()
            planes = [(place + step * normal - lens[2:]) / lens[:2] for step in (-1e-6, 1e-6)]
            rays = [_unit(plane @ pose[:3, :2].T + pose[:3, 2]) for plane in planes]
        return total * SIDE**2 / count, _dot(place, normal), pixel, *rays

    def secondary(self, points: torch.Tensor, count: int) -> tuple[torch.Tensor, ...]:
        a, b = self.vertices.detach()[self.ids[:2]]
        chosen, share, total = self._draw((b - a).norm(dim=-1), len(points), count)
        ids, points = self.ids[:, chosen], points[:, None].expand(-1, count, -1)
        a, b = self.vertices[ids[:2]]
        x = torch.lerp(a, b, share[..., None])
        with torch.no_grad():
            valid = self.scene.visible(points, x, active=self._outlines(ids, points))
            way = _unit(x - points)
            across = torch.linalg.cross(_unit(b - a), way)
            weight = valid * across.norm(dim=-1) * total / _dot(x - points, x - points) / count
            normal = _unit(across)
            rays = [_unit(way + step * normal) for step in (-1e-6, 1e-6)]
        return weight, _dot(x - points, normal), *rays


def _mitsuba(mesh: rg.Mesh, eye: np.ndarray, count: int) -> Callable[[], Any]:
    """It finds the silhouette and draws points on it, but makes no rays and does not clip."""
    peer = casters.Mitsuba([mesh], workloads.random_rays(mesh, 1))
    peer.tracks = True
    peer.update()
    dr, mi, shape = peer.dr, peer.mi, peer.scene.shapes()[0]
    viewpoint = mi.Point3f(eye.tolist())

    def sample() -> Any:
        with dr.suspend_grad():
            edges, lengths = shape.precompute_silhouette(mi.ScalarPoint3f(eye.tolist()))
            place = (dr.arange(mi.Float, count) + mi.PCG32(count).next_float32()) / count
            chosen, share, chance = mi.DiscreteDistribution(lengths).sample_reuse_pmf(place)
            found = shape.sample_precomputed_silhouette(
                viewpoint, dr.gather(mi.UInt, edges, chosen), share
            )
            pdf = found.pdf * chance
            dr.eval(found.p, found.d, found.n, found.prim_index, pdf)
            dr.sync_thread()
        return found.p

    return sample


def _agree(ours: Any, theirs: Any, tolerance: float) -> None:
    if not np.allclose(np.asarray(ours, float), np.asarray(theirs, float), rtol=tolerance):
        raise SystemExit(f"edge samples differ from the peer's: {ours} and {theirs}")


def _compare(name: str, mesh: rg.Mesh, count: int) -> Iterator[Result]:
    low, high = mesh.vertices.min(axis=0), mesh.vertices.max(axis=0)
    eye = (low + high) / 2 + (high - low).max() * np.float32([1.6, 1.1, 0.9])
    camera = rg.Camera.look_at(eye, (low + high) / 2, size=(SIDE, SIDE))
    points = eye + (high - low) * np.random.default_rng(0).random((count // 16, 3), np.float32)
    peer, tensor = PyTorch(mesh), torch.tensor(points)
    scene, tracked = rg.Scene(mesh), rg.Scene(mesh.with_vertices(peer.vertices))
    jobs = {
        "primary": (
            lambda s: s.sample_primary_edges(camera, count),
            lambda: peer.primary(camera, count),
        ),
        "secondary": (
            lambda s: s.sample_secondary_edges(points, 16),
            lambda: peer.secondary(tensor, 16),
        ),
    }
    for kind, (ours, theirs) in jobs.items():
        title = f"{name}, {count:,} {kind} edge samples"

        def backward(weight: torch.Tensor, x_dot_n: torch.Tensor, *_: Any) -> None:
            torch.autograd.grad((weight * x_dot_n).sum(), peer.vertices)

        def our_backward(ours: Any = ours) -> None:
            samples = ours(tracked)
            backward(samples.weight, samples.x_dot_n)

        def their_backward(theirs: Any = theirs) -> None:
            backward(*theirs())

        torch.manual_seed(0)
        with torch.no_grad():
            totals = [w.expand_as(x).sum().item() for w, x, *_ in (theirs() for _ in range(8))]
        spread = 4 * np.std(totals, ddof=1) / np.mean(totals)
        _agree(ours(scene).weight.sum(), np.mean(totals), 0.01 + spread)
        forward = best_time(lambda ours=ours: ours(scene), 0.2)
        yield Result(title, forward, best_time(torch.no_grad()(theirs), 0.2), "plain PyTorch")
        times = best_time(our_backward, 0.2), best_time(their_backward, 0.2)
        yield Result(f"{title}, gradient", *times, "plain PyTorch")
        if kind == "primary":
            sample = _mitsuba(mesh, eye, count)
            extent = np.ptp(ours(scene).edge_point, axis=0)
            _agree(extent, np.ptp(np.asarray(sample()), axis=1), 0.1)
            yield Result(title, forward, best_time(sample, 0.2), "Mitsuba")


def run() -> Iterator[Result]:
    yield from _compare("Ball", rg.shapes.icosphere(2), 1 << 12)
    yield from _compare("Scan", workloads.bunny(), 1 << 18)
    yield from _compare("Thin triangles", rg.shapes.torus(2000, 12), 1 << 18)
    yield from _compare("Large scan", workloads.bunny(2), 1 << 20)
