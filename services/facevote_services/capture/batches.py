"""When a capture may sleep. Waking for every packet, with cold caches, costs far more than decoding in batches."""

import math

from facevote.media.arrivals import STALL_S

_WAITED_S = 0.003
"""A read that took this long had to wait for the camera, so no packet was queued behind it."""
_TRUSTED_S = 1.0
"""Timestamps may not run at the clock's rate. Past this long since such a read, a backlog might be building."""
_LONGEST_S = 0.25
_MARGIN_S = 0.004


class Batches:
    """Frames that will be passed over need not be decoded until the next one that will not has arrived."""

    def __init__(self) -> None:
        self._time_s = self._step_s = self._lag_s = 0.0
        self._level_at_s = -math.inf

    def note(self, time_s: float, waited_s: float, now_s: float) -> None:
        """A frame of this media time has been decoded, after a read that took `waited_s`."""
        self._step_s, self._time_s = time_s - self._time_s, time_s
        if _WAITED_S < waited_s <= STALL_S:
            self._level_at_s, self._lag_s = now_s, now_s - time_s

    def rest_s(self, wanted_s: float, now_s: float) -> float:
        """How long until the first frame at or after media time `wanted_s` has come; 0 to read on at once."""
        if now_s - self._level_at_s > _TRUSTED_S or not 0 < self._step_s < wanted_s - self._time_s:
            return 0.0
        frames = min(math.ceil((wanted_s - self._time_s) / self._step_s), _LONGEST_S // self._step_s)
        rest_s = self._time_s + frames * self._step_s + self._lag_s + _MARGIN_S - now_s
        return min(rest_s, _LONGEST_S) if rest_s > self._step_s else 0.0
