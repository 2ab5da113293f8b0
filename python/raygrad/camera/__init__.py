"""Cameras."""

from .camera import Camera
from .view import Projection, Unprojection

__all__ = ["Camera", "Projection", "Unprojection"]
