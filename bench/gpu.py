"""Times raygrad on a CUDA device against its targets, and checks its answers against the CPU's.

Each time is that of a call through PyTorch and the wait for its result. Run it on an idle GPU.
"""

import argparse
import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import cycle
from pathlib import Path

import numpy as np
import torch
import workloads
from gpu_survey import kernels_of
from timing import Result, best_time, print_report

import raygrad as rg

DEVICE = "cuda:0"
RAYD = "RayD on an RTX 5080, as published"

Tensor = torch.Tensor


def put(array: np.ndarray) -> Tensor:
    return torch.tensor(array, device=DEVICE)


def require_same(task: str, ours: Tensor, on_cpu: np.ndarray) -> None:
    if not np.array_equal(ours.detach().cpu().numpy(), on_cpu):
        raise SystemExit(f"{task}: the answer differs from the CPU's")


def require_close(task: str, ours: Tensor, theirs: Tensor) -> None:
    """A peer rounds otherwise, and so may put a few neighbors in another order."""
    agrees = (ours - theirs).abs() <= 1e-2 * (theirs.abs() + theirs.abs().mean())
    if agrees.float().mean() < 0.9:
        raise SystemExit(f"{task}: the answer differs from the peer's")


class Bench:
    """`scale` multiplies every count of triangles, rays and points."""

    def __init__(self, scale: float, seconds: float, kernels: bool) -> None:
        self.scale, self.seconds, self.kernels = scale, seconds, kernels

    def count(self, full: int) -> int:
        return max(round(full * self.scale), 16)

    def side(self, full: int) -> int:
        return max(round(full * math.sqrt(self.scale)), 4)

    def time(self, call: Callable[[], object]) -> float:
        seconds = best_time(lambda: (call(), rg.cuda.synchronize()), self.seconds)
        if self.kernels:
            print(f"{seconds * 1e6:.0f} us{kernels_of(call)}")
        return seconds

    def rayd_workload(self) -> Iterator[Result]:
        meshes = [workloads.rippled_grid(self.side(192), phase) for phase in (0.0, 0.3)]
        rays = workloads.grid_rays(self.side(384))
        ray, ones = (
            rg.Ray(put(rays.origins), put(rays.directions)),
            put(np.ones_like(rays.origins[:, 0])),
        )
        vertices = put(meshes[0].vertices)
        scene, frames = (
            rg.Scene(meshes[0].with_vertices(vertices)),
            cycle(put(m.vertices) for m in meshes),
        )

        def all_fields() -> rg.Hit:
            with torch.no_grad():
                return scene.intersect(ray)

        def gradient() -> Tensor:
            t = scene.intersect(ray, flags=rg.RayFlags.NONE).t
            return torch.autograd.grad(t, vertices, ones)[0]

        def update_and_gradient() -> Tensor:
            vertices.detach().copy_(next(frames))
            return gradient()

        vertices.requires_grad_()
        for mesh in meshes:
            expected, pullback = rg.vjp(rg.Scene(mesh).intersect, rays, wrt="vertices")
            require_same("grid, gradient", update_and_gradient(), pullback(t=1).vertices)
            for name in ("t", "global_prim_id", "p", "barycentric", "geo_n", "n", "uv"):
                require_same(f"grid, {name}", getattr(all_fields(), name), getattr(expected, name))
        title = f"grid, {len(meshes[0].faces):,} faces, {len(ones):,} rays"
        for task, call, published in (
            ("all fields", all_fields, 0.162e-3),
            ("gradient", gradient, 0.411e-3),
            ("update, gradient", update_and_gradient, 0.741e-3),
        ):
            yield Result(f"{title}: {task}", self.time(call), published, RAYD, 1)
        yield self.against_atomics("grid", gradient)

    def against_atomics(self, name: str, gradient: Callable[[], Tensor]) -> Result:
        exact, ours = gradient(), self.time(gradient)
        rg.cuda.set_allow_nondeterministic(True)
        try:
            require_close(f"{name}, atomics", gradient(), exact)
            theirs = self.time(gradient)
        finally:
            rg.cuda.set_allow_nondeterministic(False)
        return Result(f"{name}: deterministic gradient", ours, theirs, "float atomics", 0.67)

    def incoherent_rays(self, name: str, mesh: rg.Mesh) -> Iterator[Result]:
        count = self.count(1 << 22)
        rays, vertices = workloads.random_rays(mesh, count), put(mesh.vertices)
        ray = rg.Ray(put(rays.origins), put(rays.directions))
        scene, ones = rg.Scene(mesh.with_vertices(vertices)), put(np.ones(count, np.float32))

        def distance() -> Tensor:
            return scene.intersect(ray, flags=rg.RayFlags.NONE).t

        def gradient() -> Tensor:
            return torch.autograd.grad(distance(), vertices, ones)[0]

        expected, pullback = rg.vjp(rg.Scene(mesh).intersect, rays, flags=0, wrt="vertices")
        require_same(name, distance(), expected.t)
        task = f"{name}, {len(mesh.faces):,} faces: {count:,} random rays"
        yield Result(task, self.time(distance), count / 1e9, "a billion rays a second", 1)
        vertices.requires_grad_()
        require_same(f"{name}, gradient", gradient(), pullback(t=1).vertices)
        yield self.against_atomics(name, gradient)

    def against_pytorch(
        self,
        task: str,
        ours: Callable[[Tensor], Tensor],
        theirs: Callable[[Tensor], Tensor],
        array: np.ndarray,
    ) -> Iterator[Result]:
        """`ours` must take the NumPy array too."""
        expected, pullback = rg.vjp(ours, array)
        given, live = put(array), put(array).requires_grad_()
        weights = np.random.default_rng(0).random(expected.shape, np.float32)
        on_device = put(weights)

        def both(function: Callable[[Tensor], Tensor]) -> Tensor:
            return torch.autograd.grad(function(live), live, on_device)[0]

        require_same(task, ours(given), expected)
        require_same(f"{task}, gradient", both(ours), *pullback(weights).values())
        require_close(task, ours(given), theirs(given))
        require_close(f"{task}, gradient", both(ours), both(theirs))
        for title, run in (("forward", lambda f: f(given)), ("and backward", both)):
            times = [self.time(partial(run, function)) for function in (ours, theirs)]
            yield Result(f"{task}: {title}", *times, "PyTorch", 2)

    def neighbors(self, count: int) -> Iterator[Result]:
        query, reference = np.random.default_rng(0).random((2, count, 3), np.float32)
        there = put(reference)

        def ours(points: Tensor) -> Tensor:
            return rg.points.knn(
                points, there if isinstance(points, Tensor) else reference, 8
            ).dist2

        def plain(points: Tensor) -> Tensor:
            with torch.no_grad():
                parts = [
                    torch.cdist(part, there).topk(8, largest=False) for part in points.split(8192)
                ]
            nearest = there[torch.cat([part.indices for part in parts])]
            return (points[:, None] - nearest).square().sum(dim=-1)

        yield from self.against_pytorch(f"kNN, {count:,} points, k = 8", ours, plain, query)

    def camera(self, count: int) -> Iterator[Result]:
        camera = rg.Camera.look_at([3, 1, 2], [0, 0, 0], size=(1080, 1920), dtype=np.float32)
        pose, intrinsics = put(camera.pose), put(camera.intrinsics)
        there = rg.Camera(pose, intrinsics, camera.size)

        def ours(points: Tensor) -> Tensor:
            return (there if isinstance(points, Tensor) else camera).project(points).pixels

        def plain(points: Tensor) -> Tensor:
            local = (points - pose[:3, 3]) @ pose[:3, :3]
            return local[:, :2] / local[:, 2:] * intrinsics[:2] + intrinsics[2:]

        points = np.random.default_rng(0).random((count, 3), np.float32)
        yield from self.against_pytorch(f"projection, {count:,} points", ours, plain, points)

    def laplacian(self, mesh: rg.Mesh) -> Iterator[Result]:
        rows, columns = put(np.concatenate([mesh.edges, mesh.edges[:, ::-1]]).T.astype(np.int64))
        degree = torch.bincount(rows, minlength=len(mesh.vertices)).clamp(min=1)[:, None]
        meshes: dict[int, rg.Mesh] = {}  # made once, as in a training loop

        def ours(vertices: Tensor) -> Tensor:
            if id(vertices) not in meshes:
                meshes[id(vertices)] = mesh.with_vertices(vertices)
            return rg.mesh.laplacian(meshes[id(vertices)], squared=True)

        def plain(vertices: Tensor) -> Tensor:
            steps = vertices.index_select(0, columns) - vertices.index_select(0, rows)
            sums = torch.zeros_like(vertices).index_add(0, rows, steps)
            return (sums / degree).square().sum(dim=1).mean()

        task = f"Laplacian, {len(mesh.faces):,} faces"
        yield from self.against_pytorch(task, ours, plain, mesh.vertices)

    def run(self, paths: Sequence[Path]) -> Iterator[Result]:
        yield from self.rayd_workload()
        meshes = {path.name: rg.load_mesh(path, dtype=np.float32) for path in paths}
        meshes = meshes or {"generated scan": workloads.bumpy_ball(self.side(225), self.side(224))}
        for name, mesh in meshes.items():
            yield from self.incoherent_rays(name, mesh)
            yield from self.laplacian(mesh)
        for count in (10_000, 100_000):
            yield from self.neighbors(self.count(count))
        for count in (100_000, 10_000_000):
            yield from self.camera(self.count(count))


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("meshes", nargs="*", type=Path, help="scans to time, not the generated one")
    parser.add_argument("--scale", type=float, default=1, help="of all sizes; targets are for 1")
    parser.add_argument("--seconds", type=float, default=0.5, help="spent on each timing")
    parser.add_argument("--kernels", action="store_true", help="list the costliest kernels")
    options = parser.parse_args(arguments)
    found = rg.cuda.capabilities()
    if not found["available"]:
        print(f"skipped: {found['reason']}")
        return
    results = list(Bench(options.scale, options.seconds, options.kernels).run(options.meshes))
    print(f"{found['devices'][0]['name']}, PyTorch {torch.__version__}")
    print_report(results)


if __name__ == "__main__":
    main()
