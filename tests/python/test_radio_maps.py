"""Radio maps against closed forms, the path solver and differences."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np
import pytest

import raygrad as rg
from raygrad.radio import Material, PlanarArray, Transmitter, radio_map

WAVELENGTH = 299792458 / 3.5e9
SOURCE = np.array([-3.0, 0.7, 4.0])
PATCH = {"center": (4, 0.3, 1.5), "size": (2, 4), "cell_size": 2}


def sheet(*corners):
    return rg.Mesh(np.array(corners, float), [[0, 1, 2], [0, 2, 3]])


def yard(offset=(0, 0, 0), **roughness):
    """A floor, a pane between the source and the patch, and a wall behind that."""
    scene = rg.radio.Scene()
    quads = {
        "concrete": [(-30, -30, 0), (30, -30, 0), (30, 30, 0), (-30, 30, 0)],
        "glass": [(0, -20, 0), (0, 20, 0), (0.5, 20, 20), (0.5, -20, 20)],
        "brick": [(8, -20, 0), (9, 20, 0), (9, 20, 20), (8, -20, 20)],
    }
    for name, corners in quads.items():
        material = Material(name, thickness=0.01 if name == "glass" else 0.2, **roughness)
        scene.add(name, sheet(*np.add(corners, offset)), material)
    return scene


def open_space(dtype):
    scene = rg.radio.Scene(dtype=dtype)
    scene.add("speck", sheet((0, 0, 99), (1, 0, 99), (1, 1, 99), (0, 1, 99)), "vacuum")
    return scene


def panel(position=SOURCE):
    array = PlanarArray(2, 2, pattern="tr38901", polarization="cross")
    return Transmitter(position, array=array, orientation=(0.2, 0.3, 0.4))


WEIGHTS = np.exp(0.3j * np.arange(8)) * np.linspace(0.5, 1, 8)


def solved_means(scene, tx, fine=8, **options):
    """The patch's two cells, from the path solver at many points of each."""
    options = PATCH | {"cell_size": 2 / fine, "samples": 3000} | options
    gain = radio_map(scene, tx, noise_free=True, **options).path_gain
    return gain.reshape(1, 2, fine, 1, fine).mean((2, 4))


def assert_within_errors(found, expected, slack=0.0):
    assert (found.standard_error < 0.05 * expected).all()
    assert (abs(found.path_gain - expected) < 4 * found.standard_error + slack * expected).all()


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_cell_in_free_space_has_the_mean_of_friis(dtype):
    options = {"center": (0, 0, 0), "size": 10, "max_depth": 0}
    empty = open_space(dtype)
    sampled = radio_map(empty, [0, 0, 10], samples=100_000, **options)
    assert sampled.path_gain.dtype == dtype
    assert sampled.decibels().item() == pytest.approx(-63.9641, abs=0.01)
    solved = radio_map(empty, [0, 0, 10], noise_free=True, samples=1, **options)
    assert solved.decibels().item() == pytest.approx(-63.3291, abs=1e-3)
    assert not solved.standard_error.any()


def test_the_coherent_map_has_the_two_rays_of_a_conducting_ground():
    scene = rg.radio.Scene(dtype=np.float64)
    scene.add("ground", rg.shapes.quad(400.0), Material(conductivity=np.inf))
    options = {"center": (100, 0, 1.5), "size": 1, "cell_size": 1, "samples": 1000}
    for polarization, expected in ("V", -103.6907), ("H", -77.3628):
        tx = Transmitter([0, 0, 10], array=rg.radio.AntennaArray(polarization=polarization))
        found = radio_map(scene, tx, noise_free=True, coherent=True, **options)
        assert found.decibels().item() == pytest.approx(expected, abs=1e-3)


def test_rays_give_the_mean_of_the_solved_paths():
    scene, options = yard(), {"precoding": WEIGHTS, "max_depth": 3}
    found = radio_map(scene, panel(), samples=2_000_000, **PATCH, **options)
    assert_within_errors(found, solved_means(scene, panel(), **options), 0.003)


@pytest.mark.parametrize("without", ["line_of_sight", "reflection", "transmission"])
def test_each_kind_of_path_can_be_left_out(without):
    scene, source, options = yard(), [2.0, 0.7, 4.0], {"max_depth": 2, without: False}
    scene.add(
        "awning",
        sheet((3, -9, 3), (9, -9, 3), (9, 0.3, 3), (3, 0.3, 3)),
        Material("glass", thickness=0.01),
    )
    found = radio_map(scene, source, samples=400_000, **PATCH, **options)
    assert_within_errors(found, solved_means(scene, source, **options), 0.03)
    assert found.path_gain.sum() < 0.97 * solved_means(scene, source, max_depth=2).sum()


