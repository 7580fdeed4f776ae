"""When a tracker may rest. Decoding empties the caches between samples, so several in a row cost a sixth less."""

import math

_FEWEST_CAMERAS = 3
"""With fewer sending, a rest would gather too little to be worth its delay."""
_SENDING_FOR_S = 0.3
_LONGEST_S = 0.15


class Rounds:
    """A round begins with a sample, and lasts as long as the quickest camera takes to send its next."""

    def __init__(self) -> None:
        self.ends_s = -math.inf
        self._sending: dict[str, tuple[float, float]] = {}
        """By camera: when its last sample came, and the least time between its samples."""

    def note(self, camera: str, sample_s: float, now_s: float) -> None:
        self._sending[camera] = now_s, sample_s
        if now_s >= self.ends_s:
            self._sending = {name: last for name, last in self._sending.items() if now_s - last[0] <= _SENDING_FOR_S}
            if len(self._sending) >= _FEWEST_CAMERAS:
                self.ends_s = now_s + min(_LONGEST_S, *(pace_s for _, pace_s in self._sending.values()))
