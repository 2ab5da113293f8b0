import numpy as np
from interface_cases import case, fields, uniform

import raygrad as rg

TOPS = np.array([[-1.0, 0, 0], [1, 0, 0]])
ALONG, DOWN = np.array([0.1, 3, 0]), np.array([0, 0, -1.0])


@case(
    target=uniform(12, 3) + np.array([4, 0, -1]),
    start=np.tile(TOPS - ALONG, (12, 1, 1)),
    eps_r=uniform(1, low=2, high=6),
    x=uniform(12, low=0.1, high=4),
)
def waves_at_edges(target, start, eps_r, x):
    end, foot = (np.tile(TOPS + offset, (12, 1, 1)) for offset in (ALONG, DOWN))
    screens = rg.wave.Wedge.from_vertices(start, end, foot)
    walls = rg.wave.Materials(eps_r, 0.01)
    path = rg.wave.wedge_field([-4, 0, -1], target, screens, 1e8, walls, chain=True)
    roof = rg.wave.Wedge.from_vertices(TOPS[0] - ALONG, TOPS[0] + ALONG, TOPS[0] + DOWN)
    return fields(
        field=path.field_vector,
        single=rg.wave.wedge_field([-4, 0, -1], target, roof, 1e8, walls).field_vector,
        coefficient=rg.wave.wedge_coefficient(5, 1, x, 2, 1e8).hard,
        transition=rg.wave.transition_function(x),
    )
