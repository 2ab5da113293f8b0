"""Random surfels, and their hits and blends by a plain loop in float64."""

import numpy as np
from helpers import unit
from scipy.special import sph_harm_y

import raygrad as rg

GEOMETRY = ("centers", "tangent_u", "tangent_v", "opacity")


def random_surfels(count, seed=0, dtype=np.float64, size=0.2, **shapes):
    random = np.random.default_rng(seed)
    arrays = {
        "centers": random.uniform(-1, 1, (count, 3)),
        "tangent_u": random.uniform(-size, size, (count, 3)),
        "tangent_v": random.uniform(-size, size, (count, 3)),
        "opacity": random.uniform(0, 1.2, count),
        **{name: random.uniform(-1, 1, (count, *shape)) for name, shape in shapes.items()},
    }
    return {name: array.astype(dtype) for name, array in arrays.items()}


def facing_discs(heights, opacity, dtype=np.float32, **others):
    """Unit discs around the z axis."""
    centers = np.array([[0, 0, z] for z in heights], dtype)
    u, v = (np.tile(axis, (len(centers), 1)) for axis in np.eye(3)[:2])
    return rg.SurfelCloud(centers, u, v, np.broadcast_to(opacity, len(centers)), **others)


def harmonics(directions, degree):
    """From SciPy's complex harmonics, without their alternating sign."""
    x, y, z = unit(-np.asarray(directions, np.float64)).T
    columns = []
    for level in range(degree + 1):
        for order in range(-level, level + 1):
            value = sph_harm_y(level, abs(order), np.arccos(z), np.arctan2(y, x)) * (-1) ** order
            columns.append((value.imag if order < 0 else value.real) * (2**0.5 if order else 1))
    return np.stack(columns, axis=-1)


def reference_hits(cloud, origin, direction):
    """One ray's accepted hits in order, by solving o + t d = center + a u + b v."""
    centers, u, v, opacity = (np.asarray(getattr(cloud, name), np.float64) for name in GEOMETRY)
    options = cloud.options
    matrices = np.stack(np.broadcast_arrays(direction, -u, -v), axis=-1)
    t, a, b = np.linalg.solve(matrices, (centers - origin)[..., None])[..., 0].T
    weight = np.exp(-(a * a + b * b) / 2)
    n = unit(np.cross(u, v))
    if options.face_forward:
        n *= -np.sign(n @ direction)[:, None]
    fields = {
        "t": t,
        "surfel_id": np.arange(len(t)),
        "p": origin + t[:, None] * direction,
        "n": n,
        "local_uv": np.stack([a, b], axis=-1),
        "gaussian_weight": weight,
        "opacity": opacity,
        "alpha": np.minimum(opacity * weight, options.alpha_cap),
        "value": np.ones(len(t)) if cloud.values is None else cloud.values,
    }
    hit = (t > 0) & (opacity * weight >= options.alpha_min) & (np.hypot(a, b) <= options.cutoff)
    order = np.flatnonzero(hit)[np.argsort(t[hit], kind="stable")]
    return {name: values[order] for name, values in fields.items()}


def reference_weights(alphas, options):
    """The blended hits' weights, and the transmittance."""
    weights, left = [], 1.0
    for alpha in alphas[: options.max_candidate_hits]:
        weights.append(left * alpha)
        left *= 1 - alpha
        if left <= options.transmittance_min:
            break
    return np.array(weights), left