def test_a_measured_pattern_is_that_of_the_path_solver():
    table = np.random.default_rng(0).normal(size=(5, 6, 2, 2)) @ [1, 1j]
    tx = Transmitter(SOURCE, array=PlanarArray(1, 2, pattern=table), orientation=(1, 0.2, -0.5))
    found = radio_map(yard(), tx, samples=2_000_000, max_depth=2, **PATCH)
    assert_within_errors(found, solved_means(yard(), tx, max_depth=2), 0.003)


LOBES = {
    "lambertian": {},
    "directive": {"forward_exponent": 4},
    "backscattering": {"forward_exponent": 3, "backward_exponent": 2, "forward_share": 0.4},
}


def lobe(kind, arriving, leaving):
    """Of a floor, normalized by quadrature."""
    if kind == "lambertian":
        return leaving[..., 2] / np.pi
    own = {"backward_exponent": 0, "forward_share": 1} | LOBES[kind]

    def height(out):
        forward = (1 + (arriving * [1, 1, -1] * out).sum(-1)) / 2
        backward = (1 - (arriving * out).sum(-1)) / 2
        share = own["forward_share"]
        return (
            share * forward ** own["forward_exponent"]
            + (1 - share) * backward ** own["backward_exponent"]
        )

    z, phi = (v.ravel() for v in np.meshgrid((np.arange(20) + 0.5) / 20, np.arange(12) * np.pi / 6))
    nodes = np.stack([np.sqrt(1 - z * z) * np.cos(phi), np.sqrt(1 - z * z) * np.sin(phi), z], -1)
    return height(leaving) / (2 * np.pi * height(nodes[:, None]).mean(0))


@pytest.mark.parametrize("kind", LOBES)
def test_scattered_power_is_the_integral_over_the_rough_floor(kind):
    scene, source, target = rg.radio.Scene(), np.array([-1, 0.5, 1.0]), np.array([1.5, 0, 3])
    rough = Material(conductivity=np.inf, scattering_coefficient=0.7, **LOBES[kind])
    scene.add("floor", rg.shapes.quad(4.0), rough)
    steps = (np.arange(30) + 0.5) * 4 / 30 - 2
    points = np.stack([*(v.ravel() for v in np.meshgrid(steps, steps)), np.zeros(900)], -1)
    expected = 0
    for corner in np.ndindex(2, 2):  # Gauss's points of the cell
        legs = points - source, target + np.append(np.subtract(corner, 0.5) / 3**0.5, 0) - points
        first, second = (np.linalg.norm(leg, axis=1) for leg in legs)
        arriving, leaving = legs[0] / first[:, None], legs[1] / second[:, None]
        density = -arriving[:, 2] * lobe(kind, arriving, leaving) / (first * second) ** 2
        expected += 0.49 * (WAVELENGTH / 4 / np.pi) ** 2 * density.mean() * 16 / 4
    options = {"center": target, "size": 1, "cell_size": 1, "samples": 1_000_000, "diffuse": True}
    found = radio_map(scene, source, line_of_sight=False, reflection=False, **options)
    assert_within_errors(found, expected, 0.005)


def test_a_lossless_rough_wall_sends_on_all_the_power():
    scene = rg.radio.Scene()
    rough = {"scattering_coefficient": 0.6, "xpd_coefficient": 0.3, **LOBES["backscattering"]}
    scene.add("pane", rg.shapes.quad(6.0), Material(relative_permittivity=9, **rough))
    ball = rg.shapes.icosphere(2, radius=300.0)
    found = radio_map(scene, [0, 0, 1], surface=ball, diffuse=True, samples=50_000)
    power = found.path_gain @ found.surface.areas() * 4 * np.pi / WAVELENGTH**2
    assert power.item() == pytest.approx(1, abs=0.015)  # the faces tilt by a few degrees


def house():
    scene = rg.radio.Scene()
    block = rg.shapes.box((2, 60, 20), dtype=np.float64)
    scene.add("house", block.with_vertices(np.add(block.vertices, [0.5, 0, -5])), "concrete")
    return scene


