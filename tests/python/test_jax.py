"""JAX's transformations. test_frameworks.py compares every operation's bytes."""

import gc
import subprocess
import weakref
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from helpers import CORNERS, affine, assert_same_hits, bumpy, random_rays, triangle, upward_ray
from numpy.testing import assert_array_equal
from test_runtime import run

import raygrad as rg
from raygrad import _subject
from raygrad._plan import Plan
from raygrad.frameworks.jax_xla import Target

TORUS = rg.shapes.torus(8, 12)
RAY = random_rays(200, dtype=np.float32)


def depth_loss(vertices, origins=RAY.origins):
    hit = rg.Scene(TORUS.with_vertices(vertices)).intersect(rg.Ray(origins, RAY.directions))
    return jnp.where(hit.valid, hit.t, 0).sum()


def depth_gradient(vertices, origins=RAY.origins):
    scene = rg.Scene(TORUS.with_vertices(np.asarray(vertices)))
    return rg.vjp(scene.intersect, rg.Ray(origins, RAY.directions))[1](t=1.0).vertices


@pytest.fixture
def plans_run(monkeypatch):
    names, run_plan = [], Plan.run
    monkeypatch.setattr(Plan, "run", lambda plan, *a: names.append(str(plan)) or run_plan(plan, *a))
    return names


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("wrap", [lambda function: function, jax.jit])
@pytest.mark.parametrize("jacobian", [jax.grad, jax.jacfwd, jax.jacrev])
def test_the_triangle_check(jacobian, wrap, dtype):
    """A float64 scene is served although JAX has only float32 here."""
    scene = rg.Scene(triangle(dtype))

    def depth(vertices):
        scene.update_mesh_vertices(0, vertices)
        return scene.intersect(upward_ray()).t[0]

    assert wrap(jacobian(depth))(jnp.array(CORNERS, float))[:, 2].tolist() == [0.5, 0.25, 0.25]
    assert depth(np.array(CORNERS) + 1 / 8) == 1.125


def test_scan_descends_as_a_numpy_loop_does_and_builds_one_tree():
    def step(vertices, _):
        return vertices - jax.grad(depth_loss)(vertices) / 1024, None

    expected = TORUS.vertices
    for _ in range(5):
        expected = expected - depth_gradient(expected) / 1024
    _subject._POOL.empty()
    assert_array_equal(jax.lax.scan(step, TORUS.vertices, length=5)[0], expected)
    (entry,) = _subject._POOL.entries["the scene"].values()
    assert entry._follower._state.changes == 2 + 4  # making and filling it, and the later steps


def test_a_map_over_rays_is_one_call(plans_run):
    scene = rg.Scene(TORUS)
    assert_same_hits(jax.jit(jax.vmap(scene.intersect))(RAY), scene.intersect(RAY))
    assert plans_run == ["intersect"]
    mapped = jax.vmap(scene.intersect, (rg.Ray(None, 1),))(rg.Ray(RAY.origins[0], RAY.directions.T))
    assert_same_hits(mapped, scene.intersect(rg.Ray(RAY.origins[0], RAY.directions)))

    plans_run.clear()
    slopes = jax.vmap(jax.grad(lambda ray: scene.intersect(ray).t))(RAY)
    assert_array_equal(slopes.origins, rg.vjp(scene.intersect, RAY)[1](t=1.0).origins)
    assert plans_run == ["intersect", "intersect_vjp"]


def test_maps_over_scenes_and_over_sums_keep_each_call_apart():
    vertices = np.stack([bumpy(TORUS, seed).vertices for seed in range(3)])
    found = jax.vmap(jax.grad(depth_loss))(vertices)
    assert_array_equal(found, [depth_gradient(each) for each in vertices])
    eyes = RAY.origins[:3]
    found = jax.vmap(jax.grad(depth_loss, (0, 1)), (None, 0))(TORUS.vertices, eyes)
    assert_array_equal(found[0], [depth_gradient(TORUS.vertices, eye) for eye in eyes])
    found = jax.vmap(jax.grad(depth_loss, 1), (None, 0))(TORUS.vertices, eyes)
    assert_array_equal(found, [jax.grad(depth_loss, 1)(TORUS.vertices, eye) for eye in eyes])


