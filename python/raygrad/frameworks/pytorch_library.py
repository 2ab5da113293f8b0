"""PyTorch's traces: every pass of every operation is the operator `raygrad::run`, given a plan."""

from __future__ import annotations

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch

from .. import _import_everything
from .._arrays import NumpyArray, export
from .._call import JVP, VJP
from .._constants import Constant
from .._places import HOST
from .._plan import Plan
from .._plan_text import constants_of, keep_tables, parsed, text_of
from .._traced import Trace, TracedArray
from . import pytorch_place
from .pytorch_place import TORCH_TYPES, numpy_type, unwrapped
from .pytorch_threads import lend_threads

Tensors = Sequence[torch.Tensor]


class _Forced(threading.local):
    is_on = False


_FORCED = _Forced()


@contextmanager
def tracing() -> Iterator[None]:
    """Within it, even tensors that have values are treated as traced."""
    before, _FORCED.is_on = _FORCED.is_on, True
    try:
        yield
    finally:
        _FORCED.is_on = before


_count_modes = torch._C._len_torch_dispatch_stack
is_transformed = torch._C._are_functorch_transforms_active


def is_plain_mode() -> bool:
    """Whether nothing traces, or transforms with `torch.func`."""
    return not (_count_modes() or is_transformed() or _FORCED.is_on)


def is_traced(value: torch.Tensor) -> bool:
    if _count_modes() or _FORCED.is_on:
        return True
    return is_transformed() and torch._C._functorch.is_batchedtensor(unwrapped(value))


class TorchTrace(Trace):
    library = "PyTorch"
    functions = torch

    def view(self, value: torch.Tensor, name: str) -> TracedArray:
        return TracedArray(self, value, numpy_type(value))

    def lift(self, array: NumpyArray) -> torch.Tensor:
        return _constant(np.array(array))

    def converted(self, value: torch.Tensor, dtype: np.dtype[Any]) -> torch.Tensor:
        return value.to(TORCH_TYPES[dtype])

    def together(self, values: Tensors) -> Tensors:
        device = next((value.device for value in values if not value.is_cpu), None)
        return [value.to(device) if device and value.is_cpu else value for value in values]

    def example_size(self, size: Any) -> int:
        hint: Any = size.node.hint if isinstance(size, torch.SymInt) else None
        return int(size if hint is None else hint)

    def record(self, plan: Plan, operands: Tensors) -> Tensors:
        needs_tape = is_transformed() or any(operand.requires_grad for operand in operands)
        has_rates = plan.wanted & plan.operation.differentiable
        taped = plan.taped if has_rates and needs_tape and torch.is_grad_enabled() else plan
        results = dict(zip(taped.results, _call(taped, operands), strict=True))
        return [results[port] for port in plan.results]


TRACE = TorchTrace()


def _call(plan: Plan, operands: Tensors) -> Tensors:
    if is_transformed():
        results: Tensors = _Transformable.apply(plan, *operands)
        return results
    return _dispatch(plan, operands)


def _dispatch(plan: Plan, operands: Tensors) -> Tensors:
    """The subject's tables go into the graph, so that it can be saved. A compiled graph would copy
    them at every run, so for that they stay with us."""
    stays_here = _FORCED.is_on and not torch.compiler.is_exporting()
    if stays_here:
        keep_tables(plan)
    constants = [] if stays_here else [_tensor_of(constant) for constant in constants_of(plan)]
    results: Tensors = torch.ops.raygrad.run.default(text_of(plan), list(operands), constants)
    return results


def _tensor_of(constant: Constant) -> torch.Tensor:
    if "writable" not in constant.derived:  # PyTorch has no read-only tensors
        constant.derived["writable"] = constant.array.copy()
    return _constant(constant.derived["writable"])


def _constant(array: NumpyArray) -> torch.Tensor:
    if array.size:
        return torch.from_numpy(array)
    return torch.empty(array.shape, dtype=TORCH_TYPES[array.dtype], device="cpu")  # cannot be saved


# The operator


def _run(text: str, operands: Tensors, constants: Tensors) -> list[torch.Tensor]:
    plan = parsed(text, lambda i: constants[i].numpy(force=True))
    places = {pytorch_place.place_of(operand, "an operand") for operand in operands}
    if places <= {HOST}:
        lend_threads()
        arrays = plan.converted([operand.numpy(force=True) for operand in operands], None)
        return [torch.from_numpy(result) for result in plan.run(arrays, None)]
    if len(places) > 1:
        raise ValueError(f"the inputs of raygrad's {plan.name} must be on one device")
    (place,) = places
    views = [pytorch_place.view(place, operand) for operand in operands]
    return [export(result) for result in plan.run(plan.converted(views, place), place)]


