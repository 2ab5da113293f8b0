"""Fails if the provider's PTX has arithmetic that could round otherwise than a CPU's."""

import re
import sys
from pathlib import Path

import kernels

#: ptxas may fuse a product and a sum unless they name their rounding.
FAULTS = {
    "is approximate or flushes to zero": r"\S*\.(approx|ftz|full)\b",
    "could be contracted": r"(add|sub|mul)\.f(32|64) ",
    "is fused": r"(fma|mad)\.\S*f(32|64) (?!meant,)",
}


def fault_of(statement: str) -> str | None:
    instruction = re.sub(r"^@\S+ ", "", statement)
    return next((fault for fault, form in FAULTS.items() if re.match(form, instruction)), None)


def main() -> None:
    known_bad = ("@%p1 mul.f32 a, b, c", "fma.rn.f64 a, b, c, d", "sqrt.approx.f32 a, b")
    assert all(map(fault_of, known_bad))
    found, _ = kernels.read(Path(sys.argv[1]))
    faults = [
        f"{kernel.name}: {statement} {fault}"
        for kernel in found
        for statement in kernel.statements
        if (fault := fault_of(statement))
    ]
    if faults:
        raise SystemExit("\n".join(faults[:50]))
    print(f"{len(found)} kernels, {sum(len(k.statements) for k in found)} statements, no fault")


if __name__ == "__main__":
    main()
