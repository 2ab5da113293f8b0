"""Finds the absorption that a ceiling needs in each octave, for a room to decay in a given time."""

import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

import raygrad as rg

SIZE, SOURCE, MICROPHONE = (9.0, 6.0, 3.0), (2.1, 2.4, 1.5), (6.3, 3.9, 1.2)
TARGET = np.array([0.8, 0.7, 0.6, 0.55, 0.55, 0.5, 0.45])  # T30 in seconds
PLASTER, CEILING = 0, 1


def respond(absorption: NDArray[np.float32]) -> rg.acoustics.Response:
    sides = [PLASTER] * 5 + [CEILING]
    room = rg.acoustics.Shoebox(SIZE, absorption, 0.4, material_id=sides, air=rg.acoustics.Air())
    return rg.acoustics.impulse_response(room, SOURCE, MICROPHONE, duration=0.9, rays=2000)


def decay_times(absorption: NDArray[np.float32]) -> NDArray[np.float32]:
    t30: NDArray[np.float32] = respond(absorption).measure(bands=True).t30
    return t30


def main(picture: str | Path = "fit_absorption.png") -> None:
    absorption = np.full((2, 7), 0.08, np.float32)
    before = respond(absorption)
    for _ in range(8):
        t30, pullback = rg.vjp(decay_times, absorption)
        # The octaves hardly affect each other, so one pullback gives the slope of each. Newton's
        # method then works on 1 / T30, which is nearly linear in the absorption.
        slope = pullback(-1 / t30**2)["absorption"][CEILING]
        step = (1 / TARGET - 1 / t30[0, 0]) / slope
        absorption[CEILING] = np.clip(absorption[CEILING] + step, 0.01, 0.95)
    after = respond(absorption)
    fitted = after.measure(bands=True).t30[0, 0]
    print("absorption", absorption[CEILING].round(2), "gives T30", fitted.round(3))
    assert np.allclose(fitted, TARGET, rtol=0.02)

    figure = Figure(figsize=(10, 4), layout="constrained")
    times, ceiling = figure.subplots(1, 2)
    octaves = [f"{band:g}" for band in rg.acoustics.BANDS]
    times.plot(octaves, before.measure(bands=True).t30[0, 0], "o-", label="bare ceiling")
    times.plot(octaves, fitted, "o-", label="fitted")
    times.plot(octaves, TARGET, "k_", markersize=20, label="target")
    times.set(xlabel="octave (Hz)", ylabel="T30 (s)", ylim=(0, None))
    times.legend()
    ceiling.bar(octaves, absorption[CEILING])
    ceiling.set(xlabel="octave (Hz)", ylabel="absorption of the ceiling", ylim=(0, 1))
    figure.savefig(picture)


if __name__ == "__main__":
    main(*sys.argv[1:])
