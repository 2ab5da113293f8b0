"""Splats as a Blender PointCloud."""

from typing import Any

import numpy as np

from .._arrays import FLOAT32, Array
from ..image import srgb_decode
from ..points import Splats, color_to_harmonic

#: The key of foreach_set, and the numbers for each point.
_TYPES = {
    "FLOAT": ("value", 1),
    "FLOAT_VECTOR": ("vector", 3),
    "FLOAT_COLOR": ("color", 4),
    "FLOAT4": ("vector", 4),
    "QUATERNION": ("value", 4),
}


def _sized(bpy: Any, name: str, count: int) -> Any:
    data = bpy.data.pointclouds.new(name)
    if not count:
        return data
    if hasattr(data, "resize"):
        data.resize(count)
        return data
    # Before Blender 5.1 only nodes can add points, so this copies what a Points node gives.
    tree = bpy.data.node_groups.new(name, "GeometryNodeTree")
    holder = bpy.data.objects.new(name, data)
    try:
        tree.interface.new_socket("Points", in_out="OUTPUT", socket_type="NodeSocketGeometry")
        points = tree.nodes.new("GeometryNodePoints")
        points.inputs["Count"].default_value = count
        tree.links.new(points.outputs[0], tree.nodes.new("NodeGroupOutput").inputs[0])
        holder.modifiers.new(name, "NODES").node_group = tree
        bpy.context.scene.collection.objects.link(holder)
        sized = holder.evaluated_get(bpy.context.evaluated_depsgraph_get()).data.copy()
    finally:
        bpy.data.batch_remove([holder, data, tree])
    sized.name = name
    sized.materials.clear()
    return sized


def _fill(data: Any, name: str, kind: str, *columns: Array) -> None:
    """The attribute is these side by side, each [N], [N, K], or a constant for one column."""
    key, width = _TYPES[kind]
    rows, first = np.empty((len(data.points), width), FLOAT32), 0
    for values in map(np.asarray, columns):
        end = first + (values.shape[1] if values.ndim == 2 else 1)
        rows[:, first:end] = values[:, None] if values.ndim == 1 else values
        first = end
    attribute = data.attributes.get(name) or data.attributes.new(name, kind, "POINT")
    if len(rows):
        attribute.data.foreach_set(key, rows.ravel())


def _has_choice(owner: Any, name: str, choice: str) -> bool:
    found = owner.bl_rna.properties.get(name)
    return found is not None and choice in getattr(found, "enum_items", ())


def _fill_sizes(data: Any, scales: Array) -> None:
    """Takes [N] radii, or [N, 3] scales, of which the middle one is the radius."""
    is_round = scales.ndim == 1
    _fill(data, "radius", "FLOAT", scales if is_round else np.median(scales, axis=1))
    _fill(data, "scale", "FLOAT_VECTOR", *([scales] * 3 if is_round else [scales]))


def make(bpy: Any, name: str, splats: Splats, decode_srgb: bool, splat_color: bool) -> Any:
    scales = splats.scales_or_radii()
    colors = np.ones((1, 3), FLOAT32) if splats.colors is None else splats.colors
    opacity = 1 if splats.opacity is None else splats.opacity
    data = _sized(bpy, name, len(splats))
    _fill(data, "position", "FLOAT_VECTOR", splats.positions)
    _fill_sizes(data, scales)
    shown = srgb_decode(colors) if decode_srgb else colors
    _fill(data, "ifs_color", "FLOAT_COLOR", shown, 1)
    _fill(data, "opacity", "FLOAT", opacity)
    _fill(
        data,
        "rotation",
        "QUATERNION",
        [[1, 0, 0, 0]] if splats.rotations is None else splats.rotations,
    )
    harmonic = color_to_harmonic(colors)
    if splat_color:
        _fill(data, "color", "FLOAT_COLOR", harmonic, opacity)
    if _has_choice(data, "type", "GAUSSIAN_SPLAT"):
        _fill(data, "radiance:base", "FLOAT4", harmonic, opacity)
    return data
