"""Makes a scene again from a Version's recipe."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from .._arrays import NumpyArray, are_equal
from .._holder import Follower
from .._places import Plain
from .held import Held, Transform
from .replica import Shape
from .state import State
from .version import Version


class SceneFollower(Follower, of=Version):
    def __init__(self, recipe: tuple[Any, ...]) -> None:
        precision, origin, self._edge_mask, self._layout = recipe
        self._precision, self._state = np.dtype(precision), State(origin, None)
        self._contents: Sequence[Plain] = ()

    @staticmethod
    def make_harmless(contents: Sequence[NumpyArray], tables: Sequence[NumpyArray]) -> None:
        contents[Version.contents.index("transforms")][...] = np.eye(4)

    def follow(self, contents: Sequence[Plain], needs: int) -> Version:
        state = self._state
        if not self._contents:
            state.load(self._precision, list(self._shapes(contents)), self._edge_mask)
        elif contents is not self._contents:
            for shape_id, shape in enumerate(self._shapes(contents)):
                self._update(shape_id, shape)
        self._contents = contents
        version = state.current or state.sync()
        if needs & ~version.replica.prepared:
            state.prepare(version, needs)
        return version

    def _shapes(self, contents: Sequence[Plain]) -> Iterator[Shape]:
        packed, ends = dict(zip(Version.contents, contents, strict=True)), {"vertices": 0, "uv": 0}

        def next_rows(name: str, count: int | None) -> Held | None:
            if count is None:
                return None
            ends[name] += count
            rows = packed[name][ends[name] - count : ends[name]]
            return Held(rows, self._precision, name, frozen=True)

        for i, (source, vertices, uv, *rest) in enumerate(self._layout):
            matrix = Held(packed["transforms"][i], self._precision, "transform", on_host=True)
            arrays = next_rows("vertices", vertices), next_rows("uv", uv)
            yield Shape(Transform(to_world=(matrix,)), source, *arrays, *rest)

    def _update(self, shape_id: int, shape: Shape) -> None:
        old, changes = self._state.shapes[shape_id], dict[str, Any]()
        for name in ("vertices", "uv"):
            held = getattr(shape, name)
            if held and not are_equal(held.value, getattr(old, name).value):
                changes[name] = held
        if not are_equal(shape.transform.to_world[0].value, old.transform.to_world[0].value):
            changes["transform"] = shape.transform
        if changes:
            self._state.update(shape_id, replace(old, **changes))
