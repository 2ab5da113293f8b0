"""Chains of reflections on grids and surfels, against meshes and closed forms."""

import dataclasses

import numpy as np
import pytest
from helpers import UTM, unit

import raygrad as rg

CONTINUOUS = rg.ReflectionChain._continuous
AXES = np.eye(3)


def rays_inside(count, dtype=np.float64, seed=0):
    random = np.random.default_rng(seed)
    origins, directions = random.uniform(-0.4, 0.4, (count, 3)), random.normal(size=(count, 3))
    return rg.Ray(origins.astype(dtype), directions.astype(dtype))


def wall_mesh(axis, side, dtype=np.float64):
    u, v = 5 * AXES[(axis + 1) % 3], 5 * AXES[(axis + 2) % 3]
    return rg.Mesh((side * AXES[axis] + [-u - v, 2 * u - v, 2 * v - u]).astype(dtype), [[0, 1, 2]])


def wall_discs(axes, dtype=np.float64, shift=0):
    centers = np.concatenate([AXES[axes], -AXES[axes]]) + shift
    tangents = (np.tile(3 * AXES[(np.array(axes) + k) % 3], (2, 1)) for k in (1, 2))
    return rg.SurfelCloud(*(a.astype(dtype) for a in (centers, *tangents)))


def floor_and_ceiling(dtype=np.float64, **options):
    values = np.broadcast_to([-0.5, 1, -0.5], (2, 2, 3)).astype(dtype)
    return rg.MixedGrid(rg.SdfGrid(values, scale=(3, 3, 3)), **options)


def mixed_room(dtype=np.float64):
    """The cube of side 2: meshes across x, discs across y, and a grid across z."""
    walls = [wall_mesh(0, side, dtype) for side in (1, -1)]
    grid = floor_and_ceiling(dtype, exact=True, eps_hit=1e-9)
    return rg.MixedScene(walls, grid, wall_discs([1], dtype))


def mesh_room():
    return rg.Scene([wall_mesh(axis, side) for axis in range(3) for side in (1, -1)])


@pytest.mark.parametrize("bounces", [0, 1, 5])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_room_of_three_kinds_of_wall_reflects_as_one_of_meshes(bounces, dtype):
    ray, active = rays_inside(200, dtype), np.arange(200) % 9 > 0
    ray.tmax, ray.directions[1], ray.origins[2] = np.linspace(0.1, 9, 200), 0, np.nan
    found, expected = (
        room.trace_reflections(ray, bounces, active, trailing=True)
        for room in (mixed_room(dtype), mesh_room())
    )
    assert found.t.dtype == dtype
    assert set(found.bounce_count) == {0, bounces}
    for name in ("bounce_count", "valid", *CONTINUOUS):
        ours, theirs = getattr(found, name), getattr(expected, name)
        assert ours.shape == theirs.shape
        np.testing.assert_allclose(ours, theirs, rtol=1e-3, atol=1e-3, err_msg=name)
    as_mixed = np.array([0, 1, 3, 4, 2, 2, -1])
    assert np.array_equal(found.global_prim_id, as_mixed[expected.global_prim_id])
    assert np.array_equal(found.trailing_prim, as_mixed[expected.trailing_prim])
    assert np.array_equal(found.shape_id, np.minimum(found.global_prim_id, 3))
    assert np.array_equal(found.prim_id, (found.global_prim_id == 4) - 1 * ~found.valid)


def test_its_derivatives_in_the_rays_are_those_of_meshes():
    ray, gradients = rays_inside(50), []
    for room in (mixed_room(), mesh_room()):
        chain, pullback = rg.vjp(room.trace_reflections, ray, 3, trailing=True)
        random = np.random.default_rng(1)
        gradients.append(
            pullback(**{n: random.normal(size=getattr(chain, n).shape) for n in CONTINUOUS})
        )
    for name in ("origins", "directions"):
        np.testing.assert_allclose(gradients[0][name], gradients[1][name], rtol=1e-3, atol=1e-3)


def hollow_ball(side, dtype=np.float64):
    axes = np.meshgrid(*[np.linspace(-1.2, 1.2, side)] * 3, indexing="ij")
    return rg.SdfGrid((1 - np.linalg.norm(axes, axis=0)).astype(dtype), scale=(2.4,) * 3)


