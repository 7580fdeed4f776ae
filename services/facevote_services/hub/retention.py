"""Removing what is too old, too much or asked to be erased, in steps small enough for commits to go in between."""

import asyncio
import logging
import sqlite3
import time
from collections.abc import Callable
from typing import Any

from facevote.config.hub import StorageConfig
from facevote.metrics import Meter
from facevote_services.hub.event_log import EventLog
from facevote_services.hub.log_file import SPAN
from facevote_services.hub.metrics import EVENTS_REMOVED, PICTURE_BYTES, PICTURES_DROPPED

_FIRST_AFTER_S = 1.0
_EVERY_S = 30.0
_DAY_S = 86400
_PICTURES_A_STEP = 200

logger = logging.getLogger(__name__)


class Retention:
    def __init__(self, storage: StorageConfig, log: EventLog, meter: Meter, delivered: Callable[[], int]) -> None:
        """`delivered` gives the `seq` up to which every destination has had its events."""
        self.on_pictures_removed: Callable[[set[int]], None] = lambda _: None
        self._storage, self._log, self._meter, self._delivered = storage, log, meter, delivered

    async def keep_pruning(self) -> None:
        await asyncio.sleep(_FIRST_AFTER_S)
        while True:
            try:
                await self._prune_pictures()
                await self._prune_events()
                await self._log.in_writer(self._log.file.empty_cache)
            except (sqlite3.Error, OSError) as error:
                if not self._log.failure:
                    logger.error("cannot remove old events and pictures: %s", error)
            await asyncio.sleep(_EVERY_S)

    async def erase(self, camera: str) -> tuple[int, int]:
        """Remove a camera's events and pictures, and return how many of each there were."""
        await self._log.flush()
        head, events = self._log.head, 0
        pictures = await self._remove_pictures("camera = ?", camera)
        for (span,) in await self._query(f"SELECT DISTINCT seq / {SPAN} FROM events WHERE camera = ?", camera):
            events += await self._remove_events("erased", span, "+camera = ? AND seq <= ?", camera, head)
        await self._log.in_writer(self._log.file.empty_journal)
        return events, pictures

    async def _prune_events(self) -> None:
        cutoff_s, delivered = time.time() - self._storage.events_days * _DAY_S, self._delivered()
        old = await self._query(
            "SELECT span FROM spans WHERE earliest_s < ? AND span <= ?", cutoff_s, delivered // SPAN
        )
        for (span,) in old:
            await self._remove_events("age", span, "time_s < ? AND seq <= ?", cutoff_s, delivered)
        while await self._log.in_writer(self._log.file.used_bytes) > self._storage.events_max_mb * 1e6:
            oldest = self._log.history.oldest()
            # The newest span stays: if other tables fill the allowance, emptying the log would not help.
            if oldest is None or oldest // SPAN >= self._log.head // SPAN:
                break
            await self._remove_events("size", oldest // SPAN, "1")

    async def _prune_pictures(self) -> None:
        if given_up := await self._log.in_writer(self._log.pictures.make_room):
            self._meter.count(PICTURES_DROPPED, by=len(given_up))
            await self._remove_pictures("track <= ?", given_up[-1])
        await self._remove_pictures("time_s <= ?", time.time() - self._storage.pictures_days * _DAY_S)
        total = "SELECT total(bytes) FROM pictures"
        if (excess := (await self._query(total))[0][0] - self._storage.pictures_max_mb * 1e6) > 0:
            [(last,)] = await self._query(
                "SELECT track FROM (SELECT track, sum(bytes) OVER (ORDER BY track) AS freed FROM pictures)"
                " WHERE freed >= ? LIMIT 1",
                excess,
            ) or [(0,)]
            await self._remove_pictures("track <= ?", last)
        self._meter.gauge(PICTURE_BYTES, level=(await self._query(total))[0][0])

    async def _remove_events(self, cause: str, span: int, condition: str, *parameters: Any) -> int:
        count = await self._log.in_writer(self._log.file.remove_events, span, condition, *parameters)
        self._log.forget_tail()
        self._meter.count(EVENTS_REMOVED, cause, by=count)
        return count

    async def _remove_pictures(self, condition: str, *parameters: Any) -> int:
        count = 0
        while tracks := await self._log.in_writer(self._remove_some_pictures, condition, parameters):
            self.on_pictures_removed(tracks)
            count += len(tracks)
        return count

    def _remove_some_pictures(self, condition: str, parameters: tuple[Any, ...]) -> set[int]:
        some = f"SELECT track FROM pictures WHERE {condition} ORDER BY track LIMIT {_PICTURES_A_STEP}"
        tracks = {track for (track,) in self._log.file.db.execute(some, parameters)}
        if tracks:
            self._log.pictures.remove(tracks)
            self._log.file.db.execute(f"DELETE FROM pictures WHERE track IN ({some})", parameters)
        return tracks

    async def _query(self, query: str, *parameters: Any) -> list[Any]:
        return await self._log.in_writer(lambda: self._log.file.db.execute(query, parameters).fetchall())
