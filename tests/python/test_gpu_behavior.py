"""What calls on a device promise besides their values: streams, graphs, memory and errors."""

import gc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from agreement import assert_same
from device_kinds import CupyKind, EmulatedCupyKind, TorchKind
from helpers import bumpy, random_rays, translation, triangle, upward_ray
from interface_cases import BALL, DISCS, FIELD, RAY, TORUS, fields
from numpy.testing import assert_allclose, assert_array_equal

import raygrad as rg
from raygrad._places import DeviceArray, Place

LARGE = bumpy(rg.shapes.torus(40, 48, dtype=np.float64))
ALIVE_AT_EXIT = []


def put_ray(kind, ray=RAY, **options):
    return rg.Ray(kind.put(ray.origins, **options), kind.put(ray.directions, **options))


def put_scene(kind, mesh=TORUS, **options):
    return rg.Scene(mesh.with_vertices(kind.put(mesh.vertices)), **options)


def needs_two_devices():
    if len(rg.cuda.capabilities()["devices"]) < 2:
        pytest.skip("there is only one device")


# Streams and graphs


def test_queries_with_constants_are_captured_and_replayed_on_new_rays(kind):
    def build(put):
        scene = rg.Scene([TORUS.with_vertices(put(TORUS.vertices)), BALL])
        camera, still = rg.Camera.look_at([3, 1, 2], [0, 0, 0]), rg.Scene(LARGE)
        grid, index = rg.SdfGrid(np.tile(FIELD, (4, 2, 2))), rg.points.Index(LARGE.vertices)
        mesh = LARGE.with_vertices(put(LARGE.vertices))
        return lambda points: fields(
            hit=scene.intersect(rg.Ray(points, [0.1, 0.2, -1], tmax=3.0)),
            closest=still.closest_point(points),
            image=camera.project(points),
            traced=rg.sdf_intersect(grid, points, [0, 0, -1]),
            nearest=rg.points.knn(points, index, 2),
            loss=rg.mesh.laplacian(mesh),
        )

    query, reference, points = build(kind.put), build(np.array), kind.put(RAY.origins)
    query(points)
    results, replay = kind.capture(lambda: query(points))
    for seed in (1, 2):
        kind.assign(points, random_rays(60, seed).origins / 2)
        replay()
        assert_same(kind.get_all(results), reference(random_rays(60, seed).origins / 2))


def vertex_gradient(kind, scene, vertices, ray, weights):
    if isinstance(kind, TorchKind):
        return kind.torch.autograd.grad(scene.intersect(ray).t, vertices, weights)[0]
    return rg.vjp(scene.intersect, ray, wrt="vertices")[1](t=weights).vertices


def differentiable_scene(kind, meshes, **options):
    """The first mesh's vertices are on the device; for CuPy the gradient covers all meshes."""
    vertices = kind.put(meshes[0].vertices)
    if isinstance(kind, TorchKind):
        vertices.requires_grad_()
    return rg.Scene([meshes[0].with_vertices(vertices), *meshes[1:]], **options), vertices


def expected_gradient(meshes, ray, count):
    return rg.vjp(rg.Scene(meshes).intersect, ray)[1](t=1).vertices[:count]


def test_a_gradient_is_captured_and_replayed(kind):
    scene, vertices = differentiable_scene(kind, [TORUS, BALL])
    ray, ones = put_ray(kind), kind.put(np.ones(60))
    with kind.other_stream():
        vertex_gradient(kind, scene, vertices, ray, ones)
    scene.sync()
    captured, replay = kind.capture(lambda: vertex_gradient(kind, scene, vertices, ray, ones))
    eager = kind.get(vertex_gradient(kind, scene, vertices, ray, ones))
    assert_array_equal(eager, expected_gradient([TORUS, BALL], RAY, len(eager)))
    kind.assign(ray.origins, RAY.origins / 2)
    replay()
    moved = rg.Ray(RAY.origins / 2, RAY.directions)
    assert_array_equal(kind.get(captured), expected_gradient([TORUS, BALL], moved, len(eager)))


