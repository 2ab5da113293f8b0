"""Functions that mix the pixels of images [..., H, W, C]."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Literal

from .._arrays import FLOAT64, Array, host_copy, layout_of, leading_precision, reshaped
from .._boundary import traceable
from .._operation import OPERATIONS, first_output
from .._reduction import chosen
from ..camera.view import checked_size
from ..render.textures import Wrap, texture
from ..streaming import Controls
from .pixels import as_real

if TYPE_CHECKING:
    from typing_extensions import Unpack

_DOWNSAMPLE, _BLUR = OPERATIONS["downsample"], OPERATIONS["gaussian_blur"]
_CLAMPS = {"transparent": False, "clamp": True}


@traceable
def downsample(image: Array, factor: int = 2, **controls: Unpack[Controls]) -> Array:
    """The means of squares of `factor` by `factor` pixels. It must divide the height and width."""
    return _DOWNSAMPLE((as_real(image),), 0, (factor,), None, None, controls, first_output)


@traceable
def blur(
    image: Array,
    sigma: Array,
    radius: int | None = None,
    *,
    border: Literal["clamp", "transparent"] = "clamp",
    **controls: Unpack[Controls],
) -> Array:
    """A Gaussian blur of `sigma` pixels, which is differentiable in that too.

    Args:
        radius: how many pixels it reaches to each side; by default 3 sigma, rounded up. Give it if
            sigma is traced or on a GPU.
        border: whether the nearest pixel or zeros lie outside the image.
    """
    if radius is None:
        known = host_copy(sigma, FLOAT64, "sigma (as no radius is given)")
        if known.size != 1 or not 0 <= known.item() < math.inf:
            raise ValueError(f"sigma must be one finite number that is not negative, not {known}")
        radius = math.ceil(3 * known.item())
    options = (radius, chosen("border", border, _CLAMPS))
    return _BLUR((as_real(image), sigma), 0, options, None, None, controls, first_output)


def _image_shape(image: Array) -> tuple[int, ...]:
    shape = tuple(map(int, layout_of(image, "image").shape))
    if len(shape) not in (3, 4) or 0 in shape[-3:-1]:
        raise ValueError(f"image must be [H, W, C] or [B, H, W, C] with some pixels, not {shape}")
    return shape


@traceable
def warp(
    image: Array,
    matrix: Array,
    size: tuple[int, int] | None = None,
    *,
    filter: Literal["nearest", "bilinear"] = "bilinear",
    border: Literal["transparent", "clamp"] = "transparent",
) -> Array:
    """An image [H, W, C], or B of them, moved by an affine map; differentiable in both.

    Args:
        matrix: [2, 3] or [3, 3], or B of those. It takes (column, row, 1) in the image to the
            result, with pixel centers at halves, and must be invertible.
        size: the result's height and width; by default the image's.
        border: whether zeros or the nearest pixel lie outside the image.
    """
    image = as_real(image)
    shape, wrap = _image_shape(image), _wrap_for(border)
    size = checked_size((shape[-3], shape[-2]) if size is None else size)
    precision = leading_precision((("image", image), ("matrix", matrix)))
    options = (math.prod(shape[:-3]), *size, *shape[-3:-1])
    (uv,) = OPERATIONS["warp_coordinates"]((matrix,), 0, options, None, precision)
    if len(shape) == 3 and len(layout_of(matrix, "matrix").shape) == 2:
        uv = reshaped(uv, *size, 2)
    return texture(image, uv, filter=filter, wrap=wrap)


def _wrap_for(border: str) -> Wrap:
    return "clamp" if chosen("border", border, _CLAMPS) else "border"


@traceable
def resize(
    image: Array, size: tuple[int, int], *, filter: Literal["nearest", "bilinear"] = "bilinear"
) -> Array:
    """The same view in `size` = (height, width) pixels. To shrink much, `downsample` first."""
    (height, width), shape = checked_size(size), _image_shape(image)
    matrix = [[width / shape[-2], 0, 0], [0, height / shape[-3], 0]]
    return warp(image, matrix, size, filter=filter, border="clamp")
