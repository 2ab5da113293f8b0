"""Rotations, skeletons and deformation. Matrices act on column vectors, and angles are radians."""

from .rotations import convert_rotation, rodrigues
from .skeletons import forward_kinematics

__all__ = ["convert_rotation", "forward_kinematics", "rodrigues"]
