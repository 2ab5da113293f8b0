"""Every reader on files damaged at random, and every writer on a full disk.

RAYGRAD_TEST_ROUNDS="FIRST LAST" tries other damage.
"""

import io
import os
import random
import re
import zipfile

import numpy as np
import pytest
from test_scene_files import POINTS, UP, Model, png

import raygrad as rg
from raygrad import cli
from raygrad.cli.positions import read_positions

FIRST, LAST = map(int, os.environ.get("RAYGRAD_TEST_ROUNDS", "0 40").split())
WORDS = [
    *b"0 -1 1 2 7 99999999999 -2147483649 1e308 1e-320 nan -inf 0.5 null true [] {} // # x".split(),
    *(b"", b"\n", b"\0", b"\xff\xfe", b'""', b"9" * 5000, b"[[1]]"),
]
BOX = rg.shapes.box()
CLOUD = rg.points.Splats(
    BOX.vertices, colors=abs(BOX.vertices), scales=np.full(len(BOX.vertices), 0.1)
)
FLAM3 = """<flame name="a" size="64 48" center="0 0" scale="20" rotate="5" gamma="3" brightness="4">
<xform weight="0.5" color="0" linear="1" coefs="0.5 0 0 0.5 0 0" chaos="1 0.5" opacity="1"/>
<xform weight="0.5" color="1" julian="0.5" julian_power="3" julian_dist="1"
 coefs="0.5 0 0 0.5 0.5 0" post="1 0 0 1 0.1 0"/>
<finalxform color="0" symmetry="1" spherical="1" coefs="1 0 0 1 0 0"/>
<palette count="2" format="RGB">FF0000 0000FF</palette></flame>"""
MODEL = """mtllib paint.mtl\no part\nv 0 0 0 1 0 0\nv 1 0 0 0 1 0\nv 1 1 0 0 0 1\nv 0 1 0 1 1 1
vt 0 0\nvt 1 1\nvn 0 0 1\ns 1\nusemtl paint\nf 1/1/1 2/2/1 3/2/1 -1/1/1\n"""
PAINT = """newmtl paint\nKd 1 0.5 0\nKs 0.1 0.1 0.1\nNs 40\nd 0.9
map_Kd -s 2 2 1 -o 0.5 0 0 -clamp on paint.png\nbump -bm 0.5 paint.png\n"""
TEXT_PLY = """ply\nformat ascii 1.0\nelement vertex 4\nproperty float x\nproperty float y
property float z\nproperty uchar red\nproperty uchar green\nproperty uchar blue\nelement face 2
property list uchar int vertex_indices\nend_header
0 0 0 1 2 3\n1 0 0 4 5 6\n1 1 0 7 8 9\n0 1 0 0 0 0\n4 0 1 2 3\n3 0 1 2\n"""
TEXT_STL = """solid a\nfacet normal 0 0 1\nouter loop\nvertex 0 0 0\nvertex 1 0 0\nvertex 0 1 0
endloop\nendfacet\nendsolid a\n"""


def text(content):
    return lambda path: path.write_text(content)


def painted(path):
    for name, content in (("model.obj", MODEL), ("paint.mtl", PAINT)):
        path.with_name(name).write_text(content)
    path.with_name("paint.png").write_bytes(png())


def animated(path):
    model = Model(path.parent)
    face = model.triangle(0, NORMAL=UP, TEXCOORD_0=POINTS[:, :2], WEIGHTS_0=np.eye(4)[[0] * 3])
    face["attributes"]["JOINTS_0"] = model.array(np.zeros((3, 4)), "<u2")
    face |= {"indices": model.array([0, 1, 2], "<u2"), "targets": [{"POSITION": model.array(UP)}]}
    keys = {"input": model.array([0, 1, 2]), "output": model.array(POINTS)}
    channel = {"sampler": 0, "target": {"node": 1, "path": "translation"}}
    model.save(
        path.suffix,
        meshes=[{"primitives": [face], "weights": [0.5]}],
        materials=[{"pbrMetallicRoughness": {"baseColorTexture": {"index": 0}}}],
        textures=[{"source": 0}],
        images=[{"bufferView": model.view(png())}],
        skins=[{"joints": [1]}],
        nodes=[{"mesh": 0, "skin": 0}, {"rotation": [0, 0, 0, 1], "children": [0]}],
        animations=[{"samplers": [keys], "channels": [channel]}],
    )


def drawn(path):
    graph = rg.render.load_scene(path.with_name("model.obj") if path.suffix == ".mtl" else path)
    return rg.render.render(graph, rg.Camera.look_at((0, 1, 3), (0, 0, 0), size=(4, 4)))


