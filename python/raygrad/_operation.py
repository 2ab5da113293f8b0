"""Calls any operation of the C table with any kind of array."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence, Sized
from itertools import count
from typing import Any, NamedTuple, TypeVar, overload

from . import _core
from ._arrays import (
    BOOL,
    INT32,
    PRECISION_CODES,
    Array,
    Dtype,
    convert_to,
    export,
    leading_precision,
    place_of,
    precision_of,
)
from ._call import FORWARD, Call, Link, Linked
from ._complex import as_complex, as_pairs
from ._holder import Holder
from ._places import Place, common_place, on_device
from ._traced import Trace
from .frameworks import Framework, Rearranged, common_framework, framework_of
from .streaming import Controls
from .streaming.run import Query, run

# As in raygrad/operation.h.
_OUTPUT, _DIFFERENTIABLE, _SAVED, _HELD, _COMPLEX, _REPLAYED = 1, 4, 8, 16, 256, 512
_ELEMENTS = (None, INT32, BOOL)
_PLAIN_NUMBERS = frozenset((int, float, bool))


Result = TypeVar("Result")


class ArraySpec(NamedTuple):
    name: str
    shape: str
    flags: int
    element: int


class Operation:
    """An entry of the table. Arrays go by their position in it, inputs first."""

    def __init__(
        self,
        number: int,
        name: str,
        arrays: Sequence[ArraySpec],
        options: Sequence[str],
    ) -> None:
        self.number, self.name, self.arrays, self.options = number, name, arrays, options
        self.outputs = {a.name: i for i, a in enumerate(arrays) if a.flags & _OUTPUT}
        self.inputs = arrays[: len(arrays) - len(self.outputs)]
        self.differentiable = self._flagged(_DIFFERENTIABLE)
        self.saved = self._flagged(_SAVED)
        #: Whether derivatives search the object again, which must then be as it was.
        self.replays = bool(self._flagged(_REPLAYED))
        self.saved_arrays = [i for i, array in enumerate(arrays) if array.flags & _SAVED]
        self.held_arrays = [(i, a.name) for i, a in enumerate(arrays) if a.flags & _HELD]
        #: Places in a list of outputs.
        self.discrete_outputs = [
            k for k, i in enumerate(self.outputs.values()) if not self.differentiable >> i & 1
        ]
        self.complex_arrays = [i for i, array in enumerate(arrays) if array.flags & _COMPLEX]
        self.every_output = self._flagged(_OUTPUT)
        self.with_rows = sum(1 << i for i, a in enumerate(arrays) if a.shape.startswith("N"))

    def _flagged(self, flag: int) -> int:
        return sum(1 << i for i, array in enumerate(self.arrays) if array.flags & flag)

    def mask(self, *outputs: str) -> int:
        """The `wanted` bits of these outputs."""
        return sum(1 << self.outputs[name] for name in outputs)

    def has_independent_rows(
        self, shapes: Sequence[Sized | None], options: Sequence[float], wanted: int = 0
    ) -> bool:
        """Whether rows can be split among calls, or joined into one, and keep their bits.

        `shapes` has those of the inputs, of which only the lengths matter. An output without rows
        is a flag that any row can raise, so the answer is no if it is wanted; 0 wants all.
        """
        ranks = [None if shape is None else len(shape) for shape in shapes[: len(self.inputs)]]
        ranks += [None] * (len(self.inputs) - len(ranks))
        wanted = wanted or self.every_output
        ranks += [0 if wanted >> i & 1 else None for i in range(len(ranks), len(self.arrays))]
        return _core.has_independent_rows(self.number, tuple(ranks), tuple(options))

    @overload
    def __call__(
        self,
        inputs: tuple[Array, ...],
        wanted: int = 0,
        options: tuple[float, ...] = (),
        holder: Holder | None = None,
        precision: Dtype | None = None,
        controls: Controls | None = None,
    ) -> list[Any]: ...

    @overload
    def __call__(
        self,
        inputs: tuple[Array, ...],
        wanted: int,
        options: tuple[float, ...],
        holder: Holder | None,
        precision: Dtype | None,
        controls: Controls | None,
        make: Callable[..., Result],
    ) -> Result: ...

    def __call__(
        self,
        inputs: tuple[Array, ...],
        wanted: int = 0,
        options: tuple[float, ...] = (),
        holder: Holder | None = None,
        precision: Dtype | None = None,
        controls: Controls | None = None,
        make: Callable[..., Any] | None = None,
    ) -> Any:
        """Returns the outputs in order, None where not wanted; 0 wants all.

        With `make`, it returns `make(*outputs)`: the query's result, which is what `out` and
        `on_chunk` deal in. That must be a dataclass or a tuple of the outputs, or one of them.
        """
        wanted = wanted or self.every_output
        if options and not _PLAIN_NUMBERS.issuperset(map(type, options)):
            options = self._numbers(options)
        if controls:
            return run(Query(self, inputs, wanted, options, holder, precision, make), controls)
        results = None
        if not (holder and (holder.framework or holder.device or not holder.handle)):
            results = _core.run(
                self.number,
                FORWARD,
                holder.handle if holder else None,
                PRECISION_CODES[precision],
                holder.version if holder else 0,
                options,
                inputs,
                (),
                wanted,
                None,
                None,
            )
        if results is None:
            outputs = self.convert_and_run(inputs, wanted, options, holder, precision, None)
        elif make is first_output:  # to save a call
            return results[len(self.inputs)]
        else:
            outputs = results[len(self.inputs) :]
        return make(*outputs) if make else outputs

    def presented(self, outputs: list[Any]) -> list[Any]:
        """A list of outputs, with pairs as complex numbers."""
        for i in self.complex_arrays:
            if (k := i - len(self.inputs)) >= 0 and outputs[k] is not None:
                outputs[k] = as_complex(outputs[k])
        return outputs

    def dtype_of(self, array: int, precision: Dtype) -> Dtype:
        return _ELEMENTS[self.arrays[array].element] or precision

    def _numbers(self, options: Sequence[Any]) -> tuple[float, ...]:
        for name, value in zip(self.options, options, strict=True):
            if not hasattr(value, "__float__") or getattr(value, "shape", ()) != ():
                raise TypeError(f"{name} must be a number, not {type(value).__name__}")
            place = place_of(value, name)
            if isinstance(place, Trace) and not place.is_known(value):
                place.require_waiting(f"the option {name}")
        return tuple(map(float, options))

    def convert_and_run(
        self,
        inputs: tuple[Array, ...],
        wanted: int,
        options: tuple[float, ...],
        holder: Holder | None,
        precision: Dtype | None,
        report: Callable[[float], None] | None,
    ) -> list[Any]:
        given = {i: value for i, value in enumerate(inputs) if value is not None}
        framework, place, holder, precision = self.settle(given, holder, precision)
        if isinstance(place, Trace):
            from ._recording import record

            return record(place, self, given, wanted, options, holder, precision)
        arrays: list[Any] = [None] * len(self.arrays)
        for i, value in given.items():
            spec = self.arrays[i]
            plain = value.value() if isinstance(value, Linked) else value
            arrays[i] = convert_to(place, plain, _ELEMENTS[spec.element] or precision, spec.name)
        call = Call(self, holder, place, precision, options, arrays, wanted, report)
        if framework is None:
            return call.forward()

        links = self.links(given, wanted, holder, place, framework)
        if not links and isinstance(framework, Rearranged):
            return framework.results(self, call.forward(), given)
        if not links:
            return call.forward() if place else [export(a, framework) for a in call.forward()]
        if (
            len(links) > 1
            and not framework.converts_precision
            and len({getattr(link.source, "dtype", link.array) for link in links}) > 1
            and len({precision_of(link.source, "") for link in links}) > 1
        ):
            names = ", ".join(
                f"{self.arrays[link.array].name} is {precision_of(link.source, '')}"
                for link in links
            )
            raise TypeError(f"inputs with derivatives must have one precision, but {names}")
        call.keep_for_derivatives(links, given)
        if isinstance(framework, Rearranged):
            return framework.apply(call, given)
        return framework.apply(call)

    def settle(
        self, given: dict[int, Array], holder: Holder | None, precision: Dtype | None
    ) -> tuple[Framework | None, Place | None, Holder | None, Dtype]:
        """A call's framework, its device's place, the replica there, and its precision."""
        framework = common_framework(
            [holder.framework if holder else None]
            + [v.framework if isinstance(v, Linked) else framework_of(v) for v in given.values()]
        )
        place = self._place_for(given, holder)
        if holder and place and place.device != holder.device and not place.is_traced:
            holder = holder.on(place)
        place = on_device(place)
        precision = (holder.precision if holder else precision) or leading_precision(
            (self.arrays[i].name, value.value() if isinstance(value, Linked) else value)
            for i, value in given.items()
            if not self.arrays[i].element
        )
        return framework, place, holder, precision

    def _place_for(self, given: dict[int, Array], holder: Holder | None) -> Place | None:
        places = [(holder.name, holder.place)] if holder else []
        for i, value in given.items():
            name = self.arrays[i].name
            places.append(
                (name, value.place if isinstance(value, Linked) else place_of(value, name))
            )
        return common_place(places) or (
            Place.of(holder.device) if holder and holder.device else None
        )

    def links(
        self,
        given: dict[int, Array],
        wanted: int,
        holder: Holder | None,
        place: Place | None,
        framework: Framework | None,
    ) -> list[Link]:
        """The tensors that the results' derivatives go to. Adds the holder's arrays to `given`."""
        if not framework or not wanted & self.differentiable:
            return []
        if holder:
            for i, name in self.held_arrays:
                given[i] = holder.held(name, place)
        return [
            Link(i, rows, source)
            for i, value in given.items()
            if self.differentiable >> i & 1
            for rows, source in (value.parts if isinstance(value, Linked) else [(..., value)])
            if framework_of(source) and framework.tracks(source)
        ]


class ComplexOperation(Operation):
    """Takes and gives complex types. All that lies below it sees pairs."""

    def __call__(
        self,
        inputs: tuple[Array, ...],
        wanted: int = 0,
        options: tuple[float, ...] = (),
        holder: Holder | None = None,
        precision: Dtype | None = None,
        controls: Controls | None = None,
        make: Callable[..., Any] | None = None,
    ) -> Any:
        for i in self.complex_arrays:
            if i < len(inputs) and inputs[i] is not None:
                inputs = (*inputs[:i], as_pairs(inputs[i], self.arrays[i].name), *inputs[i + 1 :])
        call = super().__call__
        if controls:  # a Query presents its own results
            return call(inputs, wanted, options, holder, precision, controls, make or all_outputs)
        outputs = self.presented(call(inputs, wanted, options, holder, precision))
        return make(*outputs) if make else outputs


def first_output(*outputs: Array) -> Array:
    return outputs[0]


def all_outputs(*outputs: Array) -> tuple[Array, ...]:
    return outputs


def _read_table() -> Iterator[Operation]:
    for number in count():
        entry = _core.describe(number)
        if entry is None:
            return
        name, arrays, options = entry
        specs = [ArraySpec(*array) for array in arrays]
        kind = ComplexOperation if any(spec.flags & _COMPLEX for spec in specs) else Operation
        yield kind(number, name, specs, options)


OPERATIONS = {operation.name: operation for operation in _read_table()}
