"""Shading against the same formulas in PyTorch, and whole pictures against rasterizing alone."""

import ast
import re
from collections.abc import Iterator
from functools import partial
from math import pi
from pathlib import Path
from typing import Any

import numpy as np
import torch
import workloads
from areas.animation import compare
from timing import Result, best_time
from torch import Tensor

import raygrad as rg
from raygrad.render import Material, PointLight

_HEADER = (Path(__file__).parents[2] / "src/shade/energy_table.h").read_text().replace("\\\n", "")
MISSED, PASSED, MEANS = (
    ast.literal_eval(text.translate(str.maketrans("{}", "[]")))
    for text in re.findall(r"_TABLE\s+(\{.*)", _HEADER)
)


def _series(terms: list[Any], x: Tensor) -> Any:
    total = terms[-1]
    for term in terms[-2::-1]:
        total = total * x + term
    return total


def _dot(a: Tensor, b: Tensor) -> Tensor:
    return (a * b).sum(-1, keepdim=True)


def _unit(a: Tensor) -> Tensor:
    return a * _dot(a, a).rsqrt()


def _classic(n: Tensor, v: Tensor, to_light: Tensor, albedo: Tensor, width: Tensor) -> Tensor:
    exponent, peak = 100 * width, _dot(n, _unit(v + to_light)).clamp(min=1e-9)
    return albedo / pi + 0.04 * (exponent + 8) / (8 * pi) * peak**exponent


def _principled(n: Tensor, v: Tensor, to_light: Tensor, albedo: Tensor, width: Tensor) -> Tensor:
    alpha, f0, half = width * width, 0.04, _unit(v + to_light)
    missed = [_series(line, 2 * width - 1) for line in MISSED]
    passed = [_series(line, 2 * width.sqrt() - 1) for line in PASSED]
    means = [_series(line, 2 * width**0.25 - 1) for line in MEANS]

    def left_over(cosine: Tensor) -> Tensor:
        k, s = alpha / (cosine + alpha), cosine * (1 + alpha) / (cosine + alpha)
        lost = k * k * s * _series(missed, 2 * s.sqrt() - 1)
        rest = alpha * (1 - 0.9 * cosine) ** 3 * _series(passed, 2 * s - 1)
        return lost + (1 - f0) * (1 - lost) * (1 - (1 - cosine) ** 5 + rest)

    nv, nl, squared = _dot(n, v), _dot(n, to_light).clamp(min=1e-9), alpha * alpha
    distribution = squared / (pi * (1 + (squared - 1) * _dot(n, half) ** 2) ** 2)
    root_v, root_l = ((squared + (1 - squared) * c * c).sqrt() for c in (nv, nl))
    fresnel = f0 + (1 - f0) * (1 - _dot(v, half)) ** 5
    diffuse = left_over(nv) * left_over(nl) / (pi * (means[0] * squared + (1 - f0) * means[1]))
    return distribution * fresnel * 0.5 / (nl * root_v + nv * root_l) + albedo * diffuse


def _theirs(brdf: Any, *arrays: Tensor) -> Tensor:
    points, normals, view, albedo, width = (a[:, None] for a in arrays[:5])
    offsets, normals = arrays[5] - points, _unit(normals)
    squares = _dot(offsets, offsets)
    to_light = offsets * squares.rsqrt()
    values: Tensor = brdf(normals, _unit(view), to_light, albedo, width[..., None])
    return (values * (9 * _dot(normals, to_light).clamp(min=0) / squares)).sum(1)


def _ours(is_classic: bool, *arrays: Tensor) -> Any:
    *geometry, albedo, width, positions = arrays
    material = (
        Material.classic(albedo, 0.04, 100 * width)
        if is_classic
        else Material.principled(albedo, width)
    )
    return rg.render.shade(*geometry, material, [PointLight(own, 9.0) for own in positions])


def _shading() -> Iterator[Result]:
    torch.manual_seed(0)
    up = torch.tensor([0, 0, 1.0])
    for brdf, count, lights in (
        (_principled, 1 << 18, 3),
        (_principled, 1 << 15, 16),
        (_principled, 256, 3),
        (_classic, 1 << 18, 3),
    ):
        geometry = [torch.rand(count, 3) - 0.5 + k * up for k in (0, 1, 2)]
        positions = 6 * torch.rand(lights, 3) - 3 + 5 * up
        inputs = [*geometry, torch.rand(count, 3), 0.3 + 0.6 * torch.rand(count), positions]
        title = f"shade {brdf.__name__[1:]}, {count:,} x {lights} lights"
        functions = partial(_ours, brdf is _classic), partial(_theirs, brdf)
        yield from compare(title, *functions, inputs, (5, 2))


def _pictures(name: str, mesh: rg.Mesh, side: int, has_targets: bool) -> Iterator[Result]:
    camera, graph = rg.render.frame_scene(mesh, (side, side)), rg.render.SceneGraph()
    random = np.random.default_rng(0)
    texture = rg.render.Texture(random.random((512, 512, 3), np.float32))
    uv = (mesh.vertices[:, 1:] / np.ptp(mesh.vertices)).astype(np.float32)
    graph.add_mesh("model", mesh, Material.principled(texture, 0.4), attributes={"uv": uv})
    for k, position in enumerate(([3, -3, 3], [-3, -3, 1], [0, 3, 3])):
        graph.add_light(f"lamp {k}", PointLight(np.float32(position), 20.0))
    clip, weights = camera.to_clip(mesh.vertices), random.random((side, side, 4), np.float32)

    def draw(graph: rg.render.SceneGraph, shadows: bool = False) -> Any:
        return rg.render.render(graph, camera, "color", shadows=shadows).color

    alone = best_time(lambda: rg.render.rasterize(clip, mesh.faces, camera.size))
    forward, pullback = best_time(lambda: draw(graph)), rg.vjp(draw, graph)[1]
    title = f"render {name}, {len(mesh.faces):,} faces, {side}^2"
    yield Result(title, forward, alone, "rasterize", 1 / 4 if has_targets else None)
    backward = best_time(lambda: pullback(weights))
    yield Result(f"{title}, backward", backward, forward, "forward", 1 / 3 if has_targets else None)
    yield Result(f"{title}, shadows", best_time(lambda: draw(graph, True)), alone, "rasterize")


def run() -> Iterator[Result]:
    yield from _pictures("scan", workloads.bumpy_ball(225, 224), 1000, True)
    yield from _pictures("bunny", workloads.bunny(), 1000, False)
    yield from _pictures("torus", rg.shapes.torus(), 128, False)
    yield from _shading()
