"""Timing, and the rows of the report."""

import time
from collections.abc import Callable
from typing import NamedTuple


class Result(NamedTuple):
    """`ours` and `theirs` are seconds, or any cost. The target is for their ratio."""

    task: str
    ours: float
    theirs: float
    peer: str
    target: float | None = None
    unit: str = "s"

    @property
    def ratio(self) -> float:
        return self.theirs / self.ours


def best_time(call: Callable[[], object], seconds: float = 0.5, least: int = 5) -> float:
    """The best of at least `least` timings, each of enough calls to last a millisecond."""
    time.sleep(0.05)  # so that the previous library's threads stop spinning
    call()
    start = time.perf_counter()
    call()
    batch = int(1e-3 / (time.perf_counter() - start)) + 1
    times: list[float] = []
    while len(times) < least or time.perf_counter() - start < seconds:
        before = time.perf_counter()
        for _ in range(batch):
            call()
        times.append((time.perf_counter() - before) / batch)
    return min(times)
