"""A plan as text, which exported programs keep. It goes by names, so the table may be reordered."""

from __future__ import annotations

import functools
import json
from collections.abc import Callable
from dataclasses import replace
from typing import Any
from weakref import WeakValueDictionary

import numpy as np

from ._arrays import NumpyArray
from ._constants import Constant
from ._operation import OPERATIONS, Operation
from ._plan import NO_PORT, Output, Plan
from ._subject import Subject, map_nested

FORMAT = 1

_PASSES = ("forward", "vjp", "jvp")
_BY_DIGEST: WeakValueDictionary[str, Constant] = WeakValueDictionary()
_KEPT: set[Constant] = set()


class _Absent(Constant):
    """Where only shapes matter, a table's values are not at hand."""

    def __init__(self, digest: str) -> None:
        self.digest = digest


def _labels(operation: Operation) -> dict[int, str | None]:
    inputs = {i: spec.name for i, spec in enumerate(operation.inputs)}
    return {NO_PORT: None, **inputs, **{i: f"out.{n}" for n, i in operation.outputs.items()}}


def constants_of(plan: Plan) -> list[Constant]:
    found: dict[Constant, None] = {}
    if plan.subject:
        map_nested(plan.subject.recipe, lambda v: isinstance(v, Constant) and found.setdefault(v))
    return list(found)


def keep_tables(plan: Plan) -> None:
    """For good, so that its text alone is enough in this process."""
    _KEPT.update(_BY_DIGEST.setdefault(table.digest, table) for table in constants_of(plan))


def text_of(plan: Plan) -> str:
    labels, subject = _labels(plan.operation), plan.subject
    fields: dict[str, Any] = {
        "format": FORMAT,
        "operation": plan.name,
        "pass": _PASSES[plan.pass_],
        "precision": plan.precision,
        "options": dict(zip(plan.operation.options, plan.options, strict=False)),
        "operands": [labels[port] for port in plan.ports],
        "seeds": [labels[port] for port in plan.seeds],
        "results": [labels[port] for port in plan.results],
        "shapes": {labels[output.port]: output.shape for output in plan.outputs},
        "rows": plan.has_independent_rows,
    }
    if subject:
        numbers = {constant: i for i, constant in enumerate(constants_of(plan))}
        recipe = map_nested(
            subject.recipe,
            lambda v: {"table": numbers[v], "digest": v.digest} if isinstance(v, Constant) else v,
        )
        counts = subject.content_count, subject.table_count
        fields["object"] = [subject.name, recipe, subject.needs, *counts]
    return json.dumps(fields, separators=(",", ":"), default=float)


@functools.lru_cache(256)
def _without_tables(text: str) -> tuple[Plan, Any, list[Plan]]:
    """Also the recipe as it is written, and a place for the plan with its tables."""
    fields = json.loads(text)
    if fields["format"] > FORMAT:
        raise ValueError("this program was exported with a newer raygrad; upgrade it")
    operation = OPERATIONS[fields["operation"]]
    ports = {label: port for port, label in _labels(operation).items()}
    subject, written = None, None
    if "object" in fields:
        name, written, *rest = fields["object"]
        recipe = map_nested(written, lambda v: _Absent(v["digest"]) if isinstance(v, dict) else v)
        subject = Subject(name, recipe, *rest)
    plan = Plan(
        operation.name,
        fields["precision"],
        tuple(fields["options"][name] for name in operation.options[: len(fields["options"])]),
        subject,
        tuple(ports[label] for label in fields["operands"]),
        tuple(Output(ports[k], fields["rows"], tuple(v)) for k, v in fields["shapes"].items()),
        fields["rows"],
        sum(1 << ports[label] for label in fields["results"]),
        _PASSES.index(fields["pass"]),
        tuple(ports[label] for label in fields["seeds"]),
    )
    return plan, written, []


def parsed(text: str, table: Callable[[int], NumpyArray] | None = None) -> Plan:
    """`table` reads one of `constants_of` the plan. Without it, the plan cannot be run."""
    plan, written, complete = _without_tables(text)
    if table is None or plan.subject is None:
        return plan

    def filled(value: Any) -> Any:
        if not isinstance(value, dict):
            return value
        if (constant := _BY_DIGEST.get(value["digest"])) is None:
            constant = Constant(np.array(table(value["table"])))
            _BY_DIGEST[constant.digest] = constant
        return constant

    if not complete:
        subject = replace(plan.subject, recipe=map_nested(written, filled))
        complete.append(replace(plan, subject=subject))
    return complete[0]
