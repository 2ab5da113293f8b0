"""Scattered power and fields, against closed forms and a version in NumPy."""

import dataclasses

import numpy as np
import pytest
import scattering_references as reference
from helpers import unit

import raygrad as rg
from raygrad import wave

F = 3.5e9
WAVELENGTH = reference.C / F
LAMBERT = wave.ScatteringTables(np.full((1, 1, 1, 1, 2), 1 / np.pi))
EPS_R, SIGMA, THICKNESS = np.array([[5.24, 3, 6.3], [0.12, 0.01, 0.02], [0.1, 0.03, 0.004]])
WALLS = wave.Materials(EPS_R, SIGMA, thickness=THICKNESS)
ROWS = 80
DEPTHS = [(0, 0), (1, 0), (2, 3), (8, 8)]


def slab_terms(ids, cosine):
    return reference.slab(cosine, F, EPS_R[ids], SIGMA[ids], THICKNESS[ids])


class Paths:
    """Random paths through `vertex`. Their chains have spare slots that hold garbage."""

    def __init__(self, vertex, depths, seed=0):
        random = np.random.default_rng(seed)
        first, second = (random.uniform(-3, 3, (ROWS, depth + 2, 3)) for depth in depths)
        first[:, -1] = second[:, 0] = vertex
        self.legs, self.ends = (first, second), (first[:, 0], second[:, -1])
        self.tx, self.rx = random.normal(size=(2, ROWS, 3))
        ids = [random.integers(0, 3, (ROWS, depth)) for depth in depths]
        self.walls = [lambda b, cosine, own=own: slab_terms(own[:, b], cosine) for own in ids]
        self.chains = list(map(self._chain, self.legs, ids))
        self.antennas = {"tx_polarization": self.tx, "rx_polarization": self.rx}

    @staticmethod
    def _chain(points, ids):
        spare = [(0, 0), (0, min(2, 8 - ids.shape[1]))]
        vectors = (points[:, 1:-1], -2 * reference.mirror_normals(points))
        padded = (np.pad(v, [*spare, (0, 0)], constant_values=np.nan) for v in vectors)
        return wave.Mirrors(*padded, np.pad(ids, spare, constant_values=99), ids.shape[1])


def rough_samples():
    position, normal, tangent = np.random.default_rng(1).uniform(-1, 1, (3, ROWS, 3))
    return wave.RoughSamples(position, normal, np.linspace(1, 2, ROWS), tangent=tangent)


def rough_patches(nodes=None):
    random = np.random.default_rng(2)
    corners = random.uniform(-1, 1, (ROWS, 1, 3)) + random.uniform(-0.05, 0.05, (ROWS, 3, 3))
    uv, heights = random.uniform(-0.1, 1.1, (ROWS, 3, 2)), random.normal(0, 0.004, (5, 7))
    return wave.RoughPatches(corners, uv, heights, nodes)


def sheet(side, cells):
    mesh = rg.shapes.grid(cells, cells, dtype=np.float64)
    return (mesh.vertices * side / np.ptp(mesh.vertices[:, 0]))[mesh.faces]


def all_finite(arrays):
    return all(np.isfinite(array).all() for array in dict(arrays).values())


# Mean power


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("polarization", [(0, 1, 0), (0, 0, 1)])
def test_lambertian_patch(dtype, polarization):
    source, target = np.array([[-1, 0, 1], [1, 0, 1]]) * np.sqrt(50)
    power = wave.scattering_ensemble(
        wave.ScatteringTables(LAMBERT.values.astype(dtype)),
        wave.RoughSamples([0, 0, 0], [0, 0, 1]),
        *(source, target, F),
        tx_polarization=polarization,
        rx_polarization=polarization,
        isotropic=True,
    )
    assert 10 * np.log10(power.gain) == pytest.approx(-91.3109, abs=1e-4)
    assert power.amplitude**2 == pytest.approx(power.gain, rel=1e-6)
    assert power.length == pytest.approx(20)


def test_a_lambertian_patch_returns_all_the_power_that_it_intercepts():
    cosines, weights = np.polynomial.legendre.leggauss(4)
    z = (cosines + 1) / 2
    targets = 7 * np.stack([np.sqrt(1 - z * z), 0 * z, z], axis=-1)
    power = wave.scattering_ensemble(
        *(LAMBERT, wave.RoughSamples([0, 0, 0], [0, 0, 1], area=2), [3, 0, 4], targets),
        incident_power=[1, 0],
        rx_polarization=[0, 1, 0],
        scale=1,
    )
    assert power.gain @ weights * np.pi * 7**2 == pytest.approx(2 * 0.8 / 25)


