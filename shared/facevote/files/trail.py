"""One face to hide, followed forwards or backwards in time. Unlike a track it needs no identity, only a place."""

import math

from facevote.files.sightings import Sighting
from facevote.vision.boxes import Window
from facevote.vision.following import follow, look_of
from facevote.vision.planes import Bytes
from facevote.vision.pyramid import Pyramid

HOLD_S = 0.7
"""How long a face that has been seen well stays covered once it is lost."""
_SHORTEST_HOLD_S = 0.15
_HOLD_PER_SIGHTING_S = 0.12
_HELD_FRAMES = 3
"""However slow the video, a lost face stays covered for this many frames."""
_VELOCITY_SETTLES_S = 0.12
_FOLLOWED_MATCH, _UNCHANGED_MATCH = 0.6, 0.85
_LONGEST_UNCHANGED_S = 10.0
_SAME_PLACE = 0.15
"""In face widths: less than the margin of a cover."""
_STOPPED_S = 0.25
"""A face that had stopped where it was lost would still match there. So that place is soon given up."""
_SHRINKS_BY_HALF_S, _MOST_OVERSIZE = 8.0, 1.3
"""The box of a half-hidden face shrinks to the part that shows, so its cover is slow to follow."""


class Trail:
    def __init__(self, sighting: Sighting, pyramid: Pyramid, time_s: float) -> None:
        self.last, self.seen_s = sighting, time_s
        self.window, self.time_s = sighting.window, time_s
        self.scanned_s = time_s
        """When a scan last found it. The verifier alone can latch on to hair or a collar."""
        self.velocity = (0.0, 0.0)
        self.hold_s = _SHORTEST_HOLD_S + _HOLD_PER_SIGHTING_S * sighting.score
        self.missed = 0
        """The frames since it was last seen."""
        self._before = sighting.window
        self._look: Bytes | Pyramid = pyramid
        """Its template, or until that is needed the frame to cut it from."""
        self._held_from_s, self._sides = time_s, sighting.window[2:]

    @property
    def over(self) -> bool:
        return self.missed > _HELD_FRAMES and abs(self.time_s - self._held_from_s) > self.hold_s

    def expected(self, time_s: float) -> Window:
        return self._moved(self.window, time_s - self.time_s)

    def see(self, sighting: Sighting, pyramid: Pyramid, time_s: float) -> None:
        elapsed_s = time_s - self.seen_s
        x, y = self._moved(self.last.window, elapsed_s)[:2]
        rate = math.copysign(1 / (abs(elapsed_s) + _VELOCITY_SETTLES_S), elapsed_s)
        across, down = self.velocity
        self.velocity = across + rate * (sighting.window[0] - x), down + rate * (sighting.window[1] - y)
        kept = 0.5 ** (abs(elapsed_s) / _SHRINKS_BY_HALF_S)
        width, height = (
            min(max(now, kept * was), _MOST_OVERSIZE * now)
            for now, was in zip(sighting.window[2:], self._sides, strict=True)
        )
        self._sides = width, height
        self._before = sighting.window if self.missed else self.last.window
        self.last, self.window, self.missed = sighting, sighting.window, 0
        self.time_s = self.seen_s = self._held_from_s = time_s
        self.hold_s = min(self.hold_s + _HOLD_PER_SIGHTING_S * sighting.score, HOLD_S)
        self._look = pyramid

    def search(self, pyramid: Pyramid, time_s: float) -> tuple[Window, float]:
        """Where it most likely is in a frame in which no scan found it, and how well it matches there."""
        if isinstance(self._look, Pyramid):
            self._look = look_of(self._look, self.last.window)
        x, y, match = follow(pyramid, self.expected(time_s), self._look, None)
        if match < _FOLLOWED_MATCH:
            return self._moved(self.last.window, time_s - self.seen_s), match
        return (x, y, *self.last.window[2:]), match

    def miss(self, window: Window, match: float, time_s: float) -> None:
        """No network sees it. But while it looks as it did, it is still there."""
        self.window, self.time_s, self.missed = window, time_s, self.missed + 1
        if match >= _UNCHANGED_MATCH and self.hold_s >= HOLD_S and abs(time_s - self.seen_s) < _LONGEST_UNCHANGED_S:
            self._held_from_s = time_s

    def meet_cut(self) -> None:
        """It may be a flash and no cut, so the face is not let go at once."""
        self.hold_s = _SHORTEST_HOLD_S

    def covers(self) -> list[Window]:
        """A seen face is covered from its place a frame ago, for motion blur and the other field of interlaced video.

        A lost one may have stopped or gone on, and what is followed may be the thing that hides it.
        """
        if not self.missed:
            return [_hull(self._before, (*self.window[:2], *self._sides))]
        elapsed_s = self.time_s - self.seen_s
        others = [self._moved(self.last.window, elapsed_s)[:2]]
        if abs(elapsed_s) <= _STOPPED_S or self.missed <= _HELD_FRAMES:
            others.append(self.last.window[:2])
        places = [self.window[:2]]
        for other in others:
            if all(math.dist(other, place) > _SAME_PLACE * self.window[2] for place in places):
                places.append(other)
        return [(*place, *self._sides) for place in places]

    def _moved(self, window: Window, elapsed_s: float) -> Window:
        elapsed_s = min(max(elapsed_s, -HOLD_S), HOLD_S)
        return window[0] + self.velocity[0] * elapsed_s, window[1] + self.velocity[1] * elapsed_s, window[2], window[3]


def _hull(one: Window, other: Window) -> Window:
    left, top = (min(window[axis] - window[axis + 2] / 2 for window in (one, other)) for axis in (0, 1))
    right, bottom = (max(window[axis] + window[axis + 2] / 2 for window in (one, other)) for axis in (0, 1))
    return (left + right) / 2, (top + bottom) / 2, right - left, bottom - top
