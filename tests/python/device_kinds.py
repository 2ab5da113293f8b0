"""One interface to the CUDA arrays of PyTorch, CuPy and Dr.Jit, real or emulated."""

import gc
import sys
from contextlib import contextmanager, nullcontext

import emulated_cupy
import numpy as np
from framework_kinds import DrJit, NumPy, PyTorch

import raygrad as rg


class CupyKind(NumPy):
    emulator = None

    def __init__(self):
        import cupy

        self.cupy = cupy

    def put(self, array, device=0, order="C"):
        with self.cupy.cuda.Device(device):
            return self.cupy.asarray(np.asarray(array), order=order)

    def get(self, array, device=0):
        assert isinstance(array, self.cupy.ndarray)
        assert array.device.id == device
        with self.cupy.cuda.Device(device):
            return array.get()

    def assign(self, target, array):
        target.set(np.array(array, order="C"))

    def current_device(self):
        return self.cupy.cuda.Device().id

    def used_bytes(self):
        return self.cupy.get_default_memory_pool().used_bytes()

    @contextmanager
    def other_stream(self):
        self.cupy.cuda.get_current_stream().synchronize()
        with self.cupy.cuda.Stream(non_blocking=True) as stream:
            yield
            stream.synchronize()

    def capture(self, function):
        """Its result, and a function that runs the graph. Nothing else uses the stream's memory."""
        gc.collect()
        rg.cuda.synchronize()
        stream = self.cupy.cuda.Stream(non_blocking=True)
        with stream:
            stream.begin_capture()
            try:
                result = function()
            finally:
                graph = stream.end_capture()

        def replay():
            rg.cuda.synchronize()
            with stream:
                graph.launch()
                stream.synchronize()

        return result, replay


class EmulatedCupyKind(CupyKind):
    def __init__(self):
        sys.modules["cupy"] = emulated_cupy
        super().__init__()
        self.emulator = emulated_cupy.controls()


class TorchKind(PyTorch):
    emulator = None

    def on_cpu(self, array):
        return self.torch.from_numpy(np.array(array))

    def put(self, array, device=0, order="C"):
        return self.torch.from_numpy(np.array(array, order=order)).to(f"cuda:{device}")

    def get(self, array, device=0):
        assert array.device == self.torch.device("cuda", device)
        return array.detach().cpu().numpy()

    def assign(self, target, array):
        source = self.put(array)
        if source.is_cuda:
            self.torch.cuda._sleep(10**7)  # so that work on any other stream would run first
        target.detach().copy_(source)

    def current_device(self):
        return self.torch.cuda.current_device()

    def used_bytes(self):
        return self.torch.cuda.memory_allocated(0)

    @contextmanager
    def other_stream(self):
        self.torch.cuda.synchronize()
        with self.torch.cuda.stream(self.torch.cuda.Stream()):
            yield
        self.torch.cuda.synchronize()

    def capture(self, function):
        gc.collect()
        graph = self.torch.cuda.CUDAGraph()
        with self.torch.cuda.graph(graph):
            result = function()
        return result, graph.replay


class EmulatedTorchKind(TorchKind):
    """With RAYGRAD_EMULATOR=inline, CPU tensors pose as those of cuda:0, but for `on_cpu`'s."""

    def __init__(self):
        super().__init__()
        from raygrad._places import HOST
        from raygrad.frameworks import pytorch_place

        torch, place = self.torch, pytorch_place.TorchPlace
        self.emulator, self._graph_memory, self._capturing = emulated_cupy.controls(), [], False
        allocate = torch.empty

        def place_of(value, name):
            return HOST if getattr(value, "stays_on_cpu", False) else place.of(1)

        def empty(*shape, device=None, **options):
            tensor = allocate(*shape, **options)
            if self._capturing:
                self._graph_memory.append(tensor)
            return tensor

        pytorch_place.place_of, torch.empty = place_of, empty
        torch._C._cuda_getCurrentRawStream = lambda _: 16 if self._capturing else 0
        torch.cuda.is_current_stream_capturing = lambda: self._capturing
        torch.cuda.device = nullcontext

    def on_cpu(self, array):
        tensor = super().on_cpu(array)
        tensor.stays_on_cpu = True
        return tensor

    def put(self, array, device=0, order="C"):
        return self.torch.from_numpy(np.array(array, order=order))

    def get(self, array, device=0):
        assert isinstance(array, self.torch.Tensor)
        return array.detach().numpy().copy()

    def other_stream(self):
        return nullcontext()

    def capture(self, function):
        self._capturing = True
        self.emulator.begin_capture(16)
        try:
            return function(), self.emulator.replay
        finally:
            self.emulator.end_capture()
            self._capturing = False


class DrjitKind(DrJit):
    family = "drjit.cuda"


class EmulatedDrjitKind(DrJit):
    """With RAYGRAD_EMULATOR=inline, arrays of the LLVM back end pose as those of cuda:0."""

    def __init__(self):
        super().__init__()
        from raygrad.frameworks import drjit_place

        def default_stream(_):
            self.dr.sync_thread()  # as CUDA orders that stream after Dr.Jit's
            return 0

        place = drjit_place.DrJitPlace
        place.family, place.stream = self.family, default_stream
        place.address_of = lambda _, flat: flat.numpy().ctypes.data
        drjit_place.place_of = lambda value, name: place.of(1)
