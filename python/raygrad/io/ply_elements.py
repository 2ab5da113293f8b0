"""The tables of a PLY file.

Parsed here, as trimesh takes every binary list to be as long as the first, and reads cut-off text.
"""

import re
import struct
from typing import NamedTuple

import numpy as np

from .._arrays import FLOAT64, Dtype, NumpyArray
from .parsing import UnsupportedError, lines_of, spans, starts_of, text_of, words_of

_BYTE_ORDERS = {"ascii": "", "binary_little_endian": "<", "binary_big_endian": ">"}
_TYPES = {"char": "b", "uchar": "B", "short": "h", "ushort": "H", "int": "i", "uint": "I"}
_TYPES |= {"float": "f", "double": "d", "int64": "q", "uint64": "Q"}
_TYPES |= {np.dtype(code).name: code for code in "bBhHiIefd"}


class Column(NamedTuple):
    """One property of all rows. A list's items lie end to end, `lengths[i]` for each row."""

    values: NumpyArray
    lengths: NumpyArray | None


class _Property(NamedTuple):
    name: str
    item: Dtype
    length: struct.Struct | None  # how a list stores its length
    declared: str  # the item's type code, which in a text file is not how it is read


class Header(NamedTuple):
    order: str  # of bytes; empty for text
    elements: list[tuple[str, int, list[_Property]]]
    size: int


def read_header(data: bytes) -> Header:
    """Of a file that begins with these bytes."""
    end = re.search(rb"(?i)[\r\n][ \t]*end_header[ \t]*(\r*\n|\r)", data)
    if not end:
        raise ValueError("it is truncated or not PLY: there is no 'end_header' line")
    return Header(*_parse_header(text_of(data[: end.start()])), end.end())


def read_elements(data: bytes) -> dict[str, dict[str, Column]]:
    """The columns of each element that has rows, by name."""
    order, elements, size = read_header(data)
    body, line_starts = data[size:], None
    if not order:  # text is read as a binary file in which everything is a double
        values, counts = words_of(lines_of(text_of(body)))
        body, line_starts = values.tobytes(), 8 * starts_of(counts)
    tables, position = {}, 0
    for name, count, properties in elements:
        if not count or not properties:
            continue
        try:
            starts = _row_starts(body, position, count, properties)
        except (struct.error, OverflowError, ValueError):
            raise ValueError(
                f"it is truncated or miscounted: the data does not hold {count} {name} rows"
            ) from None
        if line_starts is not None and not np.isin(starts, line_starts).all():
            raise ValueError(f"the {name} lines do not match the header")
        tables[name] = _columns(body, starts, properties)
        position = _row_end(body, int(starts[-1]), properties)
    if body[position:].strip(b"\r\n" if order else b""):
        raise ValueError("there is more data than the header lists")
    return tables


def _parse_header(text: str) -> tuple[str, list[tuple[str, int, list[_Property]]]]:
    encoding = re.search(r"^\s*ply\s.*?^\s*format\s+(\S+)", text, re.MULTILINE | re.DOTALL)
    if not encoding:
        raise ValueError("the header lacks 'ply' or 'format'")
    if encoding[1] not in _BYTE_ORDERS:
        raise UnsupportedError(f"the PLY format is {encoding[1]!r}")
    order = _BYTE_ORDERS[encoding[1]]

    def code(kind: str) -> str:
        return order + _TYPES[kind] if order else FLOAT64.char

    elements: list[tuple[str, int, list[_Property]]] = []
    for line in lines_of(text[encoding.end() :]):
        match line.split():
            case ["element", name, count] if count.isdecimal():
                if any(name == element[0] for element in elements):
                    raise UnsupportedError(f"it has two {name} elements")
                elements.append((name, int(count), []))
            case ["property", item, name] if elements and item in _TYPES:
                elements[-1][2].append(_Property(name, np.dtype(code(item)), None, _TYPES[item]))
            case ["property", "list", size, item, name] if elements and {size, item} <= {*_TYPES}:
                length = struct.Struct(code(size))
                elements[-1][2].append(_Property(name, np.dtype(code(item)), length, _TYPES[item]))
            case ["element" | "property", *_]:
                raise ValueError(f"the header line {line[:80]!r} is not valid")
    return order, elements


def _row_end(body: bytes, position: int, properties: list[_Property]) -> int:
    for _, item, length, _ in properties:
        count = 1
        if length:
            (count,) = length.unpack_from(body, position)
            if count < 0 or count % 1:
                raise ValueError
            position += length.size
        position += int(count) * item.itemsize
    if position > len(body):
        raise ValueError
    return position


def _row_starts(body: bytes, position: int, count: int, properties: list[_Property]) -> NumpyArray:
    if count * sum(p.length.size if p.length else p.item.itemsize for p in properties) > len(body):
        raise ValueError
    stride = _row_end(body, position, properties) - position
    if position + count * stride <= len(body):  # usually every row is laid out like the first
        starts = position + stride * np.arange(count)
        offsets = (
            (_row_end(body, position, properties[:i]) - position, p.length)
            for i, p in enumerate(properties)
            if p.length
        )
        lengths = (_gather(body, np.dtype(kind.format), starts + at) for at, kind in offsets)
        if all((column == column[0]).all() for column in lengths):
            return starts
    starts = np.empty(count, np.int64)
    for row in range(count):
        starts[row], position = position, _row_end(body, position, properties)
    return starts


def _columns(body: bytes, positions: NumpyArray, properties: list[_Property]) -> dict[str, Column]:
    table = {}
    for name, item, length, _ in properties:
        if length:
            lengths = _gather(body, np.dtype(length.format), positions).astype(np.int64)
            items = spans(positions + length.size, lengths, item.itemsize)
            table[name] = Column(_gather(body, item, items), lengths)
            positions = positions + length.size + lengths * item.itemsize
        else:
            table[name] = Column(_gather(body, item, positions), None)
            positions = positions + item.itemsize
    return table


def _gather(body: bytes, dtype: Dtype, positions: NumpyArray) -> NumpyArray:
    """The values that start at these byte positions."""
    everywhere = np.ndarray(max(len(body) - dtype.itemsize + 1, 0), dtype, body, strides=(1,))
    values: NumpyArray = everywhere[positions]
    return values
