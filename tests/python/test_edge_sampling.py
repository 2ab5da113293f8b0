"""Edge sampling against derivatives of areas, solid angles and shadows that have closed forms."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from helpers import UTM, affine, translation, triangle, unit
from scipy.spatial import ConvexHull
from scipy.stats import kstest

import raygrad as rg

SIZE = (48, 64)
ORTHOGRAPHIC = {"orthographic": True, "extent": 3.0}


def camera_at(eye=(3, 1.5, 2), target=(0, 0, 0), **options):
    return rg.Camera.look_at(eye, target, size=SIZE, **options)


def to_pixels(camera, points):
    local = (points - camera.pose[:3, 3]) @ np.linalg.inv(camera.pose[:3, :3]).T
    depth = 1 if camera.orthographic else local[..., 2:]
    return local[..., :2] / depth * camera.intrinsics[:2] + camera.intrinsics[2:]


def coverage_jump(scene, samples):
    return scene.shadow_test(samples.ray_n) * 1.0 - scene.shadow_test(samples.ray_p)


def area_rate(scene, camera, tangents, count=40000, **options):
    samples, moved = rg.jvp(scene.sample_primary_edges, camera, count, tangents=tangents, **options)
    return np.sum(samples.weight * coverage_jump(scene, samples) * moved.x_dot_n)


def rate_of(function, step=1e-6):
    return (function(step) - function(-step)) / (2 * step)


def hull_area(camera, points):
    return ConvexHull(to_pixels(camera, points)).volume


def soup(mesh):
    corners = mesh.vertices[mesh.faces].reshape(-1, 3)
    return rg.Mesh(corners, np.arange(len(corners)).reshape(-1, 3))


def fins():
    """Three faces on one edge, all on one side of it as the camera sees them."""
    vertices = [[0, 0, -1], [0, 0, 1], [-0.6, 1, 0], [-0.3, 0.4, 0], [-0.2, 0.1, 0.1]]
    return rg.Mesh(np.array(vertices), [[0, 1, 2], [0, 1, 3], [1, 0, 4]])


def badly_wound(mesh):
    faces = mesh.faces.copy()
    faces[::3] = faces[::3, ::-1]
    return rg.Mesh(mesh.vertices, faces)


CONVEX_IN_VIEW = {
    "triangle": triangle(np.float64),
    "box": rg.shapes.box(1.2, dtype=np.float64),
    "sphere": rg.shapes.icosphere(3, dtype=np.float64),
    "badly wound": badly_wound(rg.shapes.icosphere(1, dtype=np.float64)),
    "soup": soup(rg.shapes.box(1.2, dtype=np.float64)),
    "non-manifold": fins(),
}


@pytest.mark.parametrize("name", CONVEX_IN_VIEW)
def test_rate_of_a_covered_area(name):
    mesh, camera = CONVEX_IN_VIEW[name], camera_at()
    velocity = mesh.vertices + np.sin(3 * mesh.vertices[:, ::-1] + 1)
    expected = rate_of(lambda h: hull_area(camera, mesh.vertices + h * velocity))
    found = area_rate(rg.Scene(mesh), camera, {"vertices": velocity})
    assert found == pytest.approx(expected, rel=2e-3)


@pytest.mark.parametrize("kind", [{}, ORTHOGRAPHIC])
@pytest.mark.parametrize("name", ["pose", "intrinsics", "transforms"])
def test_rate_by_the_camera_and_an_instance(name, kind):
    mesh, placing = rg.shapes.icosphere(1, 0.7, dtype=np.float64), affine(2)
    camera = camera_at(**kind)
    camera = replace(camera, pose=camera.pose @ np.diag([1.1, 0.9, 1.3, 1]))
    values = {"pose": camera.pose, "intrinsics": camera.intrinsics, "transforms": placing[None]}
    tangent = np.array([30.0, 10, 5, -7]) if name == "intrinsics" else affine(5) - np.eye(4)

    def area(h):
        moved = {**values, name: values[name] + h * tangent}
        matrix = moved.pop("transforms")[0]
        return hull_area(replace(camera, **moved), mesh.vertices @ matrix[:3, :3].T + matrix[:3, 3])

    scene = rg.Scene(rg.Mesh(mesh.vertices, mesh.faces, to_world=placing))
    assert area_rate(scene, camera, {name: tangent}) == pytest.approx(rate_of(area), rel=2e-3)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("view", [{"eye": (5, 0.5, 0.5)}, {"eye": (5, 0, 0), **ORTHOGRAPHIC}])
def test_faces_seen_edge_on_count_once(view, dtype):
    """The front and back edges of those faces coincide in the image."""
    box, camera = rg.shapes.box(1.0, dtype=dtype), camera_at(**view)
    velocity = box.vertices * [0, 1, 1] + [0, -0.5, -0.5]  # which keeps it so
    expected = rate_of(lambda h: hull_area(camera, box.vertices + h * velocity.astype(float)))
    assert area_rate(rg.Scene(box), camera, {"vertices": velocity}) == pytest.approx(
        expected, rel=2e-3
    )


def test_each_pixel_of_a_clipped_edge():
    """A half plane that reaches behind the camera, against exact coverage of each pixel."""
    vertices = np.array([[-30, 0.3, -1], [40, -2, -1], [0, 500, -1.0]])
    camera, lift = camera_at((0, 0, 0), (1, 0.1, -0.7)), np.array([0.2, -1, 0.3])
    scene = rg.Scene(rg.Mesh(vertices, [[0, 1, 2]]))
    samples, moved = rg.jvp(scene.sample_primary_edges, camera, 200000, tangents={"vertices": lift})
    terms = samples.weight * coverage_jump(scene, samples) * moved.x_dot_n
    image = np.bincount(samples.pixel, terms, SIZE[0] * SIZE[1]).reshape(SIZE)

    def coverage(h):
        (a, b), rows = (
            to_pixels(camera, vertices[:2] + h * lift),
            np.arange(0.5, SIZE[0] * 400) / 400,
        )
        edge = a[0] + (rows - a[1]) * (b[0] - a[0]) / (b[1] - a[1])
        return np.clip(edge[:, None] - np.arange(SIZE[1]), 0, 1).reshape(SIZE[0], 400, -1).mean(1)

    expected = rate_of(coverage)
    assert np.count_nonzero(expected) > 40
    assert np.allclose(image, expected, atol=5e-3 * np.abs(expected).max())
    pixels = np.floor(to_pixels(camera, samples.edge_point)).astype(int)
    assert np.mean(pixels @ [1, SIZE[1]] == samples.pixel) > 0.9999
    place = to_pixels(camera, samples.edge_point) / SIZE[::-1]
    assert np.allclose(samples.x_dot_n, np.sum(place * samples.normal, axis=1))
    assert samples.pdf == pytest.approx(1 / np.linalg.norm(np.ptp(place, axis=0)), rel=1e-4)


def placed_ball(kind):
    """A scene, and its frame."""
    frame, dtype = affine(3), np.float64 if "UTM" in kind else np.float32
    if kind in ("tiny", "huge"):
        frame[:3] *= 1e-9 if kind == "tiny" else 1e9
    if "UTM" in kind or "far" in kind:
        frame = translation(UTM if "UTM" in kind else [300, -200, 100]) @ frame
    ball = rg.shapes.icosphere(1, dtype=np.float64)
    if "instance" in kind:
        return rg.Scene(rg.Mesh(ball.vertices.astype(dtype), ball.faces, to_world=frame)), frame
    vertices = ball.vertices @ frame[:3, :3].T + frame[:3, 3]
    return rg.Scene(rg.Mesh(vertices.astype(dtype), ball.faces)), frame


@pytest.mark.parametrize("distance", [2, 300])
@pytest.mark.parametrize(
    "kind", ["plain", "tiny", "huge", "far", "UTM", "instance", "far instance", "UTM instance"]
)
def test_the_two_rays_straddle_the_outline(kind, distance):
    scene, frame = placed_ball(kind)
    eye = frame[:3] @ [distance, 0.4 * distance, 0.3 * distance, 1]
    camera = camera_at(eye, frame[:3, 3], fov_y=2.4 / distance, dtype=scene.dtype)
    extent = 4 * np.abs(frame[:3, :3]).max()
    flat = camera_at(eye, frame[:3, 3], dtype=scene.dtype, orthographic=True, extent=extent)
    primary = [scene.sample_primary_edges(view, 5000) for view in (camera, flat)]
    for samples in (*primary, scene.sample_secondary_edges(eye, 20000)):
        assert samples.valid.sum() > 1000
        assert np.abs(coverage_jump(scene, samples))[samples.valid].mean() > 0.995  # but at corners


def test_hidden_edges_add_nothing_and_creases_add_their_jump():
    wall = rg.Mesh(np.array([[1.0, -9, -9], [1, 9, -9], [1, 0, 9]]), [[0, 1, 2]])
    box, camera = rg.shapes.box(1.0, dtype=np.float64), camera_at()
    scene = rg.Scene([box, wall])
    samples = scene.sample_primary_edges(camera, 1000)
    assert samples.valid.all()
    assert not coverage_jump(scene, samples)[samples.global_edge_id < 18].any()

    scene, top = rg.Scene(box), box.vertices[:, 2] > 0
    samples, moved = rg.jvp(
        scene.sample_primary_edges,
        camera,
        40000,
        crease_angle=0.5,
        tangents={"vertices": box.vertices},
    )
    on_top = [scene.intersect(ray).geo_n[:, 2] > 0.5 for ray in (samples.ray_n, samples.ray_p)]
    expected = rate_of(lambda h: hull_area(camera, box.vertices[top] * (1 + h)))
    found = np.sum(samples.weight * (1.0 * on_top[0] - on_top[1]) * moved.x_dot_n)
    assert found == pytest.approx(expected, rel=2e-3)
    assert len(set(samples.global_edge_id)) == 12


def irradiance(corners, point):
    """Lambert's formula, for a polygon of radiance 1 above a point that faces up."""
    a = unit(corners - point)
    b = np.roll(a, -1, axis=0)
    return abs(np.sum(np.arccos(np.sum(a * b, axis=1)) * unit(np.cross(a, b))[:, 2])) / 2


