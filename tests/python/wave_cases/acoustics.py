import numpy as np
from interface_cases import case, fields, uniform

import raygrad as rg

IDS = np.zeros(12, np.int32)


@case(
    delay=uniform(12, low=0, high=0.1),
    amplitude=uniform(12, 7),
    energy=uniform(1, 8, 7, low=0.01, high=0.1),
)
def sound_from_paths(delay, amplitude, energy):
    paths = rg.acoustics.SoundPaths(IDS, IDS, delay, amplitude, None, None)
    rir = rg.acoustics.render(paths, (1, 1, 120), 1000, energy)
    return fields(rir=rir, c50=rg.acoustics.measure(rir, 1000).c50)


SCREEN = rg.shapes.quad(2.0, dtype=np.float64)


@case(
    vertices=SCREEN.vertices,
    size=np.array([2.0, 3.0, 2.5]),
    source=np.array([0.3, 0.2, 1.0]),
    absorption=uniform(7, low=0.1, high=0.5),
    orientation=uniform(3),
)
def sound_in_rooms(vertices, size, source, absorption, orientation):
    ends = (source, (1.5, 0.4, 0.7), 1000)
    screen = rg.acoustics.Room(SCREEN.with_vertices(vertices), absorption)
    rims = screen.scene.wedge_topology(boundary_edges=True)
    box = rg.acoustics.Shoebox(size, absorption, air=rg.acoustics.Air())
    cardioid = rg.acoustics.Directivity("cardioid", orientation)
    early = {"duration": 0.016, "max_order": 1, "rays": 16}
    return fields(
        screen=rg.acoustics.impulse_response(screen, *ends, diffraction=rims, **early).rir,
        box=rg.acoustics.impulse_response(box, *ends, source_pattern=cardioid, **early).rir,
        loss=box.air.loss(size),
        times=box.reverberation_times(),
    )
