"""Derivatives for NumPy and CuPy: `vjp` and `jvp` wrap inputs, and this records calls on them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NoReturn, TypeAlias

import numpy as np

from .._arrays import Array, NumpyArray, as_plain, convert, export, place_of
from .._call import Link
from .._complex import as_complex, as_pairs
from .._places import HOST, Place, Plain

if TYPE_CHECKING:
    from .._call import Call


class Traced:
    """An array inside `vjp` or `jvp`. NumPy cannot use it, as that would lose its derivative."""

    __slots__ = ("tape", "value")

    def __init__(self, tape: Tape, value: Array) -> None:
        self.tape, self.value = tape, value

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.value.shape)

    def __len__(self) -> int:
        return len(self.value)

    def reshape(self, shape: tuple[int, ...]) -> Traced:
        result = Traced(self.tape, self.value.reshape(shape))
        if self.tape.recording:
            self.tape.steps.append((_Reshape(self, shape), [result]))
        return result

    def _refuse(self, *_: object, **__: object) -> NoReturn:
        raise TypeError(
            "rg.vjp and rg.jvp follow raygrad calls only, so do NumPy arithmetic outside the "
            "function, or use PyTorch"
        )

    __array__ = __getitem__ = __neg__ = __float__ = __pow__ = __matmul__ = _refuse
    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __truediv__ = _refuse


class _View:
    """A step from pairs to complex numbers or back, in the form of a call."""

    def __init__(self, source: Traced, to_pairs: bool) -> None:
        self.links, self._to_pairs = [Link(0, ..., source)], to_pairs

    def jvp(self, tangents: Sequence[Array]) -> list[Any]:
        if tangents[0] is None:
            return [None]
        return [as_pairs(tangents[0], "") if self._to_pairs else as_complex(tangents[0])]

    def vjp(self, cotangents: Sequence[Array], needed: Sequence[bool]) -> list[Any]:
        if not self._to_pairs:
            return [as_pairs(cotangents[0], "")]
        whole = as_complex(export(convert(cotangents[0], cotangents[0].dtype, "")))
        return [whole if self.links[0].source.value.dtype.kind == "c" else whole.real]


class _Reshape:
    """Likewise, to another shape."""

    def __init__(self, source: Traced, shape: tuple[int, ...]) -> None:
        self.links, self._shape = [Link(0, ..., source)], shape

    def jvp(self, tangents: Sequence[Array]) -> list[Any]:
        return [None if tangents[0] is None else tangents[0].reshape(self._shape)]

    def vjp(self, cotangents: Sequence[Array], needed: Sequence[bool]) -> list[Any]:
        return [cotangents[0].reshape(self.links[0].source.shape)]


Steps: TypeAlias = "list[tuple[Call | _View | _Reshape, list[Any]]]"


class Tape:
    """Derivatives map traced arrays to arrays of their kind; absent ones are zero."""

    def __init__(self) -> None:
        self.steps: Steps = []
        self.recording = True

    def finish(self) -> Steps:
        """Hands over the steps, so that a traced array left in a scene keeps none alive."""
        steps, self.steps, self.recording = self.steps, [], False
        return steps


def add_to(derivatives: dict[Traced, Any], key: Traced, term: Array) -> None:
    """The gradient of a NumPy array is one too, even if a device has computed it."""
    place, array = place_of(key.value, ""), as_plain(term, "")
    if isinstance(array, np.ndarray):
        term = array.astype(key.value.dtype, copy=False)
    else:
        term = convert(array, key.value.dtype, "")
        term = export(term) if place else term.fetch()
    with (place or HOST).scope():
        total = derivatives[key] + term if key in derivatives else term
    derivatives[key] = np.asarray(total) if isinstance(total, np.generic) else total


def pull_back(steps: Steps, gradients: dict[Traced, Any]) -> None:
    for call, outputs in reversed(steps):
        cotangents = [gradients.get(output) for output in outputs]
        if any(cotangent is not None for cotangent in cotangents):
            terms = call.vjp(cotangents, [True] * len(call.links))
            for link, term in zip(call.links, terms, strict=True):
                add_to(gradients, link.source, term)


def push_forward(steps: Steps, tangents: dict[Traced, Any]) -> None:
    for call, outputs in steps:
        results = call.jvp([tangents.get(link.source) for link in call.links])
        tangents.update(
            (o, result) for o, result in zip(outputs, results, strict=True) if o is not None
        )


class Tracing:
    name = "rg.vjp or rg.jvp"
    converts_precision = True

    def place_of(self, value: Traced, name: str) -> Place | None:
        return place_of(value.value, name)

    def to_plain(self, value: Traced, name: str) -> Plain:
        return as_plain(value.value, name)

    def from_numpy(self, array: NumpyArray) -> NumpyArray:
        return array

    def as_complex(self, pairs: Traced) -> Traced:
        return self._viewed(pairs, False)

    def as_pairs(self, value: Traced) -> Traced:
        return self._viewed(value, True)

    def _viewed(self, source: Traced, to_pairs: bool) -> Traced:
        step = _View(source, to_pairs)
        result = Traced(source.tape, step.jvp([source.value])[0])
        if source.tape.recording:
            source.tape.steps.append((step, [result]))
        return result

    def tracks(self, value: Traced) -> bool:
        return value.tape.recording

    def guards(self, value: Traced) -> bool:
        return False

    def stamp(self, value: Traced) -> object:
        return None

    def apply(self, call: Call) -> list[Any]:
        tape, *others = {link.source.tape for link in call.links}
        if others:
            raise NotImplementedError("rg.vjp and rg.jvp cannot be nested")
        results = call.forward()
        outputs = [
            Traced(tape, array) if array is not None and call.is_differentiable(i) else None
            for i, array in enumerate(results)
        ]
        tape.steps.append((call, outputs))
        return [array if o is None else o for o, array in zip(outputs, results, strict=True)]


FRAMEWORK = Tracing()
