"""IFSRenderer's documents. Keys that we do not use are kept, and written back."""

from __future__ import annotations

import json
import math
import reprlib
import unicodedata
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from .documents import PROJECTIONS, Flame, Iterator, Viewpoint
from .fields import array, number, whole
from .pictures import size_of
from .systems import MOST_ITERATORS, MOST_WARMUP, parameters_of, refuse_unknown, transform_of
from .transforms import Transform, standard_transforms

Warn = Callable[[str], None]

_ITERATOR_NUMBERS = {
    "BaseWeight": "weight",
    "StartWeight": "start_weight",
    "ColorIndex": "color_index",
    "ColorSpeed": "color_speed",
    "Opacity": "opacity",
    "Mix": "mix",
    "Add": "add",
}
_CAMERA_NUMBERS = {
    "FieldOfView": "field_of_view",
    "Aperture": "aperture",
    "FocusDistance": "focus_distance",
    "DepthOfField": "depth_of_field",
}
_CAMERA_VECTORS = {"Position": "position", "Orientation": "orientation", "ProjectionTilt": "tilt"}
_FLAME_NUMBERS = {
    "Entropy": "entropy",
    "Brightness": "brightness",
    "Gamma": "gamma",
    "GammaThreshold": "gamma_threshold",
    "Vibrancy": "vibrancy",
    "FogEffect": "fog",
}
_NOT_NEGATIVE = ("BaseWeight", "StartWeight", "Opacity", "Entropy")
_KINDS: dict[type, str] = {dict: "an object", list: "an array", str: "a string"}


class _Object:
    """Hands out each key once. What is left are the keys that we do not use."""

    def __init__(self, value: Any, name: str) -> None:
        if not isinstance(value, dict):
            raise ValueError(
                f"{name or 'the document'} must be an object, not {reprlib.repr(value)}"
            )
        self.rest = {key: item for key, item in value.items() if item is not None}
        self.prefix = f"{name}." if name else ""

    def take(self, key: str, kind: type, default: Any = None) -> Any:
        value = self.rest.pop(key, default)
        if value is None:
            raise ValueError(f"{self.prefix}{key} is missing")
        if not isinstance(value, kind):
            raise ValueError(
                f"{self.prefix}{key} must be {_KINDS[kind]}, not {reprlib.repr(value)}"
            )
        return value

    def child(self, key: str) -> _Object:
        return _Object(self.rest.pop(key, {}), self.prefix + key)

    def number(self, key: str, default: float = 0.0) -> float:
        least = 0 if key in _NOT_NEGATIVE else -1e30
        return number(self.rest.pop(key, default), self.prefix + key, least)

    def whole(self, key: str, most: int) -> int:
        return whole(self.rest.pop(key, 0), self.prefix + key, 0, most)

    def numbers(self, fields: Mapping[str, str]) -> dict[str, Any]:
        return {field: self.number(key) for key, field in fields.items() if key in self.rest}

    def vector(self, axes: str = "XYZ") -> tuple[float, ...]:
        return tuple(self.number(axis) for axis in axes)


def _reference(item: _Object) -> tuple[str, str]:
    reference = _Object(item.take("Transform", dict), f"{item.prefix}Transform")
    name, version = reference.take("Item1", str), reference.take("Item2", str, "")
    name = unicodedata.normalize("NFC", name)
    return ("Möbius Pow2", "1.0") if (name, version) == ("Möbius", "1.1") else (name, version)


def _iterator(item: _Object, transform: Transform) -> Iterator:
    reals, vectors = item.child("RealParams"), item.child("Vec3Params")
    parameters: dict[str, Any] = dict(transform.defaults)
    for key, default in transform.defaults.items():
        if not isinstance(default, tuple):
            parameters[key] = reals.number(key, default)
        elif key in vectors.rest:
            parameters[key] = vectors.child(key).vector()
    return Iterator(
        transform.name if standard_transforms().get(transform.name) is transform else transform,
        parameters,
        **item.numbers(_ITERATOR_NUMBERS),
        shaded=bool(item.whole("ShadingMode", 1)),
        name=item.take("Name", str, "") or None,
        extra=item.rest,
    )


