"""Draws a textured sphere, and shows what each stage of the chain gives."""

import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import raygrad as rg


def main(picture: str | Path = "render_chain.png") -> None:
    sphere = rg.shapes.sphere(12, 24)
    camera = rg.Camera.look_at([2.6, 0.8, 1.4], [0, 0, 0], size=(96, 96), dtype=sphere.dtype)
    is_dark = (np.indices((64, 128)) // 4).sum(axis=0) % 2
    checkers = np.array([[1.0, 0.9, 0.6], [0.1, 0.3, 0.8]], np.float32)[is_dark]

    clip = camera.to_clip(sphere.vertices)
    drawn = rg.render.rasterize(clip, sphere.faces, camera.size, barycentric_dxy=True)
    uv, uv_dxy = rg.render.interpolate(
        drawn.face,
        drawn.barycentric,
        sphere.uv,
        sphere.face_uv,
        barycentric_dxy=drawn.barycentric_dxy,
    )
    color = rg.render.texture(rg.render.texture_pyramid(checkers), uv, uv_dxy, active=drawn.valid)
    image, pullback = rg.vjp(rg.render.antialias, color, drawn, clip, sphere.faces, wrt="clip")

    # Only the outline changes, and moving it outward adds light.
    changed = (image != color).any(axis=-1)
    assert 0 < changed.sum() < 0.1 * drawn.valid.sum()
    assert (pullback(1.0).clip[:, :2] * clip[:, :2]).sum() > 0

    stages = {
        "face": np.ma.masked_less(drawn.face, 0),
        "barycentric": drawn.barycentric,
        "depth": drawn.depth,
        "uv": np.dstack([uv, drawn.valid]),
        "texture": color,
        "antialiased": image,
    }
    figure = Figure(figsize=(15, 2.8), layout="constrained")
    for axes, (title, stage) in zip(figure.subplots(1, 6), stages.items(), strict=True):
        axes.imshow(stage.clip(0, 1) if stage.ndim == 3 else stage)
        axes.set(title=title, xticks=[], yticks=[])
    figure.savefig(picture)


if __name__ == "__main__":
    main(*sys.argv[1:])
