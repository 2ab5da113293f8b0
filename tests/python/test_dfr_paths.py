"""States and paths in scenes, against brute force and plain visibility."""

import dataclasses
import itertools

import numpy as np
import pytest
from helpers import UTM, affine
from streets import FREQUENCY, STREET, WALLS, block, halved, placed, sheet, street, walls_of

import raygrad as rg

SOURCES = np.array([[-6.0, -9, 4], [14, 3, 13]])
RECEIVERS = np.random.default_rng(0).uniform([-10, -10, 0.5], [25, 20, 12], (40, 3))


def every_chain(wedges, order):
    chains = np.array(list(itertools.product(range(len(wedges.start)), repeat=order)))
    return chains[(np.diff(chains) != 0).all(axis=1)]


def keys(paths):
    return np.column_stack([paths.tx_id, paths.rx_id, paths.edge])[paths.valid]


def trace(scene, states, receivers=RECEIVERS, **options):
    return scene.trace_dfr_paths(states, receivers, *walls_of(scene), **options)


def test_a_wedge_link_has_the_tabulated_loss():
    scene = rg.Scene(block((0, -50, -50), (50, 0, 50)))
    source, receiver = (10 * np.array([np.cos(a), np.sin(a), 0]) for a in np.radians([45, 250]))
    concrete = rg.wave.Materials.itu("concrete", 3.5e9)
    for materials, loss in ((rg.wave.Materials.perfect_conductor(), -100.848), (concrete, -98.271)):
        states = scene.dfr_states(source)
        paths = scene.trace_dfr_paths(states, receiver, 3.5e9, materials)
        assert paths.count == 1
        assert 20 * np.log10(abs(paths.field[0, 2])) == pytest.approx(loss, abs=1e-3)
        assert paths.delay[0] == pytest.approx(20 / 299792458, rel=1e-12)
        np.testing.assert_allclose(paths.points, 0, atol=1e-12)
        np.testing.assert_allclose(paths.direction[0], receiver / 10, atol=1e-12)


@pytest.mark.parametrize("order", [1, 2, 3])
def test_paths_are_those_of_free_space_that_nothing_blocks(order):
    scene, receivers = street(), RECEIVERS[: 6 if order == 3 else None]
    wedges = scene.wedges()
    states = rg.DfrStates(wedges, rg.DfrSources(SOURCES), every_chain(wedges, order))
    paths = trace(scene, states, receivers)

    far = rg.Scene([placed(scene_part, affine(0, (0, 0, -900))) for scene_part in STREET])
    free = trace(far, states, receivers)
    ends = SOURCES[free.tx_id, None], receivers[free.rx_id, None]
    seen = scene.visible_chain(np.hstack([ends[0], free.points, ends[1]])).all_visible
    assert 10 < seen.sum() < 0.9 * len(seen)
    np.testing.assert_array_equal(keys(paths), keys(free)[seen])
    np.testing.assert_array_equal(paths.field, free.field[seen])
    np.testing.assert_array_equal(states.edge[paths.state_id], paths.edge)
    assert (paths.order == order).all()

    built = scene.dfr_states(SOURCES, wedges, probes=0)
    for _ in range(order - 1):
        built = scene.dfr_state_pairs(built, probes=0)
    assert len(built.edge) < len(states.edge) * len(SOURCES)
    np.testing.assert_array_equal(keys(trace(scene, built, receivers)), keys(paths))


def test_a_state_is_lit_if_one_of_its_probes_is():
    scene = street()
    wedges = scene.wedges()
    points = wedges.start + ((np.arange(5) + 0.5) / 5)[:, None, None] * (wedges.end - wedges.start)
    seen = scene.visible(*np.broadcast_arrays(points, SOURCES[:, None, None])).any(axis=1)
    way = SOURCES[:, None] - wedges.start
    outside = np.maximum(np.sum(way * wedges.n0, -1), np.sum(way * wedges.n1, -1)) > 0
    assert (outside & ~seen).any()
    for probes, expected in ((5, seen & outside), (0, outside)):
        states = scene.dfr_states(SOURCES, wedges, probes=probes)
        found = np.column_stack([states.source_id, states.edge])
        np.testing.assert_array_equal(found, np.argwhere(expected))


