"""Reading and writing files."""

from .atomic import replacing
from .meshes import load_mesh, load_meshes, save_mesh
from .saved import load, save
from .splats import load_splats, load_surfels, save_splats

__all__ = [
    "load",
    "load_mesh",
    "load_meshes",
    "load_splats",
    "load_surfels",
    "replacing",
    "save",
    "save_mesh",
    "save_splats",
]
