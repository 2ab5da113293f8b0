"""Scenes of meshes, and ray queries on them."""

from .penetration import Penetration
from .records import Geometry, Hit, Ray, RayFlags
from .scene import Scene
from .visibility import ChainVisibility

__all__ = ["ChainVisibility", "Geometry", "Hit", "Penetration", "Ray", "RayFlags", "Scene"]