def test_pairs_see_each_other_along_faces_but_not_through_solids_or_walls():
    cube = block((0, 0, 0), (1, 1, 1))
    scene = rg.Scene(cube)
    wedges = scene.wedges()
    every = rg.DfrStates(wedges, rg.DfrSources(SOURCES), np.arange(12)[:, None])
    pairs = scene.dfr_state_pairs(every, probes=16)
    normals = np.stack([wedges.n0, wedges.n1], axis=1)
    share_a_face = np.einsum("aik,bjk->abij", normals, normals).max(axis=(2, 3)) == 1
    np.testing.assert_array_equal(pairs.edge, np.argwhere(share_a_face & ~np.eye(12, dtype=bool)))
    assert pairs.source_id is None

    scene = rg.Scene(
        [cube, block((3, 0, 0), (4, 1, 1)), sheet((2, -9, -9), (0, 20, 0), (0, 0, 20))]
    )
    wedges = scene.wedges()
    near = wedges.start[:, 0] < 2
    every = rg.DfrStates(wedges, every.sources, np.argwhere(near))
    assert scene.dfr_state_pairs(every, np.flatnonzero(~near), probes=16).count == 0
    assert scene.dfr_state_pairs(every, np.flatnonzero(~near), probes=0).count > 16


def test_fixed_lanes_hold_the_compact_rows_and_are_inert_elsewhere():
    scene = street()
    lit = scene.dfr_states(SOURCES, capacity=40)
    shuffle = np.random.default_rng(1).permutation(40)
    edge = np.where(lit.valid[:, None], lit.edge, 999)[shuffle]
    states = rg.DfrStates(lit.wedges, lit.sources, edge, lit.source_id[shuffle], lit.valid[shuffle])
    compact, fixed = trace(scene, states), trace(scene, states, layout="fixed_lane")
    rows = (compact.tx_id * len(RECEIVERS) + compact.rx_id) * 40 + compact.state_id
    np.testing.assert_array_equal(np.flatnonzero(fixed.valid), rows)
    assert fixed.count == compact.count == len(rows) > 50
    inert = {"delay": np.inf} | dict.fromkeys(("tx_id", "rx_id", "state_id", "edge"), -1)
    for name in (field.name for field in dataclasses.fields(fixed)[:-1]):
        np.testing.assert_array_equal(getattr(fixed, name)[rows], getattr(compact, name))
        assert (getattr(fixed, name)[~fixed.valid] == inert.get(name, 0)).all()


def test_a_face_without_a_material_ends_its_paths():
    scene = street()
    states, ids = scene.dfr_states(SOURCES), walls_of(scene)[2]
    every = trace(scene, states)
    rest = scene.trace_dfr_paths(states, RECEIVERS, FREQUENCY, WALLS, np.where(ids == 1, -1, ids))
    kept = ids[states.wedges.prim0[every.edge[:, 0]]] != 1
    assert 0 < rest.count == kept.sum() < every.count
    np.testing.assert_array_equal(rest.field, every.field[kept])


def test_padded_states_mix_orders():
    scene = street()
    single = scene.dfr_states(SOURCES[0])
    double = scene.dfr_state_pairs(single)
    edge = np.vstack([np.pad(single.edge, ((0, 0), (0, 1)), constant_values=-1), double.edge])
    both = trace(scene, rg.DfrStates(single.wedges, single.sources, edge))
    for order, states in enumerate((single, double), 1):
        np.testing.assert_allclose(both.field[both.order == order], trace(scene, states).field)


def test_a_capacity_that_is_too_small_reports_the_count_needed():
    scene = street()
    states = scene.dfr_states(SOURCES)
    for call in (
        lambda **capacity: scene.dfr_states(SOURCES, **capacity),
        lambda **capacity: scene.dfr_state_pairs(states, **capacity),
        lambda **capacity: trace(scene, states, **capacity),
    ):
        whole = call()
        for capacity in (0, 7):
            assert call(capacity=capacity).count == len(whole.edge) > 7
            np.testing.assert_array_equal(call(capacity=capacity).edge, whole.edge[:capacity])


def test_long_lists_are_complete_and_in_order():
    scene, many = street(), np.tile(RECEIVERS, (400, 1))
    states = scene.dfr_states(SOURCES[1])
    few, paths = trace(scene, states), trace(scene, states, many)
    assert len(many) * len(states.edge) > 2 << 16
    np.testing.assert_array_equal(paths.field, np.tile(few.field, (400, 1)))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("order", [1, 2])
