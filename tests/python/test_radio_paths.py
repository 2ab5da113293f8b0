"""Radio links: closed forms, channels written out in NumPy, differences, and Sionna RT."""

import numpy as np
import pytest
from numpy import pi
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.transform import Rotation

import raygrad as rg
from raygrad.radio import AntennaArray, Material, PlanarArray, Receiver, Scene, Transmitter

C, FREQUENCY = 299792458.0, 3.5e9


def paths(scene, transmitters, receivers, **options):
    return rg.radio.paths(scene, transmitters, receivers, max_depth=2, exhaustive=True, **options)


def decibels(a):
    return 20 * np.log10(abs(a))


def link(scene, source, target, polarization, **rx):
    array = AntennaArray(polarization=polarization)
    return paths(scene, Transmitter(source, array=array), Receiver(target, array=array, **rx))


def test_friis_and_doppler():
    found = link(Scene(), [0, 0, 0], [100, 0, 0], "VH", velocity=[-30, 0, 0])
    assert_allclose(found.a[0], np.diag([1, -1]) * 6.816207e-5, atol=2e-11)
    assert_allclose([found.tau[0], found.doppler[0]], [333.5641e-9, 350.242], rtol=2e-6)


@pytest.mark.parametrize(
    ("material", "vertical", "horizontal"),
    [
        (Material(conductivity=np.inf), -103.6907, -77.3628),
        (Material("concrete", thickness=np.inf), -79.5794, -77.8250),
    ],
)
def test_two_rays(material, vertical, horizontal):
    scene = Scene(dtype=np.float64)
    scene.add("ground", rg.shapes.quad(500), material)
    found = link(scene, [0, 0, 10], [100, 0, 1.5], "VH")
    assert_allclose(found.cir().tau[0, 0], [0, 0.995616e-9], rtol=1e-6)
    response = found.cfr([0.0])[0, :, 0, :, 0, 0]
    assert_allclose(decibels(response.diagonal()), [vertical, horizontal], atol=1e-4)


def test_the_oblique_wedge_link():
    scene, corner = Scene(dtype=np.float64), rg.shapes.box(100, dtype="f8")
    solid = corner.with_vertices(corner.vertices + np.array([50, -50, 0]))
    scene.add("corner", solid, Material("concrete", thickness=np.inf))
    both, (source, target) = (
        AntennaArray(polarization="VH"),
        10 * np.exp(1j * np.radians([45, 250])),
    )
    tx = Transmitter([source.real, source.imag, 0], array=both)
    found = paths(scene, tx, Receiver([target.real, target.imag, 5], array=both), diffraction=True)
    assert found.interactions[0].tolist() == [8, 0]
    assert_allclose(decibels(found.a[0]).flat[[0, 3, 2]], [-98.395, -94.879, -124.374], atol=1e-3)


def test_a_synthetic_array_is_the_far_limit_of_its_elements():
    scene, turn = Scene(dtype=np.float64), (0.3, 0.2, -0.5)
    scene.add("ground", rg.shapes.quad(1e5), "concrete")
    array, center, far = PlanarArray(2, 3), np.array([0, 0, 3e3]), [9e3, 4e3, 2e3]
    places = center + Rotation.from_euler("ZYX", turn).apply(array.positions) * C / FREQUENCY
    whole = paths(scene, Transmitter(center, array=array, orientation=turn), far)
    apart = paths(scene, Transmitter(places, orientation=turn), far)
    responses = [found.cfr([0.0], normalize_delays=False).ravel() for found in (whole, apart)]
    assert_allclose(*responses, rtol=1e-4)


@pytest.fixture(scope="module")
def street():
    """Devices that differ in everything, and a receiver that no path reaches."""
    scene = rg.radio.town(2, blocks=2, dtype=np.float64)
    scene.objects["building-1"].velocity = [1, 2, 0]
    sector = PlanarArray(1, 2, pattern="tr38901", polarization="cross")
    transmitters = [
        Transmitter([1, -30, 12], array=sector, orientation=[1.4, 0.1, 0]),
        Transmitter([-25, 2, 6], array=PlanarArray(pattern="dipole"), velocity=[9, 0, 0]),
    ]
    places = [[-3, 33, 1.5], [0, 0, -5], [20, 3, 2]]
    receivers = Receiver(places, array=PlanarArray(polarization="VH"), velocity=[0, 4, 0])
    return scene, transmitters, receivers, paths(scene, transmitters, receivers, transmission=False)


def test_each_device_has_its_own_antennas(street):
    scene, transmitters, receivers, found = street
    alone = paths(scene, transmitters[1], receivers, transmission=False)
    assert len(alone) > 3
    assert found.a.shape[1:] == (2, 4)
    assert_array_equal(found.a[found.tx == 1, :, :1], alone.a)
    assert not found.a[found.tx == 1, :, 1:].any()


