"""`out`, `workspace` and chunks on a CUDA device."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest
from interface_cases import RAY, TORUS
from streaming_cases import bits, check_chunks, check_out_and_workspace, queries, with_rows

import raygrad as rg


def test_out_and_workspace_give_the_allocating_bits(kind):
    for query in queries(kind.put).values():
        check_out_and_workspace(query, kind.get, kind.assign)


def test_chunks_give_the_bits_of_the_whole(kind):
    for query in with_rows(queries(kind.put)).values():
        check_chunks(query, kind.get, kind.assign)


def test_numpy_arrays_stream_through_a_device(kind):
    scene = rg.Scene(TORUS, device=0)
    points = RAY.origins.reshape(3, 20, 3)
    check_out_and_workspace(lambda **k: scene.penetrate(points, [0, 0, 2], 1, **k))
    check_chunks(lambda **k: scene.penetrate(points, [0, 0, 2], 1, **k))


def test_devices_share_a_call_with_out_or_chunks(kind):
    scene = rg.Scene(TORUS, devices=[0, 0], min_rows_per_device=1)
    points = kind.put(RAY.origins.reshape(3, 20, 3))
    for check in (check_out_and_workspace, check_chunks):
        check(lambda **k: scene.penetrate(points, [0, 0, 2], 1, **k), kind.get, kind.assign)


def test_with_both_nothing_is_allocated(kind, monkeypatch):
    query = partial(rg.Scene(TORUS).penetrate, kind.put(RAY.origins), kind.put(RAY.directions), 2)
    out, workspace, expected = query(), rg.workspace_for(query), bits(query(), kind.get)
    assert len(kind.get(workspace))
    place = type(rg._arrays.place_of(workspace, ""))
    with monkeypatch.context() as patch:
        patch.setattr(place, "empty", lambda *_: pytest.fail("it allocates"))
        query(out=out, workspace=workspace)
    assert bits(out, kind.get) == expected


def test_memory_and_workers_of_the_cpu_are_refused(kind):
    query = queries(kind.put)["winding_number"]
    with pytest.raises(ValueError, match="out is on the CPU, but this call needs it on cuda:0"):
        query(out=np.empty((3, 20)))
    with pytest.raises(ValueError, match="workspace is on the CPU, but this call needs it on cuda"):
        query(workspace=np.empty(1 << 20, np.uint8))
    with ThreadPoolExecutor(1) as threads, pytest.raises(ValueError, match="executor uses the CPU"):
        query(executor=threads)
