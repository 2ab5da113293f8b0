"""The tone-mapped picture of a flame."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._arrays import NumpyArray
from .._boundary import untraced
from .documents import PROJECTIONS, Document, Flame, Flame2D
from .fields import array, number, whole
from .film import PLANE, Film, View
from .sampling import MOST_CHAINS, Statistics, arrays_of, pilot, rules_of
from .systems import system

CHAINS = 2048


def _turn(axis: int, degrees: float) -> NumpyArray:
    sine, cosine = math.sin(math.radians(degrees)), math.cos(math.radians(degrees))
    return np.roll([[1, 0, 0], [0, cosine, -sine], [0, sine, cosine]], axis, (0, 1))


def _camera_view(flame: Flame, shape: tuple[int, int, int]) -> View:
    camera = flame.camera
    if camera.projection not in PROJECTIONS:
        raise ValueError(
            f"camera.projection must be one of {PROJECTIONS}, not {camera.projection!r}"
        )
    quaternion = array(camera.orientation, "camera.orientation", (4,))
    if not quaternion.any():
        raise ValueError("camera.orientation must not be 0")
    *vector, w = quaternion / math.hypot(*quaternion)
    crossed = np.cross(vector, np.eye(3))
    axes = np.eye(3) + 2 * (w * crossed + np.cross(vector, crossed))
    if camera.projection == "fisheye":
        x, y, z = array(camera.tilt, "camera.tilt", (3,))
        axes = _turn(2, z) @ _turn(1, -y) @ _turn(0, -x) @ axes
    angle = 1 + number(camera.field_of_view, "camera.field_of_view") % 179
    lens = [1 / math.tan(math.radians(angle) / 2)]
    for name in ("aperture", "focus_distance", "depth_of_field"):
        lens.append(number(getattr(camera, name), f"camera.{name}"))
    lens.append(max(number(flame.fog, "fog"), 0))
    origin = array(camera.position, "camera.position", (3,))
    return View(PROJECTIONS.index(camera.projection), shape, origin, axes, np.array(lens))


def _plane_view(flame: Flame2D, shape: tuple[int, int, int]) -> View:
    scale = number(flame.scale, "scale", 1e-12, 1e12) * shape[1] / size_of(flame.size)[1]
    axes = scale * _turn(2, number(flame.rotate, "rotate"))[[1, 0, 2]]
    center = np.append(array(flame.center, "center", (2,)), 0)
    return View(PLANE, shape, center - [shape[0] / 2, shape[1] / 2, 0] @ axes / scale**2, axes)


def size_of(size: Sequence[int]) -> tuple[int, int]:
    height, width = (whole(side, "size", 1, 32768) for side in array(size, "size", (2,)).tolist())
    return height, width


def view_of(flame: Document, size: Sequence[int] | None = None) -> View:
    shape = (*size_of(flame.size if size is None else size), 1)
    if isinstance(flame, Flame2D):
        return _plane_view(flame, shape)
    assert isinstance(flame, Flame)
    return _camera_view(flame, shape)


def tone_of(flame: Document) -> tuple[float, ...]:
    return (
        number(flame.brightness, "brightness", 0, 1e12),
        number(flame.gamma, "gamma", 1e-6, 1e6),
        number(flame.gamma_threshold, "gamma_threshold", 0, 1e12),
        number(flame.vibrancy, "vibrancy", -1e6, 1e6),
        *array(flame.background, "background", (3,), 0, 1).tolist(),
    )


class Preview:
    """A picture that sharpens with each `add`.

    It follows its flame. Brightness, gamma, vibrancy and background only change how the sums are
    shown, and any other edit starts them again. `size` is (height, width), and by default the
    flame's. On a `device`, such as "cuda", some 100,000 `chains` keep it busy.
    """

    def __init__(
        self,
        flame: Document,
        size: Sequence[int] | None = None,
        *,
        seed: int = 0,
        chains: int = CHAINS,
        device: Any = None,
    ) -> None:
        self.flame, self.size = flame, size
        self._run = (whole(chains, "chains", 1, MOST_CHAINS), seed, device)
        self._key: list[Any] = []
        self._follow()

    def _follow(self) -> Film:
        s, view = system(self.flame, differentiable=False), view_of(self.flame, self.size)
        key = [np.array(part).tobytes() for part in (*arrays_of(s), rules_of(s, 0, 0), *view)]
        if key != self._key:
            pilot(s, self._run[1])
            self._film, self._view, self._key = Film(s, view, *self._run), view, key
        return self._film

    @property
    def statistics(self) -> Statistics:
        """The counts of the steps in the picture so far."""
        return self._follow().statistics

    @property
    def quality(self) -> float:
        """The steps so far for each pixel."""
        return self._follow().steps / math.prod(self._view.shape)

    @untraced
    def add(self, quality: float, *, progress: bool = False) -> None:
        """Takes this many more steps for each pixel, rounded up to as many for each chain."""
        self._follow().add(number(quality, "quality", 0) * math.prod(self._view.shape), progress)

    @untraced
    def image(self, *, smooth: bool = False) -> NumpyArray:
        """[height, width, 4] float32 for display, from the top: RGB over the background, and alpha.

        `smooth` is density estimation: it blurs sparse pixels by up to 9 on each side.
        """
        film, (brightness, *tone) = self._follow(), tone_of(self.flame)
        height, width, _ = self._view.shape
        if isinstance(self.flame, Flame2D):
            area = float((self._view.axes[0] ** 2).sum())
            exposure, gain = area / max(film.steps, 1), brightness * 268 / 256
        else:
            exposure, gain = brightness / (1 + film.steps // (height * width)), 0.30103
        image = film.develop("smoothed" if smooth else "image", exposure, gain, *tone)
        return image.reshape(height, width, 4)


@untraced
def render(
    flame: Document,
    size: Sequence[int] | None = None,
    *,
    quality: float = 100.0,
    smooth: bool = False,
    seed: int = 0,
    chains: int = CHAINS,
    device: Any = None,
    progress: bool = False,
) -> NumpyArray:
    """The `image` of a `Preview` after `quality` steps for each pixel."""
    preview = Preview(flame, size, seed=seed, chains=chains, device=device)
    tone_of(flame)
    preview.add(quality, progress=progress)
    return preview.image(smooth=smooth)