@pytest.mark.parametrize("exact", [False, True])
def test_chords_in_a_hollow_ball_keep_their_length(exact):
    ray = rays_inside(500, np.float32)
    ray.directions = unit(ray.directions)
    chain = rg.MixedGrid(hollow_ball(65, np.float32), exact=exact).trace_reflections(ray, 4)
    assert (chain.bounce_count == 4).all()
    assert not chain.global_prim_id.any()
    chord = 2 * np.sqrt(1 - np.sum(np.cross(ray.origins, ray.directions) ** 2, axis=-1))
    # A cell's normal is off by up to half its side, 0.02, and so each chord by about that.
    assert abs(chain.t[:, 1:] - chord[:, None]).max() < 0.15
    assert abs(np.median(chain.t[:, 3] - chord)) < 0.005
    unfolded = np.linalg.norm(chain.hit_point[:, 3] - chain.image_source[:, 2], axis=-1)
    np.testing.assert_allclose(unfolded, chain.t.sum(axis=1), rtol=1e-4)


def test_a_curved_grids_gradient_matches_differences():
    grid, ray = hollow_ball(9), rays_inside(20)
    step, weights = np.random.default_rng(2).normal(size=(9, 9, 9)), np.linspace(1, 2, 3)

    def images(values):
        part = rg.MixedGrid(rg.SdfGrid(values, scale=grid.scale), exact=True, eps_hit=1e-12)
        return part.trace_reflections(ray, 3).image_source

    expected = (images(grid.values + 1e-7 * step) - images(grid.values - 1e-7 * step)) / 2e-7
    moved = rg.jvp(images, grid.values, tangents={"values": step})[1]
    np.testing.assert_allclose(moved, expected, rtol=1e-4, atol=1e-4)
    gradient = rg.vjp(images, grid.values)[1](weights).values
    assert np.sum(gradient * step) == pytest.approx(np.sum(expected * weights), rel=1e-5)


@pytest.mark.parametrize(
    ("dtype", "shift"), [(np.float32, 0), (np.float32, 300), (np.float64, UTM)]
)
def test_no_ray_meets_the_disc_that_it_leaves(dtype, shift):
    turn = rg.animate.rodrigues([0.3, 0.5, 0.7])
    flat = wall_discs([0, 1, 2])
    arrays = (flat.centers @ turn + shift, flat.tangent_u @ turn, flat.tangent_v @ turn)
    cloud, ray = rg.SurfelCloud(*(a.astype(dtype) for a in arrays)), rays_inside(2000)
    chain = cloud.trace_reflections(
        rg.Ray(ray.origins + shift, ray.directions), 6, export="minimal"
    )
    assert chain.hit_point is None
    assert not (chain.valid[:, 1:] & (np.diff(chain.prim_id) == 0)).any()
    assert np.mean(chain.bounce_count == 6) > 0.99


def test_batches_exports_and_deduplication():
    room, directions = mixed_room(), rays_inside(600).directions
    ray = rg.Ray([0.1, 0.2, 0.3], directions.reshape(20, 30, 3))
    full, counted = (room.trace_reflections(ray, 2, export=export) for export in ("full", "count"))
    assert full.image_source.shape == (20, 30, 2, 3)
    given = [f.name for f in dataclasses.fields(counted) if getattr(counted, f.name) is not None]
    assert given == ["bounce_count"]
    distinct = room.trace_reflections(ray, 1, deduplicate=True, tolerance=1e-4)
    assert (distinct.count, distinct.discovery_count.sum()) == (6, 600)
    assert room.trace_reflections(rg.Ray([0, 0, 0], [1, 0, 0]), 3).t == pytest.approx([1, 2, 2])
    with pytest.raises(ValueError, match="max_bounces"):
        room.trace_reflections(ray, 101)


def test_meshes_alone_give_the_plain_scenes_bits():
    room, ray = mesh_room(), rays_inside(30)
    plain, mixed = (scene.trace_reflections(ray, 3) for scene in (room, rg.MixedScene(room)))
    assert np.array_equal(plain.image_source, mixed.image_source)
