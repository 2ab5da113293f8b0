"""The command raygrad radio-map."""

import csv
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import raygrad as rg
from raygrad.cli import main

OVER_GROUND = "radio-map ground.ply --material vacuum -q --tx-file tx.csv"


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rg.shapes.quad(500).save("ground.ply")
    Path("tx.csv").write_text("x,y,z\n0,0,11.5\n")


def test_it_works_with_no_input(capsys):
    assert main(["radio-map", "--samples", "100000"]) == 0
    saved, output = np.load("radio-map.npz"), capsys.readouterr()
    found = rg.radio.radio_map(rg.radio.town(), saved["tx_position"], cell_size=2, samples=100_000)
    assert_array_equal(saved["sinr"], found.sinr)
    assert set(np.unique(saved["best_server"])) == {-1, 0, 1, 2}
    assert "cells have power" in output.out
    assert "%" in output.err
    red, green, _ = np.asarray(Image.open("radio-map.png").convert("RGB"), int).transpose(2, 0, 1)
    assert (green - red > 60)[:, :700].sum() > 5000


def test_a_cell_in_free_space_goes_to_csv():
    arguments = f"{OVER_GROUND} --tx 0 0 -9 --center 0 0 --size 10 10 --cell-size 10 -o out.csv"
    assert main([*arguments.split(), "--power", "30", "--samples", "100000", "--max-depth=0"]) == 0
    below, above = csv.DictReader(Path("out.csv").read_text().splitlines())
    assert below["path_gain_db"] == below["sinr_db"] == ""
    assert [above[name] for name in ("tx", "x", "y", "z", "best_server")] == [
        "1",
        "0",
        "0",
        "1.5",
        "1",
    ]
    levels = [float(above[name]) for name in ("path_gain_db", "rss_dbm", "sinr_db")]
    assert_allclose(levels, [-63.9641, -33.9641, -33.9641 + 113.930], atol=0.02)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("radio-map ground.ply --material brick", "give --tx"),
        (f"{OVER_GROUND} --cell-size 0", "cell_size must be"),
        (f"{OVER_GROUND} --size nan 1", "size must be"),
        (f"{OVER_GROUND} --coherent", "needs --noise-free"),
        (f"{OVER_GROUND} --diffuse", "--scattering"),
        (f"{OVER_GROUND} --surface none.ply", "none.ply"),
        (f"{OVER_GROUND} -o tx.csv", "is an input"),
    ],
)
def test_bad_input_is_named_and_nothing_is_written(arguments, words, capsys):
    assert main(arguments.split()) == 1
    assert words in capsys.readouterr().err
    assert {path.name for path in Path().iterdir()} == {"ground.ply", "tx.csv"}
