"""Reads the kernels' PTX out of the CUDA provider, where it is stored as plain text."""

import re
from pathlib import Path
from typing import NamedTuple


class Kernel(NamedTuple):
    name: str
    statements: list[str]  # labels end with a colon


def _statements(body: str) -> list[str]:
    body = re.sub(r"//.*|\.pragma .*", "", body)
    body = re.sub(r"(?m)^\s*[{}]\s*$|\{(?=\s*\.reg)|(?<=;)\s*\}", "", body)  # scopes
    body = re.sub(r"(?m)^(\$\w+:)", r"\1;", body)
    return [" ".join(part.split()) for part in body.split(";") if part.strip()]


def read(provider: Path) -> tuple[list[Kernel], set[str]]:
    """raygrad's own kernels, without CUB's, and the declarations of the tables that they read."""
    kernels, tables = {}, set()
    for module in re.findall(rb"\.version \d+\.\d+\s+\.target[^\0]*", provider.read_bytes()):
        text = module.decode()
        if ".entry rg_" not in text:
            continue
        if ".func" in text:
            raise SystemExit(f"a device function is not inlined: {text.split('.func')[1][:200]}")
        tables.update(re.findall(r"(?m)^\.(?:const|global) (.* = .*);", text))
        for entry in text.split(".visible .entry ")[1:]:
            name = entry[: entry.index("(")]
            body = entry[entry.index("{") + 1 : entry.rindex("}")]
            kernels.setdefault(name, Kernel(name, _statements(body)))
    if not kernels:
        raise SystemExit(f"{provider} holds no PTX of raygrad's")
    return list(kernels.values()), tables
