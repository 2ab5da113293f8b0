"""Find the radio paths between transmitters and receivers."""

import argparse
import time
from pathlib import Path

import numpy as np

from .. import radio
from .._arrays import Array, NumpyArray
from ..io import replacing
from ..radio.steps import direction_angles
from .options import between
from .positions import add_positions, positions_in
from .radio_options import add_scene, checked_picture, scene_in

IN_TOWN = {"tx": [[3.0, -5.0, 22.0]], "rx": [[-4.0, 70.0, 1.5], [-105.0, 4.0, 1.5]]}
_LETTERS = {0: "", 1: "R", 2: "S", 4: "T", 8: "D"}
_LISTED_LINKS = 10


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add_scene(parser)
    add_positions(parser, "tx", "transmitter")
    add_positions(parser, "rx", "receiver")
    add("-o", "--output", type=Path, default=Path("paths.npz"), help="NPZ or CSV (paths.npz)")
    add("--picture", type=Path, help="default: the output's name with .png")
    add("--pattern", type=str.lower, choices=radio.PATTERNS[:3], default="iso", help="of all")
    add("--polarization", type=str.upper, choices=("V", "H"), default="V", help="of all")
    add("--samples", type=between(1, 2**31 - 1), default=10**6, metavar="N", help="rays (1000000)")
    add("--diffraction", action="store_true", help="let a path bend around one wedge")
    add("--diffuse", action="store_true", help="let a rough wall scatter a path, once")
    add("--patches", type=between(1, 2**24), default=1000, metavar="N", help="around an end (1000)")
    add("--exhaustive", action="store_true", help="launch no rays, and find every path")
    add("-q", "--quiet", action="store_true", help="show no progress")


def _positions(options: argparse.Namespace, flag: str) -> NumpyArray:
    given = positions_in(options, flag)
    if options.scene and not len(given):
        raise ValueError(f"give --{flag} X Y Z or --{flag}-file for {options.scene}")
    return given if len(given) else np.array(IN_TOWN[flag])


def _columns(found: radio.Paths) -> dict[str, NumpyArray]:
    a = found.a[:, 0, 0]
    with np.errstate(divide="ignore"):
        gain = 20 * np.log10(abs(a))
    angles = (*direction_angles(found.departure), *direction_angles(found.arrival))
    return {
        **{"tx": found.tx, "rx": found.rx, "tau": found.tau, "gain_db": gain},
        **dict(zip(("theta_t", "phi_t", "theta_r", "phi_r"), angles, strict=True)),
    }


def _write_csv(found: radio.Paths, path: Path) -> None:
    a = found.a[:, 0, 0]
    columns = _columns(found) | {"a_real": a.real, "a_imag": a.imag}
    kinds = ["".join(map(_LETTERS.__getitem__, row)) for row in found.interactions.tolist()]
    with path.open("w", encoding="ascii") as file:
        print(*columns, "interactions", sep=",", file=file)
        for row in zip(*columns.values(), kinds, strict=True):
            print(*row, sep=",", file=file)


def _write_npz(found: radio.Paths, tx: NumpyArray, rx: NumpyArray, path: Path) -> None:
    kept = ("interactions", "primitives", "vertices", "complete", "frequency")
    arrays: dict[str, Array] = _columns(found) | {name: getattr(found, name) for name in kept}
    with path.open("wb") as file:
        np.savez(file, a=found.a[:, 0, 0], tx_position=tx, rx_position=rx, **arrays)


def _summarize(found: radio.Paths, transmitters: int, receivers: int) -> None:
    for link in range(min(transmitters * receivers, _LISTED_LINKS)):
        tx, rx = divmod(link, receivers)
        own = (found.tx == tx) & (found.rx == rx)
        gain = float(np.sum(abs(found.a[own].astype(complex)) ** 2))
        text = f"{own.sum()} paths"
        if gain:
            text += (
                f", gain {10 * np.log10(gain):.1f} dB, first at {found.tau[own][0] * 1e9:.1f} ns"
            )
        print(f"tx {tx} to rx {rx}: {text}")
    if not found.complete:
        print("The exhaustive search did not finish: paths with many reflections are missing.")


def run(options: argparse.Namespace) -> None:
    from .radio_pictures import draw_paths

    tx, rx = _positions(options, "tx"), _positions(options, "rx")
    scene, inputs = scene_in(options), (options.scene, options.tx_file, options.rx_file)
    picture = checked_picture(options, *inputs)

    array = radio.AntennaArray(pattern=options.pattern, polarization=options.polarization)
    began = time.perf_counter()
    found = radio.paths(
        scene,
        radio.Transmitter(tx, array=array),
        radio.Receiver(rx, array=array),
        max_depth=options.max_depth,
        transmission=not options.no_transmission,
        diffraction=options.diffraction,
        diffuse=options.diffuse,
        diffuse_samples=options.patches,
        samples=options.samples,
        seed=options.seed,
        exhaustive=options.exhaustive,
        progress=not options.quiet,
    )
    seconds = time.perf_counter() - began

    with replacing(options.output) as data, replacing(picture) as image:
        if options.output.suffix.lower() == ".csv":
            _write_csv(found, data)
        else:
            _write_npz(found, tx, rx, data)
        draw_paths(scene, found, tx, rx, image)
    _summarize(found, len(tx), len(rx))
    print(f"Found {len(found):,} paths in {seconds:.2f} s. Wrote {options.output} and {picture}.")
