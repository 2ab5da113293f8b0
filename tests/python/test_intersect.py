"""What a ray hits, and every field of the hit."""

import numpy as np
import pytest
from helpers import (
    FIELDS,
    UTM,
    affine,
    assert_same_hits,
    bumpy,
    random_rays,
    reference_hits,
    translation,
    triangle,
    unit,
    upward_ray,
)
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import raygrad as rg

precisions = pytest.mark.parametrize("dtype", [np.float32, np.float64])


@precisions
def test_unit_triangle(dtype):
    hit = rg.Scene([triangle(dtype, uv=[[0, 0], [2, 0], [0, 4]])]).intersect(upward_ray())
    expected = [
        1,
        0,
        0,
        0,
        [0.25, 0.25, 0],
        [0.5, 0.25, 0.25],
        [0, 0, 1],
        [0, 0, 1],
        [0.5, 1],
        True,
    ]
    assert [getattr(hit, name)[0].tolist() for name in FIELDS] == expected
    assert (hit.t.dtype, hit.prim_id.dtype, hit.valid.dtype) == (dtype, np.int32, bool)


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float32, 2e-4), (np.float64, 1e-11)])
def test_every_field_matches_a_numpy_reference(dtype, tolerance):
    torus, ball = (
        bumpy(rg.shapes.torus(6, 8, dtype=dtype)),
        bumpy(rg.shapes.icosphere(1, 0.5, dtype=dtype)),
    )
    mirror = affine(2) @ np.diag([1, -1, 1, 1])
    scene = rg.Scene([torus, rg.Mesh(ball.vertices, ball.faces, to_world=affine(1))])
    scene.add_instance(0, mirror)
    placed = [(torus, np.eye(4)), (ball, affine(1)), (torus, mirror)]

    corners, normals, uv = [], [], []
    for mesh, matrix in placed:
        local = mesh.vertices.astype(np.float64)[mesh.faces]
        sums = np.zeros(mesh.vertices.shape)
        np.add.at(
            sums,
            mesh.faces,
            np.cross(local[:, 1] - local[:, 0], local[:, 2] - local[:, 0])[:, None],
        )
        corners.append(local @ matrix[:3, :3].T + matrix[:3, 3])
        normals.append(unit(sums @ np.linalg.inv(matrix[:3, :3]))[mesh.faces])
        uv.append(np.zeros((len(mesh.faces), 3, 2)) if mesh.uv is None else mesh.uv[mesh.face_uv])
    corners, normals, uv = map(np.concatenate, (corners, normals, uv))
    ray = random_rays(500, dtype=dtype)
    t, face, weights = reference_hits(
        corners.reshape(-1, 3), np.arange(3 * len(corners)).reshape(-1, 3), ray
    )

    hit, on = scene.intersect(ray), face >= 0
    assert 250 < on.sum() < 500
    assert_array_equal(hit.global_prim_id, face)
    assert_array_equal(scene.face_offsets[hit.shape_id[on]] + hit.prim_id[on], face[on])
    assert_array_equal(scene.shadow_test(ray), on)
    assert_allclose(hit.t, t, atol=tolerance)
    a, b, c = corners[face].transpose(1, 0, 2)
    expected = {
        "barycentric": weights,
        "p": np.einsum("nk,nki->ni", weights, corners[face]),
        "geo_n": unit(np.cross(b - a, c - a)),
        "n": unit(np.einsum("nk,nki->ni", weights, normals[face])),
        "uv": np.einsum("nk,nki->ni", weights, uv[face]),
    }
    for name, values in expected.items():
        assert_allclose(getattr(hit, name), values * on[:, None], atol=tolerance, err_msg=name)
    geometry = scene.global_geometry()
    assert_allclose(geometry.vertices[geometry.faces], corners, atol=tolerance)
    assert_array_equal(geometry.face_normal[face[on]], hit.geo_n[on])
    assert_array_equal(
        scene.face_offsets[geometry.shape_id] + geometry.prim_id, np.arange(len(corners))
    )


