"""Surfel clouds against the same algorithm in PyTorch.

That also walks an 8-wide tree of the discs' boxes, a level at a time for many rays, then sorts the
hits, cuts them where the ray turns opaque, and tracks derivatives only for those that are left.
Building its tree is not timed.
"""

import math
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from timing import Result, best_time
from torch import Tensor

import raygrad as rg

OPTIONS = rg.SurfelOptions()
RAYS_AT_A_TIME = 4096  # keeps its intermediate tensors in the cache


class Splats(NamedTuple):
    centers: Tensor
    tangent_u: Tensor
    tangent_v: Tensor
    opacity: Tensor
    colors: Tensor

    def cloud(self) -> rg.SurfelCloud:
        return rg.SurfelCloud(*self[:4], colors=self.colors)


def _splats(count: int, on_surface: bool, harmonics: int) -> Splats:
    """A wavy ball, as fitted to photographs, or a fog, as at the start of a fit."""
    torch.manual_seed(0)
    outward = torch.nn.functional.normalize(torch.randn(count, 3))
    if on_surface:
        centers = outward * (1 + 0.1 * torch.sin(7 * outward).prod(1, keepdim=True))
        outward = torch.nn.functional.normalize(outward + 0.2 * torch.randn(count, 3))
    else:
        centers = 1.6 * torch.rand(count, 3) - 0.8
    u = torch.nn.functional.normalize(torch.linalg.cross(outward, torch.randn(count, 3)))
    sizes = (1.6 if on_surface else 1.3) / math.sqrt(count) * (0.4 * torch.randn(2, count, 1)).exp()
    opacity = 0.02 + torch.rand(count) * (0.98 if on_surface else 0.3)
    colors = torch.rand((count, harmonics, 3) if harmonics else (count, 3))
    return Splats(centers, u * sizes[0], torch.linalg.cross(outward, u) * sizes[1], opacity, colors)


def _rays(side: int, scattered: bool) -> tuple[Tensor, Tensor]:
    if scattered:
        origins, targets = 2 * torch.rand(2, side * side, 3) - 1
        return 1.5 * origins, 0.7 * targets - 1.5 * origins
    ray = rg.Camera.look_at((3, 1, 1), (0, 0, 0), fov_y=0.65, size=(side, side), dtype="f4").rays()
    return torch.tensor(ray.origins).view(-1, 3), torch.tensor(ray.directions).view(-1, 3)


def _dot(a: Tensor, b: Tensor) -> Tensor:
    """Vectors are [3, hits], which PyTorch handles faster than [hits, 3]."""
    return torch.addcmul(torch.addcmul(a[0] * b[0], a[1], b[1]), a[2], b[2])


def _table(s: Splats) -> Tensor:
    """[13, M]: the center, the normal, the gradients of a and b, and the opacity."""
    normal = torch.linalg.cross(s.tangent_u, s.tangent_v)
    dual = normal / normal.square().sum(1, keepdim=True)
    gradients = torch.linalg.cross(s.tangent_v, dual), torch.linalg.cross(dual, s.tangent_u)
    return torch.cat([s.centers, normal, *gradients, s.opacity[:, None]], 1)


def _evaluate(table: Tensor, rays: Tensor, ray: Tensor, surfel: Tensor) -> tuple[Tensor, Tensor]:
    """t, and alpha before the cap."""
    center, normal, by_a, by_b, opacity = table.index_select(0, surfel).T.contiguous().split(3)
    origin, direction = rays.index_select(0, ray).T.contiguous().split(3)
    gap = origin - center
    t = -_dot(gap, normal) / _dot(direction, normal)
    offset = torch.addcmul(gap, direction, t)
    squared = _dot(offset, by_a).square() + _dot(offset, by_b).square()
    return t, opacity[0] * torch.exp(-0.5 * squared.clamp(max=100))


def _transmittances(alpha: Tensor, ray: Tensor, count: int) -> Tensor:
    """Before each hit; hits are grouped by ray."""
    logarithms = torch.log1p(-alpha).double()
    sums = logarithms.cumsum(0) - logarithms
    lengths = torch.bincount(ray, minlength=count)
    return (sums - sums.index_select(0, (lengths.cumsum(0) - lengths)[ray])).float().exp()


