"""One wedge, against closed forms and the textbook's formulas."""

import numpy as np
import pytest
from helpers import unit
from scipy import special
from waves import decibels
from wedges import (
    CONCRETE,
    CONCRETE_ETA,
    FREQUENCY,
    METAL,
    SIGMA,
    WAVELENGTH,
    K,
    X,
    Y,
    Z,
    airy,
    around,
    diffracted,
    dot,
    free_space,
    fresnel,
    jones,
    knife_edge,
    launched,
    mirrored,
    parts,
    reflected,
    size,
    sommerfeld,
    transition,
    upright,
    utd_terms,
)

import raygrad as rg

DEGREE = np.pi / 180
SOURCE = around(10, 45 * DEGREE)
SLANTED = np.array([0.3, -0.5, 0.8])
BOTH_PRECISIONS = pytest.mark.parametrize("dtype", [np.float32, np.float64])


def random_links(count, n, seed=0):
    random = np.random.default_rng(seed)
    low, high = (2, 0.01, -8), (30, n * np.pi - 0.01, 8)
    return [around(*random.uniform(low, high, (count, 3)).T) for _ in range(2)]


def test_transition_function_at_tabulated_points():
    expected = [0.039595 + 0.037673j, 0.571713 + 0.272992j, 0.809526 + 0.232199j]
    got = rg.wave.transition_function(np.array([0.001, 0.3, 1, 10]))
    assert abs(got - [*expected, 0.993041 + 0.048352j]).max() < 1.5e-6


@pytest.mark.parametrize(("dtype", "error"), [(np.float32, 1e-6), (np.float64, 1e-12)])
def test_transition_function_everywhere(dtype, error):
    x = np.concatenate([np.linspace(0, 50, 20001), np.geomspace(1e-30, 1e30, 20001)]).astype(dtype)
    assert abs(rg.wave.transition_function(x) - transition(x.astype(float))).max() < error


def test_transition_function_obeys_its_differential_equation_and_refuses_negatives():
    x = np.geomspace(1e-4, 1e3, 200)
    value, pullback = rg.vjp(rg.wave.transition_function, x)
    slope = pullback(np.ones_like(value))["x"] + 1j * pullback(1j * np.ones_like(value))["x"]
    np.testing.assert_allclose(slope, value / (2 * x) + 1j * (value - 1), rtol=1e-7, atol=1e-10)
    with pytest.raises(ValueError, match="x"):
        rg.wave.transition_function([1.0, -1.0])


def test_tabulated_wedge_coefficient():
    got = rg.wave.wedge_coefficient(np.array(1.5 * np.pi), 45 * DEGREE, 250 * DEGREE, 5, FREQUENCY)
    assert abs(got.soft - (0.043081 - 0.041051j)) < 1.5e-6
    assert abs(got.hard - (0.126278 - 0.123935j)) < 1.5e-6


def test_coefficient_is_the_textbooks():
    n, arriving, leaving, distance, beta = np.random.default_rng(0).uniform(0.01, 1, (5, 2000))
    n, distance, beta = 1 + n, 1e-3 * 1e7**distance, 3 * beta
    azimuths = arriving * n * np.pi, leaving * n * np.pi
    got = rg.wave.wedge_coefficient(n * np.pi, *azimuths, distance, FREQUENCY, beta)
    d = utd_terms(n, *azimuths, distance, np.sin(beta))
    for ours, sign in ((got.soft, -1), (got.hard, 1)):
        assert (abs(ours - d[0] - d[1] - sign * (d[2] + d[3])) < 1e-9 * abs(d).sum(axis=0)).all()


def test_coefficient_outside_its_domain_is_zero():
    exterior = np.array([4.0, 3.0, 7.0, 4.0, 4.0, 4.0, np.nan])
    azimuth, beta = [1, 1, 1, 4.1, -0.1, 1, 1], [1, 1, 1, 1, 1, 0, 1]
    got = rg.wave.wedge_coefficient(exterior, 0.5, azimuth, 5, FREQUENCY, beta)
    assert (got.hard != 0).tolist() == [True] + [False] * 6


