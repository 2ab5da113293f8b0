"""Making cameras, and converting them to and from other programs' conventions."""

from __future__ import annotations

import math
import operator
import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from .._arrays import (
    FLOAT64,
    Array,
    checked_precision,
    host_copy,
    leading_precision,
    shape_of,
    take_rows,
)
from .._boundary import untraced
from .._operation import OPERATIONS
from .arrays import five_coefficients, scaled_and_shifted, stacked
from .view import ROW_SHAPES, View, checked_size, choice

_IMPORT, _EXPORT = OPERATIONS["camera_import"], OPERATIONS["camera_export"]
_SENSOR_FITS = ("AUTO", "HORIZONTAL", "VERTICAL")


def _conventions(
    colmap: bool = False, pytorch3d: bool = False, sensor: float = 36.0, sensor_fit: str = "AUTO"
) -> tuple[float, ...]:
    return bool(colmap), pytorch3d, sensor, choice(sensor_fit, _SENSOR_FITS, "sensor_fit")


def _import(
    output: str,
    size: tuple[int, int],
    orthographic: bool = False,
    conventions: tuple[float, ...] = _conventions(),
    **arrays: Array,
) -> Array:
    """The pose and the intrinsics come from separate calls, so that each keeps its own batch."""
    inputs = tuple(arrays.get(spec.name) for spec in _IMPORT.inputs)
    options = (*checked_size(size), bool(orthographic), 0, 0, *conventions)
    pose, intrinsics = _IMPORT(inputs, _IMPORT.mask(output), options)
    return pose if output == "pose" else intrinsics


def _frustum_of(projection: Array) -> dict[str, Any]:
    """The kind and depth range in the lower right corner of OpenGL's matrices."""
    matrices = host_copy(projection, FLOAT64, "projection")
    if matrices.shape[-2:] != (4, 4) or not matrices.size:
        raise ValueError(f"projection must have shape (4, 4) or (B, 4, 4), not {matrices.shape}")
    corners = matrices[..., 2:, 2:].reshape(-1, 4)
    if not np.allclose(corners, corners[0], rtol=1e-6, atol=0):
        raise ValueError("the projections of a batch must be finite, and share near and far")
    a, b, _, orthographic = corners[0]
    with np.errstate(all="ignore"):
        near, far = ((b + 1) / a, (b - 1) / a) if orthographic else (b / (a - 1), b / (a + 1))
    far = math.inf if a == -1 and not orthographic else far
    return {"orthographic": bool(orthographic), "near": float(near), "far": float(far)}


