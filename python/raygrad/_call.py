"""One call of an operation, on plain arrays: all that a framework needs to differentiate it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from . import _core
from ._arrays import PRECISION_CODES, Array, Dtype, convert_to, export
from ._places import DeviceArray, Place, Plain, Rows
from .frameworks import Framework, framework_of

if TYPE_CHECKING:
    from ._holder import Holder
    from ._operation import Operation

FORWARD, VJP, JVP = range(3)


class Linked(NamedTuple):
    """An input whose value is a snapshot, and whose derivatives go to the tensors in `parts`."""

    value: Callable[[], Plain]
    parts: Sequence[tuple[Rows, Array]]
    framework: Framework | None
    place: Place | None  # of those tensors; the snapshot may be the host's all the same
    lengths: Plain | None = None  # if it is [B, P, D] with NaN past these


class Link(NamedTuple):
    """These rows of the operation's array came from a tensor that tracks derivatives."""

    array: int
    rows: Rows
    source: Array


def _may_change(array: Plain) -> bool:
    if isinstance(array, DeviceArray):
        return array.stream is None
    return array.flags.writeable or not array.flags.owndata


class Call:
    """Lists of outputs have an entry for each of the operation's outputs, or None.

    Results are NumPy arrays, or if `place` is a device, the arrays of its library.
    """

    def __init__(
        self,
        operation: Operation,
        holder: Holder | None,
        place: Place | None,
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
        self._replayed_version = holder.version if holder and operation.replays else 0
        self._holder, self._place = holder, place
        self._precision, self._options, self._arrays = precision, options, arrays
        self._wanted, self._report = wanted, report
        self._first_output = len(operation.inputs)

    def keep_for_derivatives(self, links: list[Link], inputs: dict[int, Array]) -> None:
        """Makes sure that derivatives see the inputs as they are now."""
        self.links = links
        for i, value in inputs.items():
            framework, array = framework_of(value), self._arrays[i]
            if array is None:
                self._arrays[i] = self._place.take(value.value()) if self._place else value.value()
            elif framework and framework.guards(value):
                self.borrowed.append(value)
            elif not isinstance(value, Linked) and _may_change(array):
                self._arrays[i] = array.copy()

    def is_differentiable(self, output: int) -> bool:
        """Whether the output at this place in the list has a derivative."""
        return bool(self.operation.differentiable >> (self._first_output + output) & 1)

    def forward(self) -> list[Any]:
        saved = self.operation.saved if self.links else 0
        results = self._run_forward(self._wanted | saved)
        self._report = self._holder = None
        for i in self.operation.saved_arrays if saved else ():
            # The caller may change what it is given.
            self._arrays[i] = results[i].copy() if self._wanted >> i & 1 else results[i]
        if saved & ~self._wanted:
            results = [
                result if self._wanted >> i & 1 else None for i, result in enumerate(results)
            ]
        outputs = results[self._first_output :]
        return list(map(export, outputs)) if self._place else outputs

    def _run_forward(self, wanted: int) -> list[Any]:
        def launch(holder: Holder | None, place: Place | None, arrays: list[Any]) -> list[Any]:
            handle, version = (holder.handle, holder.version) if holder else (None, 0)
            return self._run(FORWARD, handle, version, place, arrays, (), wanted)

        holder, place = self._holder, self._place
        if holder and holder.split and place:
            results = holder.split.run(
                self.operation, holder, place, self._arrays, self._options, launch
            )
            if results is not None:
                return results
        return launch(holder, place, self._arrays)

    def vjp(self, cotangents: Sequence[Array], needed: Sequence[bool]) -> list[Any]:
        """Takes a list of outputs, and returns a gradient for each link that is needed."""
        derivatives = [None] * self._first_output + [
            None if value is None else self._converted(value, f"the gradient of {name}")
            for name, value in zip(self.operation.outputs, cotangents, strict=True)
        ]
        chosen = [link if need else None for link, need in zip(self.links, needed, strict=True)]
        wanted = sum({1 << link.array for link in chosen if link})
        gradients = self._differentiate(VJP, derivatives, wanted)
        return [
            link and export(gradients[link.array][link.rows].reshape(link.source.shape))
            for link in chosen
        ]

    def jvp(self, tangents: Sequence[Array]) -> list[Any]:
        """Takes a tangent or None for each link, and returns a list of outputs."""
        derivatives: list[Any] = [None] * self._first_output
        for link, value in zip(self.links, tangents, strict=True):
            if value is None:
                continue
            name = f"the tangent of {self.operation.arrays[link.array].name}"
            tangent, shape = self._converted(value, name), self._arrays[link.array].shape
            if link.rows is ...:
                derivatives[link.array] = tangent.reshape(shape)
                continue
            if derivatives[link.array] is None:
                derivatives[link.array] = self._zeros(shape)
            derivatives[link.array][link.rows] = tangent
        wanted = self._wanted & self.operation.differentiable
        return list(
            map(export, self._differentiate(JVP, derivatives, wanted)[self._first_output :])
        )

    def _converted(self, value: Array, name: str) -> Plain:
        return convert_to(self._place, value, self._precision, name)

    def _zeros(self, shape: tuple[int, ...]) -> Plain:
        place, dtype = self._place, self._precision
        return place.filled(shape, dtype, 0) if place else np.zeros(shape, dtype)

    def _differentiate(self, pass_: int, derivatives: list[Any], wanted: int) -> list[Any]:
        handle, version, place = self._handle, self._replayed_version, self._place
        return self._run(pass_, handle, version, place, self._arrays, tuple(derivatives), wanted)

    def _run(
        self,
        pass_: int,
        handle: object,
        version: int,
        place: Place | None,
        arrays: list[Any],
        derivatives: tuple[Any, ...],
        wanted: int,
    ) -> list[Any]:
        results = _core.run(
            self.operation.number,
            pass_,
            handle,
            PRECISION_CODES[self._precision],
            version,
            self._options,
            tuple(arrays),
            derivatives,
            wanted,
            self._report,
            place,
        )
        assert results is not None, "every array has been converted"
        return results