def test_half_plane_is_sommerfelds():
    radius, arriving = 5 * WAVELENGTH, 60 * DEGREE
    azimuth = np.concatenate(
        [np.array([60, 240 + 1e-9, 300]) * DEGREE, np.arange(0.005, 6.28, 0.01)]
    )
    got = rg.wave.wedge_coefficient(2 * np.pi, arriving, azimuth, radius, FREQUENCY)
    incident, image = (
        np.exp(1j * K * radius * np.cos(b)) * (b < np.pi)
        for b in (azimuth - arriving, azimuth + arriving)
    )
    spread = np.exp(-1j * K * radius) / np.sqrt(radius)
    total = np.array([incident - image + got.soft * spread, incident + image + got.hard * spread])
    assert abs(total - sommerfeld(radius, arriving, azimuth)).max() < 1e-10
    soft = [2.026400 - 0.023642j, 0.470644 + 0.028740j, 0.026400 - 0.023642j]
    hard = [-0.077120 + 0.073562j, 0.529356 - 0.028740j, 0.077120 - 0.073562j]
    assert abs(total[:, :3] - [soft, hard]).max() < 1.5e-6


@pytest.mark.parametrize("n", [1.2, 1.5, 1.8])
def test_other_wedges_are_close_to_their_series_of_eigenfunctions(n):
    radius, arriving, azimuth = 5 * WAVELENGTH, 0.9, np.arange(0.005, n * np.pi, 0.01)
    orders = np.arange(150)[:, None] / n
    modes = np.where(orders, 2, 1) / n * 1j**orders * special.jv(orders, K * radius)
    incident, image = ((modes * np.cos(orders * (azimuth + s))).sum(axis=0) for s in (-0.9, 0.9))
    direct, first, second = (
        np.exp(1j * K * radius * np.cos(b)) * (b < np.pi)
        for b in (azimuth - arriving, azimuth + arriving, 2 * n * np.pi - azimuth - arriving)
    )
    got = rg.wave.wedge_coefficient(n * np.pi, arriving, azimuth, radius, FREQUENCY)
    spread = np.exp(-1j * K * radius) / np.sqrt(radius)
    for ours, sign in ((got.soft, -1), (got.hard, 1)):
        total = direct + sign * (first + second) + ours * spread
        assert abs(total - (incident + sign * image)).max() < 1e-3


@BOTH_PRECISIONS
@pytest.mark.parametrize(
    ("materials", "height", "expected"),
    [
        (METAL, 0, {"VV": -100.848, "HH": -91.383}),
        (CONCRETE, 0, {"VV": -98.271, "HH": -94.726}),
        (CONCRETE, 5, {"VV": -98.395, "HH": -94.879, "VH": -124.374}),
    ],
)
def test_tabulated_links(materials, height, expected, dtype):
    target = around(10, 250 * DEGREE, height)
    for (sent, received), level in expected.items():
        polarization = Z if sent == "V" else np.cross(Z, SOURCE)
        path = diffracted(
            SOURCE.astype(dtype),
            target,
            upright(1.5),
            materials=materials,
            polarization=polarization,
        )
        assert path.delay.dtype == dtype
        axis = launched(Z if received == "V" else np.cross(Z, target), path.direction)
        assert decibels(path.field_vector @ axis) == pytest.approx(level, abs=1e-3)


def test_geometry_of_the_path():
    source, target = random_links(100, 1.5)
    path = diffracted(source, target, upright(1.5, 4), tx_power=4.0)
    near, far = size(source[:, :2]), size(target[:, :2])
    height = (far * source[:, 2] + near * target[:, 2]) / (near + far)
    valid = abs(height) < 4
    assert (path.valid == valid).all()
    assert 20 < valid.sum() < 90
    length = np.hypot(near + far, source[:, 2] - target[:, 2])
    point = height[:, None] * Z
    np.testing.assert_allclose(path.points[:, 0], point * valid[:, None], atol=1e-12)
    np.testing.assert_allclose(path.path_length, np.where(valid, length, np.inf))
    np.testing.assert_allclose(path.direction, unit(target - point) * valid[:, None], atol=1e-12)
    np.testing.assert_allclose(path.path_gain, size(path.field_vector) ** 2)
    plain = diffracted(source, target, upright(1.5, 4))
    np.testing.assert_allclose(path.field_vector, 2 * plain.field_vector)


