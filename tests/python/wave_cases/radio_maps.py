import numpy as np
from interface_cases import case, fields, uniform

import raygrad as rg
from raygrad.radio import steps

ROOM = rg.shapes.box((4, 3, 2), dtype=np.float64)
CELLS = rg.MapCells((2, 3), np.array([(-2, -1.5, 0.3), (4, 0, 0), (0, 3, 0)]))
EAVE = rg.SceneWedges(
    *np.array([[(-1, 0, 0.5)], [(1, 0, 0.5)], [(0, 0, 1)], [(0, -1, 0)]]), *np.zeros((2, 1), "i4")
)


@case(position=uniform(1, 3, low=0.6, high=0.9), eps_r=uniform(1, low=3, high=5))
def radio_maps_in_a_room(position, eps_r):
    room, walls, source = rg.Scene(ROOM), rg.wave.Materials(eps_r, 0.01), rg.MapSource(position)
    rays = room.radio_map_rays(source, CELLS, 1e9, walls, samples=200, max_depth=2)
    edges = room.radio_map_edges(source, CELLS, EAVE, 1e9, walls, samples=200)
    return fields(rays=rays, edges=edges)


@case(gain=uniform(2, 3, low=0.1, high=1), cosine=uniform(4, 2))
def sums_of_radio_maps(gain, cosine):
    sinr, best = steps.serve_cells(steps.combine_maps(gain, gain, [2.0, 3.0]), 0.5)
    a = rg.wave.fresnel(cosine, 2e9, 4, 0.1).r_te
    return fields(sinr=sinr, best=best, power=steps.precoded_power(a, [0, 2, 2, 1], [1, 0.5j], 3))
