"""Sums of a flame's samples in pixels or voxels, which later calls add to."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from .._arrays import FLOAT32, Array, NumpyArray
from .._boundary import traceable
from .._operation import OPERATIONS
from .._places import Place
from ..runtime import get_num_threads
from ..scene.devices import device_number
from .fields import number
from .sampling import MOST_STEPS, Statistics, arrays_of, placed, rules_of
from .systems import System

_ACCUMULATE, _DEVELOP = OPERATIONS["flame_accumulate"], OPERATIONS["flame_develop"]
PLANE, VOXELS, UNIT = 3, 4, 2**20  # as in raygrad/flame.h
_COPY_BUDGET = 2**30  #: bytes for the sums that threads keep to themselves


class View(NamedTuple):
    """As in `rg_flame_histogram`."""

    projection: int
    shape: tuple[int, int, int]
    origin: NumpyArray
    axes: NumpyArray
    lens: NumpyArray = np.zeros(5)


@traceable
def accumulate(
    s: System, arrays: tuple[Array, ...], options: tuple[float, ...], progress: bool = False
) -> list[Array]:
    controls: Any = {"progress": True} if progress else None
    return _ACCUMULATE((*arrays_of(s), *arrays), 0, options, None, FLOAT32, controls)


@traceable
def develop(sums: Array, result: str, options: tuple[float, ...]) -> Array:
    results = _DEVELOP((sums,), _DEVELOP.mask(result), options, None, FLOAT32)
    return next(array for array in results if array is not None)


class Film:
    def __init__(self, s: System, view: View, chains: int, seed: int, device: Any) -> None:
        #: What the heaviest sample weighs. It counts as 1, which makes the most of the integers.
        self.weight = float(s.opacity.max()) or 1.0
        self._system = placed(replace(s, opacity=s.opacity / self.weight), device)
        self._view, self._rules, self._device = view, rules_of(s, chains, seed), device
        self._earlier: tuple[Any, ...] = (None, None, None)
        self._tallies, self.steps = np.zeros((chains, 6), np.int64), 0

    @property
    def statistics(self) -> Statistics:
        return Statistics.of(self._tallies)

    @property
    def sums(self) -> NumpyArray:
        """[cells + 1, 8]"""
        if self._earlier[0] is None:
            return np.zeros((math.prod(self._view.shape) + 1, 8), np.int32)
        sums: NumpyArray = self._earlier[0]
        return sums

    def add(self, steps: float, progress: bool) -> None:
        view, chains = self._view, len(self._tallies)
        each = math.ceil(number(steps, "steps", 0, MOST_STEPS * chains - self.steps) / chains)
        cells = math.prod(view.shape)
        # A copy must be cleared and added up, which few samples do not repay.
        copies = min(get_num_threads(), _COPY_BUDGET // (16 * cells), 2 * each * chains // cells)
        if not each:
            return
        arrays = (view.origin, view.axes, view.lens, *self._earlier)
        options = (*self._rules, each, view.projection, *view.shape, copies)
        *earlier, tallies = accumulate(self._system, arrays, options, progress)
        self._earlier, self._tallies = tuple(earlier), self._tallies + tallies
        self.steps += each * chains

    def develop(self, result: str, exposure: float, *tone: float) -> NumpyArray:
        """[cells, 4], as `rg_flame_develop` gives it."""
        device = 0 if self._device is None else device_number(self._device)
        sums = Place.of(device).take(self.sums) if device else self.sums
        options = (self._view.shape[1], exposure * self.weight, *(tone or (1, 1, 0, 1, 0, 0, 0)))
        cells: NumpyArray = develop(sums, result, options)
        return cells
