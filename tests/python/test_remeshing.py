"""Isosurfaces, subdivision and triangulation."""

import itertools

import mesh_references as plain
import numpy as np
import pytest
import torch
import trimesh
from mesh_references import FAN, SHEET, TORUS
from numpy.testing import assert_allclose, assert_array_equal

import raygrad as rg


def lattice(*shape):
    return np.stack(np.indices(shape), -1).astype(float)


def tetrahedra_of(shape):
    """Six in each cell, along its diagonal, and of both handednesses."""
    number = np.arange(np.prod(shape)).reshape(shape)
    strides = np.array(number.strides) // number.itemsize
    paths = [np.cumsum([0, *order]) for order in itertools.permutations(strides)]
    return (number[:-1, :-1, :-1].reshape(-1, 1, 1) + paths).reshape(-1, 4)


def by_cubes(values, level=0.0, **options):
    return rg.mesh.isosurface(values, level, **options)


def by_tetrahedra(values, level=0.0, **options):
    positions, cells = lattice(*values.shape).reshape(-1, 3), tetrahedra_of(values.shape)
    return rg.mesh.tetrahedral_isosurface(values.reshape((-1,)), positions, cells, level, **options)


MARCHES = pytest.mark.parametrize("march", [by_cubes, by_tetrahedra])


@MARCHES
def test_a_sphere(march):
    values = np.linalg.norm(lattice(35, 36, 37) - 17.2, axis=-1)
    mesh = march(values, 15.0).mesh
    assert rg.mesh.validate(mesh).is_closed_manifold
    assert len(mesh.vertices) - len(mesh.edges) + len(mesh.faces) == 2
    assert_allclose(rg.mesh.area(mesh), 4 * np.pi * 15**2, rtol=3e-3)
    _, pullback = rg.vjp(lambda level: rg.mesh.volume(march(values, level).mesh), np.array(15.0))
    assert_allclose(pullback().level, 4 * np.pi * 15**2, rtol=3e-3)


@MARCHES
@pytest.mark.parametrize("depth", [30, 31, 63])
def test_noise_gives_a_closed_manifold_around_its_inside(march, depth):
    values = np.pad(np.random.default_rng(depth).normal(size=(12, 9, depth)), 1, constant_values=1)
    mesh = march(values).mesh
    report = rg.mesh.validate(mesh)
    assert report.is_closed_manifold
    assert not report.unused_vertices
    assert_allclose(rg.Scene(mesh).winding_number(lattice(*values.shape)), values < 0, atol=1e-9)


def test_vertices_lie_on_the_crossed_edges_in_grid_order():
    random = np.random.default_rng(0)
    values, moved = random.normal(size=(3, 4, 34)), random.normal(size=(3, 4, 34, 3)) / 9
    ends = [
        np.ravel_multi_index(np.transpose([at, at + step]), values.shape)
        for at in np.ndindex(values.shape)
        for step in np.eye(3, dtype=int)
        if (at + step < values.shape).all()
        and (values[at] < 0.1) != (values[tuple(at + step)] < 0.1)
    ]
    assert_array_equal(rg.mesh.isosurface(values, 0.1).ends, ends)

    def ours(values, level, origin, spacing, displacement):
        place = {"origin": origin, "spacing": spacing, "displacement": displacement}
        return rg.mesh.isosurface(values, level, **place).vertices

    def theirs(values, level, origin, spacing, displacement):
        points = (origin + torch.tensor(lattice(3, 4, 34)) * spacing + displacement).reshape(-1, 3)
        (a, b), values = torch.tensor(np.array(ends)).T, values.reshape(-1, 1)
        return points[a].lerp(points[b], (level - values[a]) / (values[b] - values[a]))

    arrays = (values, np.array(0.1), np.ones(3), np.array([1, 2, 0.5]), moved)
    plain.assert_same_with_gradients(ours, theirs, *arrays)


