"""Compiles a flame into the arrays that the C library plays."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from .._arrays import Array, NumpyArray, checked_precision
from .._record import Record
from .bytecode import Instruction, assemble
from .documents import Document, Flame, Flame2D, Iterator, Viewpoint, Xform
from .fields import array, number, require_type, whole
from .graph import Graph, ProgramError, Term
from .library import real
from .transforms import Parameter, Transform, standard_transforms, variations

MOST_ITERATORS, MOST_WARMUP = 1024, 2**24


@dataclass(eq=False, slots=True)
class System(Record):
    """A compiled flame of K iterators, each an affine map and then perhaps a program.

    The points are differentiable in the first three arrays: put your own in their place. The other
    fields are those of `rg_flame_system` and `rg_flame_rules` in raygrad/flame.h.
    """

    #: [K, 3, 4] all of an affine iterator, an `Xform`'s coefs, and otherwise the identity
    maps: Array
    color_index: Array  #: [K]
    palette: Array  #: [P, 3]
    color_speed: Array
    opacity: Array
    shaded: Array
    start: Array
    moves: Array
    programs: Array
    code: Array
    constants: Array
    entropy: float
    warmup: int
    burn_in: int  #: the most unrecorded steps that bring a chain to equilibrium
    start_radius: float
    final_chance: float = 0.0
    planar: bool = False
    stepped: bool = False

    _continuous = ("maps", "color_index", "palette")
    _settings = (
        "entropy",
        "warmup",
        "burn_in",
        "start_radius",
        "final_chance",
        "planar",
        "stepped",
    )


class _Step(NamedTuple):
    map: NumpyArray
    program: Sequence[Instruction] = ()
    linearized: Sequence[Instruction] = ()


def _step(g: Graph, before: NumpyArray, results: Sequence[Term], linearize: bool) -> _Step:
    if (after := g.as_matrix(results)) is not None:
        return _Step(after @ np.vstack([before, [0, 0, 0, 1]]))
    slopes = [slope for axis in range(3 * linearize) for slope in g.slopes(results, axis)]
    return _Step(before, assemble(results), assemble([*results, *slopes]) if slopes else ())


@lru_cache(MOST_ITERATORS)
def _iterator_step(
    transform: Transform, values: tuple[Parameter, ...], mix: float, add: float, linearize: bool
) -> _Step:
    g = Graph()
    moved = transform._formula(
        g, {"p": real(*g.point)}, dict(zip(transform.defaults, values, strict=True))
    )
    results = [
        g.add(g.multiply(new, mix), g.both(old, 1 - mix + mix * add))
        for new, old in zip(moved, g.point, strict=True)
    ]
    return _step(g, np.eye(3, 4), results, linearize)


@lru_cache(MOST_ITERATORS)
def _xform_step(
    weights: tuple[tuple[str, float], ...],
    parameters: tuple[tuple[str, float], ...],
    coefs: tuple[float, ...],
    post: tuple[float, ...],
    linearize: bool,
) -> _Step:
    g = Graph()
    point = g.point[:2]
    total: list[Term] = [0.0, 0.0]
    for name, weight in sorted(weights, key=lambda pair: (pair[0] != "pre_blur", pair[0])):
        names = {"p": real(*point), "w": real(weight)}
        names |= {"abc": real(*coefs[::2]), "def": real(*coefs[1::2])}
        value = variations()[name]._formula(g, names, dict(parameters), "vec2")
        sums = point if name == "pre_blur" else total
        sums[:] = [g.add(a, g.multiply(b, weight)) for a, b in zip(sums, value, strict=True)]
    results = [*(g.dot([*total, 1.0], post[axis::2]) for axis in range(2)), 0.0]
    before = np.zeros((3, 4))
    before[:2, [0, 1, 3]] = coefs[::2], coefs[1::2]
    return _step(g, before, results, linearize)


def refuse_unknown(kind: str, names: Iterable[str], advice: str = "") -> None:
    if listed := ", ".join(repr(name) for name in sorted(set(names))):
        raise ValueError(f"unknown {kind}: {listed}{advice}")


def transform_of(iterator: Iterator) -> Transform:
    given = iterator.transform
    return given if isinstance(given, Transform) else standard_transforms()[given]


def parameters_of(iterator: Iterator, where: str) -> dict[str, Parameter]:
    """All of them, in the transform's order."""
    defaults = transform_of(iterator).defaults
    advice = f" in {where}, which has {', '.join(defaults) or 'none'}"
    refuse_unknown("parameters", iterator.parameters.keys() - defaults.keys(), advice)
    values: dict[str, Parameter] = dict(defaults)
    for key, value in iterator.parameters.items():
        name, is_vector = f"{where}.parameters[{key!r}]", isinstance(defaults[key], tuple)
        values[key] = tuple(array(value, name, (3,)).tolist()) if is_vector else number(value, name)
    return values


