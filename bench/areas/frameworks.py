"""Each framework against the C calls, and against its own empty custom operation.

A framework is a class in FRAMEWORKS. Its `step` casts rays and takes the gradient of t and p by
the vertices, origins and directions.
"""

import math
import time
from collections.abc import Callable, Iterator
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


FRAMEWORKS = [PyTorch, DrJit]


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
