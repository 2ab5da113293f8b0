"""Triangle meshes and operations on them."""

from __future__ import annotations

import copy
import os
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np

from . import _core
from ._arrays import (
    FLOAT64,
    INT32,
    Array,
    Dtype,
    NumpyArray,
    as_plain,
    convert,
    host_copy,
    kept,
    place_among,
    precision_of,
)
from ._operation import OPERATIONS
from ._places import on_device
from ._record import Record
from .frameworks import common_framework, framework_of

__all__ = ["EdgeTopology", "Mesh", "build_edge_topology", "laplacian", "laplacian_vectors", "weld"]


def _kept(value: Array, dtype: Dtype, name: str, width: int) -> Array:
    """Tensors of reals stay live. Everything else is copied: indices and transforms to the host."""
    if value is None or (framework_of(value) and dtype != INT32):
        return value
    array = (host_copy if dtype == INT32 or name == "to_world" else kept)(value, dtype, name)
    return array.reshape(0, width) if array.shape == (0,) else array


@dataclass(frozen=True, eq=False, init=False, repr=False)
class Mesh(Record):
    """A triangle mesh. It may be open, non-manifold or badly wound.

    NumPy arrays and lists are copied and made read-only, and CuPy arrays are copied. Tensors are
    kept, so gradients reach them and scenes see in-place changes. Faces always become NumPy arrays.
    The vertices set the precision: float32, or else float64.

    Args:
        vertices: [V, 3], finite and at most 1e18 in size.
        faces: [F, 3] indices of vertices.
        uv: [U, 2] texture coordinates; one per vertex unless there is `face_uv`.
        face_uv: [F, 3] indices of uv.
        to_world: [4, 4] invertible affine transform, on column vectors; kept in float64.
        use_face_normals: shade flat, instead of blending vertex normals.
        edges_enabled: whether it has edges in a scene.
        weld_edges: in a scene's edges, the first of several vertices with equal coordinates stands
            for them all, so that seams and triangle soups are not boundaries.
    """

    vertices: Array
    faces: NumpyArray
    uv: Array | None
    face_uv: NumpyArray | None
    to_world: Array | None
    use_face_normals: bool
    edges_enabled: bool
    _edge_vertices: NumpyArray | None
    _topology: dict[str, NumpyArray]  # shared by the meshes that with_vertices makes

    _continuous = ("vertices", "uv", "to_world")

    def __init__(
        self,
        vertices: Array,
        faces: Array,
        uv: Array | None = None,
        face_uv: Array | None = None,
        *,
        to_world: Array | None = None,
        use_face_normals: bool = False,
        edges_enabled: bool = True,
        weld_edges: bool = False,
    ) -> None:
        precision = precision_of(vertices, "vertices")
        vars(self).update(
            vertices=_kept(vertices, precision, "vertices", 3),
            faces=_kept(faces, INT32, "faces", 3),
            uv=_kept(uv, precision, "uv", 2),
            face_uv=_kept(face_uv, INT32, "face_uv", 3),
            to_world=_kept(to_world, FLOAT64, "to_world", 4),
            use_face_normals=bool(use_face_normals),
            edges_enabled=bool(edges_enabled),
            _edge_vertices=None,
            _topology={},
        )
        self._check()
        if weld_edges:
            vars(self)["_edge_vertices"] = _first_equal_vertices(self)

    def _check(self) -> None:
        reals = {name: getattr(self, name) for name in self._continuous}
        common_framework(map(framework_of, reals.values()))
        dtype = self.dtype
        if place := on_device(place_among(reals.items())):
            place.begin_change()
        plain: Any = [
            v if v is None else (host_copy if name == "to_world" else convert)(v, dtype, name)
            for name, v in reals.items()
        ]
        arrays = (plain[0], self.faces, plain[1], self.face_uv, plain[2])
        _core.check_mesh((*arrays, False, False, False, None))

    @property
    def dtype(self) -> Dtype:
        """The precision, as a NumPy dtype."""
        return precision_of(self.vertices, "vertices")

    @property
    def edges(self) -> NumpyArray:
        """[E, 2] vertex indices of each undirected edge, sorted."""
        if "edges" not in self._topology:
            self._topology["edges"] = host_copy(build_edge_topology(self.faces).edges, INT32, "")
        return self._topology["edges"]

    def with_vertices(self, vertices: Array) -> Mesh:
        """The same mesh with as many other vertices, which set its precision."""
        shape = as_plain(vertices, "vertices").shape
        if shape != tuple(self.vertices.shape):
            raise ValueError(f"vertices must have shape {tuple(self.vertices.shape)}, not {shape}")
        other = copy.copy(self)
        vars(other)["vertices"] = _kept(vertices, precision_of(vertices, "vertices"), "vertices", 3)
        other._check()
        return other

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes an OBJ, PLY, STL, OFF, glTF or GLB file, as the name's ending says.

        A failure leaves any earlier file as it was.
        """
        from .io import save_mesh

        save_mesh(self, path)

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Arrays come out of a pickle or a deep copy writable."""
        vars(self).update(state)
        for value in state.values():
            if isinstance(value, np.ndarray):
                value.flags.writeable = False

    def __repr__(self) -> str:
        return f"Mesh({len(self.vertices)} vertices, {len(self.faces)} faces, {self.dtype})"


