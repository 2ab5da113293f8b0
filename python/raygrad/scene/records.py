"""What goes into and comes out of a scene's queries."""

import enum
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from .._arrays import Array
from .._record import Parts, Record


class RayFlags(enum.IntFlag):
    """Which fields of a hit to compute, besides `t`, `valid` and the ids."""

    NONE = 0
    GEOMETRIC = 1  #: p, barycentric and geo_n
    SHADING_N = 2  #: n
    UV = 4  #: uv
    ALL = 7


@dataclass(eq=False, slots=True)
class Ray(Record):
    """A batch of rays, which hit at `0 <= tmin < t < tmax`.

    Origins and directions are [..., 3], and the limits [...]; a single row serves all. `t` counts
    lengths of the direction. A ray with NaN, infinity or a zero direction hits nothing.
    """

    origins: Array
    directions: Array
    tmax: Array | None = None
    tmin: Array | None = None

    _continuous = ("origins", "directions")


@dataclass(eq=False, slots=True)
class Hit(Record):
    """One row per ray. A miss has `t = inf`, ids of -1 and zeros elsewhere.

    Fields that the flags did not ask for are None.
    """

    t: Array
    shape_id: Array
    prim_id: Array  #: the face within its shape
    global_prim_id: Array  #: scene.face_offsets[shape_id] + prim_id
    p: Array  #: the point in the world
    barycentric: Array  #: the weights of the face's three corners
    geo_n: Array  #: the face normal by winding, not turned toward the ray
    n: Array  #: the shading normal
    uv: Array  #: zero on a mesh without uv
    valid: Array

    # What spawn needs: where the rays came from, and which version of which scene they hit.
    _origins: Any = field(default=None, repr=False)
    _version: Any = field(default=None, repr=False)

    _continuous = ("t", "p", "barycentric", "geo_n", "n", "uv")

    def _note_source(self, inputs: Sequence[Array], version: Any) -> None:
        self._origins, self._version = inputs[0], version.identity

    def _parts(self) -> Parts:
        """Without the version, so that hits of one shape are alike to a framework."""
        return (*Record._parts(self)[0][:-1], None), ()


@dataclass(eq=False, slots=True)
class Geometry(Record):
    """Every shape of a scene in world space, in the order of global ids."""

    vertices: Array
    faces: Array  #: in global vertex ids
    face_normal: Array
    shape_id: Array
    prim_id: Array
    global_prim_id: Array

    _continuous = ("vertices", "face_normal")
