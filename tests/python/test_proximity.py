import numpy as np
import pytest
import torch
from helpers import UTM, bumpy, translation, triangle
from nearness import (
    assorted_scene,
    points_around,
    solid_angles,
    triangle_distances,
    with_holes,
    world_corners,
)

import raygrad as rg

PRECISIONS = pytest.mark.parametrize("dtype", [np.float32, np.float64])


def test_each_region_of_a_triangle():
    points = [[0.25, 0.25, 2], [-1, -1, 0], [3, -1, 0], [0.5, -2, 0], [1, 1, 0], [-3, 0.5, 4]]
    found = rg.Scene([triangle()]).closest_point(points)
    expected = [[0.25, 0.25, 0], [0, 0, 0], [1, 0, 0], [0.5, 0, 0], [0.5, 0.5, 0], [0, 0.5, 0]]
    assert found.point.tolist() == expected
    assert found.dist2.tolist() == [4, 2, 5, 4, 0.5, 25]
    assert found.barycentric[:, 1:].tolist() == [point[:2] for point in expected]
    assert found.inside is None


@PRECISIONS
def test_closest_points_match_brute_force(dtype):
    scene, points = assorted_scene(dtype), points_around(600, dtype)
    corners = world_corners(scene)
    found = scene.closest_point(points)
    distances = triangle_distances(points.astype(np.float64), corners)
    np.testing.assert_allclose(found.distance, distances.min(axis=1), rtol=1e-6, atol=1e-6)
    own = distances[np.arange(600), found.global_prim_id]
    tolerance = 8 * np.finfo(dtype).eps
    np.testing.assert_allclose(found.distance, own, rtol=tolerance, atol=tolerance)
    assert (found.barycentric >= 0).all()
    blend = np.einsum("pk,pkc->pc", found.barycentric, corners[found.global_prim_id])
    np.testing.assert_allclose(found.point, blend, atol=4 * tolerance)
    assert (scene.face_offsets[found.shape_id] + found.prim_id == found.global_prim_id).all()


def test_map_coordinates_keep_their_millimeters():
    points = points_around(300)
    near = assorted_scene(np.float64).signed_distance(points)
    far = assorted_scene(np.float64, UTM).signed_distance(points + UTM)
    np.testing.assert_allclose(far.distance, near.distance, atol=1e-5, rtol=1e-6)


@PRECISIONS
def test_slivers_and_faces_without_area(dtype):
    random = np.random.default_rng(3)
    a, b = random.uniform(-1, 1, (2, 300, 3))
    widths = np.repeat([1e-3, 1e-5, 1e-7, 1e-12, 0], 60)[:, None]
    c = a + random.uniform(-1, 2, (300, 1)) * (b - a) + widths * random.normal(size=(300, 3))
    c[-20:], b[-10:] = a[-20:], a[-10:]
    corners = np.stack([a, b, c], axis=1).astype(dtype)
    scene = rg.Scene()
    for face in corners:
        scene.add_mesh(rg.Mesh(face, [[0, 1, 2]]))
    shapes = np.arange(3000) % 300
    on_faces = np.einsum("pk,pkc->pc", random.dirichlet([1, 1, 1], 3000), corners[shapes])
    points = on_faces + random.normal(size=(3000, 3)) * 10.0 ** random.uniform(-6, 0, (3000, 1))
    points = points.astype(dtype)
    exact = triangle_distances(points.astype(np.longdouble), corners.astype(np.longdouble))
    found = scene.closest_point(points, shapes=shapes)
    assert (found.shape_id == shapes).all()
    tolerance = 1e-6 if dtype == np.float32 else 1e-11
    assert abs(found.distance - exact[np.arange(3000), shapes]).max() < tolerance


def test_ties_go_to_the_first_face():
    twice = rg.Scene([triangle(), triangle()])
    assert (twice.closest_point(points_around(100)).shape_id == 0).all()


@pytest.mark.parametrize("power", [-40, 40])
def test_scaling_by_a_power_of_two_changes_no_id(power):
    mesh, points = with_holes(bumpy(rg.shapes.icosphere(2)), 0.1), points_around(300, np.float32)
    scale = np.float32(2.0**power)
    plain = rg.Scene([mesh]).signed_distance(points)
    scaled = rg.Scene([mesh.with_vertices(mesh.vertices * scale)]).signed_distance(points * scale)
    assert (scaled.prim_id == plain.prim_id).all()
    assert (scaled.distance == plain.distance * scale).all()


def test_max_distance_drops_exactly_the_farther_points():
    scene, points = assorted_scene(np.float32), points_around(500)
    every, near = scene.closest_point(points), scene.closest_point(points, max_distance=0.3)
    assert 0 < near.valid.sum() < 500
    assert (near.global_prim_id == np.where(every.distance < 0.3, every.global_prim_id, -1)).all()
    with pytest.raises(ValueError, match="max_distance must be positive"):
        scene.closest_point(points, max_distance=0)


