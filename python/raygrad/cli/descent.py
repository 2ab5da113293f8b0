"""Gradient descent that keeps a mesh even."""

from collections.abc import Callable, Iterator

import numpy as np

from .. import Mesh
from .._arrays import NumpyArray
from ..mesh import laplacian_vectors
from .depth_fit import smoothed

#: From a mesh and the step's number to its error and a gradient for its vertices.
Comparison = Callable[[Mesh, int], tuple[float, NumpyArray]]


def descend(start: Mesh, compare: Comparison, steps: int) -> Iterator[tuple[Mesh, float]]:
    """Yields the mesh after each step of Adam, and the error before it."""
    mesh = start
    momentum, power = np.zeros_like(start.vertices), np.zeros_like(start.vertices[:, :1])
    for step in range(steps):
        left = 1 - step / steps
        error, gradient = compare(mesh, step)
        gradient = smoothed(mesh, gradient, 2 + int(12 * left**2))
        momentum += 0.3 * (gradient - momentum)
        power += max(0.05, 1 / (step + 1)) * ((gradient**2).sum(axis=1, keepdims=True) - power)
        direction = momentum / (np.sqrt(power) + 0.1 * np.sqrt(power.mean()) + 1e-20)
        rate = 0.0003 + np.clip(7 / steps, 0.03, 0.1).item() * left**2
        mesh = mesh.with_vertices(mesh.vertices - rate * direction)
        # Smoothing and then its reverse even the mesh out without shrinking it (Taubin, 1995).
        for share in (0.5 * left**0.5, -0.5 * left**0.5):
            mesh = mesh.with_vertices(mesh.vertices + share * laplacian_vectors(mesh))
        yield mesh, error
