"""Flames to start from."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .._arrays import NumpyArray
from .documents import Flame, Iterator, Viewpoint

EMBERS = "2a0b5e 8c1d82 e8434b ff9b2f ffe9a8"
_LAGOON = "1b2a8f 1479d1 19d3c5 c8f7a0 fff3d6"
_ORCHID = "12b5cb 3d4ee0 b23ae0 ff5c8a ffc978"


def gradient(stops: str, count: int | None = None) -> NumpyArray:
    """[count, 3] colors through these evenly spaced hexadecimal ones."""
    colors = np.frombuffer(bytes.fromhex(stops), np.uint8).reshape(-1, 3) / 255
    places = np.linspace(0, len(colors) - 1, count or len(colors))
    return np.column_stack([np.interp(places, range(len(colors)), c) for c in colors.T])


def _looking(eye: Sequence[float], target: Sequence[float], angle: float) -> Viewpoint:
    """With z up."""
    x, y, z = np.subtract(target, eye).tolist()
    yaw, pitch = (math.atan2(y, x) + math.pi / 2) / 2, math.atan2(math.hypot(x, y), z) / 2
    c, s = math.cos(pitch), math.sin(pitch)
    turn = (math.cos(yaw) * s, math.sin(yaw) * s, math.sin(yaw) * c, math.cos(yaw) * c)
    return Viewpoint(tuple(eye), turn, angle, focus_distance=math.hypot(x, y, z))


def _affine(scale: Any, turn: Any, shift: Any, color: float, **others: Any) -> Iterator:
    parameters = {"Scale": (scale,) * 3, "Rotate": turn, "Translate": shift}
    return Iterator("Affine", parameters, color_index=color, **others)


def _contractions(centers: Sequence[Any], scale: float, colors: Sequence[float]) -> list[Iterator]:
    return [
        Iterator("Scale Center", {"Scale": scale, "Center": center}, color_index=color)
        for center, color in zip(centers, colors, strict=True)
    ]


def _tetrahedron() -> Flame:
    corners = [(1, 1, 1), (1, -1, -1), (-1, 1, -1), (-1, -1, 1)]
    return Flame(
        _contractions(corners, 0.5, (0, 0.33, 0.67, 1)),
        entropy=0,
        warmup=30,
        palette=gradient(_ORCHID),
        camera=_looking((6, 2.2, 1.6), (0, 0, 0), 46),
        brightness=2,
        gamma=2.2,
    )


def _sponge() -> Flame:
    centers = [c for c in itertools.product((-1, 0, 1), repeat=3) if c.count(0) < 2]
    return Flame(
        _contractions(centers, 1 / 3, [(sum(c) + 3) / 6 for c in centers]),
        entropy=0,
        warmup=30,
        palette=gradient(_LAGOON),
        camera=_looking((5, 2.6, 2.2), (0, 0, 0), 58),
        brightness=2,
        gamma=1.6,
    )


_PRESETS: dict[str, Callable[[], Flame]] = {"tetrahedron": _tetrahedron, "sponge": _sponge}
PRESETS = tuple(_PRESETS)


def preset(name: str = PRESETS[0]) -> Flame:
    """A new copy of one of `PRESETS`, with z up."""
    if name not in _PRESETS:
        raise ValueError(f"there is no preset {name!r}, only {', '.join(PRESETS)}")
    flame = _PRESETS[name]()
    flame.title = name
    return flame
