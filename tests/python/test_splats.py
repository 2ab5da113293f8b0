"""Splat colors, PLY files of splats and points, and their discs."""

import sys

import numpy as np
import pytest
import trimesh
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.transform import Rotation

import raygrad as rg
from raygrad.points import Splats
from raygrad.points.splats import Conversion

NAMES = ["x", "y", "z", "nx", "ny", "nz", "f_dc_0", "f_dc_1", "f_dc_2"]
NAMES += [f"f_rest_{k}" for k in range(45)]
NAMES += ["opacity", "scale_0", "scale_1", "scale_2", "rot_0", "rot_1", "rot_2", "rot_3"]
COMPACT = [name for name in NAMES if not name.startswith(("n", "f_rest"))]
ORANGE = [1.7724539, -0.8862269, -1.7724539]  # of (1, 0.25, 0)


def random_splats(count, harmonics=15):
    random = np.random.default_rng(0)
    rows = [(3,), (3,), (), (3,), (4,), (harmonics, 3), (3,)]
    return Splats(*(random.uniform(0.01, 0.99, (count, *row)) for row in rows))


def header(names, count, encoding="binary_little_endian"):
    lines = ["ply", f"format {encoding} 1.0", f"element vertex {count}"]
    lines += [f"property {name if ' ' in name else 'float ' + name}" for name in names]
    return "\n".join([*lines, "end_header\n"]).encode()


@pytest.fixture
def path(tmp_path):
    return tmp_path / "cloud.ply"


def test_colors_have_the_worked_coefficients():
    assert_allclose(rg.points.color_to_harmonic([1, 0.25, 0]), ORANGE, rtol=1e-7)
    assert_allclose(rg.points.harmonic_to_color(np.float32([ORANGE])), [[1, 0.25, 0]], atol=1e-7)


def test_conversions_follow_their_formulas_and_stay_finite():
    x = np.linspace(0.001, 0.999, 50)
    formulas = [(x - 0.5) * 2 * np.pi**0.5, 0.5 + x / 2 / np.pi**0.5, np.log(x / (1 - x))]
    formulas += [1 / (1 + np.exp(-x)), np.log(x), np.exp(x), np.rint(255 * x)]
    for convert, expected in zip(Conversion, formulas, strict=True):
        assert_allclose(convert(x), expected, rtol=1e-12)
        assert np.isfinite(convert(np.float32([-1, 0, 1, 2]))).all()
        slopes = rg.vjp(lambda x, convert=convert: convert(x), x)[1](np.ones(50)).x
        assert_allclose(slopes, (convert(x + 1e-8) - convert(x - 1e-8)) / 2e-8, rtol=1e-5)
    assert_array_equal(Conversion.COLOR_TO_BYTE([-1, 2, np.nan]), [0, 255, 0])
    assert_array_equal(Conversion.LOGIT_TO_OPACITY([-np.inf, np.inf, np.nan]), [0, 1, np.nan])


@pytest.mark.parametrize(("layout", "names"), [("full", NAMES), ("compact", COMPACT)])
def test_files_hold_the_worked_values(path, layout, names):
    Splats([[1, 2, 3]] * 2, [[1, 0.25, 0]] * 2, [0.99, 1], [0.01, 0.01]).save(path, layout)
    data, start = path.read_bytes(), header(names, 2)
    assert data.startswith(start)
    rows = np.frombuffer(data, "<f4", offset=len(start)).reshape(2, len(names))
    values = [1, 2, 3, *ORANGE, 4.595120, -4.605170, -4.605170, -4.605170, 1, 0, 0, 0]
    expected = dict(zip(COMPACT, values, strict=True))
    assert_allclose(rows[0], [expected.get(name, 0) for name in names], rtol=1e-6)
    assert_allclose(rows[1, names.index("opacity")], np.log(1e6 - 1), rtol=1e-6)
    loaded = rg.io.load_splats(path)
    assert (loaded.normals, loaded.harmonics) == (None, None)


