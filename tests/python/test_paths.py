"""The path solver, against closed forms and a search that tries every sequence of faces."""

import itertools

import numpy as np
import pytest
from path_scenes import CONCRETE, GROUND, METAL, SLAB, C, F, coherent_db, listed, sheet, shoebox

import raygrad as rg


def test_free_space_is_friis_with_doppler():
    ends = [0, 0, 10], [100, 0, 10]
    paths = rg.Scene(GROUND).trace_paths(
        *ends, F, METAL, max_depth=0, tx_velocity=[10, 5, 0], rx_velocity=[-20, 0, 0]
    )
    np.testing.assert_allclose(paths.transfer, [np.diag([1, -1]) * 6.816207e-5], atol=1e-11)
    np.testing.assert_allclose(paths.tau, [333.5641e-9], rtol=1e-6)
    np.testing.assert_allclose(paths.doppler, [350.242], rtol=1e-5)
    np.testing.assert_allclose([paths.departure[0], paths.arrival[0]], [[1, 0, 0], [-1, 0, 0]])


@pytest.mark.parametrize(
    ("material", "expected"), [(METAL, [-103.6907, -77.3628]), (CONCRETE, [-79.5794, -77.8250])]
)
def test_two_rays_over_the_ground(material, expected):
    paths = rg.Scene(GROUND).trace_paths([0, 0, 10], [100, 0, 1.5], F, material, samples=100)
    assert paths.interactions.tolist() == [[0, 0, 0], [rg.Interaction.REFLECTION, 0, 0]]
    assert np.diff(paths.tau)[0] == pytest.approx(0.995616e-9, rel=1e-6)
    np.testing.assert_allclose(paths.vertices[1], [[100 / 1.15, 0, 0], [0] * 3, [0] * 3], atol=1e-9)
    np.testing.assert_allclose([coherent_db(paths, k) for k in (0, 1)], expected, atol=1e-4)


def test_a_moving_mirror_shifts_by_the_rate_of_the_length():
    def trace(height, **options):
        scene = rg.Scene(GROUND.with_vertices(GROUND.vertices + np.array([0, 0, height])))
        return scene.trace_paths([0, 0, 10], [30, 0, 5], F, METAL, samples=100, **options)

    rate = (trace(3e-4).tau - trace(-3e-4).tau) / 2e-4
    np.testing.assert_allclose(trace(0, shape_velocity=[7, 0, 3]).doppler, -F * rate, rtol=1e-6)


def test_a_slab_transmits_as_airy_says():
    scene, ends = rg.Scene(sheet([0, -9, -9], [0, 18, 0], [0, 0, 18])), ([-5, -5, 0], [5, 5, 0])
    free = C / F / (4 * np.pi * np.sqrt(200))
    thin = scene.trace_paths(*ends, F, SLAB, samples=100, thin_walls=True)
    assert thin.interactions.tolist() == [[rg.Interaction.TRANSMISSION, 0, 0]]  # on the diagonal
    expected = np.diag([-0.251185 + 0.073409j, 0.310605 - 0.092548j])
    np.testing.assert_allclose(thin.transfer[0] / free, expected, atol=2e-6)
    vacuum = scene.trace_paths(*ends, F, rg.wave.Materials(1.0, thickness=0.1), samples=100)
    np.testing.assert_allclose(vacuum.transfer[0] / free, np.diag([1, -1]), atol=1e-9)
    for walls, options in (METAL, {}), (SLAB, {"transmission": False}), (SLAB, {"max_depth": 0}):
        assert len(scene.trace_paths(*ends, F, walls, samples=100, **options).tau) == 0


@pytest.mark.parametrize("gap", [-1e-9, 0, 1e-9])
def test_walls_that_coincide_count_as_the_first(gap):
    walls = [sheet([x, -w, -w], [0, 2 * w, 0], [0, 0, 2 * w]) for x, w in ((0, 9), (gap, 7))]
    ends = [-5, 0, 1], [[5, 1, 0], [-3, 1, 0]]
    paths = rg.Scene(walls).trace_paths(*ends, F, SLAB, exhaustive=True)
    assert paths.interactions.tolist() == [[4, 0, 0], [0, 0, 0], [1, 0, 0]]
    assert paths.primitives.max() <= 1


