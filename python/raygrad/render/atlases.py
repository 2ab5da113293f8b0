"""Joins the textures and the attributes that materials read, each into one array."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from .._arrays import INT32, Array, Dtype, NumpyArray, convert, reshaped, shape_of
from .._operation import OPERATIONS
from .graph_flat import FlatAttribute
from .graph_rows import Memory, Stack, is_still
from .number_table import chosen_channels
from .parameters import Texture
from .textures import TexturePyramid


def channels_of(texture: Texture) -> int:
    return (*shape_of(texture.image), 1)[2]


def layout_of_pyramid(texture: Texture) -> TexturePyramid:
    height, width = map(int, shape_of(texture.image)[:2])
    levels = max(height, width).bit_length() if texture.mip_filter else 1
    return TexturePyramid(None, (height, width), levels)


class TexelAtlas:
    """The mip levels of textures. Those of NumPy images are worked out once."""

    def __init__(self, textures: Sequence[Texture], precision: Dtype, memory: Memory) -> None:
        self._precision, self._width = precision, max(map(channels_of, textures), default=1)
        distinct = {self._key(texture): texture for texture in textures}
        still = [t for t in distinct.values() if is_still(t.image)]
        live = [t for t in distinct.values() if not is_still(t.image)]
        self._starts, end = {}, 0
        for texture in still + live:
            self._starts[self._key(texture)] = end
            end += layout_of_pyramid(texture).level_offsets[-1]
        if end >= 2**31:
            raise ValueError(f"the textures have {end} texels in all; the limit is 2^31 - 1")

        def joined() -> NumpyArray:
            return np.concatenate([convert(self._texels(t), precision, "") for t in still])

        key = ([self._key(t) for t in still], self._width, precision)
        parts = [memory.recall("texels", key, joined, [t.image for t in still])] if still else []
        parts += [self._texels(texture) for texture in live]
        stack = Stack("textures", parts, self._width, precision, Memory())
        self.texels: Array | None = stack.as_input() if parts else None

    @staticmethod
    def _key(texture: Texture) -> tuple[int, bool, bool]:
        return id(texture.image), bool(texture.srgb), bool(texture.mip_filter)

    def first_texel(self, texture: Texture) -> int:
        return self._starts[self._key(texture)]

    def _texels(self, texture: Texture) -> Array:
        layout, channels, image = layout_of_pyramid(texture), channels_of(texture), texture.image
        if len(shape_of(image)) == 2:
            image = reshaped(image, *layout.size, 1)
        if texture.srgb:
            options = (False, channels % 2 == 0)
            (image,) = OPERATIONS["convert_srgb"]((image,), 0, options, None, self._precision)
        pyramid = OPERATIONS["texture_pyramid"]
        (texels,) = pyramid((image,), 0, (layout.levels,), None, self._precision)
        return chosen_channels(texels, 0, self._width, self._precision)


class AttributeAtlas:
    """`values` [A, D], and for each attribute the [F, 3] rows of its corners."""

    def __init__(
        self, attributes: Mapping[str, FlatAttribute], precision: Dtype, memory: Memory
    ) -> None:
        self.numbers = {name: number for number, name in enumerate(attributes)}
        self.channels = {name: shape_of(own.values)[1] for name, own in attributes.items()}
        self.values: Array | None = None
        self.index: Array | None = None
        if not attributes:
            return
        width = max(self.channels.values())
        if width > 4:
            widest = max(self.channels, key=self.channels.__getitem__)
            raise ValueError(f"a material reads up to 4 channels, but {widest!r} has {width}")

        def widened(name: str) -> Array:
            values = attributes[name].values
            return memory.recall(
                f"widened {name}",
                width,
                lambda: chosen_channels(values, 0, width, precision),
                [values],
            )

        stack = Stack("attributes", list(map(widened, attributes)), width, precision, memory)
        indices = [own.index for own in attributes.values()]

        def shifted() -> NumpyArray:
            pairs = zip(indices, stack.starts, strict=True)
            return np.array([np.where(own < 0, -1, own + start) for own, start in pairs], INT32)

        self.values = stack.as_input()
        self.index = memory.recall("attribute rows", stack.starts, shifted, indices)
