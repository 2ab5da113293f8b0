"""Rough-surface scattering in float64 NumPy and SciPy, written apart from the library's kernels."""

import numpy as np
from helpers import unit
from scipy.interpolate import RegularGridInterpolator
from scipy.ndimage import map_coordinates

C, EPSILON0 = 299792458.0, 8.8541878128e-12


def dot(a, b):
    return np.sum(a * b, axis=-1)


def upper_directions(random, count):
    directions = unit(random.normal(size=(count, 3)))
    directions[:, 2] = abs(directions[:, 2])
    return directions


def azimuth(w):
    return np.arctan2(w[..., 1], w[..., 0]) % (2 * np.pi)


def table_values(values, wi, wo):
    """[N, 2], by SciPy's interpolation of the table with a cell added at each end of each axis."""
    wi, wo, dims = unit(wi), unit(wo), values.shape[:4]
    padded = np.pad(values, [(1, 1), (0, 0), (1, 1), (0, 0), (0, 0)], mode="edge")
    padded = np.pad(padded, [(0, 0), (1, 1), (0, 0), (1, 1), (0, 0)], mode="wrap")
    spans = (1, 2 * np.pi, 1, 2 * np.pi)
    axes = [(np.arange(-1, n + 1) + 0.5) / n * span for n, span in zip(dims, spans, strict=True)]
    around = (azimuth(wo) - (dims[1] == 1) * azimuth(wi)) % (2 * np.pi)
    at = np.stack([abs(wi[:, 2]), azimuth(wi), abs(wo[:, 2]), around], axis=-1)
    above = (wi[:, 2] > 0) & (wo[:, 2] > 0)
    return RegularGridInterpolator(axes, padded)(at) * above[:, None]


def slab(cosine, frequency, eps_r, sigma, thickness):
    """Airy's reflection coefficients, TE and TM."""
    eta = eps_r - 1j * sigma / (2 * np.pi * frequency * EPSILON0)
    g = np.sqrt(eta - 1 + cosine**2)
    round_trip = np.exp(-4j * np.pi * frequency / C * g * thickness)
    faces = ((cosine - g) / (cosine + g), (eta * cosine - g) / (eta * cosine + g))
    return [r * (1 - round_trip) / (1 - r * r * round_trip) for r in faces]


def bases(normal, direction):
    s = unit(np.cross(normal, direction))
    return s, np.cross(s, direction)


def reflected(field, arriving, leaving, r_te, r_tm):
    s = unit(np.cross(leaving, arriving))
    p_in, p_out = np.cross(s, arriving), np.cross(s, leaving)
    return (r_te * dot(field, s))[:, None] * s + (r_tm * dot(field, p_in))[:, None] * p_out


def carried(field, points, coefficients):
    """Along [N, B + 2, 3] points of a specular path; `coefficients(bounce, cosine)` gives R."""
    directions = unit(np.diff(points, axis=1))
    for b in range(points.shape[1] - 2):
        arriving, leaving = directions[:, b], directions[:, b + 1]
        cosine = np.linalg.norm(leaving - arriving, axis=-1) / 2
        field = reflected(field, arriving, leaving, *coefficients(b, cosine))
    return field


def length(points):
    return np.linalg.norm(np.diff(points, axis=1), axis=-1).sum(axis=1)


def mirror_normals(points):
    """Those that make the inner points of each path specular."""
    return unit(np.diff(unit(np.diff(points, axis=1)), axis=1))


def polarized(vector, direction, normalized):
    across = vector - dot(vector, direction)[:, None] * direction
    return unit(across) if normalized else across


def ensemble_gain(values, first, second, normal, tangent, tx, rx, walls, normalized=False):
    """Over area and C. `first` ends at the sample and `second` begins there; `walls` has two."""
    d_in, d_out = unit(first[:, -1] - first[:, -2]), unit(second[:, 1] - second[:, 0])
    z = unit(normal) * -np.sign(dot(normal, d_in))[:, None]
    y = unit(np.cross(z, tangent))
    frame = np.stack([np.cross(y, z), y, z], axis=1)
    wi, wo = dot(frame, -d_in[:, None]), dot(frame, d_out[:, None])
    field = carried(polarized(tx, unit(first[:, 1] - first[:, 0]), normalized), first, walls[0])
    antenna = polarized(rx, unit(second[:, -1] - second[:, -2]), normalized)
    a = [abs(dot(field, axis)) ** 2 for axis in bases(z, d_in)]
    g = [abs(dot(carried(axis, second, walls[1]), antenna)) ** 2 for axis in bases(z, d_out)]
    f = table_values(values, wi, wo)
    spreading = wi[:, 2] * wo[:, 2] / (length(first) * length(second)) ** 2
    return (f[:, 0] * a[0] * g[0] + f[:, 1] * a[1] * g[1]) * spreading


def duffy_nodes(order=16):
    x, w = np.polynomial.legendre.leggauss(order)
    x, w = (x + 1) / 2, w / 2
    u, v = np.repeat(x, order), np.outer(1 - x, x).ravel()
    return np.stack([u, v, 2 * np.outer(w * (1 - x), w).ravel()], axis=-1)


def screen_integral(corners, uv, heights, q, nodes):
    weights = np.stack([1 - nodes[:, 0] - nodes[:, 1], nodes[:, 0], nodes[:, 1]], axis=-1)
    normal = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    texels = (weights @ uv)[..., ::-1] * heights.shape - 0.5
    h = map_coordinates(heights, np.moveaxis(texels, -1, 0), order=1, mode="nearest")
    points = weights @ corners + h[..., None] * unit(normal)[:, None]
    return np.exp(1j * dot(points, q[:, None])) @ nodes[:, 2] * np.linalg.norm(normal, axis=-1) / 2


def patch_value(corners, uv, heights, first, second, tx, rx, frequency, coefficients, walls, nodes):
    """The integral and the value. `coefficients(cosine)` gives the patch's own R."""
    k = 2 * np.pi * frequency / C
    d_in, d_out = unit(first[:, -1] - first[:, -2]), unit(second[:, 1] - second[:, 0])
    q = k * (d_out - d_in)
    normal = unit(np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]))
    normal *= -np.sign(dot(normal, d_in))[:, None]
    field = carried(tx, first, walls[0])
    field = reflected(field, d_in, d_out, *coefficients(np.linalg.norm(q, axis=-1) / (2 * k)))
    jones = dot(carried(field, second, walls[1]), rx)
    integral = screen_integral(corners, uv, heights, q, nodes)
    r1, r2 = length(first), length(second)
    carrier = np.exp(-1j * (k * (r1 + r2) + dot(q, corners.mean(axis=1))))
    value = 1j * dot(q, q) / (4 * np.pi * dot(q, normal)) * jones * carrier * integral / (r1 * r2)
    above = dot(normal, d_out) > 0
    return integral * above, value * above
