import numpy as np
import pytest
from helpers import affine
from numpy.testing import assert_allclose, assert_array_equal
from scipy.interpolate import CubicHermiteSpline
from scipy.spatial.transform import Rotation, Slerp

import raygrad as rg
from raygrad import animate


def rigid(random, *shape):
    turns = Rotation.random(int(np.prod(shape)), random).as_matrix().reshape(*shape, 3, 3)
    return animate.make_transform(turns, random.normal(size=(*shape, 3)))


def test_make_transform_scales_then_rotates_then_translates():
    quarter = animate.rodrigues([0, 0, np.pi / 2])
    matrix = animate.make_transform(quarter, [1, 2, 3], [2, 1, 1])
    assert_allclose(matrix @ [1, 0, 0, 1], [1, 4, 3, 1])
    assert_array_equal(animate.make_transform(scale=2), np.diag([2, 2, 2, 1]))
    many = animate.make_transform(np.float32(np.tile(quarter, (5, 2, 1, 1))), np.eye(2, 3))
    assert many.dtype == np.float32
    assert_array_equal(many[4, :, :3, 3], np.eye(2, 3))


@pytest.mark.parametrize("seed", range(3))
def test_kinematics_of_a_shuffled_forest(seed):
    random = np.random.default_rng(seed)
    order, parents = random.permutation(12), np.full(12, -1)
    local = np.array([[affine(12 * b + j) for j in range(12)] for b in range(2)])
    expected = local.copy()
    for k, joint in enumerate(order[2:], 2):
        parents[joint] = order[random.integers(k)]
        expected[:, joint] = expected[:, parents[joint]] @ local[:, joint]
    assert_allclose(animate.forward_kinematics(local, parents), expected, atol=1e-12)
    assert_allclose(animate.forward_kinematics(local[1], parents), expected[1], atol=1e-12)


def test_a_long_chain_and_its_cycle():
    parents = np.append(np.arange(1, 100_000), -1)
    local = animate.make_transform(translation=np.ones((100_000, 3)))
    assert animate.forward_kinematics(local, parents)[0, 0, 3] == 100_000
    parents[-1] = 7
    with pytest.raises(ValueError, match="joint 7 is its own ancestor"):
        animate.forward_kinematics(local, parents)


@pytest.mark.parametrize(("frames", "shapes", "count"), [(3, 7, 1500), (1, 0, 5), (2, 4, 0)])
def test_blend_shapes_and_their_gradients(frames, shapes, count):
    normal = np.random.default_rng(0).normal
    template, deltas = normal(size=(count, 3)), normal(size=(shapes, count, 3))
    weights, seed = normal(size=(frames, shapes)), normal(size=(frames, count, 3))
    result, pullback = rg.vjp(animate.blend_shapes, template, deltas, weights)
    assert_allclose(result, template + np.einsum("bk,kvc->bvc", weights, deltas), atol=1e-12)
    gradients = pullback(seed)
    assert_allclose(gradients.template, seed.sum(0))
    assert_allclose(gradients.deltas, np.einsum("bk,bvc->kvc", weights, seed), atol=1e-12)
    assert_allclose(gradients.weights, np.einsum("bvc,kvc->bk", seed, deltas), atol=1e-10)


def by_dual_quaternions(vertices, transforms, weights):
    """One frame, through the rigid transform that the normalized sum stands for."""
    turns = Rotation.from_matrix(transforms[:, :3, :3]).as_quat()
    shifts, axes, cosines = transforms[:, :3, 3], turns[:, :3], turns[:, 3:]
    duals = np.c_[cosines * shifts + np.cross(shifts, axes), -(shifts * axes).sum(1)] / 2
    signed = weights * np.sign(turns[weights.argmax(1)] @ turns.T)
    length = np.linalg.norm(signed @ turns, axis=1, keepdims=True)
    q, e = signed @ turns / length, signed @ duals / length
    shift = 2 * (q[:, 3:] * e[:, :3] - e[:, 3:] * q[:, :3] + np.cross(q[:, :3], e[:, :3]))
    return Rotation.from_quat(q).apply(vertices) + shift


@pytest.mark.parametrize("slots", [1, 4, 6])
def test_skinning_dense_and_sparse(slots):
    random = np.random.default_rng(slots)
    vertices, world, bind = random.normal(size=(2, 700, 3)), rigid(random, 2, 9), rigid(random, 9)
    joints = np.argsort(random.random((700, 9)))[:, :slots]
    joints[:300] = joints[0]
    weights, dense = random.random((700, slots)), np.zeros((700, 9))
    np.put_along_axis(dense, joints, weights, 1)
    transforms, seed = world @ bind, random.normal(size=vertices.shape)
    points = np.concatenate([vertices, np.ones((2, 700, 1))], 2)
    expected = {
        "linear": np.einsum("vj,bjik,bvk->bvi", dense, transforms[:, :, :3], points),
        "dual_quaternion": [*map(by_dual_quaternions, vertices, transforms, [dense] * 2)],
    }
    for method, truth in expected.items():
        full, pull_full = rg.vjp(animate.skin, vertices, transforms, dense, method=method)
        few, pull_few = rg.vjp(animate.skin, vertices, transforms, weights, joints, method=method)
        bound = animate.skin(vertices, world, dense, inverse_bind=bind, method=method)
        assert_allclose([full, few, bound], [truth] * 3, atol=1e-11)
        a, b = pull_full(seed), pull_few(seed)
        assert_allclose(a.transforms, b.transforms, atol=1e-9)
        assert_allclose(np.take_along_axis(a.weights, joints, 1), b.weights, atol=1e-9)
        if method == "linear":
            gradient = np.einsum("vj,bvi,bvk->bjik", dense, seed, points)
            assert_allclose(a.transforms[:, :, :3], gradient, atol=1e-10)


