"""A flame baked into voxels."""

from __future__ import annotations

import os
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._arrays import NumpyArray
from .._boundary import untraced
from ..io import replacing
from .documents import Document
from .fields import array, require_suffix, whole
from .film import UNIT, VOXELS, Film, View
from .pictures import CHAINS
from .sampling import MOST_CHAINS, Statistics, pilot
from .systems import system

_FORMAT_VERSION = 1


@dataclass(eq=False, slots=True)
class Volume:
    """A flame baked into cubic voxels."""

    density: NumpyArray  #: [X, Y, Z] float32: the share of all weight, per unit volume
    color: NumpyArray  #: [X, Y, Z, 3] float32: the weighted mean, in sRGB
    origin: NumpyArray  #: [3] the low corner of voxel (0, 0, 0)
    voxel_size: float
    outside: float  #: the share of weight that fell outside
    emission_scale: float  #: 1 over the 99th percentile of the densities that are not 0
    statistics: Statistics | None = None

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the fields above, and a `version`, as a compressed NumPy archive."""
        require_suffix(path, ".npz")
        names = ("density", "color", "origin", "voxel_size", "outside", "emission_scale")
        arrays = {name: getattr(self, name) for name in names}
        with replacing(path) as temporary, temporary.open("wb") as file:
            np.savez_compressed(file, version=_FORMAT_VERSION, **arrays)


@untraced
def volume(
    flame: Document,
    resolution: int = 128,
    *,
    steps: float = 50e6,
    bounds: Any = None,
    seed: int = 0,
    chains: int = CHAINS,
    device: Any = None,
    progress: bool = False,
) -> Volume:
    """Bins what `steps` steps plot into cubic voxels, `resolution` along the longest side.

    `bounds` is [2, 3], the low and the high corner. By default it runs from the 0.5th to the 99.5th
    percentile of a trial's points. Samples outside are counted and dropped.
    """
    s, resolution = system(flame, differentiable=False), whole(resolution, "resolution", 1, 1024)
    trial = pilot(s, seed)
    if bounds is None:
        low, high = np.percentile(trial.astype(np.float64), (0.5, 99.5), axis=0)
        margin = 1e-5 * (max(abs(low).max(), abs(high).max()) or 1)  # the far faces are open
        low, high = low - margin, high + margin
    else:
        low, high = array(bounds, "bounds", (2, 3))
        if (high < low).any() or (high == low).all():
            raise ValueError("bounds must be a low corner and then a higher one")
    voxel_size = float((high - low).max()) / resolution
    x, y, z = np.ceil((high - low) / voxel_size - 1e-9).clip(1).astype(int).tolist()
    origin = (low + high - np.array([x, y, z]) * voxel_size) / 2
    view = View(VOXELS, (x, y, z), origin, np.eye(3) / voxel_size)
    film = Film(s, view, whole(chains, "chains", 1, MOST_CHAINS), seed, device)
    film.add(steps, progress)
    weights = film.sums.view(np.uint64)[:, 3]
    total = int(weights.sum()) or 1
    means = film.develop("means", UNIT / (total * film.weight * voxel_size**3))
    density = np.ascontiguousarray(means[:, 3]).reshape(x, y, z)
    filled = density[density > 0]
    return Volume(
        density,
        np.ascontiguousarray(means[:, :3]).reshape(x, y, z, 3),
        origin,
        voxel_size,
        int(weights[-1]) / total,
        1 / float(np.percentile(filled, 99)) if len(filled) else 1.0,
        film.statistics,
    )
