"""Pictures of radio scenes and their maps."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import Collection, LineCollection, PolyCollection
from matplotlib.figure import Figure

from .._arrays import FLOAT64, INT32, NumpyArray, host_copy
from .map_surfaces import Rectangle, Triangles
from .scene import Scene

_MOST_RANGE_DB = 90


def draw_outlines(axes: Axes, scene: Scene, *, roofs: bool = True, color: str = "0.35") -> None:
    """Walls as lines, and whatever is above the lowest level in gray."""
    whole = scene.geometry.global_geometry()
    corners = host_copy(whole.vertices, FLOAT64, "vertices")[host_copy(whole.faces, INT32, "faces")]
    upright = abs(host_copy(whole.face_normal, FLOAT64, "normals")[:, 2]) < 0.1
    if roofs and len(corners):
        heights = corners[..., 2].mean(1)
        raised = ~upright & (heights > corners[..., 2].min() + 1)
        shown = corners[raised][heights[raised].argsort(), :, :2]
        tops = PolyCollection(list(shown), cmap="Greys", antialiased=False, rasterized=True)
        tops.set_array(np.sort(heights[raised]))
        span = max(np.ptp(heights), 1)
        tops.set_clim(heights.min() - 0.3 * span, heights.max() + 1.5 * span)
        axes.add_collection(tops)
    walls = list(corners[upright, :, :2])
    axes.add_collection(LineCollection(walls, colors=color, linewidths=0.5, rasterized=True))
    axes.set(aspect="equal", xlabel="x (m)", ylabel="y (m)")


def _draw_cells(axes: Axes, surface: Rectangle | Triangles, level: NumpyArray) -> Collection:
    """From above, unless they are of a rectangle that is not level, which is seen face on."""
    if isinstance(surface, Triangles):
        order = surface.centers()[:, 2].argsort()
        cells = PolyCollection(list(surface.corners[order, :, :2]), antialiased=False)
        cells.set_array(level[order])
        axes.add_collection(cells)
        axes.autoscale(tight=True)
        return cells
    steps = np.stack(np.meshgrid(*(np.linspace(0, 1, n + 1) for n in surface.shape[::-1])), -1)
    nodes = steps * np.linalg.norm(surface.sides, axis=1)
    if _is_seen_from_above(surface):
        nodes = surface.corner + steps @ surface.sides
    return axes.pcolormesh(nodes[..., 0], nodes[..., 1], level)


def _is_seen_from_above(surface: Rectangle | Triangles) -> bool:
    if isinstance(surface, Triangles):
        return True
    return bool((abs(surface.sides[:, 2]) < 0.1 * np.linalg.norm(surface.sides, axis=1)).all())


def map_figure(
    scene: Scene,
    surface: Rectangle | Triangles,
    level: NumpyArray,
    transmitters: NumpyArray,
    label: str,
    limits: tuple[float | None, float | None],
) -> Figure:
    """Cells without power stay blank."""
    figure = Figure(figsize=(8.5, 7), dpi=120, layout="compressed")
    axes = figure.subplots()
    reached = level[np.isfinite(level)] if np.isfinite(level).any() else np.zeros(1)
    high = reached.max() if limits[1] is None else limits[1]
    usual = min(max(np.percentile(reached, 2), high - _MOST_RANGE_DB), high - 1)
    cells = _draw_cells(axes, surface, np.ma.masked_invalid(level))
    cells.set(clim=(usual if limits[0] is None else limits[0], high), rasterized=True)
    axes.set(aspect="equal", xlabel="along the columns (m)", ylabel="along the rows (m)")
    if _is_seen_from_above(surface):
        axes.set(xlim=axes.get_xlim(), ylim=axes.get_ylim())
        draw_outlines(axes, scene, roofs=False, color="0.1")
        axes.plot(*transmitters[:, :2].T, "^", color="tab:red", mec="white", ms=10)
    figure.colorbar(cells, ax=axes, label=label, extend="min", shrink=0.85)
    return figure
