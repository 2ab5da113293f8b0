"""Dr.Jit: reverse and forward mode, on its LLVM and CUDA back ends."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np

from .._arrays import Array, NumpyArray
from .._call import Call, Link
from .._places import HOST, Place, Plain
from . import Layout, Rearranged, drjit_place, framework_of
from .drjit_arrays import Kind, dr, family_of, kind_for, kind_of

if TYPE_CHECKING:
    from .._operation import Operation

_SYMBOLIC, _FREEZING = dr.JitFlag.SymbolicScope, dr.JitFlag.FreezingScope
_LITERAL = dr.VarState.Literal
_HOST_FAMILY = family_of(dr.JitBackend.LLVM, True)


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
def _fixed_rows(operation: Operation) -> list[tuple[int, ...] | None]:
    """For each output, the shape of a row if the table fixes it."""
    shapes = [spec.shape.split(",")[1:] for spec in operation.arrays[len(operation.inputs) :]]
    return [tuple(map(int, s)) if all(map(str.isdigit, s)) else None for s in shapes]


def _plain(value: Any, shape: tuple[int, ...], name: str) -> Plain:
    place = drjit_place.place_of(value, name)
    if place is HOST:
        return kind_of(type(value)).to_numpy(value, shape)
    return drjit_place.view(place, value, shape)


def _arranged(kind: Kind, rows: Any) -> Any:
    """From a call's result, which is NumPy's, or on a device a tensor."""
    return (
        kind.from_numpy(rows) if type(rows) is np.ndarray else drjit_place.from_tensor(kind, rows)
    )


def _results(
    operation: Operation, outputs: Sequence[Any], given: Mapping[int, Array], tracked: bool
) -> list[Any]:
    """The first of Dr.Jit's arrays, of those with rows if there are any, says whether results are
    tensors, and whether their types can have derivatives."""
    model = None
    for i, value in given.items():
        if framework_of(value):
            if operation.with_rows >> i & 1:
                model = kind_of(type(value))
                break
            model = model or kind_of(type(value))
    family = model.family if model and not tracked else None
    as_tensors = model and model.is_tensor
    results: list[Any] = []
    for rows, row in zip(outputs, _fixed_rows(operation), strict=True):
        row = None if as_tensors else row
        if rows is None:
            results.append(None)
        elif type(rows) is np.ndarray:
            kind = kind_for(family or _HOST_FAMILY, row, rows.dtype, rows.ndim)
            results.append(kind.from_numpy(rows))
        else:
            own = kind_of(type(rows))
            kind = kind_for(family or own.family, row, own.dtype, rows.ndim)
            results.append(drjit_place.from_tensor(kind, rows))
    return results


def _unless_zero(derivative: Any, shape: tuple[int, ...]) -> Plain | None:
    """Dr.Jit gives literal zeros for the derivatives that nothing has reached."""
    for column in kind_of(type(derivative)).columns(derivative):
        if len(column) and (column.state != _LITERAL or column[0]):
            return _plain(derivative, shape, "")
    return None


class _Input:
    """Stands for a link's array, which the caller may change."""

    __slots__ = ("kind", "shape")

    def __init__(self, value: Any) -> None:
        self.kind = kind_of(type(value))
        self.shape = self.kind.shape(value)


class _Step:
    """A call for Dr.Jit's graph. It is no list or tuple, which Dr.Jit would search for arrays."""

    __slots__ = ("call", "shapes", "values")

    def __init__(self, call: Call, shapes: dict[int, tuple[int, ...]], values: list[Any]) -> None:
        """Those are of the differentiable outputs."""
        self.call, self.shapes, self.values = call, shapes, values
        call.links = [Link(array, rows, _Input(source)) for array, rows, source in call.links]
        call.borrowed = []


