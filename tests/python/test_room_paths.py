"""The early part of a room's response: image sources, walls, air, patterns and edges."""

from unittest import mock

import numpy as np
import pytest
from scipy.interpolate import RegularGridInterpolator
from scipy.spatial.transform import Rotation
from sound_rooms import MICROPHONE, OCTAVES, SIZE, SOURCE, box, early, l_shape, sides_of

import raygrad as rg
from raygrad.acoustics import Air, Directivity, Room, Shoebox

RANDOM = np.random.default_rng(5)


@pytest.mark.parametrize(
    ("order", "count"), [(0, 1), (1, 7), (2, 25), (3, 63), (5, 231), (10, 1561)]
)
def test_a_box_has_its_lattice_of_images(order, count):
    cells = early(Shoebox(SIZE), max_order=order, duration=0.01).paths.cell
    assert len(np.unique(cells, axis=0)) == len(cells) == count
    assert (np.diff(abs(cells).sum(1)) >= 0).all()
    assert abs(cells).sum(1).max() == order
    assert len(early(box(), max_order=order, duration=0.01).paths.delay) == count


@pytest.mark.parametrize("room", [Shoebox(SIZE), Room(box(dtype=np.float32))])
def test_direct_sound_and_floor_have_their_closed_forms(room):
    paths = early(room, (2, 3, 1.5), (4, 1, 1.2), max_order=1).paths
    first = paths.delay.argsort()[:2]
    assert paths.delay[first] == pytest.approx([8.29240e-3, 11.40013e-3], abs=1e-8)
    assert paths.amplitude[first, 0] == pytest.approx([0.0279779, 0.0182025], abs=1e-7)


def test_the_lattice_and_the_search_agree_on_every_value():
    walls = {name: RANDOM.uniform(0.05, 0.6, (6, 7)) for name in ("absorption", "scattering")}
    walls |= {"impedance": RANDOM.uniform(0.5, 9, (6, 7)), "air": Air(28, 20)}
    mesh, ends = box(), RANDOM.uniform(0.1, 0.9, (2, 2, 3)) * SIZE
    pattern = Directivity([0.3, 0.6], RANDOM.uniform(-3, 3, (2, 3)))
    settings = {"source_pattern": pattern, "microphone_pattern": pattern, "duration": 0.1}
    lattice = early(Shoebox(SIZE, **walls), *ends, **settings)
    searched = early(Room(mesh, **walls, material_id=sides_of(mesh)), *ends, **settings)
    order = np.lexsort((lattice.paths.delay, lattice.paths.microphone, lattice.paths.source))
    for name in ("source", "microphone", "delay", "amplitude", "departure", "arrival"):
        expected = getattr(lattice.paths, name)[order]
        np.testing.assert_allclose(getattr(searched.paths, name), expected, atol=1e-13)
    np.testing.assert_allclose(searched.rir, lattice.rir, atol=1e-12)


def test_a_curved_room_is_searched_with_rays_unless_told_otherwise():
    ball = rg.shapes.icosphere(3)
    dome = Room(rg.Mesh(ball.vertices * np.float32([9, 8, 7]), ball.faces))
    options = {"max_order": 2, "duration": 0.01}
    with mock.patch.object(rg.acoustics.rooms, "_SEARCH_RAYS", 2000):
        default = early(dome, **options).paths.delay
        every = early(dome, exhaustive=True, **options).paths.delay
    np.testing.assert_array_equal(default, early(dome, samples=2000, **options).paths.delay)
    assert set(default) < set(every)
    with pytest.raises(ValueError, match="takes no samples"):
        early(dome, exhaustive=True, samples=2000)


def test_an_impedance_reflects_by_the_angle_and_air_by_the_length():
    air, z = Air(20, 50), np.linspace(0.5, 8, 7)
    assert air.loss([1e3, 4e3, 8e3]) * 1e3 == pytest.approx([4.66, 29.67, 105.29], abs=0.006)
    ground = Room(rg.shapes.quad(99, dtype="f8"), 0.19, 0.36, impedance=z, air=air)
    paths = early(ground, (0, 0, 1), (4, 0, 2)).paths
    expected = 0.9 * 0.8 * (0.6 * z - 1) / (0.6 * z + 1) * 10 ** (-air.loss() / 4) / (20 * np.pi)
    np.testing.assert_allclose(paths.amplitude[1], expected)
    assert paths.delay[1] == pytest.approx(5 / (331.3 * np.sqrt(293.15 / 273.15)))


