"""Meshes in glTF and GLB files.

trimesh decodes the arrays and writes the files. The nodes are walked here, as its graph loses their
order. Texture coordinates pass through it as plain arrays, which it neither flips nor drops
for want of a material.
"""

# mypy: untyped-calls-exclude=trimesh

import io
import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from .._arrays import NumpyArray
from ..mesh import Mesh
from .gltf_document import Document, numbers_in
from .parsing import UnsupportedError, indices, starts_of
from .placement import bounds, fits_float32, joined
from .resources import Folder

_TRIANGLES, _STRIP, _FAN = 4, 5, 6


def read(data: bytes, folder: Folder | None) -> list[Mesh]:
    """A float64 mesh for each node of the default scene that has faces, depth first."""
    with naming_entries():
        document = Document(data, folder)
        decoded: dict[int, Mesh | None] = {}
        meshes = []
        for index, to_world in _instances(document):
            if index not in decoded:
                decoded[index] = _mesh(document, document.item("meshes", index))
            if (mesh := decoded[index]) is None:
                continue
            vertices = mesh.vertices
            if np.isfinite(to_world).all() and np.linalg.matrix_rank(to_world[:3, :3]) < 3:
                # A Mesh cannot keep a transform that flattens it.
                vertices, to_world = vertices @ to_world[:3, :3].T + to_world[:3, 3], np.eye(4)
            meshes.append(Mesh(vertices, mesh.faces, mesh.uv, to_world=to_world))
    if not meshes:
        raise UnsupportedError("its scene has no faces")
    return meshes


@contextmanager
def naming_entries() -> Iterator[None]:
    """Turns what goes wrong while reading the JSON into messages."""
    try:
        yield
    except KeyError as error:
        raise ValueError(f"the glTF entry {error} is missing or unknown") from None
    except (TypeError, AttributeError, IndexError, OverflowError, RecursionError) as error:
        raise ValueError(f"a glTF entry has the wrong type or size: {error}") from None


def node_parents(document: Document) -> Iterator[tuple[int, int | None]]:
    """Each node of the default scene with its parent, depth first."""
    tree = document.tree
    nodes = tree.get("nodes", [])
    if tree.get("scenes"):
        roots = document.item("scenes", tree.get("scene", 0)).get("nodes", [])
    else:
        children = {child for node in nodes for child in node.get("children", [])}
        roots = [index for index in range(len(nodes)) if index not in children]
    stack: list[tuple[int, int | None]] = [(root, None) for root in reversed(roots)]
    seen = set()
    while stack:
        index, parent = stack.pop()
        node = document.item("nodes", index)
        if index in seen:
            raise ValueError(f"node {index} has two parents, or is its own ancestor")
        seen.add(index)
        if "EXT_mesh_gpu_instancing" in node.get("extensions", {}):
            raise UnsupportedError("it uses the extension EXT_mesh_gpu_instancing")
        yield index, parent
        stack += [(child, index) for child in reversed(node.get("children", []))]


def _instances(document: Document) -> Iterator[tuple[int, NumpyArray]]:
    """The mesh index and world transform of each node."""
    if not document.tree.get("nodes"):
        yield from ((index, np.eye(4)) for index in range(len(document.tree.get("meshes", []))))
    world: dict[int | None, NumpyArray] = {None: np.eye(4)}
    for index, parent in node_parents(document):
        node = document.item("nodes", index)
        world[index] = world[parent] @ local_transform(node)
        if "mesh" in node:
            yield node["mesh"], world[index]


def local_transform(node: dict[str, Any]) -> NumpyArray:
    """From the node's space to its parent's, as stored."""
    from trimesh.transformations import quaternion_matrix

    if "matrix" in node:
        return numbers_in(node, "matrix", np.eye(4).ravel()).reshape(4, 4).T
    matrix: NumpyArray = quaternion_matrix(np.roll(numbers_in(node, "rotation", [0, 0, 0, 1]), 1))
    matrix[:3, :3] *= numbers_in(node, "scale", [1, 1, 1])
    matrix[:3, 3] = numbers_in(node, "translation", [0, 0, 0])
    return matrix