def test_objects_go_in_and_out_of_jit_without_tracing_again():
    traces = []

    @jax.jit
    def moved(scene, camera, matrix):
        traces.append(None)
        scene.set_mesh_transform(1, matrix)
        return scene, scene.intersect(camera.rays())

    for seed in range(3):
        scene, matrix = rg.Scene(bumpy(rg.shapes.torus(8, 12), seed)), affine(seed, (0, 0, 1))
        scene.add_instance(0, np.eye(4))
        camera = rg.Camera.look_at([3, seed, 2], [0, 0, 0], size=(8, 8), dtype=np.float32)
        other, hit = moved(scene, camera, matrix)
        scene.set_mesh_transform(1, matrix)
        assert_same_hits(hit, scene.intersect(camera.rays()))
        assert_same_hits(other.intersect(camera.rays()), hit)
    assert len(traces) == 1


def test_traced_faces_may_change():
    @jax.jit
    def measure(vertices, faces):
        mesh = rg.Mesh(vertices, faces)
        return rg.Scene(mesh).nearest_edge(RAY.origins).distance, rg.mesh.laplacian(mesh)

    for faces in (TORUS.faces[:100], TORUS.faces[-100:]):
        expected = measure.__wrapped__(TORUS.vertices, faces)
        jax.tree.map(assert_array_equal, measure(TORUS.vertices, faces), expected)
    with pytest.raises(TypeError, match="counting the edges"):
        jax.jit(lambda faces: rg.Scene(rg.Mesh(TORUS.vertices, faces)).edge_info())(TORUS.faces)


@pytest.mark.parametrize(
    "change",
    [
        lambda scene: scene.update_mesh_vertices(0, TORUS.vertices * 2),
        lambda scene: scene.add_mesh(triangle()),
        lambda scene: scene.set_edge_mask(np.zeros(288, bool)),
    ],
)
def test_a_compiled_function_never_answers_from_a_scene_that_has_changed(change):
    scene, points = rg.Scene(TORUS), np.tile(RAY.origins, (100, 1))
    expected = scene.nearest_edge(points).distance
    distance = jax.jit(lambda points: scene.nearest_edge(points).distance)
    under_way = [distance(points) for _ in range(5)]
    change(scene)
    assert_array_equal(under_way[-1], expected)
    with pytest.raises(Exception, match="the scene has changed since"):
        distance(points).block_until_ready()


def test_nor_from_an_index():
    index = rg.points.Index(RAY.origins)
    nearest = jax.jit(lambda query: rg.points.knn(query, index, 1).index)
    assert nearest(RAY.origins[7]) == 7
    index.update(RAY.directions)
    with pytest.raises(Exception, match="has changed since"):
        nearest(RAY.origins[7]).block_until_ready()


def test_a_scene_of_the_function_s_own_may_change_between_queries():
    def before_and_after(ray):
        scene = rg.Scene(TORUS)
        before = scene.intersect(ray).t
        scene.update_mesh_vertices(0, TORUS.vertices * 0.9)
        return before, scene.intersect(ray).t

    jax.tree.map(assert_array_equal, jax.jit(before_and_after)(RAY), before_and_after(RAY))


def test_a_compiled_function_keeps_its_scene_and_then_lets_go():
    def compiled():
        scene = rg.Scene(TORUS)
        return jax.jit(scene.shadow_test).lower(RAY).compile(), weakref.ref(scene._current())

    blocked, version = compiled()
    jax.clear_caches()
    gc.collect()
    assert_array_equal(blocked(RAY), rg.Scene(TORUS).shadow_test(RAY))
    del blocked
    gc.collect()
    Target.sweep()
    assert version() is None


