"""Flames as plain data, to build and edit. They are checked when they are run or saved."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Literal

from .transforms import Transform

PROJECTIONS = ("perspective", "equirectangular", "fisheye")
IDENTITY = (1.0, 0.0, 0.0, 1.0, 0.0, 0.0)


@dataclass(slots=True)
class Iterator:
    """Takes p to `(1 - mix) p + mix (transform(p) + add p)`."""

    transform: str | Transform  #: a standard transform's name, or a plugin or callback
    #: A number, or three, by name. Those left out have the transform's defaults.
    parameters: dict[str, Any] = field(default_factory=dict)
    _: KW_ONLY
    weight: float = 1.0  #: multiplies its column of `xaos`
    start_weight: float = 1.0  #: for being the first after a reset
    color_index: float = 0.0  #: the place in the palette that it moves a point's color toward
    color_speed: float = 0.5
    opacity: float = 1.0  #: the weight of its points; 0 hides them
    mix: float = 1.0
    add: float = 0.0
    shaded: bool = False  #: scales the color speed by d / (1 + d), for a step of length d
    name: str | None = None
    extra: dict[str, Any] = field(default_factory=dict, repr=False)  #: kept for saving


@dataclass(slots=True)
class Viewpoint:
    """The preview's camera. Turned by `orientation`, x is right, y up and z ahead."""

    position: Sequence[float] = (0.0, 0.0, -10.0)
    orientation: Sequence[float] = (0.0, 0.0, 0.0, 1.0)  #: a quaternion as (x, y, z, w)
    field_of_view: float = 60.0  #: horizontal, in degrees
    aperture: float = 0.0
    focus_distance: float = 10.0
    depth_of_field: float = 0.25  #: how far either side of the focus is sharp and free of fog
    projection: Literal["perspective", "equirectangular", "fisheye"] = "perspective"
    tilt: Sequence[float] = (0.0, 0.0, 0.0)  #: of a fisheye, in degrees


@dataclass(slots=True, kw_only=True)
class Document:
    """What both kinds of flame have."""

    title: str = ""
    #: `xaos[i][j]` weights the move from i to j. None allows all alike.
    xaos: Any = None
    #: [P, 3] sRGB colors, evenly spaced.
    palette: Any = field(default_factory=lambda: [[1.0] * 3, [1.0] * 3], repr=False)
    size: Sequence[int] = (1080, 1920)  #: (height, width)
    quality: float = 32767.0  #: the steps for each pixel that its author took as finished
    brightness: float = 1.0
    gamma: float = 1.0
    gamma_threshold: float = 0.0
    vibrancy: float = 1.0
    background: Sequence[float] = (0.0, 0.0, 0.0)
    extra: dict[str, Any] = field(default_factory=dict, repr=False)  #: kept for saving

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes a `Flame` as .ifsjson, and a `Flame2D` as .flame or .flam3."""
        from .files import save

        save(self, path)


@dataclass(slots=True)
class Flame(Document):
    """A three-dimensional flame, as an `.ifsjson` file holds it."""

    iterators: list[Iterator]
    _: KW_ONLY
    entropy: float = 0.01  #: the chance of a reset at each step
    warmup: int = 0  #: steps after a reset before one is plotted
    camera: Viewpoint = field(default_factory=Viewpoint)
    fog: float = 0.0
    #: Half the median distance of a reset from the origin; by default the camera's. Not saved.
    start_radius: float | None = None


@dataclass(slots=True)
class Xform:
    """An affine map, then a weighted sum of variations, then another affine map."""

    variations: dict[str, float] = field(default_factory=lambda: {"linear": 1.0})
    #: (a, d, b, e, c, f) for (a x + b y + c, d x + e y + f)
    coefs: Sequence[float] = IDENTITY
    _: KW_ONLY
    parameters: dict[str, float] = field(default_factory=dict)  #: such as julian_power
    post: Sequence[float] = IDENTITY
    weight: float = 1.0
    color_index: float = 0.0
    color_speed: float = 0.5
    opacity: float = 1.0  #: for the final xform, the chance that it applies
    extra: dict[str, str] = field(default_factory=dict, repr=False)  #: kept for saving


@dataclass(slots=True)
class Flame2D(Document):
    """A flame of flam3 or Apophysis, which lies in the plane z = 0."""

    xforms: list[Xform]
    _: KW_ONLY
    final: Xform | None = None  #: changes only the plotted copy of a point
    center: Sequence[float] = (0.0, 0.0)
    scale: float = 240.0  #: pixels per unit
    rotate: float = 0.0  #: degrees
    smooth_palette: bool = False
    quality: float = 100.0
    brightness: float = 4.0
    gamma: float = 4.0
    gamma_threshold: float = 0.01