def test_jitter_moves_all_images_but_the_source_within_its_bound():
    def images(**settings):
        paths = early(Shoebox(SIZE), max_order=6, duration=0.01, **settings).paths
        return paths.arrival * paths.delay[:, None] * 343

    moves = images(jitter=0.08, seed=1) - images()
    assert abs(moves[0]).max() == 0
    assert 0.079 < abs(moves).max() <= 0.08
    assert moves.std() == pytest.approx(0.08 / np.sqrt(3), rel=0.05)
    assert abs(images(jitter=0.08, seed=2) - images(jitter=0.08, seed=1)).max() > 0.1


def test_patterns_are_their_formula_times_their_table():
    table, angles = RANDOM.uniform(0, 1, (5, 8, 7)), RANDOM.uniform(-3, 3, 3)
    plain = early(Shoebox(SIZE)).paths
    pattern = Directivity("hypercardioid", angles, table)
    x, y, z = Rotation.from_euler("ZYX", angles).inv().apply(plain.arrival).T
    grid = (np.linspace(0, np.pi, 5), np.linspace(0, 2 * np.pi, 9))
    lookup = RegularGridInterpolator(grid, np.concatenate([table, table[:, :1]], 1))
    gains = lookup((np.arccos(z), np.arctan2(y, x) % (2 * np.pi))) * (0.25 + 0.75 * x[:, None])
    shaped = early(Shoebox(SIZE), microphone_pattern=pattern).paths
    np.testing.assert_allclose(shaped.amplitude, plain.amplitude * gains, atol=1e-15)
    flat = early(Shoebox(SIZE), source_pattern=Directivity(table=np.full((2, 1), 0.5))).paths
    np.testing.assert_allclose(flat.amplitude, plain.amplitude / 2)


def _around_the_corner(azimuth, room):
    """The sum of the first-order paths' fields in each band. The corner is at (3.5, 3)."""
    microphone = (3.5 + 2 * np.cos(azimuth), 3 + 2 * np.sin(azimuth), 1.1)
    paths = early(room, (5.5, 1.0, 1.6), microphone, max_order=1, diffraction=True).paths
    waves = (paths.amplitude + 1j * paths.quadrature) * np.exp(
        -2j * np.pi * np.outer(paths.delay, rg.acoustics.BANDS)
    )
    return paths, waves[~np.any(paths.interactions == rg.Interaction.REFLECTION, 1)].sum(0)


def test_a_rigid_corner_has_the_hard_coefficient():
    paths, _ = _around_the_corner(1.9, Room(l_shape(), 0))
    (bent,) = np.flatnonzero(paths.interactions[:, 0] == rg.Interaction.DIFFRACTION)
    length = np.hypot(np.sqrt(8) + 2, 0.5)
    sine, near, far = (np.sqrt(8) + 2) / length, *np.array([np.sqrt(8), 2]) / (np.sqrt(8) + 2)
    light = np.array(rg.acoustics.BANDS) * 299792458 / 343
    hard = rg.wave.wedge_coefficient(
        1.5 * np.pi,
        np.pi / 4,
        2 * np.pi - 1.9,
        near * far * length * sine**2,
        light,
        np.arcsin(sine),
    ).hard
    expected = hard / (4 * np.pi * near * length) * np.sqrt(near / (far * length))
    np.testing.assert_allclose(paths.amplitude[bent] + 1j * paths.quadrature[bent], expected, 1e-9)


def test_the_field_is_continuous_where_the_direct_sound_ends():
    room = Room(l_shape(), OCTAVES)
    shadow, on, lit = (_around_the_corner(0.75 * np.pi + e, room) for e in (-1e-5, 0, 1e-5))
    assert shadow[0].interactions[:, 0].all()
    assert not lit[0].interactions[:, 0].all()
    np.testing.assert_allclose(shadow[1], lit[1], 2e-3)
    np.testing.assert_allclose(on[1], lit[1], 2e-3)


