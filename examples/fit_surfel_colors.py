"""Covers a glossy, painted torus with surfels, and fits their colors to pictures of it."""

from pathlib import Path

import numpy as np
import torch
from PIL import Image

import raygrad as rg

VIEWS, DISTANCE = 24, 4.0
LIGHT, BACKGROUND = np.array([0.36, 0.48, 0.8]), (1.0, 1.0, 1.0)


def photograph(scene: rg.Scene, ray: rg.Ray) -> np.ndarray:
    hit = scene.intersect(ray)
    paint = 0.5 + 0.4 * np.sin(4 * hit.p + [0, 2, 4])
    mirrored = ray.directions - 2 * np.sum(ray.directions * hit.n, -1, keepdims=True) * hit.n
    gloss = 0.3 * np.maximum(mirrored @ LIGHT, 0) ** 4
    color = paint * (0.7 + 0.25 * hit.n @ LIGHT)[..., None] + gloss[..., None]
    return np.where(hit.valid[..., None], color, BACKGROUND)


def cover(mesh: rg.Mesh) -> rg.SurfelCloud:
    """A disc in the plane of each face, shaped like it."""
    a, b, c = mesh.vertices[mesh.faces].transpose(1, 0, 2)
    centers = (a + b + c) / 3
    return rg.SurfelCloud(centers, 0.7 * (a - centers), 0.7 * (b - c) / np.sqrt(3))


def view(eye: np.ndarray, size: int) -> rg.Ray:
    eye = DISTANCE * eye / np.linalg.norm(eye)
    return rg.Camera.look_at(eye, (0, 0, 0), fov_y=0.7, size=(size, size), dtype="f4").rays()


def main(picture: Path) -> None:
    mesh = rg.shapes.torus(rows=48, columns=96, radius=0.9, tube_radius=0.4)
    scene = rg.Scene(mesh)
    rays = [view(eye, 96) for eye in np.random.default_rng(0).normal(size=(VIEWS, 3))]
    photographs = [torch.tensor(photograph(scene, ray)).float() for ray in rays]

    gray = np.zeros((len(mesh.faces), 9, 3), np.float32)  # harmonics up to degree 2
    gray[:, 0] = 0.5 / 0.282095
    start = cover(mesh).with_arrays(colors=gray)
    colors = torch.tensor(gray, requires_grad=True)
    cloud = start.with_arrays(colors=colors)  # shares the tree, and sees each optimizer step
    optimizer = torch.optim.Adam([colors], lr=0.08)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, steps := 6 * VIEWS)
    for step in range(steps):
        rendered = cloud.render(rays[step % VIEWS], background=BACKGROUND).color
        misfit = (rendered - photographs[step % VIEWS]).abs().mean()
        optimizer.zero_grad()
        (misfit + 3 * colors[:, 1:].square().mean()).backward()
        optimizer.step()
        schedule.step()

    ray = view(np.array([-1, -1, 1.4]), 320)
    truth, inside = photograph(scene, ray), scene.shadow_test(ray)
    fitted = start.with_arrays(colors=colors.detach().numpy())
    panels = [truth, *(c.render(ray, background=BACKGROUND).color for c in (start, fitted))]
    Image.fromarray(np.uint8(255 * np.hstack(panels).clip(0, 1))).save(picture)

    before, after = (abs(panel - truth)[inside].mean() for panel in panels[1:])
    print(f"From a new view, the mean color error fell from {before:.3f} to {after:.3f}")
    assert after < 0.25 * before


if __name__ == "__main__":
    main(Path("fit_surfel_colors.png"))
