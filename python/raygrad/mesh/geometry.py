"""Normals, areas, samples and transforms. Meshes are measured in object space."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, NamedTuple

from .._arrays import INT32, Array, host_copy, leading_precision
from .._boundary import traceable, untraced
from .._operation import OPERATIONS
from .._record import Record
from .._reduction import chosen
from ..streaming import Controls
from .batch import Meshes, pack
from .layout import describe_offenders

if TYPE_CHECKING:
    from typing_extensions import Unpack

_FACES, _NORMALS = OPERATIONS["face_geometry"], OPERATIONS["vertex_normals"]
_WEIGHTINGS = {"area": 0, "angle": 1, "uniform": 2}  # as in raygrad/mesh_geometry.h


@dataclass(eq=False, slots=True)
class FaceGeometry(Record):
    """A face that is not valid has a zero normal and area."""

    normal: Array  #: [F, 3]
    area: Array  #: [F]
    valid: Array  #: [F]

    _continuous = ("normal", "area")


@traceable
def face_geometry(mesh: Meshes, *, eps: float = 0.0) -> FaceGeometry:
    """Each face's unit normal and area, which are differentiable in the vertices.

    A face is valid if twice its area exceeds `eps`, and 2^-22 (in float64, 2^-51) of its longest
    edge squared.
    """
    vertices, layout = pack(mesh)
    return FaceGeometry(*_FACES((vertices, layout.faces), 0, (eps,)))


@traceable
def vertex_normals(
    mesh: Meshes, weighting: Literal["area", "angle", "uniform"] = "area", *, eps: float = 0.0
) -> Array:
    """[V, 3] directions of the weighted sums of the valid faces' normals around each vertex.

    A vertex without faces, or whose normals cancel, gets zeros. Differentiable in the vertices.
    """
    vertices, layout = pack(mesh)
    options = (eps, chosen("weighting", weighting, _WEIGHTINGS))
    return _NORMALS((vertices, layout.faces), _NORMALS.mask("normals"), options)[0]


@traceable
def gather_faces(values: Array, faces: Array) -> Array:
    """[F, 3, C]: the rows of [V, C] values at each face's corners. Differentiable in the values."""
    return OPERATIONS["gather_faces"]((values, faces))[0]


@dataclass(eq=False, slots=True)
class SurfaceSamples(Record):
    """[count, ...], or for a batch [B, count, ...]."""

    points: Array
    normals: Array  #: of their faces
    face: Array  #: -1, with zeros elsewhere, if the mesh has no area
    barycentric: Array

    _continuous = ("points", "normals")


@traceable
def sample_surface(mesh: Meshes, count: int, seed: int = 0, *, counter: int = 0) -> SurfaceSamples:
    """`count` random points on each mesh, spread evenly by area.

    They depend only on the mesh, its place in the batch, `seed` and `counter`, which may be the
    step of a fit. Points and normals are differentiable in the vertices, with `face` and
    `barycentric` held fixed.
    """
    vertices, layout = pack(mesh)
    inputs = (vertices, layout.faces, layout.face_offsets)
    return SurfaceSamples(*OPERATIONS["sample_surface"](inputs, 0, (0, count, seed, counter)))


@traceable
def transform_points(points: Array, matrices: Array, offsets: Array | None = None) -> Array:
    """[..., 4] products M (x, y, z, 1), for any matrix. Differentiable in both.

    Args:
        points: [..., 3]; with several matrices, [B, ..., 3] or packed.
        matrices: [4, 4] or [B, 4, 4].
        offsets: [B + 1], where the items of packed points start.
    """
    precision = leading_precision((("points", points), ("matrices", matrices)))
    return OPERATIONS["transform_points"]((matrices, points, offsets), 0, (), None, precision)[0]


@dataclass(eq=False, slots=True)
class PerspectiveDivision(Record):
    """Normalized device coordinates, from `perspective_divide`."""

    ndc: Array  #: [..., 3]; zeros where it is not valid
    valid: Array

    _continuous = ("ndc",)


@traceable
def perspective_divide(
    points: Array, eps: float = 0.0, **controls: Unpack[Controls]
) -> PerspectiveDivision:
    """xyz / w of [..., 4] points, differentiably. It is valid if finite and |w| > eps."""
    operation = OPERATIONS["perspective_divide"]
    return operation((points,), 0, (eps,), None, None, controls, PerspectiveDivision)


class Report(NamedTuple):
    """Counts leave out the faces whose indices are out of range."""

    errors: list[str]  #: the first bad offset, index out of range and index of another item
    degenerate_faces: int
    non_finite_vertices: int
    unused_vertices: int
    boundary_edges: int
    non_manifold_edges: int
    inconsistent_edges: int  #: whose two faces are wound against each other

    @property
    def is_closed_manifold(self) -> bool:
        """Whether there is no error, and each edge joins two faces that are wound alike."""
        return not (
            self.errors or self.boundary_edges or self.non_manifold_edges or self.inconsistent_edges
        )


@untraced
def validate(
    mesh: Meshes | Array,
    faces: Array | None = None,
    vertex_offsets: Array | None = None,
    face_offsets: Array | None = None,
) -> Report:
    """Reports what is wrong with meshes, or with vertices and faces that no `Mesh` would take."""
    inputs = (mesh, faces, vertex_offsets, face_offsets)
    if faces is None:
        vertices, layout = pack(mesh)
        inputs = (vertices, layout.faces, layout.vertex_offsets, layout.face_offsets)
    results = OPERATIONS["validate_mesh"](inputs)
    offenders, counts = (host_copy(result, INT32, "the report").tolist() for result in results)
    return Report(describe_offenders(offenders), *counts)
