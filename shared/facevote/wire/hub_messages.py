"""What trackers and supervisors exchange with the hub. Each connects a DEALER to the hub's one ROUTER."""

from typing import Literal

from msgspec import Struct

from facevote.events import Event
from facevote.faces import FrameFaces
from facevote.metrics import Measurement
from facevote.wire.cluster_messages import PlacerReport
from facevote.wire.codec import Tagged

Role = Literal["hub", "tracker", "skin", "template", "verifier", "capture"]
REPORT_EVERY_S = 1.0
"""Trackers and supervisors speak at least this often."""
SILENT_FOR_S = 5.0
"""A peer that has been silent this long is taken for dead."""


class Observed(Tagged, frozen=True):
    """An event as a tracker saw it.

    `seq` is 0 and `track` is the tracker's own number, unique for that camera within its epoch. The hub assigns `seq`,
    the public `track`, `count` and `picture`.
    """

    event: Event


class BestPicture(Tagged, frozen=True):
    """A JPEG of a track's face that replaces any earlier one. It follows that track's `face.appeared`."""

    camera: str
    track: int
    jpeg: bytes


class CameraStatus(Struct, frozen=True):
    """How a camera's stream is doing now. `reason` says why it is not up."""

    camera: str
    up: bool
    reason: str | None = None
    width: int | None = None
    height: int | None = None


class TrackerReport(Tagged, frozen=True):
    """A tracker's news, and its heartbeat.

    Items are numbered from 1 within an epoch, and `items[0]` is number `first`. They are sent again, from the oldest
    that is not acknowledged, until the hub has stored them. The hub drops those that it already has, and ignores a
    report that would leave a gap, unless it has never heard of the epoch. A new epoch under the same `producer` means
    that the old one is dead. `cameras` is None in a report that only carries items.
    """

    producer: str
    epoch: str
    node: str
    first: int
    items: list[Observed | BestPicture]
    cameras: list[CameraStatus] | None


class Ack(Tagged, frozen=True):
    """The hub's answer to every `TrackerReport`: it has stored the epoch's items up to number `stored`.

    `revived` says that the hub had taken the epoch for dead and closed its tracks, so the tracker must start new ones.
    `paused` says that the log cannot be written, so analysis must wait.
    """

    epoch: str
    stored: int
    revived: bool = False
    paused: bool = False


class Watching(Tagged, frozen=True):
    """The cameras whose live streams somebody watches.

    The hub sends it to a tracker when it changes, and with each heartbeat's `Ack` unless it is empty. It lapses after
    `SILENT_FOR_S`.
    """

    boxes: frozenset[str] = frozenset()
    previews: frozenset[str] = frozenset()
    maps: frozenset[str] = frozenset()


class LiveBoxes(Tagged, frozen=True):
    """The faces of consecutive frames, with the tracker's own track numbers. Live only: never sent again."""

    epoch: str
    camera: str
    frames: list[FrameFaces]


class Preview(Tagged, frozen=True):
    """A small JPEG of a frame, sent when the picture changes and at least every 3 s. Live only."""

    epoch: str
    camera: str
    jpeg: bytes
    frame: FrameFaces
    private: bool = False
    """Made under the privacy setting. The hub drops any other for a private camera, such as one that was under way."""


class CueMaps(Tagged, frozen=True):
    """Grey PNGs of the whole frame, for `skin`, `template`, `shape` and `combined`. A cue that abstains is absent."""

    epoch: str
    camera: str
    maps: dict[str, bytes]
    frame: FrameFaces
    private: bool = False


class WorkerStatus(Struct, frozen=True):
    """One process. `name` is a camera's for a capture, else like `verifier-0`. `cpu_s` includes those it replaced."""

    role: Role | Literal["supervisor"]
    name: str
    pid: int
    healthy: bool
    cpu_s: float
    memory_bytes: int


class SupervisorReport(Tagged, frozen=True):
    """A supervisor's heartbeat, with what its workers measured since the last one.

    `plan` is the version of the plan that it follows. If it runs captures and that is not the current version, the
    hub answers with a `Plan`.
    """

    supervisor: str
    node: str
    cores: float
    roles: list[Role]
    workers: list[WorkerStatus]
    measurements: list[Measurement]
    plan: str | None


class Plan(Tagged, frozen=True):
    """The cameras that a supervisor should run, each as `CameraConfig.to_stored()`, secrets included.

    Paused cameras are left out. The hub also sends it unasked when it changes.
    """

    version: str
    cameras: list[str]


ToHub = TrackerReport | LiveBoxes | Preview | CueMaps | SupervisorReport | PlacerReport
ToTracker = Ack | Watching