@MARCHES
def test_capacities_and_strange_values(march):
    values = np.random.default_rng(0).normal(size=(4, 5, 6))
    whole = march(values)
    vertices, faces = whole.counts.tolist()
    roomy = march(values, capacity=(vertices + 5, faces + 5))
    assert_array_equal(roomy.vertices, np.pad(whole.vertices, ((0, 5), (0, 0))))
    assert_array_equal(roomy.faces, np.pad(whole.faces, ((0, 5), (0, 0))))
    tight = march(values, capacity=(20, faces))
    assert_array_equal(tight.faces, whole.faces * (whole.faces < 20).all(1, keepdims=True))
    assert_array_equal(tight.counts, whole.counts)
    assert march(values, 99.0).faces.shape == march(values[:1]).vertices.shape == (0, 3)
    values[::2] *= np.inf
    surface, pullback = rg.vjp(march, values)
    assert np.isfinite(surface.vertices).all()
    assert np.isfinite(pullback(vertices=1).values).all()
    values[1, 1, 1] = np.nan
    with pytest.raises(ValueError, match="NaN"):
        march(values)


def triangles(vertices, faces):
    """As a set, so that numbering does not matter but winding does."""
    corners = [list(map(tuple, face)) for face in (vertices[faces].round(9) + 0).tolist()]
    return {min(tuple(face[k:] + face[:k]) for k in range(3)) for face in corners}


def test_subdivision_matches_trimesh():
    for method, theirs in (
        ("midpoint", trimesh.remesh.subdivide),
        ("loop", trimesh.remesh.subdivide_loop),
    ):
        for mesh in (TORUS, rg.shapes.icosphere(1, dtype=np.float64)):
            finer = rg.mesh.subdivide(mesh, method).mesh
            expected = theirs(np.array(mesh.vertices), np.int64(mesh.faces))
            assert triangles(finer.vertices, finer.faces) == triangles(*expected)


def test_creases_follow_themselves_alone():
    old, new = SHEET.vertices, rg.mesh.subdivide(SHEET, "loop").mesh.vertices
    assert_allclose(new[1:4], (old[0:3] + 6 * old[1:4] + old[2:5]) / 8)
    assert_allclose(new[len(old)], (old[0] + old[1]) / 2)
    assert_array_equal(rg.mesh.subdivide(FAN, "loop").mesh.vertices[:2], FAN.vertices[:2])


def test_attributes_and_gradients_follow_the_subdivision():
    split = rg.mesh.subdivide(TORUS)
    areas = np.bincount(split.face, rg.mesh.face_geometry(split.mesh).area)
    assert_allclose(areas, rg.mesh.face_geometry(TORUS).area)
    assert_allclose(
        split.mesh.uv[split.mesh.face_uv[3::4]].mean(1), TORUS.uv[TORUS.face_uv].mean(1)
    )
    split = rg.mesh.subdivide(TORUS, "loop")
    matrix = torch.tensor(split.transfer(np.eye(len(TORUS.vertices))))
    assert_allclose(matrix.sum(1), 1)
    plain.assert_measures_alike(
        TORUS, lambda mesh: rg.mesh.subdivide(mesh, "loop").mesh.vertices, lambda v, _: matrix @ v
    )
    with pytest.raises(ValueError, match="63 rows"):
        split.transfer(np.ones((64, 2)))


def test_polygons_keep_their_winding_and_their_sources():
    vertices = np.float32([[0, 0, 0], [2, 1, 0], [4, 0, 0], [2, 3, 0], [0, 3, 0], [4, 3, 0]])
    polygons = [[0, 1, 2, 3], [2, 1, 0], [0, 2, 4, 5]]
    cut = rg.mesh.triangulate(vertices, polygons)
    assert (cut.polygon.tolist(), cut.valid.tolist()) == ([0, 0, 1, 2, 2], [True, True, False])
    assert_array_equal(np.concatenate(polygons)[cut.face_corners], cut.faces)
    faces = rg.mesh.face_geometry(rg.Mesh(vertices, cut.faces[:3]))
    assert (faces.area * faces.normal[:, 2]).tolist() == [2, 2, 2]
    with pytest.raises(ValueError, match="polygon 1 has 2 corners"):
        rg.mesh.triangulate(vertices, [[0, 1, 2, 3], [0, 1]])


def test_a_huge_concave_polygon_is_refused_and_a_convex_one_is_not():
    ring = np.exp(2j * np.pi * np.arange(20000) / 20000)
    for radius, valid in ((1, True), (1 + np.arange(20000) % 2, False)):
        vertices = np.column_stack([ring.real * radius, ring.imag * radius, 0 * ring.real])
        assert rg.mesh.triangulate(vertices, [range(20000)]).valid[0] == valid
