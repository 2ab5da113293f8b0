"""Runs plans for XLA, which calls in through its foreign function interface."""

from __future__ import annotations

import secrets
import threading
import weakref
from collections.abc import Sequence
from typing import Any, ClassVar

import jax
import numpy as np

from .. import _core
from .._places import DeviceArray, Place
from .._plan import Plan

if jax.__version_info__ < (0, 10):  # whose XLA would refuse our handlers
    raise ImportError(f"raygrad needs JAX 0.10 or later, not {jax.__version__}")

TARGET = "raygrad"


class Target:
    """A plan that a compiled program refers to by `token`."""

    by_token: ClassVar[dict[int, Target]] = {}
    _retired: ClassVar[list[int]] = []

    def __init__(self, plan: Plan, program: object) -> None:
        """It is kept for as long as `program` is, and any run of that."""
        self.plan, self.token = plan, secrets.randbits(62)
        self.is_narrowed = jax.dtypes.canonicalize_dtype(plan.precision) != plan.precision
        self._reads_operands = self.is_narrowed or bool(plan.subject and not plan.subject.captured)
        self.by_token[self.token] = self
        weakref.finalize(program, self._retired.append, self.token).atexit = False

    @classmethod
    def sweep(cls) -> None:
        """A run can outlive its program, so this does nothing while any is under way."""
        tokens = list(cls._retired)
        if tokens and all(array.is_ready() for array in jax.live_arrays()):
            for token in tokens:
                if cls.by_token.pop(token, None):
                    cls._retired.remove(token)

    def run(self, operands: Sequence[Any], results: Sequence[Any], place: Place | None) -> None:
        if not place and self._reads_operands:
            operands = list(map(np.asarray, operands))
        if not self.is_narrowed:
            self.plan.run(operands, place, results)
        elif place:
            raise TypeError("float64 on a device needs jax_enable_x64; or else use float32")
        else:
            exact = self.plan.run(self.plan.converted(operands, None), None)
            with np.errstate(over="ignore"):
                for result, array in zip(results, exact, strict=True):
                    np.asarray(result)[...] = array


class XlaPlace(Place):
    """The stream of the call that this thread is serving, with the provider's own memory."""

    library = "XLA"
    serving = threading.local()

    def stream(self) -> int:
        return int(self.serving.stream)


def dispatch(
    token: int, device: int, stream: int, operands: Sequence[Any], results: Sequence[Any]
) -> None:
    target = Target.by_token.get(token)
    if target is None:
        raise ValueError("a program that calls raygrad runs only in the process that traced it")
    if not device:
        target.run(operands, results, None)
        return
    place, XlaPlace.serving.stream = XlaPlace.of(device), stream
    views = [[DeviceArray(place, None, *array) for array in side] for side in (operands, results)]
    target.run(views[0], views[1], place)


for _handler, _platform in zip(_core.xla_handlers(dispatch), ("cpu", "CUDA"), strict=True):
    jax.ffi.register_ffi_target(TARGET, _handler, _platform)
