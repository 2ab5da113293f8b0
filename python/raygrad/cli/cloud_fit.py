"""Deforms a sphere until it passes through a cloud of points that lies in the unit ball."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from .. import Mesh, shapes, vjp
from .._arrays import Array, NumpyArray
from ..io import ply
from ..io.meshes import blaming
from ..mesh import laplacian_vectors, sample_surface
from ..points import Index, chamfer
from .depth_fit import smoothed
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


def descend(start: Mesh, cloud: Index, steps: int) -> Iterator[tuple[Mesh, float]]:
    """Yields the mesh after each step of Adam, and the mean distance before it."""
    mesh = start
    momentum, power = np.zeros_like(start.vertices), np.zeros_like(start.vertices[:, :1])
    for step in range(steps):
        left = 1 - step / steps
        distances, pullback = vjp(_distances, mesh, cloud, step, wrt="vertices")
        gradient = smoothed(mesh, pullback().vertices, 2 + int(12 * left**2))
        momentum += 0.3 * (gradient - momentum)
        power += max(0.05, 1 / (step + 1)) * ((gradient**2).sum(axis=1, keepdims=True) - power)
        direction = momentum / (np.sqrt(power) + 0.1 * np.sqrt(power.mean()) + 1e-20)
        rate = 0.0003 + np.clip(7 / steps, 0.03, 0.1).item() * left**2
        mesh = mesh.with_vertices(mesh.vertices - rate * direction)
        # Smoothing and then its reverse even the mesh out without shrinking it (Taubin, 1995).
        for share in (0.5 * left**0.5, -0.5 * left**0.5):
            mesh = mesh.with_vertices(mesh.vertices + share * laplacian_vectors(mesh))
        yield mesh, float(distances) / 2