@pytest.mark.parametrize("depths", DEPTHS)
@pytest.mark.parametrize(("azimuths", "isotropic"), [(1, False), (3, True)])
def test_ensembles_match_numpy(depths, azimuths, isotropic):
    values = np.random.default_rng(3).uniform(0.1, 1, (4, azimuths, 5, 6, 2))
    tables, s = wave.ScatteringTables(values), rough_samples()
    p = Paths(s.position, depths)
    expected = reference.ensemble_gain(
        values, *p.legs, s.normal, s.tangent, p.tx, p.rx, p.walls, isotropic
    )
    expected *= s.area * (WAVELENGTH / 4 / np.pi) ** 2
    limit = np.median(expected[expected > 0]) * 1.0001
    options = {**p.antennas, "isotropic": isotropic, "threshold": limit}
    power = wave.chain_ensemble(tables, s, *p.ends, F, WALLS, *p.chains, **options)
    np.testing.assert_allclose(power.gain, expected, rtol=1e-9)
    np.testing.assert_allclose(power.length, sum(map(reference.length, p.legs)))
    assert np.array_equal(power.keep, expected > limit)
    assert 0 < power.keep.sum() < power.valid.sum() == ROWS
    if depths == (0, 0):
        single = wave.scattering_ensemble(tables, s, *p.ends, F, **options)
        assert np.array_equal(single.gain, power.gain)


def test_chunks_keep_the_bits():
    s = rough_samples()
    p = Paths(s.position, (2, 3))
    whole, chunked = (
        wave.chain_ensemble(LAMBERT, s, *p.ends, F, WALLS, *p.chains, chunk_rows=rows)
        for rows in (None, 7)
    )
    assert whole.keep.any()
    assert np.array_equal(whole.gain, chunked.gain)


def test_a_leg_along_the_normal_takes_the_other_legs_plane():
    tables = wave.ScatteringTables(np.random.default_rng(4).uniform(0.1, 1, (3, 1, 4, 5, 2)))
    antennas = {"tx_polarization": (1, 2, 0), "rx_polarization": (0, 1, 1)}

    def gain(source, target, tangent=None):
        samples = wave.RoughSamples([0, 0, 0], [0, 0, 1], tangent=tangent)
        return wave.scattering_ensemble(tables, samples, source, target, scale=1, **antennas).gain

    above, target = np.array([0.0, 0, 2]), np.array([1.0, 2, 2])
    assert gain(above, target, [1, 5, 0]) == pytest.approx(gain(above, target), rel=1e-12)
    assert gain([-1e-5, -2e-5, 2], target) == pytest.approx(gain(above, target), rel=1e-4)
    steps = 1e-6 * np.eye(3)
    expected = (gain(above, target + steps) - gain(above, target - steps)) / 2e-6
    np.testing.assert_allclose(rg.vjp(gain, above, target)[1]().target, expected, rtol=1e-6)


# Coherent fields


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_phase_screen_at_normal_incidence(dtype):
    patch = wave.RoughPatches(np.array([[-2, -1, 0], [2, -1, 0], [0, 2, 0]], dtype) / 600**0.5)
    along_x = {"tx_polarization": (1, 0, 0), "rx_polarization": (1, 0, 0)}
    field = wave.patch_integral(patch, [0, 0, 100], [0, 0, 100], F, 1, -1, **along_x)
    assert abs(field.total) == pytest.approx(1.167474e-5, rel=1e-6)
    assert (field.integral, field.mean_phasor) == pytest.approx((0.01, 1), rel=1e-6)


@pytest.mark.parametrize("offset", [0, 1.2])
@pytest.mark.parametrize("polarization", [(0, 1, 0), (1, 0, 0)])
def test_a_large_sheet_is_a_mirror(offset, polarization):
    """Its rim is tapered, or the wave diffracted there would be as strong as the reflection."""
    corners = sheet(5, 100)
    source, target = np.array([-offset, 0, 2]), np.array([offset, 0, 2])
    antennas = {"tx_polarization": polarization, "rx_polarization": polarization}
    patches = wave.RoughPatches(corners, nodes=reference.duffy_nodes(4))
    concrete = wave.Materials(EPS_R[0], SIGMA[0])
    field = wave.chain_realization(patches, source, target, F, concrete, **antennas)
    taper = np.exp(-((np.linalg.norm(corners.mean(axis=1), axis=-1) / 1.7) ** 6))

    length = 2 * np.linalg.norm(source)
    r_te, r_tm = reference.slab(4 / length, F, EPS_R[0], SIGMA[0], 1e3)
    jones = r_te if polarization[1] else -r_tm * (4 / length) ** 2
    expected = jones * np.exp(-2j * np.pi * length / WAVELENGTH) / length
    assert field.row_value @ taper == pytest.approx(expected, rel=0.03)