def test_paths_do_not_depend_on_tessellation(dtype, order):
    turn = affine(3, (-7, 1, -4))
    ends = [
        (points @ turn[:3, :3].T + turn[:3, 3]).astype(dtype) for points in (SOURCES, RECEIVERS)
    ]
    found = []
    for cut in (lambda mesh: mesh, lambda mesh: halved(halved(halved(halved(mesh))))):
        meshes = [cut(placed(mesh, turn)) for mesh in STREET]
        scene = rg.Scene([rg.Mesh(mesh.vertices.astype(dtype), mesh.faces) for mesh in meshes])
        states = scene.dfr_states(ends[0], probes=0)
        states = scene.dfr_state_pairs(states, probes=0) if order == 2 else states
        found.append(scene.trace_dfr_paths(states, ends[1], FREQUENCY, WALLS))
    np.testing.assert_array_equal(keys(found[0]), keys(found[1]))
    np.testing.assert_allclose(*[np.linalg.norm(paths.field, axis=1) for paths in found], rtol=2e-3)


def test_paths_are_the_same_at_map_coordinates():
    near, far = street(), rg.Scene([mesh.with_vertices(mesh.vertices + UTM) for mesh in STREET])
    here = trace(near, near.dfr_state_pairs(near.dfr_states(SOURCES, probes=0), probes=0))
    states = far.dfr_state_pairs(far.dfr_states(SOURCES + UTM, probes=0), probes=0)
    there = trace(far, states, RECEIVERS + UTM)
    assert here.count == there.count > 100
    np.testing.assert_allclose(np.sort(here.delay), np.sort(there.delay), rtol=1e-9)


def test_a_long_edge_is_not_hidden_by_its_own_small_triangles():
    strip = rg.shapes.grid(1, 400, (400, 1), dtype=np.float64)
    turn = affine(5)
    scene = rg.Scene(rg.Mesh(placed(strip, turn).vertices.astype(np.float32), strip.faces))
    wedges = scene.wedges(scene.wedge_topology(boundary_edges=True))
    long = np.argwhere(np.linalg.norm(wedges.end - wedges.start, axis=1) > 100)
    receivers = np.random.default_rng(2).uniform([-2, -2, -3], [2, 2, -1], (200, 3))
    source, receivers = (np.dot(points, turn[:3, :3].T) for points in ([0, 0, 3], receivers))
    states = rg.DfrStates(wedges, rg.DfrSources(source), long)
    assert trace(scene, states, receivers).count == 2 * 200


def test_a_leg_that_grazes_an_edge_is_blocked_as_the_next_order_expects():
    scene = rg.Scene([sheet((x, -500, -500), (0, 1000, 0), (0, 0, 500)) for x in (100, 200)])
    wedges = scene.wedges(scene.wedge_topology(boundary_edges=True))
    tops = np.flatnonzero((wedges.start[:, 2] == 0) & (wedges.end[:, 2] == 0))
    first, second = tops[np.argsort(wedges.prim0[tops])]
    edge = np.array([[first, -1], [second, -1], [first, second]])
    states = rg.DfrStates(wedges, rg.DfrSources([0, 0, 0]), edge)
    metal = rg.wave.Materials.perfect_conductor()
    paths = scene.trace_dfr_paths(states, [300, 0, 0], 3.5e9, metal)
    assert paths.order.tolist() == [2]
    free_space = 299792458 / 3.5e9 / (4 * np.pi * 300)
    assert 20 * np.log10(np.linalg.norm(paths.field) / free_space) == pytest.approx(-9.54, abs=0.5)


