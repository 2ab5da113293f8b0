import numpy as np
from interface_cases import case, fields, uniform

import raygrad as rg

ROOM = rg.shapes.box((4, 3, 2), dtype=np.float64)


@case(vertices=ROOM.vertices, source=uniform(1, 3) / 2, eps_r=uniform(1, low=3, high=5))
def paths_out_of_a_room(vertices, source, eps_r):
    room, walls = rg.Scene(ROOM.with_vertices(vertices)), rg.wave.Materials(eps_r, 0.01, None, 0.1)
    limits = {"max_depth": 2, "samples": 200, "max_sequences": 64, "capacity": 8}
    paths = room.trace_paths(source, [3, 0.4, 0.2], 1e9, walls, **limits)
    return fields(paths=paths)


@case(vertices=ROOM.vertices, source=uniform(1, 3) / 2, diffuse=uniform(1, 5, low=0.2, high=0.9))
def scattered_paths(vertices, source, diffuse):
    room, walls = rg.Scene(ROOM.with_vertices(vertices)), rg.wave.Materials(4.0, 0.01)
    rough = {"max_depth": 1, "samples": 0, "diffuse": diffuse, "diffuse_samples": 6}
    return fields(paths=room.trace_paths(source, [1, 0.4, 0.2], 1e9, walls, **rough))
