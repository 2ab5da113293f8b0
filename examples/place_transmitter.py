"""Moves and turns a drone's antenna by gradient ascent, until it covers a block of a town.

The score is the mean level in decibels, which the weakest cells count for as much as the strongest.
"""

import sys
from functools import partial
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import raygrad as rg
from raygrad.radio.map_pictures import draw_outlines

TOWN = rg.radio.town(seed=0, blocks=4)
AREA = {"center": (32, 32, 1.5), "size": 96, "cell_size": 4}
PANEL = rg.radio.AntennaArray(pattern="tr38901")
STEPS = 40
#: The first steps, in meters and radians. The drone keeps its altitude, and does not roll.
STRIDES = {"position": np.array([7.0, 7.0, 0.0]), "orientation": np.array([0.07, 0.07, 0.0])}
FLOOR = 1e-12  # keeps the logarithm of an empty cell finite


def gain(
    position: np.ndarray, orientation: np.ndarray, *, samples: int = 10**6, seed: int = 0
) -> np.ndarray:
    tx = rg.radio.Transmitter(position, orientation=orientation, array=PANEL)
    return rg.radio.radio_map(TOWN, tx, samples=samples, seed=seed, **AREA).path_gain


def main(picture: Path) -> None:
    pose = {"position": np.float32([-90, -60, 70]), "orientation": np.float32([0, 0.2, 0])}
    before, route = 10 * np.log10(gain(**pose)[0] + FLOOR), [pose["position"].copy()]
    for step in range(STEPS):
        cells, pullback = rg.vjp(partial(gain, samples=200_000, seed=step), *pose.values())
        for name, gradient in pullback(1 / (cells + FLOOR)).items():
            uphill = gradient * STRIDES[name]
            pose[name] += (1 - 0.8 * step / STEPS) * STRIDES[name] * uphill / np.linalg.norm(uphill)
        route.append(pose["position"].copy())
    after = 10 * np.log10(gain(**pose)[0] + FLOOR)
    print(f"The mean path gain rose from {before.mean():.1f} to {after.mean():.1f} dB")
    assert after.mean() > before.mean() + 15

    figure = Figure(figsize=(10, 4.4), layout="constrained")
    panels = figure.subplots(1, 2)
    for axes, level, steps in zip(panels, (before, after), (1, len(route)), strict=True):
        image = axes.imshow(level, origin="lower", extent=(-16, 80, -16, 80), vmin=-115, vmax=-70)
        draw_outlines(axes, TOWN, roofs=False)
        axes.plot(*np.array(route)[:steps, :2].T, "r-", marker="^", markevery=[-1])
        axes.set(xlim=(-130, 130), ylim=(-130, 130), title=f"mean {level.mean():.1f} dB")
    figure.colorbar(image, ax=panels, label="path gain (dB)")
    figure.savefig(picture)


if __name__ == "__main__":
    main(Path(sys.argv[1] if sys.argv[1:] else "place_transmitter.png"))
