import numpy as np
from interface_cases import case, fields
from streets import block

import raygrad as rg

HOUSE = block((0, -3, -4), (2, 3, 1))
TOPOLOGY = rg.Scene(HOUSE).wedge_topology()
GRID = rg.wave.Grid(-1, ((3, 6), (-2, 2)), (3, 2))
SOURCE = rg.DfrSources(np.array([[-4.0, 0.5, 3]]), power=1e4)
WALLS = 1e8, rg.wave.Materials(4.0)


@case(vertices=HOUSE.vertices)
def a_map_of_diffraction(vertices):
    scene = rg.Scene(HOUSE.with_vertices(vertices))
    states = scene.dfr_states(SOURCE, scene.wedges(TOPOLOGY), capacity=9)
    return fields(power=scene.accum_dfr_direct(states, GRID, *WALLS, keller_samples=999).power)


@case(vertices=HOUSE.vertices, source=SOURCE.position)
def counted_diffraction(vertices, source):
    scene = rg.Scene(HOUSE.with_vertices(vertices))
    pairs = scene.dfr_state_pairs(scene.dfr_states(source))
    return fields(
        paths=scene.trace_dfr_paths(pairs, [[5, 0, -1], [4, 1, 0]], *WALLS),
        coherent=scene.accum_dfr_coherent_direct(pairs, GRID, *WALLS),
    )
