"""The losses of meshes and point clouds."""

import os
import subprocess
from functools import partial
from pathlib import Path

import mesh_references as plain
import numpy as np
import pytest
import scipy.sparse
import torch
from mesh_references import EMPTY, FAN, SHEET, TORUS, assert_measures_alike
from numpy.testing import assert_allclose, assert_array_equal

import raygrad as rg

RANDOM = np.random.default_rng(0)
X, Y = RANDOM.normal(size=(2, 70, 3)), RANDOM.normal(size=(2, 45, 3))


def test_closed_forms():
    solid, ball = (rg.shapes.icosphere(n, dtype=np.float64) for n in (0, 3))
    assert_allclose([rg.mesh.area(solid), rg.mesh.volume(solid)], [9.5745414, 2.5361507])
    assert_allclose([rg.mesh.area(ball), rg.mesh.volume(ball)], [12.5064927, 4.1527408])
    assert_allclose(rg.mesh.edge_length(solid), 2 - 2 / 5**0.5)
    assert_allclose(rg.mesh.laplacian(solid), 1 - 5**-0.5)
    assert_allclose(rg.mesh.normal_consistency(solid), 1 - 5**0.5 / 3)
    assert rg.points.chamfer([[0, 0, 0]], [[1, 0, 0], [2, 0, 0]]) == 3.5


def test_nothing_to_measure_gives_zero():
    point = rg.Mesh(np.ones((4, 3)), [[0, 1, 2], [1, 2, 3]])
    for mesh in (EMPTY, point):
        for name in ("area", "volume", "edge_length", "normal_consistency", "laplacian"):
            value, pullback = rg.vjp(getattr(rg.mesh, name), mesh)
            assert value == 0
            assert not pullback().vertices.any()
        assert rg.mesh.laplacian(mesh, "cot", differentiate_weights=True) == 0
        assert rg.mesh.point_to_mesh(np.zeros((0, 3)), mesh) == 0
    assert rg.mesh.point_to_mesh(X[0], EMPTY) == rg.points.chamfer(X[0], np.zeros((0, 3))) == 0


@pytest.mark.parametrize("differentiate", [False, True])
@pytest.mark.parametrize("method", ["uniform", "cot", "cotcurv"])
def test_laplacians_match_a_dense_matrix(method, differentiate):
    for mesh in (SHEET, FAN):
        assert_measures_alike(
            mesh,
            lambda m: rg.mesh.laplacian(
                m, method, differentiate_weights=differentiate, reduction="none"
            ),
            lambda *m: plain.laplacian_vectors(*m, method, differentiate).norm(dim=1),
        )
    matrix = scipy.sparse.csr_array(tuple(rg.mesh.laplacian_matrix(SHEET, method)))
    assert_allclose(matrix @ SHEET.vertices, rg.mesh.laplacian_vectors(SHEET, method), atol=1e-13)


@pytest.mark.parametrize("mesh", [SHEET, FAN])
def test_bends_edges_and_volume_match_pytorch(mesh):
    assert_measures_alike(mesh, rg.mesh.normal_consistency, lambda *m: plain.bends(*m).mean())
    assert_measures_alike(mesh, rg.mesh.volume, lambda v, f: v[f].det().sum() / 6)
    edges = torch.tensor(mesh.edges).long()
    target, weights = RANDOM.random((2, len(edges)))
    for reduction in ("mean", "sum", "max"):
        for lengths in (target, np.array(0.3)):
            plain.assert_same_with_gradients(
                lambda v, t, w, r=reduction: rg.mesh.edge_length(
                    mesh.with_vertices(v), t, weights=w, reduction=r
                ),
                lambda v, t, w, r=reduction: getattr(torch, r)(
                    w * (v[edges].diff(dim=1)[:, 0].norm(dim=1) - t) ** 2
                ),
                mesh.vertices,
                lengths,
                weights,
            )


def test_an_edge_with_many_faces_pairs_them_all_or_is_refused():
    def book(pages):
        return rg.Mesh(RANDOM.normal(size=(pages + 2, 3)), [[0, 1, k + 2] for k in range(pages)])

    assert len(rg.mesh.normal_consistency(book(40), reduction="none")) == 40 * 39 // 2
    with pytest.raises(ValueError, match="share an edge"):
        rg.mesh.normal_consistency(book(70000))


