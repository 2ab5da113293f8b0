"""STL. Binary files go through trimesh; text does not, as it drops a cut-off solid in silence."""

import io
import re

import numpy as np

from ..mesh import Mesh
from ..scene import Scene
from .parsing import columns, rows_text, text_of
from .placement import fits_float32
from .polygons import polygon_mesh

_HEADER_SIZE, _FACET_SIZE = 84, 50
_FACET = re.compile(r"outer\s+loop\s+" + r"vertex\s([^v]*)" * 2 + r"vertex\s([^v]*?)end ?loop")


def read(data: bytes) -> Mesh:
    """Three vertices for each face."""
    count = int.from_bytes(data[80:_HEADER_SIZE], "little")
    size = _HEADER_SIZE + _FACET_SIZE * count
    # A binary header may start with "solid" too, but text has no zero byte where the count goes.
    if size <= len(data) < size + _FACET_SIZE:
        from trimesh.exchange.stl import load_stl_binary

        untitled = io.BytesIO(bytes(80) + data[80:size])
        vertices = load_stl_binary(untitled).get("vertices", np.empty((0, 3)))
    elif b"\0" in data:
        raise ValueError(
            f"it has zero bytes, so it is not text, and as binary it is truncated or miscounted: "
            f"{count} faces take {size} bytes, not {len(data)}"
        )
    else:
        vertices, _ = columns(_vertex_lines(text_of(data)), 3, "a vertex")
    return polygon_mesh(vertices, np.full(len(vertices) // 3, 3), np.arange(len(vertices)))


def _vertex_lines(text: str) -> list[str]:
    if not re.match(r"\s*end ?solid", text.rstrip("\x1a \t\n").rpartition("\n")[2]):
        raise ValueError("it is truncated or not STL: the last line is not 'endsolid'")
    text = re.sub(r"solid.*", "", text[max(text.find("solid"), 0) :])  # names may hold keywords
    lines = [line for facet in _FACET.findall(text) for line in facet]
    if not len(lines) == text.count("vertex") == 3 * text.count("outer"):
        raise ValueError("a facet is not a loop of three vertices")
    return lines


def write(mesh: Mesh) -> bytes:
    """Binary, unless float32 would damage the mesh; then text with every digit."""
    if fits_float32(mesh):
        from trimesh import Trimesh
        from trimesh.exchange.stl import export_stl

        return export_stl(Trimesh(mesh.vertices, mesh.faces, process=False))
    normals = Scene(mesh).global_geometry().face_normal
    rows = np.hstack([normals, mesh.vertices[mesh.faces].reshape(-1, 9)])
    facet = "facet normal %r %r %r\nouter loop\n" + "vertex %r %r %r\n" * 3 + "endloop\nendfacet\n"
    return b"solid mesh\n" + rows_text(facet, rows) + b"endsolid mesh\n"
