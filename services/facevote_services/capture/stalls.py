"""How fast a capture may read the burst of frames that follows a stall."""

import math

from facevote.media.idle import CATCH_UP_RATE

STALL_S = 0.25
"""A read that waits longer than this may have frames queued behind it."""


class Stalls:
    """Works a burst off at twice its pace, so no frame is later than the stall made the first."""

    def __init__(self) -> None:
        self._time_s = self._due_s = 0.0
        self._until_s = -math.inf

    def rest_s(self, time_s: float, waited_s: float, now_s: float) -> float:
        """How long to rest after a frame of this media time, whose read took `waited_s`."""
        # Across a longer step, frames were lost and not queued.
        self._due_s += min(time_s - self._time_s, STALL_S) / CATCH_UP_RATE
        self._time_s = time_s
        if waited_s > STALL_S:
            # Timestamps may not run at the clock's rate, so they set the pace only for a while.
            self._due_s, self._until_s = now_s, now_s + 2 * waited_s
        return max(min(self._due_s, self._until_s) - now_s, 0)
