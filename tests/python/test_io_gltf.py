"""glTF and GLB files written by hand."""

import base64
import json
import struct

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import raygrad as rg

POINTS = np.array([[0, 0, 0], [1, 0, 0], [0, 1, 0], [1, 1, 0]], "<f4")
UV = np.array([[0, 0], [255, 0], [0, 51], [255, 255]], "u1")
# Four interleaved vertices of 16 bytes, then three indices.
BUFFER = b"".join(p.tobytes() + t.tobytes() + bytes(2) for p, t in zip(POINTS, UV, strict=True))
BUFFER += struct.pack("<4H", 2, 0, 1, 0)
PLAIN = {"attributes": {"POSITION": 0}, "indices": 2}
TEXTURED = {"attributes": {"POSITION": 0, "TEXCOORD_0": 1}, "indices": 2}


def document(**changes):
    uri = "data:application/octet-stream;base64," + base64.b64encode(BUFFER).decode()
    uv = {"bufferView": 0, "byteOffset": 12, "componentType": 5121, "normalized": True}
    return {
        "asset": {"version": "2.0"},
        "buffers": [{"uri": uri, "byteLength": 72}],
        "bufferViews": [
            {"buffer": 0, "byteLength": 64, "byteStride": 16},
            {"buffer": 0, "byteOffset": 64, "byteLength": 6},
        ],
        "accessors": [
            {"bufferView": 0, "componentType": 5126, "count": 4, "type": "VEC3"},
            uv | {"count": 4, "type": "VEC2"},
            {"bufferView": 1, "componentType": 5123, "count": 3, "type": "SCALAR"},
        ],
        "images": [{"uri": "missing.png"}],
        "meshes": [{"primitives": [PLAIN]}, {"primitives": [TEXTURED]}],
        "nodes": [{"mesh": 0}],
        "scenes": [{"nodes": [0]}],
    } | changes


def with_accessor(index, **changes):
    tree = document()
    tree["accessors"][index] |= changes
    return tree


@pytest.fixture
def write(tmp_path):
    def write(tree):
        path = tmp_path / "model" / "model.gltf"
        path.parent.mkdir(exist_ok=True)
        path.write_text(json.dumps(tree))
        return path

    return write


NODES = [
    {"mesh": 0, "translation": [0, 0, 5], "children": [2, 1]},
    {"mesh": 1, "scale": [-2, 1, 1]},
    {"mesh": 0, "rotation": [0, 0, 0.5**0.5, 0.5**0.5]},
    {"mesh": 0},  # in no scene
]


def test_nodes_are_joined_depth_first_in_world_space(write):
    mesh = rg.load_mesh(write(document(nodes=NODES)))
    turned = [[0, 0, 0], [0, 1, 0], [-1, 0, 0], [-1, 1, 0]]
    expected = np.vstack([POINTS, turned, POINTS * [-2, 1, 1]]) + np.array([0, 0, 5])
    assert_allclose(mesh.vertices, expected, atol=1e-15)
    assert_array_equal(mesh.faces, [[2, 0, 1], [6, 4, 5], [10, 9, 8]])
    assert_allclose(mesh.uv, [[0, 0]] * 8 + [[0, 0], [1, 0], [0, 0.2], [1, 1]])


def test_load_meshes_keeps_object_space(write):
    meshes = rg.load_meshes(write(document(nodes=NODES)))
    assert [(m.dtype, m.uv is None) for m in meshes] == [("float32", n < 2) for n in range(3)]
    assert_array_equal(meshes[2].vertices, POINTS)
    assert_array_equal(meshes[2].faces, [[2, 0, 1]])
    assert_array_equal(meshes[2].to_world[:3], [[-2, 0, 0, 0], [0, 1, 0, 0], [0, 0, 1, 5]])


def test_a_far_node_gets_float64(write):
    path = write(document(nodes=[{"mesh": 0, "translation": [5000000.123, 0, 0]}]))
    assert rg.load_mesh(path).vertices[1].tolist() == [5000000.123 + 1, 0, 0]
    assert rg.load_meshes(path)[0].to_world[0, 3].item() == 5000000.123