def _column(items: Mapping[str, Any], key: str, least: float = -1e6, most: float = 1e6) -> Any:
    return np.array(
        [number(getattr(i, key), f"{at}.{key}", least, most) for at, i in items.items()]
    )


def _numbered(items: Sequence[Any], name: str, most: int) -> dict[str, Any]:
    if not 0 < len(items) <= most:
        raise ValueError(f"{name} must have 1 to {most} entries, not {len(items)}")
    return {f"{name}[{k}]": item for k, item in enumerate(items)}


def _scaled(weights: NumpyArray) -> NumpyArray:
    """Each row's largest is 1, or 0, so that float32 holds them."""
    scaled: NumpyArray = weights / np.maximum(weights.max(-1, keepdims=True), 1e-300)
    return scaled


def _moves(flame: Document, weights: NumpyArray) -> NumpyArray:
    count = len(weights)
    xaos = (
        np.ones((1, count)) if flame.xaos is None else array(flame.xaos, "xaos", (count, count), 0)
    )
    return _scaled((xaos[:1] if (xaos == xaos[0]).all() else xaos) * weights)


def _of_iterators(flame: Flame, linearize: bool) -> tuple[list[_Step], dict[str, Any]]:
    iterators = _numbered(flame.iterators, "iterators", MOST_ITERATORS)
    for where, i in iterators.items():
        require_type(i, where, Iterator, "an Iterator")
        require_type(i.transform, f"{where}.transform", str | Transform, "a name or a Transform")
        require_type(i.parameters, f"{where}.parameters", Mapping, "a dict")
        require_type(i.name, f"{where}.name", str | None, "a string")
    require_type(flame.camera, "camera", Viewpoint, "a Viewpoint")
    names = {i.transform for i in flame.iterators if not isinstance(i.transform, Transform)}
    refuse_unknown("transforms", names - standard_transforms().keys())
    mixes, adds = (_column(iterators, key).tolist() for key in ("mix", "add"))
    steps = []
    for (where, iterator), mix, add in zip(iterators.items(), mixes, adds, strict=True):
        transform, values = transform_of(iterator), tuple(parameters_of(iterator, where).values())
        try:
            steps.append(_iterator_step(transform, values, mix, add, linearize))
        except ProgramError as error:
            raise ValueError(f"{where}, {transform.name}: {error}") from None
    start = _column(iterators, "start_weight", 0, 1e30)
    if not start.any():
        raise ValueError("every iterator's start_weight is 0, so no chain can start")
    radius = flame.start_radius
    if radius is None:
        radius = math.hypot(*array(flame.camera.position, "camera.position", (3,))) or 1.0
    return steps, {
        "color_index": _column(iterators, "color_index"),
        "color_speed": _column(iterators, "color_speed"),
        "opacity": _column(iterators, "opacity", 0),
        "shaded": np.array([bool(i.shaded) for i in flame.iterators]),
        "start": _scaled(start),
        "moves": _moves(flame, _column(iterators, "weight", 0, 1e30)),
        "entropy": number(flame.entropy, "entropy", 0, 1),
        "warmup": (warmup := whole(flame.warmup, "warmup", 0, MOST_WARMUP)),
        "burn_in": max(1000, warmup),
        "start_radius": number(radius, "start_radius", 0),
    }


