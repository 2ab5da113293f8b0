"""Deform a sphere to match depth scans or silhouettes of a mesh, or a cloud of points."""

import argparse
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from .. import Mesh, Scene, load_mesh, shapes
from ..io import replacing
from ..mesh import sample_surface
from ..points import Index
from . import cloud_fit, depth_fit
from .descent import descend
from .options import PICTURE_SUFFIXES, between, check_destination
from .silhouette_fit import Silhouettes

MESH_SUFFIXES = (".ply", ".obj", ".stl", ".off", ".glb", ".gltf")


class Goal(NamedTuple):
    """A way to compare a mesh with the target, which lies in the unit ball."""

    measure: str
    error: Callable[[Mesh], float]
    descend: Callable[[Mesh], Iterator[tuple[Mesh, float]]]
    title: str
    shown: Mesh


def _titled(name: str, mesh: Mesh) -> tuple[str, Mesh]:
    return f"{name}: {len(mesh.faces):,} faces", mesh


def _depth_goal(target: Mesh, options: argparse.Namespace) -> Goal:
    scans = depth_fit.scan(target, options.views, options.size)
    if not np.isfinite(scans.depth).any():
        raise ValueError(f"{options.mesh}: no scan sees it; its faces have next to no area")
    return Goal(
        "mean depth error",
        lambda mesh: depth_fit.mean_depth_error(Scene(mesh), scans),
        lambda start: depth_fit.descend(start, scans, options.steps),
        *_titled("Target", target),
    )


def _points_goal(target: Mesh, options: argparse.Namespace) -> Goal:
    points = target.vertices
    if len(target.faces):
        samples = sample_surface(target, cloud_fit.SAMPLES, seed=1)
        if samples.face[0] < 0:
            raise ValueError(f"{options.mesh}: its faces have no area to draw points from")
        points = samples.points
    cloud = Index(points)
    return Goal(
        "mean distance",
        lambda mesh: cloud_fit.mean_distance(mesh, cloud),
        lambda start: descend(start, partial(cloud_fit.compare, cloud), options.steps),
        f"Target: {len(points):,} points",
        cloud_fit.as_dots(points),
    )


def _silhouettes_goal(target: Mesh, options: argparse.Namespace) -> Goal:
    seen = Silhouettes(target, options.views, options.size)
    if not seen.masks.any():
        raise ValueError(f"{options.mesh}: no view sees it; its faces have next to no area")
    return Goal(
        "mean outline gap",
        seen.mean_gap,
        lambda start: descend(start, seen.compare, options.steps),
        *_titled("Target", target),
    )


GOALS = {"depth": _depth_goal, "silhouettes": _silhouettes_goal, "points": _points_goal}


def _load_target(path: Path | None) -> Mesh:
    """A cloud is a mesh without faces."""
    if not path:
        return depth_fit.default_target()
    points = cloud_fit.read_cloud(path)
    return load_mesh(path) if points is None else Mesh(points, [])


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "mesh",
        nargs="?",
        type=Path,
        help="a mesh, or points in PLY, XYZ or CSV (default: a generated shape)",
    )
    parser.add_argument(
        "-o", "--output", type=Path, default=Path("fit.ply"), help="default: fit.ply"
    )
    parser.add_argument(
        "--match", choices=GOALS, help="what to compare (default: depth, or for a cloud points)"
    )
    parser.add_argument("--picture", type=Path, help="default: the output's name with .png")
    for name, default, least, most, meaning in (
        ("steps", 250, 1, 1_000_000, "of gradient descent"),
        ("views", 40, 1, 1000, "depth scans or silhouettes"),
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

    given = _load_target(options.mesh)
    is_cloud = not len(given.faces)
    match = options.match or ("points" if is_cloud else "depth")
    if is_cloud and match != "points":
        raise ValueError(f"{options.mesh} has no faces, so it needs --match points")
    picture = options.picture or options.output.with_suffix(".png")
    check_destination(options.output, MESH_SUFFIXES, options.mesh)
    check_destination(picture, PICTURE_SUFFIXES, options.mesh)

    used = (given.vertices if is_cloud else given.vertices[np.unique(given.faces)]).astype(
        np.float64
    )
    center = (used.min(axis=0) + used.max(axis=0)) / 2
    radius = np.linalg.norm(used - center, axis=1).max() or 1.0
    target = Mesh(((given.vertices - center) / radius).astype(np.float32), given.faces)
    began = time.perf_counter()
    goal = GOALS[match](target, options)

    start = result = shapes.icosphere(options.subdivisions)
    errors = []
    with tqdm(total=options.steps, desc="fitting", unit="step", disable=options.quiet) as bar:
        for result, error in goal.descend(start):  # noqa: B007
            errors.append(error)
            bar.set_postfix_str(f"{goal.measure} {error:.4f}", refresh=False)
            bar.update()
    seconds = time.perf_counter() - began

    result.with_vertices((result.vertices * radius + center).astype(given.dtype)).save(
        options.output
    )
    y_up = options.mesh and options.mesh.suffix.lower() in (".obj", ".gltf", ".glb")
    up = options.up or ("y" if y_up else "z")
    meshes = dict([(goal.title, goal.shown), _titled("Start", start), _titled("Result", result)])
    with replacing(picture) as temporary:
        draw_fit({k: _upright(m, up) for k, m in meshes.items()}, errors, goal.measure, temporary)
    before, after = goal.error(start), goal.error(result)
    print(
        f"{goal.measure.capitalize()} fell from {before:.2%} to {after:.2%} of the radius "
        f"in {seconds:.1f} s."
    )
    print(f"Wrote {options.output} and {picture}.")
