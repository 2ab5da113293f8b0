"""Saved files give objects back exactly, keep their format, and are refused when they are bad."""

import json
import pickle
import struct
import tracemalloc
import zipfile

import numpy as np
import pytest
from agreement import assert_same
from framework_kinds import DrJit, PyTorch
from helpers import affine, bumpy
from interface_cases import DISCS, FIELD, RAY, TORUS, fields

import raygrad as rg

POINTS = np.random.default_rng(0).normal(size=(2, 20, 3))


def soup(dtype):
    """Welded before its vertices moved apart, so that only the saved welds give its edges."""
    vertices = TORUS.vertices[TORUS.faces].reshape(-1, 3).astype(dtype) / 2
    faces = np.arange(len(vertices)).reshape(-1, 3)
    options = {"to_world": affine(4), "use_face_normals": True, "weld_edges": True}
    return bumpy(rg.Mesh(vertices, faces, vertices[:, :2], **options))


def edited_scene(dtype, origin=None):
    torus = rg.Mesh(TORUS.vertices.astype(dtype), TORUS.faces, TORUS.uv, TORUS.face_uv)
    scene = rg.Scene([torus, soup(dtype)], origin=origin)
    scene.add_instance(1, affine(1, (1, 0, 0)))
    scene.update_mesh_vertices(0, bumpy(torus, 3).vertices)
    scene.append_mesh_transform(1, affine(2), side="right")
    scene.set_mesh_transform(2, affine(3))
    scene.set_edge_mask(np.arange(scene.edge_offsets[-1]) % 3 > 0)
    box = rg.shapes.box(0.2)
    scene.add_mesh(rg.Mesh(box.vertices, box.faces, edges_enabled=False), dynamic=True)
    scene.add_mesh(rg.shapes.quad(0.1))  # which the mask does not cover
    return scene


def cloud(dtype):
    options = rg.SurfelOptions(
        alpha_min=0.1,
        cutoff=1.5,
        alpha_cap=0.7,
        transmittance_min=0.4,
        max_candidate_hits=2,
        face_forward=False,
    )
    centers = DISCS["centers"].astype(dtype)
    looks = {"values": centers[:, 0], "colors": np.stack([centers] * 4, 1), "features": centers}
    discs = centers, DISCS["tangent_u"] * 3, DISCS["tangent_v"] * 3, abs(centers[:, 1])
    return rg.SurfelCloud(*discs, **looks, options=options)


def grids(dtype):
    return rg.SdfGrid(np.stack([FIELD, FIELD + 0.1]).astype(dtype), POINTS[0, :2], (1, 2, 3, 4))


def mixed_scene(dtype):
    ball = rg.SdfGrid(FIELD.astype(dtype), scale=(2, 2, 2))
    parts = rg.MixedGrid(ball, max_steps=5, relaxation=0.7, eps_hit=0.02, opaque=True)
    plain = rg.SurfelCloud(**DISCS)
    return rg.MixedScene(
        edited_scene(dtype), [parts, rg.MixedGrid(grids(dtype), exact=True)], [cloud(dtype), plain]
    )


def camera(dtype, eye=(3, 1, 2), **options):
    return rg.Camera.look_at(eye, [0, 0, 0], size=(5, 4), dtype=dtype, **options)


OBJECTS = {
    "mesh": soup,
    "scene": edited_scene,
    "scene with an origin": lambda dtype: edited_scene(dtype, (0.1, 5, 0)),
    "empty scene": lambda dtype: rg.Scene(origin=(0, 0, 0) if dtype is np.float64 else None),
    "camera": lambda dtype: camera(dtype, distortion=np.arange(5) / 90, near=0.3),
    "cameras": lambda dtype: camera(dtype, POINTS[0, :3], orthographic=True, extent=2, far=7),
    "grids": grids,
    "cloud": cloud,
    "mixed scene": mixed_scene,
    "index": lambda dtype: rg.points.Index(POINTS[0].astype(dtype)),
    "stacked index": lambda dtype: rg.points.Index(POINTS.astype(dtype)),
    "padded index": lambda dtype: rg.points.Index(POINTS.astype(dtype), lengths=[3, 20]),
    "listed index": lambda dtype: rg.points.Index([POINTS[0, :0].astype(dtype), POINTS[1]]),
    "packed index": lambda dtype: rg.points.Index(POINTS[0].astype(dtype), [0, 7, 20]),
}


