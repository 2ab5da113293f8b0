"""Times raygrad beside its peers and prints the ratios, worst first. Run it on an idle machine."""

import argparse
import importlib
import math
import os
from pathlib import Path

import at_scale
import from_c
import from_python
import supporting
from timing import Result

import raygrad as rg

#: Each file there has a generator `run`, which yields results.
AREAS = sorted(path.stem for path in Path(__file__).with_name("areas").glob("*.py"))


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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("meshes", nargs="*", type=Path, help="more meshes to time against Embree")
    parser.add_argument("--embree", type=Path, default=Path("build/bench/bench/against_embree"))
    parser.add_argument("--only", nargs="+", choices=["c", "python", "supporting", "scale", *AREAS])
    arguments = parser.parse_args()
    os.environ["RAYGRAD_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = str(rg.get_num_threads())
    groups = {
        "scale": at_scale.run(),
        "c": from_c.run(arguments.embree, arguments.meshes),
        "python": from_python.run(),
        "supporting": supporting.run(),
        **{area: importlib.import_module(f"areas.{area}").run() for area in AREAS},
    }
    results: list[Result] = []
    try:
        for name in arguments.only or groups:
            results.extend(groups[name])
    finally:
        _report(results)


def _report(results: list[Result]) -> None:
    settings = rg.capabilities()
    print(f"{settings['threads']} threads, {settings['simd_level']}; rows with a target come first")
    print(f"{'ratio':>7} {'target':<11} {'task':<58} {'raygrad':>9} {'peer':>9}")
    for result in sorted(
        results, key=lambda r: (r.ratio / r.target if r.target else math.inf, r.ratio)
    ):
        print(_row(result))


if __name__ == "__main__":
    main()
