"""Describe this build, or a mesh file."""

import argparse
import json
from pathlib import Path
from typing import Any

import numpy as np

from .. import capabilities, load_mesh
from ..mesh import build_edge_topology


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("mesh", nargs="?", type=Path, help="a mesh file to describe instead")
    parser.add_argument("--json", action="store_true", help="print JSON")


def _describe_mesh(path: Path) -> dict[str, Any]:
    mesh = load_mesh(path)
    faces_per_edge = np.diff(build_edge_topology(mesh.faces).edge_face_offsets)
    return {
        "vertices": len(mesh.vertices),
        "faces": len(mesh.faces),
        "edges": len(faces_per_edge),
        "boundary_edges": int((faces_per_edge == 1).sum()),
        "non_manifold_edges": int((faces_per_edge > 2).sum()),
        "uv": mesh.uv is not None,
        "precision": str(mesh.dtype),
        "low": [float(str(value)) for value in mesh.vertices.min(axis=0)],
        "high": [float(str(value)) for value in mesh.vertices.max(axis=0)],
    }


def _print(facts: dict[str, Any], indent: str = "") -> None:
    for name, value in facts.items():
        if isinstance(value, dict):
            print(name)
            _print(value, "  ")
        else:
            text = ", ".join(map(str, value)) if isinstance(value, list) else value
            print(f"{indent + name:<23}{text}")


def run(options: argparse.Namespace) -> None:
    facts = _describe_mesh(options.mesh) if options.mesh else capabilities()
    if options.json:
        print(json.dumps(facts, indent=2))
    else:
        _print(facts)
