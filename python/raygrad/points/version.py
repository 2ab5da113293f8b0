"""An index of points at one moment, as an operation sees it."""

from __future__ import annotations

import weakref
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from .. import _core
from .._arrays import INT32, Array, Dtype, NumpyArray, convert, place_of
from .._call import Linked
from .._constants import Table, array_of, is_traced, table_of
from .._holder import Follower, Holder
from .._places import Place, Plain, common_place, on_device
from ..frameworks import Framework, framework_of

if TYPE_CHECKING:
    from .index import State


def _ready(points: Plain, place: Place | None) -> Plain:
    """For making or changing a C index at `place`."""
    if not place:
        return points
    place.begin_change()
    return place.take(points)


@dataclass(eq=False)
class Version(Holder):
    """The points are an ordinary input of its operations."""

    name = "the reference"
    contents = ("points",)

    handle: object
    version: int
    precision: Dtype
    reference: Array
    points: Plain  # its value
    offsets: Table  # None if it is no batch
    place: Place | None
    device: int
    framework: Framework | None = None
    replicas: dict[int, object] = field(default_factory=dict)  # handles by device
    owner: weakref.ref[State] | None = None

    @classmethod
    def built(
        cls, name: str, reference: Array, offsets: Table, precision: Dtype, place: Place | None
    ) -> Version:
        plain = reference.value() if isinstance(reference, Linked) else reference
        points = convert(plain, precision, name)
        if points.ndim != 2:
            raise ValueError(
                f"{name} must be [R, D], [B, R, D] or a list of [R, D], not {points.shape}"
            )
        offsets = table_of(offsets, INT32, "offsets")
        if is_traced(offsets):
            place = common_place([(name, place), ("offsets", place_of(offsets, "offsets"))])
        if place and place.is_traced:
            return cls(None, 0, precision, reference, points, offsets, place, 0)
        points = _ready(points, on_device(place))
        handle = _core.point_index_create(points, array_of(offsets))
        device = place.device if place else 0
        if device and plain is reference and not framework_of(reference):  # to upload it only once
            reference = points
        return cls(handle, 0, precision, reference, points, offsets, place, device)

    def refitted(self, reference: Array, points: Plain, place: Place | None) -> Version:
        """This changes the C index, unless another is needed."""
        if (
            not self.handle
            or (place and place.is_traced)
            or (place.device if place else 0) != self.device
        ):
            new = Version.built("points", reference, self.offsets, self.precision, place)
        else:
            points = _ready(points, on_device(place))
            _core.point_index_update(self.handle, points)
            new = replace(self, reference=reference, points=points, place=place, replicas={})
        return replace(new, version=new._present_version(), owner=self.owner)

    def _present_version(self) -> int:
        return _core.point_index_info(self.handle)["version"] if self.handle else 0

    def on(self, place: Place) -> Version:
        if place.device not in self.replicas:
            points = _ready(self.points, place)
            self.replicas[place.device] = _core.point_index_create(points, array_of(self.offsets))
        return replace(self, handle=self.replicas[place.device], version=0, device=place.device)

    def held(self, name: str, place: Place | None) -> Linked:
        return Linked(lambda: self.points, (), None, self.place)

    def recipe(self) -> tuple[Any, ...]:
        return (self.offsets,)

    def capture(self, wait: Callable[[], None]) -> None:
        if state := self.owner and self.owner():
            state.wait_for_readers = wait

    def is_stale(self) -> bool:
        state = self.owner and self.owner()
        return bool(state and state.version is not self)

    def is_intact(self) -> bool:
        return not self.version or self.version == self._present_version()

    @property
    def item_count(self) -> int:
        return 1 if self.offsets is None else int(np.prod(array_of(self.offsets).shape)) - 1

    @property
    def is_batch(self) -> bool:
        return self.offsets is not None


class IndexFollower(Follower, of=Version):
    _version: Version | None = None

    @staticmethod
    def make_harmless(contents: Sequence[NumpyArray], tables: Sequence[NumpyArray]) -> None:
        for offsets in tables:
            offsets[1:] = len(contents[0])

    def follow(self, contents: Sequence[Plain], needs: int) -> Version:
        (points,), (offsets,) = contents, self.recipe
        place = place_of(points, "points")
        if self._version is None:
            self._version = Version.built("points", points, offsets, points.dtype, place)
        elif points is not self._version.points:
            self._version = self._version.refitted(points, points, place)
        return self._version
