"""No ray leaks: through edges, through vertices, or by spawning.

RAYGRAD_TEST_BOUNCES sets how many bounces each closed mesh takes; 100000000 is a thorough run.
"""

import os

import numpy as np
import pytest
from helpers import UTM, affine, bumpy, translation, triangle, unit, upward_ray

import raygrad as rg

BOUNCES = int(os.environ.get("RAYGRAD_TEST_BOUNCES", "400000"))


def wedge(degrees):
    """A prism whose sharpest edge is the z axis, with its inside around the x axis."""
    x, y = np.cos(np.radians(degrees / 2)), np.sin(np.radians(degrees / 2))
    vertices = [[a - 0.5, b, z] for z in (-1, 1) for a, b in ((0, 0), (x, -y), (x, y))]
    sides = [[[k, (k + 1) % 3, k + 3], [(k + 1) % 3, (k + 1) % 3 + 3, k + 3]] for k in range(3)]
    return rg.Mesh(vertices, [[0, 2, 1], [3, 4, 5], *np.reshape(sides, (-1, 3))])


MESHES = {
    "room": rg.shapes.box((6, 4, 3), dtype=np.float64),
    "corridor": rg.shapes.box((100, 2, 3), dtype=np.float64),
    "wedge": wedge(10),
    "rock": bumpy(rg.shapes.icosphere(3, dtype=np.float64), amount=0.03),
}
PLACES = {
    "plain": (np.float32, np.eye(4)),
    "skewed": (np.float32, affine(1, (3, -2, 1))),
    "tiny": (np.float32, np.diag([1e-6, 1e-6, 1e-6, 1]) @ affine(2)),
    "huge": (np.float32, np.diag([1e6, 1e6, 1e6, 1]) @ affine(3)),
    "utm": (np.float64, affine(4, UTM)),
}


@pytest.fixture(
    params=[(m, p, b) for m in MESHES for p in PLACES for b in ("baked", "placed")], ids="-".join
)
def closed(request):
    """A scene, a point inside it, and the points to aim at: vertices and edge midpoints."""
    name, place, how = request.param
    mesh, (dtype, matrix) = MESHES[name], PLACES[place]
    world = mesh.vertices @ matrix[:3, :3].T + matrix[:3, 3]
    if how == "baked":
        scene = rg.Scene(mesh.with_vertices(world.astype(dtype)))
    else:
        scene = rg.Scene(rg.Mesh(mesh.vertices.astype(dtype), mesh.faces, to_world=matrix))
    return scene, matrix, np.concatenate([world, world[mesh.edges].mean(axis=1)])


def test_rays_aimed_at_edges_and_vertices_bounce_for_ever(closed):
    scene, matrix, targets = closed
    random = np.random.default_rng(0)
    origins = random.uniform(-0.02, 0.02, (20000, 3)) @ matrix[:3, :3].T + matrix[:3, 3]
    ray = rg.Ray(origins, unit(targets[np.arange(len(origins)) % len(targets)] - origins))
    for bounce in range(BOUNCES // len(origins)):
        hit = scene.intersect(ray, flags=rg.RayFlags.GEOMETRIC)
        assert hit.valid.all(), f"{np.sum(~hit.valid)} escaped at bounce {bounce}"
        along = np.einsum("ni,ni->n", ray.directions, hit.geo_n)
        ray = scene.spawn(hit, ray.directions - 2 * along[:, None] * hit.geo_n)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_spawned_ray_finds_a_shell_40_ulp_behind(dtype):
    gap = 40 * np.spacing(np.float32(1))
    sheet = rg.shapes.quad(dtype=dtype)
    scene = rg.Scene(
        [sheet.with_vertices(sheet.vertices + np.array([0, 0, z], dtype)) for z in (1, 1 + gap)]
    )
    random = np.random.default_rng(0)
    ray = rg.Ray([0, 0, 0], random.uniform([-0.9, -0.9, 1], [0.9, 0.9, 1], (5000, 3)))
    hit = scene.intersect(ray)
    through = scene.spawn(hit, ray.directions)
    assert np.all(scene.intersect(through).shape_id == 1)
    assert not scene.shadow_test(scene.spawn(hit, -ray.directions)).any()
    assert np.abs(through.origins - hit.p).max() < 5e-5


def test_rays_do_not_slip_under_a_wall_that_stands_on_the_ground():
    ground, house = rg.shapes.quad(1000), rg.shapes.box(10)
    scene = rg.Scene([ground, house.with_vertices(house.vertices + np.float32([105.3, 31.7, 4]))])
    random = np.random.default_rng(0)
    foot = np.float32(105.3) - 5
    targets = random.uniform([foot - 2e-5, 28, 0], [foot + 2e-5, 35, 0], (20000, 3))
    origins = targets + random.uniform([-9, -3, 2], [-2, 3, 9], targets.shape)
    ray = rg.Ray(origins, targets - origins)
    for _ in range(2):
        hit = scene.intersect(ray)
        along = np.einsum("ni,ni->n", ray.directions, hit.geo_n)
        ray = scene.spawn(hit, ray.directions - 2 * along[:, None] * hit.geo_n)
    assert np.all(hit.valid)
    assert not scene.shadow_test(ray).any()


def test_a_miss_spawns_an_inert_ray():
    scene = rg.Scene(rg.shapes.box())
    hit = scene.intersect(rg.Ray([9, 9, 9], [0, 0, 1]))
    assert not scene.shadow_test(scene.spawn(hit, [0, 0, 1]))


def test_spawn_refuses_unsuitable_hits():
    scene = rg.Scene(triangle())
    with pytest.raises(ValueError, match="GEOMETRIC"):
        scene.spawn(scene.intersect(upward_ray(), flags=rg.RayFlags.NONE), [0, 0, 1])
    hit = scene.intersect(upward_ray())
    with pytest.raises(ValueError, match="another scene"):
        rg.Scene(triangle()).spawn(hit, [0, 0, 1])
    scene.set_mesh_transform(0, translation([0, 0, 1]))
    with pytest.raises(ValueError, match="changed"):
        scene.spawn(hit, [0, 0, 1])