class Camera(View):
    """A camera, or a batch of B. In its own space x is right, y down and z forward.

    Pixel coordinates are (column, row) from the image's top-left corner, with centers at halves.

    Args:
        pose: [4, 4] or [B, 4, 4] camera-to-world transform.
        intrinsics: [4] or [B, 4]: focal lengths fx and fy, and principal point cx and cy, in
            pixels.
        size: (height, width).
        distortion: [5] or [B, 5]: OpenCV's (k1, k2, p1, p2, k3), or None.
        orthographic: whether u = fx x + cx, instead of fx x / z + cx.
        near, far: the depths at which `ndc_depth` is -1 and 1; only it and clip coordinates use
            them. `far` is infinite by default, or 1000 if orthographic.

    An array without B serves the whole batch. A batch takes rows of shape [B, P...], and gives
    results of that shape; rows of shape [P] or [1, P...] go through every camera. With `offsets`
    [B + 1], rows are packed, and camera b has those from `offsets[b]` to `offsets[b + 1]`.

    Constructors and conversions are differentiable in their arrays. Their `options` are this
    class's keyword arguments. Each `to_x` returns the arguments of `from_x` as a dictionary.
    """

    @classmethod
    def look_at(
        cls,
        eye: Array,
        target: Array,
        up: Array = (0, 0, 1),
        fov_y: Array = 0.8,
        size: tuple[int, int] = (256, 256),
        *,
        dtype: DTypeLike | None = None,
        **options: Any,
    ) -> Camera:
        """A camera at `eye` with `target` at the center of its image. Each is [3] or [B, 3].

        `fov_y` is the full vertical angle in radians. `up` must not lie along the line of sight.
        An orthographic camera needs `extent`, the height of its view, in place of `fov_y`.
        The precision is `dtype`, or that of the arrays given; lists give float64.
        """
        precision = None if dtype is None else checked_precision(dtype)
        (pose,) = OPERATIONS["camera_look_at"]((eye, target, up), precision=precision)
        extent = options.pop("extent", None)
        if bool(options.get("orthographic")) != (extent is not None):
            raise ValueError("orthographic=True and extent, the view's height, go together")
        if extent is None:
            return cls.from_fov(pose, fov_y, size, **options)
        by_height = _conventions(sensor_fit="VERTICAL")
        return cls(pose, _import("intrinsics", size, True, by_height, lens=extent), size, **options)

    @classmethod
    def from_fov(cls, pose: Array, fov_y: Array, size: tuple[int, int], **options: Any) -> Camera:
        """A centered perspective camera with square pixels, and this full vertical angle."""
        if options.get("orthographic"):
            raise ValueError("an orthographic camera has no fov_y")
        return cls(pose, _import("intrinsics", size, fov_y=fov_y), size, **options)

    @classmethod
    def stack(cls, cameras: Sequence[Camera]) -> Camera:
        """A batch of single cameras that agree in size, `orthographic`, `near` and `far`."""
        cameras = list(cameras)
        if not cameras or not all(isinstance(c, Camera) and not c.batch_shape for c in cameras):
            raise ValueError("cameras must hold one or more cameras, none of them a batch")
        if len({camera._frustum() for camera in cameras}) > 1:
            raise ValueError("cameras must agree in size, orthographic, near and far")
        rows = {name: [getattr(camera, name) for camera in cameras] for name in ROW_SHAPES}
        rows = {name: row for name, row in rows.items() if any(a is not None for a in row)}
        dtype = leading_precision((n, a) for n in rows for a in rows[n] if a is not None)
        arrays = {
            name: stacked([np.zeros(ROW_SHAPES[name]) if a is None else a for a in row], dtype)
            for name, row in rows.items()
        }
        return replace(cameras[0], **arrays)

    def __getitem__(self, index: Any) -> Camera:
        """One camera of a batch, or a smaller batch."""
        if not self.batch_shape:
            raise TypeError("a single camera cannot be indexed")
        chosen = np.arange(self.batch_shape[0])[index]
        arrays = {}
        for name, row in ROW_SHAPES.items():
            array = getattr(self, name)
            if array is not None and len(shape := shape_of(array)) > len(row):
                arrays[name] = take_rows(array, (chosen % shape[0]).tolist())
        return replace(self, **arrays)

    def __iter__(self) -> Iterator[Camera]:
        if not self.batch_shape:
            raise TypeError("a single camera is not a sequence")
        return (self[index] for index in range(self.batch_shape[0]))

    def crop(self, top: float, left: float, size: tuple[int, int]) -> Camera:
        """The camera of `image[top : top + height, left : left + width]`; it may reach outside."""
        intrinsics = scaled_and_shifted(self.intrinsics, (1, 1, 1, 1), (0, 0, -left, -top))
        return replace(self, intrinsics=intrinsics, size=size)

    def resize(self, size: tuple[int, int]) -> Camera:
        """The same view at another resolution."""
        y, x = map(operator.truediv, checked_size(size), self.size)
        intrinsics = scaled_and_shifted(self.intrinsics, (x, y, x, y), (0, 0, 0, 0))
        return replace(self, intrinsics=intrinsics, size=size)

    def _export(
        self, *outputs: str, conventions: tuple[float, ...] = _conventions()
    ) -> dict[str, Any]:
        if self.distortion is not None and "matrix" not in outputs:
            raise ValueError("of these conventions only OpenCV's can hold the camera's distortion")
        options = self._frustum() + conventions
        results = _EXPORT((self.pose, self.intrinsics), _EXPORT.mask(*outputs), options)
        arrays = dict(zip(_EXPORT.outputs, results, strict=True))
        return {name: arrays[name] for name in outputs} | {"size": self.size}

    def _options(self) -> dict[str, Any]:
        return {"orthographic": self.orthographic, "near": self.near, "far": self.far}

    @classmethod
    def from_opencv(
        cls,
        rotation: Array,
        translation: Array,
        matrix: Array,
        size: tuple[int, int],
        distortion: Array | None = None,
        *,
        colmap: bool = False,
        **options: Any,
    ) -> Camera:
        """From OpenCV's R [3, 3] and t [3], which take the world to the camera, and K [3, 3].

        OpenCV puts pixel centers at whole numbers, so pixels here are 0.5 larger. COLMAP puts them
        at halves, as we do: for its K, set `colmap`. `size` is (height, width), as everywhere.
        """
        if options.get("orthographic"):
            raise ValueError("OpenCV has no orthographic camera")
        if isinstance(translation, np.ndarray) and translation.shape[-2:] == (3, 1):
            translation = translation[..., 0]
        pose = _import("pose", size, rotation=rotation, translation=translation)
        intrinsics = _import("intrinsics", size, False, _conventions(colmap), matrix=matrix)
        return cls(pose, intrinsics, size, distortion=five_coefficients(distortion), **options)

    def to_opencv(self, *, colmap: bool = False) -> dict[str, Any]:
        """`rotation`, `translation`, `matrix`, `distortion`, `size`, `colmap`, `near`, `far`."""
        if self.orthographic:
            raise ValueError("OpenCV has no orthographic camera")
        arrays = self._export("rotation", "translation", "matrix", conventions=_conventions(colmap))
        rest = {"distortion": self.distortion, "colmap": colmap, "near": self.near, "far": self.far}
        return arrays | rest

    @classmethod
    def from_opengl(
        cls,
        camera_to_world: Array,
        size: tuple[int, int],
        *,
        fov_y: Array | None = None,
        projection: Array | None = None,
        **options: Any,
    ) -> Camera:
        """From a camera that looks down -z with y up, as in OpenGL, glTF and NeRF.

        Give either `fov_y`, or a [4, 4] `projection` for column vectors, which also sets
        `orthographic`, `near` and `far`. `camera_to_world` is the inverse of the view matrix.
        """
        if (fov_y is None) == (projection is None):
            raise ValueError("give either fov_y or projection")
        pose = _import("pose", size, camera_to_world=camera_to_world)
        if projection is None:
            return cls.from_fov(pose, fov_y, size, **options)
        options = _frustum_of(projection) | options
        intrinsics = _import("intrinsics", size, options["orthographic"], projection=projection)
        return cls(pose, intrinsics, size, **options)

    def to_opengl(self) -> dict[str, Any]:
        """`camera_to_world`, `projection` and `size`."""
        return self._export("camera_to_world", "projection")

    @classmethod
    def from_blender(
        cls,
        matrix_world: Array,
        size: tuple[int, int],
        *,
        lens: Array = 50.0,
        ortho_scale: Array | None = None,
        shift: Array = (0, 0),
        sensor_width: float = 36.0,
        sensor_height: float = 24.0,
        sensor_fit: str = "AUTO",
        **options: Any,
    ) -> Camera:
        """From a Blender camera with square pixels; `ortho_scale` makes it orthographic.

        `shift` is (shift_x, shift_y), and `sensor_fit` is "AUTO", "HORIZONTAL" or "VERTICAL".
        """
        orthographic = ortho_scale is not None
        sensor = sensor_height if sensor_fit == "VERTICAL" else sensor_width
        conventions = _conventions(sensor=sensor, sensor_fit=sensor_fit)
        pose = _import("pose", size, camera_to_world=matrix_world)
        lens = ortho_scale if orthographic else lens
        intrinsics = _import("intrinsics", size, orthographic, conventions, lens=lens, shift=shift)
        return cls(pose, intrinsics, size, orthographic=orthographic, **options)

    def to_blender(self, *, sensor_width: float = 36.0) -> dict[str, Any]:
        """`matrix_world`, `lens` or `ortho_scale`, `shift`, `sensor_width`, `size`, `near`, `far`.

        They are for the sensor fit "AUTO". fx and fy must be equal.
        """
        conventions = _conventions(sensor=sensor_width)
        result = self._export("camera_to_world", "lens", "shift", conventions=conventions)
        result["matrix_world"] = result.pop("camera_to_world")
        if self.orthographic:
            result["ortho_scale"] = result.pop("lens")
        return result | {"sensor_width": sensor_width, "near": self.near, "far": self.far}

    @classmethod
    def from_pytorch3d(
        cls,
        rotation: Array,
        translation: Array,
        focal_length: Array,
        size: tuple[int, int],
        principal_point: Array = (0, 0),
        **options: Any,
    ) -> Camera:
        """From the R and T of PyTorch3D's `PerspectiveCameras` or `OrthographicCameras`.

        `focal_length` (a number, or [..., 2]) and `principal_point` are in its device coordinates.
        """
        if isinstance(focal_length, Real):
            focal_length = (focal_length, focal_length)
        conventions = _conventions(pytorch3d=True)
        pose = _import("pose", size, False, conventions, rotation=rotation, translation=translation)
        intrinsics = _import(
            "intrinsics", size, focal_length=focal_length, principal_point=principal_point
        )
        return cls(pose, intrinsics, size, **options)

    def to_pytorch3d(self) -> dict[str, Any]:
        """`rotation`, `translation`, `focal_length`, `principal_point`, `size` and the options."""
        names = ("rotation", "translation", "focal_length", "principal_point")
        return self._export(*names, conventions=_conventions(pytorch3d=True)) | self._options()

    @untraced
    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes a file from which `rg.load` restores it exactly; see `rg.save`."""
        from ..io import save

        save(self, path)

    def __repr__(self) -> str:
        kind = "orthographic" if self.orthographic else "perspective"
        batch = "".join(f"batch of {count}, " for count in self.batch_shape)
        lens = "" if self.distortion is None else " with distortion"
        return f"Camera({batch}{kind}{lens}, {self.size[0]}x{self.size[1]}, {self.dtype})"
