"""Neighbors in point clouds, beside pykdtree, SciPy and Open3D."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import open3d
import torch
import workloads
from pykdtree.kdtree import KDTree
from scipy.spatial import cKDTree
from timing import Result, best_time

import raygrad as rg

MILLION = 1_000_000


def _scanned(count: int, seed: int = 0) -> np.ndarray:
    """Points of the scan's surface. Those of one face are together, as in a scanner's order."""
    mesh, random = workloads.bunny(), np.random.default_rng(seed)
    corners = mesh.vertices[mesh.faces[np.sort(random.integers(len(mesh.faces), size=count))]]
    return np.einsum("pk,pkc->pc", random.dirichlet([1, 1, 1], count), corners)


def clouds(count: int) -> Iterator[tuple[str, np.ndarray]]:
    random = np.random.default_rng(0)
    yield "uniform", random.random((count, 3))
    yield "scanned", _scanned(count)
    cluster = (random.pareto(0.7, count) % 300).astype(int)
    spread = 10 ** random.uniform(-5, -1, (300, 1))
    yield (
        "clustered",
        random.random((300, 3))[cluster] + spread[cluster] * random.standard_normal((count, 3)),
    )
    yield "duplicates", random.random((count // 50, 3))[random.integers(count // 50, size=count)]


def _pykdtree(query: np.ndarray, points: np.ndarray, k: int) -> np.ndarray:
    return KDTree(points).query(query, k, sqr_dists=True)[0].reshape(-1, k)


def _scipy(query: np.ndarray, points: np.ndarray, k: int) -> object:
    tree = cKDTree(points, balanced_tree=False, compact_nodes=False)
    return tree.query(query, k, workers=rg.get_num_threads())


def _knn(
    task: str, query: np.ndarray, points: np.ndarray, k: int, target: float | None = None
) -> Result:
    ours = partial(rg.points.knn, query, points, k)
    np.testing.assert_allclose(ours().dist2, _pykdtree(query, points, k), rtol=1e-5)
    peers = {"pykdtree": _pykdtree, "SciPy": _scipy}
    theirs, peer = min(
        (best_time(partial(f, query, points, k), least=2), name) for name, f in peers.items()
    )
    return Result(f"build and {k}NN, {task}", best_time(ours), theirs, peer, target)


def _others(points: np.ndarray) -> Iterator[Result]:
    label, index, tree = f"{len(points)} scanned", rg.points.Index(points), cKDTree(points)
    radius, threads = (
        float(np.sqrt(np.median(rg.points.knn(points, index, 16).dist2[:, -1]))),
        rg.get_num_threads(),
    )
    pairs = partial(rg.points.ball_pairs, points, index, radius)
    listed = partial(tree.query_ball_point, points, radius, workers=threads)
    assert abs(len(pairs().index) / listed(return_length=True).sum() - 1) < 1e-4
    yield Result(
        f"all pairs in balls, {label}",
        best_time(pairs),
        best_time(partial(tree.query_pairs, radius, output_type="ndarray")),
        "SciPy, each pair once",
    )
    ball = partial(rg.points.ball_query, points, index, radius, 16)
    bounded = partial(tree.query, points, 16, distance_upper_bound=radius, workers=threads)
    yield Result(
        f"ball query of 16 with counts, {label}",
        best_time(ball),
        best_time(bounded),
        "SciPy, no counts",
    )
    yield Result(
        f"refit, {label}",
        best_time(partial(index.update, points)),
        best_time(partial(KDTree, points)),
        "pykdtree's build",
    )

    cloud = open3d.geometry.PointCloud(open3d.utility.Vector3dVector(points))
    ours, theirs = (
        partial(rg.points.farthest_points, points, 2048),
        partial(cloud.farthest_point_down_sample, 2048),
    )
    assert np.isin(points[ours()[:50], 0], np.asarray(theirs().points)[:, 0]).all()
    yield Result(
        f"2048 farthest points, {label}", best_time(ours), best_time(theirs, least=2), "Open3D"
    )

    x, y = (
        torch.tensor(p, dtype=torch.float32, requires_grad=True)
        for p in (points, _scanned(len(points), 1))
    )

    def backward(dist2: torch.Tensor) -> torch.Tensor:
        return torch.autograd.grad(dist2.sum(), (x, y))[1]

    def by_peer() -> torch.Tensor:
        found = KDTree(y.detach().numpy()).query(x.detach().numpy(), 8)[1].astype(np.int64)
        return backward((x[:, None] - y[found]) ** 2)

    def by_us() -> torch.Tensor:
        return backward(rg.points.knn(x, y, 8).dist2)

    assert (by_us() - by_peer()).abs().median() < 1e-6
    yield Result(
        f"build, 8NN and gradient, {label}",
        best_time(by_us),
        best_time(by_peer),
        "pykdtree and PyTorch",
    )


def run() -> Iterator[Result]:
    for name, cloud in clouds(MILLION):
        points = cloud.astype(np.float32)
        yield _knn(f"1M {name}", points, points, 8, 4)
        size = rg.points.Index(points).statistics()["bytes"] / MILLION
        yield Result(f"index bytes per point, 1M {name}", size, 40, "the limit", 1, "B")
    scan, other = _scanned(MILLION), _scanned(MILLION, 1)
    yield _knn("1M scanned, float64", scan, scan, 8)
    scan, other = scan.astype(np.float32), other.astype(np.float32)
    yield _knn("1M scanned, other queries", other, scan, 8, 4)
    yield _knn("1M scanned, other queries", other, scan, 1)
    yield _knn("1M scanned, 1000 queries", other[::1000].copy(), scan, 8)
    yield _knn(
        "100k scanned, queries in the box",
        workloads.random_rays(workloads.bunny(), 100_000).origins,
        scan[::10].copy(),
        8,
    )
    yield _knn("100k scanned", scan[::10].copy(), scan[::10].copy(), 64)
    yield _knn("100 scanned", other[::10_000].copy(), scan[::10_000].copy(), 8)
    yield from _others(scan[::5].copy())
