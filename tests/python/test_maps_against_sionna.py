"""Radio maps agree with Sionna RT's within their sampling error."""

import numpy as np
import pytest
from sionna_maps import FREQUENCY, peer_map, peer_scene, scene_file, scores

import raygrad as rg

rt = pytest.importorskip("sionna.rt")

SMALL = (
    *("simple_reflector", "double_reflector", "triple_reflector", "floor_wall", "simple_wedge"),
    *("box", "box_one_screen", "box_two_screens"),
    *("simple_street_canyon", "simple_street_canyon_with_cars"),
)
SAMPLES = 10**6
CANYON = {"center": (0, 0, 1.5), "size": (160, 96), "cell_size": 8, "samples": SAMPLES}


def check(ours, theirs, strays=0.01):
    """A cell's error cannot show a strong path that none of its rays took, so a few stray."""
    theirs = theirs.path_gain.numpy()
    found = scores(ours, theirs)
    assert len(found) > 15
    assert np.median(abs(found)) < 1  # 0.67 for independent rays, if chosen alike
    assert np.mean(abs(found) > 4) <= strays
    error = np.sqrt(2 * np.sum(ours.standard_error.astype(float) ** 2))
    assert abs(theirs.sum() - ours.path_gain.sum()) < 4 * error + 1e-3 * theirs.sum()


@pytest.mark.parametrize("name", SMALL)
def test_small_scenes(name):
    scene = rg.radio.load_scene(scene_file(name), FREQUENCY)
    low, high = scene.bounds
    reach = np.maximum(high - low, 2)
    position = (low + high) / 2 + reach * [0.21, 0.03, 0.31]
    cell = float(np.ceil(reach[:2].max()) / 8)
    area = {"center": (low + high) / 2 - reach * [0, 0, 0.2], "size": (12 * cell, 8 * cell)}
    area |= {"cell_size": cell, "samples": SAMPLES}
    check(rg.radio.radio_map(scene, position, **area), peer_map(peer_scene(name, position), **area))


def test_a_precoded_array_on_a_turned_rectangle():
    name, position, orientation = "simple_street_canyon", (-20, 1, 14), (0.3, 0.2, 0.5)
    weights = np.exp(0.7j * np.arange(8) ** 2).astype(np.complex64) / np.float32(8**0.5)
    area = CANYON | {"orientation": (0.4, 0.05, -0.03)}
    array = rg.radio.PlanarArray(2, 2, pattern="tr38901", polarization="cross")
    tx = rg.radio.Transmitter(position, orientation=orientation, array=array)
    ours = rg.radio.radio_map(
        rg.radio.load_scene(scene_file(name)), tx, precoding=weights, transmission=False, **area
    )
    tensor = pytest.importorskip("mitsuba").TensorXf
    parts = tensor(weights.real.copy()), tensor(weights.imag.copy())
    peer = peer_scene(name, position, orientation, 2, "tr38901", "cross")
    check(ours, peer_map(peer, precoding_vec=parts, refraction=False, **area))


@pytest.mark.parametrize("exponent", [0, 4])
def test_diffuse_scattering(exponent):
    name, position = "simple_street_canyon", (-20, 1, 14)
    scene, peer = rg.radio.load_scene(scene_file(name)), peer_scene(name, position)
    for material in scene.materials.values():
        material.scattering_coefficient, material.forward_exponent = 0.7, exponent
    for material in peer.radio_materials.values():
        material.scattering_coefficient = 0.7
        if exponent:
            material.scattering_pattern = rt.DirectivePattern(alpha_r=exponent)
    ours = rg.radio.radio_map(
        scene, position, diffuse=True, line_of_sight=False, transmission=False, **CANYON
    )
    check(
        ours, peer_map(peer, diffuse_reflection=True, los=False, refraction=False, **CANYON), 0.03
    )


@pytest.mark.parametrize(("depth", "passes"), [(3, True), (5, False), (5, True)])
def test_munich(depth, passes):
    """Sionna RT passes walls that are a millimeter apart as one, which shows behind them."""
    position, scene = (8.5, 21, 27), rg.radio.load_scene(scene_file("munich"))
    area = {"center": (0, 0, 1.5), "size": (800, 800), "cell_size": 10, "samples": 2 * SAMPLES}
    ours = rg.radio.radio_map(scene, position, max_depth=depth, transmission=passes, **area)
    theirs = peer_map(peer_scene("munich", position), max_depth=depth, refraction=passes, **area)
    check(ours, theirs, 0.03 if passes else 0)
