"""Reading stored events. Every query walks an index in order, so it is quick enough to run on the event loop."""

import sqlite3
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, get_args

import msgpack
import msgspec

from facevote.events import Event, EventType
from facevote.wire.public import MAX_SEQ
from facevote_services.hub.log_file import SPAN

_TYPES: tuple[str, ...] = get_args(EventType)
_decode_event = msgspec.json.Decoder(Event).decode


class Record:
    """A stored event. Each of its other forms is made once, however many subscribers want it."""

    def __init__(self, seq: int, camera: str, json: bytes) -> None:
        self.seq, self.camera, self.json = seq, camera, json

    @cached_property
    def packed(self) -> bytes:
        return msgpack.packb(msgspec.json.decode(self.json))

    def event(self) -> Event:
        return _decode_event(self.json)


@dataclass(frozen=True, slots=True)
class Selection:
    """Which events to read. `since` and `before` are exclusive; `from_s` is inclusive and `until_s` is not."""

    since: int = 0
    before: int = MAX_SEQ
    cameras: frozenset[str] = frozenset()
    types: frozenset[str] = frozenset()
    zone: str | None = None
    track: int | None = None
    from_s: float | None = None
    until_s: float | None = None
    newest_first: bool = False


class History:
    def __init__(self, path: Path) -> None:
        self._db = sqlite3.connect(path, isolation_level=None)
        self._db.execute("PRAGMA query_only = ON")

    def select(self, wanted: Selection, limit: int) -> list[Record]:
        since, before = wanted.since, wanted.before
        terms: dict[str, tuple[Any, ...]] = {}
        if wanted.from_s is not None or wanted.until_s is not None:
            period = (
                -1e18 if wanted.from_s is None else wanted.from_s,
                1e18 if wanted.until_s is None else wanted.until_s,
            )
            first, last = self._db.execute(
                "SELECT min(span), max(span) FROM spans WHERE latest_s >= ? AND earliest_s < ?", period
            ).fetchone()
            if first is None:
                return []
            since, before = max(since, first * SPAN - 1), min(before, (last + 1) * SPAN)
            terms["time_s >= ? AND time_s < ?"] = period
        terms["seq > ? AND seq < ?"] = since, before
        # Naming every type lets one index, of camera and type, serve a camera alone too.
        types = wanted.types or [kind for kind in _TYPES if wanted.zone is None or kind.startswith("zone.")]
        index = "NOT INDEXED"
        # Of the indexes that apply, the last is the most selective.
        for column, values, applies in (
            ("type", types, wanted.types),
            ("zone", [] if wanted.zone is None else [wanted.zone], wanted.zone is not None),
            ("camera", wanted.cameras, wanted.cameras),
            ("track", [] if wanted.track is None else [wanted.track], wanted.track is not None),
        ):
            if values:
                terms[f"{column} IN ({','.join('?' * len(values))})"] = tuple(values)
            if applies:
                index = f"INDEXED BY by_{column}"
        order = "ORDER BY seq DESC" if wanted.newest_first else "ORDER BY seq"
        rows = self._db.execute(
            "SELECT seq, camera, json FROM events WHERE seq IN"
            f" (SELECT seq FROM events {index} WHERE {' AND '.join(terms)} {order} LIMIT ?) {order}",
            [*(value for values in terms.values() for value in values), limit],
        )
        return [Record(*row) for row in rows]

    def oldest(self) -> int | None:
        return self._db.execute("SELECT min(seq) FROM events").fetchone()[0]

    def newest_pictures(self) -> dict[str, int]:
        return dict(self._db.execute("SELECT camera, max(track) FROM pictures GROUP BY camera"))

    def close(self) -> None:
        self._db.close()
