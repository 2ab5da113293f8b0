"""Dr.Jit's CUDA arrays: the tests of test_drjit.py, and NumPy's bytes for every case."""

import device_kinds
import numpy as np
import pytest
from agreement import check_case
from conftest import EMULATED
from interface_cases import CASES
from test_drjit import *  # noqa: F403
from test_drjit import dr

import raygrad as rg


@pytest.fixture
def drjit_kind():
    if EMULATED not in (None, "drjit"):
        pytest.skip("another library is emulated")
    if reason := rg.cuda.capabilities()["reason"]:
        pytest.skip(reason)
    if not EMULATED and not dr.has_backend(dr.JitBackend.CUDA):
        pytest.skip("Dr.Jit cannot use CUDA")
    yield device_kinds.EmulatedDrjitKind() if EMULATED else device_kinds.DrjitKind()
    rg.cuda.synchronize()


@pytest.mark.parametrize("dtype", [np.float32] if EMULATED else [np.float32, np.float64])
@pytest.mark.parametrize("name", CASES)
def test_values_and_derivatives_have_the_bytes_of_numpy(drjit_kind, name, dtype):
    check_case(drjit_kind, name, dtype)


def test_a_scene_is_on_the_device_of_its_arrays(drjit_kind):
    box = rg.shapes.box()
    assert rg.Scene(box.with_vertices(drjit_kind.put(box.vertices))).device == "cuda:0"