def test_diffraction_gives_the_mean_of_the_solved_paths():
    tx = panel([-3.0, 0.7, 9.0])
    options = {"precoding": WEIGHTS, "max_depth": 1, "diffraction": True, "transmission": False}
    found = radio_map(house(), tx, samples=2_000_000, **PATCH | {"center": (3, 0.3, -1)}, **options)
    assert_within_errors(found, solved_means(house(), tx, center=(3, 0.3, -1), **options), 0.02)


def test_a_turned_rectangle_and_its_triangles_give_one_map():
    scene, tx = yard(), panel()
    pose = {"center": (4, 0, 3), "size": (3, 2), "cell_size": 1, "orientation": (0.4, -0.9, 0.3)}
    options = {"samples": 60_000, "max_depth": 2}
    scene.add("post", rg.shapes.box((0.5, 0.5, 9)), "metal")
    scene.move("post", (2, 0, 0))
    plane = radio_map(scene, tx, diffraction=True, **pose, **options)
    axes = rg.animate.convert_rotation(np.array(pose["orientation"]), "ZYX", "matrix").T[:2]
    np.testing.assert_allclose(plane.cell_centers[0, 0], [4, 0, 3] - np.array([1, 0.5]) @ axes)
    square = np.array([(-1, -1), (1, -1), (1, 1), (-1, -1), (1, 1), (-1, 1)]) / 2 @ axes
    corners = (plane.cell_centers[..., None, :] + square).reshape(-1, 3)
    mesh = rg.Mesh(corners, np.arange(36).reshape(12, 3))
    faces = radio_map(scene, tx, diffraction=True, surface=mesh, **options)
    apart = abs(faces.path_gain.reshape(1, 2, 3, 2).mean(-1) - plane.path_gain)
    assert plane.path_gain.all()
    assert (apart < 3 * plane.standard_error).all()


def test_a_map_on_the_floor_counts_the_rays_that_arrive():
    scene = rg.radio.Scene()
    turn = rg.animate.convert_rotation(np.array([0.3, 0.5, 0.1]), "ZYX", "matrix")
    floor = rg.shapes.quad(10.0, dtype=np.float64)
    scene.add("floor", floor.with_vertices(floor.vertices @ turn.T + 7), "metal")
    pose = {"center": (7, 7, 7), "size": 8, "cell_size": 4, "orientation": (0.3, 0.5, 0.1)}
    on_it, free = (
        radio_map(s, 7 + 3 * turn[:, 2], samples=20_000, **pose).path_gain
        for s in (scene, open_space(np.float64))
    )
    np.testing.assert_allclose(on_it, free, rtol=1e-9)


def test_the_standard_error_is_the_spread_over_seeds():
    scene = yard(scattering_coefficient=0.5)
    options = {"size": 24, "cell_size": 2, "diffuse": True, "samples": 10_000}
    maps = [radio_map(scene, SOURCE, line_of_sight=False, seed=k, **options) for k in range(16)]
    spread = np.std([m.path_gain for m in maps], axis=0, ddof=1)
    stated = np.sqrt(np.mean([m.standard_error**2 for m in maps], axis=0))
    assert 0.7 < np.median(spread[stated > 0] / stated[stated > 0]) < 1.1


def test_nothing_enters_a_metal_box():
    scene = rg.radio.Scene()
    scene.add("box", rg.shapes.box((4, 4, 4)), Material("metal", scattering_coefficient=0.5))
    scene.add("room", rg.shapes.box((9, 9, 9)), Material("metal", scattering_coefficient=0.5))
    options = {"size": 8, "cell_size": 2, "height": 0.3, "diffuse": True, "diffraction": True}
    gain = radio_map(scene, [3, 2.5, 3], max_depth=6, samples=30_000, **options).path_gain[0]
    assert not gain[1:3, 1:3].any()
    assert np.count_nonzero(gain) == 12


def test_utm_coordinates_give_the_same_map():
    offset = np.array([691_000.0, 5_334_000.0, 520.0])
    near, far = (
        radio_map(
            yard(shift, scattering_coefficient=0.3),
            panel(SOURCE + shift),
            center=np.add(shift, [0, 0, 1.5]),
            size=20,
            cell_size=5,
            diffuse=True,
            samples=30_000,
        )
        for shift in (0 * offset, offset)
    )
    np.testing.assert_allclose(far.path_gain, near.path_gain, rtol=1e-4)
    np.testing.assert_allclose(far.cell_centers, near.cell_centers + offset)


