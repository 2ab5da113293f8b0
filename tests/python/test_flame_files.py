"""Flame documents, and `raygrad flame`."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import raygrad as rg
from raygrad.cli import main
from raygrad.flame import Flame2D, Iterator, Xform

LEAST = {"Iterators": [{"Transform": {"Item1": "Cube", "Item2": "1.1"}}], "xaos": [[1]]}
PLUGIN = "@Name: Würfel\r\n@Version: 2\r\n@Side: 1, its size\r\nreturn @Side * vec3(random(next));"
XML = """<?xml version="1.0"?>
<flame name="a &amp; b" size="40 30" center="0.5 0" scale="5" zoom="1" rotate="10" nick="x">
  <xform weight="2" color="0.5 0" symmetry="0.2" linear3D="0.5" flatten="1" julian="0.3"
         julian_power="3" coefs="0.5 0.1 -0.1 0.5 0.3 0" chaos="0.5" wedge="0"/>
  <xform weight="1" plotmode="off" spherical="1" post="1 0 0 1 0 0.5"/>
  <finalxform opacity="0.5" swirl="1" color_speed="0"/>
  <symmetry kind="-3"/>
  <palette count="2" format="RGB"> FF8000
     0000ff </palette>
  <edit><flame/></edit>
</flame>
<flame><xform weight="1" linear="1"/><colors count="1" data="00102030"/></flame>"""


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def load(content, **keywords):
    Path("a").write_text(content if isinstance(content, str) else json.dumps(content), "utf-8")
    return rg.flame.load("a", **keywords)


def with_iterator(**fields):
    return LEAST | {"Iterators": [LEAST["Iterators"][0] | fields]}


def named(*names):
    iterators = [{"Transform": {"Item1": name, "Item2": version}} for name, version in names]
    return {"Iterators": iterators, "xaos": np.ones((len(names),) * 2).tolist()}


@pytest.mark.parametrize("name", rg.flame.PRESETS)
def test_a_saved_preset_gives_the_same_picture(name):
    flame = rg.flame.preset(name)
    flame.save("a.ifsjson")
    assert Path("a.ifsjson").read_bytes().startswith(b"\xef\xbb\xbf{")
    image = rg.flame.render(flame, (27, 48), chains=64)
    assert 0.03 < (image[..., 3] > 0).mean() < 0.7
    assert not image[[0, -1], :, 3].any()
    assert_array_equal(rg.flame.render(rg.flame.load("a.ifsjson"), (27, 48), chains=64), image)


def test_defaults_nulls_and_unknown_keys():
    flame = load(
        "\ufeff" + json.dumps(with_iterator(Name=None, Id=7) | {"Camera": None, "New": [1]})
    )
    assert flame.iterators == [Iterator("Cube", extra={"Id": 7})]
    assert (flame.entropy, flame.size, flame.camera) == (0.01, (1080, 1920), rg.flame.Viewpoint())
    flame.iterators *= 2
    flame.xaos, flame.title = None, 'a "b"\n\udc80'
    flame.save("b.IFSJSON")
    saved = json.loads(Path("b.IFSJSON").read_text("utf-8-sig"))
    assert ([i["Id"] for i in saved["Iterators"]], saved["New"]) == ([7, 1], [1])
    assert (saved["Title"], saved["TargetIterationLevel"]) == (flame.title, 15)


def test_fields_of_other_forms():
    keys = {"1": {"X": 1}, "0": {"Y": 1e-05}}
    flame = load(LEAST | {"BackgroundColor": "9, 0, 51, 255", "Palette": {"KeyColors": keys}})
    assert flame.background == (0, 0.2, 1)
    assert_allclose(flame.palette[[0, 256]], [[0, 1e-5, 0], [0.25, 0.75e-5, 0]])
    assert load(LEAST | {"BackgroundColor": "DarkRed"}).background == (139 / 255, 0, 0)
    assert load(named(("Möbius", "1.1"))).iterators[0].transform == "Möbius Pow2"
    with pytest.warns(UserWarning, match="version '0.9' of Cube, and gets 1.1"):
        load(named(("Cube", "0.9")))
    with pytest.warns(UserWarning, match="animation is kept"):
        load(LEAST | {"Dopesheet": {"Channels": {"a": 1}}})


def test_plugins_come_from_files_and_folders():
    document = named(("Würfel", "2"), ("zeta", "1"), ("Cube", "1.1"), ("cube", "1.1"))
    with pytest.raises(ValueError, match="a: unknown transforms: 'Würfel', 'cube', 'zeta'"):
        load(document)
    Path("w.IFSTF").write_text(PLUGIN, "utf-8-sig")
    document = named(("Würfel", "2"))
    document["Iterators"][0]["RealParams"] = {"Side": 3, "Old": 1}
    for plugins in (".", ["w.IFSTF"], rg.flame.plugin(PLUGIN)):
        assert 2.9 < rg.flame.points(load(document, plugins=plugins), 999).positions.max() < 3
    Path("w.IFSTF").write_text(PLUGIN + "\nreturn 1;", "utf-8")
    with pytest.raises(ValueError, match=r"w\.IFSTF: line 5: expected vec3"):
        load(document, plugins=".")


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("", "the file is empty"),
        ("{", "not valid JSON"),
        ("[" * 100_000, "nested too deeply"),
        ("[1]", "the document must be an object"),
        ({"xaos": []}, "Iterators is missing"),
        (LEAST | {"Iterators": []}, "Iterators must have 1 to"),
        (LEAST | {"xaos": [[1, 1]]}, "xaos must be 1 by 1"),
        (LEAST | {"xaos": [[-1]]}, r"xaos\[0\]\[0\]"),
        (LEAST | {"Palette": {"Colors": []}}, "Palette.Colors must be 1 or more by 3"),
        (LEAST | {"Camera": {"Position": {"X": "1"}}}, "Camera.Position.X must be a finite number"),
        (LEAST | {"Camera": {"Projection": 3}}, "Camera.Projection"),
        (LEAST | {"BackgroundColor": "1, 2"}, "BackgroundColor"),
        (LEAST | {"ImageResolution": "0, 5"}, "ImageResolution"),
        (LEAST | {"Entropy": 10**400}, "Entropy"),
        (with_iterator(BaseWeight=float("nan")), r"Iterators\[0\].BaseWeight"),
        (with_iterator(StartWeight=0), "every StartWeight is 0"),
        (with_iterator(Transform="Cube"), r"Iterators\[0\].Transform must be an object"),
        ('\n\n{"a":}', "not valid JSON: .* line 3 "),
        ("\n\n<flame>", "not valid XML: .* line 3$"),
        ('<flame><xform weight="1"/><finalxform/><finalxform/></flame>', "only one <finalxform>"),
        ('<!DOCTYPE a [<!ENTITY b "c">]><flame/>', "not valid XML"),
        ("<flames/>", "it has 0 <flame>"),
        ('<flame><xform linear="1"/></flame>', "<xform> 1: weight is missing"),
        ('<flame><xform weight="0,5"/></flame>', "<xform> 1: weight must be 1 number"),
        ('<flame><xform weight="1" coefs="1 0"/></flame>', "coefs must be 6 numbers"),
        ('<flame><xform weight="1"/><palette>ff</palette></flame>', "6 hexadecimal digits"),
        ('<flame><xform weight="1"/><symmetry kind="1e9"/></flame>', "<symmetry>: kind"),
        (
            '<flame><xform weight="1" cpow="1" cpow_r="2"/><finalxform auger="1"/></flame>',
            "unknown variations: 'auger', 'cpow'$",
        ),
    ],
    ids=lambda value: str(value)[-30:],
)
def test_a_malformed_document_names_the_field(content, words):
    with pytest.raises(ValueError, match=f"^a: .*{words}"):
        load(content)


def test_accents_may_be_decomposed():
    flame = load(with_iterator(Transform={"Item1": "He\u0301non", "Item2": "1.0"}))
    assert flame.iterators[0].transform == "Hénon"
    assert rg.flame.plugin("@Name: e\u0301\n@Version: 1\nreturn p;").name == "é"


def test_a_camera_in_space_gets_a_warning():
    with pytest.warns(UserWarning, match="drawn flat, without its cam_pitch$"):
        load(XML.replace("<flame ", '<flame cam_pitch="0.5" cam_yaw="0.0E0" '))


def test_results_are_not_saved_under_the_suffix_of_another_format():
    with pytest.raises(ValueError, match=r"a\.jpg: this is saved as \.png"):
        rg.flame.save_picture(np.zeros((2, 2, 4)), "a.jpg")
    with pytest.raises(ValueError, match=r"a\.vdb: this is saved as \.npz"):
        rg.flame.volume(rg.flame.preset(), 2, steps=1).save("a.vdb")
    with pytest.raises(ValueError, match=r"image must be \[height, width"):
        rg.flame.save_picture(np.zeros((4, 4)), "a.png")
    assert not os.listdir()


def test_xml_is_read_and_saved():
    flame = load(XML)
    first, second, *symmetries = flame.xforms
    assert first.variations == {"linear": 0.5, "julian": 0.3}
    assert (first.color_index, first.color_speed, second.opacity) == (0.5, 0.4, 0)
    assert (flame.title, flame.size, flame.scale, flame.final.opacity) == (
        "a & b",
        (30, 40),
        10,
        0.5,
    )
    assert_allclose([x.coefs[0] for x in symmetries], [-0.5, -0.5, -1])
    assert flame.xaos[0].tolist() == [0.5, 1, 1, 1, 1]
    assert_allclose(flame.palette, [[1, 128 / 255, 0], [0, 0, 1]])
    assert_allclose(load(f"<flames>{XML}</flames>", index=1).palette * 255, [[16, 32, 48]])
    flame.save("b.flame")
    again = rg.flame.load("b.flame")
    assert (again.xforms, again.final, again.extra) == (flame.xforms, flame.final, {"nick": "x"})
    assert_array_equal(rg.flame.render(again, chains=64), rg.flame.render(flame, chains=64))
    assert not rg.flame.points(flame, 100).positions[:, 2].any()
    with pytest.raises(ValueError, match=r"is saved as \.flame"):
        flame.save("b.ifsjson")
    with pytest.warns(UserWarning, match="flam3's own table"):
        load('<flame palette="3"><xform weight="1" blur="1"/></flame>')


@pytest.mark.skipif(not shutil.which("flam3-render"), reason="flam3-utils is not installed")
def test_every_variation_gives_the_picture_of_flam3():
    rng = np.random.default_rng(0)
    defaults = {k: v for t in rg.flame.variations().values() for k, v in t.defaults.items()}
    parameters = {
        k: 3 if k.endswith(("power", "slices")) else v + rng.uniform(0.3, 0.8)
        for k, v in defaults.items()
    }
    parameters["perspective_dist"] = 3
    source = Xform({"square": 1}, post=(2.5, 0, 0, 2, 0.2, -0.1), opacity=0, color_speed=1)
    view = {"size": (12, 16), "scale": 4, "rotate": 30, "center": (0.2, 0.1), "quality": 2000}
    tone = {"brightness": 1, "gamma": 1.2, "vibrancy": 0.7, "palette": np.eye(3)}
    flames = {}
    for name in rg.flame.variations():
        xform = Xform({"linear": 0.1, name: 0.8}, (0.9, 0.2, -0.3, 0.8, 0.45, -0.35), color_index=1)
        xform.parameters = {k: v for k, v in parameters.items() if k.startswith(f"{name}_")}
        flames[name] = Flame2D([source, xform], xaos=1 - np.eye(2), **view, **tone)
    flames["linear"].final = Xform({"swirl": 1}, opacity=0.5, color_speed=0.3)
    texts = []
    for flame in flames.values():
        flame.extra = {"filter": "0", "estimator_radius": "0"}
        flame.save("a.flame")
        texts.append(Path("a.flame").read_text())
    settings = {"format": "ppm", "verbose": "0", "nthreads": "1", "isaac_seed": "a"}
    text = f"<flames>{''.join(texts)}</flames>"
    subprocess.run("flam3-render", input=text.encode(), env=os.environ | settings, check=True)
    for number, (name, flame) in enumerate(flames.items()):
        with Image.open(f"{number:05}.ppm") as image:
            theirs = np.asarray(image) / 255
        ours = np.floor(rg.flame.render(flame, quality=2000, chains=64)[..., :3] * 256) / 255
        assert abs(ours - theirs).sum() < 0.05 * theirs.sum(), name


def test_the_command_writes_a_cloud_by_default(capsys):
    assert main(["flame", "-n", "3e3", "--layout", "compact"]) == 0
    printed = capsys.readouterr()
    assert "3,000 points in" in printed.out
    assert "dimension" in printed.out
    assert "saving: 100%" in printed.err
    wanted = rg.flame.points(rg.flame.preset(), 3000).positions
    assert_array_equal(rg.io.load_splats("flame.ply").positions, wanted)


def test_the_command_writes_a_picture_that_holds_its_flame_and_a_volume(capsys):
    assert main(["flame", "lace", "-o", "a.png", "--size", "32", "20", "--smooth", "-q"]) == 0
    with Image.open("a.png") as image:
        assert image.size == (32, 20)
    assert main(["flame", "a.png", "-o", "a.npz", "--resolution", "8", "--steps", "1e5", "-q"]) == 0
    assert not capsys.readouterr().err
    wanted = rg.flame.volume(rg.flame.preset("lace"), 8, steps=1e5)
    with np.load("a.npz") as saved:
        assert saved["version"] == 1
        assert_array_equal(saved["density"], wanted.density)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["spirl"], "nor one of the presets"),
        (["-o", "a.obj"], "must end with one of .ply, .png, .npz"),
        (["--plugins", ".", "a"], "need a document, named before them"),
        (["-n", "5", "-o", "a.png"], "--points is for .ply files"),
        (["a", "-o", "b.png", "--size", "8", "8"], "the picture is empty"),
    ],
)
def test_the_command_refuses_and_writes_nothing(arguments, words, capsys):
    load(LEAST | {"Camera": {"Position": {"Z": 10}}})
    assert main(["flame", "-q", *arguments]) == 1
    assert words in capsys.readouterr().err
    assert os.listdir() == ["a"]