def has_faces(primitive: dict[str, Any]) -> bool:
    """Points and lines have none."""
    has_points = "POSITION" in primitive["attributes"]
    return has_points and primitive.get("mode", _TRIANGLES) not in range(_TRIANGLES)


def _mesh(document: Document, entry: dict[str, Any]) -> Mesh | None:
    """The primitives joined in order. Those that name the same vertices share them."""
    parts: list[Mesh] = []
    part_ids: dict[tuple[int, int | None], int] = {}
    faces = []
    for primitive in filter(has_faces, entry["primitives"]):
        attributes = primitive["attributes"]
        key = position, uv = attributes["POSITION"], attributes.get("TEXCOORD_0")
        if key not in part_ids:
            part_ids[key] = len(parts)
            vertices = accessor_values(document, position, "VEC3").astype(np.float64)
            parts.append(
                Mesh(vertices, [], uv if uv is None else accessor_values(document, uv, "VEC2"))
            )
        part = part_ids[key]
        faces.append((part, primitive_faces(document, primitive, len(parts[part].vertices))))
    if not any(len(triangles) for _, triangles in faces):
        return None
    points, offsets = joined(parts), starts_of(np.array([len(part.vertices) for part in parts]))
    shifted = [triangles + offsets[part] for part, triangles in faces]
    return Mesh(points.vertices, np.concatenate(shifted), points.uv)


def primitive_faces(document: Document, primitive: dict[str, Any], vertex_count: int) -> NumpyArray:
    """[F, 3], from a list, a strip or a fan."""
    ids, mode = np.arange(vertex_count), primitive.get("mode", _TRIANGLES)
    if "indices" in primitive:
        stored = accessor_values(document, primitive["indices"], "SCALAR")
        ids = indices(stored.ravel(), vertex_count, "vertex")
    if mode == _TRIANGLES and len(ids) % 3 == 0:
        return ids.reshape(-1, 3)
    step = np.arange(len(ids) - 2)
    if mode == _STRIP:
        return ids[np.column_stack([step, step + 1 + step % 2, step + 2 - step % 2])]
    if mode == _FAN:
        return ids[np.column_stack([step + 1, step + 2, 0 * step])]
    raise ValueError(f"{len(ids)} indices in mode {mode!r} do not make triangles")


def accessor_values(
    document: Document, index: int, shapes: str, count: int | None = None
) -> NumpyArray:
    """Its type must be among `shapes`. Given the `count` that it must have, it may lack data."""
    accessor = document.item("accessors", index)
    if accessor["type"] not in shapes.split():
        raise ValueError(f"accessor {index} must be {shapes}, not {accessor['type']}")
    if count not in (None, accessor["count"]):
        raise ValueError(f"accessor {index} has {accessor['count']} items for {count} vertices")
    if "bufferView" not in accessor and count is None:
        raise UnsupportedError(f"accessor {index} has no plain data; it may be compressed")
    if index not in document.decoded:
        document.decoded[index] = _values(document, accessor)
    return document.decoded[index]


def _values(document: Document, accessor: dict[str, Any]) -> NumpyArray:
    if "bufferView" in accessor:
        values = _decode(document, accessor)
    else:
        values = np.zeros((accessor["count"], int(accessor["type"][-1])), np.uint8)
    if sparse := accessor.get("sparse"):  # which trimesh would skip in silence
        count = {"count": sparse["count"], "byteOffset": 0}
        rows = _decode(document, count | {"type": "SCALAR"} | sparse["indices"]).ravel()
        replacements = _decode(document, accessor | count | sparse["values"])
        values = values.astype(replacements.dtype)
        values[indices(rows, len(values), "sparse")] = replacements
    if accessor.get("normalized") and values.dtype.kind != "f":
        return np.maximum(values / np.iinfo(values.dtype).max, -1.0)
    return values


