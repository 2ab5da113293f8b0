"""Dr.Jit: reverse and forward mode, on its LLVM and CUDA back ends."""

from __future__ import annotations

import math
from collections.abc import Mapping
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np

from .._arrays import Array, Dtype, NumpyArray
from .._call import Call, Link
from .._places import HOST, Place, Plain
from . import Layout, Rearranged, drjit_place, framework_of
from .drjit_arrays import (
    ROW_TYPES,
    TENSOR,
    Kind,
    columns_of_numpy,
    dr,
    family_of,
    kind_of,
    nested,
    type_named,
)

if TYPE_CHECKING:
    from .._operation import Operation

_SYMBOLIC, _FREEZING = dr.JitFlag.SymbolicScope, dr.JitFlag.FreezingScope
_LITERAL = dr.VarState.Literal


def is_traced_type(type_: type) -> bool:
    """Those of `drjit.scalar` are constants, like NumPy's."""
    return bool(dr.is_jit_v(type_))


def _require_evaluation() -> None:
    """Dr.Jit would record the results as constants, and replay those."""
    if dr.flag(_FREEZING):
        raise RuntimeError(
            "raygrad cannot run inside a function under dr.freeze; call it outside, and pass its "
            "results in"
        )
    if dr.flag(_SYMBOLIC):
        raise RuntimeError(
            "raygrad cannot run inside a symbolic loop, conditional or call of Dr.Jit; use "
            "mode='evaluated', or call it outside"
        )


@cache
def _typed_rows(operation: Operation) -> list[tuple[int, ...] | None]:
    """For each output, the shape of a row if the table fixes it and Dr.Jit has a type for it."""
    shapes = [spec.shape.split(",")[1:] for spec in operation.arrays[len(operation.inputs) :]]
    rows = [tuple(map(int, s)) if all(map(str.isdigit, s)) else None for s in shapes]
    return [row if row in ROW_TYPES else None for row in rows]


def _plain(value: Any, shape: tuple[int, ...], name: str) -> Plain:
    place = drjit_place.place_of(value, name)
    if place is HOST:
        return kind_of(type(value)).to_numpy(value, shape)
    return drjit_place.view(place, value, shape)


def _arranged(rows: Any, type_: Any, row: tuple[int, ...]) -> Any:
    """A call's result, which is NumPy's or on a device a tensor, as an array of this type."""
    kind, on_host = kind_of(type_), isinstance(rows, np.ndarray)
    if not kind.depth:
        flat = kind.flat(rows.reshape(-1) if on_host else rows.array)
        return type_(flat, rows.shape) if kind.is_tensor else flat
    split = columns_of_numpy if on_host else drjit_place.columns_of_tensor
    return nested(type_, split(kind.flat, rows, math.prod(row)), row)


def _result(rows: Any, row: tuple[int, ...] | None, family: str) -> Any:
    """`row` is None if it must be a tensor."""
    dtype: Dtype = rows.dtype if isinstance(rows, np.ndarray) else kind_of(type(rows)).dtype
    if row is None or rows.ndim > len(row) + 1:
        return _arranged(rows, type_named(family, TENSOR, dtype), ())
    return _arranged(rows, type_named(family, ROW_TYPES[row], dtype), row)


class _Form:
    """How an array of Dr.Jit's stands for rows of this shape; its derivatives do the same."""

    __slots__ = ("kind", "row", "shape")

    def __init__(self, value: Any, shape: tuple[int, ...] | None = None) -> None:
        self.kind: Kind = kind_of(type(value))
        self.shape = self.kind.shape(value) if shape is None else shape
        self.row = self.shape[len(self.shape) - self.kind.depth :]

    def array(self, rows: Any) -> Any:
        return _arranged(rows, self.kind.type, self.row)

    def rows(self, derivative: Any) -> Plain | None:
        """Dr.Jit gives literal zeros for the derivatives that nothing has reached."""
        for column in self.kind.columns(derivative):
            if len(column) and (column.state != _LITERAL or column[0]):
                return _plain(derivative, self.shape, "")
        return None


class _Step:
    """A call in Dr.Jit's graph. `outputs` has the differentiable ones, by position."""

    def __init__(self, call: Call, outputs: dict[int, _Form], values: list[Any]) -> None:
        self.call, self.outputs, self.values = call, outputs, values
        self.inputs = [_Form(link.source) for link in call.links]
        # The caller's arrays may change, and would keep Dr.Jit's graph alive.
        call.links = [
            Link(*link[:2], form) for link, form in zip(call.links, self.inputs, strict=True)
        ]
        call.borrowed = []


