"""The scene and the search, as the radio commands take them."""

import argparse
from collections.abc import Callable
from pathlib import Path

from .. import radio
from .options import PICTURE_SUFFIXES, between, check_destination


def add_scene(parser: argparse.ArgumentParser) -> None:
    kinds = "a Mitsuba XML file or a mesh (default: a town)"
    parser.add_argument("scene", nargs="?", type=Path, help=kinds)
    add_scene_options(parser.add_argument)


def add_scene_options(add: Callable[..., object]) -> None:
    add("--frequency", type=float, default=3.5e9, metavar="HZ", help="default: 3.5e9")
    add("--material", metavar="ITU", help="of a mesh, and in place of unknown materials")
    add("--clamp-frequency", action="store_true", help="to the range of each ITU material")
    add("--scattering", type=float, metavar="S", help="of every material, from 0 to 1")
    add("--max-depth", type=between(0, 32), default=3, metavar="N", help="default: 3")
    add("--no-transmission", action="store_true", help="let nothing pass through walls")
    add("--seed", type=between(0, 2**31), default=0, metavar="N", help="of the rays")


def scene_in(options: argparse.Namespace) -> radio.Scene:
    if options.scene:
        scene = radio.load_scene(options.scene, options.frequency, material=options.material)
    else:
        scene = radio.town(frequency=options.frequency)
    scene.clamp_frequency = options.clamp_frequency
    if options.scattering is not None:
        if not 0 <= options.scattering <= 1:
            raise ValueError(f"--scattering must be from 0 to 1, not {options.scattering}")
        for material in scene.materials.values():
            material.scattering_coefficient = options.scattering
    if options.diffuse and scene.diffuse() is None:
        raise ValueError("no material of the scene scatters; give --scattering S with --diffuse")
    return scene


def checked_picture(options: argparse.Namespace, *inputs: Path | None) -> Path:
    """Where the picture goes, once both it and the output are known to have a place."""
    check_destination(options.output, (".npz", ".csv"), *inputs)
    picture: Path = options.picture or options.output.with_suffix(".png")
    check_destination(picture, PICTURE_SUFFIXES, *inputs)
    return picture
