"""Times raygrad beside its peers and prints the ratios, worst first. Run it on an idle machine."""

import argparse
import importlib
import os
from collections.abc import Iterator
from pathlib import Path

import at_scale
import from_c
import from_python
import supporting
from timing import Result, print_report

import raygrad as rg

#: Each file there has a generator `run`, which yields results.
AREAS = sorted(path.stem for path in Path(__file__).with_name("areas").glob("*.py"))


def _area(name: str) -> Iterator[Result]:
    """Imports it only when it runs, so that --only needs no other area's peers."""
    yield from importlib.import_module(f"areas.{name}").run()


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
        **{area: _area(area) for area in AREAS},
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
    print_report(results)


if __name__ == "__main__":
    main()
