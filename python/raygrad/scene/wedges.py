"""The edges of a scene that diffract."""

from __future__ import annotations

from dataclasses import dataclass

from .._arrays import INT32, Array, host_copy, take_rows
from .._operation import OPERATIONS, all_outputs
from .._record import Record
from ..wave.diffraction import Wedge
from .queries import Queries


@dataclass(eq=False, slots=True)
class WedgeTopology(Record):
    """Which vertices and faces make up each wedge, by global ids."""

    vertices: Array  #: [W, 4]: the two ends, and a third vertex of each face
    prim0: Array  #: [W]: a triangle of face 0
    prim1: Array  #: equal to prim0 on a boundary


@dataclass(eq=False, slots=True)
class SceneWedges(Wedge):
    """A table of [W] wedges in world space. On a boundary, n0 is the normal of the sheet."""

    prim0: Array
    prim1: Array


class WedgeQueries(Queries):
    __slots__ = ()

    def wedge_topology(
        self,
        material_id: Array | None = None,
        *,
        boundary_edges: bool = False,
        two_sided: bool = True,
        flat_angle: float = 1e-3,
    ) -> WedgeTopology:
        """Finds the edges that diffract. Neither they nor their order depend on the tessellation.

        Vertices with equal world coordinates count as one, in different meshes too. An edge is a
        wedge on the side where its faces leave more than a half turn open, unless another surface
        meets it there all along. Edges in one line, between the same planes, are merged.
        The number of wedges is read, so this waits for a device and cannot be compiled.

        Args:
            material_id: [faces]; a wedge ends where the material of one of its faces changes.
            boundary_edges: also keep the free edges of sheets.
            two_sided: if false, trust the winding and drop a solid's concave edges, whose open
                side is its inside.
            flat_angle: faces that differ by less, in radians, lie in one plane.
        """
        options = (bool(boundary_edges), bool(two_sided), flat_angle)
        operation = OPERATIONS["wedge_topology"]
        *arrays, count = self._query(operation, (material_id,), 0, None, all_outputs, options)[0]
        rows = slice(host_copy(count, INT32, "the number of wedges").item())
        return WedgeTopology(*[take_rows(array, rows) for array in arrays])

    def wedges(self, topology: WedgeTopology | None = None) -> SceneWedges:
        """The wedges as they stand now; differentiable in vertices and transforms.

        `topology` is `wedge_topology()` by default, and stays usable while the shapes move.
        """
        if topology is None:
            topology = self.wedge_topology()
        if not isinstance(topology, WedgeTopology):
            raise TypeError(f"topology must be an rg.WedgeTopology, not {type(topology).__name__}")
        operation = OPERATIONS["wedge_table"]
        start, end, n0, n1 = self._query(operation, (topology.vertices,), 0, None, all_outputs)[0]
        return SceneWedges(start, end, n0, n1, topology.prim0, topology.prim1)
