"""Distance grids, against closed forms and slow references built on SciPy."""

import numpy as np
import pytest
import torch
from helpers import UTM, random_rays, unit
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.ndimage import map_coordinates
from scipy.spatial.transform import Rotation

import raygrad as rg

BOTH_METHODS = pytest.mark.parametrize("exact", [False, True])
DOWN = (0, 0, -1)


def sampled(function, shape=(9, 9, 9), side=2.0):
    axes = [np.linspace(-side / 2, side / 2, count) for count in shape]
    return function(np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1))


def floor(dtype=np.float64, **placement):
    return rg.SdfGrid(sampled(lambda p: p[..., 2]).astype(dtype), scale=(2, 2, 2), **placement)


def ball(count=33, dtype=np.float64):
    values = sampled(lambda p: np.linalg.norm(p, axis=-1) - 0.6, (count,) * 3)
    return rg.SdfGrid(values.astype(dtype), scale=(2, 2, 2))


def lumpy(seed, gain=1.0, shape=(7, 6, 8)):
    random = np.random.default_rng(seed)
    values = sampled(lambda p: np.linalg.norm(p, axis=-1) - 0.7, shape)
    values = gain * (values + random.uniform(-0.15, 0.15, shape))
    placement = random.uniform(-0.3, 0.3, 3), random.normal(size=4), random.uniform(1.8, 2.6, 3)
    return rg.SdfGrid(values, *placement)


def in_box(grid, points):
    """Coordinates that run from -1/2 to 1/2 across the box."""
    turn = Rotation.from_quat(np.roll(grid.rotation, -1)).as_matrix()
    return (points - grid.position) @ turn / grid.scale


def field(grid, points):
    at = (in_box(grid, points) + 0.5) * (np.array(grid.values.shape) - 1)
    flat = map_coordinates(grid.values, at.reshape(-1, 3).T, order=1, mode="nearest")
    return flat.reshape(at.shape[:-1])


def clipped(grid, origin, direction, tmax=np.inf):
    start = in_box(grid, origin)
    walls = ([[-0.5], [0.5]] - start) / (in_box(grid, origin + direction) - start)
    return max(walls.min(axis=0).max(), 0), min(walls.max(axis=0).min(), tmax)


def marched(grid, origin, direction, tmax, max_steps, relaxation, eps_hit):
    """t and the number of samples, for one ray."""
    taken = []

    def distance(t):
        taken.append(t)
        return field(grid, origin + t * direction)

    t, end = clipped(grid, origin, direction, tmax)
    if t > end:
        return np.inf, 0
    value = distance(t)
    side = 1 if value >= 0 else -1
    for _ in range(max_steps):
        if abs(value) < eps_hit:
            return t, len(taken)
        aim = t + relaxation * side * value
        value = distance(min(aim, end))
        if side * value < 0:
            low, high = t, min(aim, end)
            for _ in range(32):
                value = distance(middle := (low + high) / 2)
                if abs(value) < eps_hit:
                    break
                low, high = (low, middle) if side * value < 0 else (middle, high)
            return middle, len(taken)
        if aim > end:
            break
        t = aim
    return np.inf, len(taken)


@BOTH_METHODS
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_plane_has_its_closed_form(exact, dtype):
    origin, direction = np.array([[0.1, 0.2, 0.3], [0, 0, -5]], dtype)
    hit, pullback = rg.vjp(rg.sdf_intersect, floor(dtype), origin, direction, exact=exact)
    assert hit.t.dtype == dtype
    assert_allclose(hit.t, 0.3, atol=1e-7 if exact else 2.5e-4)
    assert_allclose(hit.position, origin + hit.t * unit(direction))
    assert_allclose(hit.normal, [0, 0, 1])
    gradients = pullback(t=1.0)
    assert_allclose(gradients.values.sum(), 1, rtol=1e-6)
    assert_allclose(gradients.position, [0, 0, -1])
    assert_allclose(gradients.origins, [0, 0, 1])


