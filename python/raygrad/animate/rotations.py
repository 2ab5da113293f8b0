"""Rotations. They act on column vectors, and angles are radians."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

from .._arrays import Array
from .._boundary import traceable
from .._operation import OPERATIONS
from ..streaming import Controls

if TYPE_CHECKING:
    from typing_extensions import Unpack

_CONVERT = OPERATIONS["convert_rotation"]


class _Form(NamedTuple):
    array: int
    order: tuple[int, ...] = ()  # of Euler angles: three axes, and whether they are intrinsic
    by_rows: bool = False


_SIX, _EULER = 1, 4
_FORMS = {
    "matrix": _Form(0),
    "6d": _Form(_SIX),
    "6d_rows": _Form(_SIX, by_rows=True),
    "quaternion": _Form(2),
    "axis_angle": _Form(3),
    **{
        letters[i] + letters[j] + letters[k]: _Form(_EULER, (i, j, k, letters.isupper()))
        for letters in ("xyz", "XYZ")
        for i in range(3)
        for j in range(3)
        for k in range(3)
        if i != j != k
    },
}


def _form(name: str, argument: str) -> _Form:
    if name not in _FORMS:
        raise ValueError(
            f"{argument} must be matrix, quaternion, axis_angle, 6d, 6d_rows, or an order of Euler "
            f"angles such as xyz or ZYX, not {name!r}"
        )
    return _FORMS[name]


def _only_output(*outputs: Array) -> Array:
    return next(output for output in outputs if output is not None)


@traceable
def convert_rotation(
    rotation: Array, source: str, target: str, **controls: Unpack[Controls]
) -> Array:
    """Converts rotations with any leading dimensions from one form to another; differentiable.

    The forms are:
        "matrix": [..., 3, 3]. It may be slightly off a rotation, as after rounding.
        "quaternion": [..., 4], (w, x, y, z). One that is given may have any length.
        "axis_angle": [..., 3], the unit axis times the angle. Results turn by at most pi.
        "6d", "6d_rows": [..., 6], the matrix's first two columns, or rows as in PyTorch3D. Those
            given are made orthonormal.
        "xyz", "ZYX", "zxz"...: [..., 3] Euler angles about these axes in turn: the fixed axes in
            lower case, the turning ones in upper case. In gimbal lock the last angle is 0.

    A zero quaternion, two parallel vectors or a non-finite row gives zeros, derivatives included.
    """
    given, wanted = _form(source, "source"), _form(target, "target")
    if given.array == wanted.array and given != wanted:  # a call has one set of options
        return convert_rotation(
            convert_rotation(rotation, source, "matrix"), "matrix", target, **controls
        )
    inputs = (None,) * given.array + (rotation,) + (None,) * (_EULER - given.array)
    if rotation is None:
        raise TypeError("rotation must be an array, not None")
    options = (*(given.order or wanted.order or (0, 1, 2, 0)), given.by_rows or wanted.by_rows)
    return _CONVERT(
        inputs, 1 << (len(inputs) + wanted.array), options, None, None, controls, _only_output
    )


@traceable
def rodrigues(axis_angle: Array, **controls: Unpack[Controls]) -> Array:
    """[..., 3, 3] matrices of [..., 3] rotation vectors; smooth through the zero vector."""
    return convert_rotation(axis_angle, "axis_angle", "matrix", **controls)
