"""The materials and textures of a glTF file."""

import math
from dataclasses import replace
from typing import Any

from .._arrays import NumpyArray
from ..render.materials import Material
from ..render.parameters import Attribute, Parameter, Texture
from .gltf_document import Document, numbers_in
from .parsing import UnsupportedError
from .resources import decode_image
from .scene_parts import UvSets, product

_WRAPS: dict[int, Any] = {10497: "repeat", 33071: "clamp", 33648: "mirror"}
_NEAREST = 9728
_MIP_FILTERS: dict[int, Any] = {9728: None, 9729: None, 9984: "nearest", 9985: "nearest"}

Entry = dict[str, Any]


def _number(entry: Entry, name: str, default: float) -> float:
    return float(entry.get(name, default))


def _color(entry: Entry, name: str, default: list[float]) -> tuple[float, ...]:
    return tuple(numbers_in(entry, name, default).tolist())


class Materials:
    """Decodes each image once."""

    def __init__(self, document: Document) -> None:
        self._document, self.uv_sets = document, UvSets()
        self._images: dict[int, NumpyArray] = {}

    def read(self, entry: Entry, attributes: set[str]) -> Material:
        """For meshes that have these attributes among them."""
        extensions = entry.get("extensions", {})
        glossy = extensions.get("KHR_materials_pbrSpecularGlossiness")
        pbr, base = (
            (glossy, "diffuse") if glossy else (entry.get("pbrMetallicRoughness", {}), "baseColor")
        )
        *rgb, alpha = _color(pbr, f"{base}Factor", [1, 1, 1, 1])
        colors = self._texture(pbr.get(f"{base}Texture"), "rgb", srgb=True)
        color = product(tuple(rgb), colors, Attribute("color") if "color" in attributes else None)
        common = self._common(entry)
        if entry.get("alphaMode", "OPAQUE") != "OPAQUE":
            by_vertex = Attribute("alpha") if "alpha" in attributes else None
            common["opacity"] = product(alpha, _alpha_of(colors), by_vertex)
        if entry.get("alphaMode") == "MASK":
            common["alpha_cutoff"] = _number(entry, "alphaCutoff", 0.5)

        if "KHR_materials_unlit" in extensions:
            return Material.classic(0.0, **common | {"emission": color})
        if glossy:
            return Material.principled(color, *self._roughness_and_f0(glossy), **common)
        packed = pbr.get("metallicRoughnessTexture")
        metallic = product(_number(pbr, "metallicFactor", 1), self._texture(packed, "b"))
        roughness = product(_number(pbr, "roughnessFactor", 1), self._texture(packed, "g"))
        return Material.metallic_roughness(color, metallic, roughness, **common)

    def _common(self, entry: Entry) -> Entry:
        boost = entry.get("extensions", {}).get("KHR_materials_emissive_strength", {})
        strength = _number(boost, "emissiveStrength", 1)
        glow = tuple(strength * c for c in _color(entry, "emissiveFactor", [0, 0, 0]))
        common = {"two_sided": bool(entry.get("doubleSided"))}
        more: Entry = {}
        if any(glow):
            glows = self._texture(entry.get("emissiveTexture"), "rgb", srgb=True)
            more["emission"] = product(glow, glows)
        if normals := entry.get("normalTexture"):
            more["normal_map"] = self._texture(normals, "rgb")
            more["normal_strength"] = product(_number(normals, "scale", 1))
        return common | more

    def _roughness_and_f0(self, glossy: Entry) -> tuple[Parameter, Parameter]:
        packed = self._texture(glossy.get("specularGlossinessTexture"), "rgb", srgb=True)
        f0 = product(_color(glossy, "specularFactor", [1, 1, 1]), packed)
        gloss, varying = _number(glossy, "glossinessFactor", 1), _alpha_of(packed)
        if varying is None:
            return product(1 - gloss), f0
        return replace(varying, image=1 - gloss * varying.image[..., 3:], channels=0), f0

    def _texture(self, use: Entry | None, channels: str, srgb: bool = False) -> Texture | None:
        if use is None:
            return None
        entry = self._document.item("textures", use["index"])
        source = entry.get("extensions", {}).get("EXT_texture_webp", entry).get("source")
        if source is None:
            raise UnsupportedError(
                f"texture {use['index']} has no plain image; it may be compressed"
            )
        if source not in self._images:
            self._images[source] = decode_image(*self._document.image(source))
        sampler = self._document.item("samplers", entry["sampler"]) if "sampler" in entry else {}
        return Texture(
            self._images[source],
            self._uv_of(use),
            srgb=srgb,
            channels=channels,
            filter="nearest" if sampler.get("magFilter") == _NEAREST else "bilinear",
            mip_filter=_MIP_FILTERS.get(sampler.get("minFilter", 0), "linear"),
            wrap_u=_WRAPS[sampler.get("wrapS", 10497)],
            wrap_v=_WRAPS[sampler.get("wrapT", 10497)],
        )

    def _uv_of(self, use: Entry) -> str:
        moved = use.get("extensions", {}).get("KHR_texture_transform", {})
        (u, v), (x, y) = _color(moved, "offset", [0, 0]), _color(moved, "scale", [1, 1])
        cosine, sine = (f(_number(moved, "rotation", 0)) for f in (math.cos, math.sin))
        matrix = (x * cosine, y * sine, u, -x * sine, y * cosine, v)
        return self.uv_sets.name(int(moved.get("texCoord", use.get("texCoord", 0))), matrix)


def _alpha_of(texture: Texture | None) -> Texture | None:
    if texture is None or texture.image.shape[2] < 4:
        return None
    return replace(texture, channels="a", srgb=False)
