"""Recovers the texture of a torus from pictures of it, taken from near and far."""

from pathlib import Path

import numpy as np
from PIL import Image

import raygrad as rg

VIEWS, STEPS = 16, 64
TORUS = rg.shapes.torus(rows=32, columns=64, radius=0.9, tube_radius=0.4)


def painted(height: int, width: int) -> np.ndarray:
    v, u = np.mgrid[:height, :width, :1][:2] + 0.5
    waves = np.sin(2 * np.pi * (u / width + 2 * v / height) + np.array([0, 2, 4]))
    return np.float32((0.55 + 0.4 * waves) * np.where((u // 6 + v // 6) % 2, 1, 0.45))


def view(eye: np.ndarray, distance: float, side: int) -> tuple[np.ndarray, ...]:
    """Each pixel's uv, its change from pixel to pixel, and whether it shows the torus."""
    eye = distance * eye / np.linalg.norm(eye)
    camera = rg.Camera.look_at(eye, (0, 0, 0), fov_y=0.7, size=(side, side), dtype=TORUS.dtype)
    clip = camera.to_clip(TORUS.vertices)
    drawn = rg.render.rasterize(clip, TORUS.faces, camera.size, barycentric_dxy=True)
    uv, steps = rg.render.interpolate(
        drawn.face,
        drawn.barycentric,
        TORUS.uv,
        TORUS.face_uv,
        barycentric_dxy=drawn.barycentric_dxy,
    )
    return uv, steps, drawn.valid


def draw(image: np.ndarray, pixels: tuple[np.ndarray, ...]) -> np.ndarray:
    uv, steps, shown = pixels
    return rg.render.texture(rg.render.texture_pyramid(image), uv, steps, active=shown)


def main(picture: Path) -> None:
    random, truth = np.random.default_rng(0), painted(48, 96)
    views = [view(random.normal(size=3), random.uniform(2.5, 5), 96) for _ in range(VIEWS)]
    pixels = tuple(map(np.stack, zip(*views, strict=True)))
    photographs = draw(truth, pixels)

    # Dividing by how much of each texel the pictures show makes a step of 1 stable.
    start = np.full_like(truth, 0.5)
    _, pullback = rg.vjp(lambda image: draw(image, pixels), start)  # the same for any image
    coverage = pullback(np.ones_like(photographs)).image + 1e-6
    fitted = ahead = start
    for step in range(STEPS):
        before = fitted
        fitted = ahead - pullback(draw(ahead, pixels) - photographs).image / coverage
        ahead = fitted + step / (step + 3) * (fitted - before)

    unseen, images = view(np.array([-1, -1, 1.4]), 4, 288), (truth, start, fitted)
    top = np.hstack([draw(image, unseen) for image in images])
    bottom = np.hstack([image.repeat(3, 0).repeat(3, 1) for image in images])
    Image.fromarray(np.uint8(255 * np.vstack([top, bottom]).clip(0, 1))).save(picture)

    first, last = (abs(image - truth).mean() for image in (start, fitted))
    print(f"The mean error of a texel fell from {first:.3f} to {last:.3f}")
    assert last < 0.05 * first


if __name__ == "__main__":
    main(Path("recover_texture.png"))
