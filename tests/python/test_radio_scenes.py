"""Radio scenes: files, materials and edits."""

import importlib.util
import os
import pickle
import time
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.transform import Rotation

import raygrad as rg
from raygrad.radio import Material, Scene, load_scene, paths, town

XML = """<?xml version="1.0" encoding="utf-8"?>
<scene version="2.1.0">
  <default name="depth" value="0.25"/>
  <integrator type="path"/>
  <emitter type="constant"><rgb name="radiance" value="1 1 1"/></emitter>
  <bsdf type="twosided" id="mat-itu_brick.001"><bsdf type="diffuse"/></bsdf>
  <bsdf type="itu-radio-material" id="pane">
    <string name="type" value="glass"/><float name="thickness" value="$depth"/>
  </bsdf>
  <shape type="ply" id="mesh-Türm">
    <string name="filename" value="meshes/part.ply"/><ref id="mat-itu_brick.001" name="bsdf"/>
  </shape>
  <shape type="cube" id="box">
    <transform name="to_world">
      <scale x="2"/><rotate x="1" y="1" angle="30"/><translate value="5, 0, 1"/>
    </transform>
    <ref id="pane"/>
  </shape>
  <shape type="rectangle" id="box">
    <transform name="to_world"><matrix value="9 0 0 0 0 9 0 0 0 0 1 -3 0 0 0 1"/></transform>
    <bsdf type="radio-material" id="soil">
      <float name="relative_permittivity" value="7"/><float name="conductivity" value="0.02"/>
      <float name="scattering_coefficient" value="0.6"/>
    </bsdf>
  </shape>
</scene>
"""


@pytest.fixture
def written(tmp_path):
    (tmp_path / "meshes").mkdir()
    rg.shapes.icosphere(0).save(tmp_path / "meshes/part.ply")

    def write(text=XML, encoding="utf-8"):
        (tmp_path / "scene.xml").write_bytes(text.encode(encoding))
        return tmp_path / "scene.xml"

    return write


def contents(scene):
    whole, (walls, ids) = scene.geometry.global_geometry(), scene.walls()
    values = [walls.eps_r, walls.sigma, walls.thickness, walls.gain]
    return whole.vertices[whole.faces].tolist(), [column[ids].tolist() for column in values]


def listing(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def test_shapes_materials_and_transforms(written):
    scene = load_scene(written(), 2e9)
    assert list(scene.objects) == ["Türm", "box", "box-2"]
    assert scene.dtype == np.float32
    assert [item.material for item in scene.objects.values()] == ["itu_brick.001", "pane", "soil"]
    turn = Rotation.from_rotvec(np.radians(30) * np.array([1, 1, 0]) / 2**0.5)
    expected = turn.apply(rg.shapes.box().vertices * [2, 1, 1]) + np.array([5, 0, 1])
    assert_allclose(scene.objects["box"].mesh.vertices, expected, atol=1e-6)
    assert_array_equal(scene.objects["Türm"].mesh.faces, rg.shapes.icosphere(0).faces)
    assert_allclose(scene.bounds[0], [-9, -9, -3])
    walls, ids = scene.walls()
    assert_array_equal(ids, [0] * 20 + [1] * 12 + [2] * 2)
    assert_allclose(walls.eps_r, [3.91, 6.31, 7])
    assert_allclose(walls.sigma, [0.0238 * 2**0.16, 0.0036 * 2**1.3394, 0.02], rtol=1e-6)
    assert_allclose([walls.thickness, walls.gain], [[0.1, 0.25, 0.1], [1, 1, 0.8]])


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (XML, "utf-8-sig"),
        (XML.replace("\n", "\r\n").replace("meshes/", "meshes\\"), "utf-8"),
        (XML.replace("utf-8", "utf-16"), "utf-16"),
        (XML.replace("utf-8", "windows-1252"), "cp1252"),
        (XML.replace("shape", "Shape").replace("type", "TYPE").replace("glass", "Glass"), "utf-8"),
        (XML.replace("itu_brick", "ITU_Brick").replace('"ply"', '"PLY"'), "utf-8"),
    ],
    ids=["bom", "windows", "utf-16", "cp1252", "case", "case of values"],
)
def test_files_as_people_save_them(written, text, encoding):
    expected, scene = contents(load_scene(written())), load_scene(written(text, encoding))
    assert contents(scene) == expected
    assert "Türm" in scene.objects


def test_included_files(written, tmp_path):
    expected = contents(load_scene(written()))
    (tmp_path / "top.xml").write_text('<scene><include filename="scene.xml"/></scene>')
    assert contents(load_scene(tmp_path / "top.xml")) == expected


LAUGHS = "".join(f'<!ENTITY e{k + 1} "{f"&e{k};" * 10}">' for k in range(9))
DEFAULTS = "".join(f'<default name="d{k + 1}" value="{f"$d{k}" * 10}"/>' for k in range(30))


