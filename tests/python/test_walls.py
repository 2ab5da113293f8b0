"""Fresnel terms, layer stacks, Jones steps and transmission."""

import pickle

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from waves import LIGHT, WAVELENGTH, F, at_wall, by_transfer_matrices, decibels, free_space, unit

import raygrad as rg
from raygrad.wave import Materials

pytestmark = pytest.mark.filterwarnings("ignore:.*torch.jit.script")

CONCRETE = rg.wave.itu_properties("concrete", F)
ROOT_HALF = 0.5**0.5
both_precisions = pytest.mark.parametrize("dtype", [np.float32, np.float64])


def terms(result):
    return np.array([result.r_te, result.r_tm, result.t_te, result.t_tm])


def random_walls(seed, counts=(1, 2, 5, 0, 3)):
    random = np.random.default_rng(seed)
    layers = random.uniform([1, 0, 0.5, 0], [8, 0.1, 2, 0.1], (sum(counts), 4))
    return Materials(*layers.T, count=counts), np.split(layers, np.cumsum(counts)[:-1])


def test_concrete_has_its_tabulated_values():
    assert_allclose([CONCRETE.eps_r, CONCRETE.sigma], [5.24, 0.123087], atol=1e-6)
    half_space = rg.wave.fresnel(ROOT_HALF, F, CONCRETE.eps_r, CONCRETE.sigma)
    assert_allclose(half_space.permittivity, 5.24 - 0.632143j, atol=1e-6)
    expected = [-0.511723 + 0.024482j, 0.261262 - 0.025056j, 0, 0]
    assert_allclose(terms(half_space), expected, atol=2e-6)


@both_precisions
def test_brewster_angle_and_lossless_slabs(dtype):
    brewster = rg.wave.fresnel(np.array([np.cos(np.arctan(2)), 1], dtype), F, 4)
    assert brewster.r_te.dtype == np.result_type(dtype, 1j)
    assert_allclose([brewster.r_te, brewster.r_tm], [[-0.6, -1 / 3], [0, 1 / 3]], atol=1e-6)
    slabs = Materials(4, thickness=[WAVELENGTH / 8, WAVELENGTH / 4])
    found = rg.wave.layer_stack(np.ones(1, dtype), F, slabs, [0, 1])
    assert_allclose(
        [found.reflectance_te, found.transmittance_tm], [[0.36, 0], [0.64, 1]], atol=1e-6
    )
    assert_allclose(found.t_te[1], -1, atol=1e-6)


@both_precisions
def test_a_concrete_slab_and_double_glazing(dtype):
    cosines = np.array([1, ROOT_HALF], dtype)
    slab = rg.wave.fresnel(cosines, F, CONCRETE.eps_r, CONCRETE.sigma, thickness=0.1)
    assert_allclose(slab.r_te, [-0.422222 - 0.007580j, -0.474286 - 0.002809j], atol=3e-6)
    assert_allclose(slab.t_te, [-0.136275 + 0.270960j, -0.251185 + 0.073409j], atol=3e-6)
    assert_allclose(terms(slab)[1::2, 1], [0.238460 - 0.006505j, -0.310605 + 0.092548j], atol=3e-6)
    halves = Materials.itu(["concrete"] * 2, F, [0.03, 0.07], count=[2])
    assert_allclose(terms(rg.wave.layer_stack(cosines, F, halves)), terms(slab), atol=3e-6)

    glazing = Materials.itu(["glass", "vacuum", "glass"], F, [0.004, 0.016, 0.004], count=[3])
    found = terms(rg.wave.layer_stack(np.array(0.75**0.5, dtype), F, glazing))
    expected = [-0.061703 + 0.369217j, -0.739296 + 0.108646j, -0.878879 - 0.191049j]
    assert_allclose(found[1:], expected, atol=3e-6)


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float32, 2e-5), (np.float64, 1e-13)])
def test_stacks_agree_with_transfer_matrices_from_both_sides(dtype, tolerance):
    materials, layers = random_walls(0)
    cosines, ids = np.linspace(-1, 1, 60).astype(dtype), np.arange(60) % 5
    expected = [
        by_transfer_matrices(layers[i][:: 1 if c > 0 else -1], abs(float(c)), F)
        for c, i in zip(cosines, ids, strict=True)
    ]
    found = rg.wave.layer_stack(cosines, F, materials, ids)
    assert_allclose(terms(found).T, expected, atol=tolerance)
    assert_allclose(found.reflectance_tm, abs(found.r_tm) ** 2, atol=tolerance)


