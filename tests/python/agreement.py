"""Checks that a framework gives NumPy's bytes for the cases of interface_cases.py."""

from functools import cache

import numpy as np
from framework_kinds import NumPy, is_real
from interface_cases import CASES
from numpy.testing import assert_array_equal

REFERENCE = NumPy()


def noise_like(arrays):
    random = np.random.default_rng(1)
    return {n: random.normal(size=a.shape).astype(a.dtype) for n, a in arrays.items() if is_real(a)}


def assert_same(found, expected, kind=REFERENCE):
    assert found.keys() == expected.keys()
    for name, array in expected.items():
        assert kind.has_shape(found[name], array.shape), name
        assert_array_equal(found[name].reshape(array.shape), array, name, strict=True)
        assert found[name].tobytes() == array.tobytes(), name


@cache
def reference(name, dtype):
    """A case's inputs, outputs, cotangents, gradients, tangents and rates."""
    function, inputs = CASES[name]
    inputs = {n: a.astype(dtype) if is_real(a) else a for n, a in inputs.items()}
    outputs = REFERENCE.run(function, inputs)
    cotangents, tangents = noise_like(outputs), noise_like(inputs)
    gradients = REFERENCE.vjp(function, inputs, cotangents)
    assert all(gradient.any() for gradient in gradients.values())
    rates = REFERENCE.jvp(function, inputs, tangents, cotangents)
    return inputs, outputs, cotangents, gradients, tangents, rates


def check_case(kind, name, dtype):
    function = CASES[name][0]
    inputs, outputs, cotangents, gradients, tangents, rates = reference(name, dtype)
    assert_same(kind.run(function, inputs), outputs, kind)
    assert_same(kind.vjp(function, inputs, cotangents), gradients, kind)
    assert_same(kind.jvp(function, inputs, tangents, cotangents), rates, kind)
