"""Explicit derivatives for NumPy and CuPy users."""

import inspect
from collections.abc import Callable, Collection, Mapping
from typing import Any

import numpy as np

from ._arrays import (
    Array,
    broadcast,
    convert,
    export,
    is_array,
    layout_of,
    place_among,
    place_of,
    precision_of,
)
from ._boundary import untraced
from ._complex import complex_type
from ._record import Record
from .frameworks import framework_of, tape
from .frameworks.tape import Traced


class Gradients(dict[str, Array]):
    """Gradients by input name, as items or attributes.

    An input named like a method, such as a grid's `values`, hides it; `dict(gradients)` has all.
    """

    def __getattribute__(self, name: str) -> Any:
        return self[name] if name in self else super().__getattribute__(name)

    def __getattr__(self, name: str) -> Array:
        raise AttributeError(f"no gradient for {name}; there are: {', '.join(self)}")

    def __reduce__(self) -> tuple[Any, ...]:
        return Gradients, (dict(self),)  # the default would call items()


def _map_arrays(result: Any, replace: Callable[[Any, Array], Array], key: Any = 0) -> Any:
    """Keys are the names of fields and items, or positions."""
    if isinstance(result, Record):
        return result._replace_arrays(replace)
    if isinstance(result, dict):
        return {name: _map_arrays(item, replace, name) for name, item in result.items()}
    if type(result) in (tuple, list):
        return type(result)(_map_arrays(item, replace, i) for i, item in enumerate(result))
    return replace(key, result)


def _is_continuous(value: Any) -> bool:
    return isinstance(value, Traced) or (is_array(value) and value.dtype.kind in "fc")


def _like(value: Array, model: Traced, name: str) -> Array:
    place, array = place_of(model.value, name), convert(value, model.value.dtype, name)
    if place_among([("its array", model.value), (name, array)]) is not place:
        raise ValueError(f"{name} is on a device, but belongs to a NumPy array")
    try:
        return export(broadcast(place, array, model.shape))
    except ValueError:
        raise ValueError(f"{name} must have shape {model.shape}, not {array.shape}") from None


def _zeros_like(value: Array) -> Array:
    place = place_of(value, "")
    return export(place.filled(value.shape, value.dtype, 0)) if place else np.zeros_like(value)


class _Trace:
    """Runs a function with the chosen inputs traced."""

    def __init__(
        self,
        function: Callable[..., Any],
        args: tuple[Any, ...],
        kwargs: dict[str, Any],
        chosen: Collection[str] | None,
    ) -> None:
        self._tape, self._chosen = tape.Tape(), chosen
        self._names: list[str] = []
        self.inputs: dict[str, Traced] = {}
        if inspect.ismethod(function):
            args = (function.__self__, *args)
            function = function.__func__
        bound = inspect.signature(function).bind(*args, **kwargs)
        for name, value in bound.arguments.items():
            bound.arguments[name] = self._wrap_argument(name, value)
        if unknown := set(chosen or ()) - set(self._names):
            raise ValueError(
                f"no input is named {min(unknown)}; there are: {', '.join(self._names)}"
            )
        try:
            self.result = function(*bound.args, **bound.kwargs)
        finally:
            self.steps = self._tape.finish()

    def _wrap_argument(self, parameter: str, value: Any) -> Any:
        if isinstance(value, Record):
            return value._replace_arrays(
                lambda name, array: self._wrap(
                    f"{parameter}.{name}" if name in self._names else name, array
                )
            )
        named = self._chosen is not None and parameter in self._chosen
        return (
            self._wrap(parameter, value)
            if _is_continuous(value) or named or framework_of(value)
            else value
        )

    def _wrap(self, name: str, value: Array) -> Array:
        value = export(value)  # objects keep plain arrays
        if framework := framework_of(value):
            raise TypeError(
                f"rg.vjp and rg.jvp take NumPy or CuPy arrays, but {name} is of {framework.name}"
            )
        self._names.append(name)
        if self._chosen is not None and name not in self._chosen:
            return value
        dtype = precision_of(value, name)
        dtype = complex_type(dtype) if layout_of(value, name).dtype.kind == "c" else dtype
        self.inputs[name] = Traced(self._tape, export(convert(value, dtype, name)))
        return self.inputs[name]

    def value(self) -> Any:
        return _map_arrays(self.result, lambda _, v: v.value if isinstance(v, Traced) else v)


