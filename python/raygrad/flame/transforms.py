"""Transforms: the standard ones, plugins and callbacks. All but the last are plugin text."""

from __future__ import annotations

import ctypes
import math
import os
import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any, TypeAlias

from .. import _core
from .bytecode import assemble
from .graph import Graph, ProgramError, Term
from .language import Token, run, tokens_of
from .library import Value, real

Parameter: TypeAlias = float | tuple[float, ...]

MOST_PLUGIN_BYTES, _MOST_PARAMETERS, _MOST_CALLBACK_NUMBERS = 65536, 256, 16
_HEADER = re.compile(r"@(\w[\w -]*):(.*)")
_METADATA = ("Name", "Version", "Description", "Tags", "Reference", "Use")
_REGISTERED: list[object] = []  # C may call them at any time


@dataclass(frozen=True, eq=False)
class Transform:
    """A function of a point. `defaults` has a number, or three, for each of its parameters."""

    name: str
    version: str
    defaults: Mapping[str, Parameter]
    _tokens: tuple[Token, ...] = field(default=(), repr=False)
    _callback: int | None = field(default=None, repr=False)

    def __deepcopy__(self, _: object) -> Transform:
        return self

    def __reduce_ex__(self, protocol: Any) -> Any:
        if self._callback is not None:
            raise TypeError(f"{self.name} is a callback, which only this process knows")
        return super().__reduce_ex__(protocol)

    def _formula(
        self, g: Graph, names: Mapping[str, Value], values: Mapping[str, Any], result: str = "vec3"
    ) -> tuple[Term, ...]:
        given = {f"@{key}": real(*parts_of(values.get(key, v))) for key, v in self.defaults.items()}
        if self._callback is None:
            names = {**names, **given, "iter_depth": Value("int", (g.depth,))}
            return run(g, self._tokens, names, result).parts
        numbers = [part for value in given.values() for part in value.parts]
        called = g.make("callback", float(self._callback), float(len(numbers)), *numbers)
        return tuple(g.make("returned", called, float(axis)) for axis in range(3))


def parts_of(value: Any) -> tuple[Any, ...]:
    return value if isinstance(value, tuple) else (value,)


def _default(text: str, line: int) -> Parameter:
    try:
        numbers = tuple(map(float, text.partition(",")[0].split()))
    except ValueError:
        numbers = ()
    if len(numbers) not in (1, 3) or not all(map(math.isfinite, numbers)):
        raise ProgramError(f"line {line}: a parameter takes one number or three, not {text[:40]!r}")
    return numbers if len(numbers) == 3 else numbers[0]


def _parse(source: str) -> Transform:
    about: dict[str, str] = {}
    defaults: dict[str, Parameter] = {}
    lines = re.split(r"\r\n?|\n", source)
    for index, line in enumerate(lines):
        if header := _HEADER.fullmatch(line.strip()):
            key, value, lines[index] = header[1].strip(), header[2].strip(), ""
            if key in _METADATA:
                about.setdefault(key, unicodedata.normalize("NFC", value))
            elif key not in defaults:
                defaults[key] = _default(value, index + 1)
            if len(defaults) > _MOST_PARAMETERS:
                raise ProgramError(f"line {index + 1}: over {_MOST_PARAMETERS} parameters")
    for key in ("Name", "Version"):
        if not about.get(key):
            raise ProgramError(f"line 1: the header @{key}: is missing")
    return Transform(
        about["Name"], about["Version"], defaults, tokens_of("\n".join(lines), defaults)
    )


def plugin(source: str) -> Transform:
    """Compiles the text of an `.ifstf` file. A mistake is a ValueError that names its line."""
    if len(source) > MOST_PLUGIN_BYTES:
        raise ValueError(f"a plugin may have {MOST_PLUGIN_BYTES} bytes at most")
    transform, g = _parse(source.removeprefix("\ufeff")), Graph()
    results = transform._formula(g, {"p": real(*g.point)}, {})
    try:
        assemble(results)
    except ProgramError as error:
        raise ProgramError(f"line {transform._tokens[-1].line}: {error}") from None
    return transform


def load_plugin(path: str | os.PathLike[str]) -> Transform:
    """Compiles an `.ifstf` file."""
    with Path(path).open("rb") as file:
        data = file.read(MOST_PLUGIN_BYTES + 1)
    try:
        if len(data) > MOST_PLUGIN_BYTES:
            raise ValueError(f"a plugin may have {MOST_PLUGIN_BYTES} bytes at most")
        return plugin(data.decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise ValueError(f"{path}: line {line}: the text is not UTF-8") from None
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


def callback(
    name: str,
    function: Any,
    defaults: Mapping[str, float | Sequence[float]] | None = None,
    *,
    user: int = 0,
    version: str = "1.0",
) -> Transform:
    """A transform that calls C: an `rg_flame_callback`, as a ctypes function or an address.

    It gets the parameters' numbers in the order of `defaults`, and `user` as a pointer. It runs on
    the CPU only, and has no derivative.
    """
    own: dict[str, Any] = {
        key: tuple(map(float, v)) if isinstance(v, Sequence) else float(v)
        for key, v in (defaults or {}).items()
    }
    sizes = [len(v) if isinstance(v, tuple) else None for v in own.values()]
    if set(sizes) - {None, 3} or sum(size or 1 for size in sizes) > _MOST_CALLBACK_NUMBERS:
        raise ValueError(f"defaults must be numbers or triples, {_MOST_CALLBACK_NUMBERS} in all")
    if not isinstance(function, int | ctypes._CFuncPtr):  # type: ignore[attr-defined, unused-ignore]
        raise TypeError("function must be a ctypes function or an address")
    address = ctypes.cast(function, ctypes.c_void_p).value or 0
    number = _core.register_flame_callback(address, user)
    _REGISTERED.append(function)
    return Transform(name, version, own, _callback=number)


def _library(file_name: str) -> dict[str, Transform]:
    """What stands before the first @Name begins every body."""
    text = files(__package__ or "").joinpath(file_name).read_text("utf-8")
    prelude, *sources = text.split("@Name:")
    transforms = (_parse(f"{prelude}@Name:{source}\n@Version: 1.0") for source in sources)
    return {transform.name: transform for transform in transforms}


@cache
def standard_transforms() -> Mapping[str, Transform]:
    """The 46 transforms that every `.ifsjson` document may use, by name."""
    return _library("standard.glsl")


@cache
def variations() -> Mapping[str, Transform]:
    """The variations of flam3 that an `Xform` may use, by name."""
    return _library("variations.glsl")
