"""Small scenes and materials for the tests of the path solver."""

import numpy as np
from scipy.special import modfresnelm

import raygrad as rg

C, F = 299792458.0, 3.5e9
METAL = rg.wave.Materials.perfect_conductor()
CONCRETE = rg.wave.Materials.itu("concrete", F)
SLAB = rg.wave.Materials.itu("concrete", F, 0.1)


def sheet(corner, u, v, cuts=1):
    steps = np.linspace(0, 1, cuts + 1)
    vertices = [np.add(corner, a * np.array(u) + b * np.array(v)) for a in steps for b in steps]
    firsts = [i * (cuts + 1) + j for i in range(cuts) for j in range(cuts)]
    faces = [[k, k + a, k + b] for k in firsts for a, b in ((cuts + 1, cuts + 2), (cuts + 2, 1))]
    return rg.Mesh(np.array(vertices, float), np.array(faces))


def shoebox(size=(6, 4, 3), cuts=1):
    axes = np.diag(size).astype(float)
    sides = [(k * axes[i], axes[i - 2], axes[i - 1]) for i in range(3) for k in range(2)]
    return [sheet(*side, cuts) for side in sides]


GROUND = sheet([-200, -200, 0], [400, 0, 0], [0, 400, 0])


def coherent_db(paths, polarization):
    a = paths.transfer[:, polarization, polarization]
    return 20 * np.log10(abs(np.sum(a * np.exp(-2j * np.pi * F * paths.tau))))


def corner_terms(degrees, source):
    """Kouyoumjian and Pathak's four, for a right-angled corner with both ends 10 m from it."""
    k, n, sign = 2 * np.pi * F / C, 1.5, np.array([[1], [-1], [1], [-1]])
    angle = np.radians(degrees + source * np.array([[-1], [-1], [1], [1]]))
    turns = np.round((angle + sign * np.pi) / (2 * n * np.pi))
    x = k * 5 * 2 * np.cos(n * np.pi * turns - angle / 2) ** 2
    transition = 2j * np.sqrt(x) * np.exp(1j * x) * modfresnelm(np.sqrt(x))[0]
    terms = transition / np.tan((np.pi + sign * angle) / (2 * n))
    return -np.exp(-1j * np.pi / 4) / (2 * n * np.sqrt(2 * np.pi * k)) * terms


def listed(paths):
    steps = map(tuple, paths.interactions), map(tuple, paths.primitives)
    return list(zip(paths.tx, paths.rx, *steps, strict=True))
