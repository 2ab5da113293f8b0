"""Turns a graph into the instructions of raygrad/flame.h."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from .graph import Node, ProgramError, Term, nodes_under

_NAMES = """constant shift scale scale_add into add subtract multiply multiply_add divide minimum
    maximum less at_most equal select absolute floor root exponential logarithm sine_cosine angle
    hash1 hash2 hash3 random callback"""
_OPCODES = {name: code for code, name in enumerate(_NAMES.split())}
_RESULT, _RETURNED, _FIRST_FREE, _REGISTERS = 4, 7, 16, 96


class Instruction(NamedTuple):
    opcode: int
    target: int
    a: int = 0
    b: int = 0
    c: int = 0
    constants: tuple[float, ...] = ()  #: if there are any, `c` is to be their place


class _Step(NamedTuple):
    name: str
    operands: tuple[Term, ...]
    constants: tuple[float, ...] = ()


def _select_steps(nodes: list[Node], uses: Counter[Term]) -> dict[Node, _Step]:
    """Constants become part of their instructions, and a product of the one sum that uses it."""
    steps: dict[Node, _Step] = {}
    for node in nodes:
        name, arguments = node.operation, node.arguments
        a, b = arguments[0], arguments[-1]
        step = _Step(name, arguments)
        if name in ("register", "random", "callback"):
            step = _Step(name, (), tuple(k for k in arguments if isinstance(k, float)))
        elif name in ("add", "multiply") and isinstance(b, float):
            step = _Step("shift" if name == "add" else "scale", (a,), (b,))
        elif name == "returned" and isinstance(b, float):
            step = _Step(name, (a,), (b,))
        elif name == "divide" and isinstance(a, float):
            step = _Step("into", (b,), (a,))
        elif name in ("add", "subtract"):
            for term, other in ((b, a), (a, b)) if name == "add" else ((b, a),):
                if not isinstance(term, Node) or uses[term] > 1:
                    continue
                product = steps[term]
                if product.name == "scale":
                    factor = product.constants[0] * (1 if name == "add" else -1)
                    step = _Step("scale_add", (*product.operands, other), (factor,))
                elif product.name == "multiply" and name == "add":
                    step = _Step("multiply_add", (*product.operands, other))
                else:
                    continue
                del steps[term]
                break
        steps[node] = step
    return steps


class _Assembler:
    def __init__(self, results: Sequence[Term]) -> None:
        nodes = nodes_under(results)
        self.uses = Counter([*results, *(a for node in nodes for a in node.arguments)])
        self.steps = _select_steps(nodes, self.uses)
        self.homes = {term: _RESULT + k for k, term in enumerate(results)}
        self.places: dict[Term, int] = {}
        self.free = list(range(_REGISTERS - 1, _FIRST_FREE - 1, -1))
        self.code: list[Instruction] = []

    def take(self) -> int:
        if not self.free:
            raise ProgramError(f"it needs more than {_REGISTERS - _FIRST_FREE} values at once")
        return self.free.pop()

    def place(self, node: Node) -> int:
        self.places[node] = self.homes.get(node) or self.take()
        return self.places[node]

    def read(self, operands: Sequence[Term]) -> list[int]:
        """Their registers, of which those that are read for the last time become free."""
        registers = [self.places[t] if isinstance(t, Node) else self.take() for t in operands]
        for term, register in zip(operands, registers, strict=True):
            if isinstance(term, float):
                self.code.append(Instruction(_OPCODES["constant"], register, constants=(term,)))
            self.uses[term] -= 1
            if register >= _FIRST_FREE and (isinstance(term, float) or not self.uses[term]):
                self.free.append(register)
        return registers

    def emit(self, node: Node, step: _Step, waves: dict[tuple[str, Term], Node]) -> None:
        if step.name in ("register", "returned"):
            first = _RETURNED if step.name == "returned" else 0
            self.places[node] = first + int(step.constants[0])
        elif step.name == "callback":
            self.code.append(Instruction(_OPCODES["callback"], _RETURNED, constants=step.constants))
        elif step.name not in ("sine", "cosine"):
            a, b, c = [*self.read(step.operands), 0, 0, 0][:3]
            opcode = _OPCODES[step.name]
            self.code.append(Instruction(opcode, self.place(node), a, b, c, step.constants))
        elif node not in self.places:
            pair = [waves.get((name, step.operands[0])) for name in ("sine", "cosine")]
            angle = self.read([step.operands[0] for wave in pair if wave])[0]
            sine, cosine = (self.place(wave) if wave else self.take() for wave in pair)
            self.code.append(Instruction(_OPCODES["sine_cosine"], sine, angle, cosine))
            self.free += [k for k, wave in zip((sine, cosine), pair, strict=True) if not wave]


def assemble(results: Sequence[Term]) -> list[Instruction]:
    """A program that leaves these in the registers from RG_FLAME_RESULT on."""
    assembler = _Assembler(results)
    waves = {(node.operation, node.arguments[0]): node for node in assembler.steps}
    for node, step in assembler.steps.items():
        assembler.emit(node, step, waves)
    code = assembler.code
    for register, term in enumerate(results, _RESULT):
        if isinstance(term, float):
            code.append(Instruction(_OPCODES["constant"], register, constants=(term,)))
        elif (source := assembler.places[term]) != register:
            code.append(Instruction(_OPCODES["scale"], register, source, constants=(1.0,)))
    return code
