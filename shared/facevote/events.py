"""The events that subscribers receive."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

from facevote.faces import Face

EventType = Literal[
    "face.appeared",
    "face.updated",
    "face.left",
    "zone.entered",
    "zone.left",
    "camera.online",
    "camera.offline",
]


class Event(Struct, frozen=True, omit_defaults=True):
    """Something that happened at one camera. Fields that do not apply to its type are None, and left out of JSON."""

    seq: int
    """1, 2, 3… without gaps, across restarts."""
    type: EventType
    time: datetime
    """When the frame was read, in UTC."""
    camera: str
    track: int | None = None
    """Never reused, by any camera."""
    face: Face | None = None
    width: int | None = None
    """With `height`, the size of the frame that `face` refers to."""
    height: int | None = None
    reason: str | None = None
    """Why a face left, a zone was left or a camera went offline."""
    duration_s: float | None = None
    """How long the track has lasted or, in `zone.left`, how long it dwelt in the zone."""
    stationary: bool | None = None
    """The face has not moved for a long while, like a portrait on a wall."""
    zone: str | None = None
    count: int | None = None
    """The faces in the zone (zone events) or at the camera (face events) after this event."""
    picture: str | None = None
    """The path, on the HTTP API, of the track's best picture."""
