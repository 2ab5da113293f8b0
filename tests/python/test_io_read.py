"""OBJ, PLY, OFF and STL files written by hand."""

import struct

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import raygrad as rg

POINTS = [[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0], [2, 0.5, 0], [0, 0, 0]]
POLYGONS = [[1, 4, 2], [0, 1, 2, 3], [3, 2, 4]]
TRIANGLES = [[1, 4, 2], [0, 1, 2], [0, 2, 3], [3, 2, 4]]

ROWS = "0 0 0\n1 0 0\n1 1 0\n0 1 0\n2 0.5 0\n0 0 0\n"
LISTS = "3 1 4 2\n4 0 1 2 3\n3 3 2 4\n"
OBJ_POINTS = "".join(f"v {row}\n" for row in ROWS.splitlines())
PLY_HEADER = (
    "ply\nformat ascii 1.0\nelement vertex 6\nproperty float x\nproperty float y\n"
    "property float z\nelement face 3\nproperty list uchar int vertex_indices\nend_header\n"
)
FACET = (
    "facet normal 0 0 1\nouter loop\nvertex 0 0 0\nvertex 1 0 0\nvertex 1 1 0\nendloop\nendfacet\n"
)
TEXT = {
    "obj": OBJ_POINTS + "f 2 5 3\nf 1 2 3 4\nf 4 3 5\n",
    "off": "OFF\n6 3 0\n" + ROWS + LISTS,
    "ply": PLY_HEADER + ROWS + LISTS,
    "stl": f"solid outer vertex\n{FACET}endsolid outer vertex\nsolid\n{FACET}endsolid\n",
}
BINARY_STL = b"solid part".ljust(80) + struct.pack("<I12fH", 1, 0, 0, 1, *np.ravel(POINTS[:3]), 0)


def binary_ply(order="<", polygons=POLYGONS):
    encoding = {"<": "binary_little_endian", ">": "binary_big_endian"}[order]
    faces = b"".join(struct.pack(f"{order}B{len(p)}i", len(p), *p) for p in polygons)
    points = np.array(POINTS, order + "f4").tobytes()
    return PLY_HEADER.replace("ascii", encoding).encode() + points + faces


@pytest.fixture
def load(tmp_path):
    def load(suffix, content, **options):
        path = tmp_path / f"model.{suffix}"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return rg.load_mesh(path, **options)

    return load


SPELLINGS = {
    "plain": lambda text: text,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "bom": lambda text: "\ufeff" + text,
    "tabs": lambda text: text.replace(" ", "\t"),
    "padded": lambda text: text.replace("\n", "  \n\n  "),
    "upper": str.upper,
    "title": lambda text: "Scan of a bracket\n\n" + text,
    "comments": lambda text: "# C:\\models\\\n" + text.replace(" 0\n", " 0 # v 9 9 9\n"),
    "latin-1": lambda text: b"# caf\xe9 \x85 v 9 9 9\n" + text.encode(),
    "no final newline": str.rstrip,
}


@pytest.mark.parametrize("spelling", SPELLINGS)
@pytest.mark.parametrize("suffix", TEXT)
def test_text_keeps_the_order_however_it_is_typed(load, suffix, spelling, capsys):
    mesh = load(suffix, SPELLINGS[spelling](TEXT[suffix]))
    assert_array_equal(mesh.vertices, POINTS[:3] * 2 if suffix == "stl" else POINTS)
    assert_array_equal(mesh.faces, [[0, 1, 2], [3, 4, 5]] if suffix == "stl" else TRIANGLES)
    assert (mesh.dtype, mesh.uv, mesh.to_world) == (np.float32, None, None)
    assert capsys.readouterr() == ("", "")


def test_obj_negative_indices_count_from_the_face(load):
    text = "v 0 0 0\nv 1 0 0\nvt 0 0\nv 0 1 0\nf -3/-1 -2/-1 -1/-1\n"
    mesh = load("obj", text + "v 0 0 1\nvt 1 1\nf -1/-1 1/-2 -2/1\nv 5 5 5\n")
    assert_array_equal(mesh.faces, [[0, 1, 2], [3, 0, 2]])
    assert_array_equal(mesh.face_uv, [[0, 0, 0], [1, 0, 0]])


