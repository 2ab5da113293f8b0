"""What needs no GPU: probing, and the tests of test_gpu_*.py on the emulator."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from test_runtime import run

import raygrad as rg

HERE = Path(__file__).parent
ROOT = HERE.parents[1]

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the emulator is for Linux")


@pytest.fixture(scope="module")
def emulator(tmp_path_factory):
    library = tmp_path_factory.mktemp("emulator") / "libemulator.so"
    options = ["-std=c11", "-D_GNU_SOURCE", "-O1", "-fPIC", "-shared", "-pthread"]
    sources = sorted((ROOT / "tests/emulator").glob("*.c"))
    folders = [f"-I{ROOT / name}" for name in ("include", "src")]
    subprocess.run(["cc", *options, *folders, *sources, "-ldl", "-o", library], check=True)
    return str(library)


def test_only_the_probe_loads_the_provider(emulator):
    code = """
import raygrad as rg
is_loaded = lambda: "libemulator" in open("/proc/self/maps").read()
assert rg.capabilities()["providers"] == ["cpu", "cuda"]
rg.Scene(rg.shapes.box(), device="cpu").intersect(rg.Ray([0, 0, 0], [0, 0, 1]))
rg.cuda.set_allow_nondeterministic(True)
rg.cuda.synchronize()
assert not is_loaded()
found = rg.cuda.capabilities()
assert is_loaded() and not {"torch", "cupy"} & set(sys.modules)
print(found["available"], found["reason"], [device["name"] for device in found["devices"]])
"""
    expected = "True None ['Emulated device 0', 'Emulated device 1']"
    assert run(code, RAYGRAD_CUDA_PROVIDER=emulator) == expected


def test_a_missing_provider_is_explained_and_nothing_falls_back(tmp_path):
    code = """
import raygrad as rg
found = rg.cuda.capabilities()
print(rg.capabilities()["providers"], found["installed"], found["available"], found["devices"])
try:
    rg.Scene(device=0)
except RuntimeError as error:
    assert str(error) == found["reason"]
    print(error)
"""
    facts, reason = run(code, RAYGRAD_CUDA_PROVIDER=str(tmp_path / "absent.so")).splitlines()
    assert facts == "['cpu'] False False []"
    assert "could not be loaded" in reason
    assert "absent.so" in reason


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"device": "mps"}, ValueError, "a device must be"),
        ({"device": -1}, ValueError, "a device must be"),
        ({"device": 0, "devices": [0]}, ValueError, "either"),
        ({"devices": 2}, TypeError, "must be a list"),
        ({"devices": []}, ValueError, "one or more CUDA devices"),
        ({"devices": [0, "cpu"]}, ValueError, "one or more CUDA devices"),
        ({"device_weights": [1]}, ValueError, "needs devices"),
        ({"devices": [0, 1], "device_weights": [1]}, ValueError, "must be 2 finite"),
        ({"devices": [0, 1], "device_weights": [0, 0]}, ValueError, "not all 0"),
        ({"devices": [0, 1], "device_weights": [2, -1]}, ValueError, "none negative"),
        ({"devices": [0, 1], "device_weights": [1, float("nan")]}, ValueError, "finite"),
        ({"devices": [0], "min_rows_per_device": -1}, ValueError, "not be negative"),
    ],
)
def test_bad_choices_of_devices(options, error, words):
    with pytest.raises(error, match=words):
        rg.Scene(**options)


@pytest.mark.parametrize(
    ("library", "mode", "files"),
    [("cupy", "", "*"), ("torch", "inline", "*"), ("drjit", "inline", "drjit"), ("jax", "", "jax")],
)
def test_the_gpu_tests_pass_on_the_emulator(emulator, library, mode, files):
    turn = os.environ.get("RAYGRAD_TEST_TURN")
    if turn and int(turn) % 2 != (library in ("cupy", "jax")):
        pytest.skip("it is the turn of the other two libraries")
    settings = {
        "RAYGRAD_CUDA_PROVIDER": emulator,
        "RAYGRAD_EMULATOR": mode,
        "RAYGRAD_TEST_EMULATED": library,
    }
    options = ["-q", "--tb=short", "-p", "no:cacheprovider"]
    result = subprocess.run(
        [sys.executable, "-m", "pytest", *options, *sorted(HERE.glob(f"test_gpu_{files}.py"))],
        env=os.environ | settings,
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert result.returncode == 0, result.stdout + result.stderr
    assert " passed" in result.stdout
    assert not result.stderr
