"""PyTorch: reverse and forward mode."""

from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import numpy as np
import torch
from torch.autograd import forward_ad
from torch.optim.optimizer import register_optimizer_step_post_hook
from torch.utils import _python_dispatch

from .._arrays import NumpyArray
from .._call import Call
from .._places import HOST, Place, Plain
from . import pytorch_place
from .pytorch_library import TRACE, is_plain_mode, is_traced, is_transformed
from .pytorch_place import unwrapped
from .pytorch_threads import lend_threads

_functorch = torch._C._functorch
_forward_ad: Any = forward_ad  # its annotations vary between releases
_without_modes: Any = _python_dispatch._disable_current_modes
_from_numpy = torch.from_numpy
_NOTHING = np.empty(0, np.float32)


def _tensors(arrays: Sequence[Any]) -> tuple[Any, ...]:
    return tuple([_from_numpy(a) if isinstance(a, np.ndarray) else a for a in arrays])


class _Derivative(torch.autograd.Function):
    """A derivative pass. It depends on the inputs, so differentiating it again must not give 0."""

    @staticmethod
    def forward(run: Callable[[Sequence[Any]], list[Any]], count: int, *tensors: Any) -> Any:
        return _tensors(run(tensors[:count]))

    @staticmethod
    def setup_context(ctx: Any, inputs: Any, output: Any) -> None:
        pass

    @staticmethod
    def vmap(info: Any, axes: Any, run: Any, count: int, *tensors: Any) -> Any:
        """A pass for each row of a Jacobian, or column."""
        pairs = list(zip(tensors, axes[2:], strict=True))
        each = [
            _Derivative.apply(run, count, *(v if a is None else v.select(a, i) for v, a in pairs))
            for i in range(info.batch_size)
        ]
        results = tuple(None if r[0] is None else torch.stack(r) for r in zip(*each, strict=True))
        return results, tuple(None if result is None else 0 for result in results)

    @staticmethod
    def backward(ctx: Any, *gradients: Any) -> NoReturn:
        raise NotImplementedError("raygrad has first derivatives only")

    @staticmethod
    def jvp(ctx: Any, *tangents: Any) -> NoReturn:
        raise NotImplementedError("raygrad has first derivatives only")


def _differentiate(
    run: Callable[[Sequence[Any]], list[Any]], given: Sequence[Any], ties: Sequence[Any]
) -> Any:
    if torch._C._len_torch_dispatch_stack():  # the forward call was not traced, so neither is this
        with _without_modes():
            return _differentiate(run, given, ties)
    if not torch.is_grad_enabled() and not is_transformed() and _forward_ad._current_level < 0:
        return _tensors(run(given))
    return _Derivative.apply(run, len(given), *given, *ties)


class _Operation(torch.autograd.Function):
    """Its last output is a hidden, empty tensor that ties the backward pass to the inputs. Saving
    the inputs for that would forbid changing them, and a scene keeps its own copy anyway."""

    @staticmethod
    def forward(call: Call, *sources: torch.Tensor) -> Any:
        return _tensors([*call.forward(), _NOTHING])

    @staticmethod
    def setup_context(ctx: Any, inputs: Any, output: Any) -> None:
        call = ctx.call = inputs[0]
        *results, tie = output
        ctx.stamps = [value._version for value in call.borrowed]
        ctx.save_for_backward(tie)
        ctx.save_for_forward(*inputs[1:])
        ctx.set_materialize_grads(False)
        discrete = [results[i] for i in call.operation.discrete_outputs]
        ctx.mark_non_differentiable(*[result for result in discrete if result is not None])

    @staticmethod
    def vmap(*_: Any) -> NoReturn:
        raise AssertionError("PyTorch wants this method, but mapped tensors are recorded instead")

    @staticmethod
    def backward(ctx: Any, *gradients: Any) -> Any:
        call, needed = ctx.call, ctx.needs_input_grad[1:]
        if ctx.stamps != [value._version for value in call.borrowed]:
            raise RuntimeError(
                f"an input of raygrad's {call.operation.name} was modified in place before its "
                "backward pass; pass a clone"
            )
        return None, *_differentiate(
            lambda g: call.vjp(g, needed), gradients[:-1], ctx.saved_tensors
        )

    @staticmethod
    def jvp(ctx: Any, _: None, *tangents: Any) -> Any:
        return _differentiate(lambda t: [*ctx.call.jvp(t), _NOTHING], tangents, ctx.saved_tensors)