def lattice_lengths(size, source, receiver, order):
    cells = np.array(list(itertools.product(range(-order, order + 1), repeat=3)))
    cells = cells[np.abs(cells).sum(axis=1) <= order]
    images = cells * size + np.where(cells % 2, np.subtract(size, source), source)
    return np.sort(np.linalg.norm(images - receiver, axis=1))


@pytest.mark.parametrize(
    ("order", "cuts", "count"), [(1, 9, 7), (2, 1, 25), (3, 4, 63), (5, 2, 231), (10, 1, 1561)]
)
def test_a_shoebox_has_its_lattice_of_images(order, cuts, count):
    ends = [2.13, 2.91, 1.57], [4.31, 1.07, 1.19]
    paths = rg.Scene(shoebox(cuts=cuts)).trace_paths(
        *ends, F, METAL, max_depth=order, exhaustive=True
    )
    assert paths.complete
    assert len(paths.tau) == count
    np.testing.assert_allclose(paths.tau * C, lattice_lengths((6, 4, 3), *ends, order), rtol=1e-12)


@pytest.mark.parametrize("options", [{"exhaustive": True}, {"samples": 20_000}])
@pytest.mark.parametrize("receiver", [[1, 1, 1], [2, 2, 2], [3, 3, 1]])
def test_paths_through_diagonals_seams_and_corners_appear_once(receiver, options):
    scene, source = rg.Scene(shoebox((4, 4, 4), cuts=2)), [2, 2, 2]
    paths = scene.trace_paths(source, [receiver] * 5, F, METAL, **options)
    expected = lattice_lengths((4, 4, 4), source, receiver, 3)
    np.testing.assert_allclose(paths.tau[paths.rx == 4] * C, expected[expected > 0], rtol=1e-12)


def test_a_convex_corner_sends_nothing_back():
    scene = rg.Scene(shoebox((4, 4, 4)))
    paths = scene.trace_paths([-2, 1, 1], [-2, 1, 3], F, METAL, exhaustive=True)
    assert paths.interactions.tolist() == [[0, 0, 0], [1, 0, 0]]


def test_a_wall_on_the_point_of_reflection_is_not_missed():
    scene = rg.Scene([GROUND, sheet([3, -9, 0], [0, 18, 0], [0, 0, 9])])
    ends = [-2, 0, 2], [8, 0, 2]
    assert len(scene.trace_paths(*ends, F, METAL, exhaustive=True).tau) == 0
    paths = scene.trace_paths(*ends, F, SLAB, exhaustive=True)
    assert np.sort(paths.interactions).tolist() == [[0, 0, 4], [0, 1, 4]]


def test_different_paths_may_share_their_image():
    walls = [sheet([x, -9, -9], [0, 18, 0], [0, 0, 18]) for x in (-5, 0, 5)]
    paths = rg.Scene(walls).trace_paths([4, -3, 1], [-2, 1, 3], F, SLAB, exhaustive=True)
    rows = paths.interactions.tolist()
    assert paths.tau[rows.index([1, 1, 4])] == pytest.approx(paths.tau[rows.index([4, 1, 1])])


def test_surfaces_span_meshes_but_not_bends():
    floor = [sheet([x, 0, 0], [1, 0, 0], [0, 1, 0], cuts=4) for x in (0, 1)]
    ramp = sheet([2, 0, 0], [1, 0, 1e-3], [0, 1, 0], cuts=4)
    ids = rg.Scene([*floor, ramp]).surfaces()
    assert len(set(ids[:64])) == len(set(ids[64:])) == 1
    assert ids[0] != ids[64]


def crossing(corners, a, b):
    """The share of the way from a to b at which it crosses a triangle, or None."""
    edges = np.stack([corners[1] - corners[0], corners[2] - corners[0], a - b], axis=1)
    u, v, t = np.linalg.solve(edges, a - corners[0])
    return t if min(u, v, 1 - u - v) > 0 and 1e-7 < t < 1 - 1e-7 else None


