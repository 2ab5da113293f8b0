"""Map the radio coverage of transmitters."""

import argparse
import math
import time
from pathlib import Path

import numpy as np

from .. import load_mesh, radio
from .._arrays import NumpyArray
from ..io import replacing
from ..radio.coverage import LEVELS
from .options import between
from .positions import add_positions, positions_in
from .radio_options import add_scene, checked_picture, scene_in

IN_TOWN = [[3.0, -5.0, 22.0], [-125.0, 131.0, 16.0], [131.0, -125.0, 16.0]]
_MOST_CELLS_ALONG = 300  # by default


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add_scene(parser)
    add_positions(parser, "tx", "transmitter")
    add("-o", "--output", type=Path, default=Path("radio-map.npz"), help="NPZ (default) or CSV")
    add("--picture", type=Path, help="default: the output's name with .png")
    add("--metric", choices=tuple(LEVELS), default="path_gain", help="to draw (path_gain)")
    add("--cell-size", type=float, metavar="M", help="default: by the size of the map")
    add("--height", type=float, default=1.5, metavar="Z", help="of the map (1.5)")
    add("--center", type=float, nargs=2, metavar=("X", "Y"), help="default: the scene's")
    add("--size", type=float, nargs=2, metavar=("X", "Y"), help="default: the scene's")
    add("--surface", type=Path, metavar="MESH", help="its faces are the cells")
    add("--power", type=float, default=44.0, metavar="DBM", help="of each transmitter (44)")
    add("--bandwidth", type=float, default=1e6, metavar="HZ", help="for the noise (1e6)")
    add("--pattern", type=str.lower, choices=radio.PATTERNS, default="iso", help="of all")
    add("--polarization", type=str.upper, choices=("V", "H"), default="V", help="of all")
    add("--array", type=between(1, 128), nargs=2, default=(1, 1), metavar=("ROWS", "COLUMNS"))
    add("--azimuth", type=float, default=0.0, metavar="DEGREES", help="from +x toward +y (0)")
    add("--downtilt", type=float, default=0.0, metavar="DEGREES", help="below the horizon (0)")
    add("--samples", type=between(1, 2**40), default=10**7, metavar="N", help="rays (10000000)")
    add("--diffraction", action="store_true", help="add the paths around one wedge")
    add("--diffuse", action="store_true", help="add what rough walls scatter")
    add("--noise-free", action="store_true", help="solve the paths to the cells' centers")
    add("--coherent", action="store_true", help="with --noise-free, add fields and not powers")
    add("-q", "--quiet", action="store_true", help="show no progress")


def _round_cell_size(extent: float) -> float:
    """1, 2 or 5 times a power of ten. An extent that is no length is refused later."""
    if not 0 < extent < math.inf:
        return 1.0
    least = extent / _MOST_CELLS_ALONG
    decade = 10.0 ** math.floor(math.log10(least))
    return next(step * decade for step in (1, 2, 5, 10) if step * decade >= least)


def _transmitters(options: argparse.Namespace) -> radio.Transmitter:
    positions = positions_in(options, "tx")
    if options.scene and not len(positions):
        raise ValueError(f"give --tx X Y Z or --tx-file for {options.scene}")
    if not math.isfinite(options.power) or abs(options.power) > 300:
        raise ValueError(f"--power must be from -300 to 300 dBm, not {options.power}")
    return radio.Transmitter(
        positions if len(positions) else np.array(IN_TOWN),
        array=radio.PlanarArray(
            *options.array, pattern=options.pattern, polarization=options.polarization
        ),
        orientation=np.radians([options.azimuth, options.downtilt, 0]),
        power_dbm=options.power,
    )


def _write_csv(found: radio.RadioMap, path: Path) -> None:
    centers, best = found.cell_centers.reshape(-1, 3), found.best_server.ravel()
    with np.errstate(divide="ignore", invalid="ignore"):
        gain, rss, sinr = (10 * np.log10(getattr(found, m)) + LEVELS[m][1] for m in LEVELS)
        values = np.stack([gain, found.standard_error / found.path_gain, rss, sinr], -1)
    with path.open("w", encoding="ascii") as file:
        print("tx,x,y,z,path_gain_db,relative_error,rss_dbm,sinr_db,best_server", file=file)
        for tx, own in enumerate(values.reshape(len(values), -1, 4)):
            for center, row, server in zip(centers.tolist(), own.tolist(), best, strict=True):
                numbers = (f"{value:.6g}" if math.isfinite(row[0]) else "" for value in row)
                print(tx, *(f"{x:.12g}" for x in center), *numbers, server, sep=",", file=file)


def _write_npz(found: radio.RadioMap, tx: NumpyArray, frequency: float, path: Path) -> None:
    kept = ("path_gain", "standard_error", "rss", "sinr", "best_server", "cell_centers")
    arrays = {name: getattr(found, name) for name in kept}
    with path.open("wb") as file:
        np.savez(file, tx_position=tx, frequency=frequency, **arrays)


def _summarize(found: radio.RadioMap) -> None:
    level = found.decibels("rss")
    reached = level[np.isfinite(level)]
    if not len(reached):
        print("No cell has any power. Check --height, and where the transmitters are.")
        return
    low, middle, high = np.percentile(reached, [5, 50, 95])
    print(
        f"{len(reached):,} of {level.size:,} cells have power. Their median RSS is "
        f"{middle:.1f} dBm, and 90% are from {low:.1f} to {high:.1f} dBm."
    )


def run(options: argparse.Namespace) -> None:
    tx, scene = _transmitters(options), scene_in(options)
    inputs = (options.scene, options.tx_file, options.surface)
    picture = checked_picture(options, *inputs)
    if options.coherent and not options.noise_free:
        raise ValueError("--coherent needs --noise-free")
    extent = max(options.size or np.ptp(scene.bounds[:, :2], axis=0))

    began = time.perf_counter()
    found = radio.radio_map(
        scene,
        tx,
        cell_size=_round_cell_size(extent) if options.cell_size is None else options.cell_size,
        height=options.height,
        center=options.center and (*options.center, options.height),
        size=options.size,
        surface=options.surface and load_mesh(options.surface),
        max_depth=options.max_depth,
        transmission=not options.no_transmission,
        diffuse=options.diffuse,
        diffraction=options.diffraction,
        samples=options.samples,
        seed=options.seed,
        noise_free=options.noise_free,
        coherent=options.coherent,
        bandwidth=options.bandwidth,
        progress=not options.quiet,
    )
    seconds = time.perf_counter() - began

    with replacing(options.output) as data, replacing(picture) as image:
        if options.output.suffix.lower() == ".csv":
            _write_csv(found, data)
        else:
            _write_npz(found, tx.position, options.frequency, data)
        found.plot(options.metric).savefig(image)
    _summarize(found)
    print(f"Mapped in {seconds:.2f} s. Wrote {options.output} and {picture}.")
