"""A forward call without derivatives, to be run on all of its rows or on some."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from .. import _core
from .._arrays import PRECISION_CODES, Dtype, convert_to
from .._call import FORWARD
from .._places import LibraryPlace, Place
from .._rows import copy_into
from .controls import Gauge

if TYPE_CHECKING:
    from .._holder import Holder
    from .._operation import Operation

Shapes = dict[int, tuple[int, ...]]


class Needs(NamedTuple):
    shapes: Shapes  # of the results, by position in the table
    workspace: int
    arrays: int  # the bytes of the results, and of the inputs that have rows


class Job(NamedTuple):
    """Lists of arrays are plain, and go by position in the table."""

    operation: Operation
    wanted: int
    options: tuple[float, ...]
    holder: Holder | None
    place: Place | None
    precision: Dtype

    @property
    def home(self) -> Place | None:
        """Where users get the results: a device copies them back for users of NumPy."""
        return self.place if isinstance(self.place, LibraryPlace) else None

    @property
    def writes_directly(self) -> bool:
        """Whether results go straight to their targets, with no copy in between."""
        return self.place is self.home and not (self.holder and self.holder.split)

    def dtype_of(self, array: int) -> Dtype:
        return self.operation.dtype_of(array, self.precision)

    def converted(self, inputs: Sequence[Any]) -> list[Any]:
        specs = self.operation.arrays
        return [
            None
            if value is None
            else convert_to(self.place, value, self.dtype_of(i), specs[i].name)
            for i, value in enumerate(inputs)
        ]

    def _arguments(
        self, holder: Holder | None, place: Place | None, arrays: Sequence[Any], report: Any
    ) -> tuple[Any, ...]:
        handle, version = (holder.handle, holder.version) if holder else (None, 0)
        settings = (FORWARD, handle, PRECISION_CODES[self.precision], version, self.options)
        return self.operation.number, *settings, tuple(arrays), (), self.wanted, report, place

    def measure(self, inputs: Sequence[Any]) -> Needs:
        """Checks the call, and does nothing else."""
        arrays = self.converted(inputs)
        workspace, found = _core.measure(*self._arguments(self.holder, self.place, arrays, None))
        shapes = {i: shape for i, shape in enumerate(found) if self.wanted >> i & 1}
        rows = self.operation.with_rows
        counted = {i: a.shape for i, a in enumerate(arrays) if a is not None and rows >> i & 1}
        sizes = (math.prod(s) * self.dtype_of(i).itemsize for i, s in (shapes | counted).items())
        return Needs(shapes, workspace, sum(sizes))

    def run(
        self,
        inputs: Sequence[Any],
        targets: Sequence[Any] | None = None,
        workspace: Any = None,
        report: Callable[[float], None] | None = None,
    ) -> list[Any]:
        """Unless it `writes_directly`, the caller has checked the targets."""
        arrays, holder, place = self.converted(inputs), self.holder, self.place
        out = tuple(targets) if targets and self.writes_directly else None
        is_shared = workspace is None  # a workspace is on one device
        if isinstance(workspace, Gauge):
            workspace.note(self.measure(arrays).workspace, place)
            workspace = None

        def launch(holder: Holder | None, place: Place | None, arrays: list[Any]) -> list[Any]:
            arguments: tuple[Any, ...] = (
                *self._arguments(holder, place, arrays, report),
                out,
                workspace,
            )
            results = _core.run(*arguments)
            assert results is not None, "every array has been converted"
            return results

        results = None
        if holder and holder.split and place and is_shared:
            results = holder.split.run(self.operation, holder, place, arrays, self.options, launch)
        results = results or launch(holder, place, arrays)
        for i, target in enumerate(targets or ()):
            if target is not None and target is not results[i]:
                copy_into(target, results[i])
                results[i] = target
        return results
