"""Materials and lights at given points, against closed forms and numerical integrals."""

import numpy as np
import pytest
from helpers import affine, translation, unit

import raygrad as rg
from raygrad.render import (
    CustomLight,
    DirectionalLight,
    EnvironmentLight,
    HarmonicsLight,
    LightSamples,
    Material,
    PointLight,
    RectangleLight,
    SpotLight,
    brdf,
    integrate_light,
    lobes,
    sample_light,
    shade,
    tangent_frames,
)

UP, ORIGIN = np.array([0.0, 0, 1]), np.zeros(3)
WHITE = Material.classic(1.0)
KINDS = {
    "classic": Material.classic((0.2, 0.5, 0.7), (0.3, 0.2, 0.1), 12.0),
    "principled": Material.principled((0.2, 0.5, 0.7), 0.4, (0.04, 0.3, 0.9)),
    "metallic_roughness": Material.metallic_roughness((0.2, 0.5, 0.7), 0.6, 0.3),
}
PANORAMA = np.random.default_rng(3).uniform(0, 2, (4, 8, 3))
LIGHTS = {
    "directional": DirectionalLight((0.3, -0.2, -1), (1, 2, 3)),
    "point": PointLight((0.5, 1, 3), (9, 8, 7)),
    "spot": SpotLight((0.5, 0, 3), (0, 0.1, -1), 9.0, 0.1, 0.9),
    "rectangle": RectangleLight((0, 0.5, 2), (0, 1, 0), (2, 0, 0.5), (3, 2, 1), 3),
    "environment": EnvironmentLight(PANORAMA),
}


def at_cosine(cosine):
    return np.stack(np.broadcast_arrays(np.sqrt(1 - np.square(cosine)), 0, cosine), -1)


def hemisphere(rings=200, sectors=256):
    """Directions and their solid angles."""
    nodes, weights = np.polynomial.legendre.leggauss(rings)
    down, around = (nodes[:, None] + 1) * np.pi / 4, (np.arange(sectors) + 0.5) / sectors
    ring = np.sin(down) * np.exp(2j * np.pi * around)
    directions = np.stack(np.broadcast_arrays(ring.real, ring.imag, np.cos(down)), -1)
    angles = np.sin(down) * weights[:, None] * np.pi**2 / (2 * sectors) + 0 * around
    return directions.reshape(-1, 3), angles.ravel()


def surface(count=40, seed=0):
    """Points, normals and views, neither of unit length."""
    points, normals, view = np.random.default_rng(seed).uniform(-0.6, 0.6, (3, count, 3))
    return points, normals + UP, view + 2 * UP


def reflected_share(material, cosines):
    directions, angles = hemisphere()
    values = brdf(material, UP, at_cosine(np.array(cosines)), directions)
    return np.einsum("pqc,q->pc", values, angles * directions[:, 2])


def test_the_lobes_follow_their_formulas():
    _, n, v = surface()
    directions = np.random.default_rng(1).normal(size=(40, 7, 3))
    found = lobes(KINDS["principled"], n, v, directions)
    classic = brdf(KINDS["classic"], n, v, directions)
    n, v, to_light = unit(n)[:, None], unit(v)[:, None], unit(directions)
    half, alpha2 = unit(v + to_light), 0.4**4
    nv, nl, nh, vh = ((a * b).sum(-1) for a, b in ((n, v), (n, to_light), (n, half), (v, half)))
    assert np.array_equal(found.valid, above := (nv > 0) & (nl > 0))
    root_v, root_l = (np.sqrt(alpha2 + (1 - alpha2) * c**2) for c in (nv, nl))
    f0 = np.array([0.04, 0.3, 0.9])
    assert np.allclose(
        found.distribution, above * alpha2 / (np.pi * (1 + (alpha2 - 1) * nh**2) ** 2)
    )
    assert np.allclose(found.visibility, above * 0.5 / (nl * root_v + nv * root_l))
    assert np.allclose(found.fresnel, above[..., None] * (f0 + (1 - f0) * (1 - vh[..., None]) ** 5))
    highlight = 20 / (8 * np.pi) * nh[..., None] ** 12 * [0.3, 0.2, 0.1]
    assert np.allclose(classic, above[..., None] * (np.array([0.2, 0.5, 0.7]) / np.pi + highlight))


@pytest.mark.parametrize("roughness", [0.3, 0.6, 1.0])
def test_the_distribution_is_normalized(roughness):
    halves, angles = hemisphere(sectors=1)
    found = lobes(Material.principled(0, roughness), UP, halves, halves[:, None]).distribution
    assert found[:, 0] @ (angles * halves[:, 2]) == pytest.approx(1, abs=1e-6)


