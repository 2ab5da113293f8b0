"""Rotations, skeletons and deformation. Matrices act on column vectors, and angles are radians."""

from .deformation import blend_shapes, evaluate_barycentric, skin
from .keys import keyframes
from .rotations import convert_rotation, rodrigues
from .skeletons import forward_kinematics, make_transform

__all__ = [
    "blend_shapes",
    "convert_rotation",
    "evaluate_barycentric",
    "forward_kinematics",
    "keyframes",
    "make_transform",
    "rodrigues",
    "skin",
]
