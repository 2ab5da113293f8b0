"""Times each kind of query on a CUDA device at full size, and checks its bytes against the CPU's.

These have no peer on the same card. `--kernels` shows where the device's time goes.
"""

import argparse
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np
import torch
import workloads
from timing import best_time

import raygrad as rg

DEVICE = "cuda:0"
FREQUENCY, SOURCE = 3.5e9, np.float32([3, -5, 25])
GRID = rg.wave.Grid(1.5, ((-500, 500),) * 2, (200, 200))

Put = Callable[..., Any]
#: Prepares a query from a function that places arrays and a count of rows.
Workload = Callable[[Put, int], Callable[[], Any]]
WORKLOADS: dict[str, tuple[Workload, int]] = {}


def workload(rows: int) -> Callable[[Workload], Workload]:
    def register(function: Workload) -> Workload:
        WORKLOADS[function.__name__] = function, rows
        return function

    return register


def _points(count: int, seed: int = 0) -> np.ndarray:
    return np.random.default_rng(seed).uniform(-1.2, 1.2, (count, 3)).astype(np.float32)


@cache
def _scan() -> rg.Mesh:
    return workloads.bumpy_ball(225, 224)


@cache
def _town() -> rg.Mesh:
    return workloads.joined(*(item.mesh for item in rg.radio.town(blocks=16).objects.values()))


def _scene(put: Put, mesh: rg.Mesh, tracked: bool = True) -> rg.Scene:
    return rg.Scene(mesh.with_vertices(put(mesh.vertices, tracked)))


def _rays(put: Put, rays: rg.Ray) -> rg.Ray:
    return rg.Ray(put(rays.origins), put(rays.directions))


def _concrete(put: Put) -> rg.wave.Materials:
    return rg.wave.Materials(put(np.float32([5.24]), True), 0.12, None, 0.2)


@workload(1 << 22)
def rays_in_a_town(put: Put, rows: int) -> Callable[[], Any]:
    scene, ray = _scene(put, _town()), _rays(put, workloads.random_rays(_town(), rows))
    return lambda: scene.intersect(ray).p


@workload(1 << 20)
def build(put: Put, rows: int) -> Callable[[], Any]:
    mesh = workloads.bumpy_ball(*[max(round((rows / 2) ** 0.5), 4)] * 2)
    mesh, ray = mesh.with_vertices(put(mesh.vertices)), _rays(put, workloads.random_rays(mesh, 9))
    return lambda: rg.Scene(mesh).intersect(ray, flags=rg.RayFlags.NONE).t


@workload(1 << 22)
def segments(put: Put, rows: int) -> Callable[[], Any]:
    scene, ends = _scene(put, _town()), put(workloads.random_segments(_town(), rows))
    return lambda: scene.visible(ends[0], ends[1])


@workload(1 << 20)
def closest_points(put: Put, rows: int) -> Callable[[], Any]:
    scene, points = _scene(put, _scan()), put(_points(rows))
    return lambda: scene.closest_point(points).distance


@workload(1 << 20)
def winding_numbers(put: Put, rows: int) -> Callable[[], Any]:
    scene, points = _scene(put, _scan(), False), put(_points(rows))
    return lambda: scene.winding_number(points)


@workload(1 << 20)
def nearest_edges(put: Put, rows: int) -> Callable[[], Any]:
    scene, points = _scene(put, _scan()), put(_points(rows))
    return lambda: scene.nearest_edge(points).distance


@workload(1 << 20)
def neighbors(put: Put, rows: int) -> Callable[[], Any]:
    query, reference = put(_points(rows), True), put(_points(rows, 1))
    return lambda: rg.points.knn(query, reference, 8).dist2


