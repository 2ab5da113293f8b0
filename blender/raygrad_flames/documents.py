"""Moves values between a flame and an object's settings."""

import bpy
import numpy as np

import raygrad as rg

_FIELDS = ("weight", "color_index", "color_speed", "opacity", "mix", "add")
_AFFINE_PARTS = ("x axis", "y axis", "offset")


def load(source):
    """The document that settings, or an import, name."""
    if source.preset:
        return rg.flame.preset(source.preset)
    plugins = bpy.path.abspath(source.plugins) if source.plugins else ()
    return rg.flame.load(bpy.path.abspath(source.path), plugins=plugins, index=source.index)


def _iterators(flame):
    return flame.iterators if isinstance(flame, rg.flame.Flame) else flame.xforms


def _transform(iterator):
    transform = iterator.transform
    return rg.flame.standard_transforms()[transform] if isinstance(transform, str) else transform


def _values(iterator):
    """Numbers by a key, which says where they go."""
    values = {
        f"field:{name}": getattr(iterator, name) for name in _FIELDS if hasattr(iterator, name)
    }
    parameters = iterator.parameters
    if isinstance(iterator, rg.flame.Iterator):
        parameters = {**_transform(iterator).defaults, **parameters}
    else:
        pairs = zip(_AFFINE_PARTS, np.reshape(iterator.coefs, (3, 2)), strict=True)
        values |= {f"affine:{name}": pair for name, pair in pairs}
        values |= {f"variations:{name}": value for name, value in iterator.variations.items()}
    values |= {f"parameters:{name}": value for name, value in parameters.items()}
    return {key: np.atleast_1d(value).astype(float) for key, value in values.items()}


def show(flame, settings):
    """Replaces the settings' iterators by the flame's."""
    settings.iterators.clear()
    for iterator in _iterators(flame):
        shown = settings.iterators.add()
        if isinstance(iterator, rg.flame.Iterator):
            shown.name = iterator.name or _transform(iterator).name
        else:
            shown.name = " + ".join(iterator.variations)
        for key, numbers in _values(iterator).items():
            entry = shown.entries.add()
            entry.key, entry.size = key, len(numbers)
            entry.name = key.partition(":")[2].replace("_", " ").capitalize()
            entry.numbers[: len(numbers)] = numbers.tolist()


def edited(settings):
    """The document with the settings' values. Those that are untouched keep their precision."""
    flame = load(settings)
    iterators = _iterators(flame)
    originals = list(map(_values, iterators))
    if [[entry.key for entry in shown.entries] for shown in settings.iterators] != list(
        map(list, originals)
    ):
        raise ValueError("the document's iterators have changed; press Reload")
    for iterator, original, shown in zip(iterators, originals, settings.iterators, strict=True):
        for entry in shown.entries:
            numbers = tuple(entry.numbers)[: entry.size]
            if (np.float32(original[entry.key]) != numbers).any():
                _change(iterator, *entry.key.split(":", 1), numbers)
    return flame


def _change(iterator, kind, name, numbers):
    if kind == "field":
        setattr(iterator, name, numbers[0])
    elif kind == "affine":
        first = 2 * _AFFINE_PARTS.index(name)
        iterator.coefs = (*iterator.coefs[:first], *numbers, *iterator.coefs[first + 2 :])
    else:
        getattr(iterator, kind)[name] = numbers if len(numbers) > 1 else numbers[0]