def test_a_run_outlives_its_program():
    def bounces(vertices):
        scene = rg.Scene([rg.shapes.box(6), TORUS.with_vertices(vertices)])

        def bounce(ray, _):
            hit = scene.intersect(ray)
            return scene.spawn(hit, hit.geo_n - ray.directions), hit.t

        return jax.lax.scan(jax.checkpoint(bounce), RAY, length=200)[1][:3].sum()

    under_way = jax.jit(jax.value_and_grad(bounces))(TORUS.vertices)
    jax.clear_caches()
    gc.collect()
    Target.sweep()
    assert under_way[0] == pytest.approx(bounces(TORUS.vertices))
    assert under_way[1].any()


@pytest.mark.parametrize("outer", [jax.jacfwd, jax.jacrev])
@pytest.mark.parametrize("inner", [jax.jacfwd, jax.jacrev])
def test_second_derivatives_are_an_error(outer, inner):
    with pytest.raises(NotImplementedError, match="first derivatives only"):
        outer(inner(rg.animate.rodrigues))(jnp.ones(3))


def test_bad_shapes_fail_while_tracing_and_bad_values_when_run():
    with pytest.raises(ValueError, match="origins"):
        jax.eval_shape(depth_loss, TORUS.vertices, np.ones((200, 2)))
    with pytest.raises(ValueError, match="vertices must have shape"):
        jax.eval_shape(lambda v: rg.Scene(TORUS).update_mesh_vertices(0, v), np.ones((5, 3)))
    with pytest.raises(TypeError, match="the option k needs values"):
        jax.jit(rg.points.knn)(RAY.origins, RAY.origins, 3)
    loss = jax.jit(depth_loss)
    with pytest.raises(Exception, match=r"raygrad: .*vertices"):
        loss(TORUS.vertices * np.nan).block_until_ready()
    assert loss(TORUS.vertices) == pytest.approx(depth_loss(TORUS.vertices))


def test_subnormal_numbers_survive_although_xla_flushes_them():
    points = np.array([[0, 0, 0], [1e-20, 0, 0]], np.float32)
    expected = rg.points.knn(points, points, 2).dist2
    assert 0 < expected[0, 1] < 1e-38
    found = jax.jit(lambda points: rg.points.knn(points, points, 2).dist2)(points)
    assert np.asarray(found).tobytes() == expected.tobytes()


def test_our_layout_of_the_interface_is_that_of_jaxlib():
    pairs = {
        ("xla_frame", "CallFrame"): "runtime:api context:ctx operands:args results:rets "
        "attributes:attrs head.extension:extension_start",
        ("xla_runtime", "Api"): "make_error:XLA_FFI_Error_Create get_stream:XLA_FFI_Stream_Get "
        "get_ordinal:XLA_FFI_DeviceOrdinal_Get",
        ("xla_question", "Stream_Get_Args"): "context:ctx answer.stream:stream",
        ("xla_question", "DeviceOrdinal_Get_Args"): "answer.ordinal:device_ordinal",
        ("xla_buffer", "Buffer"): "type:dtype data:data ndim:rank shape:dims",
    }
    lines = ['#include "xla_abi.h"', '#include "xla/ffi/api/c_api.h"']
    for (ours, theirs), fields in pairs.items():
        for left, right in (field.split(":") for field in fields.split()):
            offsets = f"offsetof({ours}, {left}) == offsetof(XLA_FFI_{theirs}, {right})"
            lines.append(f'static_assert({offsets}, "{left}");')
    folders = Path(__file__).parents[2] / "python/binding", jax.ffi.include_dir()
    command = ["c++", "-xc++", "-fsyntax-only", "-fpermissive", *(f"-I{f}" for f in folders), "-"]
    subprocess.run(command, input="\n".join(lines), text=True, check=True)


def test_records_are_pytrees_whichever_is_imported_first():
    code = """
import raygrad as rg, jax, numpy as np, sys
scene = rg.Scene(rg.shapes.box())
print(jax.jit(rg.Scene.intersect)(scene, rg.Ray(np.zeros(3), np.ones(3))).t)
print("torch" in sys.modules)
"""
    assert run(code).split() == ["1.0", "False"]
