"""Redraws the pictures in docs/gallery.md, each by the example that has its name."""

import argparse
import re
import runpy
import tempfile
from pathlib import Path

from PIL import Image

ROOT = Path(__file__).parents[1]
LARGEST = (960, 440)


def draw(name: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        drawn = Path(folder) / "drawn.png"
        runpy.run_path(str(ROOT / "examples" / f"{name}.py"))["main"](drawn)
        with Image.open(drawn) as full:
            picture = full.convert("RGB")
    picture.thumbnail(LARGEST, Image.Resampling.LANCZOS)
    # Subsampled color would smear the thin lines of plots.
    picture.save(ROOT / "docs/gallery" / f"{name}.jpg", quality=75, subsampling=0, optimize=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="by default, all")
    page = (ROOT / "docs/gallery.md").read_text(encoding="utf-8")
    for example in parser.parse_args().names or re.findall(r"\(gallery/(\w+)\.jpg\)", page):
        draw(example)
