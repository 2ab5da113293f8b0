"""The objects of a scene graph. Each is checked when it is made, and never changes."""

from __future__ import annotations

import contextlib
import copy
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias, TypeVar

import numpy as np

from .. import _core
from .._arrays import (
    FLOAT64,
    INT32,
    Array,
    Dtype,
    convert,
    host_copy,
    kept,
    layout_of,
    precision_of,
    shape_of,
)
from .._constants import Constant, Table, array_of, table_of
from .._places import is_frozen
from .._record import Record
from .._traced import TracedArray, stand_in
from ..camera import Camera
from ..frameworks import framework_of
from ..mesh.mesh import Mesh, checked_mesh
from .lights import Light
from .materials import Material

Item = TypeVar("Item")
AnyNode = TypeVar("AnyNode", bound="Node")
Replace: TypeAlias = Callable[[str, Array], Array]

_NODE_SETTINGS: tuple[str, ...] = ("name", "parent")
_CHANNELS = {"uv": 2, "color": 3, "normals": 3, "tangents": 4}


def replaced(item: Item, prefix: str, replace: Replace) -> Item:
    """`item._replace_arrays`, with `prefix` and a dot before each name."""
    if not isinstance(item, Record):
        return item
    return item._replace_arrays(lambda name, array: replace(f"{prefix}.{name}", array))


@contextlib.contextmanager
def blaming(what: str) -> Iterator[None]:
    try:
        yield
    except (TypeError, ValueError) as error:
        if type(error) not in (TypeError, ValueError):
            raise
        raise type(error)(f"{what}: {error}") from None


def _held(value: Array, dtype: Dtype, name: str) -> Array:
    if isinstance(value, TracedArray) or (is_frozen(value) and value.dtype == dtype):
        return value
    if framework_of(value) and layout_of(value, name).dtype.kind != "f":
        return _held(convert(value, dtype, name), dtype, name)
    return kept(value, dtype, name)


def _checked_transform(transform: Array | None) -> Array | None:
    if transform is None:
        return None
    transform = _held(transform, FLOAT64, "transform")
    shape = shape_of(transform)
    if shape[-2:] != (4, 4) or len(shape) > 3 or not shape[0]:
        raise ValueError(f"transform must be [4, 4] or [B, 4, 4], not {shape}")
    known = stand_in(convert(transform, FLOAT64, "transform"), np.eye(4))
    for matrix in host_copy(known, FLOAT64, "transform").reshape(-1, 4, 4):
        _core.check_transform(matrix)
    return transform


@dataclass(frozen=True, eq=False)
class Binding(Record):
    """An attribute of one mesh."""

    values: Array
    _index: Table  # [F, 3] rows of the values, if the domain is "indexed"
    domain: str
    is_batched: bool

    _settings = ("domain", "is_batched")

    @classmethod
    def _of(cls, given: Any, vertex_count: int, mesh: Mesh) -> Binding:
        values, how = given, None
        if isinstance(given, Binding):
            values, how = given.values, given._index or given.domain
        elif isinstance(given, tuple) and len(given) == 2 and not np.isscalar(given[0]):
            values, how = given
        elif isinstance(given, tuple) and len(given) == 2 and isinstance(given[1], str):
            raise ValueError("its values need a last dimension of channels")
        values, faces = _held(values, mesh.dtype, "it"), len(mesh.faces)
        shape = shape_of(values)
        if not shape or not shape[-1]:
            raise ValueError(f"it needs a last dimension of channels, but has shape {shape}")
        if how is not None and not isinstance(how, str):
            return cls._indexed(values, table_of(how, INT32, "its index", 3), faces)
        rows = {"constant": (), "face": (faces,), "vertex": (vertex_count,), "corner": (faces, 3)}
        if how is not None and how not in rows:
            raise ValueError(f"its domain must be one of {', '.join(rows)}, not {how!r}")
        for is_batched in (False, True):
            domains = [how] if how else list(rows)[is_batched:]  # [B, C] is most often a mistake
            fitting = [d for d in domains if rows[d] == shape[is_batched:-1]]
            if len(fitting) > 1:
                raise ValueError(
                    "the mesh has as many faces as vertices, so pass (values, 'face') or "
                    "(values, 'vertex')"
                )
            if fitting and len(shape) > is_batched:
                return cls(values, None, fitting[0], is_batched)
        raise ValueError(
            f"shape {shape} fits {f'no {how} attribute' if how else 'no domain'} of a mesh with "
            f"{vertex_count} vertices and {faces} faces"
        )

    @classmethod
    def _indexed(cls, values: Array, table: Table, faces: int) -> Binding:
        shape, index = shape_of(values), np.asarray(array_of(table))
        if len(shape) not in (2, 3) or index.shape != (faces, 3):
            raise ValueError(
                f"it must be [A, C] or [B, A, C] with an index [{faces}, 3], not {shape} with "
                f"{index.shape}"
            )
        if index.size and not 0 <= index.min() <= index.max() < shape[-2]:
            raise ValueError(f"its index is out of range for its {shape[-2]} rows")
        return cls(values, table, "indexed", len(shape) == 3)


