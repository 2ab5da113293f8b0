"""torch.compile, torch.export and vmap. test_frameworks.py compares every operation's bytes."""

import inspect

import numpy as np
import pytest
import torch
from helpers import CORNERS, affine, assert_same_hits, bumpy, random_rays, triangle, upward_ray
from numpy.testing import assert_array_equal
from test_runtime import run
from torch._dynamo.testing import CompileCounterWithBackend
from torch.utils.flop_counter import FlopCounterMode

import raygrad as rg
from raygrad._plan import Plan
from raygrad._rows import Cutter

pytestmark = pytest.mark.filterwarnings("ignore:.*torch.jit.script")

TORUS = rg.shapes.torus(8, 12)
RAY = random_rays(200, dtype=np.float32)
ORIGINS, DIRECTIONS = torch.tensor(RAY.origins), torch.tensor(RAY.directions)


@pytest.fixture(autouse=True)
def forget_graphs():
    torch.compiler.reset()


def compiled(function, backend="aot_eager", **options):
    return torch.compile(function, fullgraph=True, backend=backend, **options)


def leaf(array):
    return torch.tensor(array, requires_grad=True)


def depths(scene, origins=ORIGINS, directions=DIRECTIONS):
    hit = scene.intersect(rg.Ray(origins, directions))
    return torch.where(hit.valid, hit.t, 0)


def assert_same_with_gradients(function, other, *leaves):
    expected, found = function(*leaves), other(*leaves)
    assert torch.equal(found, expected)
    gradients = (torch.autograd.grad(result.sum(), leaves) for result in (expected, found))
    for a, b in zip(*gradients, strict=True):
        assert a.any()
        assert torch.equal(a, b)


@pytest.mark.parametrize("backend", ["eager", "aot_eager", "inductor"])
def test_a_compiled_function_follows_a_scene_outside_it(backend):
    vertices, counter = leaf(TORUS.vertices), CompileCounterWithBackend(backend)
    scene = rg.Scene([TORUS.with_vertices(vertices), rg.shapes.box(0.5)])
    function = compiled(lambda _: depths(scene), counter)
    for step in range(3):
        assert_same_with_gradients(lambda _: depths(scene), function, vertices)
        with torch.no_grad():
            vertices.mul_(0.9)
        scene.update_mesh_vertices(1, rg.shapes.box(0.6 + step / 9).vertices)
    assert counter.frame_count == 1


def test_a_new_shape_is_compiled_in():
    scene = rg.Scene(TORUS)
    function = compiled(depths)
    for _ in range(2):
        assert torch.equal(function(scene), depths(scene))
        scene.add_instance(0, affine(1, (0, 0, 0.5)))


@pytest.mark.parametrize("backend", ["eager", "aot_eager"])
def test_objects_are_made_changed_and_returned_inside(backend):
    def made(vertices, eye, faces):
        scene = rg.Scene([rg.Mesh(vertices, faces), rg.shapes.box(0.5)])
        scene.add_instance(0, affine_matrix)
        ray = rg.Camera.look_at(eye, [0, 0, 0], size=(9, 9)).resize((12, 12)).rays()
        loss = rg.mesh.laplacian(TORUS.with_vertices(vertices))
        return depths(scene, ray.origins, ray.directions) + loss, scene

    affine_matrix, function = affine(1, (0, 0, 0.5)), compiled(made, backend)
    leaves = leaf(TORUS.vertices), torch.tensor([3.0, 1, 2], requires_grad=True)
    for faces in (TORUS.faces[:100], TORUS.faces[-100:]):
        expected, found = (f(*leaves, torch.tensor(faces)) for f in (made, function))
        assert torch.equal(found[0], expected[0])
        assert torch.equal(depths(found[1]), depths(expected[1]))
        gradients = (torch.autograd.grad(r[0].sum(), leaves) for r in (expected, found))
        torch.testing.assert_close(*gradients)  # PyTorch adds the two uses in another order


def test_a_change_inside_reaches_the_objects_outside():
    scene, index = rg.Scene(TORUS), rg.points.Index(RAY.origins)

    @compiled
    def moved(vertices, points):
        scene.update_mesh_vertices(0, vertices)
        index.update(points)
        return depths(scene), rg.points.knn(ORIGINS, index, 2).dist2

    for seed in range(3):
        mesh, points = bumpy(TORUS, seed), DIRECTIONS + seed
        expected = depths(rg.Scene(mesh)), rg.points.knn(ORIGINS, points, 2).dist2
        assert all(map(torch.equal, moved(torch.tensor(mesh.vertices), points), expected))
        assert torch.equal(depths(scene), expected[0])
        assert torch.equal(rg.points.knn(ORIGINS, index, 2).dist2, expected[1])


