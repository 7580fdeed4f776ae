"""A worker's tie to its supervisor: signs of progress and measurements go up, new settings come down."""

import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection

import msgspec

from facevote.metrics import Measurement, Meter
from facevote.wire.hub_messages import REPORT_EVERY_S

STUCK_AFTER_S = 3.0
"""The supervisor replaces a worker that has not reported for this long."""
ORPHAN_GRACE_S = 3.0
_LOOK_AGAIN_S = 0.1


class Progress(msgspec.Struct, frozen=True, tag=True):
    """The worker is ready and its main loop is moving. The hub's `note` is its URL."""

    measurements: list[Measurement]
    note: str | None


class Fatal(msgspec.Struct, frozen=True, tag=True):
    """The worker cannot start, and starting it again would not help."""

    cause: str


class Lifeline:
    """The worker's end. A thread of its own reports to the supervisor, but only while the main loop keeps beating."""

    def __init__(self, pipe: Connection) -> None:
        self.meter = Meter()
        self.stopping = threading.Event()
        """Set on SIGTERM, or when the supervisor is gone."""
        self.on_settings: Callable[[bytes], None] = lambda _: None
        """Called, on the lifeline's thread, with settings that the supervisor sends."""
        self.grace_s = ORPHAN_GRACE_S
        """How long the worker may take to finish once the supervisor is gone."""
        self._pipe, self._sending = pipe, threading.Lock()
        self._note: str | None = None
        self._stuck_at_s = 0.0

    def ready(self, note: str | None = None) -> None:
        """Say that start-up is over. From here on, the main loop must beat."""
        self._note = note
        self.beat()
        threading.Thread(target=self._keep_reporting, name="lifeline", daemon=True).start()

    def beat(self, within_s: float = 1.0) -> None:
        """Show progress, and promise the next beat within this time."""
        self._stuck_at_s = time.monotonic() + within_s

    def report(self) -> None:
        """Send what has been measured, without waiting for the next report."""
        self._send(Progress(self.meter.drain(), self._note))

    def fail(self, cause: str) -> None:
        self._send(Fatal(cause))

    def _send(self, message: Progress | Fatal) -> None:
        with self._sending, suppress(OSError):
            self._pipe.send_bytes(msgspec.msgpack.encode(message))

    def _keep_reporting(self) -> None:
        with suppress(EOFError, OSError):
            while True:
                if moving := (now_s := time.monotonic()) < self._stuck_at_s:
                    self.report()
                # All workers report at the same moments, so that the supervisor wakes once for many.
                rest_s = REPORT_EVERY_S - now_s % REPORT_EVERY_S
                if self._pipe.poll(rest_s if moving else _LOOK_AGAIN_S):
                    self.on_settings(self._pipe.recv_bytes())
        # The supervisor is gone. Stop cleanly if there is time, and leave no orphan if there is not.
        self.stopping.set()
        time.sleep(self.grace_s)
        os._exit(1)
