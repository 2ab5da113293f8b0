"""Looks up textures and cube maps, with mip levels."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import accumulate
from typing import TYPE_CHECKING, Literal, TypeAlias

from .._arrays import Array, layout_of
from .._boundary import traceable
from .._operation import OPERATIONS, first_output
from .._record import Record
from ..streaming import Controls

if TYPE_CHECKING:
    from typing_extensions import Unpack

Wrap: TypeAlias = Literal["repeat", "clamp", "mirror", "border"]

_PYRAMID, _TEXTURE = OPERATIONS["texture_pyramid"], OPERATIONS["texture"]
_WRAPS = ("repeat", "clamp", "mirror", "border")


@dataclass(eq=False, slots=True)
class TexturePyramid(Record):
    """A texture and its smaller copies."""

    texels: Array  #: [..., T, C]: the levels one after another, each by rows
    size: tuple[int, int]  #: the height and width of level 0
    levels: int

    _continuous = ("texels",)
    _settings = ("size", "levels")

    @property
    def level_sizes(self) -> tuple[tuple[int, int], ...]:
        """The height and width of each level."""
        height, width = self.size
        return tuple((max(height >> k, 1), max(width >> k, 1)) for k in range(self.levels))

    @property
    def level_offsets(self) -> tuple[int, ...]:
        """Where each level begins in `texels`, and then T."""
        return (0, *accumulate(height * width for height, width in self.level_sizes))


def _choice(value: str, choices: tuple[str, ...], name: str) -> int:
    if value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")
    return choices.index(value)


@traceable
def texture_pyramid(
    image: Array, levels: int | None = None, **controls: Unpack[Controls]
) -> TexturePyramid:
    """The mip levels of `image` [..., H, W, C], down to one texel unless `levels` is given.

    Each halves the sides, rounding down, and keeps the mean. Differentiable in the image.
    """
    if levels == 0:
        raise ValueError("levels must be at least 1, or None for all")

    def pyramid(texels: Array) -> TexturePyramid:
        height, width = map(int, layout_of(image, "image").shape[-3:-1])
        count = int(levels or max(height, width).bit_length())
        return TexturePyramid(texels, (height, width), count)

    return _PYRAMID((image,), 0, (levels or 0,), None, None, controls, pyramid)


@traceable
def texture(
    texels: Array | TexturePyramid,
    uv: Array,
    derivatives: Array | None = None,
    *,
    lod: Array | None = None,
    bias: float = 0.0,
    filter: Literal["nearest", "bilinear"] = "bilinear",
    mip_filter: Literal["nearest", "linear"] = "linear",
    wrap: Wrap | tuple[Wrap, Wrap] = "repeat",
    border: Array | None = None,
    active: Array | None = None,
    **controls: Unpack[Controls],
) -> Array:
    """[..., C] values of a texture, differentiable in all its real arrays.

    Args:
        texels: an image [H, W, C], a cube map [6, H, H, C], or the pyramid of either. With a
            further first dimension, each image of a batch of `uv` has its own.
        uv: [..., 2], with (0, 0) at the top left corner; for a cube map, directions [..., 3].
        derivatives: [..., 2, 2] or [..., 2, 3]: the change of `uv` for a step right, and down,
            as `interpolate` gives it. It chooses the level.
        lod: [...] or a number: the level, instead of derivatives. With neither it is 0.
        bias: is added to the level that either of those gives.
        wrap: for both coordinates, or a pair for u and v.
        border: [C], the value outside where the wrap is "border"; zeros by default.
        active: [...] flags. Other rows give 0 and cost almost nothing.
    """
    wraps = (wrap, wrap) if isinstance(wrap, str) else wrap
    if len(wraps) != 2:
        raise ValueError(f"wrap must be a name or a pair of names, not {wrap!r}")
    layout = (0, 0, 0)
    if isinstance(texels, TexturePyramid):
        layout, texels = (*texels.size, texels.levels), texels.texels
    options = (
        *layout,
        _choice(filter, ("nearest", "bilinear"), "filter"),
        _choice(mip_filter, ("nearest", "linear"), "mip_filter"),
        _choice(wraps[0], _WRAPS, "wrap"),
        _choice(wraps[1], _WRAPS, "wrap"),
        bias,
    )
    inputs = (uv, texels, active, derivatives, lod, border)
    return _TEXTURE(inputs, 0, options, None, None, controls, first_output)
