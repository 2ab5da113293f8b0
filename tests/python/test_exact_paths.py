"""Equivalent-path correction, and the fields of exact paths."""

import itertools

import numpy as np
import pytest
from helpers import affine
from numpy.testing import assert_allclose, assert_array_equal
from test_reflections import SIZE, room, walls_of
from waves import LIGHT, F, at_wall, decibels, free_space, unit

import raygrad as rg
from raygrad.wave import Materials

SOURCE, RECEIVER = np.array([-1.1, 0.93, 0.07]), np.array([1.03, -1.2, -0.31])
SQUARE = np.array([[-1, -1, 0], [1, -1, 0], [1, 1, 0], [-1, 1, 0.0]])
HALVES = [[0, 1, 2], [0, 2, 3]]


def sequences(items, order):
    return np.array([s for s in itertools.product(items, repeat=order) if np.diff(s).all()])


def image_distances(order):
    """Of the shoebox's lattice of images."""
    cells = np.array(list(itertools.product(range(-order, order + 1), repeat=3)))
    cells = cells[abs(cells).sum(1) == order]
    return np.sort(np.linalg.norm(cells * SIZE + (-1.0) ** cells * SOURCE - RECEIVER, axis=1))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("order", [1, 2, 3, 5])
def test_a_shoebox_has_its_lattice_of_images(order, dtype):
    scene = room(dtype)
    walls = walls_of(scene)
    faces = sequences(np.unique(walls, return_index=True)[1], order)
    by_wall = scene.trace_refl_epc(SOURCE, RECEIVER, faces, surface_group_id=walls)
    found = [by_wall, scene.trace_refl_epc(SOURCE, RECEIVER, sequences(range(12), min(order, 3)))]
    for paths in found[: 1 + (order <= 3)]:
        assert paths.valid.sum() == 4 * order**2 + 2
        assert_allclose(np.sort(paths.path_length[paths.valid]), image_distances(order), 1e-6)
    kept = by_wall.valid
    assert_array_equal(by_wall.surface_group_ids[kept], walls[faces[kept]])
    assert (by_wall.resolved_prim_ids != by_wall.traced_prim_ids).any()
    ends = np.broadcast_to([SOURCE, RECEIVER], (kept.sum(), 2, 3))
    points = np.concatenate([ends[:, :1], by_wall.reflection_points[kept], ends[:, 1:]], 1)
    legs = np.diff(points, axis=1)
    assert_allclose(np.linalg.norm(legs, axis=-1).sum(1), by_wall.path_length[kept], 1e-5)
    assert_allclose(unit(np.diff(unit(legs), axis=1)), by_wall.plane_normals[kept], atol=1e-3)
    assert not by_wall.reflection_points[~kept].any()
    assert (by_wall.path_length[~kept] == np.inf).all()


def test_seed_rays_find_the_same_paths():
    scene, directions = room(), np.random.default_rng(0).normal(size=(3000, 3))
    seeds = {"directions": directions, "surface_group_id": walls_of(scene)}
    paths = scene.trace_refl_epc(SOURCE, RECEIVER, max_bounces=2, **seeds)
    assert_allclose(np.unique(paths.path_length[paths.valid].round(9)), image_distances(2))
    chosen = scene.trace_refl_epc(SOURCE, RECEIVER, [-1, 3], **seeds)
    assert_array_equal(
        chosen.valid, paths.valid & (paths.surface_group_ids[:, 1] == walls_of(scene)[3])
    )
    assert 0 < chosen.valid.sum() < paths.valid.sum()


def test_a_blocked_path_says_by_what():
    screen = rg.Mesh(SQUARE * 0.2 + [0.52, 0, 0.5], HALVES)
    scene, groups = rg.Scene([rg.Mesh(SQUARE, HALVES), screen]), [0, 0, 5, 5]
    ends = ([-1, 0, 1], [[1, 0, 1], [0, 0, 1], [1, 0, -1], [9, 0, 1]])
    paths = scene.trace_refl_epc(*ends, [0], surface_group_id=groups)
    assert_array_equal(paths.valid, [False, True, False, False])
    assert_array_equal(paths.first_blocked_segment, [1, -1, -1, -1])
    assert_array_equal([paths.first_blocked_prim[0], paths.first_blocked_group[0]], [3, 5])
    spared = scene.trace_refl_epc(*ends, [0], surface_group_id=groups, final_ignore_group_ids=5)
    assert_array_equal(spared.valid, [True, True, False, False])
    assert_array_equal(scene.trace_refl_epc(*ends).valid, [True, True, False, True])
    shorter = scene.trace_refl_epc([-1, 0, 1], [0, 0, 1], [[1, -1], [-1, 1]])
    assert_allclose([shorter.bounce_count, shorter.path_length], [[1, 0], [5**0.5, 1]])


