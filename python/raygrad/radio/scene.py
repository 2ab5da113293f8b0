"""Named objects with their materials, at a frequency."""

from __future__ import annotations

import os
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from .._arrays import (
    FLOAT32,
    FLOAT64,
    INT32,
    Array,
    Dtype,
    NumpyArray,
    checked_precision,
    host_copy,
    reshaped,
)
from ..io.placement import bounds, with_precision
from ..mesh import Mesh, build_edge_topology, weld
from ..scene import Scene as Geometry
from ..wave import Materials
from .arranging import is_constant, joined
from .materials import Material, diffuse_of, walls_of

_FARTHEST_IN_FLOAT32 = 1e5  # meters; a step of float32 is 8 mm there


@dataclass(eq=False, slots=True)
class SceneObject:
    """Any field may be replaced at any time, and the last two may be tensors."""

    mesh: Mesh
    material: str  #: a key of the scene's `materials`
    transform: Array | None = None  #: [4, 4], applied to the mesh
    velocity: Array | None = None  #: [3] in m/s, for Doppler shifts


class _Built(NamedTuple):
    geometry: Geometry
    meshes: list[Mesh]
    transforms: list[Array]
    is_centered: bool


def _is_same(held: Array, given: Array) -> bool:
    """A scene follows tensors by itself, but has copied other arrays."""
    if isinstance(held, np.ndarray):
        return given is not None and is_constant(given) and np.array_equal(held, given)
    return held is given


def _middle_of(meshes: list[Mesh]) -> NumpyArray | None:
    if not all(is_constant(mesh.vertices) and mesh.to_world is None for mesh in meshes):
        return None
    boxes = [bounds(mesh) for mesh in meshes if len(mesh.faces)]
    return (np.min(boxes, (0, 1)) + np.max(boxes, (0, 1))) / 2 if boxes else None


def _is_closed(mesh: Mesh) -> bool:
    offsets = build_edge_topology(weld(mesh).faces).edge_face_offsets
    return not (np.diff(host_copy(offsets, INT32, "offsets")) % 2).any()


