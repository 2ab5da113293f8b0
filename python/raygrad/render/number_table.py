"""Lays out constants and tensors as the rows of one array, which keeps their derivatives."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from .._arrays import INT32, Array, Dtype, NumpyArray, convert, place_of, reshaped, shape_of
from .._operation import OPERATIONS
from ..frameworks import framework_of
from .graph_rows import Memory, Stack, frozen

_ONE, _LARGEST = frozen(np.ones((1, 1))), float(np.finfo(np.float32).max)


def is_constant(value: Array) -> bool:
    return not framework_of(value) and place_of(value, "") is None


def chosen_channels(values: Array, first: int, count: int, precision: Dtype) -> Array:
    """`values[..., first : first + count]`, with the last channel repeated as needed."""
    if not first and shape_of(values)[-1] == count:
        return values
    return OPERATIONS["choose_channels"]((values,), 0, (first, count), None, precision)[0]


class NumberTable:
    """Each cell is a product of constants, and of at most one element of a tensor."""

    def __init__(self, initial: NumpyArray) -> None:
        self._weights = initial
        self._elements = np.zeros(initial.shape, INT32)
        self._tensors: list[Array] = []
        self._tensor_numbers = np.zeros(initial.shape, INT32)

    def multiply(self, cells: Any, value: Array, name: str, transposed: bool = False) -> None:
        """`cells` are slices of the table. A value has their shape, or is one number for all."""
        weights, elements = self._weights[cells], self._elements[cells]
        if transposed:
            weights, elements = weights.T, elements.T
        constant = convert(value, weights.dtype, name) if is_constant(value) else None
        shape = shape_of(value if constant is None else constant)
        if shape != weights.shape and math.prod(shape) != 1:
            other = "" if weights.size == 1 else f" or have shape {weights.shape}"
            raise ValueError(f"{name} must be one number{other}, but has shape {shape}")
        if isinstance(constant, np.ndarray):
            if not abs(constant).max() < _LARGEST:
                raise ValueError(f"{name} must be finite in float32, not {value}")
            weights *= constant if shape == weights.shape else constant.item()
            return
        if self._tensor_numbers[cells].any():
            raise ValueError(f"{name} has two factors that are tensors; multiply them first")
        self._tensors.append(value)
        self._tensor_numbers[cells] = len(self._tensors)
        elements[...] = np.arange(elements.size).reshape(elements.shape) % math.prod(shape)

    def as_array(self, name: str, precision: Dtype) -> Array:
        weights = self._weights.astype(precision)
        if not self._tensors:
            return weights
        stack = Stack(name, [_ONE, *self._tensors], 1, precision, Memory())
        index = np.array(stack.starts, INT32)[self._tensor_numbers] + self._elements
        starts = np.arange(index.size + 1, dtype=INT32)
        inputs = (stack.as_input(), starts, index.ravel(), weights.ravel())
        return reshaped(OPERATIONS["blend_rows"](inputs, precision=precision)[0], *index.shape)
