"""Clouds and baked volumes as objects of the Blender that this Python runs in."""

from __future__ import annotations

import importlib
import os
from typing import Any

from .._boundary import untraced
from ..points import Splats
from . import blender_materials, blender_points, blender_volumes
from .cloud import Cloud
from .volumes import Volume

_LEAST_VERSION = (4, 2)


def _blender() -> Any:
    try:
        bpy = importlib.import_module("bpy")
    except ImportError as error:
        raise ImportError("to_blender runs inside Blender, or with the package bpy") from error
    if bpy.app.version < _LEAST_VERSION:
        raise ImportError(f"to_blender needs Blender 4.2 or later, not {bpy.app.version_string}")
    return bpy


@untraced
def to_blender(
    source: Cloud | Splats | Volume,
    name: str = "Flame",
    *,
    into: Any = None,
    emission: float = 1.0,
    decode_srgb: bool = True,
    splat_color: bool = True,
    path: str | os.PathLike[str] | None = None,
) -> Any:
    """Makes a point cloud or a volume with a material, and returns its object, linked to the scene.

    Args:
        into: an object of the same kind, whose data is replaced instead. It keeps its materials.
        emission: from 0 for a source that only reflects the scene's light, to 1 for one that glows.
        decode_srgb: makes colors linear, as Blender takes them to be.
        splat_color: gives points the attribute `color` too, with the coefficients of splats.
        path: the .vdb file that a volume is kept in. By default it is a new one beside the
            .blend file, or in Blender's temporary folder if that has not been saved.
    """
    if not isinstance(source, Cloud | Splats | Volume):
        raise TypeError(f"source must be a cloud, splats or a volume, not {type(source).__name__}")
    if not 0 <= emission <= 1:
        raise ValueError(f"emission must be from 0 to 1, not {emission}")
    bpy, kind = _blender(), "VOLUME" if isinstance(source, Volume) else "POINTCLOUD"
    if into is not None and getattr(into, "type", None) != kind:
        raise TypeError(f"into must be a Blender object of type {kind}")
    kept = list(into.data.materials) if into is not None else []
    if isinstance(source, Volume):
        data = blender_volumes.make(bpy, name, source, decode_srgb, path)
        materials = kept or [blender_materials.for_volume(bpy, name, emission)]
    else:
        splats = source.to_splats() if isinstance(source, Cloud) else source
        data = blender_points.make(bpy, name, splats, decode_srgb, splat_color)
        materials = kept or [blender_materials.for_points(bpy, name, emission)]
    for material in materials:
        data.materials.append(material)
    if into is None:
        into = bpy.data.objects.new(name, data)
        (bpy.context.collection or bpy.context.scene.collection).objects.link(into)
        return into
    old, into.data = into.data, data
    if not old.users:
        bpy.data.batch_remove([old])
        data.name = name
    return into
