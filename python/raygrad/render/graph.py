"""Scenes for rendering: named meshes, materials, lights and cameras in a hierarchy."""

from __future__ import annotations

import operator
from collections.abc import Collection, Iterator, Mapping
from typing import Any

import numpy as np

from .._arrays import Array, precision_of, reshaped, shape_of
from .._record import Parts, Record, assembled
from ..camera import Camera
from ..mesh import Mesh
from ..scene import Scene
from .graph_flat import FlatScene, Packer
from .graph_nodes import CameraNode, LightNode, MaterialNode, MeshNode, Node, Replace
from .graph_rows import chosen_rows
from .graph_world import UNMOVED
from .lights import Light
from .materials import Material


class SceneGraph(Record):
    """An ordered list of objects with unique names.

    An object may have a `parent`, by name, and an affine, invertible `transform` to that parent's
    space, [4, 4] or [B, 4, 4] for B frames. Parents and materials may be added after the objects
    that name them. NumPy arrays are copied. Tensors are kept, and read afresh at every use.

    `graph[name]` is the object, with the arguments that made it as fields; `update` changes it.
    """

    def __init__(self) -> None:
        self._become(((), ()))

    def add_mesh(
        self,
        name: str,
        mesh: Mesh,
        material: Any = None,
        *,
        parent: str | None = None,
        transform: Array | None = None,
        attributes: Mapping[str, Any] | None = None,
        vertices: Array | None = None,
        face_material: Array | None = None,
    ) -> None:
        """Adds a mesh. Its own `to_world` applies before `transform`, and not to its children.

        Args:
            material: a `Material` or the name of one, or a list with one for each face.
            attributes: arrays by name: [C] for the whole mesh, [F, C] for faces, [V, C] for
                vertices or [F, 3, C] for corners, each with an optional leading B. Where the shape
                leaves doubt, pass `(values, domain)` with "constant", "face", "vertex" or
                "corner". `(values, index)` takes [F, 3] rows of [A, C] values. "uv" has 2
                channels, "color" and "normals" 3, and "tangents" 4.
            vertices: [B, V, 3] or [V, 3], in place of the mesh's own.
            face_material: [F] indices of the list `material`, or -1 for none.
        """
        given = {"attributes": attributes, "vertices": vertices, "face_material": face_material}
        self._add(MeshNode, name, parent, transform, mesh=mesh, material=material, **given)

    def add_material(self, name: str, material: Material) -> None:
        """Adds a `Material` for meshes to name."""
        self._check_new(name)
        self._set(MaterialNode._made(name=name, material=material))

    def add_light(
        self, name: str, light: Light, *, parent: str | None = None, transform: Array | None = None
    ) -> None:
        """Adds a `Light`, whose positions and directions are in the object's own space."""
        self._add(LightNode, name, parent, transform, light=light)

    def add_camera(
        self,
        name: str,
        camera: Camera,
        *,
        parent: str | None = None,
        transform: Array | None = None,
    ) -> None:
        """Adds a camera, whose pose is in the object's own space."""
        self._add(CameraNode, name, parent, transform, camera=camera)

    def add_rig(
        self, name: str, *, parent: str | None = None, transform: Array | None = None
    ) -> None:
        """Adds an empty object for others to follow."""
        self._add(Node, name, parent, transform)

    def update(self, name: str, **changes: Any) -> None:
        """Changes some of the arguments that an object was added with, or none if one is wrong.

        `attributes` are merged with those that it has, and None removes one. A new `mesh` ends the
        effect of earlier `vertices`.
        """
        self._set(self._node(name)._changed(changes))

    def remove(self, name: str) -> None:
        """Removes an object. Those that name it must be changed or removed before the next use."""
        del self._nodes[self._node(name).name]
        self._packer: Packer | None = None

    def copy(self) -> SceneGraph:
        """A graph of the same objects, which can be changed without changing this one."""
        other = assembled(SceneGraph, self._parts())
        other._store = dict(self._store)
        return other

    __copy__ = copy

    def flatten(self, attributes: Collection[str] | None = None) -> FlatScene:
        """All frames packed in world space; differentiable in vertices, transforms and attributes.

        `attributes` names the only ones to work out. A mesh's uv is the attribute "uv". One that is
        shaded smoothly and has no "normals" gets its area-weighted vertex normals. Normals and
        tangents turn with their mesh, and normals keep agreeing with its winding under a mirror.
        """
        return self._packed().flatten([attributes] if isinstance(attributes, str) else attributes)

    @property
    def frames(self) -> int:
        """B: the frames that its vertices, transforms and attributes have, or 1."""
        return self._packed().frames

    def to_scene(self, frame: int = 0) -> Scene:
        """One frame, for rays. Each mesh is a shape, in order, so faces have the same numbers.

        Derivatives reach vertices and transforms. A mesh that comes again becomes an instance.
        """
        packer, frame = self._packed(), operator.index(frame)
        if not 0 <= frame < packer.frames:
            raise ValueError(f"there is no frame {frame}; the scene has {packer.frames}")
        scene, world, hierarchy = Scene(), packer.poser.world(), packer.hierarchy
        shapes: dict[tuple[int, int], int] = {}
        for node in packer.meshes:
            key = id(node.mesh), id(node.vertices)
            if key in shapes:
                scene.add_instance(shapes[key], np.eye(4))
            else:
                shapes[key] = scene.add_mesh(_mesh_in_frame(node, frame))
        for shape, node in enumerate(packer.meshes):
            joint = hierarchy.joints[node.name]
            if hierarchy.motion[joint] != UNMOVED:
                scene.set_mesh_transform(shape, world._matrices(joint, frame))
        return scene

    def __getitem__(self, name: str) -> Any:
        return self._node(name)

    def __contains__(self, name: object) -> bool:
        return name in self._nodes

    def __iter__(self) -> Iterator[str]:
        return iter(self._nodes)

    def __len__(self) -> int:
        return len(self._nodes)

    def names(self, kind: str) -> list[str]:
        """Those of each "mesh", "material", "light", "camera" or "rig", in order."""
        if kind not in _KINDS:
            raise ValueError(f"kind must be one of {', '.join(_KINDS)}, not {kind!r}")
        return [name for name, node in self._nodes.items() if type(node) is _KINDS[kind]]

    def __repr__(self) -> str:
        counts = (f"{kind}: {count}" for kind in _KINDS if (count := len(self.names(kind))))
        return f"SceneGraph({', '.join(counts)})"

    def _node(self, name: str) -> Node:
        if name not in self._nodes:
            raise KeyError(f"the scene has no object named {name!r}")
        return self._nodes[name]

    def _check_new(self, name: str) -> None:
        if not isinstance(name, str):
            raise TypeError(f"an object's name must be a string, not {type(name).__name__}")
        if not name:
            raise ValueError("an object's name must not be empty")
        if name in self._nodes:
            raise ValueError(f"the scene already has an object named {name!r}")

    def _add(
        self, kind: type[Node], name: str, parent: str | None, transform: Array, **given: Any
    ) -> None:
        self._check_new(name)
        self._set(kind._made(name=name, parent=parent, transform=transform, **given))

    def _set(self, node: Node) -> None:
        self._nodes[node.name] = node
        self._packer = None

    def _packed(self) -> Packer:
        packer = self._packer = self._packer or Packer(self._nodes, self._store)
        return packer

    def _parts(self) -> Parts:
        return tuple(self._nodes.values()), tuple(self._nodes)

    def _become(self, parts: Parts) -> None:
        self._nodes: dict[str, Node] = dict(zip(parts[1], parts[0], strict=True))
        self._store: dict[object, Any] = {}
        self._packer = None

    def _replace_arrays(self, replace: Replace) -> SceneGraph:
        nodes = tuple(node._replace_arrays(replace) for node in self._nodes.values())
        return assembled(SceneGraph, (nodes, tuple(self._nodes)))

    def __reduce__(self) -> tuple[Any, ...]:
        return assembled, (SceneGraph, self._parts())


_KINDS = {
    "mesh": MeshNode,
    "material": MaterialNode,
    "light": LightNode,
    "camera": CameraNode,
    "rig": Node,
}


def _mesh_in_frame(node: MeshNode, frame: int) -> Mesh:
    if node.vertices is None:
        return node.mesh
    vertices = node.vertices
    if len(shape := shape_of(vertices)) == 3:
        frames, count, _ = shape
        rows = np.arange(count) + frame % frames * count
        flat = reshaped(vertices, frames * count, 3)
        vertices = chosen_rows(flat, rows, precision_of(vertices, "vertices"))
    return node.mesh.with_vertices(vertices)