def outline_from(point, corners):
    return corners[ConvexHull((corners - point)[:, :2] / (corners - point)[:, 2:]).vertices]


@pytest.mark.parametrize("moving", ["vertices", "points"])
@pytest.mark.parametrize("name", ["triangle", "box", "soup", "badly wound"])
def test_rate_of_a_shadow(name, moving):
    """Points on a floor, under a white sky and a blocker."""
    mesh = CONVEX_IN_VIEW[name]
    mesh = mesh.with_vertices(mesh.vertices + np.array([0.1, 0.2, 1.7]))
    scene = rg.Scene([mesh, rg.shapes.quad(8.0)])
    scene.set_edge_mask(np.arange(scene.edge_offsets[-1]) < scene.edge_offsets[1])
    points = scene.intersect(rg.Ray([[0, 0, 0.3], [1.5, -1, 0.3]], [0.1, 0.2, -1])).p
    velocity = (mesh.vertices - [0, 0, 2.5]) * (moving == "vertices")
    drift = np.array([0.5, -0.2, 1]) * (moving == "points")
    tangents = {"vertices": np.vstack([velocity, np.zeros((4, 3))]), "points": drift}
    samples, moved = rg.jvp(scene.sample_secondary_edges, points, 50000, tangents=tangents)
    sky = [
        ~scene.shadow_test(ray) * ray.directions[..., 2] for ray in (samples.ray_n, samples.ray_p)
    ]
    found = np.sum(samples.weight * (sky[0] - sky[1]) * moved.x_dot_n, axis=1)
    for point, rate in zip(points, found, strict=True):

        def lit(h, point=point):
            point = point + h * drift
            return np.pi - irradiance(outline_from(point, mesh.vertices + h * velocity), point)

        assert rate == pytest.approx(rate_of(lit), rel=3e-3)


