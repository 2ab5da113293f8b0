"""The late tail, and its account with the early part."""

import numpy as np
import pytest
from scipy.integrate import quad
from sound_rooms import MICROPHONE, OCTAVES, SIZE, SOURCE, box, early, l_shape, sides_of

import raygrad as rg
from raygrad.acoustics import Air, Directivity, Room, Shoebox, impulse_response

SIZE32 = np.float32(SIZE)


def energy_after(response, seconds):
    """By band; `seconds` is a whole number of intervals."""
    paths = response.paths
    own = (paths.delay >= seconds) & (paths.delay < response.rir.shape[-1] / response.sample_rate)
    total = np.sum(paths.amplitude[own].astype(float) ** 2, 0)
    if response.late_energy is None:
        return total
    return total + response.late_energy[0, round(seconds / response.interval) :].sum(0)


@pytest.mark.parametrize("microphone", [MICROPHONE, (5.9, 0.05, 0)])
def test_rays_carry_the_energy_of_the_images_that_they_stand_for(microphone):
    absorption = np.outer([1, 2, 0.5, 1, 1.5, 0.3], OCTAVES)
    room = Shoebox(SIZE32, absorption, impedance=40.0, air=Air(20, 20))
    settings = {
        "source_pattern": Directivity("cardioid", (1, 0.2, 0)),
        "microphone_pattern": Directivity("subcardioid", (2, 0, 0)),
        "duration": 0.1,
    }
    images = early(room, SOURCE, microphone, max_order=20, **settings)
    rays = impulse_response(room, SOURCE, microphone, max_order=1, rays=30_000, **settings)
    for seconds in (0, 0.05):
        np.testing.assert_allclose(energy_after(rays, seconds), energy_after(images, seconds), 0.1)


def test_energy_and_decay_do_not_depend_on_where_the_parts_meet_or_on_the_rays():
    room = Room(l_shape(np.float32), 0.3, np.linspace(0.05, 0.8, 7))
    first, *others = (
        impulse_response(room, SOURCE, (6.2, 1.2, 1.1), duration=0.35, max_order=order, rays=rays)
        for order, rays in ((0, 14_000), (2, 7000), (5, 14_000))
    )
    for other in others:
        np.testing.assert_allclose(energy_after(other, 0), energy_after(first, 0), 0.06)
        assert other.measure().t20 == pytest.approx(first.measure().t20, 0.04)


def test_a_band_is_as_if_it_had_been_traced_alone():
    def energies(scattering):
        room = Shoebox(SIZE32, [[0.02]] * 5 + [[0.9]], scattering)
        return energy_after(
            impulse_response(room, SOURCE, MICROPHONE, duration=0.2, rays=28_000), 0.14
        )

    together, alone = energies(np.linspace(0, 0.9, 7)), [energies(s)[0] for s in (0, 0.9)]
    assert alone[0] > 2 * alone[1]
    assert together[[0, 6]] == pytest.approx(alone, 0.1)


def test_a_diffuse_room_has_the_level_and_decay_of_the_theory():
    room = Shoebox(SIZE32, 0.1, 1.0)
    response = impulse_response(room, SOURCE, MICROPHONE, rays=3000, duration=0.8)
    # Kuttruff's correction, for free paths whose relative variance is about 0.4.
    expected = room.reverberation_times().eyring[0] / (1 + 0.2 * np.log(0.9))
    assert response.measure().t20[0, 0] == pytest.approx(expected, 0.02)
    reverberant = 0.9 / (np.pi * 108 * 0.1)  # 4 (1 - a) / (S a), of a power of 1 / (4 pi)
    everywhere = (np.array([*np.ndindex(4, 3, 2)]) + 0.5) / (4, 3, 2) * SIZE
    spread = impulse_response(room, SOURCE, everywhere, rays=2000, duration=0.5).late_energy
    assert spread.sum() / 24 == pytest.approx(reverberant, 0.03)
    noise = response.rir[0, 0] - early(room, duration=0.8).rir[0, 0]
    np.testing.assert_allclose(
        (noise.reshape(-1, 32) ** 2).sum(1), response.late_energy[0, :, 0], 1e-3
    )
    assert not noise[: int(response.paths.delay[0] * 16000)].any()


def test_rays_in_a_shoebox_and_in_its_mesh_agree():
    absorption, mesh = np.linspace(0.1, 0.6, 6)[:, None], box()
    rooms = Shoebox(SIZE, absorption, 0.3), Room(mesh, absorption, 0.3, material_id=sides_of(mesh))
    settings = {"duration": 0.1, "rays": 1000, "radius": 0.5}
    closed, searched = (impulse_response(r, SOURCE, (5.8, 1, 1), **settings) for r in rooms)
    assert abs(closed.late_energy - searched.late_energy).sum() < 0.01 * closed.late_energy.sum()


def test_no_sound_passes_a_wall():
    rooms = Room([box(), box(corner=(6, 0, 0))], 0.3, 0.5)
    rir = impulse_response(rooms, SOURCE, [(6.05, 2, 1.5), (5.95, 2, 1.5)], rays=2000).rir
    assert not rir[0, 0].any()
    assert rir[0, 1].any()
    alone = impulse_response(box(), SOURCE, (9, 9, 9), rays=100)
    assert len(alone.paths.delay) == 0
    assert not alone.rir.any()
    assert alone.measure().t30 == 0


