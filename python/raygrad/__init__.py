"""Fast differentiable ray casting and geometry queries, for NumPy and the frameworks."""

import importlib
import importlib.util
from typing import TYPE_CHECKING

from ._core import VERSION as __version__
from .frameworks import load_adapters

if TYPE_CHECKING:
    from . import (
        acoustics,
        animate,
        cuda,
        flame,
        image,
        io,
        mesh,
        points,
        radio,
        render,
        shapes,
        wave,
    )
    from .camera import Camera, Projection, Unprojection
    from .derivatives import jvp, vjp
    from .io import load, load_mesh, load_meshes, save
    from .mesh import Mesh
    from .mixed import MixedGrid, MixedScene
    from .runtime import capabilities, get_num_threads, set_num_threads, set_simd_level
    from .scene import (
        CellGains,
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
        MapCells,
        MapSource,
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


__all__ = [
    "Camera",
    "CellGains",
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
    "MapCells",
    "MapSource",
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
    "flame",
    "get_num_threads",
    "image",
    "io",
    "jvp",
    "load",
    "load_mesh",
    "load_meshes",
    "mesh",
    "points",
    "radio",
    "render",
    "save",
    "sdf_intersect",
    "set_num_threads",
    "set_simd_level",
    "shapes",
    "vjp",
    "wave",
    "workspace_for",
]

#: Where the classes and functions above are, the cheapest to import first.
_HOMES = (
    "runtime",
    "mesh",
    "camera",
    "scene",
    "derivatives",
    "streaming",
    "sdf",
    "surfels",
    "mixed",
    "io",
)


def _import(name: str) -> object:
    """Areas are imported at first use, so that each program pays only for its own."""
    if not name.startswith("_") and importlib.util.find_spec(f"{__name__}.{name}"):
        return importlib.import_module(f".{name}", __name__)
    for home in _HOMES if name in __all__ else ():
        if found := getattr(_import(home), name, None):
            return globals().setdefault(name, found)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def _import_everything() -> None:
    """For the frameworks, which must know every record and function beforehand."""
    for name in __all__:
        if name not in globals():
            _import(name)


def __dir__() -> list[str]:
    return __all__


if not TYPE_CHECKING:  # which would take any name for ours
    __getattr__ = _import

load_adapters()
