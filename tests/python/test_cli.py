"""The raygrad command."""

import json

import numpy as np
import pytest
from helpers import UTM
from PIL import Image

import raygrad as rg
from raygrad.cli import main

QUICK = ["--steps", "80", "--views", "12", "--size", "48", "--subdivisions", "3"]


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("match", ["depth", "silhouettes"])
def test_fit_recovers_an_ellipsoid_far_from_the_origin(match, capsys):
    axes, sphere = np.array([30, 20, 12]), rg.shapes.icosphere(4, dtype=np.float64)
    sphere.with_vertices(sphere.vertices * axes + UTM).save("target.obj")
    assert main(["fit", "target.obj", "-o", "out.ply", "--match", match, *QUICK]) == 0
    radii = np.linalg.norm((rg.load_mesh("out.ply").vertices - UTM) / axes, axis=1)
    assert np.abs(radii - 1).max() < (0.05 if match == "depth" else 0.1)  # free between outlines
    output = capsys.readouterr()
    assert "80/80" in output.err
    assert "out.png" in output.out


@pytest.mark.parametrize("name", ["cloud.ply", "mesh.obj"])
def test_fit_passes_through_points(name, tmp_path):
    axes, sphere = np.array([30, 20, 12]), rg.shapes.icosphere(4, dtype=np.float64)
    target = sphere.with_vertices(sphere.vertices * axes + UTM)
    target.save("mesh.obj")
    np.savetxt("cloud.xyz", target.vertices)
    properties = "".join(f"property double {axis}\n" for axis in "xyz")
    header = f"ply\nformat ascii 1.0\nelement vertex 2562\n{properties}end_header\n"
    (tmp_path / "cloud.ply").write_text(header + (tmp_path / "cloud.xyz").read_text())
    match = ["--match", "points"] if name == "mesh.obj" else []
    assert main(["fit", name, *match, "-q", *QUICK]) == 0
    radii = np.linalg.norm((rg.load_mesh("fit.ply").vertices - UTM) / axes, axis=1)
    assert np.abs(radii - 1).max() < 0.05


def test_fit_has_a_default_target_and_draws_it(tmp_path):
    assert main(["fit", "--quiet", *QUICK]) == 0
    assert sorted(path.name for path in tmp_path.iterdir()) == ["fit.ply", "fit.png"]
    red, _, blue = np.asarray(Image.open("fit.png").convert("RGB"), int).transpose(2, 0, 1)
    target, start, result, _ = np.array_split(np.abs(red - blue) > 30, 4, axis=1)
    assert start.sum() > 1.3 * target.sum() > 10000
    assert result.sum() == pytest.approx(target.sum(), rel=0.1)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["missing.ply"], "missing.ply"),
        (["box.ply", "-o", "box.ply"], "would be overwritten"),
        (["-o", "out.txt"], "must end with"),
        (["-o", "nowhere/out.ply"], "folder"),
        (["point.obj"], "no scan sees it"),
        (["point.obj", "--match", "points"], "no area"),
        (["point.obj", "--match", "silhouettes"], "no area"),
        (["cloud.xyz", "--match", "depth"], "needs --match points"),
    ],
)
def test_fit_fails_cleanly(arguments, words, capsys, tmp_path):
    rg.shapes.box().save("box.ply")
    (tmp_path / "point.obj").write_text("v 1 1 1\nf 1 1 1\n")
    (tmp_path / "cloud.xyz").write_text("1 1 1\n")
    assert main(["fit", *arguments]) == 1
    assert words in capsys.readouterr().err
    assert len(list(tmp_path.iterdir())) == 3


def test_info(capsys):
    assert main(["info"]) == 0
    assert rg.capabilities()["simd_level"] in capsys.readouterr().out
    rg.shapes.quad().save("quad.off")
    assert main(["info", "quad.off", "--json"]) == 0
    facts = json.loads(capsys.readouterr().out)
    assert (facts["edges"], facts["boundary_edges"], facts["high"]) == (5, 4, [1, 1, 0])
