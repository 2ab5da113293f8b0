"""What is particular to Dr.Jit. test_gpu_drjit.py runs these again on its CUDA back end."""

import gc
import weakref

import numpy as np
import pytest
from framework_kinds import DrJit
from helpers import affine, random_rays
from numpy.testing import assert_allclose, assert_array_equal

import raygrad as rg

dr = pytest.importorskip("drjit")


@pytest.fixture
def drjit_kind():
    return DrJit()


@pytest.fixture
def ad(drjit_kind):
    return drjit_kind.types


def corners(ad):
    return ad.Array3f([0, 1, 0], [0, 0, 1], dr.zeros(ad.Float, 3))


def triangle(ad, vertices):
    return rg.Scene(rg.Mesh(vertices, ad.Array3u(0, 1, 2)))


def upward(ad):
    return rg.Ray(ad.Array3f(0.25, 0.25, -1), ad.Array3f(0, 0, 1))


def test_the_triangle_check_in_reverse_mode(ad):
    vertices = corners(ad)
    dr.enable_grad(vertices)
    hit = triangle(ad, vertices).intersect(upward(ad))
    assert hit.t[0] == 1
    assert hit.barycentric.numpy().tolist() == [[0.5], [0.25], [0.25]]
    dr.backward(hit.t)
    assert vertices.grad.numpy().tolist() == [[0, 0, 0], [0, 0, 0], [0.5, 0.25, 0.25]]


@pytest.mark.parametrize(("corner", "rate"), [(0, 0.5), (1, 0.25), (2, 0.25)])
def test_the_triangle_check_in_forward_mode(ad, corner, rate):
    vertices, lift = corners(ad), ad.Float(0)
    dr.enable_grad(lift)
    vertices.z = lift * ad.Float(np.eye(3, dtype=np.float32)[corner])
    hit = triangle(ad, vertices).intersect(upward(ad))
    dr.forward(lift)
    assert hit.t.grad[0] == rate


@pytest.mark.parametrize("width", [0, 1, 2, 3, 4])
def test_the_types_of_results_do_not_depend_on_the_width(drjit_kind, ad, width):
    scene, points = rg.Scene(rg.shapes.box()), np.full((width, 3), 0.1, np.float32)
    origins = ad.Array3f(*points.T.copy())
    dr.enable_grad(origins)
    hit = scene.intersect(rg.Ray(origins, [0, 0, 1]))
    expected = scene.intersect(rg.Ray(points, [0, 0, 1]))
    types = {"t": ad.Float, "p": ad.Array3f, "uv": ad.Array2f, "prim_id": ad.Int, "valid": ad.Bool}
    for name, type_ in types.items():
        assert type(getattr(hit, name)) is type_
        assert_array_equal(drjit_kind.get(getattr(hit, name)), getattr(expected, name), strict=True)
    nearest = scene.nearest_edges(origins, 3)
    assert (type(nearest.distance), nearest.distance.shape) == (ad.TensorXf, (width, 3))
    assert type(rg.animate.rodrigues(ad.Array3f64(origins))) is ad.Matrix3f64


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("count", [1, 2, 3, 4, 5, 17])
def test_long_arrays_of_any_components_keep_their_rows(ad, count, dtype):
    rows = np.random.default_rng(count).normal(size=(20_011, count)).astype(dtype)
    type_, cloud = (ad.ArrayXf, ad.ArrayXf64)[dtype is np.float64], np.zeros((1, count), dtype)
    columns = [dr.value_t(type_)(column) for column in rows.T.copy()]
    for narrow in (False, True)[:count]:
        if narrow:
            rows[:, -1], columns[-1] = 2, dr.value_t(type_)(2)
        points = type_(columns)
        dr.enable_grad(points)
        dr.backward(rg.points.knn(points, cloud, 1).dist2)
        for found, expected in zip(points.grad, 2 * rows.T, strict=True):
            assert_array_equal(found.numpy(), expected if len(found) > 1 else expected.sum())


def test_tensors_give_tensors_and_plain_types_give_plain_types(ad):
    scene, plain = rg.Scene(rg.shapes.box()), dr.detached_t(ad.Array3f)
    assert type(scene.closest_point(dr.ones(plain, 5)).point) is plain
    point = scene.closest_point(dr.ones(ad.TensorXf, (5, 3))).point
    assert (type(point), point.shape) == (ad.TensorXf, (5, 3))


