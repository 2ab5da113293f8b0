"""Cameras, against closed forms and each convention's own formulas."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from helpers import UTM, affine, unit
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.transform import Rotation

import raygrad as rg

SIZE = (48, 64)
LENS = np.array([-0.28, 0.09, 0.002, -0.003, -0.01])
KINDS = {"pinhole": {}, "distorted": {"distortion": LENS}, "orthographic": {"orthographic": True}}
EVERY_KIND = pytest.mark.parametrize("kind", KINDS)
TURN = Rotation.from_rotvec([0.3, -0.2, 0.5]).as_matrix()
SHIFT = np.array([0.1, -0.2, 4.0])
PINHOLE = rg.Camera(np.eye(4), [500, 500, 320, 240], (480, 640))


def camera_of(kind, seed=0, **options):
    """Its pose is sheared and scaled, so that a transpose cannot pass for the inverse."""
    intrinsics = np.array([60.0, 55, 30, 25]) + seed
    options = {"near": 0.5, "far": 20, **KINDS[kind], **options}
    return rg.Camera(affine(seed, (0, 0, -4)), intrinsics, SIZE, **options)


def cloud(*shape):
    return np.random.default_rng(5).uniform(-1, 1, (*shape, 3))


def distorted(x, y, k1, k2, p1, p2, k3):
    square = x * x + y * y
    radial = 1 + k1 * square + k2 * square**2 + k3 * square**3
    return (
        x * radial + 2 * p1 * x * y + p2 * (square + 2 * x * x),
        y * radial + p1 * (square + 2 * y * y) + 2 * p2 * x * y,
    )


def homogeneous(points):
    return np.concatenate([points, np.ones_like(points[..., :1])], axis=-1)


def test_a_pinhole_has_its_closed_form():
    seen = PINHOLE.project([0.2, -0.1, 2])
    assert seen.pixels.tolist() == [370, 215]
    assert_allclose(PINHOLE.unproject_points(seen.pixels, seen.depth).xyz, [0.2, -0.1, 2])
    assert_allclose(PINHOLE.project([[0, 0, 0.01], [0, 0, 1e20]]).ndc_depth, [-1, 1])


@EVERY_KIND
@pytest.mark.parametrize(("dtype", "slack"), [(np.float32, 1e-4), (np.float64, 1e-12)])
def test_projection_follows_the_formulas(kind, dtype, slack):
    camera, points = camera_of(kind), cloud(3, 100).astype(dtype)
    x, y, z, _ = np.moveaxis(homogeneous(points) @ np.linalg.inv(camera.pose).T, -1, 0)
    plane = (x, y) if camera.orthographic else (x / z, y / z)
    plane = distorted(*plane, *LENS) if kind == "distorted" else plane
    ndc = (2 * z - 20.5) / 19.5 if camera.orthographic else (20.5 - 20 / z) / 19.5
    seen = camera.project(points)
    assert seen.pixels.dtype == dtype
    assert_allclose(seen.pixels, np.stack(plane, axis=-1) * [60, 55] + [30, 25], atol=slack)
    assert_allclose([seen.depth, seen.ndc_depth], [z, ndc], atol=slack)
    if kind != "distorted":
        clip = camera.to_clip(points)
        expected = np.dstack([seen.pixels / [32, 24] - 1, ndc, np.ones_like(z)])
        assert_allclose(clip / clip[..., 3:], expected, atol=slack)
        assert_allclose(clip[..., 3], 1 if camera.orthographic else z, atol=slack)


def test_rejected_points_give_zeros_whatever_their_gradient():
    points = np.array(
        [[1, 1, 2], [1, 1, 0.1], [1, 1, -2], [1, 1, 0], [np.nan, 0, 1], [0, 0, np.inf]]
    )
    anywhere = PINHOLE.project(points)
    assert anywhere.valid.tolist() == [True] * 3 + [False] * 3
    assert PINHOLE.project(points, in_front_only=True).valid.sum() == 2
    seen, pullback = rg.vjp(PINHOLE.project, points, in_front_only=True, eps=0.1)
    assert_array_equal(seen.pixels, anywhere.pixels * (np.arange(6) < 1)[:, None])
    weights = np.where(seen.valid, 1, np.nan)
    gradients = pullback(pixels=weights[:, None], depth=weights)
    alone = rg.vjp(PINHOLE.project, points[:1])[1](pixels=1.0, depth=1.0)
    assert_array_equal(gradients.pose, alone.pose)
    assert not np.any([*gradients.points[1:].flat, *seen.depth[1:], *seen.ndc_depth[1:]])


@EVERY_KIND
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_unprojection_and_rays_invert_projection(kind, dtype):
    camera = camera_of(kind)
    camera, slack = replace(camera, pose=camera.pose.astype(dtype)), 200 * np.finfo(dtype).eps
    centers = np.dstack(np.meshgrid(np.arange(64), np.arange(48))) + 0.5
    ray, distance = camera.rays(), 3 + cloud(*SIZE)[..., 0]
    points = ray.origins + distance[..., None] * ray.directions
    seen = camera.project(points)
    assert_allclose(seen.pixels, centers, atol=20 * slack)
    assert_allclose(np.linalg.norm(ray.directions, axis=-1), 1, atol=slack)
    for depth, name in ((seen.depth, "view"), (seen.ndc_depth, "ndc"), (distance, "range")):
        lifted = camera.unproject(depth, name)
        assert lifted.xyz.dtype == dtype
        assert_allclose(lifted.xyz, points, atol=slack)
        assert_array_equal(lifted.xyz, camera.unproject_points(centers, depth, name).xyz)


def test_missing_depths_give_zeros():
    camera = camera_of("pinhole", far=np.inf).resize((2, 2))
    depth, active = np.array([[0.5, np.nan], [np.inf, 0.5]]), [[True, True], [True, False]]
    for kind in ("view", "ndc", "range"):
        lifted, pullback = rg.vjp(camera.unproject, depth, kind, active=active)
        assert lifted.valid.tolist() == [[True, False], [False, False]]
        gradients = pullback(xyz=np.where(lifted.valid, 1, np.nan)[..., None])
        assert all(np.isfinite(gradient).all() for gradient in gradients.values())
        assert not lifted.xyz[~lifted.valid].any()
    assert not camera.unproject_points([1, 1], 1.0, "ndc").valid


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("k1", "k2"), [(-0.3, 0), (0.5, -0.2), (2, -1.5), (-0.1, -0.3)])
def test_undistortion_stays_inside_a_lens_that_folds_back(k1, k2, dtype):
    camera = rg.Camera(np.eye(4, dtype=dtype), [1, 1, 0, 0], SIZE, distortion=[k1, k2, 0, 0, 0])
    fold = np.sqrt(min(root for root in np.roots([5 * k2, 3 * k1, 1]) if root > 0))
    radii = np.linspace(0, 0.98 * fold, 200)
    bent = distorted(radii, 0, k1, k2, 0, 0, 0)[0]
    lifted = camera.unproject_points(bent[:, None] * [0.6, -0.8], 1.0)
    assert_allclose(lifted.xyz[:, :2], radii[:, None] * [0.6, -0.8], atol=100 * np.finfo(dtype).eps)
    beyond = np.geomspace(1.01, 1e6, 200)[:, None] * bent[-1] * [0.6, -0.8]
    assert not camera.unproject_points(beyond, 1.0).valid.any()
    assert not camera.rays(beyond).directions.any()


@EVERY_KIND
def test_a_batch_gives_what_its_cameras_give_alone(kind):
    cameras = [camera_of(kind, seed) for seed in range(3)]
    batch, points = rg.Camera.stack(cameras), cloud(3, 301)
    assert batch.batch_shape == (3,)
    assert_array_equal([camera.pose for camera in batch[::-1]], batch.pose[::-1])
    own = [camera.project(rows).pixels for camera, rows in zip(cameras, points, strict=True)]
    assert_array_equal(batch.project(points).pixels, own)
    shared = [camera.project(points[0]).pixels for camera in cameras]
    assert_array_equal(batch.project(points[0]).pixels, shared)
    assert_array_equal(batch.project(points[:1]).pixels, shared)
    assert batch.project(points[0, 0]).pixels.shape == (3, 2)
    assert batch.project(points[0, :0]).pixels.shape == (3, 0, 2)
    assert batch[:1].project(points).pixels.shape == (3, 301, 2)
    assert batch[:1].project(points[0]).pixels.shape == (1, 301, 2)
    packed = batch.project(np.concatenate([points[0], points[2, :5]]), offsets=[0, 301, 301, 306])
    assert_array_equal(packed.pixels, np.concatenate([own[0], own[2][:5]]))
    assert_array_equal(batch.rays().directions, [camera.rays().directions for camera in cameras])
    depth = 3 + cloud(3, *SIZE)[..., 0]
    alone = [camera.unproject(depth[1], active=depth[0] > 3).xyz for camera in cameras]
    assert_array_equal(batch.unproject(depth[1], active=depth[0] > 3).xyz, alone)
    assert_array_equal(cameras[2].unproject(depth).xyz[2], batch.unproject(depth).xyz[2])


def assert_derivatives(function, *arrays):
    """Checks the JVP against differences and the VJP against it, for each of these arrays."""
    random = np.random.default_rng(0)
    tensors = [torch.tensor(np.array(array, float), requires_grad=True) for array in arrays]
    for i, tensor in enumerate(tensors):
        step = torch.tensor(random.normal(size=tensor.shape))

        def moved(value, i=i):
            return torch.cat(
                [a.reshape(-1) for a in function(*tensors[:i], value, *tensors[i + 1 :])]
            )

        with torch.no_grad():
            expected = (moved(tensor + 1e-6 * step) - moved(tensor - 1e-6 * step)) / 2e-6
        result, rate = torch.func.jvp(moved, (tensor.detach(),), (step,))
        assert_allclose(rate.detach(), expected, atol=2e-6, rtol=1e-6)
        weights = torch.tensor(random.normal(size=result.shape))
        (gradient,) = torch.autograd.grad(moved(tensor), tensor, weights)
        assert_allclose((gradient * step).sum(), weights @ rate.detach(), rtol=1e-10)


@EVERY_KIND
def test_queries_have_their_derivatives(kind):
    batch = rg.Camera.stack([camera_of(kind, seed).resize((3, 4)) for seed in range(2)])

    def queries(pose, intrinsics, points, pixels, depth, distortion=None):
        camera = replace(batch, pose=pose, intrinsics=intrinsics, distortion=distortion)
        seen, ray = camera.project(points), camera.rays(pixels)
        yield from (seen.pixels, seen.depth, seen.ndc_depth, ray.origins, ray.directions)
        yield from (camera.unproject(depth, name).xyz for name in ("view", "ndc", "range"))
        yield camera.unproject_points(pixels, depth[0, 0]).xyz
        if distortion is None:
            yield camera.to_clip(points)

    arrays = (
        batch.pose,
        batch.intrinsics[0],
        cloud(300),
        2 + cloud(2, 5)[..., :2],
        cloud(3, 4)[..., 0] / 2,
    )
    assert_derivatives(queries, *arrays, *([[LENS, -LENS]] if kind == "distorted" else []))


def test_camera_gradients_stay_accurate_over_many_points():
    camera, points = camera_of("distorted"), cloud(200_000).astype(np.float32)
    single, double = (
        rg.vjp(replace(camera, pose=camera.pose.astype(dtype)).project, points.astype(dtype))[1](
            pixels=1.0
        )
        for dtype in (np.float32, np.float64)
    )
    for name in ("pose", "intrinsics", "distortion"):
        assert_allclose(single[name], double[name], atol=2e-6 * abs(double[name]).max())


def test_a_camera_far_from_the_origin_loses_nothing_more():
    near, points = (
        rg.Camera.look_at([8, 4, 2], [0, 0, 0]),
        np.round(cloud(50) * 2).astype(np.float32),
    )
    far = rg.Camera.look_at(np.add(UTM, [8, 4, 2]), UTM)
    assert_array_equal(far.project(points + np.float32(UTM)).pixels, near.project(points).pixels)


def test_look_at_crop_and_resize_frame_the_view():
    eyes = cloud(4) * 5
    cameras = rg.Camera.look_at(eyes, [0, 0, 1], fov_y=[0.5, 0.6, 0.7, 0.8], size=SIZE)
    assert_allclose(cameras.project([0, 0, 1]).pixels, np.tile([32, 24], (4, 1)))
    top, bottom = cameras.rays([[32, 0], [32, 48]]).directions.swapaxes(0, 1)
    assert_allclose(np.arccos(np.sum(top * bottom, axis=1)), [0.5, 0.6, 0.7, 0.8])
    flat = rg.Camera.look_at([0, -5, 0], [0, 0, 0], size=SIZE, orthographic=True, extent=3)
    assert_allclose(flat.project([2, 7, 1.5]).pixels, [64, 0])
    camera = camera_of("distorted")
    directions = camera.rays().directions
    assert_allclose(camera.crop(5, 9, (7, 11)).rays().directions, directions[5:12, 9:20])
    assert_allclose(
        camera.resize((16, 192)).rays().directions[:, 1::3], directions[1::3], atol=1e-15
    )


def gl_pose():
    pose = np.eye(4)
    pose[:3] = np.c_[TURN, TURN @ [0.1, 0.2, 4]]
    return pose


def test_opencv_pixels_are_half_a_pixel_less():
    matrix, points = np.array([[70.0, 0, 31], [0, 65, 22], [0, 0, 1]]), cloud(50)
    x, y, z = (points @ TURN.T + SHIFT).T
    expected = np.c_[distorted(x / z, y / z, *LENS)] * [70, 65] + [31, 22]
    camera = rg.Camera.from_opencv(TURN, SHIFT[:, None], matrix, SIZE, LENS[None])
    assert_allclose(camera.project(points).pixels, expected + 0.5)
    colmap = rg.Camera.from_opencv(TURN, SHIFT, matrix, SIZE, [*LENS, 0, 0, 0], colmap=True)
    assert_allclose(colmap.project(points).pixels, expected)
    assert rg.Camera.from_opencv(TURN, SHIFT, matrix, SIZE, LENS[:4]).distortion[4] == 0


@pytest.mark.parametrize(
    ("projection", "near", "far"),
    [  # left -1, right 2, bottom -2 and top 0.5: glFrustum, the same without end, and glOrtho
        ([[4 / 3, 0, 1 / 3, 0], [0, 1.6, -0.6, 0], [0, 0, -1.5, -5], [0, 0, -1, 0]], 2, 10),
        ([[4 / 3, 0, 1 / 3, 0], [0, 1.6, -0.6, 0], [0, 0, -1, -4], [0, 0, -1, 0]], 2, np.inf),
        ([[2 / 3, 0, 0, -1 / 3], [0, 0.8, 0, 0.6], [0, 0, -0.25, -1.5], [0, 0, 0, 1]], 2, 10),
    ],
)
def test_opengl_clip_coordinates_differ_only_in_the_sign_of_y(projection, near, far):
    camera = rg.Camera.from_opengl(gl_pose(), SIZE, projection=projection)
    assert (camera.near, camera.far) == (near, far)
    expected = homogeneous(cloud(50)) @ (projection @ np.linalg.inv(gl_pose())).T
    assert_allclose(camera.to_clip(cloud(50)), expected * [1, -1, 1, 1], atol=1e-14)
    assert_allclose(camera.to_opengl()["projection"], projection, atol=1e-15)


@pytest.mark.parametrize(
    ("size", "fit", "across"),  # the sensor's width in millimeters that the image covers
    [
        ((48, 64), "AUTO", 36),
        ((64, 48), "AUTO", 27),
        ((64, 48), "HORIZONTAL", 36),
        (SIZE, "VERTICAL", 32),
    ],
)
def test_blender_fits_the_image_to_its_sensor(size, fit, across):
    height, width = size
    camera = rg.Camera.from_blender(np.eye(4), size, lens=35, shift=(0.1, 0.25), sensor_fit=fit)
    middle = np.array([0.1, 0.25]) * (24 if fit == "VERTICAL" else 36)
    top_right = middle + across / 2 * np.array([1, height / width])
    assert_allclose(camera.rays([width, 0]).directions, unit(np.array([*top_right, -35])))
    flat = rg.Camera.from_blender(np.eye(4), size, ortho_scale=9, sensor_fit=fit)
    assert_allclose(
        flat.rays([width, 0]).origins[0], 4.5 * across / (24 if fit == "VERTICAL" else 36)
    )


@pytest.mark.parametrize("orthographic", [False, True])
def test_pytorch3d_has_x_left_and_y_up_with_the_shorter_side_two_long(orthographic):
    local = cloud(50) @ TURN + SHIFT
    ndc = local[:, :2] / (1 if orthographic else local[:, 2:]) * [2, 3] + [0.1, -0.2]
    camera = rg.Camera.from_pytorch3d(
        TURN, SHIFT, (2, 3), SIZE, (0.1, -0.2), orthographic=orthographic
    )
    assert_allclose(camera.project(cloud(50)).pixels, [32, 24] - 24 * ndc)


@pytest.mark.parametrize(
    ("program", "kind"),
    [("opencv", "distorted")]
    + [(p, k) for p in ("opengl", "blender", "pytorch3d") for k in ("pinhole", "orthographic")],
)
def test_conversions_invert_each_other_and_keep_derivatives(program, kind):
    camera = replace(camera_of(kind), pose=[affine(1), affine(2)], intrinsics=[60, 60, 30, 25])

    def round_trip(pose, intrinsics):
        described = getattr(replace(camera, pose=pose, intrinsics=intrinsics), f"to_{program}")()
        return getattr(rg.Camera, f"from_{program}")(**described)

    back, pullback = rg.vjp(round_trip, camera.pose, camera.intrinsics)
    assert_allclose(back.project(cloud(9)).pixels, camera.project(cloud(9)).pixels)
    assert_allclose([back.near, back.far, back.orthographic], [0.5, 20, camera.orthographic])
    weights = np.random.default_rng(0).normal(size=(2, 4, 4)) * [[1], [1], [1], [0]]
    gradients = pullback(pose=weights, intrinsics=[1, 0, 3, 4])
    assert_allclose(gradients.pose, weights, atol=1e-13)
    assert_allclose(gradients.intrinsics, [2, 0, 6, 8])  # of two cameras


def test_constructors_have_their_derivatives():
    def build(vector, shift, fov_y, lens):
        opencv = rg.Camera.from_opencv(rg.animate.rodrigues(vector), shift, np.eye(3), SIZE, LENS)
        opengl = rg.Camera.from_opengl(opencv.pose, SIZE, fov_y=fov_y)
        blender = rg.Camera.from_blender(np.eye(4), SIZE, lens=lens, shift=shift[:2])
        batch = (
            rg.Camera.stack([opencv, opengl, blender]).crop(3, 4, (9, 9)).resize((5, 7))[[2, 0, 1]]
        )
        flat = rg.Camera.look_at(shift, vector, orthographic=True, extent=lens)
        return batch.pose, batch.intrinsics, flat.intrinsics, flat.to_blender()["ortho_scale"]

    assert_derivatives(build, [0.3, -0.2, 0.5], SHIFT, 0.7, 35)


def changed(**fields):
    return lambda: replace(PINHOLE, **fields).project([0, 0, 1])


THREE = rg.Camera.stack([PINHOLE] * 3)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (changed(pose=np.eye(3)), "pose"),
        (changed(pose=np.ones((0, 4, 4))), "pose"),
        (changed(pose=np.diag([1, 0, 1, 1])), "pose is singular"),
        (changed(pose=affine(0).T), "transposing"),
        (changed(pose=np.eye(4) * np.nan), "pose.*not finite"),
        (changed(intrinsics=[0, 1, 0, 0]), "focal length"),
        (changed(intrinsics=[1, 1, np.inf, 0]), "intrinsics"),
        (changed(pose=THREE.pose, intrinsics=np.ones((2, 4))), "intrinsics holds 2"),
        (changed(distortion=[0, 0, 0]), "distortion"),
        (changed(distortion=LENS * np.nan), "distortion"),
        (changed(distortion=LENS, orthographic=True), "orthographic"),
        (changed(near=0), "near"),
        (changed(near=5, far=2), "near"),
        (changed(orthographic=True, far=np.inf), "far"),
        (changed(size=(0, 5)), "size"),
        (lambda: camera_of("distorted").to_clip([0, 0, 1]), "distortion"),
        (lambda: camera_of("distorted").to_opengl(), "distortion"),
        (lambda: camera_of("orthographic").to_opencv(), "orthographic"),
        (lambda: camera_of("pinhole").to_blender(), "60 and 55"),
        (lambda: THREE.project(cloud(2, 5)), "number of cameras, 3"),
        (lambda: THREE.project(cloud(5), offsets=[0, 5]), "offsets must have 4"),
        (lambda: THREE.project(cloud(5), offsets=[0, 3, 2, 5]), "never decrease"),
        (lambda: THREE.project(cloud(5), offsets=[0, 1, 2, 6]), "end at 5"),
        (lambda: THREE.rays(offsets=[0, 0, 0, 0]), "pixels"),
        (lambda: PINHOLE.unproject(np.ones((640, 480))), r"depth.*\[480,640\]"),
        (lambda: PINHOLE.unproject(np.ones((480, 640)), "z"), "kind"),
        (lambda: rg.Camera.stack([PINHOLE, camera_of("pinhole")]), "size"),
        (lambda: rg.Camera.stack([]), "cameras"),
        (lambda: rg.Camera.look_at(SHIFT, [0, 0, 0], orthographic=True), "extent"),
        (lambda: rg.Camera.from_opencv(TURN, SHIFT, np.tri(3).T, SIZE), "skew"),
        (lambda: rg.Camera.from_opencv(0 * TURN, SHIFT, np.eye(3), SIZE), "rotation"),
        (lambda: rg.Camera.from_opencv(TURN, SHIFT, np.eye(3), SIZE, np.ones(8)), "distortion"),
        (lambda: rg.Camera.from_opengl(np.eye(4), SIZE), "fov_y or projection"),
        (
            lambda: rg.Camera.from_opengl(
                np.eye(4), SIZE, projection=PINHOLE.to_opengl()["projection"].T
            ),
            "transposing",
        ),
        (lambda: rg.Camera.from_blender(np.eye(4), SIZE, lens=0), "lens"),
        (lambda: rg.Camera.from_blender(np.eye(4), SIZE, sensor_fit="auto"), "sensor_fit"),
    ],
)
def test_bad_input_names_the_argument(call, words):
    with pytest.raises(ValueError, match=words):
        call()


@pytest.mark.parametrize("distortion", [None, LENS, np.zeros(5)])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_points_in_the_plane_of_the_camera_give_finite_derivatives(distortion, dtype):
    camera = replace(PINHOLE, pose=np.eye(4, dtype=dtype), distortion=distortion)
    depths = np.geomspace(1, np.finfo(dtype).tiny, 3000)
    points = np.column_stack([np.ones(3000), -np.ones(3000), depths]).astype(dtype)
    seen, pullback = rg.vjp(camera.project, points)
    gradients = pullback(pixels=[1.0, 2.0], ndc_depth=1.0)
    assert all(np.isfinite(gradient).all() for gradient in gradients.values())
    alone = rg.vjp(camera.project, points[:1])[1](pixels=[1.0, 2.0], ndc_depth=1.0)
    assert_array_equal(gradients.points[0], alone.points[0])
    assert_array_equal(pullback(depth=1.0).points[:, 2], seen.valid)
    rate = rg.jvp(camera.project, points, tangents=dict.fromkeys(gradients, 1.0))[1]
    assert np.isfinite(rate.pixels).all()
    assert np.isnan(pullback(pixels=np.nan).points[seen.valid]).all()

    pixels = (1 / depths[:, None] * [1, -1]).astype(dtype)
    gradients = rg.vjp(camera.unproject_points, pixels, 2.0)[1](xyz=1.0)
    assert all(np.isfinite(gradient).all() for gradient in gradients.values())
