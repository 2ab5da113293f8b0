"""Spacing, dimension and radii of point clouds."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial import cKDTree

import raygrad as rg

TETRAHEDRON = [(1, 1, 1), (1, -1, -1), (-1, 1, -1), (-1, -1, 1)]
THIRDS = list(itertools.product((-1, 0, 1), repeat=3))


def attractor(corners, ratio, count, weights=None):
    """Independent points of the set that shrinking toward each corner maps onto itself."""
    random, corners, points = np.random.default_rng(0), np.float64(corners), 0
    for _ in range(int(-16 / np.log(ratio))):
        chosen = corners[random.choice(len(corners), count, p=weights)]
        points = chosen + ratio * (points - chosen)
    return points.astype(np.float32)


@pytest.mark.parametrize(("dtype", "columns"), [("float32", 3), ("float64", 2), ("float32", 5)])
def test_sizes_follow_their_formulas_over_the_distinct_points(dtype, columns):
    random = np.random.default_rng(1)
    distinct = random.normal(size=(3000, columns)).astype(dtype) ** 3
    distinct[0] = 1e6
    copies = random.permutation(np.r_[np.arange(3000), random.integers(0, 100, 5000)])
    distances = cKDTree(distinct).query(distinct, 11)[0]
    near, far = distances[:, 1], distances[:, 8]
    low, median, high = np.percentile(near, [10, 50, 90], method="lower")
    dimension = 9 / np.log(distances[:, 10:] / distances[:, 1:10]).sum(axis=1).mean()
    relative = np.clip(far / np.percentile(far, 50, method="lower"), 0.02, 50)
    assert relative.max() == 50

    points = distinct[copies]
    sizes = rg.points.sizes(points, coverage=0.9)
    got = [sizes.spacing, sizes.mean_spacing, *sizes.spacing_range, sizes.dimension]
    assert_allclose(got, [median, near.mean(), low, high, dimension], rtol=1e-5)
    assert sizes.distinct_count == 3000
    factor = np.log2(10) ** (1 / dimension)
    assert_allclose(sizes.radius, factor * median * relative[copies], rtol=1e-5)
    assert_allclose(rg.points.radii(points, factor=0.5), median / 2 * relative[copies], rtol=1e-5)
    capped = rg.points.radii(points, factor=1, growth=2)
    assert_allclose(capped, median * relative[copies].clip(max=2), rtol=1e-5)
    assert rg.points.spacing(points) == sizes.spacing
    assert rg.points.dimension(points) == sizes.dimension


@pytest.mark.parametrize(
    ("corners", "ratio", "weights", "expected"),
    [
        (TETRAHEDRON, 1 / 2, None, 2),
        (TETRAHEDRON, 1 / 2, [0.4, 0.3, 0.2, 0.1], 1.8464),
        (TETRAHEDRON[:3], 1 / 2, None, 1.585),
        ([c for c in THIRDS if c.count(0) < 2], 1 / 3, None, 2.7268),
        ([c for c in THIRDS if 0 not in c], 1 / 2, None, 3),
    ],
)
def test_dimensions_of_classic_sets(corners, ratio, weights, expected):
    points = attractor(corners, ratio, 60_000, weights)
    assert_allclose(rg.points.dimension(points), expected, rtol=0.025)  # borders bias it down


@pytest.mark.parametrize("dimension", [1, 2, 3])
def test_balls_cover_about_the_share_asked_for(dimension):
    random = np.random.default_rng(2)
    points, probes = random.random((20_000, dimension)), random.uniform(0.1, 0.9, (5000, dimension))
    distances, near = cKDTree(points).query(probes, 30)
    for coverage in (0.5, 0.95):
        radii = rg.points.radii(points, coverage=coverage)
        assert abs((distances < radii[near]).any(axis=1).mean() - coverage) < 0.06
    if dimension == 3:
        assert_allclose(rg.points.sizes(points).mean_spacing, 0.554 / 20_000 ** (1 / 3), rtol=0.03)


@pytest.mark.parametrize(
    ("points", "count", "spacing"),
    [
        (np.zeros((0, 3)), 0, 0),
        (np.ones((1, 3)), 1, 0),
        (np.tile([[0.0, 1, 2], [-0.0, 1, 2]], (50_000, 1)), 1, 0),
        (np.full((20, 3), np.nan), 0, 0),
        ([[0, 0, 0], [0, 0, 2], [0, 0, 2], [np.inf, 0, 0]], 2, 2),
        (np.eye(3) * 1e-30, 3, 0),
        (np.eye(3) * 1e30, 3, 0),
    ],
)
def test_too_few_distinct_points_still_get_finite_radii(points, count, spacing):
    sizes = rg.points.sizes(np.float32(points), factor=1)
    assert (sizes.distinct_count, sizes.spacing) == (count, spacing)
    assert np.isnan(sizes.dimension)
    assert_array_equal(sizes.radius, np.full(len(points), spacing or 0.01, np.float32))
    assert (rg.points.radii(np.float32(points)) > 0).all()


def test_a_few_distinct_points_among_many_copies_have_a_dimension():
    line = np.random.default_rng(3).random((500, 1)) * [1, 2, 3]
    points = np.concatenate([np.zeros((100_000, 3)), line])
    assert abs(rg.points.dimension(points) - 1) < 0.1


@pytest.mark.parametrize(
    ("shape", "options", "words"),
    [
        ((2, 9, 3), {}, "points must be one cloud"),
        ((9, 3), {"coverage": 1}, "coverage must be between 0 and 1"),
        ((9, 3), {"factor": 0}, "factor must be positive"),
    ],
)
def test_bad_arguments_are_named(shape, options, words):
    with pytest.raises(ValueError, match=words):
        rg.points.radii(np.ones(shape), **options)
