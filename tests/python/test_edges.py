import itertools
from collections import defaultdict

import numpy as np
import pytest
import torch
from helpers import UTM, bumpy, triangle, unit
from nearness import assorted_scene, norm, points_around, segment_distances, world_corners

import raygrad as rg


def soup_of(mesh):
    count = mesh.faces.size
    return mesh.vertices[mesh.faces].reshape(-1, 3), np.arange(count).reshape(-1, 3)


def ends_of(scene):
    vertices, edges = scene.global_geometry().vertices.astype(np.float64), scene.edge_topology()
    return vertices[edges.v0], vertices[edges.v1]


@pytest.mark.parametrize("seed", range(4))
def test_topology_of_random_faces(seed):
    random = np.random.default_rng(seed)
    faces = random.integers(0, 12, (40, 3))
    around = defaultdict(set)
    for face, corners in enumerate(faces.tolist()):
        for pair in itertools.combinations(sorted(set(corners)), 2):
            around[pair].add(face)
    expected = [
        (*ends, *pair)
        for ends, own in sorted(around.items())
        for pair in list(itertools.combinations(sorted(own), 2)) or [(*own, -1)]
    ]
    scene = rg.Scene([triangle(), rg.Mesh(random.random((12, 3)), faces)])
    local, packed = scene.edge_topology(global_ids=False), scene.edge_topology()
    assert list(zip(local.v0, local.v1, local.face0, local.face1, strict=True))[3:] == expected
    assert scene.edge_offsets.tolist() == [0, 3, 3 + len(expected)]
    assert (packed.v0[3:] == local.v0[3:] + 3).all()
    assert (packed.face1[3:] == np.where(local.face1[3:] < 0, -1, local.face1[3:] + 1)).all()
    corners = np.stack([local.v0, local.v1, local.opposite0], axis=1)[3:]
    assert (np.sort(corners) == np.sort(faces[local.face0[3:]])).all()


def test_adjacency_goes_both_ways():
    scene = assorted_scene(np.float32)
    faces, edges = scene.global_geometry().faces, scene.edge_topology()
    ids = scene.triangle_edge_indices(np.arange(len(faces)))
    assert (edges.v0[ids] + edges.v1[ids] + faces == faces.sum(axis=1, keepdims=True)).all()
    assert (scene.edge_adjacent_faces(ids) == np.arange(len(faces))[:, None, None]).any(-1).all()
    assert (scene.triangle_edge_indices([-1, len(faces)]) == -1).all()
    assert (scene.edge_adjacent_faces([-5, len(edges.v0)]) == -1).all()
    last = scene.triangle_edge_indices(len(faces) - 1, global_ids=False)
    assert (last + scene.edge_offsets[3] == ids[-1]).all()


def test_edge_info_is_the_world_geometry():
    scene = assorted_scene(np.float64)
    info, edges, corners = scene.edge_info(), scene.edge_topology(), world_corners(scene)
    start, end = ends_of(scene)
    normals = unit(np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]))
    normals = np.vstack([normals, [0, 0, 0]])
    for found, expected in [
        (info.start, start),
        (info.end, end),
        (info.edge, end - start),
        (info.length, norm(end - start)),
        (info.normal0, normals[edges.face0]),
        (info.normal1, normals[edges.face1]),
        (info.opposite, scene.global_geometry().vertices[edges.opposite0]),
    ]:
        np.testing.assert_allclose(found, expected, atol=1e-13)
    assert (info.is_boundary == (edges.face1 < 0)).all()
    assert info.is_boundary.sum() == 2 * 18
    assert (scene.edge_offsets[info.shape_id] + info.edge_id == info.global_edge_id).all()


