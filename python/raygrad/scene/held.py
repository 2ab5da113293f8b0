"""Arrays that a scene keeps: a snapshot for computing with, and the tensor it follows, if any."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from .._arrays import (
    Array,
    Dtype,
    are_equal,
    as_plain,
    convert,
    export,
    frozen_copy,
    host_copy,
    place_of,
)
from .._call import Linked
from .._operation import OPERATIONS
from .._places import DeviceArray, Plain
from .._traced import stand_in
from ..frameworks import framework_of


class Held:
    """`value` is replaced, never changed, so calls made earlier can keep the old one."""

    __slots__ = ("framework", "is_traced", "name", "on_host", "place", "source", "stamp", "value")

    def __init__(
        self,
        source: Array,
        precision: Dtype,
        name: str,
        *,
        frozen: bool = False,
        on_host: bool = False,
    ) -> None:
        """`frozen` says that a plain source can never change, and so needs no copy. The snapshot
        is where the source is, unless it must be `on_host`."""
        self.name, self.framework, self.on_host = name, framework_of(source), on_host
        place = place_of(source, name)
        self.is_traced = bool(place and place.is_traced)
        self.place = place if self.framework or self.is_traced or not on_host else None
        self.stamp = self.framework and self.framework.stamp(source)
        needs_no_copy = (
            frozen and not self.framework and isinstance(source, np.ndarray | DeviceArray)
        )
        fetches = on_host and not self.is_traced
        take = convert if needs_no_copy else host_copy if fetches else frozen_copy
        self.value: Plain = take(source, precision, name)
        self.source = source if self.framework else None

    def may_have_changed(self) -> bool:
        return self.framework is not None and self.framework.stamp(self.source) != self.stamp

    def reread(self, precision: Dtype) -> Held:
        """The present contents; `self` if they are the same."""
        if self.framework is None:
            same = self.value.dtype == precision
            return self if same else Held(self.value, precision, self.name, on_host=self.on_host)
        fresh = Held(self.source, precision, self.name, on_host=self.on_host)
        if self.is_traced and fresh.is_traced and fresh.value.dtype == self.value.dtype:
            self.value = fresh.value  # which nothing has been built from
        elif fresh.place is not self.place or not are_equal(fresh.value, self.value):
            return fresh
        self.stamp = fresh.stamp
        return self

    def given(self) -> Array:
        """What another Held can be made from."""
        return export(self.value) if self.source is None else self.source

    def with_stand_in(self, value: Any = 0) -> Held:
        if not self.is_traced:
            return self
        return Held(stand_in(self.value, value), self.value.dtype, self.name, frozen=True)

    def linked(self) -> Linked:
        return Linked(lambda: self.value, [(..., self.source)], self.framework, self.place)


def _compose(left: Array, right: Array, precision: Dtype) -> Array:
    return OPERATIONS["compose_transforms"]((left, right), precision=precision)[0]


class Transform(NamedTuple):
    """A shape's transform: the product of all these factors, in order."""

    left: tuple[Held, ...] = ()
    to_world: tuple[Held, ...] = ()
    right: tuple[Held, ...] = ()

    def factors(self) -> tuple[Held, ...]:
        return self.left + self.to_world + self.right

    def value(self, precision: Dtype) -> Plain:
        values: list[Array] = [f.value for f in self.factors()] or [np.eye(4, dtype=precision)]
        return as_plain(reduce(lambda a, b: _compose(a, b, precision), values), "transform")

    def tracked(self, precision: Dtype) -> Array | None:
        """The product as a tensor that derivatives flow through, if any factor has them."""
        factors = self.factors()
        if not any(f.framework and f.framework.tracks(f.source) for f in factors):
            return None
        if len(factors) == 1:
            return factors[0].source
        return reduce(lambda a, b: _compose(a, b, precision), [f.linked() for f in factors])


def merged(factors: Sequence[Held]) -> tuple[Held, ...]:
    """Multiplies neighboring constants out, so that appending for ever takes no more room."""
    result: list[Held] = []
    for factor in factors:
        if result and not any(f.framework or f.is_traced for f in (result[-1], factor)):
            precision = factor.value.dtype
            product = _compose(result.pop().value, factor.value, precision)
            factor = Held(product, precision, factor.name, frozen=True, on_host=True)
        result.append(factor)
    return tuple(result)
