"""The stored events and pictures: pages, exports and erasure."""

import asyncio
import csv
import io
import math
import sqlite3
import time
import unicodedata
from collections.abc import AsyncIterator
from dataclasses import replace
from datetime import UTC, datetime
from typing import Annotated, Any, Literal

import msgspec
from fastapi import APIRouter, Depends, HTTPException, Path, Query, Response
from fastapi.responses import StreamingResponse
from pydantic import AfterValidator

from facevote.events import Event, EventType
from facevote.wire.public import MAX_SEQ
from facevote_services.hub.api.replies import TheHub, bytes_of, described, json_of, reply
from facevote_services.hub.history import Record, Selection

MAX_PAGE = 1000
_PICTURE_WITHIN_S = 2.0
_COLUMNS = "seq type time camera track zone count reason duration_s stationary x y w h score width height picture"

Seq = Annotated[int, Query(ge=0, le=MAX_SEQ)]
Name = Annotated[str, AfterValidator(lambda name: unicodedata.normalize("NFC", name))]
"""Names are stored composed, however they were typed."""
Names = Annotated[list[Name] | None, Query(max_length=100)]

router = APIRouter(tags=["events"])


class EventPage(msgspec.Struct):
    """`more` says that the limit cut the page short. The log holds events from `oldest` to `head`."""

    events: list[Event]
    more: bool
    log: str
    head: int
    oldest: int | None


class Erased(msgspec.Struct):
    """How many were removed."""

    events: int
    pictures: int


async def _selection(
    hub: TheHub,
    since: Seq = 0,
    before: Seq = MAX_SEQ,
    camera: Names = None,
    types: Annotated[list[EventType] | None, Query(alias="type")] = None,
    zone: Name | None = None,
    track: Annotated[int | None, Query(ge=0, le=MAX_SEQ)] = None,
    start: Annotated[datetime | None, Query(alias="from")] = None,
    until: datetime | None = None,
    order: Literal["asc", "desc"] = "asc",
) -> Selection:
    from_s, until_s = _seconds(start) if start else -math.inf, _seconds(until) if until else math.inf
    cameras, kinds = frozenset(camera or ()), frozenset(types or ())
    return Selection(
        since, min(before, hub.log.head + 1), cameras, kinds, zone, track, from_s, until_s, order == "desc"
    )


def _seconds(moment: datetime) -> float:
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


Wanted = Annotated[Selection, Depends(_selection)]


@router.get("/api/events", **described(json_of(EventPage)))
async def list_events(hub: TheHub, wanted: Wanted, limit: Annotated[int, Query(ge=1, le=MAX_PAGE)] = 100) -> Response:
    """A page of history. `since` and `before` are exclusive bounds on `seq`. A time without an offset is UTC."""
    records = hub.log.history.select(wanted, limit + 1)
    events: list[Any] = [msgspec.Raw(record.json) for record in records[:limit]]
    return reply(EventPage(events, len(records) > limit, hub.log.id, hub.log.head, hub.log.history.oldest()))


@router.get("/api/events/export", **described(bytes_of("application/jsonl", "text/csv")))
async def export_events(hub: TheHub, wanted: Wanted, format: Literal["jsonl", "csv"] = "jsonl") -> Response:
    """All the history that the filters select, as JSON Lines or CSV."""

    async def chunks(rest: Selection) -> AsyncIterator[bytes]:
        if format == "csv":
            # Without the byte-order mark, Excel misreads names outside ASCII.
            yield f"{_COLUMNS.replace(' ', ',')}\r\n".encode("utf-8-sig")
        while records := hub.log.history.select(rest, MAX_PAGE):
            yield _csv(records) if format == "csv" else b"".join(record.json + b"\n" for record in records)
            rest = replace(rest, before=records[-1].seq) if rest.newest_first else replace(rest, since=records[-1].seq)
            await asyncio.sleep(0)

    return StreamingResponse(
        chunks(wanted),
        headers={"Content-Disposition": f'attachment; filename="events.{format}"'},
        media_type="text/csv" if format == "csv" else "application/jsonl",
    )


def _csv(records: list[Record]) -> bytes:
    text = io.StringIO()
    writer = csv.DictWriter(text, _COLUMNS.split(), extrasaction="ignore")
    for record in records:
        row = msgspec.json.decode(record.json)
        if face := row.get("face"):
            row.update(zip("xywh", face["box"], strict=True), score=face["score"])
        for key in ("camera", "zone", "reason"):
            # A spreadsheet would run a cell that starts like a formula.
            if row.get(key, "").startswith(("=", "+", "-", "@", "\t", "\r")):
                row[key] = f"'{row[key]}"
        writer.writerow(row)
    return text.getvalue().encode()


@router.delete("/api/events", **described(json_of(Erased)))
async def erase_history(hub: TheHub, camera: Name) -> Response:
    """Erase every stored event and picture of one camera, which need not exist any more."""
    hub.live.forget(camera)
    try:
        return reply(Erased(*await hub.retention.erase(camera)))
    except (sqlite3.Error, OSError) as error:
        raise HTTPException(507, f"the history is not fully erased: {error}; try again") from None


@router.get("/api/pictures/{track}.jpg", **described(bytes_of("image/jpeg")))
async def get_picture(hub: TheHub, track: Annotated[int, Path(ge=0, le=MAX_SEQ)]) -> Response:
    """A track's best picture so far. For a face that has only just appeared, it waits up to 2 s."""
    deadline_s = time.monotonic() + _PICTURE_WITHIN_S
    while (jpeg := hub.log.pictures.read(track)) is None:
        if track not in hub.ledger.open_ids or time.monotonic() > deadline_s:
            raise HTTPException(404, "no picture of this track is stored")
        await hub.log.committed.wait(deadline_s - time.monotonic())
    return Response(jpeg, media_type="image/jpeg")
