"""Who is where: turns what trackers observed into public events that always pair up."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

import msgspec

from facevote.config.camera import CameraConfig
from facevote.events import Event
from facevote.faces import Face, FrameFaces
from facevote_services.hub.event_log import Batch, EventLog


class OpenTrack(msgspec.Struct):
    """A track that has appeared and not left. `zones` says when it entered each zone that it is in."""

    id: int
    epoch: str
    number: int
    """The tracker's own number for it."""
    last: Event
    zones: dict[str, datetime] = {}


class Presence(msgspec.Struct, frozen=True):
    """A camera's last online or offline event. `by_hub` says that no tracker knows of it, so none will undo it."""

    online: bool
    reason: str | None = None
    by_hub: bool = False


@dataclass(slots=True)
class Scene:
    """One camera now. Its tracks are keyed by epoch and the tracker's own number."""

    presence: Presence | None = None
    tracks: dict[tuple[str, int | None], OpenTrack] = field(default_factory=dict)
    zones: Counter[str] = field(default_factory=Counter)

    @property
    def online(self) -> bool:
        return self.presence is not None and self.presence.online


class Ledger:
    def __init__(self, log: EventLog, cameras: Mapping[str, CameraConfig], keep_pictures: bool) -> None:
        self.scenes: defaultdict[str, Scene] = defaultdict(Scene)
        self.open_ids: set[int] = set()
        self._log, self._cameras, self._keep_pictures = log, cameras, keep_pictures
        self._last_id = self._stored_id = log.restore("tracks", int).get("last", 0)
        for camera, presence in log.restore("presence", Presence).items():
            self.scenes[camera].presence = presence
        for track in log.restore("track", OpenTrack).values():
            self._admit(track)
        log.listeners.append(self._note_stored)

    def observe(self, epoch: str, event: Event) -> None:
        """Record a tracker's event, unless it makes no sense after those before it."""
        if not self._running(event.camera):
            return
        scene = self.scenes[event.camera]
        event = _sound(event)
        if event.type in ("camera.online", "camera.offline"):
            self._set_presence(event.camera, Presence(event.type == "camera.online", event.reason), event.time)
        elif track := scene.tracks.get((epoch, event.track)):
            self._continue(scene, track, event)
        elif event.type == "face.appeared" and event.track is not None:
            self._set_presence(event.camera, Presence(True), event.time)
            self._last_id += 1
            self._log.put("tracks", "last", self._last_id)
            track = OpenTrack(self._last_id, epoch, event.track, event)
            self._admit(track)
            self._record(track, event, len(scene.tracks))

    def add_picture(self, epoch: str, camera: str, number: int, jpeg: bytes) -> None:
        if self._keeps_pictures(camera) and (track := self.scenes[camera].tracks.get((epoch, number))):
            self._log.add_picture(track.id, camera, jpeg)

    def confirm_up(self, camera: str) -> None:
        """A tracker says that the stream is up. It will send no event if it missed the camera's removal or pause."""
        presence = self.scenes[camera].presence
        if (presence is None or presence.by_hub) and self._running(camera):
            self._set_presence(camera, Presence(True), datetime.now(UTC))

    def end_tracks(self, camera: str, reason: str, last_heard: Mapping[str, datetime]) -> None:
        """End a camera's tracks of some epochs. Each is taken to have lasted until its epoch was last heard."""
        scene = self.scenes[camera]
        for track in [track for track in scene.tracks.values() if track.epoch in last_heard]:
            until = max(track.last.time, last_heard[track.epoch])
            duration_s = round((track.last.duration_s or 0) + (until - track.last.time).total_seconds(), 3)
            left = msgspec.structs.replace(
                track.last, type="face.left", time=datetime.now(UTC), reason=reason, duration_s=duration_s
            )
            self._close(scene, track, left, until)

    def put_offline(self, camera: str, reason: str) -> None:
        if self.scenes[camera].online:
            self._set_presence(camera, Presence(False, reason, by_hub=True), datetime.now(UTC))

    def forget(self, camera: str) -> None:
        self.scenes.pop(camera, None)
        self._log.put("presence", camera, None)

    def publish(self, epoch: str, camera: str, frame: FrameFaces) -> FrameFaces:
        """A live frame with public track ids. A face whose `face.appeared` is not stored yet is left out."""
        tracks = self.scenes[camera].tracks
        faces = tuple(
            msgspec.structs.replace(face, track=track.id)
            for face in frame.faces
            if (track := tracks.get((epoch, face.track))) and track.id <= self._stored_id
        )
        return msgspec.structs.replace(frame, faces=faces)

    def is_storing(self, epoch: str, camera: str, frame: FrameFaces) -> bool:
        """Whether the next commit brings a face of this frame its public id."""
        tracks = self.scenes[camera].tracks
        return any((track := tracks.get((epoch, face.track))) and track.id > self._stored_id for face in frame.faces)

    def _continue(self, scene: Scene, track: OpenTrack, event: Event) -> None:
        if event.type == "face.updated":
            self._set_presence(event.camera, Presence(True), event.time)
            self._record(track, event, len(scene.tracks))
        elif event.type == "face.left":
            self._close(scene, track, event, event.time)
        elif event.type == "zone.entered" and event.zone is not None and event.zone not in track.zones:
            track.zones[event.zone] = event.time
            scene.zones[event.zone] += 1
            self._record(track, event, scene.zones[event.zone])
        elif event.type == "zone.left" and event.zone in track.zones:
            self._leave_zone(scene, track, event, event.zone)

    def _admit(self, track: OpenTrack) -> None:
        scene = self.scenes[track.last.camera]
        scene.tracks[track.epoch, track.number] = track
        scene.zones.update(list(track.zones))
        self.open_ids.add(track.id)

    def _close(self, scene: Scene, track: OpenTrack, left: Event, until: datetime) -> None:
        left = msgspec.structs.replace(left, reason=left.reason or "lost")
        for zone, entered in list(track.zones.items()):
            dwell_s = round(max(0.0, (until - entered).total_seconds()), 3)
            self._leave_zone(scene, track, msgspec.structs.replace(left, type="zone.left", duration_s=dwell_s), zone)
        del scene.tracks[track.epoch, track.number]
        self.open_ids.remove(track.id)
        self._record(track, left, len(scene.tracks))
        self._log.put("track", str(track.id), None)

    def _leave_zone(self, scene: Scene, track: OpenTrack, event: Event, zone: str) -> None:
        del track.zones[zone]
        scene.zones[zone] -= 1
        self._record(track, event, scene.zones[zone], zone=zone)

    def _record(self, track: OpenTrack, event: Event, count: int, **changes: Any) -> None:
        event = self._log.append(
            event,
            track=track.id,
            face=event.face and msgspec.structs.replace(event.face, track=track.id),
            count=count,
            picture=f"/api/pictures/{track.id}.jpg" if self._keeps_pictures(event.camera) else None,
            **changes,
        )
        if event.type.startswith("face."):
            track.last = event
        self._log.put("track", str(track.id), track)

    def _set_presence(self, camera: str, presence: Presence, time: datetime) -> None:
        scene = self.scenes[camera]
        if scene.presence is None or scene.presence.online != presence.online:
            scene.presence = presence
            self._log.put("presence", camera, presence)
            if presence.online:
                self._log.append(Event(0, "camera.online", time, camera))
            else:
                self._log.append(Event(0, "camera.offline", time, camera, reason=presence.reason or "unknown"))

    def _running(self, camera: str) -> bool:
        return camera in self._cameras and not self._cameras[camera].paused

    def _keeps_pictures(self, camera: str) -> bool:
        return self._keep_pictures and camera in self._cameras and not self._cameras[camera].privacy

    def _note_stored(self, batch: Batch) -> None:
        self._stored_id = batch.state.get("tracks/last", self._stored_id)


def _sound(event: Event) -> Event:
    """The event in UTC, less any number that JSON cannot hold: stored as null, it would stop every typed reader."""
    if event.time.tzinfo is not UTC:
        event = msgspec.structs.replace(event, time=event.time.astimezone(UTC))
    if event.face and not _finite(event.face):
        event = msgspec.structs.replace(event, face=None)
    return event


def _finite(face: Face) -> bool:
    return math.isfinite(face.score + sum(face.box) + sum(map(sum, face.landmarks)))
