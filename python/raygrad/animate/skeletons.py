"""Chains of transforms."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from .._arrays import Array, layout_of, leading_precision, place_of
from .._boundary import traceable
from .._operation import OPERATIONS, first_output
from ..streaming import Controls

if TYPE_CHECKING:
    from typing_extensions import Unpack

_ASSEMBLE, _KINEMATICS = OPERATIONS["make_transform"], OPERATIONS["forward_kinematics"]


@traceable
def make_transform(
    rotation: Array | None = None,
    translation: Array = (0, 0, 0),
    scale: Array = 1,
    **controls: Unpack[Controls],
) -> Array:
    """[..., 4, 4] matrices that scale, then rotate, then translate; differentiable in all three.

    `rotation` is [..., 3, 3] and the others are [..., 3]; `scale` may be a number. A NumPy array
    or list may lack the first of the leading dimensions. Others need them all, or none.
    """
    parts = {"rotation": rotation, "translation": translation, "scale": scale}
    precision = leading_precision(item for item in parts.items() if item[1] is not None)
    parts["rotation"] = np.eye(3) if rotation is None else rotation
    parts["scale"] = (scale,) * 3 if np.isscalar(scale) else scale
    shapes = {name: tuple(layout_of(value, name).shape) for name, value in parts.items()}
    leading = {name: shape[: -1 - (name == "rotation")] for name, shape in shapes.items()}
    longest = max(leading.values(), key=len)
    for name, own in leading.items():
        fits = own and own != longest and own == longest[-len(own) :]
        if fits and not place_of(parts[name], name):
            parts[name] = np.broadcast_to(parts[name], longest + shapes[name][len(own) :])
    return _ASSEMBLE(tuple(parts.values()), 0, (), None, precision, controls, first_output)


@traceable
def forward_kinematics(local: Array, parents: Array, **controls: Unpack[Controls]) -> Array:
    """[..., J, 4, 4] transforms `world[parent] @ local`; differentiable in `local`.

    Args:
        local: [..., J, 4, 4] affine transforms from each joint's space to its parent's.
        parents: [J], with -1 for a root. Joints may come in any order; a cycle is an error.
    """
    return _KINEMATICS((local, parents), 0, (), None, None, controls, first_output)
