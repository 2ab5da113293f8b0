"""Turns what users pass into the plain arrays that the library takes: NumPy's, or DeviceArrays."""

import sys
from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _core
from ._places import DeviceArray, LibraryPlace, Place, Plain, common_place, on_device
from .frameworks import Framework, Layout, Rearranged, framework_of

#: A NumPy or CuPy array, a framework's tensor, or nested lists of numbers.
Array: TypeAlias = Any
NumpyArray: TypeAlias = NDArray[Any]
Dtype: TypeAlias = np.dtype[Any]

FLOAT32, FLOAT64, INT32, BOOL = (np.dtype(name) for name in ("float32", "float64", "int32", "bool"))
PRECISION_CODES: dict[Dtype | None, int] = {None: 0, FLOAT32: 1, FLOAT64: 2}

_ACCEPTED = {"f": ("fiu", "real numbers"), "i": ("iu", "integers"), "b": ("b", "booleans")}
_ACCEPTED["c"] = ("cfiu", "complex or real numbers")
_SINGLE_BYTES = {"f": 4, "c": 8}
_PLACELESS = frozenset((np.ndarray, type(None), list, tuple, float, int))


def _is_cupy(value: Array) -> bool:
    return isinstance(value, getattr(sys.modules.get("cupy"), "ndarray", ()))


def place_of(value: Array, name: str) -> Place | None:
    """None for constants of the host: NumPy arrays, lists and numbers."""
    if type(value) in _PLACELESS:
        return None
    if framework := framework_of(value):
        return framework.place_of(value, name)
    if _is_cupy(value):
        from .frameworks import cupy_place

        return cupy_place.place_of(value)
    return value.place if isinstance(value, DeviceArray) else None


def place_among(values: Iterable[tuple[str, Array]]) -> Place | None:
    """The one place of these named values, if they have one."""
    return common_place([(name, place_of(value, name)) for name, value in values])


def as_plain(value: Array, name: str) -> Plain:
    """A view of the value where one is possible, in whatever type it has."""
    if type(value) is np.ndarray or isinstance(value, DeviceArray):
        return value
    if framework := framework_of(value):
        return framework.to_plain(value, name)
    if _is_cupy(value):
        from .frameworks import cupy_place

        return cupy_place.to_plain(value)
    if not isinstance(value, np.ndarray) and hasattr(value, "__dlpack_device__"):
        if value.__dlpack_device__()[0] != 1:
            raise ValueError(
                f"{name} is not in CPU memory; move it there, or if it is on a CUDA device, pass "
                "it through torch.from_dlpack or cupy.from_dlpack"
            )
        return np.from_dlpack(value)
    try:
        return np.asarray(value)
    except (ValueError, RuntimeError) as error:
        raise ValueError(f"{name} is not a regular array of numbers: {error}") from None


def layout_of(value: Array, name: str) -> "Layout | Plain":
    """Something with the shape and dtype of `as_plain(value)`, at no cost."""
    if type(value) is np.ndarray:
        return value
    framework = framework_of(value)
    if isinstance(framework, Rearranged):
        return framework.layout(value, name)
    return framework.to_plain(value, name) if framework else as_plain(value, name)


def shape_of(array: Array) -> tuple[int, ...]:
    """Of an array of any kind, with its rows first."""
    framework = framework_of(array)
    return tuple(
        (framework.layout(array, "") if isinstance(framework, Rearranged) else array).shape
    )


def take_rows(array: Array, rows: slice | list[int] | int) -> Array:
    """`array[rows]`, with derivatives, for an array of any kind."""
    framework = framework_of(array)
    return framework.take_rows(array, rows) if isinstance(framework, Rearranged) else array[rows]


def reshaped(array: Array, *shape: int) -> Array:
    """Likewise `array.reshape(shape)`."""
    framework = framework_of(array)
    if isinstance(framework, Rearranged):
        return framework.reshape(array, shape)
    return array.reshape(shape)


def _check_kind(value: Array, array: Plain, dtype: Dtype, name: str) -> None:
    kinds, description = _ACCEPTED[dtype.kind]
    if array.dtype.kind not in kinds and array.size:
        found = type(value).__name__ if array.dtype == object else array.dtype
        raise TypeError(f"{name} must hold {description}, not {found}")


def convert(value: Array, dtype: Dtype, name: str) -> Plain:
    """A contiguous array of this type where the value is, copied only if it must be."""
    array = as_plain(value, name)
    if isinstance(array, DeviceArray):
        if array.dtype == dtype and array.address is not None:
            return array
        _check_kind(value, array, dtype, name)
        return array.place.cast(array, dtype)
    if array.dtype == dtype and array.flags.c_contiguous and array.flags.aligned:
        return array
    _check_kind(value, array, dtype, name)
    if dtype == INT32 and array.size and not np.can_cast(array.dtype, INT32):
        for extreme in (int(array.min()), int(array.max())):
            if not -(2**31) <= extreme < 2**31:
                raise ValueError(f"{name} holds {extreme}, which is out of range for an index")
    with np.errstate(over="ignore"):
        return np.array(array, dtype, order="C")


