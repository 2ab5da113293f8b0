"""The loop that takes turns between a browser's edits and refining the result."""

from __future__ import annotations

import contextlib
import html
import io
import math
import queue
from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

import numpy as np

from .._arrays import NumpyArray
from .server import Server

#: Computes what the settings ask for, from rough to fine. Each short step yields a status line.
Refinement: TypeAlias = Callable[[], Iterator[str]]

_FIELD_OF_VIEW = 0.7
#: For each upward axis: that, and the way to the eye, which is in front and to the right.
_AXES = {
    "z": ((0, 0, 1), (0.45, -0.89, 0)),
    "y": ((0, 1, 0), (0.45, 0, 0.89)),
    "-y": ((0, -1, 0), (0.45, 0, -0.89)),
}


class Viewer:
    """All edits and computing happen on the thread that calls `step`, so nothing needs a lock."""

    def __init__(self, title: str, host: str, port: int | None) -> None:
        self.server = Server(title, host, port)
        self.url = f"http://{f'[{host}]' if ':' in host else host}:{self.server.get_port()}"
        self.scene, self.gui = self.server.scene, self.server.gui
        self.gui.configure_theme(dark_mode=True, show_logo=False, show_share_button=False)
        self.gui.main_panel.dock_right()
        self.status = self.gui.add_html("")
        self._edits: queue.SimpleQueue[Callable[[], object]] = queue.SimpleQueue()
        self._refinement: Refinement = lambda: iter(())
        self._steps: Iterator[str] | None = None

    def close(self) -> None:
        with contextlib.redirect_stdout(io.StringIO()):
            self.server.stop()

    def say(self, text: str) -> None:
        """As plain text: it may quote a file, and viser runs the scripts in Markdown."""
        style = "font-size:.8em; padding:.3em 1em .6em; min-height:4.2em; white-space:pre-line"
        self.status.content = f'<div id="status" style="{style}">{html.escape(text)}</div>'

    def frame(self, radius: float, up: str, elevation: float = 0.35) -> None:
        """Looks at a ball about the origin."""
        camera, (top, level) = self.server.initial_camera, np.array(_AXES[up], float)
        self.scene.set_up_direction(top)
        back = top * math.sin(elevation) + level * math.cos(elevation)
        camera.up, camera.position = top, back * radius / math.sin(_FIELD_OF_VIEW / 2)
        camera.look_at, camera.fov = (0, 0, 0), _FIELD_OF_VIEW
        camera.near, camera.far = radius / 200, radius * 200

    def refine(self, refinement: Refinement) -> None:
        """It starts now, and again after each edit."""
        self._refinement, self._steps = refinement, refinement()

    def edit(self, change: Callable[[], object]) -> None:
        """From any thread."""
        self._edits.put(change)

    def watch(self, control: Any, change: Callable[[Any], object] = lambda _: None) -> None:
        """Makes an edit of each move of a control in a browser. `change` gets the control."""

        async def moved(event: Any) -> None:  # which viser calls at once, and not in its pool
            if event.client is not None:
                self.edit(lambda: change(control))

        control.on_update(moved)

    def step(self, patience: float = 0.2) -> bool:
        """Makes the waiting edits, and refines once. With nothing to do it waits, and is false."""
        try:
            edits = [] if self._steps else [self._edits.get(timeout=patience)]
            edits += [self._edits.get() for _ in range(self._edits.qsize())]
            for change in edits:
                change()
            if edits or not self._steps:
                self._steps = self._refinement()
            self.say(next(self._steps))
        except queue.Empty:
            return False
        except StopIteration:
            self._steps = None
        except (ValueError, MemoryError) as error:  # the next edit may well mend it
            self.say(f"Not updated: {error}")
            self._steps = None
        self.server.flush()
        return True


def as_bytes(colors: NumpyArray) -> NumpyArray:
    levels: NumpyArray = (255 * np.clip(colors, 0, 1) + 0.5).astype(np.uint8)
    return levels
