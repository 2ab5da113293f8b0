"""From paths and late energy to samples."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from .._arrays import Array, precision_of, reshaped
from .._boundary import traceable
from .._operation import OPERATIONS, first_output
from .._record import Record
from ..streaming import Controls

if TYPE_CHECKING:
    from typing_extensions import Unpack


@dataclass(eq=False, slots=True)
class SoundPaths(Record):
    """A row for each path, by source and microphone, and then by delay or in a shoebox by order."""

    source: Array
    microphone: Array
    delay: Array  #: seconds, or -1 for a path that carries nothing, such as one of no length
    #: [paths, 7] pressures, or [paths, 1] if nothing depends on frequency. The direct path's is
    #: 1 / (4 pi r).
    amplitude: Array
    departure: Array  #: [paths, 3], a unit vector
    arrival: Array  #: likewise, from the microphone back along the path
    quadrature: Array | None = None  #: with diffraction, the amplitude's imaginary part
    cell: Array | None = None  #: in a shoebox, [paths, 3]: the copy of the box that holds the image
    interactions: Array | None = None  #: in a mesh, [paths, max_order] as in `rg.PathIds`
    primitives: Array | None = None  #: likewise

    _continuous = ("delay", "amplitude", "departure", "arrival", "quadrature")


def bin_samples(sample_rate: float) -> int:
    """The length of the late energy's intervals: the multiple of 16 samples nearest to 2 ms."""
    return 16 * max(round(sample_rate / 8000), 1)


@traceable
def render(
    paths: SoundPaths,
    shape: tuple[int, int, int],
    sample_rate: float,
    late_energy: Array | None = None,
    *,
    seed: int = 0,
    **controls: Unpack[Controls],
) -> Array:
    """Responses of this shape, [sources, microphones, samples]; differentiable.

    `late_energy` is [sources * microphones, intervals, bands]; see `Response.interval`.
    """
    p = paths
    inputs = (p.delay, p.amplitude, p.quadrature, p.source, p.microphone, late_energy)
    options = (*shape, sample_rate, bin_samples(sample_rate), seed)
    operation, precision = OPERATIONS["render_sound"], precision_of(p.delay, "delay")
    return reshaped(operation(inputs, 0, options, None, precision, controls, first_output), *shape)
