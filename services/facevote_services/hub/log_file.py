"""The SQLite file: its schema, and every write to it. After start-up, only the log's writer thread calls this."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any

from facevote.errors import FacevoteError

SCHEMA_VERSION = 1
SPAN = 1024
"""Times do not rise with `seq`, so each run of this many events notes its earliest and latest."""
_ROWS_A_STATEMENT = 200

_SCHEMA = f"""
BEGIN;
CREATE TABLE events (
    seq INTEGER PRIMARY KEY, time_s REAL NOT NULL, camera TEXT NOT NULL, type TEXT NOT NULL, zone TEXT, track INTEGER,
    json BLOB NOT NULL
);
CREATE INDEX by_camera ON events (camera, type);
CREATE INDEX by_type ON events (type);
CREATE INDEX by_zone ON events (zone, type) WHERE zone IS NOT NULL;
CREATE INDEX by_camera_zone ON events (camera, zone, type) WHERE zone IS NOT NULL;
CREATE INDEX by_track ON events (track) WHERE track IS NOT NULL;
CREATE TABLE spans (span INTEGER PRIMARY KEY, earliest_s REAL NOT NULL, latest_s REAL NOT NULL);
CREATE TABLE pictures (track INTEGER PRIMARY KEY, camera TEXT NOT NULL, time_s REAL NOT NULL, bytes INTEGER NOT NULL);
CREATE TABLE state (key TEXT PRIMARY KEY, json BLOB) WITHOUT ROWID;
PRAGMA user_version = {SCHEMA_VERSION};
COMMIT;
"""


@dataclass(slots=True)
class Rows:
    """One transaction, in the order of each table's columns. A state of None is deleted."""

    events: list[tuple[int, float, str, str, str | None, int | None, bytes]] = field(default_factory=list)
    pictures: list[tuple[int, str, float, int]] = field(default_factory=list)
    state: list[tuple[str, bytes | None]] = field(default_factory=list)


class LogFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.db = sqlite3.connect(path, isolation_level=None, check_same_thread=False, cached_statements=32, timeout=1)
        try:
            self._prepare()
        except BaseException:
            self.db.close()
            raise

    def _prepare(self) -> None:
        version = self.value("PRAGMA user_version")
        if version > SCHEMA_VERSION:
            raise FacevoteError(
                f"{self.path} was written by a newer facevote (schema {version}, and this one reads {SCHEMA_VERSION});"
                " upgrade, or pass another --data-dir"
            )
        if not version:
            self.db.execute("PRAGMA auto_vacuum = INCREMENTAL")
        # FULL makes a commit survive a power cut, and secure_delete makes an erased event or password really go.
        self.db.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA secure_delete = ON;"
            f"PRAGMA journal_size_limit = {8 * 2**20}"
        )
        if not version:
            self.db.executescript(_SCHEMA)

    def value(self, query: str, *parameters: Any) -> Any:
        return self.db.execute(query, parameters).fetchone()[0]

    def commit(self, rows: Rows) -> None:
        with self._transaction():
            self._insert("events", rows.events)
            if rows.events:
                self.db.execute(
                    f"INSERT INTO spans SELECT seq / {SPAN}, min(time_s), max(time_s) FROM events WHERE seq >= ?"
                    " GROUP BY 1 ON CONFLICT (span) DO UPDATE SET earliest_s = min(earliest_s, excluded.earliest_s),"
                    " latest_s = max(latest_s, excluded.latest_s)",
                    (rows.events[0][0],),
                )
            self._insert("pictures", rows.pictures)
            self._insert("state", rows.state)
            if any(json is None for _, json in rows.state):
                self.db.execute("DELETE FROM state WHERE json IS NULL")

    def remove_events(self, span: int, condition: str, *parameters: Any) -> int:
        """Delete those events of one span that meet a condition, and return how many."""
        within = f"seq BETWEEN {span * SPAN} AND {(span + 1) * SPAN - 1}"
        with self._transaction():
            count = self.db.execute(f"DELETE FROM events WHERE {within} AND {condition}", parameters).rowcount
            if count:
                self.db.execute("DELETE FROM spans WHERE span = ?", (span,))
                self.db.execute(
                    f"INSERT INTO spans SELECT ?, min(time_s), max(time_s) FROM events WHERE {within} GROUP BY 1",
                    (span,),
                )
        if count:
            self.db.executescript("PRAGMA incremental_vacuum")
        return count

    def used_bytes(self) -> int:
        return (self.value("PRAGMA page_count") - self.value("PRAGMA freelist_count")) * self.value("PRAGMA page_size")

    def empty_cache(self) -> None:
        """Left alone, SQLite's 2 MB cache fills over hours with pages that are never read again."""
        self.db.execute("PRAGMA shrink_memory")

    def empty_journal(self) -> None:
        self.db.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        self.db.execute("BEGIN IMMEDIATE")
        with self.db:
            yield

    def _insert(self, table: str, rows: Sequence[tuple[Any, ...]]) -> None:
        # Not executemany, which hands the GIL to the event loop after every row and then waits to get it back.
        for start in range(0, len(rows), _ROWS_A_STATEMENT):
            some = rows[start : start + _ROWS_A_STATEMENT]
            marks = ",".join([f"({','.join('?' * len(some[0]))})"] * len(some))
            self.db.execute(f"INSERT OR REPLACE INTO {table} VALUES {marks}", list(chain.from_iterable(some)))