# ---- Derivatives ----


def slope_of(function, at, direction, step):
    return (function(at + step * direction) - function(at - step * direction)) / (2 * step)


def moved(scene, name, vertices):
    scene.objects[name].mesh = scene.objects[name].mesh.with_vertices(vertices)
    return scene


def assert_same_slope(sampled, solved, at, tolerance):
    """The sampled map's gradient, against differences of the solved one's mean."""
    direction = np.random.default_rng(1).normal(size=at.shape)
    weights = np.array([[[1.0], [0.6]]])
    gain, pullback = rg.vjp(sampled, at)
    (gradient,) = pullback(weights).values()
    expected = (slope_of(solved, at, direction, 1e-4) * weights).sum()
    assert abs(expected) > 1e-3 * gain.sum()
    assert (gradient * direction).sum() == pytest.approx(expected, rel=tolerance, abs=0)


def test_the_position_gradient_is_that_of_the_cells_mean():
    scene, options = yard(), {"precoding": WEIGHTS, "max_depth": 2}
    assert_same_slope(
        lambda p: radio_map(scene, panel(p), samples=2_000_000, **PATCH, **options).path_gain,
        lambda p: solved_means(scene, panel(p), **options),
        SOURCE,
        0.03,
    )


def test_the_vertex_gradient_is_that_of_the_cells_mean():
    def wall(vertices):
        scene = rg.radio.Scene()
        scene.add("wall", rg.Mesh(vertices, [[0, 1, 2]]), "brick")
        return scene

    options = {"precoding": WEIGHTS, "line_of_sight": False}
    assert_same_slope(
        lambda v: radio_map(wall(v), panel(), samples=2_000_000, **PATCH, **options).path_gain,
        lambda v: solved_means(wall(v), panel(), **options),
        np.array([(8, -9, -5), (9, 9, -5), (8.5, 0, 12.0)]),
        0.03,
    )


def test_the_diffracted_gradients_are_those_of_the_cells_mean():
    options = {"max_depth": 1, "diffraction": True, "transmission": False, "center": (3, 0.3, -4)}

    def sampled(scene, position):
        return radio_map(scene, panel(position), samples=2_000_000, **PATCH | options).path_gain

    source = np.array([-3.0, 0.7, 9.0])
    assert_same_slope(
        lambda p: sampled(house(), p),
        lambda p: solved_means(house(), panel(p), **options),
        source,
        0.05,
    )
    vertices = house().objects["house"].mesh.vertices
    topology = {"diffraction": house().geometry.wedge_topology()}
    options |= topology
    torch = pytest.importorskip("torch")
    lean = torch.zeros(3, dtype=torch.float64, requires_grad=True)
    shear = np.array([[0.3, 0.02, 0.0], [0, 0, 0], [0.5, -0.01, 0.05]])
    basis = np.column_stack([np.ones(8), vertices[:, 1:]]) @ shear.T
    sampled(
        moved(house(), "house", torch.tensor(vertices) + lean * torch.tensor(basis)), source
    ).sum().backward()
    expected = slope_of(
        lambda t: solved_means(
            moved(house(), "house", vertices + t * basis), panel(source), **options
        ),
        0,
        1,
        1e-4,
    )
    assert lean.grad.sum().item() == pytest.approx(expected.sum(), rel=0.05, abs=0)


def test_the_scattered_gradients_are_those_of_the_integral():
    """Two rough faces and a mirror, whose corners and source all move. Differences of whole maps
    are noisy, so the step is long and the cell large."""
    corners = np.array(
        [(-2, -2, 0), (2, -2, 0.2), (0, 3, 0), (3, -3, 1), (3, 3, 1), (3.5, 0, 5), (0, 0, 2.0)]
    )

    def gain(values, samples):
        scene = rg.radio.Scene()
        rough = {"scattering_coefficient": 1, "xpd_coefficient": 0.2, **LOBES["backscattering"]}
        mesh = rg.Mesh(values, [[0, 1, 2], [3, 4, 5]])
        scene.add("faces", mesh, Material("wet_ground", **rough))
        options = {"center": (-4, 0, 4), "size": 5, "cell_size": 5, "orientation": (0, 2, 0)}
        options |= {"line_of_sight": False, "transmission": False, "diffuse": True}
        return radio_map(scene, values[6], samples=samples, max_depth=2, **options).path_gain.sum()

    torch = pytest.importorskip("torch")
    values = torch.tensor(corners, requires_grad=True)
    gain(values, 100_000).backward()
    direction = values.grad.numpy() / abs(values.grad.numpy()).max()
    expected = slope_of(lambda v: gain(v, 400_000), corners, direction, 0.2)
    assert (values.grad.numpy() * direction).sum() == pytest.approx(expected, rel=0.06, abs=0)


