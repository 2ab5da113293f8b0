"""Rotation conversions, against SciPy and closed forms."""

import itertools
import warnings

import numpy as np
import pytest
from helpers import unit
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.transform import Rotation

import raygrad as rg
from raygrad.animate import convert_rotation, rodrigues

ORDERS = [a + b + c for a, b, c in itertools.product("xyz", repeat=3) if a != b != c]
ORDERS += [order.upper() for order in ORDERS]
FORMS = ["matrix", "6d", "6d_rows", "quaternion", "axis_angle", "xyz", "ZXZ"]
PRECISIONS = pytest.mark.parametrize(("dtype", "slack"), [(np.float32, 3e-6), (np.float64, 1e-14)])
AXES = np.concatenate([np.eye(3), unit(np.random.default_rng(0).normal(size=(20, 3)))])


def scattered(count, seed=0):
    return Rotation.from_quat(np.random.default_rng(seed).normal(size=(count, 4)))


def written(rotation, form):
    matrix = rotation.as_matrix()
    if form in ORDERS:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # gimbal lock
            return rotation.as_euler(form)
    return {
        "matrix": matrix,
        "6d": np.concatenate([matrix[..., 0], matrix[..., 1]], axis=-1),
        "6d_rows": matrix[:, :2].reshape(-1, 6),
        "quaternion": np.roll(rotation.as_quat(canonical=True), 1, axis=-1),
        "axis_angle": rotation.as_rotvec(),
    }[form]


def locked(order):
    angles = np.random.default_rng(1).uniform(-3, 3, (40, 3))
    angles[:, 1] = np.tile([0, np.pi], 20) - (order[0] != order[2]) * np.pi / 2
    return Rotation.from_euler(order, angles)


def skew(vectors):
    return np.cross(vectors[..., None, :], np.eye(3)).swapaxes(-1, -2)


def rate_of(rotation, rate, *forms):
    def chain(value):
        for source, target in itertools.pairwise(forms):
            value = convert_rotation(value, source, target)
        return value

    return rg.jvp(chain, rotation, tangents={"value": rate})[1]


@PRECISIONS
@pytest.mark.parametrize("source", FORMS)
def test_every_pair_of_forms_agrees_with_scipy(source, dtype, slack):
    rotation = scattered(60)
    for target in FORMS:
        result = convert_rotation(written(rotation, source).astype(dtype), source, target)
        assert result.dtype == dtype
        result = result * np.sign(result[:, :1]) if target == "quaternion" else result
        assert_allclose(result, written(rotation, target), atol=slack)


@PRECISIONS
def test_every_euler_order_agrees_with_scipy_in_and_near_gimbal_lock(dtype, slack):
    for order in ORDERS:
        for rotation in (scattered(30), locked(order)):
            angles, matrix = written(rotation, order), rotation.as_matrix()
            assert_allclose(
                convert_rotation(angles.astype(dtype), order, "matrix"), matrix, atol=slack
            )
            found = convert_rotation(matrix.astype(dtype), "matrix", order)
            assert_allclose(found, angles, atol=slack)
        for gap in 10.0 ** np.arange(-16, -1):
            near = (Rotation.from_rotvec(gap * AXES[5]) * locked(order)).as_matrix()
            found = convert_rotation(near.astype(dtype), "matrix", order)
            assert_allclose(Rotation.from_euler(order, found).as_matrix(), near, atol=slack)


@PRECISIONS
def test_small_angles_and_half_turns_keep_their_accuracy(dtype, slack):
    for angle in (0, 1e-30, 1e-9, 1e-4, np.pi - 1e-3, np.pi - 1e-6):
        vectors = (AXES * angle).astype(dtype)
        back = convert_rotation(rodrigues(vectors), "matrix", "axis_angle")
        assert_allclose(back, vectors, atol=slack * angle)
    half_turns = 2 * AXES[:, None] * AXES[..., None] - np.eye(3)
    found = convert_rotation(half_turns.astype(dtype), "matrix", "axis_angle")
    assert_allclose(abs(np.sum(found * AXES, axis=1)), np.pi, atol=slack)


