"""What walls, edges and rough surfaces do to electromagnetic waves; see docs/waves.md."""

from .grid import Grid
from .materials import ITU_MATERIALS, ItuProperties, Materials, itu_properties
from .walls import (
    Fresnel,
    JonesStep,
    LayerStack,
    Transmission,
    fresnel,
    layer_stack,
    reflect,
    transmission_sequence,
    transmit,
)

__all__ = [
    "ITU_MATERIALS",
    "Fresnel",
    "Grid",
    "ItuProperties",
    "JonesStep",
    "LayerStack",
    "Materials",
    "Transmission",
    "fresnel",
    "itu_properties",
    "layer_stack",
    "reflect",
    "transmission_sequence",
    "transmit",
]
