import wave

import numpy as np
import pytest
from PIL import Image
from sound_rooms import l_shape

import raygrad as rg
from raygrad.cli import main

FEW = ("--rays", "300", "--duration", "0.1", "-q")
BOX = ("--shoebox", "6", "4", "3", "--source", "2", "3", "1.5", "--mic", "4", "1", "1.2")


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def no_picture(monkeypatch):
    monkeypatch.setattr("raygrad.cli.rir_pictures.draw_response", lambda *given: None)


def test_no_input_gives_a_sound_file_and_a_picture(capsys):
    assert main(["rir", "--rays", "500"]) == 0
    printed = capsys.readouterr()
    assert "source 0 to mic 1: T30 0." in printed.out
    assert "100%" in printed.err
    with wave.open("rir.wav") as file:
        assert (file.getnchannels(), file.getframerate()) == (2, 16000)
    with Image.open("rir.png") as image:
        assert np.asarray(image.convert("L")).std() > 10


def test_every_format_holds_the_librarys_response(no_picture, capsys):
    room = rg.acoustics.Shoebox(np.float32([6, 4, 3]), 0.2, 0.2, air=rg.acoustics.Air())
    rir = rg.acoustics.impulse_response(room, (2, 3, 1.5), (4, 1, 1.2), rays=300, duration=0.1).rir
    for name in ("a.npz", "a.csv", "a.wav"):
        assert main(["rir", *BOX, *FEW, "-o", name]) == 0
    scale = float(capsys.readouterr().out.split("full scale is ")[1].split(")")[0])
    with np.load("a.npz") as saved, wave.open("a.wav") as file:
        np.testing.assert_allclose(saved["rir"], rir, atol=1e-6)
        assert saved["t30"].shape == (1, 1, 7)
        assert len(saved["path_delay"]) == 63
        samples = np.frombuffer(file.readframes(1600), np.int32) * (scale / 2**31)
    np.testing.assert_allclose(samples, rir[0, 0], atol=1e-6)
    table = np.genfromtxt("a.csv", delimiter=",", names=True)
    np.testing.assert_allclose(table["source0_mic0"], rir[0, 0], atol=1e-6)
    assert table["time"][16] == 0.001


def test_a_mesh_file_and_a_table_of_microphones(tmp_path, no_picture, capsys):
    l_shape().save("room.obj")
    (tmp_path / "mics.csv").write_text("name,x,y,z\ndesk,1,5,1.2\ngarden,9,9,1\n")
    ends = ("--source", "6", "1", "1.5", "--mic-file", "mics.csv")
    assert main(["rir", "room.obj", *ends, *FEW, "--diffraction", "-o", "a.npz"]) == 0
    printed = capsys.readouterr().out
    assert "mic 0: T30" in printed
    assert "mic 1: no sound arrives" in printed


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (("gone.obj", *BOX[4:]), "gone.obj"),
        (("gone.obj", *BOX), "not both"),
        (BOX[:8], "--mic"),
        ((*BOX, "--mic", "7", "1", "1"), "in the room"),
        (("--absorption", "0.1", "0.2"), "1 value or 7"),
        (("--absorption", "20"), "from 0 to 1"),
        (("-o", "a.mp3"), ".wav"),
    ],
)
def test_bad_input_is_named_and_nothing_is_written(tmp_path, capsys, arguments, words):
    assert main(["rir", *arguments, *FEW]) == 1
    assert words in capsys.readouterr().err
    assert not list(tmp_path.iterdir())
