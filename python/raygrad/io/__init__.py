"""Reading and writing files."""

from .atomic import replacing
from .meshes import load_mesh, load_meshes, save_mesh

__all__ = ["load_mesh", "load_meshes", "replacing", "save_mesh"]
