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


def _settled(iterators: list[Iterator], stops: str, camera: Viewpoint, **others: Any) -> Flame:
    """Without resets, whose transients would be dust around the shape."""
    usual: dict[str, Any] = {"entropy": 0.0, "warmup": 30, "brightness": 4.0, "gamma": 2.4}
    return Flame(iterators, palette=gradient(stops), camera=camera, **usual | others)


def _spiral() -> Flame:
    coil = _affine(0.965, (0, 0, 23), (0, 0, 0.05), 1, weight=12, color_speed=0.04)
    bud = _affine(0.24, (50, 20, 0), (1.2, 0, 0), 0, color_speed=0.8)
    return _settled([coil, bud], EMBERS, _looking((2.2, -2.9, 3.9), (0.1, 0, 0.35), 56))


def _romanesco() -> Flame:
    coil = _affine(0.985, (0, 0, 137.5), (0, 0, 0.022), 1, weight=30, color_speed=0.02)
    bud = _affine(0.17, (0, 62, 0), (1, 0, 0), 0, color_speed=0.7)
    camera = _looking((3.2, -2.4, 2.2), (0, 0, 0.45), 56)
    return _settled([coil, bud], "0b5d4b 1fa36b a4d65e f5f0a0 ffffff", camera, brightness=2.0)


def _blossom() -> Flame:
    boughs = [_affine(0.68, (0, 38, a), (0, 0, 1), 1, color_speed=0.22) for a in (0, 125, 235)]
    trunk = Iterator("Affine", {"Scale": (0.02, 0.02, 0.36)}, weight=0.25, color_speed=1)
    camera = _looking((5, -3, 2.4), (0, 0, 1.4), 56)
    return _settled([*boughs, trunk], "5a2d14 a8571e 6fae3a ff7fb0 ffe6f0", camera, brightness=2.0)


def _lace() -> Flame:
    """Inversions in six touching balls, and in the one between them."""
    balls = [(tuple(center), 0.5**0.5) for center in np.vstack([np.eye(3), -np.eye(3)]).tolist()]
    inversions = [
        Iterator("Möbius Pow2", {"A": c, "B": c, "Alpha": r * r}, color_index=min(k / 5, 1))
        for k, (c, r) in enumerate([*balls, ((0, 0, 0), 1 - 0.5**0.5)])
    ]
    camera = _looking((2.4, 1.1, 1), (0, 0, 0), 56)
    return _settled(inversions, _LAGOON, camera, xaos=1 - np.eye(7), entropy=0.002, warmup=40)


def _tetrahedron() -> Flame:
    corners = [(1, 1, 1), (1, -1, -1), (-1, 1, -1), (-1, -1, 1)]
    iterators = _contractions(corners, 0.5, (0, 0.33, 0.67, 1))
    return _settled(iterators, _ORCHID, _looking((6, 2.2, 1.6), (0, 0, -0.1), 52), brightness=1.0)


def _sponge() -> Flame:
    centers = [c for c in itertools.product((-1, 0, 1), repeat=3) if c.count(0) < 2]
    iterators = _contractions(centers, 1 / 3, [(c[1] + c[2] + 2) / 4 for c in centers])
    camera = _looking((24, 0, 0), (0, 0, 0), 9)
    return _settled(iterators, _LAGOON, camera, brightness=2.0, gamma=1.4)


_PRESETS: dict[str, Callable[[], Flame]] = {
    make.__name__[1:]: make
    for make in (_spiral, _romanesco, _blossom, _lace, _tetrahedron, _sponge)
}
#: The names that `preset` takes.
PRESETS = tuple(_PRESETS)


def preset(name: str = PRESETS[0]) -> Flame:
    """A new copy of one of `PRESETS`, with z up."""
    if name not in _PRESETS:
        raise ValueError(f"there is no preset {name!r}, only {', '.join(PRESETS)}")
    flame = _PRESETS[name]()
    flame.title = name
    return flame
