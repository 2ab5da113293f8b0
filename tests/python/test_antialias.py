"""Antialiasing and edge gradients, against areas."""

import numpy as np
import pytest
from drawings import from_pixels, joined, rectangle, rough_torus, seen
from numpy.testing import assert_allclose, assert_array_equal

import raygrad as rg
from raygrad.render import antialias, edge_gradient, interpolate, rasterize

SIZE = (8, 10)


def colors(clip, faces, shades, size=SIZE, smooth=antialias, **options):
    drawn = rasterize(clip, faces, size)
    shades = np.broadcast_to(np.asarray(shades, float), len(faces))[:, None]
    color = interpolate(drawn.face, drawn.barycentric, shades, per="face")
    return smooth(color, drawn, clip, faces, **options)


def picture(*arguments, **options):
    return colors(*arguments, **options)[..., 0]


def gradient_in_pixels(clip, *arguments, size=SIZE, **options):
    """Of the picture's sum. Every w must be 1."""
    image, pullback = rg.vjp(lambda c: colors(c, *arguments, size=size, **options), clip)
    return image, pullback(np.ones_like(image)).c[:, :2] * 2 / size[::-1]


@pytest.mark.parametrize("smooth", [antialias, edge_gradient])
def test_a_rectangles_area_changes_by_the_lengths_of_its_sides(smooth):
    image, gradient = gradient_in_pixels(*rectangle(2.3, 2, 7.6, 6, SIZE), 1, smooth=smooth)
    assert_allclose(image.sum(), 21.2 if smooth is antialias else 24)
    assert_allclose([gradient[:2, 0].sum(), gradient[2:, 0].sum()], [-4, 4])
    assert_allclose(gradient[1:3, 1].sum(), 6)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("subdivisions", [3, 6])
def test_a_ball_keeps_its_area_and_growth_however_small_its_faces(dtype, subdivisions):
    ball, size, radius = rg.shapes.icosphere(subdivisions, dtype=dtype), (40, 40), 14.2
    clip = (ball.vertices * [radius / 20, radius / 20, 0.5] + [0.013, 0.021, 0]).astype(dtype)
    image, gradient = gradient_in_pixels(clip, ball.faces, 1, size=size)
    area = np.pi * radius**2
    assert_allclose(image.sum(), area, rtol=6e-3)
    assert_allclose((gradient * ball.vertices[:, :2]).sum(), 2 * np.pi * radius, rtol=0.04)
    assert ((image > 0.01) & (image < 0.99)).sum() > 60


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("step", [0.25, 1, 2.7])
def test_the_edges_within_a_surface_change_nothing(dtype, step):
    cells, random = int(20 / step), np.random.default_rng(0)
    grid = rg.shapes.grid(cells, cells, dtype=np.float64)
    lattice = np.rint((grid.vertices[:, :2] + 1) * cells / 2) * step - 2.5
    clip = from_pixels(lattice, SIZE, random.uniform(-1, 1, len(lattice)), dtype=dtype)
    faces, shades = random.permuted(grid.faces, axis=1), random.random(len(grid.faces))
    assert_array_equal(
        picture(clip, faces, shades), picture(clip, faces, shades, smooth=edge_gradient)
    )


def test_surfaces_end_where_they_intersect():
    level, slanted = (
        rectangle(-1, -1, 11, 9, SIZE),
        rectangle(0, -1, 10, 9, SIZE, [-0.43] * 2 + [0.57] * 2),
    )
    clip, faces = joined(level, slanted)
    image, pullback = rg.vjp(lambda c: colors(c, faces, [0, 0, 1, 1]), clip)
    assert_allclose(image[..., 0], np.tile([1, 1, 1, 1, 0.3, 0, 0, 0, 0, 0], (8, 1)), atol=1e-14)
    by_depth = pullback(1).c[:, 2]
    assert_allclose([by_depth[:4].sum(), by_depth[4:].sum()], [80, -80])


def test_an_edge_in_front_counts_though_its_pixel_is_the_farther():
    slope = rectangle(-1, -1, 11, 9, SIZE, [0.6, 0.6, -0.6, -0.6])
    clip, faces = joined(slope, rectangle(-1, -1, 4.7, 9, SIZE, 0.01))
    assert_allclose(
        picture(clip, faces, [0, 0, 1, 1])[3], [1, 1, 1, 1, 0.7, 0, 0, 0, 0, 0], atol=1e-14
    )


def test_seams_are_no_outlines_once_welded():
    clip, faces = joined(rectangle(-1, -1, 4.3, 9, SIZE), rectangle(4.3, -1, 11, 9, SIZE))
    assert_allclose(picture(clip, faces, [1, 1, 0, 0])[:, 4], 0.3)
    neighbors = rg.mesh.face_neighbors(rg.mesh.weld(rg.Mesh(clip[:, :3], faces)).faces)
    assert_array_equal(picture(clip, faces, [1, 1, 0, 0], neighbors=neighbors)[:, 4], 0)


@pytest.mark.parametrize("eye", [[2, 1, 1.2], [1.1, 0.2, 0.5]])
def test_it_comes_close_to_many_samples_a_pixel(eye):
    mesh = rough_torus()
    _, clip = seen(mesh, eye, (60, 60), fov_y=1.3, near=0.01)
    fine = (
        picture(clip, mesh.faces, 1, (960, 960), edge_gradient).reshape(60, 16, 60, 16).mean((1, 3))
    )
    errors = [
        abs(picture(clip, mesh.faces, 1, (60, 60), way) - fine).sum()
        for way in (antialias, edge_gradient)
    ]
    assert errors[0] < errors[1] / 4


def test_batches_and_windows_keep_their_bits():
    mesh, size = rough_torus(np.float32), (30, 40)
    clips = np.stack([seen(mesh, eye, size)[1] for eye in ([2, 1, 1], [0, 3, 0.1])])
    drawn = rasterize(clips, mesh.faces, size, window=(3, 5, 20, 30))
    batch = antialias(drawn.barycentric, drawn, clips, mesh.faces)
    for clip, image in zip(clips, batch, strict=True):
        drawn = rasterize(clip, mesh.faces, size)
        whole = antialias(drawn.barycentric, drawn, clip, mesh.faces)
        assert_array_equal(image[1:-1, 1:-1], whole[4:22, 6:34])


def test_neighbors_share_the_opposite_edge():
    faces = np.concatenate([rough_torus(rows=4).faces[3:], [[0, 1, 40], [1, 0, 41]]])
    neighbors = rg.mesh.face_neighbors(faces)
    sides = np.sort([np.delete(faces, k, axis=1) for k in range(3)], axis=-1).swapaxes(0, 1)
    sharing = (sides[:, :, None, None] == sides).all(-1).sum((2, 3))
    assert_array_equal(neighbors >= 0, sharing > 1)
    found = neighbors[neighbors >= 0]
    assert_array_equal(sides[found // 4, found % 4], sides[neighbors >= 0])
    assert (neighbors // 4 != np.arange(len(faces))[:, None]).all()
