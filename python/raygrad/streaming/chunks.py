"""How many rows make a chunk, and errors that name theirs."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from .._rows import Cutter
from .job import Job, Needs

# For an executor: enough chunks to even out the workers' loads, each worth its journey.
_TASKS, _LEAST_TASK_ROWS, _MOST_TASK_ROWS = 32, 4096, 1 << 18


def _cost(needs: Needs) -> int:
    return needs.arrays + needs.workspace


def check_budget(budget: int, needs: Needs, what: str) -> None:
    if _cost(needs) > budget:
        raise ValueError(f"memory_budget is {budget} bytes, but {what} needs {_cost(needs)}")


def _rows_within(budget: int, job: Job, cutter: Cutter, flat: Sequence[Any], most: int) -> int:
    def needs(rows: int) -> Needs:
        return job.measure(cutter.part(flat, slice(0, rows)))

    one = needs(1)
    check_budget(budget, one, "one row")
    per_row = max(needs(2).arrays - one.arrays, 1)
    rows = min(most, 1 + (budget - _cost(one)) // per_row)
    while (cost := _cost(needs(rows))) > budget:
        share = (budget - _cost(one)) / (cost - _cost(one))
        rows = max(int(rows * min(share, 0.95)), 1)
    return rows


def chunks_of(
    job: Job, cutter: Cutter, flat: Sequence[Any], controls: Mapping[str, Any]
) -> Iterator[slice]:
    count = rows = cutter.count
    if "executor" in controls:
        rows = min(max(-(-count // _TASKS), _LEAST_TASK_ROWS), _MOST_TASK_ROWS)
    rows = max(min(controls.get("chunk_rows", rows), count), 1)
    if "memory_budget" in controls:
        rows = _rows_within(controls["memory_budget"], job, cutter, flat, rows)
    return (slice(start, min(start + rows, count)) for start in range(0, count, rows))


def name_of(own: slice) -> str:
    return f"the chunk of rows {own.start} to {own.stop - 1}"


@contextmanager
def naming(own: slice) -> Iterator[None]:
    """The library's messages count rows from the chunk's first."""
    try:
        yield
    except (ValueError, TypeError, MemoryError) as error:
        if type(error) not in (ValueError, TypeError, MemoryError):
            raise
        raise type(error)(f"in {name_of(own)}: {error}") from error
