"""Times the viewer from an edit until its first and last results are sent. Needs viser.

Its arguments are Mitsuba XML files, to time beside the town and a flame.
"""

import argparse
import contextlib
import statistics
import sys
import time
from functools import partial

from raygrad.cli import view
from raygrad.view.viewer import Viewer


def _nudge(shown: object, step: int) -> None:
    if hasattr(shown, "tx"):
        x, y, z = shown.tx[0].value
        shown.tx[0].value = (x, y + 0.5, z)
    else:
        shown.preview.size = (720, 1280)
        shown.flame.iterators[0].parameters["Rotate"] = (0, 0, 23 + step / 10)


def main() -> None:
    parser = argparse.ArgumentParser()
    view.add_arguments(parser)
    for arguments in [[], *([name] for name in sys.argv[1:]), ["spiral"]]:
        with contextlib.closing(Viewer("bench", "127.0.0.1", 0)) as viewer:
            shown, firsts, later = view.loaded(parser.parse_args(arguments))(viewer), [], []
            for step in range(21):
                began = time.perf_counter()
                viewer.edit(partial(_nudge, shown, step))
                viewer.step()
                firsts.append(time.perf_counter() - began)
            while (before := time.perf_counter()) and viewer.step(0):
                later.append(time.perf_counter() - before)
            print(
                f"{(arguments or ['town'])[0]}: first {1000 * statistics.median(firsts):.0f} ms, "
                f"longest later step {1000 * max(later):.0f} ms, done in {sum(later):.1f} s"
            )


if __name__ == "__main__":
    main()
