"""One destination's place in the event log, its failures and its metrics."""

import logging
import random

from facevote.errors import FacevoteError
from facevote.events import Event
from facevote.metrics import Meter, Metric
from facevote_services.delivery import metrics
from facevote_services.delivery.feed import Feed

BATCH = 100
FIRST_PAUSE_S = 0.25

log = logging.getLogger(__name__)


class DeliveryError(FacevoteError):
    """An attempt failed and will be made again, no sooner than `wait_s`. Its text holds no URL and no secret."""

    def __init__(self, cause: str, wait_s: float = 0) -> None:
        super().__init__(cause)
        self.wait_s = wait_s


class Outbox:
    """The log is the queue, so a destination that is down costs no memory."""

    def __init__(self, name: str, feed: Feed, meter: Meter, longest_pause_s: float) -> None:
        self.name = name
        self.feed = feed
        self.cursor = self._saved = feed.cursor(name)
        self.trouble: str | None = None
        self._meter = meter
        self._longest_pause_s = longest_pause_s
        self._pause_s = FIRST_PAUSE_S
        self._waiting_at: int | None = None
        # A destination that is down from its first start must keep its place too.
        feed.save_cursor(name, self.cursor)
        for metric in metrics.METRICS:
            if metric.kind == "counter":
                self.count(metric, by=0)

    @property
    def backlog(self) -> int:
        # If the newest events were erased, the cursor rests short of the head with nothing left to send.
        return self.feed.head - (self.cursor if self._waiting_at is None else self._waiting_at)

    async def next_events(self, limit: int = BATCH) -> list[Event]:
        self._waiting_at = self.feed.head
        try:
            return await self.feed.events_after(self.cursor, limit)
        finally:
            self._waiting_at = None

    def done_with(self, event: Event) -> None:
        if missed := event.seq - self.cursor - 1:
            self.count(metrics.MISSED, by=missed)
        self.cursor = event.seq

    def save(self) -> None:
        if self.cursor != self._saved:
            self.feed.save_cursor(self.name, self.cursor)
            self._saved = self.cursor

    def count(self, metric: Metric, by: int = 1) -> None:
        self._meter.count(metric, self.name, by=by)

    def report(self) -> None:
        self._meter.gauge(metrics.BACKLOG, self.name, level=self.backlog)
        self._meter.gauge(metrics.UP, self.name, level=int(self.trouble is None))

    def succeeded(self) -> None:
        if self.trouble is not None:
            log.info("%s: delivering again", self.name)
        self.trouble, self._pause_s = None, FIRST_PAUSE_S

    def failed(self, cause: str) -> float:
        """Record a failure, and return the pause before the next attempt."""
        if cause != self.trouble:
            log.warning("%s: %s; events are kept, and it will be tried again", self.name, cause)
        self.trouble = cause
        self.count(metrics.RETRIED)
        pause_s, self._pause_s = self._pause_s, min(2 * self._pause_s, self._longest_pause_s)
        return pause_s * random.uniform(0.75, 1)
