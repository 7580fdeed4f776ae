"""Boxes, previews and cue maps: passed on to whoever watches, never stored, and not asked for while nobody does."""

import asyncio
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import msgspec

from facevote.faces import FrameFaces
from facevote.wire.hub_messages import CueMaps, LiveBoxes, Preview, Watching
from facevote_services.hub.ledger import Ledger
from facevote_services.hub.waking import Signal

STALE_AFTER_S = 5.0
"""Trackers send a watched camera's preview at least every 3 s."""
_LEASE_S = 10.0
"""How long one request for a preview keeps them coming."""
_BOXES_KEPT = 256
_encode = msgspec.json.Encoder().encode


@dataclass(frozen=True, slots=True)
class Still:
    jpeg: bytes
    message: bytes
    at_s: float

    @property
    def age_s(self) -> float:
        return time.monotonic() - self.at_s


class Viewer:
    """The JSON messages that wait for one connection. It drops the oldest boxes, and all but the newest images."""

    def __init__(self) -> None:
        self.watching = Watching()
        self.wake = asyncio.Event()
        self.boxes: deque[bytes] = deque(maxlen=_BOXES_KEPT)
        self.images: dict[tuple[str, str], bytes] = {}

    def take(self) -> list[bytes]:
        messages = [*self.boxes, *self.images.values()]
        self.boxes.clear()
        self.images.clear()
        self.wake.clear()
        return messages


class Live:
    def __init__(self, ledger: Ledger, tell_trackers: Callable[[Watching], None]) -> None:
        self._ledger, self._tell_trackers = ledger, tell_trackers
        self._viewers: set[Viewer] = set()
        self._leases_s: dict[str, float] = {}
        self._stills: dict[str, Still] = {}
        self._still_arrived = Signal()
        self._held: dict[str, LiveBoxes] = {}
        """By camera: boxes that wait for a new face's event to be stored, at most until the next ones come."""

    @contextmanager
    def viewer(self) -> Iterator[Viewer]:
        viewer = Viewer()
        self._viewers.add(viewer)
        try:
            yield viewer
        finally:
            self._viewers.remove(viewer)
            self._announce()

    def choose(self, viewer: Viewer, watching: Watching) -> None:
        # A still scene would otherwise leave a second viewer's tile blank until the next preview.
        for camera in watching.previews - viewer.watching.previews:
            if (still := self._stills.get(camera)) and still.age_s < STALE_AFTER_S:
                viewer.images["preview", camera] = still.message
                viewer.wake.set()
        viewer.watching = watching
        self._announce()

    async def still(self, camera: str, wait_s: float) -> Still | None:
        """A camera's newest preview. If none have been coming, it waits for one."""
        watched = camera in self._watching().previews
        asked_s = time.monotonic()
        self._leases_s[camera] = asked_s + _LEASE_S
        self._announce()
        newer_than_s = asked_s - STALE_AFTER_S if watched else asked_s
        while not ((still := self._stills.get(camera)) and still.at_s > newer_than_s):
            if (left_s := asked_s + wait_s - time.monotonic()) <= 0:
                break
            await self._still_arrived.wait(left_s)
        return still

    def take(self, message: LiveBoxes | Preview | CueMaps) -> None:
        if not isinstance(message, LiveBoxes):
            self._show_images(message)
            return
        if earlier := self._held.pop(message.camera, None):
            self._show_boxes(earlier)
        self._show_or_hold(message)

    def release_boxes(self) -> None:
        """Call after each commit."""
        held, self._held = self._held, {}
        for message in held.values():
            self._show_or_hold(message)

    def _show_or_hold(self, boxes: LiveBoxes) -> None:
        if boxes.frames and self._ledger.is_storing(boxes.epoch, boxes.camera, boxes.frames[-1]):
            self._held[boxes.camera] = boxes
        else:
            self._show_boxes(boxes)

    def _show_boxes(self, boxes: LiveBoxes) -> None:
        if viewers := [viewer for viewer in self._viewers if boxes.camera in viewer.watching.boxes]:
            frames = [self._encoded("boxes", boxes, frame) for frame in boxes.frames]
            for viewer in viewers:
                viewer.boxes.extend(frames)
                viewer.wake.set()

    def _encoded(self, kind: str, message: LiveBoxes | Preview | CueMaps, frame: FrameFaces, **images: Any) -> bytes:
        frame = self._ledger.publish(message.epoch, message.camera, frame)
        return _encode({"type": kind, "camera": message.camera, **msgspec.structs.asdict(frame), **images})

    def _show_images(self, message: Preview | CueMaps) -> None:
        camera = message.camera
        if isinstance(message, Preview):
            kind, encoded = "preview", self._encoded("preview", message, message.frame, jpeg=message.jpeg)
            viewers = [viewer for viewer in self._viewers if camera in viewer.watching.previews]
            self._stills[camera] = Still(message.jpeg, encoded, time.monotonic())
            self._still_arrived.notify()
        else:
            kind, encoded = "maps", self._encoded("maps", message, message.frame, maps=message.maps)
            viewers = [viewer for viewer in self._viewers if camera in viewer.watching.maps]
        for viewer in viewers:
            viewer.images[kind, camera] = encoded
            viewer.wake.set()

    def forget(self, camera: str) -> None:
        self._stills.pop(camera, None)

    def sweep(self) -> None:
        if self._leases_s:
            now_s = time.monotonic()
            self._leases_s = {camera: until_s for camera, until_s in self._leases_s.items() if until_s > now_s}
            self._announce()

    def wake_all(self) -> None:
        for viewer in self._viewers:
            viewer.wake.set()

    def _watching(self) -> Watching:
        wishes = [viewer.watching for viewer in self._viewers]
        return Watching(
            frozenset(camera for wish in wishes for camera in wish.boxes),
            frozenset(self._leases_s).union(*(wish.previews for wish in wishes)),
            frozenset(camera for wish in wishes for camera in wish.maps),
        )

    def _announce(self) -> None:
        self._tell_trackers(self._watching())
