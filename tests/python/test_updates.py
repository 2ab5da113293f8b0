"""Scenes that change."""

import pickle
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest
from helpers import (
    UTM,
    affine,
    assert_same_hits,
    bumpy,
    random_rays,
    translation,
    triangle,
    upward_ray,
)
from numpy.testing import assert_allclose

import raygrad as rg


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("seed", range(4))
def test_any_history_equals_a_fresh_build(dtype, seed):
    random = np.random.default_rng(seed)
    bases = [
        rg.shapes.torus(dtype=dtype),
        rg.shapes.icosphere(1, 0.6, dtype=dtype),
        rg.shapes.quad(dtype=dtype),
    ]
    scene, shapes = rg.Scene(), []  # a mesh or a source id, and the left factor
    for step in range(30):
        action, index = random.integers(5) if shapes else 0, random.integers(max(len(shapes), 1))
        far = UTM * (dtype == np.float64 and step % 7 == 6)  # moves the scene's origin
        if action == 0:
            shapes.append([bumpy(bases[step % 3], step), np.eye(4)])
            scene.add_mesh(shapes[-1][0], dynamic=step % 4 == 3)
        elif action == 1 and isinstance(shapes[index][0], rg.Mesh):
            shapes.append([index, np.eye(4), affine(step), shapes[index][1]])
            scene.add_instance(index, affine(step))
        elif action == 2 and isinstance(mesh := shapes[index][0], rg.Mesh):
            shapes[index][0] = bumpy(mesh, step, 0.2)
            scene.update_mesh_vertices(index, shapes[index][0].vertices)
        elif action >= 3:
            shapes[index][1] = affine(step, far) if action == 3 else np.eye(4)
            scene.set_mesh_transform(index, shapes[index][1])

        fresh = rg.Scene()
        for item, _, *instance in shapes:
            if instance:
                fresh.set_mesh_transform(item, instance[1])
                fresh.add_instance(item, instance[0])
            else:
                fresh.add_mesh(item)
        for shape_id, shape in enumerate(shapes):
            fresh.set_mesh_transform(shape_id, shape[1])
        ray = random_rays(300, step)
        assert_same_hits(scene.intersect(ray), fresh.intersect(ray))


def test_factors_multiply_on_their_own_sides():
    a, b, c, d, e, f = map(affine, range(6))
    mesh = triangle(np.float64, to_world=a)
    scene = rg.Scene(mesh)
    scene.set_mesh_transform(0, f)
    scene.set_mesh_transform(0, b)
    scene.append_mesh_transform(0, c)
    scene.append_mesh_transform(0, d, side="right")
    scene.add_instance(0, f)
    scene.append_mesh_transform(0, e, side="right")
    points = np.c_[mesh.vertices, np.ones(3)]
    expected = [(points @ matrix.T)[:, :3] for matrix in (c @ b @ a @ d @ e, f @ c @ b @ a @ d)]
    assert_allclose(scene.global_geometry().vertices, np.concatenate(expected), atol=1e-14)
    assert scene.vertex_offsets.tolist() == [0, 3, 6]


def test_state_is_reported():
    scene = rg.Scene(rg.shapes.icosphere(3))
    assert not scene.is_ready
    scene.build()
    version = scene.version
    assert (scene.is_ready, scene.has_pending_updates) == (True, False)
    scene.set_mesh_transform(0, translation([1, 0, 0]))
    assert scene.has_pending_updates
    assert scene.version > version
    statistics = scene.statistics()
    assert (statistics["trees_built"], statistics["trees_refitted"], statistics["face_count"]) == (
        0,
        0,
        1280,
    )
    assert not scene.has_pending_updates


def test_numpy_arrays_are_copied():
    vertices, matrix = np.array(triangle().vertices), np.eye(4)
    scene = rg.Scene(mesh := rg.Mesh(vertices, [[0, 1, 2]]))
    scene.update_mesh_vertices(0, vertices)
    scene.set_mesh_transform(0, matrix)
    vertices += 1
    matrix *= 2
    scene.sync()
    assert scene.intersect(upward_ray()).t == 1
    for kept in (mesh, pickle.loads(pickle.dumps(mesh))):
        with pytest.raises(ValueError, match="read-only"):
            kept.vertices[0] = 1


