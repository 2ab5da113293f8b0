"""The command raygrad paths."""

import csv
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import raygrad as rg
from raygrad.cli import main
from raygrad.cli.positions import read_positions


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rg.shapes.quad(500).save("ground.ply")
    Path("rx.csv").write_text("name,x,y,z\na,-100,0,1.5\n")


def test_it_works_with_no_input(capsys):
    assert main(["paths", "--samples", "20000"]) == 0
    saved, output = np.load("paths.npz"), capsys.readouterr()
    found = rg.radio.paths(
        rg.radio.town(), saved["tx_position"], saved["rx_position"], samples=20000
    )
    assert_array_equal(saved["a"], found.a[:, 0, 0])
    assert len(found) > 10
    assert f"Found {len(found)} paths" in output.out
    assert "%" in output.err
    red, _, blue = np.asarray(Image.open("paths.png").convert("RGB"), int).transpose(2, 0, 1)
    assert all(half.sum() > 500 for half in np.array_split(abs(red - blue) > 60, 2, axis=1))


def test_a_rough_ground_scatters(capsys):
    arguments = (
        "paths ground.ply --material brick --tx 0 0 10 --rx-file rx.csv -o out.csv -q --diffuse"
    )
    assert main(arguments.split()) != 0
    assert "--scattering" in capsys.readouterr().err
    assert main([*arguments.split(), "--scattering", "0.3", "--patches", "100"]) == 0
    kinds = [
        row["interactions"] for row in csv.DictReader(Path("out.csv").read_text().splitlines())
    ]
    assert kinds[:2] == ["", "R"]
    assert kinds[2:] == ["S"] * (len(kinds) - 2)
    assert 90 < len(kinds) < 105


def test_two_rays_from_a_mesh_to_csv():
    arguments = "paths ground.ply --material metal --tx 0 0 10 --rx-file rx.csv -o out.csv -q"
    assert main(arguments.split()) == 0
    rows = list(csv.DictReader(Path("out.csv").read_text().splitlines()))
    assert [row["interactions"] for row in rows] == ["", "R"]
    lengths = np.hypot(100, [8.5, 11.5])
    assert_allclose([float(row["tau"]) for row in rows], lengths / 299792458, rtol=1e-6)
    gains = -83.3291 - 20 * np.log10(lengths / 100)
    assert_allclose([float(row["gain_db"]) for row in rows], gains, atol=0.03)


def test_no_path_is_no_error(capsys):
    arguments = "paths ground.ply --material metal --tx 0 0 -1 --rx 1 1 1 --exhaustive -q"
    assert main(arguments.split()) == 0
    assert "0 paths" in capsys.readouterr().out
    assert not len(np.load("paths.npz")["a"])


@pytest.mark.parametrize(
    "text",
    [
        "1.5,-2,3\n4,5,6",
        "1.5 -2  3\n4 5 6\n",
        "x;y;z\n1,5;-2;3\n4;5,00;6",
        "\ufeffSite survey\r\n\r\nZ (m);Name;X (m);Y (m)\r\n3;a;1.5;-2\r\n;;;\r\n6;b;4;5\r\n",
        '# meters\nx\ty\tz\n"1.5"\t-2\t3\n4\t5\t6\t\n',
    ],
)
def test_positions_as_people_save_them(text):
    Path("in.csv").write_bytes(text.encode())
    assert read_positions(Path("in.csv")) == [[1.5, -2, 3], [4, 5, 6]]


@pytest.mark.parametrize(
    "text",
    ["x,y,z\n1,5,2,3", "1,2,3\n1,2", "x;y;z\n1,500;2;3", "\n1,2,nan", "id,x,y,z\nTotal,1,2,3"],
)
def test_doubtful_positions_are_refused(text):
    Path("in.csv").write_text(text)
    with pytest.raises(ValueError, match=r"in\.csv, line 2"):
        read_positions(Path("in.csv"))


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("gone.xml --tx 0 0 1 --rx 1 1 1", "gone.xml"),
        ("ground.ply --tx 0 0 1 --rx 1 1 1", "needs a material"),
        ("ground.ply --material metal --tx 0 0 1", "--rx X Y Z"),
        ("--rx-file rx.csv -o rx.csv", "overwritten"),
        ("-o out.txt", "must end with"),
        ("--frequency 3.5", "concrete"),
        ("--tx 0 0 nan", "position"),
    ],
)
def test_it_fails_cleanly(arguments, words, capsys, tmp_path):
    assert main(["paths", *arguments.split()]) == 1
    assert words in capsys.readouterr().err
    assert len(list(tmp_path.iterdir())) == 2
