"""Loading cities against Sionna RT, and antennas and channels against PyTorch."""

import importlib
import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch
from timing import Result, best_time

import raygrad as rg


def _loading(name: str) -> Iterator[Result]:
    rt = importlib.import_module("sionna.rt")
    file = getattr(rt.scene, name)
    ours = best_time(lambda: rg.radio.load_scene(file).geometry.build(), least=3)
    theirs = best_time(lambda: rt.load_scene(file), least=3)
    yield Result(f"{name}: load and build", ours, theirs, "Sionna RT")


def _compare(
    title: str, ours: Callable[..., Any], theirs: Callable[..., Any], *inputs: Any
) -> Iterator[Result]:
    tensors = [torch.from_numpy(array) for array in inputs]
    value, pullback = rg.vjp(ours, *inputs)
    expected = theirs(*tensors).numpy().reshape(value.shape)
    assert abs(value - expected).max() < 1e-3 * abs(expected).max(), title
    forward = best_time(lambda: ours(*inputs))
    yield Result(title, forward, best_time(lambda: theirs(*tensors)), "PyTorch")
    yield Result(
        f"{title}, backward", best_time(lambda: pullback(value)), forward, "forward", 1 / 3
    )


def _antennas(paths: int, side: int) -> Iterator[Result]:
    array = rg.radio.PlanarArray(side, side, pattern="tr38901")
    places = torch.tensor(array.positions, dtype=torch.float32)

    def unturned(directions: torch.Tensor) -> torch.Tensor:
        d = torch.nn.functional.normalize(directions)
        theta, phi = torch.acos(d[:, 2]) - math.pi / 2, torch.atan2(d[:, 1], d[:, 0])
        loss = (12 * (theta**2 + phi**2) / math.radians(65) ** 2).clamp(max=30)
        size = 10 ** ((8 - loss[:, None]) / 20)
        field = torch.polar(size, 2 * math.pi * d @ places.T)
        return torch.stack([field, torch.zeros_like(field)], -1)

    directions = np.random.default_rng(0).normal(size=(paths, 3)).astype("f4")
    title = f"{paths:,} paths: fields of {side**2} antennas"
    yield from _compare(title, array.fields, unturned, directions)


def _responses(links: int, antennas: int, points: int, paths: int = 30) -> Iterator[Result]:
    """Links have equal numbers of paths, which spares PyTorch any padding."""
    random = np.random.default_rng(0)
    a = random.normal(size=(links * paths, antennas, 2)).astype("f4").view("c8")[..., 0]
    tau = random.uniform(0, 1e-6, links * paths).astype("f4")
    offsets = np.arange(links + 1, dtype="i4") * paths
    frequencies = np.linspace(-1e7, 1e7, points, dtype="f4")

    def ours(a: Any, tau: Any) -> Any:
        return rg.radio.steps.sum_channel(a, tau, offsets, frequencies, (links, 1, 1, antennas))

    def theirs(a: torch.Tensor, tau: torch.Tensor) -> torch.Tensor:
        phase = tau.view(links, paths, 1) * torch.from_numpy(frequencies) * (-2 * math.pi)
        return a.view(links, paths, antennas).mT @ torch.complex(phase.cos(), phase.sin())

    title = f"{links:,} links of {antennas} antennas: {points} frequencies"
    yield from _compare(title, ours, theirs, a, tau)


def run() -> Iterator[Result]:
    for paths, side in ((30, 4), (300_000, 1), (30_000, 8)):
        yield from _antennas(paths, side)
    for sizes in ((1, 1, 256), (1000, 1, 1024), (100, 64, 256)):
        yield from _responses(*sizes)
    for name in ("munich", "san_francisco"):
        yield from _loading(name)
