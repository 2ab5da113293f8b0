"""Scan a mesh with depth cameras, and deform a sphere to match the scans."""

import argparse
import time
from pathlib import Path

import numpy as np

from .. import Mesh, Scene, load_mesh, shapes
from ..io import replacing
from . import depth_fit
from .options import PICTURE_SUFFIXES, between, check_destination

MESH_SUFFIXES = (".ply", ".obj", ".stl", ".off", ".glb", ".gltf")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "mesh", nargs="?", type=Path, help="the target (default: a generated shape)"
    )
    parser.add_argument(
        "-o", "--output", type=Path, default=Path("fit.ply"), help="default: fit.ply"
    )
    parser.add_argument("--picture", type=Path, help="default: the output's name with .png")
    for name, default, least, most, meaning in (
        ("steps", 250, 1, 1_000_000, "of gradient descent"),
        ("views", 40, 1, 1000, "depth scans"),
        ("size", 160, 4, 2048, "pixels along a scan's side"),
        ("subdivisions", 5, 0, 8, "of the sphere, which has 20 * 4^N faces"),
    ):
        kind, text = between(least, most), f"{meaning} (default: {default})"
        parser.add_argument(f"--{name}", type=kind, default=default, metavar="N", help=text)
    parser.add_argument(
        "--up", choices="xyz", help="for the picture (default: y for OBJ and glTF, else z)"
    )
    parser.add_argument("-q", "--quiet", action="store_true", help="show no progress")


def _upright(mesh: Mesh, up: str) -> Mesh:
    return mesh.with_vertices(np.roll(mesh.vertices, 2 - "xyz".index(up), axis=1))


def run(options: argparse.Namespace) -> None:
    from tqdm import tqdm

    from .pictures import draw_fit

    given = load_mesh(options.mesh) if options.mesh else depth_fit.default_target()
    picture = options.picture or options.output.with_suffix(".png")
    check_destination(options.output, MESH_SUFFIXES, options.mesh)
    check_destination(picture, PICTURE_SUFFIXES, options.mesh)

    used = given.vertices[np.unique(given.faces)].astype(np.float64)
    center = (used.min(axis=0) + used.max(axis=0)) / 2
    radius = np.linalg.norm(used - center, axis=1).max() or 1.0
    target = Mesh(((given.vertices - center) / radius).astype(np.float32), given.faces)
    began = time.perf_counter()
    scans = depth_fit.scan(target, options.views, options.size)
    if not np.isfinite(scans.depth).any():
        raise ValueError(f"{options.mesh}: no scan sees it; its faces have next to no area")

    start = result = shapes.icosphere(options.subdivisions)
    errors = []
    with tqdm(total=options.steps, desc="fitting", unit="step", disable=options.quiet) as bar:
        for result, error in depth_fit.descend(start, scans, options.steps):  # noqa: B007
            errors.append(error)
            bar.set_postfix_str(f"depth error {error:.4f}", refresh=False)
            bar.update()
    seconds = time.perf_counter() - began

    result.with_vertices((result.vertices * radius + center).astype(given.dtype)).save(
        options.output
    )
    y_up = options.mesh and options.mesh.suffix.lower() in (".obj", ".gltf", ".glb")
    up = options.up or ("y" if y_up else "z")
    meshes = {"Target": target, "Start": start, "Result": result}
    with replacing(picture) as temporary:
        draw_fit({k: _upright(m, up) for k, m in meshes.items()}, errors, temporary)
    before, after = (depth_fit.mean_depth_error(Scene(mesh), scans) for mesh in (start, result))
    print(
        f"Mean depth error fell from {before:.2%} to {after:.2%} of the radius in {seconds:.1f} s."
    )
    print(f"Wrote {options.output} and {picture}.")