def test_gradients_by_antennas_materials_and_power_match_differences():
    torch = pytest.importorskip("torch")

    def loss(x):
        scene = yard(scattering_coefficient=0.3 + x[0], xpd_coefficient=0.2 + x[1])
        scene.materials["brick"].conductivity = 0.05 + x[2]
        tilted = rg.radio.AntennaArray(x[3:9].reshape(2, 3), pattern="dipole", polarization=x[9:10])
        first = Transmitter(SOURCE, array=tilted, orientation=x[10:13], power_dbm=-50 + x[13])
        weights = [x[14:16] + 1j * x[16:18] + 1, WEIGHTS]
        options = {"diffuse": True, "samples": 3000, "precoding": weights}
        found = radio_map(scene, [first, panel([2, 1, 5])], **PATCH, **options)
        return (found.sinr**0.1).sum()

    at = np.random.default_rng(0).uniform(0, 0.2, 18)
    x = torch.tensor(at, requires_grad=True)
    loss(x).backward()
    expected = [slope_of(loss, at, direction, 1e-7) for direction in np.eye(18)]
    np.testing.assert_allclose(x.grad, expected, rtol=1e-3, atol=1e-7)
    assert np.count_nonzero(np.abs(expected) > 1e-5) == 18


# ---- What follows from the gains ----


@pytest.fixture(scope="module")
def served():
    transmitters = [Transmitter([[-3, 5, 4], [4, -5, 4]], power_dbm=[44, 20]), panel()]
    scene = yard()
    scene.add("safe", rg.shapes.box((6, 6, 6)), "metal")
    scene.move("safe", (-10, -10, 0))
    return radio_map(scene, transmitters, size=24, cell_size=4, samples=20_000, bandwidth=2e7)


def test_rss_sinr_and_best_server_follow_from_the_gains(served):
    rss = served.path_gain * 10 ** (np.array([1.4, -1, 1.4])[:, None, None])
    np.testing.assert_allclose(served.rss, rss, rtol=1e-12)
    others = np.stack([np.delete(rss, k, 0).sum(0) for k in range(3)])
    np.testing.assert_allclose(served.sinr, rss / (others + 1.380649e-23 * 293 * 2e7), rtol=1e-12)
    np.testing.assert_array_equal(served.best_server, np.where(rss.any(0), rss.argmax(0), -1))
    assert served.best_server.min() == -1
    alone = radio_map(served._scene, panel(), size=24, cell_size=4, samples=20_000)
    np.testing.assert_array_equal(alone.path_gain[0], served.path_gain[2])


def test_a_weak_interferer_counts_beside_a_strong_server():
    tx = Transmitter([[0, 0, 5]] * 2, power_dbm=[60, -40])
    found = radio_map(rg.radio.Scene(), tx, size=1, cell_size=1, samples=5000, temperature=0)
    np.testing.assert_allclose(found.sinr.ravel(), [1e10, 1e-10], rtol=1e-5)


def test_the_cdf_counts_cells(served):
    level, share = served.cdf("rss", 1)
    assert share[-1] == 1
    assert share[level <= -45][-1] == pytest.approx(np.mean(served.rss[1] <= 10**-7.5))


def test_sampled_positions_keep_their_bounds(served):
    bounds = {"min_db": 3, "max_distance": 12, "min_distance": 4, "served_only": True}
    position, cell = served.sample_positions(400, "sinr", 0, **bounds)
    centers = served.cell_centers.reshape(-1, 3)
    distance = np.linalg.norm(centers - [-3, 5, 4], axis=1)
    fits = (served.sinr[0].ravel() >= 10**0.3) & (distance >= 4) & (distance <= 12)
    assert set(cell) == set(np.flatnonzero(fits))
    assert 1.9 < abs(position - centers[cell]).max() <= 2
    with pytest.raises(ValueError, match="no cell has"):
        served.sample_positions(1, min_db=0)


