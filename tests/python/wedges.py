"""Wedges for tests, and the textbook's diffraction in NumPy and SciPy."""

import numpy as np
from helpers import unit
from scipy import special

import raygrad as rg

FREQUENCY = 3.5e9
WAVELENGTH = 299792458 / FREQUENCY
K = 2 * np.pi / WAVELENGTH
X, Y, Z = np.eye(3)
SIGMA = 0.0462 * 3.5**0.7822
METAL = rg.wave.Materials(1.0, np.inf)
CONCRETE = rg.wave.Materials(5.24, SIGMA)
CONCRETE_ETA = 5.24 - 1j * SIGMA / (2 * np.pi * FREQUENCY * 8.8541878128e-12)


def dot(a, b):
    return (a * b).sum(axis=-1)


def size(vectors):
    return np.linalg.norm(vectors, axis=-1)


def around(radius, azimuth, z=0.0):
    return np.stack(np.broadcast_arrays(radius * np.cos(azimuth), radius * np.sin(azimuth), z), -1)


def upright(n, half_length=1e3):
    """The edge is the z axis, and face 0 lies along +x."""
    return rg.wave.Wedge(-half_length * Z, half_length * Z, Y, around(1, (n - 0.5) * np.pi))


def knife_edge(top, axis=Y):
    """A screen that hangs from a line through `top`."""
    normal = unit(np.cross(Z, axis))
    return rg.wave.Wedge(top - 1e3 * axis, top + 1e3 * axis, normal, -normal)


def parts(wedge):
    return wedge.start, wedge.end, wedge.n0, wedge.n1


def chained(*wedges):
    arrays = np.broadcast_arrays(*(part for wedge in wedges for part in parts(wedge)))
    return rg.wave.Wedge(*(np.stack(arrays[k::4], axis=-2) for k in range(4)))


def diffracted(source, target, *wedges, materials=METAL, polarization=Z, **options):
    wedge = chained(*wedges) if len(wedges) > 1 else wedges[0]
    options = {"tx_polarization": polarization, "chain": len(wedges) > 1, **options}
    return rg.wave.wedge_field(source, target, wedge, FREQUENCY, materials, **options)


def launched(polarization, direction):
    return unit(polarization - dot(polarization, direction)[..., None] * direction)


def spherical(length):
    return (WAVELENGTH / (4 * np.pi * length) * np.exp(-1j * K * length))[..., None]


def free_space(source, target, polarization):
    return launched(polarization, unit(target - source)) * spherical(size(target - source))


def mirrored(vectors, normal):
    return vectors - 2 * dot(vectors, normal)[..., None] * normal


def fresnel(cosine, eta):
    if eta is None:
        return -np.ones_like(cosine), np.ones_like(cosine)
    g = np.sqrt(eta - 1 + cosine**2)
    return (cosine - g) / (cosine + g), (eta * cosine - g) / (eta * cosine + g)


def airy(cosine, eta, thickness):
    """A slab's reflection for TE and TM, and its transmission relative to vacuum."""
    passage = np.exp(-1j * K * np.sqrt(eta - 1 + cosine**2) * thickness)
    r = np.array(fresnel(cosine, eta))
    echoes = 1 - (r * passage) ** 2
    vacuum = np.exp(-1j * K * cosine * thickness)
    return r * (1 - passage**2) / echoes, (1 - r * r) * passage / echoes / vacuum


def jones(field, arriving, leaving, normal, factors):
    s = unit(np.cross(normal, arriving))
    te, tm = factors[0] * dot(field, s), factors[1] * dot(field, np.cross(s, arriving))
    return te[..., None] * s + tm[..., None] * np.cross(s, leaving)


def reflected(source, target, normal, polarization, factors_at):
    """The ray by way of a plane through the origin."""
    path = target - mirrored(source, normal)
    leaving = unit(path)
    arriving = mirrored(leaving, normal)
    factors = factors_at(abs(dot(leaving, normal)))
    field = jones(launched(polarization, arriving), arriving, leaving, normal, factors)
    return field * spherical(size(path))


def transition(x):
    return np.sqrt(1j * np.pi * x) * special.wofz(np.sqrt(x) * np.exp(0.75j * np.pi))


