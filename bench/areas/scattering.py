"""Rough-surface scattering against the same formulas in PyTorch."""

from collections.abc import Callable, Iterator, Sequence
from math import pi

import numpy as np
import torch
from timing import Result, best_time
from torch import Tensor
from torch.linalg import cross, vecdot
from torch.nn.functional import grid_sample, normalize

from raygrad import wave

FREQUENCY, EPS_R, SIGMA, THICKNESS = 3.5e9, 5.24, 0.12, 0.1
K = 2 * pi * FREQUENCY / 299792458
UP = torch.tensor([0.0, 0, 1])
SOURCE, TARGET = torch.tensor([[-4.0, 1, 3], [5, 2, 4]])


def _lookup(table: Tensor, wi: Tensor, wo: Tensor) -> Tensor:
    """An isotropic table is a volume, which grid_sample reads once its azimuth is padded."""
    count = table.shape[3]
    volume = table[:, 0].permute(3, 0, 1, 2)
    volume = torch.cat([volume[..., -1:], volume, volume[..., :1]], -1)
    turns = (torch.atan2(wo[:, 1], wo[:, 0]) - torch.atan2(wi[:, 1], wi[:, 0])) / (2 * pi) % 1
    at = torch.stack([(turns * count + 1) / (count + 2), wo[:, 2], wi[:, 2]], -1) * 2 - 1
    found = grid_sample(volume[None], at[None, None, None], "bilinear", "border", False)
    return found.view(2, -1)


def _reflect(field: Tensor, arriving: Tensor, normal: Tensor, sigma: Tensor) -> Tensor:
    along = vecdot(arriving, normal)[:, None]
    cosine, eta = along.abs(), EPS_R - 1j * sigma / (2 * pi * FREQUENCY * 8.8541878128e-12)
    g = torch.sqrt(eta - 1 + cosine**2)
    echo = torch.exp(-2j * K * THICKNESS * g)
    s = normalize(cross(normal, arriving))
    axes = ((s, s), (cross(s, arriving), cross(s, arriving - 2 * along * normal)))
    total = torch.zeros(())
    for a, (before, after) in zip((cosine, eta * cosine), axes, strict=True):
        r = (a - g) / (a + g)
        total = total + r * (1 - echo) / (1 - r * r * echo) * (field * before).sum(1, True) * after
    return total


