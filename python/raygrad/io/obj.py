"""Wavefront OBJ. Parsed here, as trimesh regroups faces and misplaces negative indices."""

import re
from collections import defaultdict
from itertools import repeat
from typing import NamedTuple

import numpy as np

from .._arrays import NumpyArray
from ..mesh import Mesh
from .parsing import (
    UnsupportedError,
    columns,
    decoded,
    flip_v,
    indices,
    lines_of,
    numbers,
    rows_text,
    starts_of,
    word_counts,
)
from .polygons import cut_polygons

#: Statements that hold for the faces after them. A `#` may be part of their names.
_MARKS = ("o", "g", "usemtl", "mtllib", "s")
_NAMING = re.compile(r"[ \t]*(?:o|g|usemtl|mtllib)[ \t]", re.IGNORECASE)


class Contents(NamedTuple):
    """What a scene needs beside the mesh."""

    mesh: Mesh
    statements: dict[str, list[str]]
    marks: dict[str, list[tuple[int, str]]]  # each with the number of polygons before it
    face_polygon: NumpyArray
    normal_ids: NumpyArray  # [F, 3] as written, or NaN
    normals_before: NumpyArray  # [F]


def read(data: bytes) -> Mesh:
    """The faces of all objects, groups and materials, in the file's order."""
    return parse(data).mesh


def _text(data: bytes) -> str:
    text = decoded(data)

    def unless_in_name(comment: re.Match[str]) -> str:
        line = text.rfind("\n", 0, comment.start()) + 1
        return comment[0] if _NAMING.match(text, line) else ""

    # Only numbers continue a line: a name may end in a backslash too.
    return re.sub(r"\\[ \t]*\n(?=\s*[-+.\d])", " ", re.sub("#.*", unless_in_name, text))


def parse(data: bytes) -> Contents:
    """The mesh, and the rest as far as it costs little."""
    text = _text(data)
    if "\0" in text.rstrip("\0"):
        raise ValueError("it is not UTF-8 or ASCII text")
    statements: dict[str, list[str]] = defaultdict(list)
    vertex_lines, uv_lines, normal_lines, face_lines = (
        statements[key] for key in ("v", "vt", "vn", "f")
    )
    vertices_before, uv_before, normals_before = [], [], []
    marks: dict[str, list[tuple[int, str]]] = {key: [] for key in _MARKS}
    for line in lines_of(text):
        key = line.split(None, 1)[0].lower()
        statements[key].append(line[len(key) + 1 :])
        if key == "f":
            vertices_before.append(len(vertex_lines))
            uv_before.append(len(uv_lines))
            normals_before.append(len(normal_lines))
        elif key in marks:
            marks[key].append((len(face_lines), statements[key][-1].strip()))
    if "surf" in statements:
        raise UnsupportedError("it has free-form surfaces")
    for key in list(statements)[4:]:  # skipping a damaged vertex would shift all later indices
        if re.fullmatch(r"\W*(v|vt|f)[^a-z_]*", key):
            raise ValueError(f"{key[:80]!r} is not an OBJ keyword")
    if not vertex_lines:
        raise ValueError("it has no OBJ vertices")

    vertices, sizes = columns(vertex_lines, 3, "a vertex"), word_counts(face_lines)
    vertex_ids, uv_ids, normal_ids = _corner_ids(face_lines)
    corners = resolve(vertex_ids, np.repeat(vertices_before, sizes), len(vertices), "vertex")
    textured, face_of = ~np.isnan(uv_ids), np.repeat(np.arange(len(sizes)), sizes)
    mixed = textured != textured[starts_of(sizes)[face_of]]
    if mixed.any():
        line = face_lines[face_of[mixed.argmax()]]
        raise ValueError(f"only some corners of the face {line[:80]!r} have texture coordinates")
    uv = _uv(uv_lines, uv_ids, np.repeat(uv_before, sizes)) if textured.any() else ()
    mesh, face_corners = cut_polygons(vertices, sizes, corners, *uv)
    polygon = face_of[face_corners[:, 0]]
    before = np.array(normals_before)[polygon]
    return Contents(mesh, statements, marks, polygon, normal_ids[face_corners], before)


def _uv(lines: list[str], ids: NumpyArray, before: NumpyArray) -> tuple[NumpyArray, NumpyArray]:
    """The coordinates, and each corner's row. Corners without any share a last row of zeros."""
    padded = [line + " 0" if line else line for line in lines]  # v is optional
    uv, given = flip_v(columns(padded, 2, "a texture coordinate")), ~np.isnan(ids)
    corner_uv = np.full(len(ids), len(uv))
    corner_uv[given] = resolve(ids[given], before[given], len(uv), "texture")
    return uv if given.all() else np.vstack([uv, [0, 0]]), corner_uv


def _corner_ids(lines: list[str]) -> NumpyArray:
    """[3, corners]: each `v`, `v/vt`, `v//vn` or `v/vt/vn`, with NaN for what it lacks."""
    chunks = [np.empty((3, 0))]
    for start in range(0, len(lines), 4096):
        chunk = lines[start : start + 4096]
        text = "\n".join(chunk)
        fields = 1 + np.fromiter(map(str.count, text.split(), repeat("/")), np.int64)
        values = numbers(re.sub(r"/(?![^\s/])", "/nan", text).replace("/", " ").split("\n"))
        if len(values) != fields.sum() or (fields > 3).any():
            raise ValueError("a face has a corner that is none of v, v/vt, v//vn and v/vt/vn")
        first = starts_of(fields)
        rest = (np.where(fields > k, values.take(first + k, mode="clip"), np.nan) for k in (1, 2))
        chunks.append(np.stack([values[first], *rest]))
    return np.concatenate(chunks, axis=1)


def resolve(ids: NumpyArray, before: NumpyArray, count: int, what: str) -> NumpyArray:
    """A negative id counts back from the last line of its kind before the face."""
    relative = (ids < 0) & (ids >= -before)
    return indices(np.where(relative, ids + before + 1, ids), count, what, first=1)


def write(mesh: Mesh) -> bytes:
    """Text with every digit of the coordinates."""
    vertices = rows_text("v %r %r %r\n", mesh.vertices)
    if mesh.uv is None:
        return vertices + rows_text("f %d %d %d\n", mesh.faces + 1)
    corners = np.dstack([mesh.faces, mesh.faces if mesh.face_uv is None else mesh.face_uv])
    uv = rows_text("vt %r %r\n", flip_v(mesh.uv))
    return vertices + uv + rows_text("f %d/%d %d/%d %d/%d\n", corners + 1)