def test_our_own_functions_compile_and_serve_any_number_of_rows():
    scene, counter = rg.Scene(TORUS), CompileCounterWithBackend("aot_eager")
    intersect, knn = compiled(scene.intersect, counter), compiled(rg.points.knn, counter)
    for count in range(20, 200, 15):
        origins, directions = ORIGINS[:count].clone(), DIRECTIONS[:count].clone()
        ray, points = rg.Ray(origins, directions, 1.5), DIRECTIONS[count:].clone()
        assert_same_hits(intersect(ray), scene.intersect(ray))
        assert torch.equal(knn(origins, points, 3).index, rg.points.knn(origins, points, 3).index)
    assert counter.frame_count == 4  # each once for its first shapes, and once for any


def test_numpy_constants_do_not_set_the_precision():
    camera = rg.Camera.look_at([3, 0, 1], [0, 0, 0], size=(4, 4))
    target = np.zeros(3)

    def seen(eye):
        lifted = camera.rays().directions
        near = rg.points.knn(lifted, lifted.reshape(-1, 3), 1).valid
        pixels = rg.Camera.look_at(lifted[0, 0], eye[0]).project(lifted).pixels
        return (
            camera.project(eye).pixels,
            rg.Camera.look_at(eye, target).pose,
            pixels * torch.from_numpy(near),
        )

    for found, expected in zip(compiled(seen)(ORIGINS), seen(ORIGINS), strict=True):
        assert found.dtype == torch.float32
        assert torch.equal(found, expected)


