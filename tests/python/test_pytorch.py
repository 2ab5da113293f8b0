"""PyTorch: derivatives, live tensors and zero-copy results."""

import numpy as np
import pytest
import torch
from helpers import FIELDS, affine, bumpy, random_rays, triangle, upward_ray
from numpy.testing import assert_array_equal
from test_runtime import run
from torch.autograd import gradcheck

import raygrad as rg

pytestmark = pytest.mark.filterwarnings("ignore:.*torch.jit.script")


def leaf(array):
    return torch.tensor(np.array(array), requires_grad=True)


def live_triangle():
    vertices = leaf(triangle().vertices)
    return rg.Scene(rg.Mesh(vertices, torch.tensor([[0, 1, 2]]))), vertices


def distance(scene):
    return scene.intersect(upward_ray()).t


def test_gradcheck_of_every_field_and_input_in_both_modes():
    torus, ball = (
        bumpy(rg.shapes.torus(3, 4, 1, 0.6, dtype=np.float64)),
        bumpy(rg.shapes.icosphere(0, 0.7)),
    )
    ray = random_rays(12, seed=3)

    def fields(vertices, uv, to_world, right, placement, origins, direction):
        scene = rg.Scene(
            [ball, rg.Mesh(vertices, torus.faces, uv, torus.face_uv, to_world=to_world)]
        )
        scene.append_mesh_transform(1, right, side="right")
        scene.add_instance(1, placement)
        hit = scene.intersect(rg.Ray(origins, direction))
        assert set(hit.shape_id.tolist()) >= {1, 2}
        geometry = scene.global_geometry()
        t = torch.where(hit.valid, hit.t, 0)
        return (
            t,
            hit.p,
            hit.barycentric,
            hit.geo_n,
            hit.n,
            hit.uv,
            geometry.vertices[-2:],
            geometry.face_normal[-2:],
        )

    inputs = (
        torus.vertices,
        torus.uv,
        affine(0),
        affine(1),
        affine(2),
        ray.origins / 2,
        [0.3, -0.2, 0.9],
    )
    assert gradcheck(fields, tuple(map(leaf, inputs)), check_forward_ad=True)


def test_gradcheck_of_camera_and_laplacian():
    def rays(eye, target, up, intrinsics, pixels):
        ray = rg.Camera(rg.Camera.look_at(eye, target, up).pose, intrinsics, (2, 2)).rays(pixels)
        return ray.origins, ray.directions

    inputs = ([3.0, 1, 2], [0.0, 0.2, 0], [0.1, 0, 1], [3.0, 4, 1, 2], [[0.5, 1], [2, 0.1]])
    assert gradcheck(rays, tuple(map(leaf, inputs)), check_forward_ad=True)
    ball = bumpy(rg.shapes.icosphere(0, dtype=np.float64))
    assert gradcheck(
        lambda v: rg.mesh.laplacian(ball.with_vertices(v)),
        leaf(ball.vertices),
        check_forward_ad=True,
    )


def test_values_and_gradients_have_the_bits_of_numpy():
    mesh, ray = bumpy(rg.shapes.torus()), random_rays(30000, dtype=np.float32)
    expected, pullback = rg.vjp(rg.Scene(mesh).intersect, ray)
    vertices, origins = leaf(mesh.vertices), leaf(ray.origins)
    hit = rg.Scene(mesh.with_vertices(vertices)).intersect(rg.Ray(origins, ray.directions))
    for name in FIELDS:
        assert_array_equal(
            getattr(hit, name).detach().numpy(), getattr(expected, name), strict=True
        )
    (hit.t[hit.valid].sum() + hit.n.sum()).backward()
    gradients = pullback(t=1, n=1)
    assert_array_equal(vertices.grad, gradients.vertices)
    assert_array_equal(origins.grad, gradients.origins)


def test_function_transforms():
    def depth(vertices):
        return distance(rg.Scene(rg.Mesh(vertices, [[0, 1, 2]]))).sum()

    vertices = torch.tensor(triangle().vertices)
    assert torch.func.grad(depth)(vertices)[:, 2].tolist() == [0.5, 0.25, 0.25]
    assert torch.func.jvp(depth, (vertices,), (torch.ones(3, 3),))[1] == 1
    with pytest.raises(NotImplementedError, match="first derivatives"):
        torch.func.jvp(torch.func.grad(depth), (vertices,), (vertices,))


def test_second_derivatives_raise():
    scene, vertices = live_triangle()
    (gradient,) = torch.autograd.grad(distance(scene).sum(), vertices, create_graph=True)
    with pytest.raises(NotImplementedError, match="first derivatives"):
        gradient.sum().backward()


@pytest.mark.parametrize("options", [{}, {"foreach": True}, {"fused": True}])
def test_optimizer_steps_are_seen(options):
    scene, vertices = live_triangle()
    optimizer = torch.optim.Adam([vertices], lr=0.125, **options)
    for step in range(4):
        t = distance(scene)
        assert t.item() == pytest.approx(1 - 0.125 * step, abs=1e-5)
        optimizer.zero_grad()
        t.sum().backward()
        vertices.grad[:, :2] = 0
        optimizer.step()


