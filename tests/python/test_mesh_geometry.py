"""Normals, areas, samples, transforms, batches and reports."""

import mesh_references as plain
import numpy as np
import pytest
import torch
from mesh_references import EMPTY, FAN, SHEET, TORUS, assert_measures_alike
from numpy.testing import assert_allclose, assert_array_equal

import raygrad as rg

TRIANGLE = rg.Mesh([[0, 0, 0], [1, 0, 0], [0, 1, 0]], [[0, 1, 2]])


@pytest.mark.parametrize("scale", [1, 2.0**20, 2.0**-20, 2.0**-60, 2.0**55])
def test_a_triangle_at_any_scale(scale):
    mesh = TRIANGLE.with_vertices(np.float32(TRIANGLE.vertices * scale))
    faces, pullback = rg.vjp(rg.mesh.face_geometry, mesh)
    assert (faces.normal.tolist(), faces.area[0], faces.valid[0]) == (
        [[0, 0, 1]],
        scale**2 / 2,
        True,
    )
    assert_array_equal(pullback(area=[1]).vertices[1], [scale / 2, 0, 0])
    assert not rg.mesh.face_geometry(mesh, eps=scale**2).valid[0]


@pytest.mark.parametrize("weighting", ["area", "angle", "uniform"])
def test_degenerate_faces_and_cancelling_normals_give_zeros(weighting):
    vertices = [
        [0.1, 0, 0.3],
        [1, 0.7, 0],
        [0.2, 1, 0.1],
        [3, 0, 0],
        [4, 0, 0],
        [5, 1e-7, 0],
        [9, 9, 9],
    ]
    mesh = rg.Mesh(np.float32(vertices), [[0, 1, 2], [2, 1, 0], [3, 4, 5], [3, 3, 3]])
    assert rg.mesh.face_geometry(mesh).valid.tolist() == [True, True, False, False]
    normals, pullback = rg.vjp(rg.mesh.vertex_normals, mesh, weighting)
    assert not normals.any()
    assert not pullback(np.full((7, 3), np.nan)).vertices.any()


def test_faces_match_pytorch():
    assert_measures_alike(
        TORUS, lambda m: rg.mesh.face_geometry(m).normal, lambda *m: plain.unit(plain.crosses(*m))
    )
    assert_measures_alike(
        TORUS, lambda m: rg.mesh.face_geometry(m).area, lambda *m: plain.crosses(*m).norm(dim=1) / 2
    )
    assert_measures_alike(
        TORUS, lambda m: rg.mesh.gather_faces(m.vertices, m.faces), lambda v, f: v[f]
    )


@pytest.mark.parametrize("weighting", ["area", "angle", "uniform"])
def test_vertex_normals_match_pytorch(weighting):
    assert_measures_alike(
        TORUS,
        lambda mesh: rg.mesh.vertex_normals(mesh, weighting),
        lambda *mesh: plain.vertex_normals(*mesh, weighting),
    )


def test_gathering_keeps_every_bit_and_adds_many_gradients():
    random = np.random.default_rng(0)
    values = random.integers(0, 2**32, (900, 7), np.uint32).view(np.float32)
    faces = random.integers(0, 900, (30000, 3))
    result, pullback = rg.vjp(rg.mesh.gather_faces, values, faces)
    assert result.tobytes() == values[faces].tobytes()
    assert_array_equal(pullback(1).values[:, 6], np.bincount(faces.ravel()))


def test_the_first_sample_follows_philox():
    words = np.array([0x6627E8D5, 0xE169C58D, 0xBC57AC4C]) / 2**32
    mesh = rg.shapes.grid(30, 30, dtype=np.float64)
    samples, reach = rg.mesh.sample_surface(mesh, 1), words[1] ** 0.5
    assert samples.face[0] == int(words[0] * 1800)
    assert_allclose(samples.barycentric[0], [1 - reach, reach * (1 - words[2]), reach * words[2]])
    for other in ({"seed": 1}, {"counter": 1}, {"counter": 2**32}):
        assert (rg.mesh.sample_surface(mesh, 1, **other).points != samples.points).any()


def test_samples_are_even_by_area():
    mesh = rg.Mesh([[0, 0, 0], [2, 0, 0], [0, 1, 0], [0, -3, 0]], [[0, 0, 1], [0, 1, 2], [0, 3, 1]])
    samples = rg.mesh.sample_surface([EMPTY, mesh, rg.Mesh(mesh.vertices, [[0, 0, 1]])], 40000)
    assert set(samples.face[1]) == {1, 2}
    assert np.mean(samples.face[1] == 1) == pytest.approx(0.25, abs=4 * (3 / 16 / 40000) ** 0.5)
    assert_allclose(samples.barycentric[1].mean(0), 1 / 3, atol=4 * (1 / 18 / 40000) ** 0.5)
    assert (samples.face[::2] == -1).all()
    assert not any(
        array[::2].any() for array in (samples.points, samples.normals, samples.barycentric)
    )


