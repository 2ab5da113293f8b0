"""Meshes that change shape. Leading dimensions are frames."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal

from .._arrays import Array
from .._boundary import traceable
from .._operation import OPERATIONS, first_output
from .._reduction import chosen
from ..streaming import Controls

if TYPE_CHECKING:
    from typing_extensions import Unpack

_SHAPES, _SKIN = OPERATIONS["blend_shapes"], OPERATIONS["skin"]
_METHODS = {"linear": 0, "dual_quaternion": 1}


@traceable
def blend_shapes(
    template: Array, deltas: Array, weights: Array, **controls: Unpack[Controls]
) -> Array:
    """[..., V, 3]: `template` [V, 3] plus `deltas` [K, V, 3] times `weights` [..., K].

    Weights may have any sign, and K may be 0. Differentiable in all three.
    """
    return _SHAPES((template, deltas, weights), 0, (), None, None, controls, first_output)


@traceable
def skin(
    vertices: Array,
    transforms: Array,
    weights: Array,
    joints: Array | None = None,
    *,
    inverse_bind: Array | None = None,
    method: Literal["linear", "dual_quaternion"] = "linear",
    **controls: Unpack[Controls],
) -> Array:
    """[..., V, 3] vertices, each moved by a blend of transforms; differentiable in all the reals.

    Args:
        vertices: [..., V, 3], or [V, 3] for all frames.
        transforms: [..., J, 4, 4] affine matrices.
        weights: [V, J], or [V, K] with `joints`. They are not normalized, and a vertex with none
            goes to the origin.
        joints: [V, K] indices of the transforms.
        inverse_bind: [J, 4, 4], to multiply the transforms by from the right. Those are then the
            joints' world matrices.
        method: "dual_quaternion" keeps the volume of twisted limbs, and needs rigid transforms.
    """
    options = (chosen("method", method, _METHODS),)
    inputs = (vertices, transforms, weights, joints, inverse_bind)
    return _SKIN(inputs, 0, options, None, None, controls, first_output)


@traceable
def evaluate_barycentric(vertices: Array, faces: Array, face: Array, barycentric: Array) -> Array:
    """[..., L, 3] landmarks on [..., V, 3] vertices; differentiable in those and the weights.

    `face` [L] indexes `faces` [F, 3], and -1 gives zeros. `barycentric` [L, 3] is used as it is,
    so it can reach outside the face.
    """
    return OPERATIONS["evaluate_barycentric"]((vertices, faces, face, barycentric))[0]
