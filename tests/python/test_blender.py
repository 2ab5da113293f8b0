"""Clouds and volumes in Blender, and its extension. These need the package bpy."""

import importlib
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import raygrad as rg

bpy = pytest.importorskip("bpy")

EXTENSION = Path(__file__).parents[2] / "blender"
ORANGE, TEAL = (1, 0.25, 0), (0.1, 0.6, 0.7)
#: Without a usable OpenGL, EEVEE ends the process.
ENGINES = ["CYCLES", *["EEVEE"] * ("RAYGRAD_TEST_EEVEE" in os.environ)]
XML = """<flame name="gasket" size="64 64" scale="30">
<xform weight="1" color="0" coefs="0.5 0 0 0.5 0 0.5" linear="1"/>
<xform weight="1" color="1" coefs="0.5 0 0 0.5 0.5 0" linear="1"/>
<xform weight="1" color="1" coefs="0.5 0 0 0.5 -0.5 0" linear="1"/>
<color index="0" rgb="255 0 0"/></flame>"""


@pytest.fixture(autouse=True)
def _empty_scene():
    bpy.ops.wm.read_factory_settings(use_empty=True)


def picture(folder, engine="CYCLES"):
    """[32, 32, 4] sRGB and alpha of the square from -2 to 2, seen from above with y up."""
    scene = bpy.context.scene
    if not scene.camera:
        scene.camera = bpy.data.objects.new("Camera", bpy.data.cameras.new("Camera"))
        scene.collection.objects.link(scene.camera)
    scene.camera.location, scene.camera.data.type, scene.camera.data.ortho_scale = (
        (0, 0, 5),
        "ORTHO",
        4,
    )
    eevee = "BLENDER_EEVEE" if bpy.app.version >= (5, 0) else "BLENDER_EEVEE_NEXT"
    scene.render.engine = eevee if engine == "EEVEE" else engine
    scene.cycles.samples, scene.cycles.use_denoising, scene.eevee.taa_render_samples = 32, False, 16
    scene.eevee.volumetric_tile_size = "1"
    scene.render.resolution_x = scene.render.resolution_y = 32
    scene.render.film_transparent, scene.view_settings.view_transform = True, "Standard"
    scene.render.dither_intensity, scene.render.filepath = 0, str(folder / "picture.png")
    bpy.ops.render.render(write_still=True)
    return np.asarray(Image.open(scene.render.filepath)) / 255


def attribute(owner, name, key, width):
    values = np.empty(len(owner.data.points) * width, np.float32)
    owner.data.attributes[name].data.foreach_get(key, values)
    return values.reshape(-1, width)


def test_points_have_the_attributes_of_splats():
    cloud = rg.flame.Cloud(np.eye(3), np.tile([*ORANGE, 0.5], (3, 1)), radius_scale=2)
    owner, radius = rg.flame.to_blender(cloud, "Three"), cloud.radius[0]
    assert (owner.type, list(bpy.context.scene.objects)) == ("POINTCLOUD", [owner])
    assert [len(kind) for kind in (bpy.data.pointclouds, bpy.data.node_groups)] == [1, 0]
    harmonic = [1.7724539, -0.8862269, -1.7724539, 0.5]
    expected = {
        ("radius", "value"): [radius],
        ("ifs_color", "color"): [1, 0.0508761, 0, 1],
        ("opacity", "value"): [0.5],
        ("scale", "vector"): [radius] * 3,
        ("rotation", "value"): [1, 0, 0, 0],
        ("color", "color"): harmonic,
    }
    if bpy.app.version >= (5, 3):
        expected["radiance:base", "vector"] = harmonic
    for names, row in expected.items():
        assert_allclose(attribute(owner, *names, len(row)), [row] * 3, rtol=1e-5)
    assert_array_equal(attribute(owner, "position", "vector", 3), np.eye(3))
    other = rg.flame.to_blender(cloud, decode_srgb=False, splat_color=False)
    assert_array_equal(attribute(other, "ifs_color", "color", 4)[0], [*ORANGE, 1])
    assert "color" not in other.data.attributes


