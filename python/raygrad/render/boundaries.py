"""Gradients of coverage, from the boundaries between neighboring pixels."""

from __future__ import annotations

from typing import TYPE_CHECKING

from .._arrays import Array
from .._boundary import traceable
from .._operation import OPERATIONS, first_output
from ..mesh import face_neighbors
from ..streaming import Controls
from .rasterizing import Fragments

if TYPE_CHECKING:
    from typing_extensions import Unpack

_ANTIALIAS = OPERATIONS["antialias"]
_RESULT = _ANTIALIAS.mask("result")


def _at_boundaries(
    image: Array,
    fragments: Fragments,
    mesh: tuple[Array, Array, Array | None],
    blend: bool,
    controls: Controls,
) -> Array:
    if not isinstance(fragments, Fragments):
        raise TypeError(f"fragments must come from rasterize, not be {type(fragments).__name__}")
    if fragments.layers is not None:
        raise ValueError("fragments must be rasterized without layers")
    clip, faces, neighbors = mesh
    neighbors = face_neighbors(faces) if neighbors is None else neighbors
    inputs = (fragments.face, fragments.depth, image, clip, faces, neighbors)
    options = (*fragments.size, *fragments.corner, blend)
    return _ANTIALIAS(inputs, _RESULT, options, None, None, controls, first_output)


@traceable
def antialias(
    color: Array,
    fragments: Fragments,
    clip: Array,
    faces: Array,
    *,
    neighbors: Array | None = None,
    **controls: Unpack[Controls],
) -> Array:
    """Smooths the outlines of final colors [..., H, W, C], and so makes them differentiable.

    Two neighboring pixels mix by where the nearer surface ends between them: at an open edge, a
    fold, or an intersection. Other edges change nothing. Differentiable in `color` and `clip`.

    Args:
        fragments, clip, faces: the result of `rasterize`, and what it was given.
        neighbors: `rg.mesh.face_neighbors(faces)`, to spare finding them at each call. Give those
            of the welded mesh, and its seams are no outlines.
    """
    return _at_boundaries(color, fragments, (clip, faces, neighbors), True, controls)


@traceable
def edge_gradient(
    image: Array,
    fragments: Fragments,
    clip: Array,
    faces: Array,
    *,
    neighbors: Array | None = None,
    **controls: Unpack[Controls],
) -> Array:
    """The image as it is, but with the gradients of its moving outlines; see `antialias`.

    This is for masks, depths and normals, which should not be mixed. An outline against an infinite
    value has no gradient, so give the background of a depth image a finite one.
    """
    return _at_boundaries(image, fragments, (clip, faces, neighbors), False, controls)
