"""The values, operators and functions of the plugin language."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import NamedTuple

from .graph import Graph, ProgramError, Term


class Value(NamedTuple):
    kind: str  #: float, int, bool, or mat, whose parts go column by column
    parts: tuple[Term, ...]

    @property
    def type(self) -> str:
        return next(name for name, t in TYPES.items() if t == (self.kind, len(self.parts)))

    def columns(self) -> list[tuple[Term, ...]]:
        side = math.isqrt(len(self.parts))
        return [self.parts[k : k + side] for k in range(0, side * side, side)]


TYPES = {"mat2": ("mat", 4), "mat3": ("mat", 9)} | {
    kind if size == 1 else f"{prefix}vec{size}": (kind, size)
    for prefix, kind in (("", "float"), ("i", "int"), ("b", "bool"))
    for size in (1, 2, 3, 4)
}


def real(*parts: Term) -> Value:
    return Value("float", parts)


def converted(value: Value, type_name: str) -> Value:
    """As an assignment converts, which only turns integers into floats."""
    kind, size = TYPES[type_name]
    if len(value.parts) != size or value.kind not in (kind, "int" if kind == "float" else kind):
        raise ProgramError(f"expected {type_name}, but found {value.type}")
    return Value(kind, value.parts)


def _each(kind: str, function: Callable[..., Term], values: Sequence[Value]) -> Value:
    size = max(len(value.parts) for value in values)
    if any(len(value.parts) not in (1, size) for value in values):
        raise ProgramError(f"{' and '.join(value.type for value in values)} do not go together")
    columns = (value.parts * (size // len(value.parts)) for value in values)
    return Value(kind, tuple(map(function, *columns)))


def _numbers(values: Sequence[Value]) -> str:
    """The kind that they have together."""
    for value in values:
        if value.kind not in ("float", "int"):
            raise ProgramError(f"expected a number or vector, but found {value.type}")
    return "int" if all(value.kind == "int" for value in values) else "float"


# ---- Functions of numbers ----


def _negation(g: Graph, a: Term) -> Term:
    return g.make("equal", a, 0.0)


def _truncated(g: Graph, a: Term) -> Term:
    whole = g.make("floor", g.make("absolute", a))
    return g.select(g.make("less", a, 0.0), g.multiply(whole, -1.0), whole)


def _modulo(g: Graph, a: Term, b: Term) -> Term:
    return g.subtract(a, g.multiply(b, g.make("floor", g.divide(a, b))))


def _power(g: Graph, base: Term, exponent: Term) -> Term:
    if isinstance(exponent, float) and abs(exponent) <= 32 and (2 * exponent).is_integer():
        result: Term = g.make("root", base) if exponent % 1 else 1.0
        for bit in reversed(f"{int(abs(exponent)):b}"):
            result, base = (
                g.multiply(result, base) if bit == "1" else result,
                g.multiply(base, base),
            )
        return g.divide(1.0, result) if exponent < 0 else result
    size, sign = base, 1.0  # type: Term, Term
    if not g.is_never_negative(base):
        odd = g.subtract(1.0, g.multiply(_modulo(g, exponent, 2.0), 2.0))
        sign = g.select(g.make("equal", g.make("floor", exponent), exponent), odd, math.nan)
        size, sign = g.make("absolute", base), g.select(g.make("less", base, 0.0), sign, 1.0)
    size = g.make("exponential", g.multiply(g.make("logarithm", size), exponent))
    return g.select(g.make("equal", exponent, 0.0), 1.0, g.multiply(size, sign))


def _wave(name: str, g: Graph, radians: Term) -> Term:
    return g.make(name, g.multiply(radians, 0.5 / math.pi))


_sine, _cosine = partial(_wave, "sine"), partial(_wave, "cosine")


def _other_leg(g: Graph, a: Term) -> Term:
    return g.make("root", g.multiply(g.subtract(1.0, a), g.add(a, 1.0)))


def _hyperbolic(sign: float, g: Graph, a: Term) -> Term:
    grown = g.make("exponential", a)
    return g.add(g.multiply(grown, 0.5), g.divide(sign / 2, grown))


def _tanh(g: Graph, a: Term) -> Term:
    return g.subtract(1.0, g.divide(2.0, g.add(g.make("exponential", g.multiply(a, 2.0)), 1.0)))


def _clamp(g: Graph, a: Term, low: Term, high: Term) -> Term:
    return g.make("minimum", high, g.make("maximum", low, a))


def _smoothstep(g: Graph, low: Term, high: Term, a: Term) -> Term:
    t = _clamp(g, g.divide(g.subtract(a, low), g.subtract(high, low)), 0.0, 1.0)
    return g.multiply(g.multiply(t, t), g.subtract(3.0, g.multiply(t, 2.0)))


def _primitive(operation: str) -> Callable[..., Term]:
    return lambda g, *arguments: g.make(operation, *arguments)


_ON_PARTS: dict[tuple[str, int], Callable[..., Term]] = {
    ("sin", 1): _sine,
    ("cos", 1): _cosine,
    ("tan", 1): lambda g, a: g.divide(_sine(g, a), _cosine(g, a)),
    ("asin", 1): lambda g, a: g.make("angle", a, _other_leg(g, a)),
    ("acos", 1): lambda g, a: g.make("angle", _other_leg(g, a), a),
    ("atan", 1): lambda g, a: g.make("angle", _clamp(g, a, -1e30, 1e30), 1.0),
    ("atan", 2): _primitive("angle"),
    ("sinh", 1): partial(_hyperbolic, -1.0),
    ("cosh", 1): partial(_hyperbolic, 1.0),
    ("tanh", 1): _tanh,
    ("radians", 1): lambda g, a: g.multiply(a, math.pi / 180),
    ("degrees", 1): lambda g, a: g.multiply(a, 180 / math.pi),
    ("exp", 1): _primitive("exponential"),
    ("exp2", 1): lambda g, a: g.make("exponential", g.multiply(a, math.log(2))),
    ("log", 1): _primitive("logarithm"),
    ("log2", 1): lambda g, a: g.multiply(g.make("logarithm", a), 1 / math.log(2)),
    ("pow", 2): _power,
    ("sqrt", 1): _primitive("root"),
    ("inversesqrt", 1): lambda g, a: g.divide(1.0, g.make("root", a)),
    ("abs", 1): _primitive("absolute"),
    ("sign", 1): lambda g, a: g.subtract(g.make("less", 0.0, a), g.make("less", a, 0.0)),
    ("floor", 1): _primitive("floor"),
    ("ceil", 1): lambda g, a: g.multiply(g.make("floor", g.multiply(a, -1.0)), -1.0),
    ("round", 1): lambda g, a: g.make("floor", g.add(a, 0.5)),
    ("trunc", 1): _truncated,
    ("fract", 1): lambda g, a: _modulo(g, a, 1.0),
    ("mod", 2): _modulo,
    ("min", 2): _primitive("minimum"),
    ("max", 2): _primitive("maximum"),
    ("clamp", 3): _clamp,
    ("fma", 3): lambda g, a, b, c: g.add(g.multiply(a, b), c),
    ("mix", 3): lambda g, a, b, t: g.dot((a, b), (g.subtract(1.0, t), t)),
    ("step", 2): _primitive("at_most"),
    ("smoothstep", 3): _smoothstep,
}
_KEEP_INTEGERS = ("abs", "sign", "min", "max", "clamp")

_COMPARISONS: dict[str, Callable[..., Term]] = {
    "lessThan": _primitive("less"),
    "lessThanEqual": _primitive("at_most"),
    "greaterThan": lambda g, a, b: g.make("less", b, a),
    "greaterThanEqual": lambda g, a, b: g.make("at_most", b, a),
    "equal": _primitive("equal"),
    "notEqual": lambda g, a, b: _negation(g, g.make("equal", a, b)),
}
_ORDERS = dict(zip(("<", "<=", ">", ">="), _COMPARISONS, strict=False))

# ---- Functions of vectors ----


def _dot(g: Graph, a: Value, b: Value) -> Value:
    _numbers((a, b))
    return real(g.dot(a.parts, converted(b, real(*a.parts).type).parts))


def _length(g: Graph, a: Value) -> Value:
    return real(g.make("root", *_dot(g, a, a).parts))


def _normalize(g: Graph, a: Value) -> Value:
    return operate(g, "*", a, operate(g, "/", real(1.0), _length(g, a)))


def _cross(g: Graph, left: Value, right: Value) -> Value:
    a, b = converted(left, "vec3").parts, converted(right, "vec3").parts
    return real(
        *(g.subtract(g.both(a[k - 2], b[k - 1]), g.both(a[k - 1], b[k - 2])) for k in range(3))
    )


def _transpose(_: Graph, a: Value) -> Value:
    if a.kind != "mat":
        raise ProgramError(f"expected a matrix, but found {a.type}")
    return Value("mat", tuple(part for row in zip(*a.columns(), strict=True) for part in row))


def _rotmat(g: Graph, axis: Value, radians: Value) -> Value:
    """Turns by minus the angle."""
    unit, (angle,) = _normalize(g, converted(axis, "vec3")), converted(radians, "float").parts
    sine, cosine = _sine(g, angle), _cosine(g, angle)
    parts: list[Term] = []
    for k in range(3):
        basis = real(*(float(i == k) for i in range(3)))
        weights = (cosine, sine, g.both(g.subtract(1.0, cosine), unit.parts[k]))
        terms = zip(basis.parts, _cross(g, basis, unit).parts, unit.parts, strict=True)
        parts += [g.dot(term, weights) for term in terms]
    return Value("mat", tuple(parts))


def _rotate_euler(g: Graph, radians: Value) -> Value:
    turns = [
        _rotmat(g, real(*(float(i == k) for i in range(3))), real(angle))
        for k, angle in enumerate(converted(radians, "vec3").parts)
    ]
    return reduce(partial(operate, g, "*"), turns)


def _truths(value: Value) -> tuple[Term, ...]:
    if value.kind != "bool":
        raise ProgramError(f"expected a truth value, but found {value.type}")
    return value.parts


_ON_VALUES: dict[tuple[str, int], Callable[..., Value]] = {
    ("dot", 2): _dot,
    ("length", 1): _length,
    ("distance", 2): lambda g, a, b: _length(g, operate(g, "-", a, b)),
    ("normalize", 1): _normalize,
    ("cross", 2): _cross,
    ("transpose", 1): _transpose,
    ("rotmat", 2): _rotmat,
    ("rotate_euler", 1): _rotate_euler,
    ("all", 1): lambda g, a: Value("bool", (reduce(g.both, _truths(a)),)),
    ("any", 1): lambda g, a: Value("bool", (reduce(partial(g.make, "maximum"), _truths(a)),)),
    ("not", 1): lambda g, a: Value("bool", tuple(_negation(g, part) for part in _truths(a))),
}


def _construct(g: Graph, type_name: str, values: Sequence[Value]) -> Value:
    kind, size = TYPES[type_name]
    parts = [
        _truncated(g, part) if kind == "int" and value.kind not in ("int", "bool") else part
        for value in values
        for part in value.parts
    ]
    if len(parts) == 1:
        step = math.isqrt(size) + 1 if kind == "mat" else 1
        parts = [0.0 if k % step else parts[0] for k in range(size)]
    if len(parts) < size or (len(parts) > size and (kind == "mat" or len(values) > 1)):
        raise ProgramError(f"{type_name} takes {size} numbers, not {len(parts)}")
    if kind == "bool":
        parts = [_negation(g, _negation(g, part)) for part in parts]
    return Value(kind, tuple(parts[:size]))


def call(g: Graph, name: str, values: Sequence[Value]) -> Value:
    key = (name, len(values))
    if name in TYPES:
        return _construct(g, name, values)
    if key == ("mix", 3) and values[2].kind == "bool":
        return _each(_numbers(values[:2]), g.select, values[::-1])
    if key in _ON_PARTS:
        kind = _numbers(values)
        return _each(
            kind if name in _KEEP_INTEGERS else "float", partial(_ON_PARTS[key], g), values
        )
    if key in _ON_VALUES:
        return _ON_VALUES[key](g, *values)
    if name in _COMPARISONS and len(values) == 2 and "mat" not in (values[0].kind, values[1].kind):
        return _each("bool", partial(_COMPARISONS[name], g), values)
    if name in ("f_hash1", "f_hash2", "f_hash3"):
        _numbers(values)
        parts = [part for value in values for part in value.parts]
        if len(parts) == int(name[-1]):
            return real(g.make(name[2:], *parts))
    raise ProgramError(f"there is no function {name}({', '.join(v.type for v in values)})")


def _product(g: Graph, a: Value, b: Value) -> Value:
    """Of a matrix and a matrix or vector, either way round."""
    rows = _transpose(g, a).columns() if a.kind == "mat" else [a.parts]
    columns = b.columns() if b.kind == "mat" else [b.parts]
    if len(rows[0]) != len(columns[0]):
        raise ProgramError(f"{a.type} and {b.type} do not go together")
    parts = tuple(g.dot(row, column) for column in columns for row in rows)
    return Value("mat" if a.kind == b.kind else "float", parts)


def operate(g: Graph, symbol: str, a: Value, b: Value) -> Value:
    if symbol in ("&&", "||"):
        pair = Value("bool", converted(a, "bool").parts + converted(b, "bool").parts)
        return call(g, "all" if symbol == "&&" else "any", [pair])
    if symbol in _ORDERS:
        return call(g, _ORDERS[symbol], [converted(a, "float"), converted(b, "float")])
    if symbol in ("==", "!="):
        same = call(g, "all", [call(g, "equal", [a, b])])
        return same if symbol == "==" else call(g, "not", [same])
    if symbol == "%":
        return _each("int", partial(_modulo, g), [converted(a, "int"), converted(b, "int")])
    others = [value for value in (a, b) if value.kind != "mat"]
    kind = _numbers(others)
    if len(others) < 2:
        if symbol == "*" and all(len(value.parts) > 1 for value in others):
            return _product(g, a, b)
        kind = "mat"
    function = {"+": g.add, "-": g.subtract, "*": g.multiply, "/": g.divide}[symbol]
    result = _each(kind, function, (a, b))
    return (
        _each(kind, partial(_truncated, g), [result]) if (kind, symbol) == ("int", "/") else result
    )
