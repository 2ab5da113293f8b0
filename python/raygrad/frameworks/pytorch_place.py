"""PyTorch's CUDA tensors, allocator and streams."""

from contextlib import AbstractContextManager
from typing import Any

import numpy as np
import torch

from .._places import HOST, DeviceArray, LibraryPlace, Place

_functorch = torch._C._functorch
_NAMES = ("float16", "float32", "float64", "int8", "int16", "int32", "int64", "uint8", "bool")
TORCH_TYPES = {np.dtype(name): getattr(torch, name) for name in _NAMES}
_NUMPY_TYPES = {torch_type: dtype for dtype, torch_type in TORCH_TYPES.items()}


def unwrapped(value: torch.Tensor) -> torch.Tensor:
    """Without the wrappers of `torch.func`, which have no memory."""
    while _functorch.is_gradtrackingtensor(value):
        value = _functorch.get_unwrapped(value)
    return value


class TorchPlace(LibraryPlace):
    library = "PyTorch"

    def __init__(self, device: int) -> None:
        super().__init__(device)
        self.torch_device = torch.device("cuda", self.ordinal)

    def empty(self, shape: tuple[int, ...], dtype: np.dtype[Any]) -> DeviceArray:
        try:
            tensor = torch.empty(shape, dtype=TORCH_TYPES[dtype], device=self.torch_device)
        except torch.cuda.OutOfMemoryError as error:
            raise MemoryError(str(error)) from None
        return DeviceArray(self, tensor, unwrapped(tensor).data_ptr(), dtype, shape)

    def stream(self) -> int:
        # torch.cuda.current_stream(ordinal).cuda_stream, without the cost of making a Stream.
        return torch._C._cuda_getCurrentRawStream(self.ordinal)

    def is_capturing(self) -> bool:
        with self.scope():
            return torch.cuda.is_current_stream_capturing()

    def scope(self) -> AbstractContextManager[Any]:
        return torch.cuda.device(self.ordinal)


def place_of(value: torch.Tensor, name: str) -> Place:
    if value.is_cpu:
        return HOST
    if value.is_cuda and not torch.version.hip:
        return TorchPlace.of(value.get_device() + 1)
    raise ValueError(
        f"{name} is on {value.device}; raygrad runs on the CPU and on NVIDIA's CUDA devices, so "
        "use .cpu()"
    )


def numpy_type(value: torch.Tensor) -> np.dtype[Any]:
    """Or else the nearest that NumPy has, to judge its kind by."""
    kind = "c8" if value.is_complex() else "f2" if value.is_floating_point() else "u8"
    return _NUMPY_TYPES.get(value.dtype, np.dtype(kind))


def view(place: Place, value: torch.Tensor) -> DeviceArray:
    """Of a dense tensor. The detached one keeps the memory even if `value.data` is replaced."""
    tensor, dtype = value.detach(), _NUMPY_TYPES.get(value.dtype)
    address: int | None = unwrapped(tensor).data_ptr()
    is_lazy = tensor.is_neg() or (not address and tensor.numel())  # as autograd's zeros are
    if dtype is None or is_lazy or not tensor.is_contiguous():
        address = None
    return DeviceArray(place, tensor, address, numpy_type(tensor), tuple(tensor.shape))