def _checked_mesh(mesh: Mesh) -> Mesh:
    if not isinstance(mesh, Mesh):
        raise TypeError(f"mesh must be an rg.Mesh, not {type(mesh).__name__}")
    return mesh


def _first_equal_vertices(mesh: Mesh) -> NumpyArray:
    vertices = convert(mesh.vertices, mesh.dtype, "vertices")
    return host_copy(OPERATIONS["weld_vertices"]((vertices,))[0], INT32, "")


def weld(mesh: Mesh) -> Mesh:
    """The mesh with its faces moved to the first of any vertices that have equal coordinates.

    Vertices keep their indices, so some become unused, and texture seams stay as they were.
    """
    faces = _first_equal_vertices(_checked_mesh(mesh))[mesh.faces]
    face_uv = mesh.faces if mesh.uv is not None and mesh.face_uv is None else mesh.face_uv
    return Mesh(
        mesh.vertices,
        faces,
        mesh.uv,
        face_uv,
        to_world=mesh.to_world,
        use_face_normals=mesh.use_face_normals,
        edges_enabled=mesh.edges_enabled,
    )


class EdgeTopology(NamedTuple):
    """Edge `e` has the faces `edge_faces[edge_face_offsets[e] : edge_face_offsets[e + 1]]`."""

    edges: Array  #: [E, 2], each (low, high), sorted
    edge_face_offsets: Array  #: [E + 1]
    edge_faces: Array  #: [3F], ascending for each edge
    face_edges: Array  #: [F, 3]: the edge opposite each corner
    mesh_edge_offsets: Array  #: [B + 1]: each mesh's first edge


def build_edge_topology(faces: Array, offsets: Array | None = None) -> EdgeTopology:
    """Lists the undirected edges of [F, 3] faces, non-manifold ones and (v, v) included.

    For packed meshes, `offsets` [B + 1] says where each one's faces start. Each mesh's vertices
    must follow those of the one before.
    """
    edges, starts, *others, count = OPERATIONS["build_edge_topology"]((faces, offsets))
    count = int(host_copy(count, INT32, ""))
    return EdgeTopology(edges[:count], starts[: count + 1], *others)


def _laplacian(mesh: Mesh, output: str, squared: bool) -> Array:
    operation = OPERATIONS["laplacian"]
    results = operation(
        (_checked_mesh(mesh).vertices, mesh.edges), operation.mask(output), (squared,)
    )
    return next(result for result in results if result is not None)


def laplacian_vectors(mesh: Mesh) -> Array:
    """[V, 3] from each vertex to the mean of its neighbors, in object space; 0 if it has none."""
    return _laplacian(mesh, "vectors", False)


def laplacian(
    mesh: Mesh, *, squared: bool = False, reduction: Literal["mean", "sum", "none"] = "mean"
) -> Array:
    """The uniform Laplacian smoothness loss: the lengths of `laplacian_vectors`, or their squares.

    Differentiable in the vertices. With `reduction="none"` there is one value per vertex.
    """
    if reduction not in ("mean", "sum", "none"):
        raise ValueError(f"reduction must be 'mean', 'sum' or 'none', not {reduction!r}")
    return _laplacian(mesh, "lengths" if reduction == "none" else reduction, squared)
