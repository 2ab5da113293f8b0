"""JAX's CUDA arrays. On the emulator, XLA's calls for the CPU are passed on to a device."""

import importlib

import numpy as np
import pytest
from agreement import check_case
from conftest import EMULATED
from framework_kinds import Jax, JaxJit
from interface_cases import CASES, NEED_VALUES

import raygrad as rg
from raygrad._places import Place


def _redirect(monkeypatch):
    xla = importlib.import_module("raygrad.frameworks.jax_xla")
    run, device = xla.Target.run, Place.of(1)

    def redirected(target, operands, results, place):
        if place:
            return run(target, operands, results, place)
        sides = [
            [device.copy_of(np.asarray(array)) for array in side] for side in (operands, results)
        ]
        xla.dispatch(
            target.token, 1, 0, *([(a.address, a.dtype, a.shape) for a in s] for s in sides)
        )
        for result, array in zip(results, sides[1], strict=True):
            np.asarray(result)[...] = array.fetch()
        return None

    monkeypatch.setattr(xla.Target, "run", redirected)


@pytest.fixture
def on_device(monkeypatch):
    if EMULATED not in (None, "jax"):
        pytest.skip("another library is emulated")
    if reason := rg.cuda.capabilities()["reason"]:
        pytest.skip(reason)
    jax = pytest.importorskip("jax")
    if EMULATED:
        _redirect(monkeypatch)
    elif jax.default_backend() != "gpu":
        pytest.skip("this build of JAX cannot use CUDA")
    yield
    rg.cuda.synchronize()


@pytest.mark.usefixtures("on_device")
@pytest.mark.parametrize("name", [name for name in CASES if name not in NEED_VALUES])
@pytest.mark.parametrize("kind", [JaxJit] if EMULATED else [Jax, JaxJit])
def test_values_and_derivatives_have_the_bytes_of_numpy(kind, name):
    check_case(kind(), name, np.float32)