def test_what_frames_share_gets_the_sum_of_their_gradients():
    random = np.random.default_rng(0)
    given = {"vertices": random.normal(size=(3, 300, 3)), "transforms": rigid(random, 3, 2)}
    weights, seed = random.random((300, 2)), random.normal(size=(3, 300, 3))
    for name, array in given.items():
        one, each = (
            rg.vjp(animate.skin, **given | {name: value}, weights=weights)[1](seed)[name]
            for value in (array[0], np.stack([array[0]] * 3))
        )
        assert_allclose(one, each.sum(0), atol=1e-10)


def test_a_twist_keeps_its_radius_only_with_dual_quaternions():
    twist = animate.make_transform(animate.rodrigues([[0, 0, 0], [3.0, 0, 0]]))
    arguments = ([[0.0, 1, 0], [1, 2, 3]], twist, [[0.5, 0.5], [0, 0]])
    on_the_way = np.array([[0, np.cos(1.5), np.sin(1.5)], [0, 0, 0]])
    assert_allclose(animate.skin(*arguments), np.cos(1.5) * on_the_way, atol=1e-15)
    found, pullback = rg.vjp(animate.skin, *map(np.array, arguments), method="dual_quaternion")
    assert_allclose(found, on_the_way, atol=1e-15)
    assert all(np.isfinite(gradient).all() for gradient in pullback(1.0).values())


def test_a_joint_that_is_not_finite_shows_even_without_weight():
    transforms = np.array([np.eye(4), np.full((4, 4), np.nan)])
    assert np.isnan(animate.skin(np.ones((40, 3)), transforms, np.eye(2)[[0] * 40])).all()


def test_landmarks_may_reach_outside_their_faces():
    box, random = rg.shapes.box(), np.random.default_rng(0)
    vertices, weights = random.normal(size=(2, 3, 8, 3)), random.normal(size=(4, 3))
    face = np.array([11, 0, -1, 11])
    expected = np.einsum(
        "lk,ablkc->ablc", weights * (face >= 0)[:, None], vertices[:, :, box.faces[face]]
    )
    assert_allclose(animate.evaluate_barycentric(vertices, box.faces, face, weights), expected)


TIMES, T = np.array([1.0, 1.5, 3, 3.25]), np.linspace(-4, 8, 97)
CLAMPED, LOOPED = T.clip(1, 3.25), 1 + (T - 1) % 2.25


@pytest.mark.parametrize(("loop", "within"), [(False, CLAMPED), (True, LOOPED)])
def test_keyframes_match_numpy_and_scipy(loop, within):
    values, slopes = np.random.default_rng(0).normal(size=(2, 4, 2, 3))
    line = animate.keyframes(TIMES, values[:, 0, 0], T, loop=loop)
    assert_allclose(line, np.interp(within, TIMES, values[:, 0, 0]))
    held = animate.keyframes(TIMES, values, T, "step", loop=loop)
    assert_array_equal(held, values[np.searchsorted(TIMES, within, "right") - 1])
    tangents = {"in_tangents": slopes, "out_tangents": slopes}
    curve = animate.keyframes(TIMES, values, T, "cubic", **tangents, loop=loop)
    assert_allclose(curve, CubicHermiteSpline(TIMES, values, slopes)(within))

    turns = Rotation.random(4, 1)
    given = turns.as_quat() * [[1], [-2], [1], [-1]]
    found = animate.keyframes(TIMES, given, T, quaternions=True, loop=loop)
    assert_allclose(abs((found * Slerp(TIMES, turns)(within).as_quat()).sum(1)), 1, atol=1e-14)
    assert_allclose(
        Rotation.from_quat(found).as_matrix(), Slerp(TIMES, turns)(within).as_matrix(), atol=1e-13
    )


def test_keyframes_at_their_edges():
    assert_array_equal(animate.keyframes([2.0], [[5.0]], [0, 2, 9], loop=True), [[5]] * 3)
    assert_array_equal(animate.keyframes([0, 1], [3, 4], [np.nan, np.inf, -np.inf]), [0, 4, 3])
    flat = {"in_tangents": [9.0, 0], "out_tangents": [4.0, 9]}
    assert animate.keyframes([0, 2], [0, 0], 1, "cubic", **flat) == 1
    still = np.array([[1.0, 0, 0, 0]] * 2)
    _, pullback = rg.vjp(animate.keyframes, [0, 1], still, 0.25, quaternions=True)
    assert_allclose(pullback([0, 1, 0, 0])["values"], [[0, 0.75, 0, 0], [0, 0.25, 0, 0]])


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: animate.keyframes([0, 1, 1], [0, 0, 0], 0), r"times\[2\]"),
        (lambda: animate.keyframes([], [], 0), "at least one key"),
        (lambda: animate.keyframes([0], [0], 0, "cubic"), "go together"),
        (lambda: animate.keyframes([0], [[0, 0, 0]], 0, quaternions=True), "values must be"),
        (lambda: animate.skin(np.ones((2, 3)), [np.eye(4)], np.ones((2, 2))), "needs joints"),
        (lambda: animate.skin(np.ones((1, 3)), [np.eye(4)], [[1]], [[1]]), "joints"),
        (lambda: animate.skin(np.ones((1, 3)), [np.eye(4)], [[1]], method="dq"), "method"),
    ],
)
def test_errors(call, words):
    with pytest.raises(ValueError, match=words):
        call()