@settings(max_examples=40, deadline=None, derandomize=True, database=None)
@given(st.integers(1, 300), st.floats(1e-3, 2), st.integers(-40, 40), st.integers(0, 2**32 - 1))
def test_soups_match_the_reference_to_one_rounding_at_any_scale(count, size, exponent, seed):
    random = np.random.default_rng(seed)
    corners = random.uniform(-1, 1, (count, 1, 3)) + random.uniform(-size, size, (count, 3, 3))
    vertices, faces = corners.reshape(-1, 3).astype(np.float32), np.arange(3 * count).reshape(-1, 3)
    origins = random.uniform(-2, 2, (60, 3)).astype(np.float32)
    ray = rg.Ray(
        origins,
        (corners[random.integers(count, size=60)].mean(axis=1) - origins).astype(np.float32),
    )
    t, face, _ = reference_hits(vertices, faces, ray)
    scale = np.float32(2.0**exponent)
    hit = rg.Scene(rg.Mesh(vertices * scale, faces)).intersect(
        rg.Ray(origins * scale, ray.directions)
    )
    assert_array_equal(hit.prim_id, face)
    assert_allclose(hit.t / scale, t, rtol=6.1e-8)
    assert_allclose(np.linalg.norm(hit.n[hit.valid], axis=1), 1, rtol=1e-6)


def test_a_huge_ground_plane_is_as_accurate_as_a_small_one():
    ray = random_rays(1000, dtype=np.float32)
    hit = rg.Scene(rg.shapes.quad(3e4)).intersect(ray)
    t = -ray.origins[:, 2].astype(np.float64) / ray.directions[:, 2]
    near = (t > 0) & (t < 50)
    assert_allclose(hit.t[near], t[near], rtol=6.1e-8)
    assert_allclose(
        hit.p[near], (ray.origins + t[:, None] * ray.directions)[near], rtol=1e-7, atol=1e-9
    )


@pytest.mark.parametrize("as_instance", [False, True])
def test_millimeters_survive_utm_coordinates(as_instance):
    ball, ray = rg.shapes.icosphere(2, 0.01, dtype=np.float64), random_rays(300)
    ray = rg.Ray((ray.origins / 100 + UTM) - UTM, ray.directions / 100)
    far = (
        rg.Mesh(ball.vertices, ball.faces, to_world=translation(UTM))
        if as_instance
        else ball.with_vertices(ball.vertices + UTM)
    )
    hit, expected = (
        rg.Scene(far).intersect(rg.Ray(ray.origins + UTM, ray.directions)),
        rg.Scene(ball).intersect(ray),
    )
    assert_array_equal(hit.prim_id, expected.prim_id)
    assert_allclose(hit.t, expected.t, atol=1e-5)
    assert_allclose(rg.Scene(far).origin, UTM, atol=0.05)
    assert_array_equal(rg.Scene(far, origin=UTM + 1).origin, UTM + 1)


def test_a_vertex_in_no_face_does_not_drag_the_origin_away():
    mesh = rg.Mesh([*(triangle().vertices / 100 + UTM + 0.2), [0, 0, 0]], [[0, 1, 2]])
    scene, ray = rg.Scene(mesh), rg.Ray(UTM + np.array([0.202, 0.202, -1]), [0, 0, 1])
    assert_allclose(scene.intersect(ray).t, 1.2)
    scene.update_mesh_vertices(0, mesh.vertices * [1, 1, 2])
    assert_allclose(scene.intersect(ray).t, 1.4)


def test_any_cpu_array_with_dlpack_is_taken():
    class Foreign:
        device = 1

        def __dlpack__(self, **options):
            return np.float32([0.25, 0.25, -1]).__dlpack__(**options)

        def __dlpack_device__(self):
            return self.device, 0

    assert rg.Scene(triangle()).intersect(rg.Ray(Foreign(), [0, 0, 1])).t == 1
    Foreign.device = 2
    with pytest.raises(ValueError, match="origins is not in CPU memory"):
        rg.Scene(triangle()).intersect(rg.Ray(Foreign(), [0, 0, 1]))


