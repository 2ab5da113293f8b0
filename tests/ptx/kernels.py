"""Reads the kernels' PTX out of the CUDA provider, where it is stored as plain text."""

import re
from pathlib import Path
from typing import NamedTuple

#: Nothing is indented, so a body ends at the brace before a directive that cannot be inside one.
DEFINITION = re.compile(
    r"(?ms)^(\.visible \.entry|\.func) ([^;{]*)^\{(.*?)"
    r"^\}\s*(?=^\.(?!pragma|reg|param|local)|^\t// \.globl|\Z)"
)


class Kernel(NamedTuple):
    name: str
    statements: list[str]  # labels end with a colon
    parameters: list[str] | None  # of a function that kernels call; None for a kernel


def _statements(body: str) -> list[str]:
    body = re.sub(r"//.*|\.pragma .*", "", body)
    body = re.sub(r"(?m)^\s*[{}]\s*$|\{(?=\s*\.reg)|(?<=;)\s*\}", "", body)  # scopes
    body = re.sub(r"(?m)^(\$\w+:)", r"\1;", body)
    return [" ".join(part.split()) for part in body.split(";") if part.strip()]


def read(provider: Path) -> tuple[list[Kernel], set[str]]:
    """raygrad's kernels and their functions, without CUB's, and the tables that they read."""
    kernels, tables = {}, set()
    modules = re.findall(rb"\.version \d+\.\d+\s+\.target[^\0]*", provider.read_bytes())
    for number, module in enumerate(modules):
        text = module.decode()
        if ".entry rg_" not in text:
            continue
        # Static names recur in the builds of one file, and so get the module's number.
        text = re.sub(r"\b_Z(?=Z?N\d+_INTERNAL)", f"m{number}_", text)
        tables.update(re.findall(r"(?m)^\.(?:const|global) (.* = .*);", text))
        for kind, head, body in DEFINITION.findall(text):
            name = re.findall(r"(\w+)\s*\(", head)[-1]
            parameters = re.findall(rf"{name}_param_\d+", head) if kind == ".func" else None
            kernels.setdefault(name, Kernel(name, _statements(body), parameters))
    if not kernels:
        raise SystemExit(f"{provider} holds no PTX of raygrad's")
    return list(kernels.values()), tables
