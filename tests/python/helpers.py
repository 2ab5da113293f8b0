"""Inputs and independent references that several test files share."""

import numpy as np

import raygrad as rg

CORNERS = [[0, 0, 0], [1, 0, 0], [0, 1, 0]]
UTM = np.array([6.9e5, 5.3e6, 0.0])


def triangle(dtype=np.float32, **options):
    return rg.Mesh(np.array(CORNERS, dtype), [[0, 1, 2]], **options)


def upward_ray():
    return rg.Ray([[0.25, 0.25, -1]], [[0, 0, 1]])


def unit(vectors):
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def affine(seed, shift=(0, 0, 0)):
    matrix = np.eye(4)
    matrix[:3] += np.random.default_rng(seed).uniform(-0.3, 0.3, (3, 4))
    matrix[:3, 3] += shift
    return matrix


def translation(shift):
    matrix = np.eye(4)
    matrix[:3, 3] = shift
    return matrix


def bumpy(mesh, seed=0, amount=0.04):
    noise = np.random.default_rng(seed).uniform(-amount, amount, mesh.vertices.shape)
    return mesh.with_vertices((mesh.vertices + noise).astype(mesh.dtype))


def random_rays(count, seed=0, dtype=np.float64):
    random = np.random.default_rng(seed)
    origins = random.uniform(-2, 2, (count, 3))
    directions = random.uniform(-0.8, 0.8, (count, 3)) - origins
    return rg.Ray(origins.astype(dtype), directions.astype(dtype))


def reference_hits(vertices, faces, ray):
    """t, face and weights in float64, by solving o + t d = a + u (b - a) + v (c - a)."""
    a, b, c = np.asarray(vertices, np.float64)[faces].transpose(1, 0, 2)
    origins, directions = (
        np.asarray(v, np.float64)[:, None] for v in (ray.origins, ray.directions)
    )
    matrices = np.stack(np.broadcast_arrays(-directions, b - a, c - a), axis=-1)
    t, u, v = np.linalg.solve(matrices, (origins - a)[..., None])[..., 0].transpose(2, 0, 1)
    t = np.where((t > 0) & (u >= 0) & (v >= 0) & (u + v <= 1), t, np.inf)
    rows, face = np.arange(len(t)), t.argmin(axis=1)
    t, weights = t[rows, face], np.stack([1 - u - v, u, v], axis=-1)[rows, face]
    return t, np.where(t < np.inf, face, -1), weights


FIELDS = (
    "t",
    "shape_id",
    "prim_id",
    "global_prim_id",
    "p",
    "barycentric",
    "geo_n",
    "n",
    "uv",
    "valid",
)


def assert_same_hits(a, b, rows=slice(None)):
    for name in FIELDS:
        assert (
            np.asarray(getattr(a, name)).tobytes() == np.asarray(getattr(b, name)[rows]).tobytes()
        ), name