def test_a_query_and_its_gradient_never_wait(kind):
    if not kind.emulator:
        pytest.skip("only the emulator counts waits")
    scene, vertices = differentiable_scene(kind, [TORUS, BALL])
    ray, ones = rg.Ray(kind.put(RAY.origins), [0, 0, 1]), kind.put(np.ones(60))
    mesh = LARGE.with_vertices(kind.put(LARGE.vertices))
    scene.sync()
    rg.mesh.laplacian(mesh)
    waits, launches = kind.emulator.waits, kind.emulator.launches
    vertex_gradient(kind, scene, vertices, ray, ones)
    rg.mesh.laplacian(mesh)
    assert kind.emulator.waits == waits
    assert kind.emulator.launches > launches


@pytest.mark.filterwarnings("ignore:The CUDA Graph is empty")
def test_a_change_cannot_be_captured(kind):
    scene, vertices, ray = put_scene(kind), kind.put(TORUS.vertices * 2), put_ray(kind)
    before = kind.get(scene.intersect(ray).t)

    def change():
        with pytest.raises(RuntimeError, match="cannot capture"):
            scene.update_mesh_vertices(0, vertices)

    kind.capture(change)
    assert_array_equal(kind.get(scene.intersect(ray).t), before)


def test_work_follows_the_current_stream(streaming_kind):
    kind, moved = streaming_kind, bumpy(TORUS, 5)
    scene, vertices, ray = put_scene(kind), kind.put(TORUS.vertices), put_ray(kind)
    other_rays = random_rays(60, 4)
    scene.intersect(ray)
    with kind.other_stream():
        kind.assign(ray.origins, other_rays.origins)
        kind.assign(ray.directions, other_rays.directions)
        first = kind.get(scene.intersect(ray).t)
        kind.assign(vertices, moved.vertices)
        scene.update_mesh_vertices(0, vertices)
        second = kind.get(scene.intersect(ray).t)
    assert_array_equal(first, rg.Scene(TORUS).intersect(other_rays).t)
    assert_array_equal(second, rg.Scene(moved).intersect(other_rays).t)


def test_memory_that_another_stream_reads_is_not_reused_too_soon(kind):
    if not isinstance(kind, EmulatedCupyKind):
        pytest.skip("only the emulator holds a stream back for certain")
    values = np.tile(FIELD, (4, 2, 2)).copy()
    values.flags.writeable, ray = False, put_ray(kind)
    expected = rg.sdf_intersect(rg.SdfGrid(values), RAY.origins, RAY.directions).t
    rg.sdf_intersect(rg.SdfGrid(values), ray.origins, ray.directions)
    rg.cuda.synchronize()
    with kind.cupy.cuda.Stream() as stream:
        late = rg.sdf_intersect(rg.SdfGrid(values), ray.origins, ray.directions).t
    shape = values.shape
    del values
    kind.get(kind.put(np.ones(shape)))
    with stream:
        assert_array_equal(kind.get(late), expected)


@pytest.mark.parametrize("captures", [False, True])
def test_no_query_relies_on_a_copy_that_has_not_run(kind, captures):
    if not isinstance(kind, EmulatedCupyKind):
        pytest.skip("only the emulator holds a stream back for certain")
    meshes, ray = [bumpy(TORUS, 7), bumpy(LARGE if captures else BALL, 7)], put_ray(kind)
    scene, _ = differentiable_scene(kind, meshes)
    scene.sync()

    def gradient():
        return rg.vjp(lambda ray: scene.intersect(ray).t, ray)[1](1).origins

    with kind.cupy.cuda.Stream() as stream:
        if captures:
            stream.begin_capture()
        gradient()
        if captures:
            stream.end_capture()
    with stream if captures else kind.cupy.cuda.Stream():
        found = kind.get(gradient())
    assert_array_equal(found, rg.vjp(rg.Scene(meshes).intersect, RAY)[1](t=1).origins)


