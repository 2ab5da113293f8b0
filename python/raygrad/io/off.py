"""The Object File Format. Parsed here, as trimesh reorders polygons and accepts a cut-off file."""

import re

import numpy as np

from ..mesh import Mesh
from .parsing import (
    UnsupportedError,
    columns,
    indices,
    lines_of,
    rows_text,
    spans,
    starts_of,
    text_of,
    words_of,
)
from .polygons import polygon_mesh

# The keyword is optional, and some data sets run the counts into it.
_HEADER = re.compile(
    r"^[^\S\n]*(?:(?:st)?c?n?(?P<dimension>4?n?)off(?P<binary> binary)?(?=\s*\d|.*binary|\s*\Z)"
    r"|(?=\d+[ \t]+\d+([ \t]+\d+)?[ \t]*$))",
    re.MULTILINE,
)


def read(data: bytes) -> Mesh:
    """Positions and faces; the colors and normals that may follow them on a line are skipped."""
    text = text_of(data)
    header = _HEADER.search(text)
    if not header:
        raise ValueError("it has no OFF header")
    if header["dimension"] or header["binary"]:
        raise UnsupportedError("only three-dimensional OFF text can be read")
    counts, *lines = lines_of(text[header.end() :]) or [""]
    if not re.fullmatch(r"\d+\s+\d+(\s+\d+)?", counts):
        raise ValueError(f"expected the counts of vertices and faces, but found {counts[:80]!r}")
    vertex_count, face_count = map(int, counts.split()[:2])
    if len(lines) != vertex_count + face_count:
        raise ValueError(
            f"it is truncated or miscounted: the header lists {vertex_count} vertices and "
            f"{face_count} faces, but {len(lines)} lines follow"
        )
    vertex_lines, face_lines = lines[:vertex_count], lines[vertex_count:]
    vertices, widths = columns(vertex_lines, 3, "a vertex")
    if len(np.unique(widths)) > 1:
        raise ValueError("the vertex lines differ in length")
    words, widths = words_of(face_lines)
    values, starts = words[:, 0], starts_of(widths)
    sizes = values[starts].astype(np.int64)
    broken = (sizes != values[starts]) | (sizes < 0) | (sizes >= widths)
    if broken.any():
        raise ValueError(
            f"the face {face_lines[broken.argmax()][:80]!r} is truncated or miscounted"
        )
    corners = indices(values[spans(starts + 1, sizes)], vertex_count, "vertex")
    return polygon_mesh(vertices, sizes, corners)


def write(mesh: Mesh) -> bytes:
    """Text with every digit of the coordinates."""
    header = f"OFF\n{len(mesh.vertices)} {len(mesh.faces)} 0\n".encode()
    return header + rows_text("%r %r %r\n", mesh.vertices) + rows_text("3 %d %d %d\n", mesh.faces)
