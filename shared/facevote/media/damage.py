"""Which frames to distrust after data was lost."""

# A stream without keyframes renews its picture piece by piece, within a few seconds.
_REFRESH_S = 4.0
# FFmpeg flags every frame until it meets a recovery point, which some such streams never mark.
_LONGEST_KEYFRAME_INTERVAL_S = 20.0


class Damage:
    """Damage lasts until a clean keyframe or, if that is overdue, until the picture must have been renewed."""

    def __init__(self) -> None:
        self._lost = False
        self._lost_since_key_packet = False
        self._damaged_s: float | None = 0.0
        self._keyframe_s: float | None = None
        self._lasts_s = _REFRESH_S

    def note_key_packet(self) -> None:
        self._lost_since_key_packet = False

    def note_loss(self) -> None:
        self._lost = self._lost_since_key_packet = True

    def judge(self, time_s: float, keyframe: bool, corrupt: bool) -> bool:
        """Whether the next decoded frame is damaged."""
        if keyframe:
            if self._keyframe_s is not None:
                self._lasts_s = max(_REFRESH_S, 2 * (time_s - self._keyframe_s))
            self._keyframe_s = time_s
            # A decoder that reorders frames gives out a keyframe after it has taken in later packets.
            self._lost, self._damaged_s = self._lost_since_key_packet, None
            if not corrupt:
                return False
        if corrupt and self._keyframe_s is None and time_s > _LONGEST_KEYFRAME_INTERVAL_S:
            corrupt = False
        if corrupt or self._lost:
            self._lost, self._damaged_s = False, time_s
        return self._damaged_s is not None and time_s - self._damaged_s < self._lasts_s