def test_an_object_takes_new_points_and_keeps_its_material():
    owner = rg.flame.to_blender(rg.points.Splats(np.eye(3)))
    material = owner.data.materials[0]
    for count in (0, 7):
        assert rg.flame.to_blender(rg.points.Splats(np.ones((count, 3))), into=owner) == owner
        assert (len(owner.data.points), list(owner.data.materials)) == (count, [material])
    assert [len(kind) for kind in (bpy.data.pointclouds, bpy.data.materials)] == [1, 1]
    with pytest.raises(TypeError, match="into must be a Blender object of type POINTCLOUD"):
        rg.flame.to_blender(rg.points.Splats(np.eye(3)), into=material)


@pytest.mark.parametrize("engine", ENGINES)
def test_points_render_in_their_colors_and_sizes(tmp_path, engine):
    positions = [(-1, 1, 0), (1, 1, 0), (1, -1, 0)]
    rg.flame.to_blender(rg.points.Splats(positions, [ORANGE, TEAL, TEAL], [1, 1, 0], [0.9, 0.5, 1]))
    image = picture(tmp_path, engine)
    assert_allclose(image[8, [8, 24]], [(*ORANGE, 1), (*TEAL, 1)], atol=0.01)
    assert not image[17:, :, 3].any()
    area = image[..., 3].sum() / 64
    assert_allclose(area, np.pi * (0.9**2 + 0.5**2), rtol=0.4 if engine == "EEVEE" else 0.03)


def test_points_without_emission_are_dark_without_light(tmp_path):
    rg.flame.to_blender(rg.points.Splats([(0, 0, 0)], scales=[1]), emission=0)
    assert_array_equal(picture(tmp_path)[16, 16], [0, 0, 0, 1])


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("unit", [1e-9, 1e9])
def test_a_volume_renders_where_it_is_in_its_colors(tmp_path, engine, unit):
    density, color = np.zeros((16, 12, 8), np.float32), np.zeros((16, 12, 8, 3), np.float32)
    density[:6, 6:], color[:6, 6:] = unit, ORANGE
    density[10:, :6, 3], color[10:, :6, 3] = unit, TEAL  # one voxel thick
    volume = rg.flame.Volume(density, color, np.array([-2, -1.5, -1]), 0.25, 0, 1 / unit)
    try:
        assert rg.flame.to_blender(volume).type == "VOLUME"
    except ImportError as error:
        pytest.skip(str(error))
    image, loose = picture(tmp_path, engine), engine == "EEVEE"
    assert_allclose(image[10, 6], (*ORANGE, 1), atol=0.1 if loose else 0.03)
    assert_allclose(image[22, 26], (*TEAL, 1 - np.exp(-1)), atol=0.25 if loose else 0.12)
    assert image[[22, 10, 1], [6, 26, 6], 3].max() < 0.02


@pytest.fixture
def extension(monkeypatch):
    monkeypatch.syspath_prepend(EXTENSION)
    module = importlib.import_module("raygrad_flames")
    module.register()
    yield module
    module.unregister()


def entry(settings, iterator, key):
    return next(entry for entry in settings.iterators[iterator].entries if entry.key == key)


def assert_shows(owner, flame, count, radius_scale=1):
    cloud = rg.flame.points(flame, count, radius_scale=radius_scale)
    assert_array_equal(attribute(owner, "position", "vector", 3), cloud.positions)
    assert_array_equal(attribute(owner, "radius", "value", 1)[:, 0], cloud.radius)