def _checked_xform_step(xform: Xform, where: str, linearize: bool) -> _Step:
    known = {key for variation in variations().values() for key in variation.defaults}
    refuse_unknown("parameters", xform.parameters.keys() - known, f" in {where}")
    weights, parameters = (
        tuple((key, number(value, f"{where}.{name}[{key!r}]")) for key, value in numbers.items())
        for name, numbers in (("variations", xform.variations), ("parameters", xform.parameters))
    )
    coefs, post = (
        tuple(array(getattr(xform, key), f"{where}.{key}", (6,)).tolist())
        for key in ("coefs", "post")
    )
    try:
        return _xform_step(tuple(w for w in weights if w[1]), parameters, coefs, post, linearize)
    except ProgramError as error:
        raise ValueError(f"{where}: {error}") from None


def _of_xforms(flame: Flame2D, linearize: bool) -> tuple[list[_Step], dict[str, Any]]:
    xforms = _numbered(flame.xforms, "xforms", MOST_ITERATORS - 1)
    final = {} if flame.final is None else {"final": flame.final}
    for where, xform in (xforms | final).items():
        require_type(xform, where, Xform, "an Xform")
        require_type(xform.variations, f"{where}.variations", Mapping, "a dict of weights")
        require_type(xform.parameters, f"{where}.parameters", Mapping, "a dict")
    weights = _column(xforms, "weight", 0, 1e30)
    if not weights.any():
        raise ValueError("every xform's weight is 0")
    moves, spare = _moves(flame, weights), len(final)
    xforms |= final
    names = {name for xform in xforms.values() for name in xform.variations}
    refuse_unknown("variations", names - variations().keys())
    opacity = _column(xforms, "opacity", 0, 50)
    return [_checked_xform_step(x, where, linearize) for where, x in xforms.items()], {
        "color_index": _column(xforms, "color_index"),
        "color_speed": _column(xforms, "color_speed"),
        "opacity": np.pad(opacity[: len(weights)] ** math.log2(10), (0, spare)),
        "shaded": np.zeros(len(xforms), bool),
        "start": np.pad(_scaled(weights), (0, spare)),
        "moves": np.pad(moves, ((0, spare * (len(moves) > 1)), (0, spare))),
        "entropy": 1e-4,
        "warmup": 16,
        "burn_in": 100,
        "start_radius": 1.0,
        "final_chance": min(float(opacity[-1]), 1.0) * spare,
        "planar": True,
        "stepped": not flame.smooth_palette,
    }


def _linked(steps: Sequence[_Step]) -> dict[str, NumpyArray]:
    ranges, code, constants = [], [], []  # type: list[int], list[tuple[int, ...]], list[float]
    for program in (p for step in steps for p in step[1:]):
        ranges += [len(code), len(code) + len(program)]
        for i in program:
            code.append((i.opcode, i.target, i.a, i.b, len(constants) if i.constants else i.c))
            constants += i.constants
    return {
        "maps": np.array([step.map for step in steps]).clip(-1e38, 1e38),
        "programs": np.array(ranges, np.int32).reshape(-1, 4),
        "code": np.array(code or [(0,) * 5], np.int32),
        "constants": np.array(constants or [0.0]),
    }


def system(flame: Document, *, differentiable: bool = True, dtype: Any = np.float32) -> System:
    """Checks and compiles a flame as it now is. A callback needs `differentiable=False`."""
    if isinstance(flame, Flame):
        steps, fields = _of_iterators(flame, differentiable)
    elif isinstance(flame, Flame2D):
        steps, fields = _of_xforms(flame, differentiable)
    else:
        raise TypeError(f"flame must be a Flame or a Flame2D, not {type(flame).__name__}")
    palette = array(flame.palette, "palette", (-1, 3), 0, 1)
    if isinstance(flame, Flame2D) and flame.smooth_palette:  # entry i stands at i / P
        palette = np.vstack([palette, palette[-1]])
    fields |= _linked(steps) | {"palette": palette}
    with np.errstate(over="ignore"):
        for name, value in fields.items():
            if isinstance(value, np.ndarray) and value.dtype.kind == "f":
                fields[name] = value.astype(checked_precision(dtype))
    return System(**fields)
