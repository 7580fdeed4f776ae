"""One supervised worker, through all of the processes that have been it."""

import logging
import signal
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import msgspec
import psutil

from facevote.wire.hub_messages import Role, WorkerStatus
from facevote_services.lifeline import STUCK_AFTER_S, Fatal, Progress
from facevote_services.supervisor.forking import fork

_START_WITHIN_S = 30.0
_MOST_BACKOFF_S = 10.0
_STEADY_S = 1.0
"""A worker that dies sooner than this after its start is started again with a growing delay."""
_DOUBTED_FOR_S = 1.0
"""For this long before a silent worker is replaced, it is reported as unhealthy."""
_MEMORY_EVERY_S = 15.0
_log = logging.getLogger(__name__)
_decode = msgspec.msgpack.Decoder(Progress | Fatal).decode


class Usage:
    """The CPU time and memory of a process."""

    def __init__(self) -> None:
        self.cpu_s, self.memory_bytes = 0.0, 0
        self._earlier_cpu_s = self._memory_at_s = 0.0

    def restart(self) -> None:
        self._earlier_cpu_s, self._memory_at_s = self.cpu_s, 0.0

    def measure(self, process: psutil.Process, now_s: float) -> None:
        with suppress(psutil.Error):
            self.cpu_s = self._earlier_cpu_s + sum(process.cpu_times()[:2])
            # Workers share most of their pages, so the proportional size is the fair one. It is slow to read.
            if now_s >= self._memory_at_s:
                memory = process.memory_full_info()
                self.memory_bytes, self._memory_at_s = getattr(memory, "pss", memory.rss), now_s + _MEMORY_EVERY_S


class Worker:
    def __init__(self, role: Role, name: str, module: str, arguments: tuple[Any, ...]) -> None:
        """Its process calls `serve(*arguments, lifeline)` of the module."""
        self.role, self.name, self._module, self.arguments = role, name, module, arguments
        self.pipe: Connection | None = None
        """Open for as long as the process lives."""
        self.ready = self.was_ready = False
        self.start_at_s = 0.0
        self.deadline_s = 0.0
        self._process: psutil.Process | None = None
        self._started_s = self._backoff_s = 0.0
        self._usage = Usage()

    def __str__(self) -> str:
        return f"capture {self.name}" if self.role == "capture" else self.name

    def start(self, now_s: float, claim: Path) -> None:
        """The process holds a shared lock on the file `claim`."""
        try:
            pid, self.pipe = fork(f"facevote: {self}", self._module, self.arguments, claim)
        except (OSError, EOFError) as error:
            _log.warning("cannot start %s, and will try again: %s", self, error)
            self._back_off(now_s, steady=False)
            return
        with suppress(psutil.Error):
            self._process = psutil.Process(pid)
        self._started_s, self.deadline_s = now_s, now_s + _START_WITHIN_S
        self._usage.restart()

    def read(self, now_s: float) -> Progress | Fatal | None:
        """Take the message that waits. None means that the process has ended."""
        assert self.pipe is not None
        try:
            message: Progress | Fatal = _decode(self.pipe.recv_bytes())
        except (EOFError, OSError):
            self.signal(signal.SIGKILL)
            self._back_off(now_s, steady=self.ready and now_s - self._started_s > _STEADY_S)
            self.pipe.close()
            self.pipe, self._process, self.ready = None, None, False
            return None
        if isinstance(message, Progress):
            self.ready = self.was_ready = True
            self.deadline_s = now_s + STUCK_AFTER_S
        return message

    def send(self, settings: bytes) -> None:
        if self.pipe is not None:
            try:
                self.pipe.send_bytes(settings)
            except OSError:
                # Its successor starts with them.
                self.signal(signal.SIGKILL)

    def signal(self, number: signal.Signals) -> None:
        if self._process is not None:
            with suppress(psutil.Error):
                self._process.send_signal(number)

    def status(self, now_s: float) -> WorkerStatus:
        if self._process is not None and self.ready:
            self._usage.measure(self._process, now_s)
        pid = self._process.pid if self._process else 0
        usage = self._usage
        return WorkerStatus(self.role, self.name, pid, self.healthy(now_s), usage.cpu_s, usage.memory_bytes)

    def healthy(self, now_s: float) -> bool:
        return self.ready and now_s < self.deadline_s - _DOUBTED_FOR_S

    def _back_off(self, now_s: float, steady: bool) -> None:
        self._backoff_s = 0 if steady else min(2 * self._backoff_s + 0.1, _MOST_BACKOFF_S)
        self.start_at_s = now_s + self._backoff_s
