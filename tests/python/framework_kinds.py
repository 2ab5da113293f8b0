"""One interface to each framework: arrays in and out, and both modes of differentiation.

A function takes named arrays and returns a dictionary of arrays. To test another framework, or
another way to run one, add a class to FRAMEWORKS.
"""

import importlib

import numpy as np

import raygrad as rg


def is_real(array):
    return array.dtype.kind == "f"


class NumPy:
    """The reference. `run`, `vjp` and `jvp` take and return dictionaries of NumPy arrays."""

    name = "NumPy"  # as messages have it

    def put(self, array):
        return np.array(array)

    def get(self, array):
        assert isinstance(array, np.ndarray)
        return array

    def has_shape(self, array, shape):
        return array.shape == shape

    def put_all(self, arrays):
        return {name: self.put(array) for name, array in arrays.items()}

    def get_all(self, arrays):
        return {name: self.get(array) for name, array in arrays.items()}

    def run(self, function, inputs):
        return self.get_all(function(**self.put_all(inputs)))

    def vjp(self, function, inputs, cotangents):
        _, pullback = rg.vjp(function, **self.put_all(inputs))
        return self.get_all(dict(pullback(**self.put_all(cotangents))))

    def jvp(self, function, inputs, tangents, outputs):
        _, rates = rg.jvp(function, **self.put_all(inputs), tangents=self.put_all(tangents))
        return {name: self.get(rates[name]) for name in outputs}


class PyTorch(NumPy):
    name = "PyTorch"

    def __init__(self):
        import torch

        self.torch = torch

    def put(self, array):
        return self.torch.from_numpy(np.array(array))

    def get(self, array):
        return array.detach().numpy()

    def vjp(self, function, inputs, cotangents):
        arrays = self.put_all(inputs)
        leaves = {name: arrays[name].requires_grad_() for name in inputs if is_real(inputs[name])}
        results = function(**arrays)
        names = [name for name in cotangents if results[name].requires_grad]
        if names:
            self.torch.autograd.backward(
                [results[name] for name in names], [self.put(cotangents[name]) for name in names]
            )
        return {name: self._or_zeros(leaf.grad, leaf) for name, leaf in leaves.items()}

    def jvp(self, function, inputs, tangents, outputs):
        forward_ad, arrays = self.torch.autograd.forward_ad, self.put_all(inputs)
        with forward_ad.dual_level():
            duals = {n: forward_ad.make_dual(arrays[n], self.put(t)) for n, t in tangents.items()}
            results = function(**arrays | duals)
            pairs = {name: forward_ad.unpack_dual(results[name]) for name in outputs}
            return {name: self._or_zeros(p.tangent, p.primal) for name, p in pairs.items()}

    def _or_zeros(self, derivative, like):
        return np.zeros_like(self.get(like)) if derivative is None else self.get(derivative)


class DrJit(NumPy):
    """Passes `Float`, `Array3f`, `Matrix4f` and so on where they fit, and tensors elsewhere."""

    name = "Dr.Jit"
    family = "drjit.llvm"

    def __init__(self):
        self.dr, self.types = map(importlib.import_module, ("drjit", f"{self.family}.ad"))

    def _type(self, stem, dtype):
        ending = {"f4": "f", "f8": "f64", "i4": "i", "i8": "i64", "b1": "b"}[dtype.str[1:]]
        return getattr(self.types, stem + ending)

    def put(self, array):
        array = np.array(array)
        tensor = self._type("TensorX", array.dtype)
        if array.ndim == 1:
            return self.dr.array_t(tensor)(array)
        if array.shape in ((3, 3), (4, 4)):
            return self._type(f"Matrix{len(array)}", array.dtype)(array[..., None])
        if array.ndim == 2 and array.shape[1] in (2, 3, 4):
            return self._type(f"Array{array.shape[1]}", array.dtype)(array.T.copy())
        return tensor(array)

    def get(self, array):
        assert self.dr.backend_v(array) == self.dr.backend_v(self.types.Float)
        return array.numpy() if self.dr.is_tensor_v(array) else np.moveaxis(array.numpy(), -1, 0)

    def _like(self, array, model):
        if self.dr.is_tensor_v(model):
            return type(model)(np.array(array))
        rows = array.reshape(-1, *model.shape[:-1])
        return type(model)(np.moveaxis(rows, 0, -1).copy())

    def has_shape(self, array, shape):
        """Dr.Jit has no single rows, only batches of one."""
        return array.shape in (shape, (1, *shape))

    def _with_leaves(self, function, inputs):
        arrays = self.put_all(inputs)
        leaves = {name: arrays[name] for name in inputs if is_real(inputs[name])}
        self.dr.enable_grad(leaves)
        return function(**arrays), leaves

    def _propagate(self, mode, seeds, starts, ends):
        for name, seed in seeds.items():
            self.dr.accum_grad(starts[name], self._like(seed, starts[name]))
        self.dr.enqueue(mode, [starts[name] for name in seeds])
        self.dr.traverse(mode, flags=self.dr.ADFlag.ClearEdges)
        return {name: self.get(self.dr.grad(array)) for name, array in ends.items()}

    def vjp(self, function, inputs, cotangents):
        results, leaves = self._with_leaves(function, inputs)
        return self._propagate(self.dr.ADMode.Backward, cotangents, results, leaves)

    def jvp(self, function, inputs, tangents, outputs):
        results, leaves = self._with_leaves(function, inputs)
        ends = {name: results[name] for name in outputs}
        return self._propagate(self.dr.ADMode.Forward, tangents, leaves, ends)