def total_field(source, target, n, wall, dtype, **options):
    """Direct, reflected and diffracted; `wall` gives R, and T if rays go through."""
    wedge = upright(n)
    arriving, leaving = (np.arctan2(p[..., 1], p[..., 0]) % (2 * np.pi) for p in (source, target))
    ray, field = unit(target - source), free_space(source, target, SLANTED)
    passed = field * bool(options.get("transmission"))
    first, second = (wedge.n0, wedge.n1) if arriving < np.pi else (wedge.n1, wedge.n0)
    for normal in (first, second)[: 1 if n == 2 else 2] if options.get("transmission") else ():
        passed = jones(passed, ray, ray, normal, wall(abs(ray @ normal))[1])
    field = np.where((abs(leaving - arriving) < np.pi)[:, None], field, passed)
    for normal, angles in (
        (wedge.n0, arriving + leaving),
        (wedge.n1, 2 * n * np.pi - arriving - leaving),
    ):
        bounced = reflected(source, target, normal, SLANTED, lambda cosine: wall(cosine)[0])
        field += bounced * (angles < np.pi)[:, None]
    options.setdefault("polarization", SLANTED)
    wedge = upright(n, 1.7) if options.get("finite_edges") else wedge
    return field + diffracted(source.astype(dtype), target, wedge, **options).field_vector


WALLS = {
    "metal": (lambda cosine: (fresnel(cosine, None),), {"materials": METAL}),
    "concrete": (lambda cosine: (fresnel(cosine, CONCRETE_ETA),), {"materials": CONCRETE}),
    "a short edge": (lambda cosine: (fresnel(cosine, None),), {"finite_edges": True}),
    "thin walls": (
        lambda cosine: airy(cosine, CONCRETE_ETA, 0.03),
        {"materials": rg.wave.Materials(5.24, SIGMA, thickness=0.03), "transmission": True},
    ),
}


@pytest.mark.parametrize(("dtype", "step"), [(np.float32, 3e-7), (np.float64, 1e-6 * DEGREE)])
@pytest.mark.parametrize("name", WALLS)
def test_total_field_is_continuous_across_every_boundary(name, dtype, step):
    wall, options = WALLS[name]
    crossed = 0
    for n in (1.2, 1.5, 1.8, 2):
        for arriving in np.array([0.05, 1 / 6, 0.3, 0.48, 0.7, 0.96]) * n * np.pi:
            source = around(10, arriving).astype(dtype).astype(float)
            arriving = np.arctan2(source[1], source[0]) % (2 * np.pi)
            boundaries = np.pi * np.array([1, -1, 1, 2 * n - 1]) + arriving * np.array(
                [1, 1, -1, -1]
            )
            # At the source's own azimuth, each face changes the ray that it is met by.
            azimuths = np.append(boundaries[(boundaries > 0) & (boundaries < n * np.pi)], arriving)
            before, after = (
                total_field(
                    source,
                    around(12, azimuths + offset, 3).astype(dtype).astype(float),
                    n,
                    wall,
                    dtype,
                    **options,
                )
                for offset in (-step, step)
            )
            direct = size(free_space(source, around(12, azimuths, 3), SLANTED))
            # The fields turn by up to 2 step k L = 800 step between the two sides.
            assert (size(after - before) < (2e-5 + 2000 * step) * direct).all()
            crossed += len(azimuths) - 1
    assert crossed > 45


@BOTH_PRECISIONS
def test_on_a_boundary_the_direct_ray_is_blocked_and_the_reflected_one_is_not(dtype):
    source = np.array([7, 7, 0], dtype)
    for target in ([-5, -5, 2], [-5, 5, 2]):
        dark, on, lit = diffracted(
            source, target + np.outer([1e-5, 0, -1e-5], np.cross(Z, target)), upright(1.5)
        ).field_vector
        same, other = (dark, lit) if target[1] < 0 else (lit, dark)
        assert size(on - same) < 1e-2 * size(on - other)