def test_an_open_scene_and_no_microphones_are_rooms_too():
    assert impulse_response(rg.shapes.quad(9), (0, 0, 1), (1, 0, 1), rays=100).rir.any()
    assert impulse_response(box(), SOURCE, np.zeros((0, 3)), rays=100).rir.shape[:2] == (1, 0)


def test_the_seed_alone_decides_the_tail():
    a, b, c = (
        impulse_response(Shoebox(SIZE, 0.5), SOURCE, MICROPHONE, rays=300, seed=seed).rir
        for seed in (1, 1, 2)
    )
    assert np.array_equal(a, b)
    assert not np.array_equal(a, c)


def test_the_gradient_of_t30_matches_differences():
    def t30(absorption, impedance):
        room = Shoebox(SIZE, absorption, 0.3, impedance=impedance)
        response = impulse_response(room, SOURCE, MICROPHONE, duration=0.3, rays=300)
        return response.measure(bands=True).t30

    inputs, random = (np.tile(OCTAVES, (6, 1)), np.full(7, 30.0)), np.random.default_rng(0)
    weights = random.normal(size=(1, 1, 7))
    gradients = rg.vjp(t30, *inputs)[1](weights).values()
    steps = [1e-8 * value * random.normal(size=value.shape) for value in inputs]
    ahead, behind = (t30(inputs[0] + s * steps[0], inputs[1] + s * steps[1]) for s in (1, -1))
    found = sum(np.sum(g * step) for g, step in zip(gradients, steps, strict=True))
    assert found == pytest.approx(np.sum((ahead - behind) * weights) / 2, 1e-5)


def test_the_gradient_in_the_scattering_is_that_of_the_mean():
    def energy(scattering):
        room = Shoebox(SIZE32, 0.5, scattering)
        return impulse_response(room, SOURCE, MICROPHONE, duration=0.06, rays=60_000).late_energy

    value, pullback = rg.vjp(energy, np.float32([0.3]))
    change = (energy(0.4).sum() - energy(0.2).sum()) / 0.2
    assert pullback(np.ones_like(value))["scattering"] == pytest.approx([change], 0.1)


def test_sabine_and_eyring_have_their_closed_forms_whatever_the_winding():
    for room, tolerance in ((Shoebox(SIZE), 1e-4), (Room(box()), 5e-3)):
        times = room.reverberation_times(SOURCE)
        found = np.concatenate([times.sabine, times.eyring, times.mean_free_path])
        assert found == pytest.approx([0.5370, 0.4813, 2.6667], tolerance)
    absorption, air = np.outer([1, 2, 0.5, 1, 1.5, 0.3], OCTAVES), Air()
    area = np.repeat([12, 18, 24], 2) @ absorption + 4 * 72 * air.loss() * np.log(10) / 10
    expected = 24 * np.log(10) * 72 / (air.sound_speed * area)
    assert Shoebox(SIZE, absorption, air=air).reverberation_times().sabine == pytest.approx(
        expected
    )
    mesh = Room(box(), absorption, material_id=sides_of(box()), air=air)
    assert mesh.reverberation_times(SOURCE).sabine == pytest.approx(expected, 0.01)
    free_path = Room(l_shape()).reverberation_times(SOURCE).mean_free_path
    assert free_path == pytest.approx([4 * 94.5 / 141], 0.01)
    assert np.isinf(Shoebox(SIZE, 0).reverberation_times().eyring).all()


@pytest.mark.parametrize("z", [0.005, 0.5, 12.0])
def test_an_impedance_absorbs_its_mean_over_directions(z):
    mean = quad(lambda c: 2 * c * (1 - ((z * c - 1) / (z * c + 1)) ** 2), 0, 1)[0]
    found, expected = Shoebox(SIZE, impedance=z), Shoebox(SIZE, mean)
    assert found.reverberation_times().sabine == pytest.approx(
        expected.reverberation_times().sabine
    )


@pytest.mark.parametrize("scattering", [0.0, 0.3, 1.0])
@pytest.mark.parametrize("is_mesh", [False, True])
def test_the_tail_follows_the_size_of_the_room(is_mesh, scattering):
    cube = rg.shapes.box(1.0)
    corner = cube.vertices + np.float32(0.5)

    def energy(shape):
        walls = (0.3, scattering)
        room = Room(cube.with_vertices(shape), *walls) if is_mesh else Shoebox(shape, *walls)
        settings = {"duration": 0.2, "rays": 20_000, "radius": 0.6}
        return impulse_response(room, SOURCE, MICROPHONE, **settings).late_energy

    def shape(stretch):
        return np.float32(SIZE32 * stretch * (corner if is_mesh else 1))

    value, pullback = rg.vjp(energy, shape(1))
    late = np.pad(np.hanning(60), (40, 0))[:, None]
    by_axis = (pullback(late / (late * value).sum()).shape * shape(1)).reshape(-1, 3).sum(0)
    steps = 0.1 * np.eye(3)
    longer, shorter = (
        [(late * energy(shape(1 + s))).sum() for s in way] for way in (steps, -steps)
    )
    changes = np.log(np.divide(longer, shorter)) / 0.2
    assert by_axis.sum() == pytest.approx(changes.sum(), rel=0.1)
    if not (is_mesh and scattering):  # there, only a change of scale is followed in full
        assert by_axis == pytest.approx(changes, abs=0.2)
