"""The rasterizer against llvmpipe, which is spared uploading meshes and reading images back."""

import os
import pickle
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import workloads
from timing import Result, best_time

import raygrad as rg

sys.path.append(str(Path(__file__).parents[2] / "tests" / "python"))
from llvmpipe import Llvmpipe

#: Its time follows pixels times faces, so it draws 1/64 of the pixels.
_PYTORCH3D = """
import pickle, sys, time, torch
from pytorch3d.renderer.mesh import rasterize_meshes
from pytorch3d.structures import Meshes
mesh = Meshes(*([torch.tensor(part)] for part in pickle.load(sys.stdin.buffer)))
start = time.perf_counter()
rasterize_meshes(mesh, 64, faces_per_pixel=1)
print(64 * (time.perf_counter() - start))
"""


def _clip(mesh: rg.Mesh, side: int, turn: float = 0.0, distance: float = 1.5) -> np.ndarray:
    low, high = mesh.vertices.min(axis=0), mesh.vertices.max(axis=0)
    center, reach = (low + high) / 2, distance * (high - low).max()
    eye = center + reach * np.float32([np.cos(turn), np.sin(turn), 0.2])
    camera = rg.Camera.look_at(eye, center, size=(side, side), near=reach / 50, far=3 * reach)
    return camera.to_clip(mesh.vertices)


def _against_llvmpipe(name: str, clip: Any, faces: Any, side: int, target: Any) -> Result:
    peer = Llvmpipe(clip.reshape(-1, *clip.shape[-2:])[0], faces, (side, side))
    peer.draw()
    found = rg.render.rasterize(clip, faces, (side, side)).face.reshape(-1, side, side)
    if np.mean((found[0] < 0) != (peer.read()[0] < 0)) > 2e-3:
        raise SystemExit(f"{name}: the image differs from llvmpipe's")
    ours = best_time(lambda: rg.render.rasterize(clip, faces, (side, side)))
    title = f"{name}, {len(faces):,} faces, {len(found)} x {side}^2"
    return Result(title, ours, len(found) * best_time(peer.draw), "llvmpipe", target)


def _drawing() -> Iterator[Result]:
    ball, small = workloads.bumpy_ball(225, 224), workloads.bumpy_ball(50, 50)
    for name, mesh, target in (
        ("scan", ball, 3),
        ("scan", workloads.bumpy_ball(895, 895), 3),
        ("bunny", workloads.bunny(), None),
        ("small scan", small, None),
        ("thin triangles", rg.shapes.torus(2000, 12), None),
    ):
        yield _against_llvmpipe(name, _clip(mesh, 1000), mesh.faces, 1000, target)
    shuffled = np.random.default_rng(0).permutation(ball.faces)
    yield _against_llvmpipe("shuffled scan", _clip(ball, 1000), shuffled, 1000, None)
    room, city = rg.shapes.box(), workloads.city("munich")
    yield _against_llvmpipe("in a box", _clip(room, 1000, 0.3, 0.3), room.faces, 1000, 1)
    yield _against_llvmpipe("in a city", _clip(city, 1000, 0.3, 0.1), city.faces, 1000, None)
    views = np.stack([_clip(small, 128, turn) for turn in np.linspace(0, 6, 64)])
    yield _against_llvmpipe("views", views, small.faces, 128, 3)
    yield _against_llvmpipe("tiny", _clip(room, 16), room.faces, 16, None)


def _chain() -> Iterator[Result]:
    mesh, size = workloads.bumpy_ball(225, 224), (512, 512)
    clip, uv = _clip(mesh, 512), mesh.vertices[:, 1:] / np.float32(2.5) + np.float32(0.5)
    texels, weights = (np.random.default_rng(0).random((n, n, 3), np.float32) for n in (256, 512))

    def draw(clip: Any, texels: Any) -> Any:
        drawn = rg.render.rasterize(clip, mesh.faces, size)
        at = rg.render.interpolate(drawn.face, drawn.barycentric, uv, mesh.faces)
        color = rg.render.texture(texels, at, active=drawn.valid)
        return rg.render.antialias(color, drawn, clip, mesh.faces)

    alone = best_time(lambda: rg.render.rasterize(clip, mesh.faces, size))
    whole = best_time(lambda: rg.vjp(draw, clip, texels)[1](weights))
    yield Result(
        "textured and antialiased, 512^2", best_time(lambda: draw(clip, texels)), alone, "rasterize"
    )
    yield Result("the same, and backward", whole, alone, "rasterize", 1 / 6)
    for mode in ("outline", "product"):
        call = partial(rg.render.soft_silhouette, faces=mesh.faces, size=size, mode=mode)
        alpha, pullback = rg.vjp(call, clip)
        forward = best_time(partial(call, clip))
        yield Result(f"{mode} silhouette", forward, alone, "rasterize")
        yield Result(
            f"{mode} silhouette, backward",
            best_time(partial(pullback, alpha)),
            forward,
            "forward",
            1 / 3,
        )
    if python := os.environ.get("RAYGRAD_PYTORCH3D"):
        ndc = clip[:, :3] / clip[:, 3:] + np.float32([0, 0, 2])
        given = pickle.dumps((ndc.tolist(), mesh.faces.tolist()))
        seconds = subprocess.check_output([python, "-I", "-c", _PYTORCH3D], input=given)
        yield Result(
            "textured, and backward", whole, float(seconds), "PyTorch3D's rasterize, scaled", 50
        )


def run() -> Iterator[Result]:
    os.environ["LP_NUM_THREADS"] = str(rg.get_num_threads())
    yield from _drawing()
    yield from _chain()
