"""Starts `raygrad view`, and works its page with a mouse in headless Chromium."""

import contextlib
import io
import re
import shutil
import signal
import subprocess
import sys
import time

import numpy as np
from PIL import Image
from playwright.sync_api import sync_playwright

WIDTH, HEIGHT, PANEL = 960, 600, 320
_FLAGS = [
    "--use-angle=swiftshader",
    "--enable-unsafe-swiftshader",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
_PROJECT = """([name, offset]) => {
    const {camera, canvas, nodeRefFromName} = window.__viserMutable;
    const key = Object.keys(nodeRefFromName).find(key => key.endsWith(name));
    const point = camera.position.clone().fromArray(offset);
    const {x, y} = nodeRefFromName[key].localToWorld(point).project(camera);
    const box = canvas.getBoundingClientRect();
    return [box.x + (x + 1) / 2 * box.width, box.y + (1 - y) / 2 * box.height];
}"""


@contextlib.contextmanager
def chromium():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    assert program, "chromium must be on the PATH"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=_FLAGS)


@contextlib.contextmanager
def viewing(browser, *arguments):
    """The page must ask no other server for anything, and Ctrl-C must end the command cleanly."""
    command = [sys.executable, "-m", "raygrad", "view", *map(str, arguments), "--port", "0"]
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    with subprocess.Popen(command, stdout=-1, stderr=-1, text=True) as server:
        try:
            found = re.search(r"http://(127\.0\.0\.1:\d+)", server.stdout.readline())
            assert found, server.stderr.read()
            with browser.new_page(viewport={"width": WIDTH, "height": HEIGHT}) as page:
                asked, errors = [], []
                page.on("request", lambda request: asked.append(request.url))
                page.on("pageerror", lambda error: errors.append(error))
                page.goto(f"{found[0]}/?fixedDpr=1")
                page.locator(".mantine-Notification-closeButton").click()  # about software WebGL
                yield Tab(page)
            assert not errors
            assert all(found[1] in url for url in asked if url.startswith("http"))
            server.send_signal(signal.SIGINT)
            assert server.communicate(timeout=60) == ("", "")
            assert server.returncode == 0
        finally:
            server.kill()


class Tab:
    def __init__(self, page):
        self.page, self.status = page, page.locator("#status")

    def wait_for(self, text):
        self.status.filter(has_text=re.compile(text)).wait_for(timeout=60_000)

    def picture(self):
        """[height, width, 3] of what is left of the panel."""
        box = {"x": 0, "y": 0, "width": WIDTH - PANEL, "height": HEIGHT}
        data = self.page.screenshot(clip=box)
        return np.asarray(Image.open(io.BytesIO(data)).convert("RGB")).astype(int)

    def picture_with(self, is_ready, seconds=90):
        deadline = time.monotonic() + seconds
        while not is_ready(picture := self.picture()):
            assert time.monotonic() < deadline, "the page never showed that"
        return picture

    def pixel_of(self, node, offset=(0, 0, 0)):
        return np.array(self.page.evaluate(_PROJECT, [node, list(offset)]))

    def drag(self, start, end, steps=3):
        self.page.mouse.move(*start)
        self.page.mouse.down()
        self.page.mouse.move(*end, steps=steps)
        self.page.mouse.up()

    def row(self, label):
        """The innermost element that holds this label and an input."""
        named = self.page.get_by_text(label, exact=True)
        return named.locator("xpath=ancestor::div[.//input][1]")

    def numbers(self, label):
        fields = self.row(label).locator("input:not([type=hidden])").all()
        return np.array([float(field.input_value()) for field in fields])

    def slide(self, label, pixels):
        box = self.row(label).get_by_role("slider").bounding_box()
        x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
        self.drag((x, y), (x + pixels, y))