def test_each_face_of_a_corner_makes_up_for_its_own_reflection():
    mesh = l_shape()
    room = Room(mesh, RANDOM.uniform(0.1, 0.9, (len(mesh.faces), 1)))
    room.absorption[8::2] = room.absorption[9::2]  # a wall's two triangles
    fields = []
    for shift in (-1e-5, 1e-5):  # the reflection at (3.5, 3) goes on to (2.5, 2)
        paths = early(
            room, (5.5, 1, 1.6), (2.5 + shift, 2, 1.1), max_order=1, diffraction=True
        ).paths
        turns = np.exp(-2j * np.pi * np.outer(paths.delay, rg.acoustics.BANDS))
        fields.append(
            (len(paths.delay), ((paths.amplitude + 1j * paths.quadrature) * turns).sum(0))
        )
    assert fields[1][0] == fields[0][0] + 1
    np.testing.assert_allclose(fields[0][1], fields[1][1], atol=3e-4)  # of a step of 0.01


def test_swapping_the_ends_changes_nothing():
    room, ends = Room(l_shape(), OCTAVES, impedance=6.0), ((6.1, 1.2, 1.4), (1.1, 5.2, 1.9))
    there, back = (early(room, *e, diffraction=True, duration=0.1).rir for e in (ends, ends[::-1]))
    assert abs(there).max() > 1e-3
    np.testing.assert_allclose(there, back, atol=1e-10)


@pytest.mark.parametrize("is_box", [True, False])
def test_gradients_of_a_response_match_differences(is_box):
    mesh, weights = l_shape(), RANDOM.normal(size=(1, 1, 800))

    def respond(shape, source, microphone, absorption, scattering, impedance, orientation):
        walls = {"absorption": absorption, "scattering": scattering, "impedance": impedance}
        room = Shoebox(shape, **walls) if is_box else Room(mesh.with_vertices(shape), **walls)
        settings = {"microphone_pattern": Directivity("cardioid", orientation), "max_order": 2}
        return early(room, source, microphone, duration=0.05, diffraction=True, **settings).rir

    shape = np.array(SIZE) if is_box else mesh.vertices
    inputs = [shape, *map(np.array, (SOURCE, MICROPHONE, OCTAVES, 0.2, 5.0, (1, 0.3, 0.1)))]
    gradients = rg.vjp(respond, *inputs)[1](weights)
    for k, gradient in enumerate(gradients.values()):
        step = 1e-7 * RANDOM.normal(size=inputs[k].shape)
        if k == 0 and not is_box:  # walls stay flat
            step = 1e-7 * shape @ RANDOM.normal(size=(3, 3))
        ahead, behind = (
            respond(*inputs[:k], inputs[k] + s, *inputs[k + 1 :]) for s in (step, -step)
        )
        assert np.sum(gradient * step) == pytest.approx(
            np.sum((ahead - behind) * weights) / 2, 1e-5
        )


def test_a_room_at_map_coordinates_sounds_as_at_the_origin():
    far = np.array([691e3, 5335e3, 500])
    moved = early(box(corner=far), SOURCE + far, MICROPHONE + far, duration=0.1).rir
    np.testing.assert_allclose(moved, early(box(), duration=0.1).rir, atol=1e-8)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: early(Shoebox(SIZE, 1.2)), r"absorption\[0,0\] is 1.2"),
        (lambda: early(Room(box(), 0.1, np.nan)), "scattering"),
        (lambda: early(Room(box(), impedance=-1)), "impedance"),
        (lambda: early(Shoebox(SIZE, [0.1] * 6)), r"\[materials, 1\]"),
        (lambda: early(Room(box(), np.zeros((3, 7)))), "material_id"),
        (lambda: early(Room(box(), material_id=[1] * 12)), "out of range"),
        (lambda: early(Shoebox((6, 0, 3))), r"size\[1\]"),
        (lambda: early(Shoebox(SIZE), (1, 5, 1)), "sources.* in the room"),
        (lambda: early(box(), SOURCE, (1, np.nan, 1)), "microphones must be finite"),
        (lambda: early(box(), (1, 2)), "sources must have shape"),
        (lambda: early(box(), max_order=33), "max_order"),
        (lambda: early(Shoebox(SIZE), max_order=500), "lower max_order"),
        (lambda: early(box(), duration=1e9), "duration"),
        (lambda: early(box(), SOURCE, MICROPHONE, 0), "sample_rate"),
        (lambda: early(box(), jitter=0.1), "Shoebox"),
        (lambda: early(box(), source_pattern=Directivity("shotgun")), "cardioid"),
        (lambda: early(box(), source_pattern=Directivity(table=np.ones((1, 4)))), "2 zeniths"),
        (lambda: Air(293.15), "celsius"),
    ],
)
def test_bad_input_is_named(call, words):
    with pytest.raises(ValueError, match=words):
        call()
