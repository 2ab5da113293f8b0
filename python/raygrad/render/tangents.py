"""The frames in which normal maps are read."""

from __future__ import annotations

from .._arrays import Array
from .._boundary import traceable
from .._operation import OPERATIONS

_TANGENTS = OPERATIONS["tangent_frames"]


@traceable
def tangent_frames(
    corners: Array, uv: Array, normals: Array | None = None, authored: Array | None = None
) -> Array:
    """[F, 3, 4]: a unit tangent along u at each corner, and a sign, as in glTF.

    The sign times the normal's cross with the tangent points up the image. Corners that agree in
    position, normal, uv and sign share the mean of their faces' tangents, weighted by angle. Where
    uv has no direction, the tangent is some perpendicular of the normal. It is differentiable.

    Args:
        corners, uv: [F, 3, 3] and [F, 3, 2].
        normals: [F, 3, 3]. By default, and where one is zero, the face's.
        authored: [F, 3, 4] tangents to use wherever their sign is not 0.
    """
    return _TANGENTS((corners, uv, normals, authored), _TANGENTS.mask("tangents"))[0]