def test_links_are_reciprocal(street):
    scene, (tx, _), rx, _ = street
    there = paths(scene, tx, Receiver(rx.position[0], array=rx.array))
    source = Transmitter(rx.position[0], array=rx.array)
    back = paths(scene, source, Receiver(tx.position, array=tx.array, orientation=tx.orientation))
    assert_allclose(back.a, there.a.swapaxes(1, 2), atol=1e-15)


def test_the_padded_view(street):
    scene, *_, found = street
    view = found.padded()
    assert view.a.shape[:4] == (3, 2, 2, 4)
    assert not view.valid[1].any()
    assert view.valid[..., -1].any()
    tx, rx, slot = np.nonzero(view.valid.swapaxes(0, 1))
    assert_array_equal([tx, rx], [found.tx, found.rx])
    assert_array_equal(view.a[rx, :, tx, :, slot], found.a)
    assert_array_equal(view.doppler[rx, tx, slot], found.doppler)
    assert_array_equal(view.vertices[:, rx, tx, slot], found.vertices.swapaxes(0, 1))
    assert_array_equal(view.interactions[:, rx, tx, slot], found.interactions.T)
    assert_array_equal(view.tau == -1, ~view.valid)
    assert_allclose(np.cos(view.theta_t[rx, tx, slot]), found.departure[:, 2])
    assert_allclose(view.phi_r[rx, tx, slot], np.arctan2(*found.arrival.T[1::-1]))
    met = view.interactions > 0
    faces = scene.geometry.face_offsets[view.objects] + view.primitives
    assert_array_equal(np.where(met, faces, view.objects)[:, rx, tx, slot], found.primitives.T)


@pytest.mark.parametrize("relative", [False, True])
@pytest.mark.parametrize("reverse", [False, True])
def test_channels_against_numpy(street, relative, reverse):
    found, view = street[3], street[3].padded()
    options = {"sampling_frequency": 700.0, "time_steps": 5, "normalize_delays": relative}
    options["reverse_direction"] = reverse
    tau = np.where(view.valid, view.tau - relative * view.tau[..., :1], -1)
    turns = view.doppler[..., None] * np.arange(5) / 700 - FREQUENCY * tau[..., None]
    a = view.a[..., None] * np.exp(2j * pi * turns)[:, None, :, None]
    if reverse:
        a, tau = a.transpose(2, 3, 0, 1, 4, 5), tau.swapaxes(0, 1)
    cir = found.cir(**options)
    assert_allclose(cir.a, a, atol=1e-15)
    assert_array_equal(cir.tau, tau)

    def normalized(h, energy):
        return h / np.sqrt(np.maximum(energy.mean((1, 3, 4), keepdims=True), 1e-300))[..., None]

    offsets = np.linspace(-2e7, 2e7, 19)
    cfr = np.einsum("rbxapt,rxpf->rbxatf", a, np.exp(-2j * pi * tau[..., None] * offsets))
    assert_allclose(found.cfr(offsets, **options), cfr, atol=1e-15)
    unit = normalized(cfr, np.mean(abs(cfr) ** 2, -1))
    assert_allclose(found.cfr(offsets, normalize=True, **options), unit, atol=1e-10)
    taps = np.einsum("rbxapt,rxpl->rbxatl", a, np.sinc(np.arange(-3, 30) - 1e8 * tau[..., None]))
    assert_allclose(found.taps(1e8, -3, 29, **options), taps, atol=1e-15)
    unit = normalized(taps, np.sum(abs(taps) ** 2, -1))
    assert_allclose(found.taps(1e8, -3, 29, normalize=True, **options), unit, atol=1e-10)


def test_without_paths_the_channel_is_zero():
    found = paths(Scene(), [0, 0, 0], [[1, 0, 0], [2, 0, 0]], line_of_sight=False)
    assert not len(found)
    assert found.cir().a.shape == (2, 1, 1, 1, 0, 1)
    assert found.padded().vertices.shape == (2, 2, 1, 0, 3)
    assert_array_equal(found.cfr([0, 1], normalize=True), np.zeros((2, 1, 1, 1, 1, 2)))
    assert paths(Scene(), [0, 0, 0], np.empty((0, 3))).taps(1e6, 0, 3).shape == (0, 1, 1, 1, 1, 4)


def test_evaluating_again_is_tracing_again():
    scene, rx = rg.radio.town(2, blocks=2), Receiver([-3, 33, 1.5])
    options = {"diffraction": True, "transmission": False}
    found = paths(scene, [1, -30, 12], rx, **options)
    scene.frequency, scene.materials["concrete"].conductivity = 5e9, 0.7
    rx.array, rx.position = PlanarArray(2, 2, pattern="dipole"), [-3, 33.0001, 1.5]
    assert_array_equal(
        found.evaluate().cfr([0, 1e6]), paths(scene, [1, -30, 12], rx, **options).cfr([0, 1e6])
    )
    with pytest.raises(ValueError, match="1 receivers, not 1 transmitters and 2"):
        found.evaluate(receivers=[rx, rx])
    scene.remove("building-1")
    with pytest.raises(ValueError, match="faces have changed"):
        found.evaluate()


