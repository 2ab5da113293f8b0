"""Paths by way of two and three edges."""

import numpy as np
import pytest
from helpers import unit
from scipy import special
from waves import decibels
from wedges import (
    CONCRETE,
    FREQUENCY,
    METAL,
    K,
    X,
    Y,
    Z,
    chained,
    diffracted,
    dot,
    free_space,
    knife_edge,
    launched,
    mirrored,
    parts,
    plain_product,
    random_chain,
    size,
    spherical,
    utd_terms,
)

import raygrad as rg

ORDERS = pytest.mark.parametrize("order", [2, 3])
SLANTED = np.array([0.3, -0.5, 0.8])


def random_chains(order, count, **options):
    random = np.random.default_rng(order)
    sources, targets, wedges, points = zip(
        *(random_chain(order, random, **options) for _ in range(count)), strict=True
    )
    stacked = np.array([[parts(wedge) for wedge in chain] for chain in wedges])
    by_edge = [rg.wave.Wedge(*edge) for edge in stacked.transpose(1, 2, 0, 3)]
    return np.array(sources), np.array(targets), by_edge, np.array(points)


@ORDERS
@pytest.mark.parametrize(("dtype", "error"), [(np.float32, 1e-3), (np.float64, 1e-9)])
def test_edge_points_are_those_that_the_wedges_were_built_on(order, dtype, error):
    source, target, wedges, points = random_chains(order, 100)
    path = diffracted(source.astype(dtype), target, *wedges)
    assert path.valid.all()
    assert abs(path.points - points).max() < error


@ORDERS
def test_the_search_finds_the_shortest_path_between_any_lines(order):
    """The length is convex, so equal angles at every edge prove a minimum."""
    random = np.random.default_rng(0)
    scales = 10 ** random.uniform(-1, 2, (3000, order + 2, 1))
    stops = np.cumsum(scales * random.normal(size=(3000, order + 2, 3)), axis=1)
    axes = unit(random.normal(size=(3000, order, 3)))
    normals = unit(np.cross(axes, random.normal(size=3)))
    wedge = rg.wave.Wedge(stops[:, 1:-1] - axes, stops[:, 1:-1] + axes, normals, -normals)
    source, target = stops[:, 0], stops[:, -1]
    for dtype, error in ((np.float64, 1e-9), (np.float32, 2e-2)):
        path = rg.wave.wedge_field(
            source.astype(dtype), target, wedge, FREQUENCY, METAL, chain=True, finite_edges=True
        )
        assert path.valid.mean() > 0.999
        assert np.isfinite(path.field_vector).all()
        legs = np.diff(np.hstack([source[:, None], path.points, target[:, None]]), axis=1)
        slopes = dot(np.diff(unit(legs[path.valid]), axis=1), axes[path.valid])
        assert abs(slopes).max() < error


def test_a_path_through_a_corner_is_none():
    wedges = knife_edge(0 * Z), knife_edge(0 * Z, unit(X + Y))
    path = diffracted([[-10, 5, -20.0], [-10, 5, -1]], [[10, -5, -20], [30, 15, -1]], *wedges)
    assert path.valid.tolist() == [False, True]


@ORDERS
def test_far_from_boundaries_it_is_the_product_with_astigmatic_spreading(order):
    random = np.random.default_rng(0)
    for _ in range(20):
        source, target, wedges, points = random_chain(order, random)
        expected = plain_product(source, target, wedges, points, SLANTED)
        got = diffracted(source, target, *wedges, polarization=SLANTED).field_vector
        # Slope terms are smaller by about k s bend^2.
        assert size(got - expected) < 0.04 * size(expected)


@ORDERS
@pytest.mark.parametrize("finite_edges", [False, True])
def test_reciprocity(order, finite_edges):
    source, target, wedges, _ = random_chains(order, 60, bends=(0.005, 0.3))
    options = {"materials": CONCRETE, "finite_edges": finite_edges}
    there = diffracted(source, target, *wedges, polarization=SLANTED, **options)
    back = diffracted(target, source, *wedges[::-1], polarization=X, **options)
    a = dot(there.field_vector, launched(X, there.direction))
    b = dot(back.field_vector, launched(SLANTED, back.direction))
    assert (abs(a - b) < 1e-8 * size(there.field_vector)).all()


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("polarization", [Y, Z])
@pytest.mark.parametrize("places", [(1, 2, 3), (1, 1.1, 4), (1, 2, 3, 4), (2, 3, 7, 8)])
def test_knife_edges_in_line(places, polarization, dtype):
    """The field is the chance that a Brownian bridge is positive at each edge: with equal spacings,
    1/3 of free space for two edges, and 1/4 for three."""
    *edges, total = 1e3 * np.array(places)
    angles = sum(
        np.arcsin(np.sqrt(a * (total - b) / (b * (total - a))))
        for a in edges
        for b in edges
        if a < b
    )
    expected = (1 + 2 / np.pi * angles) / 2 ** len(edges)
    wedges = [knife_edge(x * X) for x in edges]
    got = diffracted(np.zeros(3, dtype), total * X, *wedges, polarization=polarization)
    share = (
        got.field_vector
        @ polarization
        / (free_space(0 * X, total * X, polarization) @ polarization)
    )
    assert abs(share / expected - 1) < 0.02
    assert abs(decibels(share / expected)) < 0.1