def _basis(directions: Tensor) -> Tensor:
    x, y, z = -torch.nn.functional.normalize(directions).T
    band, split = 5 * z * z - 1, x * x - y * y
    return torch.stack(
        [
            *(torch.full_like(x, 0.282095), 0.488603 * y, 0.488603 * z, 0.488603 * x),
            *(1.092548 * x * y, 1.092548 * y * z, 0.315392 * (3 * z * z - 1), 1.092548 * x * z),
            *(0.546274 * split, 0.590044 * y * (3 * x * x - y * y), 2.890611 * x * y * z),
            *(0.457046 * y * band, 0.373176 * z * (band - 2), 0.457046 * x * band),
            *(1.445306 * z * split, 0.590044 * x * (x * x - 3 * y * y)),
        ],
        1,
    )


class Plain:
    """The tree halves each group at the median of its longest side."""

    def __init__(self, s: Splats) -> None:
        count, depth = len(s.centers), math.ceil(math.log2(len(s.centers)))
        order = torch.arange(2**depth) * count // 2**depth  # repeats stand for empty slots
        empty = torch.cat([torch.tensor([False]), order.diff() == 0])
        places = torch.arange(2**depth)
        for level in range(depth):
            points = s.centers[order[places]].view(2**level, -1, 3)
            axis = (points.amax(1) - points.amin(1)).argmax(1)
            keys = points[torch.arange(2**level), :, axis]
            places = places.view(2**level, -1).gather(1, keys.argsort(1)).view(-1)
        self.ids = order[places]
        reach = (2 * torch.log(s.opacity / OPTIONS.alpha_min)).sqrt()[:, None]
        half = reach * torch.hypot(s.tangent_u, s.tangent_v)
        boxes = torch.cat([s.centers - half, -(s.centers + half)], 1)[self.ids]
        boxes[empty[places]] = torch.inf
        self.levels: list[Tensor] = []
        while len(boxes) > 1:
            groups = boxes.view(-1, min(8, len(boxes)), 6)
            boxes = groups.amin(1)
            bounds = torch.cat([groups[..., :3], -groups[..., 3:]], 2).nan_to_num(0, 9e9, 9e9)
            self.levels.insert(0, bounds.transpose(1, 2).contiguous())

    def _hits(self, table: Tensor, rays: Tensor) -> tuple[Tensor, ...]:
        slopes = torch.cat([1 / rays[:, 3:], -rays[:, :3] / rays[:, 3:]], 1)
        ray, node = torch.arange(len(rays)), torch.zeros(len(rays), dtype=torch.long)
        for level in self.levels:
            slope, shift = slopes.index_select(0, ray)[:, None, :, None].split(3, 2)
            ends = torch.addcmul(shift, level.index_select(0, node).unflatten(1, (2, 3)), slope)
            near, far = torch.minimum(*ends.unbind(1)), torch.maximum(*ends.unbind(1))
            pair, slot = (near.amax(1).clamp(min=0) <= far.amin(1)).nonzero().T
            ray, node = ray[pair], node[pair] * level.shape[2] + slot
        surfel = self.ids[node]
        t, alpha = _evaluate(table, rays, ray, surfel)
        kept = ((t > 0) & (alpha >= OPTIONS.alpha_min)).nonzero()[:, 0]
        return ray[kept], surfel[kept], t[kept], alpha[kept]

    def _layers(self, table: Tensor, rays: Tensor) -> tuple[Tensor, ...]:
        ray, surfel, t, alpha = self._hits(table, rays)
        order = (ray << 32 | t.view(torch.int32)).argsort()
        alpha = alpha[order].clamp(max=OPTIONS.alpha_cap)
        before = _transmittances(alpha, ray, len(rays))
        kept = (before > OPTIONS.transmittance_min).nonzero()[:, 0]
        return ray[kept], surfel[order[kept]], t[order[kept]], (before * alpha)[kept]

    def nearest(self, table: Tensor, rays: Tensor) -> Tensor:
        parts = []
        for part in rays.split(RAYS_AT_A_TIME):
            ray, _, t, _ = self._hits(table, part)
            parts.append(torch.full((len(part),), torch.inf).scatter_reduce(0, ray, t, "amin"))
        return torch.cat(parts)

    def render(self, s: Splats, table: Tensor, rays: Tensor) -> tuple[Tensor, Tensor]:
        """Color and depth."""
        parts = [self._layers(table.detach(), part) for part in rays.split(RAYS_AT_A_TIME)]
        for number, part in enumerate(parts):
            part[0].add_(number * RAYS_AT_A_TIME)
        ray, surfel, t, weight = map(torch.cat, zip(*parts, strict=True))
        if table.requires_grad:
            t, alpha = _evaluate(table, rays, ray, surfel)
            alpha = alpha.clamp(max=OPTIONS.alpha_cap)
            weight = _transmittances(alpha, ray, len(rays)) * alpha

        def blended(terms: Tensor) -> Tensor:
            return terms.new_zeros(len(rays), *terms.shape[1:]).index_add(0, ray, terms)

        color = blended(s.colors.flatten(1).index_select(0, surfel) * weight[:, None])
        if s.colors.ndim == 3:
            color = torch.bmm(_basis(rays[:, 3:])[:, None], color.view(-1, 16, 3))[:, 0]
        return color, blended(weight * t) / blended(weight)


