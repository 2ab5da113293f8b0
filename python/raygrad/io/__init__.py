"""Reading and writing files."""

from .atomic import replacing
from .meshes import load_mesh, load_meshes, save_mesh
from .saved import load, save

__all__ = ["load", "load_mesh", "load_meshes", "replacing", "save", "save_mesh"]
