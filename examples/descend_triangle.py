"""Moves and recolors a triangle until its image is that of another."""

import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

import raygrad as rg

SIZE, FACES = (64, 64), np.array([[0, 1, 2]])
Floats = NDArray[np.float64]


def draw(corners: Floats, colors: Floats) -> Floats:
    drawn = rg.render.rasterize(corners, FACES, SIZE)
    color = rg.render.interpolate(drawn.face, drawn.barycentric, colors, FACES)
    image: Floats = rg.render.antialias(color, drawn, corners, FACES)
    return image


def main(picture: str | Path = "descend_triangle.png") -> None:
    wanted = np.array([[0.1, -0.8, 0], [-0.7, 0.5, 0], [0.8, 0.7, 0]])
    target = draw(wanted, np.eye(3))
    corners, colors = (
        np.array([[-0.5, -0.6, 0], [-0.6, -0.1, 0], [0.2, 0, 0]]),
        np.full((3, 3), 0.3),
    )
    images = {}
    for step in range(301):
        images[step], pullback = rg.vjp(draw, corners, colors)
        gradients = pullback((images[step] - target) / target.size)
        corners = corners - 2.5 * 0.99**step * gradients.corners
        colors = colors - 20 * gradients.colors
    error = abs(corners - wanted).max() * SIZE[0] / 2
    print(f"the corners are within {error:.3f} pixels")
    assert error < 0.2

    figure = Figure(figsize=(12, 2.7), layout="constrained")
    shown = {f"step {step}": images[step] for step in (0, 10, 40, 300)} | {"target": target}
    for axes, (title, image) in zip(figure.subplots(1, 5), shown.items(), strict=True):
        axes.imshow(image.clip(0, 1))
        axes.set(title=title, xticks=[], yticks=[])
    figure.savefig(picture)


if __name__ == "__main__":
    main(*sys.argv[1:])
