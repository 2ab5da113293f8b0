"""Finds the four affine maps of a fractal from a cloud of its points, by chamfer distance."""

import dataclasses
import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import raygrad as rg

POINTS, STEPS = 2000, 100


def main(picture: Path) -> None:
    # The target is a twisted tetrahedron. The fit starts from a small, straight one.
    flame = rg.flame.preset("tetrahedron")
    straight = dataclasses.replace(rg.flame.system(flame), burn_in=30)
    turns = [(0, 0, 25), (20, 0, 0), (0, -20, 0), (0, 0, 0)]
    for iterator, turn, scale in zip(flame.iterators, turns, (0.6, 0.5, 0.4, 0.45), strict=True):
        shift = 0.6 * np.array(iterator.parameters["Center"])
        iterator.transform = "Affine"
        iterator.parameters = {"Scale": [scale] * 3, "Rotate": turn, "Translate": shift}
    target, truth = rg.flame.points(flame, 4 * POINTS).positions, rg.flame.system(flame).maps

    def cloud(maps: np.ndarray, seed: int, count: int = POINTS) -> np.ndarray:
        return rg.flame.sample(dataclasses.replace(straight, maps=maps), count, seed=seed).positions

    first = maps = 0.6 * straight.maps
    mean, square, losses = 0.0, 0.0, []
    for step in range(1, STEPS + 1):
        loss, pullback = rg.vjp(
            lambda maps, s=step: rg.points.chamfer(cloud(maps, s), target), maps
        )
        gradient = pullback(np.ones_like(loss))["maps"]
        mean, square = 0.8 * mean + 0.2 * gradient, 0.95 * square + 0.05 * gradient**2
        maps = maps - 0.02 * (1 - step / STEPS) * mean / np.sqrt(square + 1e-12)
        losses.append(float(loss))

    errors = [abs(guess - truth).max() for guess in (first, maps)]
    print(f"The largest error in the maps fell from {errors[0]:.3f} to {errors[1]:.3f}.")
    assert errors[1] < 0.03

    figure = Figure(figsize=(13, 3.4), layout="constrained")
    *panels, plot = figure.subplots(1, 4)
    clouds = {"Target": truth, "Start": first, "Fit": maps}
    for panel, (title, shown) in zip(panels, clouds.items(), strict=True):
        x, y, z = cloud(shown, 0, 10000).T
        panel.scatter(0.9 * y - 0.4 * x, z, s=0.5, c=x, linewidths=0)
        panel.set(title=title, xlim=(-2, 2), ylim=(-2, 2), aspect=1)
    plot.semilogy(losses)
    plot.set(title="Chamfer distance", xlabel="step")
    figure.savefig(picture)


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else "fit_flame.png"))
