"""Meshes, shapes, edges, the Laplacian and the camera."""

from collections import defaultdict

import numpy as np
import pytest
import scipy.sparse
from helpers import CORNERS, bumpy, unit
from numpy.testing import assert_allclose, assert_array_equal

import raygrad as rg


def area_and_volume(mesh):
    a, b, c = mesh.vertices[mesh.faces].transpose(1, 0, 2)
    return np.linalg.norm(np.cross(b - a, c - a), axis=1).sum() / 2, np.sum(a * np.cross(b, c)) / 6


@pytest.mark.parametrize(
    ("make", "area", "volume", "euler", "tolerance"),
    [
        (lambda **k: rg.shapes.icosphere(0, **k), 9.5745414, 2.5361507, 2, 1e-7),
        (lambda **k: rg.shapes.icosphere(3, 2, **k), 4 * 12.5064927, 8 * 4.1527408, 2, 1e-7),
        (lambda **k: rg.shapes.box((1, 2, 3), **k), 22, 6, 2, 1e-15),
        (lambda **k: rg.shapes.sphere(2, 4, **k), 4 * 3**0.5, 4 / 3, 2, 1e-15),
        (lambda **k: rg.shapes.sphere(99, 201, 2, **k), 16 * np.pi, 32 * np.pi / 3, 2, 1e-3),
        (lambda **k: rg.shapes.torus(99, 201, 2, 0.5, **k), 4 * np.pi**2, np.pi**2, 0, 1e-3),
    ],
)
def test_solids_are_closed_and_wound_outward(make, area, volume, euler, tolerance):
    mesh = make(dtype=np.float64)
    assert_allclose(area_and_volume(mesh), (area, volume), rtol=tolerance)
    assert len(mesh.vertices) - len(mesh.edges) + len(mesh.faces) == euler
    directed = {
        (a, b)
        for face in mesh.faces.tolist()
        for a, b in zip(face, face[1:] + face[:1], strict=True)
    }
    assert len(directed) == 2 * len(mesh.edges) == 3 * len(mesh.faces)
    assert_array_equal(make().vertices, mesh.vertices.astype(np.float32), strict=True)


def test_uv_follows_position():
    grid = rg.shapes.grid(3, 5, (4, 2))
    assert_allclose(grid.uv, grid.vertices[:, :2] / [4, -2] + 0.5, atol=1e-7)
    assert np.all(rg.Scene(grid).global_geometry().face_normal == [0, 0, 1])
    sphere = rg.shapes.sphere(7, 11, dtype=np.float64)
    around, down = (sphere.uv[sphere.face_uv] * [2 * np.pi, np.pi]).transpose(2, 0, 1)
    expected = np.stack(
        [np.sin(down) * np.cos(around), np.sin(down) * np.sin(around), np.cos(down)], -1
    )
    assert_allclose(sphere.vertices[sphere.faces], expected, atol=1e-15)


@pytest.mark.parametrize(("count", "vertices"), [(0, 1), (1, 1), (60, 6), (30000, 2**31 - 1)])
def test_edge_topology_matches_a_dictionary(count, vertices):
    faces = np.random.default_rng(0).integers(vertices, size=(count, 3))
    expected = defaultdict(list)
    for number, (a, b, c) in enumerate(faces.tolist()):
        for side in ((b, c), (c, a), (a, b)):
            expected[min(side), max(side)].append(number)
    topology = rg.mesh.build_edge_topology(faces)
    assert list(map(tuple, topology.edges.tolist())) == sorted(expected)
    assert topology.edge_faces.tolist() == [
        face for edge in sorted(expected) for face in expected[edge]
    ]
    assert np.diff(topology.edge_face_offsets).tolist() == [
        len(expected[edge]) for edge in sorted(expected)
    ]
    opposite = np.stack([np.roll(faces, 1, axis=1), np.roll(faces, 2, axis=1)], axis=-1)
    assert_array_equal(topology.edges[topology.face_edges], np.sort(opposite))