@pytest.mark.parametrize("depths", DEPTHS)
@pytest.mark.parametrize("order", [None, 5])
def test_realizations_match_numpy(depths, order):
    nodes = reference.duffy_nodes(order or 16)
    patches, ids = rough_patches(order and nodes), np.arange(ROWS) % 3
    p = Paths(patches.corners.mean(axis=1), depths)
    integral, value = reference.patch_value(
        *(patches.corners, patches.uv, patches.heights, *p.legs, p.tx, p.rx, F),
        *(lambda cosine: slab_terms(ids, cosine), p.walls, nodes),
    )
    field = wave.chain_realization(patches, *p.ends, F, WALLS, ids, *p.chains, **p.antennas)
    np.testing.assert_allclose(field.integral, integral, rtol=1e-9)
    np.testing.assert_allclose(field.row_value, value, rtol=1e-9)
    np.testing.assert_allclose(field.path_gain, abs(value) ** 2, rtol=1e-9)
    np.testing.assert_allclose(field.total, value.sum(), rtol=1e-9)
    assert np.array_equal(field.valid, value != 0)
    assert field.valid.sum() > ROWS / 4


def test_given_terms_are_those_of_a_material_at_the_given_cosine():
    patches, cosine = rough_patches(), np.linspace(0.1, 1, ROWS)
    p = Paths(patches.corners.mean(axis=1), (0, 0))
    single = wave.patch_integral(patches, *p.ends, F, *slab_terms(1, cosine), **p.antennas)
    spreading = 2 / np.prod(list(map(reference.length, p.legs)), axis=0)
    chained = wave.chain_realization(
        patches, *p.ends, F, WALLS, 1, cos_spec=cosine, spreading=spreading, **p.antennas
    )
    assert single.total != 0
    np.testing.assert_allclose(chained.row_value, 2 * single.row_value, rtol=1e-11)


def test_swapping_the_ends_changes_no_field():
    patches = rough_patches()
    p = Paths(patches.corners.mean(axis=1), (2, 3))
    back = [
        wave.Mirrors(*(a[:, c.depth - 1 :: -1] for a in dataclasses.astuple(c)[:3]))
        for c in p.chains[::-1]
    ]
    there = wave.chain_realization(patches, *p.ends, F, WALLS, 0, *p.chains, **p.antennas)
    swapped = {"tx_polarization": p.rx, "rx_polarization": p.tx}
    again = wave.chain_realization(patches, *p.ends[::-1], F, WALLS, 0, *back, **swapped)
    assert there.total != 0
    np.testing.assert_allclose(again.row_value, there.row_value, rtol=1e-10)


def test_float32_keeps_the_phase_of_kilometers():
    corners = (sheet(0.02, 1) + np.array([300, 200, 0])).astype(np.float32)
    wall = wave.Mirrors([[-700.25, 100, 400.5]], [[1, 0, 0.125]], [0])
    ends, frequency = ([0, 0, 900], [1200, 500, 300]), float(np.float32(28e9))
    metal = wave.Materials.perfect_conductor()
    single, double = (
        wave.chain_realization(wave.RoughPatches(c), *ends, frequency, metal, 0, wall).row_value
        for c in (corners, corners.astype(np.float64))
    )
    assert single.dtype == np.complex64
    np.testing.assert_allclose(single, double, rtol=1e-4)


def test_the_height_maps_gradient_sums_many_patches():
    corners, random = sheet(1, 46), np.random.default_rng(5)  # two chunks of the scatter-add
    heights, step = random.normal(0, 0.004, (2, 40, 30))

    def total(heights):
        patches = wave.RoughPatches(corners, corners[..., :2] + 0.5, heights)
        return wave.patch_integral(patches, [-3, 0, 4], [2, 1, 5], F).total

    expected = (total(heights + 1e-5 * step) - total(heights - 1e-5 * step)) / 2e-5
    gradient = rg.vjp(total, heights)[1](1j).heights
    assert np.sum(gradient * step) == pytest.approx(expected.imag, rel=1e-6)


