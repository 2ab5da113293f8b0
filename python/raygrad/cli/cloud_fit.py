"""Compares a mesh with a cloud of points that lies in the unit ball."""

from pathlib import Path

import numpy as np

from .. import Mesh, shapes, vjp
from .._arrays import Array, NumpyArray
from ..io import ply
from ..io.meshes import blaming
from ..mesh import sample_surface
from ..points import Index, chamfer
from .positions import read_positions

SAMPLES = 20_000


def read_cloud(path: Path) -> NumpyArray | None:
    """[P, 3], or None if the file is not of a kind that holds bare points."""
    if path.suffix.lower() in (".xyz", ".csv"):
        return np.array(read_positions(path))
    if path.suffix.lower() != ".ply":
        return None
    with blaming(path):
        return ply.read_cloud(path.read_bytes())


def as_dots(points: NumpyArray) -> Mesh:
    """Some of the points, as a mesh for the picture."""
    points, dot = points[:: -(-len(points) // 6000), None], shapes.icosphere(0, 0.009)
    faces = dot.faces + len(dot.vertices) * np.arange(len(points))[:, None, None]
    return Mesh((points + dot.vertices).reshape(-1, 3), faces.reshape(-1, 3))


def _distances(mesh: Mesh, cloud: Index, step: int) -> Array:
    return chamfer(sample_surface(mesh, SAMPLES, counter=step).points, cloud, squared=False)


def mean_distance(mesh: Mesh, cloud: Index) -> float:
    """From random points of the mesh to the cloud, and back."""
    return float(_distances(mesh, cloud, 0)) / 2


def compare(cloud: Index, mesh: Mesh, step: int) -> tuple[float, NumpyArray]:
    distances, pullback = vjp(_distances, mesh, cloud, step, wrt="vertices")
    return float(distances) / 2, pullback().vertices
