"""Wedge diffraction against the same formulas in PyTorch, and SciPy's Faddeeva function."""

import math
from collections.abc import Iterator

import numpy as np
import torch
from scipy.special import wofz
from timing import Result, best_time
from torch import Tensor
from torch.linalg import cross, vecdot
from torch.nn.functional import normalize

import raygrad as rg

FREQUENCY = 3.5e9
K = 2 * math.pi * FREQUENCY / 299792458


def _transition(x: Tensor) -> Tensor:
    """By the rational series of Weideman (1994), with 14 terms."""
    scale = math.sqrt(14 / math.sqrt(2))
    t = scale * np.tan(np.arange(-27, 28) * np.pi / 56)
    series = (
        np.fft.fft(np.fft.fftshift(np.append(0, np.exp(-t * t) * (scale**2 + t * t)))).real / 56
    )
    turned = x.sqrt() * (1 + 1j) / math.sqrt(2)
    inverse = 1 / (scale + turned)
    ratio, total = (scale - turned) * inverse, torch.zeros_like(turned)
    for coefficient in series[14:0:-1]:
        total = total * ratio + float(coefficient)
    return turned * inverse * (2 * math.sqrt(math.pi) * total * inverse + 1)


def _gain_in_pytorch(
    source: Tensor, target: Tensor, wedge: Tensor, eps_r: Tensor, sigma: Tensor
) -> Tensor:
    """One wedge of a half-space. It leaves out the carrier and all tests of validity."""
    start, end, n0, n1 = wedge
    e = normalize(end - start, dim=-1)
    tangent = normalize(cross(n0, e), dim=-1)
    normal = cross(e, tangent)
    ends = torch.stack([source, target]) - start
    radii, heights = cross(e[None], ends).norm(dim=-1), vecdot(ends, e)
    legs = ends - ((radii.flip(0) * heights).sum(0) / radii.sum(0))[:, None] * e
    lengths = legs.norm(dim=-1)
    rays = legs / lengths[..., None] * torch.tensor([-1.0, 1.0])[:, None, None]
    phis = normalize(cross(e[None], rays), dim=-1)
    betas, sine, cosine = cross(rays, phis), radii[0] / lengths[0], vecdot(rays[0], e)
    arriving, leaving = torch.atan2(vecdot(legs, normal), vecdot(legs, tangent)) % (2 * math.pi)
    n = torch.atan2(vecdot(n1, tangent), -vecdot(n1, normal)) / math.pi + 2

    turn, both, distance = leaving - arriving, leaving + arriving, lengths.prod(0) / lengths.sum(0)
    angles = math.pi + torch.stack([turn, -turn, -both, both])
    angles = angles - 2 * math.pi * n * torch.round(angles / (2 * math.pi * n))
    terms = _transition(2 * K * distance * (sine * torch.sin(angles / 2)) ** 2) / torch.tan(
        angles / (2 * n)
    )

    psi = torch.stack(
        [torch.minimum(arriving, leaving), n * math.pi - torch.maximum(arriving, leaving)]
    )
    incidence = sine * psi.sin().abs()
    eta = torch.complex(eps_r, -sigma / (2 * math.pi * FREQUENCY * 8.8541878128e-12))
    g = torch.sqrt(eta - 1 + incidence**2)
    te, tm = (incidence - g) / (incidence + g), (eta * incidence - g) / (eta * incidence + g)
    a, b = cosine * psi.sin(), psi.cos()
    contrast = (te + tm) / (a * a + b * b + 1e-7) * terms[2:]
    skew = (a * b * contrast * (turn / (math.pi - 2 * psi).abs()).clamp(-1, 1)).sum(0)
    common = terms[0] + terms[1] - (a * a * contrast).sum(0)
    soft, hard = (common + (r * terms[2:]).sum(0) for r in (te, tm))
    along, across = normalize(torch.stack([betas[0, :, 2], phis[0, :, 2]]), dim=0)
    field = torch.stack([soft * along + skew * across, hard * across - skew * along])
    spreading = 32 * math.pi * K**3 * (n * sine) ** 2 * lengths.prod(0) * lengths.sum(0)
    return (field.abs() ** 2).sum(0) / spreading


