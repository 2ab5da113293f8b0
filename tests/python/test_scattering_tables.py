"""Tabulated BRDFs: values against SciPy, and samples against their own density."""

import numpy as np
import pytest
import scattering_references as reference
from scipy import stats

import raygrad as rg
from raygrad import wave

SHAPES = [(5, 1, 6, 7), (4, 3, 5, 6), (1, 1, 1, 1), (2, 2, 1, 1)]


def random_table(shape, seed=0):
    return np.random.default_rng(seed).uniform(0.1, 1, (*shape, 2))


def pair(found):
    return np.stack([found.f_te, found.f_tm], axis=-1)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float64, 1e-13), (np.float32, 1e-5)])
def test_values_are_scipys_interpolation(shape, dtype, tolerance):
    values, (wi, wo) = random_table(shape), np.random.default_rng(1).normal(size=(2, 2000, 3))
    found = wave.scattering_table_eval(wave.ScatteringTables(values.astype(dtype)), wi, wo)
    assert found.f_te.dtype == dtype
    np.testing.assert_allclose(pair(found), reference.table_values(values, wi, wo), atol=tolerance)
    assert np.array_equal(found.valid, (wi[:, 2] > 0) & (wo[:, 2] > 0))


def test_each_row_reads_the_table_in_its_slot():
    random = np.random.default_rng(2)
    tables = [random_table(shape, seed) for seed, shape in enumerate(SHAPES)]
    wi, wo = (reference.upper_directions(random, 300) for _ in range(2))
    slot = random.integers(-1, 4, 300)
    packed = wave.ScatteringTables(np.concatenate([t.reshape(-1, 2) for t in tables]), SHAPES)
    each = [reference.table_values(table, wi, wo) for table in tables] + [np.zeros((300, 2))]
    expected = np.array(each)[slot, np.arange(300)]
    np.testing.assert_allclose(pair(wave.scattering_table_eval(packed, wi, wo, slot)), expected)
    stack = wave.ScatteringTables(np.stack([2 * tables[1], tables[1]]))
    np.testing.assert_allclose(pair(wave.scattering_table_eval(stack, wi, wo, 1)), each[1])


def test_the_gradient_of_a_table_holds_the_weights_of_many_rows():
    values, random = random_table(SHAPES[1]), np.random.default_rng(3)
    wi, wo = (reference.upper_directions(random, 70_000) for _ in range(2))
    _, pullback = rg.vjp(wave.scattering_table_eval, wave.ScatteringTables(values), wi, wo)
    gradient, probe = pullback(f_tm=1.0).values, random_table(SHAPES[1], 9)
    assert gradient.shape == values.shape
    expected = reference.table_values(probe, wi, wo)[:, 1].sum()
    assert np.sum(gradient * probe) == pytest.approx(expected, rel=1e-12)


def test_clamped_cosines_and_the_pole_have_no_derivative():
    tables = wave.ScatteringTables(random_table(SHAPES[1]))
    wi = np.array([[0.0, 0, 1], [1, 0, 0.01], [np.nan, 0, 1]])
    found, pullback = rg.vjp(wave.scattering_table_eval, tables, wi, [0.3, 0.4, 0.5])
    gradient = pullback(f_te=[1, 1, np.nan])
    assert found.valid.tolist() == [True, True, False]
    assert np.array_equal(gradient.wi != 0, [[0, 0, 0], [0, 1, 0], [0, 0, 0]])
    assert np.isfinite(gradient.values).all()


def test_a_distribution_follows_the_scattered_power():
    values = random_table(SHAPES[1])
    power = values.sum(axis=-1) * ((np.arange(5) + 0.5) / 5)[:, None]
    power /= power.sum(axis=(2, 3), keepdims=True)
    made = wave.scattering_distribution(values)
    np.testing.assert_allclose(made.density, power * 30 / (2 * np.pi))
    np.testing.assert_allclose(made.marginal_cdf, power.sum(axis=3).cumsum(axis=2))
    rings = power.sum(axis=3, keepdims=True)
    np.testing.assert_allclose(made.conditional_cdf, power.cumsum(axis=3) / rings)


@pytest.mark.parametrize("shape", SHAPES[:2])
def test_samples_follow_their_density(shape):
    values, wi, count = random_table(shape) ** 3, np.array([-0.5, 0.3, 0.6]), 100_000
    values[:, :, 2], values[..., 1, :] = 0, 0
    made = wave.scattering_distribution(values)
    drawn = wave.scattering_table_sample(made, wi, np.random.default_rng(4).random((count, 2)))
    np.testing.assert_allclose(np.linalg.norm(drawn.wo, axis=-1), 1)
    assert np.array_equal(drawn.pdf_forward, wave.scattering_table_pdf(made, wi, drawn.wo))
    assert np.array_equal(drawn.pdf_reverse, wave.scattering_table_pdf(made, drawn.wo, wi))
    reverse = wave.scattering_table_pdf(made, wi, drawn.wo, reverse=True)
    assert np.array_equal(drawn.pdf_reverse, reverse)

    # Bins half as wide as the table's also test where samples lie within a cell.
    turn = reference.azimuth(wi)
    cell = made.density[int(shape[0] * 0.6 / np.linalg.norm(wi)), int(shape[1] * turn / 2 / np.pi)]
    expected = np.kron(cell, np.ones((2, 2))) * 2 * np.pi / (4 * cell.size) * count
    around = (reference.azimuth(drawn.wo) - (shape[1] == 1) * turn) % (2 * np.pi)
    seen, *_ = np.histogram2d(drawn.wo[:, 2], around, expected.shape, [(0, 1), (0, 2 * np.pi)])
    assert not seen[expected == 0].any()
    assert stats.chisquare(seen[expected > 0], expected[expected > 0]).pvalue > 1e-3


def test_remainders_place_samples_and_an_empty_bin_gives_its_middle():
    conditional = np.array([[0.5, 1], [0, 0]]).reshape(1, 1, 2, 2)
    made = wave.ScatteringDistribution(np.array([[[0.25, 1]]]), conditional, conditional)
    drawn = wave.scattering_table_sample(made, [0, 0, 1], [[0.125, 0.75], [0.25, 0.1]])
    np.testing.assert_allclose(drawn.wo[:, 2], [0.25, 0.5])
    np.testing.assert_allclose(reference.azimuth(drawn.wo), 1.5 * np.pi)
    below = wave.scattering_table_sample(made, [0, 0, -1], [0.1, 0.1])
    assert not below.valid
    assert not below.wo.any()
    assert wave.scattering_table_pdf(made, [0, 0, 1], [1, 0, -0.1]) == 0


@pytest.mark.parametrize(
    ("arguments", "slot", "words"),
    [
        ((np.ones((12, 2)), [[2, 1, 2, 4]]), None, r"table 0 has dims \(2, 1, 2, 4\).* 12 entries"),
        ((np.ones((12, 2)), [[2, 0, 2, 4]]), None, "each side must be from 1"),
        ((np.ones((12, 2)), [[1, 1, 2, 4]], [-1]), None, "offset -1"),
        ((np.ones((2, 1, 1, 1, 1, 2)),), None, "slot is required"),
        ((np.ones((1, 1, 1, 1, 2)),), [1], r"slot\[0\] is 1"),
        ((np.ones((3, 1, 3, 3)),), None, "without dims"),
    ],
)
def test_bad_tables_are_named(arguments, slot, words):
    with pytest.raises(ValueError, match=words):
        wave.scattering_table_eval(wave.ScatteringTables(*arguments), [0, 0, 1], [0, 0, 1], slot)
