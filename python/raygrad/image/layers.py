"""Alpha."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from .._arrays import Array, layout_of, place_of
from .._boundary import traceable
from .._operation import OPERATIONS, first_output
from ..streaming import Controls
from .pixels import PREMULTIPLY, UNPREMULTIPLY, as_real, graded

if TYPE_CHECKING:
    from typing_extensions import Unpack

_OVER = OPERATIONS["composite_over"]


@traceable
def premultiply(image: Array, **controls: Unpack[Controls]) -> Array:
    """Colors times their alpha."""
    return graded(image, controls, PREMULTIPLY)


@traceable
def unpremultiply(image: Array, **controls: Unpack[Controls]) -> Array:
    """Colors over their alpha. Where that is 0, they and their derivatives are 0."""
    return graded(image, controls, UNPREMULTIPLY)


@traceable
def apply_mask(
    image: Array,
    mask: Array | None = None,
    opacity: Array | None = None,
    **controls: Unpack[Controls],
) -> Array:
    """All channels of [..., C] times `mask * opacity`; each is [...] or a number."""
    if isinstance(mask, np.ndarray) and mask.dtype == bool:
        mask = mask.astype(np.float32)
    inputs = (as_real(image), None, as_real(mask, "mask"), opacity)
    return _OVER(inputs, 0, (), None, None, controls, first_output)


def _for_each_image(layer: Array, other: Array) -> Array:
    own, full = (tuple(layout_of(image, "a layer").shape) for image in (layer, other))
    if 2 < len(own) < len(full) and own[:-1] == full[-len(own) : -1] and not place_of(layer, ""):
        return np.broadcast_to(layer, full[:-1] + own[-1:])
    return layer


@traceable
def composite(background: Array, *layers: Array) -> Array:
    """Lays premultiplied images over each other, from the bottom to the top.

    Layers have alpha. The background may lack it, and the result then does too. Each may be one
    color, and one NumPy image may serve a whole batch.
    """
    result = as_real(background, "background")
    for layer in layers:
        top = _for_each_image(as_real(layer, "a layer"), result)
        (result,) = _OVER((top, _for_each_image(result, top)))
    return result