@pytest.mark.parametrize("roughness", [0.001, 0.02, 0.5])
def test_the_peak_of_a_smooth_lobe_is_right_in_float32(roughness):
    up = np.float32(UP)
    found = lobes(Material.principled(0, roughness), up, up, up[None]).distribution
    assert found.dtype == np.float32
    assert found[0] == pytest.approx(1 / (np.pi * roughness**4), 1e-5)


@pytest.mark.parametrize(
    ("roughness", "cosine", "lost"),
    [
        (1.0, 0.5, (0.5 * np.log(3), 0.447705)),
        (0.5, 0.1, (0.108378, 0.751930)),
        (0.5, 0.5, (0.142737, 0.834916)),
        (0.5, 1.0, (0.084188, 0.915785)),
        (0.25, 0.5, (0.011676, 0.955687)),
    ],
)
def test_the_energy_table_has_the_known_values(roughness, cosine, lost):
    found = lobes(Material.principled(0, roughness), UP, UP, at_cosine(cosine)[None]).lost
    assert found[0] == pytest.approx(lost, abs=5e-4)


def test_the_roughest_lobe_loses_what_its_closed_form_says():
    cosines = np.linspace(1e-4, 1, 300)
    found = lobes(Material.principled(0, 1.0), UP, UP, at_cosine(cosines)).lost
    assert np.allclose(found[:, 0], cosines * np.log1p(1 / cosines), atol=5e-4, rtol=0)


@pytest.mark.parametrize("roughness", [0.3, 0.55, 1.0])
def test_the_white_furnace_gives_back_all_light(roughness):
    cosines = [0.25, 0.6, 1.0]
    for material in (
        Material.principled(1.0, roughness, (0, 0.04, 1)),
        Material.metallic_roughness(1.0, 0.4, roughness),
        Material.metallic_roughness(1.0, 1.0, roughness),
    ):
        assert np.allclose(reflected_share(material, cosines), 1, atol=1e-3, rtol=0)
    darker = reflected_share(Material.metallic_roughness((0, 0.5, 0.99), 0.7, roughness), cosines)
    assert darker.max() <= 1.001
    assert (np.diff(darker) > 0).all()


@pytest.mark.parametrize("kind", KINDS)
def test_materials_are_reciprocal(kind):
    _, normals, a = surface()
    b = surface(seed=1)[1]
    there, back = (brdf(KINDS[kind], normals, v, w[:, None]) for v, w in ((a, b), (b, a)))
    assert there.min() > 0
    assert np.allclose(there, back, rtol=1e-12)


def test_a_back_is_black_unless_two_sided():
    light, material = DirectionalLight(), Material.classic(0.5, two_sided=True)
    assert not shade(ORIGIN, -UP, UP, Material.classic(0.5), light).any()
    assert shade(ORIGIN, -UP, UP, material, light) == pytest.approx([0.5 / np.pi] * 3)
    assert not shade(ORIGIN, UP, -UP, material, light).any()


def irradiance(light, points=ORIGIN, normals=UP):
    return np.pi * shade(points, normals, normals, WHITE, light)


def test_lights_give_their_closed_forms():
    assert irradiance(PointLight((0, 0, 2), (4, 8, 12))) == pytest.approx([1, 2, 3])
    assert irradiance(DirectionalLight((0, 3, -4), 2))[0] == pytest.approx(1.6)
    assert irradiance(HarmonicsLight.constant(1.0)) == pytest.approx([np.pi] * 3)
    assert irradiance(EnvironmentLight(np.ones((64, 128, 3))))[0] == pytest.approx(np.pi, 6e-3)
    square = RectangleLight((0, 0, 1), samples=64)
    assert irradiance(square)[0] == pytest.approx(4 / 5**0.5 * np.arctan(5**-0.5), 1e-4)
    assert not irradiance(square, 2 * UP, -UP).any()

    angles = np.array([0, 0.2, 0.45, 0.61])
    points = np.outer(np.tan(angles), [1, 0, 0])
    fade = ((np.cos(angles) - np.cos(0.6)) / (np.cos(0.3) - np.cos(0.6))).clip(0, 1) ** 2
    found = irradiance(SpotLight(UP, -2 * UP, 1.0, 0.3, 0.6), points)
    assert np.allclose(found[:, 0], fade * np.cos(angles) ** 3)


def test_a_panorama_has_its_axes_and_keeps_its_energy_when_pooled():
    for (line, column), normal in (((0, 5), UP), ((16, 32), [1, 0, 0]), ((16, 16), [0, 1, 0])):
        image = np.zeros((32, 64, 3))
        image[line, column] = 1
        angle = (np.cos(line * np.pi / 32) - np.cos((line + 1) * np.pi / 32)) * np.pi / 32
        found = irradiance(EnvironmentLight(image, (32, 64)), normals=np.array(normal, float))
        assert found[0] == pytest.approx(angle, 5e-3)
        pooled = sample_light(EnvironmentLight(image, (5, 7)), ORIGIN)
        assert pooled.tag == "solid_angle"
        assert pooled.weight.sum() == pytest.approx(4 * np.pi)
        assert pooled.weight @ pooled.value[:, 0] == pytest.approx(angle)


