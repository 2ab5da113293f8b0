"""Soft silhouettes, against distances in the plane."""

import numpy as np
import pytest
from drawings import from_pixels, joined, rectangle, rough_torus, seen
from numpy.testing import assert_allclose, assert_array_equal

import raygrad as rg
from raygrad.render import rasterize, soft_silhouette

SIZE = (40, 50)
CENTERS = np.stack(np.meshgrid(np.arange(50), np.arange(40)), axis=-1) + 0.5


def distances(polygon):
    edges, gaps = np.roll(polygon, -1, axis=0) - polygon, CENTERS[..., None, :] - polygon
    along = ((gaps * edges).sum(-1) / (edges**2).sum(-1)).clip(0, 1)
    return np.linalg.norm(gaps - along[..., None] * edges, axis=-1).min(-1)


def distance_from(alpha, radius):
    return -2 * radius * np.sin(np.arcsin(1 - 2 * alpha) / 3)


@pytest.mark.parametrize("radius", [1, 4.5])
@pytest.mark.parametrize("left", [8.3, 8.5, -1.7])
def test_a_rectangles_alpha_is_a_smooth_step_of_the_distance(left, radius):
    clip, faces = rectangle(left, 6.2, 30.5, 33, SIZE)
    alpha, pullback = rg.vjp(soft_silhouette, clip, faces, SIZE, radius)
    outline = np.array([[left, 6.2], [left, 33], [30.5, 33], [30.5, 6.2]])
    signed = distances(outline) * np.where(rasterize(clip, faces, SIZE).valid, 1, -1)
    step = (0.5 + signed / (2 * radius)).clip(0, 1)
    assert_allclose(alpha, 3 * step**2 - 2 * step**3, atol=1e-8)
    one_row = np.arange(40)[:, None] == 20
    by_right_side = pullback(one_row * 1.0).clip[2:, 0].sum() * 2 / 50
    assert_allclose(by_right_side, (3 * step * (1 - step) / radius)[20, 20:].sum())


@pytest.mark.parametrize("turn", [0, 0.1, 0.7])
def test_the_outline_is_that_of_the_union(turn):
    rotation = np.array([[np.cos(turn), np.sin(turn)], [-np.sin(turn), np.cos(turn)]])
    cross = np.array([[14, 4], [4, 4], [4, 14], [-4, 14], [-4, 4], [-14, 4]])
    bar = np.array([[14, 4], [-14, 4], [-14, -4], [14, -4]])
    outline, bars = (
        np.concatenate(p) @ rotation + [25.2, 19.9] for p in ([cross, -cross], [bar, bar[:, ::-1]])
    )
    clip, faces = from_pixels(bars, SIZE), [[0, 1, 2], [0, 2, 3], [4, 5, 6], [4, 6, 7]]
    inside = rasterize(clip, faces, SIZE).valid
    error = abs(distance_from(soft_silhouette(clip, faces, SIZE, 6), 6)) - distances(outline).clip(
        0, 6
    )
    assert abs(error[~inside]).max() < 1e-6
    assert -1e-6 < error[inside].min() <= np.median(error[inside]) < 0.02
    assert error.max() < 0.6  # in the four inner corners


def test_the_outline_does_not_depend_on_the_faces():
    def alpha(cells):
        sheet = rg.shapes.grid(cells, cells, dtype=np.float64)
        return soft_silhouette(seen(sheet, [1, 2, 3], SIZE)[1], sheet.faces, SIZE, 3)

    assert_allclose(alpha(1), alpha(90), atol=1e-7)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_product_runs_over_all_faces_within_the_radius(dtype):
    corners = np.random.default_rng(0).uniform(-5, 55, (30, 1, 2)) + np.random.default_rng(
        1
    ).normal(0, 5, (30, 3, 2))
    clip, faces = (
        from_pixels(corners.reshape(-1, 2), SIZE, dtype=dtype),
        np.arange(90).reshape(30, 3),
    )
    clear = np.ones(SIZE)
    for face, triangle in zip(faces, corners, strict=True):
        inside, squares = rasterize(clip, [face], SIZE).valid, distances(triangle) ** 2
        sigmoid = 0.5 + 0.5 * np.tanh(np.where(inside, squares, -squares) / 6)
        clear *= 1 - sigmoid * (inside | (squares < 9))
    assert_allclose(
        soft_silhouette(clip, faces, SIZE, 3, mode="product", sigma=3), 1 - clear, atol=2e-5
    )


@pytest.mark.parametrize("mode", ["outline", "product"])
def test_windows_batches_and_packed_meshes_keep_their_bits(mode):
    mesh = rough_torus(np.float32, 6)
    clips = np.stack([seen(mesh, eye, SIZE)[1] for eye in ([2, 1, 2], [1.2, 0, 0.7])])
    offsets = np.array([0, 1, 2]) * len(mesh.faces)
    packed = soft_silhouette(
        *joined(*((c, mesh.faces) for c in clips)), SIZE, mode=mode, offsets=offsets
    )
    batch = soft_silhouette(clips, mesh.faces, SIZE, mode=mode, window=(3, 9, 30, 20))
    for item, clip in enumerate(clips):
        alone = soft_silhouette(clip, mesh.faces, SIZE, mode=mode)
        assert ((alone > 0) & (alone < 1)).sum() > 50
        assert_array_equal(packed[item], alone)
        assert_array_equal(batch[item], alone[3:33, 9:29])
