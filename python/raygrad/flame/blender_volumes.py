"""A baked volume as a Blender Volume, through the OpenVDB module that Blender ships."""

import importlib
import os
from pathlib import Path
from typing import Any

import numpy as np

from .._arrays import FLOAT32
from ..image import srgb_decode
from ..io import replacing
from .volumes import Volume


def _openvdb(bpy: Any) -> Any:
    if hasattr(bpy.utils, "expose_bundled_modules"):  # which the package bpy hides
        bpy.utils.expose_bundled_modules()
    try:
        return importlib.import_module("openvdb" if bpy.app.version >= (4, 4) else "pyopenvdb")
    except ImportError as error:
        raise ImportError(f"volumes need Blender's OpenVDB module: {error}") from error


def _grids(vdb: Any, volume: Volume, decode_srgb: bool) -> list[Any]:
    """Densities are scaled to about 1, as renderers keep them in 16 bits."""
    arrays = {
        "density": volume.density * volume.emission_scale,
        "color": srgb_decode(volume.color) if decode_srgb else volume.color,
        "filled": volume.density > 0,
    }
    matrix = np.diag([volume.voxel_size] * 3 + [1.0])
    matrix[3, :3] = np.asarray(volume.origin) + volume.voxel_size / 2
    grids = []
    for name, array in arrays.items():
        grid = vdb.Vec3SGrid() if name == "color" else vdb.FloatGrid()
        grid.copyFromArray(np.array(array, FLOAT32, order="C"))
        grid.name, grid.transform = name, vdb.createLinearTransform(matrix.tolist())
        grids.append(grid)
    return grids


def make(
    bpy: Any, name: str, volume: Volume, decode_srgb: bool, path: str | os.PathLike[str] | None
) -> Any:
    vdb = _openvdb(bpy)
    if path is None:  # Blender keeps grids by their file's name, so each needs a new one
        folder = Path(bpy.data.filepath).parent if bpy.data.filepath else Path(bpy.app.tempdir)
        path = folder / f"{bpy.path.clean_name(name)[:40]}-{os.urandom(4).hex()}.vdb"
    with replacing(path) as temporary:
        vdb.write(str(temporary), grids=_grids(vdb, volume, decode_srgb))
    data = bpy.data.volumes.new(name)
    data.filepath = os.path.abspath(path)
    data.render.clipping = 0
    data["voxel_size"], data["emission_scale"] = (
        float(volume.voxel_size),
        float(volume.emission_scale),
    )
    return data