def test_harmonics_give_the_integral_of_their_radiance():
    coefficients = np.random.default_rng(2).normal(size=(9, 3))
    half, angles = hemisphere(60, 120)
    x, y, z = (directions := np.vstack([half, -half])).T
    basis = np.stack([x**0, y, z, x, x * y, y * z, 3 * z * z - 1, x * z, x * x - y * y], -1)
    basis /= np.sqrt(np.tile(angles, 2) @ basis**2)
    normals = unit(np.random.default_rng(4).normal(size=(6, 3)))
    expected = ((normals @ directions.T).clip(0) * np.tile(angles, 2)) @ basis @ coefficients
    assert np.allclose(
        irradiance(HarmonicsLight(coefficients), ORIGIN, normals), expected, atol=1e-3
    )


@pytest.mark.parametrize("kind", ["principled", "metallic_roughness"])
def test_ambient_light_is_reflected_in_the_materials_share(kind):
    cosines = np.array([0.3, 0.9])
    found = shade(ORIGIN, UP, at_cosine(cosines), KINDS[kind], HarmonicsLight.constant())
    assert np.allclose(found, reflected_share(KINDS[kind], cosines), atol=1e-3)


@pytest.mark.parametrize("light", LIGHTS)
@pytest.mark.parametrize("kind", KINDS)
def test_the_fused_sum_is_that_of_its_parts(kind, light):
    points, normals, view = surface()
    samples = sample_light(LIGHTS[light], points)
    values = brdf(KINDS[kind], normals, view, samples.direction)
    cosines = np.einsum("pc,pqc->pq", unit(normals), samples.direction).clip(0)
    weights = cosines * (1 if samples.tag == "delta" else samples.weight)
    expected = np.einsum("pqc,pqc,pq->pc", values, samples.value, weights)
    assert expected.min() > 0
    assert np.allclose(integrate_light(normals, values, samples), expected)
    assert np.allclose(shade(points, normals, view, KINDS[kind], LIGHTS[light]), expected)


@pytest.mark.parametrize("light", [*LIGHTS.values(), HarmonicsLight(PANORAMA.reshape(-1, 3)[:9])])
def test_a_light_that_moves_with_the_surface_changes_nothing(light):
    moved = rg.animate.make_transform(rg.animate.rodrigues(np.array([0.4, -1, 2])), (1, 2, 3))
    geometry, material = surface(), KINDS["principled"]
    points, normals, view = (own @ moved[:3, :3].T for own in geometry)
    found = shade(points + moved[:3, 3], normals, view, material, [(light, moved)])
    assert np.allclose(found, shade(*geometry, material, light))


def test_frames_of_a_transform_go_with_the_first_dimension():
    moves = np.stack([translation((x, 0, 0)) for x in (-1.0, 2.0)])
    geometry = [own.reshape(2, 20, 3) for own in surface()]
    found = shade(*geometry, WHITE, [(LIGHTS["point"], moves), LIGHTS["spot"]])
    for frame, x in enumerate((-0.5, 2.5)):
        lights = [PointLight((x, 1, 3), (9, 8, 7)), LIGHTS["spot"]]
        assert np.allclose(found[frame], shade(*(own[frame] for own in geometry), WHITE, lights))