@workload(1 << 17)
def farthest_points(put: Put, rows: int) -> Callable[[], Any]:
    index = rg.points.Index(put(_points(rows)))
    return lambda: rg.points.farthest_points(index, max(rows // 128, 2))


@workload(1 << 20)
def distance_grid(put: Put, rows: int) -> Callable[[], Any]:
    axes = np.meshgrid(*[np.linspace(-1, 1, 128, dtype=np.float32)] * 3, indexing="ij")
    grid = rg.SdfGrid(put(np.linalg.norm(axes, axis=0) - 0.7, True), scale=(2, 2, 2))
    ray = _rays(put, workloads.camera_rays(_scan(), round(rows**0.5)))
    return lambda: rg.sdf_intersect(grid, ray.origins, ray.directions).t


@workload(1 << 18)
def surfels(put: Put, rows: int) -> Callable[[], Any]:
    centers = _scan().vertices
    across = np.cross(centers, np.float32([0.3, 0.5, 0.8])) / 150
    arrays = centers, across, np.cross(centers, across), np.full(len(centers), 0.6, np.float32)
    cloud = rg.SurfelCloud(*(put(a, True) for a in arrays), colors=put(abs(centers), True))
    ray = _rays(put, workloads.camera_rays(_scan(), round(rows**0.5)))
    return lambda: cloud.render(ray).color


@workload(1 << 20)
def reflection_chains(put: Put, rows: int) -> Callable[[], Any]:
    room = rg.shapes.box((6.0, 4.0, 3.0))
    scene, ray = _scene(put, room), _rays(put, workloads.random_rays(room, rows))
    return lambda: scene.trace_reflections(ray, 4).hit_point


@workload(1 << 22)
def reflection_map(put: Put, rows: int) -> Callable[[], Any]:
    scene, walls = _scene(put, _town(), False), _concrete(put)
    arguments = put(SOURCE, True), GRID, FREQUENCY, walls
    return lambda: scene.accumulate_reflections(*arguments, samples=rows, max_bounces=4).power


@workload(1 << 22)
def diffraction_map(put: Put, rows: int) -> Callable[[], Any]:
    scene, walls = _scene(put, _town(), False), _concrete(put)
    arguments = scene.dfr_states(put(SOURCE)), GRID, FREQUENCY, walls
    return lambda: scene.accum_dfr_direct(*arguments, keller_samples=rows).power


@workload(100)
def paths(put: Put, rows: int) -> Callable[[], Any]:
    scene, walls = _scene(put, _town(), False), _concrete(put)
    receivers = put(_points(rows) * np.float32([200, 1, 0]) + np.float32([0, 0, 1.5]))
    arguments = put(SOURCE, True), receivers, FREQUENCY, walls
    return lambda: scene.trace_paths(*arguments, samples=10_000 * rows).transfer


@workload(1 << 22)
def radio_map(put: Put, rows: int) -> Callable[[], Any]:
    town, source = rg.radio.town(blocks=16), put(SOURCE, True)
    return lambda: rg.radio.radio_map(town, source, cell_size=5.0, samples=rows).path_gain


@workload(1 << 20)
def textured_image(put: Put, rows: int) -> Callable[[], Any]:
    mesh, size = _scan(), (round(rows**0.5),) * 2
    camera = rg.Camera.look_at([3, 1, 1], [0, 0, 0], size=size, dtype=np.float32)
    clip, uv = put(camera.to_clip(mesh.vertices), True), put(mesh.vertices[:, 1:] / 2.5 + 0.5)
    texels = put(_points(1 << 16).reshape(256, 256, 3), True)

    def draw() -> Any:
        drawn = rg.render.rasterize(clip, mesh.faces, size)
        at = rg.render.interpolate(drawn.face, drawn.barycentric, uv, mesh.faces)
        color = rg.render.texture(texels, at, active=drawn.valid)
        return rg.render.antialias(color, drawn, clip, mesh.faces)

    return draw


@workload(1 << 20)
def lit_image(put: Put, rows: int) -> Callable[[], Any]:
    mesh, size = _scan(), (round(rows**0.5),) * 2
    camera = rg.Camera.look_at([3, 1, 1], [0, 0, 0], size=size, dtype=np.float32)
    texture = rg.render.Texture(put(abs(_points(1 << 16)).reshape(256, 256, 3), True))
    graph, uv = rg.render.SceneGraph(), put(mesh.vertices[:, 1:] / 2.5 + 0.5)
    mesh, material = mesh.with_vertices(put(mesh.vertices)), rg.render.Material.principled(texture)
    graph.add_mesh("scan", mesh, material, attributes={"uv": uv})
    lights = [rg.render.PointLight(position, 9.0) for position in 3 * np.eye(3)]
    return lambda: rg.render.render(graph, camera, "color", lights=lights).color


class Passes:
    """A workload's forward pass, and that with the backward one, on one device."""

    def __init__(self, prepare: Workload, rows: int, device: str) -> None:
        self.tracked: list[torch.Tensor] = []

        def put(array: np.ndarray, tracked: bool = False) -> torch.Tensor:
            tensor = torch.tensor(array, device=device, requires_grad=tracked)
            self.tracked += [tensor] * tracked
            return tensor

        self.query = prepare(put, rows)

    def forward(self) -> Sequence[torch.Tensor]:
        with torch.no_grad():
            return [self.query()]

    def both(self) -> Sequence[torch.Tensor]:
        result = self.query()
        if not result.requires_grad:
            return [result]
        return [result, *torch.autograd.grad(result, self.tracked, torch.ones_like(result))]


def kernels_of(call: Callable[[], object]) -> str:
    """The device's busy time, and the kernels that take most of it."""
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        call()
        torch.cuda.synchronize()
    times: Counter[str] = Counter()
    counts: Counter[str] = Counter()
    for event in profile.events():
        if event.device_time_total:
            name = event.name.removeprefix("rg_").removeprefix("task_")[:40]
            times[name] += event.device_time_total
            counts[name] += 1
    most = ", ".join(f"{name} {counts[name]}x {time:.0f}" for name, time in times.most_common(6))
    return f"    {counts.total()} kernels, {times.total():.0f} us: {most}"


def survey(name: str, scale: float, seconds: float, kernels: bool) -> None:
    prepare, rows = WORKLOADS[name]
    rows = max(round(rows * scale), 2)
    ours, on_cpu = (Passes(prepare, rows, device) for device in (DEVICE, "cpu"))
    found, expected = ours.both(), on_cpu.both()
    for a, b in zip(found, expected, strict=True):
        if not np.array_equal(a.detach().cpu().numpy(), b.detach().numpy(), equal_nan=True):
            raise SystemExit(f"{name}: the answer differs from the CPU's")
    calls = [ours.forward, ours.both][: len(found)]
    times = [best_time(lambda c=c: (c(), rg.cuda.synchronize()), seconds, 2) for c in calls]
    print(f"{name:<20} {rows:>10,}", *(f"{time * 1e3:9.3f}" for time in times), flush=True)
    for call in calls if kernels else ():
        print(kernels_of(call), flush=True)


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=WORKLOADS, default=list(WORKLOADS))
    parser.add_argument("--scale", type=float, default=1, help="of all counts of rows")
    parser.add_argument("--seconds", type=float, default=0.2, help="spent on each timing")
    parser.add_argument("--kernels", action="store_true", help="list the costliest kernels")
    options = parser.parse_args(arguments)
    if reason := rg.cuda.capabilities()["reason"]:
        print(f"skipped: {reason}")
        return
    print(f"{'milliseconds':<20} {'rows':>10} {'forward':>9} {'and back':>9}")
    for name in options.only:
        survey(name, options.scale, options.seconds, options.kernels)


if __name__ == "__main__":
    main()
