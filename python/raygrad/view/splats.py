"""Gaussian splats and plain points, which the browser draws."""

from __future__ import annotations

import numpy as np

from .._arrays import NumpyArray
from ..animate import convert_rotation
from ..points import Splats, radii
from .viewer import Viewer

MOST_SPLATS = 2_000_000
#: viser sends covariances as float16. With this median size, they hold from 1/100 to 2,500 of it.
_MEDIAN_SCALE, _LARGEST_SCALE = 0.1, 250.0


def covariances(scales: NumpyArray, rotations: NumpyArray | None) -> NumpyArray:
    """[P, 3, 3], of [P, 3] or [P, 1] standard deviations."""
    turns = np.eye(3, dtype=np.float32)
    if rotations is not None:
        turns = convert_rotation(rotations, "quaternion", "matrix")
    axes = turns * scales[:, None]
    squares: NumpyArray = axes @ axes.transpose(0, 2, 1)
    return squares


def show(viewer: Viewer, splats: Splats, up: str) -> None:
    shown = np.flatnonzero(np.isfinite(splats.positions).all(1))
    if not len(shown):
        raise ValueError("the file has no point to look at")
    if len(shown) > MOST_SPLATS:
        shown = np.sort(np.random.default_rng(0).choice(shown, MOST_SPLATS, replace=False))

    def column(values: NumpyArray | None, width: int) -> NumpyArray:
        if values is None:
            return np.ones((len(shown), width), np.float32)
        return np.nan_to_num(values[shown].reshape(len(shown), -1))

    positions = splats.positions[shown]
    # Without scales, a cloud's stray points would grow until they hid the rest.
    is_plain = splats.scales is None
    scales = radii(positions, growth=2)[:, None] if is_plain else column(splats.scales, 3)
    low, high = np.percentile(positions[:: len(shown) // 20_000 + 1], [1, 99], axis=0)
    size = float(np.median(scales.max(1)))
    unit = size / _MEDIAN_SCALE or 1.0
    radius = max(float(np.linalg.norm(high - low)) / 2, 4 * size) or 1.0
    viewer.scene.add_gaussian_splats(
        "/splats",
        (positions - (low + high) / 2) / unit,
        covariances(
            np.minimum(scales, _LARGEST_SCALE * unit) / unit,
            None if splats.rotations is None else splats.rotations[shown],
        ),
        column(splats.colors, 3),
        column(splats.opacity, 1),
    )
    viewer.frame(radius / unit, up)
    part = f"{len(shown):,} of " * (len(shown) < len(splats))
    viewer.say(f"{part}{len(splats):,} splats")
