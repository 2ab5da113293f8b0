"""The JSON and the buffers of a glTF or GLB file."""

import base64
import json
import re
import struct
from typing import Any
from urllib.parse import unquote

import numpy as np

from .._arrays import NumpyArray
from .parsing import UnsupportedError
from .resources import Folder

# Extensions that change how a mesh looks, or only the type of its numbers.
_HARMLESS = re.compile(r".*(material|texture|light|technique).*|KHR_mesh_quantization")


class Document:
    """A parsed file. Buffers are read when first used, and only from `folder`, if there is one."""

    def __init__(self, data: bytes, folder: Folder | None) -> None:
        self._folder = folder
        self._buffers: dict[int, memoryview] = {}
        self._binary_chunk = None
        #: The accessors that have been decoded.
        self.decoded: dict[int, NumpyArray] = {}
        if data.startswith(b"glTF"):
            data, self._binary_chunk = _split_glb(data)
        try:
            self.tree = json.loads(data.decode("utf-8-sig", "replace"), parse_float=_number)
        except json.JSONDecodeError as error:
            raise ValueError(f"it is truncated or not glTF: invalid JSON: {error}") from None
        version = str(self.tree["asset"]["version"])
        if version.split(".")[0] != "2":
            raise UnsupportedError(f"it is glTF {version}, not 2")
        for name in self.tree.get("extensionsRequired", []):
            if not _HARMLESS.fullmatch(name):
                raise UnsupportedError(f"it requires the extension {name}")

    def item(self, kind: str, index: Any) -> Any:
        """An entry of one of the top-level lists."""
        items = self.tree.get(kind, [])
        if type(index) is not int:
            raise ValueError(f"an index of {kind} must be an integer, not {index!r}")
        if not 0 <= index < len(items):
            raise ValueError(f"index {index} is out of range: there are {len(items)} {kind}")
        return items[index]

    def view(self, index: Any) -> memoryview:
        """The bytes of a buffer view."""
        view = self.item("bufferViews", index)
        number, start, length = view["buffer"], view.get("byteOffset", 0), view["byteLength"]
        if number not in self._buffers:
            self._buffers[number] = memoryview(self._read_buffer(number))
        if not 0 <= start <= start + length <= len(self._buffers[number]):
            raise ValueError(f"buffer {number} is truncated: view {index} lies outside it")
        return self._buffers[number][start : start + length]

    def _read_buffer(self, number: int) -> bytes:
        uri = self.item("buffers", number).get("uri")
        if uri is None:
            if number or self._binary_chunk is None:
                raise ValueError(f"buffer {number} has no data")
            return self._binary_chunk
        return self._fetch(uri, "buffer", number)

    def image(self, index: Any) -> tuple[bytes, str]:
        """An image's file, and what to call it in messages."""
        entry = self.item("images", index)
        if "uri" not in entry:
            return bytes(self.view(entry["bufferView"])), f"in image {index}"
        name = f"in image {index}" if entry["uri"].startswith("data:") else repr(entry["uri"])
        return self._fetch(entry["uri"], "texture", index), name

    def _fetch(self, uri: str, what: str, number: int) -> bytes:
        if uri.startswith("data:"):
            try:
                return base64.b64decode(uri.partition(";base64,")[2], validate=True)
            except ValueError:
                raise ValueError(f"{what} {number} is not valid base64") from None
        if self._folder is None:
            raise UnsupportedError(f"a GLB file must hold its own buffers, but names {uri!r}")
        return self._folder.read(unquote(uri), what)


def numbers_in(entry: dict[str, Any], name: str, default: Any) -> NumpyArray:
    """A list of as many numbers as its default has."""
    values = np.array(entry.get(name, default), np.float64)
    if values.shape != (len(default),):
        raise ValueError(f"an entry's {name} must have {len(default)} numbers")
    return values


def _number(text: str) -> float:
    """glTF lets an integer be written as 1.0."""
    value = float(text)
    return int(value) if value.is_integer() else value


def _split_glb(data: bytes) -> tuple[bytes, bytes | None]:
    version, size = (int.from_bytes(data[at : at + 4], "little") for at in (4, 8))
    if not 20 <= size <= len(data):
        raise ValueError(f"it is truncated: the header lists {size} bytes, but it has {len(data)}")
    if version != 2:
        raise UnsupportedError(f"it is glTF {version}, not 2")
    chunks: dict[bytes, bytes] = {}
    position = 12
    while position + 8 <= size:
        length, kind = struct.unpack_from("<I4s", data, position)
        position += 8 + length
        if position > size:
            raise ValueError("a GLB chunk is truncated")
        chunks.setdefault(kind, data[position - length : position])
    return chunks.get(b"JSON", b""), chunks.get(b"BIN\0")
