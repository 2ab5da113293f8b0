"""Mixed scenes against closed forms and plain loops. test_mixed.c has the C functions."""

import numpy as np
import pytest
import torch
from discs import facing_discs, random_surfels, reference_hits, reference_weights
from helpers import FIELDS, assert_same_hits, random_rays, triangle
from helpers import reference_hits as mesh_hits
from numpy.testing import assert_allclose, assert_array_equal

import raygrad as rg

# Half a unit a step, so that t is twice the distance.
UP = rg.Ray([0.25, 0.25, -1], [0, 0, 0.5])


def floor(height, dtype=np.float32):
    return triangle(dtype).with_vertices(triangle(dtype).vertices + np.array([0, 0, height], dtype))


def ceiling(height, side=8, dtype=np.float32):
    """Solid above the height, within a cube around the origin."""
    values = np.broadcast_to(height - np.array([-side / 2, side / 2]), (2, 2, 2))
    return rg.SdfGrid(values.astype(dtype), scale=(side,) * 3)


def stack(mesh, grid, disc, dtype=np.float32, **options):
    grids = rg.MixedGrid(ceiling(grid, dtype=dtype), exact=True, **options)
    return rg.MixedScene(floor(mesh, dtype), grids, facing_discs([3, disc], 0.5, dtype))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    ("heights", "ids", "barycentric", "normal", "uv"),
    [
        ((0, 1, 2), (0, 0, 0), (0.5, 0.25, 0.25), 1, 0),
        ((1, 0, 2), (1, 0, 1), 0, -1, 0),
        ((2, 1, 0), (2, 1, 3), 0, -1, 0.25),
        ((0, 0, 0), (0, 0, 0), (0.5, 0.25, 0.25), 1, 0),
        ((1, 0, 0), (1, 0, 1), 0, -1, 0),
    ],
)
def test_the_nearest_part_wins_and_ties_go_in_order(heights, ids, barycentric, normal, uv, dtype):
    hit = stack(*heights, dtype).intersect(UP)
    assert (hit.t, hit.valid, hit.t.dtype) == (2, True, dtype)
    assert (hit.shape_id, hit.prim_id, hit.global_prim_id) == ids
    assert_array_equal(hit.p, [0.25, 0.25, 0])
    assert_array_equal(hit.barycentric, barycentric)
    assert_array_equal([hit.n, hit.geo_n], [[0, 0, normal]] * 2)
    assert_array_equal(hit.uv, uv)


def test_limits_count_lengths_of_the_direction_for_every_part():
    scene = stack(0, 1, 2)
    for tmin, tmax, t in [(3, 9, 4), (3, 3.9, np.inf), (4.1, 9, 6), (6, 8, np.inf), (6, 9, 8)]:
        ray = rg.Ray(UP.origins, UP.directions, tmax, tmin)
        assert scene.intersect(ray).t == t
        assert scene.shadow_test(ray) == (t < np.inf)


def test_transmittance_multiplies_clouds_and_stops_at_solids():
    ray, clouds = (
        rg.Ray([0, 0, -1], [0, 0, 1]),
        [facing_discs([0, 1], 0.5), facing_discs([2], 0.25)],
    )
    assert rg.MixedScene(grids=ceiling(1), clouds=clouds).transmittance(ray) == 0.25 * 0.75
    solid = rg.MixedScene(grids=rg.MixedGrid(ceiling(1), opaque=True), clouds=clouds)
    assert_array_equal(solid.transmittance(ray, [True, False]), [0, 1])
    assert solid.transmittance(rg.Ray(ray.origins, ray.directions, tmax=1.5)) == 0.5
    assert rg.MixedScene(floor(3), clouds=clouds).transmittance(ray) == 0
    assert rg.MixedScene(clouds=clouds).transmittance(ray, truncated=True) == (0.1875, False)
    cut = facing_discs([0, 1], 0.5, options=rg.SurfelOptions(max_candidate_hits=1))
    assert rg.MixedScene(clouds=[cut, *clouds]).transmittance(ray, truncated=True) == (
        0.09375,
        True,
    )


def tilted_planes(seed, count):
    """Grids that hold linear fields, so that their surfaces are planes within their boxes."""
    random = np.random.default_rng(seed)
    normals, centers = random.normal(size=(count, 3)), random.uniform(-0.8, 0.8, (count, 3))
    corners = np.stack(np.meshgrid(*[[-0.5, 0.5]] * 3, indexing="ij"), axis=-1)
    return normals, centers, np.einsum("xyzk,gk->gxyz", corners, normals)