class _Operation(dr.CustomOp):  # type: ignore[misc]
    def eval(self, step: _Step, sources: list[Any]) -> list[Any]:
        self.step, values, step.values = step, step.values, []
        return values

    def name(self) -> str:
        return f"raygrad {self.step.call.operation.name}"

    def backward(self) -> None:
        _require_evaluation()
        step, given = self.step, self.grad_out()
        cotangents: list[Plain | None] = [None] * len(step.call.operation.outputs)
        for (position, form), cotangent in zip(step.outputs.items(), given, strict=True):
            cotangents[position] = form.rows(cotangent)
        if any(cotangent is not None for cotangent in cotangents):
            found = step.call.vjp(cotangents, [True] * len(step.inputs))
            self.set_grad_in("sources", list(map(_Form.array, step.inputs, found)))

    def forward(self) -> None:
        _require_evaluation()
        step = self.step
        tangents = list(map(_Form.rows, step.inputs, self.grad_in("sources")))
        if any(tangent is not None for tangent in tangents):
            rates = step.call.jvp(tangents)
            self.set_grad_out([form.array(rates[i]) for i, form in step.outputs.items()])


class _Stamp:
    """Variables' indices. Holding the variables keeps those from being reused, and makes any
    change in place go to a copy, which has another."""

    __slots__ = ("columns", "key")

    def __init__(self, value: Any) -> None:
        self.columns = kind_of(type(value)).pinned(value)
        self.key = value.shape, [column.index for column in self.columns]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Stamp) and self.key == other.key


class DrJit(Rearranged):
    name = "Dr.Jit"
    converts_precision = False

    def place_of(self, value: Any, name: str) -> Place:
        return drjit_place.place_of(value, name)

    def layout(self, value: Any, name: str) -> Layout:
        kind = kind_of(type(value))
        try:
            return Layout(kind.shape(value), kind.dtype)
        except RuntimeError:
            widths = [len(column) for column in kind.columns(value)]
            raise ValueError(f"the components of {name} differ in width: {widths}") from None

    def to_plain(self, value: Any, name: str) -> Plain:
        _require_evaluation()
        return _plain(value, self.layout(value, name).shape, name)

    def from_numpy(self, array: NumpyArray) -> Any:
        return _result(array, (), family_of(dr.JitBackend.LLVM, True))

    def take_rows(self, value: Any, rows: slice | list[int] | int) -> Any:
        kind = kind_of(type(value))
        if isinstance(rows, slice):
            chosen = dr.arange(dr.uint32_array_t(kind.flat), *rows.indices(kind.shape(value)[0]))
        else:
            chosen = dr.uint32_array_t(kind.flat)(np.array(rows, np.uint32, ndmin=1))
        if kind.is_tensor:
            return value[rows if isinstance(rows, int) else chosen]
        return dr.gather(kind.type, value, chosen)

    def tracks(self, value: Any) -> bool:
        return bool(dr.grad_enabled(value))

    def guards(self, value: Any) -> bool:
        return True  # what to_plain gives never changes

    def stamp(self, value: Any) -> object:
        return _Stamp(value)

    def run(self, call: Call, given: Mapping[int, Array]) -> list[Any]:
        operation = call.operation
        arrays = [(i, value) for i, value in given.items() if framework_of(value)]
        arrays = [item for item in arrays if operation.with_rows >> item[0] & 1] or arrays
        return self._apply(call, kind_of(type(arrays[0][1])) if arrays else None)

    def apply(self, call: Call) -> list[Any]:
        return self._apply(call, None)

    def _apply(self, call: Call, model: Kind | None) -> list[Any]:
        """The model says whether results are tensors, and whether their types have derivatives."""
        _require_evaluation()
        plain = call.forward()
        first = next(rows for rows in plain if rows is not None)
        backend = dr.JitBackend.LLVM if isinstance(first, np.ndarray) else dr.backend_v(first)
        family = model.family if model and not call.links else family_of(backend, True)
        as_tensors = model and model.is_tensor
        results = [
            None if rows is None else _result(rows, None if as_tensors else row, family)
            for rows, row in zip(plain, _typed_rows(call.operation), strict=True)
        ]
        if not call.links:
            return results
        sources = [link.source for link in call.links]
        outputs = {
            i: _Form(results[i], rows.shape)
            for i, rows in enumerate(plain)
            if rows is not None and call.is_differentiable(i)
        }
        step = _Step(call, outputs, [results[i] for i in outputs])
        for i, value in zip(outputs, dr.custom(_Operation, step, sources), strict=True):
            results[i] = value
        return results


FRAMEWORK = DrJit()
