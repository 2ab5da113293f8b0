"""Where a scene's devices stand until they are dragged."""

import numpy as np

from .. import radio
from .._arrays import NumpyArray
from ..scene import Ray

_RECEIVERS_AT = ((0.0, 0.15), (-0.2, 0.0))  # from the middle, in the scene's sides


def default_places(scene: radio.Scene, height: float) -> tuple[NumpyArray, NumpyArray]:
    """A raised transmitter near the middle, and two receivers: all outdoors, if anywhere is."""
    low, high = scene.bounds
    steps = np.linspace(-0.45, 0.45, 61) + 0.003  # off the axes, where walls tend to be
    grid = np.stack(np.meshgrid(steps, steps), -1).reshape(-1, 2)
    places = np.column_stack([((low + high) / 2)[:2] + grid * (high - low)[:2], 0 * grid[:, 0]])
    places = places.round(1) + np.array([0, 0, height])
    is_covered = scene.geometry.shadow_test(Ray(places, np.tile([0.0, 0, 1], (len(grid), 1))))
    nearest = [
        (np.linalg.norm(grid - goal, axis=1) + 2 * is_covered).argmin()
        for goal in ((0, 0), *_RECEIVERS_AT)
    ]
    lift = 0.4 * (high[2] - height) if high[2] > height else (high - low).max() / 20
    return places[nearest[:1]] + [0, 0, lift], places[nearest[1:]]
