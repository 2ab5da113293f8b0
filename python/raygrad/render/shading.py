"""Materials under lights, at points that you give."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from .._arrays import Array, Dtype, as_plain, layout_of, leading_precision, reshaped, shape_of
from .._boundary import traceable
from .._operation import OPERATIONS
from .._record import Record
from .lamps import Lamps, Placed, as_environment, placed_lights
from .lights import CustomLight, Light, LightSamples
from .materials import KINDS, Material
from .number_table import chosen_channels, is_constant
from .parameters import Factor

_BRDF = OPERATIONS["brdf"]
_UNITS = _BRDF.mask("valid", "unit_normal", "unit_view", "unit_direction")
_LOBES = _BRDF.mask("distribution", "visibility", "fresnel", "lost", "valid")
_PAIRS_AT_ONCE = 1 << 21


@dataclass(eq=False, slots=True)
class Lobes(Record):
    """The parts of a BRDF, for [..., Q] pairs of directions. They are 0 where not `valid`."""

    distribution: Array  #: GGX's, or for a classic material Blinn and Phong's
    visibility: Array  #: Smith's, with 1 / (4 cos cos)
    fresnel: Array  #: [..., 3]: Schlick's
    #: [..., 2]: of the light from that direction, the lobe does not reflect [0] + (1 - f0) [1]
    lost: Array
    valid: Array  #: whether both directions are above the surface

    _continuous = ("distribution", "visibility", "fresnel", "lost")


def _as_color(value: Array, is_scalar: bool, precision: Dtype, name: str) -> Array:
    shape = tuple(layout_of(value, name).shape)
    if shape[-1:] == (3,) and not is_scalar:
        return value
    if not is_scalar and shape[-1:] not in ((), (1,)):
        raise ValueError(f"{name} must be one number, [..., 1] or [..., 3], not {shape}")
    value = as_plain(value, name) if is_constant(value) else value
    rows = shape if is_scalar else shape[:-1]
    return chosen_channels(reshaped(value, *rows, 1), 0, 3, precision)


def _surface(material: Material, precision: Dtype) -> tuple[tuple[Array, ...], tuple[int, bool]]:
    """The library's three arrays of parameters, and its options."""
    if not isinstance(material, Material):
        raise TypeError(f"material must be an rg.render.Material, not {type(material).__name__}")
    given = material._parameters() | dict(
        zip(material.argument_names, material.arguments, strict=True)
    )
    for name in (*KINDS[material.kind], *material.argument_names):
        if isinstance(given[name], Factor):
            raise TypeError(f"{name} needs a mesh, so use render, or give its value at each point")
    if material.kind == "custom":
        return (np.zeros(3), np.zeros(3), 0.0), (0, bool(material.two_sided))
    first, second, width = KINDS[material.kind]
    colors = (_as_color(given[n], n == "metallic", precision, n) for n in (first, second))
    return (*colors, given[width]), (list(KINDS).index(material.kind), bool(material.two_sided))


def _reflectance(
    material: Material, normals: Array, view: Array, directions: Array, wanted: int
) -> list[Array]:
    precision = leading_precision(
        (("normals", normals), ("view", view), ("directions", directions))
    )
    parameters, options = _surface(material, precision)
    results = _BRDF((normals, view, *parameters, directions), wanted, options, None, precision)
    return [result for result in results if result is not None]


@traceable
def brdf(material: Material, normals: Array, view: Array, directions: Array) -> Array:
    """[..., Q, 3] reflectance, without light or cosine; differentiable in all its arrays.

    It is 0 unless the view and the direction are above the surface. For a custom material it is
    then whatever the function gives, which `integrate_light` leaves out.

    Args:
        material: its parameters are numbers or arrays: colors [..., 3], and others [...].
        normals, view: [..., 3], the latter toward the viewer. They need not be unit vectors.
        directions: [..., Q, 3] or [Q, 3], toward the light.
    """
    if not isinstance(material, Material) or material.function is None:
        return _reflectance(material, normals, view, directions, _BRDF.mask("values"))[0]
    valid, *units = _reflectance(material, normals, view, directions, _UNITS)
    arguments = dict(zip(material.argument_names, material.arguments, strict=True))
    values = material.function(*units, **arguments)
    found, counted = as_plain(values, "the custom material's result"), as_plain(valid, "")
    if tuple(found.shape) != shape_of(units[0]):
        raise ValueError(f"a custom material must return {shape_of(units[0])}, not {found.shape}")
    is_known = isinstance(found, np.ndarray) and isinstance(counted, np.ndarray)
    if is_known and not np.isfinite(np.asarray(found)).all(where=np.asarray(counted)[..., None]):
        raise ValueError("a custom material returned a value that is not finite")
    return values


