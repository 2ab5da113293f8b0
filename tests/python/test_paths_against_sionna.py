"""We find every path that Sionna RT does, with its delay and its amplitudes."""

import numpy as np
import pytest
from sionna_paths import SharedScene, partners, street_receivers

pytest.importorskip("sionna.rt")

SMALL = (
    *("simple_reflector", "double_reflector", "triple_reflector", "floor_wall", "simple_wedge"),
    *("box", "box_one_screen", "box_two_screens"),
    *("simple_street_canyon", "simple_street_canyon_with_cars"),
)


def check(theirs, ours):
    rows = partners(theirs, ours)
    assert len(rows)
    assert (rows >= 0).all()
    np.testing.assert_allclose(ours.tau[rows], theirs.tau, rtol=1e-5)
    error = np.linalg.norm(ours.transfer[rows] - theirs.transfer, axis=(1, 2))
    size = np.linalg.norm(theirs.transfer, axis=(1, 2))
    assert (20 * np.log10(1 + error / size)).max() < 0.05  # phases and polarization included


@pytest.mark.parametrize("name", SMALL)
def test_small_scenes(name):
    shared = SharedScene(name)
    vertices = shared.scene.global_geometry().vertices
    low, high = vertices.min(axis=0), vertices.max(axis=0)
    margin = np.maximum(1 - (high - low), 0)
    points = np.random.default_rng(0).uniform(low - margin, high + margin, (7, 3))
    shared.place(points[0], points[1:])
    check(shared.theirs(samples_per_src=100_000), shared.ours(samples=100_000))


def test_the_wedge_has_the_same_diffracted_paths():
    """Amplitudes differ, as docs/paths.md explains; ours are tested against the closed form."""
    shared, angles = SharedScene("simple_wedge"), np.radians([30, 60, 100, 150, 200, 230, 260])
    shared.place([7, 7, 1], [[10 * np.cos(a), 10 * np.sin(a), 3] for a in angles])
    theirs = shared.theirs(diffraction=True, refraction=False, samples_per_src=100_000)
    ours = shared.ours(diffraction=True, transmission=False, samples=100_000)
    assert partners(theirs, ours).tolist() == list(range(len(ours.tau)))
    assert (ours.interactions == 8).sum() == len(angles)
    np.testing.assert_allclose(ours.tau, theirs.tau, rtol=1e-5)


def test_munich():
    shared = SharedScene("munich")
    shared.place([8.5, 21, 27], [[45, 90, 1.5], *street_receivers(shared.scene, 15)])
    check(shared.theirs(), shared.ours())
