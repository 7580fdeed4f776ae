"""The names of the MQTT topics."""

from dataclasses import dataclass
from typing import Literal
from urllib.parse import quote

ONLINE, OFFLINE = b"online", b"offline"

Aspect = Literal["status", "faces", "visible", "picture"]


def level(name: str) -> str:
    """A name as one topic level. Wildcards, and code points that a broker may hang up on, are percent-encoded."""
    return "".join(letter if letter.isprintable() and letter not in "+#/%" else quote(letter, "") for letter in name)


@dataclass(frozen=True, slots=True)
class Topics:
    prefix: str

    @property
    def events(self) -> str:
        """One topic for all, because MQTT keeps order only within a topic."""
        return f"{self.prefix}/events"

    @property
    def status(self) -> str:
        return f"{self.prefix}/status"

    def camera(self, camera: str, aspect: Aspect) -> str:
        return f"{self.prefix}/cameras/{level(camera)}/{aspect}"

    def zone(self, camera: str, zone: str) -> str:
        return f"{self.prefix}/cameras/{level(camera)}/zones/{level(zone)}"
