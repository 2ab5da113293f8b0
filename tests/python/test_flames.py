"""The chaos game: its laws, its points and their derivatives, pictures and volumes."""

import dataclasses
import itertools
import math
import os
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.transform import Rotation

import raygrad as rg
from raygrad.flame import Flame, Flame2D, Iterator, Viewpoint, Xform

CORNERS = list(itertools.product((-1, 1), repeat=3))


def contractions(centers, scale, weights=None, **keywords):
    iterators = [Iterator("Scale Center", {"Scale": scale, "Center": c}) for c in centers]
    for iterator, weight in zip(iterators, weights or (), strict=False):
        iterator.weight = weight
    return Flame(iterators, **{"entropy": 0, "warmup": 30} | keywords)


def at(point, **keywords):
    return Iterator("Affine", {"Scale": (0, 0, 0), "Translate": point}, **keywords)


def sample(flame, count=100_000, **keywords):
    return rg.flame.sample(rg.flame.system(flame), count, **keywords)


def tangle():
    """Has programs, random numbers, shading, resets of three kinds and an invisible iterator."""
    flame = rg.flame.preset("tetrahedron")
    flame.iterators += [
        Iterator("Waves", shaded=True, color_speed=0.9, color_index=0.3, opacity=0.5),
        Iterator("Crop Sphere", {"Radius": 1.3}, opacity=0),
        Iterator("Gaussian Blur", mix=0.1, weight=0.2),
    ]
    flame.entropy, flame.warmup, flame.xaos = 0.02, 3, np.random.default_rng(0).random((7, 7))
    flame.xaos[6] = 0
    flame.camera.aperture, flame.fog, flame.start_radius = 0.01, 0.3, 0.3
    return flame


@pytest.fixture
def settings():
    threads, level = rg.get_num_threads(), rg.capabilities()["simd_level"]
    yield
    rg.set_num_threads(threads)
    rg.set_simd_level(level)


# ---- Laws ----


def test_the_tetrahedron_has_its_moments_and_spacing():
    cloud = rg.flame.points(rg.flame.preset("tetrahedron"), 250_000)
    assert_allclose(cloud.positions.mean(0), 0, atol=0.01)
    assert_allclose(cloud.positions.var(0), 1 / 3, 0.01)
    assert cloud.spacing == pytest.approx(0.0029, 0.03)
    assert cloud.dimension == pytest.approx(2, 0.02)
    assert cloud.duplicate_fraction < 1e-4  # chains that shared their choices would merge


@pytest.mark.parametrize(
    ("flame", "dimension"),
    [
        (contractions([c for c in CORNERS if math.prod(c) > 0], 0.5, (0.4, 0.3, 0.2, 0.1)), 1.845),
        (contractions([(0, 0, 1), (1, 0, 1), (0.5, 0.87, 1)], 0.5), 1.586),
        (rg.flame.preset("sponge"), 2.699),
        (contractions(CORNERS, 0.5), 2.974),
        (contractions(CORNERS, 1 / 3), 1.80),
    ],
)
def test_dimensions_of_classic_sets(flame, dimension):
    assert rg.flame.points(flame, 250_000).dimension == pytest.approx(dimension, 0.02)


def test_xaos_and_weights_make_the_transitions():
    chosen = sample(
        contractions(CORNERS[:2], 0.5, (1, 3), xaos=[[0, 1], [1, 1]]), chains=1
    ).iterators
    assert chosen.mean() == pytest.approx(0.8, 0.01)
    assert (chosen[1:] + chosen[:-1]).min() == 1


@pytest.mark.parametrize("count", [3, 6, 17, 40, 300])
def test_choices_follow_their_weights_and_never_a_zero(count):
    rng = np.random.default_rng(count)
    weights = rng.random(count) ** 4 * (np.arange(count) % 3 > 0)
    flame = Flame([at((k + 1, 0, 0), weight=w, start_weight=w) for k, w in enumerate(weights)])
    flame.xaos = rng.uniform(1, 2, (count, 1)) * np.ones(count)
    samples, wanted = sample(flame, 200_000), 200_000 * weights / weights.sum()
    assert (
        abs(np.bincount(samples.iterators, minlength=count) - wanted)
        <= 5 * wanted**0.5 + (wanted > 0)
    ).all()
    assert_array_equal(samples.positions[:, 0], samples.iterators + 1)


