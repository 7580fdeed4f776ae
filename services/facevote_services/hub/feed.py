"""The hub as MQTT and webhooks see it."""

from collections.abc import Mapping

from facevote.config.camera import CameraConfig
from facevote.events import Event
from facevote_services.delivery.feed import CameraState
from facevote_services.hub.event_log import Batch, EventLog
from facevote_services.hub.ledger import Ledger
from facevote_services.hub.waking import Signal


class LogFeed:
    """The `Feed` of the event log. Cursors and notes are stored with the next commit, within a second."""

    def __init__(self, log: EventLog, ledger: Ledger, cameras: Mapping[str, CameraConfig]) -> None:
        self._log, self._ledger, self._cameras = log, ledger, cameras
        self._cursors: dict[str, int] = log.restore("cursor", int)
        self._notes: dict[str, str] = log.restore("note", str)
        self._destinations: set[str] = set()
        self._pictured: dict[str, int] | None = None
        self._states: dict[str, CameraState] = {}
        self._outdated = set(cameras)
        self._revision = 0
        self._revised = Signal()
        log.listeners.append(self._note_stored)

    @property
    def service_id(self) -> str:
        return self._log.id

    @property
    def head(self) -> int:
        return self._log.head

    async def events_after(self, seq: int, limit: int) -> list[Event]:
        while not (page := self._log.read(min(seq, self.head))).records:
            seq = page.through
            await self._log.committed.wait()
        return [record.event() for record in page.records[:limit]]

    def cursor(self, destination: str) -> int:
        self._destinations.add(destination)
        if destination not in self._cursors:
            self.save_cursor(destination, self.head)
        return self._cursors[destination]

    def save_cursor(self, destination: str, seq: int) -> None:
        self._cursors[destination] = seq
        self._log.put("cursor", destination, seq, urgent=False)

    def recall(self, key: str) -> str | None:
        return self._notes.get(key)

    def remember(self, key: str, text: str) -> None:
        self._notes[key] = text
        self._log.put("note", key, text)

    def cameras(self) -> Mapping[str, CameraState]:
        if self._pictured is None:
            self._pictured = self._log.history.newest_pictures()
        while self._outdated:
            name = self._outdated.pop()
            if camera := self._cameras.get(name):
                scene = self._ledger.scenes[name]
                track = None if camera.privacy else self._pictured.get(name)
                zones = {zone.name: scene.zones[zone.name] for zone in camera.zones}
                picture = self._log.pictures.read(track) if track else None
                self._states[name] = CameraState(scene.online, len(scene.tracks), zones, picture)
            else:
                self._states.pop(name, None)
        return dict(self._states)

    async def cameras_changed(self, seen: int) -> int:
        while self._revision <= seen:
            await self._revised.wait()
        return self._revision

    def delivered(self) -> int:
        """The `seq` up to which every destination that has asked for its cursor in this run is done."""
        return min((self._cursors[destination] for destination in self._destinations), default=self.head)

    def revise(self, cameras: set[str]) -> None:
        if cameras:
            self._outdated |= cameras
            self._revision += 1
            self._revised.notify()

    def forget_pictures(self, tracks: set[int]) -> None:
        self.revise({camera for camera, track in (self._pictured or {}).items() if track in tracks})

    def _note_stored(self, batch: Batch) -> None:
        pictured = {camera: track for track, (camera, _) in batch.pictures.items()}
        if self._pictured is not None:
            self._pictured |= pictured
        self.revise({event.camera for event in batch.events if event.type != "face.updated"} | pictured.keys())
