"""Paths that bend around a wedge, against known values, images and continuity."""

import numpy as np
import pytest
from path_scenes import (
    CONCRETE,
    GROUND,
    METAL,
    SLAB,
    C,
    F,
    coherent_db,
    corner_terms,
    listed,
    sheet,
)

import raygrad as rg
from raygrad.scene.path_records import wedge_inputs
from raygrad.scene.path_search import PathSearch

CORNER = [sheet([0, 0, -99], side, [0, 0, 198]) for side in ([99, 0, 0], [0, -99, 0])]
EVERY = {"diffraction": True, "exhaustive": True}


def around(degrees, z=0.0):
    return [10 * np.cos(np.radians(degrees)), 10 * np.sin(np.radians(degrees)), z]


def channel(paths):
    return np.einsum("p,pij->ij", np.exp(-2j * np.pi * F * paths.tau), paths.transfer)


@pytest.mark.parametrize(
    ("material", "z", "expected"),
    [
        (METAL, 0, [-100.848, -91.383]),
        (CONCRETE, 0, [-98.271, -94.726]),
        (CONCRETE, 5, [-98.395, -94.879]),
    ],
)
def test_a_link_around_a_corner(material, z, expected):
    paths = rg.Scene(CORNER).trace_paths(around(45), around(250, z), F, material, **EVERY)
    assert paths.interactions.tolist() == [[rg.Interaction.DIFFRACTION, 0, 0]]
    np.testing.assert_allclose([coherent_db(paths, k) for k in (0, 1)], expected, atol=1e-3)
    np.testing.assert_allclose(paths.tau * C, np.hypot(20, z))
    np.testing.assert_allclose(paths.vertices[0, 0], [0, 0, z / 2], atol=1e-12)


def test_a_metal_corner_has_the_coefficients_of_kouyoumjian_and_pathak():
    degrees = np.array([30, 100, 134.99, 135.01, 160, 224.99, 225.01, 250])
    weights = [[1, 1, -1, -1], [-1, -1, -1, -1]]
    expected = np.transpose(weights @ corner_terms(degrees, 45)) / (
        4 * np.pi * F / C * 10 * np.sqrt(20)
    )
    paths = rg.Scene(CORNER).trace_paths(around(45), list(map(around, degrees)), F, METAL, **EVERY)
    np.testing.assert_allclose(
        paths.transfer[paths.wedge_ids[:, 0] >= 0][:, [0, 1], [0, 1]], expected, rtol=1e-6
    )


@pytest.mark.parametrize("material", [METAL, CONCRETE])
@pytest.mark.parametrize("boundary", [135, 225])
def test_the_field_is_continuous_with_the_ground_on_either_side(material, boundary):
    ground = GROUND.with_vertices(GROUND.vertices - np.array([0, 0, 3]))
    scene, source = rg.Scene([*CORNER, ground]), around(45)
    lit, dark = (
        scene.trace_paths(source, around(boundary + step, 5), F, material, max_depth=2, **EVERY)
        for step in (-6e-4, 6e-4)
    )
    assert len(lit.tau) == len(dark.tau) + 2
    lost = np.linalg.norm(lit.transfer, axis=(1, 2)).max()
    assert np.linalg.norm(channel(lit) - channel(dark)) < 0.02 * lost


@pytest.mark.parametrize(("heights", "steps"), [((1, 6), [1, 8, 0]), ((6, 1), [8, 1, 0])])
def test_a_metal_ground_adds_the_path_of_an_image(heights, steps):
    ends = np.array([around(45, heights[0]), around(250, heights[1])])
    both = rg.Scene([*CORNER, GROUND]).trace_paths(*ends, F, METAL, **EVERY)
    assert both.interactions.tolist() == [[8, 0, 0], steps]
    ends[np.argmin(heights), 2] *= -1
    image = rg.Scene(CORNER).trace_paths(*ends, F, METAL, **EVERY)
    # A horizontal source has an image of the opposite sign.
    np.testing.assert_allclose(both.transfer[1], image.transfer[0] * [1, -1], atol=1e-14)
    np.testing.assert_allclose(both.tau[1], image.tau[0])