def test_plots_for_each_step_are_those_of_the_markov_chain():
    rng = np.random.default_rng(2)
    xaos, (weight, start) = rng.random((4, 4)) ** 3, rng.random((2, 4))
    flame = contractions(CORNERS[:4], 0.5, weight.tolist(), xaos=xaos, entropy=0.05, warmup=9)
    for iterator, share, opacity in zip(flame.iterators, start, (1, 0, 0.1, 2), strict=True):
        iterator.start_weight, iterator.opacity = share, opacity
    q = 0.95 * xaos * weight / (xaos @ weight)[:, None]
    rates = 0.05 * start / start.sum() @ np.linalg.matrix_power(q, 8) @ np.linalg.inv(np.eye(4) - q)
    samples = sample(flame, 400_000)
    statistics = rg.flame.Statistics.of(samples.tallies)
    assert_allclose(
        np.bincount(samples.iterators) / statistics.steps, rates * [1, 0, 1, 1], 0.01, 1e-4
    )
    assert statistics.resets["entropy"] / statistics.steps == pytest.approx(0.05, 0.02)
    assert_array_equal(samples.colors[:, 3], np.float32([1, 0, 0.1, 2])[samples.iterators])


def test_resets_are_isotropic_at_twice_the_camera_distance():
    flame = Flame([Iterator("Translate")], entropy=1, camera=Viewpoint((3, 0, 4)))
    positions = rg.flame.points(flame, 100_000).positions
    radii = np.linalg.norm(positions, axis=1)
    assert np.median(radii) == pytest.approx(10, 0.01)
    assert_allclose(np.cov(positions.T / radii), np.eye(3) / 3, atol=0.01)


def test_chains_start_in_equilibrium():
    drift = Flame([Iterator("Translate", {"Translate": (1, 0, 0)})], entropy=0.02, start_radius=0)
    ages = rg.flame.points(drift, 40_000, chains=40_000).positions[:, 0]
    assert ages.mean() == pytest.approx(50, 0.02)
    assert (ages == 1).mean() == pytest.approx(0.02, 0.15)


@pytest.mark.parametrize(
    ("speed", "shaded", "shade"), [(1.5, False, 0.4), (1, False, 1), (1, True, 0.8)]
)
def test_colors_blend_and_wrap(speed, shaded, shade):
    first = at((1, 0, 0), color_index=0.2, opacity=0)
    second = at((4, 0, 0), color_index=1, color_speed=speed, shaded=shaded, start_weight=0)
    palette = [[0, 0, 1], [1, 0, 0], [1, 1, 0]]
    samples = sample(Flame([first, second], xaos=[[0, 1], [0, 0]], palette=palette), 50)
    assert_allclose(samples.shades, shade, 1e-6)
    color = [np.interp(shade, (0, 0.5, 1), channel) for channel in np.transpose(palette)]
    assert_allclose(samples.colors, [[*color, 1]] * 50, atol=1e-6)


@pytest.mark.parametrize(
    ("name", "rate", "shares", "shade", "radii"),
    [
        ("nebula_sample", 0.8109, (0.2358, 0.5284, 0.2358), 0.547, (0.360, 0.992, 2.64)),
        ("freeform_base", 0.3544, (0, 1), 0.493, (0.942, 1.228, 1.93)),
        ("light_rods_sample", 0.574, (0, 0.25, 0.75), 0.572, (0.87, 4.9, 122)),
    ],
)
def test_the_samples_of_ifsrenderer(name, rate, shares, shade, radii, tmp_path):
    path = Path(os.environ.get("RAYGRAD_TEST_FLAMES", ""), f"{name}.ifsjson")
    if not path.exists():
        pytest.skip("RAYGRAD_TEST_FLAMES does not name a folder with IFSRenderer's templates")
    rg.flame.load(path).save(tmp_path / path.name)
    samples = sample(rg.flame.load(tmp_path / path.name), 10**6)
    assert 10**6 / samples.tallies[:, 1].sum() == pytest.approx(rate, 0.01)
    assert_allclose(np.bincount(samples.iterators) / 10**6, shares, 0.02)
    assert samples.shades.mean() == pytest.approx(shade, 0.02)
    assert_allclose(
        np.percentile(np.linalg.norm(samples.positions, axis=1), (10, 50, 90)), radii, 0.03
    )


