"""The cost of a small call of every public function, through each framework against NumPy."""

import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import jax
import numpy as np
import torch
from timing import Result, best_time

sys.path.append(str(Path(__file__).parents[2] / "tests" / "python"))
from interface_cases import CASES, NEED_VALUES

_time = partial(best_time, seconds=0.01, least=2)


def _torch_backward(function: Any, tensors: dict[str, Any]) -> None:
    if sums := [own.sum() for own in function(**tensors).values() if getattr(own, "grad_fn", None)]:
        torch.autograd.backward(sums)


def _jax_total(function: Any, arrays: dict[str, Any]) -> Any:
    return sum((own.sum() for own in function(**arrays).values() if own.dtype.kind == "f"), 0.0)


def _case(name: str) -> Iterator[Result]:
    function, given = CASES[name]
    arrays = {key: np.array(value) for key, value in given.items()}
    reals = {key: own.astype(np.float32) for key, own in arrays.items() if own.dtype.kind == "f"}
    function = partial(function, **{key: arrays[key] for key in arrays.keys() - reals.keys()})
    plain = _time(partial(function, **reals))
    tensors = {key: torch.tensor(value, requires_grad=True) for key, value in reals.items()}
    calls = {
        "PyTorch": partial(function, **tensors),
        "PyTorch, and backward": partial(_torch_backward, function, tensors),
    }
    if name not in NEED_VALUES:
        placed, total = jax.device_put(reals), partial(_jax_total, function)
        for label, compiled in (
            ("JAX", jax.jit(total)),
            ("JAX, and backward", jax.jit(jax.grad(total))),
        ):
            calls[label] = lambda compiled=compiled: jax.block_until_ready(compiled(placed))
    for label, call in calls.items():
        yield Result(f"{name}: {label}", _time(call), plain, "NumPy, forward")


def run() -> Iterator[Result]:
    for name in CASES:
        yield from _case(name)
