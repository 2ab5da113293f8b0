"""`out`, `workspace` and chunks give the plain call's bits, or refuse before any work."""

import tracemalloc

import numpy as np
import pytest
import torch
from helpers import random_rays
from interface_cases import BALL, DISCS, FIELD, RAY, TORUS
from streaming_cases import (
    WITHOUT_ROWS,
    bits,
    check_chunks,
    check_out_and_workspace,
    queries,
    spoil,
    with_rows,
)

import raygrad as rg

KINDS = {
    "numpy": (np.array, np.copyto),
    "torch": (torch.tensor, lambda t, a: t.copy_(torch.tensor(a))),
}
SCENE = rg.Scene([TORUS, BALL])
WAYS = [{}, {"chunk_rows": 7}]


@pytest.mark.parametrize("kind", KINDS)
def test_out_and_workspace_give_the_allocating_bits(kind, subtests):
    put, assign = KINDS[kind]
    for name, query in queries(put).items():
        with subtests.test(name):
            check_out_and_workspace(query, assign=assign)


@pytest.mark.parametrize("kind", KINDS)
def test_chunks_give_the_bits_of_the_whole(kind, subtests):
    put, assign = KINDS[kind]
    for name, query in with_rows(queries(put)).items():
        with subtests.test(name):
            check_chunks(query, assign=assign)


def test_rows_that_depend_on_each_other_are_never_split():
    cases, camera = queries(), rg.Camera.look_at([[0, 3, 1], [3, 0, 1]], [0, 0, 0], size=(2, 2))
    tied = [cases[name] for name in WITHOUT_ROWS]
    tied += [lambda **k: camera.project(RAY.origins, **k), camera.rays]
    tied += [lambda **k: SCENE.sample_secondary_edges(RAY.origins, 3, **k)]
    for query in tied:
        with pytest.raises(ValueError, match="chunk_rows needs rows that depend neither"):
            query(chunk_rows=7)
        with pytest.raises(
            ValueError, match=r"9 bytes, but this call, which cannot be split, need"
        ):
            query(memory_budget=9)
        assert bits(query(memory_budget=1 << 30)) == bits(query())


def test_queries_of_several_operations_pass_the_keywords_on():
    mixed = rg.MixedScene(SCENE, rg.SdfGrid(FIELD, scale=(2, 2, 2)), rg.SurfelCloud(**DISCS))
    for query in (mixed.intersect, mixed.shadow_test, mixed.transmittance):
        workspace = rg.workspace_for(query, RAY, chunk_rows=9)
        assert bits(query(RAY, chunk_rows=9, workspace=workspace)) == bits(query(RAY))
        with pytest.raises(TypeError, match="unexpected keyword argument 'out'"):
            query(RAY, out=query(RAY))


@pytest.mark.parametrize("shape", [(3,), (1, 1, 3), (0, 3), (4, 0, 3)])
def test_chunks_of_one_row_or_none(shape):
    points = np.full(shape, 0.25)
    for query in (SCENE.closest_point, lambda p, **k: SCENE.penetrate(p, [0, 0, 2], 1, **k)):
        assert bits(query(points, chunk_rows=2, memory_budget=1 << 20)) == bits(query(points))


def test_hits_in_out_and_in_chunks_can_spawn():
    out = SCENE.intersect(random_rays(60, seed=1))
    expected, up = SCENE.spawn(SCENE.intersect(RAY), [0, 0, 1]).origins, [0, 0, 1]
    assert np.array_equal(SCENE.spawn(SCENE.intersect(RAY, out=out), up).origins, expected)
    parts = []
    SCENE.intersect(RAY, chunk_rows=25, on_chunk=lambda _, h: parts.append(SCENE.spawn(h, up)))
    assert np.array_equal(np.concatenate([part.origins for part in parts]), expected)


