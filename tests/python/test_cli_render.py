"""raygrad render."""

import numpy as np
import pytest
from PIL import Image, ImageSequence
from test_scene_files import Model

import raygrad as rg
from raygrad import cli

SQUARE = "v -1 -1 0\nv 1 -1 0\nv 1 1 0\nv -1 1 0\nvt 0 0\nvt 1 0\nvt 1 1\nvt 0 1\n"
FRONT = ("--azimuth", "0", "--elevation", "0")


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def drawn(model, *options):
    assert not cli.main(["render", str(model), "--size", "64", "48", "-q", *options])
    return np.array(Image.open("render.png")).astype(int)


def painted_square(folder, faces="f 1/1 2/2 3/3 4/4"):
    quarters = np.uint8([[[255, 0, 0], [0, 255, 0]], [[0, 0, 255], [0, 0, 0]]])
    Image.fromarray(quarters.repeat(8, 0).repeat(8, 1)).save(folder / "paint.png")
    (folder / "square.mtl").write_text("newmtl paint\nmap_Kd paint.png\n")
    (folder / "square.obj").write_text(f"mtllib square.mtl\n{SQUARE}usemtl paint\n{faces}\n")
    return "square.obj"


@pytest.mark.parametrize("suffix", ["ply", "stl", "glb", "obj"])
def test_a_bare_mesh_is_framed_and_lit(suffix):
    torus = rg.shapes.torus()
    rg.io.save_mesh(torus.with_vertices(300 * torus.vertices + 5000), name := f"torus.{suffix}")
    picture = drawn(name, "--background", "none")
    alpha = picture[..., 3]
    assert picture.shape == (48, 64, 4)
    assert not alpha[[0, -1]].any()
    assert not alpha[:, [0, -1]].any()
    assert (alpha == 255).mean() > 0.15
    assert 140 < picture[alpha == 255, :3].mean() < 220


def test_a_texture_is_upright(tmp_path):
    picture = drawn(painted_square(tmp_path), *FRONT, "--background", "white")
    assert [picture[at].argmax() for at in ((12, 20), (12, 44), (36, 20))] == [0, 1, 2]
    assert (picture[0, 0] == 255).all()
    assert not picture[36, 44].any()
    assert np.ptp(drawn("square.obj", *FRONT, "--no-materials")[12, 20]) < 10


def test_a_texture_without_uv_still_draws(tmp_path):
    assert drawn(painted_square(tmp_path, "f 1 2 3 4"), "--background", "none")[24, 32, 3] == 255


def test_bands_leave_no_trace(tmp_path, monkeypatch):
    whole = drawn(painted_square(tmp_path))
    monkeypatch.setattr("raygrad.cli.render._SAMPLES_AT_ONCE", 1)
    assert abs(drawn("square.obj") - whole).max() <= 1


@pytest.mark.parametrize("suffix", ["png", "gif", "webp"])
def test_a_turntable_shows_the_back_halfway(tmp_path, suffix):
    options = ["-o", f"turn.{suffix}", "--frames", "6", "--size", "64", "48", "-q", *FRONT]
    assert not cli.main(["render", painted_square(tmp_path), *options])
    with Image.open(f"turn.{suffix}") as animation:
        frames = [np.array(own.convert("RGB")) for own in ImageSequence.Iterator(animation)]
    assert len(frames) == 6
    assert [frames[k][14, 22].argmax() for k in (0, 3)] == [0, 1]


def test_a_files_own_camera_and_lights_can_be_used(tmp_path):
    model = Model(tmp_path)
    lamp = {"type": "point", "color": [1, 0, 0], "intensity": 5000}
    path = model.save(
        meshes=[{"primitives": [model.triangle()]}],
        cameras=[{"type": "perspective", "perspective": {"yfov": 0.3, "znear": 0.1}}],
        extensions={"KHR_lights_punctual": {"lights": [lamp]}},
        nodes=[
            {"mesh": 0},
            {"name": "eye", "camera": 0, "translation": [0.25, 0.25, 0.5]},
            {"extensions": {"KHR_lights_punctual": {"light": 0}}, "translation": [1, 1, 2]},
        ],
    )
    picture = drawn(path, "--camera", "eye", "--lights", "file")
    assert picture[..., 0].min() > 200
    assert not picture[..., 1:].any()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["-o", "out.jpg"], ".png"),
        (["--background", "plaid"], "CSS color"),
        (["--camera", "eye"], "no camera 'eye'"),
        (["--lights", "file"], "has no lights"),
        (["--frames", "3600"], "limited to 2^29 pixels"),
        ([], "paint.png"),
    ],
)
def test_bad_input_is_named_and_writes_nothing(tmp_path, capsys, options, message):
    model = painted_square(tmp_path)
    if not options:
        (tmp_path / "paint.png").unlink()
    before = set(tmp_path.iterdir())
    assert cli.main(["render", model, *options])
    assert message in capsys.readouterr().err
    assert set(tmp_path.iterdir()) == before
