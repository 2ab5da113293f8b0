"""Turns lights into the lamps that the library sums: see raygrad/lights.h."""

from __future__ import annotations

import math
import operator
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any, TypeAlias

import numpy as np

from .._arrays import INT32, Array, Dtype, NumpyArray, as_plain, reshaped, shape_of
from .._operation import OPERATIONS
from .graph_nodes import blaming
from .graph_rows import Memory, Stack, chosen_rows, frozen
from .lights import (
    CustomLight,
    DirectionalLight,
    EnvironmentLight,
    HarmonicsLight,
    Light,
    LightSamples,
    PointLight,
    RectangleLight,
    SpotLight,
)
from .number_table import NumberTable, is_constant

#: A light, and its [4, 4] or [B, 4, 4] transform or None.
Placed: TypeAlias = tuple[Light, Array]

ENVIRONMENT, HARMONICS = 4, 5
_WIDTH, _MOST_LAMPS = 12, 1 << 20
_FIRST, _VALUE, _SIDE_A, _SIDE_B = (slice(k, k + 3) for k in range(0, _WIDTH, 3))
#: The kinds that are one row, with the columns of their fields.
_ROWS: dict[type[Light], dict[str, slice]] = {
    DirectionalLight: {"irradiance": _VALUE, "direction": _SIDE_A},
    PointLight: {"position": _FIRST, "intensity": _VALUE},
    SpotLight: {"position": _FIRST, "intensity": _VALUE, "direction": _SIDE_A}
    | {"inner": slice(9, 10), "outer": slice(10, 11)},
    RectangleLight: {"center": _FIRST, "radiance": _VALUE, "a": _SIDE_A, "b": _SIDE_B},
}
_IDENTITY = frozen(np.eye(4))


def _cells_of(light: Light) -> NumpyArray:
    if not isinstance(light, RectangleLight):
        return np.zeros((1, 3))
    if not 1 <= (count := operator.index(light.samples)) <= math.isqrt(_MOST_LAMPS):
        raise ValueError(f"samples must be from 1 to {math.isqrt(_MOST_LAMPS)}, not {count}")
    along = (np.arange(count) + 0.5) / count - 0.5
    return np.stack(np.meshgrid(along, along, [1 / count**2]), -1).reshape(-1, 3)


def _as_array(value: Array, name: str) -> Array:
    return as_plain(value, name) if is_constant(value) else value


