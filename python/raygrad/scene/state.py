"""Keeps the C scenes in step with the arrays and tensors that they were made from.

Changes go to the first replica at once, which checks them. Others catch up when they are synced:
those on the further devices that a user has listed, and those that a scene of NumPy arrays gets on
any device from which it is queried.
"""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from .. import _core
from .._arrays import FLOAT32, FLOAT64, Dtype, NumpyArray
from .._constants import Constant, array_of
from .._places import Place, common_place, device_name, on_device
from .._split import Split
from ..frameworks import common_framework
from .devices import Devices
from .held import Held
from .replica import EDGE_SEARCH, EDGES, Replica, Shape
from .sketch import Sketch
from .version import Lineage, Version


class State:
    """Callers hold `lock` while they change it. A change that fails leaves it as it was."""

    def __init__(self, origin: Sequence[float] | None, devices: Devices | None) -> None:
        self.lock = threading.RLock()
        self.devices = devices
        self.place: Place | None = None  # of its arrays; once on a device, it stays there
        self.live: dict[int, list[Held]] = {}  # the tensors of the shapes that have some
        self.current: Version | None = None  # the first replica's; None while that awaits a sync
        self.latest: Version | None = None  # of any replica, since the last shape was added
        self.changes = self.mask_changes = 0
        self.edge_mask: Constant | None = None
        self.wait_for_readers: Callable[[], None] | None = None  # see Holder.capture
        self._in_doubt = False
        self.origin = None if origin is None else tuple(origin)
        self._visited: dict[int, Place] = {}  # by device
        self._others: dict[int, Version] = {}  # by place in `devices`, or else by device
        for number in devices.numbers if devices else ():
            if number:
                Place.of(number)
        self.remake(FLOAT32 if origin is None else FLOAT64, [])

    @property
    def shapes(self) -> list[Shape]:
        return self.first.shapes

    # Changes

    def remake(self, precision: Dtype, shapes: Sequence[Shape]) -> None:
        """Starts new C scenes. Derivatives still to be taken keep the old ones."""
        self._adopt(self._made(precision, shapes, self.place), self.place)

    def load(self, precision: Dtype, shapes: Sequence[Shape], edge_mask: Constant | None) -> None:
        """Fills an empty scene."""
        common_framework(held.framework for shape in shapes for held in shape.tensors())
        if place := common_place(named for shape in shapes for named in shape.places()):
            self._check_allowed(place, "the shape")
        self._adopt(self._made(precision, shapes, place), place)
        self.edge_mask = edge_mask

    def _home(self, place: Place | None) -> Place | None:
        """That of the first replica, if the scene's arrays are at `place`."""
        number = self.devices.numbers[0] if self.devices else 0
        return on_device(place) or (Place.of(number) if number else None)

    def _made(self, precision: Dtype, shapes: Sequence[Shape], place: Place | None) -> Replica:
        home = self._home(place)
        replica = (
            Sketch(precision, home)
            if home and home.is_traced
            else Replica(precision, self.origin, home)
        )
        return replica.follow([shape.reread(precision) for shape in shapes])

    def _adopt(self, first: Replica, place: Place | None) -> None:
        live = {i: tensors for i, shape in enumerate(first.shapes) if (tensors := shape.tensors())}
        self.first, self.precision, self.lineage = first, first.precision, Lineage()
        self.place, self.live, self.current, self.latest = place, live, None, None
        self._others, self.changes, self._in_doubt = {}, self.changes + 1, False

    @contextmanager
    def _changing(self) -> Iterator[None]:
        """Ctrl-C can land between a change to the C scene and our note of it; then start anew."""
        if self.wait_for_readers:
            self.wait_for_readers()
            self.wait_for_readers = None
        if self._in_doubt:
            self.remake(self.precision, self.shapes)
        try:
            yield
        except BaseException as error:
            self.current, self._in_doubt = None, not isinstance(error, Exception)
            raise

    def append(self, shape: Shape, precision: Dtype) -> int:
        place = self._place_with(len(self.shapes), shape)
        with self._changing():
            moves = self._home(place) is not self.first.place
            if self.lineage.has_derivatives or precision != self.precision or moves:
                self._adopt(self._made(precision, [*self.shapes, shape], place), place)
            else:
                self.current = None
                self.first.append(shape)
                self.latest = None
                self._note(len(self.shapes) - 1, place)
        return len(self.shapes) - 1

    def update(self, shape_id: int, shape: Shape) -> None:
        place = self._place_with(shape_id, shape)
        with self._changing():
            if self._home(place) is not self.first.place:
                shape.check_sizes(self.shapes[shape_id])
                shapes = [*self.shapes[:shape_id], shape, *self.shapes[shape_id + 1 :]]
                self._adopt(self._made(self.precision, shapes, place), place)
                return
            old, current, self.current = self.shapes[shape_id], self.current, None
            try:
                self.first.update(shape_id, shape)
            finally:
                if self.shapes[shape_id] is old:
                    self.current = current
                else:
                    self._note(shape_id, place)

    def _place_with(self, shape_id: int, shape: Shape) -> Place | None:
        """Where the scene's arrays would be with this shape. Fails if it does not fit in."""
        other = next((tensors[:1] for i, tensors in self.live.items() if i != shape_id), [])
        common_framework(held.framework for held in other + shape.tensors())
        places = [on_device(self.place), *(held.place for held in other)]
        if self.place and self.place.is_traced:  # only for as long as something in it is
            rest = (s for i, s in enumerate(self.shapes) if i != shape_id)
            traced = (p for s in rest for _, p in s.places() if p and p.is_traced)
            places[0] = next(traced, None)
        place = common_place([("the scene", p) for p in places] + shape.places())
        if place:
            self._check_allowed(place, "the shape")
        return place

    def _check_allowed(self, place: Place, name: str) -> None:
        if self.devices and not place.is_traced and place.device != self.devices.numbers[0]:
            raise ValueError(
                f"{name} is on {device_name(place.device)}, but the scene is on "
                f"{device_name(self.devices.numbers[0])}"
            )

    def _note(self, shape_id: int, place: Place | None) -> None:
        self.live.pop(shape_id, None)
        if tensors := self.shapes[shape_id].tensors():
            self.live[shape_id] = tensors
        self.place, self.changes = place, self.changes + 1

    def reread(self, everything: bool = False) -> None:
        with self.lock:
            for shape_id, tensors in list(self.live.items()):
                if everything or any(held.may_have_changed() for held in tensors):
                    self.update(shape_id, self.shapes[shape_id].reread(self.precision))

    def set_edge_mask(self, mask: NumpyArray) -> None:
        with self._changing():
            self.first.set_edge_mask(mask)
            self.edge_mask = Constant(mask)
            self.mask_changes += 1
            self.current = self.current and self.current.with_edge_mask(self.edge_mask)
            for replica in (self.first, *(other.replica for other in self._others.values())):
                replica.prepared &= ~(EDGES | EDGE_SEARCH)

    # Syncing

    def sync(self, place: Place | None = None) -> Version:
        """The version for a query whose arrays are at `place`."""
        with self.lock:
            if self._in_doubt:
                self.remake(self.precision, self.shapes)
            self.reread()
            if place and place.device and not self.devices and not self.place:
                self._visited[place.device] = place
                self.latest = self._follow(place.device, place, False)
                return self.latest
            return self.current or self._sync_first(False)

    def sync_all(self, *, rebuild: bool) -> None:
        with self.lock:
            self.reread(everything=True)
            if rebuild and not self._in_doubt:
                self._sync_first(True)
            self.sync()
            for device, place in () if self.place else self._visited.items():
                self._follow(device, place, rebuild)

    def _sync_first(self, rebuild: bool) -> Version:
        self.current = None
        self.first.sync(rebuild)
        version, devices, home = Version(self, self.first), self.devices, self.first.place
        if devices and home and not home.is_traced and len(devices.numbers) > 1:
            further = list(enumerate(devices.numbers))[1:]
            version.followers = [self._follow(i, home.of(n), rebuild) for i, n in further]
            version.split = Split(version.followers, devices.weights, devices.least_rows)
        self.current = self.latest = version
        return version

    def _follow(self, key: int, place: Place, rebuild: bool) -> Version:
        old = self._others.get(key)
        if old and old.changes == self.changes and not rebuild:
            return old
        place.begin_change()
        self._others.pop(key, None)  # so that after any failure it starts anew
        replica = old.replica if old else Replica(self.precision, self.origin, place)
        replica.follow(self.shapes).sync(rebuild)
        self._others[key] = Version(self, replica)
        return self._others[key]

    def replica_of(self, version: Version, place: Place) -> Version:
        """The same moment, as well prepared, on another device."""
        with self.lock:
            self._check_allowed(place, "the query")
            self._check_current(version)
            other = self.sync(place)
            self._check_current(version)
            if missing := version.replica.prepared & ~other.replica.prepared:
                self.prepare(other, missing)
            return other

    def _check_current(self, version: Version) -> None:
        if version.changes != self.changes:
            raise _core.StateError("the scene has changed")

    def prepare(self, version: Version, parts: int) -> None:
        with self.lock:
            self._check_current(version)
            for each in (*version.followers, version):
                each.replica.prepare(parts, array_of(self.edge_mask))

    def offsets(self, which: int) -> NumpyArray:
        """Those of faces, vertices or edges."""
        with self.lock:
            return self.first.offsets(which)