@pytest.fixture(params=["Dr.Jit's", "Mitsuba's"])
def point_type(request, drjit_kind):
    if request.param == "Dr.Jit's":
        return drjit_kind.types.Array3f
    mitsuba = pytest.importorskip("mitsuba")
    mitsuba.set_variant(drjit_kind.family.removeprefix("drjit.") + "_ad_rgb")
    return mitsuba.Point3f


def test_components_broadcast_and_scalar_arrays_are_constants(ad, point_type):
    origins = point_type([0.25, 0.5], 0.25, -2)
    dr.enable_grad(origins)
    scene = triangle(ad, point_type(corners(ad)))
    t = scene.intersect(rg.Ray(origins, dr.scalar.Array3f(0, 0, 2))).t
    dr.backward(t)
    assert list(t) == [1, 1]
    assert list(origins.z.grad) == [-1]  # one number for both rays
    assert type(rg.animate.rodrigues(dr.scalar.Array3f(0, 0, 2))) is np.ndarray


def test_one_row_serves_all_and_gets_the_sum_of_their_gradients(drjit_kind, ad):
    scene, origins = rg.Scene(rg.shapes.icosphere(1)), np.float32(random_rays(20).origins / 9)
    row = np.float32([[0.5, 0.25, 1]])
    direction = drjit_kind.put(row)
    dr.enable_grad(direction)
    dr.backward(scene.intersect(rg.Ray(drjit_kind.put(origins), direction, ad.Float(5))).t)
    expected = rg.vjp(scene.intersect, rg.Ray(origins, row))[1](t=1).directions
    assert_array_equal(drjit_kind.get(direction.grad), expected)


def test_width_one_makes_a_single_camera_grid_or_surfel(drjit_kind, ad):
    eye, fov_y = ad.Array3f(3, 1, 2), ad.Float(0.5)
    dr.enable_grad(eye, fov_y)
    camera = rg.Camera.look_at(eye, [0, 0, 0], fov_y=fov_y, size=(4, 6))
    assert camera.batch_shape == ()
    dr.backward(camera.resize((8, 12)).project(ad.Array3f([0.5, 1], 0, 0)).pixels.x)

    def columns(eye, fov_y):
        camera = rg.Camera.look_at(eye, [0, 0, 0], fov_y=fov_y, size=(8, 12))
        return camera.project(np.float32([[0.5, 0, 0], [1, 0, 0]])).pixels

    expected = rg.vjp(columns, np.float32([3, 1, 2]), np.array(0.5, "f4"))[1]([[1, 0]])
    assert_allclose(drjit_kind.get(eye.grad)[0], expected.eye, 1e-5)
    assert_allclose(fov_y.grad[0], expected.fov_y, 1e-5)

    position = ad.Array3f(0, 0, 0.25)
    dr.enable_grad(position)
    grid = rg.SdfGrid(np.float32([[[0.5, -0.5]] * 2] * 2), position)
    t = rg.sdf_intersect(grid, upward(ad).origins, [0, 0, 1], exact=True).t
    dr.backward(t)
    assert_allclose([t[0], position.z.grad[0]], [1.25, 1], 1e-5)

    cloud = rg.SurfelCloud(position, ad.Array3f(1, 0, 0), ad.Array3f(0, 1, 0), ad.Float(0.5))
    assert cloud.intersect(upward(ad)).t[0] == 1.25


def test_a_batch_of_cameras_is_indexed_by_camera(drjit_kind):
    eyes = np.float32([[3, 1, 2], [0, 4, 1], [2, 2, 2]])
    expected = rg.Camera.look_at(eyes, [0, 0, 0])
    batch = rg.Camera.look_at(drjit_kind.put(eyes), [0, 0, 0])
    for cameras in (batch, rg.Camera.stack(list(batch))):
        assert cameras[1].batch_shape == ()
        assert_array_equal(drjit_kind.get(cameras[1].pose).squeeze(), expected.pose[1])
        assert_array_equal(drjit_kind.get(cameras[::-2].pose), expected.pose[::-2])


def assign_component(ad, vertices):
    vertices.z = dr.full(ad.Float, 1, 3)


def add_in_place(ad, vertices):
    vertices += ad.Array3f(0, 0, 1)


def scatter(ad, vertices):
    dr.scatter(vertices.z, vertices.z[0] + 1, dr.arange(ad.UInt, 3))


def scatter_add(ad, vertices):
    dr.scatter_add(vertices.z, 1, dr.arange(ad.UInt, 3))


