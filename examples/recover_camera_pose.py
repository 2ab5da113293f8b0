"""Finds where a camera stood and how it was turned, from one image of a known object."""

import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

import raygrad as rg

SIZE = (60, 80)
TORUS = rg.shapes.torus(12, 24, 0.8, 0.35, dtype=np.float64)
COLORS = 0.5 + TORUS.vertices / abs(TORUS.vertices).max(axis=0) / 2
Floats = NDArray[np.float64]


def photograph(eye: Floats, target: Floats, up: Floats) -> Floats:
    clip = rg.Camera.look_at(eye, target, up, size=SIZE).to_clip(TORUS.vertices)
    drawn = rg.render.rasterize(clip, TORUS.faces, SIZE)
    color = rg.render.interpolate(drawn.face, drawn.barycentric, COLORS, TORUS.faces)
    image: Floats = rg.render.antialias(color, drawn, clip, TORUS.faces)
    return image


def main(picture: str | Path = "recover_camera_pose.png") -> None:
    truth = np.array([[2.2, 1.0, 1.8], [0.1, -0.1, 0], [0, 0.3, 1]])
    pose = np.array([[3.5, -0.8, 1.2], [0, 0, 0.2], [0, 0, 1]])
    photo, first = photograph(*truth), photograph(*pose)
    mean, square, errors = np.zeros_like(pose), np.zeros_like(pose), []
    for step in range(1, 301):  # Adam, with a falling rate
        image, pullback = rg.vjp(photograph, *pose)
        gradient = np.array(list(pullback(image - photo).values()))
        mean += 0.1 * (gradient - mean)
        square += (gradient**2 - square) / min(step, 20)
        pose -= 0.08 * 0.987**step * mean / np.sqrt(square + 1e-12)
        errors.append(np.linalg.norm(pose[0] - truth[0]))
    print(f"the eye is {errors[-1]:.4f} from where it was")
    assert errors[-1] < 0.02

    figure = Figure(figsize=(13, 2.8), layout="constrained")
    *frames, curve = figure.subplots(1, 4)
    shown = {"guess": first, "found": image, "photo": photo}
    for axes, (title, image) in zip(frames, shown.items(), strict=True):
        axes.imshow(image.clip(0, 1))
        axes.set(title=title, xticks=[], yticks=[])
    curve.semilogy(errors)
    curve.set(xlabel="step", ylabel="error of the eye")
    figure.savefig(picture)


if __name__ == "__main__":
    main(*sys.argv[1:])
