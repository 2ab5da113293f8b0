"""A search structure over points, to keep and to refit."""

from __future__ import annotations

import threading
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import NoReturn, TypeVar

from .. import _core
from .._arrays import INT32, Array, Dtype, NumpyArray, convert, host_copy, leading_precision
from .._batches import Batch
from .._call import Linked
from .._operation import Holder
from .._places import Place, Plain, on_device
from .._record import Record
from ..frameworks import Framework, framework_of

Result = TypeVar("Result")


def _ready(points: Plain, place: Place | None) -> Plain:
    """For making or changing a C index at `place`."""
    if not place:
        return points
    place.begin_change()
    return place.take(points)


@dataclass(eq=False)
class Version(Holder):
    """The points at one moment, as an operation sees them. They are an ordinary input."""

    name = "the reference"

    handle: object
    version: int
    precision: Dtype
    reference: Array
    points: Plain  # its value
    offsets: NumpyArray | None  # None if it is no batch
    place: Place | None
    device: int
    framework: Framework | None = None
    replicas: dict[int, object] = field(default_factory=dict)  # handles by device

    @classmethod
    def built(
        cls, batch: Batch, reference: Array, precision: Dtype, place: Place | None
    ) -> Version:
        plain = reference.value() if isinstance(reference, Linked) else reference
        points = convert(plain, precision, batch.name)
        if points.ndim != 2:
            raise ValueError(
                f"{batch.name} must be [R, D], [B, R, D] or a list of [R, D], not {points.shape}"
            )
        offsets = None if batch.offsets is None else host_copy(batch.offsets, INT32, "offsets")
        points = _ready(points, on_device(place))
        handle, device = _core.point_index_create(points, offsets), place.device if place else 0
        if device and plain is reference and not framework_of(reference):  # to upload it only once
            reference = points
        return cls(handle, 0, precision, reference, points, offsets, place, device)

    def on(self, place: Place) -> Version:
        if place.device not in self.replicas:
            points = _ready(self.points, place)
            self.replicas[place.device] = _core.point_index_create(points, self.offsets)
        return replace(self, handle=self.replicas[place.device], version=0, device=place.device)

    @property
    def item_count(self) -> int:
        return 1 if self.offsets is None else self.offsets.size - 1

    @property
    def is_batch(self) -> bool:
        return self.offsets is not None


def _stamps(batch: Batch) -> list[object]:
    return [f.stamp(source) for source in batch.sources() if (f := framework_of(source))]


class Index(Record):
    """An index of points, to pass as `reference` in their place when it serves several calls.

    NumPy and CuPy arrays are copied. Tensors stay live: gradients reach them, and it follows
    changes made in place. The points set the precision: float32, or else float64.

    Args:
        points: [R, D]; or a batch, as [B, R, D] or a list of [R, D].
        offsets: [B + 1], where the items of a packed batch start.
        lengths: [B], how many rows of each item of [B, R, D] count.
    """

    __slots__ = ("_batch", "_lock", "_stamps", "_traced", "_version")

    def __init__(
        self, points: Array, offsets: Array | None = None, *, lengths: Array | None = None
    ) -> None:
        batch = Batch.of("points", points, offsets, lengths, stacked=True)
        precision = leading_precision(("points", source) for source in batch.sources())
        self._lock, self._traced = threading.RLock(), False
        self._stamps = _stamps(batch)
        self._batch = batch.frozen(precision)
        reference = self._batch.snapshot(precision, flat=True)
        built = Version.built(batch, reference, precision, reference.place)
        self._version = replace(built, version=1)

    def update(self, points: Array | None = None) -> None:
        """Takes the same number of points, in the same form, and refits.

        A tree that refits have spoiled is rebuilt. With no argument, it rereads its tensors, for
        changes that bypass their version counters.
        """
        with self._lock:
            batch = self._batch if points is None else self._batch.with_points(points)
            old, stamps = self._version, _stamps(batch)
            batch = batch.frozen(old.precision)
            reference = batch.snapshot(old.precision, flat=True)
            self._stamps = [object()]  # if Ctrl-C lands here, the next query rereads
            place = reference.place
            if (place.device if place else 0) == old.device:
                values = _ready(reference.value(), on_device(place))
                _core.point_index_update(old.handle, values)
                new = replace(old, reference=reference, points=values, place=place, replicas={})
            else:
                new = Version.built(batch, reference, old.precision, place)
            self._version = replace(new, version=_core.point_index_info(new.handle)["version"])
            self._batch, self._stamps = batch, stamps

    def info(self) -> dict[str, int]:
        """version, point_count, item_count, bytes, trees_built and trees_refitted."""
        return _core.point_index_info(self._current().handle)

    def _current(self) -> Version:
        with self._lock:
            if not self._traced and self._stamps != _stamps(self._batch):
                self.update()
            return self._version

    def _run(self, query: Callable[[Version], Result]) -> Result:
        while True:
            try:
                return query(self._current())
            except _core.StateError:  # another thread has just updated it
                if self._traced:
                    raise

    def _replace_arrays(self, replace_array: Callable[[str, Array], Array]) -> Index:
        """A view of the index as it is now, whose packed points are traced."""
        view, version = Index.__new__(Index), self._current()
        if version.reference.framework:
            raise TypeError(
                "rg.vjp and rg.jvp take NumPy or CuPy arrays, but the index holds tensors"
            )
        view._lock, view._traced = self._lock, True
        view._version = replace(
            version, reference=replace_array("points", version.reference.value())
        )
        return view

    def __reduce__(self) -> NoReturn:
        raise TypeError("an Index cannot be pickled or copied; make another from its points")