def test_every_kind_of_tensor_is_followed():
    vertices, uv, matrix, left = (
        torch.tensor(triangle().vertices),
        torch.zeros(3, 2),
        torch.eye(4),
        torch.eye(4),
    )
    scene = rg.Scene(rg.Mesh(vertices, [[0, 1, 2]], uv, to_world=matrix))
    scene.set_mesh_transform(0, left)
    for expected, part in enumerate((vertices[:, 2], matrix[2, 3], left[2, 3]), 2):
        assert not scene.has_pending_updates
        part += 1
        assert distance(scene) == expected
    uv += 0.5
    assert scene.has_pending_updates
    assert scene.intersect(upward_ray()).uv.tolist() == [[0.5, 0.5]]
    vertices.data = vertices + torch.tensor([0, 0, 1])
    assert distance(scene) == 5


def test_inference_tensors_are_followed():
    with torch.inference_mode():
        vertices = torch.tensor(triangle().vertices)
        scene = rg.Scene(rg.Mesh(vertices, [[0, 1, 2]]))
        assert distance(scene) == 1
        vertices[:, 2] += 1
        assert distance(scene) == 2


def test_an_uncounted_edit_leaves_everything_old_until_sync():
    scene, vertices = live_triangle()
    scene.build()
    vertices.data.mul_(2)
    hit = scene.intersect(upward_ray())
    hit.t.sum().backward()
    assert hit.barycentric.tolist() == [vertices.grad[:, 2].tolist()] == [[0.5, 0.25, 0.25]]
    scene.sync()
    assert scene.intersect(upward_ray()).barycentric.tolist() == [[0.75, 0.125, 0.125]]


def test_backward_after_changes_gives_the_gradient_of_its_own_call():
    scene, vertices = live_triangle()
    first = distance(scene)
    with torch.no_grad():
        vertices *= 2
    second = distance(scene)
    scene.add_mesh(rg.shapes.box())
    distance(scene)
    assert torch.autograd.grad(first, vertices)[0][:, 2].tolist() == [0.5, 0.25, 0.25]
    assert torch.autograd.grad(second, vertices)[0][:, 2].tolist() == [0.75, 0.125, 0.125]


def test_rays_changed_before_backward_are_an_error():
    scene, _ = live_triangle()
    origins = torch.tensor([[0.25, 0.25, -1]])
    t = scene.intersect(rg.Ray(origins, [0, 0, 1])).t
    origins += 0.1
    with pytest.raises(RuntimeError, match="modified in place"):
        t.sum().backward()


def test_a_tensor_gone_bad_is_an_error_until_it_is_mended():
    scene, vertices = live_triangle()
    vertices.detach()[0, 0] = torch.nan
    for _ in range(2):
        with pytest.raises(ValueError, match=r"vertices\[0,0\]"):
            distance(scene)
    vertices.detach()[0, 0] = 0
    assert distance(scene) == 1


def test_the_mesh_sets_the_precision():
    origins = leaf(np.array([[0.25, 0.25, -1]]))
    t = rg.Scene(triangle()).intersect(rg.Ray(origins, [0, 0, 1])).t
    t.sum().backward()
    assert (t.dtype, origins.grad.dtype) == (torch.float32, torch.float64)
    scene, _ = live_triangle()
    assert scene.intersect(rg.Ray(origins.detach().bfloat16(), [0, 0, 1])).t == 1
    with pytest.raises(TypeError, match="origins is float64, vertices is float32"):
        scene.intersect(rg.Ray(origins, [0, 0, 1]))
    scene.update_mesh_vertices(0, leaf(triangle(np.float64).vertices))
    assert scene.intersect(rg.Ray(origins, [0, 0, 1])).t.dtype == torch.float64


def test_other_devices_and_mixed_frameworks_are_refused():
    scene, _ = live_triangle()
    with pytest.raises(ValueError, match=r"origins is on meta.*\.cpu\(\)"):
        scene.intersect(rg.Ray(torch.zeros(3, device="meta"), [0, 0, 1]))
    with pytest.raises(TypeError, match="holds tensors"):
        rg.vjp(scene.intersect, upward_ray())
    with pytest.raises(TypeError, match="cannot mix"):
        rg.vjp(lambda ray: scene.intersect(ray), upward_ray())


def test_no_graph_is_made_when_none_is_wanted():
    scene, _ = live_triangle()
    with torch.no_grad():
        assert distance(scene).grad_fn is None
    assert distance(scene).grad_fn is not None
    assert scene.shadow_test(upward_ray()).dtype == torch.bool


def test_calls_borrow_the_threads_of_pytorch_and_leave_a_fork_safe():
    code = """
import os, signal, numpy as np, torch, raygrad as rg
rg.set_num_threads(3)
torch.set_num_threads(3)
points = np.random.default_rng(0).random((50000, 3), np.float32)
expected = rg.points.knn(points, points, 2).dist2
before = len(os.listdir("/proc/self/task"))

def agrees():
    return np.array_equal(rg.points.knn(torch.from_numpy(points), points, 2).dist2, expected)

print(agrees(), len(os.listdir("/proc/self/task")) - before, flush=True)
if not os.fork():
    signal.alarm(20)
    os._exit(not (torch.ones(1 << 20).sum() == 1 << 20 and agrees()))
print(os.wait()[1], agrees())
"""
    assert run(code).split() == ["True", "2", "0", "True"]
