"""Small scenes and materials for the tests of the path solver."""

import numpy as np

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


def listed(paths):
    steps = map(tuple, paths.interactions), map(tuple, paths.primitives)
    return list(zip(paths.tx, paths.rx, *steps, strict=True))