def test_a_thin_metal_film_keeps_its_digits_in_float32():
    film = (1, 1e7, 1, 1e-9)
    found = terms(rg.wave.fresnel(np.float32(0.8), F, *np.float32(film)))
    assert_allclose(found, by_transfer_matrices([film], 0.8, F), rtol=2e-3)


def test_conductors_gains_and_ids_out_of_range():
    walls = Materials(
        [1, 3, 1], [np.inf, 0, np.inf], thickness=[0, 0, 1], count=[1, 2], gain=[1, 0.5]
    )
    found = rg.wave.layer_stack(0.3, F, walls, [0, 1, 2, -1])
    assert_allclose(terms(found).T, [[-1, 1, 0, 0], [-0.5, 0.5, 0, 0], [0] * 4, [0] * 4])
    assert_array_equal(found.valid, [True, True, False, False])


@both_precisions
def test_extreme_walls_have_finite_values_and_gradients(dtype):
    cosine, eps_r, sigma, thickness = (
        axis.ravel().astype(dtype)
        for axis in np.meshgrid(
            [0, 1e-7, 1e-3, 0.5, 1], [-3, 0, 0.75, 1, 80], [-1, 0, 1e9, np.inf], [-1, 0, 10, np.inf]
        )
    )
    for frequency in (1e3, 3e11):
        slab, pullback = rg.vjp(
            rg.wave.fresnel, cosine, np.array(frequency, dtype), eps_r, sigma, None, thickness
        )
        assert slab.valid.all()
        assert (abs(slab.r_te) ** 2 + abs(slab.t_te) ** 2 < 1.001).all()
        assert (abs(slab.r_tm) ** 2 + abs(slab.t_tm) ** 2 < 1.001).all()
        gradients = pullback(r_te=1 + 1j, r_tm=1, t_te=1j, t_tm=1)
        assert all(np.isfinite(gradient).all() for gradient in dict(gradients).values())
        absent = (thickness <= 0) & (sigma < np.inf)
        assert_allclose(slab.t_te[absent], 1, atol=1e-6)


@pytest.mark.parametrize("step", [rg.wave.reflect, rg.wave.transmit])
def test_a_jones_step_agrees_with_the_s_and_p_vectors(step):
    random, (materials, layers) = np.random.default_rng(1), random_walls(1)
    direction, normal = unit(random.normal(size=(2, 40, 3)))
    field = np.cross(direction, random.normal(size=(40, 3)) + 1j * random.normal(size=(40, 3)))
    ids = np.arange(40) % 5
    found = step(field, 3 * direction, 0.1 * normal, F, materials, ids)
    for i in range(40):
        expected = at_wall(
            field[i], direction[i], normal[i], layers[ids[i]], F, step is rg.wave.transmit
        )
        assert_allclose([found.field[i], found.direction[i]], expected, atol=1e-12)


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float32, 2e-3), (np.float64, 1e-6)])
def test_fields_and_gradients_are_smooth_through_normal_incidence(dtype, tolerance):
    tilts = np.array([0, 1e-9, 1e-7, 1e-5, 3e-4 if dtype == np.float32 else 1e-8])
    tilts = tilts[tilts < tolerance]
    normal = np.stack([0.6 * tilts, -0.8 * tilts, np.ones_like(tilts)], -1).astype(dtype)
    field, wall = (
        np.array([1, 0.5j, 0], np.result_type(dtype, 1j)),
        Materials(5, 0.1, thickness=0.02),
    )
    step, pullback = rg.vjp(rg.wave.reflect, field, [0, 0, -1], normal, F, wall, wrt="normal")
    r_te = rg.wave.fresnel(1, F, 5, 0.1, thickness=0.02).r_te
    assert_allclose(step.field, np.tile(r_te * field, (len(tilts), 1)), atol=tolerance)
    gradient = pullback(field=[1, 2j, 3 - 1j]).normal
    assert abs(gradient[0]).max() > 0.1
    assert_allclose(gradient - gradient[0], 0, atol=10 * tolerance)


