"""Reads the public modules: every name in their `__all__`, and the members of their classes."""

import ast
import functools
import importlib
import inspect
import re
import sys
import textwrap
from collections.abc import Iterator
from types import ModuleType
from typing import Any

import raygrad

from .page import Entry, Page

#: Public, though no `__all__` lists them.
_FURTHER_MODULES = ("raygrad.io", "raygrad.radio.steps")
_PROPERTIES = (property, functools.cached_property)


def pages() -> list[Page]:
    listed = [getattr(raygrad, name) for name in raygrad.__all__]
    names = {"raygrad", *_FURTHER_MODULES, *(m.__name__ for m in listed if inspect.ismodule(m))}
    return [_page(importlib.import_module(name)) for name in sorted(names)]


def _page(module: ModuleType) -> Page:
    entries = []
    for name in sorted(module.__all__):
        item = getattr(module, name)
        if inspect.isclass(item):
            entries.append(Entry(name, _class_declaration(name, item), _class_description(item)))
            entries += _members(name, item)
        elif inspect.isfunction(inspect.unwrap(item)):
            entries.append(Entry(name, _signature(name, item), inspect.getdoc(item) or ""))
        elif not inspect.ismodule(item):
            entries.append(_constant(module, name))
    return Page(module.__name__, "python", inspect.getdoc(module) or "", entries)


def _own_bases(kind: type) -> list[type]:
    """The class and those that it inherits from in raygrad, the most basic first."""
    return [base for base in reversed(kind.__mro__) if base.__module__.startswith("raygrad")]


@functools.cache
def _source(module: str) -> tuple[list[str], ast.Module]:
    text = inspect.getsource(sys.modules[module])
    return text.splitlines(), ast.parse(text)


def _definition(kind: type) -> ast.ClassDef:
    body = _source(kind.__module__)[1].body
    return next(n for n in body if isinstance(n, ast.ClassDef) and n.name == kind.__name__)


def _assignments(module: str, body: list[ast.stmt]) -> Iterator[tuple[str, str]]:
    """Each name that is assigned, with its source and the comments above that."""
    lines = _source(module)[0]
    for node in body:
        if isinstance(node, ast.Assign | ast.AnnAssign):
            first = node.lineno - 1
            while lines[first - 1].lstrip().startswith("#:"):
                first -= 1
            target = node.targets[0] if isinstance(node, ast.Assign) else node.target
            yield ast.unparse(target), "\n".join(lines[first : node.end_lineno])


def _class_description(kind: type) -> str:
    # Not __doc__, which dataclasses and named tuples fill with a signature.
    return ast.get_docstring(_definition(kind)) or ""


def _class_declaration(name: str, kind: type) -> str:
    fields = {
        field: source
        for base in _own_bases(kind)
        for field, source in _assignments(base.__module__, _definition(base).body)
        if field == "_" or not field.startswith("_")
    }
    is_written = any(
        isinstance(node, ast.FunctionDef) and node.name == "__init__"
        for base in _own_bases(kind)
        for node in _definition(base).body
    )
    head = f"class {name}"
    if is_written:
        head = _signature(head, inspect.getattr_static(kind, "__init__"))
    return "\n".join([head + (":" if fields else ""), *fields.values()])


def _members(owner: str, kind: type) -> Iterator[Entry]:
    members = {name: item for base in _own_bases(kind) for name, item in vars(base).items()}
    for name, item in sorted(members.items()):
        is_property = isinstance(item, _PROPERTIES)
        is_method = inspect.isfunction(item) or isinstance(item, classmethod | staticmethod)
        if not name.startswith("_") and (is_property or is_method):
            member = getattr(kind, name)
            declaration = name if is_property else _signature(name, member)
            yield Entry(f"{owner}.{name}", declaration, inspect.getdoc(member) or "", True)


def _constant(module: ModuleType, name: str) -> Entry:
    """Its description is the `#:` comment where it is assigned."""
    value = getattr(module, name)
    if name == "__version__":
        return Entry(name, f"{name} = {value!r}", "The version of the package.")
    home = next(
        (key, source)
        for key, other in list(sys.modules.items())
        if key.startswith(module.__name__) and vars(other).get(name) is value
        for target, source in _assignments(key, _source(key)[1].body)
        if target == name
    )
    comments = re.findall(r"^#: (.*)", home[1], re.MULTILINE)
    return Entry(name, "\n".join(home[1].splitlines()[len(comments) :]), " ".join(comments))


def _signature(name: str, function: Any) -> str:
    """From the source, where annotations still have their short names."""
    function = inspect.unwrap(getattr(function, "__func__", function))
    node = _function_at(function.__module__, function.__code__.co_firstlineno)
    arguments = re.sub(r"^(self|cls)\b(, )?", "", ast.unparse(node.args))
    is_constructor = node.name == "__init__"
    result = "" if is_constructor or not node.returns else f" -> {ast.unparse(node.returns)}"
    # Lines break only after commas.
    glued = re.sub(r"(?<!,) ", "\0", f"{name}({arguments}){result}")
    lines = textwrap.wrap(glued, 96, break_long_words=False, break_on_hyphens=False)
    return "\n    ".join(lines).replace("\0", " ")


def _function_at(module: str, first_line: int) -> ast.FunctionDef:
    body = _source(module)[1].body
    members = [node for kind in body if isinstance(kind, ast.ClassDef) for node in kind.body]
    return next(
        node
        for node in body + members
        if isinstance(node, ast.FunctionDef)
        and min([node.lineno, *(part.lineno for part in node.decorator_list)]) == first_line
    )
