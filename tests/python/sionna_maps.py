"""One of Sionna RT's scenes in both libraries, and their radio maps, for tests and benchmarks."""

import importlib.util
from pathlib import Path

import numpy as np

FREQUENCY = 3.5e9


def scene_file(name):
    """Without importing Sionna RT, whose memory would then count as ours."""
    package = Path(importlib.util.find_spec("sionna").submodule_search_locations[0])
    return package / "rt" / "scenes" / name / f"{name}.xml"


def peer_scene(name, position, orientation=(0, 0, 0), rows=1, pattern="iso", polarization="V"):
    import sionna.rt as rt

    scene = rt.load_scene(str(scene_file(name)))
    scene.frequency = FREQUENCY
    scene.tx_array = scene.rx_array = rt.PlanarArray(
        num_rows=rows, num_cols=rows, pattern=pattern, polarization=polarization
    )
    scene.add(rt.Transmitter("tx", list(map(float, position)), list(map(float, orientation))))
    return scene


def peer_map(
    scene, center, size, cell_size, samples, orientation=(0, 0, 0), solver=None, **options
):
    import sionna.rt as rt

    return (solver or rt.RadioMapSolver())(
        scene,
        center=list(map(float, center)),
        orientation=list(map(float, orientation)),
        size=list(map(float, size)),
        cell_size=[float(cell_size)] * 2,
        samples_per_tx=samples,
        **options,
    )


def scores(ours, theirs):
    """Differences in standard errors, in the cells where that is under a fifth of the gain. Their
    rays are as many as ours, so both maps have about the same error."""
    counted = (ours.path_gain > 5 * ours.standard_error) & (ours.path_gain > 0)
    return (theirs - ours.path_gain)[counted] / (np.sqrt(2) * ours.standard_error[counted])