def test_an_origin_places_float32_models_in_float64():
    scene = rg.Scene(triangle(to_world=translation(UTM + 0.01)), origin=UTM)
    assert_allclose(scene.intersect(rg.Ray(UTM + np.array([0.26, 0.26, -1]), [0, 0, 1])).t, 1.01)


def test_ties_go_to_the_smallest_id_and_limits_are_strict():
    scene = rg.Scene([rg.Mesh(triangle().vertices, [[0, 1, 1], [2, 1, 0], [0, 1, 2]]), triangle()])
    scene.add_instance(0, np.eye(4))
    ray = upward_ray()
    assert scene.intersect(ray).global_prim_id == 1
    limits = rg.Ray(ray.origins, ray.directions, tmin=[0, 1, 0, 0.99, 2], tmax=[9, 9, 1, 1.01, 1])
    assert scene.intersect(limits).valid.tolist() == [True, False, False, True, False]
    assert scene.intersect(rg.Ray(ray.origins, [0, 0, 4])).t == 0.25


@precisions
def test_faces_without_area_are_never_hit(dtype):
    step = np.array([3, 7, 11]) * (1 + 2.0**-30 if dtype == np.float64 else 1) / 16
    line = np.array([step * k + 1 for k in (0, 1, 3)], dtype)
    origins = random_rays(2000).origins.round(1)
    scene = rg.Scene(rg.Mesh(line, [[0, 1, 2], [0, 0, 1], [2, 2, 2]]))
    assert not scene.shadow_test(rg.Ray(origins, line[1] - origins)).any()


@precisions
def test_inert_rows_are_exact_and_spare_their_neighbors(dtype):
    origins, directions = np.tile([0.25, 0.25, -1], (8, 1)), np.tile([0.0, 0, 1], (8, 1))
    origins[0, 0], origins[1, 2], directions[2], directions[3, 1], origins[4] = (
        np.nan,
        -np.inf,
        0,
        np.nan,
        9,
    )
    ray = rg.Ray(origins, directions, tmax=[9] * 5 + [np.nan, 9, 9], tmin=[0] * 6 + [-1, 0])
    scene, active = rg.Scene(triangle(dtype)), np.arange(8) != 6
    hit, pullback = rg.vjp(scene.intersect, ray, active)
    assert hit.t.tolist() == [np.inf] * 7 + [1]
    assert all(getattr(hit, name).tolist() == [-1] * 7 + [0] for name in FIELDS[1:4])
    assert not any(any(getattr(hit, name)[:7].tobytes()) for name in FIELDS[4:])
    poison = np.array([np.nan] * 7 + [1])
    gradients = pullback(t=poison, n=poison[:, None] * [0, 0, 1])
    assert gradients.vertices[:, 2].tolist() == [0.5, 0.25, 0.25]
    assert not any(gradients.origins[:7].tobytes() + gradients.directions[:7].tobytes())


def test_flags_choose_fields_and_change_no_value():
    scene, ray = rg.Scene(rg.shapes.torus()), random_rays(100)
    everything = scene.intersect(ray)
    for flags in range(8):
        hit = scene.intersect(ray, flags=flags)
        for name, flag in {
            "t": 0,
            "valid": 0,
            "p": 1,
            "barycentric": 1,
            "geo_n": 1,
            "n": 2,
            "uv": 4,
        }.items():
            assert_array_equal(
                getattr(hit, name), getattr(everything, name) if flags & flag == flag else None
            )


def test_a_vanishing_or_flat_shading_normal_is_the_face_normal():
    both_sides = rg.Mesh(triangle().vertices, [[0, 1, 2], [0, 2, 1]])
    assert rg.Scene(both_sides).intersect(upward_ray()).n.tolist() == [[0, 0, 1]]
    hit = rg.Scene(rg.shapes.box()).intersect(random_rays(50))
    assert_array_equal(hit.n, hit.geo_n)