def test_obj_objects_and_materials_do_not_regroup_faces(load):
    faces = "o a\nusemtl red\nf 2 5 3\no b\\\nf 1 2 \\\n 3 4\nusemtl red\nl 1 2\nf 4//1 3//1 5//1\n"
    colored = OBJ_POINTS.replace("1 1 0", "1 1 0 0.5 0.5 0.5")
    mesh = load("OBJ", "mtllib missing.mtl\nvn 0 0 1\n" + colored + faces)
    assert_array_equal(mesh.vertices, POINTS)
    assert_array_equal(mesh.faces, TRIANGLES)


def test_obj_seams_do_not_split_vertices(load):
    uv = "vt 0 0\nvt 1 0.25 0\nvt 0.5\n"
    mesh = load("obj", OBJ_POINTS + uv + "f 2/1 5/2 3/3\nf 1/3/1 2/2/1 3/1/1 4/2/1\nf 4 3 5\n")
    assert_array_equal(mesh.faces, TRIANGLES)
    assert_array_equal(mesh.uv, [[0, 1], [1, 0.75], [0.5, 1], [0, 0]])
    assert_array_equal(mesh.face_uv, [[0, 1, 2], [2, 1, 0], [2, 0, 1], [3, 3, 3]])


@pytest.mark.parametrize("header", ["OFF6 3 0\n", "COFF 6 3\n", "6 3 0\n"])
def test_off_header_forms_and_colors(load, header):
    mesh = load("off", header + (ROWS + LISTS).replace("\n", " 255 0 0 255\n"))
    assert_array_equal(mesh.vertices, POINTS)
    assert_array_equal(mesh.faces, TRIANGLES)


@pytest.mark.parametrize("order", "<>")
def test_binary_ply_with_mixed_polygons(load, order):
    mesh = load("ply", binary_ply(order))
    assert_array_equal(mesh.vertices, POINTS)
    assert_array_equal(mesh.faces, TRIANGLES)


def test_ply_lists_that_average_the_first_length_are_not_taken_as_equal(load):
    mesh = load("ply", binary_ply(polygons=[[0, 1, 2, 3], [3, 2, 4], [0, 1, 4, 2, 3]]))
    assert_array_equal(mesh.faces[2:], [[3, 2, 4], [0, 1, 4], [0, 4, 2], [0, 2, 3]])


def test_ply_properties_in_any_order_with_vertex_uv(load):
    properties = "".join(f"property double {name}\n" for name in "tzqxsy")
    mesh = load(
        "ply",
        "ply\nformat ascii 1.0\ncomment TextureFile missing.png\ncomment no end_header\n"
        "element face 1\nproperty uchar red\nproperty list uchar uint vertex_index\n"
        f"element vertex 3\n{properties}element edge 1\nproperty int a\nend_header\n"
        "255 3 2 0 1\n0 3 9 1 0.5 2\n0.25 6 9 4 0 5\n1 9 9 7 1 0\n7\n",
    )
    assert_array_equal(mesh.vertices, [[1, 2, 3], [4, 5, 6], [7, 0, 9]])
    assert_array_equal(mesh.faces, [[2, 0, 1]])
    assert_array_equal(mesh.uv, [[0.5, 1], [0, 0.75], [1, 0]])
    assert mesh.face_uv is None


def test_ply_texcoord_lists_become_face_uv(load):
    header = PLY_HEADER.replace("end_", "property list uchar float texcoord\nend_")
    mesh = load("ply", header + ROWS + "3 1 4 2 0\n4 0 1 2 3 8 0 0 1 0 1 1 0 0.75\n3 3 2 4 0\n")
    assert_array_equal(mesh.faces, TRIANGLES)
    assert_array_equal(mesh.uv[mesh.face_uv[2]], [[0, 1], [1, 0], [0, 0.25]])
    assert_array_equal(mesh.uv[mesh.face_uv[0]], np.zeros((3, 2)))


def test_binary_stl_may_start_with_solid(load):
    mesh = load("stl", BINARY_STL)
    assert_array_equal(mesh.vertices, POINTS[:3])
    assert_array_equal(mesh.faces, [[0, 1, 2]])


def polygon_obj(points):
    rows = "".join(f"v {x!r} {y!r} {z!r}\n" for x, y, z in np.asarray(points).tolist())
    return rows + "f " + " ".join(str(i + 1) for i in range(len(points)))


