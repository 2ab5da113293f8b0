"""Distance grids against the same sphere tracing in PyTorch."""

from collections.abc import Iterator

import numpy as np
import torch
from timing import Result, best_time

import raygrad as rg

SIDE = 2.0


def _shape(count: int, roughness: float) -> torch.Tensor:
    """A ring around a ball. Roughness makes the field overstate distance, as fitted ones do."""
    axis = torch.linspace(-SIDE / 2, SIDE / 2, count)
    x, y, z = torch.meshgrid(axis, axis, axis, indexing="ij")
    ring = torch.hypot(torch.hypot(x, y) - 0.65, z) - 0.2
    ripples = roughness * torch.sin(19 * x) * torch.sin(17 * y) * torch.sin(23 * z)
    return torch.minimum(ring, torch.hypot(torch.hypot(x, y), z) - 0.4) + ripples


def _rays(side: int, scattered: bool) -> tuple[torch.Tensor, torch.Tensor]:
    if scattered:
        origins, targets = np.random.default_rng(0).uniform(-1, 1, (2, side * side, 3))
        ray = rg.Ray(1.5 * origins, 0.7 * targets - 1.5 * origins)
    else:
        ray = rg.Camera.look_at((2, 1, 1.5), (0, 0, 0), fov_y=0.6, size=(side, side)).rays()
    origins, directions = (
        torch.tensor(a).float().view(-1, 3) for a in (ray.origins, ray.directions)
    )
    return origins, directions


def _sample(values: torch.Tensor, points: torch.Tensor) -> torch.Tensor:
    """Points are (z, y, x), from -1 to 1."""
    return torch.nn.functional.grid_sample(
        values[None, None], points[None, None, None], padding_mode="border", align_corners=True
    ).view(-1)


@torch.no_grad()
def _march(values: torch.Tensor, o: torch.Tensor, d: torch.Tensor) -> torch.Tensor:
    """Each step takes only the rays that are still going."""
    eps = 1e-3 * SIDE / (len(values) - 1)
    near, far = (-1 - o) / d, (1 - o) / d
    t, end = torch.minimum(near, far).amax(1).clamp(min=0), torch.maximum(near, far).amin(1)
    result, brackets = torch.full_like(t, torch.inf), []
    rows = (t <= end).nonzero()[:, 0]
    fixed, t = torch.cat([o, d, end[:, None], end[:, None]], 1)[rows], t[rows]

    def field(fixed: torch.Tensor, t: torch.Tensor) -> torch.Tensor:
        return _sample(values, torch.addcmul(fixed[:, :3], fixed[:, 3:6], t[:, None]))

    ahead = field(fixed, t)
    fixed[:, 7] = torch.where(ahead >= 0, 1.0, -1.0)
    ahead = ahead.abs()
    for _ in range(64):
        hit, aim = ahead < eps, torch.add(t, ahead, alpha=0.9)
        ended = hit.nonzero()[:, 0]
        result[rows[ended]] = t[ended]
        after = torch.minimum(aim, fixed[:, 6])
        ahead = field(fixed, after) * fixed[:, 7]
        crossed = ((ahead < 0) & ~hit).nonzero()[:, 0]
        brackets.append([a.index_select(0, crossed) for a in (rows, fixed, t, after)])
        going = (~hit & (ahead >= 0) & (aim == after)).nonzero()[:, 0]
        rows, fixed, t, ahead = (a.index_select(0, going) for a in (rows, fixed, after, ahead))
        if not len(rows):
            break
    rows, fixed, low, high = map(torch.cat, zip(*brackets, strict=True))
    for _ in range(32):
        if not len(rows):
            break
        result[rows] = middle = (low + high) / 2
        ahead = field(fixed, middle) * fixed[:, 7]
        low, high = torch.where(ahead < 0, low, middle), torch.where(ahead < 0, middle, high)
        going = (ahead.abs() >= eps).nonzero()[:, 0]
        rows, fixed, low, high = (a.index_select(0, going) for a in (rows, fixed, low, high))
    return result


def _plain(
    values: torch.Tensor, position: torch.Tensor, origins: torch.Tensor, directions: torch.Tensor
) -> tuple[torch.Tensor, torch.Tensor]:
    """t, with its implicit derivative, and the normal without one. The grid is not rotated."""
    o = (origins - position).flip(1)
    d = torch.nn.functional.normalize(directions, dim=1).flip(1)
    t = _march(values, o, d)
    rows = t.isfinite().nonzero()[:, 0]
    d = d.index_select(0, rows)
    points = torch.addcmul(o.index_select(0, rows), d, t[rows, None])
    probe = points.detach().requires_grad_()
    (slope,) = torch.autograd.grad(_sample(values.detach(), probe).sum(), probe)
    normal = torch.zeros_like(o).index_copy(0, rows, torch.nn.functional.normalize(slope).flip(1))
    if values.requires_grad:
        value = _sample(values, points)
        t = t.index_add(0, rows, (value.detach() - value) / (slope * d).sum(1))
    return t, normal


def _case(count: int, side: int, scattered: bool, roughness: float = 0) -> Iterator[Result]:
    values, position = _shape(count, roughness), torch.zeros(3)
    origins, directions = _rays(side, scattered)
    kind = (
        f"{'rough ' if roughness else ''}{count}^3, {side}^2 {'random' if scattered else 'camera'}"
    )
    grid = rg.SdfGrid(values.numpy(), scale=(SIDE,) * 3)
    arrays = (grid, origins.numpy(), directions.numpy())
    hit, (t, _) = rg.sdf_intersect(*arrays), _plain(values, position, origins, directions)
    agree = np.isclose(hit.t, t, atol=1e-4)
    assert agree.mean() > 0.995
    theirs = best_time(lambda: _plain(values, position, origins, directions), 0.2)
    ours = best_time(lambda: rg.sdf_intersect(*arrays), 0.2)
    yield Result(f"NumPy, grid {kind}: forward", ours, theirs, "PyTorch", 10)
    exact = best_time(lambda: rg.sdf_intersect(*arrays, exact=True), 0.2)
    yield Result(f"NumPy, grid {kind}: exact", exact, ours, "our sphere tracing")

    inputs = (values.clone().requires_grad_(), position.clone().requires_grad_())
    live = rg.SdfGrid(*inputs, scale=(SIDE,) * 3)
    steep = abs(np.sum(hit.normal * arrays[2], axis=1)) > 0.1 * np.linalg.norm(arrays[2], axis=1)
    weights = torch.tensor(agree & steep).float()
    forwards = (
        lambda: rg.sdf_intersect(live, origins, directions).t,
        lambda: _plain(*inputs, origins, directions)[0],
    )

    def backward(t: torch.Tensor) -> tuple[torch.Tensor, ...]:
        return torch.autograd.grad(t, inputs, weights, retain_graph=True)

    depths = [forward() for forward in forwards]
    for a, b in zip(*map(backward, depths), strict=True):
        assert (a - b).norm() < 2e-2 * b.norm()
    times = [best_time(lambda f=f: backward(f()), 0.2) for f in forwards]
    yield Result(f"PyTorch, grid {kind}: forward and backward", *times, "PyTorch", 10)
    times = [best_time(lambda t=t: backward(t), 0.2) for t in depths]
    yield Result(f"PyTorch, grid {kind}: backward alone", *times, "PyTorch")


def run() -> Iterator[Result]:
    yield from _case(16, 16, scattered=False)
    yield from _case(64, 256, scattered=False)
    yield from _case(96, 300, scattered=True, roughness=0.06)
    yield from _case(256, 640, scattered=False)