def test_free_space_follows_friis():
    def link(target, axis):
        antennas = {"tx_polarization": axis, "rx_polarization": axis, "tx_power": 4}
        return rg.wave.transmission_sequence(
            [0, 0, 0], target, np.zeros((0, 3)), F, Materials(), **antennas
        )

    found, rate = rg.jvp(link, np.array([100.0, 0, 0]), (0, 0, 1), tangents={"target": [1, 0, 0]})
    assert_allclose(decibels(found.coefficient), -83.3291, atol=1e-4)
    assert_allclose(found.coefficient, free_space(100, F), rtol=1e-11)
    assert_allclose([found.delay, found.path_gain], [333.5641e-9, 4 * 6.816207e-5**2], rtol=1e-6)
    assert_allclose(rate.path_gain / (8 * 6.816207e-5), -6.816207e-7, rtol=1e-6)


def test_a_sequence_is_its_walls_in_order():
    random, (materials, layers) = np.random.default_rng(2), random_walls(2)
    source, target, axis = random.normal(size=(3, 20, 3)) * 5
    normal, ids = random.normal(size=(20, 4, 3)), random.integers(0, 5, (20, 4))
    used = random.random((20, 4)) < 0.7
    normal[~used] = np.nan
    for thin in (False, True):
        found = rg.wave.transmission_sequence(
            source,
            target,
            normal,
            F,
            materials,
            ids,
            used,
            tx_polarization=axis,
            isotropic=True,
            thin_walls=thin,
        )
        for i in range(20):
            d, length = unit(target[i] - source[i]), np.linalg.norm(target[i] - source[i])
            field = unit(axis[i] - (axis[i] @ d) * d) * free_space(length, F)
            for n, wall in zip(unit(normal[i][used[i]]), ids[i][used[i]], strict=True):
                field = at_wall(field, d, n, layers[wall], F, True)[0]
                inside = 0 if thin else layers[wall][:, 3].sum() * abs(n @ d)
                field *= np.exp(2j * np.pi * inside / WAVELENGTH)
            assert_allclose(found.field_vector[i], field, atol=1e-14)
            assert_allclose(found.coefficient[i], field @ unit([0, 0, 1] - d[2] * d), atol=1e-14)


def test_a_wall_of_vacuum_changes_nothing_and_a_bad_id_absorbs():
    walls = {"normal": [[[1, 0.5, 0.2]]], "material_id": [[0], [7]]}
    found = rg.wave.transmission_sequence(
        [0, 0, 0], [9, 0, 0], frequency=F, materials=Materials(1, thickness=0.3), **walls
    )
    assert_allclose(found.coefficient, [free_space(9, F), 0], atol=1e-15)


def test_float32_keeps_the_phase_of_a_kilometer_at_28_ghz():
    target = np.random.default_rng(3).uniform(500, 900, (50, 3)).astype(np.float32)
    source = np.float32([0.1, 0.2, 0.3])
    found = rg.wave.transmission_sequence(
        source, target, np.zeros((0, 3)), 28e9, Materials(), isotropic=True
    )
    length = np.linalg.norm(target.astype(float) - source, axis=1)
    assert_allclose(found.coefficient, free_space(length, 28e9), rtol=2e-6)


def test_inert_rows_are_zero_and_add_nothing_to_gradients():
    target = np.array([[1, 2, 3], [0, 0, 0], [np.nan, 0, 0], [1, 2, 3.0]])
    wall = Materials(np.array([4.0]), 0.1, thickness=0.1)
    arguments = ([0, 0, 0], target, [[[0, 0, 1]]], F, wall, None, None, [True, True, True, False])
    found, pullback = rg.vjp(rg.wave.transmission_sequence, *arguments, wrt=["target", "eps_r"])
    assert_array_equal(found.valid, [True, False, False, False])
    assert_array_equal(found.path_length[1:], np.inf)
    assert not found.field_vector[1:].any()
    gradients = pullback(path_gain=[1, np.nan, np.nan, np.nan])
    assert np.isfinite(gradients.eps_r).all()
    assert not gradients.target[1:].any()


