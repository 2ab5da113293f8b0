"""Wedge extraction, against the edges that simple solids are known to have."""

import numpy as np
import pytest
from helpers import affine
from streets import block, halved, placed, sheet, soup

import raygrad as rg


def wedges_of(*meshes, **options):
    scene = rg.Scene(meshes)
    return scene.wedges(scene.wedge_topology(**options))


def table(wedges):
    return np.hstack([wedges.start, wedges.end, wedges.n0, wedges.n1])


def lengths(wedges):
    return np.linalg.norm(wedges.end - wedges.start, axis=1)


def test_a_box_has_twelve_wedges_with_its_outward_normals():
    box = block((-1, -2, -3), (1, 2, 3))
    wedges = wedges_of(box)
    assert sorted(lengths(wedges)) == [2] * 4 + [4] * 4 + [6] * 4
    middle = (wedges.start + wedges.end) / 2
    np.testing.assert_array_equal(wedges.n0 + wedges.n1, np.sign(middle))
    into_face_0 = np.cross(wedges.n0, wedges.end - wedges.start) / lengths(wedges)[:, None]
    np.testing.assert_array_equal(into_face_0, -wedges.n1)
    normals = rg.Scene(box).global_geometry().face_normal
    np.testing.assert_array_equal(normals[wedges.prim0], wedges.n0)
    np.testing.assert_array_equal(normals[wedges.prim1], wedges.n1)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("seed", range(4))
def test_the_table_does_not_depend_on_tessellation_winding_or_grouping(dtype, seed):
    random = np.random.default_rng(seed)
    coarse = placed(block((0, 0, 0), (30, 20, 10)), affine(seed, (100, -50, 3)))
    fine = halved(halved(halved(coarse)))
    faces = random.permutation(fine.faces)
    faces[::3] = faces[::3, ::-1]
    parts = [soup(rg.Mesh(fine.vertices.astype(dtype), f)) for f in np.array_split(faces, 3)]
    expected = wedges_of(rg.Mesh(coarse.vertices.astype(dtype), coarse.faces))
    assert len(expected.start) == 12
    np.testing.assert_allclose(table(wedges_of(*parts)), table(expected), rtol=0, atol=2e-5)


def test_flat_edges_are_dropped_and_boundaries_kept_on_request():
    flat = rg.shapes.grid(5, 7, dtype=np.float64)
    assert len(wedges_of(flat).start) == 0
    rim = wedges_of(flat, boundary_edges=True)
    assert len(rim.start) == 4
    assert lengths(rim).sum() == 2 * np.ptp(flat.vertices, axis=0).sum()
    np.testing.assert_array_equal([rim.n0, -rim.n1], np.broadcast_to([0, 0, 1], (2, 4, 3)))
    np.testing.assert_array_equal(rim.prim1, rim.prim0)
    assert (np.sum(np.cross(rim.n0, rim.end - rim.start) * rim.start, axis=1) < 0).all()


def test_flat_angle_decides_what_is_a_crease():
    fold = [sheet((0, 0, 0), (0, 1, 0), side) for side in ((1, 0, 0), (-1, 0, 0.01))]
    assert len(wedges_of(*fold).start) == 1
    assert len(wedges_of(*fold, flat_angle=0.02).start) == 0


def test_a_concave_edge_opens_only_to_the_inside():
    room = block((-1, -1, -1), (1, 1, 1))
    room = rg.Mesh(room.vertices, room.faces[:, ::-1])
    assert len(wedges_of(room, two_sided=False).start) == 0
    behind = wedges_of(room)
    assert len(behind.start) == 12
    assert (np.sum(behind.n0 * behind.start, axis=1) > 0).all()