def test_samples_move_with_their_faces():
    drawn = rg.mesh.sample_surface(TORUS, 300, seed=5)
    face, weights = torch.tensor(drawn.face).long(), torch.tensor(drawn.barycentric)

    def ours(mesh):
        samples = rg.mesh.sample_surface(mesh, 300, seed=5)
        return torch.cat([samples.points, samples.normals])

    def theirs(v, f):
        points = (v[f[face]] * weights[..., None]).sum(1)
        return torch.cat([points, plain.unit(plain.crosses(v, f))[face]])

    assert_measures_alike(TORUS, ours, theirs)


def test_transforms_and_division_match_pytorch():
    random = np.random.default_rng(0)
    points, matrices = random.normal(size=(3, 21, 3)), random.normal(size=(3, 4, 4))

    def theirs(points, matrices):
        clip = torch.nn.functional.pad(points, (0, 1), value=1) @ matrices.mT
        return clip[..., :3] / clip[..., 3:]

    def ours(points, matrices):
        return rg.mesh.perspective_divide(rg.mesh.transform_points(points, matrices)).ndc

    plain.assert_same_with_gradients(ours, theirs, points, matrices)
    plain.assert_same_with_gradients(ours, theirs, points, matrices[0])
    packed = rg.mesh.transform_points(points[0], matrices, [0, 5, 5, 21])
    assert_array_equal(packed[5:], rg.mesh.transform_points(points[0, 5:], matrices[2]))
    result = rg.mesh.perspective_divide([[1, 2, 3, -2], [1, 1, 1, 0.5], [np.inf, 0, 0, 1]], eps=0.5)
    assert result.valid.tolist() == [True, False, False]
    assert result.ndc.tolist() == [[-0.5, -1, -1.5], [0, 0, 0], [0, 0, 0]]


def test_every_form_of_batch_gives_each_item_its_own_bits():
    big = rg.shapes.torus(30, 20, dtype=np.float64)
    items = [SHEET, EMPTY, big, FAN]
    starts = np.cumsum([0] + [len(m.vertices) for m in items])
    packed = rg.mesh.Batch(
        np.concatenate([m.vertices for m in items]),
        np.concatenate([m.faces + start for m, start in zip(items, starts, strict=False)]),
        starts,
        np.cumsum([0] + [len(m.faces) for m in items]),
    )
    stack = rg.mesh.Batch(np.stack([big.vertices, 2 * big.vertices]), big.faces)
    for batch, meshes in ((items, items), (packed, items), (stack, stack.meshes()), ([], [])):
        for loss in ("area", "volume", "edge_length", "normal_consistency", "laplacian"):
            function = getattr(rg.mesh, loss)
            assert function(batch).tolist() == [function(mesh) for mesh in meshes]
        alone = [row for mesh in meshes for row in rg.mesh.vertex_normals(mesh).tolist()]
        assert rg.mesh.vertex_normals(batch).tolist() == alone
    gradient = rg.vjp(rg.mesh.laplacian, stack, "cot")[1]([0, 1]).vertices
    assert not gradient[0].any()
    assert_array_equal(
        gradient[1], rg.vjp(rg.mesh.laplacian, stack.meshes()[1], "cot")[1]().vertices
    )


def test_reports():
    assert rg.mesh.validate([TORUS, TORUS]).is_closed_manifold
    assert rg.mesh.validate(FAN) == ([], 0, 0, 0, 6, 1, 0)
    vertices = np.array([*TRIANGLE.vertices, [1, 1, 0], [np.nan, 0, 0], [2, 0, 0], [7, 7, 7]])
    faces = [[0, 1, 2], [1, 2, 3], [0, 9, 1], [0, 4, 5], [-1, 0, 0]]
    report = rg.mesh.validate(vertices, faces, [0, 4, 7], [0, 2, 5])
    assert report[1:] == (1, 1, 1, 7, 0, 1)
    assert [error[:8] for error in report.errors] == ["faces[2]", "faces[3]"]
    errors = rg.mesh.validate(vertices, faces[:2], [0, 8, 7], [0, 2, 1]).errors
    assert [error.split()[0] for error in errors] == ["vertex_offsets[1]", "face_offsets[2]"]


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: rg.mesh.Batch(np.eye(3), [[0, 1, 2]], [0, 1, 3], [0, 0, 1]), r"faces\[0\] uses"),
        (lambda: rg.mesh.Batch(np.ones((2, 3, 3)), [[0, 1, 3]]), r"faces\[0\] holds"),
        (lambda: rg.mesh.Batch(np.eye(3), [[0, 1, 2]]), "vertex_offsets"),
        (lambda: rg.mesh.vertex_normals(FAN, "cot"), "weighting"),
        (lambda: rg.mesh.gather_faces(np.eye(3), [[0, 1, 3]]), r"faces\[0,2\] is 3"),
        (lambda: rg.mesh.sample_surface([FAN] * 3, 2**30), "count is limited"),
        (lambda: rg.mesh.transform_points(np.eye(3), np.ones((2, 4, 4))), "2 matrices"),
        (lambda: rg.mesh.transform_points(np.eye(3), np.ones((2, 4, 4)), [0, 3]), "3 entries"),
    ],
)
def test_bad_input_is_named(call, words):
    with pytest.raises(ValueError, match=words):
        call()