class Depths(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.vertices = torch.nn.Parameter(torch.tensor(TORUS.vertices))
        self.fixed = rg.Scene(rg.shapes.box(0.5))

    def forward(self, origins, directions):
        scene = rg.Scene(TORUS.with_vertices(self.vertices))
        return depths(scene, origins, directions) + self.fixed.signed_distance(origins).distance


def test_an_exported_program_runs_in_a_new_process(tmp_path):
    module, rows = Depths(), {0: torch.export.Dim("rows")}
    example = ORIGINS[:9].clone(), DIRECTIONS[:9].clone()
    program = torch.export.export(module, example, dynamic_shapes=(rows, rows))
    torch.export.save(program, tmp_path / "depths.pt2")
    origins = ORIGINS.clone().requires_grad_()
    result = module(origins, DIRECTIONS)
    gradients = torch.autograd.grad(result.sum(), (module.vertices, origins))
    torch.save((origins, DIRECTIONS, result.detach(), *gradients), tmp_path / "expected.pt")
    code = f"""
import torch, raygrad
origins, directions, *expected = torch.load({str(tmp_path / "expected.pt")!r})
module = torch.export.load({str(tmp_path / "depths.pt2")!r}).module()
result = module(origins, directions)
gradients = torch.autograd.grad(result.sum(), (module.vertices, origins))
print(list(map(torch.equal, (result, *gradients), expected)))
"""
    assert run(code) == "[True, True, True]"
    with pytest.raises(Exception, match="use strict=False"):
        torch.export.export(module, example, strict=True)


def test_every_public_function_says_whether_it_can_be_traced():
    modules = (rg, rg.animate, rg.image, rg.mesh, rg.points, rg.shapes)
    found = (getattr(module, name) for module in modules for name in module.__all__)
    plain = {f.__name__ for f in found if inspect.isfunction(f) and not hasattr(f, "__wrapped__")}
    assert not plain


def test_a_plan_of_the_first_format_still_runs():
    text = (
        '{"format":1,"operation":"shadow_test","pass":"forward","precision":"float32","options":{},'
        '"operands":[null,null,null,"origins","directions"],"seeds":[],"results":["out.blocked"],'
        '"shapes":{"out.blocked":[]},"rows":true,"object":["the scene",["float32",null,null,'
        '[[null,3,null,{"table":0,"digest":"0"},null,null,false,false,false]]],0,3,0]}'
    )
    contents = [torch.tensor(CORNERS), torch.zeros(0, 2), torch.eye(4)[None]]
    rays = [torch.tensor([[0.2, 0.2, -1], [0.9, 0.9, -1]]), torch.tensor([0, 0, 1.0])]
    faces = torch.tensor([[0, 1, 2]], dtype=torch.int32)
    assert torch.ops.raygrad.run(text, contents + rays, [faces])[0].tolist() == [True, False]
    with pytest.raises(ValueError, match="newer raygrad"):
        torch.ops.raygrad.run(text.replace(":1,", ":2,", 1), contents + rays, [faces])


def test_the_operator_passes_the_checks_of_pytorch():
    class Recorded(torch.nn.Module):
        def forward(self, vector):
            return rg.animate.rodrigues(vector)

    graph = torch.export.export(Recorded(), (ORIGINS,)).graph
    (text,) = (node.args[0] for node in graph.nodes if "raygrad" in str(node.target))
    torch.library.opcheck(torch.ops.raygrad.run.default, (text, [leaf(RAY.origins)], []))


def test_a_map_over_rays_is_one_call_and_keeps_the_gradient_of_the_scene(monkeypatch):
    names, run_plan = [], Plan.run
    monkeypatch.setattr(Plan, "run", lambda plan, *a: names.append(str(plan)) or run_plan(plan, *a))
    vertices = leaf(TORUS.vertices)
    scene = rg.Scene([rg.shapes.box(0.5), TORUS.with_vertices(vertices)])
    found = torch.vmap(depths, (None, 0, 1))(scene, ORIGINS, DIRECTIONS.T)
    assert names == ["intersect"]
    expected = depths(scene)
    assert torch.equal(found, expected)
    torch.testing.assert_close(*(torch.autograd.grad(r.sum(), vertices) for r in (found, expected)))


def test_a_map_over_scenes():
    def loss(vertices):
        return depths(rg.Scene(TORUS.with_vertices(vertices))).sum()

    vertices = torch.tensor(np.stack([bumpy(TORUS, seed).vertices for seed in range(3)]))
    expected = torch.stack([torch.func.grad(loss)(each) for each in vertices])
    assert torch.equal(torch.vmap(torch.func.grad(loss))(vertices), expected)
    assert torch.equal(torch.func.grad(lambda v: torch.vmap(loss)(v).sum())(vertices), expected)


@pytest.mark.parametrize("is_mapped", [False, True])
@pytest.mark.parametrize("jacobian", [torch.func.jacrev, torch.func.jacfwd])
def test_jacobians_of_the_triangle_check(jacobian, is_mapped):
    def hit(vertices):
        found = rg.Scene(triangle().with_vertices(vertices)).intersect(upward_ray())
        return torch.cat([found.t, found.p[0]])

    corners = torch.tensor(CORNERS, dtype=torch.float32)
    found = torch.vmap(jacobian(hit))(corners[None])[0] if is_mapped else jacobian(hit)(corners)
    assert_array_equal(found[..., 2], [[0.5, 0.25, 0.25], [0] * 3, [0] * 3, [0.5, 0.25, 0.25]])


@pytest.mark.parametrize("is_mapped", [False, True])
@pytest.mark.parametrize("outer", [torch.func.jacrev, torch.func.jacfwd])
@pytest.mark.parametrize("inner", [torch.func.jacrev, torch.func.jacfwd])
def test_second_derivatives_are_an_error(outer, inner, is_mapped):
    function = outer(inner(rg.animate.rodrigues))
    with pytest.raises(NotImplementedError, match="first derivatives only"):
        torch.vmap(function)(ORIGINS[:2]) if is_mapped else function(ORIGINS[0])


def test_a_dispatch_mode_changes_no_result():
    vertices = leaf(TORUS.vertices)
    scene = rg.Scene(TORUS.with_vertices(vertices))
    before = depths(scene)
    with FlopCounterMode(display=False):
        within = depths(scene)
        gradients = [torch.autograd.grad(result.sum(), vertices)[0] for result in (before, within)]
    assert torch.equal(*gradients)
    assert torch.equal(before, within)
    assert torch.equal(before, depths(scene))


def test_a_call_that_ends_the_graph_is_not_compiled_in_pieces(recwarn):
    scene, rows = rg.Scene(TORUS), []

    def note(first, hit):
        rows.append(first)

    ray = rg.Ray(ORIGINS, DIRECTIONS)
    torch.compile(lambda: scene.intersect(ray, chunk_rows=90, on_chunk=note), backend="eager")()
    assert rows == [0, 90, 180]
    assert not [warning for warning in recwarn if "Dynamo" in str(warning.message)]
    assert not torch._dynamo.eval_frame._debug_get_cache_entry_list(Cutter.part)


def test_what_cannot_be_traced_says_so():
    with pytest.raises(Exception, match="ball_pairs needs values that are not known"):
        compiled(rg.points.ball_pairs)(ORIGINS, DIRECTIONS, 0.5)
    partly = torch.compile(lambda q: rg.points.ball_pairs(q * 2, DIRECTIONS, 0.5), backend="eager")
    assert torch.equal(
        partly(ORIGINS).index, rg.points.ball_pairs(ORIGINS * 2, DIRECTIONS, 0.5).index
    )
    with pytest.raises(ValueError, match="vertices"):
        compiled(lambda v: depths(rg.Scene(TORUS.with_vertices(v))))(leaf(TORUS.vertices * np.nan))
