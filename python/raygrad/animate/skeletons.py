"""Chains of transforms."""

from __future__ import annotations

from typing import TYPE_CHECKING

from .._arrays import Array
from .._boundary import traceable
from .._operation import OPERATIONS, first_output
from ..streaming import Controls

if TYPE_CHECKING:
    from typing_extensions import Unpack

_KINEMATICS = OPERATIONS["forward_kinematics"]


@traceable
def forward_kinematics(local: Array, parents: Array, **controls: Unpack[Controls]) -> Array:
    """[..., J, 4, 4] transforms `world[parent] @ local`; differentiable in `local`.

    Args:
        local: [..., J, 4, 4] affine transforms from each joint's space to its parent's.
        parents: [J], with -1 for a root. Joints may come in any order; a cycle is an error.
    """
    return _KINEMATICS((local, parents), 0, (), None, None, controls, first_output)
