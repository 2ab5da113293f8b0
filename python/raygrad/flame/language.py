"""Reads the body of a plugin. It has no loops, so reading it is running it: both sides of a branch
run, and each assignment holds only where its conditions do."""

from __future__ import annotations

import math
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

from .graph import Graph, ProgramError, Term
from .library import TYPES, Value, call, converted, operate, real

MOST_NESTING = 64

_TOKEN = r"""(?P<space>\s+|//[^\n]*|/\*(?s:.*?)\*/) | (?P<unclosed>/\*)
    | (?P<number>(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?[fF]?) | (?P<name>[A-Za-z_]\w*)
    | (?P<parameter>@(?:%s)) | (?P<symbol>[-+*/<>=!]=|&&|\|\||\+\+|--|[-+*/%%<>=!?:;,.(){}\[\]])
    | (?P<other>@?\w+|.)"""
_LEVELS = (("||",), ("&&",), ("==", "!="), ("<", "<=", ">", ">="), ("+", "-"), ("*", "/", "%"))
_PRECEDENCE = {symbol: level for level, symbols in enumerate(_LEVELS) for symbol in symbols}
_LOOPS = ("for", "while", "do", "switch", "struct", "uint", "double")
_CONSTANTS = {
    "PI": real(math.pi),
    "TWOPI": real(2 * math.pi),
    "DEGTORAD": real(math.pi / 180),
    "discarded_point": real(math.nan, math.nan, math.nan),
    "true": Value("bool", (1.0,)),
    "false": Value("bool", (0.0,)),
}


class Token(NamedTuple):
    kind: str
    text: str
    line: int


def tokens_of(body: str, parameters: Collection[str]) -> tuple[Token, ...]:
    names = "|".join(map(re.escape, sorted(parameters, key=len, reverse=True))) or "(?!)"
    tokens, line = [], 1
    for match in re.finditer(_TOKEN % names, body, re.VERBOSE | re.ASCII):
        kind, text = match.lastgroup or "", match[0]
        if kind in ("other", "unclosed"):
            known = "is no declared parameter" if text[0] == "@" else "is not understood"
            problem = "opens a comment that never ends" if kind == "unclosed" else known
            raise ProgramError(f"line {line}: {text[:40]!r} {problem}")
        if kind != "space":
            tokens.append(Token(kind, text, line))
        line += text.count("\n")
    return (*tokens, Token("end", "the end", tokens[-1].line if tokens else line))


@dataclass(slots=True)
class _Variable:
    value: Value
    condition: Term  #: under which it was declared, and so need not be asked again