def _case(count: int, side: int, on_surface: bool, scattered: bool, bases: int) -> Iterator[Result]:
    s, (origins, directions) = _splats(count, on_surface, bases), _rays(side, scattered)
    plain, table, rays = Plain(s), _table(s), torch.cat([origins, directions], 1)
    cloud = Splats(*(a.numpy() for a in s)).cloud()
    ray = rg.Ray(origins.numpy(), directions.numpy())
    kind = f"{count // 1000}k {'surfels' if on_surface else 'in fog'}{', SH' if bases else ''}"
    kind += f", {side}^2 {'random' if scattered else 'camera'}"
    time = partial(best_time, seconds=0.2)

    agree = np.isclose(cloud.render(ray).color, plain.render(s, table, rays)[0], atol=2e-3).all(1)
    assert agree.mean() > 0.98
    times = time(lambda: cloud.render(ray)), time(lambda: plain.render(s, table, rays))
    yield Result(f"NumPy, {kind}: render", *times, "PyTorch", 10)
    assert np.isclose(cloud.intersect(ray).t, plain.nearest(table, rays), atol=1e-4).mean() > 0.99
    times = time(lambda: cloud.intersect(ray)), time(lambda: plain.nearest(table, rays))
    yield Result(f"NumPy, {kind}: intersect", *times, "PyTorch", 10)

    live = Splats(*(a.clone().requires_grad_() for a in s))
    followed, tensor_ray = live.cloud(), rg.Ray(origins, directions)
    weights = torch.rand(len(rays), 3) * torch.tensor(agree)[:, None]
    forwards = (
        lambda: followed.render(tensor_ray).color,
        lambda: plain.render(live, _table(live), rays)[0],
    )

    def backward(color: Tensor) -> tuple[Tensor, ...]:
        return torch.autograd.grad(color, live, weights, retain_graph=True)

    colors = [forward() for forward in forwards]
    for a, b in zip(*map(backward, colors), strict=True):  # grazing hits make outliers
        assert (a - b).abs().flatten()[:1_000_000].quantile(0.9) < 1e-2 * b.abs().mean()
    times = time(lambda: backward(forwards[0]())), time(lambda: backward(forwards[1]()))
    yield Result(f"PyTorch, {kind}: forward and backward", *times, "PyTorch", 10)
    times = time(lambda: backward(colors[0])), time(lambda: backward(colors[1]))
    yield Result(f"PyTorch, {kind}: backward alone", *times, "PyTorch")


def run() -> Iterator[Result]:
    yield from _case(1_000, 32, on_surface=True, scattered=False, bases=0)
    yield from _case(30_000, 160, on_surface=True, scattered=False, bases=16)
    yield from _case(16_000, 96, on_surface=False, scattered=True, bases=0)
    yield from _case(250_000, 256, on_surface=True, scattered=False, bases=0)