@pytest.mark.parametrize(
    ("gain", "options"),
    [(1, (np.inf, 64, 0.9, 1e-4)), (3, (2.0, 5, 1.0, 1e-3)), (3, (np.inf, 64, 0.7, 1e-13))],
)
def test_sphere_tracing_takes_the_steps_of_a_plain_loop(gain, options):
    grid, ray = lumpy(1, gain), random_rays(100)
    rows = zip(ray.origins, unit(ray.directions), strict=True)
    t, steps = np.array([marched(grid, *row, *options) for row in rows]).T
    hit = rg.sdf_intersect(grid, ray.origins, ray.directions, *options)
    assert 20 < hit.valid.sum() < 95
    assert_allclose(hit.t, t, atol=1e-11)
    assert_array_equal(hit.steps, steps)


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.integers(0, 10**6), st.tuples(*[st.integers(2, 9)] * 3), st.booleans())
def test_the_exact_search_finds_the_first_zero_of_any_field(seed, shape, single):
    grid = lumpy(seed, shape=shape)
    noise = np.random.default_rng(seed).uniform(-0.4, 1, shape)
    grid = rg.SdfGrid(noise, grid.position, grid.rotation, grid.scale)
    rounded = rg.SdfGrid(noise.astype(np.float32), grid.position, grid.rotation, grid.scale)
    ray, slack = random_rays(40, seed), 2e-5 if single else 1e-12
    hit = rg.sdf_intersect(
        rounded if single else grid, ray.origins.tolist(), ray.directions, exact=True
    )
    assert np.all(abs(field(grid, hit.position[hit.valid])) < slack)
    for origin, direction, t in zip(ray.origins, unit(ray.directions), hit.t, strict=True):
        start, end = clipped(grid, origin, direction)
        before = field(grid, origin + np.linspace(start, min(t, end), 400)[:, None] * direction)
        assert start > end or before.min() > -slack or before.max() < slack
        assert t == np.inf or start - slack <= t <= end + slack


def test_the_exact_search_keeps_hits_that_sphere_tracing_loses():
    grazing = (floor(), [-0.99, 0, 0.01], [1, 0, -0.01])
    sheet = rg.SdfGrid(50 * sampled(lambda p: abs(p[..., 2]) - 0.01), scale=(2, 2, 2))
    for arguments, t in ((grazing, np.hypot(1, 0.01)), ((sheet, [0, 0, 0.9], DOWN), 0.89)):
        assert not rg.sdf_intersect(*arguments).valid
        assert_allclose(rg.sdf_intersect(*arguments, exact=True).t, t)
    assert not floor().visible([-0.99, 0, 0.01], [0.99, 0, -0.01])


@BOTH_METHODS
def test_rays_along_cell_walls_and_through_samples_hit(exact):
    origins = sampled(lambda p: p, (9, 9, 9))[:, :, -1]
    assert_allclose(rg.sdf_intersect(floor(), origins, DOWN, exact=exact).t, 1, atol=3e-4)
    diagonal = rg.sdf_intersect(floor(), [2, 2, 2], [-1, -1, -1], exact=exact)
    assert_allclose(diagonal.position, 0, atol=3e-4)
    assert not rg.sdf_intersect(floor(), [1.001, 0, 1], DOWN, exact=exact).valid


def test_the_normal_is_the_slope_of_the_field():
    grid, ray = lumpy(2), random_rays(200)
    hit = rg.sdf_intersect(grid, ray.origins, ray.directions, exact=True)
    points, steps = hit.position[hit.valid, None], 1e-7 * np.eye(3)
    slope = field(grid, points + steps) - field(grid, points - steps)
    assert_allclose(hit.normal[hit.valid], unit(slope), atol=1e-7)


