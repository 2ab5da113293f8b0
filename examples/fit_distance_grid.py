"""Fits a signed-distance grid to depth images of a torus, starting from a ball."""

from pathlib import Path

import numpy as np
import torch
from PIL import Image

import raygrad as rg

SAMPLES, SIDE, DISTANCE = 32, 2.0, 3.0
CELL = SIDE / (SAMPLES - 1)


def scan_rays(views: int, size: int) -> rg.Ray:
    eyes = np.random.default_rng(0).normal(size=(views, 3))
    eyes *= DISTANCE / np.linalg.norm(eyes, axis=1, keepdims=True)
    cameras = [rg.Camera.look_at(eye, (0, 0, 0), fov_y=0.6, size=(size, size)) for eye in eyes]
    rays = [camera.rays() for camera in cameras]
    origins, directions = np.stack([[ray.origins, ray.directions] for ray in rays], axis=1)
    return rg.Ray(torch.tensor(origins).float(), torch.tensor(directions).float())


def bending(values: torch.Tensor) -> torch.Tensor:
    return sum(values.diff(n=2, dim=axis).square().mean() for axis in range(3)) / CELL**2


def shaded(normal: np.ndarray, ray: rg.Ray) -> np.ndarray:
    return np.uint8(255 * abs(np.sum(normal * ray.directions, axis=-1)))


def main(picture: Path) -> None:
    torus = rg.shapes.torus()
    target = rg.Scene(torus.with_vertices(torus.vertices * 0.8 / abs(torus.vertices).max()))
    ray = scan_rays(views=24, size=32)
    depth = target.intersect(ray, flags=rg.RayFlags.NONE).t

    axis = torch.linspace(-SIDE / 2, SIDE / 2, SAMPLES)
    ball = torch.stack(torch.meshgrid(axis, axis, axis, indexing="ij")).norm(dim=0) - 0.9
    values = ball.clone().requires_grad_()
    grid = rg.SdfGrid(values, scale=(SIDE,) * 3)  # sees each optimizer step
    optimizer = torch.optim.Adam([values], lr=0.03, betas=(0.8, 0.9))
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, steps := 160)
    for _ in range(steps):
        # The field stops being a distance as it is fitted, which the exact search does not mind.
        hit = rg.sdf_intersect(grid, ray.origins, ray.directions, exact=True)
        # A ray that should miss pushes the surface away. The cosine evens out grazing rays.
        error = hit.t.nan_to_num(posinf=0) - depth.clamp(max=2 * DISTANCE)
        cosine = (hit.normal * ray.directions).sum(dim=-1).abs().detach()
        misfit = torch.nn.functional.smooth_l1_loss(error, 0 * cosine, reduction="none", beta=0.05)
        optimizer.zero_grad()
        ((misfit * cosine).mean() + 0.05 * bending(values)).backward()
        optimizer.step()
        schedule.step()
        with torch.no_grad():  # a shallow inside is quick to carve
            values.clamp_(min=-2 * CELL)

    view = rg.Camera.look_at((2, 1, 2), (0, 0, 0), fov_y=0.7, size=(320, 320)).rays()
    truth = target.intersect(view)
    start, fitted = (
        rg.sdf_intersect(
            rg.SdfGrid(v.numpy(), scale=grid.scale), view.origins, view.directions, exact=True
        )
        for v in (ball, values.detach())
    )
    panels = [shaded(normal, view) for normal in (truth.n, start.normal, fitted.normal)]
    Image.fromarray(np.hstack(panels)).save(picture)

    both = truth.valid & fitted.valid
    overlap = both.sum() / (truth.valid | fitted.valid).sum()
    gap = np.median(abs(fitted.t[both] - truth.t[both]))
    print(f"From a new view: silhouettes overlap by {overlap:.1%}; depths differ by {gap:.4f}")
    assert overlap > 0.95
    assert gap < 0.2 * CELL


if __name__ == "__main__":
    main(Path("fit_distance_grid.png"))
