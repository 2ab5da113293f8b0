"""Finds how the joints of a skinned tentacle are bent, from its silhouettes in three views."""

import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

import raygrad as rg

Floats = NDArray[np.float64]

SIZE, BONES = (64, 64), 4
CAMERAS = rg.Camera.look_at([[6, 0, 1.5], [0, 6, 1.5], [3, 3, 6]], [0, 0, 1.7], size=SIZE)
BALL = rg.shapes.sphere(24, 10, dtype=np.float64)
REST = BALL.vertices * [0.3, 0.3, 2] + [0, 0, 2]

PARENTS = np.arange(BONES) - 1
OFFSETS = np.outer(PARENTS >= 0, [0.0, 0, 1])
INVERSE_BIND = rg.animate.make_transform(translation=-OFFSETS.cumsum(axis=0))
NEARNESS = np.exp(-4 * (REST[:, 2:] - np.arange(BONES) - 0.5) ** 2)
WEIGHTS = NEARNESS / NEARNESS.sum(axis=1, keepdims=True)


def silhouettes(turns: Floats) -> Floats:
    local = rg.animate.make_transform(rg.animate.rodrigues(turns), OFFSETS)
    world = rg.animate.forward_kinematics(local, PARENTS)
    posed = rg.animate.skin(
        REST, world, WEIGHTS, inverse_bind=INVERSE_BIND, method="dual_quaternion"
    )
    masks: Floats = rg.render.soft_silhouette(CAMERAS.to_clip(posed), BALL.faces, SIZE)
    return masks


def joints(turns: Floats) -> Floats:
    local = rg.animate.make_transform(rg.animate.rodrigues(turns), OFFSETS)
    ends: Floats = rg.animate.forward_kinematics(local, PARENTS)[:, :3] @ [0, 0, 1, 1]
    return ends


def main(picture: str | Path = "fit_skinned_pose.png") -> None:
    truth = np.array([[0.3, -0.2, 0], [-0.5, 0.5, 0], [-0.5, 0.4, 0], [0.6, -0.7, 0]])
    turns = np.zeros_like(truth)
    wanted, first = silhouettes(truth), silhouettes(turns)
    mean, square, errors = np.zeros_like(turns), np.zeros_like(turns), []
    for step in range(1, 121):  # Adam, with a falling rate
        masks, pullback = rg.vjp(silhouettes, turns)
        gradient = pullback(masks - wanted).turns * [1, 1, 0]  # a twist would not show
        mean += 0.2 * (gradient - mean)
        square += (gradient**2 - square) / min(step, 20)
        turns -= 0.06 * 0.98**step * mean / np.sqrt(square + 1e-12)
        errors.append(np.linalg.norm(joints(turns) - joints(truth), axis=1).max())
    print(f"each bone ends within {errors[-1]:.4f} of where it should")
    assert errors[-1] < 0.02

    figure = Figure(figsize=(13, 2.4), layout="constrained")
    *frames, curve = figure.subplots(1, 3, width_ratios=[3, 3, 2])
    for axes, title, found in zip(frames, ("guess", "found"), (first, masks), strict=True):
        axes.imshow(np.hstack(np.stack([wanted, found, found], axis=-1)).clip(0, 1))
        axes.set(title=f"{title} (cyan) and target (red)", xticks=[], yticks=[])
    curve.semilogy(errors)
    curve.set(xlabel="step", ylabel="error of the bones")
    figure.savefig(picture)


if __name__ == "__main__":
    main(*sys.argv[1:])
