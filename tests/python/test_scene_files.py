"""Scenes in glTF, GLB, OBJ and PLY files written by hand."""

import base64
import io
import json
import struct

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import raygrad as rg
from raygrad.render import Attribute, load_scene

POINTS = np.array([[0, 0, 0], [1, 0, 0], [0, 1, 0]], float)
UP, QUARTER = np.array([[0, 0, 1.0]] * 3), [0, 0, 0.5**0.5, 0.5**0.5]
TEXELS = np.arange(24, dtype=np.uint8).reshape(2, 3, 4) * 10


def png(texels=TEXELS):
    Image.fromarray(texels).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


class Model:
    def __init__(self, folder):
        self.folder, self.data = folder, b""
        self.tree = {"asset": {"version": "2.0"}, "bufferViews": [], "accessors": []}

    def view(self, data):
        self.tree["bufferViews"].append(
            {"buffer": 0, "byteOffset": len(self.data), "byteLength": len(data)}
        )
        self.data += data + bytes(-len(data) % 4)
        return len(self.tree["bufferViews"]) - 1

    def array(self, values, dtype="<f4"):
        values = np.array(values, dtype).reshape(len(values), -1)
        kind = {1: "SCALAR", 16: "MAT4"}.get(values.shape[1], f"VEC{values.shape[1]}")
        code = {"<f4": 5126, "<u2": 5123}[dtype]
        view = self.view(values.tobytes())
        entry = {"bufferView": view, "componentType": code, "count": len(values), "type": kind}
        self.tree["accessors"].append(entry)
        return len(self.tree["accessors"]) - 1

    def triangle(self, material=None, **attributes):
        own = {
            "attributes": {n: self.array(a) for n, a in ({"POSITION": POINTS} | attributes).items()}
        }
        return own | ({} if material is None else {"material": material})

    def save(self, suffix=".gltf", **entries):
        path, tree = self.folder / f"model{suffix}", self.tree | entries
        tree.setdefault("nodes", [{"mesh": 0}])
        if suffix == ".gltf":
            uri = "data:;base64," + base64.b64encode(self.data).decode()
            path.write_text(json.dumps(tree | {"buffers": [{"uri": uri}]}))
            return path
        text = json.dumps(tree | {"buffers": [{}]}).encode()
        chunks = b"".join(
            struct.pack("<I4s", len(part), kind) + part
            for kind, part in ((b"JSON", text), (b"BIN", self.data))
        )
        path.write_bytes(b"glTF" + struct.pack("<II", 2, 12 + len(chunks)) + chunks)
        return path


@pytest.fixture
def model(tmp_path):
    (tmp_path / "inner").mkdir()
    return Model(tmp_path / "inner")


def test_the_hierarchy_keeps_its_names_and_a_mirror_keeps_its_outside(model):
    tangents = [[1, 0, 0, 1]] * 3
    meshes = [{"primitives": [model.triangle(NORMAL=UP, TANGENT=tangents)]}]
    nodes = [
        {"name": "root", "translation": [0, 0, 5], "children": [2, 1, 3]},
        {"name": "leg", "mesh": 0, "scale": [-2, 1, 1]},
        {"name": "leg", "mesh": 0, "rotation": QUARTER},
        {"mesh": 0},
    ]
    path = model.save(meshes=meshes, nodes=nodes)
    graph = load_scene(path)
    assert list(graph) == ["default", "root", "leg", "leg.001", "node3"]
    assert (graph["leg.001"].parent, graph["leg"].mesh) == ("root", graph["node3"].mesh)
    flat, joined = graph.flatten(), rg.load_mesh(path)
    assert_allclose(flat.vertices[flat.faces], joined.vertices[joined.faces], atol=1e-6)
    n, t = (flat.attributes[name].corners[:, 0] for name in ("normals", "tangents"))
    assert_allclose([n, rg.mesh.face_geometry(joined).normal], [UP, UP], atol=1e-6)
    assert_allclose(t[:, 3:] * np.cross(n, t[:, :3]), [[-1, 0, 0], [0, 1, 0], [0, 1, 0]], atol=1e-6)


def test_a_far_model_gets_float64_and_a_hidden_node_loads(model):
    nodes = [{"mesh": 0, "translation": [5000000.123, 0, 0], "children": [1]}]
    nodes.append({"mesh": 0, "scale": [0, 0, 0]})
    flat = load_scene(
        model.save(meshes=[{"primitives": [model.triangle()]}], nodes=nodes)
    ).flatten()
    assert flat.vertices[1, 0] == 5000000.123 + 1
    assert np.ptp(flat.vertices[3:], axis=0).max() < 1e-5


