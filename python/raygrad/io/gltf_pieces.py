"""A glTF mesh with all its attributes."""

from typing import Any, NamedTuple

import numpy as np

from .._arrays import FLOAT64, NumpyArray
from .gltf import accessor_values, has_faces, primitive_faces
from .gltf_document import Document
from .parsing import starts_of

_SHAPES = {"POSITION": "VEC3", "NORMAL": "VEC3", "TANGENT": "VEC4", "TEXCOORD": "VEC2"}
_SHAPES |= {"JOINTS": "VEC4", "WEIGHTS": "VEC4", "COLOR": "VEC3 VEC4"}

#: The arrays that morphs and skins move, by glTF's names.
_MOVED = {"POSITION": "vertices", "NORMAL": "normals", "TANGENT": "tangents"}


class Piece(NamedTuple):
    """Those of a mesh's primitives that have the same kinds of attributes, joined in order."""

    faces: NumpyArray
    materials: list[int | None]
    face_material: NumpyArray
    moved: dict[str, NumpyArray]  # [V, 3]
    deltas: dict[str, NumpyArray]  # [K, V, 3]
    tangent_signs: NumpyArray | None
    colors: dict[str, NumpyArray]
    uv_sets: dict[int, NumpyArray]
    influences: tuple[NumpyArray, NumpyArray] | None  # joints and weights


def pieces(document: Document, entry: dict[str, Any]) -> list[Piece]:
    """Most meshes are one piece."""
    groups: dict[object, list[dict[str, Any]]] = {}
    for primitive in filter(has_faces, entry["primitives"]):
        kinds = (tuple(_known(primitive)), len(primitive.get("targets", [])))
        groups.setdefault(kinds, []).append(primitive)
    found = (_piece(document, group) for group in groups.values())
    return [piece for piece in found if len(piece.faces)]


def _known(primitive: dict[str, Any]) -> list[str]:
    return sorted(name for name in primitive["attributes"] if name.split("_")[0] in _SHAPES)


def _vertex_arrays(document: Document, primitive: dict[str, Any]) -> dict[str, NumpyArray]:
    """Deltas come as [V, K, 3], under "delta POSITION" and the like."""
    attributes, targets = primitive["attributes"], primitive.get("targets", [])
    count = len(accessor_values(document, attributes["POSITION"], "VEC3"))

    def read(index: int, shape: str) -> NumpyArray:
        values = accessor_values(document, index, shape, count).astype(FLOAT64)
        if not np.isfinite(values).all():
            raise ValueError(f"accessor {index} holds a number that is not finite")
        return values

    arrays = {n: read(attributes[n], _SHAPES[n.split("_")[0]]) for n in _known(primitive)}
    if "COLOR_0" in arrays:
        arrays["COLOR_0"] = np.hstack([arrays["COLOR_0"], np.ones((count, 1))])[:, :4]
    for name in _MOVED if targets else ():
        if name in arrays:
            each = [read(t[name], "VEC3") if name in t else np.zeros((count, 3)) for t in targets]
            arrays[f"delta {name}"] = np.stack(each, 1)
    return arrays


def _piece(document: Document, primitives: list[dict[str, Any]]) -> Piece:
    """Primitives that name the same vertices share them."""
    keys = [repr((sorted(p["attributes"].items()), p.get("targets"))) for p in primitives]
    distinct = dict(zip(keys, primitives, strict=True))
    parts = {key: _vertex_arrays(document, primitive) for key, primitive in distinct.items()}
    counts = {key: len(part["POSITION"]) for key, part in parts.items()}
    starts = dict(zip(counts, starts_of(np.array([*counts.values()])), strict=True))
    faces = [
        primitive_faces(document, primitive, counts[key]) + starts[key]
        for key, primitive in zip(keys, primitives, strict=True)
    ]
    arrays = {name: np.concatenate([p[name] for p in parts.values()]) for name in parts[keys[0]]}

    def numbered(stem: str) -> dict[int, NumpyArray]:
        return {int(n[len(stem) :]): a for n, a in arrays.items() if n.startswith(stem)}

    colors = {}
    if "COLOR_0" in arrays:
        colors["color"], alpha = np.hsplit(arrays["COLOR_0"], [3])
        colors |= {} if (alpha == 1).all() else {"alpha": alpha}
    joints, weights = numbered("JOINTS_"), numbered("WEIGHTS_")
    if joints.keys() != weights.keys():
        raise ValueError("a mesh's JOINTS and WEIGHTS do not come in pairs")
    return Piece(
        np.concatenate(faces),
        [primitive.get("material") for primitive in primitives],
        np.repeat(np.arange(len(faces)), [len(own) for own in faces]),
        {ours: arrays[name][:, :3] for name, ours in _MOVED.items() if name in arrays},
        {_MOVED[n[6:]]: a.swapaxes(0, 1) for n, a in arrays.items() if n.startswith("delta ")},
        arrays["TANGENT"][:, 3:] if "TANGENT" in arrays else None,
        colors,
        numbered("TEXCOORD_"),
        (np.hstack([*joints.values()]), np.hstack([*weights.values()])) if joints else None,
    )
