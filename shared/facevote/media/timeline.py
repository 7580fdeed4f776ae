"""Media time that starts at 0 and always moves forward, whatever the timestamps do."""

from dataclasses import dataclass

_LEAST_STEP_S = 0.001
# A timestamp this little behind is jitter, and is caught up with. One further behind starts a new count.
_JITTER_S = 0.25


@dataclass(slots=True)
class Timeline:
    """Numbers and times the frames of one stream."""

    step_s: float
    """The usual time between frames, which stands in where timestamps fail. It follows the stream."""
    max_gap_s: float
    """A longer gap is a jump of the source's clock, and not a pause."""
    index: int = -1
    time_s: float = 0.0
    _stamp_s: float | None = None
    _offset_s: float = 0.0

    def advance(self, stamp_s: float | None) -> None:
        """Move to the next frame, which has this timestamp."""
        self.index += 1
        time_s = self.time_s + self.step_s if self.index else 0.0
        if stamp_s is not None and stamp_s != self._stamp_s:
            gap_s = stamp_s + self._offset_s - self.time_s
            if self._stamp_s is None or not -_JITTER_S < gap_s <= self.max_gap_s:
                self._offset_s = time_s - stamp_s
            elif gap_s < _LEAST_STEP_S / 10:
                time_s = self.time_s + _LEAST_STEP_S
            else:
                time_s = stamp_s + self._offset_s
                self.step_s += (min(gap_s, 2 * self.step_s) - self.step_s) / 8
            self._stamp_s = stamp_s
        self.time_s = time_s
