"""Each framework against the C calls, and against its own empty custom operation.

A framework is a class in FRAMEWORKS. Its `step` casts rays and takes the gradient of t and p by
the vertices, origins and directions.
"""

import ctypes
import functools
import math
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
import workloads
from timing import Result, best_time

import raygrad as rg
from raygrad._call import FORWARD, VJP
from raygrad._operation import OPERATIONS

_INTERSECT = OPERATIONS["intersect"]


class Job:
    """NumPy's arrays, and the C calls on them with results and workspace given."""

    def __init__(self, mesh: rg.Mesh, count: int) -> None:
        ray, random = workloads.random_rays(mesh, count), np.random.default_rng(0)
        self.mesh, self.inputs = mesh, (mesh.vertices, ray.origins, ray.directions)
        self.weights = random.random(count, np.float32), random.random((count, 3), np.float32)
        self._scene = rg.Scene(mesh)
        self._handle = self._scene._current().handle
        self._workspace = np.empty(64 << 20, np.uint8)
        self._results = self._gradients = None

    def _run(self, pass_: int, arrays: Any, derivatives: Any, wanted: int, out: Any) -> Any:
        call = (_INTERSECT.number, pass_, self._handle, 0, 0, (), arrays, derivatives, wanted)
        return tuple(rg._core.run(*call, None, None, out, self._workspace))

    def step(self) -> list[np.ndarray]:
        names, rays = [spec.name for spec in _INTERSECT.arrays], self.inputs[1:]
        self._results = self._run(FORWARD, rays, (), _INTERSECT.every_output, self._results)
        saved = (v if _INTERSECT.saved >> i & 1 else None for i, v in enumerate(self._results))
        weights = dict(zip(("t", "p"), self.weights, strict=True))
        places = [names.index(name) for name in ("vertices", "origins", "directions")]
        arrays, wanted = (*rays, *list(saved)[2:]), sum(1 << i for i in places)
        self._gradients = self._run(
            VJP, arrays, tuple(map(weights.get, names)), wanted, self._gradients
        )
        return [self._gradients[i] for i in places]


class _EmptyFunction(torch.autograd.Function):
    @staticmethod
    def forward(results: Any, *inputs: Any) -> Any:
        return tuple(torch.empty_like(result) for result in results)

    @staticmethod
    def setup_context(ctx: Any, inputs: Any, output: Any) -> None:
        pass


def _fields(hit: rg.Hit) -> list[Any]:
    return [getattr(hit, name) for name in _INTERSECT.outputs]


class PyTorch:
    name = "PyTorch"

    def __init__(self, job: Job) -> None:
        self.inputs = [torch.tensor(array, requires_grad=True) for array in job.inputs]
        self.weights = list(map(torch.tensor, job.weights))
        self.scene = rg.Scene(job.mesh.with_vertices(self.inputs[0]))
        self.ray = rg.Ray(*self.inputs[1:])
        self._busy, self._results = torch.rand(1 << 20), _fields(self.call())

    def call(self) -> Any:
        return self.scene.intersect(self.ray)

    def empty_call(self) -> Any:
        """A custom operation with the inputs and outputs of `call`, which computes nothing."""
        return _EmptyFunction.apply(self._results, *self.inputs)

    def step(self) -> Any:
        hit = self.call()
        return torch.autograd.grad((hit.t, hit.p), self.inputs, self.weights)

    def use_threads(self) -> None:
        self._busy.sin()

    def to_numpy(self, gradient: Any) -> np.ndarray:
        return gradient.numpy()


@torch.library.custom_op("bench::empty", mutates_args=())
def _empty_operator(inputs: list[torch.Tensor]) -> list[torch.Tensor]:
    return [torch.empty(1, 3) for _ in _INTERSECT.outputs]


_empty_operator.register_fake(lambda _: [torch.empty(1, 3) for _ in _INTERSECT.outputs])
_empty_operator.register_autograd(lambda _, gradients: [None] * 3)


class TorchCompile(PyTorch):
    name = "torch.compile"

    def __init__(self, job: Job) -> None:
        torch.compiler.reset()
        self._intersect = torch.compile(lambda s, ray: _fields(s.intersect(ray)), fullgraph=True)
        self._t_and_p = torch.compile(
            lambda s, ray: ((hit := s.intersect(ray)).t, hit.p, hit.valid), fullgraph=True
        )
        self._empty = torch.compile(lambda inputs: _empty_operator(inputs), fullgraph=True)
        super().__init__(job)

    def call(self) -> Any:
        return rg.Hit(*self._intersect(self.scene, self.ray))

    def empty_call(self) -> Any:
        return self._empty(self.inputs)

    def step(self) -> Any:
        results = self._t_and_p(self.scene, self.ray)
        return torch.autograd.grad(results[:2], self.inputs, self.weights)