def street(offset=0.0):
    blocks = [
        rg.shapes.box((10, 8, 12), dtype=np.float64),
        rg.shapes.box((30, 3, 8), dtype=np.float64),
    ]
    places = np.array([[0, 0, 5.5], [2, 14, 3.5], [0, 0, 0]]) + offset
    meshes = [
        m.with_vertices(m.vertices + at) for m, at in zip([*blocks, GROUND], places, strict=True)
    ]
    return rg.Scene(meshes), np.add([-11.3, 2.1, 7.7], offset), np.add([9.4, -1.2, 1.6], offset)


def test_mixed_paths_are_reciprocal_and_as_long_as_their_legs():
    scene, tx, rx = street()
    there, back = (scene.trace_paths(*ends, F, SLAB, **EVERY) for ends in ((tx, rx), (rx, tx)))
    kinds = {tuple(row) for row in there.interactions.tolist()}
    assert {(1, 8, 1), (8, 1, 1), (8, 4, 4)} <= kinds
    np.testing.assert_allclose(there.tau, back.tau)
    np.testing.assert_allclose(channel(there), channel(back).T, atol=1e-12)
    points = np.where(there.interactions[..., None] > 0, there.vertices, rx)
    corners = np.insert(points, [0, 3], [tx, rx], axis=1)
    lengths = np.linalg.norm(np.diff(corners, axis=1), axis=2).sum(axis=1)
    np.testing.assert_allclose(lengths, there.tau * C)


def test_rays_find_the_same_paths_in_utm_coordinates():
    scene, tx, rx = street()
    every = scene.trace_paths(tx, rx, F, CONCRETE, max_depth=2, **EVERY)
    scene, tx, rx = street(np.array([691_000.0, 5_336_000.0, 520.0]))
    found = scene.trace_paths(tx, rx, F, CONCRETE, max_depth=2, diffraction=True, samples=50_000)
    assert len(every.tau) > 3
    assert listed(found) == listed(every)
    np.testing.assert_allclose(found.transfer, every.transfer, atol=1e-11)


def test_the_rim_of_a_sheet_diffracts_on_request():
    scene = rg.Scene(sheet([0, -500, -500], [0, 1000, 0], [0, 0, 500]))
    ends = [-100, 0, -1e-3], [100, 0, -1e-3]
    assert len(scene.trace_paths(*ends, F, METAL, diffraction=True, samples=0).tau) == 0
    rims = scene.wedge_topology(boundary_edges=True)
    paths = scene.trace_paths(*ends, F, METAL, diffraction=rims, reflection=False)
    assert len(paths.tau) == 4
    knife_edge = abs(np.diagonal(paths.transfer[0])) / (C / F / (4 * np.pi * 200))
    np.testing.assert_allclose(knife_edge, 0.5, atol=0.01)


@pytest.mark.parametrize("options", [{"exhaustive": True}, {"samples": 200_000}])
@pytest.mark.parametrize(("count", "share"), [(2, 1 / 3), (3, 1 / 4)])
def test_knife_edges_in_a_row_pass_their_share_of_free_space(count, share, options):
    """At equal spacings and grazing, n edges pass 1 / (n + 1) (Lee, 1978)."""
    heights = np.array([2e-3, 2e-3] if count == 2 else [2e-3, 3e-3, 2e-3])
    screens = [
        sheet([100 * k + 100, -50, h], [0, 100, 0], [0, 0, -50]) for k, h in enumerate(heights)
    ]
    scene, length = rg.Scene(screens), 100 * (count + 1)
    black = rg.wave.Materials(1.0, gain=0.0)
    paths = scene.trace_paths(
        *([0, 0, 0], [length, 0, 0], F, black),
        diffraction=scene.wedge_topology(boundary_edges=True),
        diffraction_order=3,
        reflection=False,
        transmission=False,
        **options,
    )
    assert paths.interactions[0].tolist() == [8] * count + [0] * (3 - count)
    free = C / F / (4 * np.pi * length)
    np.testing.assert_allclose(abs(np.diagonal(paths.transfer[0])) / free, share, rtol=0.015)


