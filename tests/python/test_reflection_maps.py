"""Reflections accumulated on a grid, and wedge events."""

import dataclasses

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from test_exact_paths import HALVES, SOURCE, SQUARE, sequences
from test_reflections import SIZE, room, walls_of
from waves import WAVELENGTH, F, unit

import raygrad as rg
from raygrad.wave import Grid, Materials

GRID = Grid(-0.8, ((-3, 3), (-2, 2)), (3, 2))
LONG_WAVES = 1e8
WALLS = Materials(np.array([5.0, 3]), np.array([0.01, 0.03]), thickness=np.array([0.2, 0.5]))
IDS = walls_of(room()) % 2


def exact_means(scene, source, walls, grid=GRID, fine=24):
    """Cell means of the power and field of exact paths with up to two bounces."""
    points = dataclasses.replace(grid, resolution=np.multiply(grid.resolution, fine)).centers()
    groups = walls_of(room())
    faces = np.unique(groups, return_index=True)[1]
    power = field = 0
    for path in [(), *sequences(faces, 1), *sequences(faces, 2)]:
        found = scene.trace_refl_epc_field(
            source,
            points,
            LONG_WAVES,
            walls,
            np.int32(path),
            material_id=IDS,
            surface_group_id=groups,
        ).field
        power, field = power + (abs(found) ** 2).sum(-1), field + found
    rows, columns = grid.shape
    return [a.reshape(rows, fine, columns, fine, -1).mean((1, 3)).squeeze() for a in (power, field)]


def accumulate(scene, source=SOURCE, walls=WALLS, grid=GRID, **options):
    options = {"max_bounces": 2, "samples": 200_000, **options}
    return scene.accumulate_reflections(source, grid, LONG_WAVES, walls, IDS, **options)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_one_cell_in_free_space(dtype):
    scene, grid = (
        rg.Scene(rg.Mesh((SQUARE + 50).astype(dtype), HALVES)),
        Grid(0, ((-5, 5),) * 2, (1, 1)),
    )
    cell = scene.accumulate_reflections([0, 0, 10], grid, F, Materials(), samples=300_000)
    assert_allclose(10 * np.log10(cell.power), [[-63.9641]], atol=0.005)
    assert_allclose(cell.count, 300_000 * np.arcsin(0.2) / np.pi, rtol=2e-3)


@pytest.mark.parametrize("grid", [GRID, Grid(1.7, ((-2, 2), (-1, 1.5)), (2, 2), axis=0)])
def test_maps_converge_to_the_cell_means_of_exact_paths(grid):
    power, field = exact_means(room(), SOURCE, WALLS, grid)
    for dtype in (np.float32, np.float64):
        found = accumulate(room(dtype), grid=grid)
        assert_allclose(found.power, power, rtol=0.002)
        assert_allclose(found.field, field, atol=0.015 * abs(field).max())


def test_roulette_saves_rays_and_changes_only_the_noise():
    strong = Materials([60, 80], 0.1)
    whole, thinned = (accumulate(room(), walls=strong, rr_depth=d, rr_prob=0.4) for d in (0, 1))
    assert thinned.count.sum() < 0.6 * whole.count.sum()
    assert_allclose(thinned.power, whole.power, rtol=0.05)
    assert_allclose(thinned.field, whole.field, atol=0.1 * abs(whole.field).max())


def test_position_and_vertex_derivatives_are_those_of_the_converged_map():
    box, shift, step = rg.shapes.box(SIZE, dtype=np.float64), np.array([0.6, -0.3, 0.7]), 1e-5
    stretch = box.vertices * [0.2, 0.1, 0.3]
    ahead, behind = (
        exact_means(
            rg.Scene(box.with_vertices(box.vertices + h * stretch)), SOURCE + h * shift, WALLS
        )
        for h in (step, -step)
    )
    _, rate = rg.jvp(accumulate, room(), SOURCE, tangents={"source": shift, "vertices": stretch})
    for found, a, b in zip((rate.power, rate.field), ahead, behind, strict=True):
        expected = (a - b) / (2 * step)
        assert_allclose(found, expected, atol=0.025 * abs(expected).max())


def test_windows_add_up_to_the_whole_and_so_do_their_gradients():
    def run(**window):
        options = {"samples": 80_000, "rr_depth": 1, "seed": 3, **window}
        found, pullback = rg.vjp(lambda source: accumulate(room(), source, **options), SOURCE)
        return found.count, found.power, found.field, pullback(power=1).source

    windows = [run(lane_count=777), run(lane_offset=777, lane_count=0), run(lane_offset=777)]
    for whole, *parts in zip(run(), *windows, strict=True):
        assert_allclose(sum(parts), whole, 1e-12)


