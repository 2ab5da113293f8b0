"""Flame documents on disk."""

from __future__ import annotations

import os
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import TypeAlias

import numpy as np

from .._arrays import NumpyArray
from ..io import replacing
from . import flam3, ifsjson
from .documents import Document, Flame, Flame2D
from .fields import require_suffix, require_type, whole
from .pictures import tone_of, view_of
from .systems import system
from .transforms import Transform, load_plugin

Name: TypeAlias = str | os.PathLike[str]

_MOST_BYTES = 2**25


def _plugins(given: Iterable[Name | Transform] | Name | Transform) -> list[Transform]:
    found = []
    for item in [given] if isinstance(given, str | os.PathLike | Transform) else given:
        if isinstance(item, Transform):
            found.append(item)
        elif Path(item).is_dir():
            paths = sorted(Path(item).iterdir())
            found += [load_plugin(path) for path in paths if path.suffix.lower() == ".ifstf"]
        else:
            found.append(load_plugin(item))
    return found


def _text_of(path: Name) -> str:
    with Path(path).open("rb") as file:
        data = file.read(_MOST_BYTES + 1)
    if data.startswith(b"\x89PNG"):
        from PIL import PngImagePlugin

        try:
            with PngImagePlugin.PngImageFile(os.fspath(path)) as image:
                return str(image.info.get("Comment") or image.text["Comment"])
        except (KeyError, SyntaxError):
            raise ValueError("this picture has no flame in a text chunk named Comment") from None
    if len(data) > _MOST_BYTES:
        raise ValueError(f"a document may have {_MOST_BYTES >> 20} MiB at most")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise ValueError(f"the text is not UTF-8, at byte {error.start}; save it as that") from None


def load(
    path: Name, *, plugins: Iterable[Name | Transform] | Name | Transform = (), index: int = 0
) -> Flame | Flame2D:
    """Reads an .ifsjson document, the XML of flam3 or Apophysis, or a PNG that holds either.

    `plugins` are .ifstf files, folders of them, or transforms, for the names that are not standard.
    `index` picks one of an XML file's flames. What is wrong with a document is a ValueError that
    names the field, or lists every unknown transform.
    """
    transforms, notes = _plugins(plugins), list[str]()
    try:
        text = _text_of(path)
        flame: Flame | Flame2D
        if not text.strip():
            raise ValueError("the file is empty")
        if text.lstrip().startswith("<"):
            flame = flam3.read(text, index, notes.append)
        else:
            whole(index, "index", 0, 0)
            flame = ifsjson.read(text, transforms, notes.append)
        _check(flame)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
    for note in notes:
        warnings.warn(f"{path}: {note}", stacklevel=2)
    return flame


def _check(flame: Document) -> None:
    system(flame, differentiable=False)
    view_of(flame)
    tone_of(flame)


def _written(flame: Document) -> str:
    _check(flame)
    require_type(flame.title, "title", str, "a string")
    if isinstance(flame, Flame):
        return ifsjson.written(flame)
    assert isinstance(flame, Flame2D)
    return flam3.written(flame)


def save(flame: Document, path: Name) -> None:
    suffixes = (".ifsjson",) if isinstance(flame, Flame) else (".flame", ".flam3", ".xml")
    require_suffix(path, *suffixes)
    data = _written(flame).encode("utf-8-sig" if isinstance(flame, Flame) else "utf-8")
    with replacing(path) as temporary:
        temporary.write_bytes(data)


def save_picture(image: NumpyArray, path: Name, flame: Document | None = None) -> None:
    """Writes the RGB of what `render` gives as a PNG, from which `load` can read `flame` back."""
    from PIL import Image, PngImagePlugin

    require_suffix(path, ".png")
    if np.ndim(image) != 3 or np.shape(image)[2] not in (3, 4):
        raise ValueError(f"image must be [height, width, 3 or 4], not {np.shape(image)}")
    texts = PngImagePlugin.PngInfo()
    if flame is not None:
        texts.add_text("Comment", _written(flame))
    pixels = (np.asarray(image)[..., :3].clip(0, 1) * 255 + 0.5).astype(np.uint8)
    with replacing(path) as temporary:
        Image.fromarray(pixels).save(temporary, "PNG", pnginfo=texts, compress_level=3)
