"""Show a model, splats, a city's radio coverage or a flame in a browser."""

import argparse
import contextlib
import importlib.util
import re
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from .. import flame as flames
from ..io import load_splats
from ..io.meshes import READERS, blaming
from ..io.ply_elements import read_header
from ..render import load_scene
from .flame import add_document_options, document_named, printed_warnings
from .options import between
from .positions import add_positions, positions_in
from .radio_options import add_scene_options, scene_in

_KINDS = dict.fromkeys((*READERS, ".gltf", ".glb"), "model")
_KINDS |= dict.fromkeys((".ifsjson", ".flame", ".flam3", ".xml", ".png"), "flame")
#: The options that would make a mesh a city.
_OF_A_CITY = ("material", "tx", "tx_file", "rx", "rx_file")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    kinds = "a mesh, scene, splat, Mitsuba XML or flame file, or a preset (default: a town)"
    add("scene", nargs="?", type=Path, metavar="FILE", help=kinds)
    add("--host", default="127.0.0.1", help="to listen on (127.0.0.1: this machine alone)")
    add("--port", type=between(0, 65535), metavar="N", help="(8080, or else a free one)")
    add("--up", choices=("y", "z", "-y"), help="of a model or splats (z for STL and splats, or y)")
    city = parser.add_argument_group("a city")
    add_scene_options(city.add_argument)
    add_positions(city, "tx", "transmitter")
    add_positions(city, "rx", "receiver")
    city.add_argument("--height", type=float, metavar="Z", help="of the map (1.5 above ground)")
    city.add_argument("--diffuse", action="store_true", help="add what rough walls scatter")
    add_document_options(parser.add_argument_group("a flame").add_argument)


def _has_faces(path: Path) -> bool:
    with blaming(path), path.open("rb") as file:
        elements = read_header(file.read(1 << 20)).elements
    return any(name == "face" and count for name, count, _ in elements)


def _has_flame(path: Path) -> bool:
    with path.open("rb") as file:
        return b"<flame" in re.sub(rb"(?s)<!--.*?(-->|$)", b"", file.read(1 << 20))


def kind_of(options: argparse.Namespace) -> str:
    path: Path | None = options.scene
    if path is None:
        return "city"
    if not path.is_file():
        if str(path) in flames.PRESETS:
            return "flame"
        raise OSError(f"{path}: no such file, nor one of the presets {', '.join(flames.PRESETS)}")
    suffix = path.suffix.lower()
    if suffix not in _KINDS:
        raise ValueError(f"{path}: the name must end with one of {', '.join(_KINDS)}")
    if suffix == ".ply" and not _has_faces(path):
        return "splats"
    if suffix == ".xml" and not _has_flame(path):
        return "city"
    is_city = _KINDS[suffix] == "model" and any(getattr(options, name) for name in _OF_A_CITY)
    return "city" if is_city else _KINDS[suffix]


def loaded(options: argparse.Namespace) -> Callable[[Any], object]:
    """Reads the file, and gives the function that shows it in a `Viewer`."""
    from ..view import city, flame, model, splats

    kind, path = kind_of(options), options.scene
    if kind == "flame":
        return partial(flame.FlameView, flame=document_named(str(path), options))
    if kind == "splats":
        return partial(splats.show, splats=load_splats(path), up=options.up or "z")
    if kind == "model":
        up = options.up or ("z" if path.suffix.lower() == ".stl" else "y")
        return partial(model.show, graph=load_scene(path), up=up)
    return partial(
        city.CityView,
        scene=scene_in(options),
        tx=positions_in(options, "tx"),
        rx=positions_in(options, "rx"),
        height=options.height,
        max_depth=options.max_depth,
        seed=options.seed,
        transmission=not options.no_transmission,
        diffuse=options.diffuse,
    )


def run(options: argparse.Namespace) -> None:
    if not importlib.util.find_spec("viser"):
        raise OSError("the viewer needs viser; install it with: pip install 'raygrad[view]'")
    from ..view.server import is_loopback
    from ..view.viewer import Viewer

    with printed_warnings():
        show = loaded(options)
    title = options.scene.name if options.scene else "town"
    with contextlib.closing(Viewer(title, options.host, options.port)) as viewer:
        show(viewer)
        if not is_loopback(options.host):
            print("raygrad: warning: whoever reaches this port can use the viewer", file=sys.stderr)
        with contextlib.suppress(KeyboardInterrupt):
            print(f"Showing {title} at {viewer.url} until Ctrl-C.", flush=True)
            while True:
                viewer.step()