@untraced
def vjp(
    function: Callable[..., Any], /, *args: Any, wrt: Collection[str] | None = None, **kwargs: Any
) -> tuple[Any, Callable[..., Gradients]]:
    """Calls `function(*args, **kwargs)`, and returns its result and a pullback.

    The function is a raygrad function or method, or one of yours that chains them. Its inputs are
    its float array arguments, by parameter name, and the arrays of any ray, mesh, camera or scene
    among the arguments or behind the method. A scene's are `vertices` and `uv`, of its meshes one
    after another, and `transforms`, one per shape. `wrt` names the inputs to keep; others cost
    nothing.

    The pullback takes gradients of the result, by field name or position, and returns those of
    the inputs by name. With no argument, a scalar result has a gradient of 1. It can be called any
    number of times, and is not affected by later changes to the inputs. The gradient of a complex
    z is dL/dRe z + j dL/dIm z, as in PyTorch.

    >>> hit, pullback = rg.vjp(scene.intersect, ray, wrt=["vertices"])
    >>> pullback(t=weights).vertices
    """
    trace = _Trace(function, args, kwargs, [wrt] if isinstance(wrt, str) else wrt)
    outputs: dict[Any, Any] = {}
    _map_arrays(trace.result, outputs.setdefault)

    def pullback(*by_position: Array, **by_name: Array) -> Gradients:
        given: dict[Any, Array] = {**dict(enumerate(by_position)), **by_name}
        if not given and not (list(outputs) == [0] and getattr(outputs[0], "shape", ()) == ()):
            raise ValueError("the pullback needs a gradient, as the result is not a scalar")
        gradients: dict[Traced, Any] = {}
        for key, value in (given or {0: 1.0}).items():
            if not _is_continuous(outputs.get(key)):
                names = ", ".join(str(name) for name in outputs if _is_continuous(outputs[name]))
                raise ValueError(f"the result has no continuous output {key}; there are: {names}")
            if isinstance(outputs[key], Traced) and value is not None:
                gradient = _like(value, outputs[key], f"the gradient of {key or 'the result'}")
                tape.add_to(gradients, outputs[key], gradient)
        tape.pull_back(trace.steps, gradients)
        return Gradients(
            (name, gradients[traced] if traced in gradients else _zeros_like(traced.value))
            for name, traced in trace.inputs.items()
        )

    return trace.value(), pullback


@untraced
def jvp(
    function: Callable[..., Any], /, *args: Any, tangents: Mapping[str, Array], **kwargs: Any
) -> tuple[Any, Any]:
    """Calls `function(*args, **kwargs)`, and returns its result and the result's tangent.

    `tangents` maps input names, as in `vjp`, to their rates of change. The tangent has the form
    of the result, with derivatives in its continuous fields.

    >>> hit, moved = rg.jvp(scene.intersect, ray, tangents={"vertices": velocity})
    >>> moved.t
    """
    trace = _Trace(function, args, kwargs, list(tangents))
    rates = {
        traced: _like(tangents[name], traced, f"the tangent of {name}")
        for name, traced in trace.inputs.items()
    }
    tape.push_forward(trace.steps, rates)

    def rate_of(_: Any, value: Array) -> Array:
        if isinstance(value, Traced):
            return rates[value]
        return _zeros_like(value) if _is_continuous(value) else value

    return trace.value(), _map_arrays(trace.result, rate_of)