@pytest.mark.parametrize("suffix", [".gltf", ".glb"])
def test_materials_textures_and_their_transforms(model, suffix):
    (model.folder / "the bumps.png").write_bytes(png(TEXELS[..., :3]))
    moved = {"offset": [0.5, 0], "rotation": np.pi / 2, "scale": [2, 3], "texCoord": 1}
    pbr = {
        "baseColorFactor": [0.5, 1, 1, 0.25],
        "baseColorTexture": {"index": 0},
        "metallicRoughnessTexture": {"index": 1, "extensions": {"KHR_texture_transform": moved}},
        "metallicFactor": 0,
    }
    glow = {"KHR_materials_emissive_strength": {"emissiveStrength": 4}}
    paint = {"name": "paint", "pbrMetallicRoughness": pbr, "alphaMode": "MASK", "doubleSided": True}
    paint |= {
        "normalTexture": {"index": 1, "scale": 2},
        "emissiveFactor": [1, 0, 0],
        "extensions": glow,
    }
    given = {"TEXCOORD_0": POINTS[:, :2], "TEXCOORD_1": POINTS[:, :2], "COLOR_0": POINTS}
    primitives = [model.triangle(0, **given), model.triangle(1), model.triangle(1, **given)]
    path = model.save(
        suffix,
        meshes=[{"primitives": primitives}],
        materials=[paint, {"extensions": {"KHR_materials_unlit": {}}}],
        textures=[{"source": 0, "sampler": 0}, {"source": 1}],
        images=[{"bufferView": model.view(png())}, {"uri": "The%20Bumps.png"}],
        samplers=[{"magFilter": 9728, "minFilter": 9729, "wrapS": 33071, "wrapT": 33648}],
    )
    graph = load_scene(path)
    flat, paint = graph.flatten(), graph["paint"].material
    assert flat.objects == ("node0", "node0.mesh")
    assert flat.face_material.tolist() == [0, 1, 1]
    tint, texture, by_vertex = paint.base_color.factors
    assert (tint, type(by_vertex), texture.srgb) == ((0.5, 1, 1), Attribute, True)
    assert_allclose(texture.image, TEXELS / 255, rtol=1e-6)
    sampling = texture.filter, texture.mip_filter, texture.wrap_u, texture.wrap_v
    assert sampling == ("nearest", None, "clamp", "mirror")
    assert (paint.opacity.factors[0], paint.opacity.factors[1].channels) == (0.25, (3,))
    assert (paint.alpha_cutoff, paint.two_sided, paint.emission) == (0.5, True, (4, 0, 0))
    assert (paint.metallic, paint.roughness.channels, paint.normal_strength) == (0, (1,), 2)
    assert paint.roughness.image is paint.normal_map.image
    assert_allclose(
        flat.attributes[paint.roughness.uv].corners[0], [[0.5, 0], [0.5, -2], [3.5, 0]], atol=1e-6
    )
    assert flat.attributes["color"].present.tolist() == [True, True, False]
    assert flat.materials[1].albedo == 0
    assert load_scene(path, materials=False).names("material") == ["default"]


def test_cameras_and_lights(model):
    lens = {"type": "perspective", "perspective": {"yfov": np.pi / 2, "znear": 1, "aspectRatio": 2}}
    flat_lens = {"xmag": 2, "ymag": 4, "znear": 0, "zfar": 9}
    lights = [{"type": "spot", "intensity": 2, "color": [1, 0.5, 0], "spot": {"outerConeAngle": 1}}]
    nodes = [
        {"mesh": 0, "camera": 1, "name": "thing"},
        {"camera": 0, "translation": [0, 0, 4], "scale": [3, 3, 3], "name": "eye"},
        {"extensions": {"KHR_lights_punctual": {"light": 0}}, "translation": [1, 2, 3]},
    ]
    path = model.save(
        meshes=[{"primitives": [model.triangle()]}],
        nodes=nodes,
        cameras=[lens, {"type": "orthographic", "orthographic": flat_lens}],
        extensions={"KHR_lights_punctual": {"lights": lights}},
    )
    flat = load_scene(path).flatten()
    seen = flat.cameras["eye"].project([2.0, 1, 0])
    assert_allclose([*seen.pixels, seen.depth], [512 + 128, 256 - 64, 4], rtol=1e-6)
    assert_allclose(flat.cameras["thing.camera"].project([2.0, 4, -1]).pixels, [256, 0], atol=1e-4)
    assert load_scene(path, size=(10, 30)).flatten().cameras["eye"].size == (10, 30)
    ((light, matrix),) = flat.lights
    assert (light.intensity, light.outer, light.direction) == ((2, 1, 0), 1, (0, 0, -1))
    assert_array_equal(matrix[0, :3, 3], [1, 2, 3])


