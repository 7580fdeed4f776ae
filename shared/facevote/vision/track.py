"""One face over time: where it is, how it moves, what it looks like and what the cues think of it."""

import math
from collections.abc import Sequence

from facevote.vision.boxes import Window
from facevote.vision.planes import Bytes
from facevote.vision.profile import MEAN_LANDMARKS
from facevote.vision.voting import Ballot

Colour = tuple[float, float, float]
"""Y, Cb and Cr."""

_VELOCITY_SETTLES_S = 0.27
_COASTS_S = 0.7
"""How long an unseen face is taken to keep its velocity."""
_SIZE_GAIN = 0.5
_SURPRISE_FADES_S = 0.3
_STEADY_SURPRISE = 0.15
_CALM_AFTER_S, _CALM_SPEED = 1.5, 0.7


class Track:
    """Positions are pixels at the analysis size.

    A track is tentative until it has a `number`. From then on it is either `visible`, and reported, or lost, and
    waits a while for its face to return.
    """

    def __init__(self, window: Window, time_s: float) -> None:
        self.number: int | None = None
        self.visible = self.ended = False
        self.hidden = False
        """It was lost behind somebody."""
        self.asking = False
        """A verification is under way."""
        self.window, self.time_s = window, time_s
        self.velocity = (0.0, 0.0)
        self.landmarks: Sequence[float] = MEAN_LANDMARKS
        self.look: Bytes | None = None
        self.clothes: Colour | None = None
        self.match = 1.0
        """How well `look` matched when the track was last followed."""
        self.surprise = 0.0
        """How far it has lately strayed from its expected place and size, in its own sizes."""
        self.ballot = Ballot()
        self.usual_log_odds = 0.0
        self.born_s = self.seen_s = self.scanned_s = self.matched_s = self.anchored_s = time_s
        """`scanned_s` is when a scan last covered it, `matched_s` when one found it, `anchored_s` when it moved."""
        self.verified_s, self.verified_window = -math.inf, window
        self._anchor, self._first_size = window, self.size
        self._steady = self._now()

    @property
    def size(self) -> float:
        return math.sqrt(self.window[2] * self.window[3])

    @property
    def speed(self) -> float:
        """In its own sizes a second."""
        return math.hypot(*self.velocity) / self.size

    @property
    def is_calm(self) -> bool:
        return self.time_s - self.anchored_s > _CALM_AFTER_S and self.speed < _CALM_SPEED

    @property
    def growth(self) -> float:
        """Of the logarithm of its size, in a second, over its life."""
        return math.log(self.size / self._first_size) / max(self.seen_s - self.born_s, 0.7)

    def expected(self, time_s: float) -> Window:
        return _carried(self.window, self.time_s, self.velocity, time_s)

    def whereabouts(self, time_s: float) -> tuple[Window, ...]:
        """Where a lost face may be. Its last steps may have followed the edge of what hid it, and not the face."""
        return self.window, self.expected(time_s), _carried(*self._steady[:3], time_s)

    def move(self, x: float, y: float, time_s: float) -> None:
        """The face was found here, in a newer frame."""
        expected, step_s = self.expected(time_s), time_s - self.time_s
        self._advance(time_s)
        self._steer(x - expected[0], y - expected[1], step_s)
        self.window = x, y, *self.window[2:]

    def correct(self, found: Window, time_s: float, asked: Window) -> None:
        """In the frame of `time_s` the face was at `found`, not `asked`. The track may have moved on since."""
        if self.time_s < time_s:
            self._advance(time_s)
            self.window = asked
        x, y, width, height = self.window
        across, down = found[0] - asked[0], found[1] - asked[1]
        self._steer(across, down, time_s - self.verified_s)
        self.surprise += abs(math.log(found[2] * found[3] / (width * height))) / 2
        gain = _SIZE_GAIN if self.number else 1.0
        self.window = x + across, y + down, width + gain * (found[2] - width), height + gain * (found[3] - height)
        self.verified_s, self.verified_window = time_s, found
        if math.dist(found[:2], self._anchor[:2]) > 0.5 * self.size:
            self._anchor, self.anchored_s = found, time_s

    def fall_back(self) -> None:
        """Forget everything since the track last moved as expected."""
        self.window, self.time_s, self.velocity, self.look, self.clothes = self._steady

    def take_over(self, earlier: "Track") -> None:
        self.number, self.born_s, self._first_size = earlier.number, earlier.born_s, earlier._first_size
        self._anchor, self.anchored_s = earlier._anchor, earlier.anchored_s
        if 0 < (gap_s := self.time_s - earlier.verified_s) < _COASTS_S:
            (x, y, *_), (from_x, from_y, *_) = self.window, earlier.verified_window
            self.velocity = (x - from_x) / gap_s, (y - from_y) / gap_s

    def rescale(self, across: float, down: float) -> None:
        x, y, width, height = self.window
        zoom = math.sqrt(across * down)
        self.window = self.verified_window = self._anchor = x * across, y * down, width * zoom, height * zoom
        self.velocity, self.asking, self._first_size = (0.0, 0.0), False, self._first_size * zoom
        self._steady = self._now()

    def _now(self) -> tuple[Window, float, tuple[float, float], Bytes | None, Colour | None]:
        return self.window, self.time_s, self.velocity, self.look, self.clothes

    def _advance(self, time_s: float) -> None:
        if self.surprise < _STEADY_SURPRISE or self.time_s - self._steady[1] > _COASTS_S / 2:
            self._steady = self._now()
        self.surprise *= math.exp((self.time_s - time_s) / _SURPRISE_FADES_S)
        self.time_s = time_s

    def _steer(self, across: float, down: float, over_s: float) -> None:
        """Change the velocity for an error of position that built up over some time."""
        rate = 1 / max(over_s, _VELOCITY_SETTLES_S)
        self.velocity = self.velocity[0] + rate * across, self.velocity[1] + rate * down
        self.surprise += math.hypot(across, down) / self.size


def _carried(window: Window, from_s: float, velocity: tuple[float, float], to_s: float) -> Window:
    ahead_s = min(max(to_s - from_s, -_COASTS_S), _COASTS_S)
    return window[0] + velocity[0] * ahead_s, window[1] + velocity[1] * ahead_s, window[2], window[3]
