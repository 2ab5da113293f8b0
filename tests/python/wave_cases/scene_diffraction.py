import dataclasses

import numpy as np
from interface_cases import case, fields, uniform
from streets import block

import raygrad as rg

HOUSE = block((0, -3, -4), (2, 3, 1))
TOPOLOGY = rg.Scene(HOUSE).wedge_topology()
GRID = rg.wave.Grid(-1, ((3, 6), (-2, 2)), (3, 2))


@case(
    vertices=HOUSE.vertices,
    source=np.array([[-4.0, 0.5, 3]]),
    receivers=uniform(4, 3) + np.array([5, 0, 0]),
    eps_r=np.array([4.0]),
)
def diffraction_in_a_scene(vertices, source, receivers, eps_r):
    scene = rg.Scene(HOUSE.with_vertices(vertices))
    walls = 1e8, rg.wave.Materials(eps_r), [0] * 12
    states = scene.dfr_states(source, scene.wedges(TOPOLOGY), capacity=9)
    strong = dataclasses.replace(states, sources=rg.DfrSources(source, power=1e4))
    pairs = scene.dfr_state_pairs(strong, capacity=50)
    return fields(
        paths=scene.trace_dfr_paths(pairs, receivers, *walls, capacity=12),
        sampled=scene.accum_dfr_direct(strong, GRID, *walls, direct_samples=99),
        coherent=scene.accum_dfr_coherent_direct(strong, GRID, *walls),
    )
