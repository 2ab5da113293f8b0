"""Positions from flags and from CSV files."""

import argparse
import csv
import math
import re
from pathlib import Path

import numpy as np

from .._arrays import NumpyArray


def add_positions(parser: argparse._ActionsContainer, flag: str, what: str) -> None:
    parser.add_argument(
        f"--{flag}",
        type=float,
        nargs=3,
        action="append",
        metavar=("X", "Y", "Z"),
        help=f"a {what}'s position in meters; may be repeated",
    )
    parser.add_argument(
        f"--{flag}-file", type=Path, metavar="CSV", help=f"{what}s, in the columns x, y and z"
    )


def positions_in(options: argparse.Namespace, flag: str) -> NumpyArray:
    """[N, 3]: those of the flags, and then those of the file."""
    file = getattr(options, f"{flag}_file")
    rows = [*(getattr(options, flag) or ()), *(read_positions(file) if file else ())]
    return np.array(rows, np.float64).reshape(-1, 3)


def _heading(cell: str) -> str:
    """Without its unit, if that is meters."""
    return cell.lower().removesuffix("(m)").removesuffix("[m]").strip()


def _number(cell: str) -> float:
    """A comma is a decimal mark, unless it could as well set off thousands."""
    return float(cell if re.fullmatch(r"[+-]?[1-9]\d{0,2},\d{3}", cell) else cell.replace(",", "."))


def read_positions(path: Path) -> list[list[float]]:
    """The columns headed x, y and z, or without a header the only three."""
    try:
        lines = path.read_text("utf-8-sig").split("\n")
        last = next((line for line in reversed(lines) if line.strip()), "")
        delimiter = next((mark for mark in ";\t," if mark in last), " ")
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        rows = [(reader.line_num, [cell.strip() for cell in row]) for row in reader]
    except (UnicodeError, csv.Error) as error:
        raise ValueError(f"{path} is not a CSV file in UTF-8: {error}") from None
    rows = [(number, row) for number, row in rows if any(row) and not row[0].startswith("#")]
    columns, width = [0, 1, 2], 3
    for k, (_, row) in enumerate(rows):
        names = list(map(_heading, row))
        if all(names.count(axis) == 1 for axis in "xyz"):
            columns, width, rows = [*map(names.index, "xyz")], len(row), rows[k + 1 :]
            break
    if not rows:
        raise ValueError(f"{path} has no positions")
    positions = []
    for number, row in rows:
        try:
            position = [_number(row[column]) for column in columns]
        except (ValueError, IndexError):
            position = [math.nan]
        if {"total", "sum"} & {cell.lower() for cell in row}:
            raise ValueError(f"{path}, line {number}: a row of totals is no position; remove it")
        if any(row[width:]) or not all(map(math.isfinite, position)):
            raise ValueError(
                f"{path}, line {number}: expected x, y and z as numbers like -12.5, either alone "
                f"or under those headings, but found {delimiter.join(row)[:80]!r}"
            )
        positions.append(position)
    return positions
