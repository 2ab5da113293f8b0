"""Turns the provider's PTX into C, so that the emulator can run the code that nvcc made.

It knows the instructions that raygrad's kernels use, and stops at any other.
Usage: translate.py PROVIDER OUTPUT.c...
"""

import re
import sys
from pathlib import Path

import kernels

TYPE = re.compile(r"pred|[busf](8|16|32|64)")
NAMED_REGISTERS = {"meant", "tmp"}
COMPARISONS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}

#: Instructions whose operands and result all have its type. {w} is the width, {f} a libm suffix.
SIMPLE = {
    "mov": "{0}",
    "cvta": "{0}",
    "add": "{0} + {1}",
    "add.rz": "add_toward_zero({0}, {1})",
    "sub": "{0} - {1}",
    "mul": "{0} * {1}",
    "mul.lo": "(u64){0} * {1}",
    "mul.hi": "((__int128){0} * {1}) >> {w}",
    "mad.lo": "(u64){0} * {1} + {2}",
    "div": "{0} / {1}",
    "rem": "{0} % {1}",
    "rcp": "1 / {0}",
    "sqrt": "sqrt{f}({0})",
    "fma": "fma{f}({0}, {1}, {2})",
    "copysign": "copysign{f}({1}, {0})",
    "neg": "-{0}",
    "abs": "{0} < 0 ? -{0} : {0}",
    "and": "{0} & {1}",
    "or": "{0} | {1}",
    "xor": "{0} ^ {1}",
    "not": "~{0}",
    "min": "{0} < {1} ? {0} : {1}",
    "max": "{0} > {1} ? {0} : {1}",
    "brev": "reversed({0})",
    "prmt": "permuted({0}, {1}, {2})",
    "shf.l.wrap": "((u64){1} << 32 | {0}) << ({2} & 31) >> 32",
    "shf.r.wrap": "((u64){1} << 32 | {0}) >> ({2} & 31)",
}
FOR_FLOATS = {"min": "minimum({0}, {1})", "max": "maximum({0}, {1})", "abs": "fabs{f}({0})"}
COUNTS = {
    "clz": "{0} ? __builtin_clzll({0}) - (64 - {w}) : {w}",
    "popc": "__builtin_popcountll({0})",
    "bfind.shiftamt": "{0} ? __builtin_clzll({0}) - (64 - {w}) : -1",
}
ATOMICS = {"add": "old + {0}", "exch": "{0}", "cas": "old == {0} ? {1} : old"}
ATOMICS |= {"max": "old > {0} ? old : {0}", "min": "old < {0} ? old : {0}", "or": "old | {0}"}
IGNORED = {"rn", "to", "global", "local", "param", "const", "nc", "volatile", "uni", "gl", "sys"}


def _identifier(name: str) -> str:
    return re.sub(r"\W", "_", name)


def _value(operand: str, kind: str) -> str:
    """A C expression, which can be assigned to if the operand is a register."""
    if operand.startswith("!"):
        return f"!{_value(operand[1:], kind)}"
    if re.fullmatch(r"0[fd][0-9A-F]+", operand):
        return f"((reg){{0x{operand[2:]}U}}).{kind}"
    if re.fullmatch(r"-?\d+U?|0x\w+", operand):
        return f"({kind})({operand.removesuffix('U')}ULL)"
    if operand.startswith("%") or operand in NAMED_REGISTERS:
        return f"{_identifier(operand)}.{kind}"
    return f"(u64){_identifier(operand)}"


def _assign(register: str, kind: str, expression: str) -> str:
    """Integers are extended to the whole register, which may be wider than the instruction."""
    if register == "_":
        return ""
    return f"{_value(register, kind if kind[0] == 'f' else 'u64')} = ({kind})({expression});"


def _place(operand: str, kind: str, count: int, modifiers: list[str]) -> str:
    base, _, offset = operand.strip("[]").partition("+")
    address = f"{_value(base, 'u64')} + {offset or 0}, {count * int(kind[1:]) // 8}"
    if "local" in modifiers:
        return f"(({kind} *)LOCAL({address}))"
    return f"(({kind} *)aligned({address}))"


def _elements(operand: str) -> list[str]:
    return operand.strip("{}").replace(" ", "").split(",")