def test_integers_may_be_written_with_a_point(write):
    tree = json.loads(json.dumps(document()), parse_int=float)
    assert_array_equal(rg.load_mesh(write(tree)).faces, [[2, 0, 1]])


def test_a_flattening_transform_is_applied(write):
    (mesh,) = rg.load_meshes(write(document(nodes=[{"mesh": 0, "scale": [2, 1, 0]}])))
    assert_array_equal(mesh.vertices, POINTS * [2, 1, 0])


def test_strips_and_fans_share_their_vertices_and_lines_are_skipped(write):
    primitives = [{"attributes": {"POSITION": 0}, "mode": mode} for mode in (5, 1, 6)]
    mesh = rg.load_mesh(write(document(meshes=[{"primitives": primitives}])))
    assert_array_equal(mesh.vertices, POINTS)
    assert_array_equal(mesh.faces, [[0, 1, 2], [1, 3, 2], [1, 2, 0], [2, 3, 0]])


def test_sparse_values_replace_the_stored_ones(write):
    rows, values = {"bufferView": 1, "componentType": 5123}, {"bufferView": 0, "byteOffset": 16}
    tree = with_accessor(0, sparse={"count": 1, "indices": rows, "values": values})
    assert_array_equal(rg.load_mesh(write(tree)).vertices, POINTS[[0, 1, 1, 3]])


def test_buffers_come_only_from_the_files_folder(write, tmp_path):
    path = write(document(buffers=[{"uri": "the%20data.bin", "byteLength": 72}]))
    with pytest.raises(FileNotFoundError, match=r"the data\.bin"):
        rg.load_mesh(path)
    path.with_name("the data.bin").write_bytes(BUFFER)
    assert_array_equal(rg.load_mesh(path).vertices, POINTS)
    outside = tmp_path / "outside.bin"
    outside.write_bytes(BUFFER)
    path.with_name("link.bin").symlink_to(outside)
    for uri in ("../outside.bin", str(outside), outside.as_uri(), "link.bin"):
        with pytest.raises(ValueError, match=r"unsupported.*outside the file's folder"):
            rg.load_mesh(write(document(buffers=[{"uri": uri, "byteLength": 72}])))


def test_glb_and_each_truncation_of_it(tmp_path):
    text = json.dumps(document(buffers=[{"byteLength": 72}])).encode().ljust(800)
    chunks = struct.pack("<I4s", 800, b"JSON") + text + struct.pack("<I4s", 72, b"BIN") + BUFFER
    data = b"glTF" + struct.pack("<II", 2, 12 + len(chunks)) + chunks
    path = tmp_path / "model.glb"
    path.write_bytes(data)
    assert_array_equal(rg.load_mesh(path).vertices, POINTS)
    for size in range(len(data)):
        path.write_bytes(data[:size])
        with pytest.raises(ValueError, match=r"model\.glb: malformed"):
            rg.load_mesh(path)


@pytest.mark.parametrize(
    ("tree", "message"),
    [
        (document(extensionsRequired=["KHR_draco_mesh_compression"]), "unsupported.*draco"),
        (document(asset={"version": "1.0"}), "unsupported.*1.0"),
        (document(meshes=[{"primitives": [PLAIN | {"mode": 0}]}]), "unsupported.*no faces"),
        (document(nodes=[{"mesh": -1}]), "malformed.*index -1"),
        (document(nodes=[{"mesh": 0, "children": [0]}]), "malformed.*ancestor"),
        (document(nodes=[{"mesh": 0, "scale": [2]}]), "malformed.*scale"),
        (document(meshes=[{}]), "malformed.*'primitives'"),
        (document(buffers=[{"uri": "data:;base64,AAAA"}]), "malformed.*truncated"),
        (with_accessor(0, count=10**12), "malformed.*do not fit"),
        (with_accessor(0, count=5), "malformed.*do not fit"),
        (with_accessor(0, count=2), "malformed.*vertex index 2"),
        (with_accessor(2, count=6), "malformed.*do not fit"),
        (with_accessor(2, count=2), "malformed.*do not make triangles"),
        ([], "malformed"),
    ],
)
def test_errors_name_the_file_and_the_cause(write, tree, message):
    with pytest.raises(ValueError, match=rf"model\.gltf: {message}"):
        rg.load_mesh(write(tree))