def brute_force(triangles, source, receiver, depth):
    normals = np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0])
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    faces = range(len(triangles))
    for mirrors in (m for n in range(depth + 1) for m in itertools.product(faces, repeat=n)):
        images, points = [source], [receiver]
        for m in mirrors:
            images.append(
                images[-1] - 2 * normals[m] * (normals[m] @ (images[-1] - triangles[m, 0]))
            )
        for m, image in zip(mirrors[::-1], images[:0:-1], strict=True):
            if (t := crossing(triangles[m], image, points[0])) is None:
                break
            points.insert(0, image + t * (points[0] - image))
        else:
            steps = []
            for k, leg in enumerate(itertools.pairwise([source, *points])):
                walls = sorted((t, f) for f in faces if (t := crossing(triangles[f], *leg)))
                steps += [(4, f) for _, f in walls] + [(1, m) for m in mirrors[k : k + 1]]
            if len(steps) <= depth:
                yield tuple(zip(*steps, *[(0, -1)] * (depth - len(steps)), strict=True))


def clutter(seed, offset=0.0):
    rng = np.random.default_rng(seed)
    triangles = rng.normal(size=(7, 3, 3)) * 6
    scene = rg.Scene(rg.Mesh(triangles.reshape(-1, 3) + offset, np.arange(21).reshape(7, 3)))
    return scene, triangles, rng.normal(size=(2, 3)) * 2, rng.normal(size=(6, 3)) * 2


@pytest.mark.parametrize("seed", range(3))
def test_both_searches_find_what_brute_force_does(seed):
    scene, triangles, tx, rx = clutter(seed)
    links = itertools.product(range(len(tx)), range(len(rx)))
    expected = [(i, j, *path) for i, j in links for path in brute_force(triangles, tx[i], rx[j], 3)]
    assert len(expected) > 20
    for options in {"exhaustive": True}, {"samples": 100_000}:
        paths = scene.trace_paths(tx, rx, F, SLAB, **options)
        assert sorted(listed(paths)) == sorted(expected)
        order = list(zip(paths.tx, paths.rx, paths.tau, strict=True))
        assert order == sorted(order)


def test_a_floor_that_folds_gains_a_mirror():
    flat = np.array([[0.0, -9, 0], [0, 9, 0], [-9, 0, 0], [9, 0, 0]])
    scene = rg.Scene()
    scene.add_mesh(rg.Mesh(flat, [[0, 1, 2], [1, 0, 3]]), dynamic=True)
    scene.build()
    ends = [-0.1, 0, 8], [0.2, 0, 8]
    assert len(scene.find_paths(*ends, max_depth=1, samples=1000).tx) == 2
    flat[2:, 2] = 3
    scene.update_mesh_vertices(0, flat)
    assert len(scene.find_paths(*ends, max_depth=1, samples=1000).tx) == 3


def test_a_link_does_not_depend_on_the_others():
    scene, _, tx, rx = clutter(3)
    rx = np.concatenate([rx, [[np.nan] * 3], np.random.default_rng(0).normal(size=(300, 3)) * 4])
    every = scene.trace_paths(tx, rx, F, SLAB, samples=100)
    assert 6 not in every.rx
    for j in range(0, len(rx), 20):
        alone, rows = (
            scene.trace_paths(tx[1], rx[j], F, SLAB, samples=100),
            (every.rx == j) & (every.tx == 1),
        )
        np.testing.assert_array_equal(alone.transfer, every.transfer[rows])


def test_paths_are_reciprocal():
    scene, _, tx, rx = clutter(4)
    there = scene.trace_paths(tx[0], rx[0], F, SLAB, max_depth=5, exhaustive=True)
    back = scene.trace_paths(rx[0], tx[0], F, SLAB, max_depth=5, exhaustive=True)
    assert len(there.tau) > 2
    np.testing.assert_allclose(there.transfer, back.transfer.swapaxes(1, 2), atol=1e-14)


def test_utm_coordinates_change_nothing():
    offset = np.array([691_000.0, 5_336_000.0, 520.0])
    scene, _, tx, rx = clutter(5)
    near = scene.trace_paths(tx, rx, F, SLAB, samples=10_000)
    far = clutter(5, offset)[0].trace_paths(tx + offset, rx + offset, F, SLAB, samples=10_000)
    assert listed(near) == listed(far)
    assert len(near.tau) > 20
    np.testing.assert_allclose(far.transfer, near.transfer, atol=1e-9)
    np.testing.assert_allclose(
        far.vertices[far.primitives >= 0] - offset, near.vertices[near.primitives >= 0], atol=1e-6
    )


