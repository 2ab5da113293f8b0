import threading

import numpy as np
import pytest
import torch
from helpers import UTM

import raygrad as rg
from raygrad.points import Index, ball_pairs, ball_query, farthest_points, knn


@pytest.fixture
def levels():
    """Iterating over it selects each SIMD level in turn."""
    before = rg.capabilities()

    def each():
        for level in before["simd_levels"]:
            rg.set_simd_level(level)
            yield level

    yield each
    rg.set_simd_level(before["simd_level"])


def cloud(kind, count, dtype=np.float32, seed=0):
    random = np.random.default_rng(seed)
    points = random.random((count, {"line": 1, "plane": 2, "wide": 7}.get(kind, 3)))
    if kind == "lattice":
        points = np.floor(points * 6)
    elif kind == "clustered":
        points = np.floor(points * 2) + points * 10.0 ** random.integers(-14, 0, (count, 1))
    elif kind == "spread":
        points = (points - 0.5) * 10.0 ** random.uniform(-30, 30, (count, 1))
    elif kind == "map":
        points = points * [30, 30, 1] + UTM
    elif kind == "holes":
        points[random.random(points.shape) < 0.1] = np.nan
        points[::17, 1] = -np.inf
    return points.astype(dtype)


def squared_distances(query, points, skip_self=False):
    with np.errstate(all="ignore"):
        squared = sum((query[:, None, k] - points[:, k]) ** 2 for k in range(points.shape[1]))
    squared[np.isnan(squared)] = np.inf
    if skip_self:
        np.fill_diagonal(squared, np.inf)
    return squared


def best(squared, k, keys=None):
    squared, keys = (
        np.pad(a, ((0, 0), (0, k)), constant_values=np.inf)
        for a in (squared, squared if keys is None else keys)
    )
    index = np.argsort(keys, axis=1, kind="stable")[:, :k]
    dist2 = np.take_along_axis(squared, index, axis=1)
    return dist2, np.where(dist2 < np.inf, index, -1)


def check(found, expected):
    assert (found.index == expected[1]).all()
    assert found.dist2.tobytes() == np.ascontiguousarray(expected[0]).tobytes()


KINDS = ["uniform", "lattice", "clustered", "spread", "map", "holes", "line", "plane", "wide"]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("kind", KINDS)
def test_searches_equal_brute_force_on_every_level(kind, dtype, levels):
    points, other = cloud(kind, 700, dtype), cloud(kind, 150, dtype, 1)
    other[::5] = other[::5] * 4 - 2
    for query, skip_self in ((other, False), (points, True)):
        squared = squared_distances(query, points, skip_self)
        radius = np.sqrt(
            np.quantile(squared[squared < np.inf], 0.4 if skip_self else 0.05, method="higher")
        )
        inside = np.where(squared < radius * radius, squared, np.inf)
        counts, nearest = (inside < np.inf).sum(axis=1), best(squared, 300)
        in_ball, lowest = best(inside, 700), best(inside, 300, np.where(inside < np.inf, 0, np.inf))
        for _ in levels():
            index = Index(points)
            for k in (1, 8, 21, 300):
                check(knn(query, index, k, skip_self=skip_self), [a[:, :k] for a in nearest])
            for k, first in ((5, False), (5, True), (300, False), (300, True)):
                found = ball_query(query, index, radius, k, first=first, skip_self=skip_self)
                check(found, [a[:, :k] for a in (lowest if first else in_ball)])
                assert (found.count == counts).all()
            pairs = ball_pairs(query, index, radius, skip_self=skip_self)
            check(pairs, [a[in_ball[1] >= 0] for a in in_ball])
            assert (pairs.query_index == np.nonzero(in_ball[1] >= 0)[0]).all()
            assert (np.diff(pairs.starts) == counts).all()


def test_skipping_self_with_other_queries():
    points, query = cloud("uniform", 300), cloud("uniform", 300, seed=1)
    points[7] = np.nan
    query[:150] = points[:150] + 0.01
    query[7] = 0.5
    squared = squared_distances(query, points, skip_self=True)
    found = ball_query(query, points, 0.25, 4, skip_self=True)
    check(found, best(np.where(squared < 0.0625, squared, np.inf), 4))
    assert (found.count == (squared < 0.0625).sum(axis=1)).all()