def _shapes(text: str, operands: Tensors, constants: Tensors) -> list[torch.Tensor]:
    plan, device = parsed(text), operands[0].device if operands else None
    shapes = plan.result_shapes([tuple(operand.shape) for operand in operands])
    return [
        torch.empty(shape, dtype=TORCH_TYPES[plan.type_of(port)], device=device)
        for port, shape in zip(plan.results, shapes, strict=True)
    ]


def _map(
    info: Any, axes: Any, text: str, operands: Tensors, constants: Tensors
) -> tuple[Tensors, list[int]]:
    plan, size, mapped = parsed(text), info.batch_size, [axis is not None for axis in axes[1]]
    pairs = zip(operands, axes[1], strict=True)
    operands = [value if axis is None else value.movedim(axis, 0) for value, axis in pairs]

    def run(values: Tensors) -> Tensors:
        results: Tensors = torch.ops.raygrad.run.default(text, list(values), constants)
        return results

    results = plan.run_as_rows(operands, mapped, size, torch.broadcast_to, run)
    if results is None:
        each = [
            run([v[i] if m else v for v, m in zip(operands, mapped, strict=True)])
            for i in range(size)
        ]
        results = [torch.stack(result) for result in zip(*each, strict=True)]
    return results, [0] * len(results)


def _keep(ctx: Any, plan: Plan, tensors: Tensors, results: Tensors) -> None:
    ctx.plan, ctx.tensor_count = plan, len(tensors)
    ctx.save_for_backward(*tensors, *plan.saved_among(results))
    ctx.set_materialize_grads(False)
    pairs = zip(plan.results, results, strict=True)
    ctx.mark_non_differentiable(*(r for port, r in pairs if not plan.is_differentiable(port)))


def _differentiate(
    ctx: Any, pass_: int, seeds: Sequence[Any], needed: Sequence[bool], run: Any
) -> list[Any]:
    plan, tensors = ctx.plan, ctx.saved_tensors
    plan.check_differentiable()
    operands, saved = tensors[: len(plan.ports)], tensors[ctx.tensor_count :]
    if plan.taped != plan:  # it was recorded when nothing needed a gradient
        saved = plan.taped.saved_among(run(plan.taped, [value.detach() for value in operands]))
    derivatives: list[Any] = plan.differentiate(pass_, operands, saved, seeds, needed, run)
    return derivatives


def _setup(ctx: Any, inputs: Any, output: Tensors) -> None:
    text, operands, constants = inputs
    _keep(ctx, parsed(text), [*operands, *constants], output)


def _backward(ctx: Any, gradients: Sequence[Any]) -> Any:
    constants = list(ctx.saved_tensors[len(ctx.plan.ports) : ctx.tensor_count])

    def run(plan: Plan, operands: Tensors) -> Any:
        return torch.ops.raygrad.run.default(text_of(plan), operands, constants)

    results = _differentiate(ctx, VJP, gradients, ctx.needs_input_grad[1], run)
    return None, results, [None] * len(constants)


class _Transformable(torch.autograd.Function):
    """The derivatives that an operator registers do not serve `torch.func`."""

    generate_vmap_rule = True

    @staticmethod
    def forward(plan: Plan, *operands: torch.Tensor) -> Any:
        return tuple(_dispatch(plan, operands))

    @staticmethod
    def setup_context(ctx: Any, inputs: Any, output: Any) -> None:
        plan, *operands = inputs
        _keep(ctx, plan, operands, output)
        ctx.save_for_forward(*operands, *plan.saved_among(output))
        ctx.shapes = [(result.shape, result.dtype, result.device) for result in output]

    @staticmethod
    def backward(ctx: Any, *gradients: Any) -> Any:
        return None, *_differentiate(ctx, VJP, gradients, ctx.needs_input_grad[1:], _call)

    @staticmethod
    def jvp(ctx: Any, _: None, *tangents: Any) -> Any:
        return tuple(_differentiate(ctx, JVP, tangents, [True] * len(ctx.plan.results), _call))


_LIBRARY = torch.library.Library("raygrad", "DEF")
# A scene whose arrays have changed waits for the device, so a CUDA graph cannot hold the operator.
_TAGS = [
    tag
    for name, tag in torch.Tag.__members__.items()
    if name in ("pt2_compliant_tag", "cudagraph_unsafe")
]
_LIBRARY.define("run(str plan, Tensor[] operands, Tensor[] constants) -> Tensor[]", tags=_TAGS)
_LIBRARY.impl("run", _run, "CompositeExplicitAutograd")
torch.library.register_fake("raygrad::run", _shapes, lib=_LIBRARY)
torch.library.register_vmap("raygrad::run", _map, lib=_LIBRARY)
torch.library.register_autograd("raygrad::run", _backward, setup_context=_setup, lib=_LIBRARY)


_import_everything()  # a saved graph may name any of our objects
