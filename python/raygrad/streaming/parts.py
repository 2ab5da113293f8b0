"""Spreads a sum over samples on an executor, for operations with the options `part` and `parts`."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from contextlib import ExitStack
from typing import Any

import numpy as np

from .job import Job
from .workers import Dispatch

_CHUNK_SAMPLES, _PART_SAMPLES, _LEAST_PARTS = 1 << 16, 1 << 21, 16


def summed_parts(
    executor: Executor, job: Job, inputs: Sequence[Any], report: Callable[[float], None] | None
) -> list[Any]:
    """The job's results. Parts are added in order, so the workers do not change the bits."""
    job.measure(inputs)  # so that bad input fails here
    given = dict(zip(job.operation.options, job.options, strict=True))
    samples = given["samples"] / given["parts"]
    count = max(math.ceil(samples / _PART_SAMPLES), _LEAST_PARTS)
    count = min(count, math.ceil(samples / _CHUNK_SAMPLES))

    def options_of(own: slice) -> tuple[float, ...]:
        part = given["part"] + own.start * given["parts"]
        return tuple((given | {"part": part, "parts": count * given["parts"]}).values())

    powers = {i: 1 + (name == "standard_error") for name, i in job.operation.outputs.items()}
    totals: dict[int, Any] = {}
    dispatch = Dispatch(executor, job, [False] * len(inputs), job.converted(inputs), options_of)
    with ExitStack() as stack:
        stack.callback(dispatch.cancel)
        for own, results in dispatch.results((slice(k, k + 1) for k in range(count)), True):
            for i, power in powers.items():
                totals[i] = totals.get(i, 0) + results[i].astype(np.float64) ** power
            if report:
                report(own.stop / count)
    return [
        (totals[i] ** (1 / powers[i])).astype(job.precision) if i in totals else None
        for i in range(len(job.operation.arrays))
    ]
