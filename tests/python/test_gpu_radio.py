"""Radio links between CUDA arrays give NumPy's bits."""

import numpy as np
from numpy.testing import assert_array_equal

import raygrad as rg


def test_channels_have_the_bits_of_numpy(kind):
    def channels(put):
        array = rg.radio.PlanarArray(1, 2, pattern="tr38901", polarization="VH")
        tx = rg.radio.Transmitter(put(np.float32([3, -5, 12])), array=array)
        scene = rg.radio.town(blocks=2)
        found = rg.radio.paths(scene, tx, [[4, 40, 1.5], [-30, 2, 2]], max_depth=2, samples=2000)
        return found.cir().a, found.cfr([0, 1e6], normalize=True), found.padded().theta_t

    for ours, expected in zip(channels(kind.put), channels(np.array), strict=True):
        assert expected.any()
        assert_array_equal(kind.get(ours), expected)
