"""Joins and rearranges arrays of any kind, with their derivatives."""

import math
from collections.abc import Sequence

import numpy as np

from .._arrays import Array, Dtype, NumpyArray, convert, place_of, reshaped, shape_of
from .._operation import OPERATIONS
from ..frameworks import framework_of


def is_constant(value: Array) -> bool:
    return not framework_of(value) and not place_of(value, "")


def shape_in(value: Array, name: str) -> tuple[int, ...]:
    """Of numbers and lists too."""
    return convert(value, np.dtype(float), name).shape if is_constant(value) else shape_of(value)


def placed(values: Array, index: NumpyArray, fill: Array, precision: Dtype) -> Array:
    """The real `values.flat[index]`, in one dimension, with `fill` where the index is -1."""
    flat = reshaped(values, math.prod(shape_of(values)))
    inputs = (index.ravel(), flat, fill)
    return OPERATIONS["place_values"](inputs, precision=precision)[0]


def joined(parts: Sequence[tuple[Array, tuple[int, ...]]], precision: Dtype, name: str) -> Array:
    """Real arrays end to end in one dimension, each broadcast to the shape that comes with it."""
    constants, tensors, start = [np.empty(0, precision)], [], 0
    for value, shape in parts:
        is_plain = is_constant(value)
        given = shape_in(value, name)
        numbers = np.arange(math.prod(given)).reshape(given)
        try:
            spread = np.broadcast_to(numbers, shape).ravel()
        except ValueError:
            raise ValueError(f"{name} must have shape {shape}, not {given}") from None
        if is_plain:
            constants.append(np.take(np.asarray(convert(value, precision, name)), spread))
            if np.isnan(constants[-1]).any():
                raise ValueError(f"{name} holds NaN")
        else:
            constants.append(np.zeros(len(spread), precision))
            tensors.append((value, start, spread))
        start += len(spread)
    whole: Array = np.concatenate(constants)
    for value, first, spread in tensors:
        index = np.full(start, -1, np.int32)
        index[first : first + len(spread)] = spread
        whole = placed(value, index, whole, precision)
    return whole


def stacked(numbers: Sequence[Array], precision: Dtype, name: str) -> Array:
    """A vector of single numbers."""
    return joined([(number, (1,)) for number in numbers], precision, name)


def chosen_rows(vectors: Array, rows: NumpyArray, precision: Dtype) -> Array:
    """`vectors[rows]`, of [N, 3] reals."""
    index = (3 * rows[:, None] + np.arange(3)).astype(np.int32)
    return reshaped(placed(vectors, index, 0.0, precision), len(rows), 3)
