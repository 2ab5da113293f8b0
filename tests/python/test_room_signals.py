"""Pulses, octave filters and the measures of decay."""

import numpy as np
import pytest

import raygrad as rg
from raygrad import acoustics

RANDOM = np.random.default_rng(3)


def rendered(delay, amplitude, samples, rate, quadrature=None):
    ids = np.zeros(len(delay), np.int32)
    paths = acoustics.SoundPaths(ids, ids, delay, amplitude, None, None, quadrature)
    return acoustics.render(paths, (1, 1, samples), rate)[0, 0]


@pytest.mark.parametrize(("dtype", "tolerance"), [("f4", 2e-6), ("f8", 1e-12)])
def test_a_pulse_is_a_windowed_sinc_centered_on_its_delay(dtype, tolerance):
    delay = (np.append(RANDOM.uniform(0, 560, 60), [0, 100, 100.5, 499]) / 1024).astype(dtype)
    amplitude = RANDOM.normal(size=(64, 1)).astype(dtype)
    x = np.arange(500) - 1024 * delay[:, None].astype(float)
    pulses = np.sinc(x) * np.where(abs(x) < 40.5, 0.5 + 0.5 * np.cos(np.pi * x / 40.5), 0)
    expected = amplitude[:, 0] @ pulses
    np.testing.assert_allclose(rendered(delay, amplitude, 500, 1024), expected, atol=tolerance)
    in_bands = rendered(delay, amplitude.repeat(7, 1), 500, 1024)
    np.testing.assert_allclose(in_bands, expected, atol=tolerance)


@pytest.mark.parametrize("rate", [8000, 16000, 44100, 96000])
def test_each_band_has_its_amplitude_and_phase_at_its_center(rate):
    gains = RANDOM.uniform(-1, 1, (1, 7)) + 1j * RANDOM.uniform(-1, 1, (1, 7))
    rir = rendered(np.array([0.1]), gains.real, rate // 5, rate, gains.imag)
    centers = np.array([band for band in acoustics.BANDS if band < 0.4 * rate])
    spectrum = np.exp(-2j * np.pi * np.outer(centers, np.arange(len(rir)) / rate - 0.1)) @ rir
    np.testing.assert_allclose(spectrum, gains[0, : len(centers)], atol=0.05)


@pytest.mark.parametrize("rate", [16000, 48000])
def test_a_tone_stays_in_its_octave(rate):
    tones = np.cos(2 * np.pi * np.outer(acoustics.BANDS, np.arange(rate // 4) / rate))
    bands = acoustics.split_bands(tones, rate)[..., rate // 10 : -rate // 10]
    np.testing.assert_allclose(abs(bands).max(-1), np.eye(7), atol=0.03)


def test_an_exponential_decay_has_its_closed_forms():
    rate, times = 8000, np.array([0.3, 0.7])
    t = np.arange(rate) / rate
    tail = (-1) ** np.arange(rate) * 10 ** (-3 * t / times[:, None])
    rir = np.pad(tail, ((0, 0), (400, 0)))
    found = acoustics.measure(rir, rate)
    for name in ("edt", "t20", "t30"):
        assert getattr(found, name) == pytest.approx(times, 1e-3)
    for name, seconds in (("drr", 0.0025), ("c50", 0.05), ("c80", 0.08)):
        expected = 10 * np.log10(10 ** (6 * seconds / times) - 1)
        assert getattr(found, name) == pytest.approx(expected, abs=0.03)
    decay = acoustics.schroeder_decay(rir, rate)
    np.testing.assert_allclose(decay[:, 400:2000], -60 * t[:1600] / times[:, None], atol=0.01)


def test_each_octave_has_its_own_decay_and_each_range_its_own_line():
    rate, times = 32000, np.linspace(0.7, 0.4, 7)
    t = np.arange(rate) / rate
    rir = np.sum(
        np.cos(2 * np.pi * np.outer(acoustics.BANDS, t)) * 10 ** (-3 * t / times[:, None]), 0
    )
    assert acoustics.measure(rir, rate, bands=True).t30 == pytest.approx(times, 0.01)
    decay, found = acoustics.schroeder_decay(rir, rate), acoustics.measure(rir, rate)
    for name, top, bottom in (("edt", 0, -10), ("t20", -5, -25), ("t30", -5, -35)):
        inside = (decay <= top) & (decay >= bottom)
        slope = np.polyfit(t[inside], decay[inside], 1)[0]
        assert getattr(found, name) == pytest.approx(-60 / slope, 2e-3)


def test_silence_measures_zero_and_has_no_gradient():
    found, pullback = rg.vjp(lambda rir: acoustics.measure(rir, 8000).t30, np.zeros((2, 99)))
    assert not found.any()
    assert not pullback(np.ones(2))["rir"].any()
