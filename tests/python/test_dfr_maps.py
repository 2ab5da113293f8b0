"""Maps of diffracted power, against sums over the exported paths."""

import dataclasses

import numpy as np
import pytest
from streets import FREQUENCY, STREET, block, halved, sheet, street, walls_of

import raygrad as rg

SOURCES = rg.DfrSources(np.array([[-6.0, -9, 8], [-3, 10, 12]]), [0.3, 0.2, 1], [1.0, 2.5])
GRID = rg.wave.Grid(1.5, ((17, 29), (-8, 16)), (2, 3))
UPRIGHT = rg.wave.Grid(20, ((-8, 16), (1, 13)), (3, 2), axis=0)
SAMPLES = {"direct_samples": 3000, "keller_samples": 5000, "suffix_samples": 4000}


def finer(grid, times):
    return dataclasses.replace(grid, resolution=tuple(times * n for n in grid.resolution))


def cell_means(scene, states, grid, through=lambda points: points, walls=None):
    """By a Fibonacci lattice in each cell, which no straight shadow boundary lines up with."""
    lattice = (np.arange(987)[:, None] * [1, 610] + 0.5) / 987 % 1 - 0.5
    offsets = np.insert(lattice * np.ptp(grid.bounds, axis=1) / grid.resolution, grid.axis, 0, 1)
    points = through((grid.centers()[..., None, :] + offsets).reshape(-1, 3))
    paths = scene.trace_dfr_paths(states, points, *(walls or walls_of(scene)))
    assert paths.count > 0
    power = np.bincount(paths.rx_id, (abs(paths.field) ** 2).sum(axis=1), len(points))
    return power.reshape(*grid.shape, -1).mean(axis=-1)


@pytest.mark.parametrize("grid", [GRID, UPRIGHT])
@pytest.mark.parametrize(("direct", "keller"), [(1, 0), (0, 4), (1, 2)])
def test_maps_converge_to_the_cell_means_of_the_paths(grid, direct, keller):
    scene = street()
    states = scene.dfr_states(SOURCES)
    samples = {"direct_samples": direct * 150000, "keller_samples": keller * 100000}
    found = scene.accum_dfr_direct(states, grid, *walls_of(scene), **samples)
    np.testing.assert_allclose(found.power, cell_means(scene, states, grid), rtol=0.05)


def test_hashed_samples_are_unbiased_and_sobol_samples_less_noisy():
    scene = street()
    states = scene.dfr_states(SOURCES)
    totals = {
        sequence: [
            scene.accum_dfr_direct(
                states, GRID, *walls_of(scene), direct_samples=2001, sequence=sequence, seed=seed
            ).power.sum()
            for seed in range(40)
        ]
        for sequence in ("hash", "sobol")
    }
    expected = cell_means(scene, states, GRID).sum()
    for values in totals.values():
        assert abs(np.mean(values) - expected) < 4 * np.std(values) / np.sqrt(40) + 0.003 * expected
    assert 0 < np.std(totals["sobol"]) < 0.7 * np.std(totals["hash"])


def ridges(count):
    """Screens of falling height, each askew to the last, and their top edges."""
    screens = [
        sheet((6 * i, -20, -30), ((-1) ** i * 3, 40, 2 * i - 1), (0, 0, 36 - i * i))
        for i in range(count)
    ]
    scene = rg.Scene(screens)
    wedges = scene.wedges(scene.wedge_topology(boundary_edges=True))
    tops = np.flatnonzero(np.minimum(wedges.start[:, 2], wedges.end[:, 2]) > -5)
    return scene, wedges, tops[np.argsort(wedges.prim0[tops])]


@pytest.mark.parametrize("max_order", [2, 3])
@pytest.mark.parametrize("strategy", ["direct_samples", "keller_samples"])
def test_higher_orders_converge_to_the_cell_means_of_their_paths(max_order, strategy):
    scene, wedges, tops = ridges(3)
    grid = rg.wave.Grid(18, ((-20, 20), (-28, 0)), (2, 1), axis=0)
    states = rg.DfrStates(wedges, rg.DfrSources([-8, 1, 12]), tops[:2, None])
    chains, expected = states, 0
    for _ in range(max_order - 1):
        chains = scene.dfr_state_pairs(chains, tops, probes=0)
        expected += (last := cell_means(scene, chains, grid))
    samples = {strategy: 20000 if strategy == "direct_samples" else 80000}
    found = scene.accum_dfr(
        states, grid, *walls_of(scene), max_order=max_order, next_edges=tops, **samples
    )
    np.testing.assert_allclose(found.power, expected, rtol=0.06)
    found = scene.accum_dfr(chains, grid, *walls_of(scene), max_order=max_order, **samples)
    np.testing.assert_allclose(found.power, last, rtol=0.03)


