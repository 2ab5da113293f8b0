"""Closest points, signed distances and nearest edges, beside Open3D and fcpw."""

from collections.abc import Iterator

import fcpw
import numpy as np
import open3d
import torch
import workloads
from timing import Result, best_time

import raygrad as rg


def _points(mesh: rg.Mesh, count: int) -> Iterator[tuple[str, np.ndarray]]:
    """Near the surface means within about 1% of the mesh's size. Both are in random order."""
    random = np.random.default_rng(0)
    low, high = mesh.vertices.min(axis=0), mesh.vertices.max(axis=0)
    corners = mesh.vertices[mesh.faces[random.integers(len(mesh.faces), size=count)]]
    on_faces = np.einsum("pk,pkc->pc", random.dirichlet([1, 1, 1], count), corners)
    noise = random.standard_normal((count, 3)) * 0.005 * (high - low).max()
    yield "near", (on_faces + noise).astype(np.float32)
    yield "box", low + (high - low) * random.random((count, 3), np.float32)


class Fcpw:
    """Its vectorized tree. Results stay in its own list, which favors it."""

    def __init__(self, mesh: rg.Mesh) -> None:
        self.scene = fcpw.scene_3D()
        self.scene.set_object_count(1)
        self.scene.set_object_vertices(np.asfortranarray(mesh.vertices), 0)
        self.scene.set_object_triangles(np.asfortranarray(mesh.faces), 0)
        self.scene.build(fcpw.aggregate_type.bvh_surface_area, True)

    def prepare(self, points: np.ndarray) -> None:
        self.points = np.asfortranarray(points)
        self.radii = np.full(len(points), np.inf, np.float32)

    def closest_points(self, normals: bool = False) -> fcpw.interaction_3D_list:
        found = fcpw.interaction_3D_list()
        self.scene.find_closest_points(self.points, self.radii, found, normals)
        return found

    def signed_distances(self) -> fcpw.interaction_3D_list:
        """Its quickest way: the side of the normal, which costs next to nothing."""
        return self.closest_points(True)


def _compare(name: str, mesh: rg.Mesh, count: int, targets: bool, closed: bool) -> Iterator[Result]:
    scene, threads = rg.Scene([mesh]), rg.get_num_threads()
    theirs = open3d.t.geometry.RaycastingScene()
    theirs.add_triangles(mesh.vertices.copy(), mesh.faces.astype(np.uint32))
    other = Fcpw(mesh)
    size = np.ptp(mesh.vertices, axis=0).max()
    for place, points in _points(mesh, count):
        label, tensor = f"{name}, {count} {place}", open3d.core.Tensor(points)
        other.prepare(points)
        found = scene.signed_distance(points)
        expected = theirs.compute_signed_distance(tensor).numpy()
        excess = (abs(expected) - abs(found.distance)) / size  # Open3D's is large on slivers
        assert -1e-6 < excess.min() <= excess.max() < 1e-3
        assert not closed or np.mean(found.inside == (expected < 0)) > 0.999
        assert abs(other.closest_points()[0].d - abs(found.distance[0])) < 1e-5 * size
        closest = best_time(lambda p=points: scene.closest_point(p))
        signed = best_time(lambda p=points: scene.signed_distance(p))
        for task, ours, peer, target, call in (
            (
                "closest point",
                closest,
                "Open3D",
                3,
                lambda t=tensor: theirs.compute_closest_points(t, threads),
            ),
            ("closest point", closest, "fcpw", 2, other.closest_points),
            (
                "signed distance",
                signed,
                "Open3D",
                3,
                lambda t=tensor: theirs.compute_signed_distance(t, threads),
            ),
            ("signed distance", signed, "fcpw", 2, other.signed_distances),
        ):
            # Around an open mesh the peers' signs mean nothing, and ours take a winding number.
            comparable = targets and (closed or task == "closest point")
            yield Result(
                f"{task}, {label}", ours, best_time(call), peer, target if comparable else None
            )
        edge = best_time(lambda p=points: scene.nearest_edge(p))
        yield Result(
            f"nearest edge, {label}", edge, closest, "our closest point", 1 if targets else None
        )


def _gradient(mesh: rg.Mesh, count: int) -> Result:
    """The peer is what users do today: Open3D's search, then the distance again in PyTorch."""
    vertices = torch.tensor(mesh.vertices, requires_grad=True)
    points = torch.tensor(next(_points(mesh, count))[1], requires_grad=True)
    scene, faces = rg.Scene([mesh.with_vertices(vertices)]), torch.tensor(mesh.faces).long()
    theirs = open3d.t.geometry.RaycastingScene()
    theirs.add_triangles(mesh.vertices.copy(), mesh.faces.astype(np.uint32))

    def ours() -> tuple[torch.Tensor, ...]:
        return torch.autograd.grad(scene.closest_point(points).dist2.sum(), (points, vertices))

    def peer() -> tuple[torch.Tensor, ...]:
        found = theirs.compute_closest_points(points.detach().numpy(), rg.get_num_threads())
        u, v = torch.from_numpy(found["primitive_uvs"].numpy())[..., None].unbind(1)
        a, b, c = vertices[faces[found["primitive_ids"].numpy().astype(np.int64)]].unbind(1)
        gap = a + u * (b - a) + v * (c - a) - points
        return torch.autograd.grad((gap * gap).sum(), (points, vertices))

    assert (ours()[0] - peer()[0]).abs().median() < 1e-6
    task = f"closest point and gradient, scan, {count} near"
    return Result(task, best_time(ours), best_time(peer), "Open3D and PyTorch")


def run() -> Iterator[Result]:
    scan = workloads.bunny()
    yield from _compare("scan", scan, 100_000, True, True)
    yield from _compare("large scan", workloads.bunny(2), 100_000, True, True)
    yield from _compare("city", workloads.city("munich"), 100_000, True, False)
    yield from _compare("scan", scan, 10, False, True)
    yield from _compare("thin triangles", rg.shapes.torus(2000, 12), 20_000, False, True)
    yield _gradient(scan, 100_000)
