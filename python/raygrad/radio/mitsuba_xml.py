"""Mitsuba's scene format: its elements, parameters and transforms."""

import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NoReturn
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

import numpy as np

from .._arrays import NumpyArray
from ..animate import rodrigues

_LONGEST_VALUE = 4096


def _refuse_entity(name: str, *_: object) -> NoReturn:
    raise ValueError(f"it declares the XML entity {name!r}, and entities are not expanded")


def _parse(path: Path, name: str = "it") -> Element:
    """Names of elements and attributes come in lower case."""
    builder, parser = TreeBuilder(), expat.ParserCreate()

    def start(tag: str, attributes: dict[str, str]) -> None:
        builder.start(tag.lower(), {name.lower(): value for name, value in attributes.items()})

    parser.StartElementHandler = start
    parser.EndElementHandler = lambda tag: builder.end(tag.lower())
    parser.EntityDeclHandler = _refuse_entity
    try:
        parser.Parse(path.read_bytes(), True)
    except (expat.ExpatError, LookupError) as error:
        raise ValueError(f"{name} is malformed XML: {error}") from None
    root = builder.close()
    if root.tag != "scene":
        raise ValueError(f"{name} holds <{root.tag}>, not <scene>")
    return root


def file_in(folder: Path, name: str, what: str) -> Path:
    path = folder / name.strip().replace("\\", "/")
    if not path.is_file():
        raise FileNotFoundError(f"{what} needs the file {path}, which is missing")
    return path


def elements_of(path: Path) -> Iterator[Element]:
    """The scene's children and those of the files that it includes, with `$defaults` filled in."""
    defaults: dict[str, str] = {}
    seen, waiting = {path.resolve()}, list(_parse(path))[::-1]
    while waiting:
        element = waiting.pop()
        if defaults:
            _fill_in(element, defaults)
        if element.tag == "default":
            defaults.setdefault(element.get("name", ""), element.get("value", ""))
        elif element.tag == "include":
            other = file_in(path.parent, element.get("filename", ""), f"{path}: <include>")
            if other.resolve() in seen:
                raise ValueError(f"it includes {other} more than once")
            seen.add(other.resolve())
            waiting += list(_parse(other, str(other)))[::-1]
        else:
            yield element


def _fill_in(element: Element, defaults: dict[str, str]) -> None:
    for inner in element.iter():
        for key, text in inner.items():
            pieces = re.split(r"\$(\w+)", text)
            pieces[1::2] = [defaults.get(name, f"${name}") for name in pieces[1::2]]
            if len(pieces) > 1 and sum(map(len, pieces)) > _LONGEST_VALUE:
                raise ValueError(f"the {key} of a <{inner.tag}> expands past 4,096 characters")
            inner.set(key, "".join(pieces))


def word(element: Element, attribute: str) -> str:
    return element.get(attribute, "").strip().lower()


def parameters(element: Element) -> dict[str, str]:
    return {
        word(child, "name"): child.attrib["value"] for child in element if "value" in child.attrib
    }


def numbers_in(text: str, what: str, *counts: int) -> list[float]:
    try:
        values = [float(item) for item in text.replace(",", " ").split()]
    except ValueError:
        values = []
    if len(values) not in counts:
        amount = " or ".join(map(str, counts))
        raise ValueError(f"{what} must be {amount} number(s), not {text[:80]!r}")
    return values


def _vector(step: Element, absent: float) -> NumpyArray:
    if "value" in step.attrib:
        return np.broadcast_to(numbers_in(step.attrib["value"], f"<{step.tag}>", 1, 3), 3)
    return np.ravel([numbers_in(step.get(k, str(absent)), f"<{step.tag}> {k}", 1) for k in "xyz"])


@np.errstate(all="ignore")  # a mesh refuses a transform that is not finite
def transform_of(element: Element) -> NumpyArray | None:
    """The [4, 4] product of the steps of its <transform>; the first is applied first."""
    total = None
    for step in (step for child in element if child.tag == "transform" for step in child):
        matrix = np.eye(4)
        if step.tag == "translate":
            matrix[:3, 3] = _vector(step, 0)
        elif step.tag == "scale":
            matrix[:3, :3] = np.diag(_vector(step, 1))
        elif step.tag == "rotate":
            axis, (angle,) = _vector(step, 0), numbers_in(step.get("angle", ""), "angle", 1)
            if not (np.isfinite([*axis, angle]).all() and axis.any()):
                raise ValueError("<rotate> needs an axis and a finite angle")
            matrix[:3, :3] = rodrigues(axis / math.hypot(*axis) * np.radians(angle))
        elif step.tag == "matrix":
            values = numbers_in(step.get("value", ""), "<matrix>", 9, 16)
            size = 3 if len(values) == 9 else 4
            matrix[:size, :size] = np.reshape(values, (size, size))
        else:
            raise ValueError(f"<{step.tag}> is none of translate, rotate, scale and matrix")
        total = matrix if total is None else matrix @ total
    return total
