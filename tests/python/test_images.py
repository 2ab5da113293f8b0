import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage

import raygrad as rg
from raygrad import image


def picture(*shape, seed=0, dtype=np.float64):
    return np.random.default_rng(seed).uniform(0.05, 1, shape).astype(dtype)


def assert_gradients_match_differences(function, *arrays):
    result, pullback = rg.vjp(function, *arrays)
    seed = picture(*result.shape, seed=5) - 0.5
    for k, gradient in enumerate(dict(pullback(seed)).values()):
        step = 1e-6 * (picture(*gradient.shape, seed=6) - 0.4)
        ahead, behind = (
            function(*arrays[:k], arrays[k] + s, *arrays[k + 1 :]) for s in (step, -step)
        )
        expected = (seed * (ahead - behind)).sum() / 2
        assert (gradient * step).sum() == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float32, 4e-6), (np.float64, 1e-14)])
def test_srgb_follows_its_formula_beyond_the_unit_range(dtype, tolerance):
    x = np.append(np.linspace(-1, 2, 3001), [1e-30, 50, 1e4]).astype(dtype)
    wide = x.astype(float)
    decoded = np.where(wide <= 0.04045, wide / 12.92, ((abs(wide) + 0.055) / 1.055) ** 2.4)
    encoded = np.where(wide <= 0.0031308, 12.92 * wide, 1.055 * abs(wide) ** (1 / 2.4) - 0.055)
    assert_allclose(image.srgb_decode(x), decoded, rtol=tolerance)
    assert_allclose(image.srgb_encode(x), encoded, rtol=tolerance)
    special = np.array([0, 1, np.inf, -np.inf, np.nan], dtype)
    assert_array_equal([image.srgb_decode(special), image.srgb_encode(special)], [special] * 2)


def test_srgb_known_values_alpha_and_bytes():
    assert image.srgb_decode(0.5) == pytest.approx(0.2140411, abs=1e-7)
    assert image.srgb_encode(0.18) == pytest.approx(0.4613561, abs=1e-7)
    for channels in (2, 4):
        colors = picture(7, 3, channels)
        decoded = image.srgb_decode(colors)
        assert_array_equal(decoded[..., -1], colors[..., -1])
        assert_array_equal(decoded[..., :-1], image.srgb_decode(colors, alpha=False)[..., :-1])
    levels = np.arange(256, dtype=np.uint8)
    assert_array_equal((255 * image.srgb_encode(image.srgb_decode(levels))).round(), levels)
    with pytest.raises(TypeError, match="divide it by 255"):
        image.srgb_decode(pytest.importorskip("torch").tensor(levels))


@pytest.mark.parametrize(
    ("space", "red"),
    [
        ("xyz", [0.4124, 0.2126, 0.0193]),
        ("display_p3", [0.8225, 0.0332, 0.0171]),
        ("rec2020", [0.6274, 0.0691, 0.0164]),
        ("acescg", [0.6131, 0.0702, 0.0206]),
    ],
)
def test_color_spaces_have_their_published_matrices(space, red):
    found = image.convert_color([[1.0, 0, 0, 0.5], [1, 1, 1, 1]], "rec709", space)
    white = [0.9505, 1, 1.0891] if space == "xyz" else [1, 1, 1]
    assert_allclose(found, [[*red, 0.5], [*white, 1]], atol=6e-5)
    assert_allclose(image.convert_color(found, space, "rec709")[0], [1, 0, 0, 0.5], atol=1e-11)


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_exposure_tone_mapping_and_masks(channels):
    colors, mask = 3 * picture(5, 7, channels) - 0.5, picture(5, 7, seed=1)
    count = channels - (channels % 2 == 0)
    colors[..., count:] = mask[..., None]
    alpha = colors[..., count:] if count < channels else 1
    straight = colors[..., :count] / alpha

    def joined(values):
        return np.concatenate([values * alpha, colors[..., count:]], -1)

    assert_allclose(image.expose(colors, -1.3, 0.2), joined(straight * 2**-1.3 + 0.2))
    assert_array_equal(image.expose(colors, 3)[..., 0], 8 * colors[..., 0])
    assert_allclose(image.tone_map(colors, 1), joined(2 * straight / (1 + abs(2 * straight))))
    assert_allclose(image.apply_mask(colors, mask, 0.5), colors * mask[..., None] / 2)
    assert_gradients_match_differences(image.tone_map, colors, mask)
    assert_gradients_match_differences(image.apply_mask, colors, mask, np.array(0.5))
    if count < channels:
        assert_allclose(image.unpremultiply(colors)[..., :count], straight)
        assert_allclose(image.premultiply(image.unpremultiply(colors)), colors)
        assert_gradients_match_differences(image.premultiply, colors)
        assert_gradients_match_differences(image.unpremultiply, colors)


