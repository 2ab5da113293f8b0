"""A radio scene, whose paths and coverage map follow its devices."""

from __future__ import annotations

import time
from collections.abc import Iterator
from typing import Any

import numpy as np

from .. import radio
from .._arrays import NumpyArray
from . import city_drawing
from .city_places import default_places
from .viewer import Viewer

MOST_DEVICES, CELLS_ALONG = 32, 256
#: The rays of each step of the map, which all transmitters share. An edit waits for one step.
MAP_RAYS = (100_000, 400_000, *[500_000] * 19)
#: The rays of the path search, by the step that has one.
PATH_RAYS = {0: 20_000, 5: 500_000}


class CityView:
    def __init__(
        self,
        viewer: Viewer,
        scene: radio.Scene,
        tx: NumpyArray,
        rx: NumpyArray,
        *,
        height: float | None,
        max_depth: int,
        seed: int,
        **interactions: bool,
    ) -> None:
        """Without rows in `tx` or `rx`, or without a `height`, it chooses them."""
        if max(len(tx), len(rx)) > MOST_DEVICES:
            raise ValueError(f"the viewer takes {MOST_DEVICES} transmitters and receivers at most")
        if not np.isfinite([height or 0, *tx.flat, *rx.flat]).all():
            raise ValueError("the positions and the height must be finite")
        low, high = scene.bounds
        if not (high > low)[:2].all():
            raise ValueError("the scene has no extent in x and y")
        scene.walls()  # which refuses a frequency that a material does not have
        self._viewer, self._scene, self._seed = viewer, scene, seed
        self._interactions, self._size = interactions, (high - low)[:2]
        self._extent = float(self._size.max())
        #: The browser has float32, and so coordinates about this point.
        self._origin = np.append((low + high)[:2] / 2, low[2])
        self.drawing = city_drawing.CityDrawing(viewer, scene, self._origin)
        viewer.frame(0.5 * self._extent, "z", elevation=1.05)

        usual_tx, usual_rx, usual_height = default_places(scene)
        self.tx = self._devices("Transmitter", tx if len(tx) else usual_tx, (255, 70, 60))
        self.rx = self._devices("Receiver", rx if len(rx) else usual_rx, (255, 255, 255))
        gui = viewer.gui
        self.height = gui.add_number(
            "Map height", usual_height if height is None else height, step=0.01
        )
        self.depth = gui.add_slider("Max depth", 0, max(max_depth, 8), 1, max_depth)
        self.diffraction = gui.add_checkbox("Diffraction", False)
        for control in (self.height, self.depth, self.diffraction):
            viewer.watch(control)
        viewer.refine(self._refine)

    def _devices(self, kind: str, places: NumpyArray, color: tuple[int, int, int]) -> list[Any]:
        with self._viewer.gui.add_folder(f"{kind}s"):
            return [self._device(f"{kind} {k}", place, color) for k, place in enumerate(places)]

    def _device(self, name: str, place: NumpyArray, color: tuple[int, int, int]) -> Any:
        """Gives the field with its position, which follows its handle and the other way round."""
        viewer, reach = self._viewer, (-10 * self._extent, 10 * self._extent)
        handle = viewer.scene.add_transform_controls(
            f"/{name}",
            scale=70 if name.startswith("T") else 45,  # in pixels
            fixed=True,
            disable_rotations=True,
            translation_limits=(reach, reach, reach),
            depth_test=False,
            position=place - self._origin,
        )
        viewer.scene.add_icosphere(f"/{name}/ball", self._extent / 120, color, subdivisions=2)
        field = viewer.gui.add_vector3(name, place, step=0.01)
        origin = self._origin
        viewer.watch(handle, lambda _: setattr(field, "value", (handle.position + origin).round(3)))
        viewer.watch(field, lambda _: setattr(handle, "position", field.value - origin))
        return field

    def _refine(self) -> Iterator[str]:
        """Each step adds rays with a seed of their own to the map's mean."""
        tx, rx = (np.array([field.value for field in fields]) for fields in (self.tx, self.rx))
        shared: dict[str, Any] = {"max_depth": self.depth.value, **self._interactions}
        shared["diffraction"] = self.diffraction.value
        cells: dict[str, Any] = {"size": self._size, "cell_size": self._extent / CELLS_ALONG}
        cells["center"] = (*self._origin[:2], self.height.value)
        began, first, total, rays = time.perf_counter(), 0.0, 0.0, 0
        for step, count in enumerate(MAP_RAYS):
            each, seed = count // len(tx), self._seed + step
            found = radio.radio_map(self._scene, tx, samples=each, seed=seed, **cells, **shared)
            total, rays = total + each * found.path_gain.astype(float), rays + each
            if step in PATH_RAYS:
                each = PATH_RAYS[step] // len(tx)
                paths = radio.paths(self._scene, tx, rx, samples=each, seed=self._seed, **shared)
                self.drawing.draw_paths(paths, tx, rx)
            self.gain = np.max(total, 0) / rays
            self.drawing.draw_map(self.gain, found.surface)
            first = first or time.perf_counter() - began
            state = "done" if step == len(MAP_RAYS) - 1 else "refining"
            yield (
                f"{len(paths):,} paths. First result in {1000 * first:.0f} ms\n"
                f"Map of {rays * len(tx):,} rays, {state}"
            )
