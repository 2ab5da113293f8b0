"""Changes to a camera's arrays that keep their derivatives, whatever the framework."""

from collections.abc import Sequence

import numpy as np

from .._arrays import (
    Array,
    Dtype,
    as_plain,
    concatenate,
    convert,
    export,
    place_among,
    precision_of,
    shape_of,
)
from .._call import Linked
from .._operation import OPERATIONS
from .._places import DeviceArray
from ..frameworks import common_framework, framework_of

_SCALE_AND_SHIFT = OPERATIONS["scale_and_shift"]


def scaled_and_shifted(values: Array, gain: Sequence[float], offset: Sequence[float]) -> Array:
    """`values * gain + offset` along the last axis."""
    constants = (np.broadcast_to(row, shape_of(values)) for row in (gain, offset))
    return _SCALE_AND_SHIFT((values, *constants), precision=precision_of(values, "values"))[0]


def stacked(rows: Sequence[Array], dtype: Dtype) -> Array:
    """The rows, which have one shape, along a new first axis."""
    framework = common_framework(map(framework_of, rows))
    place = place_among((f"camera {i}", row) for i, row in enumerate(rows))
    arrays = [convert(row, dtype, "cameras") for row in rows]
    whole = concatenate([array.reshape((1, *array.shape)) for array in arrays])
    if framework is None:
        return export(whole)
    linked = Linked(lambda: whole, list(enumerate(rows)), framework, place)
    return _SCALE_AND_SHIFT((linked, 1.0, 0.0), precision=dtype)[0]


def five_coefficients(distortion: Array | None) -> Array | None:
    """From any of the shapes that OpenCV gives. Only NumPy arrays and lists are reshaped."""
    if distortion is None or framework_of(distortion):
        return distortion
    given = as_plain(distortion, "distortion")
    if isinstance(given, DeviceArray):
        return distortion
    given = np.atleast_1d(given)
    if given.ndim == 2 and 1 in given.shape:
        given = given.reshape(-1)
    if given.shape[-1] < 4 or given[..., 5:].any():
        raise ValueError(
            "distortion must be (k1, k2, p1, p2) and at most k3; later terms must be 0"
        )
    padded = np.concatenate([given, np.zeros_like(given)], axis=-1)[..., :5]
    return padded