def test_no_alpha_and_infinite_light_stay_finite():
    empty = np.array([[0.0, 0, 0, 0], [1, 2, 3, 0]])
    for function in (image.unpremultiply, image.tone_map):
        result, pullback = rg.vjp(function, empty)
        assert_array_equal(result, np.zeros((2, 4)))
        assert_array_equal(pullback([1, 1, 1, 0]).image, np.zeros((2, 4)))
    assert_array_equal(image.tone_map([np.inf, 1, -np.inf]), [1, 0.5, -1])


def test_compositing():
    assert_array_equal(image.composite([0, 0, 1, 1], [0.5, 0, 0, 0.5]), [0.5, 0, 0.5, 1])
    bottom, middle, top = (picture(2, 3, 5, 4, seed=k) for k in range(3))
    expected = top + (1 - top[..., 3:]) * (middle + (1 - middle[..., 3:]) * bottom[0])
    assert_allclose(image.composite(bottom[0], middle, top), expected)
    assert_allclose(image.composite(bottom[0, ..., :3], middle, top), expected[..., :3])
    assert image.composite((1, 1, 1), np.float32(top)).dtype == np.float32


@pytest.mark.parametrize("channels", [1, 2, 3, 4, 6])
@pytest.mark.parametrize("factor", [1, 2, 3])
def test_downsampling_takes_means(factor, channels):
    large = picture(2, 6, 12, channels)
    expected = large.reshape(2, 6 // factor, factor, -1, factor, channels).mean((2, 4))
    assert_allclose(image.downsample(large, factor), expected)


@pytest.mark.parametrize(("border", "mode"), [("clamp", "nearest"), ("transparent", "constant")])
@pytest.mark.parametrize("shape", [(2, 30, 70, 3), (1, 2, 1), (5, 1, 4)])
def test_blur_matches_scipy(shape, border, mode):
    sharp = picture(*shape)
    expected = ndimage.gaussian_filter(sharp, 1.7, mode=mode, radius=6, axes=(-3, -2))
    assert_allclose(image.blur(sharp, 1.7, border=border), expected)
    assert_array_equal(image.blur(sharp, 1.7, 0, border=border), sharp)
    assert_gradients_match_differences(
        lambda a, sigma: image.blur(a, sigma, 6, border=border), sharp, np.array(1.7)
    )


@pytest.mark.parametrize("sigma", [0, 1e-30, 0.01])
def test_no_blur_has_no_gradient_by_sigma(sigma):
    sharp = picture(4, 5, 3, dtype=np.float32)
    result, pullback = rg.vjp(image.blur, sharp, np.array(sigma, np.float32), 2)
    assert_array_equal(result, sharp)
    assert pullback(sharp).sigma == 0
    assert np.isnan(image.blur(sharp, np.nan, 2)).all()


@pytest.mark.parametrize(
    ("border", "mode"), [("clamp", "nearest"), ("transparent", "grid-constant")]
)
@pytest.mark.parametrize(("filter", "order"), [("nearest", 0), ("bilinear", 1)])
def test_warps_match_scipy(filter, order, border, mode):
    source = picture(6, 9, 9, 2)  # not a cube map
    matrix = np.array([[0.93, 0.41, -1.2], [-0.33, 1.17, 2.1], [0, 0, 1]])
    rows, columns = np.indices((11, 7)) + 0.5
    x, y, _ = np.tensordot(np.linalg.inv(matrix), [columns, rows, np.ones_like(rows)], 1) - 0.5
    found = image.warp(source, matrix, (11, 7), filter=filter, border=border)
    expected = ndimage.map_coordinates(source[4, ..., 1], [y, x], order=order, mode=mode)
    assert_allclose(found[4, ..., 1], expected, atol=1e-12)
    each = image.warp(source[4], [matrix[:2]] * 3, (11, 7), filter=filter, border=border)
    assert_array_equal(each[2], found[4])
    if order:
        assert_gradients_match_differences(image.warp, source, matrix[:2])


def test_resize_keeps_pixel_centers():
    assert_allclose(image.resize([[[0.0], [1]]], (1, 4))[0, :, 0], [0, 0.25, 0.75, 1])
    large = picture(4, 6, 3)
    assert_allclose(image.resize(large, (2, 3)), image.downsample(large))


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda a: image.warp(a, [[1, 2, 0], [2, 4, 0]]), "singular"),
        (lambda a: image.warp(a, np.triu(np.ones((3, 3))).T), "not affine"),
        (lambda a: image.warp(np.stack([a] * 2), [np.eye(3)] * 3), "3 warps, for 2 images"),
        (lambda a: image.warp(a, np.eye(3), border="wrap"), "border"),
        (lambda a: image.downsample(a, 4), "must divide"),
        (lambda a: image.blur(a, -1), "sigma"),
        (lambda a: image.blur(a, np.nan), "sigma"),
        (lambda a: image.composite(a, a), "needs alpha"),
        (image.premultiply, "needs alpha"),
        (lambda a: image.convert_color(a, "srgb", "xyz"), "source must be one of"),
    ],
)
def test_errors(call, words):
    with pytest.raises(ValueError, match=words):
        call(picture(4, 6, 3))
