"""How fast a capture may read frames that are late: after a stall of the network, or of the capture itself."""

import math

from facevote.media.arrivals import STALL_S
from facevote.media.idle import CATCH_UP_RATE


class Stalls:
    """Works a burst off at twice its pace, so no frame is later than the stall made the first."""

    def __init__(self) -> None:
        self._time_s = self._due_s = 0.0
        self._lag_s, self._until_s = math.inf, -math.inf

    def rest_s(self, time_s: float, now_s: float, is_empty: bool) -> float:
        """How long to rest after a frame of this media time. The frames of an empty scene can all go at once."""
        step_s, late_s = time_s - self._time_s, now_s - time_s - self._lag_s
        self._time_s, self._lag_s = time_s, now_s - time_s
        if late_s > STALL_S:
            # Timestamps may not run at the clock's rate, so they set the pace only for a while.
            self._until_s = max(self._until_s, now_s) + 2 * late_s
        if is_empty or now_s >= self._until_s:
            self._due_s = now_s
        else:
            # Across a longer step, frames were lost and not queued.
            self._due_s = max(self._due_s + min(step_s, STALL_S) / CATCH_UP_RATE, now_s)
        return self._due_s - now_s