def test_inert_rows_and_empty_scenes():
    points = np.float32([[np.nan, 0, 0], [0, np.inf, 0], [1e30, 0, 0], [0, 0, 1], [0, 0, 1]])
    active = [True, True, True, False, True]
    scene = rg.Scene([triangle()])
    found, pullback = rg.vjp(scene.signed_distance, points, active)
    assert found.distance.tolist() == [np.inf] * 4 + [1]
    assert found.global_prim_id.tolist() == [-1] * 4 + [0]
    assert not found.point[:4].any()
    gradients = pullback(distance=[np.nan] * 4 + [1])
    assert gradients.points.tolist() == [[0, 0, 0]] * 4 + [[0, 0, 1]]
    assert np.isfinite(gradients.vertices).all()
    assert not scene.winding_number(points, active)[:4].any()
    assert not rg.Scene().signed_distance(points).valid.any()
    assert not rg.Scene().winding_number(points).any()


@PRECISIONS
def test_winding_numbers_are_the_sum_of_solid_angles(dtype):
    scene, points = assorted_scene(dtype), points_around(500, dtype)
    scene.add_mesh(with_holes(rg.shapes.torus(24, 12), 0.3))
    expected = solid_angles(points, world_corners(scene))
    assert expected.min() < -0.5 < 0.5 < expected.max()
    tolerance = 2e-5 if dtype == np.float32 else 1e-12
    np.testing.assert_allclose(scene.winding_number(points), expected, atol=tolerance)
    assert (scene.signed_distance(points).inside == (expected > 0.5)).all()


@PRECISIONS
@pytest.mark.parametrize("open_faces", [0, 1, 3])
def test_points_straight_below_corners_and_edges(dtype, open_faces):
    box = rg.shapes.box((2.0, 2.0, 2.0))
    steps = np.arange(-1.5, 2, 0.5)
    points = np.stack(np.meshgrid(steps, steps, [-2, -0.5, 0, 2]), axis=-1).reshape(-1, 3)
    points = points[abs(points).max(axis=1) != 1]
    for first in range(0, 12, 2):
        faces = np.roll(box.faces, first, axis=0)[open_faces:]
        scene = rg.Scene([rg.Mesh(box.vertices.astype(dtype), faces)])
        expected = solid_angles(points, world_corners(scene))
        np.testing.assert_allclose(scene.winding_number(points), expected, atol=1e-6)


def soup_of(corners):
    return rg.Mesh(corners.reshape(-1, 3), np.arange(3 * len(corners)).reshape(-1, 3))


@pytest.mark.parametrize("crack", [0, 1e-10])
def test_an_open_soup_keeps_its_float64_digits(crack):
    sphere = with_holes(rg.shapes.icosphere(2), 0.1)
    corners = sphere.vertices[sphere.faces].astype(np.float64) + 3
    corners += crack * np.random.default_rng(0).normal(size=corners.shape)
    scene, points = rg.Scene([triangle(), soup_of(corners)]), points_around(200) + 3
    expected = solid_angles(points, world_corners(scene))
    np.testing.assert_allclose(scene.winding_number(points), expected, rtol=0, atol=1e-13)
    confined = scene.winding_number(points, shapes=1)
    np.testing.assert_allclose(confined, solid_angles(points, corners), rtol=0, atol=1e-13)


def test_a_confined_winding_number_has_its_own_shapes_gradient():
    meshes = [with_holes(rg.shapes.icosphere(1), 0.1 * seed, seed) for seed in range(3)]
    points, shapes = points_around(30, np.float32), np.arange(30) % 4
    shapes[shapes == 3] = 10**6
    together = rg.vjp(rg.Scene(meshes).winding_number, points, shapes < 3, shapes=shapes)[1](1.0)
    assert not together.points[3::4].any()
    for shape, mesh in enumerate(meshes):
        alone = rg.vjp(rg.Scene(mesh).winding_number, points[shape::4])[1](1.0)
        np.testing.assert_allclose(together.points[shape::4], alone.points, atol=1e-6)
        np.testing.assert_allclose(
            together.vertices.reshape(3, -1, 3)[shape], alone.vertices, atol=1e-6
        )


@PRECISIONS
def test_closed_meshes_give_whole_numbers_even_as_soups(dtype):
    sphere = rg.shapes.icosphere(3)
    soup = soup_of(sphere.vertices[sphere.faces].astype(dtype))
    points = points_around(2000, np.float32)
    points = points[abs(np.linalg.norm(points, axis=1) - 1) > 0.01]
    for mesh in (sphere, soup):
        assert (
            rg.Scene([mesh]).winding_number(points) == (np.linalg.norm(points, axis=1) < 1)
        ).all()


