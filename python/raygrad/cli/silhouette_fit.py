"""Compares a mesh with the silhouettes of a target that lies in the unit ball."""

import numpy as np

from .. import Camera, Mesh, vjp
from .._arrays import Array, NumpyArray
from ..render import soft_silhouette
from .depth_fit import CAMERA_DISTANCE, FIELD_OF_VIEW, VIEWS_PER_STEP, surrounding_cameras


def _draw(mesh: Mesh, cameras: Camera) -> Array:
    return soft_silhouette(cameras.to_clip(mesh.vertices), mesh.faces, cameras.size, 1.5)


class Silhouettes:
    def __init__(self, target: Mesh, views: int, size: int) -> None:
        self._cameras = surrounding_cameras(views, size)
        self.masks = np.concatenate([_draw(target, Camera.stack([c])) for c in self._cameras])
        pixel = 2 * CAMERA_DISTANCE * np.tan(FIELD_OF_VIEW / 2) / size
        #: The outlines' lengths in pixels, over a pixel's size at the target.
        self._outlines = np.hypot(*np.gradient(self.masks, axis=(1, 2))).sum((1, 2)) / pixel

    def _gap(self, alpha: NumpyArray, views: NumpyArray) -> float:
        """The area between the outlines, over their length."""
        return float(abs(alpha - self.masks[views]).sum() / (self._outlines[views].sum() or 1))

    def mean_gap(self, mesh: Mesh) -> float:
        alpha = np.concatenate([_draw(mesh, Camera.stack([c])) for c in self._cameras])
        return self._gap(alpha, np.arange(len(alpha)))

    def compare(self, mesh: Mesh, step: int) -> tuple[float, NumpyArray]:
        views = np.random.default_rng(step).permutation(len(self._cameras))[:VIEWS_PER_STEP]
        cameras = Camera.stack([self._cameras[view] for view in views])
        alpha, pullback = vjp(_draw, mesh, cameras, wrt="vertices")
        return self._gap(alpha, views), pullback(alpha - self.masks[views]).vertices
