"""The Python in the manual runs, and its links lead somewhere."""

import re
from pathlib import Path

import pytest

import raygrad as rg

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("part.obj", "room.glb"):
        rg.shapes.torus().save(name)
    text = page.read_text(encoding="utf-8")
    for code in re.findall(r"```python\n(.*?)```", text, re.DOTALL):
        exec(code, {})
    for link in re.findall(r"\]\(([^)#]+)", text):
        assert (page.parent / link).exists(), link
