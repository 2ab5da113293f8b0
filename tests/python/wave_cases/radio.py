from interface_cases import case, fields, uniform

import raygrad as rg


@case(direction=uniform(12, 3), orientation=uniform(3), positions=uniform(2, 3), slants=uniform(2))
def antenna_fields(direction, orientation, positions, slants):
    array = rg.radio.AntennaArray(positions, pattern="hw_dipole", polarization=slants)
    return fields(field=array.fields(direction, orientation))