def crowd():
    meshes = [rg.shapes.icosphere(1, 0.5, dtype="f8"), floor(0.7, np.float64)]
    normals, centers, values = tilted_planes(0, 3)
    grids = [rg.SdfGrid(values[:2], centers[:2]), rg.SdfGrid(values[2], centers[2])]
    clouds = [rg.SurfelCloud(**random_surfels(count, count, size=0.1)) for count in (20, 0, 30)]
    scene = rg.MixedScene(meshes, [rg.MixedGrid(grid, exact=True) for grid in grids], clouds)
    return scene, normals, centers


def test_a_crowd_matches_plain_loops():
    (scene, normals, centers), ray = crowd(), random_rays(300)
    geometry = scene.meshes.global_geometry()
    assert_array_equal(scene.prim_offsets, [0, 80, 81, 82, 83, 84, 104, 104, 134])
    assert len(scene) == 8
    distances, rows = np.full((300, 134), np.inf), np.arange(300)
    t, face, _ = mesh_hits(geometry.vertices, geometry.faces, ray)
    distances[rows, face] = t
    light = np.isinf(t) * 1.0
    for k, (normal, center) in enumerate(zip(normals, centers, strict=True)):
        t = (center - ray.origins) @ normal / (ray.directions @ normal)
        inside = abs(ray.origins + t[:, None] * ray.directions - center).max(axis=1) < 0.5
        distances[:, 81 + k] = np.where(inside & (t > 0), t, np.inf)
    for cloud, first in zip(scene.clouds, (84, 104, 104), strict=True):
        for row in rows:
            hits = reference_hits(cloud, ray.origins[row], ray.directions[row])
            distances[row, first + hits["surfel_id"]] = hits["t"]
            light[row] *= reference_weights(hits["alpha"], cloud.options)[1]

    hit, nearest = scene.intersect(ray), distances.min(axis=1)
    assert set(hit.shape_id) == {-1, 0, 1, 2, 3, 4, 5, 7}
    assert_allclose(hit.t, nearest, rtol=1e-10)
    assert_array_equal(hit.global_prim_id, np.where(nearest < np.inf, distances.argmin(axis=1), -1))
    won = hit.valid
    assert_array_equal(
        (scene.prim_offsets[hit.shape_id] + hit.prim_id)[won], hit.global_prim_id[won]
    )
    assert_array_equal(scene.shadow_test(ray), nearest < np.inf)
    assert_array_equal(scene.visible(ray.origins, ray.origins + ray.directions), nearest > 1)
    assert_allclose(scene.transmittance(ray), light, atol=1e-12)


@pytest.mark.parametrize("flags", range(8))
def test_flags_choose_the_fields(flags):
    scene, ray = crowd()[0], random_rays(100)
    some, every = scene.intersect(ray, flags=rg.RayFlags(flags)), scene.intersect(ray)
    plain = scene.meshes.intersect(ray, flags=rg.RayFlags(flags))
    for name in FIELDS:
        expected = None if getattr(plain, name) is None else getattr(every, name)
        assert_array_equal(getattr(some, name), expected)


def test_meshes_alone_are_a_plain_scene_and_nothing_is_empty():
    plain, ray = rg.Scene(rg.shapes.torus()), random_rays(100)
    hit = rg.MixedScene(plain).intersect(ray)
    assert_same_hits(hit, plain.intersect(ray))
    assert plain.shadow_test(plain.spawn(hit, hit.n)).shape == (100,)
    assert not rg.MixedScene().intersect(ray).valid.any()
    assert (rg.MixedScene().transmittance(ray) == 1).all()
    assert crowd()[0].intersect(random_rays(0)).p.shape == (0, 3)


