"""Textures against closed forms, plain NumPy and PyTorch's grid_sample."""

import itertools

import numpy as np
import pytest

import raygrad as rg
from raygrad.render import texture, texture_pyramid

WRAPS = ("repeat", "clamp", "mirror", "border")
#: For each face of a cube, the directions of its u, its v and its center.
FRAMES = np.array(
    [
        [[0, 0, -1], [0, -1, 0], [1, 0, 0]],
        [[0, 0, 1], [0, -1, 0], [-1, 0, 0]],
        [[1, 0, 0], [0, 0, 1], [0, 1, 0]],
        [[1, 0, 0], [0, 0, -1], [0, -1, 0]],
        [[1, 0, 0], [0, -1, 0], [0, 0, 1]],
        [[-1, 0, 0], [0, -1, 0], [0, 0, -1]],
    ]
)


@pytest.fixture
def rng():
    return np.random.default_rng(3)


def levels_of(pyramid):
    parts = np.split(pyramid.texels, pyramid.level_offsets[1:-1], axis=-2)
    return [
        part.reshape(*part.shape[:-2], *size, -1)
        for part, size in zip(parts, pyramid.level_sizes, strict=True)
    ]


def halved(image, axis):
    """Cuts each texel into as many strips as there will be texels."""
    count = max(image.shape[axis] // 2, 1)
    strips = np.split(np.repeat(image, count, axis), count, axis)
    return np.stack([strip.mean(axis) for strip in strips], axis)


def looked_up(image, uv, filter="bilinear", wraps=("repeat", "repeat"), border=0.0):
    size = np.array(image.shape[1::-1])
    place = uv * size - (0.5 if filter == "bilinear" else 0)
    total = 0.0
    for step in itertools.product((0, 1), repeat=2) if filter == "bilinear" else [(0, 0)]:
        tap = np.floor(place).astype(int) + step
        weight = np.prod(1 - abs(place - tap), -1, keepdims=True) if filter == "bilinear" else 1
        outside, indices = np.zeros(len(uv), bool), []
        for i, n, wrap in zip(tap.T, size, wraps, strict=True):
            outside |= (wrap == "border") & ((i < 0) | (i >= n))
            mirrored = np.minimum(i % (2 * n), (-1 - i) % (2 * n))
            indices.append({"repeat": i % n, "mirror": mirrored}.get(wrap, i.clip(0, n - 1)))
        total += weight * np.where(outside[:, None], border, image[indices[1], indices[0]])
    return total


def cube_centers(side):
    along = (2 * np.arange(side) + 1) / side - 1
    local = np.stack([*np.meshgrid(along, along), np.ones((side, side))], -1)
    return np.einsum("jik,fkd->fjid", local, FRAMES)


def looked_up_in_cube(cube, direction):
    """A tap off the face takes the texel nearest to it on the other faces."""
    side, face = cube.shape[1], np.argmax(FRAMES[:, 2] @ direction)
    local = FRAMES[face] @ direction
    place = (local[:2] / local[2] + 1) / 2 * side - 0.5
    centers, values, weights = cube_centers(side), [], []
    for step in itertools.product((0, 1), repeat=2):
        tap = np.floor(place) + step
        off = np.sum((tap < 0) | (tap >= side))
        point = np.append((2 * tap + 1) / side - 1, 1) @ FRAMES[face]
        distances = np.linalg.norm(centers - point, axis=-1)
        distances[face] += 9 * off
        values.append(cube.reshape(6 * side**2, -1)[distances.argmin()] * (off < 2 or np.nan))
        weights.append(np.prod(1 - abs(place - tap)))
    return weights @ np.where(np.isnan(values), np.nanmean(values, axis=0), values)


@pytest.mark.parametrize("shape", [(8, 16, 3), (2, 7, 10, 5), (1, 9, 1), (2, 6, 12, 12, 4)])
def test_levels_average_by_area(shape, rng):
    image = rng.random(shape)
    levels = levels_of(texture_pyramid(image))
    assert np.array_equal(levels[0], image)
    for fine, coarse in itertools.pairwise(levels):
        assert np.allclose(coarse, halved(halved(fine, -2), -3), rtol=1e-13)
    assert np.allclose(levels[-1], image.mean((-3, -2), keepdims=True), rtol=1e-13)


@pytest.mark.parametrize("filter", ["nearest", "bilinear"])
@pytest.mark.parametrize("shape", [(5, 7, 6), (1, 1, 2), (2, 1, 3)])
def test_every_pair_of_wraps(filter, shape, rng):
    image, border, uv = rng.random(shape), rng.random(shape[2]), rng.uniform(-4, 4, (300, 2))
    uv[:100] = np.round(uv[:100] * 4) / 4
    for wraps in itertools.product(WRAPS, repeat=2):
        got = texture(image, uv, filter=filter, wrap=wraps, border=border)
        assert np.allclose(got, looked_up(image, uv, filter, wraps, border), atol=1e-13), wraps


def test_closed_forms(rng):
    row = np.float32([[[0], [1]]])
    assert [texture(row, np.float32([0, 0.5]), wrap=w)[0] for w in WRAPS] == [0.5, 0, 0, 0]
    pyramid, uv = texture_pyramid(rng.random((16, 32, 1))), rng.random((9, 2))
    four_texels = np.array([[4 / 32, 0], [0, 1 / 16]])
    assert np.allclose(texture(pyramid, uv, four_texels), texture(pyramid, uv, lod=2.0))
    assert np.array_equal(texture(pyramid, uv, 0 * four_texels, bias=24), texture(pyramid, uv))


@pytest.mark.parametrize("mip_filter", ["nearest", "linear"])
def test_derivatives_choose_the_levels(mip_filter, rng):
    pyramid, uv = texture_pyramid(rng.random((21, 40, 3))), rng.uniform(-1, 2, (500, 2))
    steps = rng.normal(size=(500, 2, 2)) * 2 ** rng.uniform(-9, 1, (500, 1, 1))
    lod = (np.log2(np.linalg.norm(steps * [40, 21], axis=-1).max(-1)) + 0.4).clip(0, 5)
    lod = lod if mip_filter == "linear" else np.floor(lod + 0.5)
    expected = sum(
        np.maximum(1 - abs(lod - k), 0)[:, None] * looked_up(level, uv)
        for k, level in enumerate(levels_of(pyramid))
    )
    assert np.allclose(texture(pyramid, uv, steps, bias=0.4, mip_filter=mip_filter), expected)
    assert np.allclose(texture(pyramid, uv, lod=lod, mip_filter=mip_filter), expected)


@pytest.mark.parametrize("side", [1, 2, 5])
def test_cube_taps_cross_the_seams(side, rng):
    cube, directions = rng.random((6, side, side, 2)), rng.uniform(-1, 1, (150, 3))
    directions[:50] = np.sign(directions[:50]) + 0.1 * directions[50:100]
    expected = [looked_up_in_cube(cube, d) for d in directions]
    assert np.allclose(texture(cube, directions), expected)
    assert np.array_equal(texture(cube, 3 * cube_centers(side), filter="nearest"), cube)
    corners = np.sign(directions)
    assert np.allclose(texture(cube, corners + 1e-9 * directions), texture(cube, corners))


def test_a_cubes_level_follows_the_step_on_its_face(rng):
    pyramid = texture_pyramid(rng.random((6, 16, 16, 3)))
    directions, steps = rng.normal(size=(200, 3)), 0.3 * rng.normal(size=(200, 2, 3))
    moved = directions[:, None] + 1e-7 * steps
    on_cube = [d / abs(d).max(-1, keepdims=True) for d in (directions[:, None], moved)]
    lod = np.log2(8 * np.linalg.norm(on_cube[1] - on_cube[0], axis=-1).max(-1) / 1e-7)
    expected = texture(pyramid, directions, lod=lod)
    assert np.allclose(texture(pyramid, directions, steps), expected, atol=1e-5)
    level_two = texture(levels_of(pyramid)[2], directions)
    assert np.allclose(texture(pyramid, directions, lod=2.0), level_two)


@pytest.mark.parametrize(("shape", "columns"), [((3, 4, 6, 2), 2), ((3, 6, 4, 4, 2), 3)])
def test_each_texture_of_a_batch_is_as_alone(shape, columns, rng):
    images, uv, lod = rng.random(shape), rng.normal(size=(3, 7, columns)), rng.random((3, 7))
    alone = [texture(texture_pyramid(images[i]), uv[i], lod=lod[i]) for i in range(3)]
    assert np.array_equal(texture(texture_pyramid(images), uv, lod=lod), alone)


@pytest.mark.parametrize(
    ("wrap", "padding", "side"),
    [("clamp", "border", 40), ("mirror", "reflection", 3), ("border", "zeros", 40)],
)
def test_values_and_gradients_match_grid_sample(wrap, padding, side):
    torch = pytest.importorskip("torch")
    torch.manual_seed(0)
    image = torch.rand(2, side, side + 1, 3, dtype=torch.float64, requires_grad=True)
    uv = (3 * torch.rand(2, 190, 180, 2, dtype=torch.float64) - 1).requires_grad_()
    theirs = torch.nn.functional.grid_sample(
        image.permute(0, 3, 1, 2), 2 * uv - 1, padding_mode=padding, align_corners=False
    ).permute(0, 2, 3, 1)
    ours, seed = texture(image, uv, wrap=wrap), torch.randn_like(theirs) * (uv[..., :1] > 0)
    torch.testing.assert_close(ours, theirs)
    torch.testing.assert_close(*(torch.autograd.grad(y, (image, uv), seed) for y in (ours, theirs)))


@pytest.mark.parametrize("shape", [(4, 4, 2), (6, 4, 4, 2)])
def test_bad_rows_harm_no_others(shape, rng):
    image = rng.random(shape, np.float32)
    uv = rng.random((8, len(shape) - 1), np.float32)
    steps = np.full((8, 2, uv.shape[1]), 0.4, np.float32)
    clean = texture(texture_pyramid(image), uv, steps)
    uv[0, 0], uv[1, 1], steps[2], uv[3] = np.nan, np.inf, np.nan, np.nan
    uv[4], steps[5], uv[6] = 3e38, 3e38, 0

    def look_up(image, uv, steps):
        return texture(texture_pyramid(image), uv, steps, active=np.arange(8) != 3)

    values, pullback = rg.vjp(look_up, image, uv, steps)
    assert np.isnan(values[:3]).all()
    assert np.isfinite(values[3:]).all()
    assert not values[3].any()
    assert values[6].any() == (len(shape) == 3)
    assert np.array_equal(values[7], clean[7])
    gradients = pullback(np.ones_like(values))
    assert all(np.isfinite(g).all() for g in (gradients.image, gradients.uv, gradients.steps))


def test_bad_arguments_are_named():
    image, uv = np.zeros((4, 4, 3)), np.zeros((5, 2))
    for words, call in {
        "not both": lambda: texture(image, uv, np.zeros((5, 2, 2)), lod=1.0),
        "wrap must be one of": lambda: texture(image, uv, wrap="edge"),
        r"\[6,H,H,C\]": lambda: texture(image, np.zeros((5, 3))),
        "square": lambda: texture(np.zeros((6, 2, 3, 1)), np.zeros((5, 3))),
        "batch of 2": lambda: texture(np.stack([image, image]), uv),
        "from 1 to": lambda: texture(image[:0], uv),
        "at most 3": lambda: texture_pyramid(image, 4),
        "make 21": lambda: texture(rg.render.TexturePyramid(image[0], (4, 4), 3), uv),
    }.items():
        with pytest.raises(ValueError, match=words):
            call()
