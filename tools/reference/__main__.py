"""`python -m tools.reference FOLDER` writes a page for each module and header, and index.md."""

import argparse
from pathlib import Path

from . import c_headers, python_modules
from .page import index

INCLUDE = Path(__file__).parents[2] / "include"


def write(folder: Path) -> None:
    pages = python_modules.pages() + c_headers.pages(INCLUDE)
    folder.mkdir(parents=True, exist_ok=True)
    for page in pages:
        (folder / page.file_name).write_text(page.markdown(), encoding="utf-8")
    (folder / "index.md").write_text(index(pages), encoding="utf-8")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    write(parser.parse_args().folder)