def star(seed):
    rng = np.random.default_rng(seed)
    z = rng.uniform(0.1, 1, 24) * np.exp(2j * np.pi * np.arange(24) / 24)
    return np.column_stack([z.real, z.imag])


OUTLINES = {
    "dart": [[0, 0], [2, 1], [4, 0], [2, 3]],
    "ell": [[0, 0], [1, 0], [2, 0], [2, 1], [1, 1], [1, 2], [0, 2], [0, 1]],
    "comb": [[0, 0], [5, 0], [5, 3], [4, 3], [4, 1], [3, 1], [3, 3], [2, 3], [2, 1], [0, 3]],
    "hole": [[0, 0], [3, 0], [3, 3], [0, 3], [0, 0], [1, 1], [1, 2], [2, 2], [2, 1], [1, 1]],
    "repeated corner": [[0, 0], [2, 1], [2, 1], [4, 0], [2, 3]],
    "star": star(1),
}


@pytest.mark.parametrize("name", OUTLINES)
def test_concave_polygons_are_covered_exactly(load, name):
    rng = np.random.default_rng(2)
    x, y = np.transpose(OUTLINES[name])
    area = (x @ np.roll(y, -1) - y @ np.roll(x, -1)) / 2
    for start in range(len(x)):
        axes = np.linalg.qr(rng.normal(size=(3, 3)))[0][:2]
        mesh = load("obj", polygon_obj(np.roll(OUTLINES[name], start, 0) @ axes), dtype="float64")
        a, b, c = mesh.vertices[mesh.faces.T]
        areas = np.cross(b - a, c - a) @ np.cross(*axes) / 2
        assert len(areas) == len(x) - 2
        assert areas.min() > -1e-12
        assert areas.sum() == pytest.approx(area)


def test_corners_that_lie_on_a_diagonal_up_to_rounding_block_it(load):
    rng = np.random.default_rng(0)
    polygons, area = [], 0
    for _ in range(600):  # outlines of six columns of unit width
        low, high = -rng.integers(0, 3, 6), rng.integers(1, 4, 6)
        x = np.repeat(np.arange(7), 2)[1:-1]
        outline = np.column_stack([[*x, *x[::-1]], np.repeat([*low, *high[::-1]], 2)])
        outline = outline[(outline != np.roll(outline, 1, 0)).any(1)]
        rows = polygon_obj(outline @ np.linalg.qr(rng.normal(size=(3, 3)))[0][:2]).split("f")[0]
        polygons.append(rows + "f " + " ".join(map(str, range(-len(outline), 0))))
        area += (high - low).sum()
    mesh = load("obj", "\n".join(polygons), dtype="float64")
    a, b, c = mesh.vertices[mesh.faces.T]
    assert np.linalg.norm(np.cross(b - a, c - a), axis=1).sum() / 2 == pytest.approx(area)


@pytest.mark.parametrize(
    "rest", [[[0, 1, 0.1], [1, 1, -0.1]], [[0, 1e-6, 0], [1, 1e-6, 0]]], ids=["twisted", "thin"]
)
def test_a_quad_with_no_good_diagonal_is_still_two_triangles(load, rest):
    mesh = load("obj", polygon_obj([[0, 0, 0], [4, 0, 0], *rest]))
    assert_array_equal(mesh.faces, [[0, 1, 2], [0, 2, 3]])


@pytest.mark.parametrize("suffix", TEXT)
def test_far_models_get_float64(load, suffix):
    text = TEXT[suffix]
    for row in set(ROWS.splitlines()):
        far = f"50000{row[0]}.123{row[1:]}\n"
        text = text.replace(f"\n{row}\n", f"\n{far}").replace(f"v {row}\n", f"v {far}")
        text = text.replace(f"vertex {row}\n", f"vertex {far}")
    assert load(suffix, text).vertices[1].tolist() == [500001.123, 0, 0]
    assert load(suffix, text, dtype=np.float32).dtype == np.float32


@pytest.mark.parametrize(
    ("suffix", "content"),
    [
        ("ply", binary_ply()),
        ("stl", BINARY_STL),
        ("ply", TEXT["ply"][:-1]),
        ("off", TEXT["off"][:-1]),
        ("stl", f"solid\n{FACET * 2}endsolid"),
    ],
    ids=["binary ply", "binary stl", "ply", "off", "stl"],
)
def test_every_truncation_is_malformed(load, suffix, content):
    for size in range(len(content)):
        with pytest.raises(ValueError, match=rf"model\.{suffix}: malformed"):
            load(suffix, content[:size])