def test_a_gradient_refuses_a_scene_that_has_changed():
    scene = room()
    _, pullback = rg.vjp(lambda source: accumulate(scene, source, samples=99), SOURCE)
    scene.update_mesh_vertices(0, rg.shapes.box(2 * SIZE).vertices)
    scene.sync()
    with pytest.raises(ValueError, match="changed"):
        pullback(power=1)


def test_options_leave_paths_out():
    scene, few = room(), {"samples": 20_000}
    whole, direct = accumulate(scene, **few), accumulate(scene, max_bounces=0, **few)
    assert_allclose(
        accumulate(scene, include_los=False, **few).power, whole.power - direct.power, 1e-12
    )
    assert_array_equal(accumulate(scene, stop_threshold=1, **few).power, direct.power)
    absorbed = scene.accumulate_reflections(
        SOURCE, GRID, LONG_WAVES, WALLS, IDS - 2, coherent=False, **few
    )
    assert_array_equal(absorbed.power, direct.power)
    assert absorbed.field is None
    assert (accumulate(scene, seed=1, **few).power != whole.power).all()


def test_own_rays_have_their_solid_angle_and_a_floor_counts_once():
    floor = Grid(-1.5, GRID.bounds, (1, 1))
    rays = {"directions": [[0, 0, -5], [0, 0, -1]], "active": [True, False], "solid_angle": 0.1}
    found = room().accumulate_reflections([0.1, 0, 0], floor, F, WALLS, max_bounces=1, **rays)
    assert found.count == 1
    assert_allclose(found.power, 0.1 * (WAVELENGTH / (4 * np.pi)) ** 2 / 24)


def test_memory_does_not_grow_with_the_samples(monkeypatch):
    needs, run = [], rg._core.run

    def measured(*call):
        needs.append(rg._core.measure(*call[:11])[0])
        return run(*call)

    scene = room(np.float32)
    scene.build()
    monkeypatch.setattr(rg._core, "run", measured)
    for samples in (70_000, 200_000):
        rg.vjp(
            scene.accumulate_reflections, SOURCE, GRID, F, WALLS, samples=samples, max_bounces=1
        )[1](power=1)
    assert needs[:2] == needs[2:]
    assert 0 < max(needs) < 40e6


def test_wedge_events_are_the_hits_of_the_rays():
    scene = rg.Scene([rg.shapes.box(SIZE, dtype=np.float64), rg.shapes.icosphere(1, 0.7)])
    directions = unit(np.random.default_rng(0).normal(size=(200, 3)))
    ids = np.where(np.arange(92) < 12, 0, -1)
    options = {"directions": directions, "max_bounces": 3, "stride": 2, "lane_offset": 3}
    events = scene.wedge_events(SOURCE, 400, F, WALLS, ids, **options)
    chain = scene.trace_reflections(rg.Ray(SOURCE, directions), 3)
    absorbed = np.cumsum(chain.shape_id, 1) - chain.shape_id > 0
    rays, depths = np.nonzero(~absorbed & np.isin(np.arange(200), range(4, 200, 2))[:, None])
    count = len(rays)
    assert events.count == count < 3 * 98
    assert_array_equal([events.ray_index[:count], events.bounce_depth[:count]], [rays, depths])
    assert_array_equal(events.prim_id, [*chain.global_prim_id[rays, depths], *[-1] * (400 - count)])
    assert_allclose(events.hit_point[:count], chain.hit_point[rays, depths], atol=1e-12)
    assert_allclose(events.normal[:count], chain.geo_normal[rays, depths], atol=1e-12)
    assert_allclose(events.initial_direction[:count], directions[rays], atol=1e-12)
    points, images = events.hit_point[:count], events.source_point[:count]
    assert_allclose(unit(points - images), events.direction[:count], atol=1e-12)
    before = np.where(np.arange(3) < depths[:, None], events.prefix[:count], -1)
    paths = scene.trace_refl_epc_field(SOURCE, points, F, WALLS, before)
    power = (abs(paths.field) ** 2).sum(1) * (4 * np.pi * paths.path_length / WAVELENGTH) ** 2
    assert_allclose(events.src_power[:count], power * 2 * 4 * np.pi / 200, 1e-10)
    assert scene.wedge_events(SOURCE, 5, F, WALLS, ids, **options).count == count


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"directions": [[0, 0, 1]]}, "directions or samples, not both"),
        ({"source": [[0, 0, 0]] * 2}, "one source"),
        ({"lane_offset": 199_999, "lane_count": 2}, "reach past the 200000 rays"),
        ({"grid": Grid(0, ((1, 1), (0, 1)), (2, 2))}, "from low to high"),
        ({"grid": Grid(0, GRID.bounds, (2**20, 2**20))}, "the limit is 2"),
    ],
)
def test_bad_arguments_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        accumulate(room(), **options)
