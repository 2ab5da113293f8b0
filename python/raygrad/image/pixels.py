"""What the functions on images share."""

from __future__ import annotations

import numpy as np

from .._arrays import Array, layout_of
from .._operation import OPERATIONS, first_output
from ..streaming import Controls

NO_FINISH, REINHARD, PREMULTIPLY, UNPREMULTIPLY = range(4)  # as in raygrad/image.h


def as_real(image: Array, name: str = "image") -> Array:
    if isinstance(image, np.ndarray) and image.dtype.kind == "u":
        return np.divide(image, np.iinfo(image.dtype).max, dtype=np.float32)
    if not isinstance(image, np.ndarray | list | tuple) and hasattr(image, "shape"):
        dtype = layout_of(image, name).dtype
        if dtype.kind == "u":
            raise TypeError(f"{name} holds {dtype}; divide it by {np.iinfo(dtype).max} first")
    return image


def graded(
    image: Array,
    controls: Controls,
    finish: int = NO_FINISH,
    matrix: Array | None = None,
    stops: Array | None = None,
    brightness: Array | None = None,
) -> Array:
    inputs = (as_real(image), matrix, stops, brightness)
    return OPERATIONS["grade_color"](inputs, 0, (finish,), None, None, controls, first_output)
