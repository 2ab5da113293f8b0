"""Draw a model, or a turntable of it."""

import argparse
import math
from pathlib import Path
from typing import Any

import numpy as np

from .. import image as images
from .._arrays import NumpyArray
from ..camera import Camera
from ..io.atomic import replacing
from ..render import SceneGraph, frame_scene, load_scene, render, studio_lights
from .options import between, check_destination

_SAMPLES_AT_ONCE, _MOST_PIXELS = 1 << 20, 1 << 29
_SECONDS_FOR_A_TURN = 4


def _finite(text: str) -> float:
    if not math.isfinite(float(text)):
        raise argparse.ArgumentTypeError("must be finite")
    return float(text)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", type=Path, help="glTF, GLB, OBJ, PLY, STL or OFF")
    add(
        "-o",
        "--output",
        type=Path,
        default=Path("render.png"),
        help="PNG, WebP or GIF (render.png)",
    )
    side, sides = between(1, 16384), ("WIDTH", "HEIGHT")
    add("--size", type=side, nargs=2, default=(800, 800), metavar=sides, help="(800 800)")
    add("--frames", type=between(1, 3600), default=1, metavar="N", help="of an animated turntable")
    add("--azimuth", type=_finite, default=35, metavar="DEGREES", help="around from the front (35)")
    add("--elevation", type=_finite, default=20, metavar="DEGREES", help="above the horizon (20)")
    add("--up", choices=("y", "z"), help="the model's upward axis (z for STL, and else y)")
    add("--camera", metavar="NAME", help="look through one of the file's cameras")
    add("--time", type=_finite, metavar="SECONDS", help="of the file's first animation")
    add("--lights", choices=("studio", "file"), default="studio", help="(studio)")
    add("--exposure", type=_finite, default=0, metavar="STOPS", help="(0)")
    add("--background", default="#3a3f4a", metavar="COLOR", help="a CSS color, or none (#3a3f4a)")
    add("--supersample", type=between(1, 8), default=2, metavar="N", help="along each side (2)")
    add("--no-shadows", dest="shadows", action="store_false")
    add("--no-materials", dest="materials", action="store_false", help="draw it in gray")
    add("-q", "--quiet", action="store_true", help="show no progress")


def _background(name: str) -> NumpyArray:
    from PIL import ImageColor

    try:
        color = (0, 0, 0, 0) if name.lower() == "none" else ImageColor.getcolor(name, "RGBA")
    except ValueError:
        raise ValueError(f"--background must be a CSS color or none, not {name!r}") from None
    return np.asarray(images.premultiply(images.srgb_decode(np.array(color, np.uint8))))


def _cameras(graph: SceneGraph, options: argparse.Namespace) -> list[Camera]:
    if options.camera is not None:
        cameras = graph.flatten(()).cameras
        if options.camera not in cameras:
            names = ", ".join(map(repr, cameras)) or "none"
            raise ValueError(f"{options.model} has no camera {options.camera!r}; it has {names}")
        return [cameras[options.camera]]
    azimuth = np.radians(options.azimuth + np.arange(options.frames) * 360 / options.frames)
    up = options.up or ("z" if options.model.suffix.lower() == ".stl" else "y")
    elevation, size = math.radians(options.elevation), options.size[::-1]
    return list(
        frame_scene(graph, size, azimuth=azimuth, elevation=elevation, up="z" if up == "z" else "y")
    )


def _radiance(graph: SceneGraph, camera: Camera, options: argparse.Namespace) -> NumpyArray:
    """In bands, which bound the memory. They overlap, as antialiasing mixes neighbors."""
    (height, width), scale = camera.size, options.supersample
    rows = max(_SAMPLES_AT_ONCE // (width * scale**2), 8)
    lights = [(own, camera.pose) for own in studio_lights()] if options.lights == "studio" else None
    whole = np.empty((height, width, 4), np.float32)
    for top in range(0, height, rows):
        count = min(rows, height - top)
        band = camera.crop(top - 1, 0, (count + 2, width))
        drawn = render(
            graph, band, "color", lights=lights, shadows=options.shadows, supersample=scale
        )
        whole[top : top + count] = drawn.color.reshape(-1, width, 4)[1:-1]
    return whole


def _automatic_exposure(radiance: NumpyArray) -> float:
    brightest = radiance[..., :3].max(axis=-1)
    lit = brightest[brightest > 0]
    return -math.log2(np.quantile(lit, 0.99)) if lit.size else 0.0


def run(options: argparse.Namespace) -> None:
    from PIL import Image
    from tqdm import tqdm

    check_destination(options.output, (".png", ".webp", ".gif"), options.model)
    if options.camera is not None and options.frames > 1:
        raise ValueError("--frames turns the view, and so does not go with --camera")
    if math.prod(options.size) * options.frames > _MOST_PIXELS:
        raise ValueError("all frames together are limited to 2^29 pixels")
    background, size = _background(options.background), options.size[::-1]
    graph = load_scene(options.model, times=options.time, size=size, materials=options.materials)
    if options.lights == "file" and not graph.names("light"):
        raise ValueError(f"{options.model} has no lights")
    flat = graph.flatten(())
    for material in flat.materials:
        material.two_sided = True  # or faces that are wound the wrong way would be black
    pictures: list[Image.Image] = []
    stops = options.exposure
    for camera in tqdm(_cameras(graph, options), unit="frame", disable=options.quiet or None):
        radiance = _radiance(graph, camera, options)
        if options.lights == "file" and not pictures:
            stops += _automatic_exposure(radiance)
        color = images.composite(background, images.expose(radiance, stops))
        encoded = images.srgb_encode(images.unpremultiply(color)).clip(0, 1)
        picture = Image.fromarray((255 * encoded + 0.5).astype(np.uint8))
        pictures.append(picture.convert("RGB") if background[3] == 1 else picture)
    duration = max(1000 * _SECONDS_FOR_A_TURN // len(pictures), 20)
    animation: dict[str, Any] = {"save_all": True, "append_images": pictures[1:]}
    animation |= {"duration": duration, "loop": 0}
    if options.output.suffix.lower() == ".gif":
        animation["disposal"] = 2  # or earlier frames show through a clear background
    with replacing(options.output) as temporary:
        pictures[0].save(temporary, **(animation if pictures[1:] else {}))
    print(f"Wrote {options.output}: {len(flat.faces):,} faces of {len(flat.objects)} meshes.")