class Lamps:
    """The samples of all lights but the custom ones, in order."""

    def __init__(self, lights: Sequence[Placed], precision: Dtype) -> None:
        self.custom = [light for light, _ in lights if isinstance(light, CustomLight)]
        if any(isinstance(light, CustomLight) and t is not None for light, t in lights):
            raise ValueError("a CustomLight works in the world, and cannot follow a transform")
        self._lights = [pair for pair in lights if not isinstance(pair[0], CustomLight)]
        self._precision = precision
        self._table = NumberTable(np.ones((3 * len(self._lights), _WIDTH)))
        self._panoramas: list[Array] = []
        kinds, rows, cells = [], [], []
        for number, (light, _) in enumerate(self._lights):
            with blaming(f"light {number}, {type(light).__name__}"):
                kind, row, cell = self._add(light, 3 * number)
            kinds.append(kind)
            rows.append(row)
            cells.append(cell)
        counts = [len(own) for own in rows]
        if sum(counts) > _MOST_LAMPS:
            raise ValueError(f"the lights have {sum(counts)} samples; the limit is 2^20")
        #: [L], and [G, L, 12] where G is 1 or the frames of the transforms.
        self.kinds: NumpyArray = np.concatenate([np.empty(0, INT32), *kinds], dtype=INT32)
        self.array: Array = np.empty((1, 0, _WIDTH), precision)
        if counts:
            self.array = self._placed(np.concatenate(rows), np.concatenate(cells), counts)

    def _add(self, light: Light, row: int) -> tuple[NumpyArray, NumpyArray, NumpyArray]:
        """The kinds, rows and cells of its lamps. Panoramas' rows follow those of the table."""
        if isinstance(light, EnvironmentLight):
            inputs, options = (light.image,), tuple(light.resolution)
            (pooled,) = OPERATIONS["environment_lights"](inputs, 0, options, None, self._precision)
            row = 3 * len(self._lights) + sum(len(earlier) for earlier in self._panoramas)
            self._panoramas.append(pooled)
            count = shape_of(pooled)[0]
            return np.full(count, ENVIRONMENT), row + np.arange(count), np.zeros((count, 3))
        if isinstance(light, HarmonicsLight):
            self._table.multiply(np.s_[row : row + 3, :9], light.coefficients, "coefficients", True)
            return HARMONICS + np.arange(3), row + np.arange(3), np.zeros((3, 3))
        for kind, (known, columns) in enumerate(_ROWS.items()):
            if isinstance(light, known):
                for name, own in columns.items():
                    self._table.multiply((row, own), getattr(light, name), name)
                cells = _cells_of(light)
                return np.full(len(cells), kind), np.full(len(cells), row), cells
        raise TypeError("it is none of rg.render's lights")

    def _placed(self, rows: NumpyArray, cells: NumpyArray, counts: list[int]) -> Array:
        precision = self._precision
        parts = [self._table.as_array("lights", precision), *self._panoramas]
        lights = Stack("lights", parts, _WIDTH, precision, Memory()).as_input()
        given = [_IDENTITY if t is None else _as_array(t, "transform") for _, t in self._lights]
        for shape in map(shape_of, given):
            if shape[-2:] != (4, 4) or len(shape) > 3:
                raise ValueError(f"a light's transform must be [4, 4] or [B, 4, 4], not {shape}")
        own_frames = [math.prod(shape_of(t)[:-2]) for t in given]
        frames = max(own_frames)
        if not set(own_frames) <= {1, frames}:
            raise ValueError(f"the lights' transforms have {sorted(set(own_frames))} frames")
        stack = Stack("transforms", given, 16, precision, Memory())
        which = np.outer(np.arange(frames), np.array(own_frames) > 1) + stack.starts
        transforms = stack.as_array()
        inputs = (
            lights,
            reshaped(transforms, shape_of(transforms)[0], 4, 4),
            np.tile(self.kinds, (frames, 1)),
            np.tile(rows.astype(INT32), (frames, 1)),
            np.repeat(which.astype(INT32), counts, axis=1),
            np.tile(cells.astype(precision), (frames, 1, 1)),
        )
        return OPERATIONS["place_lights"](inputs, precision=precision)[0]

    def runs(self, most: int) -> Iterator[range]:
        """Of up to `most` lamps of one kind, other than harmonics."""
        end = 0
        for kind, group in groupby(self.kinds.tolist()):
            start, end = end, end + len(list(group))
            for first in range(start, end, most) if kind < HARMONICS else ():
                yield range(first, min(first + most, end))

    def samples(self, points: Array, run: range) -> LightSamples:
        """If the lamps have frames, the points' first dimension counts those."""
        (frames, count, _), precision = shape_of(self.array), self._precision
        kind, lamps = int(self.kinds[run[0]]), reshaped(self.array, frames * count, _WIDTH)

        def in_frame(own: Array, frame: int) -> list[Array]:
            chosen = chosen_rows(lamps, np.array(run, INT32) + frame * count, precision)
            return OPERATIONS["sample_lights"]((own, chosen), 0, (kind,), None, precision)

        if frames == 1:
            direction, value, weight, valid = in_frame(points, 0)
            return LightSamples(direction, value, weight if kind == ENVIRONMENT else None, valid)
        shape = shape_of(points := _as_array(points, "points"))[:-1]
        if shape[:1] != (frames,):
            raise ValueError(f"the lights have {frames} frames, but the points have shape {shape}")
        each = math.prod(shape[1:])
        rows, own = reshaped(points, frames * each, 3), np.arange(each, dtype=INT32)
        parts = [in_frame(chosen_rows(rows, own + b * each, precision), b) for b in range(frames)]
        direction, value, weight = (
            reshaped(Stack("", arrays, 1, precision, Memory()).as_array(), *shape, len(run), *row)
            for arrays, row in zip(zip(*parts, strict=True), ((3,), (3,), ()), strict=False)
        )
        return LightSamples(direction, value, weight if kind == ENVIRONMENT else None)

    def harmonics_as_samples(self) -> Lamps:
        """For a BRDF that can only be sampled."""
        pairs = [pair for pair in self._lights if isinstance(pair[0], HarmonicsLight)]
        return Lamps([(as_environment(h, self._precision), t) for h, t in pairs], self._precision)


def as_environment(light: Light, precision: Dtype) -> Light:
    """Harmonics as a panorama, and any other light as it is."""
    if not isinstance(light, HarmonicsLight):
        return light
    rows, columns = 8, 16
    down = (np.arange(rows)[:, None] + 0.5) * np.pi / rows
    around = np.pi - (np.arange(columns) + 0.5) * 2 * np.pi / columns
    x, y, z = np.broadcast_arrays(
        np.sin(down) * np.cos(around), np.sin(down) * np.sin(around), np.cos(down)
    )
    terms = np.stack([x**0, y, z, x, x * y, y * z, 3 * z * z - 1, x * z, x * x - y * y], -1)
    terms *= np.sqrt(np.array([1, 3, 3, 3, 15, 15, 5 / 4, 15, 15 / 4]) / (4 * np.pi))
    starts, index = np.arange(0, terms.size + 1, 9), np.arange(terms.size) % 9
    inputs = (light.coefficients, starts, index, terms.ravel())
    (image,) = OPERATIONS["blend_rows"](inputs, precision=precision)
    return EnvironmentLight(reshaped(image, rows, columns, 3), (rows, columns))


def placed_lights(lights: Light | Sequence[Light | Placed]) -> list[Placed]:
    given: Sequence[Any] = lights if isinstance(lights, list | tuple) else [lights]
    pairs = [item if isinstance(item, tuple) and len(item) == 2 else (item, None) for item in given]
    for light, _ in pairs:
        if not isinstance(light, Light):
            raise TypeError(f"lights must be rg.render's lights, not {type(light).__name__}")
    return pairs
