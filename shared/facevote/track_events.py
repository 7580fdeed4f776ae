"""From the faces of successive frames to events: appearing, moving, keeping still, zones and leaving."""

import math
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from facevote.config.camera import Analysis
from facevote.events import Event, EventType
from facevote.faces import Face, FrameFaces
from facevote.vision.settings import inside

_MOVED = 0.3
"""A face has moved once its centre is this share of its size from where it was."""
_ZONE_GRACE_S = 0.4
"""A face on a zone's edge wobbles in and out. It has left only after this long outside."""


@dataclass(slots=True)
class _Stay:
    first_s: float
    last_s: float
    announced: bool = False


@dataclass(slots=True)
class _Story:
    """What has been seen and said of one track."""

    face: Face
    frame: FrameFaces
    first_s: float
    told: Face
    told_s: float
    anchor: Face
    anchored_s: float
    stationary: bool = False
    stays: dict[str, _Stay] = field(default_factory=dict)


class TrackEvents:
    """One camera's events. Their `seq` is 0, and their tracks bear the tracker's own numbers."""

    def __init__(self, camera: str, analysis: Analysis) -> None:
        self.analysis = analysis
        self._camera = camera
        self._stories: dict[int | None, _Story] = {}

    def follow(self, frame: FrameFaces, alive: Collection[int | None], time: datetime) -> Iterator[Event]:
        """The events of a frame. `alive` also holds the tracks that are lost for now, but may return."""
        for track in [track for track in self._stories if track not in alive]:
            yield from self._end(track, "gone", time)
        for face in frame.faces:
            if (story := self._stories.get(face.track)) is None:
                now_s = frame.time_s
                story = self._stories[face.track] = _Story(face, frame, now_s, face, now_s, face, now_s)
                yield self._event("face.appeared", story, time, stationary=False)
            else:
                story.face, story.frame = face, frame
                yield from self._update(story, time)
            if self.analysis.zones or story.stays:
                yield from self._visit_zones(story, time)

    def end_all(self, reason: str, time: datetime) -> Iterator[Event]:
        for track in list(self._stories):
            yield from self._end(track, reason, time)

    def _update(self, story: _Story, time: datetime) -> Iterator[Event]:
        now_s = story.frame.time_s
        if _moved(story.anchor, story.face):
            story.anchor, story.anchored_s = story.face, now_s
        if now_s - story.told_s < self.analysis.update_every_s:
            return
        stationary = now_s - story.anchored_s >= self.analysis.stationary_after_s
        if stationary != story.stationary or (not stationary and _moved(story.told, story.face)):
            story.stationary, story.told, story.told_s = stationary, story.face, now_s
            duration_s = round(now_s - story.first_s, 3)
            yield self._event("face.updated", story, time, stationary=stationary, duration_s=duration_s)

    def _visit_zones(self, story: _Story, time: datetime) -> Iterator[Event]:
        now_s, (x, y) = story.frame.time_s, _centre(story.face)
        for zone in self.analysis.zones:
            if inside(zone.polygon, x / story.frame.width, y / story.frame.height):
                stay = story.stays.setdefault(zone.name, _Stay(now_s, now_s))
                stay.last_s = now_s
                if not stay.announced and now_s - stay.first_s >= zone.min_dwell_s:
                    stay.announced = True
                    yield self._event("zone.entered", story, time, zone=zone.name)
        for name in [name for name, stay in story.stays.items() if now_s - stay.last_s > _ZONE_GRACE_S]:
            exists = any(zone.name == name for zone in self.analysis.zones)
            yield from self._leave_zone(story, name, "moved" if exists else "removed", time)

    def _leave_zone(self, story: _Story, zone: str, reason: str, time: datetime) -> Iterator[Event]:
        stay = story.stays.pop(zone)
        if stay.announced:
            dwell_s = round(stay.last_s - stay.first_s, 3)
            yield self._event("zone.left", story, time, zone=zone, reason=reason, duration_s=dwell_s)

    def _end(self, track: int | None, reason: str, time: datetime) -> Iterator[Event]:
        story = self._stories.pop(track)
        for zone in list(story.stays):
            yield from self._leave_zone(story, zone, reason, time)
        duration_s = round(story.frame.time_s - story.first_s, 3)
        yield self._event("face.left", story, time, reason=reason, stationary=story.stationary, duration_s=duration_s)

    def _event(self, kind: EventType, story: _Story, time: datetime, **more: Any) -> Event:
        face, frame = story.face, story.frame
        return Event(0, kind, time, self._camera, face.track, face, frame.width, frame.height, **more)


def _centre(face: Face) -> tuple[float, float]:
    x, y, width, height = face.box
    return x + width / 2, y + height / 2


def _moved(before: Face, after: Face) -> bool:
    size = max(before.box[2:])
    return max(math.dist(_centre(before), _centre(after)), abs(max(after.box[2:]) - size)) > _MOVED * size
