"""Checks of the values in documents. Each failure names its field."""

from __future__ import annotations

import numbers
import os
import reprlib
from pathlib import Path
from typing import Any

import numpy as np

from .._arrays import NumpyArray

LARGEST = 1e30


def _refuse(name: str, what: str, least: float, most: float, value: Any) -> ValueError:
    bounds = f" from {least:.10g} to {most:.10g}" if most < LARGEST else f", at least {least:g}"
    bounds = bounds if least > -LARGEST else ""
    return ValueError(f"{name} must be {what}{bounds}, not {reprlib.repr(value)}")


def number(value: Any, name: str, least: float = -LARGEST, most: float = LARGEST) -> float:
    if not isinstance(value, numbers.Real) or not least <= value <= most:  # type: ignore[operator]
        raise _refuse(name, "a finite number", least, most, value)
    return float(value)


def whole(value: Any, name: str, least: int, most: int) -> int:
    if not isinstance(value, numbers.Real) or not least <= value <= most or value % 1:  # type: ignore[operator]
        raise _refuse(name, "a whole number", least, most, value)
    return int(value)  # type: ignore[call-overload, no-any-return]


def require_type(value: Any, name: str, kind: Any, what: str) -> None:
    if not isinstance(value, kind):
        raise TypeError(f"{name} must be {what}, not {reprlib.repr(value)}")


def require_suffix(path: str | os.PathLike[str], *suffixes: str) -> None:
    if Path(path).suffix.lower() not in suffixes:
        raise ValueError(f"{path}: this is saved as {' or '.join(suffixes)}")


def array(
    value: Any, name: str, shape: tuple[int, ...], least: float = -LARGEST, most: float = LARGEST
) -> NumpyArray:
    """As float64. A size of -1 is any but 0."""
    try:
        values = np.array(value)
    except ValueError:
        values = np.array(None)
    fits = values.ndim == len(shape) and values.size and values.dtype.kind in "fiub"
    if not fits or any(size not in (-1, n) for size, n in zip(shape, values.shape, strict=True)):
        sizes = " by ".join("1 or more" if size < 0 else str(size) for size in shape)
        noun = "number" if shape == (1,) else "numbers"
        raise ValueError(f"{name} must be {sizes} {noun}, not {reprlib.repr(value)}")
    values = values.astype(np.float64)
    for index in np.argwhere(~((values >= least) & (values <= most)))[:1]:
        number(values[tuple(index)].item(), name + "".join(f"[{i}]" for i in index), least, most)
    return values
