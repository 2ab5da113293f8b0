"""Samples on outlines, for the part of a gradient that comes from visibility."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

from .._arrays import Array
from .._operation import OPERATIONS, all_outputs
from .._record import Record
from ..streaming import PartControls
from ..streaming.controls import for_parts
from .queries import Queries
from .records import Ray
from .replica import EDGES

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ..camera import Camera


@dataclass(eq=False, slots=True)
class EdgeSamples(Record):
    """Each adds `weight * (f(ray_n) - f(ray_p)) * d(x_dot_n)` to an integral's derivative.

    One that is not valid has ids of -1, zeros elsewhere, and rays that hit nothing.
    """

    global_edge_id: Array
    edge_t: Array  #: from 0 at v0 to 1 at v1
    normal: Array  #: of unit length, across the edge as it is seen
    pdf: Array  #: per length of edge
    weight: Array
    valid: Array
    ray_n: Ray  #: passes just on the negative side of the normal
    ray_p: Ray
    edge_point: Array  #: in the world
    x_dot_n: Array  #: the point's place along the normal; only its derivative matters
    pixel: Array | None = None  #: row * width + column, for a camera's samples

    _continuous = ("edge_point", "x_dot_n")


def _crease_option(crease_angle: float | None) -> float:
    if crease_angle is None:
        return math.pi
    if not 0 <= crease_angle <= math.pi:
        raise ValueError(f"crease_angle must be from 0 to pi radians, not {crease_angle}")
    return crease_angle


class EdgeSamplingQueries(Queries):
    __slots__ = ()

    def sample_primary_edges(
        self,
        camera: Camera,
        count: int,
        seed: int = 0,
        *,
        crease_angle: float | None = None,
        weights: Array | None = None,
        **controls: Unpack[PartControls],
    ) -> EdgeSamples:
        """[count] stratified samples on the boundaries and silhouettes in a camera's image.

        The integral is the mean of f over each sample's `pixel`. Lengths, `normal` [count, 2] and
        `x_dot_n` are in image coordinates that run from 0 to 1. `x_dot_n` is differentiable in
        vertices, transforms and the camera. Hidden edges add nothing, as their two rays agree.

        Args:
            camera: one camera, perspective or orthographic, without distortion.
            crease_angle: also sample edges that bend by more radians, where flat shading jumps.
            weights: [E] factors of each edge's chance, which is otherwise its length in view.
        """
        from ..camera import Camera

        if not isinstance(camera, Camera):
            raise TypeError(f"camera must be an rg.Camera, not {type(camera).__name__}")
        if camera.batch_shape:
            raise ValueError("edges are sampled for one camera at a time, not for a batch")
        if camera.distortion is not None:
            raise ValueError("edges cannot be sampled with distortion, which bends them")
        view = (camera.pose, camera.intrinsics)
        image = (*camera.size, camera.orthographic)
        options = (count, seed, _crease_option(crease_angle), *image)
        fields, motion = self._sample("primary", view, (weights,), options, image, controls)
        rays = (Ray(*fields[7:9]), Ray(*fields[9:11]))
        return EdgeSamples(*(fields[:6] + rays + motion + fields[6:7]))

    def sample_secondary_edges(
        self,
        points: Array,
        count: int,
        seed: int = 0,
        active: Array | None = None,
        *,
        crease_angle: float | None = None,
        weights: Array | None = None,
        **controls: Unpack[PartControls],
    ) -> EdgeSamples:
        """[..., count] stratified samples on the scene's edges for each of [..., 3] points.

        The integral is that of f over the directions from the point. A sample is valid if it is on
        a boundary or a silhouette that the point sees. Points on surfaces need no offset.
        `x_dot_n` is differentiable in vertices, transforms and the points.

        Args:
            crease_angle: edges that bend by more radians count too.
            weights: [E] factors of each edge's chance, which is otherwise its length.
        """
        options = (count, seed, _crease_option(crease_angle))
        fields, motion = self._sample(
            "secondary", (points,), (active, weights), options, (), controls
        )
        origins, negative, positive, tmin = fields[6:]
        rays = (Ray(origins, negative, tmin=tmin), Ray(origins, positive, tmin=tmin))
        return EdgeSamples(*(fields[:6] + rays + motion))

    def _sample(
        self,
        kind: str,
        viewer: tuple[Array, ...],
        others: tuple[Array, ...],
        options: tuple[float, ...],
        motion_options: tuple[float, ...],
        controls: PartControls,
    ) -> tuple[tuple[Array, ...], tuple[Array, ...]]:
        sample, follow = OPERATIONS[f"sample_{kind}_edges"], OPERATIONS[f"{kind}_edge_motion"]
        while True:
            fields, version = self._query(
                sample, viewer + others, 0, for_parts(controls), all_outputs, options, EDGES
            )
            inputs = (*viewer, *fields[:3])
            motion, later = self._query(follow, inputs, 0, None, all_outputs, motion_options, EDGES)
            if later.identity == version.identity:  # or another thread has changed the scene
                return fields, motion
