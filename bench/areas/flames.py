"""Fractal flames against flam3-render, from Debian's flam3-utils."""

import dataclasses
import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from timing import Result, best_time

import raygrad as rg
from raygrad.flame import Flame2D, Xform

SPHERICAL = """@Name: Inversion
@Version: 1
@Offset: 0.02
float r = length(p);
return p / (r * r + @Offset);
"""


def _flames() -> dict[str, Flame2D]:
    random = np.random.default_rng(4)

    def xforms(*variations: dict[str, float], **parameters: float) -> list[Xform]:
        return [
            Xform(
                v, random.uniform(-0.9, 0.9, 6), color_index=random.random(), parameters=parameters
            )
            for v in variations
        ]

    corners = ((-0.9, 0.5), (0.9, 0.5), (0, -0.5))
    names = "swirl disc polar heart spiral julia eyefish bubble cylinder diamond power elliptic"
    return {
        "3 affine maps": Flame2D(
            [Xform(coefs=(0.5, 0, 0, 0.5, *c), color_index=c[1]) for c in corners]
        ),
        "3 variations": Flame2D(xforms({"linear": 1}, {"spherical": 1}, {"sinusoidal": 1})),
        "julians and a final": Flame2D(
            xforms({"julian": 1}, {"julian": 0.6}, {"bubble": 0.3, "blur": 0.1}, julian_power=5),
            final=Xform({"spherical": 0.5}),
        ),
        "12 variations": Flame2D(xforms(*({name: 0.8, "linear": 0.3} for name in names.split()))),
    }


def _by_flam3(flame: Flame2D, quality: float, folder: Path) -> tuple[float, np.ndarray]:
    plain = {"filter": "0", "estimator_radius": "0"}
    dataclasses.replace(flame, quality=quality, extra=plain).save(folder / "a.flame")
    settings = {"in": "a.flame", "out": "a.ppm", "format": "ppm", "verbose": "0"}
    settings["nthreads"] = str(rg.get_num_threads())
    began = time.perf_counter()
    subprocess.run("flam3-render", env=os.environ | settings, cwd=folder, check=True)
    seconds = time.perf_counter() - began
    with Image.open(folder / "a.ppm") as image:
        return seconds, np.asarray(image) / 255


def _against_flam3(
    name: str, flame: Flame2D, size: tuple[int, int], quality: int
) -> Iterator[Result]:
    """flam3's time is less that of a run with hardly any samples; ours is the whole call."""
    flame = dataclasses.replace(flame, size=size, scale=size[1] / 4, palette=np.eye(3), gamma=2)
    with tempfile.TemporaryDirectory() as folder:
        seconds, image = _by_flam3(flame, quality, Path(folder))
        seconds -= _by_flam3(flame, 0.01, Path(folder))[0]
    render = partial(rg.flame.render, flame, quality=quality)
    coarse = [a[..., :3].reshape(10, size[0] // 10, 10, -1).mean((1, 3)) for a in (render(), image)]
    if abs(coarse[0] - coarse[1]).sum() > 0.05 * coarse[1].sum():
        raise SystemExit(f"{name}: the picture differs from that of flam3")
    steps = quality * size[0] * size[1]
    task = f"flame of {name}, {size[1]}x{size[0]}, {steps / 1e6:.0f}M steps"
    ours = best_time(render, 0.2, 2)
    yield Result(task, ours, seconds, "flam3", 10)
    if size[0] == 1080:
        emit = partial(rg.flame.points, flame, 10**7)
        share, emitting = emit().statistics.steps / steps, best_time(emit, 0.2, 4)
        task = f"flame of {name}, 10M points"
        yield Result(task, emitting, seconds * share, "flam3's steps", 10)
        yield Result(task, emitting, ours * share, "our picture's steps", 1)


def _plugin_against_standard() -> Result:
    times = []
    for transform in (rg.flame.plugin(SPHERICAL), "Spherical"):
        flame = rg.flame.preset("tetrahedron")
        flame.iterators.append(rg.flame.Iterator(transform, {"Offset": 0.02}, weight=4))
        times.append(best_time(partial(rg.flame.render, flame, (360, 640)), 0.2, 3))
    return Result("flame with a plugin", times[0], times[1], "the standard transform", 1 / 3)


def _gradients_against_pytorch() -> Result:
    """The same number of chains and steps, one step at a time."""
    system = dataclasses.replace(rg.flame.system(rg.flame.preset("tetrahedron")), burn_in=30)
    maps, chains, steps = torch.tensor(system.maps, requires_grad=True), 1024, 100

    def ours() -> torch.Tensor:
        varied = dataclasses.replace(system, maps=maps)
        return rg.flame.sample(varied, chains * steps, chains=chains).positions

    def theirs() -> torch.Tensor:
        orbit = [torch.zeros(chains, 3)]
        for chosen in maps[torch.randint(4, (30 + steps, chains))].unbind():
            orbit.append((chosen[..., :3] * orbit[-1][:, None]).sum(2) + chosen[..., 3])
        return torch.cat(orbit[-steps:])

    def gradient(points: Callable[[], torch.Tensor]) -> torch.Tensor:
        return torch.autograd.grad(points().square().mean(), maps)[0]

    if not torch.allclose(gradient(ours), gradient(theirs), atol=0.03):
        raise SystemExit("the gradient of a flame differs from that of PyTorch")
    times = [best_time(partial(gradient, points), 0.2, 3) for points in (ours, theirs)]
    return Result("flame of 100k points, and backward", times[0], times[1], "PyTorch")


def run() -> Iterator[Result]:
    yield _plugin_against_standard()
    yield _gradients_against_pytorch()
    if not shutil.which("flam3-render"):
        print("flam3-render is not installed, so flames have no peer")
        return
    flames = _flames()
    for name, flame in flames.items():
        yield from _against_flam3(name, flame, (1080, 1920), 50)
    yield from _against_flam3("3 variations", flames["3 variations"], (360, 640), 100)
    yield from _against_flam3("3 variations", flames["3 variations"], (90, 160), 200)
