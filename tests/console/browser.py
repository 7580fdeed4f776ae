"""The chromium on PATH, kept from talking to anything but the page, and a visitor who uses it."""

import json
from contextlib import contextmanager
from urllib.parse import quote

from playwright.sync_api import sync_playwright

from tests.support.needs import program, wait_until

PATIENCE_MS = 30_000
_QUIET = "disable-gpu disable-quic no-first-run disable-background-networking disable-component-update disable-sync"


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        flags = [f"--{flag}" for flag in _QUIET.split()]
        browser = playwright.chromium.launch(executable_path=program("chromium"), args=[*flags, "--no-proxy-server"])
        try:
            yield browser
        finally:
            browser.close()


class Visitor:
    """Somebody at the console. `tolerated` holds words of the log lines that a test provokes, such as a status."""

    def __init__(self, page, url):
        self.page, self.url, self.tolerated = page, url, []
        self.watching = {}
        self._errors, self._asked = [], []
        page.set_default_timeout(PATIENCE_MS)
        page.on("console", lambda line: line.type in ("error", "warning") and self._errors.append(line.text))
        page.on("pageerror", lambda error: self._errors.append(error.stack))
        page.on("request", lambda request: self._asked.append(request.url))
        page.on("websocket", self._note_socket)

    def open(self, page, camera=None):
        self.page.goto(f"{self.url}/#/{page}" + (f"/{quote(camera, safe='')}" if camera else ""))
        return self.page

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def draw(self, *corners):
        """Click the picture at these shares of its width and height."""
        pad = self.page.get_by_role("application")
        size = pad.bounding_box()
        for x, y in corners:
            pad.click(position={"x": x * size["width"], "y": y * size["height"]})

    def tab_to(self, target):
        for _ in range(40):
            self.page.keyboard.press("Tab")
            if target.evaluate("element => element === document.activeElement"):
                return
        raise AssertionError(f"Tab does not reach {target}")

    def press(self, keys):
        for key in keys.split():
            self.page.keyboard.press(key)

    def wait_until(self, check):
        """Playwright hears from the browser only while it is called."""
        return wait_until(lambda: self.page.wait_for_timeout(1) or check())

    def complaints(self):
        foreign = [url for url in self._asked if not url.startswith((f"{self.url}/", "data:"))]
        return foreign + [error for error in self._errors if not any(word in error for word in self.tolerated)]

    def _note_socket(self, socket):
        self._asked.append(socket.url.replace("ws", "http", 1))
        socket.on("framesent", lambda text: self.watching.update(json.loads(text)))
