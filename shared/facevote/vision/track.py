"""One face over time: where it is, how it moves, what it looks like and what the cues think of it."""

import math
from collections.abc import Sequence

from facevote.vision.boxes import Window
from facevote.vision.planes import Bytes
from facevote.vision.profile import MEAN_LANDMARKS
from facevote.vision.voting import Ballot

_VELOCITY_SETTLES_S = 0.12
_COASTS_S = 0.7
"""How long an unseen face is taken to keep its velocity."""
_SIZE_GAIN = 0.7


class Track:
    """Positions are pixels at the analysis size.

    A track is tentative until it has a `number`. From then on it is either `visible`, and reported, or lost, and
    waits a while for its face to return.
    """

    def __init__(self, window: Window, time_s: float) -> None:
        self.number: int | None = None
        self.visible = False
        self.window, self.time_s = window, time_s
        self.velocity = (0.0, 0.0)
        self.landmarks: Sequence[float] = MEAN_LANDMARKS
        self.look: Bytes | None = None
        self.match = 1.0
        """How well `look` matched when the track was last followed."""
        self.ballot = Ballot()
        self.sightings = 0
        """Successive frames in which the votes made it a face."""
        self.born_s = self.seen_s = self.scanned_s = self.matched_s = time_s
        """`scanned_s` is when a scan last covered it, and `matched_s` when one last found it."""
        self.verified_s, self.verified_window = -math.inf, window
        self.asking = False
        """A verification is under way."""

    @property
    def size(self) -> float:
        return math.sqrt(self.window[2] * self.window[3])

    @property
    def speed(self) -> float:
        """In its own sizes a second."""
        return math.hypot(*self.velocity) / self.size

    def expected(self, time_s: float) -> Window:
        x, y, width, height = self.window
        ahead_s = min(max(time_s - self.time_s, -_COASTS_S), _COASTS_S)
        return x + self.velocity[0] * ahead_s, y + self.velocity[1] * ahead_s, width, height

    def move(self, x: float, y: float, time_s: float) -> None:
        """The face was found here, in a newer frame."""
        expected = self.expected(time_s)
        self._steer(x - expected[0], y - expected[1], time_s - self.time_s)
        self.window, self.time_s = (x, y, *self.window[2:]), time_s

    def correct(self, found: Window, time_s: float, asked: Window) -> None:
        """In the frame of `time_s` the face was at `found`, not `asked`. The track may have moved on since."""
        if self.time_s < time_s:
            self.window, self.time_s = asked, time_s
        x, y, width, height = self.window
        across, down = found[0] - asked[0], found[1] - asked[1]
        self._steer(across, down, time_s - self.verified_s)
        gain = _SIZE_GAIN if self.number else 1.0
        self.window = x + across, y + down, width + gain * (found[2] - width), height + gain * (found[3] - height)
        self.verified_s, self.verified_window = time_s, found

    def _steer(self, across: float, down: float, over_s: float) -> None:
        """Change the velocity for an error of position that built up over some time."""
        rate = 1 / (over_s + _VELOCITY_SETTLES_S)
        self.velocity = self.velocity[0] + rate * across, self.velocity[1] + rate * down

    def rescale(self, across: float, down: float) -> None:
        x, y, width, height = self.window
        zoom = math.sqrt(across * down)
        self.window = self.verified_window = x * across, y * down, width * zoom, height * zoom
        self.velocity, self.asking = (0.0, 0.0), False
