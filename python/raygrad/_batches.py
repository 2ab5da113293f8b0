"""Packs a batch of point sets, given in any of its forms, into rows and offsets."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ._arrays import (
    INT32,
    Array,
    Dtype,
    as_plain,
    concatenate,
    convert,
    frozen_copy,
    place_among,
)
from ._call import Linked
from ._constants import array_of, table_of
from ._places import DeviceArray, Place, Plain, Rows, is_frozen
from ._traced import TracedArray, stand_in
from .frameworks import common_framework, framework_of


def items_of(value: Array) -> list[Array] | None:
    """The items of a list of point arrays; None for one array, or for nested lists of numbers."""
    is_list = isinstance(value, list | tuple) and any(
        len(getattr(v, "shape", ())) == 2 for v in value
    )
    return list(value) if is_list else None


def _padded(points: Plain, lengths: Plain) -> Plain:
    for array in (points, lengths):
        if isinstance(array, TracedArray):
            return array.place.blanked(points, lengths)
    assert isinstance(lengths, np.ndarray)
    packed = points.copy()
    if isinstance(packed, DeviceArray):
        nothing = packed.place.filled(packed.shape[1:], packed.dtype, np.nan)
        for item, length in enumerate(lengths.tolist()):
            packed[item][length:] = nothing[length:]
    else:
        packed[np.arange(packed.shape[1]) >= lengths[:, None]] = np.nan
        packed.flags.writeable = False
    return packed


class Batch(NamedTuple):
    name: str
    parts: list[tuple[Rows, Array]]  # the caller's arrays, and their rows once packed
    offsets: Plain | None  # None if it is no batch
    lengths: Plain | None = None  # of the items of [B, P, D]

    @classmethod
    def of(
        cls,
        name: str,
        value: Array,
        offsets: Array | None,
        lengths: Array | None,
        *,
        stacked: bool,
        prefix: str = "",
    ) -> Batch:
        """`stacked` says that three dimensions mean [B, P, D]; `prefix` starts option names."""
        items = items_of(value)
        if items is not None:
            if offsets is not None or lengths is not None:
                raise ValueError(
                    f"{name} is a list, so it takes no {prefix}offsets or {prefix}lengths"
                )
            shapes = [as_plain(item, name).shape for item in items]
            if any(len(shape) != 2 or shape[1] != shapes[0][-1] for shape in shapes):
                raise ValueError(f"the items of {name} must be [P, D] with one D, not {shapes}")
            ends = np.cumsum([0] + [shape[0] for shape in shapes])
            parts: list[tuple[Rows, Array]] = [
                (slice(*ends[i : i + 2]), v) for i, v in enumerate(items)
            ]
            return cls(name, parts, convert(ends, INT32, name))
        shape = as_plain(value, name).shape
        if offsets is not None or len(shape) != 3 or not (stacked or lengths is not None):
            if lengths is not None:
                raise ValueError(
                    f"{prefix}lengths needs {name} as [B, P, D], without {prefix}offsets"
                )
            return cls(
                name,
                [(..., value)],
                offsets if offsets is None else frozen_copy(offsets, INT32, f"{prefix}offsets"),
            )
        if lengths is not None:
            lengths = as_plain(array_of(table_of(lengths, INT32, f"{prefix}lengths")), "")
            known = np.asarray(stand_in(lengths))
            if known.shape != shape[:1] or ((known < 0) | (known > shape[1])).any():
                raise ValueError(f"{prefix}lengths must be {shape[0]} numbers from 0 to {shape[1]}")
        return cls(
            name, [(..., value)], convert(np.arange(shape[0] + 1) * shape[1], INT32, name), lengths
        )

    def sources(self) -> list[Array]:
        return [source for _, source in self.parts]

    def place(self) -> Place | None:
        return place_among((self.name, array) for array in (*self.sources(), self.lengths))

    def with_points(self, value: Array) -> Batch:
        """The same batch with other values."""
        sources = items_of(value) or [value]
        old, new = (
            [as_plain(v, self.name).shape for v in side] for side in (self.sources(), sources)
        )
        if new != old:
            before, after = (", ".join(map(str, side)) for side in (old, new))
            raise ValueError(f"{self.name} must keep the shape {before}, not {after}")
        return self._replace(
            parts=[(rows, v) for (rows, _), v in zip(self.parts, sources, strict=True)]
        )

    def frozen(self, precision: Dtype) -> Batch:
        """With read-only copies of the arrays that are not tensors."""
        parts = [
            (rows, v if framework_of(v) else frozen_copy(v, precision, self.name))
            for rows, v in self.parts
        ]
        return self._replace(parts=parts)

    def snapshot(self, precision: Dtype, *, flat: bool) -> Linked:
        """All rows, as they are now. Padding is NaN, which matches nothing and gets no gradient."""
        framework, place = common_framework(map(framework_of, self.sources())), self.place()
        arrays = [convert(source, precision, self.name) for source in self.sources()]
        packed = arrays[0]
        if self.lengths is not None:
            packed = _padded(packed, self.lengths)
        elif len(arrays) > 1:
            packed = concatenate(arrays, self.name)
        elif not is_frozen(packed):
            packed = frozen_copy(packed, precision, self.name)
        if flat and packed.ndim == 3:
            packed = packed.reshape((packed.shape[0] * packed.shape[1], packed.shape[2]))
        return Linked(lambda: packed, self.parts, framework, place, self.lengths)

    def as_input(self, precision: Dtype, *, flat: bool) -> Array:
        """The caller's own array where that will do."""
        rows, source = self.parts[0]
        whole = rows is ... and self.lengths is None
        if whole and not (flat and as_plain(source, self.name).ndim == 3):
            return source
        return self.snapshot(precision, flat=flat)