@pytest.mark.parametrize("name", WALLS)
@pytest.mark.parametrize("n", [1.5, 2])
def test_reciprocity(n, name):
    ends, axes = random_links(200, n), np.random.default_rng(1).normal(size=(2, 200, 3))
    there, back = (
        diffracted(ends[i], ends[1 - i], upright(n, 5), polarization=axes[i], **WALLS[name][1])
        for i in (0, 1)
    )
    valid = there.valid
    assert valid.sum() > 100
    assert (back.valid == valid).all()
    a, b = (
        dot(path.field_vector[valid], launched(axis[valid], path.direction[valid]))
        for path, axis in ((there, axes[1]), (back, axes[0]))
    )
    assert (abs(a - b) < 1e-10 * size(there.field_vector[valid])).all()
    np.testing.assert_allclose(there.delay, back.delay, rtol=1e-14)


def test_either_face_may_be_face_0():
    source, target = random_links(50, 1.6)
    start, end, n0, n1 = parts(upright(1.6))
    materials = rg.wave.Materials([5.24, 2.0], [SIGMA, 0.01], thickness=[0.1, 0.02])
    options = {"materials": materials, "transmission": True, "polarization": SLANTED}
    one = diffracted(source, target, upright(1.6), material_id=[0, 1], **options)
    other = diffracted(
        source, target, rg.wave.Wedge(end, start, n1, n0), material_id=[1, 0], **options
    )
    swapped = diffracted(source, target, upright(1.6), material_id=[1, 0], **options)
    assert (size(one.field_vector - other.field_vector) < 1e-10 * size(one.field_vector)).all()
    assert (size(one.field_vector - swapped.field_vector) > 1e-3 * size(one.field_vector)).all()


def test_a_sheet_shows_its_layers_in_reverse_from_behind():
    def sheet(eps_r, thickness, flip):
        layers = rg.wave.Materials(eps_r, thickness=thickness, offset=[0], count=[2])
        source, target = (p * [1, flip, 1] for p in random_links(30, 2))
        return diffracted(source, target, upright(2), materials=layers).path_gain

    front = sheet([2.0, 7.0], [0.01, 0.02], 1)
    np.testing.assert_allclose(sheet([7.0, 2.0], [0.02, 0.01], -1), front, rtol=1e-9)
    assert not np.allclose(sheet([2.0, 7.0], [0.01, 0.02], -1), front, rtol=0.1, atol=0)


@pytest.mark.parametrize("n", [1.5, 2])
@pytest.mark.parametrize(("eps_r", "thickness"), [(1.0, 0.3), (5.0, 0.0)])
def test_walls_that_rays_pass_unchanged_do_not_diffract(n, eps_r, thickness):
    links, nothing = random_links(50, n), rg.wave.Materials(eps_r, thickness=thickness)
    opaque = diffracted(*links, upright(n), materials=nothing).path_gain
    clear = diffracted(*links, upright(n), materials=nothing, transmission=True).path_gain
    assert (clear < 1e-16 * opaque).all()


def test_knife_edge_losses():
    parameter, half = np.array([0, 1, 2.4]), 1e4
    source, target = (
        side * half * X - np.outer(parameter, Z) * np.sqrt(WAVELENGTH * half) / 2
        for side in (-1, 1)
    )
    fields = [
        diffracted(source, target, knife_edge(0 * Z), polarization=p).field_vector for p in (Y, Z)
    ]
    # Soft and hard differ by a share of the size of the angle, and in opposite directions.
    loss = -decibels((size(fields[0]) + size(fields[1])) / 2 / size(free_space(source, target, Z)))
    np.testing.assert_allclose(loss, [6.021, 13.864, 20.618], atol=1e-3)


def test_finite_edge_is_the_fresnel_integral_between_its_ends():
    target = around(14, 255 * DEGREE, 6)
    whole = diffracted(SOURCE, target, upright(1.5), materials=CONCRETE)
    height = whole.points[0, 2]
    ends = np.array([[-1e5, 1e5], [0, 1e5], [-0.2, 0.5], [0.3, 4], [-9, -0.1]])
    start, end = ((height + ends[:, i, None]) * Z for i in (0, 1))
    wedge = rg.wave.Wedge(start, end, Y, -X)
    cut = diffracted(SOURCE, target, wedge, materials=CONCRETE, finite_edges=True)
    near, far = size(whole.points[0] - SOURCE), size(target - whole.points[0])
    s, c = special.fresnel(ends * 10 / near * np.sqrt(K * (1 / near + 1 / far) / np.pi))
    factor = (1 + 1j) / 2 * np.diff(c - 1j * s)
    assert cut.valid.all()
    assert abs(factor[:2, 0] - [1, 0.5]).max() < 1e-4
    assert size(cut.field_vector - factor * whole.field_vector).max() < 1e-5 * size(
        whole.field_vector
    )


