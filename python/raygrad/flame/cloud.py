"""A colored point cloud."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from .._arrays import NumpyArray


@dataclass(eq=False)
class Cloud:
    positions: NumpyArray  #: [N, 3] float32
    colors: NumpyArray  #: [N, 4] float32: sRGB, and the opacity
    statistics: Any = None  #: how the chaos game went
