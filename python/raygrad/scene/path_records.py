"""What the path solver gives."""

from __future__ import annotations

from dataclasses import dataclass
from enum import IntEnum

from .._arrays import Array
from .._record import Record
from .wedges import SceneWedges, WedgeTopology


class Interaction(IntEnum):
    """What happens at a step of a path."""

    NONE = 0
    REFLECTION = 1
    DIFFUSE = 2
    TRANSMISSION = 4
    DIFFRACTION = 8
    EXIT = 16  #: from a solid that the transmission before it has entered


@dataclass(eq=False, slots=True)
class PathIds(Record):
    """What the search finds. Paths come by transmitter, receiver, delay and then faces."""

    tx: Array
    rx: Array
    interactions: Array  #: [paths, max_depth] of rg.Interaction, in order, padded with 0
    primitives: Array  #: [paths, max_depth] global face ids, or a wedge's `prim0`; then -1
    wedge_ids: Array  #: [paths, diffraction_order] rows of `topology`, padded with -1
    #: [paths, 4], or None without diffuse scattering: the weights of corners 1 and 2 of the face
    #: that scatters, a random phase in turns, and the share of that face's area
    patches: Array | None
    complete: Array  #: false if `max_sequences` or `capacity` has cut the search short
    topology: WedgeTopology | None  #: the wedges that were searched


@dataclass(eq=False, slots=True)
class TracedPaths(PathIds):
    """Paths with their values. A spare row has a `tau` and ids of -1, and zeros elsewhere."""

    #: [paths, 2, 2] complex. Entry [i, j] takes the field's component j at the transmitter to its
    #: component i at the receiver: along theta-hat and phi-hat of `departure` and of `arrival`.
    #: It holds lambda / (4 pi) and the spreading, but not the carrier.
    transfer: Array
    tau: Array  #: seconds
    departure: Array  #: [paths, 3], a unit vector
    arrival: Array  #: likewise, from the receiver back along the path
    doppler: Array  #: Hz
    vertices: Array  #: [paths, max_depth, 3], where the faces are met

    _continuous = ("transfer", "tau", "departure", "arrival", "doppler", "vertices")


def wedge_inputs(wedges: SceneWedges | None) -> tuple[Array, ...]:
    """As in rg_path_wedges."""
    w = wedges
    return (None,) * 6 if w is None else (w.start, w.end, w.n0, w.n1, w.prim0, w.prim1)
