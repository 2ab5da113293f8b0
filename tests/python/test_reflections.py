"""Chains of bounces."""

import numpy as np
import pytest
from helpers import affine, bumpy, random_rays
from numpy.testing import assert_allclose, assert_array_equal
from waves import unit

import raygrad as rg

SIZE = np.array([6, 4, 3.0])


def room(dtype=np.float64):
    return rg.Scene(rg.shapes.box(SIZE, dtype=dtype))


def scattered_shapes():
    scene = rg.Scene([bumpy(rg.shapes.torus(12, 16, 0.8, 0.4, dtype=np.float64))])
    scene.add_instance(0, affine(1, (0, 0, 1)))
    return scene


def rays_from(origin, count, dtype=np.float64):
    directions = unit(np.random.default_rng(0).normal(size=(count, 3)))
    return rg.Ray(np.array(origin, dtype), directions.astype(dtype))


def test_a_chain_is_one_intersection_after_another():
    scene, ray = scattered_shapes(), random_rays(3000)
    chain = scene.trace_reflections(ray, 4, trailing=True)
    origin, direction, image = ray.origins, ray.directions, ray.origins
    alive, last = np.ones(3000, bool), np.zeros((2, 3000, 3))
    for slot in range(5):
        hit = scene.intersect(rg.Ray(origin, direction, tmin=1e-6 * (slot > 0)), alive)
        last[:, alive] = origin[alive], direction[alive]
        alive = hit.valid
        if slot == 4:
            break
        normal = hit.geo_n * -np.sign((hit.geo_n * direction).sum(1, keepdims=True))
        origin = hit.p
        direction = direction - 2 * (direction * normal).sum(1, keepdims=True) * normal
        image = image - 2 * ((image - origin) * normal).sum(1, keepdims=True) * normal
        for name in ("valid", "shape_id", "prim_id", "global_prim_id"):
            assert_array_equal(getattr(chain, name)[:, slot], getattr(hit, name))
        assert_allclose(chain.t[:, slot], hit.t, atol=1e-9)
        found = chain.hit_point[:, slot], chain.geo_normal[:, slot], chain.image_source[:, slot]
        assert_allclose(found, [origin, normal, image * alive[:, None]], atol=1e-9)
    assert set(chain.bounce_count) == {0, 1, 2, 3, 4}
    assert_array_equal(chain.bounce_count, chain.valid.sum(1))
    assert_allclose([chain.trailing_origin, chain.trailing_dir], last, atol=1e-9)
    assert_array_equal(chain.trailing_prim, hit.global_prim_id)
    assert_allclose(chain.trailing_t, hit.t, atol=1e-9)


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float32, 2e-3), (np.float64, 1e-11)])
def test_no_ray_leaves_a_room_and_images_unfold_its_path(dtype, tolerance):
    ray = rays_from([1, 0.5, -0.3], 4000, dtype)
    ray.directions[:2000] = unit(SIZE / 2 * np.sign(ray.directions[:2000]) - ray.origins)  # corners
    chain = room(dtype).trace_reflections(ray, 100)
    assert chain.valid.all()
    assert (abs(chain.hit_point) < SIZE / 2 + 1e-3).all()
    unfolded = np.linalg.norm(chain.hit_point - chain.image_source, axis=-1)
    assert_allclose(chain.t.cumsum(1), unfolded, tolerance, tolerance)
    assert_allclose(chain.t[2000:, 20:].mean(), 2.6667, rtol=0.03)  # the mean free path


def test_limits_apply_to_the_first_leg_and_inert_rays_give_misses():
    ray = rg.Ray([0, 0, 0], [[2, 0, 0]] * 3 + [[0, 0, 0], [np.nan, 0, 0]], tmax=[1.6, 1.4, 9, 9, 9])
    chain = room().trace_reflections(ray, 2, [True, True, False, True, True], trailing=True)
    assert_array_equal(chain.t, [[1.5, 3]] + [[np.inf] * 2] * 4)
    assert_array_equal(chain.trailing_dir[:, 0], [2, 2, 0, 0, 0])
    assert not chain.hit_point[1:].any()
    none = room().trace_reflections(ray, 0, trailing=True)
    assert none.t.shape == (5, 0)
    assert_array_equal(none.trailing_t, [1.5, np.inf, 1.5, np.inf, np.inf])
    counted = room().trace_reflections(ray, 2, export="count")
    assert counted.t is None
    assert_array_equal(counted.bounce_count, [2, 0, 2, 0, 0])
    with pytest.raises(ValueError, match="max_bounces must be a whole number from 0 to 100"):
        room().trace_reflections(ray, 101)


def walls_of(scene):
    normals = scene.global_geometry().face_normal.round()
    return np.unique(normals, axis=0, return_inverse=True)[1].ravel()


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_deduplication_keeps_the_lowest_ray_of_each_chain(dtype):
    scene, ray = room(dtype), rays_from([1, 0.5, -0.3], 5000, dtype)
    ray.origins = np.where(np.arange(5000)[:, None] % 3, ray.origins, -ray.origins)
    every = scene.trace_reflections(ray, 3)
    for table in (None, walls_of(scene)):
        ids = every.global_prim_id if table is None else table[every.global_prim_id]
        keys = np.column_stack([ids, ray.origins[:, 0]])
        _, lowest, sizes = np.unique(keys, axis=0, return_index=True, return_counts=True)
        found = scene.trace_reflections(ray, 3, deduplicate=True, canonical_prim_table=table)
        assert_array_equal(found.representative_ray_index, np.sort(lowest))
        assert_array_equal(found.discovery_count, sizes[np.argsort(lowest)])
        assert_array_equal(found.hit_point, every.hit_point[np.sort(lowest)])
    few = scene.trace_reflections(ray, 3, deduplicate=True, canonical_prim_table=table, capacity=5)
    assert (few.count, len(few.t)) == (len(lowest), 5)


def test_rays_without_a_bounce_drop_out_and_gradients_reach_the_representatives():
    scene = rg.Scene(rg.shapes.box(dtype=np.float64))
    ray = rg.Ray(np.array([[0.1, 0.3, 3]] * 3), [[0, 0, 1], [0, 0, -1], [0.01, 0, -1]])
    chain, pullback = rg.vjp(scene.trace_reflections, ray, 2, deduplicate=True, capacity=2)
    assert_array_equal([chain.representative_ray_index, chain.discovery_count], [[1, -1], [2, 0]])
    assert_array_equal(chain.bounce_count, [1, 0])
    assert_allclose(pullback(t=np.where(chain.valid, 1, np.nan)).origins[:, 2], [0, 1, 0])
