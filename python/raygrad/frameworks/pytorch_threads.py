"""Runs calls on PyTorch's OpenMP threads, which spin for milliseconds after each of its own
operations, and would otherwise take the cores from ours."""

import ctypes
import os

import torch

from .. import _core

_SOFT_PAUSE = 1


class _Team:
    def __init__(self) -> None:
        self._library = ctypes.CDLL(torch._C.__file__)  # which finds the runtime that it links
        self._start, self._is_used = 0, False
        if hasattr(self._library, "GOMP_parallel") and hasattr(
            self._library, "omp_pause_resource_all"
        ):
            self._start = ctypes.cast(self._library.GOMP_parallel, ctypes.c_void_p).value or 0
            os.register_at_fork(before=self._dismiss, after_in_child=self._forget)

    def lend(self) -> None:
        """Until the end of this thread's next operation."""
        if self._start:
            self._is_used = True
            _core.borrow_threads(self._start, torch.get_num_threads())

    def _dismiss(self) -> None:
        """A forked child would wait for ever for the threads of a team that we had started."""
        _core.borrow_threads(0, 0)
        if self._is_used:
            self._library.omp_pause_resource_all(_SOFT_PAUSE)

    def _forget(self) -> None:
        self._start = 0


lend_threads = _Team().lend
