import numpy as np
import pytest
from scipy.spatial import KDTree
from sound_rooms import L_CORNERS, L_HEIGHT, SIZE, SOURCE, box, early, l_shape

from raygrad.acoustics import Room, Shoebox, impulse_response, measure

pra = pytest.importorskip("pyroomacoustics")

MICROPHONES = np.array([[4.13, 1.21, 1.17], [5.71, 2.43, 0.83], [0.47, 3.61, 2.29]])


def _solved(peer, microphones):
    peer.add_source(SOURCE)
    peer.add_microphone_array(microphones.T)
    peer.compute_rir()
    return peer


def _check_images(room, peer, microphones, order):
    paths, theirs = early(room, SOURCE, microphones, max_order=order).paths, peer.sources[0]
    for k, microphone in enumerate(microphones):
        own, seen = paths.microphone == k, peer.visibility[0][k].astype(bool)
        length = paths.delay[own] * 343
        tree = KDTree(microphone + paths.arrival[own] * length[:, None])
        distance, match = tree.query(theirs.images.T[seen])
        assert distance.max() < 1e-4
        assert sorted(match) == list(range(own.sum()))
        damping = paths.amplitude[own, 0] * 4 * np.pi * length
        np.testing.assert_allclose(damping[match], theirs.damping[0, seen], 1e-5)


def test_a_shoebox_has_the_same_images():
    names = ("west", "east", "south", "north", "floor", "ceiling")
    absorption = np.linspace(0.1, 0.6, 6)
    materials = pra.make_materials(**dict(zip(names, absorption.tolist(), strict=True)))
    peer = _solved(pra.ShoeBox(SIZE, 16000, materials=materials, max_order=12), MICROPHONES)
    _check_images(Shoebox(SIZE, absorption[:, None]), peer, MICROPHONES, 12)
    peer = _solved(pra.ShoeBox(SIZE, 16000, materials=pra.Material(0.2), max_order=6), MICROPHONES)
    _check_images(Room(box()), peer, MICROPHONES, 6)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_an_l_shaped_room_has_the_same_images(dtype):
    microphones, material = np.vstack([MICROPHONES, [2.93, 5.57, 1.39]]), pra.Material(0.3)
    peer = pra.Room.from_corners(L_CORNERS.T, fs=16000, materials=material, max_order=5)
    peer.extrude(L_HEIGHT, materials=material)
    _check_images(Room(l_shape(dtype), 0.3), _solved(peer, microphones), microphones, 5)


def test_the_response_is_theirs_without_its_hidden_delay():
    was_on = pra.constants.get("rir_hpf_enable")
    pra.constants.set("rir_hpf_enable", False)
    try:
        peer = pra.ShoeBox(SIZE, 16000, materials=pra.Material(0.3), max_order=40)
        theirs = _solved(peer, MICROPHONES[:1]).rir[0][0][40:] / (4 * np.pi)
    finally:
        pra.constants.set("rir_hpf_enable", was_on)
    room = Shoebox(SIZE, 0.3)
    ours = early(room, SOURCE, MICROPHONES[0], max_order=40, duration=len(theirs) / 16000)
    assert np.linalg.norm(ours.rir[0, 0] - theirs) < 0.01 * np.linalg.norm(theirs)
    hybrid = impulse_response(room, SOURCE, MICROPHONES[0], rays=50_000)
    assert hybrid.measure().t20[0, 0] == pytest.approx(measure(theirs, 16000).t20, 0.06)
