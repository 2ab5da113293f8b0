"""Recovers an albedo texture, a roughness and a light's position from pictures of a torus."""

from pathlib import Path

import numpy as np
from PIL import Image

import raygrad as rg

STEPS = 150
TORUS = rg.shapes.torus(rows=24, columns=48, radius=0.9, tube_radius=0.45)
TURNS = np.linspace(0, 2 * np.pi, 6, endpoint=False)
CAMERAS = rg.render.frame_scene(TORUS, (48, 64), azimuth=TURNS, elevation=0.8)
RATES = {"albedo": 0.03, "roughness": 0.02, "position": 0.08}


def draw(albedo, roughness, position, cameras=CAMERAS):
    material = rg.render.Material.principled(rg.render.Texture(albedo), roughness)
    lights = [rg.render.PointLight(position, 25.0), rg.render.HarmonicsLight.constant(0.15)]
    options = {"material": material, "lights": lights, "background": (0.02, 0.02, 0.03)}
    return rg.render.render(TORUS, cameras, "color", **options).color


def main(picture: Path) -> None:
    v, u = np.mgrid[:8, :16, :1][:2]
    waves = 0.5 + 0.35 * np.sin(np.pi * u / 8 + np.array([0, 2, 4]))
    albedo = waves * np.where((u // 2 + v // 2) % 2, 1, 0.5)
    truth = {"albedo": albedo, "roughness": np.array(0.3), "position": np.array([1.5, -1, 3])}
    start = {
        "albedo": albedo * 0 + 0.5,
        "roughness": np.array(0.7),
        "position": np.array([-1, 1, 4.0]),
    }
    photographs, fitted = draw(**truth), dict(start)

    means, squares = dict.fromkeys(RATES, 0.0), dict.fromkeys(RATES, 0.0)
    for step in range(1, STEPS + 1):  # Adam
        images, pullback = rg.vjp(draw, **fitted)
        for name, gradient in pullback(images - photographs).items():
            means[name] = 0.8 * means[name] + 0.2 * gradient
            squares[name] = 0.9 * squares[name] + 0.1 * gradient**2
            rate = RATES[name] * (1 - step / (STEPS + 1))
            fitted[name] = np.asarray(
                fitted[name] - rate * means[name] / (np.sqrt(squares[name]) + 1e-6)
            )

    unseen = rg.render.frame_scene(TORUS, (240, 320), azimuth=0.4, elevation=0.6)
    row = np.hstack([draw(**own, cameras=unseen) for own in (truth, start, fitted)])
    Image.fromarray(np.uint8(255 * rg.image.srgb_encode(row).clip(0, 1) + 0.5)).save(picture)

    for name in RATES:
        first, last = (np.median(abs(own[name] - truth[name])) for own in (start, fitted))
        print(f"The median error of the {name} fell from {first:.3f} to {last:.4f}")
        assert last < 0.1 * first


if __name__ == "__main__":
    main(Path("recover_material.png"))
