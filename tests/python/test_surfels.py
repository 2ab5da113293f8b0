"""Surfel clouds against closed forms and a plain loop. test_surfels.c checks the search's bits."""

import copy
import dataclasses
import pickle

import numpy as np
import pytest
import torch
from discs import (
    GEOMETRY,
    facing_discs,
    harmonics,
    random_surfels,
    reference_hits,
    reference_weights,
)
from helpers import UTM, random_rays
from numpy.testing import assert_allclose, assert_array_equal

import raygrad as rg

UP = rg.Ray([0, 0, -1], [0, 0, 1])
LOOKS = {"values": (), "colors": (16, 3), "features": (5,)}
OPTIONS = [
    rg.SurfelOptions(),
    rg.SurfelOptions(alpha_min=0.1, alpha_cap=0.6, transmittance_min=0.2, face_forward=False),
    rg.SurfelOptions(alpha_min=0, cutoff=2.5, transmittance_min=0, max_candidate_hits=6),
]


def assert_same(a, b):
    for field in dataclasses.fields(a):
        assert_array_equal(getattr(a, field.name), getattr(b, field.name), field.name)


def test_two_half_opaque_surfels():
    colors = [[0, 1, 0], [1, 0, 0]]
    cloud = facing_discs([1, 0], 0.5, values=[8, 2], colors=colors)
    result = cloud.render(UP, background=[0, 0, 1], normal=True)
    assert (result.alpha, result.transmittance, result.intensity) == (0.75, 0.25, 3)
    assert_array_equal(result.color, [0.5, 0.25, 0.25])
    assert_array_equal(result.normal, [0, 0, -1])
    assert result.depth == np.float32(4 / 3)
    assert (result.candidate_count, result.candidate_buffer_full) == (2, False)
    assert result.features is None
    assert cloud.composite_alpha(UP).color is None
    assert cloud.composite_alpha(UP).intensity == 3
    assert cloud.transmittance(UP) == 0.25
    assert cloud.transmittance(rg.Ray(UP.origins, UP.directions, tmax=2)) == 0.5
    assert cloud.intersect(rg.Ray(UP.origins, UP.directions, tmin=1)).surfel_id == 0


@pytest.mark.parametrize("options", OPTIONS)
@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float32, 2e-5), (np.float64, 1e-11)])
def test_hits_and_blends_match_a_plain_loop(options, dtype, tolerance):
    cloud = rg.SurfelCloud(**random_surfels(150, 1, dtype, **LOOKS), options=options)
    ray, background = random_rays(120, 2, dtype), np.array([0.1, 0.5, 0.9])
    hit, result = cloud.intersect(ray), cloud.render(ray, background=background, normal=True)
    assert_array_equal(cloud.shadow_test(ray), hit.valid)
    assert hit.t.dtype == result.color.dtype == dtype
    assert result.candidate_count.mean() > 3
    basis = harmonics(ray.directions, 3)
    for row in range(120):
        hits = reference_hits(cloud, np.float64(ray.origins[row]), np.float64(ray.directions[row]))
        assert hit.valid[row] == (len(hits["t"]) > 0)
        if not hit.valid[row]:
            continue
        for name, values in hits.items():
            assert_allclose(getattr(hit, name)[row], values[0], atol=tolerance, err_msg=name)
        weights, left = reference_weights(hits["alpha"], options)
        ids, t, n, value = (hits[name][: len(weights)] for name in ("surfel_id", "t", "n", "value"))
        expected = {
            "intensity": weights @ value,
            "color": weights @ (basis[row] @ cloud.colors[ids]) + left * background,
            "features": weights @ cloud.features[ids],
            "alpha": weights.sum(),
            "transmittance": left,
            "depth": weights @ t / weights.sum(),
            "normal": weights @ n / weights.sum(),
            "candidate_count": len(weights),
            "candidate_buffer_full": len(weights) == options.max_candidate_hits,
        }
        for name, value in expected.items():
            assert_allclose(getattr(result, name)[row], value, atol=tolerance, err_msg=name)