@pytest.mark.parametrize("columns", [2, 3, 5])
@pytest.mark.parametrize(
    "options",
    [{}, {"symmetric": False}, {"truncate": 0.4}, {"squared": False, "reduction": "max"}],
    ids=str,
)
def test_chamfer_matches_all_pairs(columns, options):
    def theirs(x, y):
        costs = (x[:, None] - y).norm(dim=2).clamp(max=options.get("truncate", np.inf))
        costs = costs ** (2 if options.get("squared", True) else 1)
        sides = [costs.min(axis).values for axis in (1, 0)][: 1 + options.get("symmetric", True)]
        return torch.cat(sides).max() if "reduction" in options else sum(s.mean() for s in sides)

    x, y = RANDOM.normal(size=(300, columns)) / columns, RANDOM.normal(size=(90, columns)) / columns
    plain.assert_same_with_gradients(partial(rg.points.chamfer, **options), theirs, x, y)


@pytest.mark.parametrize("columns", [2, 3])
def test_chamfer_by_the_l1_norm(columns):
    def theirs(x, y):
        costs = (x[:, :, None] - y[:, None]).abs().sum(-1)
        return sum(costs.min(axis).values.mean(1) for axis in (1, 2))

    x, y = RANDOM.normal(size=(2, 300, columns)), RANDOM.normal(size=(2, 200, columns))
    plain.assert_same_with_gradients(partial(rg.points.chamfer, norm=1), theirs, x, y)


def test_chamfer_of_normals():
    nearest = torch.cdist(torch.tensor(X[0]), torch.tensor(Y[0]))

    def theirs(a, b):
        costs = 1 - (plain.unit(a) @ plain.unit(b).T).abs()
        return sum(costs.gather(k, nearest.argmin(k, keepdim=True)).mean() for k in (0, 1))

    plain.assert_same_with_gradients(
        lambda *normals: rg.points.chamfer(X[0], Y[0], normals=normals)[1], theirs, X[1], Y[1]
    )


def test_every_form_of_cloud_gives_each_item_its_own_bits():
    xs, ys, meshes = [X[0, :9], X[1]], [Y[0], Y[1, :30]], [SHEET, TORUS]
    expected = list(map(rg.points.chamfer, xs, ys))
    assert rg.points.chamfer(xs, ys).tolist() == expected
    assert rg.points.chamfer(rg.points.Index(xs), rg.points.Index(ys)).tolist() == expected
    assert rg.points.chamfer(X, Y, lengths=([9, 70], [45, 30])).tolist() == expected
    assert (
        rg.points.chamfer(np.concatenate(xs), ys, offsets=([0, 9, 79], None)).tolist() == expected
    )
    doubled = rg.points.chamfer(X, Y, weights=(np.full((2, 70), 2), np.full((2, 45), 2)))
    assert_array_equal(doubled, 2 * rg.points.chamfer(X, Y))
    expected = list(map(rg.mesh.point_to_mesh, xs, meshes))
    assert_allclose(rg.mesh.point_to_mesh(X, meshes, lengths=[9, 70]), expected, rtol=1e-12)
    stack = rg.mesh.Batch(np.stack([TORUS.vertices] * 2), TORUS.faces)
    value, pullback = rg.vjp(rg.mesh.point_to_mesh, X, stack)
    alone, own_pullback = rg.vjp(rg.mesh.point_to_mesh, X[1], TORUS)
    assert_allclose(value[1], alone, rtol=1e-12)
    for name, gradient in pullback([0, 1]).items():
        assert_allclose(gradient[1], own_pullback()[name], atol=1e-14)


def test_point_to_mesh_matches_all_pairs():
    def squared_distances(points, corners):
        """[P, F]: to the plane where the foot is inside, and else to the nearest side."""
        offsets, sides = points[:, None, None] - corners, corners.roll(-1, 1) - corners
        along = ((offsets * sides).sum(-1) / sides.square().sum(-1)).clamp(0, 1)
        to_sides = (offsets - along[..., None] * sides).square().sum(-1).min(-1).values
        normal = plain.unit(torch.linalg.cross(sides[:, 0], sides[:, 1]))[:, None]
        inside = ((torch.linalg.cross(sides[None], offsets) * normal).sum(-1) > 0).all(-1)
        return torch.where(inside, (offsets * normal).sum(-1)[..., 0] ** 2, to_sides)

    def theirs(points, vertices):
        squared = squared_distances(points, vertices[torch.tensor(TORUS.faces).long()])
        return squared.min(0).values.mean() + squared.min(1).values.mean()

    plain.assert_same_with_gradients(
        lambda points, vertices: rg.mesh.point_to_mesh(points, TORUS.with_vertices(vertices)),
        theirs,
        RANDOM.normal(size=(400, 3)),
        TORUS.vertices,
    )