def read_only(array):
    array.flags.writeable = False
    return array


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize(
    ("change", "error", "words"),
    [
        (lambda hit: hit.p[:-1], ValueError, "p must have shape"),
        (lambda hit: hit.p.astype(np.float32), TypeError, "p must be float64, not float32"),
        (lambda hit: np.asfortranarray(hit.p), ValueError, "p must be a writable, contiguous"),
        (lambda hit: read_only(hit.p), ValueError, "p must be a writable, contiguous"),
        (lambda hit: hit.n, ValueError, r"n overlaps that of (out\.)?p"),
        (lambda hit: RAY.origins, ValueError, "p overlaps that of origins"),
        (lambda hit: None, ValueError, "out.p is None"),
        (lambda hit: hit.p.tolist(), TypeError, "out.p must be an array, not list"),
        (lambda hit: torch.tensor(hit.p), TypeError, "out.p must be an array of NumPy"),
    ],
)
def test_an_unfit_out_is_refused_and_left_alone(change, error, words, way):
    out = spoil(SCENE.intersect(RAY))
    out.p = change(out)
    before = bits(out)
    with pytest.raises(error, match=words):
        SCENE.intersect(RAY, out=out, **way)
    assert bits(out) == before


def test_out_may_not_overlap_the_inputs_of_another_chunk():
    memory = np.ones((90, 3))
    with pytest.raises(ValueError, match="out overlaps that of axis_angle"):
        rg.animate.convert_rotation(memory[:60], "axis_angle", "xyz", out=memory[30:], chunk_rows=9)
    assert (memory == 1).all()


@pytest.mark.parametrize(
    ("controls", "error", "words"),
    [
        ({"out": np.empty(60)}, TypeError, "out must be an rg.Hit"),
        ({"out": SCENE.intersect(RAY), "flags": 0}, ValueError, "out.p must be None"),
        ({"out": SCENE.intersect(RAY), "on_chunk": print}, ValueError, "either out or on_chunk"),
        ({"workspace": bytearray(99)}, TypeError, "workspace must be an array"),
        ({"workspace": RAY.origins.reshape(-1)}, ValueError, "workspace overlaps that of origins"),
        ({"chunk_rows": 0}, ValueError, "chunk_rows must be positive"),
        ({"memory_budget": 1e9}, TypeError, "memory_budget must be an integer"),
        ({"memory_budget": 50}, ValueError, r"is 50 bytes, but one row needs \d+"),
        ({"on_chunk": 3}, TypeError, "on_chunk must be a function"),
        ({"executor": map}, TypeError, "executor must be a concurrent"),
        ({"chunk": 5}, TypeError, "unexpected keyword argument 'chunk'"),
    ],
)
def test_bad_keywords(controls, error, words):
    with pytest.raises(error, match=words):
        SCENE.intersect(RAY, **controls)


def test_errors_in_chunks_name_the_callers_shapes_and_rows():
    with pytest.raises(ValueError, match=r"directions has \[59\] rows"):
        SCENE.intersect(rg.Ray(RAY.origins, RAY.directions[1:]), chunk_rows=7)
    with pytest.raises(ValueError, match=r"not \[60,2\]"):
        SCENE.closest_point(RAY.origins[:, :2], chunk_rows=7)
    with pytest.raises(ValueError, match=r"chunk of rows 14 to 20: shapes\[2\]"):
        SCENE.closest_point(RAY.origins, shapes=9 * (np.arange(60) == 16), chunk_rows=7)


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("put", [np.array, torch.tensor])
def test_a_workspace_one_byte_short_is_refused(put, way):
    points, index = put(RAY.origins), rg.points.Index(TORUS.vertices)
    workspace = put(rg.workspace_for(rg.points.knn, points, index, 3, **way))
    out = spoil(rg.points.knn(points, index, 3), assign=lambda a, b: np.copyto(np.asarray(a), b))
    before = bits(out)
    with pytest.raises(ValueError, match=f"needs a workspace of {len(workspace)} bytes"):
        rg.points.knn(points, index, 3, out=out, workspace=workspace[1:], **way)
    assert bits(out) == before
    workspace[:] = 0
    rg.points.knn(points, index, 3, out=out, workspace=workspace, **way)
    assert workspace.any()