@pytest.mark.parametrize("degree", range(4))
def test_a_lower_degree_ignores_the_other_coefficients(degree):
    cloud, ray = rg.SurfelCloud(**random_surfels(80, colors=(16, 3))), random_rays(50)
    count = (degree + 1) ** 2
    colors = cloud.colors.copy()
    colors[:, count:] = np.nan
    shorter = cloud.with_arrays(colors=colors[:, :count])
    expected, pull_shorter = rg.vjp(shorter.render, ray)
    result, pull = rg.vjp(cloud.with_arrays(colors=colors).render, ray, degree=degree)
    assert_same(result, expected)
    gradients, wanted = pull(color=1.0), pull_shorter(color=1.0)
    assert_array_equal(gradients.colors[:, :count], wanted.colors)
    assert not gradients.colors[:, count:].any()
    for name in (*GEOMETRY, "origins", "directions"):
        assert_allclose(gradients[name], wanted[name], atol=1e-9)


def test_no_layer_is_dropped_without_a_flag():
    heights = np.random.default_rng(0).permutation(1000) // 4
    result = facing_discs(heights, 0.001, np.float64, options=rg.SurfelOptions(alpha_min=0))
    assert result.composite_alpha(UP).candidate_count == 1000
    assert_allclose(result.transmittance(UP), 0.999**1000)
    options = rg.SurfelOptions(max_candidate_hits=300)
    cut = facing_discs(heights, 0.005, options=options).composite_alpha(UP)
    assert (cut.candidate_count, cut.candidate_buffer_full) == (300, True)


def test_duplicates_go_by_id():
    cloud = facing_discs(np.zeros(20_000), 0.5, values=np.arange(20_000))
    assert cloud.intersect(UP).surfel_id == 0
    assert cloud.composite_alpha(UP).intensity == sum(i / 2 ** (i + 1) for i in range(6))


def test_discs_without_area_and_rays_in_their_plane_never_hit():
    flat = rg.SurfelCloud(np.zeros((3, 3)), [[1, 2, 0], [0, 0, 0], [1, 0, 0]], [[2, 4, 0]] * 3)
    assert flat.composite_alpha(UP).candidate_count == 1
    assert flat.intersect(UP).surfel_id == 2
    assert not flat.shadow_test(rg.Ray([-1, 0, 0], [1, 0, 0]))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_inert_rows_are_zero_and_ignore_their_gradients(dtype):
    cloud = facing_discs([0, 1], 0.5, dtype, values=[1, 2], colors=np.ones((2, 4, 3)))
    origins, directions = np.tile([[[0.2, 0, -1]], [[0, 0, 1]]], (1, 7, 1)).astype(dtype)
    origins[1, 0], origins[2, 2], directions[3], directions[4, 1] = np.nan, -np.inf, 0, np.nan
    ray = rg.Ray(origins, directions, tmax=np.where(np.arange(7) == 5, np.nan, 9))
    first = rg.Ray(origins[:1], directions[:1])
    inert = {"t": np.inf, "depth": np.inf, "surfel_id": -1, "transmittance": 1}
    extras = {"background": np.ones(3, dtype), "normal": True}
    for query, options in ((cloud.intersect, {}), (cloud.render, extras)):
        result, pullback = rg.vjp(query, ray, np.arange(7) != 6, **options)
        cotangents = {}
        for field in dataclasses.fields(result):
            if (value := getattr(result, field.name)) is None:
                continue
            assert (
                value[1:].tobytes() == np.full_like(value[1:], inert.get(field.name, 0)).tobytes()
            )
            if value.dtype == dtype:
                cotangents[field.name] = np.concatenate([value[:1], value[1:] + np.nan])
        alone = rg.vjp(query, first, **options)[1](**{k: v[:1] for k, v in cotangents.items()})
        for name, gradient in pullback(**cotangents).items():
            assert_array_equal(gradient[: len(alone[name])], alone[name], name)
            assert not any(gradient[len(alone[name]) :].tobytes()), name