def test_itu_laws_ranges_and_clamping():
    gigahertz = np.array([1, 5, 10.0])
    ground = rg.wave.itu_properties("wet_ground", gigahertz * 1e9)
    assert_allclose(
        [ground.eps_r, ground.sigma], [30 * gigahertz**-0.4, 0.15 * gigahertz**1.3], 1e-14
    )
    glass = rg.wave.itu_properties("ITU_glass", np.float32([100e9, 150e9, 300e9]))
    assert_allclose(glass.eps_r, [6.31, 6.5767, 5.79], 1e-6)
    clamped = rg.wave.itu_properties("brick", [0.9e9, 2e9, 50e9, 100e9], clamp=True)
    expected = [0.0238, 0.0238 * 2**0.16, 0.0238 * 40**0.16, 0.0006 * 110**1.5712]
    assert_allclose(clamped.sigma, expected, 1e-14)
    assert_array_equal(clamped.clamped, [True, False, True, True])
    for name in rg.wave.ITU_MATERIALS:
        with pytest.raises(ValueError, match=rf"is 500 GHz, but .* gives {name} only for \d"):
            Materials.itu(name, 500e9)


@pytest.mark.parametrize(
    ("arguments", "frequency", "message"),
    [
        ({"eps_r": [2, np.nan]}, F, r"eps_r\[1\] must be"),
        ({"mu_r": 0}, F, "mu_r must be from"),
        ({}, 0, "frequency must be from"),
        ({"eps_r": [2, 3], "sigma": [1, 2, 3]}, F, "sigma must have shape"),
        ({"eps_r": [2, 3], "count": [1, 2]}, F, "material 1 has offset 1 and count 2"),
        ({"eps_r": [2] * 17, "count": [17]}, F, "16 at most"),
        ({"eps_r": [2, 3], "gain": [1]}, F, "gain and diffuse must have one row for each of 2"),
    ],
)
def test_bad_materials_are_named(arguments, frequency, message):
    with pytest.raises(ValueError, match=message):
        rg.wave.layer_stack(1, frequency, Materials(**arguments))


def test_complex_tensors_carry_gradients():
    field = torch.tensor([[1 + 2j, -1j, 0]], dtype=torch.complex128, requires_grad=True)
    eps_r = torch.tensor(4.0, dtype=torch.float64, requires_grad=True)

    def step(field, eps_r):
        return rg.wave.reflect(field.conj(), [0, 0, 1], [0, 1, 2], F, Materials(eps_r, 0.2)).field

    assert step(field, eps_r).dtype == torch.complex128
    assert torch.autograd.gradcheck(step, (field, eps_r), check_forward_ad=True)


def test_complex_results_stream_into_the_callers_arrays():
    cosines, wall = np.linspace(0, 1, 1000), pickle.loads(pickle.dumps(Materials(5, 0.1)))
    whole, out = rg.wave.layer_stack(cosines, F, wall), rg.wave.layer_stack(0 * cosines, F, wall)
    assert rg.wave.layer_stack(cosines, F, wall, out=out) is out
    assert_array_equal(terms(out), terms(whole))
    assert_array_equal(terms(rg.wave.layer_stack(cosines, F, wall, chunk_rows=300)), terms(whole))
    out.r_te = out.r_te.real.copy()
    with pytest.raises(TypeError, match=r"out\.r_te must be .* complex"):
        rg.wave.layer_stack(cosines, F, wall, out=out)


def test_terms_agree_with_sionna():
    utils = pytest.importorskip("sionna.rt.utils")
    mi = pytest.importorskip("mitsuba")
    cosines = np.linspace(0.02, 1, 50, dtype=np.float32)
    half_space = rg.wave.fresnel(cosines, F, 5.24, 0.12)
    slab = rg.wave.fresnel(cosines, F, 5.24, 0.12, thickness=0.1)
    eta = utils.complex_relative_permittivity(
        mi.Float(5.24), mi.Float(0.12), mi.Float(2 * np.pi * F)
    )
    theirs = (
        *utils.fresnel_reflection_coefficients_simplified(mi.Float(cosines), eta),
        *utils.itu_coefficients_single_layer_slab(
            mi.Float(cosines), eta, mi.Float(0.1), mi.Float(LIGHT / F)
        ),
    )
    found = [z.real.numpy() + 1j * z.imag.numpy() for z in theirs]
    assert_allclose(found, [*terms(half_space)[:2], *terms(slab)], atol=1e-5)