class _Reader:
    def __init__(self, g: Graph, tokens: tuple[Token, ...], names: Mapping[str, Value]) -> None:
        self.g, self.tokens, self.at, self.nesting = g, tokens, 0, 0
        self.scopes = [{name: _Variable(v, 1.0) for name, v in (_CONSTANTS | dict(names)).items()}]
        self.condition: Term = 1.0
        self.returns: list[tuple[Term, Value]] = []
        self.result_type = "vec3"

    # ---- Tokens ----

    def next(self) -> Token:
        self.at += 1
        return self.tokens[min(self.at, len(self.tokens)) - 1]

    def peek(self) -> str:
        return self.tokens[min(self.at, len(self.tokens) - 1)].text

    def accept(self, text: str) -> bool:
        found = self.peek() == text
        self.at += found
        return found

    def expect(self, text: str) -> None:
        if not self.accept(text):
            raise ProgramError(f"expected {text!r} before {self.peek()!r}")

    def name(self) -> str:
        token = self.next()
        if token.kind != "name":
            raise ProgramError(f"expected a name, but found {token.text!r}")
        return token.text

    def variable(self, name: str) -> _Variable:
        for scope in reversed(self.scopes):
            if name in scope:
                return scope[name]
        raise ProgramError(f"{name} is not supported" if name in _LOOPS else f"{name} is unknown")

    @contextmanager
    def nested(self) -> Iterator[None]:
        self.nesting += 1
        if self.nesting > MOST_NESTING:
            raise ProgramError(f"it is nested more than {MOST_NESTING} deep")
        yield
        self.nesting -= 1

    # ---- Expressions ----

    def expression(self) -> Value:
        with self.nested():
            value = self.operations(0)
            if not self.accept("?"):
                return value
            (condition,), a = converted(value, "bool").parts, self.expression()
            self.expect(":")
            b = self.expression()
            kind = b.type if a.kind == "int" else a.type
            return self.choice(condition, converted(a, kind), converted(b, kind))

    def choice(self, condition: Term, a: Value, b: Value) -> Value:
        pairs = zip(a.parts, b.parts, strict=True)
        return Value(a.kind, tuple(self.g.select(condition, *pair) for pair in pairs))

    def operations(self, least: int) -> Value:
        value = self.operand()
        while (level := _PRECEDENCE.get(self.peek(), -1)) >= least:
            symbol = self.next().text
            value = operate(self.g, symbol, value, self.operations(level + 1))
        return value

    def operand(self) -> Value:
        if self.peek() not in ("-", "+", "!"):
            value = self.primary()
            kind, chosen = self.selection(value)
            return Value(kind, tuple(value.parts[k] for k in chosen))
        symbol = self.next().text
        with self.nested():
            value = self.operand()
        if symbol == "!":
            return call(self.g, "not", [value])
        return operate(self.g, "*", value, Value("int", (float(f"{symbol}1"),)))

    def primary(self) -> Value:
        token = self.next()
        if token.kind == "number":
            return Value(
                "int" if token.text.isdigit() else "float", (float(token.text.rstrip("fF")),)
            )
        if token.text == "(":
            value = self.expression()
            self.expect(")")
            return value
        if token.kind not in ("name", "parameter"):
            raise ProgramError(f"expected a value, but found {token.text!r}")
        if not self.accept("("):
            return self.variable(token.text).value
        if token.text == "random":
            self.expect("next")
            self.expect(")")
            return real(self.g.random())
        values = [self.expression()]
        while self.accept(","):
            values.append(self.expression())
        self.expect(")")
        return call(self.g, token.text, values)

    def selection(self, value: Value) -> tuple[str, list[int]]:
        """The kind and the parts that swizzles and indices pick."""
        kind, chosen = value.kind, list(range(len(value.parts)))
        while self.peek() in (".", "["):
            if self.next().text == ".":
                letters = self.name()
                sets = (
                    s for s in ("xyzw", "rgba", "stpq") if set(letters) <= set(s[: len(chosen)])
                )
                if kind == "mat" or len(letters) > 4 or not (axes := next(sets, "")):
                    raise ProgramError(f"this value has no .{letters[:40]}")
                chosen = [chosen[axes.index(letter)] for letter in letters]
                continue
            (index,) = converted(self.expression(), "int").parts
            self.expect("]")
            width = math.isqrt(len(chosen)) if kind == "mat" else 1
            if not isinstance(index, float) or not 0 <= index < len(chosen) // width:
                raise ProgramError(f"an index must be a constant below {len(chosen) // width}")
            kind, chosen = "float" if kind == "mat" else kind, chosen[int(index) * width :][:width]
        return kind, chosen

    # ---- Statements. Those that give a bool say whether they always return. ----

    def statements(self, end: str) -> bool:
        self.scopes.append({})
        returns = False
        while not self.accept(end):
            returns |= self.statement()
        self.scopes.pop()
        return returns

    def statement(self) -> bool:
        with self.nested():
            if self.accept("{"):
                return self.statements("}")
            if self.accept("if"):
                return self.branches()
            if returns := self.accept("return"):
                self.returns.append(
                    (self.condition, converted(self.expression(), self.result_type))
                )
            elif self.accept("const") or self.peek() in TYPES:
                self.declaration()
            elif self.peek() != ";":
                self.assignment()
            self.expect(";")
            return returns

    def branches(self) -> bool:
        self.expect("(")
        test, outer = converted(self.expression(), "bool"), self.condition
        self.expect(")")
        self.condition = self.g.both(outer, *test.parts)
        returns = self.statement()
        self.condition = self.g.both(outer, *call(self.g, "not", [test]).parts)
        returns &= self.accept("else") and self.statement()
        self.condition = outer
        return returns

    def declaration(self) -> None:
        if (type_name := self.name()) not in TYPES:
            raise ProgramError(f"the type {type_name} is not supported")
        kind, size = TYPES[type_name]
        while True:
            name = self.name()
            if self.peek() == "(":
                raise ProgramError(f"{name} is a function, and a plugin is only the body of one")
            value = self.expression() if self.accept("=") else Value(kind, (0.0,) * size)
            self.scopes[-1][name] = _Variable(converted(value, type_name), self.condition)
            if not self.accept(","):
                return

    def assignment(self) -> None:
        variable = self.variable(self.name())
        parts = list(variable.value.parts)
        kind, chosen = self.selection(variable.value)
        old, symbol = Value(kind, tuple(parts[k] for k in chosen)), self.next().text
        if symbol not in ("=", "+=", "-=", "*=", "/=", "++", "--"):
            raise ProgramError(f"expected an assignment, but found {symbol!r}")
        new = Value("int", (1.0,)) if symbol in ("++", "--") else self.expression()
        new = converted(new if symbol == "=" else operate(self.g, symbol[0], old, new), old.type)
        if variable.condition is not self.condition:
            new = self.choice(self.condition, new, old)
        for k, part in zip(chosen, new.parts, strict=True):
            parts[k] = part
        variable.value = Value(variable.value.kind, tuple(parts))


def run(
    g: Graph, tokens: tuple[Token, ...], names: Mapping[str, Value], result_type: str = "vec3"
) -> Value:
    """What the body returns. `names` are its variables, and with an @ its parameters."""
    reader = _Reader(g, tokens, names)
    reader.result_type = result_type
    try:
        if not reader.statements("the end"):
            raise ProgramError(f"the body can end without returning a {result_type}")
        result = reader.returns.pop()[1]
        for condition, value in reversed(reader.returns):
            result = reader.choice(condition, value, result)
    except ProgramError as error:
        line = tokens[min(max(reader.at, 1), len(tokens)) - 1].line
        raise ProgramError(f"line {line}: {error}") from None
    return result
