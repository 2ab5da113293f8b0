"""Objects and their holders come through a pickle with the same answers."""

import copy
import pickle

import numpy as np
import pytest
import torch
from helpers import affine, bumpy, random_rays
from numpy.testing import assert_array_equal

import raygrad as rg
from raygrad._operation import OPERATIONS

RAY = random_rays(200)
POINTS = np.random.default_rng(0).normal(size=(2, 50, 3))


def pickled(value):
    return pickle.loads(pickle.dumps(value))


def edited_scene():
    torus = rg.shapes.torus(6, 8, dtype=np.float64)
    soup = rg.Mesh(torus.vertices[torus.faces].reshape(-1, 3) / 2, np.arange(288).reshape(-1, 3))
    scene = rg.Scene(torus, origin=(0.5, 0, 0))
    scene.add_mesh(rg.Mesh(soup.vertices, soup.faces, weld_edges=True, use_face_normals=True))
    scene.add_instance(0, affine(1, (1, 0, 0)))
    scene.update_mesh_vertices(0, bumpy(torus).vertices)
    scene.append_mesh_transform(1, affine(2), side="right")
    scene.set_edge_mask(np.arange(scene.edge_offsets[-1]) % 3 > 0)
    return scene


def assert_same_answers(a, b):
    for query in (lambda s: s.intersect(RAY), lambda s: s.nearest_edge(RAY.origins)):
        for left, right in zip(query(a)._parts()[0], query(b)._parts()[0], strict=True):
            assert_array_equal(left, right)


@pytest.mark.parametrize("duplicate", [pickled, copy.copy, copy.deepcopy])
def test_a_scene_keeps_its_edits_and_is_independent(duplicate):
    scene = edited_scene()
    other = duplicate(scene)
    assert_same_answers(scene, other)
    assert_array_equal(other.origin, [0.5, 0, 0])
    for each in (scene, other):  # the factors of a transform stay apart
        each.set_mesh_transform(1, np.eye(4), side="right")
    assert_same_answers(scene, other)
    other.set_mesh_transform(0, affine(3))
    assert not np.array_equal(other.intersect(RAY).t, scene.intersect(RAY).t)


def test_a_pickled_scene_follows_the_tensor_that_came_with_it():
    vertices = torch.tensor(rg.shapes.quad().vertices, requires_grad=True)
    vertices, scene = pickled((vertices, rg.Scene(rg.shapes.quad().with_vertices(vertices))))
    with torch.no_grad():
        vertices[:, 2] += 1
    t = scene.intersect(rg.Ray([0.1, 0.2, 3], [0, 0, -1])).t
    t.backward()
    assert t.item() == 2
    assert vertices.grad[:, 2].sum().item() == pytest.approx(-1)


@pytest.mark.parametrize(
    "make",
    [
        lambda: rg.points.Index(POINTS),
        lambda: rg.points.Index(list(POINTS)),
        lambda: rg.points.Index(POINTS, lengths=[20, 50]),
        lambda: rg.points.Index(POINTS.reshape(-1, 3), [0, 70, 100]),
    ],
)
def test_an_index_keeps_its_batch(make):
    expected, found = (rg.points.knn(POINTS + 0.1, i, 3) for i in (make(), pickled(make())))
    assert_array_equal(found.index, expected.index)


def test_cameras_and_mixed_scenes():
    camera = rg.Camera.look_at([[3, 0, 1], [0, 3, 1]], [0, 0, 0], size=(8, 6), near=0.5)
    other = pickled(camera)
    assert (other.batch_shape, other.near) == ((2,), 0.5)
    assert_array_equal(other.rays().directions, camera.rays().directions)
    grid = rg.MixedGrid(rg.SdfGrid(POINTS.reshape(5, 6, 10)), exact=True)
    mixed = rg.MixedScene(edited_scene(), grid, rg.SurfelCloud(POINTS[0], *POINTS / 9))
    assert_array_equal(pickled(mixed).intersect(RAY).t, mixed.intersect(RAY).t)


def test_a_holder_arrives_prepared():
    scene = edited_scene()
    expected = scene.nearest_edge(RAY.origins).distance
    found = OPERATIONS["nearest_edge"]((RAY.origins,), 0, (1,), pickled(scene._current()))[0]
    assert_array_equal(found, expected)
    index, cloud = rg.points.Index(POINTS[0]), rg.SurfelCloud(POINTS[0], *POINTS / 9)
    found = OPERATIONS["farthest_points"]((), 0, (5,), pickled(index._current()))[0]
    assert_array_equal(found[0], rg.points.farthest_points(index, 5))
    inputs = (RAY.origins, RAY.directions)
    found = OPERATIONS["surfel_shadow_test"](inputs, 0, (), pickled(cloud._current()))[0]
    assert_array_equal(found, cloud.shadow_test(RAY))