def two_knife_edges(spacings, bends):
    """The Fresnel-Kirchhoff integral over both openings, relative to the path over both tops."""
    before, between, after = spacings
    distances = 1 / (1 / before + 1 / between), 1 / (1 / between + 1 / after)
    alpha = np.sqrt(distances[0] * distances[1]) / between
    u, v = (np.sqrt(0.5j * K * d) * b[:, None] for d, b in zip(distances, bends, strict=True))
    x, weights = np.polynomial.legendre.leggauss(200)
    x, weights = 6 * (x + 1), 6 * weights
    inner = np.exp(-x * x - 2 * u * x) * special.wofz(1j * (v - alpha * x))
    return np.sqrt(1 - alpha**2) * (inner @ weights) / (2 * np.sqrt(np.pi))


@pytest.mark.parametrize(("spacings", "error"), [((1, 1, 1), 0.02), ((4, 1, 4), 0.06)])
def test_two_knife_edges_through_both_transition_zones(spacings, error):
    before, between, after = spacings = 1e4 * np.array(spacings)
    bends = np.reshape(np.meshgrid(*[np.linspace(0.01, 1, 12) ** 2 * 0.008] * 2), (2, -1))
    source = -before * (X + np.outer(bends[0], Z))
    target = between * X + after * (X - np.outer(bends[1], Z))
    wedges = knife_edge(0 * X), knife_edge(between * X)
    black = rg.wave.Materials(1.0)
    path = diffracted(source, target, *wedges, materials=black, polarization=Y)
    over_the_tops = free_space(0 * X, np.outer(path.path_length, X), Y) @ Y
    expected = two_knife_edges(spacings, bends)
    assert abs(path.field_vector @ Y / over_the_tops / expected - 1).max() < error


def grazed_wedge(point, direction, random):
    """A wedge that a ray through `point` just touches, and the way from that ray into it."""
    inward = unit(np.cross(direction, random.normal(size=3)))
    e = unit(np.cross(direction, inward) + random.uniform(-0.5, 0.5) * direction)
    along = np.cross(inward, e)
    opposite = [point + inward + side * random.uniform(0.2, 1) * along for side in (-1, 1)]
    return rg.wave.Wedge.from_vertices(point - 50 * e, point + 50 * e, *opposite), inward


def shifted(wedge, shift):
    return rg.wave.Wedge(wedge.start + shift, wedge.end + shift, wedge.n0, wedge.n1)


@pytest.mark.parametrize("materials", [METAL, CONCRETE], ids=["metal", "concrete"])
@pytest.mark.parametrize(("others", "leg"), [(1, 0), (1, 1), (2, 0), (2, 1), (2, 2)])
def test_an_edge_that_cuts_a_path_makes_up_for_it(others, leg, materials):
    """Also while the other edges are deep in their own transition zones."""
    random = np.random.default_rng(leg)
    options = {"materials": materials, "polarization": SLANTED}
    for bends in ((0.002, 0.02), (0.02, 0.1), (0.1, 0.7)):
        source, target, wedges, points = random_chain(others, random, bends)
        start, end = [source, *points, target][leg : leg + 2]
        new, inward = grazed_wedge(0.4 * start + 0.6 * end, unit(end - start), random)
        lit, dark = (
            diffracted(
                source, target, *wedges[:leg], shifted(new, s * inward), *wedges[leg:], **options
            )
            for s in (1e-7, -1e-7)
        )
        cut = diffracted(source, target, *wedges, **options).field_vector
        assert lit.valid
        assert dark.valid
        assert size(lit.field_vector + cut - dark.field_vector) < 1e-5 * size(cut)


@pytest.mark.parametrize("others", [1, 2])
def test_a_face_that_stops_reflecting_a_path_is_made_up_for(others):
    random = np.random.default_rng(0)
    options = {"materials": CONCRETE, "polarization": SLANTED}
    for bends in ((0.002, 0.02), (0.1, 0.7)):
        source, image, wedges, points = random_chain(others, random, bends)
        ray, point = unit(image - points[-1]), (image + points[-1]) / 2
        normal = unit(random.normal(size=3) / 3 - ray)
        target = point + mirrored(image - point, normal)
        e = unit(np.cross(normal, random.normal(size=3)))
        face = rg.wave.Wedge(point - 50 * e, point + 50 * e, normal, -normal)
        lit, dark = (
            diffracted(source, target, *wedges, shifted(face, s * np.cross(normal, e)), **options)
            for s in (-1e-7, 1e-7)
        )
        bounced = diffracted(
            source, target, *wedges, mirror_point=point, mirror_normal=normal, **options
        )
        assert lit.valid
        assert dark.valid
        assert bounced.valid
        step = dark.field_vector - lit.field_vector
        assert size(step - bounced.field_vector) < 1e-5 * size(step)


