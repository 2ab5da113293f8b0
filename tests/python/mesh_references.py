"""Meshes for tests, and their measures in plain PyTorch, whose autograd is the reference."""

import itertools

import numpy as np
import torch
from helpers import bumpy
from numpy.testing import assert_allclose

import raygrad as rg

TORUS = bumpy(rg.shapes.torus(7, 9, dtype=np.float64))
SHEET = bumpy(rg.shapes.grid(5, 4, dtype=np.float64), amount=0.08)
#: Three faces on one edge, one of them wound the other way.
FAN = rg.Mesh(
    [[0, 0.1, 0.2], [1, 0, 0], [0.4, 1, 0], [0.5, -0.3, 1], [0.6, -1, -0.2]],
    [[0, 1, 2], [1, 0, 3], [0, 1, 4]],
)
EMPTY = rg.Mesh(np.zeros((0, 3)), [])


def unit(vectors):
    return vectors / vectors.norm(dim=-1, keepdim=True)


def crosses(vertices, faces):
    a, b, c = vertices[faces].unbind(1)
    return torch.linalg.cross(b - a, c - a)


def angles(vertices, faces):
    corners = vertices[faces]
    return (unit(corners.roll(1, 1) - corners) * unit(corners.roll(2, 1) - corners)).sum(-1).acos()


def vertex_normals(vertices, faces, weighting):
    across = crosses(vertices, faces)
    normals = (across if weighting == "area" else unit(across))[:, None].expand(-1, 3, -1)
    if weighting == "angle":
        normals = normals * angles(vertices, faces)[..., None]
    return unit(torch.zeros_like(vertices).index_add(0, faces.ravel(), normals.reshape(-1, 3)))


def laplacian_vectors(vertices, faces, method, differentiate):
    fixed = vertices if differentiate else vertices.detach()
    ends = (faces.roll(1, 1).ravel(), faces.roll(2, 1).ravel())
    matrix = vertices.new_zeros(len(vertices), len(vertices))
    cotangents = 1 / angles(fixed, faces).tan().ravel()
    matrix = matrix.index_put(
        ends, cotangents.abs() + 1 if method == "uniform" else cotangents, True
    )
    matrix = matrix + matrix.T
    matrix = (matrix != 0).double() if method == "uniform" else matrix
    divisors = sums = matrix.sum(1)
    if method == "cotcurv":
        areas = crosses(fixed, faces).norm(dim=1).repeat_interleave(3) / 2
        divisors = 4 * torch.zeros_like(sums).index_add(0, faces.ravel(), areas)
    return (matrix @ vertices - sums[:, None] * vertices) / divisors[:, None]


def bends(vertices, faces):
    costs = []
    for first, second in itertools.combinations(map(set, faces.tolist()), 2):
        if len(first & second) == 2:
            a, b, p, q = vertices[[*first & second, *first - second, *second - first]]
            normals = unit(torch.linalg.cross(b - a, p - a)), unit(torch.linalg.cross(q - a, b - a))
            costs.append(1 - normals[0] @ normals[1])
    return torch.stack(costs)


def assert_same_with_gradients(ours, theirs, *arrays):
    """Both are functions of tensors that hold these float64 arrays."""
    tensors = [torch.tensor(array, requires_grad=True) for array in arrays]
    results = [function(*tensors) for function in (ours, theirs)]
    assert results[0].shape == results[1].shape
    assert_allclose(*(result.detach() for result in results), rtol=1e-9, atol=1e-11)
    weights = torch.tensor(np.random.default_rng(0).uniform(0.5, 2, results[0].shape))
    gradients = [torch.autograd.grad(result, tensors, weights) for result in results]
    for got, expected in zip(*gradients, strict=True):
        assert expected.abs().max() > 1e-6
        assert_allclose(got, expected, rtol=1e-8, atol=1e-10)


def assert_measures_alike(mesh, ours, theirs):
    faces = torch.tensor(mesh.faces).long()
    assert_same_with_gradients(
        lambda v: ours(mesh.with_vertices(v)), lambda v: theirs(v, faces), mesh.vertices
    )