def test_welding_gives_a_soup_its_edges():
    sphere = rg.shapes.icosphere(2)
    vertices, faces = soup_of(sphere)
    vertices = np.where(np.arange(len(vertices))[:, None] % 2, vertices, -(0 - vertices))  # -0.0
    assert rg.Scene([rg.Mesh(vertices, faces)]).edge_info().is_boundary.sum() == 960
    for mesh in (rg.Mesh(vertices, faces, weld_edges=True), rg.mesh.weld(rg.Mesh(vertices, faces))):
        info = rg.Scene([mesh]).edge_info()
        assert not info.is_boundary.any()
        assert sorted(info.length) == sorted(rg.Scene([sphere]).edge_info().length)


def test_a_mesh_can_do_without_edges():
    scene = rg.Scene([triangle(edges_enabled=False), rg.shapes.box()])
    assert scene.edge_offsets.tolist() == [0, 0, 18]
    assert (scene.nearest_edge(points_around(50)).shape_id == 1).all()
    assert (scene.triangle_edge_indices(0) == -1).all()


def test_too_many_pairs_of_faces_are_refused():
    faces = np.stack(np.broadcast_arrays(0, 1, np.arange(2, 30002)), axis=1)
    scene = rg.Scene([rg.Mesh(np.random.default_rng(0).random((30002, 3)), faces)])
    with pytest.raises(ValueError, match="non-manifold"):
        scene.edge_topology()


def test_packed_topology():
    faces = [[0, 1, 2], [3, 4, 5], [5, 4, 6]]
    assert rg.mesh.build_edge_topology(faces, [0, 1, 1, 3]).mesh_edge_offsets.tolist() == [
        0,
        3,
        3,
        8,
    ]
    with pytest.raises(ValueError, match="offsets must start at 0 and end at 3"):
        rg.mesh.build_edge_topology(faces, [0, 2])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("k", [1, 5, 17, 70])
def test_nearest_edges_match_brute_force(dtype, k):
    scene, points = assorted_scene(dtype), points_around(300, dtype)
    start, end = ends_of(scene)
    distances = segment_distances(points.astype(np.float64), start, end)
    found = scene.nearest_edges(points, k)
    np.testing.assert_allclose(found.distance, np.sort(distances)[:, :k], rtol=1e-6, atol=1e-6)
    ids, tolerance = found.global_edge_id, 8 * np.finfo(dtype).eps
    own = np.take_along_axis(distances, ids, axis=1)
    np.testing.assert_allclose(found.distance, own, rtol=tolerance, atol=tolerance)
    assert (np.diff(np.sort(ids)) > 0).all()
    on_edge = start[ids] + found.edge_t[..., None] * (end - start)[ids]
    np.testing.assert_allclose(found.edge_point, on_edge, atol=2 * tolerance)
    assert (scene.nearest_edge(points).global_edge_id == ids[:, 0]).all()


@pytest.mark.parametrize("tmax", [None, 0.0, 0.7])
def test_rays_match_a_search_along_them(tmax):
    scene, origins = assorted_scene(np.float64), points_around(40)[np.arange(40) % 10 > 0]
    directions = np.random.default_rng(1).normal(size=origins.shape)
    start, end = ends_of(scene)
    found = scene.nearest_edge(rg.Ray(origins, directions, tmax=tmax))

    def distances(t):
        offset, edge = origins[:, None] + t[..., None] * directions[:, None] - start, end - start
        along = np.clip((offset * edge).sum(-1) / (edge * edge).sum(-1), 0, 1)
        return norm(offset - along[..., None] * edge)

    low = np.zeros((len(origins), len(start)))
    high = low + (50 if tmax is None else tmax)
    for _ in range(60):  # the distance is convex in t
        left, right = (2 * low + high) / 3, (low + 2 * high) / 3
        falls = distances(left) > distances(right)
        low, high = np.where(falls, left, low), np.where(falls, high, right)
    np.testing.assert_allclose(found.distance, distances(low).min(axis=1), atol=1e-6)
    np.testing.assert_allclose(found.point, origins + found.ray_t[:, None] * directions, atol=1e-12)
    np.testing.assert_allclose(norm(found.point - found.edge_point), found.distance, atol=1e-12)