def answers(item):
    if isinstance(item, rg.Mesh):
        return answers(rg.Scene(item)) | fields(own=(item.vertices, item.to_world, item.edges))
    if isinstance(item, rg.Scene):
        return fields(
            hit=item.intersect(RAY),
            edge=item.nearest_edge(RAY.origins),
            edges=item.edge_topology(),
            signed=item.signed_distance(RAY.origins),
            winding=item.winding_number(RAY.origins),
            world=item.global_geometry(),
            origin=item.origin,
        )
    if isinstance(item, rg.Camera):
        return fields(rays=item.rays(), image=item.project(POINTS[0].astype(item.dtype)))
    if isinstance(item, rg.SdfGrid):
        return fields(hit=rg.sdf_intersect(item, RAY.origins, RAY.directions))
    if isinstance(item, rg.SurfelCloud):
        return fields(hit=item.intersect(RAY), picture=item.render(RAY, normal=True))
    if isinstance(item, rg.MixedScene):
        return fields(hit=item.intersect(RAY), through=item.transmittance(RAY, truncated=True))
    chosen = rg.points.farthest_points(item, 4)
    return fields(near=rg.points.knn(POINTS + 0.1, item, 3), chosen=chosen)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "saved.raygrad"


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("name", OBJECTS)
def test_an_object_comes_back_with_the_same_bits_and_saves_the_same_file(path, name, dtype):
    item = OBJECTS[name](dtype)
    rg.save(item, path)
    first, loaded = path.read_bytes(), rg.load(path)
    assert type(loaded) is type(item)
    assert_same(answers(loaded), answers(item))
    rg.save(loaded, str(path))
    assert path.read_bytes() == first


def test_a_loaded_scene_takes_further_edits_as_the_original_does(path):
    scene = edited_scene(np.float32)
    scene.save(path)
    loaded = rg.load(path)
    for each in (scene, loaded):
        each.set_mesh_transform(1, affine(5), side="right")
        each.append_mesh_transform(2, affine(6))
        each.add_instance(1, affine(7))
    assert_same(answers(loaded), answers(scene))


@pytest.mark.parametrize("framework", [PyTorch, DrJit])
def test_tensors_are_saved_as_their_present_values(path, framework):
    kind, constant = framework(), np.float32(TORUS.vertices)
    vertices = kind.put(constant)
    scene = rg.Scene(rg.Mesh(vertices, TORUS.faces, to_world=kind.put(np.float32(affine(0)))))
    scene.add_instance(0, affine(1))  # whose factors stay apart, as one is a tensor
    scene.append_mesh_transform(1, affine(2))
    scene.build()
    vertices *= 2
    scene.save(path)
    assert_same(
        fields(hit=rg.load(path).intersect(RAY)), kind.get_all(fields(hit=scene.intersect(RAY)))
    )
    camera(None, kind.put(constant[0])).save(path)
    assert_same(answers(rg.load(path)), answers(camera(None, constant[0])))


def test_a_failed_save_leaves_the_earlier_file(path):
    path.write_text("earlier")
    with pytest.raises(ValueError, match="near must be finite"):
        camera(None, near=float("nan")).save(path)
    with pytest.raises(TypeError, match=r"must be one of Mesh, Scene.*not PosixPath"):
        rg.save(path, rg.Scene())
    assert [file.read_text() for file in path.parent.iterdir()] == ["earlier"]
    with pytest.raises(FileNotFoundError, match="absent"):
        rg.Scene().save(path.parent / "absent" / "scene")
    with pytest.raises(FileNotFoundError, match="absent"):
        rg.load(path.parent / "absent")


# Version 1, written out by hand. Users hold such files: never change these to make a test pass.


