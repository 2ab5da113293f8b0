"""The fixture `kind`, for the tests of CUDA arrays in test_gpu_*.py.

They run on a GPU if there is one. test_cuda.py runs them again, in processes of their own, with
RAYGRAD_TEST_EMULATED naming the library to emulate.
"""

import importlib.util
import os

import device_kinds
import pytest

import raygrad as rg

EMULATED = os.environ.get("RAYGRAD_TEST_EMULATED")


def _make_kind(library):
    if EMULATED:
        return getattr(device_kinds, f"Emulated{library.title()}Kind")()
    if reason := rg.cuda.capabilities()["reason"]:
        pytest.skip(reason)
    if not importlib.util.find_spec(library):
        pytest.skip(f"{library} is not installed")
    kind = getattr(device_kinds, f"{library.title()}Kind")()
    if library == "torch" and not kind.torch.cuda.is_available():
        pytest.skip("this build of PyTorch cannot use CUDA")
    return kind


@pytest.fixture(scope="session", params=[EMULATED] if EMULATED else ["torch", "cupy"])
def any_kind(request):
    return _make_kind(request.param)


@pytest.fixture
def kind(any_kind):
    """No test may leave a deferred error."""
    yield any_kind
    rg.cuda.synchronize()


@pytest.fixture
def torch_kind(kind):
    if not isinstance(kind, device_kinds.TorchKind):
        pytest.skip("for PyTorch only")
    return kind


@pytest.fixture
def streaming_kind(kind):
    if isinstance(kind, device_kinds.EmulatedTorchKind):
        pytest.skip("CPU tensors have no streams, allocator or second device")
    return kind
