"""Fractal flames as points, pictures and volumes."""

from .blender import to_blender
from .cloud import Cloud
from .documents import Flame, Flame2D, Iterator, Viewpoint, Xform
from .files import load, save_picture
from .pictures import Preview, render
from .presets import PRESETS, preset
from .sampling import Samples, Statistics, points, sample
from .systems import System, system
from .transforms import Transform, callback, load_plugin, plugin, standard_transforms, variations
from .volumes import Volume, volume

__all__ = [
    "PRESETS",
    "Cloud",
    "Flame",
    "Flame2D",
    "Iterator",
    "Preview",
    "Samples",
    "Statistics",
    "System",
    "Transform",
    "Viewpoint",
    "Volume",
    "Xform",
    "callback",
    "load",
    "load_plugin",
    "plugin",
    "points",
    "preset",
    "render",
    "sample",
    "save_picture",
    "standard_transforms",
    "system",
    "to_blender",
    "variations",
    "volume",
]
