"""Scenes of meshes, and ray queries on them."""

from . import follower as follower
from .dfr_states import DfrSources, DfrStates
from .diffraction import DfrCoherentMap, DfrMap, DfrPaths, DfrPhysics
from .edge_sampling import EdgeSamples
from .edges import EdgeInfo, NearestEdge, SceneEdges
from .exact_paths import ExactPaths
from .path_records import Interaction, PathIds, TracedPaths
from .penetration import Penetration
from .proximity import ClosestPoint
from .radio_maps import CellGains, MapCells, MapSource
from .records import Geometry, Hit, Ray, RayFlags
from .reflection_maps import ReflectionMap, WedgeEvents
from .reflections import ReflectionChain
from .scene import Scene
from .visibility import ChainVisibility
from .wedges import SceneWedges, WedgeTopology

__all__ = [
    "CellGains",
    "ChainVisibility",
    "ClosestPoint",
    "DfrCoherentMap",
    "DfrMap",
    "DfrPaths",
    "DfrPhysics",
    "DfrSources",
    "DfrStates",
    "EdgeInfo",
    "EdgeSamples",
    "ExactPaths",
    "Geometry",
    "Hit",
    "Interaction",
    "MapCells",
    "MapSource",
    "NearestEdge",
    "PathIds",
    "Penetration",
    "Ray",
    "RayFlags",
    "ReflectionChain",
    "ReflectionMap",
    "Scene",
    "SceneEdges",
    "SceneWedges",
    "TracedPaths",
    "WedgeEvents",
    "WedgeTopology",
]
