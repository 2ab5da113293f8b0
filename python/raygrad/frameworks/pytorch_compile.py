"""torch.compile reads Python code, and cannot read ours. So each public call is taken apart into
tensors and a description, and run whole on traced tensors, as torch.export would run it.

torch.compile does read `call`, `_flatten` and `_unflatten`, so they stay plain.
"""

from __future__ import annotations

import threading
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from .._boundary import FUNCTIONS
from .._constants import Constant
from .._record import Record, assembled
from .._traced import NeedsValuesError, TracedArray
from .pytorch_library import TRACE, tracing
from .pytorch_place import numpy_type

Description = tuple[Any, ...]

_LATEST = threading.local()
_MADE_WHILE_COMPILING: dict[Constant, Constant] = {}  # compiled code refers to them by key


def call(name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    if not torch.compiler.is_dynamo_compiling():  # it has given up on this function
        return call_outside(name, args, kwargs)
    arrays: list[Any] = []
    is_new = name.endswith(".__init__")
    given = _flatten((args[is_new:], kwargs), arrays)
    if any(array is None for array in arrays):
        return call_outside(name, args, kwargs)
    if torch.compiler.is_exporting() and any(isinstance(a, np.ndarray) for a in arrays):
        torch._dynamo.graph_break(
            "a strict export loses the values of NumPy arrays; use strict=False"
        )
    tensors = [torch.from_numpy(a) if isinstance(a, np.ndarray) else a for a in arrays]
    results = _run_whole(name, args[0]._type_name if is_new else "", given, *tensors)
    description = _latest_description()
    if description[0] == "refused":
        torch._dynamo.graph_break(description[1])
        return call_outside(name, args, kwargs)
    result, change = _unflatten(description, [*arrays, *results])
    if change is not None:
        args[0]._become(change)
    return result


@torch.compiler.disable
def call_outside(name: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    return FUNCTIONS[name](*args, **kwargs)


def _flatten(value: Any, arrays: list[Any]) -> Description:
    if isinstance(value, torch.Tensor | np.ndarray | TracedArray):
        arrays.append(value)
        return "tensor" if isinstance(value, torch.Tensor) else "numpy", len(arrays) - 1
    if isinstance(value, Constant):
        return "constant", value.key
    if isinstance(value, Record):
        return "record", value._type_name, _flatten(value._parts(), arrays)
    if isinstance(value, dict):
        return "dict", tuple(value), _flatten(list(value.values()), arrays)
    if isinstance(value, slice):
        return "slice", _flatten((value.start, value.stop, value.step), arrays)
    if isinstance(value, tuple | list):
        kind = "list" if isinstance(value, list) else "tuple"
        return kind, tuple([_flatten(item, arrays) for item in value])
    if isinstance(value, np.dtype):
        return "dtype", value.name
    if isinstance(value, type):
        return (
            ("class", value._type_name) if issubclass(value, Record) else ("dtype", value.__name__)
        )
    if isinstance(value, int) and not isinstance(value, bool):
        return "value", int(value)  # flags too
    if not isinstance(value, bool | float | complex | str | None):
        arrays.append(None)  # a callback, say, which no graph can hold
    return "value", value


def _unflatten(description: Description, arrays: Sequence[Any]) -> Any:
    kind, first = description[0], description[1]
    if kind in ("tensor", "numpy"):
        array = arrays[first]
        return array.numpy() if kind == "numpy" and isinstance(array, torch.Tensor) else array
    if kind == "constant":
        return _constant(first)
    if kind == "record":
        return assembled(Record._by_name[first], _unflatten(description[2], arrays))
    if kind == "class":
        return Record._by_name[first]
    if kind == "dict":
        return dict(zip(first, _unflatten(description[2], arrays), strict=True))
    if kind == "slice":
        return slice(*_unflatten(first, arrays))
    if kind in ("list", "tuple"):
        items = [_unflatten(item, arrays) for item in first]
        return items if kind == "list" else tuple(items)
    return np.dtype(first) if kind == "dtype" else _without_source(first)


def _without_source(value: Any) -> Any:
    """torch.compile fails if users' code makes it guard a part of a constant result."""
    for literal in (None, True, False):
        if value is literal:
            return literal
    return value * 1 if isinstance(value, int | float | complex | str) else value


@torch.compiler.assume_constant_result
def _constant(key: str) -> Constant:
    return Constant.by_key[key]


@torch.compiler.assume_constant_result
def _latest_description() -> Description:
    description: Description = _LATEST.description
    return description


@torch.compiler.allow_in_graph
def _run_whole(name: str, new_type: str, given: Description, *tensors: torch.Tensor) -> Any:
    """Returns the arrays that are new in the result, or in a first argument that has changed."""
    arrays, keys = list[Any](tensors), set[str]()
    given = _rewritten(given, lambda kind, value: _as_given(kind, value, arrays, keys))
    with tracing():
        args, kwargs = _unflatten(given, arrays)
        if new_type:
            args = (object.__new__(Record._by_name[new_type]), *args)
        owner = args[0] if args and isinstance(args[0], Record) else None
        known = list(arrays)
        before = None if new_type or owner is None else _described(owner._parts(), known, keys)
        try:
            result = FUNCTIONS[name](*args, **kwargs)
        except NeedsValuesError as error:
            _LATEST.description = "refused", str(error)
            return ()
        after = None if owner is None else _described(owner._parts(), known, keys)
        change = ("value", None) if after == before else after
        _LATEST.description = "tuple", (_described(result, known, keys), change)
        return tuple(_as_tensor(array) for array in known[len(arrays) :])


def _rewritten(description: Description, rewrite: Any) -> Description:
    kind, *rest = description
    if kind in ("list", "tuple"):
        return kind, tuple(_rewritten(item, rewrite) for item in rest[0])
    if kind in ("record", "dict", "slice"):
        return kind, *rest[:-1], _rewritten(rest[-1], rewrite)
    return kind, rewrite(kind, rest[0])


def _as_given(kind: str, value: Any, arrays: list[Any], keys: set[str]) -> Any:
    if kind == "constant":
        keys.add(value)
    if kind == "numpy":
        arrays[value] = TracedArray(TRACE, arrays[value], numpy_type(arrays[value]), True)
    if isinstance(value, torch.SymInt | torch.SymFloat):  # options are fixed in a graph
        return int(value) if isinstance(value, torch.SymInt) else float(value)
    return value


def _described(value: Any, known: list[Any], given_keys: set[str]) -> Description:
    """Arrays go by their place in `known`, which grows."""
    arrays: list[Any] = []
    places = {id(array): i for i, array in enumerate(known)}

    def rewrite(kind: str, first: Any) -> Any:
        if kind in ("tensor", "numpy"):
            if places.setdefault(id(arrays[first]), len(known)) == len(known):
                known.append(arrays[first])
            return places[id(arrays[first])]
        if kind == "constant" and first not in given_keys:
            constant = Constant.by_key[first]
            return _MADE_WHILE_COMPILING.setdefault(constant, constant).key
        return first

    return _rewritten(_flatten(value, arrays), rewrite)


def _as_tensor(array: Any) -> torch.Tensor:
    tensor: torch.Tensor = array if isinstance(array, torch.Tensor) else TRACE.take(array).owner
    return tensor
