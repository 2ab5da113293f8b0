"""Draws a scene three ways from its nearest edges: as a wireframe, with creases only, and as the
distance of each camera ray from those creases."""

from pathlib import Path

import numpy as np
from PIL import Image

import raygrad as rg


def placed(mesh: rg.Mesh, position: tuple[float, float, float]) -> rg.Mesh:
    return mesh.with_vertices(mesh.vertices + np.float32(position))


def main(picture: Path) -> None:
    scene = rg.Scene(
        [
            placed(rg.shapes.box((1.0, 1.0, 1.0)), (0.8, -0.9, 0)),
            placed(rg.shapes.icosphere(0, 0.7), (0.6, 0.9, 0)),
            placed(rg.shapes.torus(4, 18), (-1.4, 0, 0)),
        ]
    )
    ray = rg.Camera.look_at((4, 1, 3.4), (-0.2, 0, -0.2), fov_y=0.8, size=(400, 400)).rays()
    hit = scene.intersect(ray)
    shade = np.where(hit.valid, 0.5 + 0.45 * abs((hit.geo_n * ray.directions).sum(axis=-1)), 1)

    def inked() -> np.ndarray:
        distance = scene.nearest_edge(hit.p, active=hit.valid).distance
        return shade[..., None] * np.clip(distance / 0.016, 0.1, 1)[..., None] ** [1, 1, 0.6]

    wireframe = inked()
    info = scene.edge_info()
    creases = (info.normal0 * info.normal1).sum(axis=1) < np.cos(np.radians(40))
    scene.set_edge_mask(creases)
    passed = scene.nearest_edge(ray)
    glow = np.exp(-passed.distance[..., None] / [0.02, 0.06, 0.2])
    panels = np.hstack([wireframe, inked(), glow])
    Image.fromarray((255 * panels).astype(np.uint8)).save(picture)

    print(f"{creases.sum()} of {len(creases)} edges are creases")
    assert creases[scene.edge_offsets[0] : scene.edge_offsets[1]].sum() == 12
    assert creases[passed.global_edge_id].all()


if __name__ == "__main__":
    main(Path("nearest_edges.png"))