# ---- Points ----


@pytest.mark.parametrize("count", [0, 1, 1023, 1025, 1_000_003])
def test_exactly_n_points_with_the_same_bytes_on_any_threads(count, settings):
    clouds = []
    for threads in (1, 2, 7):
        rg.set_num_threads(threads)
        clouds.append(rg.flame.points(tangle(), count, chains=1024, seed=3))
    assert clouds[0].positions.shape == (count, 3)
    assert clouds[0].colors[:, 3].all()
    assert len({c.positions.tobytes() + c.colors.tobytes() for c in clouds}) == 1


def test_many_programs_and_a_final_one_give_the_same_bytes_on_every_level(settings):
    names = list(rg.flame.variations())
    xforms = [Xform({name: 0.5, "linear": 0.3}, (0.7, 0.2, -0.3, 0.6, 0.2, 0.4)) for name in names]
    flat = Flame2D(xforms, final=Xform({"julia": 1}, opacity=0.5), size=(20, 30), scale=8)
    solid = Flame([Iterator(name) for name in rg.flame.standard_transforms()], size=(20, 30))
    results = set()
    for level in rg.capabilities()["simd_levels"]:
        rg.set_simd_level(level)
        arrays = [rg.flame.points(flame, 5000, chains=300).positions for flame in (flat, solid)]
        arrays += [rg.flame.render(flame, quality=20, chains=99) for flame in (flat, solid)]
        results.add(b"".join(array.tobytes() for array in arrays))
    assert len(results) == 1


def test_edits_and_seeds_count():
    flame = rg.flame.preset("tetrahedron")
    before = rg.flame.points(flame, 1000).positions
    assert (rg.flame.points(flame, 1000, seed=1).positions != before).any(1).all()
    flame.iterators[0].parameters["Center"] = (5, 1, 1)
    assert before.max() <= 1 < 4 < rg.flame.points(flame, 1000).positions.max()


def test_trapped_chains_hand_their_points_on():
    flame = Flame([Iterator("Cube"), at((9, 9, 9), opacity=0)], xaos=np.eye(2), entropy=0)
    with pytest.warns(UserWarning, match="some chains stopped plotting"):
        cloud = rg.flame.points(flame, 1001, chains=20)
    assert 200 < cloud.statistics.handed_on < 800
    assert len(np.unique(cloud.positions, axis=0)) == 1001
    assert 0 < abs(cloud.positions).min() < abs(cloud.positions).max() <= 0.5


@pytest.mark.parametrize("run", [rg.flame.points, rg.flame.render, rg.flame.volume])
@pytest.mark.parametrize(
    ("flame", "words"),
    [
        (Flame([at((1, 0, 0), opacity=0), at((2, 0, 0), weight=0, start_weight=0)]), "any opacity"),
        (Flame([Iterator("Cube")], warmup=10**7), "warmup is 10000000, but orbits last 100 "),
        (Flame([Iterator("Cube")], xaos=[[0]], warmup=5), r"last 1 steps \(reset by dead end"),
        (Flame([Iterator("Scale Center", {"Scale": 1e5})], warmup=30), "every orbit diverges"),
        (Flame([Iterator("Scale Center", {"Scale": 2})]), "the flame diverges"),
        (Flame([Iterator("Scale Center", {"Scale": 2})], entropy=0), "the flame diverges"),
        (rg.flame.Flame2D([rg.flame.Xform(coefs=(1.5, 0, 0, 1.5, 0, 0))]), "the flame diverges"),
        (Flame([at((0, 0, 0))]), "ends at the origin"),
        (
            Flame([Iterator("Cube"), at((1, 1, 1), opacity=0)], xaos=[[0, 1]] * 2, entropy=0),
            "trapped",
        ),
    ],
)
def test_a_hopeless_flame_fails_with_its_cause(run, flame, words):
    with pytest.raises(ValueError, match=words):
        run(flame, 4000, chains=16) if run is rg.flame.points else run(flame)


