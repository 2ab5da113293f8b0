"""Antennas, against the formulas of 3GPP TR 38.901 written with angles."""

import numpy as np
import pytest
from numpy import cos, pi, sin
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

import raygrad as rg
from raygrad.radio import PATTERNS, AntennaArray, PlanarArray, Transmitter

WAYS = Rotation.random(300, random_state=1).apply([1, 0, 0])


def angles(d):
    return np.arccos(d[..., 2]), np.arctan2(d[..., 1], d[..., 0])


def unit(theta, phi):
    return np.stack([sin(theta) * cos(phi), sin(theta) * sin(phi), cos(theta) + 0 * phi], -1)


def amplitude(pattern, theta, phi):
    across, along = 12 * (np.degrees([phi, theta - pi / 2]) / 65) ** 2
    return {
        "iso": 1 + 0 * theta,
        "dipole": 1.5**0.5 * sin(theta),
        "hw_dipole": 1.643**0.5 * cos(pi / 2 * cos(theta)) / sin(theta),
        "tr38901": 10
        ** ((8 - np.minimum(30, np.minimum(across, 30) + np.minimum(along, 30))) / 20),
    }[pattern]


@pytest.mark.parametrize("model", [1, 2])
@pytest.mark.parametrize("pattern", PATTERNS)
def test_turned_and_slanted_arrays(pattern, model):
    alpha, beta, gamma = orientation = (0.7, -0.4, 1.9)
    array = PlanarArray(2, 3, 0.7, pattern=pattern, polarization="cross", polarization_model=model)
    local = Rotation.from_euler("ZYX", orientation).inv().apply(WAYS)
    (t, p), (theta, phi) = angles(local), angles(WAYS)
    psi = np.angle(  # equation 7.1-15
        sin(gamma) * cos(theta) * sin(phi - alpha)
        + cos(gamma) * (cos(beta) * sin(theta) - sin(beta) * cos(theta) * cos(phi - alpha))
        + 1j * (sin(gamma) * cos(phi - alpha) + sin(beta) * cos(gamma) * sin(phi - alpha))
    )
    places = [(0, y, z) for y in (-0.5, 0, 0.5) for z in (0.35, -0.35)]
    steering = amplitude(pattern, t, p)[:, None] * np.exp(2j * pi * local @ np.transpose(places))
    expected = []
    for slant in (-pi / 4, pi / 4):
        lean = np.arctan2(sin(slant) * cos(p), cos(slant) * sin(t) + sin(slant) * sin(p) * cos(t))
        turn = psi + (lean if model == 1 else slant)
        expected.append(steering[..., None] * np.stack([cos(turn), sin(turn)], -1)[:, None])
    assert_allclose(array.fields(WAYS, orientation), np.concatenate(expected, 1), atol=1e-12)
    assert_allclose(array.fields(WAYS.astype("f4"), orientation), np.hstack(expected), atol=3e-5)


@pytest.mark.parametrize(
    ("pattern", "peak"), list(zip(PATTERNS, [0, 1.761, 2.156, 8], strict=True))
)
def test_peaks_and_poles(pattern, peak):
    ways = np.array([[1.0, 0, 0], [0, 0, 1], [0, 0, -1], [1e-30, 0, 1]], "f4")
    field, pullback = rg.vjp(AntennaArray(pattern=pattern).fields, ways)
    assert_allclose(20 * np.log10(abs(field[0, 0, 0])), peak, atol=5e-4)
    assert np.isfinite(field).all()
    assert np.isfinite(pullback(field)["directions"]).all()
    assert ("dipole" in pattern) == (abs(field[1:]) < 1e-6).all()


def test_a_measured_pattern_is_interpolated_around_the_sphere():
    def pattern(theta, phi):
        return np.stack([sin(theta) * np.exp(1j * phi), cos(theta) + 1j * sin(2 * phi)], -1)

    grid = np.meshgrid(np.linspace(0, pi, 181), np.arange(360) * pi / 180, indexing="ij")
    array = AntennaArray(pattern=pattern(*grid))
    ways = np.vstack([WAYS, unit(np.array([1.0, 1.0]), np.array([-1e-9, -0.01]))])
    # A line between samples is off by h^2 / 8 times the second derivative.
    assert_allclose(array.fields(ways)[:, 0], pattern(*angles(ways)), atol=2e-4)


def test_look_at_points_the_boresight():
    device = Transmitter([[1, 2, 3], [0, 0, 9]], power_dbm=30)
    device.look_at([4, -2, 0])
    ahead = Rotation.from_euler("ZYX", device.orientation).apply([1, 0, 0])
    assert_allclose(ahead * [[34**0.5], [101**0.5]], [[3, -4, -3], [4, -2, -9]])
    assert device.power == 1


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"pattern": "horn"}, "horn"),
        ({"pattern": np.ones((1, 4, 2))}, "zeniths"),
        ({"polarization": "X"}, "polarization"),
        ({"polarization_model": 3}, "polarization_model"),
        ({"rows": 0}, "elements"),
        ({"rows": 10**6, "columns": 10**6}, "elements"),
    ],
)
def test_bad_arrays(arguments, words):
    with pytest.raises(ValueError, match=words):
        PlanarArray(**arguments)