@pytest.mark.parametrize(("order", "depth"), [(2, 2), (2, 3), (3, 3), (3, 4)])
def test_rays_that_run_from_wedge_to_wedge_keep_within_the_depth(order, depth):
    """A longer sequence would be cut to one that is listed already, and spill into the next row."""
    scene, tx, _ = street()
    walls = (scene.surfaces(), None, *wedge_inputs(scene.wedges(scene.wedge_topology())))
    search = PathSearch(
        scene, walls, None, depth, True, True, order, False, 50_000, 0, False, 1 << 20, {}
    )
    rows, _ = search.sequences(tx)
    assert (rows[:, 0] == 0).all()
    assert len(np.unique(rows, axis=0)) == len(rows) > 100


@pytest.mark.parametrize("seed", range(12))
def test_any_search_finds_the_same_paths_on_any_number_of_threads(seed):
    scene, tx, rx = street()
    depth, order, passes = np.random.default_rng(seed).integers((2, 1, 0), (5, 4, 2)).tolist()
    options = {"max_depth": depth, "diffraction_order": order, "transmission": bool(passes)}
    found, before = [], rg.get_num_threads()
    try:
        for threads in (1, 2, 7):
            rg.set_num_threads(threads)
            paths = scene.trace_paths(
                tx, rx, F, SLAB, diffraction=True, samples=30_000, seed=seed, **options
            )
            found.append((listed(paths), paths.transfer.tobytes()))
    finally:
        rg.set_num_threads(before)
    assert found[0][0]
    assert found[0] == found[1] == found[2]


def test_a_wave_runs_over_a_roof_and_then_off_the_ground():
    scene, tx, rx = street()
    options = {"diffraction": True, "diffraction_order": 2, "max_depth": 3}
    every = scene.trace_paths(tx, rx, F, METAL, exhaustive=True, **options)
    back = scene.trace_paths(rx, tx, F, METAL, exhaustive=True, **options)
    np.testing.assert_allclose(channel(every), channel(back).T, atol=1e-12)
    roof = np.isclose(every.vertices[:, :2, 2], 11.5).all(axis=1)
    roof &= np.isclose(every.vertices[:, :2, 0], [-5, 5]).all(axis=1)
    assert every.interactions[roof][:2].tolist() == [[8, 8, 0], [8, 8, 1]]
    unrolled = [np.hypot(6.3, 3.8) + 10 + np.hypot(4.4, drop) for drop in (9.9, 13.1)]
    np.testing.assert_allclose(every.tau[roof][:2] * C, np.hypot(unrolled, 3.3))
    found = scene.trace_paths(tx, rx, F, METAL, **options)
    assert set(listed(found)) <= set(listed(every))
    assert {row for row, over in zip(listed(every), roof, strict=True) if over} <= set(
        listed(found)
    )
    assert len(found.tau) >= 0.9 * len(every.tau)


def screens(*corners):
    return [sheet(corner, [0, 100, 0], [0, 8, -50]) for corner in corners]


def over_both(meshes, tx, rx, material, material_id=None, **options):
    """The paths over the top rims of the first two meshes."""
    scene = rg.Scene(meshes)
    rims = scene.wedge_topology(boundary_edges=True)
    tops = (rims.prim0 < 4) & np.isin(rims.vertices[:, :2], [0, 2, 4, 6]).all(axis=1)
    tops = np.flatnonzero(tops)[rims.prim0[tops].argsort()]
    rims = rg.WedgeTopology(rims.vertices[tops], rims.prim0[tops], rims.prim1[tops])
    both = {"diffraction": rims, "diffraction_order": 2, "exhaustive": True} | options
    paths = scene.trace_paths(tx, rx, F, material, material_id, **both)
    in_order = (paths.wedge_ids == [0, 1]).all(axis=1)
    return paths.interactions[in_order].tolist(), paths.transfer[in_order], paths.tau[in_order]


