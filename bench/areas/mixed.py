"""Mixed scenes against asking each part and choosing the nearest hit in PyTorch."""

from collections.abc import Iterator

import numpy as np
import torch
from timing import Result, best_time
from torch import Tensor

import raygrad as rg


def _scene(surfels: int, subdivisions: int) -> tuple[rg.MixedScene, tuple[Tensor, ...]]:
    """A ball in a ring, in dust; and the tensors to differentiate by."""
    torch.manual_seed(0)
    mesh = rg.shapes.icosphere(subdivisions, 0.55)
    axis = torch.linspace(-1.25, 1.25, 64)
    x, y, z = torch.meshgrid(axis, axis, axis, indexing="ij")
    ring = torch.hypot(torch.hypot(x, y) - 0.9, z) - 0.25
    tensors = (torch.tensor(mesh.vertices), ring, 2.4 * torch.rand(surfels, 3) - 1.2)
    vertices, values, centers = (tensor.requires_grad_() for tensor in tensors)
    cloud = rg.SurfelCloud(centers, *(torch.randn(2, surfels, 3) * 0.2 / surfels**0.5))
    grid = rg.SdfGrid(values, scale=(2.5,) * 3)
    return rg.MixedScene(mesh.with_vertices(vertices), grid, cloud), tensors


def _by_hand(scene: rg.MixedScene, ray: rg.Ray) -> tuple[Tensor, ...]:
    """t, p, n and the global id; directions have unit length."""
    face = scene.meshes.intersect(ray)
    ring = rg.sdf_intersect(scene.grids[0].grid, ray.origins, ray.directions)
    disc = scene.clouds[0].intersect(ray)
    best = (face.t, face.p, face.n, face.global_prim_id)
    for own in (
        (ring.t, ring.position, ring.normal, ring.grid_id + int(scene.prim_offsets[1])),
        (disc.t, disc.p, disc.n, disc.surfel_id + int(scene.prim_offsets[2])),
    ):
        won = own[0] < best[0]
        t, p, n, ids = (
            torch.where(won[..., None] if a.ndim > won.ndim else won, a, b)
            for a, b in zip(own, best, strict=True)
        )
        best = (t, p, n, ids)
    return best


def _case(surfels: int, subdivisions: int, side: int) -> Iterator[Result]:
    scene, tensors = _scene(surfels, subdivisions)
    ray = rg.Camera.look_at((3, 1, 1.5), (0, 0, 0), fov_y=0.7, size=(side, side), dtype="f4").rays()
    kind, peer = f"PyTorch, mixed, {surfels // 1000}k surfels, {side}^2", "parts and torch.where"

    def fields() -> tuple[Tensor, ...]:
        hit = scene.intersect(ray)
        return hit.t, hit.p, hit.n, hit.global_prim_id

    def gradients(p: Tensor) -> tuple[Tensor, ...]:
        return torch.autograd.grad(p, tensors, weights)

    with torch.no_grad():
        ours, theirs = fields(), _by_hand(scene, ray)
        agree = (ours[3] == theirs[3]) & (ours[0] == theirs[0])
        assert (ours[3] == theirs[3]).float().mean() > 0.999
        assert np.isclose(ours[0], theirs[0], atol=1e-3).mean() > 0.999
        yield Result(
            f"{kind}: forward", best_time(fields), best_time(lambda: _by_hand(scene, ray)), peer
        )
        alone, plain = rg.MixedScene(scene.meshes), scene.meshes
        times = best_time(lambda: alone.intersect(ray)), best_time(lambda: plain.intersect(ray))
        yield Result(f"{kind}: its meshes alone", *times, "a plain scene")

    weights = torch.rand(side, side, 3) * agree[..., None]
    for a, b in zip(gradients(fields()[1]), gradients(_by_hand(scene, ray)[1]), strict=True):
        assert (a - b).norm() < 1e-3 * b.norm()
    mixed = best_time(lambda: gradients(fields()[1]))
    by_hand = best_time(lambda: gradients(_by_hand(scene, ray)[1]))
    yield Result(f"{kind}: forward and backward", mixed, by_hand, peer)


def _bounce_by_hand(scene: rg.MixedScene, ray: rg.Ray, bounces: int) -> tuple[Tensor, ...]:
    """t, points, normals, image sources and ids, with a fixed step off each surface."""
    origins, d, image, slots = ray.origins, ray.directions, ray.origins, []
    for _ in range(bounces):
        hit = scene.intersect(rg.Ray(origins, d), flags=rg.RayFlags.GEOMETRIC)
        along = (d * hit.geo_n).sum(1, keepdim=True)
        n = -along.sign() * hit.geo_n
        image = image - 2 * ((image - hit.p) * n).sum(1, keepdim=True) * n
        origins, d = hit.p + 1.6e-4 * n, (d - 2 * along * hit.geo_n) * hit.valid[:, None]
        slots.append((hit.t, hit.p, n, image, hit.global_prim_id))
    return tuple(torch.stack(field, 1) for field in zip(*slots, strict=True))


def _reflections(rays: int) -> Iterator[Result]:
    scene, tensors = _scene(20_000, 5)
    room = rg.shapes.box()
    scene.meshes.add_mesh(room.with_vertices(room.vertices * 3 / np.ptp(room.vertices)))
    ray = rg.Ray(torch.rand(rays, 3) * 0.2 + 1.2, torch.randn(rays, 3))
    kind = f"PyTorch, mixed, 4 reflections of {rays} rays"
    with torch.no_grad():
        ids = scene.trace_reflections(ray, 4).global_prim_id
        assert (ids == _bounce_by_hand(scene, ray, 4)[4])[:, :2].float().mean() > 0.99
        forward = best_time(lambda: scene.trace_reflections(ray, 4))
        theirs = best_time(lambda: _bounce_by_hand(scene, ray, 4))
    yield Result(f"{kind}: forward", forward, theirs, "a loop of intersect")
    points = scene.trace_reflections(ray, 4).hit_point, _bounce_by_hand(scene, ray, 4)[1]
    times = [
        best_time(lambda p=p: torch.autograd.grad(p, tensors, p.detach(), retain_graph=True))
        for p in points
    ]
    yield Result(f"{kind}: backward", *times, "a loop of intersect")
    yield Result(f"{kind}: backward", times[0], forward, "our forward", 1 / 3)


def run() -> Iterator[Result]:
    yield from _reflections(1_000)
    yield from _reflections(100_000)
    yield from _case(1_000, 2, 32)
    yield from _case(20_000, 5, 256)
    yield from _case(200_000, 7, 800)
