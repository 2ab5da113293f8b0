"""Inputs and a reference for the tests of segments."""

import numpy as np
from helpers import affine, bumpy

import raygrad as rg


def cluttered(dtype=np.float64):
    scene = rg.Scene([bumpy(rg.shapes.icosphere(1, dtype=dtype)), rg.shapes.torus(8, 5)])
    scene.add_instance(0, affine(1, (0.8, 0, 0)))
    return scene


def points(*shape, seed=0, dtype=np.float64):
    return np.random.default_rng(seed).uniform(-1.8, 1.8, (*shape, 3)).astype(dtype)


def all_crossings(scene, start, end):
    """[segments, faces]: the share of the way at which each is crossed, or infinity."""
    geometry = scene.global_geometry()
    a, b, c = geometry.vertices.astype(np.float64)[geometry.faces].transpose(1, 0, 2)
    start, end = (np.asarray(v, np.float64)[:, None] for v in (start, end))
    matrices = np.stack(np.broadcast_arrays(start - end, b - a, c - a), axis=-1)
    t, u, v = np.linalg.solve(matrices, (start - a)[..., None])[..., 0].transpose(2, 0, 1)
    return np.where((t > 0) & (t < 1) & (u >= 0) & (v >= 0) & (u + v <= 1), t, np.inf)
