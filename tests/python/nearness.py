"""Distances and solid angles by brute force in float64, and scenes to try them on."""

import numpy as np
from helpers import affine, bumpy

import raygrad as rg


def dot(a, b):
    return (a * b).sum(axis=-1)


def norm(a):
    return np.linalg.norm(a, axis=-1)


def segment_distances(points, a, b):
    """[P, E]"""
    offset, edge = points[:, None] - a, b - a
    along = np.clip(dot(offset, edge) / np.maximum(dot(edge, edge), 1e-300), 0, 1)
    return norm(offset - along[..., None] * edge)


def triangle_distances(points, corners):
    """[P, F]: to the plane where the point is over the face, and otherwise to the sides."""
    sides = [(corners[:, k], corners[:, (k + 1) % 3]) for k in range(3)]
    normal = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    over = np.all([dot(np.cross(b - a, points[:, None] - a), normal) > 0 for a, b in sides], axis=0)
    height = abs(dot(points[:, None] - corners[:, 0], normal)) / np.maximum(norm(normal), 1e-300)
    return np.where(over, height, np.min([segment_distances(points, *s) for s in sides], axis=0))


def solid_angles(points, corners):
    """[P], in turns of 4 pi (Van Oosterom and Strackee, 1983)."""
    a, b, c = (corners[:, k] - np.asarray(points, np.float64)[:, None] for k in range(3))
    below = (
        norm(a) * norm(b) * norm(c)
        + dot(a, b) * norm(c)
        + dot(b, c) * norm(a)
        + dot(c, a) * norm(b)
    )
    return np.arctan2(dot(a, np.cross(b, c)), below).sum(axis=1) / (2 * np.pi)


def world_corners(scene):
    geometry = scene.global_geometry()
    return geometry.vertices.astype(np.float64)[geometry.faces]


def with_holes(mesh, share, seed=0):
    kept = np.random.default_rng(seed).random(len(mesh.faces)) > share
    return rg.Mesh(mesh.vertices, mesh.faces[kept])


def assorted_scene(dtype, shift=(0, 0, 0)):
    """A closed mesh, an open one, and instances of both, one of them mirrored."""
    sphere, grid = bumpy(rg.shapes.icosphere(2)), bumpy(rg.shapes.grid(5, 4), 1)
    scene = rg.Scene(
        m.with_vertices((m.vertices + np.array(shift)).astype(dtype)) for m in (sphere, grid)
    )
    for source, mirror in ((0, -1), (1, 1)):
        matrix = affine(source, (1.5, source, 0)) @ np.diag([mirror, 1, 1, 1])
        matrix[:3, 3] += shift - matrix[:3, :3] @ shift
        scene.add_instance(source, matrix)
    return scene


def points_around(count, dtype=np.float64, seed=0):
    """Most are among the shapes, and some far away."""
    random = np.random.default_rng(seed)
    reach = np.where(np.arange(count) % 10, 2, 300)[:, None]
    return (random.uniform(-1, 1, (count, 3)) * reach).astype(dtype)
