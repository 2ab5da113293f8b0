"""What `raygrad view` sends to a browser. tests/browser has the tests that need one."""

import argparse
import contextlib
import http.client
import io
import re
import socket
import sys
from types import SimpleNamespace

import numpy as np
import pytest
import trimesh
from scipy.spatial.transform import Rotation

import raygrad as rg
from raygrad.cli import main, view

viser = pytest.importorskip("viser")

from raygrad.view import city, city_drawing, flame, splats  # noqa: E402
from raygrad.view.viewer import Viewer  # noqa: E402

UTM = np.array([691_000.0, 5_334_000.0, 520.0])
FLAT = '<flame size="64 64" scale="30"><xform weight="1" julian="1" coefs="1 0 0 1 0.3 0"/></flame>'


def parsed(*arguments):
    parser = argparse.ArgumentParser()
    view.add_arguments(parser)
    return parser.parse_args(list(map(str, arguments)))


@pytest.fixture(autouse=True)
def few_rays(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(city, "MAP_RAYS", (20_000, 60_000))
    monkeypatch.setattr(city, "PATH_RAYS", {0: 2000})
    monkeypatch.setattr(city, "CELLS_ALONG", 10)
    monkeypatch.setattr(flame, "FINISHED_QUALITY", 1)
    monkeypatch.setattr(flame, "_FIRST_STEPS", 20_000)


@pytest.fixture
def viewer():
    with contextlib.closing(Viewer("test", parsed().host, 0)) as started:
        yield started


def shown(viewer, *arguments):
    return view.loaded(parsed(*arguments))(viewer)


def settle(viewer):
    while viewer.step(0):
        pass
    return viewer.status.content


def move(control, value):
    """As viser does when a browser has changed it."""
    control.value = value
    for callback in control._impl.update_cb:
        with contextlib.suppress(StopIteration):
            callback(SimpleNamespace(client=object())).send(None)


def sent(viewer, monkeypatch, method):
    calls = []
    monkeypatch.setattr(
        viewer.scene, method, lambda _, *given, **named: calls.append(given or named)
    )
    return calls


def test_the_kind_follows_the_contents(tmp_path):
    rg.shapes.box().save("mesh.PLY")
    rg.points.Splats(np.eye(3)).save("cloud.ply", "plain")
    rg.radio.town(blocks=1).save("city.xml")
    (tmp_path / "flat.XML").write_text(f"<!-- <scene> -->\r\n{FLAT}", "utf-8-sig")
    kinds = {"mesh.PLY": "model", "cloud.ply": "splats", "city.xml": "city", "flat.XML": "flame"}
    kinds |= {"": "city", "sponge": "flame", "mesh.PLY --material brick": "city"}
    assert {line: view.kind_of(parsed(*line.split())) for line in kinds} == kinds


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("missing.obj", "no such file, nor one of the presets"),
        ("empty.txt", "must end with one of"),
        ("empty.ply", "empty.ply: malformed"),
        ("empty.xml", "empty.xml"),
        ("box.obj --tx 0 0 0", "needs a material"),
        ("box.obj --material brick --tx nan 0 0", "must be finite"),
        ("box.obj --material brick --frequency 1", "brick"),
        ("box.obj --material brick" + " --rx 0 0 0" * 33, "32 transmitters and receivers"),
    ],
    ids=lambda text: text[:20],
)
def test_bad_input_is_named(line, message, tmp_path, capsys):
    rg.shapes.box().save("box.obj")
    for suffix in ("txt", "ply", "xml"):
        (tmp_path / f"empty.{suffix}").touch()
    assert main(["view", "--port", "0", *line.split()]) == 1
    assert message in capsys.readouterr().err


def test_a_missing_viser_names_the_extra(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "viser", None)
    assert main(["view"]) == 1
    assert "pip install 'raygrad[view]'" in capsys.readouterr().err


def test_a_port_in_use_is_refused_unless_it_is_the_default(monkeypatch, capsys):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert main(["view", "sponge", "--port", str(port)]) == 1
        assert f"cannot listen on '127.0.0.1', port {port}" in capsys.readouterr().err
        monkeypatch.setattr("raygrad.view.server._USUAL_PORT", port)
        with contextlib.closing(Viewer("test", "127.0.0.1", None)) as other:
            assert other.server.get_port() != port


