"""Draws spheres of rising roughness, from plastic in the top row to metal in the bottom one."""

from pathlib import Path

import numpy as np
from PIL import Image

import raygrad as rg
from raygrad.render import Material

ROUGHNESS, METALLIC = np.linspace(0.15, 1, 7), (0.0, 0.5, 1.0)
SPACING, PIXELS = 2.4, 120


def chart() -> rg.render.SceneGraph:
    graph, ball = rg.render.SceneGraph(), rg.shapes.icosphere(4)
    for row, metallic in enumerate(METALLIC):
        for column, roughness in enumerate(ROUGHNESS):
            material = Material.metallic_roughness((0.9, 0.45, 0.15), metallic, roughness)
            place = SPACING * np.array([column - 3, 1 - row, 0])
            transform = rg.animate.make_transform(translation=place)
            graph.add_mesh(f"ball {row} {column}", ball, material, transform=transform)
    behind = rg.animate.make_transform(translation=(0, 0, -1))
    graph.add_mesh("wall", rg.shapes.quad(20), Material.classic(0.3), transform=behind)
    panel = rg.render.RectangleLight((-12, 14, 25), (0, 7, -4), (7, 0, 3), 36, samples=6)
    graph.add_light("panel", panel)
    graph.add_light("sky", rg.render.HarmonicsLight.constant((0.16, 0.18, 0.24)))
    return graph


def main(picture: Path) -> None:
    size = (PIXELS * len(METALLIC), PIXELS * len(ROUGHNESS))
    camera = rg.Camera.look_at(
        (0, 0, 10), (0, 0, 0), (0, 1, 0), size=size, orthographic=True, extent=3 * SPACING
    )
    color = rg.render.render(chart(), camera, "color", shadows=True).color[..., :3]
    shown = rg.image.srgb_encode(color).clip(0, 1)
    Image.fromarray(np.uint8(255 * shown + 0.5)).save(picture)

    peaks = color.reshape(3, PIXELS, 7, PIXELS, 3).max(axis=(1, 3, 4))
    print("The brightest pixel of each sphere:", peaks.round(2), sep="\n")
    assert (np.diff(peaks[:, :5]) < 0).all()  # roughness spreads the highlight
    assert (np.diff(peaks[:, 0]) > 0).all()  # and metals have the strongest


if __name__ == "__main__":
    main(Path("material_chart.png"))