def test_empty_clouds_and_batches():
    empty = rg.SurfelCloud(**random_surfels(0, **LOOKS))
    result, pullback = rg.vjp(empty.render, random_rays(4), background=np.ones(3))
    assert_array_equal(result.color, np.ones((4, 3)))
    assert_array_equal(pullback(color=1.0, depth=np.nan).background, [4, 4, 4])
    assert not empty.intersect(UP).valid
    result, pullback = rg.vjp(rg.SurfelCloud(**random_surfels(9, **LOOKS)).render, random_rays(0))
    assert result.features.shape == (0, 5)
    assert not pullback(color=1.0).colors.any()


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_visible_is_symmetric_and_spares_the_ends(dtype):
    cloud, ray = rg.SurfelCloud(**random_surfels(40, 3, dtype)), random_rays(3000, 4, dtype)
    ends = ray.origins + ray.directions
    visible = cloud.visible(ray.origins, ends)
    assert 0.1 < visible.mean() < 0.9
    assert_array_equal(visible, cloud.visible(ends, ray.origins))
    assert_array_equal(visible, ~cloud.shadow_test(rg.Ray(ray.origins, ray.directions, tmax=1)))
    hit = cloud.intersect(ray)
    assert_array_equal(cloud.visible(hit.p, ray.origins, active=hit.valid), hit.valid)
    assert_array_equal(cloud.visible([[0, 0, 0], [np.nan, 0, 0]], [0, 0, 0]), [True, False])


@pytest.mark.parametrize("factor", [2.0**-40, 2.0**40])
def test_scale_changes_nothing(factor):
    arrays, ray = random_surfels(200, dtype=np.float32), random_rays(300, dtype=np.float32)
    cloud = rg.SurfelCloud(**arrays)
    scaled = cloud.with_arrays(**{name: arrays[name] * factor for name in GEOMETRY[:3]})
    other = rg.Ray(ray.origins * factor, ray.directions * factor)
    assert_same(scaled.render(other, normal=True), cloud.render(ray, normal=True))


@pytest.mark.parametrize("stray", [False, True])
def test_float64_clouds_far_from_the_origin(stray):
    arrays, ray = random_surfels(200, size=0.05), random_rays(300)
    arrays["opacity"][0] = 0
    near = rg.SurfelCloud(**arrays)
    centers = arrays["centers"] + UTM
    centers[0] *= not stray
    far = near.with_arrays(centers=centers).render(rg.Ray(ray.origins + UTM, ray.directions))
    assert_array_equal(far.candidate_count, near.render(ray).candidate_count)
    assert_allclose(far.alpha, near.render(ray).alpha, atol=1e-5)


def test_pytorch_derivatives_match_differences():
    arrays, ray = random_surfels(8, 5, size=0.6, values=(), colors=(4, 3)), random_rays(6, 6)
    inputs = (ray.origins, ray.directions, np.ones(3), *arrays.values())

    def everything(origins, directions, background, *values):
        cloud, ray = (
            rg.SurfelCloud(**dict(zip(arrays, values, strict=True))),
            rg.Ray(origins, directions),
        )
        result, hit = cloud.render(ray, background=background, normal=True), cloud.intersect(ray)
        assert result.candidate_count.min() > 1
        fields = (result.color, result.intensity, result.depth, result.normal, hit.p, hit.alpha)
        return torch.cat([field.flatten() for field in fields])

    tensors = [torch.tensor(array, requires_grad=True) for array in inputs]
    assert torch.autograd.gradcheck(everything, tensors, check_forward_ad=True, fast_mode=True)


def test_a_capped_alpha_has_no_derivative():
    for opacity, expected in ((0.9, 1), (1.0, 0)):
        _, pullback = rg.vjp(facing_discs([0], opacity).composite_alpha, UP)
        assert pullback(alpha=1.0).opacity == expected


def test_gradients_of_many_chunks_add_up():
    cloud = rg.SurfelCloud(**random_surfels(300, features=(19,), colors=(3,)))
    ray = rg.Ray(
        np.array([2.0, 0, 0]), random_rays(20_000).directions * [0.1, 0.1, 0.1] - [1, 0, 0]
    )

    def gradients(rows):
        result, pullback = rg.vjp(cloud.render, rg.Ray(ray.origins, ray.directions[rows]))
        return pullback(features=result.features, color=1.0, alpha=1.0)

    whole = gradients(slice(None))
    parts = [gradients(slice(first, first + 2500)) for first in range(0, 20_000, 2500)]
    for name, gradient in whole.items():
        terms = [part[name] for part in parts]
        total = np.concatenate(terms) if name == "directions" else sum(terms)
        assert_allclose(gradient, total, rtol=1e-9, atol=1e-9 * abs(total).max())


