"""The picture of a fit, drawn with our own ray caster."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from .. import Camera, Mesh, Scene
from .._arrays import NumpyArray

EYE = np.array([1.7, -2.2, 1.5])
LIGHT = np.array([0.1, -0.6, 0.79], np.float32)


def _shaded(mesh: Mesh, color: Sequence[float]) -> NumpyArray:
    scene = Scene(mesh)
    rays = Camera.look_at(EYE, (0, 0, 0), fov_y=0.7, size=(720, 720), dtype="f4").rays()
    hit = scene.intersect(rays)
    normal = hit.n if len(mesh.faces) > 5000 else hit.geo_n  # coarse meshes have real edges
    facing = -np.einsum("...i,...i", normal, rays.directions)
    sun = np.maximum(np.sign(facing) * (normal @ LIGHT), 0)
    sun[scene.shadow_test(scene.spawn(hit, LIGHT))] = 0
    brightness = 0.2 + 0.45 * np.abs(facing) + 0.4 * sun
    return np.where(hit.valid[..., None], np.minimum(brightness[..., None] * color, 1), 1)


def draw_fit(meshes: Mapping[str, Mesh], errors: Sequence[float], measure: str, path: Path) -> None:
    """Meshes lie in the unit ball, and the first is the target."""
    figure = Figure(figsize=(13, 3.5), dpi=110, layout="constrained")
    *panels, plot = figure.subplots(1, len(meshes) + 1)
    for number, (panel, (title, mesh)) in enumerate(zip(panels, meshes.items(), strict=True)):
        panel.imshow(_shaded(mesh, (0.45, 0.68, 1.0) if number else (1.0, 0.68, 0.38)))
        panel.set_title(title)
        panel.set_axis_off()
    plot.semilogy(errors)
    plot.set(title="Loss", xlabel="step", ylabel=f"{measure} / radius")
    figure.savefig(path)
