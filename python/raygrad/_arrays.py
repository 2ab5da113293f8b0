"""Turns what users pass into the NumPy arrays that the library takes."""

from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

from .frameworks import framework_of

#: A NumPy array, a framework's tensor, or nested lists of numbers.
Array: TypeAlias = Any
NumpyArray: TypeAlias = NDArray[Any]
Dtype: TypeAlias = np.dtype[Any]

FLOAT32, FLOAT64, INT32, BOOL = (np.dtype(name) for name in ("float32", "float64", "int32", "bool"))
PRECISION_CODES: dict[Dtype | None, int] = {None: 0, FLOAT32: 1, FLOAT64: 2}

_ACCEPTED = {"f": ("fiu", "real numbers"), "i": ("iu", "integers"), "b": ("b", "booleans")}


def as_numpy(value: Array, name: str) -> NumpyArray:
    """A view of the value where one is possible, in whatever type it has."""
    framework = framework_of(value)
    if framework:
        return framework.to_numpy(value, name)
    if not isinstance(value, np.ndarray) and hasattr(value, "__dlpack_device__"):
        if value.__dlpack_device__()[0] != 1:
            raise ValueError(f"{name} is not in CPU memory; raygrad runs on the CPU, so move it")
        return np.from_dlpack(value)
    try:
        return np.asarray(value)
    except (ValueError, RuntimeError) as error:
        raise ValueError(f"{name} is not a regular array of numbers: {error}") from None


def convert(value: Array, dtype: Dtype, name: str) -> NumpyArray:
    """A contiguous array of this type, copied only if it must be."""
    array = as_numpy(value, name)
    if array.dtype == dtype and array.flags.c_contiguous and array.flags.aligned:
        return array
    kinds, description = _ACCEPTED[dtype.kind]
    if array.dtype.kind not in kinds and array.size:
        found = type(value).__name__ if array.dtype == object else array.dtype
        raise TypeError(f"{name} must hold {description}, not {found}")
    if dtype == INT32 and array.size and not np.can_cast(array.dtype, INT32):
        for extreme in (int(array.min()), int(array.max())):
            if not -(2**31) <= extreme < 2**31:
                raise ValueError(f"{name} holds {extreme}, which is out of range for an index")
    with np.errstate(over="ignore"):
        return np.array(array, dtype, order="C")


def frozen_copy(value: Array, dtype: Dtype, name: str) -> NumpyArray:
    """A read-only array that shares nothing with the value."""
    source = as_numpy(value, name)
    array = convert(source, dtype, name) if source.dtype != dtype else np.array(source, order="C")
    array.flags.writeable = False
    return array


def precision_of(value: Array, name: str) -> Dtype:
    """float32 for floats of up to 32 bits, and float64 for everything else."""
    dtype = as_numpy(value, name).dtype
    return FLOAT32 if dtype.kind == "f" and dtype.itemsize <= 4 else FLOAT64


def leading_precision(values: Iterable[tuple[str, Array]]) -> Dtype:
    """That of the first tensor, or else of the first NumPy array; float64 for lists."""
    ranked = [
        (0 if framework_of(value) else 1 if isinstance(value, np.ndarray) else 2, name, value)
        for name, value in values
    ]
    if not ranked:
        return FLOAT32
    _, name, value = min(ranked, key=lambda entry: entry[0])
    return precision_of(value, name)


def checked_precision(dtype: DTypeLike) -> Dtype:
    """The dtype that a caller asked for, which must be float32 or float64."""
    checked = np.dtype(dtype)
    if checked not in (FLOAT32, FLOAT64):
        raise TypeError(f"dtype must be float32 or float64, not {checked}")
    return checked