def test_a_parallel_ray_takes_its_first_closest_point():
    rays = rg.Ray([[-2, -1, 0], [3, -1, 0], [0.5, -1, 0]], [[2, 0, 0], [-1, 0, 0], [1, 0, 0]])
    found = rg.Scene([triangle()]).nearest_edge(rays)
    assert found.edge_id.tolist() == [0, 0, 0]
    assert found.ray_t.tolist() == [1, 2, 0]
    assert found.edge_t.tolist() == [0, 1, 0.5]


def test_an_edge_without_length_is_a_point():
    scene = rg.Scene([rg.Mesh([[1, 0, 0], [1, 0, 0], [5, 0, 0]], [[0, 1, 2]])])
    found, pullback = rg.vjp(scene.nearest_edge, np.zeros(3))
    assert (found.distance, found.edge_id, found.edge_t) == (1, 0, 0)
    assert pullback(distance=1.0, edge_t=1.0).vertices.tolist() == [[1, 0, 0], [0, 0, 0], [0, 0, 0]]


def test_map_coordinates_keep_their_millimeters():
    points = points_around(200)
    near = assorted_scene(np.float64).nearest_edge(points)
    far = assorted_scene(np.float64, UTM).nearest_edge(points + UTM)
    np.testing.assert_allclose(far.distance, near.distance, atol=1e-5, rtol=1e-6)


@pytest.mark.parametrize("k", [5, 40])
def test_spare_slots_and_bad_rows_are_inert(k):
    found = rg.Scene([triangle()]).nearest_edges([[0, 0, 1], [np.nan, 0, 0]], k)
    assert found.global_edge_id.tolist() == [[0, 1, 2] + [-1] * (k - 3), [-1] * k]
    assert (found.valid == np.isfinite(found.distance)).all()
    assert not found.edge_point[~found.valid].any()
    assert not rg.Scene([triangle()]).nearest_edge(rg.Ray([0, 0, 1], [0, 0, 0])).valid
    with pytest.raises(ValueError, match="k must be"):
        rg.Scene([triangle()]).nearest_edges([0, 0, 1], 0)


def test_masks_hide_edges_and_outlast_changes():
    scene, points = assorted_scene(np.float32), points_around(200)
    mask = np.random.default_rng(0).random(scene.edge_offsets[-1]) < 0.1
    version = scene.edge_version
    scene.set_edge_mask(mask)
    assert scene.edge_version > version

    def check(mask):
        assert (scene.edge_mask() == mask).all()
        expected = segment_distances(points, *ends_of(scene))[:, mask].min(axis=1)
        np.testing.assert_allclose(
            scene.nearest_edge(points).distance, expected, rtol=1e-5, atol=1e-6
        )

    check(mask)
    scene.update_mesh_vertices(0, bumpy(rg.shapes.icosphere(2), 5).vertices)
    check(mask)
    rg.vjp(scene.nearest_edge, points)  # after which adding a shape makes a new C scene
    scene.add_mesh(triangle())
    check(np.r_[mask, [True] * 3])
    scene.set_edge_mask(np.zeros(len(mask) + 3, bool))
    assert not scene.nearest_edges(points, 3).valid.any()
    scene.set_edge_mask(np.ones(len(mask) + 3, bool))
    check(np.ones(len(mask) + 3, bool))
    with pytest.raises(ValueError, match="mask must have shape"):
        scene.set_edge_mask(mask)


def test_pytorch_gradients():
    mesh = bumpy(rg.shapes.icosphere(0))
    inputs = (mesh.vertices, points_around(6)[1:], points_around(6, seed=1)[1:])
    tensors = [torch.tensor(a, dtype=torch.float64, requires_grad=True) for a in inputs]

    def measure(vertices, points, directions):
        scene = rg.Scene([mesh.with_vertices(vertices)])
        near, passed = (
            scene.nearest_edges(points, 3),
            scene.nearest_edge(rg.Ray(points, directions)),
        )
        return (
            near.distance,
            near.edge_point,
            passed.distance,
            passed.point,
            scene.edge_info().normal1,
        )

    assert torch.autograd.gradcheck(measure, tensors)