def test_maps_can_be_plotted(served):
    ball = radio_map(yard(), SOURCE, surface=rg.shapes.icosphere(1), samples=1000)
    assert abs(np.linalg.norm(ball.sample_positions(50).position, axis=1) - 0.95).max() <= 0.05
    for found in served, ball:
        plan, scale = found.plot("rss").axes
        assert scale.get_ylabel() == "RSS (dBm)"
        assert plan.collections[0].get_clim()[1] == found.decibels("rss").max()


# ---- Ways to run ----


def test_executors_give_the_same_map(capsys):
    scene, options = house(), {"size": 12, "cell_size": 4, "diffraction": True, "max_depth": 1}
    ends = [[-3, 0, 9], [5, 1, 7]]
    whole = radio_map(scene, ends, samples=140_000, **options)
    solved = radio_map(scene, ends, samples=100, noise_free=True, **options)
    spawning = multiprocessing.get_context("spawn")
    with ThreadPoolExecutor(3) as threads, ProcessPoolExecutor(1, spawning) as processes:
        first, second = (
            radio_map(scene, ends, samples=140_000, executor=e, progress=True, **options)
            for e in (threads, processes)
        )
        spread = radio_map(scene, ends, samples=100, noise_free=True, executor=processes, **options)
    assert "100%" in capsys.readouterr().err
    np.testing.assert_array_equal(first.path_gain, second.path_gain)
    np.testing.assert_allclose(first.path_gain, whole.path_gain, rtol=1e-12)
    np.testing.assert_allclose(first.standard_error, whole.standard_error, rtol=1e-12)
    np.testing.assert_array_equal(spread.path_gain, solved.path_gain)


@pytest.mark.parametrize("noise_free", [False, True])
def test_an_executor_refuses_to_lose_derivatives(noise_free):
    position = pytest.importorskip("torch").tensor(SOURCE, requires_grad=True)
    with ThreadPoolExecutor(1) as threads, pytest.raises(ValueError, match="executor"):
        radio_map(yard(), position, executor=threads, noise_free=noise_free)


def test_memory_does_not_grow_with_the_samples():
    scene, cells = yard(), rg.MapCells((4, 4), np.diag([1.0, 9, 9]))
    arguments = (rg.MapSource(SOURCE[None]), cells, scene.frequency, *scene.walls())
    few, many = (
        len(
            rg.workspace_for(scene.geometry.radio_map_rays, *arguments, samples=n, parts=n // 65536)
        )
        for n in (1 << 17, 1 << 39)
    )
    assert few == many < 2e7


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"cell_size": 0}, "cell_size must be finite and positive"),
        ({"cell_size": 1e-5}, "choose another cell_size"),
        ({"size": (1, 2, 3)}, "size must be 2 numbers"),
        ({"height": np.nan}, "height must be finite"),
        ({"orientation": (0, 1, 0)}, "needs a center and a size"),
        ({"surface": rg.shapes.quad(), "size": 3}, "either a surface"),
        ({"precoding": [1, 1j]}, "has 1 antennas"),
        ({"precoding": [[1], [1]]}, "2 vectors for 1 transmitters"),
        ({"precoding": [np.nan]}, "precoding is not finite"),
        ({"coherent": True}, "needs noise_free"),
        ({"samples": 0}, "samples"),
        ({"max_depth": 33}, "max_depth"),
        ({"bandwidth": -1}, "bandwidth"),
    ],
)
def test_bad_input_is_named(options, words):
    with pytest.raises(ValueError, match=words):
        radio_map(yard(), SOURCE, **options)


def test_a_transmitter_in_the_plane_of_the_map_is_refused():
    masts, empty = [SOURCE, [-3, 0, 1.5]], rg.radio.Scene(3.5e9)
    with pytest.raises(ValueError, match=r"transmitter at \(-3, 0, 1.5\) lies in the plane"):
        radio_map(empty, masts, samples=100, **PATCH)
    assert (radio_map(empty, masts, noise_free=True, samples=100, **PATCH).path_gain > 0).all()


def test_also_when_its_position_is_traced():
    jax = pytest.importorskip("jax")
    empty = rg.radio.Scene(3.5e9)
    gain = jax.jit(lambda mast: radio_map(empty, mast, samples=10_000, **PATCH).path_gain)
    assert gain(np.float32([4, 0, 2])).all()
    with pytest.raises(Exception, match="lies in the plane"):
        gain(np.float32([4, 0, 1.5])).block_until_ready()
