"""Losses of meshes. Each is a scalar, or [B] for a batch, and is 0 if there is nothing to measure.

`weights` multiply the elements' costs, and `reduction="none"` returns those costs, packed.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Literal

import numpy as np

from .._arrays import INT32, Array, host_copy
from .._boundary import traceable
from .._operation import OPERATIONS
from .._reduction import Costs, Loss, Reduction, chosen, pair_of, reduced
from ..points import Index
from ..points.clouds import Cloud
from .batch import Batch, Meshes, pack
from .mesh import Mesh

_FACES, _EDGES, _HINGES = Loss("face_costs"), Loss("edge_costs"), Loss("hinge_costs")
_AREA, _VOLUME = range(2)  # as in raygrad/losses.h
_NEAREST = OPERATIONS["nearest_to_faces"]
_DIRECTIONS = {"both": (True, True), "points": (True, False), "faces": (False, True)}


def _over_faces(mesh: Meshes, measure: int, reduction: Reduction, weights: Array | None) -> Array:
    vertices, layout = pack(mesh)
    return _FACES((vertices, layout.faces, layout.face_offsets), reduction, weights, measure)


@traceable
def area(mesh: Meshes, *, reduction: Reduction = "sum", weights: Array | None = None) -> Array:
    """The area of the faces."""
    return _over_faces(mesh, _AREA, reduction, weights)


@traceable
def volume(mesh: Meshes, *, reduction: Reduction = "sum", weights: Array | None = None) -> Array:
    """The sum of det(v0, v1, v2) / 6 over the faces: the volume of a closed mesh wound outward."""
    return _over_faces(mesh, _VOLUME, reduction, weights)


@traceable
def edge_length(
    mesh: Meshes,
    target: Array = 0.0,
    *,
    reduction: Reduction = "mean",
    weights: Array | None = None,
) -> Array:
    """The mean of (length - target)^2 over the edges, in the order of `Mesh.edges`.

    `target` is one length or one for each edge, and is differentiable too.
    """
    vertices, layout = pack(mesh)
    return _EDGES((vertices, layout.edges, layout.edge_offsets, target), reduction, weights)


@traceable
def normal_consistency(
    mesh: Meshes, *, reduction: Reduction = "mean", weights: Array | None = None
) -> Array:
    """The mean of 1 - cos(bend) over all pairs of valid faces that share an edge.

    Winding does not matter. Pairs follow the order of `Mesh.edges`.
    """
    vertices, layout = pack(mesh)
    return _HINGES((vertices, *layout.hinges), reduction, weights)


def _from_points(cloud: Cloud, mesh: Meshes, weights: Array | None) -> Costs:
    from ..scene import Scene  # which is built on meshes

    items = mesh.meshes() if isinstance(mesh, Batch) else [mesh] if isinstance(mesh, Mesh) else mesh
    scene = Scene(
        [item if item.to_world is None else Mesh(item.vertices, item._faces) for item in items]
    )
    shapes = None
    if cloud.offsets is not None:
        counts = np.diff(host_copy(cloud.offsets, INT32, "offsets"))
        shapes = np.repeat(np.arange(len(counts), dtype=INT32), counts)
    nearest = scene.closest_point(cloud.points, shapes=shapes)
    return Costs(nearest.dist2, nearest.valid, weights, cloud.offsets)


@traceable
def point_to_mesh(
    points: Array | Index,
    mesh: Meshes,
    *,
    direction: Literal["both", "points", "faces"] = "both",
    reduction: Reduction = "mean",
    weights: Sequence[Array] | None = None,
    lengths: Array | None = None,
    offsets: Array | None = None,
) -> Array:
    """The mean squared distance of the points to the mesh, plus that of the faces to the points.

    It is exact, and differentiable in the points, vertices and weights.

    Args:
        points: [P, 3]; a batch, as [B, P, 3] or a list of [P, 3]; or an `rg.points.Index`.
        direction: "points" or "faces" measures only from those.
        weights: a pair, for the points and for the faces.
        lengths, offsets: [B] for padded points, or [B + 1] for packed ones.
    """
    from_points, from_faces = chosen("direction", direction, _DIRECTIONS)
    (vertices, layout), cloud = pack(mesh), Cloud("points", points, offsets, lengths)
    cloud.require_items_of("mesh", layout.face_offsets)
    items = [mesh] if isinstance(mesh, Mesh | Batch) else mesh
    cloud.settle((), [("mesh", item.vertices) for item in items])
    point_weights, face_weights = pair_of("weights", weights)
    parts = [_from_points(cloud, mesh, point_weights)] if from_points else []
    if from_faces:
        inputs = (vertices, layout.faces, cloud.points, layout.face_offsets)
        dist2, _, valid = _NEAREST(inputs, _NEAREST.mask("dist2", "valid"), (), cloud.index())
        parts.append(Costs(dist2, valid, face_weights, layout.face_offsets))
    return reduced(reduction, *parts)