def _iterators(document: _Object, plugins: list[Transform], warn: Warn) -> list[Iterator]:
    listed = document.take("Iterators", list)
    if not 0 < len(listed) <= MOST_ITERATORS:
        raise ValueError(f"Iterators must have 1 to {MOST_ITERATORS} entries, not {len(listed)}")
    items = [_Object(item, f"Iterators[{k}]") for k, item in enumerate(listed)]
    references, known = list(map(_reference, items)), [*standard_transforms().values(), *plugins]
    by_name, exact = {t.name: t for t in known}, {(t.name, t.version): t for t in known}
    unknown = (name for name, _ in references if name not in by_name)
    refuse_unknown("transforms", unknown, "; give their .ifstf files as plugins")
    for name, version in sorted(set(references) - exact.keys()):
        warn(f"it asks for version {version!r} of {name}, and gets {by_name[name].version}")
    iterators = [
        _iterator(item, exact.get(reference, by_name[reference[0]]))
        for item, reference in zip(items, references, strict=True)
    ]
    if not any(iterator.start_weight for iterator in iterators):
        raise ValueError("every StartWeight is 0, so no chain can start")
    return iterators


def _palette(palette: _Object) -> Any:
    if "Colors" in palette.rest or "KeyColors" not in palette.rest:
        listed = palette.take("Colors", list, [{"X": 1, "Y": 1, "Z": 1}] * 2)
        colors = [_Object(item, f"Palette.Colors[{k}]").vector() for k, item in enumerate(listed)]
        return array(colors, "Palette.Colors", (-1, 3)).clip(0, 1)
    keys = palette.child("KeyColors")
    try:
        rows = sorted((float(key), key) for key in keys.rest)
    except ValueError:
        raise ValueError("the keys of Palette.KeyColors must be numbers") from None
    rows_of_four = [(place, *keys.child(key).vector()) for place, key in rows]
    places, *channels = array(rows_of_four, "Palette.KeyColors", (-1, 4)).T
    even = np.linspace(0, 1, 1025)
    return np.column_stack([np.interp(even, places, channel) for channel in channels]).clip(0, 1)


def _integers(text: str) -> list[int]:
    words = [word.strip() for word in text.replace(";", ",").split(",")]
    return list(map(int, words)) if all(w.isdecimal() and len(w) < 9 for w in words) else []


def _background(text: str) -> tuple[float, ...]:
    channels = _integers(text)
    if not channels and text.strip().lower() in ("black", "transparent"):
        channels = [0, 0, 0]
    elif not channels:
        from PIL import ImageColor

        try:
            channels = list(ImageColor.getrgb(text.strip())[:3])
        except ValueError:
            channels = []
    if len(channels) not in (3, 4) or max(channels) > 255:
        raise ValueError(f"BackgroundColor must be a name or 'R, G, B', not {reprlib.repr(text)}")
    return tuple(channel / 255 for channel in channels[-3:])


def _camera(camera: _Object) -> Viewpoint:
    vectors: dict[str, Any] = {
        field: camera.child(key).vector("XYZW" if key == "Orientation" else "XYZ")
        for key, field in _CAMERA_VECTORS.items()
        if key in camera.rest
    }
    projection: Any = PROJECTIONS[camera.whole("Projection", 2)]
    return Viewpoint(**vectors, **camera.numbers(_CAMERA_NUMBERS), projection=projection)


