"""Sliders for a flame's numbers."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from ..flame import Flame, Flame2D, Iterator, Xform, standard_transforms, variations
from ..flame.documents import Document
from .viewer import Viewer

_TONE = {"brightness": (0, 10), "gamma": (0.1, 6), "vibrancy": (0, 2)}
_OF_A_MAP = {"weight": (0, 2), "color_index": (0, 1), "color_speed": (0, 1), "opacity": (0, 1)}
_IN_DEGREES = re.compile("rotat|angle", re.IGNORECASE)


def _span(name: str, value: float, usual: Sequence[float] | None) -> tuple[float, float]:
    """The usual range, widened to leave room around the value."""
    if usual and usual[0] <= value <= usual[1]:
        return usual[0], usual[1]
    reach = max(180 if _IN_DEGREES.search(name) else 2, float(f"{2 * abs(value):.2g}"))
    return (min(usual[0], value) if usual and value >= 0 else -reach), reach


class FlameControls:
    """Only one map has sliders at a time, as a flame may have a thousand."""

    def __init__(self, viewer: Viewer, flame: Document) -> None:
        self._viewer, self.sliders = viewer, dict[str, Any]()
        with viewer.gui.add_folder("Picture"):
            self._fields(flame, _TONE)
            if isinstance(flame, Flame2D):
                self._fields(flame, {"scale": (flame.scale / 10, flame.scale * 5), "rotate": None})
                self._fields(flame, {"center": None})
        self._maps = self._maps_of(flame)
        self.choice = viewer.gui.add_dropdown("Map", list(self._maps))
        viewer.watch(self.choice, lambda _: self._choose())
        self._folder: Any = None
        self._choose()

    @staticmethod
    def _maps_of(flame: Document) -> dict[str, Iterator | Xform]:
        if isinstance(flame, Flame):
            return {
                f"{k}: {own.name or getattr(own.transform, 'name', own.transform)}": own
                for k, own in enumerate(flame.iterators)
            }
        assert isinstance(flame, Flame2D)
        maps = [*enumerate(flame.xforms), ("final", flame.final)]
        return {f"{k}: {', '.join(own.variations)}": own for k, own in maps if own}

    def _choose(self) -> None:
        if self._folder:
            self._folder.remove()
        own, self._folder = self._maps[self.choice.value], self._viewer.gui.add_folder("Parameters")
        with self._folder:
            if isinstance(own, Iterator):
                given = own.transform
                used = [standard_transforms()[given] if isinstance(given, str) else given]
            else:
                used = [variations()[name] for name in own.variations]
                self._fields(own, {"coefs": None})
                for name, weight in own.variations.items():
                    self._numbers(name, weight, partial(own.variations.__setitem__, name))
            for name, default in (item for each in used for item in each.defaults.items()):
                value = own.parameters.get(name, default)
                self._numbers(name, value, partial(own.parameters.__setitem__, name))
            self._fields(own, _OF_A_MAP)

    def _fields(self, owner: object, spans: dict[str, Any]) -> None:
        for name, usual in spans.items():
            self._numbers(name, getattr(owner, name), partial(setattr, owner, name), usual)

    def _numbers(
        self, name: str, value: Any, assign: Callable[[Any], None], usual: Any = None
    ) -> None:
        """A slider for a number, or for each of several."""
        parts = np.array(value, float).ravel().tolist()

        def change(k: int, slider: Any) -> None:
            parts[k] = float(slider.value)
            assign(tuple(parts) if np.ndim(value) else parts[0])

        for k, part in enumerate(parts):
            letter = ("adbecf" if len(parts) == 6 else "xyz")[k] if np.ndim(value) else ""
            label = f"{name.replace('_', ' ')} {letter}".strip()
            low, high = _span(name, part, usual)
            step = 10.0 ** int(np.floor(np.log10(high - low)) - 3)
            self.sliders[label] = self._viewer.gui.add_slider(label, low, high, step, part)
            self._viewer.watch(self.sliders[label], partial(change, k))
