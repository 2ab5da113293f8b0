"""The Python in the manual runs, and its links lead somewhere."""

import re
from pathlib import Path

import pytest

import raygrad as rg

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


def links(page):
    return re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8"))


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_page(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("part.obj", "room.glb"):
        rg.shapes.torus().save(name)
    programs = blocks(page, "python")
    for code in ["\n".join(programs)] if page.parent.name == "guides" else programs:
        exec(code, {})


def test_links_lead_somewhere():
    broken = []
    for page in PAGES:
        for path, anchor in links(page):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert broken == []


def test_the_readme_leads_to_every_page():
    listed = {ROOT / path for path, _ in links(ROOT / "README.md")}
    assert set(PAGES[1:]) - listed == set()


def test_the_c_guide_quotes_the_example_that_the_c_tests_run():
    example = " ".join((ROOT / "examples/descend.c").read_text(encoding="utf-8").split())
    excerpts = [" ".join(code.split()) for code in blocks(ROOT / "docs/guides/c.md", "c")]
    assert excerpts
    assert [excerpt for excerpt in excerpts if excerpt not in example] == []
