"""The event log: numbers events, commits them in groups with the state that goes with them, and then shows them."""

import asyncio
import logging
import secrets
import shutil
import sqlite3
import time
from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from facevote.errors import FacevoteError
from facevote.events import Event
from facevote.metrics import Meter
from facevote_services.hub.history import History, Record, Selection
from facevote_services.hub.log_file import LogFile, Rows
from facevote_services.hub.metrics import PICTURES_DROPPED
from facevote_services.hub.pictures import Pictures
from facevote_services.hub.waking import Signal

PAGE = 500
"""The most events that a subscriber is sent at once."""
_TAIL_S = 2.0
_SHORTEST_TAIL, _LONGEST_TAIL = 100, 2000
"""The events of the last `_TAIL_S` are served from memory, within these counts."""
_MAX_WAITING = 20_000
"""With this many changes unwritten, trackers keep theirs until the disk has caught up."""
_COMMIT_GAP_S = 0.02
"""Under load, events gather for this long and share one fsync. A lone event does not wait."""
_RETRY_S = 0.5
_STALLED_AFTER_S = 10.0

Result = TypeVar("Result")
_encode = msgspec.json.Encoder().encode
logger = logging.getLogger(__name__)


@dataclass(slots=True)
class Batch:
    """What one commit stores. `pictures` maps a track to its camera and JPEG."""

    events: list[Event] = field(default_factory=list)
    pictures: dict[int, tuple[str, bytes]] = field(default_factory=dict)
    state: dict[str, Any] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.events) + len(self.pictures) + len(self.state)


@dataclass(frozen=True, slots=True)
class Page:
    """The wanted events up to `through`. `removed` counts the numbers on the way whose events are gone.

    `replaced` says that the reader's place belonged to another log, so the page is from the start of this one.
    """

    records: list[Record]
    through: int
    removed: int = 0
    replaced: bool = False

    def __bool__(self) -> bool:
        return bool(self.records or self.removed or self.replaced)