def read(text: str, plugins: list[Transform], warn: Warn) -> Flame:
    try:
        document = _Object(json.loads(text), "")
    except RecursionError:
        raise ValueError("the JSON is nested too deeply") from None
    except json.JSONDecodeError as error:
        raise ValueError(f"not valid JSON: {error}") from None
    iterators = _iterators(document, plugins, warn)
    resolution = document.take("ImageResolution", str, "1920, 1080")
    if len(sides := _integers(resolution)) != 2 or not 0 < min(sides) <= max(sides) <= 32768:
        raise ValueError(
            f"ImageResolution must be like '1920, 1080', not {reprlib.repr(resolution)}"
        )
    palette, animation = document.child("Palette"), document.rest.get("Dopesheet")
    if isinstance(animation, dict) and animation.get("Channels"):
        warn("its animation is kept for saving, but not played")
    if document.rest.get("PostEffects"):
        warn("its PostEffects are kept for saving, but not applied")
    return Flame(
        iterators,
        title=document.take("Title", str, ""),
        xaos=array(document.take("xaos", list), "xaos", (len(iterators),) * 2, 0),
        palette=_palette(palette),
        size=(sides[1], sides[0]),
        quality=2 ** min(max(document.number("TargetIterationLevel", 15), 0), 64) - 1,
        background=_background(document.take("BackgroundColor", str, "Black")),
        warmup=document.whole("Warmup", MOST_WARMUP),
        camera=_camera(document.child("Camera")),
        **document.numbers(_FLAME_NUMBERS),
        extra=document.rest | {"Palette": palette.rest},
    )


def _vector(values: Any) -> dict[str, float]:
    return dict(zip("XYZW", map(float, values), strict=False))


def _numbers(source: object, fields: Mapping[str, str]) -> dict[str, float]:
    return {key: number(getattr(source, field), field) for key, field in fields.items()}


def _written_iterator(iterator: Iterator, identifier: int) -> dict[str, Any]:
    transform, values = transform_of(iterator), parameters_of(iterator, "an iterator").items()
    return iterator.extra | {
        "Id": identifier,
        "Name": iterator.name,
        "Transform": {"Item1": transform.name, "Item2": transform.version},
        "RealParams": {key: value for key, value in values if not isinstance(value, tuple)},
        "Vec3Params": {key: _vector(value) for key, value in values if isinstance(value, tuple)},
        **_numbers(iterator, _ITERATOR_NUMBERS),
        "ShadingMode": int(bool(iterator.shaded)),
    }


def _identifiers(iterators: list[Iterator]) -> list[int]:
    """Animations refer to those that were read. New iterators, and copies, get fresh ones."""
    given = [i.extra.get("Id") if isinstance(i.extra.get("Id"), int) else 0 for i in iterators]
    fresh = (k for k in range(1, 2 * len(given) + 1) if k not in given)
    return [i if i and i not in given[:k] else next(fresh) for k, i in enumerate(given)]


def written(flame: Flame) -> str:
    count, camera, (height, width) = len(flame.iterators), flame.camera, size_of(flame.size)
    colors = [_vector([*color, 1]) for color in flame.palette]
    document = flame.extra | {
        "Title": flame.title,
        "Iterators": list(map(_written_iterator, flame.iterators, _identifiers(flame.iterators))),
        "xaos": np.array(
            np.ones((count, count)) if flame.xaos is None else flame.xaos, float
        ).tolist(),
        **_numbers(flame, _FLAME_NUMBERS),
        "Warmup": int(flame.warmup),
        "Camera": {key: _vector(getattr(camera, field)) for key, field in _CAMERA_VECTORS.items()}
        | _numbers(camera, _CAMERA_NUMBERS)
        | {"Projection": PROJECTIONS.index(camera.projection)},
        "BackgroundColor": ", ".join(str(round(255 * float(c))) for c in flame.background),
        "ImageResolution": f"{width}, {height}",
        "Palette": {"Name": "", "Rotation": 0, **flame.extra.get("Palette", {}), "Colors": colors},
        "TargetIterationLevel": math.log2(1 + number(flame.quality, "quality", 0)),
    }
    if isinstance(nodes := document.get("Nodes"), list) and len(nodes) != count:
        del document["Nodes"]  # an editor's positions, which no longer match
    return json.dumps(document, separators=(",", ":"))
