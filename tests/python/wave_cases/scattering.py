import numpy as np
from interface_cases import case, fields

import raygrad as rg

_random = np.random.default_rng(6)
ABOVE, UV = _random.uniform(1, 2, (6, 3)), _random.uniform(0, 1, (6, 3, 2))
SOURCE, WALL = [0, 1, 2], rg.wave.Materials(4, 0.1)
CHAIN = rg.wave.Mirrors([[2.0, 0, 1]], [[1.0, 0, 0.1]], [0])


@case(values=_random.uniform(0.5, 1, (2, 1, 3, 4, 2)), target=ABOVE)
def scattered_power(values, target):
    tables, floor = rg.wave.ScatteringTables(values), rg.wave.RoughSamples([0, 0, 0], [0, 0, 1])
    distribution = rg.wave.scattering_distribution(values)
    return fields(
        f=rg.wave.scattering_table_eval(tables, SOURCE, target).f_tm,
        wo=rg.wave.scattering_table_sample(distribution, target, [0.3, 0.6]).wo,
        pdf=rg.wave.scattering_table_pdf(distribution, SOURCE, target),
        single=rg.wave.scattering_ensemble(tables, floor, SOURCE, target, 3e7).gain,
        chain=rg.wave.chain_ensemble(tables, floor, SOURCE, target, 3e7, WALL, CHAIN).amplitude,
    )


@case(corners=_random.uniform(-0.3, 0.3, (6, 3, 3)), heights=_random.uniform(0, 0.1, (3, 4)))
def scattered_fields(corners, heights):
    patches = rg.wave.RoughPatches(corners, UV, heights)
    return fields(
        single=rg.wave.patch_integral(patches, SOURCE, ABOVE, 3e8, -0.5 + 0.1j).row_value,
        chain=rg.wave.chain_realization(patches, SOURCE, ABOVE, 3e8, WALL, after=CHAIN).total,
    )
