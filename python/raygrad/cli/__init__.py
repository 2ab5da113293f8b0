"""The `raygrad` command."""

import argparse
import sys
from collections.abc import Sequence

from .. import __version__
from . import fit, flame, info, paths, radio_map, render, rir, view

_COMMANDS = {
    "fit": fit,
    "render": render,
    "radio-map": radio_map,
    "paths": paths,
    "rir": rir,
    "flame": flame,
    "view": view,
    "info": info,
}


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="raygrad", description="Differentiable geometry tools.")
    parser.add_argument("--version", action="version", version=f"raygrad {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, module in _COMMANDS.items():
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    options = parser.parse_args(arguments)
    try:
        options.run(options)
    except (ValueError, OSError, MemoryError) as error:
        print(f"raygrad: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("raygrad: interrupted", file=sys.stderr)
        return 130
    return 0
