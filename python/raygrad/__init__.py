"""Fast differentiable ray casting and geometry queries, for NumPy and the frameworks."""

from . import acoustics, animate, cuda, mesh, points, radio, shapes, wave
from ._core import VERSION as __version__
from .camera import Camera, Projection, Unprojection
from .derivatives import jvp, vjp
from .frameworks import load_adapters
from .io import load, load_mesh, load_meshes, save
from .mesh import Mesh
from .mixed import MixedGrid, MixedScene
from .runtime import capabilities, get_num_threads, set_num_threads, set_simd_level
from .scene import (
    ChainVisibility,
    ClosestPoint,
    DfrCoherentMap,
    DfrMap,
    DfrPaths,
    DfrPhysics,
    DfrSources,
    DfrStates,
    EdgeInfo,
    EdgeSamples,
    ExactPaths,
    Geometry,
    Hit,
    Interaction,
    NearestEdge,
    PathIds,
    Penetration,
    Ray,
    RayFlags,
    ReflectionChain,
    ReflectionMap,
    Scene,
    SceneEdges,
    SceneWedges,
    TracedPaths,
    WedgeEvents,
    WedgeTopology,
)
from .sdf import SdfGrid, SdfHit, sdf_intersect
from .streaming import Controls, workspace_for
from .surfels import SurfelCloud, SurfelHit, SurfelOptions, SurfelRender

load_adapters()

__all__ = [
    "Camera",
    "ChainVisibility",
    "ClosestPoint",
    "Controls",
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
    "Mesh",
    "MixedGrid",
    "MixedScene",
    "NearestEdge",
    "PathIds",
    "Penetration",
    "Projection",
    "Ray",
    "RayFlags",
    "ReflectionChain",
    "ReflectionMap",
    "Scene",
    "SceneEdges",
    "SceneWedges",
    "SdfGrid",
    "SdfHit",
    "SurfelCloud",
    "SurfelHit",
    "SurfelOptions",
    "SurfelRender",
    "TracedPaths",
    "Unprojection",
    "WedgeEvents",
    "WedgeTopology",
    "__version__",
    "acoustics",
    "animate",
    "capabilities",
    "cuda",
    "get_num_threads",
    "jvp",
    "load",
    "load_mesh",
    "load_meshes",
    "mesh",
    "points",
    "radio",
    "save",
    "sdf_intersect",
    "set_num_threads",
    "set_simd_level",
    "shapes",
    "vjp",
    "wave",
    "workspace_for",
]
