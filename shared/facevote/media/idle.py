"""Idle mode: while a scene is empty, decode only its keyframes."""

from collections import deque
from collections.abc import Callable, Iterator

from facevote.media.frames import VideoFrame
from facevote.media.video import Packet, Video

# Sixteen seconds at 8 Mbit/s. Past it the held packets are decoded, so nothing is dropped.
MAX_HELD_BYTES = 16 << 20
# What a held packet costs beyond its data.
_PACKET_OVERHEAD_BYTES = 512
CATCH_UP_RATE = 2
"""Late frames go at this multiple of their pace. At once, they would outrun the cues, and split or lose a visit."""


class IdleReader:
    """Gives a video's frames in order, leaving out those between two keyframes that both show an empty scene.

    `is_empty` is asked at every packet. `differs` is shown a keyframe ahead of its turn, so it must not learn from it.
    """

    def __init__(
        self,
        video: Video,
        is_empty: Callable[[], bool],
        differs: Callable[[VideoFrame], bool],
        max_held_bytes: int = MAX_HELD_BYTES,
    ) -> None:
        self._video, self._is_empty, self._differs = video, is_empty, differs
        self._max_held_bytes = max_held_bytes
        self._held: list[Packet] = []
        """While idle: the last keyframe, and the packets since."""
        self._held_bytes = 0
        self._given_s = -1.0
        self._due: deque[Iterator[VideoFrame]] = deque()
        """For each packet that has not had its turn, its frames, which are decoded only as they are drawn."""

    @property
    def idle(self) -> bool:
        return bool(self._held)

    @property
    def behind(self) -> bool:
        """The next frames may be from earlier packets."""
        return bool(self._held or self._due)

    def __iter__(self) -> Iterator[VideoFrame]:
        for packet in self._video.packets():
            yield from self.decode(packet)

    def decode(self, packet: Packet) -> Iterator[VideoFrame]:
        """In place of `Video.decode`. Frames are decoded as they are taken, so take them all."""
        self._due.append(self._frames_of(packet))
        given = 0  # Packets set the pace, because sleeping would lose those that come over UDP.
        while self._due and (given < CATCH_UP_RATE or not packet.size):
            if (frame := next(self._due[0], None)) is None:
                self._due.popleft()
            else:
                yield frame
                given += not self._is_empty()

    def _frames_of(self, packet: Packet) -> Iterator[VideoFrame]:
        if packet.is_keyframe and self._is_empty():
            keyframe = self._video.decoder.peek(packet)
            if keyframe is not None and not self._differs(keyframe):
                yield from self._rest_from(packet, keyframe)
                return
        was_idle = self.idle
        self._hold(packet)
        ordinary = packet.size and not packet.is_keyframe
        if not (was_idle and ordinary and self._held_bytes <= self._max_held_bytes and self._is_empty()):
            yield from self._catch_up()

    def _hold(self, packet: Packet) -> None:
        self._held.append(packet)
        self._held_bytes += packet.size + _PACKET_OVERHEAD_BYTES

    def _release(self) -> list[Packet]:
        held, self._held, self._held_bytes = self._held, [], 0
        return held

    def _rest_from(self, packet: Packet, keyframe: VideoFrame) -> Iterator[VideoFrame]:
        decoder = self._video.decoder
        if self.idle:
            decoder.skip(self._release())
        else:
            yield from self._not_given(decoder.drain())
        self._hold(packet)
        yield from self._not_given([decoder.place(keyframe)])

    def _catch_up(self) -> Iterator[VideoFrame]:
        first, *rest = self._release()
        # Past the first frame that follows the keyframe, an earlier timestamp is a jump of the clock.
        leading = True
        yield from self._not_given(self._video.decode(first))
        for packet in rest:
            leading = leading and self._video.decoder.leads(packet, first)
            if leading:
                # In an open group of pictures, this frame comes before the keyframe and needs those left out.
                self._video.decoder.skip([packet])
            else:
                yield from self._not_given(self._video.decode(packet))

    def _not_given(self, frames: list[VideoFrame]) -> Iterator[VideoFrame]:
        # Catching up decodes the held keyframe a second time.
        for frame in frames:
            if frame.time_s > self._given_s:
                self._given_s = frame.time_s
                yield frame
