"""Moves and turns a drone's antenna by gradient ascent, until it covers a block of a town.

The score is the mean level in decibels, which the weakest cells count for as much as the strongest.
"""

import sys
from pathlib import Path

import numpy as np
import torch
from matplotlib.figure import Figure

import raygrad as rg
from raygrad.radio.map_pictures import draw_outlines

TOWN = rg.radio.town(seed=0, blocks=4)
AREA = {"center": (32, 32, 1.5), "size": 96, "cell_size": 4}
PANEL = rg.radio.AntennaArray(pattern="tr38901")
ALTITUDE, STEPS = 70.0, 50
FLOOR = 1e-12  # keeps the logarithm of an empty cell finite


def levels(state: torch.Tensor, samples: int, seed: int) -> torch.Tensor:
    """`state` has x and y in hundreds of meters, then the azimuth and the downtilt."""
    position = torch.cat([100 * state[:2], torch.tensor([ALTITUDE])])
    orientation = torch.cat([state[2:], torch.zeros(1)])
    tx = rg.radio.Transmitter(position, orientation=orientation, array=PANEL)
    coverage = rg.radio.radio_map(TOWN, tx, samples=samples, seed=seed, **AREA)
    return 10 * torch.log10(coverage.path_gain[0] + FLOOR)


def main(picture: Path) -> None:
    state = torch.tensor([-0.9, -0.6, 0.0, 0.2], requires_grad=True)
    optimizer, route = torch.optim.Adam([state], lr=0.05, maximize=True), [state.tolist()]
    before = levels(state.detach(), 10**6, 0).numpy()
    for step in range(STEPS):
        optimizer.zero_grad()
        levels(state, 200_000, step).mean().backward()
        optimizer.step()
        route.append(state.tolist())
    after = levels(state.detach(), 10**6, 0).numpy()
    print(f"The mean path gain rose from {before.mean():.1f} to {after.mean():.1f} dB")
    assert after.mean() > before.mean() + 15

    figure = Figure(figsize=(10, 4.4), layout="constrained")
    panels = figure.subplots(1, 2)
    for axes, level, steps in zip(panels, (before, after), (1, len(route)), strict=True):
        image = axes.imshow(level, origin="lower", extent=(-16, 80, -16, 80), vmin=-115, vmax=-70)
        draw_outlines(axes, TOWN, roofs=False)
        axes.plot(*100 * np.array(route)[:steps, :2].T, "r-", marker="^", markevery=[-1])
        axes.set(xlim=(-110, 110), ylim=(-110, 110), title=f"mean {level.mean():.1f} dB")
    figure.colorbar(image, ax=panels, label="path gain (dB)")
    figure.savefig(picture)


if __name__ == "__main__":
    main(Path(sys.argv[1] if sys.argv[1:] else "place_transmitter.png"))
