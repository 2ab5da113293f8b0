"""What the mesh formats share: lines of numbers, lists of varying length, and index checks."""

import io
import re

import numpy as np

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


def word_counts(lines: list[str]) -> NumpyArray:
    """How many words each line has."""
    return np.fromiter(map(len, map(str.split, lines)), np.int64, len(lines))


def numbers(lines: list[str]) -> NumpyArray:
    """Every word of the lines as a float64, in one flat array."""
    chunks = [np.empty(0)]
    for start in range(0, len(lines), 4096):  # bounds the memory that the words take
        chunk = lines[start : start + 4096]
        try:
            chunks.append(np.array(" ".join(chunk).split(), np.float64))
        except ValueError:
            line = next(line for line in chunk if not _is_numeric(line))
            raise ValueError(f"expected numbers, but found {line[:80]!r}") from None
    return np.concatenate(chunks)


def _is_numeric(line: str) -> bool:
    try:
        np.array(line.split(), np.float64)
    except ValueError:
        return False
    return True


def columns(lines: list[str], width: int, what: str) -> NumpyArray:
    """[lines, width]: the first numbers of each line."""
    values, counts = numbers(lines), word_counts(lines)
    if (counts < width).any():
        raise ValueError(f"{what} needs {width} numbers, but has {lines[counts.argmin()][:80]!r}")
    return values[starts_of(counts)[:, None] + np.arange(width)]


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