def test_the_middle_edge_reflects_as_it_lets_an_image_pass():
    """A metal mirror unfolds into a hole, on the way to the image of the last wedge."""
    random = np.random.default_rng(0)
    for bends in ((0.002, 0.02), (0.1, 0.7)):
        source, image, (first, last), points = random_chain(2, random, bends)
        point = points.mean(axis=0)
        normal = unit(random.normal(size=3) / 3 - unit(points[1] - points[0]))
        e = unit(np.cross(normal, random.normal(size=3)))
        face = rg.wave.Wedge(point - 50 * e, point + 50 * e, normal, -normal)
        target, start, end = (
            point + mirrored(p - point, normal) for p in (image, last.end, last.start)
        )
        seen = rg.wave.Wedge(start, end, mirrored(last.n0, normal), mirrored(last.n1, normal))
        lit, dark = (
            diffracted(
                source, target, first, shifted(face, s * np.cross(normal, e)), seen
            ).field_vector
            for s in (-1e-7, 1e-7)
        )
        expected = -mirrored(diffracted(source, image, first, last).field_vector, normal)
        assert size(dark - lit - expected) < 1e-5 * size(expected)


def roof(width):
    """The two edges of a flat roof at z = 0, from x = 0."""
    near = rg.wave.Wedge(-50 * Y, 50 * Y, -X, Z)
    return near, rg.wave.Wedge(width * X - 50 * Y, width * X + 50 * Y, Z, X)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_metal_roof_in_line_is_two_knife_edges_and_their_image(dtype):
    source, target = np.array([-1e3, 0, 0], dtype), 2e3 * X
    for polarization, expected in ((Z, 1 / 3 + 1 / 6), (Y, 1 / 3 - 1 / 6)):
        path = diffracted(source, target, *roof(1e3), polarization=polarization)
        share = size(path.field_vector) / size(free_space(source, target, Z))
        assert share == pytest.approx(expected, rel=0.02)


def test_deep_behind_a_metal_roof_the_soft_field_is_the_slope_term():
    """The coefficients are zero along the roof. Both legs rise at 45 degrees, and are 20 m long."""
    side, width, step = 20 / np.sqrt(2), 30, 1e-6
    path = diffracted([-side, 0, -side], [width + side, 0, -side], *roof(width), polarization=Y)
    d = utd_terms(1.5, step, 1.25 * np.pi, 20 * width / (20 + width), 1)
    slope = (d[0] + d[1] - d[2] - d[3]) / step
    length = np.array(40.0 + width)
    expected = spherical(length) * np.sqrt(length / (400 * width)) * slope**2 / (2j * K * width)
    assert abs(path.field_vector[1] / expected - 1) < 0.01


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@ORDERS
def test_chains_on_a_lattice_have_finite_values_and_gradients(order, dtype):
    """Such edges meet, coincide and lie in each other's faces, with ends on them and in line."""
    random, count = np.random.default_rng(0), 20000
    source, target = random.integers(-2, 3, (2, count, 3)).astype(dtype)
    start = random.integers(-2, 2, (count, order, 3))
    axes = np.eye(3)[(random.integers(0, 3, (count, order, 1)) + np.arange(3)) % 3]
    edge, n0 = axes[..., 0, :], axes[..., 1, :] * random.choice([-1, 1], (count, order, 1))
    n1 = np.where(random.random((count, order, 1)) < 0.5, -n0, np.cross(edge, n0))
    wedge = rg.wave.Wedge(*(a.astype(dtype) for a in (start, start + 3 * edge, n0, n1)))
    for options in ({}, {"finite_edges": True, "transmission": True}):
        arguments = source, target, wedge, FREQUENCY, rg.wave.Materials(5.0, 0.1, thickness=0.02)
        path, pullback = rg.vjp(rg.wave.wedge_field, *arguments, chain=True, **options)
        assert path.valid.sum() > 200
        assert np.isfinite(path.field_vector).all()
        for name, gradient in pullback(field_vector=np.ones_like(path.field_vector)).items():
            assert np.isfinite(gradient).all(), name