def test_custom_code_can_stand_for_a_material_and_a_light():
    def lambert(normal, view, direction, tint):
        for vectors in (normal, view, direction):
            assert np.allclose(np.linalg.norm(vectors, axis=-1), 1)
        assert (np.sum(normal * direction, -1) > 0).all()
        return tint / np.pi + 0 * normal

    def bulb(points):
        toward = np.array([0.5, 1, 3]) - points[..., None, :]
        return LightSamples(unit(toward), [9, 8, 7] / np.sum(toward**2, -1, keepdims=True))

    tint = np.array([0.2, 0.5, 0.7])
    custom, plain, geometry = (
        Material.custom(lambert, {"tint": tint}),
        Material.classic(tint),
        surface(),
    )
    lights = list(LIGHTS.values())
    assert np.allclose(shade(*geometry, custom, lights), shade(*geometry, plain, lights))
    for material in (custom, plain):
        found = shade(*geometry, material, CustomLight(bulb))
        assert np.allclose(found, shade(*geometry, plain, LIGHTS["point"]))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    "make", [Material.classic, Material.principled, Material.metallic_roughness]
)
def test_degenerate_input_gives_finite_values_and_gradients(make, dtype):
    def shaded(points, normals, view, color, number, position, axis):
        lights = [
            PointLight(position),
            SpotLight(position, axis, 1.0, 0.5, 0.5),
            DirectionalLight(axis),
            RectangleLight(position, axis, axis, samples=1),
            HarmonicsLight.constant(),
        ]
        return shade(points, normals, view, make(color, number, number), lights)

    choices = np.array([ORIGIN, UP, -UP, [1, 0, 0], 1e-30 * UP, 1e-12 * UP, 1e18 * UP], dtype)
    geometry = choices[np.indices((7, 7, 7)).reshape(3, -1)]
    for number in (0, 1):
        for axis in choices[:3]:
            rest = np.full(3, number, dtype), np.array(number, dtype), choices[0], axis
            value, pullback = rg.vjp(shaded, *geometry, *rest)
            assert np.isfinite(value).all()
            for name, gradient in pullback(np.ones_like(value)).items():
                assert np.isfinite(gradient).all(), name


@pytest.mark.parametrize(
    ("material", "lights", "error", "message"),
    [
        ("gold", [], TypeError, "must be an rg.render.Material"),
        (WHITE, ["sun"], TypeError, "not str"),
        (Material.classic((1, 2)), [], ValueError, "albedo must be"),
        (Material.classic(rg.render.Attribute("color")), [], TypeError, "albedo needs a mesh"),
        (WHITE, [LIGHTS["spot"], PointLight((1, 2))], ValueError, "light 1, PointLight.*position"),
        (WHITE, PointLight(intensity=1e300), ValueError, "intensity must be finite"),
        (WHITE, RectangleLight(samples=10**6), ValueError, "samples must be from 1 to 1024"),
        (WHITE, [(PointLight(), np.eye(3))], ValueError, r"must be \[4, 4\]"),
        (WHITE, CustomLight(lambda points: points), TypeError, "must return LightSamples"),
        (Material.custom(lambda n, v, w: n[..., 0]), DirectionalLight(), ValueError, "must return"),
        (Material.custom(lambda n, v, w: n + np.inf), DirectionalLight(), ValueError, "not finite"),
    ],
)
def test_bad_input_is_named(material, lights, error, message):
    with pytest.raises(error, match=message):
        shade(ORIGIN, UP, UP, material, lights)


def test_tangents_run_along_u_and_their_sign_points_up_the_image():
    random = np.random.default_rng(5)
    corners, uv = random.normal(size=(30, 3, 3)), random.normal(size=(30, 3, 2))
    along = np.linalg.solve(uv[:, 1:] - uv[:, :1], corners[:, 1:] - corners[:, :1])
    normals = np.cross(*(corners[:, 1:] - corners[:, :1]).transpose(1, 0, 2))
    found = tangent_frames(corners, uv)
    assert np.allclose(found[..., :3], unit(along[:, :1]))
    upward = found[:, 0, 3:] * np.cross(normals, found[:, 0, :3])
    assert (np.sum(upward * along[:, 1], -1) < 0).all()
    assert set(found[..., 3].flat) == {-1, 1}


def test_tangents_are_shared_around_a_smooth_vertex():
    torus = rg.shapes.torus(rows=24, columns=48, dtype=np.float64)
    corners = torus.vertices[torus.faces]
    around = corners * [1, 1, 0]
    normals = unit(corners - unit(around) * np.linalg.norm(around, axis=-1).mean())
    found = tangent_frames(corners, torus.uv[torus.face_uv], normals)[..., :3]
    assert np.allclose(np.sum(found * normals, -1), 0)
    is_off_seam = abs(corners[..., 1]) > 1e-9
    assert np.allclose(found[is_off_seam], unit(np.cross(UP, around))[is_off_seam], atol=2e-3)


def test_degenerate_uv_gives_a_perpendicular_and_authored_tangents_win():
    corners = np.stack([affine(seed)[:3, :3] for seed in range(2)])
    found, pullback = rg.vjp(tangent_frames, corners, np.zeros((2, 3, 2)))
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    assert np.allclose(np.einsum("fkc,fc->fk", found[..., :3], normals), 0)
    assert np.allclose(np.linalg.norm(found[..., :3], axis=-1), 1)
    assert all(np.isfinite(own).all() for own in pullback(np.ones_like(found)).values())

    authored = np.zeros((2, 3, 4))
    authored[1] = [*unit(corners[1, 1] - corners[1, 0]), -1]
    mixed = tangent_frames(corners, np.zeros((2, 3, 2)), None, authored)
    assert np.allclose(mixed, [found[0], authored[1]])