@functools.cache
def _register_empty_xla_call() -> None:
    import jax

    with tempfile.TemporaryDirectory() as folder:
        source, library = Path(__file__).parents[1] / "empty_xla_call.c", f"{folder}/empty.so"
        subprocess.run(["cc", "-O2", "-shared", "-fPIC", source, "-o", library], check=True)
        jax.ffi.register_ffi_target("empty", jax.ffi.pycapsule(ctypes.CDLL(library).do_nothing))


class Jax:
    """Under jit. `step` has traced vertices, and `call` a scene from outside."""

    name = "JAX"

    def __init__(self, job: Job) -> None:
        import jax

        def fields(*inputs: Any) -> Any:
            return _fields(
                rg.Scene(job.mesh.with_vertices(inputs[0])).intersect(rg.Ray(*inputs[1:]))
            )

        def gradients(inputs: Any, weights: Any) -> Any:
            return jax.vjp(lambda *given: fields(*given)[0:5:4], *inputs)[1](weights)

        _register_empty_xla_call()
        self.jax, scene = jax, rg.Scene(job.mesh)
        self.inputs, self.weights = jax.device_put((job.inputs, list(job.weights)))
        self._call = jax.jit(lambda *ray: _fields(scene.intersect(rg.Ray(*ray))))
        self._empty = jax.jit(jax.ffi.ffi_call("empty", jax.eval_shape(fields, *self.inputs)))
        self._step, self._busy = jax.jit(gradients), jax.numpy.ones(1 << 20)

    def call(self) -> Any:
        return self._call(*self.inputs[1:])[0].block_until_ready()

    def empty_call(self) -> Any:
        return self._empty(*self.inputs[1:])[0].block_until_ready()

    def step(self) -> Any:
        return self.jax.block_until_ready(self._step(self.inputs, self.weights))

    def use_threads(self) -> None:
        self.jax.numpy.sin(self._busy).block_until_ready()

    def to_numpy(self, gradient: Any) -> np.ndarray:
        return np.asarray(gradient)


class DrJit:
    name = "Dr.Jit"

    def __init__(self, job: Job) -> None:
        import drjit as dr
        from drjit.llvm.ad import Array3f, Float

        class Empty(dr.CustomOp):
            def eval(self, inputs: Any) -> Any:
                return [dr.empty(type_, width) for type_ in types]

        dr.set_thread_count(rg.get_num_threads())
        self.dr, self._empty = dr, Empty
        self.inputs = [Array3f(array.T.copy()) for array in job.inputs]
        self.weights = [Float(job.weights[0]), Array3f(job.weights[1].T.copy())]
        self._busy = dr.arange(Float, 1 << 20)
        dr.eval(self.inputs, self.weights, self._busy)
        dr.enable_grad(self.inputs)
        self.scene = rg.Scene(job.mesh.with_vertices(self.inputs[0]))
        self.ray = rg.Ray(*self.inputs[1:])
        types, width = list(map(type, _fields(self.call()))), len(job.weights[0])

    def call(self) -> Any:
        return self.scene.intersect(self.ray)

    def empty_call(self) -> Any:
        return self.dr.custom(self._empty, self.inputs)

    def step(self) -> Any:
        dr, hit = self.dr, self.call()
        dr.clear_grad(self.inputs)
        dr.set_grad([hit.t, hit.p], self.weights)
        dr.enqueue(dr.ADMode.Backward, hit.t, hit.p)
        dr.traverse(dr.ADMode.Backward)
        gradients = dr.grad(self.inputs)
        dr.eval(gradients, _fields(hit))
        dr.sync_thread()
        return gradients

    def use_threads(self) -> None:
        self.dr.eval(self.dr.sin(self._busy))
        self.dr.sync_thread()

    def to_numpy(self, gradient: Any) -> np.ndarray:
        return gradient.numpy().T


FRAMEWORKS = [PyTorch, TorchCompile, Jax, DrJit]


def _best_after(before: Callable[[], object], call: Callable[[], object]) -> float:
    """As `best_time`, but each call comes straight after `before`, which is not timed."""
    best, end = math.inf, time.perf_counter() + 0.7
    while time.perf_counter() < end or best == math.inf:
        before()
        start = time.perf_counter()
        call()
        best = min(best, time.perf_counter() - start)
    return best


def run() -> Iterator[Result]:
    mesh = workloads.bunny()
    for count, target in ((100_000, 0.87), (1_000_000, None)):
        job = Job(mesh, count)
        for kind in FRAMEWORKS:
            framework = kind(job)
            for ours, expected in zip(framework.step(), job.step(), strict=True):
                assert np.array_equal(framework.to_numpy(ours), expected)
            task, in_c = f"{kind.name}, {count:,} rays and their gradients", best_time(job.step)
            yield Result(task, best_time(framework.step), in_c, "the C calls", target)
            after = _best_after(framework.use_threads, framework.step)
            yield Result(f"{task}, after its threads", after, in_c, "the C calls", target)
    for kind in FRAMEWORKS:
        framework = kind(Job(mesh, 1))
        times = best_time(framework.call), best_time(framework.empty_call)
        yield Result(f"{kind.name}, one ray", *times, "an empty custom operation", 0.5)