def test_the_current_device_does_not_matter_or_change(streaming_kind):
    needs_two_devices()
    kind, expected = streaming_kind, rg.Scene(TORUS).intersect(RAY).t
    ray = put_ray(kind, device=1, order="F")
    hit = rg.Scene(TORUS.with_vertices(kind.put(TORUS.vertices, 1))).intersect(ray)
    assert kind.current_device() == 0
    assert_array_equal(kind.get(hit.t, 1), expected)
    with pytest.raises(ValueError, match="origins is on cuda:1, but the scene is on cuda:0"):
        put_scene(kind).intersect(ray)


def test_threads_share_a_scene(torch_kind):
    kind, meshes = torch_kind, [bumpy(TORUS, seed) for seed in range(2)]
    answers = {rg.Scene(mesh).intersect(RAY).n.tobytes() for mesh in meshes}
    scene, ray = rg.Scene(meshes[0]), put_ray(kind)

    def work(number):
        if number % 3 == 0:
            scene.update_mesh_vertices(0, meshes[number % 2].vertices)
        return kind.get(scene.intersect(ray).n).tobytes()

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(work, range(120))) == answers


# Where things are


def test_a_numpy_scene_serves_both_sides_through_changes(kind):
    scene, ray = rg.Scene(TORUS), put_ray(kind)
    changes = [
        lambda: None,
        lambda: scene.update_mesh_vertices(0, bumpy(TORUS, 3).vertices),
        lambda: scene.add_instance(0, translation([0, 0, 0.5])),
        lambda: scene.set_mesh_transform(1, translation([0.2, 0, 0])),
        lambda: scene.set_edge_mask(np.arange(scene.edge_offsets[-1]) % 2 > 0),
        lambda: scene.add_mesh(BALL),
    ]
    for change in changes:
        change()
        for _ in range(2):  # first with the CPU's trees out of date
            found = fields(hit=scene.intersect(ray), edge=scene.nearest_edge(ray.origins))
            expected = fields(hit=scene.intersect(RAY), edge=scene.nearest_edge(RAY.origins))
            assert_same(kind.get_all(found), expected)
    assert scene.device == "cpu"


def test_a_failed_move_leaves_the_scene_on_the_cpu(kind):
    scene = rg.Scene(triangle())
    with pytest.raises(ValueError, match="vertices must have shape"):
        scene.update_mesh_vertices(0, kind.put(np.zeros((4, 3), np.float32)))
    assert (scene.device, scene.intersect(upward_ray()).t) == ("cpu", 1)
    scene.update_mesh_vertices(0, kind.put(triangle().vertices + 1 / 8))
    assert (scene.device, kind.get(scene.intersect(upward_ray()).t)) == ("cuda:0", 1.125)


def test_a_chosen_device_serves_numpy_and_refuses_others(kind):
    scene, reference = rg.Scene(TORUS, device="cuda:0"), rg.Scene(TORUS)
    launches = kind.emulator and kind.emulator.launches
    (hit, pullback), (expected, other) = (rg.vjp(s.intersect, RAY) for s in (scene, reference))
    assert not kind.emulator or kind.emulator.launches > launches
    assert_same(fields(hit=hit, **pullback(t=1)), fields(hit=expected, **other(t=1)))
    assert_array_equal(kind.get(scene.intersect(put_ray(kind)).t), expected.t)
    with pytest.raises(ValueError, match="query is on cuda:0, but the scene is on the CPU"):
        rg.Scene(TORUS, device="cpu").intersect(put_ray(kind))
    with pytest.raises(ValueError, match="shape is on cuda:0, but the scene is on the CPU"):
        put_scene(kind, device="cpu")
    with pytest.raises(RuntimeError, match="there is no cuda:99"):
        rg.Scene(devices=[0, 99])


