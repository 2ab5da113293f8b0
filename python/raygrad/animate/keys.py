"""Values that change with time."""

from __future__ import annotations

import math
from typing import Literal

from .._arrays import Array, as_plain, layout_of, leading_precision, reshaped, shape_of
from .._boundary import traceable
from .._operation import OPERATIONS
from .._reduction import chosen
from ..frameworks import framework_of

_INTERPOLATIONS = {"step": 0, "linear": 1, "cubic": 2}  # as in raygrad/deformation.h


def _as_table(array: Array | None, shape: tuple[int, ...], name: str) -> Array | None:
    if array is None:
        return None
    if (own := tuple(layout_of(array, name).shape)) != shape:
        raise ValueError(f"{name} must have the shape of values, {shape}, not {own}")
    if len(shape) == 2:
        return array
    array = array if framework_of(array) else as_plain(array, name)
    return reshaped(array, shape[0], math.prod(shape[1:]))


@traceable
def keyframes(
    times: Array,
    values: Array,
    t: Array,
    interpolation: Literal["step", "linear", "cubic"] = "linear",
    *,
    in_tangents: Array | None = None,
    out_tangents: Array | None = None,
    quaternions: bool = False,
    loop: bool = False,
) -> Array:
    """The values at each of the times `t`, by glTF's rules; differentiable in all the arrays.

    Args:
        times: [T], strictly rising.
        values: [T, ...]. The result's shape is that of `t` and then that of one value.
        in_tangents, out_tangents: for "cubic", the slopes per unit of time on each side of a key.
        quaternions: whether the last dimension holds quaternions. Results then have unit length,
            and "linear" turns at a steady rate the shorter way round.
        loop: whether the keys repeat outside their range. Otherwise the nearest holds.
    """
    options = (
        chosen("interpolation", interpolation, _INTERPOLATIONS),
        bool(quaternions),
        bool(loop),
    )
    shape = tuple(layout_of(values, "values").shape)
    if not shape or (quaternions and shape[1:][-1:] != (4,)):
        raise ValueError(f"values must be [T, ...{', 4' * bool(quaternions)}], not {shape}")
    given = {"values": values, "in_tangents": in_tangents, "out_tangents": out_tangents}
    table, *tangents = (_as_table(array, shape, name) for name, array in given.items())
    named = (*given.items(), ("times", times), ("t", t))
    precision = leading_precision(item for item in named if item[1] is not None)
    (result,) = OPERATIONS["keyframes"]((times, table, t, *tangents), 0, options, None, precision)
    return result if len(shape) == 2 else reshaped(result, *shape_of(result)[:-1], *shape[1:])