def test_paths_can_be_evaluated_again():
    scene, _, tx, rx = clutter(6)
    glass = rg.wave.Materials.itu("glass", 6e9, 0.01)
    again = scene.evaluate_paths(
        scene.trace_paths(tx, rx, F, SLAB, samples=999), tx, rx, 6e9, glass
    )
    traced = scene.trace_paths(tx, rx, 6e9, glass, samples=999)
    np.testing.assert_array_equal(again.transfer, traced.transfer)


def test_many_paths_outgrow_the_first_guess_and_add_up_their_gradients():
    scene, source = rg.Scene(shoebox()), np.array([2.1, 2.9, 1.5])
    receivers = np.random.default_rng(1).uniform(0.1, 2.9, size=(3000, 3))
    paths = scene.trace_paths(source, receivers, F, METAL, max_depth=2, samples=5000)
    assert np.bincount(paths.rx).tolist() == [25] * 3000

    def delays(source):
        return scene.evaluate_paths(paths, source, receivers, F, METAL).tau

    gradient = rg.vjp(delays, source)[1](np.full(75_000, C))["source"]
    np.testing.assert_allclose(gradient, -paths.departure.sum(axis=0))


def test_the_exhaustive_search_lists_no_slivers_between_walls():
    """Rays follow 2,693 sequences in this box, and beams through its seams would add 4,000."""
    box, ends = rg.Scene(rg.shapes.box((7, 6, 3))), ([1, 0.3, 0.2], [-2, 1, 0.7])
    paths = box.find_paths(*ends, max_depth=6, exhaustive=True, max_sequences=2800)
    assert paths.complete
    assert len(paths.tx) == 377


@pytest.mark.parametrize("seed", range(3))
def test_the_exhaustive_search_keeps_every_path_among_slanted_walls(seed):
    rng, ball = np.random.default_rng(seed), rg.shapes.icosphere(0)
    room = rg.Scene(rg.Mesh(ball.vertices * rng.uniform(2, 9, (12, 1)), ball.faces))
    ends = rng.uniform(-0.8, 0.8, 3), rng.uniform(-0.8, 0.8, (20, 3))
    every = listed(room.trace_paths(*ends, F, METAL, max_depth=4, exhaustive=True))
    sampled = listed(room.trace_paths(*ends, F, METAL, max_depth=4, samples=50_000))
    assert set(sampled) <= set(every)
    assert 200 < len(every) < 1.05 * len(sampled)


def test_caps_are_reported():
    scene, ends = rg.Scene(shoebox()), ([2.13, 2.91, 1.57], [4.31, 1.07, 1.19])
    cut = scene.find_paths(*ends, exhaustive=True, max_sequences=50)
    assert not cut.complete
    assert len(cut.tx) == 25
    with pytest.raises(ValueError, match="max_sequences=50"):
        scene.find_paths(*ends, samples=1000, max_sequences=50)
    for capacity, found in (70, 63), (60, 0):
        fixed = scene.trace_paths(
            *ends, F, METAL, exhaustive=True, max_sequences=500, capacity=capacity
        )
        assert fixed.complete == bool(found)
        assert (fixed.tau > 0).tolist() == [True] * found + [False] * (capacity - found)


def test_switches_and_empty_input():
    scene, ends = rg.Scene(GROUND), ([0, 0, 10], [100, 0, 1.5])
    for switch, first in ("line_of_sight", 1), ("reflection", 0):
        paths = scene.trace_paths(*ends, F, METAL, samples=100, **{switch: False})
        assert paths.interactions.tolist() == [[first, 0, 0]]
    assert scene.trace_paths(ends[0], np.zeros((0, 3)), F, METAL, samples=9).transfer.shape == (
        0,
        2,
        2,
    )
    assert len(rg.Scene().trace_paths(*ends, F, METAL).tau) == 1
    with pytest.raises(ValueError, match="max_depth"):
        scene.trace_paths(*ends, F, METAL, max_depth=33)
    with pytest.raises(ValueError, match="material_id"):
        scene.trace_paths(*ends, F, METAL, [0, 0, 0])
