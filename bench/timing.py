"""Timing, and the rows of the report."""

import math
import time
from collections.abc import Callable, Iterable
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


def _amount(value: float, unit: str) -> str:
    if unit != "s":
        return f"{value:.3g} {unit}"
    scale, name = (1e6, "us") if value < 1e-3 else (1e3, "ms") if value < 1 else (1, "s")
    return f"{value * scale:.3g} {name}"


def _row(result: Result) -> str:
    target = "" if result.target is None else f"{result.target:g}"
    missed = " MISSED" if result.target and result.ratio < result.target else ""
    ours, theirs = (_amount(value, result.unit) for value in (result.ours, result.theirs))
    return (
        f"{result.ratio:7.2f} {target + missed:<11} {result.task:<58} {ours:>9} {theirs:>9}  "
        f"{result.peer}"
    )


def print_report(results: Iterable[Result]) -> None:
    """Rows with a target come first, the worst at the top."""
    print(f"{'ratio':>7} {'target':<11} {'task':<58} {'raygrad':>9} {'peer':>9}")
    for result in sorted(
        results, key=lambda r: (r.ratio / r.target if r.target else math.inf, r.ratio)
    ):
        print(_row(result))