#: Each with the size of a step in it.
VALUES = {
    "position": ([1.0, -3, 4], 1e-7),
    "orientation": ([0.4, 0.1, 0.2], 1e-6),
    "velocity": ([3.0, 1, 0], 1e-5),
    "conductivity": (0.2, 1e-6),
    "scattering": (0.3, 1e-6),
    "frequency": (2e9, 10.0),
    "elements": ([[0.0, 0.1, 0.3], [0.1, -0.4, 0]], 1e-6),
    "table": (np.random.default_rng(0).normal(size=(4, 5, 2, 2)) @ [1, 1j], 1e-6),
    "vertices": (rg.shapes.box(20, dtype="f8").vertices, 1e-7),
}


def responses(position, orientation, velocity, conductivity, scattering, frequency, **rest):
    scene = Scene(frequency, dtype=np.float64)
    walls = Material("brick", conductivity=conductivity, scattering_coefficient=scattering)
    scene.add("room", rg.shapes.box(20).with_vertices(rest["vertices"]), walls)
    array = AntennaArray(rest["elements"], pattern=rest["table"])
    moved = Transmitter(position, array=array, orientation=orientation, velocity=velocity)
    found = rg.radio.paths(
        scene, [Transmitter([5, 4, -3]), moved], [6.5, 1.2, 2.9], max_depth=1, exhaustive=True
    )
    times = {"sampling_frequency": 100.0, "time_steps": 2}
    cfr, taps = found.cfr([0, 3e6], normalize=True, **times), found.taps(1e8, -1, 2, **times)
    return [cfr, 1e3 * taps, 1e3 * found.cir(**times).a]


def loss_of(values):
    parts = [part.reshape(-1) for part in responses(**values)]
    return sum((part.real[1::2].sum() + (part.imag**2)[::3].sum()) for part in parts)


def test_gradients_against_differences():
    torch = pytest.importorskip("torch")
    values = {name: np.array(value) for name, (value, _) in VALUES.items()}
    tensors = {name: torch.tensor(v, requires_grad=True) for name, v in values.items()}
    loss_of(tensors).backward()
    for name, tensor in tensors.items():
        step = np.random.default_rng(1).normal(size=values[name].shape) * VALUES[name][1]
        step = step * (1 + 2j) if name == "table" else step
        ahead, behind = (loss_of(values | {name: values[name] + s}) for s in (step, -step))
        assert ahead != behind
        change = (tensor.grad.numpy().conj() * step).real.sum()
        assert_allclose(change, (ahead - behind) / 2, rtol=1e-4, err_msg=name)


def test_an_object_moves_by_a_tensor():
    torch = pytest.importorskip("torch")
    scene, transform = Scene(), torch.eye(4, requires_grad=True)
    scene.add("far", rg.shapes.quad(1), "wood").transform = np.eye(4) + 50 * np.eye(4, k=3)
    scene.add("lift", rg.shapes.quad(9), "metal", velocity=[0, 0, 15]).transform = transform
    found = paths(scene, [0.5, 0, 10], [0.5, 0, 4], line_of_sight=False)
    assert_allclose(found.doppler.detach(), [350.242], rtol=1e-5)
    (found.tau[0] * C).backward()
    assert_allclose(transform.grad[2, 3], -2, rtol=1e-5)


def test_gradients_in_jax():
    jax = pytest.importorskip("jax")

    def gain(orientation):
        tx = Transmitter([0, 0, 0], array=AntennaArray(pattern="dipole"), orientation=orientation)
        return abs(paths(Scene(), tx, [100, 0, 0]).a[0, 0, 0])

    slope = jax.grad(gain)(jax.numpy.array([0, 0.5, 0], "float32"))
    assert_allclose(slope, [0, -(1.5**0.5) * np.sin(0.5) * 6.816207e-5, 0], atol=1e-10)


def test_gradients_in_drjit():
    dr, llvm = pytest.importorskip("drjit"), pytest.importorskip("drjit.llvm.ad")
    target = llvm.TensorXf([100, 0, 0])
    dr.enable_grad(target)
    found = paths(Scene(), [0, 0, 0], target)
    assert found.a.shape == (1, 1, 1, 2)
    dr.backward(dr.sum(found.cfr([0.0]).array))
    assert_allclose(target.grad.numpy(), [-6.816207e-7, 0, 0], atol=1e-12)