def test_an_image_source_reaches_an_edge_only_by_way_of_its_mirrors():
    screen = sheet((10, -30, 1), (0, 60, 0), (0, 0, 4))
    floor, wall = (
        sheet((-5, -9, 0), (30, 0, 0), (0, 18, 0)),
        sheet((-4, -9, 0), (0, 18, 0), (0, 0, 9)),
    )
    images = [[0, 0, -3], [-8, 0, -3], [-8, 0, -3]]  # of (0, 0, 3)
    sources = rg.DfrSources(np.array(images, float), prefix_prim=[[2, -1], [4, 3], [2, 4]])

    def paths_with(*others):
        scene = rg.Scene([screen, floor, wall, *others])
        wedges = scene.wedges(scene.wedge_topology(boundary_edges=True))
        states = scene.dfr_states(sources, wedges, probes=64)
        paths = trace(scene, states, [20, 0, 2])
        over_the_top = (paths.points[:, 0] == [10, 0, 5]).all(axis=1)
        return paths.tx_id[over_the_top].tolist(), paths.delay[over_the_top] * 299792458

    found, lengths = paths_with()
    assert found == [0, 1]  # the third has its bounces in an order that no ray takes
    np.testing.assert_allclose(lengths, np.hypot([10, 18], 8) + np.hypot(10, 3))
    assert paths_with(block((0.5, -1, 2), (1, 1, 2.9)))[0] == [1]  # between transmitter and floor
    assert paths_with(block((-3, -1, 0.5), (-2, 1, 1.5)))[0] == [0]  # between wall and floor
    assert paths_with(block((-3, -1, 1.5), (-2, 1, 2.5)))[0] == [0]


def test_traced_reflections_serve_as_image_sources():
    scene, source = street(), np.array([-6.0, 0, 4])
    chain = scene.trace_reflections(rg.Ray(source, [[0, 0, -1]]), 1)
    images = rg.DfrSources(chain.image_source[:, 0], prefix_prim=chain.global_prim_id)
    paths = trace(scene, scene.dfr_states(images, probes=0))

    houses = rg.Scene([placed(STREET[0], affine(0, (0, 0, -900))), *STREET[1:]])
    free = trace(
        houses, rg.DfrStates(scene.wedges(), rg.DfrSources(images.position), np.arange(16)[:, None])
    )
    edge_point = free.points[:, 0]
    bounce = edge_point + (images.position - edge_point) * edge_point[:, 2:] / (
        edge_point[:, 2:] + 4
    )
    seen = scene.visible(bounce, source) & scene.visible(bounce, edge_point)
    assert seen.sum() > 20
    np.testing.assert_array_equal(keys(paths), keys(free)[seen])


def test_gradients_reach_the_vertices_and_transforms():
    torch = pytest.importorskip("torch")
    ground, low, high = STREET
    topology = street().wedge_topology()

    def power(vertices, shift):
        matrix = torch.eye(4, dtype=torch.float64).index_put(tuple(torch.tensor([[1], [3]])), shift)
        scene = rg.Scene([ground, low.with_vertices(vertices), high])
        scene.set_mesh_transform(2, matrix)
        states = scene.dfr_state_pairs(scene.dfr_states(SOURCES, scene.wedges(topology)))
        paths = trace(scene, states, RECEIVERS[:5])
        return (paths.field.abs() ** 2).sum() * 1e9

    def stretched(scale, shift):
        return power(torch.tensor(low.vertices) * scale, shift)

    inputs = torch.ones(3, dtype=torch.float64), torch.zeros(1, dtype=torch.float64)
    inputs = [value.requires_grad_() for value in inputs]
    assert all(g.abs().min() > 1e-3 for g in torch.autograd.grad(stretched(*inputs), inputs))
    assert torch.autograd.gradcheck(stretched, inputs)


def test_bad_arguments_are_named():
    scene = street()
    states = scene.dfr_states(SOURCES)
    triples = scene.dfr_state_pairs(scene.dfr_state_pairs(states))
    both = rg.DfrSources(SOURCES, [0, 0, 1], field=np.ones((2, 3), complex))
    for words, call in {
        "1 to 2 columns": lambda: scene.dfr_state_pairs(triples),
        "layout must be": lambda: trace(scene, states, layout="dense"),
        "takes no capacity": lambda: trace(scene, states, layout="fixed_lane", capacity=3),
        "states.edge.*out of range": lambda: trace(
            scene, dataclasses.replace(states, edge=states.edge + 99)
        ),
        "either polarization": lambda: trace(scene, dataclasses.replace(states, sources=both)),
        "material_id": lambda: scene.trace_dfr_paths(states, RECEIVERS, FREQUENCY, WALLS, [0]),
    }.items():
        with pytest.raises(ValueError, match=words):
            call()
    assert trace(scene, states, np.zeros((0, 3))).field.shape == (0, 3)
    assert trace(scene, states, [[np.nan, 0, 0], states.wedges.start[0]]).count < len(states.edge)