def test_rodrigues_has_its_closed_forms():
    assert_allclose(rodrigues([0, 0, np.pi / 2]) @ [1, 0, 0], [0, 1, 0], atol=1e-15)
    assert_array_equal(rodrigues(np.zeros((2, 5, 3)))[1, 4], np.eye(3))
    assert_array_equal(
        rate_of(np.zeros((3, 3)), np.eye(3), "axis_angle", "matrix"), skew(np.eye(3))
    )
    assert_allclose(rodrigues(AXES * 100), Rotation.from_rotvec(AXES * 100).as_matrix(), atol=1e-13)


@pytest.mark.parametrize("source", FORMS)
def test_derivatives_match_differences_also_off_the_rotations(source):
    random = np.random.default_rng(2)
    value = written(scattered(12), source)
    value, step = value + random.normal(0, 0.05, value.shape), random.normal(size=value.shape)
    for target in [*FORMS, "XZY", "yxy"]:
        ahead, behind = (convert_rotation(value + h * step, source, target) for h in (1e-6, -1e-6))
        rate = rate_of(value, step, source, target)
        assert_allclose(rate, (ahead - behind) / 2e-6, atol=1e-7)
        weights = random.normal(size=rate.shape)
        gradient = rg.vjp(convert_rotation, value, source, target)[1](weights).rotation
        assert_allclose(np.vdot(gradient, step), np.vdot(weights, rate), atol=1e-12)


@PRECISIONS
@pytest.mark.parametrize("angle", [0, 1e-25, 1e-7, 1e-3, np.pi - 1e-6, np.pi])
def test_a_round_trip_keeps_the_derivative_at_awkward_angles(angle, dtype, slack):
    matrix = Rotation.from_rotvec(AXES * angle).as_matrix()
    spin = skew(AXES[::-1]) @ matrix
    for form in ("axis_angle", "quaternion", "6d"):
        assert_allclose(
            rate_of(matrix.astype(dtype), spin, "matrix", form, "matrix"), spin, atol=slack
        )


@PRECISIONS
@pytest.mark.parametrize("order", ["xyz", "ZYX", "zxz", "XZX"])
def test_in_gimbal_lock_the_first_angle_takes_the_whole_turn(order, dtype, slack):
    matrix = locked(order).as_matrix()
    axis = skew(np.eye(3)["xyz".index(order[0].lower())])
    spin = axis @ matrix if order.isupper() else matrix @ axis
    rate = rate_of(matrix.astype(dtype), spin, "matrix", order)
    assert_allclose(rate, np.tile([1, 0, 0], (40, 1)), atol=slack)
    gradient = rg.vjp(convert_rotation, matrix.astype(dtype), "matrix", order)[1](1.0).rotation
    assert abs(gradient).max() < 2


def test_an_inexact_matrix_gives_nearly_the_nearest_rotation():
    matrix = scattered(50).as_matrix() + np.random.default_rng(3).normal(0, 1e-5, (50, 3, 3))
    left, _, right = np.linalg.svd(matrix)
    assert_allclose(
        rodrigues(convert_rotation(matrix, "matrix", "axis_angle")), left @ right, atol=1e-8
    )


@pytest.mark.parametrize("source", FORMS)
def test_finite_input_gives_finite_results_and_bad_rows_give_zeros(source):
    value = written(scattered(6), source).astype(np.float32)
    value = (value.T * np.float32([0, 1e-44, 1e-20, 1e20, 1e38, np.nan])).T
    for target in FORMS:
        result, pullback = rg.vjp(convert_rotation, value, source, target)
        gradient = pullback(1.0).rotation
        assert np.isfinite(result).all()
        assert np.isfinite(gradient).all()
        assert not result[-1].any()
        assert not gradient[-1].any()
    assert not convert_rotation([1, 0, 0, 2, 0, 0], "6d", "matrix").any()


@pytest.mark.parametrize(
    ("arguments", "error", "words"),
    [
        (([0, 0, 0], "euler", "matrix"), ValueError, "source"),
        (([0, 0, 0], "xyz", "xxy"), ValueError, "target"),
        (([0, 0, 0], "xYz", "matrix"), ValueError, "xYz"),
        (([0, 0, 0], "quaternion", "matrix"), ValueError, r"quaternion must have shape \[N,4\]"),
        ((None, "matrix", "xyz"), TypeError, "rotation"),
    ],
)
def test_bad_input_names_the_argument(arguments, error, words):
    with pytest.raises(error, match=words):
        convert_rotation(*arguments)
