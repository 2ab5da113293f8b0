"""Walls, paths and a coverage map in the browser."""

from __future__ import annotations

from typing import Any

import numpy as np
from matplotlib import colormaps

from .. import radio
from .._arrays import NumpyArray
from ..image import srgb_decode
from .viewer import Viewer, as_bytes

RANGE_DB = 80
MOST_PATHS, _BELOW_STRONGEST_DB = 300, 50
_MAP_COLORS, _PATH_COLORS = colormaps["viridis"], colormaps["cool"]


def _decibels(power: NumpyArray) -> NumpyArray:
    level: NumpyArray = 10 * np.log10(np.maximum(power, 1e-30))
    return level


def segments(paths: radio.Paths, tx: NumpyArray, rx: NumpyArray) -> tuple[NumpyArray, NumpyArray]:
    """[S, 2, 3] ends of the legs of the strongest paths, and each leg's path's gain in dB."""
    gain = _decibels(abs(paths.a[:, 0, 0].astype(complex)) ** 2)
    shown = gain.argsort()[::-1][:MOST_PATHS]
    start, end = tx[paths.tx[shown], None], rx[paths.rx[shown], None]
    # Interactions fill a row from its start, so with the receiver in the rest, legs are in order.
    is_used = paths.interactions[shown] > 0
    route = np.hstack([start, np.where(is_used[..., None], paths.vertices[shown], end), end])
    path, leg = np.nonzero(np.column_stack([np.ones(len(shown), bool), is_used]))
    return np.stack([route[path, leg], route[path, leg + 1]], 1), gain[shown][path]


def _legend(name: str, colors: Any, top: float) -> str:
    stops = ", ".join(f"rgb({r},{g},{b})" for r, g, b, _ in colors(np.linspace(0, 1, 9), 1, True))
    return (
        '<div style="font-size:.75em; padding:0 1em .6em">'
        f'<div style="height:.7em; background:linear-gradient(90deg, {stops})"></div>'
        '<div style="display:flex; justify-content:space-between">'
        f"<span>{top - RANGE_DB:.0f}</span>{name} (dB)<span>{top:.0f}</span></div></div>"
    )


class CityDrawing:
    def __init__(self, viewer: Viewer, scene: radio.Scene, origin: NumpyArray) -> None:
        self._viewer, self._origin = viewer, origin
        whole = scene.geometry.global_geometry()
        viewer.scene.configure_default_lights(cast_shadow=False)
        walls = viewer.scene.add_mesh_simple(
            "/walls",
            whole.vertices - origin,
            whole.faces,
            color=(84, 86, 92),
            flat_shading=True,
            side="double",
        )
        # Colors keep their meaning while devices move: the top is free space over a short way.
        near = np.ptp(scene.bounds[:, :2], axis=0).max() / 30
        self._top = 5 * round(4 * np.log10(3e8 / scene.frequency / (4 * np.pi * near)))
        viewer.gui.add_html(
            _legend("Map's gain", _MAP_COLORS, self._top)
            + _legend("Path's gain", _PATH_COLORS, self._top)
        )
        self.map: Any = None
        layer = viewer.scene.add_frame("/coverage", show_axes=False)
        viewer.gui.add_checkbox("Map", True).on_update(
            lambda event: setattr(layer, "visible", event.target.value)
        )
        viewer.gui.add_checkbox("Wireframe", False).on_update(
            lambda event: setattr(walls, "wireframe", event.target.value)
        )
        self.paths = viewer.scene.add_line_segments(
            "/paths", np.zeros((0, 2, 3)), (0, 0, 0), thickness=2, thickness_units="screen"
        )

    def _colors(self, colors: Any, level: NumpyArray) -> NumpyArray:
        rgba: NumpyArray = colors(1 + (level - self._top) / RANGE_DB, bytes=True)
        return rgba[..., :3]

    def draw_paths(self, paths: radio.Paths, tx: NumpyArray, rx: NumpyArray) -> None:
        ends, gain = segments(paths, tx, rx)
        shown = gain >= gain.max(initial=-np.inf) - _BELOW_STRONGEST_DB
        linear = as_bytes(
            srgb_decode(self._colors(_PATH_COLORS, gain[shown]) / 255)
        )  # as lines take
        with self._viewer.server.atomic():
            self.paths.points = (ends[shown] - self._origin).astype(np.float32)
            self.paths.colors = np.stack([linear, linear], 1)

    def draw_map(self, gain: NumpyArray, cells: Any) -> None:
        """Cells that no ray reached are dark. The map's rows run along +y, as an image's do."""
        image = self._colors(_MAP_COLORS, _decibels(gain))
        image[gain == 0] = 30
        if self.map is None:
            width, height = np.linalg.norm(cells.sides, axis=1)
            self.map = self._viewer.scene.add_image(
                "/coverage/map", image, width, height, format="jpeg", jpeg_quality=95
            )
        self.map.image = image
        self.map.position = cells.corner + cells.sides.sum(0) / 2 - self._origin
