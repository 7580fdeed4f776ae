"""What delivery needs from the hub. Every call is made on the hub's event loop."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol

from facevote.events import Event


@dataclass(frozen=True, slots=True)
class CameraState:
    """A camera as it is now, which after an outage is ahead of the events that are being delivered."""

    online: bool
    faces: int
    zones: Mapping[str, int]
    """The count of every configured zone."""
    picture: bytes | None
    """The newest best picture, unless none is stored."""


class Feed(Protocol):
    @property
    def service_id(self) -> str:
        """Random, and fixed for the life of the event log."""

    @property
    def head(self) -> int:
        """The `seq` of the newest event, or 0."""

    async def events_after(self, seq: int, limit: int) -> list[Event]:
        """The next events, waiting until there is one. Numbers that retention or erasure removed are absent."""

    def cursor(self, destination: str) -> int:
        """The last `seq` that a destination is done with. One that is new starts at `head`."""

    def save_cursor(self, destination: str, seq: int) -> None:
        """Store a cursor. It never raises: if the disk is full, the write follows when there is room."""

    def recall(self, key: str) -> str | None:
        """A small text that `remember` stored, perhaps before a restart."""

    def remember(self, key: str, text: str) -> None:
        """Store a small text. Like `save_cursor`, it never raises."""

    def cameras(self) -> Mapping[str, CameraState]:
        """Every camera that exists, paused ones included."""

    async def cameras_changed(self, seen: int) -> int:
        """Wait until `cameras()` is newer than the revision `seen`, and return its revision. Start with -1."""
