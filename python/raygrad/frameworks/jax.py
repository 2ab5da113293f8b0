"""JAX: every pass of every operation is one primitive, given a plan. Records are pytrees."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Sequence
from typing import Any, NoReturn

import jax
import jax.numpy as jnp
import numpy as np
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir

from .. import _import_everything
from .._arrays import NumpyArray
from .._call import JVP, Call
from .._constants import Constant
from .._places import HOST, Place, Plain
from .._plan import Plan
from .._record import Parts, Record, assembled
from .._traced import Trace, TracedArray
from .jax_xla import TARGET, Target

_PRIMITIVE = Primitive("raygrad")
_PRIMITIVE.multiple_results = True


def _bind(plan: Plan, operands: Sequence[Any]) -> list[Any]:
    results: list[Any] = _PRIMITIVE.bind(*operands, plan=plan)
    return results


def _is_on_host(value: Any) -> bool:
    return not isinstance(value, jax.Array) or next(iter(value.devices())).platform == "cpu"


_compiled = jax.jit(_bind, static_argnums=0)


@_PRIMITIVE.def_impl
def _run(*operands: Any, plan: Plan) -> Any:
    if all(map(_is_on_host, operands)):
        arrays = plan.converted([np.asarray(operand) for operand in operands], None)
        return [FRAMEWORK.from_numpy(result) for result in plan.run(arrays, None)]
    with jax.disable_jit(False):
        return _compiled(plan, operands)


@_PRIMITIVE.def_abstract_eval
def _shapes(*operands: Any, plan: Plan) -> Any:
    shapes = plan.result_shapes([operand.shape for operand in operands])
    return [
        jax.core.ShapedArray(shape, jax.dtypes.canonicalize_dtype(plan.type_of(port)))
        for port, shape in zip(plan.results, shapes, strict=True)
    ]


class _Witness:
    """Lives as long as a compiled program does."""


def _lower(context: Any, *operands: Any, plan: Plan) -> Any:
    Target.sweep()
    target = Target(plan, witness := _Witness())
    context.module_context.add_keepalive(witness)
    return jax.ffi.ffi_lowering(TARGET)(context, *operands, token=np.int64(target.token))


def _given(derivative: Any) -> Any:
    return None if isinstance(derivative, ad.Zero) else derivative


def _jvp(operands: Sequence[Any], tangents: Sequence[Any], *, plan: Plan) -> Any:
    plan.check_differentiable()
    taped = _bind(plan.taped, operands)
    results = [r for port, r in zip(plan.taped.results, taped, strict=True) if port in plan.results]
    saved, seeds = plan.taped.saved_among(taped), [_given(tangent) for tangent in tangents]
    rates = plan.differentiate(JVP, operands, saved, seeds, [True] * len(results), _bind)
    return results, [
        ad.Zero(jax.typeof(result).to_tangent_aval()) if rate is None else rate
        for result, rate in zip(results, rates, strict=True)
    ]


def _transpose(cotangents: Sequence[Any], *operands: Any, plan: Plan) -> list[Any]:
    count = len(plan.ports)
    pairs = zip(plan.results, cotangents, strict=True)
    given = {port: value for port, value in pairs if _given(value) is not None}
    seeds = list(zip(plan.seeds, operands[count:], strict=True))
    wanted, found = sorted(port for port, seed in seeds if ad.is_undefined_primal(seed)), {}
    if given:
        results = _bind(plan.transposed(list(given), wanted), [*operands[:count], *given.values()])
        found = dict(zip(wanted, results, strict=True))
    return [None] * count + [found.get(port) for port in plan.seeds]


def _map(operands: Sequence[Any], axes: Sequence[int | None], *, plan: Plan) -> Any:
    pairs = zip(operands, axes, strict=True)
    operands = [value if axis is None else jnp.moveaxis(value, axis, 0) for value, axis in pairs]
    mapped = [axis is not None for axis in axes]
    varied = [value for value, is_mapped in zip(operands, mapped, strict=True) if is_mapped]

    def one_call(own: Sequence[Any]) -> list[Any]:
        rest = iter(own)
        return _bind(plan, [next(rest) if m else v for v, m in zip(operands, mapped, strict=True)])

    run = functools.partial(_bind, plan)
    results = plan.run_as_rows(operands, mapped, varied[0].shape[0], jnp.broadcast_to, run)
    results = jax.lax.map(one_call, varied) if results is None else results
    return results, [0] * len(results)


for _platform in ("cpu", "cuda"):
    mlir.register_lowering(_PRIMITIVE, _lower, _platform)
ad.primitive_jvps[_PRIMITIVE] = _jvp
ad.primitive_transposes[_PRIMITIVE] = _transpose
batching.primitive_batchers[_PRIMITIVE] = _map


class JaxTrace(Trace):
    """CUDA arrays are here too, even with values, since only XLA knows their stream."""

    library = "JAX"
    captures = True
    functions = jnp

    def view(self, value: Any, name: str) -> TracedArray:
        dtype = np.dtype(np.float16 if value.dtype == jnp.bfloat16 else value.dtype)
        return TracedArray(self, value, dtype)

    def lift(self, array: NumpyArray) -> Any:
        return np.array(array, jax.dtypes.canonicalize_dtype(array.dtype))

    def converted(self, value: Any, dtype: np.dtype[Any]) -> Any:
        return value.astype(jax.dtypes.canonicalize_dtype(dtype))

    def is_known(self, value: Any) -> bool:
        return not isinstance(value, jax.core.Tracer)

    def detached(self, value: Any) -> Any:
        return jax.lax.stop_gradient(value)

    def record(self, plan: Plan, operands: Sequence[Any]) -> list[Any]:
        return _bind(plan, operands)

    def wait(self) -> None:
        for array in jax.live_arrays():
            with contextlib.suppress(RuntimeError):  # which its own user will get
                array.block_until_ready()


TRACE = JaxTrace()


class Jax:
    """Arrays that have values on the CPU never have derivatives, and are treated as NumPy's."""

    name = "JAX"
    converts_precision = True

    def place_of(self, value: Any, name: str) -> Place:
        return HOST if TRACE.is_known(value) and _is_on_host(value) else TRACE

    def to_plain(self, value: Any, name: str) -> Plain:
        if self.place_of(value, name) is TRACE:
            return TRACE.view(value, name)
        return np.asarray(value.astype(np.float32) if value.dtype == jnp.bfloat16 else value)

    def from_numpy(self, array: Any) -> Any:
        return jax.device_put(array, _first_cpu(), may_alias=True)

    def as_complex(self, pairs: Any) -> Any:
        return jax.lax.complex(pairs[..., 0], pairs[..., 1])

    def as_pairs(self, value: Any) -> Any:
        return jnp.stack((jnp.real(value), jnp.imag(value)), -1)

    def tracks(self, value: Any) -> bool:
        return not TRACE.is_known(value)

    def guards(self, value: Any) -> bool:
        return True

    def stamp(self, value: Any) -> object:
        return None

    def apply(self, call: Call) -> NoReturn:
        raise AssertionError("tracers are recorded instead")


@functools.cache
def _first_cpu() -> Any:
    return jax.local_devices(backend="cpu")[0]


FRAMEWORK = Jax()


def _register(kind: type[Record]) -> None:
    def unflatten(settings: Any, children: Any) -> Record:
        return assembled(kind, (tuple(children), settings))

    def flatten(record: Record) -> Parts:
        return record._parts()

    jax.tree_util.register_pytree_node(kind, flatten, unflatten)


jax.tree_util.register_static(Constant)
_import_everything()
for _kind in Record._by_name.values():
    _register(_kind)
