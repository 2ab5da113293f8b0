"""Carries out a query that has any of the keywords in `Controls`."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from .. import _core
from .._arrays import PRECISION_CODES, Array, Dtype, as_plain, convert, export
from .._call import FORWARD, Linked
from .._places import DeviceArray, Plain, device_name
from .._rows import Cutter, Joiner
from ..frameworks import Rearranged
from ..frameworks.tape import Traced
from . import targets
from .chunks import check_budget, chunks_of, naming
from .controls import Gauge, checked
from .job import Job, Shapes

if TYPE_CHECKING:
    from .._holder import Holder
    from .._operation import Operation

Report = Callable[[float], None]

_MEMORY = frozenset(("out", "workspace"))
_SPLITTING = frozenset(("chunk_rows", "on_chunk", "executor"))
_NUMPY = frozenset((np.ndarray, type(None)))


class Query(NamedTuple):
    """The arguments of `Operation.__call__`."""

    operation: Operation
    inputs: tuple[Array, ...]
    wanted: int
    options: tuple[float, ...]
    holder: Holder | None
    precision: Dtype | None
    make: Callable[..., Any] | None

    def result(self, outputs: list[Any]) -> Any:
        outputs = self.operation.presented(outputs)
        return self.make(*outputs) if self.make else outputs

    def plain_call(self, report: Report | None) -> list[Any]:
        return self.operation.convert_and_run(
            self.inputs, self.wanted, self.options, self.holder, self.precision, report
        )


def run(query: Query, controls: Mapping[str, Any]) -> Any:
    if _MEMORY.issuperset(controls) and (result := _with_numpy_memory(query, controls)) is not None:
        return result
    given = checked(controls)
    with ExitStack() as stack:
        report = None
        if given.pop("progress", False):
            report = stack.enter_context(_progress_bar(query.operation.name))
        if not given:
            return query.result(query.plain_call(report))
        return _Run(query, given, report, stack).result()


def _with_numpy_memory(query: Query, controls: Mapping[str, Any]) -> Any:
    """The quick way. None if anything needs more than the library's own checks."""
    operation, inputs, wanted, options, holder, precision, make = query
    if holder and (holder.framework or holder.device or not holder.handle):
        return None
    out, workspace = controls.get("out"), controls.get("workspace")
    arrays = None if out is None else targets.form_of(operation, wanted, make).numpy_arrays_of(out)
    if type(workspace) not in _NUMPY or (out is not None and arrays is None):
        return None
    handle, version = (holder.handle, holder.version) if holder else (None, 0)
    call = (operation.number, FORWARD, handle, PRECISION_CODES[precision], version, options, inputs)
    results = _core.run(*call, (), wanted, None, None, arrays, workspace)
    if results is None:
        return None
    return query.result(results[len(operation.inputs) :]) if out is None else out


@contextmanager
def _progress_bar(title: str) -> Iterator[Report]:
    from tqdm import tqdm

    with tqdm(total=1.0, desc=title, bar_format="{l_bar}{bar}| {elapsed}<{remaining}") as bar:

        def report(fraction: float) -> None:
            bar.update(fraction - bar.n)

        yield report
        report(1.0)


def _can_be_cut(value: Array) -> bool:
    return hasattr(value, "reshape") and not isinstance(value, Traced)


