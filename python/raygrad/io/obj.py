"""Wavefront OBJ. Parsed here, as trimesh regroups faces and misplaces negative indices."""

import re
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
    rows_text,
    starts_of,
    words_of,
)
from .polygons import cut_polygons

_COMMON = ("v", "vt", "vn", "f")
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
    has_colors: bool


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


def _sorted_lines(
    lines: list[str],
) -> tuple[dict[str, list[str]], dict[str, list[tuple[int, str]]], dict[str, NumpyArray]]:
    """The common statements and the marks, and how many of the first precede each face."""
    heads = np.array(lines, "U3").view(np.uint32).reshape(-1, 3)
    kinds = np.full(len(lines), -1, np.int8)
    for kind, key in enumerate(_COMMON):
        matches = [heads[:, k] == ord(letter) for k, letter in enumerate(f"{key} ")]
        kinds[np.logical_and.reduce(matches)] = kind
    marked: dict[str, list[tuple[int, str]]] = {key: [] for key in _MARKS}
    for row in np.flatnonzero(kinds < 0).tolist():
        key = lines[row].split(None, 1)[0].lower()
        if key in _COMMON:
            kinds[row] = _COMMON.index(key)
        elif key in marked:
            marked[key].append((row, lines[row][len(key) + 1 :].strip()))
        elif key == "surf":
            raise UnsupportedError("it has free-form surfaces")
        elif re.fullmatch(r"\W*(v|vt|f)[^a-z_]*", key):  # skipping it would shift later indices
            raise ValueError(f"{key[:80]!r} is not an OBJ keyword")
    rows = {key: np.flatnonzero(kinds == kind) for kind, key in enumerate(_COMMON)}
    every = np.array(lines, object)
    statements = {key: every[own].tolist() for key, own in rows.items()}
    marks = {
        key: [(int(rows["f"].searchsorted(row)), text) for row, text in own]
        for key, own in marked.items()
    }
    return statements, marks, {key: own.searchsorted(rows["f"]) for key, own in rows.items()}


def parse(data: bytes) -> Contents:
    """The mesh, and the rest as far as it costs little."""
    text = _text(data)
    if "\0" in text.rstrip("\0"):
        raise ValueError("it is not UTF-8 or ASCII text")
    statements, marks, before = _sorted_lines(lines_of(text))
    if not statements["v"]:
        raise ValueError("it has no OBJ vertices")

    vertices, widths = columns(statements["v"], 3, "a vertex", keyed=True)
    face_lines = statements["f"]
    ids, sizes = words_of(
        face_lines, 3, "corners of the form v, v/vt, v//vn or v/vt/vn", keyed=True
    )
    vertex_ids, uv_ids, normal_ids = ids.T
    corners = resolve(vertex_ids, np.repeat(before["v"], sizes), len(vertices), "vertex")
    textured, face_of = ~np.isnan(uv_ids), np.repeat(np.arange(len(sizes)), sizes)
    mixed = textured != textured[starts_of(sizes)[face_of]]
    if mixed.any():
        line = face_lines[face_of[mixed.argmax()]]
        raise ValueError(f"only some corners of the face {line[:80]!r} have texture coordinates")
    uv = _uv(statements["vt"], uv_ids, np.repeat(before["vt"], sizes)) if textured.any() else ()
    mesh, face_corners = cut_polygons(vertices, sizes, corners, *uv)
    polygon = face_of[face_corners[:, 0]]
    normals = normal_ids[face_corners], before["vn"][polygon]
    return Contents(mesh, statements, marks, polygon, *normals, bool(widths.min() >= 6))


def _uv(lines: list[str], ids: NumpyArray, before: NumpyArray) -> tuple[NumpyArray, NumpyArray]:
    """The coordinates, and each corner's row. Corners without any share a last row of zeros."""
    padded = [line + " 0" for line in lines]  # v is optional
    uv = flip_v(columns(padded, 2, "a texture coordinate", keyed=True)[0])
    given = ~np.isnan(ids)
    corner_uv = np.full(len(ids), len(uv))
    corner_uv[given] = resolve(ids[given], before[given], len(uv), "texture")
    return uv if given.all() else np.vstack([uv, [0, 0]]), corner_uv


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