def test_three_faces_at_an_edge_leave_at_most_one_wedge():
    def fan(*degrees):
        sides = [(np.cos(a), np.sin(a), 0) for a in np.radians(degrees)]
        return wedges_of(*[sheet((0, 0, 0), (0, 0, 1), side) for side in sides])

    assert len(fan(0, 120, 240).start) == len(fan(0, 90, 180).start) == 0
    wedge = fan(40, 0, 90)
    np.testing.assert_allclose(wedge.n0 + wedge.n1, [[-1, -1, 0]], atol=1e-15)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_edges_that_stand_on_another_surface_are_no_wedges(dtype):
    def found(*meshes):
        meshes = [rg.Mesh(m.vertices.astype(dtype), m.faces) for m in meshes]
        return len(wedges_of(*meshes, boundary_edges=True).start)

    ground = sheet((-50, -50, 0), (100, 0, 0), (0, 100, 0))
    assert found(ground, block((3, 4, 0), (9, 8, 5))) == 4 + 8
    assert found(ground, block((3, 4, 0.01), (9, 8, 5))) == 4 + 12
    assert found(ground, sheet((3, 4, 0), (5, 1, 0), (0, 0, 3))) == 4 + 3


def test_a_wedge_ends_where_a_material_does():
    scene = rg.Scene(halved(block((-1, -1, -1), (1, 1, 1))))
    world = scene.global_geometry()
    material_id = (world.vertices[world.faces].mean(axis=1)[:, 0] > 0).astype(int)
    wedges = scene.wedges(scene.wedge_topology(material_id))
    assert sorted(lengths(wedges)) == [1] * 8 + [2] * 8


def test_a_fine_curve_is_not_cut_short():
    turn = np.linspace(0, 2 * np.pi, 20000, endpoint=False)
    rim = np.stack([np.cos(turn), np.sin(turn), 0 * turn], axis=1)
    k = np.arange(len(rim))
    faces = np.stack([k, np.roll(k, -1), 0 * k + len(rim)], axis=1)
    disc = rg.Mesh(np.vstack([rim, [0, 0, 0]]).astype(np.float32), faces)
    wedges = wedges_of(disc, boundary_edges=True)
    assert len(wedges.start) < len(rim)
    assert lengths(wedges).sum() == pytest.approx(2 * np.pi, 1e-5)
    assert np.linalg.norm(wedges.start + wedges.end, axis=1).min() / 2 > 1 - 1e-6


def test_instances_are_placed_and_a_topology_follows_them():
    scene = rg.Scene(block((0, 0, 0), (1, 1, 1)))
    scene.add_instance(0, affine(1, (5, 0, 0)))
    topology = scene.wedge_topology()
    before, shift = scene.wedges(topology), np.eye(4)
    shift[2, 3] = 2
    scene.append_mesh_transform(1, shift)
    moved = scene.wedges(topology).start - before.start
    np.testing.assert_allclose(moved, (topology.prim0 >= 12)[:, None] * [0, 0, 2], atol=1e-14)
    assert len(moved) == 24


def test_empty_and_degenerate_scenes_and_bad_arguments():
    line = rg.Mesh([[0, 0, 0], [1, 0, 0], [2, 0, 0]], [[0, 1, 2], [0, 0, 1]])
    assert wedges_of().start.shape == wedges_of(line, boundary_edges=True).start.shape == (0, 3)
    topology = rg.Scene(block((0, 0, 0), (1, 1, 1))).wedge_topology()
    with pytest.raises(ValueError, match=r"wedge_vertices.*out of range"):
        rg.Scene(line).wedges(topology)
    with pytest.raises(TypeError, match="topology must be"):
        rg.Scene(line).wedges(topology.vertices)


@pytest.mark.parametrize("options", [{}, {"two_sided": False}, {"boundary_edges": True}])
def test_faces_that_cut_their_edges_differently_have_the_same_wedges(options):
    box = placed(block((0, 0, 0), (30, 20, 10)), affine(1, (100, -50, 3)))
    sides = [rg.Mesh(box.vertices, faces) for faces in np.split(box.faces, 6)]
    uneven = [halved(halved(sides[0])), *map(halved, sides[1:3]), *sides[3:]]
    np.testing.assert_allclose(
        table(wedges_of(*uneven, **options)), table(wedges_of(box)), rtol=0, atol=1e-12
    )
