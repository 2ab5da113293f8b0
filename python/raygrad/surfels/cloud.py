"""The cloud that users hold."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from numbers import Integral
from typing import TYPE_CHECKING

import numpy as np

from .. import _core
from .._arrays import Array, Dtype, as_plain, export, kept, place_of, precision_of, shape_of
from .._boundary import untraced
from .._operation import OPERATIONS, Operation, Result, first_output
from .._places import DeviceArray, common_place
from .._record import Parts, Stateful, assembled
from ..frameworks import common_framework, framework_of
from ..reflectors import Reflector
from ..scene.held import Held
from ..scene.queries import ray_inputs
from ..scene.records import Ray
from ..streaming import Controls
from .discs import GEOMETRY, Discs
from .records import SurfelHit, SurfelOptions, SurfelRender

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ..mixed import MixedScene

_APPEARANCE = ("values", "colors", "features")
_HELD = (None,) * len(GEOMETRY)
_SAVED_HITS = 48  # for each ray; derivatives search again for one that has more

_INTERSECT, _RENDER = OPERATIONS["surfel_intersect"], OPERATIONS["surfel_render"]
_COMPOSITE = _RENDER.mask(
    "intensity", "alpha", "transmittance", "depth", "candidate_count", "candidate_buffer_full"
)
_COLOR, _FEATURES, _NORMAL = map(_RENDER.mask, ("color", "blended_features", "normal"))


def _render(*outputs: Array) -> SurfelRender:
    return SurfelRender(*outputs[:-1])


def _transmittance(*outputs: Array) -> Array:
    return _render(*outputs).transmittance


def _appearance(name: str, value: Array, count: int, precision: Dtype) -> Array:
    if value is None:
        return None
    shape = as_plain(value, name).shape
    fits, expected = {
        "values": (len(shape) == 1, "[M]"),
        "colors": (
            shape[1:] in ((3,), (1, 3), (4, 3), (9, 3), (16, 3)),
            "[M, 3], or [M, B, 3] for B = 1, 4, 9 or 16 harmonics,",
        ),
        "features": (len(shape) == 2, "[M, C]"),
    }[name]
    if not fits or shape[0] != count:
        raise ValueError(f"{name} must have shape {expected} with M = {count}, not {shape}")
    return kept(value, precision, name)


class SurfelCloud(Reflector, Stateful[Discs]):
    """M flat Gaussian discs, ready for ray queries.

    NumPy and CuPy arrays are copied. Tensors are followed: the next query sees in-place changes and
    optimizer steps. The centers set the precision. Any thread may use a cloud.

    Args:
        centers: [M, 3].
        tangent_u, tangent_v: [M, 3], one standard deviation long; they may be oblique.
        opacity: [M]; 1 by default.
        values: [M], a number that blends into `intensity`; 1 by default.
        colors: [M, 3], or coefficients [M, B, 3] of B = 1, 4, 9 or 16 spherical harmonics.
        features: [M, C], more channels to blend.
    """

    __slots__ = ("_appearance", "_options")

    def __init__(
        self,
        centers: Array,
        tangent_u: Array,
        tangent_v: Array,
        opacity: Array | None = None,
        *,
        values: Array | None = None,
        colors: Array | None = None,
        features: Array | None = None,
        options: SurfelOptions | None = None,
    ) -> None:
        self._options = SurfelOptions() if options is None else options
        if not isinstance(self._options, SurfelOptions):
            raise TypeError(f"options must be an rg.SurfelOptions, not {type(options).__name__}")
        precision = precision_of(centers, "centers")
        if opacity is None:
            opacity = np.ones(as_plain(centers, "centers").shape[:1], precision)
        geometry = zip(GEOMETRY, (centers, tangent_u, tangent_v, opacity), strict=True)
        held = {name: Held(value, precision, name) for name, value in geometry}
        self._state = Discs.built(held, self._options)
        self._appearance: dict[str, Array] = {}
        self._set_appearance(dict(zip(_APPEARANCE, (values, colors, features), strict=True)))

    def _set_appearance(self, changes: Mapping[str, Array]) -> None:
        self._appearance = self._appearance | {
            name: _appearance(name, value, len(self), self.dtype) for name, value in changes.items()
        }
        common_framework([self._state.framework, *map(framework_of, self._appearance.values())])
        places = [(name, place_of(value, name)) for name, value in self._appearance.items()]
        common_place([(self._state.name, self._state.place), *places])

    def with_arrays(self, **arrays: Array) -> SurfelCloud:
        """A cloud of as many surfels, in the same precision, with the named arrays replaced.

        Names are the constructor's, and None removes `values`, `colors` or `features`. New
        geometry or opacity refits a copy of the tree; new appearance shares the tree.
        """
        if unknown := arrays.keys() - {*GEOMETRY, *_APPEARANCE}:
            names = ", ".join(GEOMETRY + _APPEARANCE)
            raise TypeError(f"a cloud has no array named {min(unknown)}; there are: {names}")
        other = self._copy()
        other._state = self._state.refitted(
            {name: Held(arrays.pop(name), self.dtype, name) for name in GEOMETRY if name in arrays}
        )
        other._set_appearance(arrays)
        return other

    def sync(self) -> None:
        """Rereads the tensors of the geometry and opacity.

        Needed only after an edit that PyTorch does not count, such as one through `.data`.
        """
        self._state = self._state.reread(everything=True)

    # Queries

    def intersect(
        self, ray: Ray, active: Array | None = None, **controls: Unpack[Controls]
    ) -> SurfelHit:
        """The nearest hit of each ray, however faint; on equal `t`, the smallest `surfel_id`.

        Differentiable in the rays, geometry, opacity and values, with the surfel held fixed.
        """
        return self._intersect(ray, active, 0, controls)

    def shadow_test(
        self, ray: Ray, active: Array | None = None, **controls: Unpack[Controls]
    ) -> Array:
        """Whether each ray hits anything: `intersect(ray).valid`, but faster."""
        return self._query(
            OPERATIONS["surfel_shadow_test"], ray_inputs(ray, active), controls, first_output
        )

    def visible(
        self, start: Array, end: Array, *, active: Array | None = None, **controls: Unpack[Controls]
    ) -> Array:
        """Whether no surfel is hit strictly between the [..., 3] points; the same either way.

        A surfel whose plane holds an end, up to rounding, does not block. A segment without length
        is visible, and an inactive or non-finite one is not.
        """
        return self._query(
            OPERATIONS["surfel_visible"], (start, end, active), controls, first_output
        )

    def transmittance(
        self, ray: Ray, active: Array | None = None, **controls: Unpack[Controls]
    ) -> Array:
        """`composite_alpha(ray).transmittance` alone, with no flag for `max_candidate_hits`."""
        return self._blend(ray, active, _RENDER.mask("transmittance"), controls, _transmittance)

    def composite_alpha(
        self, ray: Ray, active: Array | None = None, **controls: Unpack[Controls]
    ) -> SurfelRender:
        """`render` without colors, features or normals."""
        return self._blend(ray, active, _COMPOSITE, controls, _render, (self.values,))

    def render(
        self,
        ray: Ray,
        active: Array | None = None,
        *,
        background: Array | None = None,
        degree: int | None = None,
        normal: bool = False,
        **controls: Unpack[Controls],
    ) -> SurfelRender:
        """Blends each ray's hits front to back, in the order of `t` and then `surfel_id`.

        Differentiable in the rays, the background and all the cloud's arrays, with the hits and
        their order held fixed. A capped alpha has no derivative.

        Args:
            background: [3] or [..., 3], the color behind the cloud; black by default.
            degree: the highest degree of the harmonics to use; by default all.
            normal: whether to blend the normals too.
        """
        colors, features = self.colors, self.features
        if colors is None and background is not None:
            raise ValueError("background needs a cloud with colors")
        harmonics = colors is not None and len(shape_of(colors)) == 3
        stored = math.isqrt(shape_of(colors)[1]) - 1 if harmonics else 0
        chosen: object = stored if degree is None else degree
        if not (isinstance(chosen, Integral) and 0 <= int(chosen) <= stored):
            raise ValueError(f"degree must be a whole number from 0 to {stored}, not {degree}")
        wanted = _COMPOSITE | _NORMAL * bool(normal)
        wanted |= _COLOR * (colors is not None) | _FEATURES * (features is not None)
        operation = OPERATIONS["surfel_render_harmonics"] if harmonics else _RENDER
        looks = (self.values, colors, features, background)
        return self._blend(
            ray, active, wanted, controls, _render, looks, operation, stored - int(chosen)
        )

    def _as_mixed(self) -> MixedScene:
        from ..mixed import MixedScene

        return MixedScene(clouds=self)

    def _blend(
        self,
        ray: Ray,
        active: Array | None,
        wanted: int,
        controls: Controls,
        make: Callable[..., Result],
        looks: tuple[Array, ...] = (),
        operation: Operation = _RENDER,
        degrees_left_out: int = 0,
    ) -> Result:
        inputs = (*ray_inputs(ray, active), *_HELD, *looks)
        saved_hits = min(self._options.max_candidate_hits or _SAVED_HITS, _SAVED_HITS, len(self))
        return self._query(
            operation, inputs, controls, make, wanted, (degrees_left_out, saved_hits)
        )

    def _intersect(
        self, ray: Ray, active: Array | None, wanted: int, controls: Controls
    ) -> SurfelHit:
        inputs = (*ray_inputs(ray, active), *_HELD, self.values)
        return self._query(_INTERSECT, inputs, controls, SurfelHit, wanted)

    def _query(
        self,
        operation: Operation,
        inputs: tuple[Array, ...],
        controls: Controls,
        make: Callable[..., Result],
        wanted: int = 0,
        options: tuple[float, ...] = (),
    ) -> Result:
        return operation(inputs, wanted, options, self._current(), None, controls, make)

    def _current(self) -> Discs:
        """Needs no lock: if a thread stores older geometry, the next call sees that it is old."""
        discs = self._state
        if discs.framework and (fresh := discs.reread()) is not discs:
            self._state = discs = fresh
        return discs

    # State

    def _geometry(self, name: str) -> Array:
        held = self._state.arrays[name]
        if held.source is None and isinstance(held.value, DeviceArray):  # it cannot be read-only
            return export(held.value.copy())
        return held.value if held.source is None else held.source

    centers = property(lambda self: self._geometry("centers"), doc="[M, 3].")
    tangent_u = property(
        lambda self: self._geometry("tangent_u"), doc="[M, 3], one standard deviation long."
    )
    tangent_v = property(
        lambda self: self._geometry("tangent_v"), doc="[M, 3], one standard deviation long."
    )
    opacity = property(lambda self: self._geometry("opacity"), doc="[M].")
    values = property(
        lambda self: self._appearance["values"], doc="[M], which blend into `intensity`."
    )
    colors = property(lambda self: self._appearance["colors"], doc="[M, 3] or [M, B, 3], or None.")
    features = property(lambda self: self._appearance["features"], doc="[M, C], or None.")

    @property
    def options(self) -> SurfelOptions:
        """Those that it was made with."""
        return self._options

    @property
    def dtype(self) -> Dtype:
        """The precision of results, as a NumPy dtype."""
        return self._state.precision

    def __len__(self) -> int:
        """The number of surfels."""
        return len(self._state.arrays["centers"].value)

    @untraced
    def statistics(self) -> dict[str, int]:
        """The size of the tree, and the refits since it was built."""
        return _core.cloud_info(self._current().known_handle())

    def __repr__(self) -> str:
        return f"SurfelCloud({len(self)} surfels, {self.dtype})"

    def _parts_of(self, state: Discs) -> Parts:
        geometry = tuple([state.arrays[name].given() for name in GEOMETRY])
        looks = tuple([self._appearance[name] for name in _APPEARANCE])
        return (geometry, looks), (state.type_name, self._options._parts()[1])

    def _become(self, parts: Parts) -> None:
        self._unbuilt, self._options = parts, assembled(SurfelOptions, ((), parts[1][1]))
        self._appearance = dict(zip(_APPEARANCE, parts[0][1], strict=True))

    def _state_from(self, parts: Parts) -> Discs:
        geometry, precision = zip(GEOMETRY, parts[0][0], strict=True), np.dtype(parts[1][0])
        held = {name: Held(value, precision, name) for name, value in geometry}
        return Discs.built(held, self._options)

    def _copy(self) -> SurfelCloud:
        other = SurfelCloud.__new__(SurfelCloud)
        other._state, other._appearance = self._state, self._appearance
        other._options = self._options
        return other

    def _replace_arrays(self, replace: Callable[[str, Array], Array]) -> SurfelCloud:
        other = self._copy()
        other._state = self._current().traced(replace)
        other._appearance = {
            name: None if value is None else replace(name, value)
            for name, value in self._appearance.items()
        }
        return other