@BOTH_METHODS
def test_limits_and_rays_from_inside(exact):
    def t(origin, **limits):
        return rg.sdf_intersect(ball(), origin, DOWN, exact=exact, **limits).t

    assert_allclose(t([0, 0, 0]), 0.6, atol=1e-4)
    limits = {"tmin": [0, 0, 2.5, 3.7], "tmax": [2.3, 2.5, 9, 9]}
    assert_allclose(t([0, 0, 3], **limits), [np.inf, 2.4, 3.6, np.inf], atol=1e-4)


@BOTH_METHODS
def test_a_batch_gives_the_nearest_of_its_grids(exact):
    grids, ray = [lumpy(seed) for seed in (3, 4, 5, 3)], random_rays(5000)
    batch = rg.SdfGrid(*(np.stack([getattr(g, name) for g in grids]) for name in vars(grids[0])))
    each = np.stack(
        [rg.sdf_intersect(g, ray.origins, ray.directions, exact=exact).t for g in grids]
    )
    hit = rg.sdf_intersect(batch, ray.origins, ray.directions, exact=exact)
    assert_array_equal(hit.t, each.min(axis=0))
    assert_array_equal(hit.grid_id, np.where(hit.valid, each.argmin(axis=0), -1))
    chosen = np.arange(5000) % 5 - 1
    hit = rg.sdf_intersect(batch, ray.origins, ray.directions, exact=exact, only_grid=chosen)
    assert_array_equal(hit.t, np.where(chosen < 0, np.inf, each[chosen, np.arange(5000)]))
    assert not rg.sdf_intersect(rg.SdfGrid(np.ones((0, 2, 2, 2))), ray.origins, DOWN).valid.any()


@BOTH_METHODS
def test_results_do_not_depend_on_scale_or_place(exact):
    grid, ray = lumpy(6), random_rays(300)
    hit = rg.sdf_intersect(grid, ray.origins, ray.directions, exact=exact)
    for k in (2.0**-60, 2.0**60):
        scaled = rg.SdfGrid(grid.values * k, grid.position * k, grid.rotation / k, grid.scale * k)
        other = rg.sdf_intersect(scaled, ray.origins * k, ray.directions * k, exact=exact)
        assert_array_equal(other.t, hit.t * k)
        assert_array_equal(other.normal, hit.normal)
    moved = rg.SdfGrid(grid.values, grid.position + UTM, grid.rotation, grid.scale)
    other = rg.sdf_intersect(moved, ray.origins + UTM, ray.directions, exact=exact)
    assert_allclose(other.t, hit.t, atol=1e-6)
    distant = rg.sdf_intersect(ball(dtype=np.float32), [0, 0, 1e5], DOWN, exact=exact)
    assert_allclose(distant.t, 1e5 - 0.6, rtol=2e-7)


@BOTH_METHODS
def test_inert_rays_give_zeros_whatever_their_gradient(exact):
    origins = np.array([[0, 0, 0.5], [np.nan, 0, 1], [0, 0, np.inf], *[[0, 0, 0.5]] * 4])
    directions = np.array([DOWN, DOWN, DOWN, [0, 0, 0], [0, np.nan, 1], [0, 0, 1], DOWN])
    options = {"active": np.arange(7) < 6, "exact": exact}
    hit, pullback = rg.vjp(rg.sdf_intersect, floor(), origins, directions, **options)
    assert hit.valid.tolist() == [True] + [False] * 6
    assert np.all(hit.t[1:] == np.inf)
    assert not np.any([hit.position[1:], hit.normal[1:]])
    assert (hit.steps > 0).tolist() == [True, False, False, False, False, True, False]
    weights = np.where(hit.valid, 1, np.nan)
    gradients = pullback(t=weights, normal=weights[:, None], position=weights[:, None])
    assert all(np.isfinite(gradient).all() for gradient in dict.values(gradients))
    assert not np.any([gradients.origins[1:], gradients.directions[1:]])


