"""What a material's parameter can be: a constant, an attribute, a texture, or their product."""

from __future__ import annotations

import copy
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, TypeAlias

import numpy as np

from .._arrays import Array, kept, precision_of, shape_of
from .._record import Record

#: A number, an array, an `Attribute`, a `Texture`, or a product of these.
Parameter: TypeAlias = Any

WRAPS = ("repeat", "clamp", "mirror")


class Factor(Record):
    """Multiplies with constants and other factors by `*`."""

    __array_ufunc__ = None  # so that an array on the left does not take it for a number

    def __mul__(self, other: Parameter) -> Product:
        return Product((*factors_of(self), *factors_of(other)))

    __rmul__ = __mul__


@dataclass(frozen=True, eq=False)
class Product(Factor):
    """Its factors times each other. At most one constant among them may be a framework's array."""

    factors: tuple[Parameter, ...]


def factors_of(parameter: Parameter) -> tuple[Parameter, ...]:
    return parameter.factors if isinstance(parameter, Product) else (parameter,)


def with_arrays_replaced(
    parameter: Parameter, name: str, replace: Callable[[str, Array], Array]
) -> Parameter:
    """Its first constant goes by `name`, and its textures by `name.image`, `name.image1`..."""
    factors, textures, constants = [], 0, 0
    for factor in factors_of(parameter):
        if isinstance(factor, Texture):
            label, factor = f"{name}.image{textures or ''}", copy.copy(factor)
            vars(factor)["image"] = replace(label, factor.image)
            textures += 1
        elif not isinstance(factor, Factor):
            factor = factor if constants else replace(name, factor)
            constants += 1
        factors.append(factor)
    return Product(tuple(factors)) if isinstance(parameter, Product) else factors[0]


def _checked_channels(channels: Any) -> tuple[int, ...] | None:
    if channels is None:
        return None
    if isinstance(channels, str) and channels and channels in "rgba":
        return tuple(map("rgba".index, channels))
    chosen = tuple(np.atleast_1d(channels).tolist())
    if len(chosen) in (1, 3) and all(type(c) is int and 0 <= c < 4 for c in chosen):
        first = chosen[0]
        if chosen == tuple(range(first, first + len(chosen))):
            return chosen
    raise ValueError(f"channels must be one or three in a row, as 'g' or 'rgb', not {channels!r}")


@dataclass(frozen=True, eq=False)
class Attribute(Factor):
    """A mesh's attribute of up to four channels. It is 1 on a mesh that lacks it.

    `channels` is as for a `Texture`.
    """

    name: str
    channels: Any = None

    _settings = ("name", "channels")

    def __post_init__(self) -> None:
        vars(self)["channels"] = _checked_channels(self.channels)


@dataclass(frozen=True, eq=False, repr=False)
class Texture(Factor):
    """An image on a surface, with (0, 0) of uv at its top left corner.

    Args:
        image: [H, W, C] with up to four channels, or [H, W]. Unsigned integers stand for 0 to 1.
            NumPy arrays are copied, and tensors are kept.
        uv: the attribute with its coordinates.
        srgb: whether it holds colors as image files do; they are decoded before filtering.
        channels: the one or three to use, such as "g", 3 or "rgb". By default, the first.
    """

    image: Array
    uv: str = "uv"
    _: KW_ONLY
    srgb: bool = False
    channels: Any = None
    filter: Literal["nearest", "bilinear"] = "bilinear"
    mip_filter: Literal["nearest", "linear"] | None = "linear"
    wrap_u: Literal["repeat", "clamp", "mirror"] = "repeat"
    wrap_v: Literal["repeat", "clamp", "mirror"] = "repeat"

    _continuous = ("image",)
    _settings = ("uv", "srgb", "channels", "filter", "mip_filter", "wrap_u", "wrap_v")

    def __post_init__(self) -> None:
        image = self.image
        if isinstance(image, np.ndarray) and image.dtype.kind == "u":
            image = np.divide(image, np.iinfo(image.dtype).max, dtype=np.float32)
        is_frozen = (
            isinstance(image, np.ndarray) and image.flags.owndata and not image.flags.writeable
        )
        image = image if is_frozen else kept(image, precision_of(image, "image"), "image")
        shape = shape_of(image)
        if len(shape) not in (2, 3) or 0 in shape or shape[2:] > (4,):
            raise ValueError(f"image must be [H, W] or [H, W, C] with C up to 4, not {shape}")
        vars(self).update(image=image, channels=_checked_channels(self.channels))
        for name, choices in (
            ("filter", ("nearest", "bilinear")),
            ("mip_filter", ("nearest", "linear", None)),
            ("wrap_u", WRAPS),
            ("wrap_v", WRAPS),
        ):
            if getattr(self, name) not in choices:
                raise ValueError(f"{name} must be one of {choices}, not {getattr(self, name)!r}")

    def __repr__(self) -> str:
        return f"Texture({'x'.join(map(str, shape_of(self.image)))}, uv={self.uv!r})"