def test_calls_with_derivatives_are_refused():
    vertices = torch.tensor(TORUS.vertices, requires_grad=True)
    scene = rg.Scene(TORUS.with_vertices(vertices))
    with torch.no_grad():
        out = scene.intersect(RAY)
        scene.intersect(RAY, out=out)
    for controls in ({"out": out}, {"workspace": np.empty(9999, np.uint8)}, {"chunk_rows": 9}):
        with pytest.raises(ValueError, match=r"by vertices are being tracked"):
            scene.intersect(RAY, **controls)
    with pytest.raises(ValueError, match="by points are being tracked"):
        rg.vjp(lambda p: SCENE.winding_number(p, out=np.empty(60)), RAY.origins)
    with pytest.raises(ValueError, match="out would be written, but derivatives by it"):
        SCENE.winding_number(torch.tensor(RAY.origins), out=out.t.clone().requires_grad_())


@pytest.mark.parametrize("way", WAYS)
def test_pytorch_sees_that_out_was_written(way):
    points, weights = torch.tensor(RAY.origins), torch.ones(60, requires_grad=True)
    out = SCENE.winding_number(points)
    loss = (out * weights).sum()
    SCENE.winding_number(points / 2, out=out, **way)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_tensors_whose_memory_is_not_the_results_are_refused():
    points = torch.tensor(RAY.origins, dtype=torch.float32)
    with torch.inference_mode():
        locked = rg.animate.rodrigues(points).clone()
        rg.animate.rodrigues(points, out=locked)
    for out in (
        locked,
        torch.empty(60, 3, 3, dtype=torch.bfloat16),
        torch.ones(3).expand(60, 3, 3),
    ):
        with pytest.raises((TypeError, ValueError), match=r"^out (can|must)"):
            rg.animate.rodrigues(points, out=out)


def test_drjit_arrays_can_be_chunked_but_not_written():
    llvm = pytest.importorskip("drjit.llvm")
    points = llvm.Array3f64(RAY.origins.T.copy())
    whole, joined = SCENE.closest_point(points), SCENE.closest_point(points, chunk_rows=7)
    assert type(joined.point) is type(whole.point)
    assert bits(joined) == bits(whole)
    with pytest.raises(TypeError, match=r"out\.distance cannot be an array of Dr\.Jit"):
        SCENE.closest_point(points, out=whole)


def test_each_chunk_can_be_differentiated():
    vertices = torch.tensor(TORUS.vertices, requires_grad=True)
    points = torch.tensor(RAY.origins.reshape(3, 20, 3), requires_grad=True)
    scene = rg.Scene(TORUS.with_vertices(vertices))
    by_vertices, by_points = torch.autograd.grad(
        scene.closest_point(points).distance.sum(), (vertices, points)
    )
    scene.closest_point(points, chunk_rows=7, on_chunk=lambda _, c: c.distance.sum().backward())
    assert torch.equal(points.grad, by_points)
    assert torch.allclose(vertices.grad, by_vertices, rtol=0, atol=1e-14)  # sums in another order


def test_rows_that_rg_vjp_follows_cannot_be_cut():
    with pytest.raises(TypeError, match="points cannot be cut into chunks while derivatives"):
        rg.vjp(lambda p: SCENE.winding_number(p, on_chunk=print), RAY.origins)


def test_a_change_between_chunks_is_an_error_and_repeats_none():
    scene, firsts = rg.Scene(TORUS), []

    def change(first, _):
        firsts.append(first)
        scene.update_mesh_vertices(0, 2 * TORUS.vertices)

    with pytest.raises(ValueError, match="the scene changed between the chunks"):
        scene.intersect(RAY, chunk_rows=7, on_chunk=change)
    assert firsts == [0]


def test_a_budget_bounds_the_memory_in_use():
    """Arrays this small come from NumPy, which tracemalloc follows."""
    scene, budget, sizes = rg.Scene(BALL), 200_000, []
    ray = random_rays(100_000)  # float64, so that each chunk is converted
    workspace = rg.workspace_for(scene.intersect, ray, memory_budget=budget, on_chunk=lambda *_: 0)
    tracemalloc.start()
    scene.intersect(ray, memory_budget=budget, on_chunk=lambda _, hit: sizes.append(len(hit.t)))
    peak = tracemalloc.get_traced_memory()[1] + len(workspace)
    tracemalloc.stop()
    assert sum(sizes) == 100_000
    assert budget / 2 < peak < budget + 20_000  # the allowance is for Python's own objects


def test_chunks_show_progress(capsys):
    SCENE.intersect(RAY, chunk_rows=7, progress=True)
    assert "intersect: 100%" in capsys.readouterr().err