def _decode(document: Document, accessor: dict[str, Any]) -> NumpyArray:
    """Hands trimesh one accessor as a file of its own, so that it can reach nothing else."""
    from trimesh.exchange.gltf import load_gltf

    index = accessor["bufferView"]
    data, view = document.view(index), document.item("bufferViews", index)
    tree = {
        "buffers": [{"uri": "data"}],
        "bufferViews": [view | {"buffer": 0, "byteOffset": 0}],
        "accessors": [accessor | {"bufferView": 0}],
        "meshes": [{"primitives": [{"mode": 0, "attributes": {"POSITION": 0}}]}],
    }
    outside = ValueError(f"an accessor's {accessor['count']} items do not fit in view {index}")
    if not 0 <= accessor["count"] <= len(data) or accessor.get("byteOffset", 0) < 0:
        raise outside
    resolver: Any = {"data": data}
    try:
        loaded = load_gltf(io.BytesIO(json.dumps(tree).encode()), resolver, skip_materials=True)
    except (AssertionError, ValueError):
        raise outside from None
    values: NumpyArray = next(iter(loaded["geometry"].values()))["vertices"]
    return values


def write_gltf(mesh: Mesh) -> bytes:
    """JSON with the buffer embedded."""
    from trimesh.exchange.gltf import export_gltf

    files = export_gltf(**_export_arguments(mesh), merge_buffers=True, embed_buffers=True)
    return bytes(files["model.gltf"])


def write_glb(mesh: Mesh) -> bytes:
    """The binary form."""
    from trimesh.exchange.gltf import export_glb

    return bytes(export_glb(**_export_arguments(mesh)))


def _export_arguments(mesh: Mesh) -> dict[str, Any]:
    from trimesh import Trimesh

    mesh = _split_seams(mesh)
    vertices, matrix = mesh.vertices, np.eye(4) if mesh.to_world is None else mesh.to_world.copy()
    if not fits_float32(mesh):  # positions are float32, but the JSON's numbers are doubles
        center = bounds(mesh).mean(0)
        vertices = vertices - center
        matrix[:3, 3] += matrix[:3, :3] @ center
    attributes = {} if mesh.uv is None else {"_UV": mesh.uv.astype(np.float32)}

    def finish(tree: dict[str, Any]) -> None:
        node: dict[str, Any] = {"mesh": 0}
        if (matrix != np.eye(4)).any():
            node["matrix"] = matrix.T.ravel().tolist()
        tree.update(scene=0, scenes=[{"nodes": [0]}], nodes=[node])
        if attributes:
            written = tree["meshes"][0]["primitives"][0]["attributes"]
            written["TEXCOORD_0"] = written.pop("_UV")

    scene = Trimesh(vertices, mesh.faces, vertex_attributes=attributes, process=False)
    return {"scene": scene, "include_normals": False, "tree_postprocessor": finish}


def _split_seams(mesh: Mesh) -> Mesh:
    """One uv for each vertex. Vertices keep their places, and the copies that seams need follow."""
    if mesh.uv is None or mesh.face_uv is None:
        return mesh
    corners, corner_uv = mesh.faces.flatten(), mesh.uv[mesh.face_uv.ravel()]
    uv = np.zeros((len(mesh.vertices), 2))
    used, first = np.unique(corners, return_index=True)
    uv[used] = corner_uv[first]
    seam = (uv[corners] != corner_uv).any(1)
    pairs = np.column_stack([corners[seam], corner_uv[seam]])
    copies, copy_ids = np.unique(pairs, axis=0, return_inverse=True)
    corners[seam] = len(uv) + copy_ids.ravel()
    vertices = np.vstack([mesh.vertices, mesh.vertices[copies[:, 0].astype(np.int64)]])
    uv = np.vstack([uv, copies[:, 1:]])
    return Mesh(vertices, corners.reshape(-1, 3), uv, to_world=mesh.to_world)
