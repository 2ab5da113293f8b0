"""A set of points, or a batch of them, as a loss sees it: packed, with an index on demand."""

from __future__ import annotations

from collections.abc import Iterable

from .._arrays import INT32, Array, Dtype, leading_precision, place_among
from .._batches import Batch
from .._call import Linked
from .._constants import array_of, table_of
from .index import Index
from .version import Version


class Cloud:
    def __init__(
        self, name: str, value: Array | Index, offsets: Array | None, lengths: Array | None
    ) -> None:
        self.name, self._version, self._batch = name, None, None
        if isinstance(value, Index):
            if offsets is not None or lengths is not None:
                raise ValueError("an Index has its own offsets and lengths")
            self._version = value._current()
            self.offsets, self.sources = array_of(self._version.offsets), []
        else:
            self._batch = Batch.of(name, value, offsets, lengths, stacked=True)
            self.offsets = array_of(table_of(self._batch.offsets, INT32, "offsets"))
            self.sources = [(name, source) for source in self._batch.sources()]

    def settle(self, others: Iterable[Cloud], arrays: Iterable[tuple[str, Array]] = ()) -> None:
        """Sets `precision` and `points`, which depend on everything in the call."""
        clouds = (*others, self)  # in the caller's order, so that all get one precision
        named = [*arrays, *(source for cloud in clouds for source in cloud.sources)]
        indexed = [cloud._version.precision for cloud in clouds if cloud._version]
        self.precision: Dtype = indexed[0] if indexed else leading_precision(named)
        self._place = place_among(named)
        if self._batch:
            self.points = self._batch.as_input(self.precision, flat=True)
        elif self._version:
            self.points = self._version.reference

    def index(self) -> Version:
        if self._version:
            return self._version
        own = self.points.place if isinstance(self.points, Linked) else None
        place = own if own and own.is_traced else self._place
        return Version.built(self.name, self.points, self.offsets, self.precision, place)

    def require_items_of(self, name: str, offsets: Array | None) -> None:
        own, other = (
            "no batch" if o is None else f"a batch of {len(o) - 1}" for o in (self.offsets, offsets)
        )
        if own != other:
            raise ValueError(f"{self.name} is {own}, but {name} is {other}")