class _QuickOperation(torch.autograd.Function):
    """The same in the older form, which `torch.func` refuses, but which starts much sooner."""

    @staticmethod
    def forward(ctx: Any, call: Call, *sources: torch.Tensor) -> Any:
        output = _Operation.forward(call)
        _Operation.setup_context(ctx, (call, *sources), output)
        return output

    backward, jvp = staticmethod(_Operation.backward), staticmethod(_Operation.jvp)


class PyTorch:
    name = "PyTorch"
    converts_precision = False

    def __init__(self) -> None:
        # Fused optimizers update parameters without raising their version counters.
        self._steps = 0
        register_optimizer_step_post_hook(self._count_step)

    def _count_step(self, *_: Any) -> None:
        self._steps += 1

    def place_of(self, value: torch.Tensor, name: str) -> Place:
        return TRACE if is_traced(value) else pytorch_place.place_of(value, name)

    def to_plain(self, value: torch.Tensor, name: str) -> Plain:
        if value.layout is not torch.strided:
            raise TypeError(f"{name} must be a dense tensor")
        if (
            is_plain_mode()
            and pytorch_place.place_of(value, name) is HOST
            and value.dtype is not torch.bfloat16
        ):
            lend_threads()
            return unwrapped(value).numpy(force=True)
        if is_traced(value):
            return TRACE.view(value, name)
        place, value = pytorch_place.place_of(value, name), unwrapped(value)
        if place is not HOST:
            return pytorch_place.view(place, value)
        with torch._C._DisableFuncTorch():
            return (value.float() if value.dtype == torch.bfloat16 else value).numpy(force=True)

    def from_numpy(self, array: NumpyArray) -> torch.Tensor:
        return torch.from_numpy(array)

    def as_complex(self, pairs: torch.Tensor) -> torch.Tensor:
        return torch.view_as_complex(pairs.contiguous())

    def as_pairs(self, value: torch.Tensor) -> torch.Tensor:
        if value.is_complex():
            return torch.view_as_real(value.resolve_conj())
        return torch.stack((value, torch.zeros_like(value)), -1)

    def tracks(self, value: torch.Tensor) -> bool:
        if value.requires_grad and torch.is_grad_enabled():
            return True
        if _functorch.is_gradtrackingtensor(value) or is_traced(value):
            return True
        return (
            _forward_ad._current_level >= 0 and _forward_ad.unpack_dual(value).tangent is not None
        )

    def guards(self, value: torch.Tensor) -> bool:
        return not value.is_inference()

    def stamp(self, value: torch.Tensor) -> object:
        if is_traced(value) or value.is_inference():  # the latter has no version counter
            return object()
        return value._version, unwrapped(value).data_ptr(), value.requires_grad and self._steps

    def check_writable(self, value: torch.Tensor, name: str) -> None:
        if self.tracks(value):
            raise ValueError(f"{name} would be written, but derivatives by it are being tracked")
        if value.is_inference() and not torch.is_inference_mode_enabled():
            raise ValueError(f"{name} can be written only in inference mode, where it was made")
        if value.dtype == torch.bfloat16 or value.is_neg():  # to_plain would copy it
            raise TypeError(f"{name} must not be bfloat16, or a negated view")

    def note_written(self, value: torch.Tensor) -> None:
        if not value.is_inference():
            torch.autograd.graph.increment_version(value)

    def apply(self, call: Call) -> list[Any]:
        sources = (link.source for link in call.links)
        function = _Operation if is_transformed() else _QuickOperation
        return list(function.apply(call, *sources)[:-1])


FRAMEWORK = PyTorch()
