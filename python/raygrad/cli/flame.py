"""Turn a fractal flame into a point cloud, a picture or a volume."""

import argparse
import math
import sys
import time
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from .. import flame as flames
from ..flame.documents import Document
from .options import between, check_destination

#: The options that only one kind of output has.
_OWN = {
    ".ply": ("points", "layout", "radius_scale"),
    ".png": ("size", "quality", "smooth"),
    ".npz": ("resolution", "steps"),
}


def _count(text: str) -> int:
    """Also as 1e7 or 10_000_000."""
    value = float(text)
    if not 1 <= value < 2**53 or value % 1:
        raise argparse.ArgumentTypeError("must be a positive whole number")
    return int(value)


def _positive(text: str) -> float:
    if not 0 < float(text) < math.inf:
        raise argparse.ArgumentTypeError("must be positive")
    return float(text)


def add_document_options(add: Callable[..., object]) -> None:
    add("--plugins", type=Path, nargs="+", default=[], metavar="PATH", help=".ifstf, or folders")
    number = between(0, 10**6)
    add("--index", type=number, default=0, metavar="N", help="of an XML file's flame (0)")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    kinds = f".ifsjson, flam3 XML, or a preset: {', '.join(flames.PRESETS)} (the first)"
    add("document", nargs="?", default=flames.PRESETS[0], help=kinds)
    add("-o", "--output", type=Path, default=Path("flame.ply"), help="PLY, PNG or NPZ (flame.ply)")
    add_document_options(add)
    add("--seed", type=between(0, 2**53), default=0, metavar="N")
    add("--chains", type=_count, metavar="N", help="independent orbits; a GPU wants 100000")
    add("--device", help="such as cuda; the result is the same")
    add("-q", "--quiet", action="store_true", help="show no progress")
    add = parser.add_argument_group("a point cloud (.ply)").add_argument
    add("-n", "--points", type=_count, metavar="N", help="(1000000)")
    add("--layout", choices=("full", "compact", "plain"), help="of splats, or plain points (full)")
    add("--radius-scale", type=_positive, metavar="K", help="multiplies the radii (1)")
    add = parser.add_argument_group("a picture (.png)").add_argument
    side = between(1, 32768)
    add("--size", type=side, nargs=2, metavar=("WIDTH", "HEIGHT"), help="(the document's)")
    add("--quality", type=_positive, metavar="Q", help="steps for each pixel (500)")
    add("--smooth", action="store_true", default=None, help="blur where samples are sparse")
    add = parser.add_argument_group("a volume (.npz)").add_argument
    add("--resolution", type=between(1, 1024), metavar="N", help="voxels along a side (128)")
    add("--steps", type=_count, metavar="N", help="(200000000)")


@contextmanager
def printed_warnings() -> Iterator[None]:
    with warnings.catch_warnings():
        warnings.simplefilter("always", UserWarning)
        warnings.showwarning = lambda text, *_: print(f"raygrad: warning: {text}", file=sys.stderr)
        yield


def document_named(name: str, options: argparse.Namespace) -> Document:
    if not Path(name).exists() and name in flames.PRESETS:
        if options.plugins or options.index:
            raise ValueError("--plugins and --index need a document, named before them")
        return flames.preset(name)
    if not Path(name).exists():
        raise OSError(f"{name}: no such file, nor one of the presets {', '.join(flames.PRESETS)}")
    return flames.load(name, plugins=options.plugins, index=options.index)


def _report(statistics: flames.Statistics | None, seconds: float) -> None:
    assert statistics
    causes = ", ".join(
        f"{count:,} by {cause}" for cause, count in statistics.resets.items() if count
    )
    print(
        f"{statistics.points:,} points in {statistics.steps:,} steps of {statistics.chains:,} "
        f"chains, in {seconds:.2f} s. Resets: {causes or 'none'}."
    )


def _triple(values: Iterable[float]) -> str:
    return "(" + ", ".join(f"{value:.4g}" for value in values) + ")"


def _write_cloud(flame: Document, options: argparse.Namespace, usual: dict[str, Any]) -> None:
    began, scale = time.perf_counter(), options.radius_scale or 1.0
    cloud = flames.points(flame, options.points or 10**6, radius_scale=scale, **usual)
    _report(cloud.statistics, time.perf_counter() - began)
    low, high = ([f(axis) for axis in cloud.positions.T] for f in (np.min, np.max))
    print(f"Bounds {_triple(low)} to {_triple(high)}.", flush=True)
    dimension = "undefined" if math.isnan(cloud.dimension) else f"{cloud.dimension:.3f}"
    print(
        f"Spacing {cloud.spacing:.4g}, dimension {dimension}, {cloud.duplicate_fraction:.2%} "
        f"duplicates. Global radius {cloud.spacing / 2:.4g}; median radius of the splats "
        f"{np.median(cloud.radius):.4g}.",
        flush=True,
    )
    cloud.save(options.output, options.layout or "full", progress=not options.quiet)


def _write_picture(flame: Document, options: argparse.Namespace, usual: dict[str, Any]) -> None:
    began, progress = time.perf_counter(), usual.pop("progress")
    preview = flames.Preview(flame, options.size and options.size[::-1], **usual)
    preview.add(options.quality or 500, progress=progress)
    _report(preview.statistics, time.perf_counter() - began)
    image = preview.image(smooth=bool(options.smooth))
    if not image[..., 3].any():
        raise ValueError(
            "the picture is empty: the camera sees none of the points, or brightness is 0"
        )
    flames.save_picture(image, options.output, flame)


def _write_volume(flame: Document, options: argparse.Namespace, usual: dict[str, Any]) -> None:
    began = time.perf_counter()
    baked = flames.volume(flame, options.resolution or 128, steps=options.steps or 2e8, **usual)
    _report(baked.statistics, time.perf_counter() - began)
    print(
        f"{' x '.join(map(str, baked.density.shape))} voxels of side {baked.voxel_size:.4g} from "
        f"{_triple(baked.origin)}, with {baked.outside:.2%} outside. Emission scale "
        f"{baked.emission_scale:.4g}."
    )
    baked.save(options.output)


def run(options: argparse.Namespace) -> None:
    source = Path(options.document)
    check_destination(options.output, tuple(_OWN), source if source.exists() else None)
    suffix = options.output.suffix.lower()
    for other, names in _OWN.items():
        for name in (name for name in names if other != suffix and getattr(options, name)):
            raise ValueError(f"--{name.replace('_', '-')} is for {other} files, not for {suffix}")
    usual = {"seed": options.seed, "device": options.device, "progress": not options.quiet}
    usual |= {"chains": options.chains} if options.chains else {}
    write = {".ply": _write_cloud, ".png": _write_picture, ".npz": _write_volume}[suffix]
    with printed_warnings():
        write(document_named(options.document, options), options, usual)
    print(f"Wrote {options.output}.")
