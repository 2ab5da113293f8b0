"""Fits a terrain to depths on several processes, which share the rays and add up their gradients.

    torchrun --nproc-per-node 2 examples/fit_on_many_processes.py

Every process holds the whole scene and takes the same steps, so only gradients travel. It runs
without torchrun too.
"""

import sys
from pathlib import Path

import numpy as np
import torch
import torch.distributed as distributed
from PIL import Image

import raygrad as rg

CELLS, SIDE, STEPS = 24, 96, 30


def hills(flat: np.ndarray) -> np.ndarray:
    x, y, _ = flat.T
    return np.stack([x, y, 0.15 * np.sin(4 * x) * np.cos(3 * y)], axis=1)


def fit(rank: int, processes: int) -> tuple[rg.Mesh, rg.Ray, float]:
    flat = rg.shapes.grid(CELLS, CELLS, (2, 2), dtype=np.float64)
    camera = rg.Camera.look_at((0, -0.3, 3), (0, 0, 0), fov_y=0.55, size=(SIDE, SIDE))
    view = camera.rays()
    # Every few lines of the image, so that all processes have about as much to do.
    ray = rg.Ray(view.origins[rank::processes], view.directions[rank::processes])
    depth = torch.tensor(rg.Scene(flat.with_vertices(hills(flat.vertices))).intersect(ray).t)

    vertices = torch.tensor(flat.vertices, requires_grad=True)
    scene = rg.Scene(flat.with_vertices(vertices))  # sees each step
    for _ in range(STEPS):
        loss = (scene.intersect(ray, flags=rg.RayFlags.NONE).t - depth).square().sum() / SIDE**2
        (gradient,) = torch.autograd.grad(loss, vertices)
        sums = torch.cat([gradient[:, 2], loss.detach()[None]])
        if distributed.is_initialized():
            distributed.all_reduce(sums)
        with torch.no_grad():
            vertices[:, 2] -= 0.3 * CELLS**2 * sums[:-1]
    return flat.with_vertices(vertices.detach().numpy()), view, float(sums[-1]) ** 0.5


def main(picture: Path) -> None:
    rank, processes = 0, 1
    if distributed.is_initialized():
        rank, processes = distributed.get_rank(), distributed.get_world_size()
    mesh, view, error = fit(rank, processes)
    assert error < 0.003
    if rank == 0:
        print(f"With {processes} process(es), depths differ by {error:.5f}")
        shade = rg.Scene(mesh).intersect(view).n @ (0.6, 0, 0.8)
        Image.fromarray(np.uint8(255 * abs(shade))).save(picture)
        np.save(picture.with_suffix(".npy"), mesh.vertices)


if __name__ == "__main__":
    if distributed.is_torchelastic_launched():
        distributed.init_process_group("gloo")
    main(Path(sys.argv[1] if sys.argv[1:] else "fit_on_many_processes.png"))
    if distributed.is_initialized():
        distributed.destroy_process_group()
