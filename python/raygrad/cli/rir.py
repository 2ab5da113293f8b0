"""Simulate a room's impulse responses."""

import argparse
import time
import wave
from pathlib import Path

import numpy as np

from .. import Mesh, acoustics, load_meshes, shapes
from .._arrays import Array, NumpyArray
from ..io import replacing
from .options import PICTURE_SUFFIXES, between, check_destination
from .positions import add_positions, positions_in

IN_DEMO = {"source": [[1.6, 1.3, 1.5]], "mic": [[6.1, 3.4, 1.2], [7.2, 1.1, 1.2]]}
DEMO_ABSORPTION = (0.1, 0.13, 0.17, 0.2, 0.24, 0.27, 0.3)
_LISTED_LINKS, _MOST_CHANNELS = 10, 256


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("mesh", nargs="?", type=Path, help="the room, in meters; default: a generated one")
    add("--shoebox", type=float, nargs=3, metavar=("X", "Y", "Z"), help="or a box of this size")
    add_positions(parser, "source", "source")
    add_positions(parser, "mic", "microphone")
    add("-o", "--output", type=Path, default=Path("rir.wav"), help="WAV, NPZ or CSV (rir.wav)")
    add("--picture", type=Path, help="default: the output's name with .png")
    bands = "one value, or 7 for the octaves from 125 Hz to 8 kHz"
    add("--absorption", type=float, nargs="+", metavar="A", help=f"{bands} (0.2)")
    add("--scattering", type=float, nargs="+", default=[0.2], metavar="S", help="likewise (0.2)")
    add("--celsius", type=float, default=20.0, help="the air's temperature (20)")
    add("--humidity", type=float, default=50.0, help="relative, in percent (50)")
    add("--sample-rate", type=between(100, 10**6), default=16000, metavar="HZ", help="(16000)")
    add("--duration", type=float, metavar="SECONDS", help="default: 1.25 times Sabine's time")
    add("--max-order", type=between(0, 500), default=3, metavar="N", help="of image sources (3)")
    add("--rays", type=between(0, 10**9), default=20000, metavar="N", help="for the tail (20000)")
    add(
        "--samples", type=between(1, 10**9), metavar="N", help="find a mesh's early paths with rays"
    )
    add("--diffraction", action="store_true", help="let a path bend around one edge")
    add("--seed", type=between(0, 2**53), default=0, metavar="N")
    add("-q", "--quiet", action="store_true", help="show no progress")


def _demo() -> list[Mesh]:
    """A room with a pillar and a table."""
    boxes = (
        ((8, 5, 3), (4, 2.5, 1.5)),
        ((0.6, 0.6, 3), (4.4, 1.2, 1.5)),
        ((2.0, 1.0, 0.06), (3.5, 3.6, 0.75)),
    )
    meshes = [shapes.box(size) for size, _ in boxes]
    return [
        m.with_vertices(m.vertices + np.array(b[1], "f4"))
        for m, b in zip(meshes, boxes, strict=True)
    ]


def _room(options: argparse.Namespace) -> acoustics.Room | acoustics.Shoebox:
    if options.mesh and options.shoebox:
        raise ValueError("give a mesh or --shoebox, not both")
    is_demo = not (options.mesh or options.shoebox)
    walls = (options.absorption or (DEMO_ABSORPTION if is_demo else [0.2]), options.scattering)
    for flag, values in zip(("absorption", "scattering"), walls, strict=True):
        if len(values) not in (1, len(acoustics.BANDS)):
            raise ValueError(f"--{flag} takes 1 value or 7, not {len(values)}")
    air = acoustics.Air(options.celsius, options.humidity)
    if options.shoebox:
        return acoustics.Shoebox(np.float32(options.shoebox), *walls, air=air)
    return acoustics.Room(_demo() if is_demo else load_meshes(options.mesh), *walls, air=air)


def _positions(options: argparse.Namespace, flag: str) -> NumpyArray:
    given = positions_in(options, flag)
    if (options.mesh or options.shoebox) and not len(given):
        raise ValueError(f"give --{flag} X Y Z or --{flag}-file")
    return given if len(given) else np.array(IN_DEMO[flag])