@pytest.mark.parametrize("count", [0, 10_000])  # the latter in three chunks
def test_splats_come_back(path, count):
    splats = random_splats(count)
    splats.save(path)
    loaded = rg.io.load_splats(path)
    assert len(loaded) == count
    for name, array in vars(splats).items() if count else ():
        assert_allclose(getattr(loaded, name), array, atol=3e-7)


def test_fewer_harmonics_are_padded_in_each_channel(path):
    splats = random_splats(2, harmonics=3)
    splats.save(path)
    rows = np.frombuffer(path.read_bytes()[-496:], "<f4").reshape(2, 62)
    assert_array_equal(rows[:, 9 + 15 : 9 + 19], np.c_[splats.harmonics[:, :, 1], [0, 0]])


def test_another_library_reads_plain_files_and_we_read_its(path):
    splats = random_splats(50)
    splats.save(path, "plain")
    cloud = trimesh.load(path)
    assert_array_equal(cloud.vertices, splats.positions)
    assert_array_equal(cloud.colors[:, :3], np.rint(255 * splats.colors))
    for encoding in ("binary", "ascii"):
        cloud.export(path, encoding=encoding)
        loaded = rg.io.load_splats(path)
        assert_allclose(loaded.colors, splats.colors, atol=0.51 / 255)
        assert_array_equal(loaded.opacity, 1)
        assert loaded.scales is None


@pytest.mark.parametrize("encoding", ["ascii", "binary_big_endian", "binary_little_endian"])
def test_properties_are_found_by_name(path, encoding):
    values = {"extra": 7, "z": 3, "y": 2, "x": 1, "scale_1": 0, "scale_0": np.log(2), "opacity": 0}
    values |= {f"f_rest_{k}": k for k in range(9)}
    row = np.array([*values.values()], ">f8" if "big" in encoding else "<f8")
    body = " ".join(map(str, row)).encode() if encoding == "ascii" else row.tobytes()
    start = header([f"double {name}" for name in values], 1, encoding)
    path.write_bytes(b"\xef\xbb\xbf" + start.upper().replace(b"\n", b"\r\n") + body + b"\n")
    splats = rg.io.load_splats(path)
    assert_array_equal(splats.positions, [[1, 2, 3]])
    assert_allclose([*splats.scales[0], *splats.opacity], [2, 1, 0, 0.5], rtol=1e-6)
    assert_array_equal(splats.harmonics, [[[0, 3, 6], [1, 4, 7], [2, 5, 8]]])


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (b"", "no 'end_header' line"),
        (header("xyz", 10**15), "does not hold 1000000000000000 vertex rows"),
        (header("xyz", 10**15, "ascii"), "does not hold"),
        (header("xyz", 1) + bytes(13), "more data than the header lists"),
        (header("xy", 0), "no property z"),
        (header("xyzz", 0), "the same name"),
        (header([*"xyz", "rot_0"], 0), "no property rot_1"),
        (header([*"xyz", "f_rest_0"], 0), "1 f_rest properties"),
        (header(["uint packed_position"], 0), "compressed"),
    ],
)
def test_bad_files_are_named_with_the_cause(path, data, words):
    path.write_bytes(data)
    with pytest.raises(ValueError, match=f"cloud.ply: .*{words}"):
        rg.io.load_splats(path)


def test_bad_splats_are_refused_and_nothing_is_written(path):
    for arguments, words in [
        ({"colors": [1, 1, 1]}, "colors must have shape"),
        ({"scales": [-4]}, "negative"),
    ]:
        with pytest.raises(ValueError, match=words):
            Splats([[0, 0, 0]], **arguments)
    for target, layout, words in [
        (path, "tiny", "layout"),
        (path.with_suffix(".obj"), "full", "suffix"),
    ]:
        with pytest.raises(ValueError, match=words):
            random_splats(1).save(target, layout)
    assert not list(path.parent.iterdir())


def test_discs_keep_the_two_longest_axes():
    splats = random_splats(100)
    u, v = rg.points.discs(splats.positions, splats.scales, splats.rotations)
    axes = Rotation.from_quat(np.roll(splats.rotations, -1, axis=1)).as_matrix()
    axes *= (splats.scales * (splats.scales > splats.scales.min(axis=1, keepdims=True)))[:, None]
    tangents = np.stack([u, v], axis=2)
    covariance = "nik,njk->nij"
    assert_allclose(
        np.einsum(covariance, tangents, tangents), np.einsum(covariance, axes, axes), atol=1e-6
    )