def _ridges(rows: int, order: int) -> tuple[Tensor, ...]:
    """Links over skew ridges, 20 m apart: the ends, the wedges [4, rows, order, 3] and concrete."""
    torch.manual_seed(0)
    places = (torch.arange(order + 2) * 20.0)[:, None] * torch.tensor([1.0, 0, 0])
    stops = places + torch.rand(rows, order + 2, 3) * 4
    tops = stops[:, 1:-1] + torch.tensor([0, 0, 3.0])
    half = torch.tensor([0, 30.0, 0]) + torch.randn(rows, order, 3) * 2
    feet = (tops + torch.tensor([side, 0, -1]) for side in (-0.5, 0.5))
    wedge = rg.wave.Wedge.from_vertices(tops - half, tops + half, *feet)
    wedges = torch.stack([wedge.start, wedge.end, wedge.n0, wedge.n1])
    arrays = stops[:, 0], stops[:, -1], *wedges, torch.tensor([5.24]), torch.tensor([0.123])
    return tuple(array.contiguous().requires_grad_() for array in arrays)


def _case(rows: int, order: int) -> Iterator[Result]:
    inputs = source, target, *parts, eps_r, sigma = _ridges(rows, order)
    wedge, concrete = rg.wave.Wedge(*parts), rg.wave.Materials(eps_r, sigma)
    kind = f"PyTorch, wedge_field, order {order}, {rows:,} rows"

    def ours() -> Tensor:
        return rg.wave.wedge_field(source, target, wedge, FREQUENCY, concrete, chain=True).path_gain

    def theirs() -> Tensor:
        return _gain_in_pytorch(source, target, torch.stack(parts)[:, :, 0], eps_r, sigma)

    def backward(gain: Tensor) -> tuple[Tensor, ...]:
        return torch.autograd.grad(gain, inputs, weights, retain_graph=True)

    gain = ours()
    assert (gain > 0).float().mean() > 0.99
    weights = torch.where(gain > 0, 1 / gain, 0).detach()
    with torch.no_grad():
        forward = best_time(ours)
    yield Result(
        f"{kind}: backward", best_time(lambda: backward(gain)), forward, "its forward", 1 / 3
    )
    if order > 1:
        return
    agree = (theirs() / gain - 1).abs() < 1e-3
    assert agree.float().mean() > 0.999
    ours_by_target, theirs_by_target = (backward(f())[1] for f in (ours, theirs))
    assert (
        (ours_by_target - theirs_by_target).norm(dim=1) / ours_by_target.norm(dim=1)
    ).median() < 1e-3
    with torch.no_grad():
        yield Result(f"{kind}: forward", forward, best_time(theirs), "plain PyTorch")
    both = (best_time(lambda f=f: backward(f())) for f in (ours, theirs))
    yield Result(f"{kind}: both passes", *both, "plain PyTorch")


def _transition_function(rows: int) -> Result:
    x = 10 ** np.random.default_rng(0).uniform(-3, 3, rows)

    def by_scipy() -> np.ndarray:
        turned = np.sqrt(x) * np.exp(0.25j * np.pi)
        return np.sqrt(np.pi) * turned * wofz(1j * turned)

    assert abs(rg.wave.transition_function(x) - by_scipy()).max() < 1e-11
    times = best_time(lambda: rg.wave.transition_function(x)), best_time(by_scipy)
    return Result(f"NumPy, transition_function, float64, {rows:,} rows", *times, "SciPy's wofz")


def run() -> Iterator[Result]:
    for rows, order in ((100, 1), (100_000, 1), (1_000_000, 1), (100_000, 2), (100_000, 3)):
        yield from _case(rows, order)
    yield from map(_transition_function, (100, 1_000_000))
