"""The cost of `out` and of chunks, and what a second worker gains."""

import multiprocessing
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, ProcessPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from typing import Any

import numpy as np
import workloads
from timing import Result, best_time

import raygrad as rg


def _pool(workers: int) -> Executor:
    spawn = multiprocessing.get_context("spawn")
    return ProcessPoolExecutor(workers, spawn, rg.set_num_threads, (1,))


@contextmanager
def _dask(workers: int) -> Iterator[Executor]:
    from distributed import LocalCluster

    address = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    address["scheduler_kwargs"] = {"dashboard": False}
    with (
        LocalCluster(n_workers=workers, threads_per_worker=1, **address) as cluster,
        cluster.get_client() as client,
    ):
        client.run(rg.set_num_threads, 1)
        yield client.get_executor(pure=False)


def _memory(scene: rg.Scene, mesh: rg.Mesh) -> Iterator[Result]:
    for count in (1, 100_000):
        ray = workloads.random_rays(mesh, count)
        plain = partial(scene.intersect, ray)
        ours = partial(plain, out=plain(), workspace=rg.workspace_for(plain))
        task = f"intersect, {count:,} rays, with out and workspace"
        yield Result(task, best_time(ours), best_time(plain), "allocating")
    plain = partial(scene.intersect, workloads.random_rays(mesh, 2_000_000))
    ours = partial(plain, memory_budget=8 << 20)
    assert np.array_equal(ours().t, plain().t)
    yield Result(
        "intersect, 2M rays, in chunks of 8 MiB", best_time(ours), best_time(plain), "whole"
    )


def _workers(
    kind: str,
    start: Callable[[int], AbstractContextManager[Executor]],
    queries: dict[str, Callable[..., Any]],
) -> Iterator[Result]:
    times = {}
    for workers in (1, 2):
        with start(workers) as executor:
            for name, query in queries.items():
                shared = partial(query, executor=executor)
                assert np.array_equal(shared().global_prim_id, query().global_prim_id)
                times[name, workers] = best_time(shared, least=3)
    for name in queries:
        yield Result(f"{name}, two workers, {kind}", times[name, 2], times[name, 1], "one", 1.7)


def run() -> Iterator[Result]:
    mesh = workloads.bunny()
    scene = rg.Scene(mesh)
    yield from _memory(scene, mesh)
    ray = workloads.random_rays(mesh, 4_000_000)
    queries = {
        "closest point, 1M": partial(scene.closest_point, ray.origins[:1_000_000]),
        "nearest hit, 4M": partial(scene.intersect, ray, flags=rg.RayFlags.NONE),
    }
    yield from _workers("processes", _pool, queries)
    yield from _workers("Dask", _dask, queries)
