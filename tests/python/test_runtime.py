"""The package as a citizen of a process: imports, threads, fork, Ctrl-C and memory."""

import os
import subprocess
import sys

import numpy as np
import pytest
from helpers import assert_same_hits, random_rays

import raygrad as rg


def run(code, **environment):
    result = subprocess.run(
        [sys.executable, "-c", f"import os, sys, numpy as np\n{code}"],
        env={**os.environ, **environment},
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert result.returncode == 0, result.stderr
    return result.stdout.strip()


def test_import_and_capabilities_load_nothing_heavy():
    code = """
import raygrad as rg
assert rg.capabilities()["operations"]["intersect"] == ["forward", "vjp", "jvp"]
rg.vjp(rg.Scene(rg.shapes.box()).intersect, rg.Ray([0, 0, 0], [0, 0, 1]))[1](t=1)
print({"torch", "jax", "trimesh", "matplotlib", "PIL", "tqdm", "scipy"} & set(sys.modules))
"""
    assert run(code) == "set()"


def test_any_area_can_be_the_first_to_be_imported():
    code = """
import importlib, pkgutil, raygrad
assert not {"raygrad.scene", "raygrad.radio", "raygrad.render"} & set(sys.modules)
found = [area.name for area in pkgutil.iter_modules(raygrad.__path__)]
for area in [name for name in found if not name.startswith(("_", "lib"))]:
    for name in [name for name in sys.modules if name.startswith("raygrad")]:
        if name != "raygrad._core":
            del sys.modules[name]
    importlib.import_module(f"raygrad.{area}")
from raygrad import *
print(Scene.__name__, radio.__name__, hasattr(sys.modules["raygrad"], "follower"))
"""
    assert run(code) == "Scene raygrad.radio False"


def test_settings_come_from_the_environment():
    code = "import raygrad as rg; print(rg.get_num_threads(), rg.capabilities()['simd_level'])"
    assert run(code, RAYGRAD_NUM_THREADS="5", RAYGRAD_SIMD="scalar") == "5 scalar"
    with pytest.raises(ValueError, match="no SIMD level 'mmx'"):
        rg.set_simd_level("mmx")
    with pytest.raises(ValueError, match="thread count"):
        rg.set_num_threads(-1)


@pytest.mark.skipif(sys.platform != "linux", reason="needs affinity and fork")
def test_affinity_is_respected_and_a_forked_child_can_query():
    code = """
os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
import raygrad as rg
assert rg.get_num_threads() == 1
rg.set_num_threads(3)
scene, ray = rg.Scene(rg.shapes.torus()), rg.Camera.look_at([3, 0, 1], [0, 0, 0]).rays()
expected = scene.intersect(ray).t
if os.fork() == 0:
    scene.build()
    os._exit(0 if np.array_equal(scene.intersect(ray).t, expected) else 1)
print(os.wait()[1])
"""
    assert run(code, RAYGRAD_NUM_THREADS="") == "0"


def test_ctrl_c_stops_a_long_call_and_leaves_the_scene_usable():
    """Each ray tests 4,000 coincident triangles, so the whole call would take a minute or so."""
    code = """
import signal, threading, time, raygrad as rg
signal.signal(signal.SIGINT, signal.default_int_handler)
scene = rg.Scene(rg.Mesh(np.eye(3, dtype="f4"), np.tile([0, 1, 2], (4000, 1))))
ray = rg.Ray(np.zeros(3, "f4"), np.random.default_rng(0).random((10**7, 3), "f4"))
scene.build()
threading.Timer(0.2, signal.raise_signal, [signal.SIGINT]).start()
start = time.monotonic()
try:
    scene.intersect(ray, flags=0)
except KeyboardInterrupt:
    stopped = time.monotonic()
    scene.intersect(rg.Ray(ray.origins, ray.directions[: 10**5]), flags=0)
    assert stopped - start < 50 * (time.monotonic() - stopped), "it ran to the end"
    print(scene.intersect(rg.Ray([0, 0, 0], [1, 1, 1])).prim_id)
"""
    assert run(code) == "0"


def test_progress_is_shown_on_request(capsys):
    scene, ray = rg.Scene(rg.shapes.torus()), random_rays(100)
    quiet = scene.intersect(ray)
    assert capsys.readouterr() == ("", "")
    assert_same_hits(scene.intersect(ray, progress=True), quiet)
    assert "100%" in capsys.readouterr().err


def test_reused_memory_never_touches_a_result_still_held():
    scene = rg.Scene(rg.shapes.torus())
    view = scene.intersect(random_rays(50000)).p[100:]
    expected = view.copy()
    for seed in range(1, 4):
        scene.intersect(random_rays(50000, seed))
    assert np.array_equal(view, expected)
    view += 1