class EventLog:
    def __init__(self, folder: Path, pictures: Pictures, meter: Meter) -> None:
        self.pictures = pictures
        self.committed = Signal()
        """Notified after every attempt to commit."""
        self.listeners: list[Callable[[Batch], None]] = []
        """Each is told of every batch once it is durable."""
        self.failure: str | None = None
        """Why the last commit failed. It is tried again until it succeeds."""
        self._meter = meter
        self._batch = Batch()
        self._writing_since_s: float | None = None
        self._commits = 0
        self._work = asyncio.Event()
        self._tail: list[Record] = []
        self._trimmed_s, self._since_trim = 0.0, 0
        self._writer = ThreadPoolExecutor(1, "log")
        self._path = folder / "events.db"
        try:
            self._open()
        except sqlite3.Error as error:
            raise FacevoteError(f"cannot open {self._path}: {self._explain(error)}") from None
        self._last_seq = self.head
        """The newest number given out, which is ahead of `head` until the next commit."""

    def _open(self) -> None:
        try:
            self.file = LogFile(self._path)
        except sqlite3.OperationalError:
            self.pictures.make_room()
            self.file = LogFile(self._path)
        self._stored: dict[str, bytes] = dict(self.file.db.execute("SELECT key, json FROM state"))
        if "log/id" not in self._stored:
            # Left over from a log that was deleted, they would pass for pictures of this one's tracks.
            self.pictures.remove_all()
            self._stored["log/id"] = _encode(secrets.token_hex(8))
            self.file.commit(Rows(state=[("log/id", self._stored["log/id"])]))
        own = self.restore("log", Any)
        self.id: str = own["id"]
        self.head: int = own.get("head", 0)
        self.history = History(self._path)

    def restore(self, kind: str, shape: Any) -> dict[str, Any]:
        """Hand over, once, the state of one kind as the last run left it."""
        keys = [key for key in self._stored if key.startswith(f"{kind}/")]
        return {key.partition("/")[2]: msgspec.json.decode(self._stored.pop(key), type=shape) for key in keys}

    def put(self, kind: str, name: str, value: Any, urgent: bool = True) -> None:
        """Store a value, as it is when the next commit begins, or delete it with None."""
        self._batch.state[f"{kind}/{name}"] = value
        if urgent:
            self._work.set()

    def append(self, event: Event, **changes: Any) -> Event:
        self._last_seq += 1
        event = msgspec.structs.replace(event, seq=self._last_seq, **changes)
        self._batch.events.append(event)
        self.put("log", "head", self._last_seq)
        return event

    def add_picture(self, track: int, camera: str, jpeg: bytes) -> None:
        self._batch.pictures[track] = camera, jpeg
        self._work.set()

    @property
    def backed_up(self) -> bool:
        return len(self._batch) >= _MAX_WAITING

    @property
    def problem(self) -> str | None:
        if self._writing_since_s and not self.failure and time.monotonic() - self._writing_since_s > _STALLED_AFTER_S:
            return f"a write to the event log has taken over {_STALLED_AFTER_S:.0f} s; check the disk"
        return self.failure

    def commit_soon(self) -> None:
        if self._batch:
            self._work.set()

    async def flush(self) -> bool:
        """Wait until everything so far is durable. False means that it cannot be written now."""
        goal = self._commits + bool(self._batch) + (self._writing_since_s is not None)
        self.commit_soon()
        while self._commits < goal and not self.failure:
            await self.committed.wait()
        return not self.failure

    async def in_writer(self, job: Callable[..., Result], *arguments: Any) -> Result:
        return await asyncio.get_running_loop().run_in_executor(self._writer, job, *arguments)

    def read(self, since: int, cameras: Collection[str] | None = None, log: str | None = None) -> Page:
        """The next page for a reader that has had everything up to `since` of the named log."""
        replaced = since > self.head or log not in (None, self.id)
        if replaced:
            since = 0
        if since == self.head:
            records = []
        elif self._tail and since + 1 >= self._tail[0].seq:
            start = since + 1 - self._tail[0].seq
            records = self._tail[start : start + PAGE]
        else:
            records = self.history.select(Selection(since, self.head + 1), PAGE)
        through = records[-1].seq if len(records) == PAGE else self.head
        removed = through - since - len(records)
        return Page(
            [record for record in records if not cameras or record.camera in cameras], through, removed, replaced
        )

    def forget_tail(self) -> None:
        """Call after events are removed from the file."""
        self._tail.clear()

    async def keep_writing(self) -> None:
        while True:
            await self._work.wait()
            self._work.clear()
            batch, self._batch = self._batch, Batch()
            rows = _rows(batch)
            self._writing_since_s = time.monotonic()
            await self._commit(rows, batch)
            self._writing_since_s = None
            self._commits += 1
            self._extend_tail([Record(row[0], row[2], row[-1]) for row in rows.events])
            self.head += len(rows.events)
            for listener in self.listeners:
                listener(batch)
            self.committed.notify()
            await asyncio.sleep(_COMMIT_GAP_S)

    def _extend_tail(self, records: list[Record]) -> None:
        """A tail of a fixed length would take a quiet service hours to fill, which looks like a leak."""
        now_s = time.monotonic()
        if now_s - self._trimmed_s > _TAIL_S or self._since_trim >= _LONGEST_TAIL:
            del self._tail[: -min(max(self._since_trim, _SHORTEST_TAIL), _LONGEST_TAIL)]
            self._trimmed_s, self._since_trim = now_s, 0
        self._tail += records
        self._since_trim += len(records)

    async def _commit(self, rows: Rows, batch: Batch) -> None:
        while True:
            try:
                await self.in_writer(self._write, rows, batch)
                break
            except sqlite3.Error as error:
                failure = f"the event log cannot be written, so analysis is paused: {self._explain(error)}"
            if failure != self.failure:
                logger.error("%s", failure)
            self.failure = failure
            self.committed.notify()
            await asyncio.sleep(_RETRY_S)
        if self.failure:
            logger.warning("the event log can be written again")
        self.failure = None

    def _write(self, rows: Rows, batch: Batch) -> None:
        try:
            self.file.commit(rows)
        except sqlite3.OperationalError:
            self._meter.count(PICTURES_DROPPED, by=len(self.pictures.make_room()))
            self.file.empty_journal()
            self.file.commit(rows)
        # After the commit, so that no file exists which the log, and so retention, does not know of.
        for track, (_, jpeg) in batch.pictures.items():
            if not self.pictures.write(track, jpeg):
                self._meter.count(PICTURES_DROPPED)

    def _explain(self, error: sqlite3.Error) -> str:
        if shutil.disk_usage(self._path.parent).free < 2**16 or error.sqlite_errorcode == sqlite3.SQLITE_FULL:
            return "the data folder's disk is full; free some space"
        if isinstance(error, sqlite3.OperationalError):
            return f"{error}; check the data folder and its disk"
        return f"{error}; restore the file from a backup, or move it away to start a new log"

    def close(self) -> None:
        self._writer.shutdown(cancel_futures=True)
        self.history.close()
        self.file.db.close()


def _rows(batch: Batch) -> Rows:
    now_s = time.time()
    return Rows(
        [(e.seq, e.time.timestamp(), e.camera, e.type, e.zone, e.track, _encode(e)) for e in batch.events],
        [(track, camera, now_s, len(jpeg)) for track, (camera, jpeg) in batch.pictures.items()],
        [(key, None if value is None else _encode(value)) for key, value in batch.state.items()],
    )