@dataclass(frozen=True, eq=False)
class Node(Record):
    """What all objects have. By itself it is a rig: a transform for others to follow."""

    name: str
    parent: str | None
    transform: Array | None  #: [4, 4] or [B, 4, 4], from its own space to its parent's

    _settings = _NODE_SETTINGS

    @classmethod
    def _made(cls, **given: Any) -> Node:
        return object.__new__(cls)._changed(given)

    def _changed(self, changes: dict[str, Any]) -> Node:
        other, left = object.__new__(type(self)), dict(changes)
        other._become(self._parts()) if vars(self) else vars(other).update(name=left.pop("name"))
        with blaming(repr(other.name)):
            other._take(left)
            if left:
                raise TypeError(f"it has no {min(left)} to change")
        return other

    def _take(self, given: dict[str, Any]) -> None:
        """Checks and keeps the arguments that it knows, and removes them."""
        if "parent" in given:
            vars(self)["parent"] = parent = given.pop("parent")
            if not isinstance(parent, str | None):
                raise TypeError(f"parent must be a name, not {type(parent).__name__}")
        if "transform" in given:
            vars(self)["transform"] = _checked_transform(given.pop("transform"))

    def _replace_arrays(self: AnyNode, replace: Replace) -> AnyNode:
        other = object.__new__(type(self))
        other._become(self._parts())
        for name in self._children:
            value = getattr(self, name)
            if isinstance(value, Record):
                vars(other)[name] = replaced(value, self.name, replace)
            elif name in ("transform", "vertices") and value is not None:
                vars(other)[name] = replace(f"{self.name}.{name}", value)
        return other


@dataclass(frozen=True, eq=False)
class MaterialNode(Node):
    material: Material

    def _take(self, given: dict[str, Any]) -> None:
        vars(self).update(parent=None, transform=None)
        if "material" in given:
            vars(self)["material"] = _checked_material(given.pop("material"))


def _checked_material(material: object) -> Material:
    if not isinstance(material, Material):
        raise TypeError(f"material must be an rg.render.Material, not {type(material).__name__}")
    return material


@dataclass(frozen=True, eq=False)
class LightNode(Node):
    light: Light

    def _take(self, given: dict[str, Any]) -> None:
        super()._take(given)
        if "light" in given:
            vars(self)["light"] = light = given.pop("light")
            if not isinstance(light, Light):
                raise TypeError(f"light must be an rg.render.Light, not {type(light).__name__}")


@dataclass(frozen=True, eq=False)
class CameraNode(Node):
    camera: Camera  #: its pose is in the object's own space

    def _take(self, given: dict[str, Any]) -> None:
        super()._take(given)
        if "camera" in given:
            vars(self)["camera"] = camera = given.pop("camera")
            if not isinstance(camera, Camera):
                raise TypeError(f"camera must be an rg.Camera, not {type(camera).__name__}")


