"""Timestamps for a live stream that has none, such as MJPEG over HTTP."""

import math

STALL_S = 0.25
"""A frame that is later than this may have others queued behind it."""


class Arrivals:
    """A frame is timed by its arrival. Those that queued up in a stall are spread over it, at the stream's pace."""

    def __init__(self) -> None:
        self._stamp_s = self._until_s = -math.inf

    def stamp_s(self, waited_s: float, step_s: float, now_s: float) -> float:
        """For a frame whose read took `waited_s`. `step_s` is the usual time between frames."""
        if waited_s > step_s + STALL_S:
            # Nothing shows yet whether others are queued. If none are, the rest of the gap comes before the next frame.
            self._stamp_s, self._until_s = now_s - waited_s + max(step_s, STALL_S), now_s + 2 * waited_s
        elif now_s < self._until_s and waited_s < step_s / 2:
            self._stamp_s = min(self._stamp_s + step_s, now_s)
        else:
            self._stamp_s = now_s
        return self._stamp_s
