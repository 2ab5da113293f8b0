"""A flame's picture, which sharpens behind the browser's empty scene."""

from __future__ import annotations

import math
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from ..animate import convert_rotation
from ..flame import Flame, Preview
from ..flame.documents import Document
from .flame_controls import FlameControls
from .viewer import Viewer, as_bytes

MOST_PIXELS, FINISHED_QUALITY = 1_000_000, 1000
_FIRST_STEPS, _SECONDS_FOR_A_STEP = 500_000, 0.08
#: From the browser's world to a flame camera's right, up and ahead. That is a mirror image.
_TO_CAMERA = np.array([[1.0, 0, 0], [0, 0, 1], [0, 1, 0]])
_EYE = np.array([0, -3.0, 0])


class Orbit:
    """Moves a flame's camera as the browser's moves from `_EYE`, where it looks at the focus."""

    def __init__(self, flame: Flame) -> None:
        self._camera = camera = flame.camera
        x, y, z, w = camera.orientation
        self._axes = convert_rotation(np.array([w, x, y, z], float), "quaternion", "matrix")
        self._axes = self._axes @ _TO_CAMERA
        self._start, self._focus = np.array(camera.position, float), camera.focus_distance
        self._unit = (self._focus if self._focus > 0 else 10) / np.linalg.norm(_EYE)

    def follow(self, seen: Any) -> None:
        """`seen` is viser's camera, which has x right, y down and z ahead."""
        turn = convert_rotation(np.array(seen.wxyz, float), "quaternion", "matrix") * [1, -1, 1]
        w, x, y, z = convert_rotation(self._axes @ turn, "matrix", "quaternion").tolist()
        position = self._start + self._unit * self._axes @ (seen.position - _EYE)
        self._camera.position, self._camera.orientation = tuple(position.tolist()), (x, y, z, w)
        zoom = np.linalg.norm(seen.look_at - seen.position) / np.linalg.norm(_EYE)
        self._camera.focus_distance = self._focus * float(zoom)


class FlameView:
    def __init__(self, viewer: Viewer, flame: Document) -> None:
        self._viewer, self.flame = viewer, flame
        self.preview = Preview(flame, (360, 640))
        self._orbit = Orbit(flame) if isinstance(flame, Flame) else None
        camera = viewer.server.initial_camera
        camera.position, camera.look_at, camera.up = _EYE, (0, 0, 0), (0, 0, 1)
        viewer.gui.add_button("Download").on_click(self._clicked)
        self.controls = FlameControls(viewer, flame)
        viewer.server.on_client_connect(self._connected)
        viewer.refine(self._refine)

    def _connected(self, client: Any) -> None:
        def moved(camera: Any) -> None:
            self._viewer.edit(lambda: self.look_through(camera))

        client.camera.on_update(moved)
        moved(client.camera)

    def look_through(self, camera: Any) -> None:
        size = np.maximum([camera.image_height, camera.image_width], 1)
        size = size * min(math.sqrt(MOST_PIXELS / size.prod(dtype=float)), 1)
        self.preview.size = np.ceil(size).astype(int).tolist()
        if self._orbit:
            self._orbit.follow(camera)

    def _clicked(self, event: Any) -> None:
        self._viewer.edit(
            lambda: event.client.send_file_download(*self.saved(), save_immediately=True)
        )

    def saved(self) -> tuple[str, bytes]:
        """The name and contents of a file with the edited flame."""
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "edited.ifsjson" if self._orbit else "edited.flame")
            self.flame.save(path)
            return path.name, path.read_bytes()

    def _refine(self) -> Iterator[str]:
        """The preview keeps its sums if an edit only changed how they are shown."""
        preview, began, first = self.preview, time.perf_counter(), 0.0
        more = _FIRST_STEPS / math.prod(preview.size or ())
        while True:
            before = time.perf_counter()
            preview.add(more)
            more *= min(_SECONDS_FOR_A_STEP / (time.perf_counter() - before), 4)
            image = as_bytes(preview.image())[..., :3]
            self._viewer.scene.set_background_image(image, "jpeg", jpeg_quality=90)
            first, quality = first or time.perf_counter() - began, preview.quality
            is_done = quality >= FINISHED_QUALITY
            yield (
                f"First picture in {1000 * first:.0f} ms\n"
                f"{quality:,.0f} steps a pixel, {'done' if is_done else 'refining'}"
            )
            if is_done:
                return
