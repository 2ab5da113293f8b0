"""The XML of flam3 and Apophysis."""

from __future__ import annotations

import math
import re
import reprlib
from typing import Any
from xml.etree import ElementTree

import numpy as np

from .documents import IDENTITY, Flame2D, Xform
from .fields import array, number, whole
from .ifsjson import Warn
from .pictures import size_of
from .presets import EMBERS, gradient
from .systems import MOST_ITERATORS, refuse_unknown
from .transforms import variations

_FLAME_NUMBERS = ("rotate", "quality", "brightness", "gamma", "gamma_threshold", "vibrancy")
#: Of an xform, and without effect on a still picture of a flat flame.
_KEPT = ("name", "animate", "var_color", "flatten", "motion_frequency", "motion_function")
_CAMERA_IN_SPACE = ("cam_pitch", "cam_yaw", "cam_dof")
_COLORS = 256


class _Element:
    """Hands out each attribute once."""

    def __init__(self, element: ElementTree.Element, name: str) -> None:
        self.rest, self.name = dict(element.attrib), name

    def numbers(self, key: str, default: Any, count: int = -1, least: float = -1e30) -> list[float]:
        if key not in self.rest and default is None:
            raise ValueError(f"{self.name}: {key} is missing")
        if key not in self.rest:
            return list(default)
        text = self.rest.pop(key)
        try:
            values: Any = list(map(float, text.split()))
        except ValueError:
            values = text
        return list(array(values, f"{self.name}: {key}", (count,), least).tolist())

    def number(self, key: str, default: float | None, least: float = -1e30) -> float:
        return self.numbers(key, None if default is None else [default], 1, least)[0]


def _is_zero(text: str) -> bool:
    return bool(re.fullmatch(r"[-+0. ]*([eE][-+]?\d+)?", text))


def _xform(item: _Element, is_final: bool, unknown: set[str]) -> Xform:
    speed = (1 - item.number("symmetry", 0)) / 2
    xform = Xform(
        {},
        tuple(item.numbers("coefs", IDENTITY, 6)),
        post=tuple(item.numbers("post", IDENTITY, 6)),
        weight=item.number("weight", 1 if is_final else None, 0),
        color_index=item.numbers("color", [0.0])[0],
        color_speed=item.number("color_speed", speed),
        opacity=item.number("opacity", 1, 0) * (item.rest.pop("plotmode", "").lower() != "off"),
        extra={key: item.rest.pop(key) for key in _KEPT if key in item.rest},
    )
    if not item.number("enabled", 1):
        xform.opacity *= not is_final
    parameters, keys = {key for v in variations().values() for key in v.defaults}, set(item.rest)
    for key in list(item.rest):
        name = "linear" if key == "linear3D" else key
        if name in variations():
            xform.variations[name] = xform.variations.get(name, 0) + item.number(key, 0)
        elif key in parameters:
            xform.parameters[key] = item.number(key, 0)
        elif not _is_zero(item.rest[key]):
            owners = (key[: bar.start()] for bar in re.finditer("_", key[:100]))
            if not any(owner in keys and owner not in variations() for owner in owners):
                unknown.add(key)
    return xform


def _symmetries(kind: int) -> list[Xform]:
    turns = [2 * math.pi * k / abs(kind) for k in range(1, abs(kind))]
    maps = [(math.cos(t), math.sin(t), -math.sin(t), math.cos(t), 0.0, 0.0) for t in turns]
    maps += [(-1.0, 0.0, 0.0, 1.0, 0.0, 0.0)] * (kind < 0)
    return [Xform(coefs=coefs, color_speed=0.0) for coefs in maps]


def _hex_colors(text: str, name: str, width: int) -> Any:
    digits = "".join(text.split())
    if not re.fullmatch("[0-9a-fA-F]+", digits) or len(digits) % (2 * width):
        raise ValueError(f"<{name}> must hold {2 * width} hexadecimal digits for each color")
    return np.frombuffer(bytes.fromhex(digits), np.uint8).reshape(-1, width)[:, -3:] / 255


def _palette(flame: ElementTree.Element, warn: Warn) -> Any:
    if (block := flame.find("palette")) is not None and (block.text or "").strip():
        width = {"RGB": 3, "RGBA": 4}.get(block.get("format", "RGB").upper())
        if not width:
            raise ValueError(
                f"<palette> has the unknown format {reprlib.repr(block.get('format'))}"
            )
        return _hex_colors(block.text or "", "palette", width)
    if (block := flame.find("colors")) is not None:
        return _hex_colors(block.get("data", ""), "colors", 4)
    if flame.find("color") is None:
        warn("its palette is only a number in flam3's own table, so it gets one of ours")
        return gradient(EMBERS, _COLORS)
    colors = np.zeros((_COLORS, 3))
    for item in (_Element(color, "<color>") for color in flame.findall("color")):
        index = whole(item.number("index", None), "<color>: index", 0, _COLORS - 1)
        key = "rgba" if "rgba" in item.rest else "rgb"
        colors[index] = item.numbers(key, None, len(key))[:3]
    return (colors / 255).clip(0, 1)