def assign_entries(ad, vertices):
    for i in range(3):
        vertices.z[i] += 1


def scatter_in_a_symbolic_loop(ad, vertices):
    def step(i):
        dr.scatter_add(vertices.z, 1, i)
        return (i + 1,)

    dr.while_loop((ad.UInt(0),), lambda i: i < 3, step, mode="symbolic")


@pytest.mark.parametrize(
    "lift",
    [
        assign_component,
        add_in_place,
        scatter,
        scatter_add,
        assign_entries,
        scatter_in_a_symbolic_loop,
    ],
)
@pytest.mark.parametrize("tracked", [False, True])
def test_objects_follow_changes_in_place(ad, lift, tracked):
    vertices = corners(ad)
    dr.make_opaque(vertices)
    dr.set_grad_enabled(vertices, tracked and lift is not assign_entries)  # Dr.Jit would abort
    scene, index = triangle(ad, vertices), rg.points.Index(vertices)
    cloud = rg.SurfelCloud(vertices, [[1, 0, 0]] * 3, [[0, 1, 0]] * 3)
    for height in range(2 if lift is assign_component else 4):
        if height:
            lift(ad, vertices)
        assert scene.intersect(upward(ad)).t[0] == 1 + height
        assert cloud.intersect(upward(ad)).t[0] == 1 + height
        assert rg.points.knn(ad.Array3f(0, 0, -1), index, 1).dist2.array[0] == (1 + height) ** 2


def test_scenes_follow_tensors_and_matrices_and_rest_when_nothing_changes(ad):
    vertices, to_world = ad.TensorXf(corners(ad).numpy().T.copy()), dr.identity(ad.Matrix4f)
    scene = rg.Scene(rg.Mesh(vertices, [[0, 1, 2]], to_world=to_world))
    assert scene.intersect(upward(ad)).t[0] == 1
    assert not scene.has_pending_updates
    vertices[:, 2] = 1
    assert scene.has_pending_updates
    assert scene.intersect(upward(ad)).t[0] == 2
    dr.scatter_add(vertices.array, 1, ad.UInt(2, 5, 8))
    assert scene.intersect(upward(ad)).t[0] == 3
    to_world[2, 3] = 4
    assert scene.intersect(upward(ad)).t[0] == 7


def test_derivatives_use_the_values_of_the_call(ad):
    scene, directions = triangle(ad, corners(ad)), ad.TensorXf(np.float32([[0, 0, 2]] * 2))
    origins = ad.Array3f([0.25, 0.5], 0.25, [-1, -1])
    dr.enable_grad(origins)
    t = scene.intersect(rg.Ray(origins, directions)).t
    dr.scatter(directions.array, 8, ad.UInt(2, 5))
    dr.eval(directions)
    dr.backward(t)
    assert list(origins.z.grad) == [-0.5, -0.5]


def test_an_optimizer_moves_an_instance(drjit_kind, ad):
    from drjit.opt import SGD

    optimizer = SGD(lr=0.25, params={"height": ad.Float(0)})
    scene, transform = triangle(ad, corners(ad)), dr.identity(ad.Matrix4f)
    scene.set_mesh_transform(0, transform)
    scene.append_mesh_transform(0, np.eye(4), side="right")
    scene.add_instance(0, affine(0, (50, 0, 0)))
    for _ in range(12):
        transform[2, 3] = optimizer["height"]
        dr.backward(dr.square(scene.intersect(upward(ad)).t - 3))
        optimizer.step()
    assert_allclose(optimizer["height"][0], 2 - 2**-11)


def test_suspended_and_discrete_results_have_no_derivatives(ad):
    vertices = corners(ad)
    dr.enable_grad(vertices)
    scene = triangle(ad, vertices)
    with dr.suspend_grad():
        t = scene.intersect(upward(ad)).t
    assert not dr.grad_enabled(t)
    assert not dr.grad_enabled(scene.shadow_test(upward(ad)))
    assert dr.grad_enabled(scene.intersect(upward(ad)).t)


def test_a_second_derivative_raises(ad):
    points = ad.Array3f([2, 3], 1, 1)
    dr.enable_grad(points)
    dr.backward(rg.Scene(rg.shapes.box()).closest_point(points).dist2)
    with pytest.raises(RuntimeError, match="does not depend on"):
        dr.backward(points.x.grad)


