import numpy as np
from interface_cases import RAY, case, fields, uniform

import raygrad as rg

ROOM = rg.shapes.box((4, 3, 2), dtype=np.float64)
GRID = rg.wave.Grid(0.3, ((-2, 2), (-1.5, 1.5)), (3, 2))
FACES = np.arange(12, dtype=np.int32)[:, None]


@case(vertices=ROOM.vertices, source=uniform(1, 3) / 2, eps_r=uniform(1, low=3, high=5))
def reflections_in_a_room(vertices, source, eps_r):
    room, walls = rg.Scene(ROOM.with_vertices(vertices)), rg.wave.Materials(eps_r, 0.01)
    ray = rg.Ray(source, RAY.directions)
    return fields(
        chains=room.trace_reflections(ray, 2, trailing=True, deduplicate=True, capacity=20),
        paths=room.trace_refl_epc(source, [1, 0.4, 0.2], FACES),
        field=room.trace_refl_epc_field(source, [1, 0.4, 0.2], 1e9, walls, FACES).field,
        cells=room.accumulate_reflections(source, GRID, 1e9, walls, samples=200),
        events=room.wedge_events(source, 9, 1e9, walls, samples=5, max_bounces=2),
    )