def npy(descr, shape, *values):
    header = f"{{'descr': '{descr}', 'fortran_order': False, 'shape': {shape}, }}\n".encode()
    code = {"<f4": "f", "<f8": "d", "<i4": "i", "|b1": "?"}.get(descr, "B")
    data = struct.pack(f"<{len(values)}{code}", *values)
    return b"\x93NUMPY\x01\x00" + struct.pack("<H", len(header)) + header + data


MEMBERS = {
    "corners.npy": npy("<f8", (3, 3), 0, 0, 0, 1, 0, 0, 0, 1, 0),
    "face.npy": npy("<i4", (1, 3), 0, 1, 2),
    "uv.npy": npy("<f8", (3, 2), 0, 0, 4, 0, 0, 8),
    "face_uv.npy": npy("<i4", (1, 3), 0, 2, 1),
    "welds.npy": npy("<i4", (3,), 0, 1, 2),
    "mask.npy": npy("|b1", (6,), 1, 0, 1, 1, 1, 0),
    "field.npy": npy("<f4", (2, 2, 2), *[0.5, -0.5] * 4),
    "position.npy": npy("<f4", (3,), 5, 0, 3),
    "rotation.npy": npy("<f4", (4,), 1, 0, 0, 0),
    "scale.npy": npy("<f4", (3,), 1, 1, 1),
    "center.npy": npy("<f4", (1, 3), 9, 0, 4),
    "u.npy": npy("<f4", (1, 3), 1, 0, 0),
    "v.npy": npy("<f4", (1, 3), 0, 1, 0),
    "opacity.npy": npy("<f4", (1,), 0.75),
    "color.npy": npy("<f4", (1, 3), 1, 0.5, 0),
    "pose.npy": npy("<f4", (4, 4), 1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, -2, 0, 0, 0, 1),
    "intrinsics.npy": npy("<f4", (4,), 10, 20, 3, 2),
    "starts.npy": npy("<i4", (3,), 0, 1, 3),
}
MESH = """
    "vertices": "corners.npy", "faces": "face.npy", "uv": "uv.npy", "face_uv": "face_uv.npy",
    "welded_vertices": "welds.npy", "to_world": null,
    "use_face_normals": false, "edges_enabled": true"""
SCENE = f"""
    "dtype": "float64", "origin": [1, 0, 0], "edge_mask": "mask.npy", "shapes": [
        {{"mesh": {{{MESH}}}, "dynamic": false,
          "transform": {{"left": [], "to_world": [], "right": []}}}},
        {{"instance_of": 0, "transform": {{
            "left": [[[1, 0, 0, 2], [0, 1, 0, 0], [0, 0, 1, 1], [0, 0, 0, 1]]], "to_world": [],
            "right": [[[2, 0, 0, 0], [0, 2, 0, 0], [0, 0, 2, 0], [0, 0, 0, 1]]]}}}}]"""
GRID = """
    "values": "field.npy", "position": "position.npy", "rotation": "rotation.npy",
    "scale": "scale.npy" """
CLOUD = """
    "centers": "center.npy", "tangent_u": "u.npy", "tangent_v": "v.npy", "opacity": "opacity.npy",
    "values": null, "colors": "color.npy", "features": null, "alpha_min": 0.01, "cutoff": null,
    "alpha_cap": 0.5, "transmittance_min": 0.03, "max_candidate_hits": 8, "face_forward": true"""
DESCRIPTIONS = {
    "mesh": MESH,
    "scene": SCENE,
    "sdf_grid": GRID,
    "surfel_cloud": CLOUD,
    "mixed_scene": f"""
        "meshes": {{{SCENE}}}, "clouds": [{{{CLOUD}}}], "grids": [{{"grid": {{{GRID}}},
        "max_steps": 9, "relaxation": 1, "eps_hit": null, "exact": true, "opaque": true}}]""",
    "camera": """
        "pose": "pose.npy", "intrinsics": "intrinsics.npy", "distortion": null,
        "height": 4, "width": 6, "orthographic": false, "near": 0.5, "far": null""",
    "point_index": '"points": "corners.npy", "offsets": "starts.npy", "lengths": null',
}


