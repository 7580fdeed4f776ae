"""A tracker's link to the hub. It keeps each event until the hub has stored it."""

import itertools
import math
import secrets
from collections import deque
from collections.abc import Callable

from facevote.metrics import EVENT_LATENCY, PICTURES_UNSENT, Meter
from facevote.wire.hub_messages import (
    REPORT_EVERY_S,
    SILENT_FOR_S,
    Ack,
    BestPicture,
    CameraStatus,
    Observed,
    ToTracker,
    TrackerReport,
    Watching,
)
from facevote.wire.sockets import Channel, Endpoint

MAX_EVENTS = 100_000
"""With this many unacknowledged, analysis pauses. No event is ever dropped."""
_MAX_PICTURE_BYTES = 32 * 2**20
"""With this much unacknowledged, further pictures are given up."""
_HOLD_S = 5.0
"""A track's first picture goes at once. Later ones wait this long, or until it ends, and only the newest goes."""
_BATCH, _IN_FLIGHT = 128, 1024
_RETRY_S = 0.05


class Outbox:
    def __init__(self, hub: Endpoint, node: str, producer: str, meter: Meter) -> None:
        self.channel: Channel[ToTracker] = Channel("dealer", ToTracker, meter, bound=256)
        self.channel.connect(hub)
        self.epoch = secrets.token_hex(8)
        self.watching = Watching()
        self._node, self._producer, self._meter = node, producer, meter
        self._items: deque[tuple[Observed | BestPicture, float]] = deque()
        self._stored = self._sent = self._stored_at_last_report = 0
        self._picture_bytes = 0
        self._unpictured: set[tuple[str, int | None]] = set()
        self._held: dict[tuple[str, int | None], tuple[BestPicture, float]] = {}
        self._hub_paused = False
        self._report_at_s = self._watching_until_s = -math.inf

    def __len__(self) -> int:
        return len(self._items)

    @property
    def blocked(self) -> str | None:
        """Why analysis must wait, if it must."""
        if self._hub_paused:
            return "log_full"
        return "backlog_full" if len(self._items) >= MAX_EVENTS else None

    @property
    def report_at_s(self) -> float:
        return self._report_at_s

    def add(self, item: Observed | BestPicture, read_at_s: float) -> None:
        if isinstance(item, BestPicture):
            track: tuple[str, int | None] = item.camera, item.track
            if track not in self._unpictured:
                _, since_s = self._held.get(track, (item, read_at_s))
                self._held[track] = item, since_s
                return
            self._unpictured.remove(track)
        elif item.event.type == "face.appeared":
            self._unpictured.add((item.event.camera, item.event.track))
        elif item.event.type == "face.left":
            self._unpictured.discard(track := (item.event.camera, item.event.track))
            if track in self._held:
                self._queue(*self._held.pop(track))
        self._queue(item, read_at_s)

    def _queue(self, item: Observed | BestPicture, read_at_s: float) -> None:
        if isinstance(item, BestPicture):
            if self._picture_bytes > _MAX_PICTURE_BYTES:
                self._meter.count(PICTURES_UNSENT)
                return
            self._picture_bytes += len(item.jpeg)
        self._items.append((item, read_at_s))

    def listen(self, now_s: float) -> bool:
        """Take in what the hub has sent. True means that it has closed all of this tracker's tracks."""
        revived = False
        for _, message in self.channel.receive():
            if isinstance(message, Watching):
                self.watching, self._watching_until_s = message, now_s + SILENT_FOR_S
            elif message.epoch == self.epoch:
                self._acknowledge(message, now_s)
                revived |= message.revived
        return revived

    def flush(self, now_s: float, cameras: Callable[[], list[CameraStatus]]) -> None:
        """Send what is new and, when a heartbeat is due, what the hub has failed to acknowledge since the last."""
        if now_s >= self._report_at_s:
            for track in [track for track, (_, since_s) in self._held.items() if now_s - since_s > _HOLD_S]:
                self._queue(*self._held.pop(track))
            if self._stored == self._stored_at_last_report:
                self._sent = self._stored
            self._stored_at_last_report = self._stored
            if now_s > self._watching_until_s:
                self.watching = Watching()
            self._report_at_s = now_s + (REPORT_EVERY_S if self._send(cameras()) else _RETRY_S)
        self.send_new()

    def send_new(self) -> None:
        while self._sent - self._stored < min(len(self._items), _IN_FLIGHT) and self._send(None):
            pass

    def report_soon(self) -> None:
        self._report_at_s = -math.inf

    def _send(self, cameras: list[CameraStatus] | None) -> bool:
        skipped = self._sent - self._stored
        items = [item for item, _ in itertools.islice(self._items, skipped, skipped + _BATCH)]
        sent = self.channel.send(TrackerReport(self._producer, self.epoch, self._node, self._sent + 1, items, cameras))
        self._sent += len(items) * sent
        return sent

    def _acknowledge(self, ack: Ack, now_s: float) -> None:
        self._hub_paused = ack.paused
        while self._items and self._stored < ack.stored:
            item, read_at_s = self._items.popleft()
            self._stored += 1
            if isinstance(item, BestPicture):
                self._picture_bytes -= len(item.jpeg)
            else:
                self._meter.observe(EVENT_LATENCY, seconds=now_s - read_at_s)
        self._sent = max(self._sent, self._stored)
