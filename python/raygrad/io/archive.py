"""The container of a saved object: an uncompressed zip of a JSON header and .npy arrays.

Each member serves once and their sizes are counted, so arrays take no more memory than the file.
"""

from __future__ import annotations

import errno
import json
import math
import os
import reprlib
import tokenize
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import IO, Any, TypeVar

import numpy as np

from .._arrays import Array, Dtype, NumpyArray, host_copy
from .parsing import UnsupportedError

VERSION = 1
HEADER = "raygrad.json"

_MOST_EMPTY_ROWS = 1 << 20  # they take no room in the file, but would once they were counted
_npy: Any = np.lib.format
# NumPy reads an array's header with Python's parser, whose errors it lets through.
_PARSER_ERRORS = (SyntaxError, RecursionError, MemoryError, tokenize.TokenError)
_NPY_ERRORS = (ValueError, TypeError, IndexError, *_PARSER_ERRORS)

Item = TypeVar("Item")
#: The header's description of one object.
Description = dict[str, Any]


def _check_empty_rows(shape: tuple[int, ...], name: str) -> None:
    if 0 in shape and math.prod(filter(None, shape)) > _MOST_EMPTY_ROWS:
        raise ValueError(f"{name} is empty, but has the huge shape {reprlib.repr(shape)}")


class Writer:
    def __init__(self, archive: zipfile.ZipFile) -> None:
        self._archive = archive

    def _open(self, name: str) -> IO[bytes]:
        member = zipfile.ZipInfo(name)  # with a fixed date, so that equal objects give equal files
        member.external_attr = 0o644 << 16
        return self._archive.open(member, "w", force_zip64=True)

    def array(self, name: str, value: Array | None, dtype: Dtype) -> str | None:
        """Stores it, and returns the name of its member."""
        if value is None:
            return None
        array, member = host_copy(value, dtype, name), f"{len(self._archive.filelist)}-{name}.npy"
        _check_empty_rows(array.shape, name)
        with self._open(member) as file:
            _npy.write_array(file, array.astype(dtype.newbyteorder("<"), copy=False), (1, 0))
        return member

    def header(self, description: Description) -> None:
        header = {"version": VERSION, "object": description}
        with self._open(HEADER) as file:
            file.write(json.dumps(header, allow_nan=False).encode())


class Reader:
    def __init__(self, archive: zipfile.ZipFile, size: int) -> None:
        self._archive = archive
        self._unread = {member.filename: member for member in archive.infolist()}
        if HEADER not in self._unread:
            raise UnsupportedError(f"it is a zip archive, but has no {HEADER}")
        if len(self._unread) != len(archive.infolist()):
            raise ValueError("two of its members have one name")
        self._bytes_left = size

    def _take(self, name: str) -> zipfile.ZipInfo:
        if name not in self._unread:
            raise ValueError(f"the member {reprlib.repr(name)} is missing, or is named twice")
        member = self._unread.pop(name)
        if member.compress_type != zipfile.ZIP_STORED or member.flag_bits & 1:
            raise UnsupportedError(f"{name} is compressed or encrypted; members must be stored")
        self._bytes_left -= member.file_size
        if self._bytes_left < 0 or member.file_size != member.compress_size:
            raise ValueError(
                f"{name} claims {member.file_size} bytes, which the file does not hold"
            )
        return member

    def header(self) -> Fields:
        """Its fields, once the version has been checked."""
        text = self._archive.read(self._take(HEADER))
        try:
            header = Fields(self, json.loads(text), "")
        except RecursionError:
            raise ValueError(f"{HEADER} is nested too deeply") from None
        except (json.JSONDecodeError, UnicodeDecodeError) as error:
            raise ValueError(f"{HEADER} is not JSON: {error}") from None
        version = header.take("version", int)
        if version > VERSION:
            raise UnsupportedError(
                f"it has version {version} of the format, but this raygrad reads up to version "
                f"{VERSION}; upgrade raygrad"
            )
        if version < 1:
            raise ValueError(f"there is no version {version} of the format")
        return header

    def array(self, name: str, dtypes: tuple[Dtype, ...]) -> NumpyArray:
        member = self._take(name)
        with self._archive.open(member) as file:
            try:
                if _npy.read_magic(file) != (1, 0):
                    raise ValueError
                shape, _, dtype = _npy.read_array_header_1_0(file)
            except _NPY_ERRORS:
                raise ValueError(f"{name} is not an array in version 1.0 of .npy") from None
            held = member.file_size - file.tell()
        native = dtype.newbyteorder("=")
        if native not in dtypes:
            raise ValueError(f"{name} must hold {' or '.join(map(str, dtypes))}, not {dtype}")
        if min(shape, default=0) < 0 or math.prod(shape) * dtype.itemsize != held:
            raise ValueError(f"{name} claims the shape {reprlib.repr(shape)}, but has {held} bytes")
        _check_empty_rows(shape, name)
        with self._archive.open(member) as file:
            array: NumpyArray = _npy.read_array(file, allow_pickle=False)
        return array.view(np.uint8) != 0 if dtype.kind == "b" else array.astype(native, copy=False)


