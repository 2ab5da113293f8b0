"""Work on other threads and processes has the bits of one process."""

import multiprocessing
import os
import pickle
import runpy
import signal
import socket
import subprocess
import sys
import threading
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from itertools import cycle
from pathlib import Path

import distributed
import numpy as np
import pytest
import torch
from helpers import bumpy, random_rays
from interface_cases import BALL, DISCS, FIELD, RAY, TORUS
from streaming_cases import bits, check_chunks, queries, with_rows

import raygrad as rg
from raygrad.streaming import workers

SCENE = rg.Scene([TORUS, BALL])


class Counting(Executor):
    """Notes the size of each task as it would travel, and the most that were unfinished."""

    def __init__(self, executor):
        self.executor, self.sizes, self.futures, self.most_pending = executor, [], [], 0

    def submit(self, function, *arguments):
        self.sizes.append(len(pickle.dumps(arguments)))
        self.futures.append(self.executor.submit(function, *arguments))
        self.most_pending = max(self.most_pending, sum(not f.done() for f in self.futures))
        return self.futures[-1]

    def transfers_of(self, scene):
        return sum(size > len(pickle.dumps(scene)) / 2 for size in self.sizes)


class Pretended(Executor):
    """Hands pickled tasks to the pretended worker of a choice, which has a store of its own."""

    def __init__(self, choose, monkeypatch):
        self.choose, self.monkeypatch, self.stores = choose, monkeypatch, {}

    def submit(self, function, *arguments):
        store = self.stores.setdefault(self.choose(*arguments), type(workers.STORE)())
        self.monkeypatch.setattr(workers, "STORE", store)
        future = Future()
        future.set_result(function(*pickle.loads(pickle.dumps(arguments))))
        return future


def large_scene(seed):
    return rg.Scene(bumpy(rg.shapes.icosphere(4), seed, 0.01))


@pytest.fixture(scope="module")
def processes():
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        yield pool


def test_threads_give_the_bits_of_one_call(subtests):
    with ThreadPoolExecutor(3) as threads:
        for name, query in with_rows(queries()).items():
            with subtests.test(name):
                check_chunks(query, executor=threads)


def test_processes_give_the_bits_of_one_call(processes, subtests):
    for name, query in with_rows(queries()).items():
        with subtests.test(name):
            check_chunks(query, executor=processes)
    render = queries(torch.tensor)["render"]
    assert isinstance(render(executor=processes).color, torch.Tensor)
    assert bits(render(executor=processes, chunk_rows=9)) == bits(render())
    mixed = rg.MixedScene(SCENE, rg.SdfGrid(FIELD, scale=(2, 2, 2)), rg.SurfelCloud(**DISCS))
    assert bits(mixed.intersect(RAY, executor=processes, chunk_rows=9)) == bits(
        mixed.intersect(RAY)
    )


def test_workers_never_answer_from_an_earlier_scene(processes):
    scene = rg.Scene(TORUS)
    for change in (
        lambda: None,
        lambda: scene.update_mesh_vertices(0, 1.1 * TORUS.vertices),
        lambda: scene.set_edge_mask(np.arange(scene.edge_offsets[-1]) % 2 > 0),
    ):
        change()
        found = scene.nearest_edge(RAY.origins, executor=processes, chunk_rows=9)
        assert bits(found) == bits(scene.nearest_edge(RAY.origins))


@pytest.mark.parametrize("seed", range(6))
def test_chunks_arrive_once_and_in_order_whichever_worker_gets_a_task(seed, monkeypatch):
    random = np.random.default_rng(seed)
    chunks, executor = [], Pretended(lambda _: random.integers(1 + 3 * seed), monkeypatch)
    SCENE.winding_number(
        RAY.origins / 2, executor=executor, chunk_rows=1, on_chunk=lambda *c: chunks.append(c)
    )
    assert [first for first, _ in chunks] == list(range(60))
    assert bits(np.concatenate([c for _, c in chunks])) == bits(
        SCENE.winding_number(RAY.origins / 2)
    )


def test_a_scene_travels_once_to_each_worker_unless_it_goes_astray(monkeypatch):
    scene, ray = large_scene(0), random_rays(300)

    def transfers(choose):
        counting = Counting(Pretended(choose, monkeypatch))
        scene.shadow_test(ray, executor=counting, chunk_rows=1)
        return counting.transfers_of(scene)

    turns, needy = cycle(range(3)), iter(range(3))
    assert transfers(lambda task: next(needy) if task.parcels else next(turns)) == 3
    assert transfers(lambda task: 0 if task.parcels else next(turns) % 2) < 3 + np.log2(300)