def test_laplacian_matches_a_sparse_matrix():
    grid = bumpy(rg.shapes.grid(9, 7, dtype=np.float64))
    mesh = rg.Mesh([*grid.vertices, [5, 5, 5]], [*grid.faces, [0, 0, 1], grid.faces[3]])
    pairs = {(a, b) for face in mesh.faces.tolist() for a in face for b in face if a != b}
    adjacent = scipy.sparse.csr_array(
        (np.ones(len(pairs)), np.array(list(pairs)).T), shape=(81, 81)
    )
    degree = adjacent.sum(axis=1)[:, None]
    vectors = (adjacent @ mesh.vertices - degree * mesh.vertices) / np.maximum(degree, 1)
    lengths = np.linalg.norm(vectors, axis=1)
    assert_allclose(rg.mesh.laplacian_vectors(mesh), vectors, atol=1e-15)
    assert_allclose(rg.mesh.laplacian(mesh, reduction="none"), lengths, atol=1e-15)
    assert_allclose(rg.mesh.laplacian(mesh), lengths.mean())
    assert_allclose(rg.mesh.laplacian(mesh, squared=True, reduction="sum"), np.sum(lengths**2))
    assert np.isfinite(rg.vjp(rg.mesh.laplacian, mesh)[1]().vertices).all()
    assert_allclose(rg.mesh.laplacian(rg.shapes.icosphere(0)), 1 - 5**-0.5, rtol=1e-6)
    assert rg.mesh.laplacian(rg.Mesh([], [])) == 0


def test_camera_rays_follow_the_convention():
    camera = rg.Camera.look_at([0, -5, 0], [0, 0, 0], fov_y=np.pi / 2, size=(2, 4))
    ray = camera.rays()
    expected = [[[x, 1, z] for x in (-1.5, -0.5, 0.5, 1.5)] for z in (0.5, -0.5)]
    assert_allclose(ray.directions, unit(np.array(expected)), atol=1e-15)
    assert np.all(ray.origins == [0, -5, 0])
    pinhole = rg.Camera(np.eye(4), [500, 500, 320, 240], (480, 640))
    assert_allclose(pinhole.rays([370, 215]).directions, unit(np.array([0.2, -0.1, 2])))


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: rg.Mesh(CORNERS, [[0, 1, 3]]), ValueError, r"faces\[0,2\] is 3"),
        (lambda: rg.Mesh(CORNERS, [[0, 1, -1]]), ValueError, r"faces\[0,2\] is -1"),
        (lambda: rg.Mesh(CORNERS, [[0, 1, 2**32]]), ValueError, "faces holds 4294967296"),
        (lambda: rg.Mesh(CORNERS, [[0, 1, 2.0]]), TypeError, "faces must hold integers"),
        (lambda: rg.Mesh(CORNERS, [[0, 1, 2, 0]]), ValueError, r"faces.*\[1,4\]"),
        (lambda: rg.Mesh([[0, 0, np.nan]], []), ValueError, r"vertices\[0,2\]"),
        (lambda: rg.Mesh([[0, 0, 1e19]], []), ValueError, "1e18"),
        (lambda: rg.Mesh(None, []), ValueError, "vertices"),
        (lambda: rg.Mesh(CORNERS, [], uv=[[0, 0]]), ValueError, "uv"),
        (lambda: rg.Mesh(CORNERS, [], uv=[[0, 0], [0, 0], [0, np.inf]]), ValueError, r"uv\[2,1\]"),
        (lambda: rg.Mesh(CORNERS, [[0, 1, 2]], [[0, 0]], [[0, 0, 1]]), ValueError, "face_uv"),
        (lambda: rg.Mesh(CORNERS, [], to_world=np.zeros((4, 4))), ValueError, "to_world"),
        (lambda: rg.shapes.box().with_vertices(CORNERS), ValueError, r"\(8, 3\)"),
        (lambda: rg.shapes.icosphere(40), ValueError, "subdivisions"),
        (lambda: rg.shapes.icosphere("3"), TypeError, "subdivisions"),
        (lambda: rg.shapes.grid(10**6, 10**6), ValueError, "limit"),
        (lambda: rg.shapes.sphere(radius=-1), ValueError, "radius"),
        (lambda: rg.shapes.quad(dtype=int), TypeError, "dtype"),
        (lambda: rg.mesh.laplacian(rg.shapes.box(), reduction="min"), ValueError, "reduction"),
        (lambda: rg.Camera.look_at([0, 0, 3], [0, 0, 0]), ValueError, "up"),
        (lambda: rg.Camera.look_at([1, 0, 0], [1, 0, 0]), ValueError, "same point"),
        (lambda: rg.Camera.look_at([1, 0, 0], [0, 0, 0], fov_y=45), ValueError, "radians"),
        (lambda: rg.Camera.look_at([1, 0, 0], [0, 0, 0], size=64), TypeError, "size"),
    ],
)
def test_bad_input_names_the_argument(call, error, words):
    with pytest.raises(error, match=words):
        call()