def scattered_triangles():
    random = np.random.default_rng(0)
    corners = random.uniform(-1, 1, (3000, 1, 3)) + random.normal(0, 0.05, (3000, 3, 3))
    return rg.Mesh(corners.reshape(-1, 3), np.arange(9000).reshape(-1, 3))


@pytest.mark.parametrize(
    "make",
    [
        lambda: with_holes(rg.shapes.icosphere(5), 0.3),
        lambda: rg.shapes.grid(300, 300),
        scattered_triangles,
    ],
)
def test_estimates_keep_their_stated_error(make):
    scene, points = rg.Scene([make()]), points_around(2000) * 0.6
    exact = scene.winding_number(points)
    assert 0 < abs(scene.winding_number(points, exact=False) - exact).max() < 0.005
    assert (scene.signed_distance(points).inside == (exact > 0.5)).all()


def test_signed_distance_to_a_box():
    points = points_around(1000)
    beyond = abs(points) - [1, 0.5, 0.75]
    expected = np.linalg.norm(np.maximum(beyond, 0), axis=1) + np.minimum(beyond.max(axis=1), 0)
    found = rg.Scene([rg.shapes.box((2.0, 1.0, 1.5))]).signed_distance(points)
    np.testing.assert_allclose(found.distance, expected, rtol=1e-6, atol=1e-6)


def test_on_the_surface_the_gradient_is_the_normal():
    scene = rg.Scene([bumpy(rg.shapes.icosphere(2))])
    hit = scene.intersect(rg.Ray([0, 0, 0], points_around(200)))
    _, pullback = rg.vjp(scene.signed_distance, hit.p)
    np.testing.assert_allclose(pullback(distance=1.0).points, hit.geo_n, atol=1e-5)


@pytest.mark.parametrize(("dtype", "shift"), [(np.float32, 100), (np.float64, UTM)])
@pytest.mark.parametrize("placed", [False, True])
def test_samples_of_a_distant_surface_have_its_normals(dtype, shift, placed):
    sphere, shift = rg.shapes.icosphere(2), np.broadcast_to(shift, 3)
    vertices, to_world = sphere.vertices + shift, None
    if placed:
        vertices, to_world = sphere.vertices, translation(shift)
    scene = rg.Scene(rg.Mesh(vertices.astype(dtype), sphere.faces, to_world=to_world))
    pullback = rg.vjp(scene.signed_distance, world_corners(scene).mean(axis=1))[1]
    normals = scene.global_geometry().face_normal
    np.testing.assert_allclose(pullback(distance=1.0).points, normals, atol=1e-3)


def test_shapes_make_a_scene_a_batch():
    meshes = [with_holes(bumpy(rg.shapes.icosphere(2), seed), 0.1 * seed) for seed in range(3)]
    points, shapes = points_around(300, np.float32), np.arange(300) % 3
    for dynamic in (False, True):
        scene = rg.Scene()
        for mesh in meshes:
            scene.add_mesh(mesh, dynamic=dynamic)
        found = scene.signed_distance(points, shapes=shapes)
        windings = scene.winding_number(points, shapes=shapes)
        for shape, mesh in enumerate(meshes):
            alone = rg.Scene([mesh])
            assert (
                found.distance[shape::3] == alone.signed_distance(points[shape::3]).distance
            ).all()
            assert (windings[shape::3] == alone.winding_number(points[shape::3])).all()
    with pytest.raises(ValueError, match=r"shapes\[0\].*out of range"):
        scene.closest_point(points[:1], shapes=[3])


def test_queries_follow_updates():
    mesh, points = with_holes(rg.shapes.icosphere(2), 0.2), points_around(200)
    scene = rg.Scene([mesh])
    scene.signed_distance(points)
    scene.update_mesh_vertices(0, bumpy(mesh).vertices)
    scene.set_mesh_transform(0, translation((0.5, 0, 0)))
    scene.add_mesh(triangle())
    corners = world_corners(scene)
    np.testing.assert_allclose(
        scene.winding_number(points), solid_angles(points, corners), atol=1e-5
    )
    expected = triangle_distances(points, corners).min(axis=1)
    np.testing.assert_allclose(scene.closest_point(points).distance, expected, rtol=1e-5, atol=1e-6)


def test_pytorch_gradients():
    mesh = with_holes(bumpy(rg.shapes.icosphere(1)), 0.2)
    vertices = torch.tensor(mesh.vertices, dtype=torch.float64, requires_grad=True)
    points = torch.tensor(points_around(12)[1:10], requires_grad=True)

    def measure(vertices, points):
        scene = rg.Scene([mesh.with_vertices(vertices)])
        found = scene.signed_distance(points)
        return found.distance, found.dist2, found.point, scene.winding_number(points)

    assert torch.autograd.gradcheck(measure, (vertices, points))