@pytest.mark.parametrize("order", [1, 2])
def test_a_conducting_suffix_shows_the_map_of_the_mirrored_grid(order):
    bare, wedges, tops = ridges(order)
    mirror = sheet((30, -200, -200), (0, 400, 0), (0, 0, 400))
    scene = rg.Scene([*[rg.Mesh(*dataclasses.astuple(bare.global_geometry())[:2])], halved(mirror)])
    states = rg.DfrStates(wedges, rg.DfrSources([-8, 1, 2], [0, 1, 1]), tops[None])
    grid = rg.wave.Grid(-8, ((13, 29), (-20, 20)), (2, 2))

    def walls(scene):
        return FREQUENCY, rg.wave.Materials.perfect_conductor(), [0] * scene.face_offsets[-1]

    expected = cell_means(bare, states, grid, lambda p: p * [-1, 1, 1] + [60, 0, 0], walls(bare))
    found = scene.accum_dfr_direct(states, grid, *walls(scene), suffix_samples=150000)
    np.testing.assert_allclose(found.power, expected, rtol=0.03)
    assert found.count[2] == found.count.sum() > 0


def test_windows_add_up_to_the_whole_and_so_do_their_tallies():
    scene = street()
    states = scene.dfr_states(SOURCES)
    for method, own, lanes in (
        (scene.accum_dfr_direct, SAMPLES, 12000),
        (scene.accum_dfr, SAMPLES | {"max_order": 3}, 24000),
        (scene.accum_dfr_coherent_direct, {}, 400 * len(states.edge)),
    ):
        grid = rg.wave.Grid(1.5, ((-20, 40), (-20, 30)), (20, 20))
        whole, *parts = (
            method(states, grid, *walls_of(scene), lane_offset=a, lane_count=n, tallies=True, **own)
            for a, n in ((0, -1), (0, 1), (1, 3500), (3501, 0), (3501, 2111), (5612, -1))
        )
        for name in (field.name for field in dataclasses.fields(whole)):
            total = sum(getattr(part, name) for part in parts)
            np.testing.assert_allclose(total, getattr(whole, name), rtol=1e-12, atol=1e-20)
        tallies = [
            t.sum() for t in (whole.count, whole.rejected_geometry, whole.rejected_visibility)
        ]
        assert sum(tallies) == lanes
        assert min(tallies) > 0
        assert whole.edge_use.sum() >= whole.count.sum()


def test_neither_tessellation_nor_spare_states_change_a_map():
    maps = []
    for meshes, capacity in ((STREET, None), ([halved(halved(mesh)) for mesh in STREET], 99)):
        scene = rg.Scene(meshes)
        states = scene.dfr_states(SOURCES, capacity=capacity)
        maps.append(scene.accum_dfr_direct(states, GRID, *walls_of(scene), **SAMPLES))
    np.testing.assert_array_equal(maps[0].count, maps[1].count)
    np.testing.assert_allclose(maps[0].power, maps[1].power, rtol=1e-10)
    assert maps[0].count.min() > 0


def test_a_coherent_map_adds_the_fields_at_the_centers():
    scene, grid = street(), finer(GRID, 3)
    positions = np.array([[-6.0, -9, 8], [-6, -9, -8]])
    sources = rg.DfrSources(positions, field=[[0, 1j, 1], [0, 0.5, 0.5j]], prefix_prim=[[-1], [0]])
    states = scene.dfr_states(sources)
    paths = scene.trace_dfr_paths(states, grid.centers().reshape(-1, 3), *walls_of(scene))
    found = scene.accum_dfr_coherent_direct(states, grid, *walls_of(scene), tallies=True)
    for tx, field in enumerate((found.direct_field, found.multi_field)):
        own = paths.tx_id == tx
        expected = np.zeros((54, 3), complex)
        np.add.at(expected, paths.rx_id[own], paths.field[own])
        np.testing.assert_allclose(field.reshape(-1, 3), expected, rtol=1e-10, atol=1e-18)
        np.testing.assert_array_equal(found.count[tx].flat, np.bincount(paths.rx_id[own], None, 54))
        assert own.any()
    np.testing.assert_array_equal(found.edge_use, np.bincount(paths.edge[:, 0], None, 16))
    unblocked = scene.accum_dfr_coherent_direct(states, grid, *walls_of(scene), visibility=False)
    np.testing.assert_array_equal(unblocked.count, found.count + found.rejected_visibility)


def test_a_fixed_edge_point_gives_the_same_field_where_it_is_the_shortest_way():
    scene = rg.Scene(block((0, -50, -10), (50, 0, 30)))
    states = scene.dfr_states([7.0, 7, 0])
    grid = rg.wave.Grid(-3, ((-12, -8), (-2, 14)), (1, 4), axis=0)
    upward = (states.wedges.end[:, 2] > states.wedges.start[:, 2])[states.edge[:, 0]].any()
    free, fixed = (
        scene.accum_dfr_coherent_direct(states, grid, *walls_of(scene), edge_fraction=fraction)
        for fraction in (None, [0.25 if upward else 0.75])
    )
    np.testing.assert_allclose(fixed.direct_field[0], free.direct_field[0], rtol=1e-9)
    assert (abs(fixed.direct_field - free.direct_field)[1:].max(axis=-1) > 1e-6).all()


