"""A search structure over points, to keep and to refit."""

from __future__ import annotations

import threading
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NoReturn, TypeVar

from .. import _core
from .._arrays import Array, Dtype, convert, leading_precision
from .._batches import Batch
from .._call import Linked
from .._record import Record
from ..frameworks import Framework, framework_of

Result = TypeVar("Result")


@dataclass(slots=True)
class Version:
    """The points at one moment, as an operation sees them."""

    handle: object
    version: int
    precision: Dtype
    reference: Array
    item_count: int | None  # None if it is no batch
    framework: Framework | None = None

    @classmethod
    def built(cls, batch: Batch, reference: Array, precision: Dtype) -> Version:
        plain = reference.value() if isinstance(reference, Linked) else reference
        points = convert(plain, precision, batch.name)
        if points.ndim != 2:
            raise ValueError(
                f"{batch.name} must be [R, D], [B, R, D] or a list of [R, D], not {points.shape}"
            )
        return cls(
            _core.point_index_create(points, batch.offsets),
            0,
            precision,
            reference,
            None if batch.offsets is None else batch.offsets.size - 1,
        )

    @property
    def is_batch(self) -> bool:
        return self.item_count is not None

    def held(self, name: str) -> Linked:
        raise KeyError(name)  # the points are an ordinary input


def _stamps(batch: Batch) -> list[object]:
    return [f.stamp(source) for source in batch.sources() if (f := framework_of(source))]


class Index(Record):
    """An index of points, to pass as `reference` in their place when it serves several calls.

    NumPy arrays are copied. Tensors stay live: gradients reach them, and the index follows changes
    made in place. The points set the precision: float32, or else float64.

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
        built = Version.built(batch, self._batch.snapshot(precision, flat=True), precision)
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
            _core.point_index_update(old.handle, reference.value())
            version = _core.point_index_info(old.handle)["version"]
            self._version = replace(old, version=version, reference=reference)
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
            raise TypeError("rg.vjp and rg.jvp take NumPy arrays, but the index holds tensors")
        view._lock, view._traced = self._lock, True
        view._version = replace(
            version, reference=replace_array("points", version.reference.value())
        )
        return view

    def __reduce__(self) -> NoReturn:
        raise TypeError("an Index cannot be pickled or copied; make another from its points")