def header_of(type_):
    return f'{{"version": 1, "object": {{"type": "{type_}", {DESCRIPTIONS[type_]}}}}}'


def write(path, header, changes=(), compression=zipfile.ZIP_STORED):
    with zipfile.ZipFile(path, "w", compression) as archive:
        for name, data in {"raygrad.json": header, **MEMBERS, **dict(changes)}.items():
            if name == "raygrad.json" or name in str(header):
                archive.writestr(name, data)
    return path


def test_version_1_loads(path):
    loaded = {type_: rg.load(write(path, header_of(type_))) for type_ in DESCRIPTIONS}
    ray = rg.Ray([[0.25, 0.5, -1], [3, 0.5, -1], [5, 0, -1], [9, 0, -1]], [0, 0, 1])
    hit = loaded["mixed_scene"].intersect(ray)
    assert hit.t.tolist() == pytest.approx([1, 2, 4, 5])
    assert hit.shape_id.tolist() == [0, 1, 2, 3]
    assert hit.uv[:2].tolist() == [[2, 2], [1, 4]]
    assert loaded["mixed_scene"].transmittance(ray).tolist() == [0, 0, 0, 0.5]
    assert loaded["scene"].edge_mask().tolist() == [True, False, True, True, True, False]
    assert loaded["scene"].origin.tolist() == [1, 0, 0]
    assert loaded["mesh"].face_uv.tolist() == [[0, 2, 1]]
    assert loaded["sdf_grid"].position.tolist() == [5, 0, 3]
    assert loaded["surfel_cloud"].render(ray).color[3].tolist() == [0.5, 0.25, 0]
    assert loaded["camera"].project([1, 1, 0]).pixels.tolist() == [8, 12]
    assert (loaded["camera"].size, loaded["camera"].far) == ((4, 6), np.inf)
    nearest = rg.points.knn(np.eye(3)[[1, 1]], loaded["point_index"], 1, query_offsets=[0, 1, 2])
    assert nearest.index.tolist() == [[0], [2]]


def test_what_is_written_has_the_fields_of_version_1_and_opens_in_numpy(path):
    def without_names(text):
        def anonymous(item):
            return {k: "array" if str(v).endswith(".npy") else v for k, v in item.items()}

        return json.loads(text, object_hook=anonymous)

    for type_ in DESCRIPTIONS:
        rg.save(rg.load(write(path, header_of(type_))), path)
        with np.load(path) as members:
            assert without_names(members["raygrad.json"]) == without_names(header_of(type_))
            assert sum(isinstance(members[n], np.ndarray) for n in members) == len(members) - 1


# Bad files


def refusal(path):
    """The message, which must name the file and have come without much memory."""
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match=path.name) as error:
            rg.load(path)
        assert tracemalloc.get_traced_memory()[1] < 4 << 20
    finally:
        tracemalloc.stop()
    return str(error.value)


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ('"version": 1', '"version": 2, "new": 0', "version 2 of the format, but this raygrad"),
        ('"version": 1', '"version": 0', "no version 0"),
        ('"version": 1', '"version": true', "version must be a whole number, not True"),
        ('"version": 1', '"version": 1,,', "not JSON"),
        ('"version": 1', '"version": ' + "[" * 100_000, "nested too deeply"),
        ('"mixed_scene"', '"os.system"', "object.type must be one of"),
        ('"dynamic": false', '"dynamic": 0', "object.meshes.shapes[0].dynamic must be true or"),
        ('"dynamic": false,', "", "shapes[0].dynamic is missing"),
        ('"exact": true', '"exact": true, "fast": true', "grids[0] has the unknown field 'fast'"),
        ('"relaxation": 1', '"relaxation": NaN', "relaxation must be a number"),
        ('"relaxation": 1', '"relaxation": 2', "relaxation"),
        ('"relaxation": 1', '"relaxation": 1' + "0" * 400, "too large"),
        ('"instance_of": 0', '"instance_of": 1', "there is no shape 1"),
        ("[0, 0, 2, 0], [0, 0, 0, 1]", "[0, 0, 2, 0]", "right must be numbers in lists"),
        ("[0, 0, 2, 0]", "[0, 0, 0, 0]", "transform"),
        ("float64", "float32", "float32 if it has no origin"),
        ('"to_world": null', f'"to_world": {np.eye(4).tolist()}', "must be null"),
        ('v.npy", "op', 'u.npy", "op', "'u.npy' is missing, or is named twice"),
        ("field.npy", "../field", "'../field' is missing"),
    ],
    ids=lambda value: value[:24],
)
def test_a_bad_header_is_explained(path, old, new, words):
    assert old in header_of("mixed_scene")
    assert words in refusal(write(path, header_of("mixed_scene").replace(old, new)))