def test_it_stays_on_this_machine_and_text_stays_text(viewer, monkeypatch):
    monkeypatch.setattr("viser._viser.ViserTunnel", lambda *_: pytest.fail("opened a tunnel"))
    assert viewer.server.request_share_url() is None
    assert viewer.server.get_host() == "127.0.0.1"
    viewer.say("<img src=x>")
    assert "&lt;img" in viewer.status.content


@pytest.mark.parametrize(
    ("host", "origin", "status"),
    [
        ("127.0.0.1:{}", "http://127.0.0.1:{}", 101),
        ("localhost:9000", "http://localhost:9000", 101),  # through a tunnel
        ("127.0.0.1:{}", "https://site.example", 403),
        ("127.0.0.1:{}", "http://127.0.0.1:1", 403),
        ("127.0.0.1:{}", "null", 403),
        ("site.example:{}", "http://site.example:{}", 403),  # a name that was pointed here
    ],
)
def test_only_its_own_page_may_connect(viewer, host, origin, status):
    port = viewer.server.get_port()
    headers = {
        "Host": host.format(port),
        "Origin": origin.format(port),
        "Connection": "Upgrade",
        "Upgrade": "websocket",
        "Sec-WebSocket-Key": "A" * 22 + "==",
        "Sec-WebSocket-Version": "13",
    }
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
        connection.request("GET", "/", headers=headers)
        assert connection.getresponse().status == status


def test_a_far_model_is_centered_and_keeps_its_colors(viewer, monkeypatch, tmp_path):
    corners = UTM + np.array([[0, 0, 0], [0.6, 0, 0], [0, 0.8, 0]])
    lines = [
        f"v {x} {y} {z} {r} {g} {b}"
        for (x, y, z), (r, g, b) in zip(corners, np.eye(3), strict=True)
    ]
    (tmp_path / "far.obj").write_text("\n".join([*lines, "f 1 2 3"]))
    calls = sent(viewer, monkeypatch, "add_glb")
    shown(viewer, "far.obj")
    (mesh,) = trimesh.load(io.BytesIO(calls[0]["glb_data"]), "glb").geometry.values()
    assert np.allclose(mesh.triangles[0], [[-0.6, -0.8, 0], [0.6, -0.8, 0], [-0.6, 0.8, 0]])
    assert (mesh.visual.vertex_attributes["color"][:, :3] == 255 * np.eye(3)).all()


def test_splats_keep_their_shapes_in_half_precision(viewer, monkeypatch):
    random = np.random.default_rng(0)
    positions, scales = 1e-3 * random.random((50, 3)), random.uniform(1e-5, 3e-5, (50, 3))
    turns = random.normal(size=(50, 4))
    positions[0] = np.nan
    calls = sent(viewer, monkeypatch, "add_gaussian_splats")
    splats.show(viewer, rg.points.Splats(positions, None, None, scales, turns), "z")
    centers, covariances, *_ = calls[0]
    axes = Rotation.from_quat(np.roll(turns, -1, 1)).as_matrix() * scales[:, None]
    expected = (axes @ axes.transpose(0, 2, 1))[1:] * (
        np.ptp(centers[:, 0]) / np.ptp(positions[1:, 0])
    ) ** 2
    assert abs(covariances.astype(np.float16) - expected).max() < 1e-3 * expected.max()

    monkeypatch.setattr(splats, "MOST_SPLATS", 10)
    splats.show(viewer, rg.points.Splats(positions), "z")
    assert calls[1][1].shape == (10, 3, 3)
    assert "10 of 50 splats" in viewer.status.content


def test_a_city_follows_its_transmitter_and_survives_a_bad_place(viewer):
    """Over far-off ground, without reflections, the map is that of free space."""
    ground = rg.shapes.quad(100, dtype=np.float64)
    ground.with_vertices(ground.vertices + UTM).save("ground.obj")
    seen = shown(viewer, "ground.obj", "--material", "brick", "--max-depth", 0)
    settle(viewer)
    move(seen.tx[0], UTM + np.array([5, 5, 1.5]))
    assert re.search("Not updated: the transmitter at .* lies in the plane", settle(viewer))
    move(seen.tx[0], UTM + np.array([25, -15, 41.5]))
    assert "80,000 rays, done" in settle(viewer)
    x, y = np.meshgrid(*[np.arange(-45, 50, 10)] * 2)
    friis = (299_792_458 / 3.5e9 / (4 * np.pi)) ** 2 / ((x - 25) ** 2 + (y + 15) ** 2 + 40**2)
    assert np.median(abs(seen.gain / friis - 1)) < 0.05
    assert np.allclose(seen.drawing.paths.points[:, 0], [25, -15, 41.5])
    assert np.allclose(seen.drawing.map.position, [0, 0, 1.5])