class _Operation(dr.CustomOp):  # type: ignore[misc]
    def eval(self, step: _Step, sources: list[Any]) -> list[Any]:
        self.call, self.shapes, values, step.values = step.call, step.shapes, step.values, []
        return values

    def name(self) -> str:
        return f"raygrad {self.call.operation.name}"

    def backward(self) -> None:
        _require_evaluation()
        links, cotangents = self.call.links, dict.fromkeys(range(len(self.call.operation.outputs)))
        for (i, shape), cotangent in zip(self.shapes.items(), self.grad_out(), strict=True):
            cotangents[i] = _unless_zero(cotangent, shape)
        if any(cotangent is not None for cotangent in cotangents.values()):
            found = self.call.vjp(list(cotangents.values()), [True] * len(links))
            kinds = (link.source.kind for link in links)
            self.set_grad_in("sources", list(map(_arranged, kinds, found)))

    def forward(self) -> None:
        _require_evaluation()
        shapes = (link.source.shape for link in self.call.links)
        tangents = list(map(_unless_zero, self.grad_in("sources"), shapes))
        if any(tangent is not None for tangent in tangents):
            rates = self.call.jvp(tangents)
            kinds = (kind_of(type(output)) for output in self.grad_out())
            self.set_grad_out(list(map(_arranged, kinds, (rates[i] for i in self.shapes))))


class _Stamp:
    """Variables' indices. Holding the variables keeps those from being reused, and makes any
    change in place go to a copy, which has another."""

    __slots__ = ("copy", "key")

    def __init__(self, value: Any) -> None:
        kind = kind_of(type(value))
        self.copy = kind.type(value)
        self.key = kind.is_tensor and value.shape, [c.index for c in kind.columns(self.copy)]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Stamp) and self.key == other.key


class DrJit(Rearranged):
    name = "Dr.Jit"
    converts_precision = False

    def place_of(self, value: Any, name: str) -> Place:
        return drjit_place.place_of(value, name)

    def layout(self, value: Any, name: str) -> Layout:
        kind = kind_of(type(value))
        return Layout(kind.shape(value, name), kind.dtype)

    def to_plain(self, value: Any, name: str) -> Plain:
        _require_evaluation()
        return _plain(value, kind_of(type(value)).shape(value, name), name)

    def from_numpy(self, array: NumpyArray) -> Any:
        return kind_for(_HOST_FAMILY, (), array.dtype, array.ndim).from_numpy(array)

    def take_rows(self, value: Any, rows: slice | list[int] | int) -> Any:
        kind = kind_of(type(value))
        if isinstance(rows, slice):
            chosen = dr.arange(dr.uint32_array_t(kind.flat), *rows.indices(kind.shape(value)[0]))
        else:
            chosen = dr.uint32_array_t(kind.flat)(np.array(rows, np.uint32, ndmin=1))
        if kind.is_tensor:
            return value[rows if isinstance(rows, int) else chosen]
        return dr.gather(kind.type, value, chosen)

    def reshape(self, value: Any, shape: tuple[int, ...]) -> Any:
        kind = kind_of(type(value))
        flat = value.array if kind.is_tensor else dr.ravel(value)
        return dr.tensor_t(kind.flat)(flat, shape)

    def tracks(self, value: Any) -> bool:
        return bool(dr.grad_enabled(value))

    def guards(self, value: Any) -> bool:
        return True  # what to_plain gives never changes

    def stamp(self, value: Any) -> object:
        return _Stamp(value)

    def results(
        self, operation: Operation, outputs: Sequence[Any], given: Mapping[int, Array]
    ) -> list[Any]:
        _require_evaluation()
        return _results(operation, outputs, given, False)

    def apply(self, call: Call, given: Mapping[int, Array] | None = None) -> list[Any]:
        _require_evaluation()
        outputs, sources = call.forward(), [link.source for link in call.links]
        results = _results(call.operation, outputs, given or {}, True)
        shapes = {
            i: rows.shape
            for i, rows in enumerate(outputs)
            if rows is not None and call.is_differentiable(i)
        }
        step = _Step(call, shapes, [results[i] for i in shapes])
        for i, value in zip(shapes, dr.custom(_Operation, step, sources), strict=True):
            results[i] = value
        return results


FRAMEWORK = DrJit()
