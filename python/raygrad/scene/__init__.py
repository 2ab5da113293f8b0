"""Scenes of meshes, and ray queries on them."""

from . import follower as follower
from .edge_sampling import EdgeSamples
from .edges import EdgeInfo, NearestEdge, SceneEdges
from .penetration import Penetration
from .proximity import ClosestPoint
from .records import Geometry, Hit, Ray, RayFlags
from .scene import Scene
from .visibility import ChainVisibility

__all__ = [
    "ChainVisibility",
    "ClosestPoint",
    "EdgeInfo",
    "EdgeSamples",
    "Geometry",
    "Hit",
    "NearestEdge",
    "Penetration",
    "Ray",
    "RayFlags",
    "Scene",
    "SceneEdges",
]
