"""Wavefront material libraries."""

import posixpath
import re
from dataclasses import replace
from typing import Any

import numpy as np

from .._arrays import NumpyArray
from ..render.materials import Material
from ..render.parameters import Attribute, Parameter, Texture
from .parsing import UnsupportedError, decoded, lines_of, numbers
from .resources import Folder, decode_image
from .scene_parts import UvSets, product

_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_OPTION = re.compile(rf"-([a-zA-Z]+)((?:\s+{_NUMBER}(?=\s)){{1,3}}|\s+\S+)\s+")


def local_name(name: str) -> str:
    """Exporters often write a full path on their own machine. Only its last part can be here."""
    name = name.strip('"').replace("\\", "/")
    return posixpath.basename(name) if re.match(r"/|[A-Za-z]:/(?!/)", name) else name


class Library:
    """Textures are opened only for the materials that are asked for."""

    def __init__(self, folder: Folder, has_colors: bool, model_size: float) -> None:
        self._folder, self._model_size, self.uv_sets = folder, model_size, UvSets()
        self._by_vertex = Attribute("color") if has_colors else None
        self._images: dict[str, NumpyArray] = {}
        #: By name: each statement's text, and under "" the folder of its file.
        self.entries: dict[str, dict[str, str]] = {}

    def add_file(self, name: str) -> None:
        """Of two materials with one name, the first counts."""
        text = decoded(self._folder.read(name, "material library"))
        if "\0" in text.rstrip("\0"):
            raise ValueError(f"{name} is not UTF-8 or ASCII text")
        entry: dict[str, str] = {}
        for line in lines_of(text):
            key, rest = (*line.split(None, 1), "")[:2]
            if key.lower() == "newmtl":
                entry = {"": posixpath.dirname(name)}
                self.entries.setdefault(rest, entry)
            else:
                entry[key.lower()] = re.sub(r"(^|\s)#(\s.*|$)", "", rest).strip()

    def material(self, name: str) -> Material:
        """Metallic and rough if it has Pr or Pm, and otherwise classic."""
        entry = self.entries[name]
        color = product(*self._factors(entry, "kd", 0.8), self._by_vertex)
        common = {"emission": product(*self._factors(entry, "ke", 0.0)), "two_sided": True}
        common |= self._relief(entry) | {"opacity": self._opacity(entry)}
        if entry.keys() & {"pr", "pm", "map_pr", "map_pm"}:
            metallic = product(*self._factors(entry, "pm", 0.0, "r"))
            roughness = product(*self._factors(entry, "pr", 0.5, "r"))
            return Material.metallic_roughness(color, metallic, roughness, **common)
        is_matte = entry.get("illum") in ("0", "1")
        specular = 0.0 if is_matte else product(*self._factors(entry, "ks", 0.0))
        exponent = product(max(_value(entry, "ns", 32.0, 1), 0.0))
        return Material.classic(color, specular, exponent, **common)

    def _factors(
        self, entry: dict[str, str], key: str, default: float, channels: str = "rgb"
    ) -> tuple[Any, Texture | None]:
        """Beside a map, a missing or zero constant means 1, as exporters intend."""
        texture = self._texture(entry, f"map_{key}", channels, srgb=channels == "rgb")[0]
        constant = _value(entry, key, 1.0 if texture else default, len(channels))
        return 1.0 if texture and not np.any(constant) else constant, texture

    def _opacity(self, entry: dict[str, str]) -> Parameter:
        entry = entry | ({"d": entry["d"].replace("-halo", "")} if "d" in entry else {})
        constant = _value(entry, "d", 1.0, 1) if "d" in entry else 1 - _value(entry, "tr", 0.0, 1)
        texture = self._texture(entry, "map_d", "r")[0]
        if texture and texture.image.shape[2] == 4:
            texture = replace(texture, channels="a")
        return product(constant, texture)

    def _relief(self, entry: dict[str, str]) -> dict[str, Any]:
        """Exporters put normal maps under `bump` too. Heights are told by being gray."""
        relief: dict[str, Any] = {}
        for key in ("bump", "map_bump", "map_kn", "norm"):
            texture, strength = self._texture(entry, key, "rgb")
            if texture and "bump" in key and (texture.image[..., 0] == texture.image[..., 2]).all():
                relief["bump_map"] = replace(texture, channels="r")
                relief["bump_strength"] = product(strength * self._model_size / 100)
            elif texture:
                relief.update(normal_map=texture, normal_strength=product(strength))
        return relief

    def _texture(
        self, entry: dict[str, str], key: str, channels: str, srgb: bool = False
    ) -> tuple[Texture | None, float]:
        """The map and its multiplier `-bm`."""
        text, options, at = entry.get(key, ""), {}, 0
        while found := _OPTION.match(text, at):
            options[found[1].lower()], at = found[2].strip(), found.end()
        if text[at:] in ("", "."):
            return None, 1.0
        name = local_name(text[at:])
        name = name if ":" in name else posixpath.join(entry[""], name)
        if name not in self._images:
            self._images[name] = decode_image(self._folder.read(name, "texture"), repr(name))
        x, y = (*numbers(options.get("s", "1")), 1)[:2]
        u, v = (*numbers(options.get("o", "0")), 0)[:2]
        uv = self.uv_sets.name(0, (x, 0, u, 0, y, 1 - y - v))  # the file's v grows upward
        wrap: Any = "clamp" if options.get("clamp", "").lower() == "on" else "repeat"
        sampling = {"srgb": srgb, "channels": channels, "wrap_u": wrap, "wrap_v": wrap}
        return Texture(self._images[name], uv, **sampling), _value(options, "bm", 1.0, 1)


def _value(entry: dict[str, str], key: str, default: float, count: int) -> Any:
    """One number, or with a `count` of 3 maybe a color."""
    if key not in entry:
        return default
    text = entry[key].partition("#")[0]
    if re.match("spectral|xyz", text, re.IGNORECASE):
        raise UnsupportedError(f"a material's color is not RGB: {text[:80]!r}")
    values = numbers(text)
    if len(values) not in (1, 3, 4):
        raise ValueError(f"a material's {key} must be one number or three, not {text[:80]!r}")
    return values[0] if count == 1 or len(values) == 1 else tuple(values[:3])
