"""CUDA arrays give NumPy's bits through the whole interface, in both modes of differentiation."""

import importlib
from pathlib import Path

import numpy as np
import pytest
from agreement import check_case, noise_like
from interface_cases import CASES, DISCS, FIELD, TORUS

import raygrad as rg

pytestmark = pytest.mark.filterwarnings("ignore:.*torch.jit.script")


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("name", CASES)
def test_values_and_derivatives_have_the_bits_of_numpy(kind, name, dtype):
    check_case(kind, name, dtype)


def test_the_cases_run_every_operation_that_takes_an_array(kind, monkeypatch):
    names, run, seen = list(rg.capabilities()["operations"]), rg._core.run, set()

    def watched(number, *arguments):
        if arguments[9]:
            seen.add(names[number])
        return run(number, *arguments)

    monkeypatch.setattr(rg._core, "run", watched)
    for function, inputs in CASES.values():
        kind.vjp(function, inputs, noise_like(function(**inputs)))
    of_host_faces = {"subdivide", "mesh_hinges", "vertex_neighbors"}  # a mesh keeps those there
    assert {name for name in names if not name.startswith("shape_")} == seen | of_host_faces


def test_objects_on_a_device_are_saved(kind, tmp_path):
    def files(put):
        mesh = TORUS.with_vertices(put(TORUS.vertices))
        cloud = rg.SurfelCloud(**{name: put(array) for name, array in DISCS.items()})
        mixed = rg.MixedScene(mesh, rg.SdfGrid(put(FIELD)), cloud)
        mixed.meshes.set_edge_mask(np.arange(mixed.meshes.edge_offsets[-1]) % 2 > 0)
        for item in (mixed, rg.points.Index(mesh.vertices)):
            rg.save(item, tmp_path / "saved")
            yield (tmp_path / "saved").read_bytes()

    assert list(files(kind.put)) == list(files(np.array))


def test_the_benchmark_runs_and_agrees_with_the_cpu(torch_kind, monkeypatch, capsys):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "bench")
    benchmark = importlib.import_module("gpu")
    monkeypatch.setattr(benchmark, "DEVICE", torch_kind.put(0).device)
    benchmark.main(["--scale", "0.0005", "--seconds", "0"])
    report = capsys.readouterr().out
    for peer in ("RayD", "a billion rays", "float atomics", "PyTorch"):
        assert any(peer in row for row in report.splitlines()[2:])


def test_flames_on_a_device_have_the_bytes_of_the_cpu(kind):
    flame = rg.flame.preset("lace")

    def results(**where):
        yield rg.flame.points(flame, 300, **where).positions
        yield rg.flame.render(flame, (6, 8), smooth=True, chains=8, **where)
        yield rg.flame.volume(flame, 4, steps=999, chains=8, **where).density

    assert [a.tobytes() for a in results(device="cuda")] == [a.tobytes() for a in results()]
