"""One call of an operation, in NumPy terms: all that a framework needs to differentiate it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from types import EllipsisType
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from . import _core
from ._arrays import PRECISION_CODES, Array, Dtype, NumpyArray, convert
from .frameworks import Framework, framework_of

if TYPE_CHECKING:
    from ._operation import Holder, Operation

FORWARD, VJP, JVP = range(3)

Rows = slice | int | EllipsisType


class Linked(NamedTuple):
    """An input whose value is a snapshot, and whose derivatives go to the tensors in `parts`."""

    value: Callable[[], NumpyArray]
    parts: Sequence[tuple[Rows, Array]]
    framework: Framework | None


class Link(NamedTuple):
    """These rows of the operation's array came from a tensor that tracks derivatives."""

    array: int
    rows: Rows
    source: Array


class Call:
    """Lists of outputs have an entry for each of the operation's outputs, or None."""

    def __init__(
        self,
        operation: Operation,
        holder: Holder | None,
        precision: Dtype,
        options: tuple[float, ...],
        arrays: list[Any],
        wanted: int,
        report: Callable[[float], None] | None,
    ) -> None:
        self.operation = operation
        self.links: list[Link] = []
        #: Tensors whose memory the derivative passes will read.
        self.borrowed: list[Array] = []
        self._handle = holder.handle if holder else None
        self._version = holder.version if holder else 0
        self._precision, self._options, self._arrays = precision, options, arrays
        self._wanted, self._report = wanted, report
        self._first_output = len(operation.inputs)

    def keep_for_derivatives(self, links: list[Link], inputs: dict[int, Array]) -> None:
        """Makes sure that derivatives see the inputs as they are now."""
        self.links = links
        for i, value in inputs.items():
            framework = framework_of(value)
            if isinstance(value, Linked):
                self._arrays[i] = value.value()
            elif framework and framework.guards(value):
                self.borrowed.append(value)
            elif self._arrays[i].flags.writeable or not self._arrays[i].flags.owndata:
                self._arrays[i] = self._arrays[i].copy()

    def is_differentiable(self, output: int) -> bool:
        """Whether the output at this place in the list has a derivative."""
        return bool(self.operation.differentiable >> (self._first_output + output) & 1)

    def forward(self) -> list[Any]:
        saved = self.operation.saved if self.links else 0
        results = self._run(FORWARD, self._version, (), self._wanted | saved)
        self._report = None
        for i, result in enumerate(results):
            if saved >> i & 1:  # the caller may change what it is given
                self._arrays[i] = result.copy() if self._wanted >> i & 1 else result
        return [a if self._wanted >> i & 1 else None for i, a in enumerate(results)][
            self._first_output :
        ]

    def vjp(self, cotangents: Sequence[Array], needed: Sequence[bool]) -> list[Any]:
        """Takes a list of outputs, and returns a gradient for each link that is needed."""
        derivatives = [None] * self._first_output + [
            None if value is None else convert(value, self._precision, f"the gradient of {name}")
            for name, value in zip(self.operation.outputs, cotangents, strict=True)
        ]
        chosen = [link if need else None for link, need in zip(self.links, needed, strict=True)]
        wanted = sum({1 << link.array for link in chosen if link})
        gradients = self._run(VJP, 0, tuple(derivatives), wanted)
        return [
            link and gradients[link.array][link.rows].reshape(link.source.shape) for link in chosen
        ]

    def jvp(self, tangents: Sequence[Array]) -> list[Any]:
        """Takes a tangent or None for each link, and returns a list of outputs."""
        derivatives: list[Any] = [None] * self._first_output
        for link, value in zip(self.links, tangents, strict=True):
            if value is None:
                continue
            name = f"the tangent of {self.operation.arrays[link.array].name}"
            tangent = convert(value, self._precision, name)
            if link.rows is ...:
                derivatives[link.array] = tangent.reshape(self._arrays[link.array].shape)
                continue
            if derivatives[link.array] is None:
                derivatives[link.array] = np.zeros_like(self._arrays[link.array])
            derivatives[link.array][link.rows] = tangent
        wanted = self._wanted & self.operation.differentiable
        return self._run(JVP, 0, tuple(derivatives), wanted)[self._first_output :]

    def _run(
        self, pass_: int, version: int, derivatives: tuple[Any, ...], wanted: int
    ) -> list[Any]:
        results = _core.run(
            self.operation.number,
            pass_,
            self._handle,
            PRECISION_CODES[self._precision],
            version,
            self._options,
            tuple(self._arrays),
            derivatives,
            wanted,
            self._report,
        )
        assert results is not None, "every array has been converted"
        return results
