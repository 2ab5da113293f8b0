"""A colored point cloud, whose sizes are measured when they are first needed."""

from __future__ import annotations

import math
import os
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from .._arrays import Array, NumpyArray
from ..io.splats import require_ply
from ..points import Sizes, Splats, sizes
from ..points.splats import Layout, host_floats

if TYPE_CHECKING:
    from ..surfels import SurfelCloud, SurfelOptions


@dataclass(eq=False)
class Cloud:
    """Measures are those of `rg.points.sizes`, of the positions as they are at the first use."""

    positions: Array  #: [N, 3] float32
    colors: Array  #: [N, 4] float32: sRGB, and the opacity
    statistics: Any = None  #: how the chaos game went
    radius_scale: float = 1.0  #: multiplies `radius`; changing it needs no new search
    #: The largest radius over the median, up to 50. More closes up sparse parts, which then hide
    #: the dense ones.
    radius_growth: float = 1.0
    _measured: tuple[float, Sizes] | None = field(default=None, init=False, repr=False)

    def __post_init__(self) -> None:
        self._scale()

    def _scale(self) -> float:
        if not 0 < self.radius_scale < math.inf:
            raise ValueError(f"radius_scale must be positive and finite, not {self.radius_scale}")
        return float(self.radius_scale)

    def __len__(self) -> int:
        return len(self.positions)

    @property
    def sizes(self) -> Sizes:
        """All the measures, without `radius_scale`."""
        if self._measured is None or self._measured[0] != self.radius_growth:
            positions = host_floats(self.positions, "positions")
            self._measured = self.radius_growth, sizes(positions, growth=self.radius_growth)
        return self._measured[1]

    @property
    def radius(self) -> NumpyArray:
        """[N] radii that close up the denser half of the flame, times `radius_scale`."""
        radius: NumpyArray = self.sizes.radius
        return radius if self.radius_scale == 1 else radius * self._scale()

    @property
    def spacing(self) -> float:
        """The median distance from a point to its nearest neighbor."""
        return float(self.sizes.spacing)

    @property
    def dimension(self) -> float:
        """The fractal dimension at that scale; NaN with fewer than eleven distinct points."""
        return float(self.sizes.dimension)

    @property
    def duplicate_fraction(self) -> float:
        """The share of the points that repeat another."""
        return 1 - int(self.sizes.distinct_count) / len(self) if len(self) else 0.0

    def to_splats(self) -> Splats:
        """Round splats, whose standard deviations are the radii."""
        return self._splats(self.radius)

    def to_surfels(self, options: SurfelOptions | None = None) -> SurfelCloud:
        """Discs for ray queries, each in the plane of its neighbors."""
        return self.to_splats().to_surfels(options)

    def save(
        self, path: str | os.PathLike[str], layout: Layout = "full", *, progress: bool = False
    ) -> None:
        """Writes a PLY file, of "full" or "compact" splats or "plain" points; see `rg.io`."""
        require_ply(path)  # before the search for radii
        splats = self._splats(None if layout == "plain" else self.radius)
        splats.save(path, layout, progress=progress)

    def _splats(self, radius: NumpyArray | None) -> Splats:
        colors = host_floats(self.colors, "colors")
        if colors.ndim != 2 or colors.shape[1] not in (3, 4):
            raise ValueError(f"colors must be [N, 4], or [N, 3], not {colors.shape}")
        opacity = colors[:, 3] if colors.shape[1] == 4 else None
        return Splats(self.positions, colors[:, :3], opacity, radius)
