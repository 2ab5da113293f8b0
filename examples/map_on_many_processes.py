"""Maps a room's coverage on several processes, which each trace a window of the same rays.

    torchrun --nproc-per-node 2 examples/map_on_many_processes.py

The windows draw exactly the samples of one whole run, so their maps add up to its map, and their
gradients to its gradient. It runs without torchrun too.
"""

import sys
from pathlib import Path

import numpy as np
import torch
import torch.distributed as distributed
from matplotlib.figure import Figure

import raygrad as rg

FREQUENCY, SAMPLES = 3.5e9, 400_000
GRID = rg.wave.Grid(-0.5, bounds=((-6, 6), (-4, 4)), resolution=(60, 40))


def summed(part: torch.Tensor) -> torch.Tensor:
    whole = part.detach().clone()
    if distributed.is_initialized():
        distributed.all_reduce(whole)
    return whole


def cover(rank: int, processes: int) -> tuple[np.ndarray, np.ndarray]:
    """Path gains in dB, and the gradient of their mean by the transmitter's position."""
    scene = rg.Scene([rg.shapes.box((12, 8, 3), dtype=np.float64), rg.shapes.box((0.4, 4, 3))])
    walls = rg.wave.Materials.itu("concrete", FREQUENCY, thickness=0.2)
    source = torch.tensor([-3, 1, 1.0], dtype=torch.float64, requires_grad=True)
    first, end = (SAMPLES * k // processes for k in (rank, rank + 1))
    part = scene.accumulate_reflections(
        source, GRID, FREQUENCY, walls, samples=SAMPLES, lane_offset=first, lane_count=end - first
    ).power

    # The loss is of the whole map, so each process pulls its gradient back through its own part.
    power = summed(part).requires_grad_()
    level = 10 * torch.log10(power + 1e-11)
    (by_power,) = torch.autograd.grad(level.mean(), power)
    (by_source,) = torch.autograd.grad(part, source, by_power)
    return level.detach().numpy(), summed(by_source).numpy()


def main(picture: Path) -> None:
    rank, processes = 0, 1
    if distributed.is_initialized():
        rank, processes = distributed.get_rank(), distributed.get_world_size()
    level, gradient = cover(rank, processes)
    assert level[:, :28].mean() > level[:, 32:].mean() + 10  # the screen casts a shadow
    if rank == 0:
        print(f"With {processes} process(es), the mean level rises by {gradient.round(3)} dB/m")
        figure = Figure(figsize=(6, 3.4), layout="constrained")
        image = figure.subplots().imshow(level, origin="lower", extent=(-6, 6, -4, 4), vmin=-95)
        figure.colorbar(image, label="path gain (dB)")
        figure.savefig(picture)
        np.save(picture.with_suffix(".npy"), np.append(level, gradient))


if __name__ == "__main__":
    if distributed.is_torchelastic_launched():
        distributed.init_process_group("gloo")
    main(Path(sys.argv[1] if sys.argv[1:] else "map_on_many_processes.png"))
    if distributed.is_initialized():
        distributed.destroy_process_group()