def test_slope_term_is_the_field_of_two_opposite_sources():
    """They cancel on the edge, and leave only a slope across it."""
    source, step = around(1e4, 45 * DEGREE, -3e3), 1e-3
    across = around(1, 135 * DEGREE)
    target = around(3, np.array([20, 100, 134, 200, 224, 226, 260]) * DEGREE, 1)
    ahead, behind = (
        diffracted(source + s * across, target, upright(1.5, 10)) for s in (step, -step)
    )
    arriving = ahead.points[0, 0] - source
    slope = 2j * K * step / size(arriving) * launched(Z, unit(arriving))
    got = diffracted(
        source,
        target,
        upright(1.5, 10),
        polarization=None,
        incident_field=0j * Z,
        incident_slope=slope,
    )
    expected = ahead.field_vector - behind.field_vector
    assert (size(got.field_vector - expected) < 1e-3 * size(expected)).all()


def test_a_jones_field_is_a_sum_of_dipoles():
    links, field = random_links(20, 1.5), SLANTED + 1j * X
    real, imaginary = (
        diffracted(*links, upright(1.5), polarization=axis, isotropic=False).field_vector
        for axis in (SLANTED, X)
    )
    got = diffracted(*links, upright(1.5), polarization=None, incident_field=field).field_vector
    assert (size(got - real - 1j * imaginary) < 1e-12 * size(got)).all()


def test_mirror_after_the_edge():
    source, target = random_links(40, 1.5)
    point, normal = np.array([0, 0, -5.0]), unit(np.array([0.02, 0.01, 1]))
    image = point + mirrored(target - point, normal)
    unfolded = diffracted(source, image, upright(1.5), polarization=SLANTED)
    materials = rg.wave.Materials([1, 5.24], [np.inf, SIGMA])
    path = diffracted(
        source,
        target,
        upright(1.5),
        materials=materials,
        polarization=SLANTED,
        mirror_point=point,
        mirror_normal=3 * normal,
        mirror_material_id=1,
    )
    heights = [(p - point) @ normal for p in (unfolded.points[:, 0], target)]
    valid = unfolded.valid & (heights[0] * heights[1] > 0)
    assert (path.valid == valid).all()
    assert 10 < valid.sum() < 40
    arriving, field = unfolded.direction[valid], unfolded.field_vector[valid]
    leaving = mirrored(arriving, normal)
    field = jones(field, arriving, leaving, normal, fresnel(abs(arriving @ normal), CONCRETE_ETA))
    assert (size(path.field_vector[valid] - field) < 1e-10 * size(field)).all()
    np.testing.assert_allclose(path.direction[valid], leaving, atol=1e-12)
    bounce = path.points[valid, 1]
    np.testing.assert_allclose(unit(target[valid] - bounce), leaving, atol=1e-10)
    np.testing.assert_allclose((bounce - point) @ normal, 0, atol=1e-12)


def test_a_given_edge_point():
    target = around(10, 250 * DEGREE, 4)
    found = diffracted(SOURCE, target, upright(1.5, 4))
    given = diffracted(SOURCE, target, upright(1.5, 4), fractions=[0.75, 0.25, 1.5])
    assert size(given.field_vector[0] - found.field_vector) < 1e-12 * size(found.field_vector)
    assert given.valid.tolist() == [True, True, False]
    assert given.path_length[1] == pytest.approx(size(SOURCE + 2 * Z) + size(target + 2 * Z))


def test_wedges_from_vertices():
    opposite = around(2, np.array([1.5, 1.2, 0.5, 1]) * np.pi, 0.3)
    boundary = [False, True, False, False]
    wedge = rg.wave.Wedge.from_vertices(-Z, Z, X + 0.2 * Z, opposite, boundary)
    np.testing.assert_allclose(wedge.n0, [Y] * 4, atol=1e-15)
    np.testing.assert_allclose(wedge.n1, [-X, -Y, X, Y], atol=1e-15)
    np.testing.assert_allclose(rg.wave.Wedge.from_vertices(-Z, Z, X).n1, -Y, atol=1e-15)
    path = diffracted(SOURCE, around(3, 1.0), wedge)
    assert path.valid.tolist() == [True, True, False, False]  # neither concave nor flat