@dataclass(frozen=True, eq=False, repr=False)
class MeshNode(Node):
    mesh: Mesh
    vertices: Array | None  #: [V, 3] or [B, V, 3], in place of the mesh's
    attributes: dict[str, Binding]
    _names: tuple[str | None, ...]  # of its materials
    _unnamed: tuple[Any, ...]  # the materials whose names are None
    _face_material: Table

    _settings = (*_NODE_SETTINGS, "_names")

    @property
    def materials(self) -> list[Any]:
        """Names and materials, which `face_material` counts through."""
        return [name or own for name, own in zip(self._names, self._unnamed, strict=True)]

    @property
    def face_material(self) -> Array | None:
        """[F], with -1 for none; or None if all faces have the first."""
        return array_of(self._face_material)

    def _take(self, given: dict[str, Any]) -> None:
        super()._take(given)
        fields, has_new_mesh = vars(self), "mesh" in given
        if has_new_mesh:
            fields.update(mesh=checked_mesh(given.pop("mesh")), vertices=None)
        count = shape_of(self.mesh.vertices)[0]
        if "vertices" in given:
            fields["vertices"] = _checked_vertices(given.pop("vertices"), count)

        changes = given.pop("attributes", None) or {}
        if not isinstance(changes, Mapping) or not all(isinstance(n, str) for n in changes):
            raise TypeError("attributes must map names to arrays")
        bound = dict(fields.get("attributes", {}))
        for name, value in ((bound if has_new_mesh else {}) | dict(changes)).items():
            if value is None:
                bound.pop(name, None)
                continue
            with blaming(f"attribute {name!r}"):
                bound[name] = Binding._of(value, count, self.mesh)
                channels = shape_of(bound[name].values)[-1]
                if channels != _CHANNELS.get(name, channels):
                    raise ValueError(f"it must have {_CHANNELS[name]} channels, not {channels}")
        fields["attributes"] = bound

        if "material" in given:
            self._take_materials(given.pop("material"), given.pop("face_material", None))
        elif has_new_mesh or "face_material" in given:
            chosen = given.pop("face_material", self._face_material)
            self._take_materials(self.materials if self._names else None, chosen)

    def _take_materials(self, material: Any, face_material: Array | None) -> None:
        is_list = isinstance(material, Sequence | np.ndarray) and not isinstance(material, str)
        listed = list(material) if is_list else [] if material is None else [material]
        faces, table = len(self.mesh.faces), table_of(face_material, INT32, "face_material")
        if table is None and is_list and len(listed) != 1:
            if len(listed) != faces:
                raise ValueError(f"there are {len(listed)} materials for {faces} faces")
            keys = [m if isinstance(m, str) else id(m) for m in listed]
            distinct = {k: m for k, m in zip(keys, listed, strict=True) if m is not None}
            numbers = {key: number for number, key in enumerate(distinct)}
            table = Constant(np.array([numbers.get(key, -1) for key in keys], INT32))
            listed = list(distinct.values())
        elif table is not None:
            index = np.asarray(array_of(table))
            if index.shape != (faces,) or ((index < -1) | (index >= len(listed))).any():
                raise ValueError(
                    f"face_material must be {faces} numbers from -1 to {len(listed) - 1}"
                )
        elif is_list and listed[0] is None:
            listed = []
        vars(self).update(
            _names=tuple(str(m) if isinstance(m, str) else None for m in listed),
            _unnamed=tuple(None if isinstance(m, str) else _checked_material(m) for m in listed),
            _face_material=table,
        )

    @cached_property
    def _points(self) -> Array:
        return self.mesh.vertices if self.vertices is None else self.vertices

    @cached_property
    def _bindings(self) -> dict[str, Binding]:
        """With those that the mesh brings along."""
        mesh = self.mesh
        if mesh.uv is None:
            return self.attributes
        domain = "vertex" if mesh._face_uv is None else "indexed"
        return {"uv": Binding(mesh.uv, mesh._face_uv, domain, False)} | self.attributes

    def _replace_arrays(self, replace: Replace) -> MeshNode:
        def unless_overridden(name: str, array: Array) -> Array:
            unused = array is self.mesh.vertices and self.vertices is not None
            return array if unused and array is not self.vertices else replace(name, array)

        other = super()._replace_arrays(unless_overridden)
        attributes = {name: copy.copy(binding) for name, binding in self.attributes.items()}
        for name, binding in attributes.items():
            vars(binding)["values"] = replace(f"{self.name}.{name}", binding.values)
        labels = [f"{self.name}.material{i or ''}" for i in range(len(self._names))]
        unnamed = tuple(map(replaced, self._unnamed, labels, [replace] * len(labels)))
        vars(other).update(attributes=attributes, _unnamed=unnamed)
        return other

    def __repr__(self) -> str:
        return f"MeshNode({self.name!r}, {self.mesh}, parent={self.parent!r})"


def _checked_vertices(vertices: Array | None, count: int) -> Array | None:
    if vertices is None:
        return None
    vertices = _held(vertices, precision_of(vertices, "vertices"), "vertices")
    shape = shape_of(vertices)
    if shape[-2:] != (count, 3) or len(shape) > 3 or (len(shape) == 3 and not shape[0]):
        raise ValueError(f"vertices must be [{count}, 3] or [B, {count}, 3], not {shape}")
    return vertices
