"""Transfer curves, color spaces and tone mapping."""

from __future__ import annotations

from functools import cache
from typing import TYPE_CHECKING, Literal, TypeAlias

import numpy as np

from .._arrays import Array, NumpyArray, layout_of
from .._boundary import traceable
from .._operation import OPERATIONS
from ..streaming import Controls
from .pixels import REINHARD, as_real, graded

if TYPE_CHECKING:
    from typing_extensions import Unpack

Space: TypeAlias = Literal["rec709", "xyz", "display_p3", "rec2020", "acescg"]

_D65 = (0.3127, 0.3290)
#: The chromaticities of red, green, blue and white.
_SPACES = {
    "rec709": ((0.64, 0.33), (0.30, 0.60), (0.15, 0.06), _D65),
    "display_p3": ((0.680, 0.320), (0.265, 0.690), (0.150, 0.060), _D65),
    "rec2020": ((0.708, 0.292), (0.170, 0.797), (0.131, 0.046), _D65),
    "acescg": ((0.713, 0.293), (0.165, 0.830), (0.128, 0.044), (0.32168, 0.33767)),
}
_BRADFORD = ((0.8951, 0.2664, -0.1614), (-0.7502, 1.7135, 0.0367), (0.0389, -0.0685, 1.0296))


def _srgb(image: Array, encodes: bool, alpha: bool | None) -> Array:
    image = as_real(image)
    if alpha is None:
        alpha = tuple(layout_of(image, "image").shape[-1:]) in ((2,), (4,))
    return OPERATIONS["convert_srgb"]((image,), 0, (encodes, bool(alpha)))[0]


@traceable
def srgb_decode(image: Array, *, alpha: bool | None = None) -> Array:
    """Linear values from sRGB ones, of any shape. Those outside 0 to 1 are not clamped.

    Alpha stays as it is: the last channel if there are two or four, unless `alpha` is False.
    """
    return _srgb(image, False, alpha)


@traceable
def srgb_encode(image: Array, *, alpha: bool | None = None) -> Array:
    """The reverse of `srgb_decode`. For a file with alpha, `unpremultiply` first."""
    return _srgb(image, True, alpha)


def _to_xyz(space: str) -> NumpyArray:
    if space == "xyz":
        return np.eye(3)
    *primaries, white, d65 = ((x / y, 1, (1 - x - y) / y) for x, y in (*_SPACES[space], _D65))
    columns, cones = np.transpose(primaries), np.array(_BRADFORD)
    adapted = np.linalg.solve(cones, np.diag(cones @ d65 / (cones @ white)) @ cones)
    matrix: NumpyArray = adapted @ columns * np.linalg.solve(columns, white)
    return matrix


@cache
def _matrix(source: str, target: str) -> NumpyArray:
    for name, space in (("source", source), ("target", target)):
        if space not in ("xyz", *_SPACES):
            raise ValueError(f"{name} must be one of xyz, {', '.join(_SPACES)}, not {space!r}")
    exact = np.linalg.solve(_to_xyz(target), _to_xyz(source))
    return exact.round(12)  # the last bits depend on the machine's linear algebra


@traceable
def color_matrix(source: Space, target: Space) -> NumpyArray:
    """The [3, 3] matrix between two linear spaces. XYZ has a white of D65, and so white is kept."""
    return _matrix(source, target).copy()


@traceable
def convert_color(
    image: Array, source: Space, target: Space, **controls: Unpack[Controls]
) -> Array:
    """Linear [..., 3] or [..., 4] colors in another space. "rec709" has sRGB's primaries."""
    return graded(image, controls, matrix=_matrix(source, target))


@traceable
def transform_color(image: Array, matrix: Array, **controls: Unpack[Controls]) -> Array:
    """`matrix @ color` for [..., 3] or [..., 4] colors; one [3, 3] matrix, or one for each."""
    return graded(image, controls, matrix=matrix)


@traceable
def expose(
    image: Array, stops: Array = 0.0, brightness: Array | None = None, **controls: Unpack[Controls]
) -> Array:
    """`color * 2**stops + brightness * alpha`. Each is a number, or one for each pixel."""
    return graded(image, controls, stops=stops, brightness=brightness)


@traceable
def tone_map(image: Array, stops: Array | None = None, **controls: Unpack[Controls]) -> Array:
    """Reinhard's `x / (1 + |x|)` of each channel of [..., C] colors, after `expose` by `stops`.

    The curve applies to the color as it was before premultiplying, so soft edges keep their hue.
    """
    return graded(image, controls, REINHARD, stops=stops)
