"""Color, compositing, blur, downsampling and warps against PyTorch."""

from collections.abc import Iterator
from functools import partial

import torch
import torch.nn.functional as F
from areas.animation import compare
from timing import Result

import raygrad as rg

Tensor = torch.Tensor


def _encoded(x: Tensor) -> Tensor:
    return torch.where(x <= 0.0031308, 12.92 * x, 1.055 * x.clamp(min=1e-3) ** (1 / 2.4) - 0.055)


def _planes(image: Tensor) -> Tensor:
    return image[None].permute(0, 3, 1, 2)


def _pixels(planes: Tensor) -> Tensor:
    return planes[0].permute(1, 2, 0)


def _blurred(image: Tensor) -> Tensor:
    weights = (-(torch.arange(-6.0, 7) ** 2) / 8).softmax(0).expand(4, 1, 1, 13)
    along = F.conv2d(_planes(image), weights, padding=(0, 6), groups=4)
    return _pixels(F.conv2d(along, weights.mT, padding=(6, 0), groups=4))


def _warped(image: Tensor, matrix: Tensor) -> Tensor:
    half = len(image) / 2
    to_pixels = torch.tensor([[half, 0, half], [0, half, half], [0, 0, 1]])
    theta = (matrix @ to_pixels).inverse() @ to_pixels
    grid = F.affine_grid(theta[None, :2], list(_planes(image).shape), align_corners=False)
    return _pixels(F.grid_sample(_planes(image), grid, align_corners=False))


def _images(side: int) -> Iterator[Result]:
    rgb, rgba, size = torch.rand(side, side, 3), torch.rand(side, side, 4), f"{side}^2"
    matrix = torch.tensor([[0.9, 0.3, -2], [-0.3, 1.1, 3], [0, 0, 1]])
    yield from compare(f"sRGB encode, {size} x 3", rg.image.srgb_encode, _encoded, [rgb])
    yield from compare(f"tone map, {size} x 3", rg.image.tone_map, lambda x: x / (1 + x), [rgb])
    yield from compare(
        f"composite, {size} x 4",
        rg.image.composite,
        lambda below, top: torch.addcmul(top, 1 - top[..., 3:], below),
        [rgba, torch.rand(side, side, 4)],
    )
    yield from compare(
        f"downsample by 2, {size} x 4",
        rg.image.downsample,
        lambda x: _pixels(F.avg_pool2d(_planes(x), 2)),
        [rgba],
    )
    blur = partial(rg.image.blur, sigma=2.0, border="transparent")
    yield from compare(f"blur of 13 taps, {size} x 4", blur, _blurred, [rgba])
    yield from compare(f"warp, {size} x 4", rg.image.warp, _warped, [rgba, matrix])


def run() -> Iterator[Result]:
    torch.manual_seed(0)
    yield from _images(32)
    yield from _images(1024)
