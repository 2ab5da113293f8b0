"""Finds the faces or points at each pixel."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from .._arrays import Array, precision_of
from .._boundary import traceable
from .._operation import OPERATIONS
from .._record import Record
from ..streaming import Controls

if TYPE_CHECKING:
    from typing_extensions import Unpack

_FACES, _POINTS = OPERATIONS["rasterize"], OPERATIONS["rasterize_points"]
_USUAL = _FACES.mask("face", "depth", "barycentric")
_DIST, _SLOPES = _FACES.mask("dist2"), _FACES.mask("barycentric_dxy")
_CULLS = ("none", "back", "front")


@dataclass(eq=False, slots=True)
class Fragments(Record):
    """What each pixel shows. Where that is nothing, `depth` and `dist2` are infinite."""

    face: Array  #: [..., height, width], or -1
    depth: Array  #: ndc z, from -1 at the near plane to 1 at the far one
    dist2: Array | None  #: squared pixels to the face's edges, negative inside
    barycentric: Array  #: [..., 3], corrected for perspective
    barycentric_dxy: Array | None  #: [..., 3, 2]: its change for a step right, and down
    size: tuple[int, int]  #: of the whole image
    corner: tuple[int, int]  #: the top and left of the window
    layers: int | None

    _continuous = ("depth", "dist2", "barycentric", "barycentric_dxy")
    _settings = ("size", "corner", "layers")

    @property
    def valid(self) -> Array:
        """Where there is a face."""
        return self.face >= 0


@dataclass(eq=False, slots=True)
class PointFragments(Record):
    """The points at each pixel, nearest first. Spare layers have infinite `depth` and `dist2`."""

    index: Array  #: [..., height, width], or -1
    depth: Array  #: ndc z
    dist2: Array  #: squared pixels to the point
    layers: int | None

    _continuous = ("depth", "dist2")
    _settings = ("layers",)


def _whole_numbers(values: Sequence[int], count: int, name: str, form: str) -> tuple[int, ...]:
    try:
        numbers = tuple(map(operator.index, values))
    except TypeError:
        numbers = ()
    if len(numbers) != count:
        raise ValueError(f"{name} must be ({form}) in whole numbers, not {values!r}")
    return numbers


def canvas_options(
    size: Sequence[int], window: Sequence[int] | None, layers: int | None
) -> tuple[int, ...]:
    size = _whole_numbers(size, 2, "size", "height, width")
    if window is not None:
        window = _whole_numbers(window, 4, "window", "top, left, height, width")
        if min(window[2:]) < 1:
            raise ValueError(f"window must hold a pixel, but is {window}")
    if layers is not None and layers < 1:
        raise ValueError(f"layers must be at least 1, not {layers}")
    return (*size, *(window or (0, 0, 0, 0)), layers or 0)


@traceable
def rasterize(
    clip: Array,
    faces: Array,
    size: Sequence[int],
    *,
    offsets: Array | None = None,
    layers: int | None = None,
    blur_px: float = 0.0,
    cull: Literal["none", "back", "front"] = "none",
    window: Sequence[int] | None = None,
    dist2: bool = False,
    barycentric_dxy: bool = False,
    **controls: Unpack[Controls],
) -> Fragments:
    """The nearest face at each pixel's center, between the near and far planes.

    A center on a shared edge or vertex belongs to one face, and of equal depths the lower index
    wins. A face that is not finite draws nothing. Results are differentiable in `clip` with each
    pixel's face held fixed; `antialias` and `edge_gradient` add the gradients of coverage.

    Args:
        clip: [V, 4] from `Camera.to_clip`, or [V, 3] of ndc. [B, V, 4] gives B images.
        faces: [F, 3].
        size: (height, width).
        offsets: [B + 1] first faces of packed meshes, each of which gets an image.
        layers: keep this many faces at each pixel, nearest first, in a further dimension.
        blur_px: a face also reaches pixels this near, which show its nearest point.
        cull: leave these faces out. A front face is counterclockwise in the displayed image.
        window: (top, left, height, width) of the only part to draw, which keeps its bits.
        dist2, barycentric_dxy: whether to compute these fields.
    """
    if cull not in _CULLS:
        raise ValueError(f"cull must be 'none', 'back' or 'front', not {cull!r}")
    canvas = canvas_options(size, window, layers)

    def fragments(face: Array, depth: Array, dist2: Array, weights: Array, dxy: Array) -> Fragments:
        place = (canvas[0], canvas[1]), (canvas[2], canvas[3])
        return Fragments(face, depth, dist2, weights, dxy, *place, layers)

    wanted = _USUAL | (_DIST if dist2 else 0) | (_SLOPES if barycentric_dxy else 0)
    options = (*canvas, blur_px, _CULLS.index(cull))
    return _FACES((clip, faces, offsets), wanted, options, None, None, controls, fragments)


@traceable
def rasterize_points(
    clip: Array,
    radius_px: Array,
    size: Sequence[int],
    *,
    offsets: Array | None = None,
    layers: int | None = None,
    window: Sequence[int] | None = None,
    **controls: Unpack[Controls],
) -> PointFragments:
    """The nearest of the discs around points that cover each pixel's center.

    `radius_px` is a number or [V], and `offsets` counts points. The rest is as in `rasterize`.
    """
    options, precision = canvas_options(size, window, layers), precision_of(clip, "clip")

    def fragments(index: Array, depth: Array, dist2: Array) -> PointFragments:
        return PointFragments(index, depth, dist2, layers)

    return _POINTS((clip, radius_px, offsets), 0, options, None, precision, controls, fragments)