def test_secondary_samples_count_only_where_a_silhouette_is_seen():
    scene, point = rg.Scene([rg.shapes.torus(8, 12), triangle()]), np.float32([2, 0.3, 0.6])
    info, count = scene.edge_info(), 20000
    samples = scene.sample_secondary_edges(point, count)
    ends = np.cumsum(info.length, dtype=float)
    place = (np.arange(count) + 0.5) / count * ends[-1]
    edge = np.searchsorted(ends, place)
    x = info.end[edge] - info.edge[edge] * ((ends[edge] - place) / info.length[edge])[:, None]
    facing = [np.sum(n * (point - info.start), axis=1) > 0 for n in (info.normal0, info.normal1)]
    outline = (info.is_boundary | (facing[0] != facing[1]))[edge]
    expected = outline & scene.visible(point, x)
    assert 0.2 < expected.sum() / outline.sum() < 0.8
    assert np.mean(samples.valid != expected) < 0.002
    assert samples.pdf[samples.valid] == pytest.approx(1 / ends[-1])
    ids, way = samples.global_edge_id[samples.valid], samples.edge_point[samples.valid] - point
    assert np.allclose(
        samples.normal[samples.valid], unit(np.cross(info.edge[ids], way)), atol=1e-4
    )
    rest = ~samples.valid
    assert (samples.global_edge_id[rest] == -1).all()
    for array in (samples.weight, samples.edge_point, samples.x_dot_n, samples.ray_n.directions):
        assert not array[rest].any()