def test_the_extension_follows_edits(extension, tmp_path):
    flame, emitting = rg.flame.preset("tetrahedron"), extension.emitting
    flame.save(tmp_path / "four.ifsjson")
    bpy.ops.raygrad.import_flame(filepath=str(tmp_path / "four.ifsjson"), count=500)
    owner, flame = bpy.context.object, rg.flame.load(tmp_path / "four.ifsjson")
    settings = owner.raygrad_flame
    assert not bpy.app.timers.is_registered(emitting.emit_waiting)
    assert_shows(owner, flame, 500)

    settings.count, settings.radius_scale = 800, 2
    entry(settings, 0, "field:weight").numbers[0] = flame.iterators[0].weight = 3
    name = next(key for key, v in flame.iterators[1].parameters.items() if np.size(v) == 3)
    entry(settings, 1, f"parameters:{name}").numbers = flame.iterators[1].parameters[name] = (
        0.5,
        0.25,
        0.5,
    )
    assert bpy.app.timers.is_registered(emitting.emit_waiting)
    emitting.emit_waiting()  # timers need Blender's event loop
    assert_shows(owner, flame, 800, 2)
    bpy.ops.raygrad.export_splats(filepath=str(tmp_path / "four.ply"))
    assert len(rg.io.load_splats(tmp_path / "four.ply")) == 800

    for k in range(len(flame.iterators)):
        entry(settings, k, "field:opacity").numbers[0] = 0
    emitting.emit_waiting()
    assert settings.has_failed
    assert "opacity" in settings.status
    assert_shows(owner, flame, 800, 2)
    bpy.ops.raygrad.reload_flame()
    assert_shows(owner, rg.flame.load(tmp_path / "four.ifsjson"), 800, 2)


def test_edits_of_a_flat_flame_outlast_saving_the_scene(extension, tmp_path):
    (path := tmp_path / "gasket.flame").write_text(XML)
    bpy.ops.raygrad.import_flame(filepath=str(path), count=300)
    entry(bpy.context.object.raygrad_flame, 0, "affine:offset").numbers[:2] = 0.25, 1
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "scene.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "scene.blend"))
    assert len(bpy.context.object.data.points) == 300
    bpy.ops.raygrad.emit_flame()
    flame = rg.flame.load(path)
    flame.xforms[0].coefs = (0.5, 0, 0, 0.5, 0.25, 1)
    assert_shows(bpy.context.object, flame, 300)
    with pytest.raises(RuntimeError, match="No such file"):
        bpy.ops.raygrad.import_flame(filepath=str(tmp_path / "missing.flame"))


def test_the_panel_names_only_what_exists(extension):
    class Layout:
        def __init__(self):
            self.layout, self.drawn = self, []

        def prop(self, owner, name, **_):
            self.drawn.append(owner.bl_rna.properties[name].name)

        def __getattr__(self, _):
            return lambda *_, **__: self

    bpy.ops.raygrad.add_flame(count=100)
    bpy.context.object.raygrad_flame.iterators[0].is_open = True
    extension.interface.FlamePanel.draw(panel := Layout(), bpy.context)
    assert {"Points", "Radius Multiplier", "numbers"} <= set(panel.drawn)


def test_the_zip_installs_and_brings_its_wheel(tmp_path):
    wheel = os.environ.get("RAYGRAD_TEST_WHEEL") or pytest.skip("RAYGRAD_TEST_WHEEL is not set")
    subprocess.run(
        [sys.executable, EXTENSION / "package.py", tmp_path / "a.zip", wheel], check=True
    )
    code = f"""if True:
        import bpy
        bpy.ops.extensions.package_install_files(
            filepath={str(tmp_path / "a.zip")!r}, repo="user_default", enable_on_install=True
        )
        bpy.ops.raygrad.add_flame(count=123)
        import raygrad
        print("found", len(bpy.context.object.data.points), raygrad.__file__, flush=True)
    """
    settings = {"BLENDER_USER_RESOURCES": str(tmp_path), "PYTHONPATH": ""}
    result = subprocess.run(
        [sys.executable, "-c", code], env=os.environ | settings, capture_output=True, text=True
    )
    assert f"found 123 {tmp_path}" in result.stdout, result.stdout + result.stderr
