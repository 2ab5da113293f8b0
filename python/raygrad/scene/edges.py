"""A scene's edges, and those nearest to points and rays."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from .._arrays import BOOL, Array, NumpyArray, as_plain, host_copy
from .._boundary import untraced
from .._operation import OPERATIONS, all_outputs, first_output
from .._places import DeviceArray
from .._record import Record
from ..streaming import Controls
from .queries import Queries
from .records import Ray
from .replica import EDGE_SEARCH, EDGES

if TYPE_CHECKING:
    from typing_extensions import Unpack

_TOPOLOGY = OPERATIONS["edge_topology"]
_NEAREST, _SEVERAL = OPERATIONS["nearest_edge"], OPERATIONS["nearest_edges"]


@dataclass(eq=False, slots=True)
class SceneEdges(Record):
    """The ids around each edge, [E] each. A boundary has -1 for its second face and corner."""

    v0: Array
    v1: Array  #: greater than v0
    face0: Array
    face1: Array  #: greater than face0
    opposite0: Array  #: the third vertex of face0
    opposite1: Array


@dataclass(eq=False, slots=True)
class EdgeInfo(Record):
    """Each edge in world space, [E] or [E, 3]."""

    start: Array
    edge: Array  #: end - start
    end: Array
    length: Array
    normal0: Array
    normal1: Array  #: zero on a boundary
    opposite: Array  #: the third vertex of the first face
    is_boundary: Array
    shape_id: Array
    edge_id: Array  #: within its shape
    global_edge_id: Array

    _continuous = ("start", "edge", "end", "length", "normal0", "normal1", "opposite")


@dataclass(eq=False, slots=True)
class NearestEdge(Record):
    """Where there is no result, the distance is infinity, ids are -1 and all else is zero."""

    distance: Array
    point: Array  #: the query point, or the ray's closest point
    ray_t: Array  #: of that point; zero for a point query
    edge_point: Array
    edge_t: Array  #: from 0 at v0 to 1 at v1
    shape_id: Array
    edge_id: Array  #: within its shape
    global_edge_id: Array
    is_boundary: Array
    valid: Array

    _continuous = ("distance", "point", "ray_t", "edge_point", "edge_t")


def _query_inputs(query: Array | Ray, active: Array | None) -> tuple[Array, ...]:
    if not isinstance(query, Ray):
        return query, None, None, active
    tmin = None if query.tmin is None else as_plain(query.tmin, "tmin")
    if tmin is not None and (isinstance(tmin, DeviceArray) or tmin.any()):
        raise ValueError("nearest edges take no tmin; move the rays' origins instead")
    return query.origins, query.directions, query.tmax, active


class EdgeQueries(Queries):
    __slots__ = ()

    def nearest_edge(
        self, points: Array | Ray, active: Array | None = None, **controls: Unpack[Controls]
    ) -> NearestEdge:
        """The unmasked edge nearest to each of [..., 3] points, or to each ray of an `rg.Ray`.

        A ray runs over `0 <= t <= tmax`, so a segment is `rg.Ray(a, b - a, tmax=1)`. Ties go to the
        smaller `global_edge_id`, and nothing occludes. The continuous fields are differentiable in
        the queries, vertices and transforms; a parameter clamped at an end stays there.
        """
        inputs = _query_inputs(points, active)
        return self._query(_NEAREST, inputs, 0, controls, NearestEdge, (1,), EDGE_SEARCH)[0]

    def nearest_edges(
        self, points: Array | Ray, k: int, active: Array | None = None, **controls: Unpack[Controls]
    ) -> NearestEdge:
        """As `nearest_edge`, for the `k` nearest in order: fields are [..., k] and [..., k, 3]."""
        inputs = _query_inputs(points, active)
        return self._query(_SEVERAL, inputs, 0, controls, NearestEdge, (k,), EDGE_SEARCH)[0]

    def edge_topology(self, *, global_ids: bool = True) -> SceneEdges:
        """The vertices and faces of every edge, by global ids or by those within its shape.

        A shape's edges are sorted by (v0, v1). One with three or more faces is listed once for
        each pair of them.
        """
        return SceneEdges(*self._topology(0, global_ids)[:-1])

    def _topology(self, wanted: int, global_ids: bool) -> tuple[Array, ...]:
        options = (global_ids,)
        return self._query(_TOPOLOGY, (), wanted, None, all_outputs, options, EDGES)[0]

    def edge_info(self, **controls: Unpack[Controls]) -> EdgeInfo:
        """Every edge's geometry; differentiable in vertices and transforms."""
        return self._query(OPERATIONS["edge_info"], (), 0, controls, EdgeInfo, (), EDGES)[0]

    def triangle_edge_indices(
        self, global_prim_id: Array, *, global_ids: bool = True, **controls: Unpack[Controls]
    ) -> Array:
        """[..., 3]: the edge opposite each corner of these faces; -1 if there is none."""
        operation = OPERATIONS["triangle_edge_indices"]
        return self._query(
            operation, (global_prim_id,), 0, controls, first_output, (global_ids,), EDGES
        )[0]

    def edge_adjacent_faces(
        self, global_edge_id: Array, *, global_ids: bool = True, **controls: Unpack[Controls]
    ) -> Array:
        """[..., 2]: the faces of these edges; -1 if there is none."""
        operation = OPERATIONS["edge_adjacent_faces"]
        return self._query(
            operation, (global_edge_id,), 0, controls, first_output, (global_ids,), EDGES
        )[0]

    def set_edge_mask(self, mask: Array) -> None:
        """Hides the edges that are false in `mask` [E] from searches and samplers.

        Ids, offsets and rays' hits stay as they are. Edges that are added later are not hidden.
        """
        with self._state.lock:
            self._state.set_edge_mask(host_copy(mask, BOOL, "mask"))

    def edge_mask(self) -> Array:
        """[E] bool, by global edge id."""
        return self._topology(_TOPOLOGY.mask("mask"), True)[-1]

    @property
    def edge_offsets(self) -> NumpyArray:
        """[shapes + 1]: `global_edge_id = edge_offsets[shape_id] + edge_id`."""
        with self._state.lock:
            self._state.prepare(self._current(), EDGES)
            return self._state.offsets(2)

    @property
    @untraced
    def edge_version(self) -> int:
        """Rises with every change of geometry or of the edge mask."""
        self._state.reread()
        return self._state.changes + self._state.mask_changes
