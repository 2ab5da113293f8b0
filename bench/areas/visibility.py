"""Segment queries from Python, against Open3D."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import workloads
from timing import Result, best_time

import raygrad as rg

TRIM = 1e-5


class Open3D:
    """It is given each segment as a ray, ready made."""

    def __init__(self, mesh: rg.Mesh) -> None:
        import open3d

        self.tensor, self.threads = open3d.core.Tensor, rg.get_num_threads()
        self.scene = open3d.t.geometry.RaycastingScene(self.threads)
        self.scene.add_triangles(
            self.tensor(mesh.vertices.copy()), self.tensor(mesh.faces.astype(np.uint32))
        )

    def rays(self, start: np.ndarray, end: np.ndarray) -> Any:
        return self.tensor(np.concatenate(np.broadcast_arrays(start, end - start), axis=-1))

    def visible(self, rays: Any) -> Any:
        return ~self.scene.test_occlusions(rays, TRIM, 1 - TRIM, self.threads).numpy()

    def crossings(self, rays: Any) -> Any:
        return self.scene.list_intersections(rays, self.threads)


def _agree(ours: Any, theirs: Any) -> None:
    if np.mean(np.asarray(ours) != theirs) > 0.002:
        raise SystemExit("the answers differ from Open3D's")


def _visibility(name: str, mesh: rg.Mesh, count: int) -> Iterator[Result]:
    import torch

    scene, peer = rg.Scene(mesh), Open3D(mesh)
    start, end = workloads.random_segments(mesh, count)
    tensors = torch.tensor(start), torch.tensor(end)
    chain = np.stack([workloads.random_rays(mesh, count, k).origins for k in range(5)], axis=1)
    edge, span = (chain[:, 2] - end) / 10, np.float32([0, 1])
    fractions = np.float32([0.02, 1 / 3, 2 / 3, 0.98])
    samples = end[:, None] + fractions[:, None] * edge[:, None]
    ignore = np.full((count, 2), -1, np.int32)
    jobs: dict[str, tuple[Any, Any, Any]] = {
        "visible": (lambda: scene.visible(start, end), peer.rays(start, end), np.all),
        "visible, PyTorch": (lambda: scene.visible(*tensors), peer.rays(start, end), np.all),
        "visible, ignore lists": (
            lambda: scene.visible(start, end, ignore),
            peer.rays(start, end),
            np.all,
        ),
        "chains of 4": (
            lambda: scene.visible_chain(chain).all_visible,
            peer.rays(chain[:, :-1], chain[:, 1:]),
            np.all,
        ),
        "axial edge test": (
            lambda: scene.visible_edge(start, end, edge, *span),
            peer.rays(start[:, None], samples),
            np.any,
        ),
    }
    for task, (ours, rays, combine) in jobs.items():
        _agree(ours(), combine(peer.visible(rays).reshape(count, -1), axis=1))
        theirs = best_time(lambda rays=rays: peer.visible(rays), 0.2)  # type: ignore[misc]
        yield Result(f"{name}, {count:,}: {task}", best_time(ours, 0.2), theirs, "Open3D")


def _penetration(name: str, mesh: rg.Mesh, count: int) -> Iterator[Result]:
    """Open3D's lists have no far end, so the segments run right through the mesh."""
    scene, peer = rg.Scene(mesh), Open3D(mesh)
    start, inside = workloads.random_segments(mesh, count)
    way = inside - start
    size = np.linalg.norm(np.ptp(mesh.vertices, axis=0))
    end = start + way * (size / np.linalg.norm(way, axis=1, keepdims=True))
    rays = peer.rays(start, end)
    counts = np.diff(peer.crossings(rays)["ray_splits"].numpy())
    capacity = int(np.quantile(counts, 0.999)) + 1

    def lists(flags: rg.RayFlags = rg.RayFlags.NONE) -> rg.Penetration:
        return scene.penetrate(start, end, capacity, flags=flags)

    def gradient() -> Any:
        arguments = start, end, capacity
        _, pullback = rg.vjp(scene.penetrate, *arguments, flags=rg.RayFlags.NONE, wrt="vertices")
        return pullback(t=1.0).vertices

    found, theirs = lists(), peer.crossings(rays)
    last = np.zeros(count)  # counts differ, since Open3D merges some coincident faces
    np.maximum.at(last, theirs["ray_ids"].numpy(), theirs["t_hit"].numpy() * size)
    ours = np.where(found.valid, found.t, 0).max(axis=1)
    _agree(found.overflow | np.isclose(ours, last, 1e-3, 1e-5 * size), True)
    theirs = best_time(lambda: peer.crossings(rays), 0.2)
    title, peer_name = f"{name}, {count:,}: penetrate, {capacity} slots", "Open3D, unsorted lists"
    yield Result(title, best_time(lists, 0.2), theirs, peer_name)
    yield Result(f"{title}, all", best_time(lambda: lists(rg.RayFlags.ALL), 0.2), theirs, peer_name)
    yield Result(f"{title}, gradient", best_time(gradient, 0.2), theirs, f"{peer_name}, forward")


def run() -> Iterator[Result]:
    city, scan = workloads.city("munich"), workloads.bunny()
    for name, mesh, count in (("Scan", scan, 16), ("Scan", scan, 1 << 17), ("City", city, 1 << 17)):
        yield from _visibility(name, mesh, count)
        yield from _penetration(name, mesh, count)
