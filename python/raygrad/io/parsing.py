"""What the mesh formats share: lines of numbers, lists of varying length, and index checks."""

import io
import re

import numpy as np

from .. import _core
from .._arrays import NumpyArray


class UnsupportedError(ValueError):
    """The file may be valid, but uses something that raygrad does not read."""


class RequestError(ValueError):
    """The file does not have what the caller asked for."""


def decoded(data: bytes) -> str:
    """Text with plain newlines."""
    return io.TextIOWrapper(io.BytesIO(data), "utf-8-sig", "replace").read()


def text_of(data: bytes) -> str:
    """The same in lower case, and without `#` comments."""
    return re.sub("#.*", "", decoded(data)).lower()


def lines_of(text: str) -> list[str]:
    """The lines that are not blank, stripped."""
    return list(filter(None, map(str.strip, text.split("\n"))))


def words_of(
    lines: list[str], fields: int = 1, expected: str = "numbers", *, keyed: bool = False
) -> tuple[NumpyArray, NumpyArray]:
    """The [words, fields] float64 values of all the lines, and how many words each line has.

    A word's fields have slashes between them, and those that it leaves out are NaN. Lines that are
    `keyed` start with a keyword, which does not count.
    """
    if not all(map(str.isascii, lines)):  # the reader knows only ASCII's spaces
        lines = [" ".join(line.split()) for line in lines]
    values, counts, faulty = _core.read_numbers(tuple(lines), keyed, fields)
    if faulty >= 0:
        raise ValueError(f"expected {expected}, but found {lines[faulty][:80]!r}")
    return values, counts.astype(np.int64)


def numbers(line: str) -> list[float]:
    """Those of one short line."""
    return [float(value) for value in words_of([line])[0].flat]


def columns(
    lines: list[str], width: int, what: str, *, keyed: bool = False
) -> tuple[NumpyArray, NumpyArray]:
    """[lines, width]: the first numbers of each line; and how many it has."""
    values, counts = words_of(lines, keyed=keyed)
    if (counts < width).any():
        raise ValueError(f"{what} needs {width} numbers, but has {lines[counts.argmin()][:80]!r}")
    return values[starts_of(counts)[:, None] + np.arange(width), 0], counts


def rows_text(template: str, rows: NumpyArray) -> bytes:
    """The template filled in once for each row. `%r` writes a real exactly."""
    chunks = (rows[start : start + 4096] for start in range(0, len(rows), 4096))
    return b"".join((template * len(c) % tuple(c.ravel().tolist())).encode() for c in chunks)


def starts_of(lengths: NumpyArray) -> NumpyArray:
    """Where each list starts when they are laid end to end."""
    starts: NumpyArray = np.cumsum(lengths) - lengths
    return starts


def spans(starts: NumpyArray, lengths: NumpyArray, step: int = 1) -> NumpyArray:
    """The positions of the items of lists that begin at `starts`, laid end to end."""
    origins = np.repeat(starts - step * starts_of(lengths), lengths)
    positions: NumpyArray = origins + step * np.arange(len(origins))
    return positions


def indices(values: NumpyArray, count: int, what: str, first: int = 0) -> NumpyArray:
    """Zero-based integers from values that number `count` things from `first`."""
    valid = (values >= first) & (values < count + first) & (values == np.floor(values))
    if not valid.all():
        raise ValueError(
            f"{what} index {values[valid.argmin()]:.15g} is out of range: "
            f"there are {count}, numbered from {first}"
        )
    return values.astype(np.int64) - first


def flip_v(uv: NumpyArray) -> NumpyArray:
    """Converts between v growing upward, as in OBJ and PLY, and downward, as in raygrad."""
    return np.column_stack([uv[:, 0], 1 - uv[:, 1].astype(np.float64)])
