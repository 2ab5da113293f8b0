"""What the commands' options share."""

import argparse
from collections.abc import Callable
from pathlib import Path

PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".pdf", ".svg")


def between(least: int, most: int) -> Callable[[str], int]:
    def whole_number(text: str) -> int:
        if not least <= int(text) <= most:
            raise argparse.ArgumentTypeError(f"must be from {least} to {most}")
        return int(text)

    return whole_number


def check_destination(path: Path, suffixes: tuple[str, ...], *inputs: Path | None) -> None:
    if path.suffix.lower() not in suffixes:
        raise ValueError(f"{path}: the name must end with one of {', '.join(suffixes)}")
    if not path.parent.is_dir() or path.is_dir():
        raise OSError(f"{path}: not a file in a folder that exists")
    if path.exists() and any(given and path.samefile(given) for given in inputs):
        raise ValueError(f"{path} is an input, and would be overwritten; choose another --output")