@pytest.mark.parametrize(
    ("text", "error", "words"),
    [
        (XML.replace("part.ply", "gone.ply"), FileNotFoundError, "Türm.*gone.ply"),
        (XML.replace("itu_brick.001", "paint"), ValueError, "Türm.*'paint' is unknown"),
        (XML.replace("glass", "cheese"), ValueError, "'pane'.*cheese"),
        (XML.replace('<ref id="pane"/>', '<ref id="nil"/>'), ValueError, "'nil' is unknown"),
        (XML.replace('<ref id="pane"/>', ""), ValueError, "'box'.*no material"),
        (XML.replace("cube", "sphere"), ValueError, "'box'.*sphere"),
        (XML.replace("0.02", "0,02"), ValueError, "'soil'.*conductivity.*0,02"),
        (XML.replace("0.6", "nan"), ValueError, "scattering_coefficient"),
        (XML.replace('x="1" y="1"', ""), ValueError, "needs an axis"),
        (XML.replace('x="2"', 'x="0"'), ValueError, "'box'"),
        (XML[:300], ValueError, "malformed XML.*line"),
        ("", ValueError, "malformed XML"),
        ("<html/>", ValueError, "not <scene>"),
        (f'<!DOCTYPE s [<!ENTITY e0 "ha">{LAUGHS}]><scene a="&e9;"/>', ValueError, "entity 'e0'"),
        (f"<scene>{DEFAULTS}</scene>", ValueError, "expands past"),
        ('<scene><include filename="scene.xml"/></scene>', ValueError, "more than once"),
    ],
    ids=lambda value: value[:24] if isinstance(value, str) and "<" not in value else "",
)
def test_bad_files_are_named_quickly(written, text, error, words):
    path, start = written(text), time.process_time()
    with pytest.raises(error, match=f"scene.xml.*{words}"):
        load_scene(path)
    assert time.process_time() - start < 1


def test_a_bad_mesh_is_named(written, tmp_path):
    part, cube = tmp_path / "meshes/part.ply", rg.shapes.box()
    rg.Mesh(cube.vertices, cube.faces).save(part)
    data = part.read_bytes()
    for damaged in (data[:-3], data[:-4] + (99).to_bytes(4, "little")):
        part.write_bytes(damaged)
        with pytest.raises(ValueError, match=r"Türm.*part\.ply"):
            load_scene(written())


def test_the_caller_maps_materials(written, tmp_path):
    path, own = written(XML.replace("itu_brick.001", "paint")), Material(conductivity=3)
    assert load_scene(path, materials={"paint": own}).materials["paint"] is own
    scene = load_scene(path, material="wood", materials={"pane": "metal"})
    assert [material.itu for material in scene.materials.values()] == ["wood", "metal", None]
    with pytest.raises(ValueError, match="no material 'typo'"):
        load_scene(path, material="wood", materials={"typo": "metal"})
    plain = load_scene(tmp_path / "meshes/part.ply", material="marble")
    assert plain.objects["part"].material == "marble"
    assert len(plain.walls()[1]) == 20
    with pytest.raises(ValueError, match="needs a material"):
        load_scene(tmp_path / "meshes/part.ply")


def test_materials_follow_the_frequency_and_are_checked():
    scene = town(blocks=1, frequency=9e8)
    with pytest.raises(ValueError, match=r"'concrete'.*clamp_frequency"):
        scene.walls()
    scene.clamp_frequency = True
    assert_allclose(scene.walls()[0].sigma[0], 0.0462)
    scene.materials["concrete"].conductivity = 2
    assert_allclose([scene.walls()[0].eps_r[0], scene.walls()[0].sigma[0]], [5.24, 2])
    scene.materials["concrete"].thickness = -1
    with pytest.raises(ValueError, match="'concrete': thickness"):
        scene.walls()


def test_edits_show_at_once():
    scene, down = Scene(), rg.Ray([0, 0, 9], [0, 0, -1])
    scene.add("floor", rg.shapes.quad(9), "concrete")
    box = scene.add("box", rg.shapes.box(), Material("wood"))
    assert scene.geometry.intersect(down).t == 8
    scene.move("box", [0, 0, 2])
    scene.move("box", [0, 0, 1])
    assert scene.geometry.intersect(down).t == 5
    box.transform[2, 3] = 4
    assert scene.geometry.intersect(down).t == 4
    box.mesh = rg.shapes.box(4)
    assert pickle.loads(pickle.dumps(scene)).geometry.intersect(down).t == 3
    assert scene.remove("box") is box
    assert scene.geometry.intersect(down).t == 9
    with pytest.raises(ValueError, match="no object named 'box'"):
        scene.move("box", [1, 0, 0])
    with pytest.raises(ValueError, match="'floor' already"):
        scene.add("floor", box.mesh, "wood")


NAMES = [
    "../../up",
    "/root",
    '"/><shape a="',
    "a&b\n\tc ",
    "$depth",
    "mesh-mesh-",
    "own-x",
    "wood",
    "itu_wood",
    "名",
    "",
]