MALFORMED = [
    ("obj", OBJ_POINTS + "f 0 1 2", "vertex index 0 is out of range"),
    ("obj", OBJ_POINTS + "f 1 2 7", "vertex index 7 is out of range"),
    ("obj", OBJ_POINTS + "f 1 2 -7\nv 1 1 1", "vertex index -7 is out of range"),
    ("obj", OBJ_POINTS + "f 1 2 2.5", "vertex index 2.5"),
    ("obj", OBJ_POINTS + "f 1/1 2/1 3/1", "texture index 1 is out of range"),
    ("obj", OBJ_POINTS + "vt 0 0\nf 1/1 2/1 3", "only some corners"),
    ("obj", OBJ_POINTS + "f 1 2 /3", "corners of the form.*1 2 /3"),
    ("obj", OBJ_POINTS + "f 1 2 3/1/1/1", "corners of the form"),
    ("obj", OBJ_POINTS + "f 1 2", "2 corners"),
    ("obj", "v 1 2\n" + TEXT["obj"], "needs 3 numbers"),
    ("obj", "v 1,5 2 3\n" + TEXT["obj"], "1,5 2 3"),
    ("obj", "v1 2 3\n" + TEXT["obj"], "not an OBJ keyword"),
    ("obj", "v 0 nan 0\n" + TEXT["obj"], "finite"),
    ("obj", TEXT["obj"].encode("utf-16"), "not UTF-8"),
    ("obj", "<html>Not found</html>", "no OBJ vertices"),
    ("off", TEXT["off"].replace("3 3 2 4", "3 3 2 -1"), "index -1"),
    ("off", TEXT["off"].replace("6 3 0", "7 2 0"), "differ in length"),
    ("off", TEXT["off"].replace("6 3 0", "6000000000000 3 0"), "truncated"),
    ("ply", TEXT["ply"].replace("3 3 2 4", "3 3 2 6"), "index 6"),
    ("ply", TEXT["ply"].replace("0.5", "inf"), "finite"),
    ("ply", TEXT["ply"].replace("1 1 0\n0 1 0", "1 1\n0 0 1 0"), "do not match the header"),
    ("ply", TEXT["ply"].replace("face 3", "face 2"), "more data"),
    ("ply", TEXT["ply"].replace("float y", "real y"), "property real y"),
    ("ply", binary_ply().replace(b"face 3", b"face 3000000000000"), "truncated"),
    ("stl", BINARY_STL[:80] + b"\xff" * 4 + BINARY_STL[84:], "truncated"),
    ("stl", BINARY_STL + BINARY_STL[84:], "miscounted"),
    ("stl", TEXT["stl"].replace("vertex 1 1 0\n", "", 1), "three vertices"),
]
UNSUPPORTED = [
    ("fbx", "anything", "suffix '.fbx'"),
    ("obj", OBJ_POINTS, "no faces"),
    ("obj", TEXT["obj"] + "surf 0 1 0 1 1 2 3 4", "free-form"),
    ("obj", OBJ_POINTS + "f 1 2 4 3", "crosses itself"),
    ("off", "4" + TEXT["off"], "three-dimensional"),
    ("ply", PLY_HEADER.replace("face 3", "face 0") + ROWS, "no faces"),
    ("ply", TEXT["ply"].replace("face", "tristrips"), "strips"),
    ("stl", bytes(84), "no faces"),
]


@pytest.mark.parametrize(
    ("kind", "suffix", "content", "cause"),
    [("malformed", *case) for case in MALFORMED] + [("unsupported", *case) for case in UNSUPPORTED],
    ids=[f"{suffix} {cause}" for suffix, _, cause in MALFORMED + UNSUPPORTED],
)
def test_errors_name_the_file_and_the_cause(load, kind, suffix, content, cause):
    with pytest.raises(ValueError, match=rf"model\.{suffix}: {kind} file: .*{cause}"):
        load(suffix, content)


def test_a_missing_file_is_an_os_error(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"absent\.ply"):
        rg.load_mesh(tmp_path / "absent.ply")