@pytest.mark.parametrize("strategy", list(SAMPLES))
def test_position_gradients_are_those_of_the_converged_map(strategy):
    """The grid lies in the shadow of a long screen, so no path comes or goes as things move."""
    screen, source = sheet((0, -30, -20), (0, 60, 0), (0, 0, 28)), np.array([-9.0, 1, 3])
    grid = rg.wave.Grid(0, ((4, 18), (-12, 12)), (1, 2))
    scene = rg.Scene([screen, sheet((20, -99, -99), (0, 198, 0), (0, 0, 198))])
    topology = scene.wedge_topology(boundary_edges=True)
    wedges = scene.wedges(topology)
    top = np.argwhere((wedges.start[:, 2] == 8) & (wedges.end[:, 2] == 8))
    materials = rg.wave.Materials([5.0, 1], [0.05, np.inf])

    def sampled(scene, source):
        states = rg.DfrStates(scene.wedges(topology), rg.DfrSources(source), top)
        walls = FREQUENCY, materials, [0, 0, 1, 1]
        return scene.accum_dfr_direct(
            states, grid, *walls, **{strategy: 150000 if is_suffix else 70000}
        ).power

    def converged(move):
        def through(points):
            return points * [-1, 1, 1] + [40 + 2 * move[1, 0], 0, 0] if is_suffix else points

        bare = rg.Scene(screen.with_vertices(screen.vertices + move[0]))
        moved = dataclasses.replace(wedges, start=wedges.start + move[0], end=wedges.end + move[0])
        moved.prim0 = moved.prim1 = 0 * moved.prim0
        states = rg.DfrStates(moved, rg.DfrSources(source + move[2]), top)
        return cell_means(bare, states, grid, through, (FREQUENCY, materials, [0, 0])).sum()

    is_suffix = strategy == "suffix_samples"
    found = rg.vjp(sampled, scene, source, wrt=("vertices", "source"))[1](np.ones((2, 1)))
    found = np.stack([found.vertices[:4].sum(axis=0), found.vertices[4:].sum(axis=0), found.source])
    moves = 1e-5 * np.eye(9).reshape(9, 3, 3)
    expected = np.reshape([(converged(m) - converged(-m)) / 2e-5 for m in moves], (3, 3))
    np.testing.assert_allclose(found, expected, rtol=0.02, atol=0.003 * abs(expected).max())
    assert (expected[1, 0] != 0) == is_suffix
    change = rg.jvp(sampled, scene, source, tangents={"source": [0, 0, 1]})[1]
    assert change.sum() == pytest.approx(found[2, 2], rel=1e-9)


def test_memory_does_not_grow_with_the_samples():
    scene = street()
    states = scene.dfr_states(SOURCES)
    sizes = [
        rg.workspace_for(
            scene.accum_dfr_direct, states, GRID, *walls_of(scene), keller_samples=samples
        ).size
        for samples in (70000, 280000)
    ]
    assert sizes[0] == sizes[1]


def test_derivatives_refuse_a_scene_that_has_changed():
    torch = pytest.importorskip("torch")
    scene, position = street(), torch.tensor([-6.0, -9, 8], dtype=torch.float64, requires_grad=True)
    found = scene.accum_dfr_direct(scene.dfr_states(position), GRID, *walls_of(scene), **SAMPLES)
    scene.update_mesh_vertices(1, STREET[1].vertices + 1)
    scene.sync()
    with pytest.raises((ValueError, RuntimeError), match="has changed"):
        found.power.sum().backward()


def test_bad_arguments_are_named_and_no_states_give_an_empty_map():
    scene = street()
    states = scene.dfr_states(SOURCES)
    for words, options in {
        "give direct_samples": {},
        "sequence must be": {"direct_samples": 1, "sequence": "halton"},
        "past the run's 5 lanes": {"direct_samples": 5, "lane_offset": 3, "lane_count": 3},
        "split the run": {"direct_samples": 1 << 30},
        "direct_samples only": {"keller_samples": 1, "physics": rg.DfrPhysics(finite_edges=True)},
    }.items():
        with pytest.raises(ValueError, match=words):
            scene.accum_dfr_direct(states, GRID, *walls_of(scene), **options)
    for nothing in (
        scene.dfr_states(np.zeros((0, 3))),
        scene.dfr_states([[np.nan] * 3], capacity=4),
    ):
        assert not scene.accum_dfr(nothing, GRID, *walls_of(scene), **SAMPLES).power.any()
        assert not scene.accum_dfr_coherent_direct(nothing, GRID, *walls_of(scene)).count.any()
