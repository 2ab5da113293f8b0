"""Runs a job's chunks on an executor.

An executor has no way to reach one worker. So a task names what all chunks share by digests, a
worker that lacks one says so, and the task is submitted again with it. If that task goes astray,
to a worker that has it already, the next waits for twice as many refusals. Meanwhile plain tasks
pile up at the workers that are ready, which leaves the one in need as the idle one.
"""

from __future__ import annotations

import hashlib
import os
import pickle
import threading
import uuid
from collections import OrderedDict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple

from .. import _core
from .chunks import name_of, naming
from .job import Job

MOST_KEPT = 8  # objects and sets of shared arrays, in each worker
_MOST_INLINE_BYTES = 16384  # shared arrays this small go with every task
_MOST_IN_FLIGHT = 1024


class _Store:
    """What this process keeps as a worker, the least recently used first."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self.name, self.lock = uuid.uuid4().hex, threading.Lock()
        self.kept: OrderedDict[str, Any] = OrderedDict()

    def find(
        self, digests: Sequence[str], parcels: dict[str, bytes]
    ) -> tuple[dict[str, Any], bool]:
        """Those that it has, and whether a parcel was of use. Other threads wait meanwhile."""
        with self.lock:
            is_news = not self.kept.keys() >= parcels.keys()
            for digest in digests:
                if digest not in self.kept and digest in parcels:
                    self.kept[digest] = pickle.loads(parcels[digest])
                if digest in self.kept:
                    self.kept.move_to_end(digest)
            while len(self.kept) > MOST_KEPT:
                self.kept.popitem(last=False)
            return {digest: self.kept[digest] for digest in digests if digest in self.kept}, is_news


STORE = _Store()
os.register_at_fork(after_in_child=STORE.reset)


class _Sent(NamedTuple):
    """In place of a value that travels as a parcel."""

    digest: str


@dataclass
class Answer:
    worker: str
    thread: int
    results: list[Any]
    lacks: list[str]
    took_parcel: bool


class Task:
    """A plain class, as Dask would look inside a tuple or a dataclass."""

    def __init__(
        self, job: Job, common: Sequence[Any], rows: list[Any], parcels: dict[str, bytes]
    ) -> None:
        self.name, self.wanted, self.options = job.operation.name, job.wanted, job.options
        self.precision, self.common, self.rows, self.parcels = job.precision, common, rows, parcels
        self.version = _core.VERSION
        self.serial = uuid.uuid4().bytes  # or Dask may take a second try for the first


def perform(task: Task) -> Answer:
    from .._operation import OPERATIONS

    if task.version != _core.VERSION:
        raise ValueError(f"the worker has raygrad {_core.VERSION}, and the caller {task.version}")
    digests = [item.digest for item in task.common if isinstance(item, _Sent)]
    found, took = STORE.find(digests, task.parcels)
    answer = Answer(
        STORE.name, threading.get_ident(), [], [d for d in digests if d not in found], took
    )
    if not answer.lacks:
        holder, shared = (found[c.digest] if isinstance(c, _Sent) else c for c in task.common)
        job = Job(OPERATIONS[task.name], task.wanted, task.options, holder, None, task.precision)
        inputs = [a if own is None else own for a, own in zip(shared, task.rows, strict=True)]
        answer.results = job.run(inputs)
    return answer


class _Flight(NamedTuple):
    own: slice
    number: int
    has_parcels: bool


class Dispatch:
    """One job on one executor."""

    def __init__(
        self,
        executor: Executor,
        job: Job,
        varies: Sequence[bool],
        flat: Sequence[Any],
        options_of: Callable[[slice], tuple[float, ...]] | None = None,
    ) -> None:
        """Chunks differ in their rows of the inputs that vary, or else in their options."""
        self._executor, self._job, self._flat = executor, job, flat
        self._varies, self._options_of = varies, options_of
        shared = [None if v else a for a, v in zip(flat, self._varies, strict=True)]
        self._parcels: dict[str, bytes] = {}
        self._common: list[Any] = [job.holder, shared]
        if type(executor) is not ThreadPoolExecutor:
            is_large = sum(a.nbytes for a in shared if a is not None) > _MOST_INLINE_BYTES
            self._common = [
                job.holder and self._packed(job.holder),
                self._packed(shared) if is_large else shared,
            ]
        self._pending: dict[Future[Answer], _Flight] = {}
        self._submitted = 0
        self._parked: list[slice] = []  # until a parcel that is on its way has arrived
        self._lacking: dict[str, list[str]] = {}
        self._ready_since: dict[str, int] = {}
        self._patience = self._refusals = 0
        self._threads: set[tuple[str, int]] = set()

    def _packed(self, value: Any) -> _Sent:
        parcel = pickle.dumps(value, pickle.HIGHEST_PROTOCOL)
        digest = hashlib.sha256(parcel).hexdigest()
        self._parcels[digest] = parcel
        return _Sent(digest)

    def _submit(self, own: slice, with_parcels: bool = False) -> None:
        rows = [a[own] if v else None for a, v in zip(self._flat, self._varies, strict=True)]
        digests = {d for lacks in self._lacking.values() for d in lacks} if with_parcels else ()
        job = self._job._replace(options=self._options_of(own)) if self._options_of else self._job
        task = Task(job, self._common, rows, {d: self._parcels[d] for d in digests})
        self._pending[self._executor.submit(perform, task)] = _Flight(
            own, self._submitted, with_parcels
        )
        self._submitted += 1

    def _try_again(self, flight: _Flight, answer: Answer) -> None:
        if flight.number < self._ready_since.get(answer.worker, 0):  # old news
            self._submit(flight.own)
            return
        self._ready_since.pop(answer.worker, None)
        self._lacking[answer.worker] = answer.lacks
        self._refusals += 1
        if sum(other.has_parcels for other in self._pending.values()) >= len(self._lacking):
            self._parked.append(flight.own)
        elif self._refusals <= self._patience:
            self._submit(flight.own)
        else:
            self._refusals = 0
            self._submit(flight.own, with_parcels=True)

    def _collect(self) -> dict[int, tuple[slice, list[Any]]]:
        """Waits for some tasks, and returns the chunks that are finished by their first rows."""
        done = wait(self._pending, return_when=FIRST_COMPLETED).done
        flights = [self._pending.pop(future) for future in done]
        answers = [_answer_of(f, flight.own) for f, flight in zip(done, flights, strict=True)]
        finished = {}
        for flight, answer in zip(flights, answers, strict=True):
            self._threads.add((answer.worker, answer.thread))
            if flight.has_parcels:
                self._patience = 0 if answer.took_parcel else 2 * self._patience + 1
            if not answer.lacks:
                self._lacking.pop(answer.worker, None)
                self._ready_since.setdefault(answer.worker, self._submitted)
                finished[flight.own.start] = flight.own, answer.results
        if any(flight.has_parcels for flight in flights):
            while self._parked:
                self._submit(self._parked.pop(0))
        for flight, answer in zip(flights, answers, strict=True):
            if answer.lacks:
                self._try_again(flight, answer)
        return finished

    def results(self, chunks: Iterator[slice], in_order: bool) -> Iterator[tuple[slice, list[Any]]]:
        """Keeps two chunks in hand for each of the threads that have answered, and two more."""
        finished: dict[int, tuple[slice, list[Any]]] = {}
        next_row = in_hand = 0
        while True:
            room = min(2 * max(len(self._threads), 1) + 2, _MOST_IN_FLIGHT) - in_hand
            for own in islice(chunks, room):
                self._submit(own)
                in_hand += 1
            if not in_hand:
                return
            finished |= self._collect()
            while finished and (next_row in finished or not in_order):
                own, results = finished.pop(next_row) if in_order else finished.popitem()[1]
                next_row, in_hand = own.stop, in_hand - 1
                yield own, results

    def cancel(self) -> None:
        for future in self._pending:
            future.cancel()


def _answer_of(future: Future[Answer], own: slice) -> Answer:
    try:
        with naming(own):
            return future.result()
    except (ValueError, TypeError, MemoryError):
        raise
    except Exception as error:
        raise RuntimeError(f"a worker failed on {name_of(own)}: {error!r}") from error
