"""Octave bands and the measures of ISO 3382, of simulated or recorded responses."""

from __future__ import annotations

import math
from dataclasses import dataclass

from .._arrays import Array, precision_of, reshaped
from .._boundary import traceable
from .._operation import OPERATIONS
from .._record import Record
from ..radio.arranging import shape_in
from .bands import BANDS, spread

_MEASURE = OPERATIONS["measure_decay"]


@dataclass(eq=False, slots=True)
class Measures(Record):
    """Times count from the first sample within 20 dB of the peak. What has no value is 0."""

    edt: Array  #: seconds for 60 dB, by a line through the decay from 0 to -10 dB
    t20: Array  #: likewise, from -5 to -25 dB
    t30: Array  #: from -5 to -35 dB
    drr: Array  #: the energy of the first 2.5 ms over the rest, in dB
    c50: Array  #: likewise, of the first 50 ms
    c80: Array

    _continuous = ("edt", "t20", "t30", "drr", "c50", "c80")


def _filtered(rir: Array, sample_rate: float, bands: bool) -> tuple[Array, Array, tuple[int, ...]]:
    """The bands, the signals in rows, and the shape of a result for each band."""
    shape = shape_in(rir, "rir")
    if not shape:
        raise ValueError("rir must have samples along its last axis")
    if isinstance(rir, list | tuple):
        rir = spread(rir, shape, precision_of(rir, "rir"), "rir")
    rows = reshaped(rir, math.prod(shape[:-1]), shape[-1])
    (split,) = OPERATIONS["split_bands"]((rows,), 0, (sample_rate, not bands))
    return split, rows, (*shape[:-1], len(BANDS)) if bands else shape[:-1]


@traceable
def split_bands(rir: Array, sample_rate: float) -> Array:
    """[..., 7, samples]: the octaves. The last has all above it, and all below 88 Hz is dropped."""
    split, rows, shape = _filtered(rir, sample_rate, True)
    return reshaped(split, *shape, shape_in(rows, "rir")[1])


@traceable
def schroeder_decay(rir: Array, sample_rate: float, *, bands: bool = False) -> Array:
    """The energy that remains at each sample, in dB from 0; see `measure`."""
    split, rows, shape = _filtered(rir, sample_rate, bands)
    decay = _MEASURE((split, rows), _MEASURE.mask("decay"), (sample_rate,))[0]
    return reshaped(decay, *shape, shape_in(rows, "rir")[1])


@traceable
def measure(rir: Array, sample_rate: float, *, bands: bool = False) -> Measures:
    """Decay times and clarity of [..., samples], as [...] or with `bands` [..., 7]; differentiable.

    What is below 88 Hz is left out, as dense image sources pile up there. The response should be
    long enough to fall by 45 dB, and nothing is done about a recording's noise.
    """
    split, rows, shape = _filtered(rir, sample_rate, bands)
    _, *values = _MEASURE((split, rows), _MEASURE.mask(*Measures._continuous), (sample_rate,))
    return Measures(*[reshaped(value, *shape) for value in values])
