"""Blocks and sheets in float64, and other ways to cut them into triangles."""

import numpy as np

import raygrad as rg


def block(low, high):
    unit = rg.shapes.box(dtype=np.float64)
    return rg.Mesh(np.where(unit.vertices < 0, low, high).astype(float), unit.faces)


def sheet(corner, first, second):
    weights = np.array([[0.0, 0], [1, 0], [1, 1], [0, 1]])
    return rg.Mesh(corner + weights @ [first, second], [[0, 1, 2], [0, 2, 3]])


def placed(mesh, matrix):
    return rg.Mesh(mesh.vertices @ matrix[:3, :3].T + matrix[:3, 3], mesh.faces)


def _of_triangles(triangles):
    return rg.Mesh(triangles.reshape(-1, 3), np.arange(triangles.size // 3).reshape(-1, 3))


def soup(mesh):
    """No two faces share a vertex."""
    return _of_triangles(mesh.vertices[mesh.faces])


def halved(mesh):
    """Each triangle in four."""
    a, b, c = mesh.vertices[mesh.faces].swapaxes(0, 1)
    ab, bc, ca = (a + b) / 2, (b + c) / 2, (c + a) / 2
    quarters = [[a, ab, ca], [ab, b, bc], [ca, bc, c], [ab, bc, ca]]
    return _of_triangles(np.transpose(quarters, (2, 0, 1, 3)))


FREQUENCY = 3e8
WALLS = rg.wave.Materials([5.0, 3, 8], [0.05, 0.01, 0.2])


def street():
    """Two houses on the ground."""
    return rg.Scene(STREET)


STREET = (
    sheet((-40, -40, 0), (90, 0, 0), (0, 90, 0)),
    block((1, -4, 0), (7, 6, 6)),
    block((11, -2, 0), (16, 9, 9)),
)


def walls_of(scene):
    """The frequency, materials and material ids, with another material for each shape."""
    return FREQUENCY, WALLS, scene.global_geometry().shape_id % 3
