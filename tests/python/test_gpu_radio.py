"""Radio links between CUDA arrays give NumPy's bits."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import raygrad as rg

EVERYTHING = {"synthetic_array": False, "diffuse": True, "diffuse_samples": 20, "solids": True}


@pytest.mark.parametrize("options", [{}, EVERYTHING])
def test_channels_have_the_bits_of_numpy(kind, options):
    def channels(put):
        array = rg.radio.PlanarArray(1, 2, pattern="tr38901", polarization="VH")
        tx = rg.radio.Transmitter(put(np.float32([3, -5, 12])), array=array)
        scene = rg.radio.town(blocks=2)
        scene.materials["concrete"].scattering_coefficient = 0.3
        rx = [[4, 40, 1.5], [-30, 2, 2]]
        found = rg.radio.paths(scene, tx, rx, max_depth=2, samples=2000, **options)
        return found.cir().a, found.cfr([0, 1e6], normalize=True), found.padded().theta_t

    for ours, expected in zip(channels(kind.put), channels(np.array), strict=True):
        assert expected.any()
        assert_array_equal(kind.get(ours), expected)


def test_maps_have_the_bits_of_numpy(kind):
    def maps(put):
        array = rg.radio.PlanarArray(1, 2, pattern="tr38901", polarization="VH")
        tx = rg.radio.Transmitter(put(np.float32([[3, -5, 12], [-40, 2, 9]])), array=array)
        scene = rg.radio.town(blocks=2)
        scene.materials["concrete"].scattering_coefficient = 0.4
        found = rg.radio.radio_map(scene, tx, diffuse=True, diffraction=True, samples=3000)
        return found.path_gain, found.standard_error, found.sinr, found.best_server

    for ours, expected in zip(maps(kind.put), maps(np.array), strict=True):
        assert expected.any()
        assert_array_equal(kind.get(ours), expected)


def test_a_flight_of_several_chunks_has_the_bits_of_numpy(kind):
    def gain(put):
        scene = rg.radio.Scene(3.5e9)
        scene.add("house", rg.shapes.box((8, 6, 10)), "concrete")
        area = {"center": (0, 0, -3), "size": 60, "cell_size": 10}
        position = put(np.float32([9, 2, 8]))
        options = {"max_depth": 1, "diffraction": True, "samples": 70_000}
        return rg.radio.radio_map(scene, position, **area, **options).path_gain

    assert_array_equal(kind.get(gain(kind.put)), gain(np.array))