class DrJitTensors(DrJit):
    def put(self, array):
        return self._type("TensorX", np.asarray(array).dtype)(np.array(array))


class Jax(NumPy):
    name = "JAX"

    def __init__(self):
        self.jax = importlib.import_module("jax")

    def transformed(self, function):
        return function

    def put(self, array):
        return self.jax.numpy.array(array)

    def get(self, array):
        assert isinstance(array, self.jax.Array)
        return np.asarray(array)

    def _evaluate(self, function, *arguments):
        with self.jax.enable_x64():
            return self.get_all(self.transformed(function)(*map(self.put_all, arguments)))

    def _of_reals(self, function, arrays, outputs):
        def chosen(reals):
            results = function(**arrays | reals)
            return {name: results[name] for name in outputs}

        return chosen, {name: array for name, array in arrays.items() if is_real(array)}

    def run(self, function, inputs):
        return self._evaluate(lambda arrays: function(**arrays), inputs)

    def vjp(self, function, inputs, cotangents):
        def gradients(arrays, seeds):
            return self.jax.vjp(*self._of_reals(function, arrays, seeds))[1](seeds)[0]

        return self._evaluate(gradients, inputs, cotangents)

    def jvp(self, function, inputs, tangents, outputs):
        def rates(arrays, seeds):
            chosen, reals = self._of_reals(function, arrays, outputs)
            return self.jax.jvp(chosen, (reals,), (seeds,))[1]

        return self._evaluate(rates, inputs, tangents)


class JaxJit(Jax):
    def transformed(self, function):
        return self.jax.jit(function)


class JaxVmap(Jax):
    """The second of two calls. The first has its inputs in another order."""

    def transformed(self, function):
        def mapped(*arguments):
            whole = self.jax.jit(self.jax.vmap(function))  # one compilation instead of dozens
            results = whole(*self.jax.tree.map(with_a_first_call, arguments))
            return {name: self.put(np.asarray(result)[1]) for name, result in results.items()}

        return mapped


def with_a_first_call(array):
    array = np.asarray(array)
    return np.stack(
        [array[::-1] if array.ndim and len(array) > 5 and is_real(array) else array, array]
    )


class PyTorchVmap(PyTorch):
    def _mapped(self, function, *arguments):
        stacked = [self.put_all({n: with_a_first_call(a) for n, a in d.items()}) for d in arguments]
        return {
            name: self.get(both[1]) for name, both in self.torch.vmap(function)(*stacked).items()
        }

    def _of_reals(self, function, arrays, outputs):
        def chosen(reals):
            results = function(**arrays | reals)
            return {name: results[name] for name in outputs}

        return chosen, {name: array for name, array in arrays.items() if array.is_floating_point()}

    def run(self, function, inputs):
        return self._mapped(lambda arrays: function(**arrays), inputs)

    def vjp(self, function, inputs, cotangents):
        def gradients(arrays, seeds):
            return self.torch.func.vjp(*self._of_reals(function, arrays, seeds))[1](seeds)[0]

        return self._mapped(gradients, inputs, cotangents)

    def jvp(self, function, inputs, tangents, outputs):
        def rates(arrays, seeds):
            chosen, reals = self._of_reals(function, arrays, outputs)
            return self.torch.func.jvp(chosen, (reals,), (seeds,))[1]

        return self._mapped(rates, inputs, tangents)


class PyTorchCompiled(PyTorch):
    """PyTorch compiles no forward mode."""

    def compiled(self, function):
        self.torch.compiler.reset()
        return self.torch.compile(function, fullgraph=True, backend="aot_eager")

    def run(self, function, inputs):
        return super().run(self.compiled(function), inputs)

    def vjp(self, function, inputs, cotangents):
        return super().vjp(self.compiled(function), inputs, cotangents)


FRAMEWORKS = [PyTorch, DrJit, DrJitTensors, Jax]

#: These have no values while a function is traced.
TRACERS = [JaxJit, JaxVmap, PyTorchVmap, PyTorchCompiled]
