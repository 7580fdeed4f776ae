"""What the service and its clients agree on. docs/events.md describes it for other languages."""

import ipaddress
from typing import Annotated, Literal

from msgspec import Meta, Struct

from facevote.events import Event

PROTOCOL = 1
DEFAULT_URL = "http://127.0.0.1:8470"
ANSWER_WITHIN_S = 5.0
"""A request for events is answered in this time even if there are none, which shows that the hub lives."""
MAX_SEQ = 2**62

TOKEN_FILE = "token"
READ_TOKEN_FILE = "read-token"
LOCK_FILE = "lock"
"""In the data folder. The running service locks it, and writes its HTTP port in it."""


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


class CurveKeys(Struct, frozen=True):
    """The Z85 keys with which a subscriber connects. They change when the hub restarts."""

    server_key: str
    public_key: str
    secret_key: str


class Info(Struct, frozen=True):
    """The service, and where to subscribe. `log` names the event log, and `head` is its newest `seq`."""

    version: str
    protocol: int
    log: str
    head: int
    access: Literal["read", "write"]
    token_required: bool
    zmq: str
    curve: CurveKeys | None


class Ask(Struct, frozen=True, forbid_unknown_fields=True):
    """A subscriber's request for the events after `since`. Without `since`, it asks for the greeting."""

    v: int
    since: Annotated[int, Meta(ge=0, le=MAX_SEQ)] | None = None
    log: str | None = None
    cameras: list[str] | None = None


class Answer(Struct, frozen=True):
    """The hub's reply. The next request passes `through` as `since`."""

    v: int
    type: Literal["welcome", "events", "error"]
    log: str = ""
    through: int = 0
    removed: int = 0
    replaced: bool = False
    events: list[Event] = []
    error: str = ""