def test_legs_add_up_to_the_paths_delays_and_devices_start_outdoors():
    town = rg.radio.town(blocks=3)  # whose middle is built on
    tx, rx, _ = city.default_places(town)
    assert not town.geometry.shadow_test(rg.Ray(np.vstack([tx, rx]), np.eye(3)[[2, 2, 2]])).any()
    paths = rg.radio.paths(town, tx, rx, samples=5000)
    ends, _ = city_drawing.segments(paths, tx, rx)
    assert len(ends) > len(paths) > 2
    assert np.isclose(
        np.linalg.norm(np.diff(ends, axis=1), axis=2).sum(), paths.tau.sum() * 299_792_458
    )


def test_devices_start_above_a_terrain():
    slope, hill = rg.shapes.quad(100), rg.radio.Scene()
    hill.add(
        "hill", slope.with_vertices(slope.vertices @ [[1, 0, 0.5], [0, 1, 0], [0, 0, 1]]), "brick"
    )
    tx, rx, height = city.default_places(hill)
    assert np.allclose(rx[:, 2], rx[:, 0] / 2 + 1.5, atol=0.01)
    assert tx[0, 2] > height == pytest.approx(tx[0, 0] / 2 + 1.5, abs=0.01)


def test_orbiting_a_flame_moves_points_as_the_browser_would():
    """A point that is right of and above the browser's center is so in the flame's camera."""
    document = rg.flame.preset("spiral")
    camera, orbit = document.camera, flame.Orbit(document)

    def in_camera(point):
        return Rotation.from_quat(camera.orientation).inv().apply(point - camera.position)

    start, unit = Rotation.from_quat(camera.orientation), camera.focus_distance / 3
    point = camera.position + start.apply(unit * np.array([0.5, 0.2, 3.4]))
    for turn in Rotation.random(5, 0):
        eye = turn.apply([0, 0, -2])
        orbit.follow(SimpleNamespace(wxyz=np.roll(turn.as_quat(), 1), position=eye, look_at=0))
        right, down, ahead = turn.inv().apply(np.array([0.5, 0.4, 0.2]) - eye)
        assert np.allclose(in_camera(point), unit * np.array([right, -down, ahead]))
        assert np.isclose(camera.focus_distance, 2 * unit)


def test_sliders_edit_a_flame_and_tone_keeps_its_sums(viewer):
    seen = shown(viewer, "tetrahedron")
    seen.preview.size = (40, 40)
    settle(viewer)
    quality = seen.preview.quality
    move(seen.controls.sliders["gamma"], 3.0)
    settle(viewer)
    assert seen.preview.quality > quality
    move(seen.controls.choice, "2: Scale Center")
    settle(viewer)
    move(seen.controls.sliders["Center y"], 0.25)
    settle(viewer)
    assert seen.preview.quality == quality
    assert (seen.flame.gamma, seen.flame.iterators[2].parameters["Center"]) == (3, (-1, 0.25, -1))


@pytest.mark.filterwarnings("ignore:.*its palette")
def test_a_flat_flame_is_edited_and_saved(viewer, tmp_path):
    (tmp_path / "flat.flame").write_text(FLAT)
    seen = shown(viewer, "flat.flame")
    seen.preview.size = (40, 40)
    move(seen.controls.sliders["weight"], 0.0)
    assert "Not updated" in settle(viewer)
    for name, value in {"weight": 1.0, "coefs c": 0.5, "julian power": 2.0}.items():
        move(seen.controls.sliders[name], value)
    assert "done" in settle(viewer)
    name, data = seen.saved()
    (tmp_path / name).write_bytes(data)
    (xform,) = rg.flame.load(name).xforms
    assert (xform.coefs[4], xform.parameters["julian_power"]) == (0.5, 2)
