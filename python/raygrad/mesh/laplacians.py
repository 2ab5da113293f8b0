"""The uniform and cotangent Laplacians."""

from __future__ import annotations

from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from .._arrays import FLOAT64, Array, NumpyArray, host_copy, shape_of
from .._boundary import traceable, untraced
from .._operation import OPERATIONS
from .._reduction import Loss, Reduction, chosen
from .batch import Meshes, Packed, pack

Method: TypeAlias = Literal["uniform", "cot", "cotcurv"]

_LAPLACIAN, _SMOOTHNESS = OPERATIONS["laplacian"], Loss("laplacian", "lengths")
_WEIGHTS = {"uniform": (), "cot": ("weights",), "cotcurv": ("weights", "areas")}


def _weights(mesh: Packed, method: Method, differentiate: bool) -> list[Any]:
    """The edges' weights and the vertices' areas, as far as the method has them."""
    if not (outputs := chosen("method", method, _WEIGHTS)):
        return [None, None]
    operation = OPERATIONS["cotangent_weights" if differentiate else "fixed_cotangents"]
    vertices, layout = mesh
    options = (0, shape_of(layout.edges)[0])
    return operation((vertices, layout.faces, layout.face_edges), operation.mask(*outputs), options)


def _inputs(mesh: Packed, method: Method, differentiate: bool) -> tuple[Array, ...]:
    weights, areas = _weights(mesh, method, differentiate)
    starts, neighbors, edges = mesh.layout.rings
    edges = None if weights is None else edges
    return mesh.vertices, starts, neighbors, edges, weights, areas, mesh.layout.vertex_offsets


@traceable
def laplacian_vectors(
    mesh: Meshes, method: Method = "uniform", *, differentiate_weights: bool = False
) -> Array:
    """[V, 3] from each vertex to a weighted mean of its neighbors; 0 if it has none.

    Args:
        method: "uniform" weighs neighbors alike. "cot" weighs an edge by the cotangents of the
            angles opposite it, and gives 0 unless their sum is positive. "cotcurv" divides by 4
            times the area of the vertex's faces instead of by that sum.
        differentiate_weights: by default, derivatives hold the cotangents and areas constant.
    """
    inputs = _inputs(pack(mesh), method, differentiate_weights)
    return _LAPLACIAN(inputs, _LAPLACIAN.mask("vectors"), (0, False))[0]


@traceable
def laplacian(
    mesh: Meshes,
    method: Method = "uniform",
    *,
    squared: bool = False,
    differentiate_weights: bool = False,
    reduction: Reduction = "mean",
    weights: Array | None = None,
) -> Array:
    """The smoothness loss: the mean length of `laplacian_vectors`, or of their squares.

    `weights` and `reduction="none"` have one value for each vertex.
    """
    inputs = _inputs(pack(mesh), method, differentiate_weights)
    return _SMOOTHNESS(inputs, reduction, weights, squared)


class SparseMatrix(NamedTuple):
    """Compressed rows, as `scipy.sparse.csr_array(tuple(matrix), shape=(V, V))` takes them."""

    values: NumpyArray
    columns: NumpyArray
    starts: NumpyArray


@untraced
def laplacian_matrix(mesh: Meshes, method: Method = "uniform") -> SparseMatrix:
    """The [V, V] matrix that takes vertices to `laplacian_vectors`, as float64 NumPy arrays.

    Each row begins with its diagonal entry.
    """
    packed = pack(mesh)
    count, (starts, neighbors, edges) = packed.layout.vertex_count, packed.layout.rings
    weights, areas = (
        w if w is None else host_copy(w, FLOAT64, "") for w in _weights(packed, method, False)
    )
    rows = np.repeat(np.arange(count), np.diff(starts))
    entries = np.ones(len(rows)) if weights is None else weights[edges[: len(rows)]]
    sums = np.bincount(rows, entries, count)
    divisors = sums if areas is None else 4 * areas
    scales = np.divide(1, divisors, out=np.zeros(count), where=divisors > 0)
    return SparseMatrix(
        np.insert(entries * scales[rows], starts[:-1], -sums * scales),
        np.insert(neighbors[: len(rows)], starts[:-1], np.arange(count)),
        starts + np.arange(count + 1, dtype=starts.dtype),
    )
