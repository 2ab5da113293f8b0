"""Textures, grids and compositing against PyTorch's grid_sample and plain PyTorch."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from timing import Result, best_time

import raygrad as rg

Function = Callable[..., torch.Tensor]


def _compare(
    task: str, ours: Function, theirs: Function, inputs: list[Any], peer: str, shown: Any = 1
) -> Iterator[Result]:
    """Both get tensors. `shown` zeroes the cotangent of empty pixels."""
    if not torch.allclose(ours(*inputs), theirs(*inputs), atol=2e-3):
        raise SystemExit(f"{task}: the result differs from that of {peer}")
    seed = torch.rand(ours(*inputs).shape) * shown
    variables = [x.clone().requires_grad_() for x in inputs]

    def both_ways(function: Function) -> object:
        return torch.autograd.grad(function(*variables), variables, seed)

    times = [best_time(partial(f, *inputs), 0.15, 3) for f in (ours, theirs)]
    yield Result(task, times[0], times[1], peer)
    times = [best_time(partial(both_ways, f), 0.15, 3) for f in (ours, theirs)]
    yield Result(f"{task}, and backward", times[0], times[1], peer)


def _pixels(side: int) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
    """The uv, its derivatives and the mask of a ball that covers half of an image."""
    ball = rg.shapes.sphere()
    reach = 3.2 * float(ball.vertices.max())
    camera = rg.Camera.look_at([reach, 0, 0], [0, 0, 0], fov_y=0.78, size=(side, side), dtype="f4")
    clip = camera.to_clip(ball.vertices.astype(np.float32))
    drawn = rg.render.rasterize(clip, ball.faces, camera.size, barycentric_dxy=True)
    flat = np.float32(ball.vertices[:, 1:] / (2 * ball.vertices.max()) + 0.5)
    uv, steps = rg.render.interpolate(
        drawn.face, drawn.barycentric, flat, ball.faces, barycentric_dxy=drawn.barycentric_dxy
    )
    return torch.tensor(uv), torch.tensor(steps), torch.tensor(drawn.valid)


def _sampled(image: torch.Tensor, uv: torch.Tensor) -> torch.Tensor:
    planes = F.grid_sample(
        image.permute(2, 0, 1)[None], 2 * uv[None] - 1, padding_mode="border", align_corners=False
    )
    return planes[0].permute(1, 2, 0)


def _pooled(image: torch.Tensor) -> list[torch.Tensor]:
    levels = [image]
    while len(levels[-1]) > 1:
        levels.append(F.avg_pool2d(levels[-1].permute(2, 0, 1)[None], 2)[0].permute(1, 2, 0))
    return levels


def _sampled_mips(image: torch.Tensor, uv: torch.Tensor, steps: torch.Tensor) -> torch.Tensor:
    levels = _pooled(image)
    square = (steps * len(image)).square().sum(-1).amax(-1, keepdim=True)
    lod = (square.clamp(min=1).log2() / 2).clamp(max=len(levels) - 1)
    used = levels[: int(lod.detach().max()) + 2]
    terms = [(1 - (lod - k).abs()).relu() * _sampled(level, uv) for k, level in enumerate(used)]
    return sum(terms[1:], terms[0])


def _textures() -> Iterator[Result]:
    look_up = partial(rg.render.texture, wrap="clamp")
    for pixels, side in ((16, 16), (512, 256), (512, 1024)):
        (uv, steps, shown), image = _pixels(pixels), torch.rand(side, side, 3)
        size, mask = f"{pixels}^2 pixels, {side}^2 texels", shown[..., None]
        yield from _compare(
            f"bilinear, {size}", look_up, _sampled, [image, uv], "grid_sample", mask
        )
        yield from _compare(
            f"pyramid and mips, {size}",
            lambda image, uv, steps: look_up(rg.render.texture_pyramid(image), uv, steps),
            _sampled_mips,
            [image, uv, steps],
            "grid_sample for each level",
            mask,
        )
    yield from _compare(
        "pyramid, 1024^2 texels",
        lambda image: rg.render.texture_pyramid(image).texels,
        lambda image: torch.cat([level.reshape(-1, 3) for level in _pooled(image)]),
        [torch.rand(1024, 1024, 3)],
        "avg_pool2d",
    )


def _composited(alpha: torch.Tensor, colors: torch.Tensor) -> torch.Tensor:
    passed = F.pad(1 - alpha[..., :-1], (1, 0), value=1).cumprod(-1)
    return ((alpha * passed)[..., None] * colors).sum(-2)


def _sampled_grid(grid: torch.Tensor, points: torch.Tensor) -> torch.Tensor:
    planes = F.grid_sample(grid.permute(3, 2, 1, 0)[None], points[None, None], align_corners=True)
    return planes[0, :, 0].permute(1, 2, 0)


def _volumes() -> Iterator[Result]:
    for rays, samples, side in ((16, 16, 8), (8192, 128, 128)):
        ends = 1.98 * torch.rand(2, rays, 1, 3) - 0.99
        points = torch.lerp(ends[0], ends[1], torch.linspace(0, 1, samples)[:, None])
        yield from _compare(
            f"grid, {rays} x {samples} points, {side}^3 x 4",
            rg.render.sample_grid,
            _sampled_grid,
            [torch.rand(side, side, side, 4), points],
            "grid_sample",
        )
        yield from _compare(
            f"volume, {rays} x {samples} samples",
            lambda density, colors: rg.render.render_volume(density, 0.03, colors).color,
            lambda density, colors: _composited(1 - torch.exp(-0.03 * density), colors),
            [torch.rand(rays, samples), torch.rand(rays, samples, 3)],
            "PyTorch",
        )


def _points(count: int, side: int) -> Iterator[Result]:
    dots = rg.render.rasterize_points(2 * torch.rand(count, 3) - 1, 2.0, (side, side), layers=8)
    rows = dots.index.clamp(min=0).long()

    def ours(dist2: torch.Tensor, features: torch.Tensor) -> Any:
        fragments = rg.render.PointFragments(dots.index, dots.depth, dist2, 8)
        return rg.render.blend_points(fragments, 2.0, features).color

    yield from _compare(
        f"blend {count:,} points, {side}^2 x 8 layers",
        ours,
        lambda dist2, features: _composited((1 - dist2 / 4).relu(), F.embedding(rows, features)),
        [dots.dist2, torch.rand(count, 3)],
        "PyTorch",
    )


def run() -> Iterator[Result]:
    torch.manual_seed(0)
    yield from _textures()
    yield from _volumes()
    yield from _points(100, 16)
    yield from _points(100_000, 512)