def _flame(element: ElementTree.Element, warn: Warn) -> Flame2D:
    items = [_Element(x, f"<xform> {k + 1}") for k, x in enumerate(element.findall("xform"))]
    if not 0 < len(items) < MOST_ITERATORS:
        raise ValueError(f"a flame must have 1 to {MOST_ITERATORS - 1} <xform>, not {len(items)}")
    unknown: set[str] = set()
    rows = [
        item.numbers("chaos", [], -1, 0) if item.rest.get("chaos", "0").strip() else []
        for item in items
    ]
    xforms, final = [_xform(item, False, unknown) for item in items], None
    for last in element.findall("finalxform"):
        if final:
            raise ValueError("a flame may have only one <finalxform>")
        last.attrib.pop("chaos", None)
        final = _xform(_Element(last, "<finalxform>"), True, unknown)
    refuse_unknown("variations", unknown)
    for symmetry in element.findall("symmetry"):
        kind, room = (
            _Element(symmetry, "<symmetry>").number("kind", 1),
            MOST_ITERATORS - 1 - len(xforms),
        )
        xforms += _symmetries(whole(kind, "<symmetry>: kind", -room, room))
    xaos = np.ones((len(xforms), len(xforms)))
    for k, row in enumerate(rows):
        xaos[k, : min(len(row), len(items))] = row[: len(items)]
    item, usual = _Element(element, "<flame>"), Flame2D([])
    item.rest.pop("palette", None)
    if tilts := [key for key in _CAMERA_IN_SPACE if not _is_zero(item.rest.get(key, ""))]:
        warn(f"it is drawn flat, without its {' and '.join(tilts)}")
    zoom = number(item.number("zoom", 0), "<flame>: zoom", -64, 64)
    numbers: dict[str, Any] = {key: item.number(key, getattr(usual, key)) for key in _FLAME_NUMBERS}
    background = np.array(item.numbers("background", (0, 0, 0), 3, 0))
    return Flame2D(
        xforms,
        final=final,
        title=item.rest.pop("name", ""),
        xaos=xaos if any(rows) else None,
        palette=_palette(element, warn),
        smooth_palette=item.rest.pop("palette_mode", "").lower() == "linear",
        size=size_of(item.numbers("size", (100, 100), 2)[::-1]),  # type: ignore[arg-type]
        center=tuple(item.numbers("center", (0, 0), 2)),
        scale=item.number("scale", 50) * 2**zoom,
        background=tuple((background / (255 if background.max() > 1 else 1)).clip(0, 1).tolist()),
        **numbers,
        extra=item.rest,
    )


def read(text: str, index: int, warn: Warn) -> Flame2D:
    try:  # within a root of ours, flames may follow one another, and no entity can be declared
        root = ElementTree.fromstring(f"<file>{re.sub(r'<[?]xml[^<>]*>', '', text)}</file>")
    except ElementTree.ParseError as error:
        cause = str(error).partition(", column")[0]  # which our root has shifted
        raise ValueError(f"not valid XML: {cause}") from None
    flames = [
        f for child in root for f in ([child] if child.tag == "flame" else child.findall("flame"))
    ]
    if not 0 <= index < len(flames):
        raise ValueError(f"it has {len(flames)} <flame>, and so none of index {index}")
    return _flame(flames[index], warn)


def _text(*values: Any) -> str:
    return " ".join(repr(float(value)).removesuffix(".0") for value in values)


def _add_xform(parent: ElementTree.Element, tag: str, xform: Xform) -> ElementTree.Element:
    numbers = {"weight": xform.weight} if tag == "xform" else {}
    numbers |= {"color": xform.color_index, "color_speed": xform.color_speed}
    numbers |= {"opacity": xform.opacity, **xform.variations, **xform.parameters}
    attributes = xform.extra | {key: _text(value) for key, value in numbers.items()}
    attributes |= {"coefs": _text(*xform.coefs), "post": _text(*xform.post)}
    return ElementTree.SubElement(parent, tag, attributes)


def written(flame: Flame2D) -> str:
    attributes = flame.extra | {
        "name": re.sub("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]", " ", flame.title),
        "size": _text(*flame.size[::-1]),
        "center": _text(*flame.center),
        "scale": _text(flame.scale),
        "background": _text(*flame.background),
        "palette_mode": "linear" if flame.smooth_palette else "step",
    }
    attributes |= {key: _text(number(getattr(flame, key), key)) for key in _FLAME_NUMBERS}
    root = ElementTree.Element("flame", attributes)
    for k, xform in enumerate(flame.xforms):
        element = _add_xform(root, "xform", xform)
        if flame.xaos is not None:
            element.set("chaos", _text(*flame.xaos[k]))
    if flame.final:
        _add_xform(root, "finalxform", flame.final)
    # The format has 256 colors. Each takes what the palette shows at its own place.
    colors, places = (
        np.array(flame.palette, float),
        np.arange(_COLORS) * len(flame.palette) / _COLORS,
    )
    places = places if flame.smooth_palette else np.floor(places)
    channels = [np.interp(places, np.arange(len(colors)), channel) for channel in colors.T]
    for k, color in enumerate(np.column_stack(channels)):
        ElementTree.SubElement(root, "color", index=str(k), rgb=_text(*np.round(color * 255, 6)))
    ElementTree.indent(root)
    return ElementTree.tostring(root, "unicode") + "\n"