@BOTH_METHODS
@pytest.mark.parametrize("poison", [np.nan, np.inf, -np.inf])
def test_a_ray_that_reads_a_bad_sample_misses_at_once(exact, poison):
    values = floor().values
    values[:4] = poison
    origins = [[-0.6, 0, 0.9], [0.6, 0, 0.9]]
    grid = rg.SdfGrid(values, scale=(2, 2, 2))
    hit = rg.sdf_intersect(grid, origins, DOWN, max_steps=65536, exact=exact)
    assert hit.valid.tolist() == [False, True]
    assert hit.steps[0] == 1


@pytest.mark.parametrize(
    "placement",
    [
        {"scale": (2, 0, 2)},
        {"scale": (2, -2, 2)},
        {"scale": (2, np.inf, 2)},
        {"rotation": (0, 0, 0, 0)},
        {"rotation": (1, np.nan, 0, 0)},
        {"position": (np.nan, 0, 0)},
    ],
)
def test_nothing_hits_a_badly_placed_grid(placement):
    grid = rg.SdfGrid(floor().values, **placement)
    hit, pullback = rg.vjp(rg.sdf_intersect, grid, np.array([0, 0, 0.3]), DOWN)
    assert not hit.valid
    assert not any(gradient.any() for gradient in dict.values(pullback(t=1.0)))


def test_a_flat_field_has_no_normal_and_a_grazing_hit_a_bounded_derivative():
    flat = rg.SdfGrid(np.zeros((2, 2, 2)))
    hit, pullback = rg.vjp(rg.sdf_intersect, flat, [0, 0, 1], DOWN)
    assert hit.t == 0.5
    assert not np.any([*hit.normal, pullback(t=1.0, normal=[1, 1, 1])["values"].any()])
    _, pullback = rg.vjp(rg.sdf_intersect, floor(), [0, 0, 0], [1, 0, 0])
    assert_allclose(pullback(t=1.0)["values"].sum(), -1e6)


@pytest.mark.parametrize("count", [2, 70])
def test_the_values_gradient_sums_each_hits_trilinear_weights(count):
    """Many rays to a cell, or many cells, which threads then divide."""
    grid = rg.SdfGrid(
        sampled(lambda p: p[..., 2] - 0.1, (count,) * 3).astype(np.float32), scale=(2, 2, 2)
    )
    camera = rg.Camera.look_at((0.3, 0.2, 2), (0, 0, 0), size=(400, 400), dtype=np.float32)
    ray = camera.rays()
    hit, pullback = rg.vjp(rg.sdf_intersect, grid, ray.origins, ray.directions, exact=True)
    at = (hit.position[hit.valid].astype(float) + 1) / 2 * (count - 1)
    cell, expected = np.minimum(at.astype(int), count - 2), np.zeros(grid.values.shape)
    for corner in np.ndindex(2, 2, 2):
        weights = np.prod(1 - abs(at - cell - corner), axis=1) / -ray.directions[hit.valid, 2]
        np.add.at(expected, tuple((cell + corner).T), weights)
    assert_allclose(pullback(t=1.0).values, expected, atol=expected.max() * count * 3e-7)


def test_gradcheck_in_both_directions():
    grid, ray = lumpy(7, shape=(4, 3, 4)), random_rays(12, 3)
    valid = rg.sdf_intersect(grid, ray.origins, ray.directions, exact=True).valid
    assert valid.sum() > 2
    arrays = (*vars(grid).values(), ray.origins[valid], ray.directions[valid])

    def trace(*tensors):
        hit = rg.sdf_intersect(rg.SdfGrid(*tensors[:4]), *tensors[4:], exact=True)
        return hit.t, hit.position, hit.normal

    tensors = [torch.tensor(array, requires_grad=True) for array in arrays]
    assert torch.autograd.gradcheck(trace, tensors, check_forward_ad=True)