def utd_terms(n, source_azimuth, target_azimuth, distance, sine):
    """D1 to D4 of Kouyoumjian and Pathak."""
    terms = []
    for b in (target_azimuth - source_azimuth, target_azimuth + source_azimuth):
        for sign in (1, -1):
            turns = np.round((b + sign * np.pi) / (2 * n * np.pi))
            a = 2 * np.cos(n * np.pi * turns - b / 2) ** 2
            terms.append(transition(K * distance * a) / np.tan((np.pi + sign * b) / (2 * n)))
    return -np.exp(-0.25j * np.pi) / (2 * n * np.sqrt(2 * np.pi * K) * sine) * np.array(terms)


def sommerfeld(radius, source_azimuth, azimuth):
    """The exact soft and hard fields of a plane wave on a half-plane."""

    def wave(b):
        bound = -np.exp(0.25j * np.pi) * np.sqrt(2 * K * radius) * np.cos(b / 2)
        return np.exp(1j * K * radius * np.cos(b)) * special.erfc(bound) / 2

    incident, image = wave(azimuth - source_azimuth), wave(azimuth + source_azimuth)
    return incident - image, incident + image


def plain_product(source, target, wedges, points, polarization):
    """Perfect conductors one after another, with the wavefront's curvature matrix carried along."""
    stops = [source, *points, target]
    lengths = size(np.diff(stops, axis=0))
    rays = unit(np.diff(stops, axis=0))
    field = launched(polarization, rays[0]) * spherical(lengths[:1])[0]
    curvature = (np.eye(3) - np.outer(rays[0], rays[0])) / lengths[0]
    for wedge, arriving, leaving, s in zip(wedges, rays, rays[1:], lengths[1:], strict=False):
        e = unit(wedge.end - wedge.start)
        tangent = np.cross(wedge.n0, e)
        phis = [unit(np.cross(e, ray)) for ray in (arriving, leaving)]
        betas = [np.cross(arriving, phis[0]), np.cross(leaving, phis[1])]
        source_azimuth, azimuth, normal_azimuth = (
            np.arctan2(v @ wedge.n0, v @ tangent) % (2 * np.pi)
            for v in (-arriving, leaving, wedge.n1)
        )
        sine, rho = size(np.cross(e, arriving)), 1 / (betas[0] @ curvature @ betas[0])
        first, second = 1 / np.linalg.eigvalsh(curvature)[1:]
        distance = s * (rho + s) * first * second * sine**2 / (rho * (first + s) * (second + s))
        d = utd_terms(normal_azimuth / np.pi + 0.5, source_azimuth, azimuth, distance, sine)
        soft, hard = d[0] + d[1] - d[2] - d[3], d.sum()
        field = soft * (field @ betas[0]) * betas[1] + hard * (field @ phis[0]) * phis[1]
        field = field * np.sqrt(rho / (s * (rho + s))) * np.exp(-1j * K * s)
        curvature = np.outer(betas[1], betas[1]) / (rho + s) + np.outer(phis[1], phis[1]) / s
    return field


def wedge_on_path(before, point, after, n, source_azimuth, random):
    """A wedge whose edge point is `point`, with its edge turned at random among all that fit."""
    arriving, leaving = unit(point - before), unit(after - point)
    bend = unit(leaving - arriving)
    across = unit(np.cross(bend, arriving))
    e = unit(across + random.uniform(-0.6, 0.6) * np.cross(bend, across))
    e = e * np.sign(np.cross(arriving, leaving) @ e)  # so that the ray bends into the shadow
    back = unit(-arriving + (arriving @ e) * e)

    def at(azimuth):
        turn = azimuth - source_azimuth
        return np.cos(turn) * back + np.sin(turn) * np.cross(e, back)

    below, above = random.uniform(20, 60, 2)
    return rg.wave.Wedge(point - below * e, point + above * e, at(np.pi / 2), at((n - 0.5) * np.pi))


def random_chain(order, random, bends=(0.3, 0.7)):
    """A source, a target, wedges and their edge points."""
    stops, direction = [random.normal(size=3)], unit(random.normal(size=3))
    for _ in range(order + 1):
        stops.append(stops[-1] + random.uniform(10, 40) * direction)
        aside = unit(np.cross(direction, random.normal(size=3)))
        direction = unit(direction + np.tan(random.uniform(*bends)) * aside)
    wedges = [
        wedge_on_path(*stops[j : j + 3], random.uniform(1.75, 1.95), random.uniform(0.5, 1), random)
        for j in range(order)
    ]
    return stops[0], stops[-1], wedges, np.array(stops[1:-1])
