"""Meshes in PLY files."""

import re

import numpy as np

from .._arrays import NumpyArray
from ..mesh import Mesh
from .parsing import UnsupportedError, flip_v, indices
from .ply_elements import Column, read_elements
from .polygons import polygon_mesh

_UV_NAMES = (("s", "t"), ("u", "v"), ("texture_u", "texture_v"), ("texture_s", "texture_t"))
_PLAIN_HEADER = re.compile(
    rb"ply\nformat binary_little_endian 1.0\n(?:comment .*\n)*element vertex (\d{1,9})\n"
    rb"property float x\nproperty float y\nproperty float z\n((?:property float \w\w*\n)*)"
    rb"element face (\d{1,9})\nproperty list uchar u?int vertex_indices\nend_header\n"
)
_TRIANGLE = np.dtype([("size", "u1"), ("corners", "<i4", 3)])


def read(data: bytes) -> Mesh:
    """Positions, faces and texture coordinates; other elements and properties are skipped."""
    return _mesh(read_elements(data))


def read_shaded(data: bytes) -> tuple[Mesh, dict[str, NumpyArray]]:
    """The same, and the vertices' "normals" and sRGB "color" from 0 to 1, if they have them."""
    elements = read_elements(data)
    mesh, vertex, attributes = _mesh(elements), elements["vertex"], {}
    normals = _stack(vertex, ("nx", "ny", "nz"))
    if normals is not None and normals.any():
        attributes["normals"] = np.nan_to_num(normals, posinf=0, neginf=0)
    for prefix in ("diffuse_", ""):
        colors = _stack(vertex, tuple(prefix + name for name in ("red", "green", "blue")))
        if colors is not None:
            most = colors.max() if colors.dtype.kind == "f" else max(colors.max(), 255)
            attributes["color"] = colors / (1 if most < 1.001 else 255 if most < 256 else 65535)
    return mesh, attributes


def _mesh(elements: dict[str, dict[str, Column]]) -> Mesh:
    vertex, face = elements.get("vertex", {}), elements.get("face")
    if "tristrips" in elements:
        raise UnsupportedError("it has triangle strips")
    if face is None:
        raise UnsupportedError("it has no faces")
    vertices = _stack(vertex, ("x", "y", "z"))
    if vertices is None:
        raise ValueError("it has no vertices with x, y and z")
    ids = face.get("vertex_indices") or face.get("vertex_index")
    if ids is None or ids.lengths is None:
        raise ValueError("the faces have no list named vertex_indices")
    sizes, corners = ids.lengths, indices(ids.values, len(vertices), "vertex")

    if "texcoord" in face and len(face["texcoord"].values):
        values, lengths = face["texcoord"]
        if lengths is None or ((lengths != 0) & (lengths != 2 * sizes)).any():
            raise ValueError("a texcoord list does not have two numbers for each corner")
        uv = np.zeros((len(corners), 2))
        uv[np.repeat(lengths > 0, sizes)] = flip_v(values.reshape(-1, 2))
        return polygon_mesh(vertices, sizes, corners, uv, np.arange(len(corners)))
    for names in _UV_NAMES:
        if (vertex_uv := _stack(vertex, names)) is not None:
            return polygon_mesh(vertices, sizes, corners, flip_v(vertex_uv))
    return polygon_mesh(vertices, sizes, corners)


def read_cloud(data: bytes) -> NumpyArray | None:
    """The positions of a file that has no faces, and else None."""
    elements = read_elements(data)
    if any(len(column.values) for column in elements.get("face", {}).values()):
        return None
    vertices = _stack(elements.get("vertex", {}), ("x", "y", "z"))
    if vertices is None or not len(vertices):
        raise ValueError("it has no vertices with x, y and z")
    points: NumpyArray = Mesh(vertices, []).vertices  # refuses non-finite ones
    return points


def read_plain_triangles(data: bytes) -> tuple[NumpyArray, NumpyArray] | None:
    """Vertices and faces, if the file has the usual binary layout, and else None.

    This takes a tenth of the time of `read` on a small file, and a city has thousands of those.
    """
    header = _PLAIN_HEADER.match(data)
    if not header:
        return None
    count, width, faces = int(header[1]), 3 + header[2].count(b"\n"), int(header[3])
    if len(data) - header.end() != 4 * count * width + _TRIANGLE.itemsize * faces or not faces:
        return None
    vertices = np.frombuffer(data, "<f4", count * width, header.end()).reshape(count, width)
    rows = np.frombuffer(data, _TRIANGLE, faces, header.end() + vertices.nbytes)
    return (vertices[:, :3], rows["corners"]) if (rows["size"] == 3).all() else None


def _stack(table: dict[str, Column], names: tuple[str, ...]) -> NumpyArray | None:
    if all(name in table and table[name].lengths is None for name in names):
        return np.column_stack([table[name].values for name in names])
    return None


def write(mesh: Mesh) -> bytes:
    """Binary, with doubles only where floats would lose something; trimesh writes only floats."""
    count = len(mesh.faces)
    kind, vertices = _narrowest(mesh.vertices)
    vertex_header, vertex_columns = [f"property {kind} {name}" for name in "xyz"], [vertices]
    face_header = ["property list uchar int vertex_indices"]
    face_columns = [np.full((count, 1), 3, "u1"), mesh.faces.astype("<i4")]
    if mesh.uv is not None:
        kind, uv = _narrowest(flip_v(mesh.uv))
        if mesh.face_uv is None:
            vertex_header += [f"property {kind} {name}" for name in "st"]
            vertex_columns.append(uv)
        else:
            face_header.append(f"property list uchar {kind} texcoord")
            face_columns += [np.full((count, 1), 6, "u1"), uv[mesh.face_uv].reshape(count, 6)]
    header = ["ply", "format binary_little_endian 1.0", f"element vertex {len(vertices)}"]
    header += [*vertex_header, f"element face {count}", *face_header, "end_header\n"]
    return "\n".join(header).encode() + _interleave(vertex_columns) + _interleave(face_columns)


def _narrowest(values: NumpyArray) -> tuple[str, NumpyArray]:
    narrow = values.astype("<f4")
    return ("float", narrow) if (narrow == values).all() else ("double", values.astype("<f8"))


def _interleave(columns: list[NumpyArray]) -> bytes:
    return np.hstack([np.ascontiguousarray(column).view("u1") for column in columns]).tobytes()
