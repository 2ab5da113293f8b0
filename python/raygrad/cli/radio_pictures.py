"""Pictures of radio scenes, from above."""

from pathlib import Path

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.colors import Normalize
from matplotlib.figure import Figure

from .. import radio
from .._arrays import NumpyArray
from ..radio.map_pictures import draw_outlines

_DRAWN_PATHS, _PROFILES, _RANGE_DB = 2000, 5, 60


def draw_paths(
    scene: radio.Scene, found: radio.Paths, tx: NumpyArray, rx: NumpyArray, path: Path
) -> None:
    """The strongest paths, and the delay profiles of the first links that have any."""
    figure = Figure(figsize=(13, 6), dpi=110, layout="constrained")
    plan, profile = figure.subplots(1, 2, width_ratios=(1.15, 1))
    gain = 20 * np.log10(np.maximum(abs(found.a[:, 0, 0]), 1e-30))
    top = gain.max() if len(gain) else 0.0
    scale = Normalize(top - _RANGE_DB, top)
    strongest = gain.argsort()[-_DRAWN_PATHS:]
    strongest = strongest[gain[strongest] >= top - _RANGE_DB]
    routes = [
        np.vstack([tx[found.tx[i]], found.vertices[i, found.interactions[i] > 0], rx[found.rx[i]]])
        for i in strongest
    ]
    draw_outlines(plan, scene)
    lines = LineCollection([route[:, :2] for route in routes], cmap="plasma_r", norm=scale)
    lines.set_array(gain[strongest])
    plan.add_collection(lines)
    plan.plot(*tx[:, :2].T, "^", color="tab:red", mec="white", ms=11, label="transmitter")
    size = 8 if len(rx) < 100 else 2
    plan.plot(*rx[:, :2].T, "o", color="tab:blue", mec="white", ms=size, label="receiver")
    points = np.vstack([tx, rx, *routes])[:, :2]
    center, reach = (points.min(0) + points.max(0)) / 2, 0.6 * np.ptp(points, axis=0).max() + 1
    plan.set_xlim(center[0] - reach, center[0] + reach)
    plan.set_ylim(center[1] - reach, center[1] + reach)
    plan.set_title(f"The strongest {len(routes):,} of {len(found):,} paths")
    plan.legend(loc="upper right")
    figure.colorbar(lines, ax=plan, label="path gain (dB)")

    links = found.tx.astype(np.int64) * len(rx) + found.rx
    floor = top - _RANGE_DB
    for number, link in enumerate(np.unique(links[gain >= floor])[:_PROFILES]):
        own, color = (links == link) & (gain >= floor), f"C{number}"
        label = "tx {} to rx {}".format(*divmod(link, len(rx)))
        profile.vlines(found.tau[own] * 1e9, floor, gain[own], color, linewidth=1)
        profile.plot(found.tau[own] * 1e9, gain[own], "o", color=color, ms=4, label=label)
    profile.set(title="Delay profile", xlabel="delay (ns)", ylabel="path gain (dB)")
    profile.set_ylim(floor, top + 3)
    if len(found):
        profile.legend(loc="upper right")
    figure.savefig(path)