@precisions
def test_a_row_does_not_depend_on_its_batch(dtype):
    scene = rg.Scene(bumpy(rg.shapes.torus(dtype=dtype)))
    scene.add_instance(0, affine(3))
    image = rg.Camera.look_at([2, 1, 2], [0, 0, 0], size=(67, 131), dtype=dtype).rays()
    hit = scene.intersect(image)
    assert hit.p.shape == (67, 131, 3)
    shuffled = np.unravel_index(np.random.default_rng(0).permutation(67 * 131), (67, 131))
    for rows in (shuffled, (30, 60), (slice(None, None, -2), slice(3, None))):
        assert_same_hits(
            scene.intersect(rg.Ray(image.origins[rows], image.directions[rows])), hit, rows
        )
    assert_same_hits(scene.intersect(rg.Ray([2, 1, 2], image.directions.tolist())), hit)


def test_awkward_arrays_just_work():
    mesh, ray = rg.shapes.icosphere(1), random_rays(40, dtype=np.float32)
    expected = rg.Scene(mesh).intersect(ray)
    unaligned = np.frombuffer(b"x" + ray.directions.tobytes(), np.float32, offset=1).reshape(-1, 3)
    for faces in (mesh.faces.astype(np.int64), mesh.faces.astype(">u2"), mesh.faces.tolist()):
        scene = rg.Scene(rg.Mesh(np.asfortranarray(mesh.vertices), faces))
        assert_same_hits(
            scene.intersect(rg.Ray(ray.origins.astype(">f4"), unaligned, tmax=100)), expected
        )


def test_empty_scenes_and_batches():
    for scene in (rg.Scene(), rg.Scene(rg.Mesh([], [])), rg.Scene(rg.Mesh([[0, 0, 0]], []))):
        hit, pullback = rg.vjp(scene.intersect, random_rays(20))
        assert not hit.valid.any()
        assert not pullback(t=1, n=1, uv=1).origins.any()
        assert scene.global_geometry().faces.shape == (0, 3)
    hit = rg.Scene(triangle()).intersect(rg.Ray(np.empty((0, 3)), [0, 0, 1]))
    assert (hit.t.shape, hit.uv.shape) == ((0,), (0, 2))


@pytest.mark.parametrize(
    ("ray", "options", "error", "words"),
    [
        (rg.Ray(np.zeros((4, 2)), np.zeros((4, 3))), {}, ValueError, r"origins.*\[4,2\]"),
        (rg.Ray(np.zeros((4, 3)), np.zeros((5, 3))), {}, ValueError, r"directions has \[5\]"),
        (rg.Ray(np.zeros((4, 3)), [0, 0, 1], np.ones((4, 1))), {}, ValueError, "tmax"),
        (rg.Ray([[0, 0, 0], [1]], [0, 0, 1]), {}, ValueError, "origins"),
        (rg.Ray(None, [0, 0, 1]), {}, ValueError, "origins is required"),
        (rg.Ray([0, 0, 0], "up"), {}, TypeError, "directions"),
        (rg.Ray([0, 0, 1j], [0, 0, 1]), {}, TypeError, "origins.*complex"),
        (rg.Ray([0, 0, 0], [0, 0, 1], tmin=-1), {}, ValueError, "tmin.*negative"),
        (rg.Ray(np.zeros((1,) * 7 + (3,)), [0, 0, 1]), {}, ValueError, "origins has 8 dimensions"),
        (upward_ray(), {"active": [1.0]}, TypeError, "active"),
        (upward_ray(), {"flags": 8}, ValueError, "flags"),
        (([0, 0, 0], [0, 0, 1]), {}, TypeError, "rg.Ray"),
    ],
)
def test_bad_queries_name_the_argument(ray, options, error, words):
    with pytest.raises(error, match=words):
        rg.Scene(triangle()).intersect(ray, **options)