@pytest.mark.parametrize(("count", "chains"), [(4096 * 64 - 1, 1024), (2**31 - 1, None)])
def test_divergence_is_seen_with_chains_in_step_and_before_a_long_run(count, chains):
    flame = Flame([Iterator("Scale Center", {"Scale": 4})], entropy=0)
    with pytest.raises(ValueError, match="the flame diverges"):
        rg.flame.points(flame, count, chains=chains)


@pytest.mark.parametrize(
    ("flame", "words"),
    [
        (Flame(["Cube"]), r"iterators\[0\] must be an Iterator"),
        (Flame([Iterator(abs)]), "transform must be a name or a Transform"),
        (Flame([Iterator("Cube", None)]), "parameters must be a dict"),
        (Flame([Iterator("Cube", name=3)]), "name must be a string"),
        (Flame([Iterator("Cube")], camera=None), "camera must be a Viewpoint"),
        (rg.flame.Flame2D([rg.flame.Xform("swirl")]), "variations must be a dict of weights"),
        (rg.flame.Flame2D([rg.flame.Xform()], final="swirl"), "final must be an Xform"),
    ],
)
def test_a_field_of_the_wrong_type_is_named(flame, words):
    with pytest.raises(TypeError, match=words):
        rg.flame.points(flame, 10)


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        ({"iterators": []}, "iterators must have 1 to 1024"),
        ({"iterators": [Iterator("Cube")] * 1025}, "iterators must have 1 to 1024"),
        ({"iterators": [Iterator("b"), Iterator("a")]}, "unknown transforms: 'a', 'b'"),
        (
            {"iterators": [Iterator("Sphere", {"radius": 1})]},
            "'radius' in iterators.0., which has Radius",
        ),
        ({"iterators": [Iterator("Affine", {"Scale": 2})]}, "'Scale'. must be 3 numbers"),
        ({"iterators": [Iterator("Cube", weight=-1)]}, r"iterators\[0\].weight"),
        ({"iterators": [Iterator("Cube", start_weight=0)]}, "start_weight is 0"),
        ({"xaos": [[1, 1], [1]]}, "xaos must be 1 by 1"),
        ({"palette": [[0, math.nan, 0]]}, r"palette\[0\]\[1\]"),
        ({"warmup": 1.5}, "warmup must be a whole number"),
        ({"gamma": 0}, "gamma"),
        ({"camera": Viewpoint(projection="flat")}, "camera.projection"),
    ],
)
def test_a_bad_edit_is_named(edit, words):
    with pytest.raises(ValueError, match=words):
        rg.flame.render(dataclasses.replace(Flame([Iterator("Cube")]), **edit))


@pytest.mark.parametrize("name", ["maps", "color_index", "palette"])
@pytest.mark.parametrize("is_flat", [False, True])
def test_gradients_match_central_differences(name, is_flat):
    flame = tangle()
    if is_flat:
        xforms = [
            Xform({v: 0.6}, (0.7, 0.2, -0.3, 0.6, 0.2, 0.4), color_index=0.1 * len(v))
            for v in ("linear", "swirl", "blur")
        ]
        flame = Flame2D(
            xforms, final=Xform({"bubble": 1}), palette=flame.palette, smooth_palette=True
        )
    system, rng = rg.flame.system(flame, dtype=np.float64), np.random.default_rng(0)
    system.color_index = 0.113 + 0.8 * system.color_index  # off the corners of the palette
    weights, value = rng.normal(size=(3000, 7)), getattr(system, name)

    def play(value):  # long enough that the adjoint goes back through several stretches
        return rg.flame.sample(dataclasses.replace(system, **{name: value}), 3000, chains=1)

    def loss(value):
        samples = play(value)
        return (np.hstack([samples.positions, samples.colors]) * weights).sum()

    gradient = rg.vjp(play, value)[1](positions=weights[:, :3], colors=weights[:, 3:])["value"]
    step = 1e-8 * rng.normal(size=value.shape)
    assert (gradient * step).sum() == pytest.approx(
        (loss(value + step) - loss(value - step)) / 2, 1e-4
    )