@BOTH_METHODS
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_visibility_around_a_ball(exact, dtype):
    grid, random = ball(65, dtype), np.random.default_rng(0)
    a, b = random.uniform(-1.5, 1.5, (2, 3000, 3))
    nearest = np.clip(-np.sum(a * (b - a), axis=1) / np.sum((b - a) ** 2, axis=1), 0, 1)
    gaps = np.linalg.norm([a, b, a + nearest[:, None] * (b - a)], axis=-1) - 0.6
    visible = grid.visible(a, b, exact=exact, max_steps=500)
    clear = abs(gaps).min(axis=0) > 2e-3
    assert_array_equal(visible[clear], ((gaps[2] > 0) | (gaps.max(axis=0) < 0))[clear])
    assert_array_equal(visible, grid.visible(b, a, exact=exact, max_steps=500))

    hit = rg.sdf_intersect(grid, 2 * unit(a), -a, exact=exact)
    for light in np.array([[5.0, 1, 2], [-5, 1, 2]]):
        cosine = np.sum(unit(hit.position) * unit(light - hit.position), axis=1)
        lit = grid.visible(hit.position, light, exact=exact, max_steps=500)
        assert_array_equal(lit[abs(cosine) > 0.05], cosine[abs(cosine) > 0.05] > 0)

    ends = [[0.6, 0, 0], [np.nan, 0, 0], [2, 0, 0]]
    assert grid.visible(ends, ends, active=[True, True, False]).tolist() == [True, False, False]


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: rg.SdfGrid(np.ones((4, 4))), ValueError, "values"),
        (lambda: rg.SdfGrid(np.ones((4, 1, 4))), ValueError, "values"),
        (lambda: rg.SdfGrid(np.ones((2, 2, 2), complex)), TypeError, "values"),
        (lambda: floor(rotation=(0, 0, 1)), ValueError, "rotation"),
        (lambda: rg.SdfGrid(np.ones((3, 2, 2, 2)), np.ones((2, 3))), ValueError, r"\(3, 3\)"),
        (lambda: rg.sdf_intersect(np.ones((2, 2, 2)), DOWN, DOWN), TypeError, "SdfGrid"),
        (lambda: rg.sdf_intersect(floor(), DOWN, DOWN, tmax=0), ValueError, "tmax"),
        (lambda: rg.sdf_intersect(floor(), DOWN, DOWN, tmin=-1), ValueError, "tmin"),
        (lambda: rg.sdf_intersect(floor(), DOWN, DOWN, max_steps=0), ValueError, "max_steps"),
        (lambda: rg.sdf_intersect(floor(), DOWN, DOWN, relaxation=0), ValueError, "relaxation"),
        (lambda: rg.sdf_intersect(floor(), DOWN, DOWN, relaxation=1.1), ValueError, "relaxation"),
        (lambda: rg.sdf_intersect(floor(), DOWN, DOWN, eps_hit=0), ValueError, "eps_hit"),
        (lambda: rg.sdf_intersect(floor(), DOWN, DOWN, only_grid=1), ValueError, "only_grid"),
        (lambda: rg.SdfGrid(np.ones((2, 2, 70000))).visible(DOWN, DOWN), ValueError, "65536"),
    ],
)
def test_bad_input_names_the_argument(call, error, words):
    with pytest.raises(error, match=words):
        call()


@pytest.mark.parametrize("side", [-1, 1])
@pytest.mark.parametrize("distance", [1e3, 1e6, 1.5e11])
def test_a_distant_light_casts_the_shadows_of_a_near_one(side, distance):
    x, y, z = np.meshgrid(*[np.linspace(-1, 1, 33, dtype=np.float32)] * 3, indexing="ij")
    grid = rg.SdfGrid(np.minimum(np.sqrt(x * x + y * y + z * z) - 0.3, z + 0.5), scale=(2, 2, 2))
    floor = np.random.default_rng(0).uniform(-0.9, 0.9, (2000, 3)) * [1, 1, 0] - [0, 0, 0.5]
    toward = np.array([0.6 * side, 0, 0.8])
    passing = np.linalg.norm(np.cross(floor, toward), axis=1)
    clear = abs(passing - 0.3) > 0.01
    lit = grid.visible(floor, toward * distance)
    assert (lit == (passing > 0.3))[clear].all()
    assert (lit == grid.visible(toward * distance, floor)).all()
