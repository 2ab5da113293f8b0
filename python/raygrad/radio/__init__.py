"""Radio channels in cities and rooms; see docs/radio.md."""

from . import steps
from .antennas import PATTERNS, AntennaArray, PlanarArray
from .coverage import RadioMap
from .devices import Receiver, Transmitter
from .files import load_scene
from .links import ImpulseResponse, PaddedPaths, Paths, paths
from .maps import radio_map
from .materials import Material
from .scene import Scene, SceneObject
from .towns import town

__all__ = [
    "PATTERNS",
    "AntennaArray",
    "ImpulseResponse",
    "Material",
    "PaddedPaths",
    "Paths",
    "PlanarArray",
    "RadioMap",
    "Receiver",
    "Scene",
    "SceneObject",
    "Transmitter",
    "load_scene",
    "paths",
    "radio_map",
    "steps",
    "town",
]