# ---- Pictures ----


def dot(point, size=(100, 200), **keywords):
    """The preview of one point that is plotted at every step, 127 times for each pixel."""
    preview = rg.flame.Preview(Flame([at(point)], size=size, **keywords), chains=100)
    preview.add(127)
    return preview


def lit(image):
    """(column, row from the bottom) of the pixels that have anything."""
    return np.argwhere(image[::-1, :, 3])[:, ::-1].tolist()


def test_the_worked_pixel():
    assert lit(rg.flame.render(Flame([at((1, 2, 0))]), quality=0.001)) == [[1122, 865]]


@pytest.mark.parametrize("projection", ["perspective", "equirectangular", "fisheye"])
def test_projections(projection):
    turn, eye, point = (
        Rotation.from_rotvec([0.3, -0.5, 0.2]),
        np.array([1, 0.5, -4]),
        (0.2, -0.3, 0.9),
    )
    camera = Viewpoint(eye, turn.as_quat(), 70, projection=projection, tilt=(10, -20, 30))
    seen = turn.inv().apply(point - eye)
    if projection == "fisheye":
        seen = Rotation.from_euler("xyz", (-10, 20, 30), degrees=True).apply(seen)
    x, y, z = seen * ([1 / math.tan(math.radians(35.5))] * 2 + [1])
    up, aside = math.atan2(y, math.hypot(x, z + 0.001)), math.hypot(x, y)
    u, v = {
        "perspective": (x / z, y / z),
        "equirectangular": (math.atan2(x, z + 0.001) / math.pi, up / math.pi),
        "fisheye": np.array([x, y]) / aside * 2 / math.pi * math.atan2(aside, z + 0.001),
    }[projection]
    image = dot(point, camera=camera, brightness=1e-4).image()
    assert lit(image) == [[int(100 * (1 + u)), int(50 + 100 * v)]]
    weight = 1 / math.cos(up) if projection == "equirectangular" else 1
    assert image[..., 3].max() == pytest.approx(0.30103 * math.log1p(2 * weight * 127 / 128), 1e-4)
    if projection != "equirectangular":
        assert not lit(dot(tuple(2 * eye - point), camera=camera).image())


def test_the_tone_map_follows_edits_without_starting_again():
    color, sky = np.array([1, 0.5, 0.2]), np.array([0.1, 0.2, 0.3])
    preview = dot((0, 0, 1), (1, 100), palette=[color], background=sky, gamma=2)
    flame = preview.flame
    flame.brightness = 4 * 128 / 12700
    assert preview.image()[0, 50, 3] == pytest.approx(0.696053, 1e-5)
    assert_allclose(preview.image()[0, 0], [*sky, 0], 1e-6)
    flame.gamma_threshold, flame.vibrancy, level = 0.8, 0.3, 0.484489
    alpha = (1 - level / 0.8) * level * 0.8**-0.5 + level / 0.8 * level**0.5
    rgb = 0.3 * alpha * color + 0.7 * (level * color) ** 0.5 + (1 - alpha) * sky
    assert_allclose(preview.image()[0, 50], [*rgb, alpha], 1e-5)
    assert preview.quality == 127

    flame.fog, flame.camera.focus_distance, flame.gamma_threshold = 0.8, 8.75, 0
    assert preview.quality == 0
    assert not preview.image()[..., 3].any()
    preview.add(127)
    assert preview.image()[0, 50, 3] ** 2 == pytest.approx(0.30103 * math.log1p(4 * 0.471698), 1e-5)


