"""Every operation of the table gives NumPy's bytes in every framework, and so do derivatives."""

import itertools
import os

import numpy as np
import pytest
from agreement import check_case, reference
from framework_kinds import FRAMEWORKS, TRACERS
from interface_cases import CASES, NEED_VALUES, SHEET
from test_runtime import run

import raygrad as rg
from raygrad._call import FORWARD, JVP, VJP
from raygrad._operation import OPERATIONS

pytestmark = pytest.mark.filterwarnings("ignore:.*torch.jit.script")

#: One class for each library.
LIBRARIES = list({kind.name: kind for kind in reversed(FRAMEWORKS)}.values())

#: These take most of the time. Given a number in RAYGRAD_TEST_TURN, each case gets one of them.
TAKING_TURNS = ("Jax", "JaxVmap", "PyTorchCompiled")


def wait_for_turn(kind, name):
    turn = os.environ.get("RAYGRAD_TEST_TURN")
    if turn and kind.__name__ in TAKING_TURNS:
        chosen = TAKING_TURNS[(int(turn) + list(CASES).index(name)) % len(TAKING_TURNS)]
        if kind.__name__ != chosen:
            pytest.skip(f"it is the turn of {chosen}")


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("name", CASES)
@pytest.mark.parametrize("framework", FRAMEWORKS)
def test_values_and_derivatives_have_the_bytes_of_numpy(framework, name, dtype):
    wait_for_turn(framework, name)
    check_case(framework(), name, dtype)


@pytest.mark.parametrize("name", CASES)
@pytest.mark.parametrize("tracer", TRACERS)
def test_and_so_they_have_in_a_trace(tracer, name):
    wait_for_turn(tracer, name)
    if name not in NEED_VALUES:
        check_case(tracer(), name, np.float32)
        return
    with pytest.raises(Exception, match="needs values that are not known"):
        check_case(tracer(), name, np.float32)


def test_the_cases_reach_every_pass_of_every_operation(monkeypatch):
    operations, run_operation, seen = list(OPERATIONS.values()), rg._core.run, set()

    def watched(number, pass_, *arguments):
        seen.add((operations[number].name, pass_))
        return run_operation(number, pass_, *arguments)

    monkeypatch.setattr(rg._core, "run", watched)
    SHEET._faces.derived.clear()  # its topology, which earlier tests have left there
    for name in CASES:
        reference.__wrapped__(name, np.float32)
    expected = {
        (operation.name, pass_)
        for operation in operations
        for pass_ in ((FORWARD, VJP, JVP) if operation.differentiable else (FORWARD,))
        if not operation.name.startswith("shape_")  # which take no array of any framework
    }
    assert not expected - seen


@pytest.mark.parametrize(("first", "second"), list(itertools.permutations(LIBRARIES, 2)))
def test_mixing_two_frameworks_is_an_error_that_names_both(first, second):
    box, points = rg.shapes.box(), np.ones((5, 3), np.float32)
    one, other = first().put, second().put
    scene = rg.Scene(box.with_vertices(one(box.vertices)))
    for mix in (
        lambda: rg.Scene(box).intersect(rg.Ray(one(points), other(points))),
        lambda: scene.closest_point(other(points)),
        lambda: scene.add_mesh(box.with_vertices(other(box.vertices))),
        lambda: rg.Mesh(one(box.vertices), box.faces, other(box.vertices[:, :2])),
        lambda: rg.points.knn(one(points), other(points), 1),
        lambda: rg.points.knn(one(points), rg.points.Index(other(points)), 1),
        lambda: rg.SurfelCloud(one(points), other(points), points),
        lambda: rg.SdfGrid(one(np.ones((2, 2, 2), np.float32)), other(points[0])),
        lambda: rg.Camera.look_at(one(points[0]), [0, 0, 0]).project(other(points)),
    ):
        with pytest.raises(TypeError, match="cannot mix") as error:
            mix()
        assert first.name in str(error.value)
        assert second.name in str(error.value)
    assert len(scene) == 1


@pytest.mark.parametrize("framework", LIBRARIES)
def test_numpy_derivatives_refuse_the_arrays_of_a_framework(framework):
    points = np.ones((5, 3), np.float32)
    foreign = framework().put(points)
    with pytest.raises(TypeError, match=framework.name):
        rg.vjp(lambda query: rg.points.knn(query, foreign, 1), points)
    with pytest.raises(TypeError, match=framework.name):
        rg.vjp(rg.animate.rodrigues, foreign)


def test_forked_data_loader_workers_work_after_the_parent_has_used_threads():
    code = """
import torch, raygrad as rg
rg.set_num_threads(3)
ball = rg.shapes.icosphere(4)
vertices = torch.tensor(ball.vertices, requires_grad=True)
scene = rg.Scene(ball.with_vertices(vertices))

def view(number):
    eye = torch.tensor([3.0, number, 1])
    hit = scene.intersect(rg.Camera.look_at(eye, [0, 0, 0], size=(200, 200)).rays())
    (gradient,) = torch.autograd.grad(hit.t[hit.valid].sum(), vertices)
    rebuilt = rg.Scene(ball.with_vertices(vertices * (2 + number))).closest_point(hit.p)
    return hit.t.detach(), gradient, rebuilt.distance.detach()

expected = [view(number) for number in range(3)]
loader = torch.utils.data.DataLoader(
    range(3), None, collate_fn=view, num_workers=2, multiprocessing_context="fork", timeout=60
)
print([all(map(torch.equal, a, b)) and bool(a[1].any()) for a, b in zip(loader, expected)])
"""
    assert run(code) == "[True, True, True]"