def test_round_splats_lie_across_their_normals_or_along_their_neighbors():
    along = np.random.default_rng(0).random((50, 1)) * [1, 2, 3]
    normals = np.zeros((50, 3))
    normals[0] = 2, 4, 6
    across = np.cross(*rg.points.discs(along, np.full((50, 3), 2.0), None, normals))
    assert_allclose(np.linalg.norm(across, axis=1), 4)
    assert_allclose(across @ [1, 2, 3], [4 * 14**0.5] + [0] * 49, atol=1e-6)


def test_a_plain_file_of_a_sphere_stops_rays_as_the_sphere_would(path):
    points = np.random.default_rng(0).normal(size=(6000, 3))
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    Splats(points[:5000].repeat(3, axis=0)).save(path, "plain")
    directions = np.float32(points[5000:])
    hit = rg.io.load_surfels(path).intersect(rg.Ray(np.zeros(3), directions))
    assert_allclose(hit.t, 1, atol=0.05)
    assert ((hit.n * directions).sum(axis=1) < -0.95).all()


def test_surfels_show_the_colors_that_a_splat_viewer_would():
    splats = random_splats(1)
    x, y, z = direction = np.array([2, -3, 6]) / 7
    basis = [-0.488603 * y, 0.488603 * z, -0.488603 * x, 1.092548 * x * y, -1.092548 * y * z]
    basis += [0.315392 * (3 * z * z - 1), -1.092548 * x * z, 0.546274 * (x * x - y * y)]
    basis += [-0.590044 * y * (3 * x * x - y * y), 2.890611 * x * y * z]
    basis += [-0.457046 * y * (5 * z * z - 1), 0.373176 * z * (5 * z * z - 3)]
    basis += [-0.457046 * x * (5 * z * z - 1), 1.445306 * z * (x * x - y * y)]
    basis += [-0.590044 * x * (x * x - 3 * y * y)]
    seen = splats.to_surfels().render(rg.Ray(splats.positions[0] - direction, direction))
    expected = splats.opacity[0] * (splats.colors[0] + basis @ splats.harmonics[0])
    assert_allclose(seen.color, expected, atol=1e-5)


def test_a_flame_cloud_is_measured_once_and_saved_with_its_radii(path, monkeypatch):
    cloud = rg.flame.points(rg.flame.preset("tetrahedron"), 20_000, radius_scale=2)
    cloud.save(path, "plain")
    assert cloud._measured is None
    radii = rg.points.radii(cloud.positions, growth=1)
    assert_allclose(cloud.dimension, 2, rtol=0.03)
    monkeypatch.setattr("raygrad.flame.cloud.sizes", None)
    assert cloud.spacing == rg.points.spacing(cloud.positions)
    assert cloud.duplicate_fraction == 1 - len(np.unique(cloud.positions, axis=0)) / 20_000
    assert_array_equal(cloud.radius, 2 * radii)
    cloud.radius_scale = 0.5
    cloud.save(path)
    splats = rg.io.load_splats(path)
    assert_allclose(splats.scales, np.c_[radii, radii, radii] / 2, rtol=2e-6)
    assert_allclose(np.c_[splats.colors, splats.opacity], cloud.colors, atol=2e-6)
    assert cloud.to_surfels().shadow_test(rg.Ray([0, 0, 9], cloud.positions - [0, 0, 9])).all()
    monkeypatch.undo()
    cloud.radius_growth = 50
    assert_array_equal(cloud.radius, rg.points.radii(cloud.positions) / 2)
    with pytest.raises(ValueError, match="radius_scale must be positive"):
        rg.flame.Cloud(cloud.positions, cloud.colors, radius_scale=0)


def test_outside_blender_the_error_says_so(monkeypatch):
    monkeypatch.setitem(sys.modules, "bpy", None)
    with pytest.raises(ImportError, match="runs inside Blender"):
        rg.flame.to_blender(random_splats(1))