def animated(model):
    """A triangle whose last corner follows a turning joint, and whose second has a morph."""
    bind = np.eye(4)
    bind[3, 1] = -0.5
    primitive = model.triangle(NORMAL=[[1, 0, 0]] * 3, WEIGHTS_0=[[2, 0, 0, 0]] * 3)
    primitive["attributes"]["JOINTS_0"] = model.array([[0, 9, 0, 0], [0] * 4, [1] * 4], "<u2")
    sparse = {"count": 1, "values": {"bufferView": model.view(struct.pack("<3f", 0, 0, 1))}}
    sparse["indices"] = {"bufferView": model.view(b"\1\0"), "componentType": 5123}
    model.tree["accessors"].append(
        {"count": 3, "type": "VEC3", "componentType": 5126, "sparse": sparse}
    )
    primitive["targets"] = [{"POSITION": len(model.tree["accessors"]) - 1}]
    keys = model.array([1, 3])
    samplers = [
        {"input": keys, "output": model.array([[0, 0, 0, 1], QUARTER])},
        {"input": keys, "output": model.array([0, 0, 2, 0, 1, 0]), "interpolation": "CUBICSPLINE"},
    ]
    targets = [{"node": 2, "path": "rotation"}, {"node": 0, "path": "weights"}]
    channels = [{"sampler": k, "target": target} for k, target in enumerate(targets)]
    return model.save(
        meshes=[{"primitives": [primitive], "weights": [0.25]}],
        nodes=[
            {"mesh": 0, "skin": 0, "translation": [9, 9, 9]},
            {"children": [2]},
            {"translation": [0, 0.5, 0]},
        ],
        skins=[{"joints": [1, 2], "inverseBindMatrices": model.array([np.eye(4), bind])}],
        animations=[{"name": "wave", "samplers": samplers, "channels": channels}],
    )


def test_skins_morphs_and_animations(model):
    path, half = animated(model), 0.5**0.5
    assert_allclose(load_scene(path).flatten().vertices, [[0, 0, 0], [1, 0, 0.25], [0, 1, 0]])
    flat = load_scene(path, frames=3, animation="wave").flatten()
    posed = flat.vertices.reshape(3, 3, 3)
    assert_allclose(posed[:, 1, 2], [0, 1, 1])
    assert_allclose(posed[:, 2, :2], [[0, 1], [-half / 2, 0.5 + half / 2], [-0.5, 0.5]], atol=1e-6)
    assert_allclose(flat.attributes["normals"].corners[1, 2], [half, half, 0], atol=1e-6)
    assert_array_equal(load_scene(path, times=2).flatten().vertices, posed[1])
    with pytest.raises(ValueError, match=r"gltf: there is no animation 'run'; it has 'wave'"):
        load_scene(path, frames=2, animation="run")


def textured(model, uri):
    return model.save(
        meshes=[{"primitives": [model.triangle(0)]}],
        materials=[{"normalTexture": {"index": 0}}],
        textures=[{"source": 0}],
        images=[{"uri": uri}],
    )


def test_textures_must_be_there_whole_and_inside_the_folder(model, tmp_path):
    with pytest.raises(FileNotFoundError, match=r"model\.gltf names a texture.*wood\.png"):
        load_scene(textured(model, "wood.png"))
    (model.folder / "wood.png").write_bytes(png()[:50])
    with pytest.raises(ValueError, match=r"model\.gltf: malformed.*'wood\.png' is damaged"):
        load_scene(textured(model, "wood.png"))
    (model.folder / "wood.png").write_text("wood")
    with pytest.raises(ValueError, match=r"unsupported.*'wood\.png' is none of PNG"):
        load_scene(textured(model, "wood.png"))
    (outside := tmp_path / "out.png").write_bytes(png())
    (model.folder / "link.png").symlink_to(outside)
    for uri in (
        "../out.png",
        "..\\out.png",
        str(outside),
        outside.as_uri(),
        "link.png",
        "LINK.png",
    ):
        with pytest.raises(ValueError, match="outside the file's folder"):
            load_scene(textured(model, uri))
        (model.folder / "a.mtl").write_text(f"newmtl m\nmap_Kd {uri}")
        (model.folder / "a.obj").write_text(f"mtllib a.mtl\nusemtl m\n{TRIANGLE}")
        with pytest.raises((ValueError, FileNotFoundError), match=r"outside the file's|is missing"):
            load_scene(model.folder / "a.obj")


def test_any_damage_to_the_json_is_a_message(model):
    path, random = animated(model), np.random.default_rng(0)
    text = path.read_text()

    def places(item):
        keys = (
            item if isinstance(item, dict) else range(len(item)) if isinstance(item, list) else ()
        )
        for key in keys:
            yield item, key
            yield from places(item[key])

    refused = 0
    for _ in range(150):
        tree = json.loads(text)
        holder, key = (found := list(places(tree)))[random.integers(len(found))]
        holder[key] = [None, -1, 1, 10**12, "x", [], {}, 0.5][random.integers(8)]
        path.write_text(json.dumps(tree))
        try:
            load_scene(path, frames=2).flatten()
        except (ValueError, OSError) as error:
            refused += str(path) in str(error) or pytest.fail(str(error))
    assert refused > 75