@pytest.mark.skipif(
    "RAYGRAD_PYTORCH3D" not in os.environ, reason="set RAYGRAD_PYTORCH3D to a Python that has it"
)
def test_losses_match_pytorch3d(tmp_path):
    given = {"vertices": TORUS.vertices, "points": X[0], "normals": X[1]}
    given = {name: np.float32(array) for name, array in given.items()}
    np.savez(tmp_path / "in.npz", faces=TORUS.faces, **given)
    script = Path(__file__).with_name("pytorch3d_losses.py")
    command = [os.environ["RAYGRAD_PYTORCH3D"], "-I", script, "in.npz", "out.npz"]
    subprocess.run(command, cwd=tmp_path, check=True)
    expected, points = np.load(tmp_path / "out.npz"), given["points"]

    def chamfer(mesh):
        return rg.points.chamfer(mesh.vertices, points, normals=(mesh.vertices, given["normals"]))

    losses = {m: partial(rg.mesh.laplacian, method=m) for m in ("uniform", "cot", "cotcurv")} | {
        "edges": partial(rg.mesh.edge_length, target=0.2),
        "bends": rg.mesh.normal_consistency,
        "points": partial(rg.mesh.point_to_mesh, points),
        "chamfer": lambda mesh: chamfer(mesh)[0],
        "chamfer_l1": lambda mesh: rg.points.chamfer(mesh.vertices, points, norm=1),
        "chamfer_normals": lambda mesh: chamfer(mesh)[1],
    }
    # PyTorch3D works in float32, and finds cotangents by Heron's formula.
    for name, loss in losses.items():
        value, pullback = rg.vjp(loss, TORUS.with_vertices(given["vertices"]))
        assert_allclose(value, expected[name], rtol=1e-5, err_msg=name)
        assert_allclose(pullback().vertices, expected[f"{name}_gradient"], atol=1e-5, err_msg=name)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: rg.points.chamfer(X, Y[0]), "x is a batch of 2, but y is no batch"),
        (lambda: rg.points.chamfer(X[0], Y[0, :, :2]), "D = 2"),
        (lambda: rg.points.chamfer(X[0], Y[0], normals=(X[0], X[0])), "normals of y"),
        (lambda: rg.points.chamfer(X[0], Y[0], truncate=0), "truncate"),
        (lambda: rg.points.chamfer(np.eye(4), np.eye(4), norm=1), "three columns"),
        (lambda: rg.mesh.point_to_mesh(X, TORUS), "mesh is no batch"),
        (lambda: rg.mesh.laplacian(FAN, "cotan"), "method"),
        (lambda: rg.mesh.laplacian(FAN, weights=[1, 2]), "weights must have 5"),
        (lambda: rg.mesh.area(FAN, weights=[1, 2, 3], reduction="none"), "need a reduction"),
        (lambda: rg.mesh.edge_length(FAN, [1, 2]), "target"),
    ],
)
def test_bad_input_is_named(call, words):
    with pytest.raises(ValueError, match=words):
        call()


def test_the_first_cloud_sets_the_precision_of_both_directions():
    for first, second in ((np.float32, np.float64), (np.float64, np.float32)):
        costs = rg.points.chamfer(first(X[0]), second(X[1]), reduction="none")
        assert [cost.dtype for cost in costs] == [first, first]


@pytest.mark.parametrize("copies", [1000, 70_000])  # added plainly, and exactly
def test_repeated_faces_multiply_sums_and_gradients(copies):
    vertices = np.float32([[0.1, 0, 0.3], [1, 0.2, 0], [0, 1, 0.7]])
    one, many = (rg.Mesh(vertices, np.tile([0, 1, 2], (count, 1))) for count in (1, copies))
    error = 2e-5 if copies == 1000 else 1e-6
    for loss in (rg.mesh.area, rg.mesh.volume):
        expected, got = (rg.vjp(loss, mesh)[1]().vertices for mesh in (one, many))
        assert_allclose(got / copies, expected, atol=error)
    for measure in (rg.mesh.vertex_normals, lambda m: rg.mesh.laplacian_vectors(m, "cotcurv")):
        assert_allclose(measure(many), measure(one), atol=error)