def _memory(name: str, modifiers: list[str], kind: str, operands: list[str]) -> str:
    if name == "atom":
        values = [_value(operand, kind) for operand in operands[2:]]
        update = ATOMICS[modifiers[-1]].format(*values)
        start = f"{kind} *at = {_place(operands[1], kind, 1, modifiers)}, old = *at;"
        return f"{start} *at = {update}; {_assign(operands[0], kind, 'old')}"
    elements = _elements(operands[name == "st"])
    start = f"{kind} *at = {_place(operands[name == 'ld'], kind, len(elements), modifiers)};"
    if name == "ld":
        return start + "".join(_assign(e, kind, f"at[{k}]") for k, e in enumerate(elements))
    return start + "".join(f"at[{k}] = {_value(e, kind)};" for k, e in enumerate(elements))


def _repack(kind: str, target: str, source: str) -> str:
    parts = _elements(max(target, source, key=lambda operand: operand.startswith("{")))
    width = int(kind[1:]) // len(parts)
    if target.startswith("{"):
        whole = _value(source, kind)
        return "".join(
            _assign(part, f"u{width}", f"{whole} >> {k * width}") for k, part in enumerate(parts)
        )
    terms = (f"(u64){_value(part, f'u{width}')} << {k * width}" for k, part in enumerate(parts))
    return _assign(target, kind, " | ".join(terms))


def _comparison(test: str, kind: str, a: str, b: str) -> str:
    unordered = f"{a} != {a} || {b} != {b}" if kind[0] == "f" else "0"
    if test in ("num", "nan"):
        return f"{'!' * (test == 'num')}({unordered})"
    result = f"{a} {COMPARISONS[test[:2]]} {b}"
    return f"{unordered} || {result}" if test[2:] == "u" else f"!({unordered}) && {result}"


def _conversion(rounding: list[str], to: str, source: str, value: str) -> str:
    whole = {"rzi": "trunc", "rni": "rint", "rmi": "floor", "rpi": "ceil"}
    if rounding and rounding[0] in ("rm", "rp"):  # float64 to float32, outward
        wrong, toward = (">", "-INFINITY") if rounding[0] == "rm" else ("<", "INFINITY")
        return f"(f32){value} {wrong} {value} ? nextafterf((f32){value}, {toward}) : (f32){value}"
    if rounding:
        value = f"{whole[rounding[0]]}({value})"
    return f"to_{to}({value}, {int(source == 'f64')})" if source[0] == "f" != to[0] else value


def _result(key: str, kinds: list[str], operands: list[str]) -> tuple[str, str]:
    """The type and the value of an instruction that computes one."""
    name, *modifiers = key.split(".")
    kind, width = kinds[-1], int(kinds[-1][1:])
    values = [_value(operand, kind) for operand in operands]
    counts = [_value(operand, "u32") for operand in operands]
    if name == "cvt":
        return kinds[0], _conversion(modifiers, *kinds, values[0])
    if name == "setp" and len(modifiers) == 1:
        return "u8", _comparison(modifiers[0], kind, *values)
    if name == "selp":
        return kind, f"{_value(operands[2], 'u8')} ? {values[0]} : {values[1]}"
    if key in ("mul.wide", "mad.wide"):
        wide = f"{kind[0]}{2 * width}"
        terms = [f"({wide}){values[0]} * {values[1]}", *(_value(o, wide) for o in operands[2:])]
        return wide, " + ".join(terms)
    if name in ("shl", "shr"):
        shift = "left" if name == "shl" else "signed" if kind[0] == "s" else "right"
        return kind, f"shift_{shift}({values[0]}, {counts[1]})"
    if name == "bfi":
        return kind, f"insert_bits({values[0]}, {values[1]}, {counts[2]}, {counts[3]})"
    if name == "bfe" and kind[0] == "u":
        return kind, f"shift_right({values[0]}, {counts[1]}) & low_bits({counts[2]})"
    if key in COUNTS:
        return "u32", COUNTS[key].format(*values, w=width)
    form = FOR_FLOATS.get(key, SIMPLE[key]) if kind[0] == "f" else SIMPLE[key]
    return kind, form.format(*values, w=width, f="f" * (kind == "f32"))


