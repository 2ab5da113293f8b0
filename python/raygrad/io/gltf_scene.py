"""A glTF or GLB file as a scene graph."""

import math
from typing import Any

import numpy as np

from .._arrays import FLOAT32, FLOAT64, Dtype, NumpyArray, frozen_copy
from ..camera import Camera
from ..mesh import Mesh
from ..render.graph import SceneGraph
from ..render.lights import DirectionalLight, Light, PointLight, SpotLight
from .gltf import naming_entries, node_parents
from .gltf_animation import Playback, Pose
from .gltf_document import Document, numbers_in
from .gltf_materials import Materials
from .gltf_pieces import Piece, pieces
from .parsing import UnsupportedError, indices
from .resources import Folder
from .scene_parts import Names, default_material

_LIGHTS = "KHR_lights_punctual"
_HEIGHT = 512


def read(
    data: bytes,
    folder: Folder,
    playback: Playback | None,
    size: tuple[int, int] | None,
    has_materials: bool,
    precision: Dtype | None,
) -> SceneGraph:
    """The default scene, depth first."""
    with naming_entries():
        reader = _Reader(Document(data, folder), playback, size, has_materials)
        graph = reader.graph(precision or FLOAT32)
        vertices = graph.flatten(()).vertices
        if not len(vertices):
            raise UnsupportedError("its scene has no faces")
        is_far = abs(vertices).max() > 2**8 * np.ptp(vertices, axis=0).max()  # as fits_float32
        return reader.graph(FLOAT64) if is_far and not precision else graph


