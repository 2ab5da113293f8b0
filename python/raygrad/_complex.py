"""The library stores a complex number as a pair of reals. Users see complex types."""

from __future__ import annotations

from typing import Any, Protocol, cast

import numpy as np

from ._arrays import Array, Dtype, as_plain, export, is_array, precision_of
from ._traced import TracedArray
from .frameworks import framework_of


class HasComplex(Protocol):
    """What a framework has besides, if it has complex arrays. Both keep derivatives."""

    def as_complex(self, pairs: Array) -> Array: ...

    def as_pairs(self, value: Array) -> Array:
        """Takes real arrays too."""


def complex_type(precision: Dtype) -> Dtype:
    return np.dtype(f"c{2 * precision.itemsize}")


def as_complex(pairs: Array) -> Array:
    """[..., 2] as a complex [...], sharing memory where the kind of array allows."""
    if isinstance(pairs, TracedArray):  # a constant of a trace
        return pairs.like(as_complex(pairs.owner), complex_type(pairs.dtype))
    framework: Any = framework_of(pairs)
    if framework:
        return framework.as_complex(pairs) if hasattr(framework, "as_complex") else pairs
    return pairs.view(complex_type(pairs.dtype)).reshape(pairs.shape[:-1])


def as_pairs(value: Array, name: str) -> Array:
    """The reverse, of real or complex numbers. Contiguous complex arrays are not copied."""
    if isinstance(value, TracedArray):
        return value.like(as_pairs(value.owner, name), precision_of(value, name))
    framework = framework_of(value)
    if framework:
        has_complex = hasattr(framework, "as_pairs")
        return cast("HasComplex", framework).as_pairs(value) if has_complex else value
    array = export(value if is_array(value) else as_plain(value, name))
    if array.dtype.kind not in "cfiu":
        raise TypeError(f"{name} must hold complex or real numbers, not {array.dtype}")
    precision = precision_of(array, name)
    whole = array.astype(complex_type(precision), order="C", copy=False)
    return whole.reshape((*array.shape, 1)).view(precision)