@pytest.mark.parametrize("kind", ["uniform", "lattice", "clustered", "map"])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_large_clouds_on_several_threads(kind, dtype):
    points, threads = cloud(kind, 60_000, dtype), rg.get_num_threads()
    rg.set_num_threads(3)
    found = knn(points, points, 6)
    rg.set_num_threads(threads)
    expected = best(squared_distances(points[::2000], points), 6)
    check(rg.points.Neighbors(found.dist2[::2000], found.index[::2000]), expected)
    check(knn(points[::-1], points, 6), (found.dist2[::-1], found.index[::-1]))


@pytest.mark.parametrize("count", [0, 1, 15, 16, 17, 128, 129])
def test_k_larger_than_the_set(count):
    points, query = cloud("uniform", count), cloud("uniform", 5, seed=1)
    found = knn(query, points, 140)
    check(found, best(squared_distances(query, points), 140))
    assert (found.valid.sum(axis=1) == count).all()
    assert sorted(farthest_points(points, 140)) == [-1] * (140 - count) + list(range(count))
    assert knn(query[:0], points, 2).index.shape == (0, 2)
    assert len(ball_pairs(query, points, 9).index) == 5 * count


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_cloud_of_one_point_many_times(dtype):
    """Comparing every pair would take minutes."""
    points = np.ones((400_000, 3), dtype)
    index = Index(points)
    for query in (points, points + 1):
        assert (knn(query, index, 3).index == [0, 1, 2]).all()
        found = ball_query(query, index, 2, 3, first=True)
        assert (found.index == [0, 1, 2]).all()
        assert (found.count == len(points)).all()
    assert (farthest_points(index, 50_000) == np.arange(50_000)).all()
    with pytest.raises(ValueError, match="160000000000 pairs"):
        ball_pairs(points, index, 1)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("kind", KINDS)
def test_farthest_points_equal_brute_force(kind, dtype, levels):
    points = cloud(kind, 500, dtype)
    squared, finite = squared_distances(points, points), np.isfinite(points).all(axis=1)
    for start in (None, np.flatnonzero(finite)[40]):
        expected, nearest = [], np.where(finite, np.inf, -1)
        while nearest.max() >= 0:
            expected.append(nearest.argmax() if expected or start is None else start)
            nearest = np.minimum(nearest, squared[expected[-1]])
            nearest[expected[-1]] = -1
        for _ in levels():
            assert farthest_points(points, 501, start=start).tolist() == expected + [-1] * (
                501 - len(expected)
            )


def test_every_form_of_batch_gives_each_item_alone():
    sizes, query_sizes = [40, 0, 300, 3, 0], [7, 4, 90, 0, 1]
    items, queries = (
        [cloud("uniform", n, seed=n + s) for n in counts]
        for s, counts in enumerate((sizes, query_sizes))
    )
    offsets, query_offsets = np.cumsum([0, *sizes]), np.cumsum([0, *query_sizes])
    alone = [knn(q, item, 4) for q, item in zip(queries, items, strict=True)]

    def expected(firsts):
        index = [
            np.where(a.valid, a.index + first, -1) for a, first in zip(alone, firsts, strict=False)
        ]
        return np.concatenate([a.dist2 for a in alone]), np.concatenate(index)

    check(knn(queries, items, 4), expected(offsets))
    packed = Index(np.concatenate(items), offsets)
    check(knn(np.concatenate(queries), packed, 4, query_offsets=query_offsets), expected(offsets))
    padded = [np.stack([np.resize(a, (300, 3)) for a in side]) for side in (queries, items)]
    found = knn(*padded, 4, query_lengths=query_sizes, lengths=sizes)
    used = np.arange(300) < np.array(query_sizes)[:, None]
    check(rg.points.Neighbors(found.dist2[used], found.index[used]), expected(np.arange(5) * 300))
    assert not found.valid[~used].any()
    own = knn(items, packed, 1)
    assert (own.index[:, 0] == np.arange(343)).all()
    chosen = farthest_points(packed, 5)
    for item, first, row in zip(items, offsets, chosen, strict=False):
        assert (np.where(row < 0, -1, row - first) == farthest_points(item, 5)).all()