def convert_to(place: Place | None, value: Array, dtype: Dtype, name: str) -> Plain:
    """As `convert`, with a constant uploaded to `place`, if that is a device."""
    array = convert(value, dtype, name)
    return place.take(array) if place else array


def frozen_copy(value: Array, dtype: Dtype, name: str) -> Plain:
    """An array where the value is, which shares nothing with it and is not to be changed."""
    source = as_plain(value, name)
    if isinstance(source, DeviceArray):
        cast = convert(source, dtype, name)
        return source.copy() if cast is source else cast
    array = convert(source, dtype, name) if source.dtype != dtype else np.array(source, order="C")
    assert isinstance(array, np.ndarray)
    array.flags.writeable = False
    return array


def host_copy(value: Array, dtype: Dtype, name: str) -> NumpyArray:
    """A read-only NumPy copy. This is for what only the host keeps, and waits for a device."""
    source = as_plain(value, name)
    array = (convert if isinstance(source, DeviceArray) else frozen_copy)(source, dtype, name)
    array = array.fetch(name or "an array") if isinstance(array, DeviceArray) else array
    array.flags.writeable = False
    return array


def kept(value: Array, dtype: Dtype, name: str) -> Array:
    """For an object's public fields: a tensor stays live, and anything else is copied."""
    return value if framework_of(value) else export(frozen_copy(value, dtype, name))


def export(array: Array, framework: Framework | None = None) -> Array:
    """A plain array as users get it, without derivatives."""
    if isinstance(array, DeviceArray):
        return array.place.export(array)
    return framework.from_numpy(array) if framework and isinstance(array, np.ndarray) else array


def broadcast(place: Place | None, array: Plain, shape: tuple[int, ...]) -> Plain:
    """The converted array in this shape, at `place` if that is a device; else ValueError."""
    if array.shape == shape:
        return place.take(array) if place else array
    if np.broadcast_shapes(array.shape, shape) != shape:
        raise ValueError(f"{array.shape} does not broadcast to {shape}")
    if not place:
        assert isinstance(array, np.ndarray)
        return np.broadcast_to(array, shape)
    if isinstance(array, np.ndarray) and not array.ndim:
        return place.filled(shape, array.dtype, array.item())
    return place.filled(shape, array.dtype, place.take(array).native())


def concatenate(parts: Sequence[Plain], name: str = "") -> Plain:
    """Converted arrays one after another, on the device of any of them; not to be changed."""
    place = on_device(place_among((name, part) for part in parts))
    if not place:
        joined = np.concatenate([part for part in parts if isinstance(part, np.ndarray)])
        joined.flags.writeable = False
        return joined
    return place.concatenate(parts)


def are_equal(a: Plain, b: Plain) -> bool:
    """Of converted arrays. On a device, only the answer is read back."""
    if isinstance(a, np.ndarray) and isinstance(b, np.ndarray):
        return a.dtype == b.dtype and a.shape == b.shape and _core.have_same_bytes(a, b)
    if isinstance(a, np.ndarray) or isinstance(b, np.ndarray):
        return False
    if not isinstance(a.place, LibraryPlace):  # which has no way to compare
        return False
    a.place.require_waiting("following a tensor that may have changed")
    if (a.place, a.dtype, a.shape) != (b.place, b.dtype, b.shape):
        return False
    with a.place.scope():
        return bool((a.native() == b.native()).all())


def precision_of(value: Array, name: str) -> Dtype:
    """float32 for floats of up to 32 bits and pairs of them, and float64 for everything else."""
    dtype = layout_of(value, name).dtype
    return FLOAT32 if dtype.itemsize <= _SINGLE_BYTES.get(dtype.kind, -1) else FLOAT64


def type_name(precision: Dtype) -> str:
    """`precision.name`, which takes microseconds."""
    return "float32" if precision.itemsize == 4 else "float64"


def is_array(value: Array) -> bool:
    """Whether it is an array with a type of its own, and of no framework."""
    return isinstance(value, np.ndarray | DeviceArray) or _is_cupy(value)


def leading_precision(values: Iterable[tuple[str, Array]]) -> Dtype:
    """That of the first tensor, or else of the first other array; float64 for lists."""
    ranked = [
        (0 if framework_of(value) else 1 if is_array(value) else 2, name, value)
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