def test_vertices_and_rays_never_come_to_the_host(kind, monkeypatch):
    sizes, fetch = [], DeviceArray.fetch
    monkeypatch.setattr(
        DeviceArray, "fetch", lambda array, *_: sizes.append(array.size) or fetch(array)
    )
    vertices = kind.put(TORUS.vertices)
    scene = rg.Scene(rg.Mesh(vertices, TORUS.faces, to_world=kind.put(np.eye(4))))
    scene.update_mesh_vertices(0, kind.put(TORUS.vertices * 2))
    scene.sync()
    scene.intersect(put_ray(kind))
    rg.points.ball_pairs(vertices, vertices, 0.3)
    assert set(sizes) == {16}


def test_saving_a_mesh_reads_it_back(kind, tmp_path):
    TORUS.with_vertices(kind.put(TORUS.vertices)).save(tmp_path / "device.ply")
    TORUS.save(tmp_path / "host.ply")
    assert (tmp_path / "device.ply").read_bytes() == (tmp_path / "host.ply").read_bytes()


def test_any_layout_and_type_is_converted_on_the_device(kind):
    origins, directions = RAY.origins.astype(np.float16), np.int64([[0, 1, 2]])
    hit = put_scene(kind).intersect(rg.Ray(kind.put(origins, order="F"), kind.put(directions)))
    assert_array_equal(kind.get(hit.t), rg.Scene(TORUS).intersect(rg.Ray(origins, directions)).t)
    assert kind.get(put_scene(kind).intersect(put_ray(kind, random_rays(0))).p).shape == (0, 3)
    with pytest.raises(TypeError, match="active must hold booleans"):
        put_scene(kind).intersect(RAY, kind.put(np.ones(60)))


def test_one_placement_serves_a_batch_of_grids(kind):
    values, position = np.stack([FIELD, FIELD + 0.1]), np.array([0.1, 0, 0.2])
    hits = [
        rg.sdf_intersect(rg.SdfGrid(values, place), RAY.origins, RAY.directions).t
        for place in (kind.put(position), position)
    ]
    assert_array_equal(kind.get(hits[0]), hits[1])


def test_cupy_arrays_are_copied_and_numpy_inputs_get_numpy_gradients(kind):
    if not isinstance(kind, CupyKind):
        pytest.skip("for CuPy only")
    vertices = kind.put(triangle().vertices)
    scene = rg.Scene(rg.Mesh(vertices, [[0, 1, 2]]))
    kind.assign(vertices, triangle().vertices * 9)
    scene.sync()
    assert kind.get(scene.intersect(upward_ray()).barycentric).tolist() == [[0.5, 0.25, 0.25]]

    ray = put_ray(kind)
    _, pullback = rg.vjp(rg.Scene(TORUS).intersect, ray)
    kind.assign(ray.directions, RAY.directions * 2)
    gradients = pullback(t=1)
    expected = rg.vjp(rg.Scene(TORUS).intersect, RAY)[1](t=1)
    assert_array_equal(gradients.vertices, expected.vertices)
    assert_array_equal(kind.get(gradients.origins), expected.origins)


def test_objects_of_cupy_arrays_are_differentiated_as_arguments(kind):
    if not isinstance(kind, CupyKind):
        pytest.skip("for CuPy only")

    def derivatives(put):
        mesh, pose = TORUS.with_vertices(put(TORUS.vertices)), put(translation([0, 0, -3]))
        cloud = rg.SurfelCloud(**{name: put(array) for name, array in DISCS.items()})
        grid, ray = rg.SdfGrid(put(FIELD)), rg.Ray(put(RAY.origins), put(RAY.directions))
        calls = {
            "mesh": (rg.mesh.laplacian, mesh),
            "scene": (lambda scene: scene.intersect(RAY).p, rg.Scene([mesh, BALL])),
            "index": (
                lambda index: rg.points.knn(RAY.origins, index, 2).dist2,
                rg.points.Index(mesh.vertices),
            ),
            "camera": (
                lambda camera: camera.rays().directions,
                rg.Camera(pose, put(np.ones(4)), (2, 2)),
            ),
            "cloud": (lambda cloud: cloud.transmittance(ray), cloud),
            "grid": (lambda grid: rg.sdf_intersect(grid, RAY.origins, RAY.directions).t, grid),
        }
        return fields(**{name: dict(rg.vjp(*call)[1](1.0)) for name, call in calls.items()})

    found = {
        n: a if isinstance(a, np.ndarray) else kind.get(a) for n, a in derivatives(kind.put).items()
    }
    assert_same(found, derivatives(np.array))


