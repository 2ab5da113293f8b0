"""Packs a scene graph's meshes in world space."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._arrays import (
    FLOAT32,
    Array,
    Dtype,
    NumpyArray,
    host_copy,
    precision_of,
    reshaped,
    shape_of,
)
from .._constants import Constant, Table
from .._operation import OPERATIONS
from .._record import Record
from ..camera import Camera
from ..frameworks import common_framework, framework_of, tape
from .graph_layout import Layout, Runs, Source
from .graph_nodes import CameraNode, LightNode, MaterialNode, MeshNode, Node, Replace, replaced
from .graph_rows import Memory, Stack, chosen_rows, frozen
from .graph_world import LIVE, UNMOVED, Hierarchy, Poser, World
from .lights import Light
from .materials import Material

_NORMALS = OPERATIONS["vertex_normals"]
_KINDS = {"vertices": 0, "normals": 1, "tangents": 2}  # as in raygrad/animate.h


@dataclass(frozen=True, eq=False)
class FlatAttribute(Record):
    """One attribute of all faces of all frames."""

    values: Array  #: [A, C]
    index: Array  #: [B F, 3] rows of the values; -1 on faces that lack it
    present: Array  #: [B F]

    _continuous = ("values",)

    @property
    def corners(self) -> Array:
        """[B F, 3, C], with zeros on faces that lack it."""
        faces, precision = shape_of(self.index)[0], precision_of(self.values, "values")
        rows = chosen_rows(self.values, reshaped(self.index, 3 * faces), precision)
        return reshaped(rows, faces, 3, shape_of(self.values)[1])


@dataclass(frozen=True, eq=False, repr=False)
class FlatScene(Record):
    """All M meshes of frame 0 in order, then all of frame 1, and so on, in world space.

    A frame has V vertices and F faces. Index arrays are read-only, and are the same objects from
    call to call while the topology stays the same.
    """

    frames: int  #: B
    vertices: Array  #: [B V, 3]
    faces: Array  #: [B F, 3]
    vertex_offsets: Array  #: [B + 1]
    face_offsets: Array  #: [B + 1]
    objects: tuple[str, ...]  #: the names of the meshes
    object_vertex_offsets: Array  #: [B, M + 1]
    object_face_offsets: Array  #: [B, M + 1]
    face_object: Array  #: [B F] indices of `objects`
    face_material: Array  #: [B F] indices of `materials`, or -1
    materials: list[Material]
    attributes: dict[str, FlatAttribute]
    world: World
    lights: list[tuple[Light, Array | None]]  #: each with its [B, 4, 4] transform, or None
    cameras: dict[str, Camera]  #: with their poses in the world

    _settings = ("frames", "objects")

    def _replace_arrays(self, change: Replace) -> FlatScene:
        return replace(
            self,
            vertices=change("vertices", self.vertices),
            materials=[replaced(m, f"material{i}", change) for i, m in enumerate(self.materials)],
            attributes={
                name: replace(attribute, values=change(name, attribute.values))
                for name, attribute in self.attributes.items()
            },
            world=self.world._replace_arrays(lambda _, matrices: change("world", matrices)),
            lights=[
                (replaced(light, f"light{i}", change), t if t is None else change(f"light{i}", t))
                for i, (light, t) in enumerate(self.lights)
            ],
            cameras={name: replaced(own, name, change) for name, own in self.cameras.items()},
        )

    def __repr__(self) -> str:
        sizes = f"{len(self.objects)} meshes, {shape_of(self.faces)[0] // self.frames} faces"
        return f"FlatScene({self.frames} frames of {sizes})"


def _key_of(table: Table) -> str:
    if not isinstance(table, Constant | None):
        host_copy(table, np.dtype(np.int32), "the indices of a mesh in a scene graph")
    return table.key if table else ""


def _named_arrays(nodes: Collection[Node]) -> Iterator[tuple[str, str, Array, bool]]:
    """Each array with its object, its name and whether it has frames; vertices first."""
    meshes = [node for node in nodes if isinstance(node, MeshNode)]
    for mesh in meshes:
        yield mesh.name, "vertices", mesh._points, len(shape_of(mesh._points)) == 3
    for node in nodes:
        if node.transform is not None:
            yield node.name, "transform", node.transform, len(shape_of(node.transform)) == 3
    for mesh in meshes:
        if mesh.mesh.to_world is not None:
            yield mesh.name, "to_world", mesh.mesh.to_world, False
        for name, binding in mesh._bindings.items():
            yield mesh.name, name, binding.values, binding.is_batched


def _frames_and_precision(nodes: Collection[Node]) -> tuple[int, Dtype]:
    frames, setter, tensors, widest = 1, "", [], FLOAT32
    for owner, name, array, has_frames in _named_arrays(nodes):
        if has_frames and (own := shape_of(array)[0]) not in (1, frames):
            if setter or not own:
                raise ValueError(
                    f"{name} of {owner!r} has {own} frames, but {setter or 'a scene'} has {frames}"
                )
            frames, setter = own, f"{name} of {owner!r}"
        if framework_of(array):
            tensors.append(array)
        if name == "vertices":
            widest = max(widest, precision_of(array, name))
    framework = common_framework(map(framework_of, tensors))
    is_led = framework not in (None, tape.FRAMEWORK)  # rg.vjp must not change the precision
    return frames, precision_of(tensors[0], "") if is_led else widest


class Packer:
    """Does all that does not depend on the values of tensors, once for each state of a graph."""

    def __init__(self, nodes: Mapping[str, Node], store: dict[object, Any]) -> None:
        self.meshes = meshes = [node for node in nodes.values() if isinstance(node, MeshNode)]
        self._lights = [node for node in nodes.values() if isinstance(node, LightNode)]
        self._cameras = [node for node in nodes.values() if isinstance(node, CameraNode)]
        self._objects = tuple(node.name for node in meshes)
        tags = [_key_of(node.mesh._faces) for node in meshes]
        # A graph that is built anew for each step finds its results with the first mesh.
        self._memory = memory = Memory(store, *(node.mesh._faces.derived for node in meshes[:1]))
        self.hierarchy = Hierarchy(nodes)
        self.frames, self._precision = _frames_and_precision(nodes.values())
        self.poser = Poser(self.hierarchy, self.frames, self._precision, memory)
        motions = [self.hierarchy.motion[joint] for joint in self.hierarchy.mesh_joints]
        self._motion = max(motions, default=UNMOVED)

        shapes = [shape_of(node._points) for node in meshes]
        counts, faces = [s[-2] for s in shapes], [node.mesh._faces.array for node in meshes]
        self._topology = (tags, counts, self.frames)
        self._layout = memory.recall(
            "layout", self._topology, lambda: Layout(faces, counts, self.frames)
        )
        self._points = Stack(
            "vertices", [node._points for node in meshes], 3, self._precision, memory, tags
        )
        self._point_sources = [
            Source(mesh, start, shape[-2], len(shape) == 3 and shape[0] > 1)
            for mesh, (start, shape) in enumerate(zip(self._points.starts, shapes, strict=True))
        ]
        self._bind_materials(nodes)

        self._smooth = [
            source
            for source, node in zip(self._point_sources, meshes, strict=True)
            if not node.mesh.use_face_normals and "normals" not in node._bindings
        ]
        self._widths = {"normals": 3} if self._smooth else {}
        for node in meshes:
            for name, binding in node._bindings.items():
                width = shape_of(binding.values)[-1]
                if self._widths.setdefault(name, width) != width:
                    raise ValueError(
                        f"attribute {name!r} of {node.name!r} has {width} channels, but "
                        f"{self._widths[name]} on an earlier mesh"
                    )
        self._gathered: dict[str, tuple[Stack, list[Source]]] = {}

    def _bind_materials(self, nodes: Mapping[str, Node]) -> None:
        found: dict[str | int, Any] = {}
        for node in nodes.values():
            if isinstance(node, MaterialNode):
                found[node.name] = node.material
            elif isinstance(node, MeshNode):
                found.update((id(own), own) for own in node._unnamed if own is not None)
        numbers = {key: number for number, key in enumerate(found)}
        chosen = []
        for node in self.meshes:
            if unknown := [name for name in node._names if name is not None and name not in found]:
                fault = "is no material" if unknown[0] in nodes else "is not in the scene"
                raise ValueError(f"the material of {node.name!r}, {unknown[0]!r}, {fault}")
            pairs = zip(node._names, node._unnamed, strict=True)
            own = tuple(numbers[id(material) if name is None else name] for name, material in pairs)
            chosen.append((own, _key_of(node._face_material)))
        self._materials = list(found.values())
        #: None for one without a name.
        self.material_names = [key if isinstance(key, str) else None for key in numbers]
        self._face_material = self._memory.recall(
            "materials", (self._topology, chosen), lambda: self._layout.face_material(chosen)
        )

    def flatten(self, attributes: Collection[str] | None) -> FlatScene:
        world, layout = self.poser.world(), self._layout
        return FlatScene(
            self.frames,
            self._vertices(world),
            layout.faces,
            layout.vertex_offsets,
            layout.face_offsets,
            self._objects,
            layout.object_vertex_offsets,
            layout.object_face_offsets,
            layout.face_object,
            self._face_material,
            list(self._materials),
            {
                name: self._attribute(name, world)
                for name in self._widths
                if attributes is None or name in attributes
            },
            world,
            [(n.light, world[n.name] if self._is_moved(n) else None) for n in self._lights],
            {node.name: self._camera(node, world) for node in self._cameras},
        )

    def _is_moved(self, node: Node) -> bool:
        return self.hierarchy.motion[self.hierarchy.joints[node.name]] != UNMOVED

    def _camera(self, node: CameraNode, world: World) -> Camera:
        if not self._is_moved(node):
            return node.camera
        count, own = self.poser.count, math.prod(node.camera.batch_shape)
        if count > 1 and own not in (1, count):
            raise ValueError(f"{node.name!r} holds {own} cameras, but there are {count} frames")
        frames = np.arange(count) if count > 1 else 0
        above = world._matrices(self.hierarchy.joints[node.name], frames)
        return replace(
            node.camera, pose=OPERATIONS["compose_transforms"]((above, node.camera.pose))[0]
        )

    def _vertices(self, world: World) -> Array:
        sources = self._point_sources
        is_packed = len(sources) == 1 and (sources[0].is_batched or self.frames == 1)
        if is_packed and self._motion == UNMOVED:
            return self._points.as_array()
        return self._placed("vertices", self._points, sources, world)[0]

    def _placed(
        self, name: str, stack: Stack, sources: Sequence[Source], world: World
    ) -> tuple[Array, Runs]:
        joints = self.hierarchy.mesh_joints
        step = len(self.hierarchy.motion) if self.poser.count > 1 else 0
        key = (sources, joints, step, self.frames)
        runs = self._memory.recall(
            f"runs of {name}", key, lambda: self._layout.runs(sources, joints, step)
        )
        inputs = (world._live if self._motion == LIVE else world._still, stack.as_input(), *runs)
        operation, options = OPERATIONS["place_vectors"], (_KINDS[name],)
        placed = self._memory.recall(
            f"placed {name}",
            None,
            lambda: operation(inputs, 0, options, None, self._precision)[0],
            inputs,
        )
        return placed, runs

    def _attribute(self, name: str, world: World) -> FlatAttribute:
        stack, sources = self._gathered.get(name) or self._gather(name)
        is_made = name == "normals" and len(sources) == len(self._smooth)
        is_placed = name in ("normals", "tangents") and not (is_made and self._motion == UNMOVED)
        values, runs = self._placed(name, stack, sources, world) if is_placed else (None, None)

        def indexed() -> tuple[NumpyArray, NumpyArray]:
            firsts = runs.offsets[:-1] if runs else self._layout.first_rows(sources)
            index = self._layout.corner_rows(sources, firsts.reshape(self.frames, len(sources)))
            return index, frozen(index[:, 0] >= 0)

        key = (self._topology, sources, is_placed)
        index, present = self._memory.recall(f"index of {name}", key, indexed)
        return FlatAttribute(values if is_placed else stack.as_array(), index, present)

    def _gather(self, name: str) -> tuple[Stack, list[Source]]:
        """Each source's start is first found within its own array, and then in the stack."""
        pairs = self._made_normals() if name == "normals" else []
        for mesh, node in enumerate(self.meshes):
            if binding := node._bindings.get(name):
                shape = shape_of(binding.values)
                rows, varies = math.prod(shape[binding.is_batched : -1]), shape[0] > 1
                how = (binding.is_batched and varies, binding.domain, _key_of(binding._index))
                pairs.append((binding.values, Source(mesh, 0, rows, *how)))
        arrays, width = [array for array, _ in pairs], self._widths[name]
        stack = Stack(f"attribute {name}", arrays, width, self._precision, self._memory)
        sources = [
            source._replace(start=start + source.start)
            for start, (_, source) in zip(stack.starts, pairs, strict=True)
        ]
        if name != "normals" or not self._points.live:
            self._gathered[name] = stack, sources
        return stack, sources

    def _made_normals(self) -> list[tuple[Array, Source]]:
        """In the meshes' own spaces: one call for those that are still, and one for the others."""
        split = len(self._points.block)
        still = [source for source in self._smooth if source.start < split]
        live = [s._replace(start=s.start - split) for s in self._smooth if s.start >= split]
        pairs = []
        for purpose, sources in (("still", still), ("live", live)):
            if sources:
                vertices = self._points.block if sources is still else self._points.as_input(False)
                normals = self._normals_of(purpose, vertices, sources)
                pairs += [(normals, source) for source in sources]
        return pairs

    def _normals_of(self, purpose: str, vertices: Array, sources: list[Source]) -> Array:
        def distinct_faces() -> NumpyArray:
            return self._layout.faces_among(list({s.start: s for s in sources if s.rows}.values()))

        faces = self._memory.recall(f"{purpose} faces", (self._topology, sources), distinct_faces)
        wanted = _NORMALS.mask("normals")
        return self._memory.recall(
            f"{purpose} normals",
            None,
            lambda: _NORMALS((vertices, faces), wanted, (0, 0), None, self._precision)[0],
            (vertices, faces),
        )
