"""Where a scene's devices stand until they are dragged."""

import numpy as np

from .. import radio
from .._arrays import NumpyArray
from ..scene import Ray

_RECEIVERS_AT = ((0.0, 0.2), (-0.2, 0.0))  # from the middle, in the scene's sides
_HAND, _HIGHEST_MAST = 1.5, 25.0


def default_places(scene: radio.Scene) -> tuple[NumpyArray, NumpyArray, float]:
    """A mast near the middle, two receivers in its sight and a map's height; outdoors if can be.

    The ground is the lowest surface at each place, so it may be a terrain at any altitude.
    """
    low, high = scene.bounds
    steps = np.linspace(-0.45, 0.45, 61) + 0.003  # off the axes, where walls tend to be
    grid = np.stack(np.meshgrid(steps, steps), -1).reshape(-1, 2)
    places, up = np.full((len(grid), 3), low[2] - 1), np.tile([0.0, 0, 1], (len(grid), 1))
    places[:, :2] = (((low + high) / 2)[:2] + grid * (high - low)[:2]).round(2)
    ground = scene.geometry.intersect(Ray(places, up))
    places[:, 2] = (places[:, 2] + np.where(ground.valid, ground.t, 1) + _HAND).round(2)
    flaws = 2 * scene.geometry.shadow_test(Ray(places, up)) + 4 * ~ground.valid
    mast = places[(np.linalg.norm(grid, axis=1) + flaws).argmin()].copy()
    height = float(mast[2])
    mast[2] += min(round(0.4 * (high[2] - height), 2), _HIGHEST_MAST) if high[2] > height else 10
    flaws += ~scene.geometry.visible(np.broadcast_to(mast, places.shape), places)
    rows = [(np.linalg.norm(grid - goal, axis=1) + flaws).argmin() for goal in _RECEIVERS_AT]
    return mast[None], places[rows], height
