"""The trackers: taking each of their items exactly once, and noticing when one of them, or a camera, goes quiet."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime

import msgspec

from facevote.config.camera import CameraConfig
from facevote.wire.codec import Tagged
from facevote.wire.hub_messages import SILENT_FOR_S, Ack, CameraStatus, Observed, TrackerReport, Watching
from facevote_services.hub.event_log import Batch, EventLog
from facevote_services.hub.ledger import Ledger

UNVOUCHED_FOR_S = 10.0
"""A camera that no tracker has named for this long is offline. Trackers get as long to find a restarted hub."""
_DEAD_EPOCHS_KEPT = 1000


class Epoch(msgspec.Struct, frozen=True):
    """One life of one tracker, as it is stored. `taken` is the number of its last item in the ledger."""

    producer: str
    taken: int
    heard: datetime
    dead: bool = False


@dataclass(slots=True)
class _Contact:
    """A living epoch."""

    silent_at_s: float
    peer: bytes | None = None
    revived: bool = False


@dataclass(frozen=True, slots=True)
class Sighting:
    """What a tracker last said of a camera."""

    status: CameraStatus
    node: str
    epoch: str
    at_s: float


class Trackers:
    def __init__(
        self,
        log: EventLog,
        ledger: Ledger,
        cameras: Mapping[str, CameraConfig],
        send: Callable[[Tagged, bytes], bool],
        runs: Callable[[str, str], bool],
    ) -> None:
        self.sightings: dict[str, Sighting] = {}
        self._log, self._ledger, self._cameras, self._send = log, ledger, cameras, send
        self._runs = runs
        self._now_s = 0.0
        self._watching = Watching()
        self._epochs: dict[str, Epoch] = log.restore("epoch", Epoch)
        self._stored = {name: epoch.taken for name, epoch in self._epochs.items()}
        self._living = {name: _Contact(UNVOUCHED_FOR_S) for name, epoch in self._epochs.items() if not epoch.dead}
        log.listeners.append(self._acknowledge_stored)

    @property
    def reporting(self) -> bool:
        return any(contact.peer for contact in self._living.values())

    def take(self, peer: bytes, report: TrackerReport) -> None:
        contact = self._living.get(report.epoch) or self._welcome(report)
        contact.peer, contact.silent_at_s = peer, self._now_s + SILENT_FOR_S
        taken = self._epochs[report.epoch].taken
        blocked = self._log.failure or self._log.backed_up
        fresh = [] if blocked or report.first > taken + 1 else report.items[taken + 1 - report.first :]
        self._epochs[report.epoch] = epoch = Epoch(report.producer, taken + len(fresh), datetime.now(UTC))
        if fresh:
            self._log.put("epoch", report.epoch, epoch)
        for item in fresh:
            # A node that was given up for lost can come back, with news of cameras that another now runs.
            if not self._runs(report.node, item.event.camera if isinstance(item, Observed) else item.camera):
                continue
            if isinstance(item, Observed):
                self._ledger.observe(report.epoch, item.event)
            else:
                self._ledger.add_picture(report.epoch, item.camera, item.track, item.jpeg)
        for status in report.cameras or ():
            if not self._runs(report.node, status.camera):
                continue
            if status.camera in self._cameras and not self._cameras[status.camera].paused:
                self.sightings[status.camera] = Sighting(status, report.node, report.epoch, self._now_s)
                if status.up and not blocked:
                    self._ledger.confirm_up(status.camera)
        # A report that only brings new items is answered when they are stored.
        if report.cameras is not None or not fresh:
            self._acknowledge(report.epoch)
        if report.cameras is not None and self._watching != Watching():
            self._send(self._watching, peer)

    def watch(self, watching: Watching) -> None:
        if watching != self._watching:
            self._watching = watching
            for contact in self._living.values():
                if contact.peer:
                    self._send(watching, contact.peer)

    def sweep(self, now_s: float) -> None:
        """Give up on whatever has been quiet too long. `now_s` counts from the hub's start, less its own stalls."""
        self._now_s = now_s
        for name in [name for name, contact in self._living.items() if now_s > contact.silent_at_s]:
            self._bury(name, "tracker_lost")
        for camera, scene in self._ledger.scenes.items():
            sighting = self.sightings.get(camera)
            if sighting and now_s - sighting.at_s > UNVOUCHED_FOR_S:
                self.stop_camera(camera, "tracker_lost")
            elif not sighting and scene.online:
                # Online by an event, or since before a restart: its time to be vouched for starts now.
                self.sightings[camera] = Sighting(CameraStatus(camera, up=True), "", "", now_s)

    def stop_camera(self, camera: str, reason: str) -> None:
        self.sightings.pop(camera, None)
        epochs = {epoch for epoch, _ in self._ledger.scenes[camera].tracks}
        self._ledger.end_tracks(camera, reason, {name: self._epochs[name].heard for name in epochs})
        self._ledger.put_offline(camera, reason)

    def shut_down(self) -> None:
        # As dead, an epoch that outlives this hub learns from the next one that its tracks were closed.
        for name in list(self._living):
            self._bury(name, "shutdown")
        for camera in self._ledger.scenes:
            self.stop_camera(camera, "shutdown")

    def _welcome(self, report: TrackerReport) -> _Contact:
        known = self._epochs.get(report.epoch)
        if not known:
            for name in [name for name in self._living if self._epochs[name].producer == report.producer]:
                self._bury(name, "tracker_lost")
        taken = known.taken if known else max(0, report.first - 1)
        self._epochs[report.epoch] = Epoch(report.producer, taken, datetime.now(UTC))
        self._log.put("epoch", report.epoch, self._epochs[report.epoch])
        self._stored.setdefault(report.epoch, taken)
        self._living[report.epoch] = contact = _Contact(0, revived=known is not None)
        return contact

    def _bury(self, name: str, reason: str) -> None:
        del self._living[name]
        self._epochs[name] = epoch = msgspec.structs.replace(self._epochs[name], dead=True)
        self._log.put("epoch", name, epoch)
        for camera in self._ledger.scenes:
            self._ledger.end_tracks(camera, reason, {name: epoch.heard})
        dead = sorted((epoch.heard, name) for name, epoch in self._epochs.items() if epoch.dead)
        for _, forgotten in dead[:-_DEAD_EPOCHS_KEPT]:
            del self._epochs[forgotten], self._stored[forgotten]
            self._log.put("epoch", forgotten, None)

    def _acknowledge(self, name: str) -> None:
        contact = self._living[name]
        ack = Ack(name, self._stored[name], contact.revived, paused=self._log.failure is not None)
        if contact.peer and self._send(ack, contact.peer):
            contact.revived = False

    def _acknowledge_stored(self, batch: Batch) -> None:
        for key, epoch in batch.state.items():
            if isinstance(epoch, Epoch) and (name := key.partition("/")[2]) in self._stored:
                self._stored[name] = epoch.taken
                if name in self._living:
                    self._acknowledge(name)