def _leg(
    end: Tensor, mirrors: Sequence[tuple[Tensor, Tensor]], vertex: Tensor, sigma: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    """The field at the vertex, the direction back from it, and the length."""
    field, length = UP, torch.zeros(())
    for point, normal in mirrors:
        field = _reflect(field, normalize(point - end), normal, sigma)
        length, end = length + (point - end).norm(dim=1), point
    return field, normalize(end - vertex), length + (end - vertex).norm(dim=1)


def _ensemble(table: Tensor, position: Tensor, sigma: Tensor, chain: Sequence[Tensor]) -> Tensor:
    """On a level floor, which spares it the frames."""
    mirrors = list(zip(*(a.unbind(1) for a in chain), strict=True))
    legs = _leg(SOURCE, mirrors, position, sigma), _leg(TARGET, mirrors[::-1], position, sigma)
    terms = _lookup(table, legs[0][1], legs[1][1]) / (2 * K) ** 2
    for field, away, length in legs:
        s = normalize(cross(UP[None], away))
        powers = torch.stack([(field * axis).sum(1).abs() ** 2 for axis in (s, cross(s, away))])
        terms = terms * powers * (away[:, 2] / length**2)
    return terms.sum(0)


def _patches(corners: Tensor, uv: Tensor, heights: Tensor) -> Tensor:
    """Only the integral, about the centroid."""
    x, w = (torch.tensor(a / 2).float() for a in np.polynomial.legendre.leggauss(16))
    u, v = (0.5 + x).repeat_interleave(16), torch.outer(0.5 - x, 0.5 + x).view(-1)
    nodes, shares = torch.stack([1 - u - v, u, v], -1), torch.outer(w * (0.5 - x), w).view(-1)
    centroid = corners.mean(1)
    q = K * (normalize(SOURCE - centroid) + normalize(TARGET - centroid))
    normal = cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    at = (nodes @ (2 * uv - 1))[None]
    h = grid_sample(heights[None, None], at, "bilinear", "border", False)[0, 0]
    phase = vecdot(corners - centroid[:, None], q[:, None]) @ nodes.T
    phase = phase + h * vecdot(q, normalize(normal))[:, None]
    return torch.hypot(phase.cos() @ shares, phase.sin() @ shares) * normal.norm(dim=1)


def _compare(
    task: str, ours: Callable[..., Tensor], theirs: Callable[..., Tensor], **inputs: Tensor
) -> Iterator[Result]:
    """Backward is timed for each input alone."""
    expected = theirs(**inputs)
    assert (ours(**inputs) - expected).norm() < 1e-3 * expected.norm()
    times = [best_time(lambda f=f: f(**inputs), 0.2, 3) for f in (ours, theirs)]
    yield Result(f"{task}: forward", *times, "PyTorch")
    for name, value in inputs.items():
        live, backward = value.clone().requires_grad_(), []
        for function in (ours, theirs):
            result = function(**{**inputs, name: live})

            def run(result: Tensor = result, live: Tensor = live) -> object:
                return torch.autograd.grad(result, live, result.detach(), retain_graph=True)

            backward.append(best_time(run, 0.2, 3))
        yield Result(f"{task}: backward to {name}", *backward, "PyTorch")
        yield Result(f"{task}: backward to {name}", backward[0], times[0], "our forward", 1 / 3)


def _tables(rows: int) -> Iterator[Result]:
    table = torch.rand(16, 1, 32, 64, 2)
    wi, wo = normalize(torch.randn(2, rows, 3) * torch.tensor([1, 1, 0]) + 0.7 * UP, dim=2)
    yield from _compare(
        f"table, {rows} rows",
        lambda table, wo: wave.scattering_table_eval(wave.ScatteringTables(table), wi, wo).f_te,
        lambda table, wo: _lookup(table, wi, wo)[0],
        table=table,
        wo=wo,
    )
    made, uniforms = wave.scattering_distribution(table), torch.rand(rows, 2)

    def bins() -> tuple[Tensor, Tensor]:
        cell = (wi[:, 2] * 16).long().clamp(max=15)
        ring = torch.searchsorted(made.marginal_cdf[cell, 0], uniforms[:, :1].clone(), right=True)
        rings = made.conditional_cdf[cell, 0, ring[:, 0]]
        return ring, torch.searchsorted(rings, uniforms[:, 1:].clone(), right=True)

    drawn = wave.scattering_table_sample(made, wi, uniforms)
    assert ((drawn.wo[:, 2] * 32).long() == bins()[0][:, 0]).float().mean() > 0.999
    ours = best_time(lambda: wave.scattering_table_sample(made, wi, uniforms), 0.2)
    yield Result(f"table, {rows} rows: sampling", ours, best_time(bins, 0.2), "PyTorch, bins only")


def _ensembles(rows: int, depth: int) -> Iterator[Result]:
    points, normals = torch.rand(rows, depth, 3) * 4 + UP, torch.randn(rows, depth, 3)
    position = torch.rand(rows, 3) * torch.tensor([6, 6, 0]) - 3 * (1 - UP)
    ids = torch.zeros(1, depth, dtype=torch.int32)
    chain = wave.Mirrors(points, normalize(normals, dim=2), ids)
    sigma = torch.tensor([SIGMA])

    def ours(table: Tensor, position: Tensor, sigma: Tensor = sigma) -> Tensor:
        given = (wave.ScatteringTables(table), wave.RoughSamples(position, UP), SOURCE, TARGET)
        if not depth:
            return wave.scattering_ensemble(*given, FREQUENCY).gain
        wall = wave.Materials(EPS_R, sigma, thickness=THICKNESS)
        return wave.chain_ensemble(*given, FREQUENCY, wall, chain, chain).gain

    def theirs(table: Tensor, position: Tensor, sigma: Tensor = sigma) -> Tensor:
        return _ensemble(table, position, sigma, (chain.points, chain.normals))

    inputs = {"table": torch.rand(16, 1, 32, 64, 2), "position": position}
    inputs |= {"sigma": sigma} if depth else {}
    yield from _compare(f"ensemble, {rows} rows, {2 * depth} walls", ours, theirs, **inputs)


def _screens(rows: int) -> Iterator[Result]:
    """Each patch spans a few texels."""
    corners = (torch.rand(rows, 1, 3) * 4 + torch.rand(rows, 3, 3) * 0.06) * (1 - UP)
    uv = corners[..., :2] / 4

    def ours(corners: Tensor, heights: Tensor) -> Tensor:
        patches = wave.RoughPatches(corners, uv, heights)
        return wave.patch_integral(patches, SOURCE, TARGET, FREQUENCY).integral.abs()

    yield from _compare(
        f"phase screen, {rows} patches",
        ours,
        lambda corners, heights: _patches(corners, uv, heights),
        corners=corners,
        heights=torch.randn(256, 256) * 0.004,
    )


def run() -> Iterator[Result]:
    torch.manual_seed(0)
    for rows in (1000, 300_000):
        yield from _tables(rows)
        yield from _ensembles(rows, 0)
        yield from _ensembles(rows, 1)
        yield from _screens(rows // 20)