@pytest.mark.parametrize("options", [{}, {"exhaustive": False, "samples": 20_000}])
def test_a_metal_mirror_between_two_edges_gives_the_path_of_their_images(options):
    first, second = screens([10, -50, 7], [40, -45, 5])
    second = second.with_vertices(second.vertices @ [[1, 0, 0], [0.1, 1, 0.02], [0, 0, 1]])
    ceiling = sheet([15, -99, 20], [20, 0, 0], [0, 200, 0])
    tx, rx = np.array([0, -3, 1.0]), np.array([48, 6, 2.0])
    kinds, transfer, tau = over_both([first, second, ceiling], tx, rx, METAL, **options)
    assert kinds == [[8, 8, 0], [8, 1, 8]]
    flip, shift = np.array([1, 1, -1]), np.array([0, 0, 40])
    image = second.with_vertices(second.vertices * flip + shift)
    _, expected, delay = over_both([first, image], tx, rx * flip + shift, METAL)
    np.testing.assert_allclose(tau[1], delay[0])
    np.testing.assert_allclose(transfer[1], expected[0] * [[1], [-1]], rtol=1e-8)


def test_a_wall_between_two_edges_weighs_each_polarization():
    edges, ends = screens([10, -50, 7], [40, -50, 5]), ([0, 0, 1], [48, 0, 2])
    pane = sheet([20, -9, 0], [0, 18, 0], [9, 0, 12])
    walls = rg.wave.Materials([1.0, 5.0], [np.inf, 0.1], None, 0.1), np.int32([0] * 4 + [1] * 2)
    kinds, transfer, _ = over_both([*edges, pane], *ends, *walls, reflection=False)
    assert kinds == [[8, 4, 8]]
    glass = rg.wave.Materials(5.0, 0.1, None, 0.1)
    through = rg.Scene(pane).trace_paths([10, 0, 7], [40, 0, 5], F, glass).transfer[0]
    free = rg.Scene().trace_paths([10, 0, 7], [40, 0, 5], F, glass).transfer[0]
    expected = over_both(edges, *ends, METAL)[1][0] * np.diagonal(through) / np.diagonal(free)
    np.testing.assert_allclose(transfer[0], expected, atol=1e-6 * abs(expected).max())


@pytest.mark.parametrize(("height", "count"), [(5, 0), (9.8, 1)])
def test_a_corner_diffracts_only_above_the_house_next_door(height, count):
    tall, low = rg.shapes.box((8, 8, 10), dtype="f8"), rg.shapes.box((8, 8, 9.5), dtype="f8")
    places = np.array([[-4, -4, 5], [4, -4, 4.75]])
    scene = rg.Scene(
        [m.with_vertices(m.vertices + at) for m, at in zip((tall, low), places, strict=True)]
    )
    paths = scene.trace_paths([-3, 9, height], [5, 7, height], F, METAL, max_depth=1, **EVERY)
    at_corner = np.isclose(paths.vertices[:, 0], [0, 0, height]).all(axis=1)
    assert np.sum(at_corner) == count


def test_gradients_reach_the_vertices_through_mirrors_and_wedges():
    scene, tx, rx = street()
    mesh = scene.global_geometry()
    found = rg.Scene(rg.Mesh(mesh.vertices, mesh.faces)).trace_paths(
        tx, rx, F, SLAB, diffraction_order=2, **EVERY
    )

    assert [8, 1, 8] in found.interactions.tolist()

    def transfers(vertices):
        return (
            rg.Scene(rg.Mesh(vertices, mesh.faces)).evaluate_paths(found, tx, rx, F, SLAB).transfer
        )

    # A stretch keeps faces flat and legs along them, which the derivatives take for granted.
    stretch = mesh.vertices * [0.3, -0.2, 0.5]
    transfer, pullback = rg.vjp(transfers, mesh.vertices)
    ahead, behind = (
        np.sum(abs(transfers(mesh.vertices + h * stretch)) ** 2) for h in (1e-7, -1e-7)
    )
    gradient = pullback(2 * transfer)["vertices"]
    assert np.sum(gradient * stretch) == pytest.approx((ahead - behind) / 2e-7, rel=1e-5, abs=0)
