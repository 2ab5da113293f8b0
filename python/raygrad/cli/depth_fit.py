"""Deforms a sphere until it matches depth scans of a target that lies in the unit ball."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from .. import Camera, Mesh, Ray, RayFlags, Scene, shapes, vjp
from .._arrays import NumpyArray
from ..mesh import laplacian, laplacian_vectors

CAMERA_DISTANCE = 3.0
FIELD_OF_VIEW = 0.7  # just takes in the unit ball
VIEWS_PER_STEP = 8


class Scans(NamedTuple):
    rays: Ray  # [views, size, size]
    depth: NumpyArray  # infinite where the target is missed


def surrounding_cameras(views: int, size: int) -> list[Camera]:
    """Spread evenly over a sphere, along a golden spiral."""
    height = 1 - (2 * np.arange(views) + 1) / views
    angle = np.pi * (3 - np.sqrt(5)) * np.arange(views)
    ring = np.sqrt(1 - height**2)
    eyes = CAMERA_DISTANCE * np.stack([ring * np.cos(angle), ring * np.sin(angle), height], axis=1)
    return [
        Camera.look_at(eye, (0, 0, 0), fov_y=FIELD_OF_VIEW, size=(size, size), dtype="f4")
        for eye in eyes
    ]


def scan(target: Mesh, views: int, size: int) -> Scans:
    images = [camera.rays() for camera in surrounding_cameras(views, size)]
    rays = Ray(np.stack([r.origins for r in images]), np.stack([r.directions for r in images]))
    return Scans(rays, Scene(target).intersect(rays, flags=RayFlags.NONE).t)


def _depth_error(t: NumpyArray, depth: NumpyArray) -> NumpyArray:
    """How far beyond the scan each hit lies. A miss counts as reaching the back of the ball."""
    error: NumpyArray = np.minimum(t, CAMERA_DISTANCE + 1) - np.minimum(depth, CAMERA_DISTANCE + 1)
    return error


def mean_depth_error(scene: Scene, scans: Scans) -> float:
    """Over the rays that hit either mesh."""
    t = scene.intersect(scans.rays, flags=RayFlags.NONE).t
    return _mean_error(t, scans.depth)


def _mean_error(t: NumpyArray, depth: NumpyArray) -> float:
    either = np.count_nonzero(np.minimum(t, depth) < np.inf)
    return float(np.abs(_depth_error(t, depth)).sum() / max(either, 1))


def _compare(scene: Scene, scans: Scans, views: NumpyArray) -> tuple[float, NumpyArray, NumpyArray]:
    """The error, its gradient, and how surely each vertex stands in what scans saw as empty."""
    rays, depth = Ray(scans.rays.origins[views], scans.rays.directions[views]), scans.depth[views]
    hit, pullback = vjp(scene.intersect, rays, flags=RayFlags.GEOMETRIC, wrt="vertices")
    error = _depth_error(hit.t, depth)
    # The cosine turns an error along the ray into one off the surface, which tames grazing rays.
    # A scan that ends far in front of our hit saw another part of the target, so it counts little.
    facing = np.abs(np.einsum("...i,...i", hit.geo_n, rays.directions))
    weights = facing * np.clip(error / 0.02, -1, 1) / (1 + (np.maximum(error, 0) / 0.05) ** 2)
    seen, adrift = (
        np.linalg.norm(pullback(t=w).vertices, axis=1, keepdims=True)
        for w in (facing, facing * (error < -0.05))
    )
    return (
        _mean_error(hit.t, depth),
        pullback(t=weights).vertices,
        np.minimum(adrift / (seen + 1e-9), 1),
    )


def smoothed(mesh: Mesh, field: NumpyArray, rounds: int) -> NumpyArray:
    """Spreads a gradient over neighbors, so that the surface moves as a sheet and does not fold."""
    for _ in range(rounds):
        field = field + 0.8 * laplacian_vectors(mesh.with_vertices(field))
    return field


def _relaxed(mesh: Mesh, vertices: NumpyArray, adrift: NumpyArray, smoothness: float) -> Mesh:
    # Pushed from both sides, a fin of spare surface would only get thinner; tension draws it in.
    for _ in range(10):
        vertices = vertices + 0.9 * adrift**2 * laplacian_vectors(mesh.with_vertices(vertices))
    _, pullback = vjp(laplacian, mesh.with_vertices(vertices), squared=True, reduction="sum")
    return mesh.with_vertices(vertices - smoothness * pullback().vertices)


def descend(start: Mesh, scans: Scans, steps: int) -> Iterator[tuple[Mesh, float]]:
    """Yields the mesh after each step of Adam, and the error of the views that the step saw."""
    random = np.random.default_rng(0)
    mesh, scene = start, Scene(start)
    momentum, power = np.zeros_like(start.vertices), np.zeros_like(start.vertices[:, :1])
    for step in range(steps):
        left = 1 - step / steps
        views = random.permutation(len(scans.depth))[:VIEWS_PER_STEP]
        error, gradient, adrift = _compare(scene, scans, views)
        gradient = smoothed(mesh, gradient, 1 + int(8 * left**2))
        momentum += 0.3 * (gradient - momentum)
        power += max(0.05, 1 / (step + 1)) * ((gradient**2).sum(axis=1, keepdims=True) - power)
        direction = momentum / (np.sqrt(power) + 0.1 * np.sqrt(power.mean()) + 1e-20)
        # Steps shrink as the fit settles, except where the surface still has far to go.
        haste = smoothed(mesh, np.repeat(adrift, 3, axis=1), 2) * min(1, 5 * left)
        rate = 0.0003 + 0.02 * left**2 + 0.05 * haste
        mesh = _relaxed(mesh, mesh.vertices - rate * direction, adrift, 0.2 * left**0.5)
        scene.update_mesh_vertices(0, mesh.vertices)
        yield mesh, error


def default_target() -> Mesh:
    """A twisted, five-lobed fruit with dimples at its poles."""
    sphere = shapes.icosphere(6)
    x, y, z = sphere.vertices.T
    ring = np.hypot(x, y)
    radius = 0.75 + 0.22 * ring**2 * np.cos(5 * np.arctan2(y, x) + 3 * z) - 0.3 * z**16
    return sphere.with_vertices(sphere.vertices * radius[:, None])
