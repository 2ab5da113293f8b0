"""Cameras and rotations against OpenCV, SciPy and the same formulas in PyTorch."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import cv2
import numpy as np
import torch
from scipy.spatial.transform import Rotation
from timing import Result, best_time

import raygrad as rg
from raygrad.animate import convert_rotation, rodrigues

SIZE = (1080, 1920)
MATRIX = np.array([[1400.0, 0, 955], [0, 1390, 545], [0, 0, 1]])
LENS = np.array([-0.25, 0.08, 0.001, -0.002, -0.01])
VECTOR, SHIFT = np.array([0.2, -0.4, 0.1]), np.array([0.1, 0.2, 4])

Tensor = torch.Tensor


def _compare(
    task: str, ours: Callable[[], object], theirs: Callable[[], object], peer: str
) -> Result:
    return Result(task, best_time(ours, 0.1), best_time(theirs, 0.1), peer, 2)


def _against_pytorch(
    task: str, ours: Callable[..., Tensor], theirs: Callable[..., Tensor], inputs: Sequence[Tensor]
) -> Iterator[Result]:
    result = ours(*inputs)
    assert (result - theirs(*inputs)).norm() < 1e-5 * result.norm()
    yield _compare(
        f"PyTorch, {task}: forward", lambda: ours(*inputs), lambda: theirs(*inputs), "PyTorch"
    )
    live, weights = [a.clone().requires_grad_() for a in inputs], torch.rand_like(result)

    def both(function: Callable[..., Tensor]) -> tuple[Tensor, ...]:
        return torch.autograd.grad(function(*live), live, weights)

    for a, b in zip(both(ours), both(theirs), strict=True):
        assert (a - b).norm() < 1e-3 * b.norm()
    yield _compare(
        f"PyTorch, {task}: and backward", lambda: both(ours), lambda: both(theirs), "PyTorch"
    )


def _against_opencv(count: int) -> Iterator[Result]:
    camera = rg.Camera.from_opencv(rodrigues(VECTOR), SHIFT, MATRIX, SIZE, LENS)
    points = np.random.default_rng(0).uniform(-1, 1, (count, 3))

    def project() -> np.ndarray:
        return cv2.projectPoints(points, VECTOR, SHIFT, MATRIX, LENS)[0]

    pixels, theirs = camera.project(points).pixels, project()
    assert np.allclose(pixels, theirs[:, 0] + 0.5, atol=1e-9, rtol=0)
    task = f"NumPy, {count} points, float64, distorted"
    yield _compare(
        f"{task}: project", lambda: camera.project(points), project, "OpenCV, with its Jacobian"
    )

    def undistort() -> np.ndarray:
        return cv2.undistortPoints(theirs, MATRIX, LENS)

    local = replace(camera, pose=np.eye(4))
    assert np.allclose(local.unproject_points(pixels, 1.0).xyz[:, :2], undistort()[:, 0], atol=1e-3)
    ones = np.ones(count)
    yield _compare(
        f"{task}: unproject",
        lambda: local.unproject_points(pixels, ones),
        undistort,
        "OpenCV, 5 rough steps",
    )


def _projection(cameras: int, count: int, shared: bool) -> Iterator[Result]:
    eyes = 4 * torch.nn.functional.normalize(torch.randn(cameras, 3))
    camera = rg.Camera.look_at(eyes, (0, 0, 0), size=SIZE)
    points = torch.rand((count, 3) if shared else (cameras, count, 3)) - 0.5

    def ours(pose: Tensor, intrinsics: Tensor, points: Tensor) -> Tensor:
        return rg.Camera(pose, intrinsics, SIZE).project(points).pixels

    def theirs(pose: Tensor, intrinsics: Tensor, points: Tensor) -> Tensor:
        local = (points - pose[:, None, :3, 3]) @ pose[:, :3, :3].inverse().mT
        return torch.addcmul(intrinsics[2:], local[..., :2] / local[..., 2:], intrinsics[:2])

    task = f"project {cameras} x {count}{' shared' if shared else ''}"
    yield from _against_pytorch(
        task, ours, theirs, (camera.pose, torch.tensor(camera.intrinsics), points)
    )


def _depth_image() -> Iterator[Result]:
    camera = rg.Camera.look_at((3, 1, 2), (0, 0, 0), size=SIZE, dtype=np.float32)
    fx, fy, cx, cy = camera.intrinsics.tolist()

    def ours(pose: Tensor, depth: Tensor) -> Tensor:
        return replace(camera, pose=pose).unproject(depth).xyz

    def theirs(pose: Tensor, depth: Tensor) -> Tensor:
        x, y = (torch.arange(SIZE[1]) + 0.5 - cx) / fx, (torch.arange(SIZE[0]) + 0.5 - cy) / fy
        local = torch.stack([depth * x, depth * y[:, None], depth], dim=-1)
        return torch.nn.functional.linear(local, pose[:3, :3], pose[:3, 3])

    inputs = (torch.tensor(camera.pose), torch.rand(SIZE) + 1)
    yield from _against_pytorch("unproject 1080 x 1920", ours, theirs, inputs)


def _plain_rodrigues(vectors: Tensor) -> Tensor:
    angle = vectors.norm(dim=1, keepdim=True)
    x, y, z = (vectors * (angle / 2).sin() / angle).unbind(1)
    w = (angle[:, 0] / 2).cos()
    xx, yy, zz, xy, xz, yz, wx, wy, wz = (
        x * x,
        y * y,
        z * z,
        x * y,
        x * z,
        y * z,
        w * x,
        w * y,
        w * z,
    )
    entries = [0.5 - yy - zz, xy - wz, xz + wy, xy + wz, 0.5 - xx - zz, yz - wx]
    return 2 * torch.stack([*entries, xz - wy, yz + wx, 0.5 - xx - yy], dim=1).view(-1, 3, 3)


def _rotations(count: int) -> Iterator[Result]:
    rotation = Rotation.from_quat(np.random.default_rng(0).normal(size=(count, 4)))
    vectors, matrices, angles = rotation.as_rotvec(), rotation.as_matrix(), rotation.as_euler("ZYX")
    quaternions = rotation.as_quat(scalar_first=True)

    def of_quaternions() -> Rotation:
        return Rotation.from_quat(quaternions, scalar_first=True)

    cases = [
        (vectors, "axis_angle", "matrix", lambda: Rotation.from_rotvec(vectors).as_matrix()),
        (matrices, "matrix", "axis_angle", lambda: Rotation.from_matrix(matrices).as_rotvec()),
        (quaternions, "quaternion", "matrix", lambda: of_quaternions().as_matrix()),
        (quaternions, "quaternion", "ZYX", lambda: of_quaternions().as_euler("ZYX")),
        (angles, "ZYX", "matrix", lambda: Rotation.from_euler("ZYX", angles).as_matrix()),
    ]
    for *arguments, theirs in cases:
        assert np.allclose(convert_rotation(*arguments), theirs(), atol=1e-11, rtol=0)
        task = f"NumPy, {count} rotations: {arguments[1]} to {arguments[2]}"
        yield _compare(task, lambda a=arguments: convert_rotation(*a), theirs, "SciPy")
    inputs = [torch.tensor(vectors).float()]
    yield from _against_pytorch(f"{count} rodrigues", rodrigues, _plain_rodrigues, inputs)


def run() -> Iterator[Result]:
    torch.manual_seed(0)
    cv2.setNumThreads(rg.get_num_threads())
    for count in (50, 200_000):
        yield from _against_opencv(count)
        yield from _rotations(count)
    yield from _projection(1, 100, shared=False)
    yield from _projection(1, 2_000_000, shared=False)
    yield from _projection(16, 50_000, shared=True)
    yield from _projection(2000, 25, shared=False)
    yield from _depth_image()