class _Run:
    def __init__(
        self, query: Query, controls: dict[str, Any], report: Report | None, stack: ExitStack
    ) -> None:
        self.query, self.controls, self.report, self.stack = query, controls, report, stack
        operation = self.operation = query.operation
        given = {i: value for i, value in enumerate(query.inputs) if value is not None}
        self.framework, place, holder, precision = operation.settle(
            given, query.holder, query.precision
        )
        self.job = Job(operation, query.wanted, query.options, holder, place, precision)
        self.links = operation.links(given, query.wanted, holder, place, self.framework)
        self._refuse_what_cannot_be()
        self.inputs = [self._plain(i, value) for i, value in enumerate(query.inputs)]

        self.out, self.workspace = controls.get("out"), controls.get("workspace")
        self.users_memory: list[Array] = []
        self.targets: list[Any] = []
        if self.out is not None:
            self.form = targets.form_of(operation, query.wanted, query.make)
            self.users_memory = self.form.arrays_of(self.out)
            self.targets = targets.writable_results(
                self.job, self.framework, self.form, self.users_memory
            )
        if self.workspace is not None and not isinstance(self.workspace, Gauge):
            self.users_memory.append(self.workspace)
            device = place.device if place else 0
            self.workspace = targets.writable(self.workspace, "workspace", device)

    def _refuse_what_cannot_be(self) -> None:
        controls, place = self.controls, self.job.place
        if place and not place.device:
            place.require_waiting(min(controls))
        if place and "executor" in controls:
            raise ValueError(
                f"an executor uses the CPU, but this call is on {device_name(place.device)}"
            )
        if not self.links:
            return
        name = self.operation.arrays[self.links[0].array].name
        if refused := controls.keys() & {"out", "workspace", "executor"}:
            raise ValueError(
                f"{min(refused)} gives no derivatives, but those by {name} are being tracked; "
                "detach it, or use torch.no_grad()"
            )
        if "on_chunk" not in controls:
            raise ValueError(
                f"derivatives by {name} are being tracked, and the backward pass would take all "
                "rows at once; give on_chunk, and differentiate each chunk there"
            )

    def _plain(self, index: int, value: Array) -> Plain | None:
        """A view if at all possible, so that only a chunk at a time is converted."""
        if value is None:
            return None
        name, dtype = self.operation.arrays[index].name, self.job.dtype_of(index)
        array = as_plain(value.value() if isinstance(value, Linked) else value, name)
        if isinstance(array, DeviceArray) and array.address is None:
            return convert(array, dtype, name)
        return array

    def result(self) -> Any:
        if self.controls.keys() == {"executor"} and "parts" in self.operation.options:
            from .parts import summed_parts

            executor = self.controls["executor"]
            return self._finished(summed_parts(executor, self.job, self.inputs, self.report))
        cutter = self._cutter()
        if cutter is None:
            return self._finished(self._whole())
        flat = cutter.flattened(self.inputs)
        shapes = self._shapes(cutter, flat)
        self._check_memory(shapes)
        varies = cutter.varies(flat)
        shared = self.job.converted([None if v else a for a, v in zip(flat, varies, strict=True)])
        flat = [a if once is None else once for a, once in zip(flat, shared, strict=True)]
        chunks = chunks_of(self.job, cutter, flat, self.controls)
        if "on_chunk" in self.controls:
            self._deliver(cutter, flat, chunks)
            return None
        return self._finished(self._joined(cutter, flat, chunks, shapes))

    def _cutter(self) -> Cutter | None:
        """None for a call that is to stay whole."""
        if _MEMORY.issuperset(self.controls):
            return None
        operation, splitting = self.operation, self.controls.keys() & _SPLITTING
        shapes = [None if array is None else array.shape for array in self.inputs]
        if operation.has_independent_rows(shapes, self.job.options, operation.with_rows):
            if cutter := Cutter.of(operation, self.inputs):
                return cutter
        elif splitting:
            raise ValueError(
                f"{min(splitting)} needs rows that depend neither on each other nor on their "
                f"positions, which this call of {operation.name} does not have"
            )
        needs = self.job.measure(self.inputs)  # which fails if their rows disagree
        check_budget(self.controls["memory_budget"], needs, "this call, which cannot be split,")
        return None

    def _shapes(self, cutter: Cutter, flat: Sequence[Any]) -> Shapes:
        try:
            parts = self.job.measure(cutter.part(flat, slice(0, 1))).shapes
        except ValueError:
            self.job.measure(self.inputs)  # for a message with the caller's own shapes
            raise
        return {i: cutter.whole_shape(shape) for i, shape in parts.items()}

    def _check_memory(self, shapes: Shapes) -> None:
        written: list[tuple[str, Plain]] = []
        if self.targets:
            targets.check_shapes(self.form, self.targets, shapes)
            written = [(name, self.targets[i]) for i, name in self.form.names.items()]
        if isinstance(self.workspace, np.ndarray | DeviceArray):
            written.append(("workspace", self.workspace))
        named = zip(self.operation.inputs, self.inputs, strict=False)
        targets.check_apart(written, [(spec.name, a) for spec, a in named if a is not None])

    def _begin_writing(self) -> None:
        self.stack.callback(targets.note_written, self.users_memory)

    def _whole(self) -> list[Any]:
        if self.targets and not self.job.writes_directly:
            self._check_memory(self.job.measure(self.inputs).shapes)
        self._begin_writing()
        return self.job.run(self.inputs, self.targets, self.workspace, self.report)

    def _outputs(self, results: Sequence[Any]) -> list[Any]:
        outputs = results[len(self.operation.inputs) :]
        if isinstance(self.framework, Rearranged):
            given = dict(enumerate(self.query.inputs))
            return self.framework.results(self.operation, list(map(export, outputs)), given)
        return [export(array, self.framework) for array in outputs]

    def _finished(self, results: Sequence[Any]) -> Any:
        return self.query.result(self._outputs(results)) if self.out is None else self.out

    def _tell(self, rows: int, cutter: Cutter) -> None:
        if self.report:
            self.report(rows / cutter.count)

    def _from_workers(
        self, cutter: Cutter, flat: Sequence[Any], chunks: Iterator[slice]
    ) -> Iterator[tuple[slice, list[Any]]]:
        from .workers import Dispatch

        dispatch = Dispatch(self.controls["executor"], self.job, cutter.varies(flat), flat)
        self.stack.callback(dispatch.cancel)
        return dispatch.results(chunks, in_order="on_chunk" in self.controls)

    def _joined(
        self, cutter: Cutter, flat: Sequence[Any], chunks: Iterator[slice], shapes: Shapes
    ) -> list[Any]:
        job, done = self.job, 0
        empty = job.home.empty if job.home else np.empty
        wholes = self.targets or [
            empty(shapes[i], job.dtype_of(i)) if i in shapes else None
            for i in range(len(self.operation.arrays))
        ]
        joiner = Joiner(self.operation, cutter, wholes)
        self._begin_writing()
        if "executor" in self.controls:
            for own, results in self._from_workers(cutter, flat, chunks):
                joiner.put(own, results)
                self._tell(done := done + own.stop - own.start, cutter)
        else:
            for own in chunks:
                views = joiner.part(own)
                with naming(own):
                    joiner.put(own, job.run(cutter.part(flat, own), views, self.workspace), views)
                self._tell(own.stop, cutter)
        return joiner.finish()

    def _with_tracked(self, cutter: Cutter, flat: Sequence[Any]) -> list[Any]:
        """The flattened inputs, with the user's own tensors where derivatives lead to those."""
        tracked = {link.array for link in self.links}
        values = [v if i in tracked else flat[i] for i, v in enumerate(self.query.inputs)]
        for i, value in enumerate(values):
            if i in tracked and self.operation.with_rows >> i & 1 and not _can_be_cut(value):
                raise TypeError(
                    f"{self.operation.arrays[i].name} cannot be cut into chunks while derivatives "
                    "by it are tracked in this way"
                )
        return cutter.flattened(values)

    def _computed(
        self, cutter: Cutter, flat: Sequence[Any], chunks: Iterator[slice]
    ) -> Iterator[tuple[slice, list[Any]]]:
        """Each chunk's outputs, as users get them."""
        if "executor" in self.controls:
            for own, results in self._from_workers(cutter, flat, chunks):
                yield own, self._outputs(results)
            return
        for own in chunks:
            yield own, self._outputs_of(own, cutter.part(flat, own))

    def _outputs_of(self, own: slice, inputs: list[Any]) -> list[Any]:
        with naming(own):
            if not self.links:
                return self._outputs(self.job.run(inputs, None, self.workspace))
            part = self.query._replace(inputs=tuple(inputs), precision=self.job.precision)
            return part.plain_call(None)

    def _deliver(self, cutter: Cutter, flat: Sequence[Any], chunks: Iterator[slice]) -> None:
        flat, has_begun = self._with_tracked(cutter, flat) if self.links else flat, False
        self._begin_writing()
        try:
            for own, outputs in self._computed(cutter, flat, chunks):
                result, has_begun = self.query.result(outputs), True
                if hasattr(result, "_note_source"):
                    result._note_source(cutter.part(flat, own), self.query.holder)
                self.controls["on_chunk"](own.start, result)
                del result, outputs  # so that the next chunk has their memory
                self._tell(own.stop, cutter)
        except _core.StateError as error:
            if not has_begun:  # the query will start again
                raise
            name = self.query.holder.name if self.query.holder else "an object"
            raise ValueError(f"{name} changed between the chunks of a query") from error