def test_tensors_are_followed_and_arrays_copied():
    arrays, ray = random_surfels(100, colors=(3,)), random_rays(200)
    tensors = {name: torch.tensor(array, requires_grad=True) for name, array in arrays.items()}
    live, copied = rg.SurfelCloud(**tensors), rg.SurfelCloud(**arrays)
    before = copied.render(ray)
    for array in arrays.values():
        array += 1
    assert_same(copied.render(ray), before)

    def check_fresh():
        fresh = rg.SurfelCloud(**{name: value.detach().numpy() for name, value in tensors.items()})
        with torch.no_grad():
            assert_same(live.render(ray), fresh.render(ray))

    for tensor in tensors.values():
        with torch.no_grad():
            tensor *= 1.01
        check_fresh()
    assert live.statistics()["refits"] == 4
    optimizer = torch.optim.Adam(tensors.values(), lr=0.01, fused=True)
    live.render(ray).color.sum().backward()
    optimizer.step()
    check_fresh()
    tensors["centers"].data += 0.5
    live.sync()
    check_fresh()


def test_a_backward_pass_uses_the_geometry_of_its_forward_pass():
    arrays, ray = random_surfels(100), random_rays(200)
    centers = torch.tensor(arrays["centers"], requires_grad=True)
    cloud = rg.SurfelCloud(**{**arrays, "centers": centers})
    loss = cloud.composite_alpha(ray).alpha.sum()
    with torch.no_grad():
        centers += 0.3
    cloud.intersect(ray)
    loss.backward()
    _, pullback = rg.vjp(rg.SurfelCloud(**arrays).composite_alpha, ray)
    assert_array_equal(centers.grad, pullback(alpha=1.0).centers)


def test_a_bad_update_is_refused_until_it_is_mended():
    centers = torch.zeros(1, 3)
    cloud = facing_discs([0], 1).with_arrays(centers=centers)
    centers[0, 1] = torch.nan
    for _ in range(2):
        with pytest.raises(ValueError, match=r"centers\[0,1\] is nan"):
            cloud.intersect(UP)
    centers[0] = torch.tensor([0, 0, 2])
    assert cloud.intersect(UP).t == 3


def test_copies_and_pickles():
    cloud, ray = rg.SurfelCloud(**random_surfels(30, **LOOKS), options=OPTIONS[1]), random_rays(50)
    for other in (copy.deepcopy(cloud), pickle.loads(pickle.dumps(cloud))):
        assert_same(other.render(ray), cloud.render(ray))


@pytest.mark.parametrize(
    ("changes", "error", "words"),
    [
        ({"centers": np.zeros((4, 2))}, ValueError, "centers must have shape"),
        ({"centers": 1.0}, ValueError, "centers must have shape"),
        ({"tangent_u": np.zeros((5, 3))}, ValueError, "tangent_u must have shape"),
        ({"tangent_v": np.full((4, 3), np.inf)}, ValueError, "tangent_v.*finite"),
        ({"tangent_v": None}, TypeError, "tangent_v must hold real numbers"),
        ({"opacity": [1, 1, 1, np.nan]}, ValueError, r"opacity\[3"),
        ({"values": np.zeros((4, 1))}, ValueError, "values must have shape"),
        ({"colors": np.zeros((4, 5, 3))}, ValueError, "colors must have shape"),
        ({"features": np.zeros((3, 2))}, ValueError, "features must have shape"),
        ({"colour": 1}, TypeError, "colour"),
    ],
)
def test_bad_arrays_are_named(changes, error, words):
    arrays = random_surfels(4)
    with pytest.raises(error, match=words):
        rg.SurfelCloud(**arrays | changes)
    with pytest.raises(error, match=words):
        rg.SurfelCloud(**arrays).with_arrays(**changes)


def test_bad_options_are_named():
    bad = {"alpha_min": -1, "cutoff": np.nan, "alpha_cap": 2, "max_candidate_hits": 0}
    for name, value in [*bad.items(), ("transmittance_min", "low")]:
        with pytest.raises((ValueError, TypeError), match=name):
            facing_discs([0], 1, options=rg.SurfelOptions(**{name: value}))
    with pytest.raises(ValueError, match="degree must be a whole number from 0 to 1"):
        facing_discs([0], 1, colors=np.ones((1, 4, 3))).render(UP, degree=2)
    with pytest.raises(ValueError, match="background needs"):
        facing_discs([0], 1).render(UP, background=[1, 1, 1])
