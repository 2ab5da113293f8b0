"""Scenes of meshes, and ray queries on them."""

from .records import Geometry, Hit, Ray, RayFlags
from .scene import Scene

__all__ = ["Geometry", "Hit", "Ray", "RayFlags", "Scene"]