def test_shared_arrays_travel_once_and_workers_keep_only_a_few(monkeypatch):
    one = Pretended(lambda _: 0, monkeypatch)
    for shift in range(workers.MOST_KEPT + 2):
        grid, counting = rg.SdfGrid(np.full((20, 20, 20), shift - 0.5)), Counting(one)
        for _ in range(2):
            grid.visible(RAY.origins, [0, 0, 0], executor=counting, chunk_rows=7)
        assert counting.transfers_of(grid) == 1
    assert len(one.stores[0].kept) == workers.MOST_KEPT


def test_little_is_in_flight_and_ctrl_c_cancels_it():
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    gate = threading.Event()
    with ThreadPoolExecutor(1) as thread:
        counting = Counting(thread)
        SCENE.intersect(RAY, executor=counting, chunk_rows=1)
        assert len(counting.futures) >= 60
        assert counting.most_pending <= 4

        thread.submit(gate.wait, 10)
        counting = Counting(thread)
        threading.Timer(0.2, signal.pthread_kill, (threading.get_ident(), signal.SIGINT)).start()
        with pytest.raises(KeyboardInterrupt):
            SCENE.intersect(RAY, executor=counting, chunk_rows=1)
        assert [future.cancelled() for future in counting.futures] == [True] * 4
        gate.set()


def test_errors_name_their_rows(processes):
    shapes = 9 * (np.arange(60) == 16)
    with pytest.raises(ValueError, match=r"chunk of rows 14 to 20: shapes\[2\]"):
        SCENE.closest_point(RAY.origins, shapes=shapes, executor=processes, chunk_rows=7)
    spawn = multiprocessing.get_context("spawn")
    with (
        ProcessPoolExecutor(1, spawn, os._exit, (1,)) as dying,
        pytest.raises(
            RuntimeError, match=r"failed on the chunk of rows 0 to 59: BrokenProcessPool"
        ),
    ):
        SCENE.intersect(RAY, executor=dying)


def test_derivatives_are_refused(processes):
    points = torch.tensor(RAY.origins, requires_grad=True)
    with pytest.raises(ValueError, match="executor gives no derivatives, but those by points"):
        SCENE.closest_point(points, executor=processes)


def test_dask_gets_the_scene_once_per_worker_and_survives_the_loss_of_one(capsys):
    scene, ray, chunks = large_scene(0), random_rays(4000, dtype=np.float32), []
    expected = scene.intersect(ray)
    address = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 50}
    address["scheduler_kwargs"] = {"dashboard": False}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **address) as cluster,
        cluster.get_client() as client,
    ):
        counting, victim = Counting(client.get_executor()), min(client.run(os.getpid).values())
        store = "raygrad.streaming.workers"
        for _ in range(10):  # Dask may give all of so short a query to one worker
            found = scene.intersect(ray, executor=counting, chunk_rows=200, progress=True)
            assert bits(found) == bits(expected)
            kept = client.run(lambda: store in sys.modules and len(sys.modules[store].STORE.kept))
            if list(kept.values()) == [1, 1]:
                break
        assert list(kept.values()) == [1, 1]
        assert "intersect: 100%" in capsys.readouterr().err
        assert 2 <= counting.transfers_of(scene) < len(counting.sizes) / 3  # some may go astray
        counting = Counting(client.get_executor())
        scene.shadow_test(ray, executor=counting, chunk_rows=200)
        assert (len(counting.sizes), counting.transfers_of(scene)) == (20, 0)

        def receive(first, hit):
            chunks.append(hit.t)
            if first == 1000:
                os.kill(victim, signal.SIGKILL)

        scene.intersect(ray, executor=client.get_executor(), chunk_rows=100, on_chunk=receive)
        assert victim not in client.run(os.getpid).values()
    assert bits(np.concatenate(chunks)) == bits(expected.t)


def on_two_gloo_processes(name, tmp_path):
    """The example's functions, and the array that it saved."""
    example = Path(__file__).parents[2] / "examples" / name
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    options = ["--nproc-per-node=2", "--master-addr=127.0.0.1", f"--master-port={port}"]
    result = subprocess.run(
        [sys.executable, "-m", "torch.distributed.run", *options, example, tmp_path / "two.png"],
        env=os.environ | {"GLOO_SOCKET_IFNAME": "lo", "RAYGRAD_NUM_THREADS": "1"},
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert result.returncode == 0, result.stderr
    assert "With 2 process" in result.stdout
    return runpy.run_path(str(example)), np.load(tmp_path / "two.npy")


def test_two_gloo_processes_fit_what_one_does(tmp_path):
    example, shared = on_two_gloo_processes("fit_on_many_processes.py", tmp_path)
    alone = example["fit"](0, 1)[0].vertices
    assert np.ptp(alone[:, 2]) > 0.2
    np.testing.assert_allclose(shared, alone, rtol=0, atol=1e-12)  # sums


def test_two_gloo_processes_map_what_one_does(tmp_path):
    example, shared = on_two_gloo_processes("map_on_many_processes.py", tmp_path)
    np.testing.assert_allclose(shared, np.append(*example["cover"](0, 1)), rtol=1e-9)
