"""We find every path that Sionna RT does, with its delay and its amplitudes."""

import numpy as np
import pytest
from path_scenes import C, F, corner_terms, listed
from sionna_paths import SharedScene, partners, street_receivers

import raygrad as rg

rt = pytest.importorskip("sionna.rt")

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
    shared, angles = SharedScene("simple_wedge"), np.radians([30, 60, 100, 150, 200, 230, 260])
    shared.place([7, 7, 1], [[10 * np.cos(a), 10 * np.sin(a), 3] for a in angles])
    theirs = shared.theirs(diffraction=True, refraction=False, samples_per_src=100_000)
    ours = shared.ours(diffraction=True, transmission=False, samples=100_000)
    assert partners(theirs, ours).tolist() == list(range(len(ours.tau)))
    assert (ours.interactions == 8).sum() == len(angles)
    np.testing.assert_allclose(ours.tau, theirs.tau, rtol=1e-5)


def around_the_wedge(degrees):
    shared, angles = SharedScene("simple_wedge"), np.radians([45, *degrees])
    points = 10 * np.column_stack([np.cos(angles), np.sin(angles), 0 * angles])
    shared.place(points[0], points[1:])
    theirs = shared.theirs(diffraction=True, refraction=False, samples_per_src=100_000)
    return shared, theirs, shared.ours(diffraction=True, transmission=False, samples=100_000)


def test_sionna_weighs_the_same_four_terms_differently():
    """With the lit face's r, its weights are (r, 1, -1, -r), and the theory's are (1, 1, r', r)."""
    degrees = np.array([10, 30, 60, 100, 134, 136, 150, 200, 224, 226, 260])
    shared, theirs, ours = around_the_wedge(degrees)
    wall = shared.materials
    lit = rg.wave.fresnel(0.5**0.5, F, wall.eps_r, wall.sigma, thickness=wall.thickness)
    terms = corner_terms(degrees, 45) / (4 * np.pi * F / C * 10 * np.sqrt(20))
    found, own = (paths.transfer[paths.interactions[:, 0] == 8] for paths in (theirs, ours))
    for k, (sign, r) in enumerate([(1, lit.r_te.item()), (-1, lit.r_tm.item())]):
        np.testing.assert_allclose(found[:, k, k], sign * np.dot([r, 1, -1, -r], terms), rtol=2e-3)
    # Beside the shadow boundary the second term leads, and there the two agree.
    gaps = 20 * np.log10(abs(found[8:10, [0, 1], [0, 1]] / own[8:10, [0, 1], [0, 1]]))
    assert abs(gaps).max() < 0.5


def test_our_field_is_continuous_where_the_reflection_ends_and_sionnas_is_not():
    _, *both = around_the_wedge([134.99, 135.01])
    lost = both[1].transfer[both[1].interactions[:, 0] == 1][0]
    for paths, expected in zip(both, (2, 0), strict=True):
        turned = paths.interactions[:, 0] > 0  # these have one length, and so one phase
        lit, dark = (paths.transfer[turned & (paths.rx == rx)].sum(axis=0) for rx in (0, 1))
        np.testing.assert_allclose(np.diagonal(lit - dark) / np.diagonal(lost), expected, atol=0.03)


def walls_through(corners, point):
    """How many ways the faces that hold a point are facing."""
    near = corners[((corners.min(1) - 2e-3 < point) & (corners.max(1) + 2e-3 > point)).all(1)]
    normals = np.cross(near[:, 1] - near[:, 0], near[:, 2] - near[:, 0])
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    normals = normals[abs(np.sum(normals * (point - near[:, 0]), 1)) < 2e-3]
    return int(np.sum(~np.tril(normals @ normals.T > 1 - 1e-6, -1).any(1)))


def test_in_munich_we_lack_only_the_diffractions_where_houses_touch():
    """Sionna takes each house's corner for a wedge, also where it lies within a row of fronts."""
    shared = SharedScene("munich")
    shared.place([8.5, 21, 27], [45, 90, 1.5])
    theirs, mesh = shared.theirs(diffraction=True), shared.scene.global_geometry()
    is_found = partners(theirs, shared.ours(diffraction=True, samples=8_000_000)) >= 0
    bends = (theirs.interactions == 8).any(axis=1)
    assert is_found[~bends].all()
    corners = mesh.vertices[mesh.faces].astype(float)
    walls = np.array([walls_through(corners, p) for p in theirs.vertices[theirs.interactions == 8]])
    assert (walls[~is_found[bends]] > 2).all()
    assert np.sum(walls == 2) > 50


