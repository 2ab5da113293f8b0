"""What a camera holds, and the queries through it."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from .._arrays import Array, Dtype, kept, leading_precision, place_among, precision_of, shape_of
from .._operation import OPERATIONS, Result, first_output
from .._record import Record
from ..frameworks import common_framework, framework_of
from ..scene import Ray
from ..streaming import Controls

if TYPE_CHECKING:
    from typing_extensions import Unpack

#: The shape of one camera's row in each array.
ROW_SHAPES = {"pose": (4, 4), "intrinsics": (4,), "distortion": (5,)}

_DEPTH_KINDS = ("view", "ndc", "range")


def checked_size(size: tuple[int, int]) -> tuple[int, int]:
    try:
        height, width = map(operator.index, size)
    except (TypeError, ValueError):
        raise TypeError(f"size must be two whole numbers (height, width), not {size!r}") from None
    if height < 1 or width < 1:
        raise ValueError(f"size must be positive, not {size!r}")
    return height, width


def choice(value: str, choices: tuple[str, ...], name: str) -> int:
    if value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(choices)}, not {value!r}")
    return choices.index(value)


@dataclass(eq=False, slots=True)
class Projection(Record):
    """One row per point. Those that are not valid hold zeros."""

    pixels: Array  #: (column, row)
    depth: Array  #: z in the camera's space
    ndc_depth: Array  #: -1 at `near` and 1 at `far`
    valid: Array

    _continuous = ("pixels", "depth", "ndc_depth")


@dataclass(eq=False, slots=True)
class Unprojection(Record):
    """One row per depth. Those that are not valid hold zeros."""

    xyz: Array  #: in the world
    valid: Array

    _continuous = ("xyz",)


@dataclass(frozen=True, eq=False, repr=False)
class View(Record):
    pose: Array
    intrinsics: Array
    size: tuple[int, int]
    _: KW_ONLY
    distortion: Array | None = None
    orthographic: bool = False
    near: float = 0.01
    far: float | None = None

    _continuous = tuple(ROW_SHAPES)
    _settings = ("size", "orthographic", "near", "far")

    def __post_init__(self) -> None:
        fields = vars(self)
        fields["size"], fields["orthographic"] = checked_size(self.size), bool(self.orthographic)
        if self.far is None:
            fields["far"] = 1000.0 if self.orthographic else math.inf
        if self.orthographic and self.distortion is not None:
            raise ValueError("an orthographic camera cannot have distortion")
        common_framework(framework_of(fields[name]) for name in ROW_SHAPES)
        place_among((name, fields[name]) for name in ROW_SHAPES)
        precision = precision_of(self.pose, "pose")
        batch: tuple[int, ...] = ()
        for name, row in ROW_SHAPES.items():
            if name == "distortion" and self.distortion is None:
                continue
            fields[name] = kept(fields[name], precision, name)
            shape = shape_of(fields[name])
            own = shape[: -len(row)]
            if shape[-len(row) :] != row or len(own) > 1 or own == (0,):
                raise ValueError(f"{name} must have shape {row}, or B > 0 of those, not {shape}")
            if batch > (1,) and own > (1,) and own != batch:
                raise ValueError(f"{name} holds {own[0]} cameras, but others hold {batch[0]}")
            batch = max(batch, own)

    @property
    def batch_shape(self) -> tuple[int, ...]:
        """(B,) for a batch of cameras, and () for a single one."""
        arrays = ((getattr(self, name), row) for name, row in ROW_SHAPES.items())
        return max(shape_of(a)[: -len(row)] for a, row in arrays if a is not None)

    @property
    def dtype(self) -> Dtype:
        """The precision, as a NumPy dtype: that of the first tensor, or else of the pose."""
        arrays = ((name, getattr(self, name)) for name in ROW_SHAPES)
        return leading_precision(item for item in arrays if item[1] is not None)

    def _frustum(self) -> tuple[Any, ...]:
        return *self.size, self.orthographic, self.near, self.far

    def _query(
        self,
        operation: str,
        rows: tuple[Array, ...],
        offsets: Array | None,
        controls: Controls,
        make: Callable[..., Result],
        options: tuple[float, ...] = (),
        precision: Dtype | None = None,
    ) -> Result:
        inputs = (self.pose, self.intrinsics, self.distortion, offsets, *rows)
        return OPERATIONS[operation](
            inputs, 0, self._frustum() + options, None, precision, controls, make
        )

    def _precision_for(self, points: Array) -> Dtype:
        arrays = (points, self.pose, self.intrinsics, self.distortion)
        if framework_of(points) or (
            not any(map(framework_of, arrays)) and type(points) is np.ndarray
        ):
            return precision_of(points, "points")  # the usual cases, sooner
        return leading_precision(("points", array) for array in arrays if array is not None)

    def project(
        self,
        points: Array,
        in_front_only: bool = False,
        *,
        eps: float = 0.0,
        offsets: Array | None = None,
        **controls: Unpack[Controls],
    ) -> Projection:
        """Where [..., 3] points fall in the image; differentiable in them and the camera.

        A point is valid if its results are finite, even behind the camera or outside the image.
        With `in_front_only`, its depth must also exceed `eps`.
        """
        options, precision = (bool(in_front_only), eps), self._precision_for(points)
        return self._query(
            "camera_project", (points,), offsets, controls, Projection, options, precision
        )

    def to_clip(
        self, points: Array, *, offsets: Array | None = None, **controls: Unpack[Controls]
    ) -> Array:
        """[..., 4] clip coordinates of [..., 3] points; differentiable in them and the camera.

        Divided by their w, they run from -1 at the left, top and `near` to 1 at the right, bottom
        and `far`. A camera with distortion has none.
        """
        precision = self._precision_for(points)
        return self._query(
            "camera_to_clip", (points,), offsets, controls, first_output, (), precision
        )

    def rays(
        self,
        pixels: Array | None = None,
        *,
        offsets: Array | None = None,
        **controls: Unpack[Controls],
    ) -> Ray:
        """Unit rays through [..., 2] pixel coordinates, or [height, width] through every center.

        Differentiable in the camera and the pixels. A pixel that is not finite, or that the
        distortion never reaches, gives a zero ray, which hits nothing.
        """
        return self._query("camera_rays", (pixels,), offsets, controls, Ray)

    def unproject(
        self,
        depth: Array,
        kind: str = "view",
        *,
        active: Array | None = None,
        **controls: Unpack[Controls],
    ) -> Unprojection:
        """The points of [..., height, width] depth images; differentiable in them and the camera.

        Args:
            kind: "view" for z in the camera's space, "ndc" for `ndc_depth`, or "range" for the
                distance along the pixel's ray, such as `hit.t`.
            active: bool, shaped like `depth`. Depths that are false here, or not finite, are not
                valid.
        """
        return self.unproject_points(None, depth, kind, active=active, **controls)

    def unproject_points(
        self,
        pixels: Array,
        depth: Array,
        kind: str = "view",
        *,
        active: Array | None = None,
        offsets: Array | None = None,
        **controls: Unpack[Controls],
    ) -> Unprojection:
        """As `unproject`, for [..., 2] pixel coordinates and their [...] depths, or one for all."""
        options = (choice(kind, _DEPTH_KINDS, "kind"),)
        rows = (pixels, depth, active)
        return self._query("camera_unproject", rows, offsets, controls, Unprojection, options)
