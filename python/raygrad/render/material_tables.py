"""Turns materials into the tables that the library reads: see raygrad/render.h."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping

import numpy as np

from .._arrays import INT32, Array, Dtype
from .atlases import AttributeAtlas, TexelAtlas, channels_of, layout_of_pyramid
from .graph_flat import FlatAttribute
from .graph_nodes import blaming
from .graph_rows import Memory
from .materials import KINDS, Material
from .number_table import NumberTable
from .parameters import WRAPS, Attribute, Parameter, Texture, factors_of

#: The first slot of each parameter, and how many it has.
SLOTS = {
    "albedo": (0, 3),
    "base_color": (0, 3),
    "specular": (3, 3),
    "f0": (3, 3),
    "metallic": (3, 1),
    "exponent": (6, 1),
    "roughness": (6, 1),
    "opacity": (7, 1),
    "emission": (8, 3),
    "normal_strength": (11, 1),
    "bump_strength": (12, 1),
    "normal_map": (14, 3),
    "bump_map": (17, 1),
}
_CUTOFF, _FACTOR_COLUMNS, _MOST_FACTORS = 13, 13, 16


def sources_of(parameters: Iterable[Parameter]) -> Iterator[Attribute | Texture]:
    for parameter in parameters:
        yield from (f for f in factors_of(parameter) if isinstance(f, Attribute | Texture))


def attribute_of(source: Attribute | Texture) -> str:
    return source.uv if isinstance(source, Texture) else source.name


def _channel_and_step(source: Attribute | Texture, available: int, count: int) -> tuple[int, int]:
    chosen = source.channels or ((0, 1, 2) if count == 3 <= available else (0,))
    if len(chosen) not in (1, count) or chosen[-1] >= available:
        raise ValueError(f"it takes {count} of {available} channels, which {chosen} are not")
    return chosen[0], len(chosen) > 1


class MaterialTables:
    """Each of `materials` has a row, and is keyed by what errors call it."""

    def __init__(
        self,
        materials: Mapping[str, Material],
        attributes: Mapping[str, FlatAttribute],
        precision: Dtype,
        memory: Memory,
    ) -> None:
        parameters = [material._parameters() for material in materials.values()]
        sources = list(sources_of(p for own in parameters for p in own.values()))
        names = dict.fromkeys(name for name in map(attribute_of, sources) if name in attributes)
        self.attributes = AttributeAtlas({n: attributes[n] for n in names}, precision, memory)
        self._atlas = TexelAtlas([s for s in sources if isinstance(s, Texture)], precision, memory)
        self.texels = self._atlas.texels

        initial = np.ones((len(materials), _CUTOFF + 1))
        initial[:, _CUTOFF] = [material.alpha_cutoff or 0 for material in materials.values()]
        self._constants = NumberTable(initial)
        factors: list[list[int]] = []
        traits = []
        for row, (label, material) in enumerate(materials.items()):
            first = len(factors)
            for name, parameter in parameters[row].items():
                with blaming(f"{name} of {label}"):
                    factors += self._add(row, name, parameter)
            if (count := len(factors) - first) > _MOST_FACTORS:
                raise ValueError(f"{label} makes {count} lookups; the limit is {_MOST_FACTORS}")
            flags = (
                material.two_sided,
                material.normal_map,
                material.flip_green,
                material.bump_map,
            )
            bits = sum(bool(flag) << k for k, flag in enumerate(flags))
            traits.append((list(KINDS).index(material.kind), bits, first, count))
        self.constants: Array = self._constants.as_array("materials", precision)
        self.traits = np.array(traits, INT32)
        self.factors = np.array(factors, INT32).reshape(-1, _FACTOR_COLUMNS)
        self.most_factors = max(own[-1] for own in traits)
        self.has_mips = any(isinstance(s, Texture) and s.mip_filter for s in sources)

    def _add(self, row: int, name: str, parameter: Parameter) -> Iterator[list[int]]:
        slot, count = SLOTS[name]
        for factor in factors_of(parameter):
            if isinstance(factor, Texture):
                place = [
                    *_channel_and_step(factor, channels_of(factor), count),
                    *self._sampler(factor),
                ]
                if name == "normal_map" and not place[1]:
                    raise ValueError("it needs three channels")
                for side in range(4 if name == "bump_map" else 1):
                    yield [slot + side, count, *place]
            elif not isinstance(factor, Attribute):
                self._constants.multiply(np.s_[row, slot : slot + count], factor, "it")
            elif available := self.attributes.channels.get(factor.name):
                place = [
                    *_channel_and_step(factor, available, count),
                    self.attributes.numbers[factor.name],
                ]
                yield [slot, count, *place, *[0] * 8]

    def _sampler(self, texture: Texture) -> list[int]:
        if self.attributes.channels.get(texture.uv, 0) < 2:
            raise ValueError(f"its texture needs two channels of {texture.uv!r}, which no mesh has")
        layout = layout_of_pyramid(texture)
        return [
            self.attributes.numbers[texture.uv],
            self._atlas.first_texel(texture),
            *layout.size,
            layout.levels,
            texture.filter == "bilinear",
            texture.mip_filter == "linear",
            WRAPS.index(texture.wrap_u),
            WRAPS.index(texture.wrap_v),
        ]