def _write_wav(rir: NumpyArray, sample_rate: int, path: Path) -> float:
    """A channel for each link, in 32 bits. Returns the pressure that is full scale."""
    channels = rir.reshape(-1, rir.shape[-1]).T.astype(np.float64)
    full_scale = float(abs(channels).max()) / 0.99 or 1.0
    with wave.open(str(path), "wb") as file:
        file.setparams((channels.shape[1], 4, sample_rate, len(channels), "NONE", ""))
        file.writeframes(np.rint(channels * (2**31 / full_scale)).astype(np.int32).tobytes())
    return full_scale


def _write_csv(rir: NumpyArray, sample_rate: int, path: Path) -> None:
    names = ["time", *(f"source{s}_mic{m}" for s, m in np.ndindex(rir.shape[:2]))]
    columns = np.vstack([np.arange(rir.shape[-1]) / sample_rate, *rir])
    np.savetxt(path, columns.T, "%.9g", ",", header=",".join(names), comments="")


def _write_npz(response: acoustics.Response, others: dict[str, Array], path: Path) -> None:
    octaves, paths = response.measure(bands=True), response.paths
    arrays = {name: getattr(octaves, name) for name in octaves._continuous}
    for name in ("source", "microphone", "delay", "amplitude", "departure", "arrival"):
        arrays[f"path_{name}"] = getattr(paths, name)
    arrays |= {"rir": response.rir, "sample_rate": response.sample_rate, "bands": acoustics.BANDS}
    with path.open("wb") as file:
        np.savez(file, **arrays, **others)


def _summarize(response: acoustics.Response) -> None:
    rir = response.rir.reshape(-1, response.rir.shape[-1])[:_LISTED_LINKS]
    m = acoustics.measure(rir, response.sample_rate)
    for k, samples in enumerate(rir):
        text = (
            f"T30 {m.t30[k]:.2f} s, EDT {m.edt[k]:.2f} s, C50 {m.c50[k]:.1f} dB, "
            f"C80 {m.c80[k]:.1f} dB, direct/reverberant {m.drr[k]:.1f} dB"
        )
        source, mic = divmod(k, response.rir.shape[1])
        print(f"source {source} to mic {mic}: {text if samples.any() else 'no sound arrives'}")


def run(options: argparse.Namespace) -> None:
    from .rir_pictures import draw_response

    sources, mics = _positions(options, "source"), _positions(options, "mic")
    room, inputs = _room(options), (options.mesh, options.source_file, options.mic_file)
    check_destination(options.output, (".wav", ".npz", ".csv"), *inputs)
    picture = options.picture or options.output.with_suffix(".png")
    check_destination(picture, PICTURE_SUFFIXES, *inputs)
    suffix = options.output.suffix.lower()
    if suffix == ".wav" and len(sources) * len(mics) > _MOST_CHANNELS:
        raise ValueError(f"a WAV file takes up to {_MOST_CHANNELS} links; write NPZ or CSV instead")

    began = time.perf_counter()
    response = acoustics.impulse_response(
        room,
        sources,
        mics,
        options.sample_rate,
        duration=options.duration,
        max_order=options.max_order,
        rays=options.rays,
        diffraction=options.diffraction,
        samples=options.samples,
        seed=options.seed,
        progress=not options.quiet,
    )
    seconds = time.perf_counter() - began
    times, note = room.reverberation_times(sources[0], seed=options.seed), ""

    with replacing(options.output) as data, replacing(picture) as image:
        if suffix == ".wav":
            note = f" (full scale is {_write_wav(response.rir, options.sample_rate, data):.6g})"
        elif suffix == ".csv":
            _write_csv(response.rir, options.sample_rate, data)
        else:
            others = {"sources": sources, "microphones": mics}
            _write_npz(response, others | {"sabine": times.sabine, "eyring": times.eyring}, data)
        draw_response(response, times, image)
    _summarize(response)
    print(f"Took {seconds:.2f} s. Wrote {options.output}{note} and {picture}.")
