"""One pass of an operation as a pure function of a list of arrays: what a framework records."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from . import _core
from ._arrays import INT32, PRECISION_CODES, Dtype, convert, convert_to
from ._call import FORWARD, JVP, VJP
from ._holder import Holder
from ._operation import OPERATIONS, Operation
from ._places import Place, Plain
from ._subject import Subject

Shape = tuple[Any, ...]  # its sizes may be symbolic

#: The port of an operand that only the subject reads.
NO_PORT = -1


class Output(NamedTuple):
    port: int
    has_rows: bool  # and so begins with the shape of the call's rows
    shape: tuple[int, ...]  # the rest


@dataclass(frozen=True, repr=False)
class Plan:
    """Ports are positions among the operation's arrays. The operands are an array for each of
    `ports`, and then a derivative for each of `seeds`. There is a result for each `wanted` bit."""

    name: str
    precision: str
    options: tuple[float, ...]
    subject: Subject | None
    ports: tuple[int, ...]
    outputs: tuple[Output, ...]  # all that any pass may need
    has_independent_rows: bool
    wanted: int
    pass_: int = FORWARD
    seeds: tuple[int, ...] = ()

    def __repr__(self) -> str:
        return self.name + ("", "_vjp", "_jvp")[self.pass_]

    @cached_property
    def operation(self) -> Operation:
        return OPERATIONS[self.name]

    @cached_property
    def results(self) -> tuple[int, ...]:
        return tuple(i for i in range(len(self.operation.arrays)) if self.wanted >> i & 1)

    @cached_property
    def operand_types(self) -> list[Dtype]:
        tables = range(0)
        if subject := self.subject:
            tables = range(subject.content_count, subject.content_count + subject.table_count)
        ports = enumerate(self.ports + self.seeds)
        return [INT32 if i in tables else self.type_of(port) for i, port in ports]

    def type_of(self, port: int) -> Dtype:
        precision = np.dtype(self.precision)
        return precision if port == NO_PORT else self.operation.dtype_of(port, precision)

    def is_differentiable(self, port: int) -> bool:
        return port != NO_PORT and bool(self.operation.differentiable >> port & 1)

    # Shapes

    def _has_rows(self, port: int) -> bool:
        return port != NO_PORT and bool(self.operation.with_rows >> port & 1)

    def _parted(self, port: int, shape: Shape) -> tuple[Shape, Shape]:
        """The shapes of the rows, and of one row."""
        count = max(len(shape) - self.operation.arrays[port].shape.count(","), 0)
        return shape[:count], shape[count:]

    def row_shape(self, shapes: Sequence[Shape]) -> Shape:
        """A single row serves all, so it counts only if there is nothing else."""
        pairs = zip(self.ports, shapes, strict=False)
        given = [self._parted(port, shape)[0] for port, shape in pairs if self._has_rows(port)]
        return max(given, key=lambda rows: (not _is_single(rows), len(rows)), default=())

    def result_shapes(self, shapes: Sequence[Shape]) -> list[Shape]:
        if self.pass_ == VJP:
            return [shapes[self.ports.index(port)] for port in self.results]
        rows, outputs = self.row_shape(shapes), (o for o in self.outputs if o.port in self.results)
        return [(*rows, *o.shape) if o.has_rows else o.shape for o in outputs]

    # Derivatives

    def check_differentiable(self) -> None:
        if self.pass_ != FORWARD:
            raise NotImplementedError("raygrad has first derivatives only")

    @cached_property
    def taped(self) -> Plan:
        """The forward plan whose results include what derivative passes need back."""
        return replace(self, wanted=self.wanted | self.operation.saved)

    def saved_among(self, results: Sequence[Any]) -> list[Any]:
        saved = self.operation.saved
        return [r for port, r in zip(self.results, results, strict=True) if saved >> port & 1]

    def derivative(self, pass_: int, seeds: Sequence[int], wanted: Sequence[int]) -> Plan:
        """Its operands are those of the forward plan, its saved results, and then the seeds."""
        saved = (port for port in self.taped.results if self.operation.saved >> port & 1)
        ports = (*self.ports, *saved) if self.pass_ == FORWARD else self.ports
        mask = sum(1 << port for port in wanted)
        return replace(self, pass_=pass_, ports=ports, seeds=tuple(seeds), wanted=mask)

    def differentiate(
        self,
        pass_: int,
        operands: Sequence[Any],
        saved: Sequence[Any],
        seeds: Sequence[Any],
        needed: Sequence[bool],
        run: Callable[[Plan, list[Any]], Sequence[Any]],
    ) -> list[Any]:
        """From derivatives of this plan's results to those of its operands, or for a JVP the other
        way. None is zero."""
        self.check_differentiable()
        sides = (self.results, self.ports) if pass_ == VJP else (self.ports, self.results)
        pairs = zip(sides[0], seeds, strict=True)
        given = {port: v for port, v in pairs if v is not None and self.is_differentiable(port)}
        asked = zip(sides[1], needed, strict=True)
        wanted = sorted(port for port, need in asked if need and self.is_differentiable(port))
        found = {}
        if given and wanted:
            plan = self.derivative(pass_, list(given), wanted)
            found = dict(zip(wanted, run(plan, [*operands, *saved, *given.values()]), strict=True))
        return [found.get(port) for port in sides[1]]

    def transposed(self, seeds: Sequence[int], wanted: Sequence[int]) -> Plan:
        return self.derivative(VJP if self.pass_ == JVP else JVP, seeds, wanted)

    # Batches

    def run_as_rows(
        self,
        operands: Sequence[Any],
        mapped: Sequence[bool],
        size: Any,
        broadcast: Callable[[Any, Shape], Any],
        run: Callable[[list[Any]], Sequence[Any]],
    ) -> list[Any] | None:
        """`size` calls as one with more rows, or None if that would not give the same results.

        Operands that are `mapped` have one array for each call, along their first axis.
        """
        ports = self.ports + self.seeds
        varied = [port for port, is_mapped in zip(ports, mapped, strict=True) if is_mapped]
        if not self.has_independent_rows or not all(map(self._has_rows, [*varied, *self.results])):
            return None
        shapes = [tuple(v.shape[m:]) for v, m in zip(operands, mapped, strict=True)]
        rows, result_shapes = self.row_shape(shapes), self.result_shapes(shapes)
        summed = self.results if self.pass_ == VJP else ()
        in_full = {*summed, *self.seeds, *self.operation.outputs.values()}
        joined = list(operands)
        for i, port in enumerate(ports):
            if not self._has_rows(port):
                continue
            own, row = self._parted(port, shapes[i])
            if port in summed and _is_single(own) and not _is_single(rows):
                return None  # each call sums its own rows
            if _is_single(own) and not mapped[i] and port not in in_full:
                joined[i] = operands[i].reshape(row)
            else:
                each = operands[i].reshape((size if mapped[i] else 1, math.prod(own), *row))
                count = math.prod(rows)
                joined[i] = broadcast(each, (size, count, *row)).reshape((size * count, *row))
        pairs = zip(run(joined), result_shapes, strict=True)
        return [result.reshape((size, *shape)) for result, shape in pairs]

    # Running

    def converted(self, operands: Sequence[Any], place: Place | None) -> list[Plain]:
        pairs = zip(operands, self.operand_types, strict=True)
        return [convert_to(place, array, dtype, "an operand") for array, dtype in pairs]

    def run(
        self, operands: Sequence[Plain], place: Place | None, out: Sequence[Plain] | None = None
    ) -> list[Plain]:
        """On converted operands."""
        subject = self.subject
        if subject is None:
            return self._run_on(None, operands, place, out)
        count = subject.content_count
        contents, tables = operands[:count], operands[count : count + subject.table_count]
        if holder := subject.captured:
            if self.pass_ == FORWARD and holder.is_stale():
                raise ValueError(
                    f"{holder.name} has changed since this function was compiled; pass it as an "
                    "argument, instead of referring to it from outside"
                )
            if not place and (not self._searches or holder.is_intact()):
                return self._run_on(holder, operands, place, out)
            contents = [convert_to(place, a, a.dtype, "") for a in holder.snapshots()]
        entry = subject.entry([*contents, *tables], place)
        with entry.lock:
            return self._run_on(entry.holder(subject, contents, tables), operands, place, out)

    @cached_property
    def _searches(self) -> bool:
        return self.pass_ == FORWARD or self.operation.replays

    @cached_property
    def _positions(self) -> tuple[list[int], list[int], list[int]]:
        """For each port, that of its array, of its seed and of its result, or else -1."""
        every = range(len(self.operation.arrays))
        unread = dict(self.operation.held_arrays) if self.pass_ == FORWARD else {}
        arrays = {port: i for i, port in enumerate(self.ports) if port not in unread}
        seeds = {port: i for i, port in enumerate(self.seeds, len(self.ports))}
        results = {port: i for i, port in enumerate(self.results)}
        return (
            [arrays.get(port, -1) for port in every],
            [seeds.get(port, -1) for port in every] if seeds else [],
            [results.get(port, -1) for port in every],
        )

    def _run_on(
        self,
        holder: Holder | None,
        operands: Sequence[Plain],
        place: Place | None,
        out: Sequence[Plain] | None,
    ) -> list[Plain]:
        operation, (array_at, seed_at, result_at) = self.operation, self._positions
        given, targets = [*operands, None], [*(out or ()), None]
        arrays = [given[i] for i in array_at]
        if holder and self.pass_ != FORWARD and self.subject and self.subject.captured:
            for port, name in operation.held_arrays:
                arrays[port] = convert(holder.held(name, place).value(), holder.precision, name)
        results = _core.run(
            operation.number,
            self.pass_,
            holder and holder.handle,
            self._precision_code,
            holder.version if holder and self._searches else 0,
            self.options,
            tuple(arrays),
            tuple([given[i] for i in seed_at]),
            self.wanted,
            None,
            place,
            tuple([targets[i] for i in result_at]) if out else None,
        )
        assert results is not None, "every array has been converted"
        return [results[port] for port in self.results]

    @cached_property
    def _precision_code(self) -> int:
        return PRECISION_CODES[np.dtype(self.precision)]


def _is_single(rows: Shape) -> bool:
    return all(size == 1 for size in rows)