def test_round_trip_with_any_names(written, tmp_path):
    scene = load_scene(written())
    scene.move("box", [0.1, 0.2, 0.3])
    scene.materials["pane"].conductivity = 0.3
    scene.materials["spare"] = Material("wood", thickness=np.inf)
    for k, name in enumerate(NAMES):
        scene.add(name, rg.shapes.box(k + 1), Material(relative_permittivity=k + 1 / 3))
    before, folder = listing(tmp_path), tmp_path / "a/b"
    folder.mkdir(parents=True)
    scene.save(folder / "copy.xml")
    copy = load_scene(folder / "copy.xml")
    assert list(copy.objects) == list(scene.objects)
    assert set(copy.materials) == set(scene.materials)
    assert contents(copy) == contents(scene)
    assert copy.materials["itu_brick.001"].itu == "brick"
    new = {path.parent for path, data in listing(tmp_path).items() if data and path not in before}
    assert new == {folder, folder / "meshes"}


def test_a_failed_save_changes_nothing(tmp_path, monkeypatch):
    town(0, blocks=1).save(tmp_path / "town.xml")
    before, other, replace = listing(tmp_path), town(1, blocks=1), os.replace

    def failing(self, target):
        if str(target).endswith(".xml"):
            raise OSError("the disk is full")
        replace(self, target)

    monkeypatch.setattr(Path, "replace", failing)
    with pytest.raises(OSError, match="full"):
        other.save(tmp_path / "town.xml")
    other.add("bell\a", rg.shapes.box(), "wood")
    with pytest.raises(ValueError, match="XML cannot hold"):
        other.save(tmp_path / "town.xml")
    assert listing(tmp_path) == before


def test_utm_coordinates_give_the_results_of_the_origin(tmp_path):
    near, far = (town(3, blocks=2, dtype=np.float64) for _ in range(2))
    shift = np.array([691_607.25, 5_334_760.5, 519.0])
    for name in far.objects:
        far.move(name, shift)
    far.save(tmp_path / "utm.xml")
    far = load_scene(tmp_path / "utm.xml")
    assert far.dtype == np.float64
    tx, rx = np.array([1.1, -20.3, 12]), np.array([[30.2, 2.4, 1.5], [-3.3, 41.7, 1.5]])
    here = paths(near, tx, rx, max_depth=2, exhaustive=True)
    there = paths(far, tx + shift, rx + shift, max_depth=2, exhaustive=True)
    assert len(here) > 6
    assert_allclose(there.tau, here.tau, rtol=1e-9)
    assert_allclose(there.a, here.a, rtol=1e-6)


def test_far_coordinates_are_never_rounded_unasked():
    scene, cube = Scene(), rg.shapes.box()
    scene.add("near", cube, "wood")
    with pytest.raises(ValueError, match="float64"):
        scene.move("near", [0, 5e6, 0])
    scene.add("far", cube.with_vertices(cube.vertices + np.array([0, 5e6 + 0.1, 0])), "wood")
    assert scene.bounds[1, 1] == 5e6 + 1.1


def test_towns_follow_their_seed_and_keep_streets_free():
    scene = town(5)
    assert contents(scene) == contents(town(5)) != contents(town(6))
    ends = np.array([[[-200, k, 1], [200, k, 1]] for k in (-71.9, -7.9, 7.9, 64)])
    for streets in (ends, ends[..., [1, 0, 2]]):
        assert scene.geometry.visible(streets[:, 0], streets[:, 1]).all()
    assert not scene.geometry.visible([-200, 20, 1], [200, 20, 1])
    assert scene.bounds[0, 2] == 0
    assert 20 < scene.bounds[1, 2] <= 45


@pytest.mark.skipif(not importlib.util.find_spec("sionna"), reason="needs Sionna RT")
def test_sionna_and_we_open_each_others_scenes(tmp_path):
    rt = pytest.importorskip("sionna.rt")
    files = sorted(Path(rt.__file__).parent.glob("scenes/*/*.xml"))
    assert len(files) >= 13
    for file in files:
        theirs, ours = rt.load_scene(str(file)), load_scene(file)
        counts = {}
        for item in ours.objects.values():
            counts[item.material] = counts.get(item.material, 0) + len(item.mesh.faces)
        for item in theirs.objects.values():
            counts[item.radio_material.name] -= item.mi_mesh.face_count()
        assert not any(counts.values()), file
        box = theirs.mi_scene.bbox()
        assert_allclose(ours.bounds, [list(box.min), list(box.max)], atol=1e-4)
    ours = town(blocks=2)
    ours.materials["concrete"].conductivity = 0.5
    ours.save(tmp_path / "town.xml")
    theirs = rt.load_scene(str(tmp_path / "town.xml"), merge_shapes=False)
    assert set(theirs.objects) == set(ours.objects)
    assert theirs.objects["ground"].radio_material.conductivity[0] == 0.5