def test_gradients_without_a_framework():
    def response(distance):
        return paths(Scene(), [0, 0, 0], distance).padded().a

    a, pullback = rg.vjp(response, np.array([100.0, 0, 0]))
    assert_allclose(pullback(np.ones_like(a))["distance"], [-6.816207e-7, 0, 0], atol=1e-12)


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: paths(Scene(), [0, 0], [1, 0, 0]), ValueError, "transmitter's position"),
        (lambda: paths(Scene(), [0, 0, 0], [np.inf, 0, 0]), ValueError, "receiver's position"),
        (lambda: paths(Scene(), Receiver([0, 0, 0]), [1, 0, 0]), TypeError, "be Transmitters"),
        (lambda: link(Scene(), [0, 0, 0], [1, 0, 0], "V", velocity=3), ValueError, "velocity"),
        (lambda: paths(Scene(), [0, 0, 0], [1, 0, 0]).taps(0, 0, 1), ValueError, "bandwidth"),
        (lambda: paths(Scene(), [0, 0, 0], [1, 0, 0]).cir(time_steps=0), ValueError, "time_steps"),
    ],
)
def test_bad_arguments(call, error, words):
    with pytest.raises(error, match=words):
        call()


@pytest.mark.parametrize(
    ("name", "source", "target", "polarization", "model"),
    [
        ("simple_street_canyon", [-33, 1.3, 12], [27, -2.1, 1.5], "cross", 2),
        ("box_two_screens", [-4, 0.3, 2.2], [3.9, -1.1, 1.5], "VH", 1),
        ("munich", [8.5, 21, 27], [45, 90, 1.5], "cross", 2),
    ],
)
def test_against_sionna(name, source, target, polarization, model):
    rt = pytest.importorskip("sionna.rt")
    file, moving = getattr(rt.scene, name), {"orientation": [0.5, 0.2, -0.3], "velocity": [5, 9, 0]}
    scene = rt.load_scene(file)
    both = {"polarization": polarization, "polarization_model": f"tr38901_{model}"}
    scene.tx_array = rt.PlanarArray(num_rows=2, num_cols=3, pattern="tr38901", **both)
    scene.rx_array = rt.PlanarArray(num_rows=2, num_cols=1, pattern="hw_dipole", **both)
    scene.add(rt.Transmitter("tx", source, **moving))
    scene.add(rt.Receiver("rx", target, orientation=[2.0, 0.4, 0.1]))
    theirs = rt.PathSolver()(scene, max_depth=3)

    both["polarization_model"] = model
    tx = Transmitter(source, array=PlanarArray(2, 3, pattern="tr38901", **both), **moving)
    array = PlanarArray(2, 1, pattern="hw_dipole", **both)
    rx = Receiver(target, array=array, orientation=[2.0, 0.4, 0.1])
    ours = rg.radio.paths(rg.radio.load_scene(file), tx, rx, thin_walls=True)
    view = ours.padded()

    a = theirs.a[0].numpy() + 1j * theirs.a[1].numpy()
    assert a.shape[:4] == view.a.shape[:4]
    assert a.shape[4] > 5
    assert theirs.vertices.shape[:3] == view.vertices.shape[:3]
    kept = np.flatnonzero(abs(a).max((0, 1, 2, 3)) > 1e-15)
    fields = ("tau", "theta_t", "phi_t", "theta_r", "phi_r", "doppler")
    expected = np.array([getattr(theirs, field).numpy()[0, 0] for field in fields])[:, kept]
    found = np.array([getattr(view, field)[0, 0] for field in fields])
    scale = np.array([1e-8, 1, 1, 1, 1, 100])[:, None, None]
    match = abs((found[:, None] - expected[..., None]) / scale).sum(0).argmin(1)
    assert_allclose(found[0, match], expected[0], rtol=1e-5)
    assert_allclose(found[1:5, match], expected[1:5], atol=2e-4)
    assert_allclose(found[5, match], expected[5], atol=0.02)
    error = np.linalg.norm((view.a[..., match] - a[..., kept])[0, :, 0], axis=(0, 1))
    assert (error < 0.0057 * np.linalg.norm(a[0, :, 0][..., kept], axis=(0, 1))).all()  # 0.05 dB
    if name == "simple_street_canyon":  # where both have the same paths
        times, offsets = {"sampling_frequency": 1e3, "normalize": True}, [-1e7, 0.0, 3e6]
        own, other = times | {"time_steps": 3}, times | {"num_time_steps": 3, "out_type": "numpy"}
        cfr = theirs.cfr(pytest.importorskip("mitsuba").Float(offsets), **other)
        assert_allclose(ours.cfr(offsets, **own), cfr, atol=0.01)
        assert_allclose(ours.taps(1e8, -3, 9, **own), theirs.taps(1e8, -3, 9, **other), atol=0.01)
