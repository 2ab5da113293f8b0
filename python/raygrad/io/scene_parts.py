"""What the readers of scenes share."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np

from .._arrays import NumpyArray
from ..render.materials import Material
from ..render.parameters import Attribute, Parameter, Product, Texture, factors_of

_IDENTITY = (1, 0, 0, 0, 1, 0)


class Names:
    """Makes names unique as Blender does: "leg", "leg.001"..."""

    def __init__(self) -> None:
        self._taken: set[str] = set()
        self._repeats = Counter[str]()

    def new(self, wanted: object, fallback: str) -> str:
        """`fallback` stands in for a name that is missing or empty."""
        name = stem = wanted if isinstance(wanted, str) and wanted else fallback
        while name in self._taken:
            self._repeats[stem] += 1
            name = f"{stem}.{self._repeats[stem]:03}"
        self._taken.add(name)
        return name


class UvSets:
    """A texture with a transform gets an attribute of its own, which holds the moved uv."""

    def __init__(self) -> None:
        self._names: dict[tuple[int, tuple[float, ...]], str] = {}
        self._sources: dict[str, tuple[int, tuple[float, ...]]] = {}

    def name(self, number: int, matrix: tuple[float, ...] = _IDENTITY) -> str:
        """For the file's set of this number, through a [2, 3] matrix."""
        if not np.isfinite(matrix).all():
            raise ValueError("a texture's transform is not finite")
        stem = f"uv{number or ''}"
        name = stem if matrix == _IDENTITY else f"{stem}.moved{len(self._names)}"
        name = self._names.setdefault((number, matrix), name)
        self._sources[name] = number, matrix
        return name

    def needed(self, materials: Iterable[Material], sets: dict[int, NumpyArray]) -> dict[str, Any]:
        """The attributes that these materials read. A set that the mesh lacks is (0, 0)."""
        fields = (field for material in materials for field in vars(material).values())
        names = {f.uv for field in fields for f in factors_of(field) if isinstance(f, Texture)}
        attributes = {}
        for name in sorted(names):
            number, entries = self._sources[name]
            uv, matrix = sets.get(number, np.zeros(2)), np.reshape(entries, (2, 3))
            attributes[name] = uv @ matrix[:, :2].T + matrix[:, 2]
        return attributes


def product(constant: Any, *others: Parameter | None) -> Parameter:
    """Without the factors that are None, and so as simple as it can be."""
    if not np.isfinite(constant).all():
        raise ValueError(f"a material's factor is not finite: {constant}")
    varying = [factor for factor in others if factor is not None]
    if not varying or not np.any(constant):
        return constant
    factors = varying if np.all(np.equal(constant, 1)) else [constant, *varying]
    return factors[0] if len(factors) == 1 else Product(tuple(factors))


def default_material(has_colors: bool) -> Material:
    """For faces that have none."""
    return Material.principled(Attribute("color") if has_colors else 0.8, two_sided=True)