TRIANGLE = "v 0 0 0\nv 1 0 0\nv 0 1 0\nf -3 -2 -1\n"
OBJ = """mtllib Sub\\My Paints.mtl
v 0 0 0 1 0 0
v 1 0 0 0 0.5 0
v 1 1 0 0 0 1
v 0 1 0 1 1 1  # white
vt 0.25 0.25
vn 0 1 0
o Table
usemtl Material #1
f 1/1/1 2/1/1 3/1/1 4/1/1
o Lamp
usemtl Material #2
s 1
f 2 3 4
o Table
f 4 3 2
"""
MTL = """newmtl Material #1
Kd 0.5 1 1
Ks 0.25
Ns 9  # dull
Tr 0.25
map_Kd -s 2 4 1 -clamp on 1 wood.png
map_Bump -bm 2 C:\\Users\\someone\\gray.png

newmtl Material #2
Pm 1
Ke 1 2 3
map_Bump 1 wood.png

newmtl unused
map_Kd missing.png
"""


@pytest.mark.parametrize("saved", [str, lambda text: "\ufeff" + text.replace("\n", " \r\n")])
def test_obj_with_objects_normals_colors_and_materials(tmp_path, saved):
    (folder := tmp_path / "sub").mkdir()
    (tmp_path / "a.OBJ").write_bytes(saved(OBJ).encode())
    (folder / "my paints.mtl").write_bytes(saved(MTL).encode())
    (folder / "1 wood.png").write_bytes(png())
    (folder / "gray.png").write_bytes(png(np.array([[0, 32768]], np.uint16)))
    flat = load_scene(tmp_path / "a.OBJ").flatten()
    assert (flat.objects, flat.face_material.tolist()) == (("Table", "Lamp"), [0, 0, 1, 1])
    assert_array_equal(
        flat.attributes["normals"].corners[:, 0], [[0, 1, 0]] * 2 + [[0, 0, -1], [0, 0, 1]]
    )
    assert_allclose(flat.attributes["color"].corners[3, 0], [0, 0.2140411, 0], atol=1e-6)
    wood, metal = flat.materials
    tint, texture, _ = wood.albedo.factors
    assert (tint, wood.specular, wood.exponent, wood.opacity) == ((0.5, 1, 1), 0.25, 9, 0.75)
    assert (texture.wrap_u, texture.srgb, wood.bump_strength) == ("clamp", True, 0.02)
    assert_allclose(wood.bump_map.image[0, :, 0], [0, 0.5], atol=1e-4)
    assert_array_equal(flat.attributes["uv"].corners[0, 0], [0.25, 0.75])
    assert_array_equal(flat.attributes[texture.uv].corners[0, 0], [0.5, 0])
    assert (metal.kind, metal.metallic, metal.emission) == ("metallic_roughness", 1, (1, 2, 3))
    assert metal.normal_map.image is texture.image


def test_obj_without_its_materials(tmp_path):
    path = tmp_path / "a.obj"
    path.write_text(f"mtllib a.mtl\nusemtl gold\n{TRIANGLE}")
    with pytest.raises(FileNotFoundError, match=r"material library.*a\.mtl"):
        load_scene(path)
    graph = load_scene(path, materials=False)
    assert (list(graph), graph["mesh"].mesh.use_face_normals) == (["default", "mesh"], True)
    path.with_suffix(".mtl").write_text("newmtl lead")
    with pytest.raises(ValueError, match="'gold' is in none of its libraries"):
        load_scene(path)


def test_other_formats_are_one_object(tmp_path):
    names = [f"float {n}" for n in ("x", "y", "z", "nx", "ny", "nz")]
    header = "".join(f"property {n}\n" for n in (*names, "uchar red", "uchar green", "uchar blue"))
    rows = "".join(f"{x} {y} 0 0 1 0 255 1 0\n" for x, y, _ in POINTS)
    faces = "element face 1\nproperty list uchar int vertex_indices\nend_header\n"
    path = tmp_path / "a.ply"
    path.write_text(f"ply\nformat ascii 1.0\nelement vertex 3\n{header}{faces}{rows}3 0 1 2\n")
    flat = load_scene(path).flatten()
    assert_allclose(flat.attributes["color"].values[0], [1, 1 / 255 / 12.92, 0], rtol=1e-6)
    assert_array_equal(flat.attributes["normals"].values[0], [0, 1, 0])
    assert flat.materials[0].albedo.name == "color"
    rg.shapes.box().save(tmp_path / "a.stl")
    assert len(load_scene(tmp_path / "a.stl").flatten().faces) == 12
    with pytest.raises(ValueError, match="no animation"):
        load_scene(path, frames=2)