def test_draws_follow_length_times_weight():
    scene, count = rg.Scene(triangle()), 20000
    points, weights = np.broadcast_to(np.float32([0.2, 0.2, 1]), (count, 3)), np.array([3, 0, 1.0])
    samples = scene.sample_secondary_edges(points, 1, 7, weights=weights)
    ids, total = samples.global_edge_id[:, 0], 3 + np.sqrt(2)
    assert np.allclose(samples.pdf[:, 0], weights[ids] / total)
    place = np.where(ids == 0, 3 * samples.edge_t[:, 0], 3 + np.sqrt(2) * samples.edge_t[:, 0])
    assert kstest(place / total, "uniform").pvalue > 0.01
    assert abs(np.corrcoef(place[1:], place[:-1])[0, 1]) < 0.03
    again = scene.sample_secondary_edges(points[:99], 1, 7, weights=weights)
    assert np.array_equal(again.edge_t, samples.edge_t[:99])
    other = scene.sample_secondary_edges(points[:99], 1, 7 + 2**40, weights=weights)
    assert not np.any(other.edge_t == again.edge_t)


def test_pytorch_gets_the_same_gradients():
    mesh, camera = rg.shapes.icosphere(1), camera_at(dtype=np.float32)
    vertices, pose = (torch.tensor(a, requires_grad=True) for a in (mesh.vertices, camera.pose))
    scene = rg.Scene(mesh.with_vertices(vertices))
    samples = scene.sample_primary_edges(replace(camera, pose=pose), 500)
    jump = scene.shadow_test(samples.ray_n).float() - scene.shadow_test(samples.ray_p).float()
    (samples.weight * jump * samples.x_dot_n).sum().backward()
    _, pullback = rg.vjp(rg.Scene(mesh).sample_primary_edges, camera, 500)
    expected = pullback(x_dot_n=(samples.weight * jump).numpy())
    assert np.abs(expected.vertices).max() > 1
    assert np.array_equal(vertices.grad, expected.vertices)
    assert np.array_equal(pose.grad, expected.pose)


def test_nothing_to_sample():
    scene, camera = rg.Scene(triangle()), camera_at()
    assert scene.sample_primary_edges(camera, 0).pixel.shape == (0,)
    assert scene.sample_secondary_edges(np.ones((2, 5, 3)), 0).normal.shape == (2, 5, 0, 3)
    assert scene.sample_secondary_edges(np.ones((0, 3)), 4).valid.shape == (0, 4)
    points = [[0.2, 0.2, 1], [0.2, 0.2, 1], [np.nan, 0, 0], [np.inf, 0, 0], [0.5, 0, 0]]
    samples = scene.sample_secondary_edges(points, 50, active=[True, False, True, True, True])
    assert samples.valid.any(axis=1).tolist() == [True, False, False, False, True]
    assert not (samples.global_edge_id[4] == 0).any()  # the edge that the point lies on
    assert np.isfinite(samples.weight).all()
    away = scene.sample_primary_edges(camera_at(target=(6, 3, 4)), 9)
    scene.set_edge_mask([False] * 3)
    for samples in (away, *(s.sample_primary_edges(camera, 9) for s in (scene, rg.Scene()))):
        assert (samples.pixel == -1).all()
        assert not samples.valid.any()
        assert not samples.weight.any()
    assert not rg.Scene().sample_secondary_edges([0, 0, 0], 9).valid.any()


def test_bad_arguments():
    scene, camera = rg.Scene(triangle()), camera_at()
    for options, words in [
        ({"count": -1}, "count must be a whole number"),
        ({"seed": 0.5}, "seed must be a whole number"),
        ({"crease_angle": 30}, "crease_angle must be from 0 to pi"),
        ({"weights": [1, 1]}, "an entry for each of the 3 edges"),
        ({"weights": [1, np.nan, 1]}, r"weights\[1\] is"),
        ({"weights": [1, 1, -1]}, r"weights\[2\] is -1"),
    ]:
        with pytest.raises(ValueError, match=words):
            scene.sample_primary_edges(camera, **{"count": 4, **options})
    with pytest.raises(ValueError, match="one camera at a time"):
        scene.sample_primary_edges(rg.Camera.stack([camera, camera]), 4)
    with pytest.raises(ValueError, match="with distortion"):
        scene.sample_primary_edges(replace(camera, distortion=[0.1, 0, 0, 0, 0]), 4)
    with pytest.raises(TypeError, match=r"camera must be an rg\.Camera"):
        scene.sample_primary_edges(camera.pose, 4)
    with pytest.raises(ValueError, match=r"points times count must be under 2\^31"):
        scene.sample_secondary_edges(np.ones((4, 3)), 2**30)
