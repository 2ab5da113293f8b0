"""Colors and images [..., H, W, C]. All is differentiable.

Working colors are linear Rec. 709, premultiplied and unclamped. Of two or four channels, the last
is alpha. NumPy arrays of unsigned integers stand for 0 to 1.
"""

from .colors import (
    color_matrix,
    convert_color,
    expose,
    srgb_decode,
    srgb_encode,
    tone_map,
    transform_color,
)
from .filters import blur, downsample, resize, warp
from .layers import apply_mask, composite, premultiply, unpremultiply

__all__ = [
    "apply_mask",
    "blur",
    "color_matrix",
    "composite",
    "convert_color",
    "downsample",
    "expose",
    "premultiply",
    "resize",
    "srgb_decode",
    "srgb_encode",
    "tone_map",
    "transform_color",
    "unpremultiply",
    "warp",
]