class _Reader:
    def __init__(
        self,
        document: Document,
        playback: Playback | None,
        size: tuple[int, int] | None,
        has_materials: bool,
    ) -> None:
        self._document, self._size = document, size
        if not document.tree.get("nodes"):
            count = len(document.tree.get("meshes", []))
            document.tree.update(nodes=[{"mesh": mesh} for mesh in range(count)], scenes=[])
        self._parents = dict(node_parents(document))
        self._pose = Pose(document, self._parents, playback)
        self._nodes = {index: document.item("nodes", index) for index in self._parents}
        used = dict.fromkeys(node["mesh"] for node in self._nodes.values() if "mesh" in node)
        self._pieces = {mesh: pieces(document, document.item("meshes", mesh)) for mesh in used}

        self._names = Names()
        self._node_names = {
            index: self._names.new(node.get("name"), f"node{index}")
            for index, node in self._nodes.items()
        }
        self._other_names: dict[object, str] = {}
        self._has_materials, self._library = has_materials, Materials(document)
        colors: dict[int | None, set[str]] = {}
        for piece in (piece for own in self._pieces.values() for piece in own):
            for material in self._materials_of(piece):
                colors.setdefault(material, set()).update(piece.colors)
        self._materials = {
            index: default_material("color" in own)
            if index is None
            else self._library.read(document.item("materials", index), own)
            for index, own in colors.items()
        }

    def _materials_of(self, piece: Piece) -> list[int | None]:
        return [index if self._has_materials else None for index in piece.materials]

    def _name(self, key: object, wanted: object, fallback: str) -> str:
        if key not in self._other_names:
            self._other_names[key] = self._names.new(wanted, fallback)
        return self._other_names[key]

    def _material_name(self, index: int | None) -> str:
        if index is None:
            return self._name(None, None, "default")
        return self._name(
            index, self._document.item("materials", index).get("name"), f"material{index}"
        )

    def graph(self, precision: Dtype) -> SceneGraph:
        graph = SceneGraph()
        made: dict[object, dict[str, Any]] = {}
        for index, material in self._materials.items():
            graph.add_material(self._material_name(index), material)
        for index, node in self._nodes.items():
            contents: list[tuple[str, dict[str, Any]]] = []
            for piece in self._pieces.get(node.get("mesh"), []):
                contents.append(("mesh", self._mesh(index, piece, precision, made)))
            if "camera" in node:
                contents.append(("camera", {"camera": self._camera(index, precision)}))
            if _LIGHTS in node.get("extensions", {}):
                contents.append(("light", {"light": self._light(node["extensions"][_LIGHTS])}))
            self._add(graph, index, contents)
        return graph

    def _add(self, graph: SceneGraph, index: int, contents: list[tuple[str, Any]]) -> None:
        """The node is the first thing that it holds, and has the others as children.

        A skinned mesh is placed by its joints alone, and so has no parent."""
        name, parent, local = self._node_names[index], self._parents[index], self._pose.local[index]
        placement = {
            "parent": None if parent is None else self._node_names[parent],
            "transform": None if np.array_equal(local, np.eye(4)) else local,
        }
        is_free = bool(contents) and "parent" in contents[0][1]
        has_followers = len(contents) > 1 or self._nodes[index].get("children")
        if not contents or (is_free and has_followers):
            contents = [("rig", {}), *contents]
        for number, (kind, arguments) in enumerate(contents):
            if number:
                own = self._name((index, number), None, f"{name}.{kind}")
                getattr(graph, f"add_{kind}")(own, **{"parent": name} | arguments)
            else:
                getattr(graph, f"add_{kind}")(name, **placement | arguments)

    def _mesh(
        self, index: int, piece: Piece, precision: Dtype, made: dict[object, dict[str, Any]]
    ) -> dict[str, Any]:
        """The arguments of `add_mesh`. Nodes share those that they do not deform."""
        node, morphed = self._nodes[index], self._pose.morphed(index, piece.moved, piece.deltas)
        moved = piece.moved | morphed
        if "skin" in node and piece.influences:
            moved, mirrors = self._pose.skinned(node["skin"], moved, *piece.influences)
            return self._bound(piece, moved, mirrors, precision) | {
                "parent": None,
                "transform": None,
            }
        mirrors = bool(np.linalg.slogdet(self._pose.first_world(index))[0] < 0)
        if mirrors and "normals" in moved:  # the graph turns them with the winding
            moved["normals"] = -moved["normals"]
        key = (id(piece), mirrors, index if morphed else None)
        if key not in made:
            made[key] = self._bound(piece, moved, mirrors, precision)
        return made[key]

    def _bound(
        self, piece: Piece, moved: dict[str, NumpyArray], mirrors: bool, precision: Dtype
    ) -> dict[str, Any]:
        """In glTF, a mirror also reverses which side of a face is its front."""
        arrays = moved | piece.colors
        if piece.tangent_signs is not None:
            signs = -piece.tangent_signs if mirrors else piece.tangent_signs
            signs = np.broadcast_to(signs, (*arrays["tangents"].shape[:-1], 1))
            arrays["tangents"] = np.concatenate([arrays["tangents"], signs], -1)
        materials = self._materials_of(piece)
        arrays |= self._library.uv_sets.needed(
            map(self._materials.__getitem__, materials), piece.uv_sets
        )
        arrays |= {f"uv{number}": uv for number, uv in piece.uv_sets.items() if number}
        if 0 in piece.uv_sets:
            arrays.pop("uv", None)
        vertices = arrays.pop("vertices").astype(precision)
        mesh = Mesh(
            vertices[0] if vertices.ndim == 3 else vertices,
            piece.faces[:, [0, 2, 1]] if mirrors else piece.faces,
            piece.uv_sets.get(0),
            use_face_normals="normals" not in arrays,
        )
        return {
            "mesh": mesh,
            "material": [self._material_name(index) for index in materials],
            "face_material": piece.face_material if len(materials) > 1 else None,
            "vertices": vertices if vertices.ndim == 3 else None,
            "attributes": {
                name: (
                    frozen_copy(values, precision, name),
                    "vertex" if values.ndim > 1 else "constant",
                )
                for name, values in arrays.items()
            },
        }

    def _camera(self, index: int, precision: Dtype) -> Camera:
        entry = self._document.item("cameras", self._nodes[index]["camera"])
        lens, is_flat = entry[entry["type"]], entry["type"] == "orthographic"
        extent = abs(lens["ymag"]) if is_flat else math.tan(lens["yfov"] / 2)
        aspect = abs(lens["xmag"] / (extent or 1)) if is_flat else lens.get("aspectRatio") or 1
        if not (0 < extent < math.inf and 2**-8 <= aspect <= 2**8):
            raise ValueError(f"the camera of {self._node_names[index]!r} has no usable view")
        height, width = self._size or (_HEIGHT, round(_HEIGHT * aspect))
        scales = np.linalg.norm(self._pose.first_world(index)[:3, :3], axis=0)  # which glTF ignores
        pose = np.diag([*([1, -1, -1] / scales), 1]).astype(precision)
        focal = height / 2 / extent
        intrinsics = [focal, focal, width / 2, height / 2]
        depths = {"near": float(lens["znear"]), "far": float(lens.get("zfar", math.inf))}
        return Camera(pose, intrinsics, (height, width), orthographic=is_flat, **depths)

    def _light(self, use: dict[str, Any]) -> Light:
        lights = self._document.tree["extensions"][_LIGHTS]["lights"]
        entry = lights[indices(np.array([use["light"]]), len(lights), "light")[0]]
        power = tuple((entry.get("intensity", 1) * numbers_in(entry, "color", [1, 1, 1])).tolist())
        if entry["type"] == "spot":
            cone = entry.get("spot", {})
            inner, outer = cone.get("innerConeAngle", 0), cone.get("outerConeAngle", math.pi / 4)
            return SpotLight(intensity=power, inner=float(inner), outer=float(outer))
        kinds = {
            "point": PointLight(intensity=power),
            "directional": DirectionalLight(irradiance=power),
        }
        return kinds[entry["type"]]