@pytest.mark.parametrize("materials", [METAL, CONCRETE], ids=["metal", "concrete"])
@pytest.mark.parametrize("depth", [0.3, 4])
def test_the_field_is_continuous_through_the_plane_of_a_roof(depth, materials):
    """As one end of a path sinks below that plane, the roof's other edge takes over."""
    near, far = roof(10)
    low, level = np.array([-20, 3, -depth]), np.array([25, -2, 0.0])
    options = {"materials": materials, "polarization": SLANTED}
    # The second path goes on over a screen, whose top stands for its end.
    for beyond, screens in ((0 * X, ()), (9 * X - depth * Z, (knife_edge(0 * X),))):
        for order in (1, -1):

            def field(height, *edges, beyond=beyond, screens=screens, order=order):
                top = level + height * Z
                ends, edges = (low, top + beyond), (*edges, *(shifted(s, top) for s in screens))
                return diffracted(*ends[::order], *edges[::order], **options).field_vector

            cut = field(1e-8, near)
            step = field(-1e-8, near, far) - field(1e-8, near, far)
            assert size(step - cut) < 1e-3 * size(cut)


def test_reciprocity_and_gradients_over_a_lossy_roof():
    random = np.random.default_rng(0)
    source, target = (
        random.uniform(-1, 1, (30, 3)) + place for place in ([-20, 0, -1], [25, 4, -1])
    )
    edges = (*roof(10), knife_edge(18 * X - 0.3 * Z, unit(Y + 0.1 * Z)))
    there = diffracted(source, target, *edges, materials=CONCRETE, polarization=SLANTED)
    back = diffracted(target, source, *edges[::-1], materials=CONCRETE, polarization=Y)
    a = dot(there.field_vector, launched(Y, there.direction))
    np.testing.assert_allclose(a, dot(back.field_vector, launched(SLANTED, back.direction)), 1e-4)

    others, step = (chained(*edges), FREQUENCY, CONCRETE), 1e-6 * random.normal(size=(2, 30, 3))
    path, pullback = rg.vjp(rg.wave.wedge_field, source, target, *others, chain=True)
    gradients = pullback(path_gain=1 / path.path_gain)
    ahead, behind = (
        rg.wave.wedge_field(source + s[0], target + s[1], *others, chain=True).path_gain
        for s in (step, -step)
    )
    got = dot(gradients["source"], step[0]) + dot(gradients["target"], step[1])
    np.testing.assert_allclose(got, np.log(ahead / behind) / 2, rtol=1e-4)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_roof_keeps_its_field_however_it_is_rounded(dtype):
    source, target = np.array([-20, 3, -4.0]), np.array([25, -2, -6.0])
    expected = diffracted(source, target, *roof(10), materials=CONCRETE, polarization=SLANTED)
    matrices = rg.animate.rodrigues(np.random.default_rng(0).normal(size=(50, 3)))
    wedges = [rg.wave.Wedge(*(matrices @ part for part in parts(wedge))) for wedge in roof(10)]
    arguments = (
        (matrices @ source).astype(dtype),
        matrices @ target,
        chained(*wedges),
        FREQUENCY,
        CONCRETE,
    )
    path, pullback = rg.vjp(
        rg.wave.wedge_field, *arguments, tx_polarization=matrices @ SLANTED, chain=True
    )
    np.testing.assert_allclose(path.path_gain, expected.path_gain, rtol=1e-3)
    assert all(np.isfinite(g).all() for g in pullback(path_gain=np.ones(50, dtype)).values())


@pytest.mark.parametrize("order", [1, 2, 3])
@pytest.mark.parametrize("finite_edges", [False, True])
def test_gradients_in_overlapping_transition_zones(order, finite_edges):
    """The gain has no carrier, whose large derivative would hide errors in the rest."""
    source, target, wedges, _ = random_chains(order, 30, bends=(0.01, 0.2))
    arrays = dict(zip(("start", "end", "n0", "n1"), parts(chained(*wedges)), strict=True))
    arrays |= {"source": source, "target": target}
    thin = rg.wave.Materials(5.24, 0.12, thickness=0.03)
    options = {"chain": True, "finite_edges": finite_edges, "transmission": True}

    def arguments(source, target, **wedge):
        return source, target, rg.wave.Wedge(**wedge), FREQUENCY, thin

    path, pullback = rg.vjp(rg.wave.wedge_field, *arguments(**arrays), **options)
    gradients, random = pullback(path_gain=1 / path.path_gain), np.random.default_rng(0)
    for name, array in arrays.items():
        step = 1e-7 * random.normal(size=array.shape)
        ahead, behind = (
            rg.wave.wedge_field(*arguments(**arrays | {name: array + s}), **options).path_gain
            for s in (step, -step)
        )
        got = (gradients[name] * step).reshape(30, -1).sum(axis=1)
        np.testing.assert_allclose(got, np.log(ahead / behind) / 2, rtol=1e-4, atol=1e-12)
