"""Values that may be given once, or for each band, material or device."""

import numpy as np

from .._arrays import Array, Dtype, convert, reshaped
from ..radio.arranging import is_constant, joined, shape_in

#: The centers of the octave bands, in Hz.
BANDS = (125.0, 250.0, 500.0, 1000.0, 2000.0, 4000.0, 8000.0)


def spread(value: Array | None, shape: tuple[int, ...], precision: Dtype, name: str) -> Array:
    """The value broadcast to this shape, with its derivatives."""
    if value is None:
        return None
    if not is_constant(value):
        if shape_in(value, name) == shape:
            return value
        return reshaped(joined([(value, shape)], precision, name), *shape)
    given, whole = convert(value, precision, name), np.empty(shape, precision)
    try:
        whole[...] = given
    except ValueError:
        raise ValueError(f"{name} must have shape {shape}, not {given.shape}") from None
    return whole
