"""Masks whose outlines are soft, so that they have gradients from afar."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Literal

from .._arrays import Array
from .._boundary import traceable
from .._operation import OPERATIONS, first_output
from ..streaming import Controls
from .rasterizing import canvas_options

if TYPE_CHECKING:
    from typing_extensions import Unpack


@traceable
def soft_silhouette(
    clip: Array,
    faces: Array,
    size: Sequence[int],
    radius_px: float = 2.0,
    *,
    mode: Literal["outline", "product"] = "outline",
    sigma: float | None = None,
    offsets: Array | None = None,
    window: Sequence[int] | None = None,
    **controls: Unpack[Controls],
) -> Array:
    """[..., height, width] coverage, differentiable in `clip`. The rest is as in `rasterize`.

    Args:
        radius_px: how far from the outline it is soft, up to 1024.
        mode: "outline" is a smooth step in the distance to the outline of all faces together. It is
            1/2 on that, and does not depend on how the shape is cut into faces. "product" is that
            of SoftRas and PyTorch3D, `1 - prod(1 - sigmoid(-dist2 / sigma))`, over all faces within
            the radius.
        sigma: for "product", in square pixels. By default a face adds 0.0001 at the radius.
    """
    if mode not in ("outline", "product"):
        raise ValueError(f"mode must be 'outline' or 'product', not {mode!r}")
    if mode == "outline" and sigma is not None:
        raise ValueError("sigma belongs to mode='product'")
    options: tuple[float, ...] = (*canvas_options(size, window, None)[:-1], radius_px)
    if mode == "product":
        options += (radius_px**2 / math.log(9999) if sigma is None else sigma,)
    operation = OPERATIONS[f"{mode}_silhouette"]
    inputs, wanted = (clip, faces, offsets), operation.mask("alpha")
    return operation(inputs, wanted, options, None, None, controls, first_output)
