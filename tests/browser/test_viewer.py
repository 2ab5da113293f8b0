"""`raygrad view` as a user meets it. Run by `make test-viewer`."""

import numpy as np
import pytest
from driving import chromium, viewing
from PIL import Image

import raygrad as rg


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


def where(picture, channel):
    """The columns and rows of the pixels that are clearly of one primary color."""
    others = np.delete(picture, channel, -1).max(-1)
    return np.argwhere(picture[..., channel] > others + 50)[:, ::-1]


def test_paths_and_map_follow_a_dragged_transmitter(browser, tmp_path):
    """A metal wall along x = 0 leaves only the transmitter's side of the map lit."""
    scene = rg.radio.Scene()
    scene.add("ground", rg.shapes.quad(100), "concrete")
    scene.add("wall", rg.shapes.box((1, 100, 16)), "metal")
    scene.save(tmp_path / "wall.xml")
    devices = ["--tx", -20, -10, 4, "--rx", 30, 30, 4, "--max-depth", 1, "--no-transmission"]
    with viewing(browser, tmp_path / "wall.xml", *devices) as tab:
        tab.wait_for("^0 paths")
        sides = [tab.pixel_of("/map", (x, -35, 0)).astype(int) for x in (-25, 25)]

        def lit(picture):
            return [picture[row, column, 1] > 100 for column, row in sides]

        tab.picture_with(lambda picture: lit(picture) == [True, False])
        start = tab.pixel_of("/Transmitter 0")
        way = tab.pixel_of("/Transmitter 0", (40, 0, 0)) - start
        arrow = start + 40 * way / np.linalg.norm(way)
        tab.drag(arrow, arrow + way)
        tab.wait_for("^3 paths")  # direct, off the ground and off the wall
        picture = tab.picture_with(lambda picture: lit(picture) == [False, True])
        x, y, z = tab.numbers("Transmitter 0")
        assert (x, y, z) == (pytest.approx(20, abs=5), -10, 4)
        column, row = tab.pixel_of("/walls", ((x + 30) / 2, 10, 8 + 4)).astype(int)
        around = picture[row - 3 : row + 4, column - 3 : column + 4]
        assert (around[..., 2] > around[..., 1] + 30).any()  # the direct path, over a green map


def test_a_flame_follows_a_slider_and_the_camera(browser, tmp_path):
    with viewing(browser, "tetrahedron") as tab:

        def changed_from(before):
            def differs(picture):
                return ((picture.max(-1) > 60) != (before.max(-1) > 60)).mean() > 0.01

            return tab.picture_with(differs)

        tab.wait_for("steps a pixel")
        size = changed_from(np.zeros((1, 1, 3))).shape[:2]
        expected = rg.flame.render(rg.flame.preset("tetrahedron"), size, quality=5)[..., :3].ravel()
        picture = tab.picture_with(lambda shown: np.corrcoef(shown.ravel(), expected)[0, 1] > 0.8)

        tab.slide("Center z", -40)
        picture = changed_from(picture)
        tab.drag((100, 500), (180, 500))
        changed_from(picture)
        with tab.page.expect_download() as download:
            tab.page.get_by_text("Download").click()
        download.value.save_as(tmp_path / "edited.ifsjson")
        (slid,) = tab.numbers("Center z")
    flame = rg.flame.load(tmp_path / "edited.ifsjson")
    assert flame.iterators[0].parameters["Center"] == pytest.approx((1, 1, slid))
    assert slid < 0
    assert np.linalg.norm(np.subtract(flame.camera.position, (6, 2.2, 1.6))) > 1


def test_a_texture_is_the_right_way_up(browser, tmp_path):
    texels = np.array([[[255, 0, 0]] * 8] * 4 + [[[0, 0, 255]] * 8] * 4, np.uint8)
    Image.fromarray(texels).save(tmp_path / "flag.png")
    (tmp_path / "flag.mtl").write_text("newmtl flag\nKd 1 1 1\nmap_Kd flag.png\n")
    (tmp_path / "flag.obj").write_text(
        "mtllib flag.mtl\nv 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 0\nvt 0 0\nvt 1 0\nvt 1 1\nvt 0 1\n"
        "usemtl flag\nf 1/1 2/2 3/3 4/4\n"
    )
    with viewing(browser, tmp_path / "flag.obj") as tab:
        picture = tab.picture_with(lambda picture: len(where(picture, 2)) > 10_000)
    assert where(picture, 0)[:, 1].mean() < where(picture, 2)[:, 1].mean() - 100


def test_splats_have_their_colors_and_shapes(browser, tmp_path):
    """In millimeters, whose squares float16 does not hold. The red one is turned upright."""
    positions, scales = [[-0.004, 0, 0], [0.004, 0, 0]], [[1e-3, 2e-4, 2e-4]] * 2
    turns = [[1, 0, 1, 0], [1, 0, 0, 0]]
    rg.points.Splats(positions, np.eye(3)[:2], None, scales, turns).save(tmp_path / "two.ply")
    with viewing(browser, tmp_path / "two.ply") as tab:
        picture = tab.picture_with(lambda p: min(len(where(p, 0)), len(where(p, 1))) > 1000)
    red, green = where(picture, 0), where(picture, 1)
    assert red[:, 0].mean() < green[:, 0].mean()
    assert red[:, 1].std() > 2 * red[:, 0].std()
    assert green[:, 0].std() > 2 * green[:, 1].std()