def _instruction(statement: str) -> str:
    mnemonic, _, rest = statement.partition(" ")
    operands = re.findall(r"\{[^}]*\}|[^,\s]+", rest)
    name, *parts = mnemonic.split(".")
    kinds = [p.replace("pred", "u8").replace("b", "u") for p in parts if TYPE.fullmatch(p)]
    modifiers = [part for part in parts if not TYPE.fullmatch(part)]
    if name == "bra":
        return f"goto {_identifier(operands[0])};"
    if name == "call":
        found = re.fullmatch(r"(?:\((\w+)\), )?(\w+), \((.*)\)", rest)
        assert found, statement
        return (
            f"{found[2]}({', '.join(filter(None, (found[1] or '(void *)0', found[3].strip())))});"
        )
    if name in ("ret", "membar", "fence"):
        return "return;" * (name == "ret")
    if name in ("ld", "st", "atom"):
        return _memory(name, modifiers, kinds[0], operands)
    if name == "mov" and "{" in rest:
        return _repack(kinds[0], *operands)
    key = ".".join([name, *(modifier for modifier in modifiers if modifier not in IGNORED)])
    kind, value = _result(key, kinds, operands[1:])
    return _assign(operands[0], kind, f"({value}) & 1" if "pred" in parts else value)


def _statement(statement: str) -> str:
    if statement.endswith(":"):
        return f"{_identifier(statement[:-1])}:;"
    if local := re.fullmatch(r"\.local \.align (\d+) \.b8 (\w+)\[(\d+)\]", statement):
        return (
            f"_Alignas({local[1]}) char depot[{local[3]}]; char *{local[2]} = depot;"
            "memset(depot, 0xfd, sizeof depot);"
        )
    if statement.startswith((".reg", ".param")):
        return ""
    guard = re.match(r"@(\S+) (.*)", statement)
    try:
        code = f"{{{_instruction(guard[2] if guard else statement)}}}"
    except (KeyError, IndexError):
        raise SystemExit(f"no translation for: {statement}") from None
    return f"if ({_value(guard[1], 'u8')}) {code}" if guard else code


def _head(kernel: kernels.Kernel) -> str:
    name = kernel.name
    if kernel.parameters is None:
        return f"void {name}(void *{name}_param_0, void *{name}_param_1, u32 block, u32 lane)"
    return f"void {name}({', '.join(f'void *{p}' for p in ('func_retval0', *kernel.parameters))})"


def _argument_buffers(statements: list[str]) -> str:
    sizes: dict[str, int] = {}
    for statement in statements:
        if found := re.fullmatch(r"\.param .* (\w+)(?:\[(\d+)\])?", statement):
            sizes[found[1]] = max(sizes.get(found[1], 8), int(found[2] or 0))
    return "".join(f"_Alignas(16) char {name}[{size}];" for name, size in sizes.items())


def _function(kernel: kernels.Kernel) -> str:
    used = set(re.findall(r"%[\w.]+", " ".join(kernel.statements))) - {"%ctaid.x", "%tid.x"}
    is_kernel = kernel.parameters is None
    # A function may be handed its caller's local memory.
    local = "within(at, bytes, depot, sizeof depot)" if is_kernel else "aligned(at, bytes)"
    lines = [
        f"#define LOCAL(at, bytes) {local}",
        _head(kernel),
        "{ reg "
        + "_ctaid_x = {block}, _tid_x = {lane}, " * is_kernel
        + ", ".join(sorted(map(_identifier, used | NAMED_REGISTERS)))
        + ";",
        _argument_buffers(kernel.statements),
        *map(_statement, kernel.statements),
        "}\n#undef LOCAL\n",
    ]
    return "\n".join(lines)


def _table(declaration: str) -> str:
    found = re.fullmatch(r"\.align (\d+) \.b8 (\S+)(\[\d+\] = .*)", declaration)
    if not found:
        raise SystemExit(f"no translation for: {declaration}")
    return f"static const _Alignas({found[1]}) u8 {_identifier(found[2])}{found[3]};\n"


def main() -> None:
    found, tables = kernels.read(Path(sys.argv[1]))
    start = '#include "machine.h"\n' + "".join(map(_table, sorted(tables)))
    start += "".join(f"{_head(kernel)};\n" for kernel in found if kernel.parameters is not None)
    outputs = sys.argv[2:]
    for number, output in enumerate(outputs):
        Path(output).write_text(start + "".join(map(_function, found[number :: len(outputs)])))


if __name__ == "__main__":
    main()
