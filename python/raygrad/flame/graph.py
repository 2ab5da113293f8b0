"""Formulas without branches, as graphs of the operations that the C library's programs have."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

MOST_NODES = 20_000


class ProgramError(ValueError):
    """What is wrong with a transform, but not yet where."""


@dataclass(eq=False, slots=True)
class Node:
    operation: str
    arguments: tuple[Term, ...]
    order: int


Term: TypeAlias = "Node | float"


def _of_turns(function: Any) -> Callable[[float], float]:
    """Exactly 0 where it should be, so that a quarter turn makes a sparse matrix."""
    return lambda a: value if not abs(value := function(2 * math.pi * a)) < 1e-14 else 0.0


_FOLDED: dict[str, Callable[..., Any]] = {
    "add": np.add,
    "subtract": np.subtract,
    "multiply": np.multiply,
    "divide": np.divide,
    "minimum": lambda a, b: a if a < b else b,
    "maximum": lambda a, b: a if a > b else b,
    "less": np.less,
    "at_most": np.less_equal,
    "equal": np.equal,
    "absolute": abs,
    "floor": np.floor,
    "root": np.sqrt,
    "exponential": np.exp,
    "logarithm": np.log,
    "sine": _of_turns(np.sin),
    "cosine": _of_turns(np.cos),
    "angle": np.arctan2,
}


class Graph:
    """Folds constants, and makes equal formulas one node. Truth is 1 and 0."""

    def __init__(self) -> None:
        self._nodes: dict[tuple[object, ...], Node] = {}
        self._draws = 0
        self.point: list[Term] = [self.make("register", float(axis)) for axis in range(3)]
        self.depth = self.make("register", 3.0)

    def make(self, operation: str, *arguments: Term) -> Term:
        if operation in _FOLDED and all(isinstance(a, float) for a in arguments):
            with np.errstate(all="ignore"):
                return float(_FOLDED[operation](*arguments))
        key = (operation, *(a.hex() if isinstance(a, float) else a for a in arguments))
        if key not in self._nodes:
            if len(self._nodes) >= MOST_NODES:
                raise ProgramError(f"it takes more than {MOST_NODES} operations")
            self._nodes[key] = Node(operation, arguments, len(self._nodes))
        return self._nodes[key]

    def random(self) -> Term:
        self._draws += 1
        return self.make("random", float(self._draws - 1))

    # A constant comes second in sums and products. 0 x is kept: its sign reaches the hashes.

    def add(self, a: Term, b: Term) -> Term:
        a, b = (b, a) if isinstance(a, float) else (a, b)
        return a if b == 0 else self.make("add", a, b)

    def subtract(self, a: Term, b: Term) -> Term:
        if isinstance(b, float):
            return self.add(a, -b)
        return self.multiply(b, -1.0) if a == 0 else self.make("subtract", a, b)

    def multiply(self, a: Term, b: Term) -> Term:
        a, b = (b, a) if isinstance(a, float) else (a, b)
        return a if b == 1 else self.make("multiply", a, b)

    def divide(self, a: Term, b: Term) -> Term:
        if isinstance(b, float) and abs(math.frexp(b)[0]) == 0.5:  # a power of two, so exact
            return self.multiply(a, 1 / b)
        return self.make("divide", a, b)

    def select(self, condition: Term, a: Term, b: Term) -> Term:
        if isinstance(condition, float):
            return a if condition else b
        return a if a is b else self.make("select", condition, a, b)

    def both(self, a: Term, b: Term) -> Term:
        return 0.0 if a == 0 or b == 0 else self.multiply(a, b)

    def is_never_negative(self, a: Term, levels: int = 6) -> bool:
        """As far as a look at so many levels of its formula tells."""
        if isinstance(a, float):
            return a >= 0
        if a.operation in ("absolute", "root", "exponential", "random"):
            return True
        if a.operation == "multiply" and a.arguments[0] is a.arguments[1]:
            return True
        return (
            levels > 0
            and a.operation in ("add", "multiply")
            and all(self.is_never_negative(b, levels - 1) for b in a.arguments)
        )

    def dot(self, left: Sequence[Term], right: Sequence[Term]) -> Term:
        """Leaves out terms with a constant 0."""
        total: Term = 0.0
        for a, b in zip(left, right, strict=True):
            total = self.add(total, self.both(a, b))
        return total

    def slopes(self, results: Sequence[Term], axis: int) -> list[Term]:
        """The derivatives by one coordinate of the point."""
        known: dict[Term, Term] = {self.point[axis]: 1.0}
        for node in nodes_under(results):
            rates = [known.get(a, 0.0) for a in node.arguments]
            if node.operation == "returned":
                raise ProgramError("a callback has no derivative")
            if any(rate != 0 for rate in rates):
                known[node] = self._slope(node, rates)
        return [known.get(result, 0.0) for result in results]

    def _slope(self, node: Node, rates: list[Term]) -> Term:
        a, b = node.arguments[0], node.arguments[-1]
        match node.operation:
            case "add":
                return self.add(*rates)
            case "subtract":
                return self.subtract(*rates)
            case "multiply":
                return self.dot(rates, (b, a))
            case "divide":
                return self.divide(self.subtract(rates[0], self.both(node, rates[1])), b)
            case "minimum":
                return self.select(self.make("less", a, b), *rates)
            case "maximum":
                return self.select(self.make("less", b, a), *rates)
            case "select":
                return self.select(a, rates[1], rates[2])
            case "absolute":
                return self.multiply(rates[0], self.select(self.make("less", a, 0.0), -1.0, 1.0))
            case "root":
                return self.multiply(rates[0], self.divide(0.5, node))
            case "exponential":
                return self.multiply(rates[0], node)
            case "logarithm":
                return self.divide(rates[0], a)
            case "sine":
                return self.multiply(rates[0], self.multiply(self.make("cosine", a), 2 * math.pi))
            case "cosine":
                return self.multiply(rates[0], self.multiply(self.make("sine", a), -2 * math.pi))
            case "angle":
                turn = self.subtract(self.both(rates[0], b), self.both(rates[1], a))
                return self.divide(turn, self.dot((a, b), (a, b)))
        return 0.0

    def as_matrix(self, results: Sequence[Term]) -> np.ndarray[Any, Any] | None:
        """[3, 4] if the results are an affine map of the point, within float32's range."""
        rows: dict[Term, Any] = dict(zip(self.point, np.eye(4), strict=False))

        def row(term: Term) -> Any:
            return np.array([0, 0, 0, term]) if isinstance(term, float) else rows[term]

        with np.errstate(all="ignore"):
            for node in nodes_under(results):
                a, b = node.arguments[0], node.arguments[-1]
                if node.operation in ("add", "subtract"):
                    rows[node] = _FOLDED[node.operation](row(a), row(b))
                elif node.operation in ("multiply", "divide") and isinstance(b, float):
                    rows[node] = _FOLDED[node.operation](rows[a], b)
                elif node not in rows:
                    return None
        matrix = np.array([row(result) for result in results])
        return matrix if (abs(matrix) < 1e38).all() else None


def nodes_under(results: Sequence[Term]) -> list[Node]:
    """Those that the results need, each after its arguments."""
    found: set[Node] = set()
    waiting = list(results)
    while waiting:
        term = waiting.pop()
        if isinstance(term, Node) and term not in found:
            found.add(term)
            waiting += term.arguments
    return sorted(found, key=lambda node: node.order)
