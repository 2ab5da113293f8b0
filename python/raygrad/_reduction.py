"""Makes the costs of elements into one loss for each item of a batch."""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple, TypeAlias, TypeVar

from ._arrays import Array
from ._operation import OPERATIONS

Reduction: TypeAlias = Literal["mean", "sum", "max", "none"]
Choice = TypeVar("Choice")

_REDUCE = OPERATIONS["reduce_items"]
_LOSS, _TOTAL = _REDUCE.mask("loss"), _REDUCE.mask("total")
_REDUCTIONS = {"mean": 0, "sum": 1, "max": 2, "none": None}  # as in raygrad/losses.h


class Costs(NamedTuple):
    values: Array
    valid: Array | None
    weights: Array | None
    offsets: Array | None  # None if it is no batch


def chosen(name: str, value: str, choices: Mapping[str, Choice]) -> Choice:
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")
    return choices[value]


def pair_of(name: str, value: Sequence[Array] | None) -> Sequence[Array]:
    if value is None:
        return None, None
    if not isinstance(value, tuple | list) or len(value) != 2:
        raise TypeError(f"{name} must be a pair, with an array or None for each side")
    return value


def reduced(reduction: Reduction, *parts: Costs) -> Array:
    """The parts' losses are added, or join one maximum. Unreduced, several parts are a tuple."""
    kind = chosen("reduction", reduction, _REDUCTIONS)
    if kind is None:
        if any(part.weights is not None for part in parts):
            raise ValueError("weights need a reduction other than 'none'")
        return parts[0].values if len(parts) == 1 else tuple(part.values for part in parts)
    loss = None
    for part in parts:
        is_scalar = part is parts[-1] and part.offsets is None
        loss = _REDUCE((*part, loss), _TOTAL if is_scalar else _LOSS, (kind,))[is_scalar]
    return loss


class Loss:
    """An operation that reduces its own costs, which saves a call unless there are weights."""

    def __init__(self, name: str, costs: str = "cost") -> None:
        self._operation = operation = OPERATIONS[name]
        self._offsets = [array.name for array in operation.inputs].index("offsets")
        self._names = [costs, *({"valid"} & operation.outputs.keys())]
        self._loss, self._total = operation.mask("loss"), operation.mask("total")

    def __call__(
        self,
        inputs: tuple[Array, ...],
        reduction: Reduction,
        weights: Array | None,
        *options: float,
    ) -> Array:
        kind, offsets = chosen("reduction", reduction, _REDUCTIONS), inputs[self._offsets]
        operation = self._operation
        if kind is not None and weights is None:
            wanted = self._total if offsets is None else self._loss
            return operation(inputs, wanted, (kind, *options))[-1 if offsets is None else -2]
        results = operation(inputs, operation.mask(*self._names), (0, *options))
        named = dict(zip(operation.outputs, results, strict=True))
        return reduced(
            reduction, Costs(named[self._names[0]], named.get("valid"), weights, offsets)
        )