def test_depth_of_field_spreads_a_point_evenly_over_a_disc():
    camera = Viewpoint(aperture=0.1, focus_distance=7, depth_of_field=1)
    alpha = dot((0, 0, 1), camera=camera, brightness=0.01).image()[..., 3]
    radii = np.hypot(*np.mgrid[-49.5:50, -99.5:100])
    assert not alpha[radii > 30.8].any()
    assert alpha[radii < 29].std() < 0.05 * alpha[radii < 29].mean()


def test_a_preview_in_parts_on_any_threads_is_the_whole(settings):
    whole = rg.flame.render(tangle(), (32, 64), quality=1000, chains=128)
    rg.set_num_threads(3)
    preview = rg.flame.Preview(tangle(), (32, 64), chains=128)
    for quality in (0.25, 0, 99.75, 900):  # the first is too little for copies of the sums
        preview.add(quality)
    assert_array_equal(preview.image(), whole)
    assert preview.statistics.steps == 1000 * 32 * 64


def test_density_estimation_against_loops():
    preview = rg.flame.Preview(tangle(), (21, 27), chains=50)
    preview.add(6)
    image, smoothed = preview.image(), preview.image(smooth=True)
    rows, columns = np.indices(image.shape[:2])
    reaches = np.floor(9 * np.maximum(1 - image[..., 3] / np.float32(0.4), 0))
    assert len(np.unique(reaches)) > 3
    for (i, j), reach in np.ndenumerate(reaches):
        near = np.maximum(abs(rows - i), abs(columns - j)) <= reach
        weights = near * (1 - np.hypot(rows - i, columns - j) / (max(reach, 1) * 2**0.5))
        assert_allclose(smoothed[i, j], np.tensordot(weights, image, 2) / weights.sum(), atol=1e-6)


# ---- Volumes ----


def test_a_volume_is_the_histogram_of_the_points():
    flame, bounds = tangle(), [(-1, -0.5, -0.75), (1, 0.5, 0.75)]
    baked = rg.flame.volume(flame, 8, steps=64 * 500, bounds=bounds, chains=64)
    system = rg.flame.system(flame)  # whose chains are to give up after the same 500 steps
    options = (*rg.flame.sampling.rules_of(system, 64, 0), 64 * 500, 10**4, 500)
    inputs = (*rg.flame.sampling.arrays_of(system), None)
    positions, colors, *_ = rg._operation.OPERATIONS["flame_points"](inputs, 0, options)
    sums = [
        np.histogramdd(positions, (8, 4, 6), np.transpose(bounds), weights=colors[:, 3] * c)[0]
        for c in (1, *colors.T[:3])
    ]
    assert np.count_nonzero(colors[:, 3]) == baked.statistics.points
    assert (baked.voxel_size, baked.origin.tolist()) == (0.25, list(bounds[0]))
    assert_allclose(baked.density, sums[0] / colors[:, 3].sum() / 0.25**3, 1e-5)
    assert_allclose(baked.color * sums[0][..., None], np.stack(sums[1:], -1), 1e-4, 1e-4)
    assert baked.outside > 0.1
    assert baked.density.sum() * 0.25**3 + baked.outside == pytest.approx(1, 1e-6)
    assert baked.emission_scale == pytest.approx(
        1 / np.percentile(baked.density[baked.density > 0], 99)
    )


def test_default_bounds_hold_nearly_all_of_a_solid_a_plane_or_a_point():
    cube = rg.flame.volume(Flame([Iterator("Cube")]), 4, steps=1e6)
    assert_allclose(cube.density, 1, 0.05)
    assert cube.outside == pytest.approx(0.03, 0.15)
    assert rg.flame.volume(Flame2D([Xform({"square": 1})]), 4, steps=1e4).density.shape[2] == 1
    assert rg.flame.volume(Flame([at((1, 2, 3))]), 4, steps=1e4).outside == 0
