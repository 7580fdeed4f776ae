"""Draft decoding: every frame of an empty scene is still looked at, but without the deblocking filter.

That filter is a fifth of the work, and change shows as well without it. Its absence builds up from frame to frame, so
the packets since the keyframe are held, and decoded again in full as soon as there is something to see.
"""

import math
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import av
from av.video.codeccontext import VideoCodecContext
from av.video.frame import PictureType

OPTIONS = {"skip_loop_filter": "nokey"}
CODECS = "h264", "hevc"
_LONGEST_CATCH_UP_S = 0.25
"""Catching up delays the next frame. A stream that takes more CPU time from keyframe to keyframe is never drafted."""


class Drafts:
    """Stands in for the exact codec of a stream whose frames come in order."""

    def __init__(self, exact: VideoCodecContext, draft: VideoCodecContext, is_empty: Callable[[], bool]) -> None:
        self._exact, self._draft, self._is_empty = exact, draft, is_empty
        self._held: list[av.Packet[Any]] = []
        """While drafting: the last keyframe, and the packets since. They are at most twice as many as the last time."""
        self._since_keyframe = self._most_held = 0
        self._keyframe_cpu_s = -math.inf

    def decode(self, packet: "av.Packet[Any] | None") -> list[av.VideoFrame]:
        self._since_keyframe += 1
        if packet is not None and packet.is_keyframe:
            if self._is_worth_drafting() and (raws := self._begin(packet)):
                return raws
        elif packet is not None and 0 < len(self._held) < self._most_held and self._is_empty():
            self._held.append(packet)
            return self._draft.decode(packet)
        if self._held:
            self._catch_up()
        return self._exact.decode(packet)

    def _is_worth_drafting(self) -> bool:
        before_s, self._keyframe_cpu_s = self._keyframe_cpu_s, time.thread_time()
        self._most_held, self._since_keyframe = 2 * self._since_keyframe, 0
        quick = self._keyframe_cpu_s - before_s < _LONGEST_CATCH_UP_S
        return quick and not self._exact.has_b_frames and self._is_empty()

    def _begin(self, keyframe: "av.Packet[Any]") -> list[av.VideoFrame]:
        raws = []
        with suppress(av.FFmpegError):
            # A flush frees the codec's frames, which are slow to get back. One keyframe shows what the rest are like.
            if not self._held:
                self._draft.flush_buffers()
            raws = self._draft.decode(keyframe)
        # A stream that renews its picture piece by piece flags packets as keyframes that cannot stand alone.
        if len(raws) == 1 and raws[0].pict_type == PictureType.I and not raws[0].is_corrupt:
            self._held = [keyframe]
            return raws
        return []

    def _catch_up(self) -> None:
        held, self._held = self._held, []
        self._exact.flush_buffers()
        for packet in held:
            with suppress(av.FFmpegError):
                self._exact.decode(packet)