def test_a_cloud_follows_new_arrays_to_the_device(kind):
    cloud, centers = rg.SurfelCloud(**DISCS), DISCS["centers"] / 2
    with pytest.raises(ValueError, match="centers must have shape"):
        cloud.with_arrays(**{name: kind.put(array[1:]) for name, array in DISCS.items()})
    moved = cloud.with_arrays(centers=kind.put(centers))
    assert_array_equal(kind.get(moved.centers), centers)
    expected = cloud.with_arrays(centers=centers).transmittance(RAY)
    assert_array_equal(kind.get(moved.transmittance(RAY)), expected)


# Memory


def test_objects_take_the_librarys_memory_and_give_it_back(streaming_kind):
    kind = streaming_kind
    gc.collect()
    before, scene = kind.used_bytes(), rg.Scene(LARGE)
    scene.intersect(put_ray(kind))
    assert kind.used_bytes() - before > LARGE.vertices.nbytes + LARGE.faces.nbytes
    del scene
    assert kind.used_bytes() == before
    ALIVE_AT_EXIT.append(put_scene(kind))


@pytest.mark.parametrize("error", [MemoryError, KeyboardInterrupt, ZeroDivisionError])
def test_any_allocation_of_an_object_may_raise(kind, monkeypatch, error):
    allocate, left = Place._allocate, [0]

    def failing(*arguments):
        left[0] -= 1
        if left[0] == -1:
            raise error
        return allocate(*arguments)

    monkeypatch.setattr(Place, "_allocate", failing)
    ray, expected = put_ray(kind), rg.Scene(TORUS).intersect(RAY).t
    for count in range(100):
        scene, left[0] = rg.Scene(TORUS), count
        try:
            scene.intersect(ray)
            break
        except error:
            assert_array_equal(kind.get(scene.intersect(ray).t), expected)
    assert 3 < count < 99


def test_too_large_a_result_is_a_memory_error(streaming_kind):
    eyes = streaming_kind.put(np.ones((64, 3)))
    camera = rg.Camera.look_at(eyes, [0, 0, 0], size=(2**15, 2**15))
    with pytest.raises(MemoryError):
        camera.rays()


# Errors and settings


@pytest.mark.parametrize("bad", [10**6, 2**32])
def test_a_bad_value_is_raised_once_by_a_later_call(kind, bad):
    scene, ray = put_scene(kind), put_ray(kind)
    ignore = kind.put(np.array([[bad]]))
    for later in (rg.cuda.synchronize, lambda: scene.intersect(ray)):
        seen = scene.visible(ray.origins, [0, 0, 9], ignore)
        assert not kind.get(seen).any()
        with pytest.raises(ValueError, match=r"earlier call of visible.*ignore"):
            later()
        later()


def test_bad_shapes_and_vertices_are_errors_at_once(kind):
    with pytest.raises(ValueError, match=r"origins must have shape \[N,3\]"):
        put_scene(kind).intersect(rg.Ray(kind.put(np.zeros((5, 2))), [0, 0, 1]))
    with pytest.raises(ValueError, match=r"vertices\[2,1\] is nan"):
        rg.Mesh(kind.put([[0, 0, 0], [1, 0, 0], [0, np.nan, 0]]), [[0, 1, 2]])