# Bad input

AWKWARD = np.array([[0, 0, 1], [1, 0, 0], [1, 0, 1e-9], [0, 0, 0], [np.nan, 0, 1], [np.inf, 0, 1]])
TRIANGLE = np.array([[-1, -1, 0], [1, -1, 0], [0, 2, 0]]) / 32


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_normal_grazing_and_broken_legs_give_finite_values_and_gradients(dtype):
    ends = [a.astype(dtype) for a in (np.repeat(AWKWARD, 6, axis=0), np.tile(AWKWARD, (6, 1)))]
    samples = wave.RoughSamples(np.zeros(3, dtype), np.array([0, 0, 1], dtype))
    tables = wave.ScatteringTables(LAMBERT.values.astype(dtype))
    walls = wave.Materials(*np.array([[1, 4], [1e7, 0], [1, 1], [10, 0]], dtype))
    chain = wave.Mirrors(ends[0][:, None] * 2, samples.normal[None], [0], np.arange(36) % 2)
    power, pullback = rg.vjp(wave.chain_ensemble, tables, samples, *ends, F, walls, chain)
    assert np.array_equal(power.valid.reshape(6, 6), np.outer(*[np.arange(6) < 3] * 2))
    assert np.array_equal(np.isfinite(power.length), power.valid)
    poisoned = np.where(power.valid, 1, np.nan)
    assert all_finite(pullback(gain=poisoned, amplitude=poisoned, length=poisoned))

    patches = wave.RoughPatches(*(a.astype(dtype) for a in (TRIANGLE, TRIANGLE[:, :2], np.eye(2))))
    ids = np.arange(36) // 6 % 2
    field, pullback = rg.vjp(wave.chain_realization, patches, *ends, F, walls, ids, chain)
    assert np.array_equal(field.valid.reshape(6, 6), np.outer(*[[1, 0, 1, 0, 0, 0]] * 2))
    assert np.isfinite(field.total)
    assert all_finite(pullback(total=1.0, integral=np.where(field.valid, 1, np.nan)))


def test_a_bad_height_or_uv_spoils_only_its_own_patch():
    heights, uv = np.zeros((2, 8)), np.array([0.1, 0.9, np.nan])[:, None, None] + np.zeros((3, 2))
    heights[:, -1] = np.nan
    patches = wave.RoughPatches(TRIANGLE, uv, heights)
    field, pullback = rg.vjp(wave.patch_integral, patches, [1, 0, 1], [0, 1, 1], F)
    assert field.valid.tolist() == [True, False, False]
    assert field.total == field.row_value[0] != 0
    assert all_finite(pullback(total=1.0))


def test_bad_arguments_are_named():
    ends, sample = ([0, 0, 1], [0, 1, 1]), wave.RoughSamples([0, 0, 0], [0, 0, 1])
    points = unit(np.ones((9, 3)))
    with pytest.raises(ValueError, match="exactly one of frequency and scale"):
        wave.scattering_ensemble(LAMBERT, sample, *ends)
    with pytest.raises(ValueError, match="frequency must be"):
        wave.scattering_ensemble(LAMBERT, sample, *ends, -1)
    for chain, words in [
        (wave.Mirrors(points, points, [0] * 9), "9 reflections, but the limit is 8"),
        (wave.Mirrors(points[:2], points[:2], [0, 0], [3]), r"after_depth\[0\] is 3"),
        (wave.Mirrors(points[:2], None, [0, 0]), "after_normals is required"),
    ]:
        with pytest.raises(ValueError, match=words):
            wave.chain_ensemble(LAMBERT, sample, *ends, F, WALLS, after=chain)
    for patches, words in [
        (wave.RoughPatches(TRIANGLE, heights=np.eye(2)), "uv and heights"),
        (wave.RoughPatches(TRIANGLE, TRIANGLE[:, :2], np.ones((1, 4))), "from 2 to 32768"),
        (wave.RoughPatches(TRIANGLE, nodes=np.ones((0, 3))), "nodes must have"),
    ]:
        with pytest.raises(ValueError, match=words):
            wave.patch_integral(patches, *ends, F)
    with pytest.raises(TypeError, match="patches must be"):
        wave.patch_integral(TRIANGLE, *ends, F)