@traceable
def lobes(material: Material, normals: Array, view: Array, directions: Array) -> Lobes:
    """The parts of `brdf`, from which to build a custom material."""
    if getattr(material, "kind", None) == "custom":
        raise ValueError("a custom material has no lobes")
    return Lobes(*_reflectance(material, normals, view, directions, _LOBES))


def _custom_samples(light: CustomLight, points: Array) -> LightSamples:
    if not isinstance(samples := light.function(points), LightSamples):
        raise TypeError(f"a CustomLight must return LightSamples, not {type(samples).__name__}")
    return samples


@traceable
def sample_light(light: Light, points: Array, transform: Array | None = None) -> LightSamples:
    """The light at [..., 3] points; differentiable in them, the light and its [4, 4] transform."""
    precision = leading_precision((("points", points),))
    lamps = Lamps(placed_lights([(as_environment(light, precision), transform)]), precision)
    if lamps.custom:
        return _custom_samples(lamps.custom[0], points)
    return lamps.samples(points, range(len(lamps.kinds)))


def _integral(
    normals: Array, values: Array, s: LightSamples, *rest: Array, options: tuple[bool, int]
) -> Array:
    inputs = (normals, values, s.direction, s.value, s.weight, s.valid, *rest)
    return OPERATIONS["integrate_light"](inputs, 0, options)[0]


@traceable
def integrate_light(
    normals: Array,
    values: Array,
    samples: LightSamples,
    view: Array | None = None,
    *,
    two_sided: bool = False,
) -> Array:
    """[..., 3]: the sum over valid samples of BRDF `values`, light, cosine and solid angle.

    With `view`, a surface that is seen from behind is black, or if `two_sided`, turned.
    """
    if not isinstance(samples, LightSamples):
        raise TypeError(f"samples must be LightSamples, not {type(samples).__name__}")
    return _integral(normals, values, samples, view, options=(bool(two_sided), 0))


def sampled_light(
    material: Material,
    geometry: Sequence[Array],
    lamps: Lamps,
    shadows: Array | None,
    total: Array | None,
) -> Array | None:
    """`total`, plus all the light that the fused kernels leave out: what meets custom code."""
    points, normals, view = geometry

    def batches() -> Iterator[tuple[LightSamples, Array | None, int]]:
        for light in lamps.custom:
            yield _custom_samples(light, points), None, 0
        if material.kind == "custom":
            rows = math.prod(layout_of(points, "points").shape[:-1])
            for own, bits in ((lamps, shadows), (lamps.harmonics_as_samples(), None)):
                for run in own.runs(max(_PAIRS_AT_ONCE // max(rows, 1), 1)):
                    yield own.samples(points, run), bits, run[0]

    for samples, bits, first in batches():
        values = brdf(material, normals, view, samples.direction)
        options = (bool(material.two_sided), first)
        total = _integral(normals, values, samples, view, total, bits, options=options)
    return total


@traceable
def shade(
    points: Array,
    normals: Array,
    view: Array,
    material: Material,
    lights: Light | Sequence[Light | Placed],
) -> Array:
    """[..., 3] radiance that points reflect toward `view`; differentiable in all its arrays.

    Its memory does not grow with the lights, unless the material or a light is custom. Emission,
    opacity, normal maps and bump maps are left to `render`.

    Args:
        points, normals, view, material: as in `brdf`.
        lights: each may be a pair with its [4, 4] transform, or [B, 4, 4] if the points' first
            dimension is B.
    """
    precision = leading_precision((("points", points), ("normals", normals), ("view", view)))
    parameters, options = _surface(material, precision)
    lamps = Lamps(placed_lights(lights), precision)
    fused = Lamps([], precision) if material.kind == "custom" else lamps
    inputs = (fused.array, fused.kinds, None, points, normals, view, *parameters)
    (color,) = OPERATIONS["shade"](inputs, 0, options, None, precision)
    return sampled_light(material, (points, normals, view), lamps, None, color)