def posed(path):
    rg.load_mesh(path)
    return rg.render.load_scene(path, times=0.5).flatten()


def emitted(path):
    return rg.flame.points(rg.flame.load(path), 20)


def town(path):
    return rg.radio.town(blocks=1).save(path)


#: By file name: what writes it, and what reads it.
FILES = {
    **{f"box.{kind}": (BOX.save, rg.load_mesh) for kind in ("obj", "ply", "stl", "off", "glb")},
    "text.ply": (text(TEXT_PLY), drawn),
    "text.stl": (text(TEXT_STL), rg.load_mesh),
    "model.obj": (painted, drawn),
    "paint.mtl": (painted, drawn),
    "model.gltf": (animated, posed),
    "model.glb": (animated, posed),
    "splats.ply": (CLOUD.save, rg.io.load_surfels),
    "scene.raygrad": (rg.Scene(BOX).save, rg.load),
    "camera.raygrad": (rg.Camera.look_at((0, 1, 3), (0, 0, 0)).save, rg.load),
    "town.xml": (town, rg.radio.load_scene),
    "flame.ifsjson": (rg.flame.preset("tetrahedron").save, emitted),
    "old.flame": (text(FLAM3), emitted),
    "places.csv": (text("name,x,y,z\na,1,2,3\nb,4.5,5,6\n"), read_positions),
}


def damaged(data, chance):
    if data.startswith(b"PK") and chance.random() < 0.8:  # or the checksum would catch it all
        with (
            zipfile.ZipFile(io.BytesIO(data)) as old,
            zipfile.ZipFile(file := io.BytesIO(), "w") as new,
        ):
            chosen = chance.choice(old.namelist())
            for name in old.namelist():
                new.writestr(
                    name, damaged(old.read(name), chance) if name == chosen else old.read(name)
                )
        return file.getvalue()
    words = [match.span() for match in re.finditer(rb"[-.\w]+", data)] or [(0, 0)]
    numbers = [span for span in words if data[span[1] - 1 : span[1]].isdigit()] or words
    start, end = chance.choice(chance.choice([words, numbers]))
    at, other = chance.randrange(len(data)), data[slice(*chance.choice(words))]
    return chance.choice(
        [
            *[data[:start] + chance.choice(WORDS) + data[end:]] * 3,
            data[:start] + chance.choice(WORDS)[: end - start].ljust(end - start) + data[end:],
            data[:start] + other + data[end:],
            data[:at] + bytes([chance.choice([0, 1, 0x7F, 0xFF, data[at] ^ 1])]) + data[at + 1 :],
            data[:at] + data[chance.randrange(len(data)) :],
            data[:at] + b" ",
        ]
    )


@pytest.mark.parametrize("name", FILES)
def test_a_damaged_file_is_read_or_refused(tmp_path, name):
    write, read = FILES[name]
    write(path := tmp_path / name)
    read(path)
    whole, refusals = path.read_bytes(), 0
    for seed in range(FIRST, LAST + 1):
        path.write_bytes(damaged(whole, random.Random(seed)))
        try:
            read(path)
        except (ValueError, OSError):
            refusals += 1
        except Exception as error:
            raise AssertionError(f"seed {seed}") from error
    assert refusals


def command(line):
    def run(path):
        if cli.main([*line.split(), "-q", "-o", str(path)]):
            raise OSError(path.name)

    return run


WRITERS = {
    **{name: FILES[name][0] for name in FILES if re.match(r"box|splats|scene|town|flame", name)},
    "flame.png": command("flame --size 32 32"),
    "volume.npz": command("flame --resolution 16 --steps 10000"),
    "paths.csv": command("paths --max-depth 1 --samples 1000"),
    "map.npz": command("radio-map --samples 1000 --cell-size 50"),
    "response.wav": command("rir"),
}


@pytest.mark.parametrize("name", WRITERS)
def test_a_full_disk_keeps_the_old_file_and_leaves_no_other(tmp_path, capsys, monkeypatch, name):
    monkeypatch.setattr("sys.dont_write_bytecode", True)  # which would be cut short too
    resource = pytest.importorskip("resource")
    (path := tmp_path / name).write_text("earlier")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, limits[1]))
    try:
        with pytest.raises(OSError, match=name) as failure:
            WRITERS[name](path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert "too large" in capsys.readouterr().err + str(failure.value)
    assert [(own.name, own.read_text()) for own in tmp_path.iterdir()] == [(name, "earlier")]