@pytest.mark.parametrize("lobe", [(1, 0, 0), (1, 6, 0), (0.4, 5, 3)])
def test_a_rough_reflector_scatters_the_same_power(lobe):
    shared, share, (forward, backward) = SharedScene("simple_reflector"), lobe[0], lobe[1:]
    material = next(iter(shared.peer.objects.values())).radio_material
    material.scattering_coefficient = 0.7
    if forward:
        material.scattering_pattern = rt.BackscatteringPattern(forward, max(backward, 1), share)
    shared.place([-1, 0.2, 1], [[1.5, -0.4, 0.8], [-0.7, 0, 2]])
    theirs = shared.theirs(max_depth=1, diffuse_reflection=True, samples_per_src=2_000_000)
    ours = shared.ours(max_depth=1, diffuse=[[0.7, 0, *lobe]], diffuse_samples=20_000)
    powers = [
        np.bincount(p.rx, np.sum(abs(p.transfer) ** 2, (1, 2)) * (p.interactions[:, 0] == 2))
        for p in (theirs, ours)
    ]
    np.testing.assert_allclose(*powers, rtol=0.01)


def test_each_pair_of_antennas_has_sionnas_paths_and_shapes():
    scene, array = rt.load_scene(rt.scene.box), {"pattern": "dipole", "polarization": "cross"}
    scene.tx_array = rt.PlanarArray(num_rows=2, num_cols=2, vertical_spacing=3.0, **array)
    scene.rx_array = rt.PlanarArray(num_rows=1, num_cols=2, **array)
    source, target, turn = [-3, 0.3, 2.2], [3.9, -1.1, 1.5], [0.5, 0.2, -0.3]
    scene.add(rt.Transmitter("tx", source, orientation=turn))
    scene.add(rt.Receiver("rx", target))
    theirs = rt.PathSolver()(scene, max_depth=1, synthetic_array=False, samples_per_src=10_000)
    tx = rg.radio.Transmitter(
        source, array=rg.radio.PlanarArray(2, 2, 3, **array), orientation=turn
    )
    rx = rg.radio.Receiver(target, array=rg.radio.PlanarArray(1, 2, **array))
    room = rg.radio.load_scene(rt.scene.box)
    ours = rg.radio.paths(room, tx, rx, max_depth=1, synthetic_array=False, exhaustive=True)
    view = ours.padded()
    for name in "tau", "theta_t", "doppler", "valid", "vertices", "interactions":
        assert getattr(view, name).shape == getattr(theirs, name).shape
    np.testing.assert_allclose(view.tau, np.sort(theirs.tau.numpy()), rtol=1e-5)
    expected = theirs.cfr([0.0, 1e7], out_type="numpy")
    np.testing.assert_allclose(ours.cfr([0.0, 1e7]), expected, atol=2e-3 * abs(expected).max())


def test_munich_in_utm_coordinates_has_the_paths_of_the_origin(tmp_path):
    near, shift = (
        rg.radio.load_scene(rt.scene.munich, dtype=np.float64),
        np.array([691e3, 5336e3, 520]),
    )
    ends = np.array([8.5, 21, 27]), street_receivers(near.geometry, 10_000).astype(float)
    here = rg.radio.paths(near, *ends)
    for name in near.objects:
        near.move(name, shift)
    near.save(tmp_path / "utm.xml")
    there = rg.radio.paths(
        rg.radio.load_scene(tmp_path / "utm.xml"), *(end + shift for end in ends)
    )
    assert len(here) > 10_000
    assert listed(there) == listed(here)
    np.testing.assert_allclose(there.tau, here.tau, rtol=1e-9)
    np.testing.assert_allclose(there.a, here.a, rtol=1e-4, atol=1e-12)


def test_munich():
    shared = SharedScene("munich")
    shared.place([8.5, 21, 27], [[45, 90, 1.5], *street_receivers(shared.scene, 15)])
    check(shared.theirs(), shared.ours())
