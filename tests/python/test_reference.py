"""The generated reference has every public name, and says what it is."""

import importlib
import inspect
import re
from pathlib import Path

import pytest

import raygrad as rg

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def reference(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reference")
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(ROOT)
        importlib.import_module("tools.reference.__main__").write(folder)
    return folder


def entries(page):
    """Each heading's declaration and description."""
    pattern = r"^#+ `([\w.]+)`\n\n```\w+\n(.*?)\n```\n(.*?)(?=^#+ `|\Z)"
    found = re.findall(pattern, page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)
    return {name: (declaration, text.strip()) for name, declaration, text in found}


def undescribed(names, page):
    known = entries(page)
    return [name for name in names if name not in known or not known[name][1]]


def public_names(module):
    for name in module.__all__:
        item = getattr(module, name)
        if not inspect.ismodule(item):
            yield name
        for base in getattr(item, "__mro__", ()):
            for member, value in vars(base).items() if "raygrad" in base.__module__ else ():
                is_code = any(hasattr(value, part) for part in ("__code__", "__func__", "fget"))
                if is_code and not member.startswith("_"):
                    yield f"{name}.{member}"


def test_every_python_name_is_described(reference):
    modules = [rg, rg.io, rg.radio.steps]
    modules += [item for name in rg.__all__ if inspect.ismodule(item := getattr(rg, name))]
    missing = {
        module.__name__: names
        for module in modules
        if (names := undescribed(public_names(module), reference / f"{module.__name__}.md"))
    }
    assert missing == {}
    assert "Scene.intersect" in public_names(rg)


def test_every_c_function_is_described(reference):
    functions, missing = [], []
    for header in (ROOT / "include" / "raygrad").glob("*.h"):
        text = header.read_text(encoding="utf-8")
        names = re.findall(r"^RG_API[^;]*?(rg_\w+)\(", text, re.MULTILINE)
        functions += names
        missing += undescribed(names, reference / f"raygrad-{header.name}.md")
    assert missing == []
    assert "rg_scene_intersect_vjp" in functions


def test_declarations_keep_their_arguments_and_field_comments(reference):
    assert "subdivisions: int=" in entries(reference / "raygrad.shapes.md")["icosphere"][0]
    assert "tau: Array  #: " in entries(reference / "raygrad.radio.md")["ImpulseResponse"][0]
    base = entries(reference / "raygrad-base.h.md")
    assert "size_t workspace_needed;" in base["rg_context"][0]
    assert base["rg_array_bytes"][0] == "size_t rg_array_bytes(const rg_array *array);"


def test_the_index_leads_to_every_page(reference):
    links = re.findall(r"\]\((.*?)\)", (reference / "index.md").read_text(encoding="utf-8"))
    assert {*links, "index.md"} == {page.name for page in reference.iterdir()}