def test_float_atomics_are_used_only_when_allowed(kind):
    ray = random_rays(4000, dtype=np.float32)
    scene, vertices = differentiable_scene(kind, [BALL])
    arguments = (kind, scene, vertices, put_ray(kind, ray), kind.put(np.ones(4000, np.float32)))
    expected = expected_gradient([BALL], ray, None)
    rg.cuda.set_allow_nondeterministic(True)
    try:
        loose = kind.get(vertex_gradient(*arguments))
    finally:
        rg.cuda.set_allow_nondeterministic(False)
    assert not np.array_equal(loose, expected)
    assert_allclose(loose, expected, atol=1e-4 * np.abs(expected).max())
    assert_array_equal(kind.get(vertex_gradient(*arguments)), expected)


# PyTorch


def test_cpu_tensors_do_not_mix_with_cuda_ones(torch_kind):
    kind = torch_kind
    on_cpu, there = kind.on_cpu(TORUS.vertices), kind.put(TORUS.vertices)
    mistakes = [
        lambda: put_scene(kind).intersect(rg.Ray(on_cpu, [0, 0, 1])),
        lambda: rg.Scene(TORUS).intersect(rg.Ray(on_cpu, there)),
        lambda: rg.Scene(TORUS.with_vertices(on_cpu)).intersect(put_ray(kind)),
        lambda: rg.Scene(TORUS, device=0).intersect(rg.Ray(on_cpu, [0, 0, 1])),
        lambda: put_scene(kind).add_mesh(TORUS.with_vertices(on_cpu)),
        lambda: rg.Mesh(there, TORUS.faces, to_world=kind.on_cpu(np.eye(4))),
        lambda: rg.points.knn(there, on_cpu, 1),
        lambda: rg.points.knn(there, rg.points.Index(on_cpu), 1),
        lambda: rg.SurfelCloud(there, there, on_cpu),
        lambda: rg.SdfGrid(kind.put(FIELD), kind.on_cpu(np.zeros(3))),
        lambda: rg.Camera(kind.put(np.eye(4)), kind.on_cpu(np.ones(4)), (2, 2)),
    ]
    for mistake in mistakes:
        with pytest.raises(ValueError, match=r"on (cuda:0, but .* the CPU|the CPU, but .* cuda:0)"):
            mistake()


def test_changes_in_place_are_seen_and_backward_keeps_its_own_vertices(torch_kind):
    kind, torch = torch_kind, torch_kind.torch
    scene, vertices = differentiable_scene(kind, [triangle()])
    first = scene.intersect(upward_ray()).t
    vertices.detach().mul_(2)
    second = scene.intersect(upward_ray()).t
    gradients = [kind.get(torch.autograd.grad(t, vertices)[0])[:, 2] for t in (first, second)]
    assert_array_equal(gradients, [[0.5, 0.25, 0.25], [0.75, 0.125, 0.125]])


def test_unchanged_inference_tensors_leave_hits_valid(torch_kind):
    with torch_kind.torch.inference_mode():
        vertices = torch_kind.put(triangle().vertices)
        scene = rg.Scene(rg.Mesh(vertices, [[0, 1, 2]]))
        scene.spawn(scene.intersect(upward_ray()), [0, 0, 1])
        vertices[:, 2] += 1
        assert scene.intersect(upward_ray()).t == 2


@pytest.mark.filterwarnings("ignore:.*torch.jit.script")
def test_function_transforms(torch_kind):
    torch, vertices = torch_kind.torch, torch_kind.put(triangle().vertices)

    def depth(vertices):
        scene = rg.Scene([rg.Mesh(vertices.T.contiguous().T, [[0, 1, 2]]), BALL])
        return scene.intersect(rg.Ray([0.5, 0.25, -1], [0, 0, 1])).t.sum()

    assert torch.func.grad(depth)(vertices)[:, 2].tolist() == [0.25, 0.5, 0.25]
    assert torch.func.jvp(depth, (vertices,), (torch.ones_like(vertices),))[1] == 1
