"""A scene on several devices gives the bits of one."""

import numpy as np
import pytest
from agreement import assert_same
from helpers import bumpy, random_rays, translation
from interface_cases import BALL, RAY, TORUS, fields
from numpy.testing import assert_array_equal
from test_gpu_behavior import (
    differentiable_scene,
    expected_gradient,
    needs_two_devices,
    put_ray,
    vertex_gradient,
)

import raygrad as rg


@pytest.fixture
def launches(monkeypatch):
    """The device and the first array's shape of each call on a device."""
    seen, run = [], rg._core.run

    def watched(*arguments):
        if place := arguments[10]:
            seen.append((place.ordinal, arguments[6][0] and arguments[6][0].shape))
        return run(*arguments)

    monkeypatch.setattr(rg._core, "run", watched)
    return seen


def queries(scene, points, ends):
    return fields(
        hit=scene.intersect(rg.Ray(points, [[[0.1, 0.2, -1]]], tmax=2.0)),
        blocked=scene.shadow_test(rg.Ray([0, 0, 2], ends)),
        seen=scene.visible(points, ends, [[5, 6]], blocker=True),
        pair=scene.visible_pair(points, ends, [0, 0, 2]),
        chain=scene.visible_chain(points),
        edge=scene.visible_edge(points, ends, [0, 0, 1], 0, 0.5, [0.1, 0.9]),
        crossed=scene.penetrate(points, ends, 2),
        strictly=scene.penetrate(points, ends, 2, strict=True),
        signed=scene.signed_distance(points),
        winding=scene.winding_number(points, exact=False),
        nearest=scene.nearest_edge(points),
        several=scene.nearest_edges(points, 2),
        samples=scene.sample_secondary_edges(points, 3),
    )


@pytest.mark.parametrize(
    ("devices", "weights"), [([0, 0], None), ([0, 1], None), ([0, 1, 0], [0, 1, 29])]
)
def test_every_query_has_the_bits_of_one_device_through_changes(kind, devices, weights):
    if 1 in devices:
        needs_two_devices()
    shared = rg.Scene(TORUS, devices=devices, device_weights=weights, min_rows_per_device=1)
    single = rg.Scene(TORUS)
    points, ends = (random_rays(30, seed).origins.reshape(5, 6, 3) / 1.5 for seed in (0, 1))
    changes = [
        lambda scene, put: None,
        lambda scene, put: scene.update_mesh_vertices(0, put(bumpy(TORUS, 1).vertices)),
        lambda scene, put: scene.add_instance(0, translation([0, 0, 0.5])),
        lambda scene, put: scene.set_edge_mask(put(np.arange(scene.edge_offsets[-1]) % 2 > 0)),
        lambda scene, put: scene.set_mesh_transform(1, translation([0.3, 0, 0])),
    ]
    for change in changes:
        change(shared, kind.put)
        change(single, np.array)
        expected = queries(single, points, ends)
        assert_same(kind.get_all(queries(shared, kind.put(points), kind.put(ends))), expected)
    assert expected["crossed_failed"]


def test_rows_are_shared_by_weight_and_small_or_whole_batches_are_not(kind, launches):
    needs_two_devices()
    scene = rg.Scene(TORUS, devices=[0, 1, 0], device_weights=[1, 2, 0], min_rows_per_device=30)
    ray = put_ray(kind)
    scene.intersect(ray)
    assert launches == [(0, (20, 3)), (1, (40, 3))]
    launches.clear()
    scene.intersect(put_ray(kind, random_rays(59)))
    scene.penetrate(ray.origins, ray.directions, 1, strict=True)
    scene.sample_secondary_edges(ray.origins, 1)
    drawn, moved = [(0, (60, 3))], [(0, (20, 3)), (1, (40, 3))]
    assert launches == [(0, (59, 3)), (0, (60, 3)), *drawn, *moved]
    with pytest.raises(ValueError, match=r"directions has \[61\] rows"):
        scene.intersect(rg.Ray(ray.origins, np.ones((61, 3))))


def test_gradients_have_the_bits_of_one_device(kind, launches):
    scene, vertices = differentiable_scene(
        kind, [TORUS, BALL], devices=[0, 0], min_rows_per_device=1
    )
    found = kind.get(vertex_gradient(kind, scene, vertices, put_ray(kind), kind.put(np.ones(60))))
    assert launches == [(0, (30, 3)), (0, (30, 3)), (0, (60, 3))]
    assert_array_equal(found, expected_gradient([TORUS, BALL], RAY, len(found)))


def test_numpy_rays_are_shared_too(kind, launches):
    hit = rg.Scene(TORUS, devices=[0, 0], min_rows_per_device=1).intersect(RAY)
    assert launches == [(0, (30, 3))] * 2
    assert_same(fields(hit=hit), fields(hit=rg.Scene(TORUS).intersect(RAY)))


def test_a_graph_uses_the_first_device_alone(kind):
    scene, ray = rg.Scene(TORUS, devices=[0, 0], min_rows_per_device=1), put_ray(kind)
    scene.intersect(ray)
    hit, replay = kind.capture(lambda: scene.intersect(ray))
    replay()
    assert_array_equal(kind.get(hit.t), rg.Scene(TORUS).intersect(RAY).t)
