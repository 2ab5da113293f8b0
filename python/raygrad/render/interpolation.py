"""Carries attributes from a mesh to pixels, hits or samples."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal

from .._arrays import Array, layout_of
from .._boundary import traceable
from .._operation import OPERATIONS, first_output
from ..streaming import Controls

if TYPE_CHECKING:
    from typing_extensions import Unpack

_INTERPOLATE = OPERATIONS["interpolate"]
_VALUES = _INTERPOLATE.mask("values")
_DOMAINS = ("vertex", "corner", "face")


def _both(values: Array, derivatives: Array) -> tuple[Array, Array]:
    return values, derivatives


@traceable
def interpolate(
    face: Array,
    barycentric: Array,
    attributes: Array,
    faces: Array | None = None,
    *,
    per: Literal["vertex", "corner", "face"] | None = None,
    barycentric_dxy: Array | None = None,
    **controls: Unpack[Controls],
) -> Array:
    """[..., C] attributes at the points that `face` [...] and `barycentric` [..., 3] name.

    It is 0 where the face is -1, and differentiable in all its real arrays.

    Args:
        attributes: [V, C] if `faces` is given, or else [F, 3, C] for corners. With a further first
            dimension, each image of a batch has its own.
        faces: [F, 3] rows of the attributes: a mesh's `faces`, or `face_uv` for its uv.
        per: "face" for attributes [F, C].
        barycentric_dxy: with it, the result is a pair. The second is [..., 2, C]: the change for
            a step right, and down.
    """
    if per is None and faces is None and len(layout_of(attributes, "attributes").shape) == 2:
        raise ValueError("attributes [V, C] need faces; for [F, C], pass per='face'")
    per = per or ("corner" if faces is None else "vertex")
    if per not in _DOMAINS:
        raise ValueError(f"per must be 'vertex', 'corner' or 'face', not {per!r}")
    inputs, options = (
        (face, barycentric, attributes, faces, barycentric_dxy),
        (_DOMAINS.index(per),),
    )
    if barycentric_dxy is None:
        return _INTERPOLATE(inputs, _VALUES, options, None, None, controls, first_output)
    return _INTERPOLATE(inputs, 0, options, None, None, controls, _both)