def test_planes_may_be_given_with_bounds_or_without():
    scene = rg.Scene(rg.Mesh(SQUARE, HALVES))
    planes = {
        "plane_point": [[[7, 7, 0]], [[7, 7, 0]], [[0, 0, 0.1]]],
        "plane_normal": [[0, 0, -3]],
    }
    near = scene.trace_refl_epc([0, 0, 1], [1, 0, 1], [[0], [1], [0]], **planes)
    assert_array_equal(near.valid, [True, False, False])
    far = scene.trace_refl_epc([5, 0, 1], [9, 0, 1], **planes)
    assert_allclose(far.reflection_points[:, 0], [[7, 0, 0], [7, 0, 0], [7, 0, 0.1]])
    assert_array_equal(far.plane_normals[:, 0], [[0, 0, 1]] * 3)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    ("ground", "expected"),
    [
        (Materials.perfect_conductor(), [-103.6907, -77.3628]),
        (Materials.itu("concrete", F), [-79.5794, -77.8250]),
    ],
)
def test_the_two_ray_model(ground, expected, dtype):
    scene = rg.Scene(rg.Mesh((500 * SQUARE).astype(dtype), HALVES))
    for axis, level in zip([[0, 0, 1], [0, 1, 0]], expected, strict=True):
        ends = [0, 0, 10], [100, 0, 1.5]
        paths = scene.trace_refl_epc_field(*ends, F, ground, [[-1], [0]], tx_polarization=axis)
        arrivals = unit(np.array([[100, 0, -8.5], [100, 0, 11.5]]))
        antenna = unit(axis - (arrivals @ axis)[:, None] * arrivals)
        assert_allclose(decibels((paths.field * antenna).sum()), level, atol=1e-4)
    assert_allclose(np.diff(paths.path_length) / LIGHT, 0.995616e-9, 3e-5)


def test_fields_agree_with_the_s_and_p_vectors_and_are_reciprocal():
    random, scene = np.random.default_rng(1), room()
    layers = random.uniform([2, 0, 0.8, 0.01], [8, 0.1, 1.5, 0.1], (24, 4))
    walls, faces = Materials(*layers.T, count=[2] * 12), sequences(range(12), 3)
    axes, windings = random.normal(size=(2, 3)), scene.global_geometry().face_normal
    shared = {"material_id": np.arange(12), "isotropic": False, "geometry": True}
    out = scene.trace_refl_epc_field(
        SOURCE, RECEIVER, F, walls, faces, tx_polarization=axes[0], **shared
    )
    back = scene.trace_refl_epc_field(
        RECEIVER, SOURCE, F, walls, faces[:, ::-1], tx_polarization=axes[1], **shared
    )
    assert_allclose(out.field @ axes[1], back.field @ axes[0], atol=1e-15)
    for i in np.flatnonzero(out.valid):
        d = unit(out.reflection_points[i, 0] - SOURCE)
        field = (axes[0] - (axes[0] @ d) * d) * free_space(out.path_length[i], F)
        for face in faces[i]:
            field, d = at_wall(field, d, windings[face], layers[2 * face : 2 * face + 2], F)
        assert_allclose(out.field[i], field, atol=1e-15)
    by_slot = scene.trace_refl_epc_field(
        SOURCE,
        RECEIVER,
        F,
        walls,
        faces,
        slot_material_id=faces,
        tx_polarization=axes[0],
        isotropic=False,
    )
    assert_array_equal(by_slot.field, out.field)


def test_float32_keeps_the_phase_of_a_kilometer_off_a_tilted_wall():
    vertices, to_world = np.float32(SQUARE * 900), np.float32(affine(3, (20, 10, 5)))
    ends = np.random.default_rng(2).uniform([-300, -300, 200], [300, 300, 500], (2, 50, 3))
    ends = np.float32(ends @ to_world[:3, :3].T)
    single, double = (
        rg.Scene(
            rg.Mesh(vertices.astype(dtype), HALVES, to_world=to_world.astype(dtype))
        ).trace_refl_epc_field(*ends, 28e9, Materials(5, 0.3), [0], surface_group_id=[0, 0])
        for dtype in (np.float32, np.float64)
    )
    assert single.valid.all()
    assert abs(single.field - double.field).max() < 1e-5 * abs(double.field).max()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"expected_prim_ids": [0] * 33}, "33 bounces; the limit is 32"),
        ({"expected_prim_ids": [12]}, "expected_prim_ids.*out of range"),
        ({"max_bounces": 2}, "needs expected_prim_ids, directions or planes"),
        ({"plane_point": [[0, 0, 0]]}, "must be given together"),
        ({"final_ignore_group_ids": 1}, "needs surface_group_id"),
    ],
)
def test_bad_seeds_are_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        room().trace_refl_epc(SOURCE, RECEIVER, **arguments)