def test_inert_rows():
    scene = stack(2, 0, 1, opaque=True)
    origins, directions = np.tile([[[0.25, 0.25, -1]], [[0, 0, 1]]], (1, 5, 1))
    origins[0, 0], directions[1], directions[2, 0] = np.nan, 0, np.inf
    ray, active = rg.Ray(origins, directions, tmax=[9, 9, 9, np.nan, 9]), np.arange(5) < 4
    hit, pullback = rg.vjp(scene.intersect, ray, active)
    assert_same_hits(hit, rg.Scene().intersect(ray))
    light, pull_light = rg.vjp(scene.transmittance, ray, active)
    assert (light == 1).all()
    assert not scene.shadow_test(ray, active).any()
    cotangents = dict.fromkeys(("t", "p", "barycentric", "geo_n", "n", "uv"), np.nan)
    for gradients in (pullback(**cotangents), pull_light(np.nan)):
        assert not any(gradient.any() for gradient in gradients.values())


@pytest.mark.parametrize(
    ("heights", "winner"),
    [((0, 1, 2), "vertices"), ((1, 0, 2), "grid0_position"), ((2, 1, 0), "cloud0_centers")],
)
def test_only_the_winner_gets_a_gradient(heights, winner):
    gradients = rg.vjp(stack(*heights).intersect, UP)[1](t=1.0)
    for name in ("vertices", "grid0_position", "cloud0_centers"):
        assert gradients[name][..., 2].sum() == (2 if name == winner else 0)
    assert_array_equal(gradients.origins, [0, 0, -2])
    assert_array_equal(gradients.directions, [0, 0, -4])


def test_pytorch_derivatives_match_differences():
    mesh, ray = rg.shapes.icosphere(0, 0.5, dtype="f8"), random_rays(40)
    _, centers, values = tilted_planes(1, 2)
    discs = [*random_surfels(8, 1, size=0.15).values(), *random_surfels(8, 2, size=0.15).values()]

    def everything(origins, directions, vertices, values, centers, *discs):
        grid = rg.MixedGrid(rg.SdfGrid(values, centers), exact=True)
        clouds = [rg.SurfelCloud(*discs[:4]), rg.SurfelCloud(*discs[4:])]
        scene, ray = (
            rg.MixedScene(mesh.with_vertices(vertices), grid, clouds),
            rg.Ray(origins, directions),
        )
        hit = scene.intersect(ray)
        assert set(hit.shape_id.tolist()) >= {0, 1, 2, 3, 4}
        fields = (hit.t[hit.valid], hit.p, hit.n, hit.geo_n, hit.uv, scene.transmittance(ray))
        return torch.cat([field.flatten() for field in fields])

    inputs = (ray.origins, ray.directions, mesh.vertices, values, centers, *discs)
    tensors = [torch.tensor(array, requires_grad=True) for array in inputs]
    assert torch.autograd.gradcheck(everything, tensors, check_forward_ad=True, fast_mode=True)


def test_changes_to_parts_are_seen():
    position, centers = torch.zeros(3), torch.tensor([[0.0, 0, 2]])
    grid = rg.SdfGrid(ceiling(1).values, position, scale=(8, 8, 8))
    scene = rg.MixedScene(floor(3), grid, facing_discs([0], 1).with_arrays(centers=centers))
    assert scene.intersect(UP).shape_id == 1
    position[2] = 1.5
    assert scene.intersect(UP).shape_id == 2
    scene.meshes.add_mesh(floor(2.2))
    assert scene.intersect(UP).shape_id == 3
    centers[0, 2] = 2.3
    assert scene.intersect(UP).shape_id == 1


def test_parts_of_two_precisions_give_float64():
    scene = rg.MixedScene(floor(1), clouds=facing_discs([0.1], 0.5, np.float64))
    assert scene.intersect(UP).t == 2.2
    assert scene.transmittance(UP).dtype == scene.dtype == np.float64


def test_faces_can_be_ignored():
    scene = stack(0, 2, 2)
    assert_array_equal(scene.visible(UP.origins, [0.25, 0.25, 1], [[0], [-1]]), [True, False])
    with pytest.raises(ValueError, match="ignore"):
        scene.visible(UP.origins, [0.25, 0.25, 1], [1])


def test_bad_arguments_are_named():
    for name in ("meshes", "grids", "clouds"):
        with pytest.raises(TypeError, match=f"{name} must hold"):
            rg.MixedScene(**{name: [1]})
    with pytest.raises(ValueError, match="relaxation"):
        rg.MixedGrid(ceiling(0), relaxation=2)
    scene = stack(0, 1, 2)
    with pytest.raises(ValueError, match="another scene"):
        scene.meshes.spawn(scene.intersect(UP), [0, 0, 1])
