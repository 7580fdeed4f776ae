"""Reading stored events. Every query walks an index in order, so it is quick enough to run on the event loop."""

import math
import sqlite3
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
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
    from_s: float = -math.inf
    until_s: float = math.inf
    newest_first: bool = False


class History:
    def __init__(self, path: Path) -> None:
        self._db = sqlite3.connect(path, isolation_level=None)
        self._db.execute("PRAGMA query_only = ON")

    def select(self, wanted: Selection, limit: int) -> list[Record]:
        query, parameters = _query(wanted)
        records: list[Record] = []
        for since, before in self._stretches(wanted):
            bounds = max(since, wanted.since), min(before, wanted.before)
            records += [Record(*row) for row in self._db.execute(query, (*parameters, *bounds, limit - len(records)))]
            if len(records) == limit:
                break
        return records

    def _stretches(self, wanted: Selection) -> list[tuple[int, int]]:
        """Exclusive bounds on `seq`, in the wanted order, outside which no event is of the wanted period."""
        if wanted.from_s == -math.inf and wanted.until_s == math.inf:
            return [(0, MAX_SEQ)]
        runs = self._db.execute(
            "SELECT min(span), max(span) FROM (SELECT span, span - row_number() OVER (ORDER BY span) AS run FROM spans"
            " WHERE latest_s >= ? AND earliest_s < ?) GROUP BY run",
            (wanted.from_s, wanted.until_s),
        )
        return sorted(((first * SPAN - 1, (last + 1) * SPAN) for first, last in runs), reverse=wanted.newest_first)

    def oldest(self) -> int | None:
        return self._db.execute("SELECT min(seq) FROM events").fetchone()[0]

    def newest_pictures(self) -> dict[str, int]:
        return dict(self._db.execute("SELECT camera, max(track) FROM pictures GROUP BY camera"))

    def close(self) -> None:
        self._db.close()


def _query(wanted: Selection) -> tuple[str, list[Any]]:
    """A query and its parameters, to which the bounds on `seq` and the limit are still to be added."""
    zoned = wanted.zone is not None
    # Every index but the track's ends in the type, so all types are named when none is asked for.
    types = [kind for kind in wanted.types or _TYPES if kind.startswith("zone.") or not zoned]
    among: dict[str, Collection[Any] | None] = {
        "type": types,
        "camera": wanted.cameras or None,
        "zone": [wanted.zone] if zoned else None,
        "track": None if wanted.track is None else [wanted.track],
    }
    if wanted.track is not None:
        index = "INDEXED BY by_track"
    elif wanted.cameras:
        index = "INDEXED BY by_camera_zone" if zoned else "INDEXED BY by_camera"
    elif zoned or wanted.types:
        index = "INDEXED BY by_zone" if zoned else "INDEXED BY by_type"
    else:
        index = "NOT INDEXED"
    # The null matches nothing, and keeps an empty list from becoming a constant, with which no index can be used.
    lists = {column: [*values] or [None] for column, values in among.items() if values is not None}
    terms = "".join(f"{column} IN ({','.join('?' * len(values))}) AND " for column, values in lists.items())
    order = "ORDER BY seq DESC" if wanted.newest_first else "ORDER BY seq"
    return (
        f"SELECT seq, camera, json FROM events WHERE seq IN (SELECT seq FROM events {index}"
        f" WHERE {terms} time_s >= ? AND time_s < ? AND seq > ? AND seq < ? {order} LIMIT ?) {order}",
        [*chain.from_iterable(lists.values()), wanted.from_s, wanted.until_s],
    )
