"""Adapters that give results the kind of array that went in, with its derivatives attached.

An adapter knows nothing of any one operation, and is imported only when one of its arrays appears.
"""

from __future__ import annotations

import contextlib
import importlib
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

if TYPE_CHECKING:
    from .._arrays import Array, Dtype, NumpyArray
    from .._call import Call
    from .._operation import Operation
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


class Layout(NamedTuple):
    shape: tuple[int, ...]
    dtype: Dtype


class Rearranged:
    """The base of an adapter whose arrays are not stored as rows. Reading one copies it, and its
    own shape and indices mean something else."""

    def layout(self, value: Array, name: str) -> Layout:
        """That of `to_plain(value)`, without the copy."""
        raise NotImplementedError

    def take_rows(self, value: Array, rows: slice | list[int] | int) -> Array:
        """`value[rows]`, as NumPy means it."""
        raise NotImplementedError

    def reshape(self, value: Array, shape: tuple[int, ...]) -> Array:
        """Likewise `value.reshape(shape)`."""
        raise NotImplementedError

    def results(
        self, operation: Operation, outputs: Sequence[Any], given: Mapping[int, Array]
    ) -> list[Any]:
        """A call's exported outputs, in the form that suits its inputs; without derivatives."""
        raise NotImplementedError

    def apply(self, call: Call, given: Mapping[int, Array] | None = None) -> list[Any]:
        """Likewise, with them."""
        raise NotImplementedError


_BY_TYPE: dict[type, Framework | None] = {}


def _find(kind: type) -> Framework | None:
    from . import tape

    if kind is tape.Traced:
        return tape.FRAMEWORK
    if "torch" in sys.modules and issubclass(kind, getattr(sys.modules["torch"], "Tensor", ())):
        from . import pytorch

        return pytorch.FRAMEWORK
    if "drjit" in sys.modules and issubclass(kind, getattr(sys.modules["drjit"], "ArrayBase", ())):
        from . import drjit

        return drjit.FRAMEWORK if drjit.is_traced_type(kind) else None
    if (loaded := sys.modules.get("jax")) and issubclass(kind, loaded.Array | loaded.core.Tracer):
        from . import jax

        return jax.FRAMEWORK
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


#: Adapters by their frameworks' modules, until those have been seen.
AWAITED = {"jax": "jax", "torch": "pytorch"}


def load_adapters() -> None:
    """Tells the frameworks that are in use by now about our records and operators."""
    for module in list(AWAITED):
        if sys.modules.get(module) and (adapter := AWAITED.pop(module, None)):
            with contextlib.suppress(Exception):  # a release that we do not serve fails when used
                importlib.import_module(f".{adapter}", __name__)
