"""Adapters that give results the kind of array that went in, with its derivatives attached.

An adapter knows nothing of any one operation, and is imported only when one of its arrays appears.
"""

from __future__ import annotations

import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Protocol

if TYPE_CHECKING:
    from .._arrays import Array, NumpyArray
    from .._call import Call
    from .._places import Place, Plain


class Framework(Protocol):
    name: str
    converts_precision: bool  # or else derivatives of two precisions in one call are an error

    def place_of(self, value: Array, name: str) -> Place | None:
        """Where the value's memory is. Fails for a device that we do not serve."""

    def to_plain(self, value: Array, name: str) -> Plain:
        """A view of the value's memory."""

    def from_numpy(self, array: NumpyArray) -> Array:
        """The reverse for the CPU, without derivatives."""

    def tracks(self, value: Array) -> bool:
        """Whether derivatives by the value may be asked for."""

    def guards(self, value: Array) -> bool:
        """Whether a change to the value before the backward pass would be caught."""

    def stamp(self, value: Array) -> object:
        """Something that compares unequal once the value may have changed."""

    def apply(self, call: Call) -> list[Any]:
        """Runs the call and records it for differentiation."""


_BY_TYPE: dict[type, Framework | None] = {}


def _find(kind: type) -> Framework | None:
    from . import tape

    if kind is tape.Traced:
        return tape.FRAMEWORK
    if "torch" in sys.modules and issubclass(kind, getattr(sys.modules["torch"], "Tensor", ())):
        from . import pytorch

        return pytorch.FRAMEWORK
    return None


def framework_of(value: object) -> Framework | None:
    """None for constants: NumPy arrays, lists and numbers."""
    kind = type(value)
    if kind not in _BY_TYPE:
        _BY_TYPE[kind] = _find(kind)
    return _BY_TYPE[kind]


def common_framework(frameworks: Iterable[Framework | None]) -> Framework | None:
    """The one framework among these, if any."""
    found = {framework.name: framework for framework in frameworks if framework}
    if len(found) > 1:
        raise TypeError(f"one call cannot mix arrays of {' and '.join(sorted(found))}")
    return next(iter(found.values()), None)
