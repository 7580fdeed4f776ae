"""What captures and pools exchange with trackers. Each connects a DEALER to a tracker's ROUTER.

Monotonic times can be compared, because all of these processes run on one machine.
"""

from typing import Literal

import numpy as np

from facevote.faces import Box
from facevote.vision.jobs import Job
from facevote.vision.sampling import Sample
from facevote.wire.codec import Tagged

Pool = Literal["skin", "template", "verifier"]
CONNECTING = "connecting"
"""Why a stream is down before its first attempt has failed."""
ENDED = "ended"
"""Why a file is down that has been played."""


class StreamState(Tagged, frozen=True):
    """How a capture is doing. It is sent when that changes, when asked for, and as a tick while no frames are.

    `stream` is new each time that the source is opened. `analysis` is the camera's `Analysis` settings, as JSON.
    `down` is the reason why no frames come, or None; if it is `final`, none ever will.
    """

    camera: str
    stream: str
    analysis: str
    timeout_s: float
    down: str | None
    final: bool = False


class Sampled(Tagged, frozen=True):
    """A frame for analysis, with the index and media time of each that was passed over since the last."""

    camera: str
    stream: str
    read_at_s: float
    """On the monotonic clock."""
    read_at_unix_s: float
    sample: Sample
    passed: list[tuple[int, float]]


class Introduce(Tagged, frozen=True):
    """A tracker does not know a capture's stream, and asks for its `StreamState`."""


class Attention(Tagged, frozen=True):
    """What a camera needs. Without tracks its capture may go idle, and while it is calm it sends fewer frames."""

    occupied: bool
    calm: bool
    watched: bool
    """Somebody takes its live boxes or cue maps."""


class PictureWanted(Tagged, frozen=True):
    track: int
    frame: int
    box: Box


class PictureCut(Tagged, frozen=True):
    """`jpeg` is None if the frame had left the capture's ring."""

    camera: str
    track: int
    jpeg: bytes | None


class Idle(Tagged, frozen=True):
    """A pool's worker offers itself. It repeats this every second in which a tracker sends it no work."""

    pool: Pool


class Work(Tagged, frozen=True):
    """A job. The answer goes back on the connection that it came by, unless the monotonic deadline has passed.

    A verifier's job can hold the crops of several cameras. It then names the first.
    """

    number: int
    camera: str
    stream: str
    frame: int
    deadline_s: float
    profile: str
    job: Job


class Done(Tagged, frozen=True):
    """An answer, which also returns the worker's credit."""

    pool: Pool
    number: int
    answer: np.ndarray | None


FromWorkers = StreamState | Sampled | PictureCut | Idle | Done
ToCapture = Introduce | Attention | PictureWanted