def test_updates_refit_until_the_tree_is_spoiled():
    points, query = cloud("uniform", 3000), cloud("uniform", 100, seed=1)
    index = Index(points)
    for moved, builds in (
        (points * 50 + 3, 1),
        (points + cloud("uniform", 3000, seed=2) / 200, 1),
        (cloud("holes", 3000, seed=3), 2),
        (points, 3),
    ):
        index.update(moved)
        check(knn(query, index, 3), best(squared_distances(query, moved), 3))
        assert index.statistics()["trees_built"] == builds
    with pytest.raises(ValueError, match="must keep the shape"):
        index.update(points[1:])
    points[:] = 0
    assert knn(query, index, 1).index.any()


def test_threads_query_while_another_updates():
    states = [cloud("uniform", 2000, seed=seed) for seed in range(2)]
    index, query = Index(states[0]), cloud("uniform", 300, seed=5)
    answers = {knn(query, state, 2).dist2.tobytes() for state in states}
    thread = threading.Thread(target=lambda: [index.update(states[i % 2]) for i in range(200)])
    thread.start()
    seen = {knn(query, index, 2).dist2.tobytes() for _ in range(200)}
    thread.join()
    assert seen <= answers


@pytest.mark.parametrize("kind", ["uniform", "plane", "wide"])
def test_pytorch_gradients(kind):
    x, y = (
        torch.tensor(cloud(kind, 12, np.float64, s).reshape(2, 6, -1), requires_grad=True)
        for s in (0, 1)
    )

    def measure(x, y):
        padded = knn(x, y, 2, lengths=[6, 3], query_lengths=[6, 6]).dist2
        listed = knn([x[0], x[1, :2]], [y[0, :4], y[1]], 3).dist2
        return (
            padded,
            listed,
            knn(x[0], x[0], 2, skip_self=True).dist2,
            ball_pairs(x, Index(y), 1.0).dist2,
        )

    assert torch.autograd.gradcheck(measure, (x, y), check_forward_ad=True, fast_mode=True)


def test_an_index_follows_its_tensor():
    points = torch.tensor(cloud("uniform", 50), requires_grad=True)
    index, query = Index(points), cloud("uniform", 9, seed=1)
    before, old = knn(query, index, 1), points.detach().clone()
    with torch.no_grad():
        points += 0.25
    assert torch.equal(knn(query, index, 1).dist2, knn(query, points, 1).dist2)
    before.dist2.sum().backward()
    nearest = before.index[:, 0].long()
    expected = torch.zeros(50, 3).index_add(0, nearest, 2 * (old[nearest] - torch.tensor(query)))
    torch.testing.assert_close(points.grad, expected)
    assert isinstance(farthest_points(index, 3), torch.Tensor)


def test_numpy_derivatives():
    query, points = np.array([[0.0, 0, 0], [np.nan, 0, 0]]), np.array([[1.0, 0, 0], [0, 2, 0]])
    _, pullback = rg.vjp(knn, query, points, 3)
    gradients = pullback(dist2=[[1, 1, np.nan], [np.nan] * 3])
    assert gradients.query.tolist() == [[-2, -4, 0], [0, 0, 0]]
    assert gradients.reference.tolist() == [[2, 0, 0], [0, 4, 0]]
    _, moved = rg.jvp(knn, query, Index(points), 2, tangents={"points": [1, 1, 1]})
    assert moved.dist2.tolist() == [[2, 4], [0, 0]]


POINTS = np.zeros((4, 3))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: knn(POINTS, POINTS, 0), "k must be a whole number"),
        (lambda: knn(POINTS[:, :2], POINTS, 1), "query must have shape"),
        (lambda: knn(POINTS, POINTS[0], 1), r"reference must be \[R, D\]"),
        (lambda: knn(POINTS[1:], POINTS, 1, skip_self=True), "a query for each point"),
        (lambda: knn(POINTS, [POINTS, POINTS], 1), "2 batch items, but query has 1"),
        (lambda: knn([POINTS], [POINTS, POINTS], 1), "batch items, but query has"),
        (lambda: knn(POINTS, [POINTS, POINTS[:, :2]], 1), "with one D"),
        (lambda: Index(POINTS, [0, 3, 2, 4]), "offsets must not decrease"),
        (lambda: Index(POINTS[None], lengths=[5]), "lengths must be 1 numbers from 0 to 4"),
        (lambda: Index(np.zeros((1, 1025))), "from 1 to 1024 columns"),
        (lambda: ball_query(POINTS, POINTS, -1, 1), "radius must be"),
        (lambda: farthest_points(POINTS, 1, start=4), "out of range"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
