"""Turns a call on traced arrays into a plan and its operands, for the framework to record."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from . import _core
from ._arrays import INT32, PRECISION_CODES, Array, Dtype, NumpyArray, convert, type_name
from ._call import Linked
from ._holder import Holder
from ._operation import Operation
from ._places import DeviceArray, Plain
from ._plan import NO_PORT, Output, Plan
from ._subject import TRACED_TABLE, Subject, map_nested
from ._traced import Trace, TracedArray
from .frameworks import framework_of


def record(
    trace: Trace,
    operation: Operation,
    inputs: dict[int, Array],
    wanted: int,
    options: tuple[float, ...],
    holder: Holder | None,
    precision: Dtype,
) -> list[Any]:
    """Returns the outputs in order, None where not wanted."""
    subject, ports, operands = _subject(trace, operation, holder) if holder else (None, [], [])
    given: list[TracedArray | None] = [None] * len(operation.inputs)
    for port, value in inputs.items():
        dtype, name = operation.dtype_of(port, precision), operation.arrays[port].name
        given[port] = operand = _operand(trace, value, dtype, name)
        ports.append(port)
        operands.append(operand)

    options = tuple(map(float, options))
    shapes = [None if array is None else array.shape for array in given]
    independent = operation.has_independent_rows(shapes, options, wanted)
    plan = Plan(
        operation.name,
        type_name(precision),
        options,
        subject,
        tuple(ports),
        (),
        independent,
        wanted,
    )
    if holder:
        used = [
            spec.shape for i, spec in enumerate(operation.arrays) if i in inputs or wanted >> i & 1
        ]
        holder.check_sizes(used)
    plan = _with_outputs(trace, plan, operands, given, holder)
    results = trace.record(plan, trace.together([operand.owner for operand in operands]))
    by_port = dict(zip(plan.results, results, strict=True))
    if all(operand.is_constant for operand in operands):  # so these stand for NumPy arrays too
        by_port = {p: TracedArray(trace, r, plan.type_of(p), True) for p, r in by_port.items()}
    return [by_port.get(port) for port in operation.outputs.values()]


def _subject(
    trace: Trace, operation: Operation, holder: Holder
) -> tuple[Subject, list[int], list[TracedArray]]:
    tables: list[TracedArray] = []

    def lifted(value: Any) -> Any:
        if not isinstance(value, TracedArray) and not framework_of(value):
            return value
        tables.append(_operand(trace, value, INT32, "a table"))
        return TRACED_TABLE

    subject = Subject(holder.name, map_nested(holder.recipe(), lifted), holder.needs())
    if trace.captures and holder.handle and not holder.device:
        holder.capture(trace.wait)
        return replace(subject, captured=holder), [], []
    held = {name: port for port, name in operation.held_arrays}
    ports = [held.get(name, NO_PORT) for name in holder.contents] + [NO_PORT] * len(tables)
    contents = [_operand(trace, holder.held(n, None), holder.precision, n) for n in holder.contents]
    subject = replace(subject, content_count=len(contents), table_count=len(tables))
    return subject, ports, contents + tables


def _operand(trace: Trace, value: Array, dtype: Dtype, name: str) -> TracedArray:
    if isinstance(value, Linked):
        return _joined(trace, value, dtype, name)
    if framework_of(value):
        value = trace.view(value, name)  # even one with values, for the sake of its derivative
    return trace.take(convert(value, dtype, name))


def _joined(trace: Trace, linked: Linked, dtype: Dtype, name: str) -> TracedArray:
    """The snapshot, with the tensors themselves in their rows."""
    whole = convert(linked.value(), dtype, name)
    parts: list[Plain] = []
    end = 0
    for rows, source in linked.parts:
        if not framework_of(source):
            continue
        part = _operand(trace, source, dtype, name)
        if rows is ...:
            part = part if linked.lengths is None else trace.blanked(part, linked.lengths)
            return part.reshape(whole.shape)
        if isinstance(rows, int):
            rows, part = slice(rows, rows + 1), part.reshape((1, *part.shape))
        parts += [whole[end : int(rows.start)], part]
        end = int(rows.stop)
    parts = [part for part in (*parts, whole[end:]) if part.shape[0]] if parts else []
    return trace.concatenate(parts) if len(parts) > 1 else trace.take(parts[0] if parts else whole)


def _with_outputs(
    trace: Trace,
    plan: Plan,
    operands: Sequence[TracedArray],
    given: Sequence[TracedArray | None],
    holder: Holder | None,
) -> Plan:
    """Asks the library for the outputs' shapes, which also checks those of the inputs."""
    operation, ports = plan.operation, plan.taped.results
    shapes = _shapes(trace, plan, operands, given, holder)
    rows = plan.row_shape([_example(trace, operand) for operand in operands])
    independent = plan.has_independent_rows and all(shapes[p][: len(rows)] == rows for p in ports)

    # The plan holds for other sizes only along rows, and axes that no output's shape names.
    named = "".join(operation.arrays[port].shape for port in ports)
    for port, operand in zip(plan.ports, operands, strict=True):
        terms = [] if port == NO_PORT else operation.arrays[port].shape.split(",")
        for term, size in zip(reversed(terms), reversed(operand.shape), strict=False):
            if term != "N" and term in named:
                int(size)
        if not independent:
            tuple(map(int, operand.shape))
    outputs = (Output(p, independent, shapes[p][len(rows) * independent :]) for p in ports)
    return replace(plan, outputs=tuple(outputs), has_independent_rows=independent)


def _example(trace: Trace, array: DeviceArray) -> tuple[int, ...]:
    return tuple(map(trace.example_size, array.shape))


def _shapes(
    trace: Trace,
    plan: Plan,
    operands: Sequence[TracedArray],
    given: Sequence[TracedArray | None],
    holder: Holder | None,
) -> list[tuple[int, ...]]:
    def unread(array: TracedArray) -> NumpyArray:
        return np.zeros(_example(trace, array), array.dtype)

    def shapes_on(holder: Holder | None) -> list[tuple[int, ...]]:
        arrays = tuple(None if array is None else unread(array) for array in given)
        precision = PRECISION_CODES[np.dtype(plan.precision)]
        handle = holder and holder.handle
        return _core.shapes(plan.operation.number, handle, precision, plan.options, arrays)

    subject = plan.subject
    if not holder or not subject or (holder.handle and not holder.device):
        return shapes_on(holder)
    contents = [unread(array) for array in operands[: subject.content_count]]
    tables = [unread(array) for array in operands[len(contents) :][: subject.table_count]]
    entry = subject.entry(contents + tables, None)
    with entry.lock:
        return shapes_on(entry.any_holder(subject, contents, tables))