def test_rows_without_a_path_are_inert():
    target = np.tile(around(10, 4.0), (7, 1))
    target[1:5] = around(10, 5.0), Z, [np.nan, 0, 0], [np.inf, 0, 0]
    ids, active = [[0, 0]] * 5 + [[0, 3], [0, 0]], [True] * 6 + [False]
    path, pullback = rg.vjp(
        rg.wave.wedge_field,
        SOURCE,
        target,
        upright(1.5),
        FREQUENCY,
        CONCRETE,
        material_id=ids,
        active=active,
    )
    assert path.valid.tolist() == [True] + [False] * 6
    assert (path.delay[1:] == np.inf).all()
    assert not any(a[1:].any() for a in (path.field_vector, path.points, path.direction))
    gradients = pullback(path_gain=np.where(path.valid, 1, np.nan))
    assert gradients["target"][0].any()
    assert not gradients["target"][1:].any()
    assert all(np.isfinite(g).all() for g in gradients.values())


@BOTH_PRECISIONS
@pytest.mark.parametrize("n", [1.5, 2])
@pytest.mark.parametrize("name", WALLS)
def test_awkward_places_have_finite_values_and_gradients(name, n, dtype):
    """All pairs of points on the edge, beside it, on a face, on a boundary and square to a face."""
    plane = [
        (0, 0),
        (1e-30, 1e-30),
        (-1e-6, 1e-6),
        (5, 0),
        (0, -5),
        (0, 5),
        (-5, 0),
        (4, 4),
        (-4, -4),
        (-4, 4),
    ]
    places = np.array([(x, y, z) for x, y in plane for z in (0, 1)], dtype)
    source, target = np.repeat(places, len(places), axis=0), np.tile(places, (len(places), 1))
    options = {"materials": METAL, **WALLS[name][1], "frequency": np.array(FREQUENCY, dtype)}
    wedge = rg.wave.Wedge(*(np.round(part).astype(dtype) for part in parts(upright(n, 1))))
    path, pullback = rg.vjp(
        rg.wave.wedge_field, source, target, wedge, tx_polarization=SLANTED, **options
    )
    on_edge = ~source[:, :2].any(axis=1) | ~target[:, :2].any(axis=1)
    clear = (size(source[:, :2]) > 1) & (size(target[:, :2]) > 1)
    assert not path.valid[on_edge].any()
    assert path.valid[clear].all()
    assert np.isfinite(path.field_vector).all()
    assert (path.path_gain[clear] > 0).mean() > 0.7
    ones = np.ones_like(source)
    gradients = pullback(field_vector=ones + 1j * ones, points=ones[:, None], direction=ones)
    for array, gradient in gradients.items():
        assert np.isfinite(gradient).all(), array


def test_float32_keeps_the_phase_far_from_the_origin():
    shift = np.array([700, -900, 40])
    source, target = (p + shift for p in random_links(100, 1.5))
    start, end = shift + np.array([[-0.3, 0.1, -40], [0.2, -0.1, 50]])
    arrays = [a.astype(np.float32) for a in (source, target, start, end, Y, -X)]
    single, double = (
        diffracted(*a[:2], rg.wave.Wedge(*a[2:]), materials=CONCRETE).field_vector
        for a in (arrays, [a.astype(float) for a in arrays])
    )
    assert single.dtype == np.complex64
    assert double.any(axis=1).sum() > 90
    assert (size(single - double) <= 1e-4 * size(double)).all()


def test_bad_arguments():
    with pytest.raises(ValueError, match="1 to 3 wedges"):
        diffracted(SOURCE, X, *[upright(2)] * 4)
    with pytest.raises(ValueError, match="polarization or incident_field"):
        diffracted(SOURCE, X, upright(2), incident_field=Z + 0j)
    with pytest.raises(ValueError, match="mirror_point and mirror_normal"):
        diffracted(SOURCE, X, upright(2), mirror_point=Z)
    with pytest.raises(ValueError, match="tx_power"):
        diffracted(SOURCE, X, upright(2), tx_power=-1.0)