def test_one_float64_mesh_makes_the_scene_float64():
    scene = rg.Scene(triangle())
    assert scene.intersect(upward_ray()).t.dtype == np.float32
    scene.add_mesh(triangle(np.float64, to_world=translation([0, 0, -1e-9 - 0.5])))
    assert_allclose(scene.intersect(upward_ray()).t, 0.5 - 1e-9, rtol=1e-15)


@pytest.mark.parametrize(
    ("change", "error", "words"),
    [
        (lambda s: s.update_mesh_vertices(0, np.zeros((4, 3))), ValueError, r"vertices.*\[3,3\]"),
        (lambda s: s.update_mesh_vertices(0, np.full((3, 3), np.inf)), ValueError, "finite"),
        (lambda s: s.update_mesh_vertices(1, np.zeros((3, 3))), ValueError, "instance"),
        (lambda s: s.update_mesh_vertices(-1, np.zeros((3, 3))), ValueError, "no shape -1"),
        (lambda s: s.add_instance(1, np.eye(4)), ValueError, "instance"),
        (lambda s: s.add_instance(0.0, np.eye(4)), TypeError, "shape id"),
        (lambda s: s.add_instance(0, np.eye(3)), ValueError, r"transform.*\[4,4\]"),
        (lambda s: s.set_mesh_transform(0, translation([1, 2, 3]).T), ValueError, "transposing"),
        (lambda s: s.append_mesh_transform(0, np.diag([1, 0, 1, 1])), ValueError, "singular"),
        (lambda s: s.set_mesh_transform(0, np.eye(4), "up"), ValueError, "side"),
        (lambda s: s.add_mesh("bunny.ply"), TypeError, "rg.Mesh"),
    ],
)
def test_a_refused_change_changes_nothing(change, error, words):
    scene = rg.Scene(triangle())
    scene.add_instance(0, translation([0, 0, 1]))
    before, version = scene.intersect(upward_ray()), scene.version
    with pytest.raises(error, match=words):
        change(scene)
    assert (len(scene), scene.version) == (2, version)
    assert_same_hits(scene.intersect(upward_ray()), before)


@pytest.mark.parametrize("function", ["set_vertices", "add_mesh"])
def test_ctrl_c_during_a_change_undoes_it(function, monkeypatch):
    scene, original = rg.Scene(triangle()), getattr(rg._core, function)
    before = scene.intersect(upward_ray())

    def interrupted(*arguments):
        original(*arguments)
        raise KeyboardInterrupt

    lower = triangle().with_vertices(triangle().vertices - np.float32([0, 0, 0.5]))
    changes = {
        "set_vertices": partial(scene.update_mesh_vertices, 0, lower.vertices),
        "add_mesh": partial(scene.add_mesh, lower),
    }
    with monkeypatch.context() as patch:
        patch.setattr(rg._core, function, interrupted)
        with pytest.raises(KeyboardInterrupt):
            changes[function]()
    assert_same_hits(scene.intersect(upward_ray()), before)
    changes[function]()
    assert scene.intersect(upward_ray()).t == 0.5


def test_a_shape_moved_out_of_range_is_an_error_until_it_is_moved_back():
    scene = rg.Scene(triangle())
    scene.set_mesh_transform(0, translation([1e30, 0, 0]))
    with pytest.raises(ValueError, match="shape 0"):
        scene.intersect(upward_ray())
    scene.set_mesh_transform(0, np.eye(4))
    assert scene.intersect(upward_ray()).t == 1


def test_threads_see_one_version_or_the_other():
    meshes, ray = [bumpy(rg.shapes.icosphere(3), seed) for seed in range(2)], random_rays(2000)
    answers = {rg.Scene(mesh).intersect(ray).n.tobytes() for mesh in meshes}
    scene = rg.Scene(meshes[0])

    def work(number):
        if number % 3 == 0:
            scene.update_mesh_vertices(0, meshes[number % 2].vertices)
        return scene.intersect(ray).n.tobytes()

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(work, range(300))) == answers
