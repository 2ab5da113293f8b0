"""Meshes to rasterize, given in pixels or seen by a camera."""

import numpy as np
from helpers import bumpy

import raygrad as rg


def from_pixels(points, size, depth=0.0, w=1.0, dtype=np.float64):
    """Clip coordinates of (x, y) in pixels."""
    ndc = 2 * np.asarray(points, float) / size[::-1] - 1
    depth, w = (np.broadcast_to(a, len(ndc)) for a in (depth, w))
    return (np.column_stack([ndc, depth, np.ones(len(ndc))]) * w[:, None]).astype(dtype)


def rectangle(left, top, right, bottom, size, depth=0.0):
    corners = [[left, top], [left, bottom], [right, bottom], [right, top]]
    return from_pixels(corners, size, depth), np.int32([[0, 1, 2], [0, 2, 3]])


def joined(*meshes):
    starts = np.cumsum([0] + [len(clip) for clip, _ in meshes])
    faces = [faces + start for (_, faces), start in zip(meshes, starts, strict=False)]
    return np.concatenate([clip for clip, _ in meshes]), np.concatenate(faces).astype(np.int32)


def seen(mesh, eye, size, **options):
    camera = rg.Camera.look_at(eye, [0, 0, 0], size=size, dtype=mesh.dtype, **options)
    return camera, camera.to_clip(mesh.vertices)


def rough_torus(dtype=np.float64, rows=24):
    return bumpy(rg.shapes.torus(rows, 2 * rows, 0.8, 0.4, dtype=dtype), amount=0.02)
