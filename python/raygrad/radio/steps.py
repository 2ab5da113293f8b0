"""The steps from traced paths to channels and maps, on flat arrays. These can be compiled.

`rg.radio.paths` and `radio_map` use them; `raygrad/radio.h` and `radio_maps.h` have the same in C.
"""

from .._arrays import Array, precision_of
from .._boundary import traceable
from .._operation import OPERATIONS

__all__ = [
    "baseband",
    "combine_maps",
    "couple_antennas",
    "direction_angles",
    "element_positions",
    "normalize_links",
    "precoded_power",
    "serve_cells",
    "sum_channel",
]


@traceable
def direction_angles(directions: Array) -> tuple[Array, Array]:
    """The zenith and azimuth of [..., 3] directions."""
    theta, phi = OPERATIONS["direction_angles"]((directions,))
    return theta, phi


@traceable
def element_positions(
    device: Array, offset: Array, center: Array, orientation: Array, frequency: Array
) -> Array:
    """[elements, 3] in the world, from each one's device and its offset there in wavelengths."""
    inputs = (device, offset, center, orientation, frequency)
    return OPERATIONS["element_positions"](inputs, 0, (), None, precision_of(center, "center"))[0]


@traceable
def couple_antennas(transfer: Array, rx_field: Array, tx_field: Array) -> Array:
    """[paths, rx antennas * tx antennas], from [paths, 2, 2] and two `AntennaArray.fields`."""
    return OPERATIONS["couple_antennas"]((transfer, rx_field, tx_field))[0]


@traceable
def baseband(
    a: Array,
    tau: Array,
    doppler: Array,
    frequency: Array,
    first: Array | None = None,
    *,
    time_steps: int = 1,
    interval: float = 1.0,
) -> tuple[Array, Array]:
    """`a exp(j 2 pi (doppler t - frequency delay))` as [paths, columns * time_steps], and `delay`.

    That is `tau - tau[first]`, or without `first`, `tau`. Steps are `interval` seconds apart.
    """
    inputs, options = (a, tau, doppler, frequency, first), (time_steps, interval)
    delay, shifted = OPERATIONS["baseband"](inputs, 0, options, None, precision_of(tau, "tau"))
    return shifted, delay


@traceable
def sum_channel(
    a: Array,
    delay: Array,
    offsets: Array,
    points: Array,
    shape: tuple[int, int, int, int],
    *,
    bandwidth: float = 0.0,
    reverse_direction: bool = False,
) -> Array:
    """[product of shape * time steps, points]: each link's response at frequencies, or at taps.

    Args:
        a, delay: as `baseband` gives them.
        offsets: [links + 1], where each link's paths start, by transmitter and then receiver.
        points: Hz from the carrier, or with a `bandwidth` numbers of taps; without derivative.
        shape: the numbers of receivers, their antennas, transmitters and theirs.
    """
    options = (*shape[::2], *shape[1::2], bandwidth, bool(reverse_direction))
    return OPERATIONS["sum_channel"]((a, delay, offsets, points), 0, options)[0]


@traceable
def normalize_links(values: Array, link: Array, energy: Array) -> Array:
    """Scales complex [rows, points], so that the rows of link k have `energy[k]` in all."""
    return OPERATIONS["normalize_links"]((values, link, energy))[0]


@traceable
def precoded_power(a: Array, cell: Array, precoding: Array, cells: int) -> Array:
    """[cells]: the sums of `abs(a @ precoding) ** 2` over each cell's rows of [rows, antennas]."""
    return OPERATIONS["precoded_power"]((a, cell, precoding), 0, (cells,))[0]


@traceable
def combine_maps(
    first: Array,
    second: Array | None = None,
    factor: Array | None = None,
    *,
    in_quadrature: bool = False,
) -> Array:
    """`factor[:, None] * (first + second)`, or with the root of the sum of their squares."""
    return OPERATIONS["combine_maps"]((first, second, factor), 0, (bool(in_quadrature),))[0]


@traceable
def serve_cells(rss: Array, noise: float) -> tuple[Array, Array]:
    """From [transmitters, cells] powers: the SINR of each, and each cell's strongest or -1."""
    sinr, best_server = OPERATIONS["serve_cells"]((rss,), 0, (noise,))
    return sinr, best_server
