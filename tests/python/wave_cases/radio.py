import numpy as np
from interface_cases import case, fields, uniform

import raygrad as rg
from raygrad.radio import steps

OFFSETS, LINKS = np.int32([0, 5, 12]), np.int32([0] * 4 + [1] * 4)
POINTS = [0.0, 0.3, 0.7]
OTHER_END = uniform(12, 2, 2) + 1j * uniform(12, 2, 2)


@case(direction=uniform(12, 3), orientation=uniform(3), positions=uniform(2, 3), way=uniform(12, 3))
def radio_channels(direction, orientation, positions, way):
    array = rg.radio.AntennaArray(positions, pattern="hw_dipole")
    field = array.fields(direction, orientation)
    a = steps.couple_antennas(field, field, OTHER_END)
    shifted, delay = steps.baseband(a, *steps.direction_angles(way), 2.0)
    response = steps.sum_channel(shifted, delay, OFFSETS, POINTS, (2, 2, 1, 2))
    places = steps.element_positions(LINKS[3:5], positions, direction, way, 3e8)
    return fields(response=steps.normalize_links(response, LINKS, [1.0, 2.0]), places=places)
