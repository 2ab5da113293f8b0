"""A camera, lights and a material that suit any model."""

from __future__ import annotations

import math
from typing import Literal

import numpy as np

from .._arrays import FLOAT64, Array, NumpyArray, host_copy
from .._boundary import traceable, untraced
from .._reduction import chosen
from ..camera import Camera
from ..camera.view import checked_size
from ..mesh import Mesh
from .graph import SceneGraph
from .lights import DirectionalLight, HarmonicsLight, Light
from .materials import Material

#: The front, the right and the top of a model that has each axis up.
_AXES = {"z": ((0, -1, 0), (1, 0, 0), (0, 0, 1)), "y": ((0, 0, 1), (1, 0, 0), (0, 1, 0))}
_MARGIN = 1.06
PLAIN = Material.principled(two_sided=True)


@traceable
def studio_lights() -> list[Light]:
    """A key, a fill and a rim light under a soft sky, in a camera's own space."""
    sky = np.zeros((9, 3))
    sky[0], sky[1] = (0.95, 1.0, 1.1), (-0.4, -0.44, -0.54)
    return [
        DirectionalLight((0.55, 0.6, 0.6), (2.3, 2.15, 1.95)),
        DirectionalLight((-0.8, 0.1, 0.5), (0.35, 0.4, 0.48)),
        DirectionalLight((-0.4, 0.55, -0.7), 1.0),
        HarmonicsLight(sky),
    ]


def as_graph(scene: SceneGraph | Mesh, material: Material | None) -> SceneGraph:
    if isinstance(scene, Mesh):
        graph = SceneGraph()
        graph.add_mesh("mesh", scene, PLAIN if material is None else material)
        return graph
    if not isinstance(scene, SceneGraph):
        raise TypeError(f"scene must be a SceneGraph or an rg.Mesh, not {type(scene).__name__}")
    if material is not None:
        raise ValueError("material is for a single mesh; a SceneGraph has its own")
    return scene


def _drawn_points(scene: SceneGraph | Mesh) -> NumpyArray:
    flat = as_graph(scene, None).flatten(())
    points = host_copy(flat.vertices, FLOAT64, "vertices")
    is_drawn = np.zeros(len(points), bool)
    is_drawn[flat.faces] = True
    drawn: NumpyArray = points[is_drawn & np.isfinite(points).all(axis=1)]
    if not len(drawn) or not np.ptp(drawn, axis=0).any():
        raise ValueError("the scene has no face to look at")
    return drawn


@untraced
def frame_scene(
    scene: SceneGraph | Mesh,
    size: tuple[int, int] = (512, 512),
    *,
    azimuth: Array = 0.6,
    elevation: Array = 0.35,
    up: Literal["y", "z"] = "z",
    fov_y: float = 0.6,
) -> Camera:
    """A camera that shows all of all frames, from the nearest distance that does.

    The angles are radians around `up` from the model's front, and above its horizon. Arrays of B
    give a batch at one distance, such as a turntable. It is not differentiable.
    """
    axes, (height, width) = np.array(chosen("up", up, _AXES), float), checked_size(size)
    if not 0 < fov_y < math.pi:
        raise ValueError(f"fov_y must be between 0 and pi, not {fov_y}")
    points = _drawn_points(scene)
    center = (points.min(axis=0) + points.max(axis=0)) / 2
    points -= center
    around, above = np.broadcast_arrays(np.asarray(azimuth, float), np.asarray(elevation, float))
    level = np.stack([np.cos(around), np.sin(around)], -1) @ axes[:2]
    backs = level * np.cos(above)[..., None] + axes[2] * np.sin(above)[..., None]
    tops = axes[2] * np.cos(above)[..., None] - level * np.sin(above)[..., None]
    slope = math.tan(fov_y / 2) / _MARGIN
    radius = math.sqrt(np.einsum("ij,ij->i", points, points).max())
    distance = 1.1 * radius
    for back, top in zip(backs.reshape(-1, 3), tops.reshape(-1, 3), strict=True):
        sideways = abs(points @ np.cross(top, back)) * height / width
        needed = points @ back + np.maximum(abs(points @ top), sideways) / slope
        distance = max(distance, needed.max())
    near, far = (distance - radius) / 2, 2 * (distance + radius)
    eyes = center + distance * backs
    return Camera.look_at(eyes, center, tops, fov_y, size, near=near, far=far)