@pytest.mark.parametrize(
    ("name", "data", "words"),
    [
        ("field.npy", npy("<f4", (9999, 9999, 9999), 1), "claims the shape (9999, 9999, 9999)"),
        ("field.npy", npy("<f4", (-1, -1), 1), "claims the shape"),
        ("field.npy", npy("<f4", (10**9, 0, 3)), "is empty, but has the huge shape"),
        ("field.npy", npy("<f4", "(" * 3000), "not an array"),
        ("field.npy", npy("<f4", "-" * 9000 + "1"), "not an array"),
        ("field.npy", npy("<f4", (1,), 1).replace(b"'<f4'", b"(   )"), "not an array"),
        ("field.npy", pickle.dumps(np.ones(3)), "not an array"),
        ("field.npy", npy("|O", (1,), *pickle.dumps(1)), "float32 or float64, not object"),
        ("field.npy", npy("<f4", (2,), 1, 1), "values must be [X, Y, Z]"),
        ("face.npy", npy("<i4", (1, 3), 0, 1, 3), "faces"),
        ("welds.npy", npy("<i4", (3,), 0, 1, 3), "welded_vertices must be 3 indices"),
        ("corners.npy", npy("<f8", (3, 3), *[np.nan] * 9), "vertices"),
        ("mask.npy", npy("|b1", (2,), 1, 1), "edge_mask must have shape [6], not [2]"),
    ],
    ids=lambda value: repr(value[:8]),
)
def test_a_bad_array_is_explained(path, name, data, words):
    assert words in refusal(write(path, header_of("mixed_scene"), {name: data}))


def test_foreign_and_compressed_files_are_explained(path):
    rg.shapes.box().save(path.with_suffix(".ply"))
    assert "rg.load_mesh reads mesh files" in refusal(path.with_suffix(".ply"))
    np.savez(path.with_suffix(".npz"), a=POINTS)
    assert "has no raygrad.json" in refusal(path.with_suffix(".npz"))
    bomb = header_of("mesh") + " " * 10**7
    assert "must be stored" in refusal(write(path, bomb, compression=zipfile.ZIP_DEFLATED))


def test_a_directory_that_lies_about_sizes_is_refused(path):
    claim = npy("<f4", (500, 1000, 1000))
    with zipfile.ZipFile(write(path, header_of("sdf_grid"), {"field.npy": claim}), "a") as archive:
        member = archive.getinfo("field.npy")
        member.file_size = member.compress_size = len(claim) + 2 * 10**9
        archive.comment = b"so that the directory is written again"
    assert "which the file does not hold" in refusal(path)


def test_a_file_that_is_cut_or_has_a_changed_byte_never_loads_as_something_else(path):
    rg.save(OBJECTS["packed index"](np.float32), path)
    whole, again = path.read_bytes(), path.with_name("again")
    for length in range(len(whole)):
        path.write_bytes(whole[:length])
        with pytest.raises(ValueError, match="truncated"):
            rg.load(path)
    random, refused = np.random.default_rng(0), 0
    for position in range(len(whole)):
        damaged = bytearray(whole)
        damaged[position] ^= 1 << int(random.integers(8))
        path.write_bytes(damaged)
        try:
            loaded = rg.load(path)
        except ValueError:
            refused += 1
            continue
        rg.save(loaded, again)
        assert again.read_bytes() == whole, position
    assert refused > len(whole) * 0.7  # the rest are dates and the like
