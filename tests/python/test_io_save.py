"""Saving meshes, round trips, and replacing files."""

import os
import subprocess
import sys

import numpy as np
import pytest
import trimesh
from numpy.testing import assert_allclose, assert_array_equal

import raygrad as rg
from raygrad.io import replacing

FORMATS = ["obj", "ply", "stl", "off", "gltf", "glb"]
RNG = np.random.default_rng(0)
VERTICES = RNG.normal(size=(7, 3)) * [1, 1e-3, 1e-12]
FACES = np.array([[4, 2, 1], [0, 1, 2], [2, 4, 5]])
UV = RNG.random((7, 2), np.float32)
FACE_UV = np.array([[0, 1, 2], [3, 2, 5], [6, 0, 4]])
FAR = np.array([500000.0, 5400000.0, 300.0])


@pytest.fixture(params=FORMATS)
def path(request, tmp_path):
    return tmp_path / f"mesh.{request.param.upper()}"


def corners(mesh):
    return mesh.vertices[mesh.faces]


@pytest.mark.parametrize("offset", [0, FAR], ids=["near", "far"])
def test_float32_comes_back_exactly(path, offset):
    mesh = rg.Mesh((VERTICES + offset).astype(np.float32), FACES, UV)
    mesh.save(path)
    assert list(path.parent.iterdir()) == [path]
    (loaded,) = rg.load_meshes(path)
    assert loaded.dtype == np.float32
    assert_array_equal(corners(loaded), corners(mesh))
    if path.suffix != ".STL":
        assert_array_equal(loaded.vertices, mesh.vertices)
        assert_array_equal(loaded.faces, FACES)
    if path.suffix not in (".STL", ".OFF"):
        assert_array_equal(loaded.uv, UV)


def test_far_float64_survives(path):
    mesh = rg.Mesh(VERTICES + FAR, FACES)
    mesh.save(path)
    # glTF holds float32 offsets from the center, which are about 1 in size.
    tolerance = 2e-7 if path.suffix in (".GLTF", ".GLB") else 0
    assert_allclose(corners(rg.load_mesh(path)), corners(mesh), rtol=0, atol=tolerance)


@pytest.mark.parametrize("suffix", ["obj", "ply", "off"])
def test_float64_comes_back_exactly(tmp_path, suffix):
    rg.Mesh(VERTICES, FACES).save(tmp_path / f"a.{suffix}")
    assert_array_equal(rg.load_mesh(tmp_path / f"a.{suffix}", dtype="float64").vertices, VERTICES)


@pytest.mark.parametrize("suffix", ["obj", "ply", "gltf", "glb"])
def test_seams_survive(tmp_path, suffix):
    mesh = rg.Mesh(VERTICES.astype(np.float32), FACES, UV, FACE_UV)
    mesh.save(tmp_path / f"a.{suffix}")
    loaded = rg.load_mesh(tmp_path / f"a.{suffix}")
    assert len(loaded.vertices) == (7 if suffix in ("obj", "ply") else 9)
    assert_array_equal(loaded.vertices[:7], mesh.vertices)
    assert_array_equal(corners(loaded), corners(mesh))
    face_uv = loaded.faces if loaded.face_uv is None else loaded.face_uv
    assert_array_equal(loaded.uv[face_uv], UV[FACE_UV])


def test_to_world_is_kept_or_applied(path):
    matrix = np.array([[0, 2, 0, 1], [1, 0, 0, 2], [0, 0, 1, 3], [0, 0, 0, 1]])  # a mirror
    rg.Mesh(VERTICES, FACES, to_world=matrix).save(path)
    world = VERTICES @ matrix[:3, :3].T + matrix[:3, 3]
    assert_allclose(corners(rg.load_mesh(path)), world[FACES[:, [0, 2, 1]]], atol=1e-6)
    kept = matrix if path.suffix in (".GLTF", ".GLB") else None
    assert_array_equal(rg.load_meshes(path)[0].to_world, kept)


def test_trimesh_reads_what_is_saved(path):
    rg.Mesh(VERTICES, FACES, UV).save(path)
    peer = trimesh.load(path, force="mesh", process=False)
    assert_allclose(peer.triangles, VERTICES[FACES], atol=1e-6)
    if path.suffix in (".OBJ", ".PLY"):  # v grows upward there
        assert_allclose(peer.visual.uv[peer.faces][..., 1], 1 - UV[FACES][..., 1], atol=1e-7)


def test_tensors_that_need_gradients_are_saved(path):
    torch = pytest.importorskip("torch")
    vertices = torch.tensor(VERTICES, dtype=torch.float32, requires_grad=True)
    rg.Mesh(vertices, FACES, torch.tensor(UV), to_world=torch.eye(4)).save(path)
    assert_array_equal(corners(rg.load_mesh(path)), VERTICES.astype(np.float32)[FACES])


def test_a_refused_save_writes_nothing(tmp_path):
    with pytest.raises(ValueError, match=r"a\.fbx: unsupported"):
        rg.Mesh(VERTICES, FACES).save(tmp_path / "a.fbx")
    with pytest.raises(ValueError, match=r"a\.obj: the mesh has no faces"):
        rg.Mesh(VERTICES, []).save(tmp_path / "a.obj")
    with pytest.raises(FileNotFoundError, match=r"absent.a\.obj"):
        rg.Mesh(VERTICES, FACES).save(tmp_path / "absent" / "a.obj")
    assert not list(tmp_path.iterdir())


def test_replacing_leaves_the_earlier_file_on_failure(tmp_path):
    target = tmp_path / "a.png"
    target.write_text("old")

    def interrupted():
        with replacing(target) as temporary:
            assert (temporary.parent, temporary.suffix) == (tmp_path, ".png")
            temporary.write_text("half")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        interrupted()
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_replacing_gives_normal_permissions_and_keeps_earlier_ones(tmp_path):
    target, link, plain = tmp_path / "a.txt", tmp_path / "link.txt", tmp_path / "plain.txt"
    plain.touch()
    with replacing(target):
        assert not target.exists()
    assert target.stat().st_mode == plain.stat().st_mode
    target.chmod(0o640)
    link.symlink_to(target)
    with replacing(link) as temporary:
        temporary.write_text("new")
    assert (target.read_text(), os.stat(target).st_mode & 0o777) == ("new", 0o640)


def test_replacing_refuses_a_folder(tmp_path):
    with pytest.raises(IsADirectoryError), replacing(tmp_path):
        pass


def test_importing_raygrad_does_not_import_trimesh():
    code = "import sys, raygrad.io; print('trimesh' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"
