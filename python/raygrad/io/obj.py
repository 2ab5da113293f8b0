"""Wavefront OBJ. Parsed here, as trimesh regroups faces and misplaces negative indices."""

import re
from collections import defaultdict
from itertools import repeat

import numpy as np

from .._arrays import NumpyArray
from ..mesh import Mesh
from .parsing import (
    UnsupportedError,
    columns,
    flip_v,
    indices,
    lines_of,
    numbers,
    rows_text,
    starts_of,
    text_of,
    word_counts,
)
from .polygons import polygon_mesh


def read(data: bytes) -> Mesh:
    """The faces of all objects, groups and materials, in the file's order."""
    # Only numbers continue a line: a name may end in a backslash too.
    text = re.sub(r"\\[ \t]*\n(?=\s*[-+.\d])", " ", text_of(data))
    if "\0" in text.rstrip("\0"):
        raise ValueError("it is not UTF-8 or ASCII text")
    statements: dict[str, list[str]] = defaultdict(list)
    vertex_lines, uv_lines, face_lines = (statements[key] for key in ("v", "vt", "f"))
    vertices_before, uv_before = [], []
    for line in lines_of(text):
        key = line.split(None, 1)[0]
        statements[key].append(line[len(key) + 1 :])
        if key == "f":
            vertices_before.append(len(vertex_lines))
            uv_before.append(len(uv_lines))
    if "surf" in statements:
        raise UnsupportedError("it has free-form surfaces")
    for key in list(statements)[3:]:  # skipping a damaged vertex would shift all later indices
        if re.fullmatch(r"\W*(v|vt|f)[^a-z_]*", key):
            raise ValueError(f"{key[:80]!r} is not an OBJ keyword")
    if not vertex_lines:
        raise ValueError("it has no OBJ vertices")

    vertices, sizes = columns(vertex_lines, 3, "a vertex"), word_counts(face_lines)
    vertex_ids, uv_ids = _corner_ids(face_lines)
    corners = _resolve(vertex_ids, np.repeat(vertices_before, sizes), len(vertices), "vertex")
    textured = ~np.isnan(uv_ids)
    if not textured.any():
        return polygon_mesh(vertices, sizes, corners)

    face_of = np.repeat(np.arange(len(sizes)), sizes)
    mixed = textured != textured[starts_of(sizes)[face_of]]
    if mixed.any():
        line = face_lines[face_of[mixed.argmax()]]
        raise ValueError(f"only some corners of the face {line[:80]!r} have texture coordinates")
    padded = [line + " 0" if line else line for line in uv_lines]  # v is optional
    uv = flip_v(columns(padded, 2, "a texture coordinate"))
    corner_uv = np.full(len(corners), len(uv))
    before = np.repeat(uv_before, sizes)
    corner_uv[textured] = _resolve(uv_ids[textured], before[textured], len(uv), "texture")
    if not textured.all():
        uv = np.vstack([uv, [0, 0]])
    return polygon_mesh(vertices, sizes, corners, uv, corner_uv)


def _corner_ids(lines: list[str]) -> NumpyArray:
    """[2, corners]: v and vt of each `v`, `v/vt`, `v//vn` or `v/vt/vn`, with NaN for no vt."""
    chunks = [np.empty((2, 0))]
    for start in range(0, len(lines), 4096):
        chunk = lines[start : start + 4096]
        text = "\n".join(chunk)
        fields = 1 + np.fromiter(map(str.count, text.split(), repeat("/")), np.int64)
        values = numbers(re.sub(r"/(?![^\s/])", "/nan", text).replace("/", " ").split("\n"))
        if len(values) != fields.sum() or (fields > 3).any():
            raise ValueError("a face has a corner that is none of v, v/vt, v//vn and v/vt/vn")
        first = starts_of(fields)
        uv_ids = np.where(fields > 1, values.take(first + 1, mode="clip"), np.nan)
        chunks.append(np.stack([values[first], uv_ids]))
    return np.concatenate(chunks, axis=1)


def _resolve(ids: NumpyArray, before: NumpyArray, count: int, what: str) -> NumpyArray:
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