def test_symbolic_and_frozen_code_is_refused_and_evaluated_loops_work(ad):
    scene = triangle(ad, corners(ad))

    def step(z, count):
        return z + scene.intersect(rg.Ray(ad.Array3f(0.25, 0.25, z), [0, 0, 1])).t / 2, count - 1

    def loop(mode, body=step):
        state = (ad.Float(-8, -4), ad.Int(3, 1))
        return dr.while_loop(state, lambda z, count: count > 0, body, mode=mode)[0]

    def of_the_scene_alone(z, count):
        return z + scene.intersect(rg.Ray([0.25, 0.25, -1], [0, 0, 1])).t, count - 1

    for body in (step, of_the_scene_alone):
        with pytest.raises(RuntimeError) as error:
            loop("symbolic", body)
        assert "inside a symbolic loop" in str(error.value.__cause__)
        with pytest.raises(RuntimeError) as error:
            dr.freeze(body)(ad.Float(-8, -4), ad.Int(3, 1))
        assert "under dr.freeze" in str(error.getrepr())
    assert list(loop("evaluated")) == [-1, -2]


def test_chunks_keep_the_types_and_out_is_refused(drjit_kind, ad):
    scene, points = rg.Scene(rg.shapes.box()), drjit_kind.put(np.float32(random_rays(7).origins))
    whole, parts = scene.closest_point(points), []
    scene.closest_point(points, chunk_rows=3, on_chunk=lambda _, part: parts.append(part.point))
    for found in (parts, [scene.closest_point(points, chunk_rows=3).point]):
        assert set(map(type, found)) == {ad.Array3f}
        assert_array_equal(np.hstack([part.numpy() for part in found]), whole.point.numpy())
    vertices = drjit_kind.put(rg.shapes.box().vertices)
    dr.enable_grad(vertices)
    scene.update_mesh_vertices(0, vertices)
    scene.closest_point(points, chunk_rows=3, on_chunk=lambda _, part: dr.backward(part.dist2))
    in_chunks = vertices.grad.numpy()
    dr.clear_grad(vertices)
    dr.backward(scene.closest_point(points).dist2)
    assert in_chunks.any()
    assert_allclose(in_chunks, vertices.grad.numpy(), atol=1e-5)
    dr.enable_grad(points)
    with pytest.raises(TypeError, match="points cannot be cut into chunks"):
        scene.closest_point(points, chunk_rows=3, on_chunk=print)
    with dr.suspend_grad(), pytest.raises(TypeError, match=r"cannot be an array of Dr\.Jit"):
        scene.closest_point(points, out=whole)


def test_bad_arrays_are_named(ad):
    scene = rg.Scene(rg.shapes.box())
    with pytest.raises(ValueError, match=r"components of points differ in width: \[2, 3, 1\]"):
        scene.closest_point(ad.Array3f([1, 2], [1, 2, 3], 0))
    with pytest.raises(ValueError, match=r"points must have shape"):
        scene.closest_point(dr.zeros(ad.Array2f, 3))
    with pytest.raises(TypeError, match=r"q\.w, q\.x"):
        rg.animate.convert_rotation(ad.Quaternion4f(0, 0, 0, 1), "quaternion", "matrix")
    origins, directions = ad.Array3f(1), ad.Array3f64(1)
    dr.enable_grad(origins, directions)
    with pytest.raises(TypeError, match="one precision"):
        scene.intersect(rg.Ray(origins, directions))


def test_gradients_have_the_precision_of_their_arrays(ad):
    scene = rg.Scene(rg.Mesh(np.eye(3), [[0, 1, 2]]))
    for type_ in (ad.Array3f, ad.Array3f16):
        origins = type_([0, 0], [0, 0], [0, 0])
        dr.enable_grad(origins)
        t = scene.intersect(rg.Ray(origins, [1, 1, 2])).t
        dr.backward(t)
        assert type(t) is ad.Float64
        assert list(origins.x.grad) == [-0.25, -0.25]


def test_a_call_is_freed_with_its_results_and_needs_no_collector(ad, monkeypatch):
    from raygrad._call import Call

    calls, forward = [], Call.forward
    monkeypatch.setattr(Call, "forward", lambda c: calls.append(weakref.ref(c)) or forward(c))
    vertices = corners(ad)
    dr.enable_grad(vertices)
    scene = triangle(ad, vertices)
    gc.disable()
    try:
        hit = scene.intersect(upward(ad))
        assert calls[-1]()
        del hit
        assert not calls[-1]()
    finally:
        gc.enable()
