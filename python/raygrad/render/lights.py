"""Sources of light. Colors are linear, and may be given as one number."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from .._arrays import Array
from .._record import Record


@dataclass(eq=False)
class LightSamples(Record):
    """The light that reaches some points from Q directions each."""

    direction: Array  #: [..., Q, 3], toward the light
    value: Array  #: [..., Q, 3]: irradiance on a surface that faces it, or with `weight`, radiance
    weight: Array | None = None  #: [..., Q] solid angles
    valid: Array | None = None  #: [..., Q]

    _continuous = ("direction", "value", "weight")

    @property
    def tag(self) -> Literal["delta", "solid_angle"]:
        """Whether `value` is irradiance or radiance."""
        return "delta" if self.weight is None else "solid_angle"


class Light(Record):
    """Its fields may be changed at any time, and all its arrays are differentiable."""


@dataclass(eq=False)
class DirectionalLight(Light):
    """Parallel light that travels along `direction`."""

    direction: Array = (0.0, 0.0, -1.0)
    irradiance: Array = 1.0  #: on a surface that faces it

    _continuous = ("direction", "irradiance")


@dataclass(eq=False)
class PointLight(Light):
    """Gives an irradiance of `intensity` over the squared distance."""

    position: Array = (0.0, 0.0, 0.0)
    intensity: Array = 1.0

    _continuous = ("position", "intensity")


@dataclass(eq=False)
class SpotLight(Light):
    """A point light that fades out between the angles `inner` and `outer` from its `direction`."""

    position: Array = (0.0, 0.0, 0.0)
    direction: Array = (0.0, 0.0, -1.0)
    intensity: Array = 1.0
    inner: Array = 0.0
    outer: Array = 0.7853981633974483

    _continuous = ("position", "direction", "intensity", "inner", "outer")


@dataclass(eq=False)
class RectangleLight(Light):
    """A panel with the sides `a` and `b`, which shines toward their cross product.

    It is `samples` by `samples` point lights.
    """

    center: Array = (0.0, 0.0, 0.0)
    a: Array = (0.0, 1.0, 0.0)
    b: Array = (1.0, 0.0, 0.0)
    radiance: Array = 1.0
    samples: int = 4

    _continuous = ("center", "a", "b", "radiance")
    _settings = ("samples",)


@dataclass(eq=False)
class EnvironmentLight(Light):
    """A distant panorama [H, W, 3] of radiance. Its top is +z, its center +x, and +y left of that.

    Texels are pooled by their solid angles into at most `resolution` directional lights.
    """

    image: Array
    resolution: tuple[int, int] = (16, 32)

    _continuous = ("image",)
    _settings = ("resolution",)


@dataclass(eq=False)
class HarmonicsLight(Light):
    """Smooth, distant radiance as [9, 3] real spherical harmonics. It casts no shadow.

    `HarmonicsLight.constant` is the same from all sides.
    """

    coefficients: Array

    _continuous = ("coefficients",)

    @classmethod
    def constant(cls, radiance: float | tuple[float, float, float] = 1.0) -> HarmonicsLight:
        """Ambient light."""
        channels = radiance if isinstance(radiance, tuple | list) else (radiance,) * 3
        return cls([[3.5449077018110318 * c for c in channels], *[[0.0] * 3] * 8])


@dataclass(eq=False)
class CustomLight(Light):
    """`function(points)` gives the `LightSamples` at [..., 3] points in the world.

    It takes no transform, and casts no shadow.
    """

    function: Callable[[Array], LightSamples]

    _settings = ("function",)
