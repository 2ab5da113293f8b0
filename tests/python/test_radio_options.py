"""Radio links between single antennas, through solids and off rough walls."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.transform import Rotation
from test_radio_paths import FREQUENCY, C, paths

import raygrad as rg
from raygrad.radio import AntennaArray, Material, PlanarArray, Receiver, Scene, Transmitter


def box(size, at=(0, 0, 0)):
    mesh = rg.shapes.box(size, dtype=np.float64)
    return mesh.with_vertices(mesh.vertices + np.array(at))


def scene_of(material, **meshes):
    scene = Scene(dtype=np.float64)
    for name, mesh in meshes.items():
        scene.add(name, mesh, material)
    return scene


def test_each_pair_of_antennas_is_a_link_of_its_own():
    scene, turn = scene_of("brick", room=box((6, 4, 3))), (0.3, 0.2, -0.5)
    panel = PlanarArray(1, 2, 0.5, 4, pattern="tr38901", polarization="cross")
    tx = [Transmitter([-1, 1, 0.2], array=panel, orientation=turn), Transmitter([0, -1, 1])]
    rx = Receiver([[2, 0.3, -1], [9, 0, 0]], array=PlanarArray(3, 1, 2), velocity=[1, 2, 0])
    found = paths(scene, tx, rx, synthetic_array=False, transmission=False)
    view, (a, tau) = found.padded(), found.cir(time_steps=2)
    assert view.a.shape == view.tau.shape == view.valid.shape == tau.shape == (2, 3, 2, 4, 25)
    assert view.vertices.shape == (2, *view.a.shape, 3)
    assert view.objects.shape == (2, *view.a.shape)
    assert not view.valid[1].any()
    assert not view.valid[:, :, 1, 1:].any()

    arms = Rotation.from_euler("ZYX", turn).apply(panel.positions) * C / FREQUENCY
    slanted = AntennaArray(pattern="tr38901", polarization=np.pi / 4)
    element = Transmitter(tx[0].position + arms[1], array=slanted, orientation=turn)
    lowest = Receiver([2, 0.3, -1 - 2 * C / FREQUENCY], velocity=[1, 2, 0])
    alone = paths(scene, element, lowest, transmission=False)
    for name in "tau", "doppler":
        assert_allclose(getattr(view, name)[0, 2, 0, 3], getattr(alone, name))
    assert_allclose(view.a[0, 2, 0, 3], alone.a[:, 0, 0])
    assert np.sum((found.tx_antenna == 3) & (found.rx_antenna == 2)) == 25

    assert_allclose(tau[0, :, 0], view.tau[0, :, 0] - view.tau[0, :, 0].min(), atol=1e-22)
    assert_allclose(found.cfr([0.0], time_steps=2)[..., 0], a.sum(axis=4), atol=1e-15)
    backward = found.cir(time_steps=2, reverse_direction=True).a
    assert_array_equal(backward, a.transpose(2, 3, 0, 1, 4, 5))
    assert_allclose(np.mean(abs(found.cfr([0, 1e7], normalize=True)[0, :, 0]) ** 2), 1)
    assert_array_equal(found.evaluate().a, found.a)
    with pytest.raises(ValueError, match="5 antennas of 2 transmitters"):
        found.evaluate([tx[1], tx[1]])


def test_far_from_rough_walls_elements_are_their_synthetic_array():
    scene = scene_of(Material("brick", scattering_coefficient=0.8), hall=box(2000))
    ends = Transmitter([100, 30, 0], array=PlanarArray(2, 2)), [-200, 90, 50]
    options = {"diffuse": True, "diffuse_samples": 20, "line_of_sight": False, "reflection": False}
    whole, apart = (
        paths(scene, *ends, synthetic_array=choice, **options).cfr([0.0], normalize_delays=False)
        for choice in (True, False)
    )
    assert_allclose(apart, whole, atol=2e-3 * abs(whole).max())
    assert abs(whole).min() > 0


def test_a_solid_is_one_slab_of_its_own_thickness():
    ends = Transmitter([-4, -3, 1], array=AntennaArray(polarization="VH")), [5, 2, -1]
    thin = Material("concrete", thickness=np.inf)
    scene = scene_of(thin, a=box((0.3, 20, 20)), b=box((0.2, 20, 20), (0.25, 0, 0)))
    found = rg.radio.paths(scene, *ends, max_depth=6, solids=True, exhaustive=True)
    assert found.interactions[0].tolist() == [4, 16, 4, 16, 0, 0]
    assert len(found) == 1  # the slabs hold their inner reflections
    assert_allclose(found.vertices[0, :4, 0], [-0.15, 0.15, 0.15, 0.35])

    sheets = Scene(dtype=np.float64)
    for x, thickness in (0, 0.3), (1, 0.2):
        face = rg.Mesh(np.float64([[x, -50, -50], [x, 50, -50], [x, 0, 50]]), [[0, 1, 2]])
        sheets.add(str(x), face, Material("concrete", thickness=thickness))
    assert_allclose(found.a[0], paths(sheets, *ends, solids=True).a[0], rtol=1e-9)
    assert not len(paths(scene, ends[0], [0, 0, 0], solids="a"))
    with pytest.raises(ValueError, match="'0' is not closed"):
        paths(sheets, *ends, solids=["0"])


def test_the_rim_of_a_screen_diffracts_into_its_shadow_on_request():
    corners = np.float64([[0, -9, 0], [0, 9, 0], [0, 0, -900]])
    scene, heights = scene_of("metal", screen=rg.Mesh(corners, [[0, 1, 2]])), [-3, 0.9, 1.1, 5]
    ends = [-5, 0, -1], [[5, 0, z] for z in heights] + [[-4, 0, -2]]

    def over_the_top(**options):
        found = paths(scene, *ends, diffraction=True, reflection=False, **options)
        return found.rx[(found.interactions[:, 0] == 8) & (found.vertices[:, 0, 2] == 0)].tolist()

    assert over_the_top() == []
    assert over_the_top(edge_diffraction=True) == [0, 1, 2, 3, 4]
    assert over_the_top(edge_diffraction=True, diffraction_lit_region=False) == [0, 1]
    with pytest.raises(ValueError, match="needs diffraction=True"):
        paths(scene, *ends, edge_diffraction=True)


VALUES = {
    "position": ([-3.0, -2, 1], 1e-7),
    "orientation": ([0.3, 0.2, 0.1], 1e-7),
    "elements": ([[0.0, 0.1, 0.3], [0.1, -0.4, 0]], 1e-6),
    "slant": ([0.4], 1e-6),
    "frequency": (2e9, 10.0),
    "permittivity": (3.0, 1e-6),
    "thickness": (0.2, 1e-7),
    "scattering": (0.4, 1e-6),
    "crossed": (0.2, 1e-6),
    "forward": (0.7, 1e-6),
    "room": (box(10).vertices, 1e-8),
    "pillar": (box((0.3, 3, 4), (0.2, 0, 0)).vertices, 1e-8),
    "receiver": ([4.0, 1.2, 0.4], 1e-7),
    "turn": ([1.0, 0.5, 0.2], 1e-6),
}


def test_gradients_against_differences():
    torch = pytest.importorskip("torch")
    scene = scene_of(Material(conductivity=0.01, forward_exponent=3), room=box(10), pillar=box(1))

    def devices(v):
        scene.frequency, material = v["frequency"], scene.materials["room"]
        material.relative_permittivity, material.thickness = v["permittivity"], v["thickness"]
        material.scattering_coefficient, material.xpd_coefficient = v["scattering"], v["crossed"]
        material.forward_share = v["forward"]
        for name, item in scene.objects.items():
            item.mesh = item.mesh.with_vertices(v[name])
        array = AntennaArray(v["elements"], pattern="hw_dipole", polarization=v["slant"])
        tx = Transmitter(v["position"], array=array, orientation=v["orientation"])
        return tx, Receiver(
            v["receiver"], array=AntennaArray(pattern="dipole"), orientation=v["turn"]
        )

    values = {name: np.array(value) for name, (value, _) in VALUES.items()}
    options = {"diffuse": True, "diffuse_samples": 8, "solids": ["pillar"], "exhaustive": True}
    found = rg.radio.paths(scene, *devices(values), synthetic_array=False, **options)
    assert {2, 16} <= set(found.interactions.ravel())

    def loss_of(v):
        response = 1e3 * found.evaluate(*devices(v)).cfr([0, 3e6])
        return response.real.sum() + (response.imag**2).sum()

    tensors = {name: torch.tensor(v, requires_grad=True) for name, v in values.items()}
    loss_of(tensors).backward()
    for name, tensor in tensors.items():
        step = np.random.default_rng(1).normal(size=values[name].shape) * VALUES[name][1]
        ahead, behind = (loss_of(values | {name: values[name] + s}) for s in (step, -step))
        assert ahead != behind
        assert_allclose(
            (tensor.grad.numpy() * step).sum(), (ahead - behind) / 2, rtol=1e-4, err_msg=name
        )


def test_the_first_delay_is_found_among_values_that_jax_follows():
    jax = pytest.importorskip("jax")

    def lag(place):
        tx = Transmitter(place, array=PlanarArray(2, 1, 1 / C * FREQUENCY))
        return paths(Scene(), tx, [4, 0, 2.5], synthetic_array=False).cir().tau.sum() * C

    slope = jax.grad(lag)(jax.numpy.zeros(3, "float32"))
    assert_allclose(slope, np.array([4, 0, 2]) / 20**0.5 - [0.8, 0, 0.6], atol=1e-5)
