"""The picture of a room's response and its decay."""

from pathlib import Path

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure

from .. import acoustics

_DRAWN_LINKS = 5


def draw_response(
    response: acoustics.Response, times: acoustics.ReverberationTimes, path: Path
) -> None:
    """The first link that has sound, and the decay times of a few."""
    rate, rows = response.sample_rate, response.rir.reshape(-1, response.rir.shape[-1])
    heard = np.flatnonzero(rows.any(1))[:_DRAWN_LINKS]
    links = heard if len(heard) else np.array([0])
    names = ["source {} to mic {}".format(*divmod(k, response.rir.shape[1])) for k in links]
    first, seconds = rows[links[0]], np.arange(rows.shape[1]) / rate
    shown = np.array(acoustics.BANDS) <= rate / 2
    bands = np.array(acoustics.BANDS)[shown]

    figure = Figure(figsize=(14, 4.4), dpi=110, layout="constrained")
    pressure, decay, octaves = figure.subplots(1, 3, width_ratios=(1.4, 1.1, 1))
    pressure.plot(seconds, first, linewidth=0.6)
    pressure.set(title=f"Response, {names[0]}", xlabel="time (s)", ylabel="pressure (1/m)")
    curves = acoustics.schroeder_decay(first, rate, bands=True)[shown]
    for k, (band, curve) in enumerate(zip(bands, curves, strict=True)):
        decay.plot(seconds, curve, color=colormaps["viridis"](k / 7), lw=1, label=f"{band:g} Hz")
    decay.plot(seconds, acoustics.schroeder_decay(first, rate), "k", label="all")
    decay.set(title="Decay", xlabel="time (s)", ylabel="remaining energy (dB)", ylim=(-70, 2))
    t30 = acoustics.measure(rows[links], rate, bands=True).t30
    for name, values in zip(names, t30, strict=True):
        octaves.plot(values[shown], "o-", label=f"T30, {name}")
    for name, values, style in (("Sabine", times.sabine, "--"), ("Eyring", times.eyring, ":")):
        octaves.plot(values[shown], style, color="0.4", label=name)
    octaves.set_xticks(range(len(bands)), [f"{band:g}" for band in bands])
    octaves.set(title="Reverberation time", xlabel="octave (Hz)", ylabel="seconds", ylim=(0, None))
    for axes in (decay, octaves):
        axes.legend(fontsize="small")
        axes.grid(alpha=0.3)
    figure.savefig(path)