class Scene:
    """A place for radio waves. `objects` and `materials` are plain dictionaries, by name.

    Args:
        frequency: of the carrier, in Hz. It may be a tensor.
        dtype: float32 or float64, the precision of geometry and results, to which meshes are
            converted. By default it is float64 if any mesh is.
        clamp_frequency: outside the frequencies that an ITU material has values for, use the
            nearest. Otherwise that is an error.
        centered: in float64, search about the middle of the objects, so that rays and tolerances
            round alike wherever the scene lies. This holds while no object has a transform or
            tensors for vertices.
    """

    def __init__(
        self,
        frequency: Array = 3.5e9,
        *,
        dtype: DTypeLike | None = None,
        clamp_frequency: bool = False,
        centered: bool = False,
    ) -> None:
        self.frequency, self.clamp_frequency, self.centered = frequency, clamp_frequency, centered
        self.objects: dict[str, SceneObject] = {}
        self.materials: dict[str, Material] = {}
        self._precision = None if dtype is None else checked_precision(dtype)
        self._built: _Built | None = None

    def add(
        self, name: str, mesh: Mesh, material: str | Material, *, velocity: Array | None = None
    ) -> SceneObject:
        """`material` names one of the scene's or an ITU material. A new one gets the name too."""
        if not isinstance(name, str) or not isinstance(mesh, Mesh):
            raise TypeError("an object needs a name, which is a string, and an rg.Mesh")
        if name in self.objects:
            raise ValueError(f"the scene has an object named {name!r} already")
        self.objects[name] = SceneObject(mesh, self._key_of(material, name), None, velocity)
        return self.objects[name]

    def _key_of(self, material: str | Material, name: str) -> str:
        if isinstance(material, str):
            if material not in self.materials:
                self.materials[material] = Material(material)
            return material
        if not isinstance(material, Material):
            raise TypeError(f"material must be a name or a Material, not {type(material).__name__}")
        for key, known in self.materials.items():
            if known is material:
                return key
        key = unused_name(name, self.materials)
        self.materials[key] = material
        return key

    def remove(self, name: str) -> SceneObject:
        """Returns the object. Its material stays."""
        self._object(name)
        return self.objects.pop(name)

    def move(self, name: str, offset: Array) -> None:
        """Shifts an object by a vector. For derivatives, set its `transform` to a tensor."""
        item, step = self._object(name), np.eye(4)
        if not is_constant(offset) or not is_constant(item.transform):
            raise TypeError("move takes no tensors; set the object's transform instead")
        vector = host_copy(offset, FLOAT64, "offset")
        if vector.shape != (3,) or not np.isfinite(vector).all():
            raise ValueError(f"offset must be three finite numbers, not {offset!r}")
        if abs(vector).max() > _FARTHEST_IN_FLOAT32 and self.dtype == FLOAT32:
            raise ValueError(f"a move by {offset!r} needs a scene with dtype=float64")
        step[:3, 3] = vector
        item.transform = step if item.transform is None else step @ item.transform

    def _object(self, name: str) -> SceneObject:
        if name not in self.objects:
            raise ValueError(f"the scene has no object named {name!r}")
        return self.objects[name]

    @property
    def dtype(self) -> Dtype:
        """The precision that was asked for, or else float64 if any mesh is."""
        if self._precision is not None:
            return self._precision
        is_wide = any(item.mesh.dtype == FLOAT64 for item in self.objects.values())
        return FLOAT64 if is_wide else FLOAT32

    @property
    def geometry(self) -> Geometry:
        """An `rg.Scene` for queries, with a shape for each object in order. Do not change it."""
        items = list(self.objects.values())
        built = self._built
        is_centered = self.centered and all(item.transform is None for item in items)
        if (
            built is None
            or [*map(id, built.meshes)] != [id(item.mesh) for item in items]
            or (built.is_centered and not is_centered)
        ):
            built = self._with_meshes([item.mesh for item in items], is_centered)
        for shape, item in enumerate(items):
            given = item.transform
            if not _is_same(built.transforms[shape], given):
                built.geometry.set_mesh_transform(shape, np.eye(4) if given is None else given)
                is_copied = given is not None and is_constant(given)
                built.transforms[shape] = np.array(given) if is_copied else given
        return built.geometry

    def _with_meshes(self, meshes: list[Mesh], is_centered: bool) -> _Built:
        if strays := [mesh for mesh in meshes if not isinstance(mesh, Mesh)]:
            raise TypeError(f"an object's mesh must be an rg.Mesh, not {type(strays[0]).__name__}")
        dtype = self.dtype

        def rounded(mesh: Mesh) -> Mesh:
            is_ready = mesh.dtype == dtype or not is_constant(mesh.vertices)
            return mesh if is_ready else with_precision(mesh, dtype)

        origin = _middle_of(meshes) if is_centered and dtype == FLOAT64 else None
        geometry = Geometry(map(rounded, meshes), origin=origin)
        self._built = _Built(geometry, meshes, [None] * len(meshes), origin is not None)
        return self._built

    @property
    def bounds(self) -> NumpyArray:
        """[2, 3]: the corners of the box around all objects."""
        if not self.objects:
            return np.zeros((2, 3))
        whole = self.geometry.global_geometry()
        vertices = host_copy(whole.vertices, FLOAT64, "vertices")
        return bounds(Mesh(vertices, host_copy(whole.faces, np.dtype(np.int32), "faces")))

    def _used_materials(self) -> dict[str, Material]:
        for name, item in self.objects.items():
            if item.material not in self.materials:
                raise ValueError(f"object {name!r} has the unknown material {item.material!r}")
        used = {item.material: self.materials[item.material] for item in self.objects.values()}
        return used or {"": Material()}

    def walls(self) -> tuple[Materials, NumpyArray]:
        """The materials that are in use, and for each face of `geometry` its index among them."""
        used, geometry = self._used_materials(), self.geometry
        numbers = {name: number for number, name in enumerate(used)}
        by_object = np.array([numbers[item.material] for item in self.objects.values()], np.int32)
        return (
            walls_of(used, self.frequency, self.clamp_frequency, geometry.dtype),
            np.repeat(by_object, np.diff(geometry.face_offsets)),
        )

    def diffuse(self) -> Array | None:
        """[materials, 5]: how those of `walls()` scatter, or None if none does."""
        return diffuse_of(self._used_materials(), self.geometry.dtype)

    def solid_ids(self, solids: bool | Iterable[str]) -> NumpyArray | None:
        """For each face of `geometry`, its object's position if that is a solid, or else -1.

        Takes names, or True for all objects whose meshes are closed. None stands for no solids.
        """
        if isinstance(solids, bool | np.bool_):
            names = {name for name, o in self.objects.items() if solids and _is_closed(o.mesh)}
        else:
            names = {solids} if isinstance(solids, str) else set(solids)
            if leaky := [name for name in names if not _is_closed(self._object(name).mesh)]:
                raise ValueError(f"object {min(leaky)!r} is not closed, so it cannot be a solid")
        if not names:
            return None
        ids = [number if name in names else -1 for number, name in enumerate(self.objects)]
        return np.repeat(np.array(ids, np.int32), np.diff(self.geometry.face_offsets))

    def velocities(self) -> Array | None:
        """[objects, 3], or None if all are at rest."""
        given = [item.velocity for item in self.objects.values()]
        if all(velocity is None for velocity in given):
            return None
        parts = [(0.0 if velocity is None else velocity, (3,)) for velocity in given]
        return reshaped(joined(parts, self.geometry.dtype, "velocity"), len(given), 3)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes a Mitsuba XML file, and PLY files in the folder `meshes` beside it.

        Meshes are named by their contents and the XML file is replaced last, so a failure leaves
        any earlier scene whole. The frequency, velocities and lobes are no part of the format.
        """
        from .files import save_scene

        save_scene(self, path)

    def __getstate__(self) -> dict[str, object]:
        return {**vars(self), "_built": None}

    def __repr__(self) -> str:
        faces = sum(len(item.mesh.faces) for item in self.objects.values())
        return f"radio.Scene({len(self.objects)} objects, {faces} faces, {self.dtype})"


def unused_name(name: str, taken: dict[str, SceneObject] | dict[str, Material]) -> str:
    """The name, or if that is taken, the name with a number."""
    candidate, number = name, len(taken)
    while candidate in taken:
        candidate, number = f"{name}-{number}", number + 1
    return candidate
