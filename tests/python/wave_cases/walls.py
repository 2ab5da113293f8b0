import numpy as np
from interface_cases import case, fields, uniform

import raygrad as rg

IDS = np.arange(24, dtype=np.int32).reshape(12, 2) % 2


@case(
    eps_r=uniform(3, low=2, high=6),
    frequency=np.array(1.5e9),
    cosine=uniform(12),
    target=uniform(12, 3),
    normal=uniform(12, 2, 3),
)
def waves_at_walls(eps_r, frequency, cosine, target, normal):
    itu = rg.wave.itu_properties(["wood", "glass", "brick"], frequency)
    walls = rg.wave.Materials(eps_r, itu.sigma, thickness=0.03, count=[1, 2])
    path = rg.wave.transmission_sequence([0, 0, 2], target, normal, frequency, walls, IDS)
    return fields(
        slab=rg.wave.fresnel(cosine, 2e9, 4, 0.1, thickness=0.1).t_tm,
        stack=rg.wave.layer_stack(cosine, 2e9, rg.wave.Materials(3, 0.1)).r_te,
        gain=path.path_gain,
        step=rg.wave.reflect(path.field_vector, path.direction, [0, 1, 1], frequency, walls),
    )
