"""What walls, edges and rough surfaces do to electromagnetic waves; see docs/waves.md."""

from .diffraction import (
    Wedge,
    WedgeCoefficient,
    WedgeField,
    transition_function,
    wedge_coefficient,
    wedge_field,
)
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
    "Wedge",
    "WedgeCoefficient",
    "WedgeField",
    "fresnel",
    "itu_properties",
    "layer_stack",
    "reflect",
    "transition_function",
    "transmission_sequence",
    "transmit",
    "wedge_coefficient",
    "wedge_field",
]
