"""Pinhole cameras."""

from __future__ import annotations

import math
import operator
from dataclasses import dataclass

from numpy.typing import DTypeLike

from ._arrays import Array, checked_precision, frozen_copy, precision_of
from ._operation import OPERATIONS
from ._record import Record
from .frameworks import framework_of
from .scene import Ray


def _checked_size(size: tuple[int, int]) -> tuple[int, int]:
    try:
        height, width = map(operator.index, size)
    except (TypeError, ValueError):
        raise TypeError(f"size must be two whole numbers (height, width), not {size!r}") from None
    if height < 1 or width < 1:
        raise ValueError(f"size must be positive, not {size!r}")
    return height, width


@dataclass(frozen=True, eq=False)
class Camera(Record):
    """A perspective camera. In its own space x is right, y down and z forward.

    Pixel coordinates are (column, row) from the image's top-left corner, with centers at halves.

    Args:
        pose: [4, 4] camera-to-world transform.
        intrinsics: [4]: focal lengths fx and fy, and principal point cx and cy, in pixels.
        size: (height, width).
    """

    pose: Array
    intrinsics: Array
    size: tuple[int, int]

    _continuous = ("pose", "intrinsics")

    def __post_init__(self) -> None:
        vars(self)["size"] = _checked_size(self.size)
        precision = precision_of(self.pose, "pose")
        for name, shape in (("pose", (4, 4)), ("intrinsics", (4,))):
            value = getattr(self, name)
            if not framework_of(value):
                value = vars(self)[name] = frozen_copy(value, precision, name)
            if tuple(value.shape) != shape:
                raise ValueError(f"{name} must have shape {shape}, not {tuple(value.shape)}")

    @classmethod
    def look_at(
        cls,
        eye: Array,
        target: Array,
        up: Array = (0, 0, 1),
        fov_y: float = 0.8,
        size: tuple[int, int] = (256, 256),
        *,
        dtype: DTypeLike | None = None,
    ) -> Camera:
        """A camera at `eye` with `target` at the center of its image; differentiable in all three.

        `fov_y` is the full vertical angle in radians. `up` must not lie along the line of sight.
        The precision is `dtype`, or that of the arrays given; lists give float64.
        """
        framework = framework_of(fov_y)
        if framework and framework.tracks(fov_y):
            raise TypeError("fov_y has no derivative; pass intrinsics to rg.Camera instead")
        if not 0 < fov_y < math.pi:
            raise ValueError(f"fov_y must be between 0 and pi radians, not {fov_y}")
        height, width = _checked_size(size)
        precision = None if dtype is None else checked_precision(dtype)
        (pose,) = OPERATIONS["camera_look_at"]((eye, target, up), precision=precision)
        focal = height / (2 * math.tan(fov_y / 2))
        return cls(pose, [focal, focal, width / 2, height / 2], size)

    def rays(self, pixels: Array | None = None) -> Ray:
        """Unit rays through [..., 2] pixel coordinates, or [height, width] through every center.

        Differentiable in the pose, the intrinsics and the pixels.
        """
        inputs = (self.pose, self.intrinsics, pixels)
        return Ray(*OPERATIONS["camera_rays"](inputs, options=self.size))
