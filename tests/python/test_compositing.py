"""Compositing and grid lookup against closed forms and plain PyTorch."""

from itertools import pairwise

import numpy as np
import pytest

import raygrad as rg
from raygrad.render import blend_points, rasterize_points, render_volume, sample_grid

torch = pytest.importorskip("torch")


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)


def variable(*shape, low=0.0, high=1.0):
    return (low + (high - low) * torch.rand(shape, dtype=torch.float64)).requires_grad_()


def composited(alpha, colors, depths):
    passed = torch.cat([torch.ones_like(alpha[..., :1]), 1 - alpha[..., :-1]], -1).cumprod(-1)
    weights = alpha * passed
    return (weights[..., None] * colors).sum(-2), weights.sum(-1), (weights * depths).sum(-1)


def check_with_gradients(ours, theirs, inputs):
    if isinstance(ours, rg.render.Composite):
        ours = ours.color, ours.alpha, ours.depth
    torch.testing.assert_close(ours, theirs)
    seeds = [torch.randn_like(y) for y in theirs]
    torch.testing.assert_close(*(torch.autograd.grad(y, inputs, seeds) for y in (ours, theirs)))


@pytest.mark.parametrize("steps", [1, 7, 100_000])
@pytest.mark.parametrize("density", [1e-4, 0.8, 50.0])
def test_a_uniform_medium_does_not_depend_on_the_steps(density, steps):
    seen = render_volume(density, 2 / steps, np.ones((steps, 1), np.float32))
    assert seen.alpha == pytest.approx(-np.expm1(-2 * density), rel=1e-6)


@pytest.mark.parametrize("channels", [3, 6])
def test_volumes_match_pytorch_also_behind_an_opaque_sample(channels):
    density, step = variable(4, 5, 9, high=3), variable(4, 5, 9, high=0.5)
    colors = variable(4, 5, 9, channels)
    density.data[0, :, 3] = 1e9
    theirs = composited(1 - torch.exp(-density * step), colors, step.cumsum(-1) - step / 2)
    check_with_gradients(render_volume(density, step, colors), theirs, (density, step, colors))


def test_packed_rays_match_pytorch():
    offsets = [0, 4, 4, 5, 20]
    density, colors, t, step = variable(20, high=4), variable(20, 2), variable(20), variable()
    alpha = 1 - torch.exp(-density * step)
    rays = [composited(alpha[a:b], colors[a:b], t[a:b]) for a, b in pairwise(offsets)]
    theirs = tuple(torch.stack(part) for part in zip(*rays, strict=True))
    ours = render_volume(density, step, colors, t, offsets=offsets)
    check_with_gradients(ours, theirs, (density, step, colors, t))


@pytest.mark.parametrize("layers", [None, 30])
def test_points_match_blending_all_discs(layers):
    ndc, radii, features = variable(30, 3, low=-1), variable(30, low=1, high=4), variable(30, 5)
    rows, columns = torch.meshgrid(torch.arange(12) + 0.5, torch.arange(16) + 0.5, indexing="ij")
    order = ndc[:, 2].argsort()
    x, y, z = ndc[order].T
    dist2 = (columns[..., None] - 8 * (x + 1)) ** 2 + (rows[..., None] - 6 * (y + 1)) ** 2
    alpha = (1 - dist2 / radii[order] ** 2).clamp(min=0)
    alpha = alpha * ((alpha > 0).cumsum(-1) <= (layers or 1))
    ours = blend_points(rasterize_points(ndc, radii, (12, 16), layers=layers), radii, features)
    check_with_gradients(ours, composited(alpha, features[order], z), (ndc, radii, features))


@pytest.mark.parametrize("outside", ["zero", "clamp"])
def test_grids_match_grid_sample(outside):
    grid, points = variable(4, 2, 7, 5), variable(500, 3, low=-1, high=3)
    low, high = (-0.5, 0.0, 0.25), (2.5, 2.0, 2.75)
    unit = 2 * (points - torch.tensor(low)) / (torch.tensor(high) - torch.tensor(low)) - 1
    theirs = torch.nn.functional.grid_sample(
        grid.permute(3, 2, 1, 0)[None], unit[None, None, None], "bilinear", "border", True
    )[0, :, 0, 0].T
    if outside == "zero":
        theirs = theirs * (unit.abs() <= 1).all(-1, keepdim=True)
    ours = sample_grid(grid, points, low, high, border=outside)
    check_with_gradients((ours,), (theirs,), (grid, points))


def test_bad_arguments_are_named():
    ones, colors, grid = np.ones(6), np.ones((6, 3)), np.ones((2, 2, 2, 1))
    dots = rasterize_points(np.zeros((7, 3)), 2.0, (4, 4), layers=7)
    for words, call in {
        "offsets": lambda: render_volume(ones, ones, colors, offsets=[0, 4, 7]),
        "a row for each sample": lambda: render_volume(ones, ones, colors[0]),
        "dimension of samples": lambda: render_volume(1.0, 1.0, colors[0]),
        "index.*out of range": lambda: blend_points(dots, 2.0, colors),
        "radius_px has 2 rows": lambda: blend_points(dots, ones[:2], colors),
        "exceed low along y": lambda: sample_grid(grid, colors, high=(1, -1, 1)),
        "sides from 2": lambda: sample_grid(grid[:1], colors),
    }.items():
        with pytest.raises((ValueError, IndexError), match=words):
            call()