_KINDS = {
    bool: "true or false",
    int: "a whole number",
    float: "a number",
    str: "a string",
    list: "a list",
    dict: "an object",
}


class Fields:
    """One JSON object of the header. Each field is taken once, and none may be left over."""

    def __init__(self, reader: Reader, values: object, path: str) -> None:
        if not isinstance(values, dict):
            raise ValueError(f"{path or HEADER} must be an object, not {reprlib.repr(values)}")
        self._reader, self._values, self._path = reader, values, path

    def _named(self, name: str) -> str:
        return f"{self._path}.{name}".lstrip(".")

    def peek(self, name: str) -> object:
        return self._values.get(name)

    def take(self, name: str, kind: type, *, nullable: bool = False) -> Any:
        if name not in self._values:
            raise ValueError(f"{self._named(name)} is missing")
        value = self._values.pop(name)
        if value is None and nullable:
            return None
        if kind is float and type(value) is int:
            value = float(value)
        if type(value) is not kind or (type(value) is float and not math.isfinite(value)):
            expected = _KINDS[kind] + " or null" * nullable
            raise ValueError(f"{self._named(name)} must be {expected}, not {reprlib.repr(value)}")
        return value

    def array(self, name: str, *dtypes: Dtype, nullable: bool = False) -> Any:
        member = self.take(name, str, nullable=nullable)
        return None if member is None else self._reader.array(member, dtypes)

    def arrays(self, name: str, *dtypes: Dtype) -> list[NumpyArray]:
        members = self.take(name, list)
        if any(type(member) is not str for member in members):
            raise ValueError(f"{self._named(name)} must be a list of strings")
        return [self._reader.array(member, dtypes) for member in members]

    def numbers(self, name: str, shape: tuple[int, ...], *, nullable: bool = False) -> Any:
        """Nested lists, as a float64 array. A size of -1 is any."""

        def fits(value: Any, sizes: tuple[int, ...]) -> bool:
            if not sizes:
                return type(value) in (int, float)
            is_run = type(value) is list and sizes[0] in (-1, len(value))
            return is_run and all(fits(item, sizes[1:]) for item in value)

        value = self.take(name, list, nullable=nullable)
        if value is not None and not fits(value, shape):
            sizes = ", ".join("n" if size < 0 else str(size) for size in shape)
            raise ValueError(f"{self._named(name)} must be numbers in lists of the shape [{sizes}]")
        return None if value is None else np.array(value, np.float64).reshape(shape)

    def _read(self, values: object, path: str, read: Callable[[Fields], Item]) -> Item:
        fields = Fields(self._reader, values, path)
        item = read(fields)
        fields.finish()
        return item

    def child(self, name: str, read: Callable[[Fields], Item]) -> Item:
        return self._read(self.take(name, dict), self._named(name), read)

    def children(self, name: str, read: Callable[[Fields], Item]) -> list[Item]:
        items = enumerate(self.take(name, list))
        return [self._read(item, f"{self._named(name)}[{i}]", read) for i, item in items]

    def finish(self) -> None:
        if self._values:
            unknown = reprlib.repr(min(self._values))
            raise ValueError(f"{self._path or HEADER} has the unknown field {unknown}")


@contextmanager
def reading(path: str | os.PathLike[str]) -> Iterator[Fields]:
    """Yields the header. Whatever is wrong with the file's contents becomes a ValueError."""
    with open(os.fspath(path), "rb") as file:
        if file.read(2) not in (b"PK", b"P", b""):
            raise UnsupportedError("rg.save did not write it; rg.load_mesh reads mesh files")
        try:
            with zipfile.ZipFile(file) as archive:
                header = Reader(archive, os.fstat(file.fileno()).st_size).header()
                yield header
                header.finish()
        except (zipfile.BadZipFile, EOFError, NotImplementedError, OSError) as error:
            if isinstance(error, OSError) and error.errno != errno.EINVAL:  # from a wild offset
                raise
            raise ValueError(f"it is truncated or damaged ({error or 'cut short'})") from None
        except (TypeError, OverflowError) as error:
            raise ValueError(str(error)) from None
