"""Turns one stream's packets into numbered, timed frames."""

from collections.abc import Callable, Iterable
from copy import copy
from typing import Any, TypeAlias, cast

import av
from av.video.codeccontext import VideoCodecContext
from av.video.stream import VideoStream

from facevote.media import drafts
from facevote.media.damage import Damage
from facevote.media.frames import VideoFrame
from facevote.media.h264_gaps import H264Gaps
from facevote.media.layout import Layout, Turn
from facevote.media.opening import DECODER_OPTIONS
from facevote.media.timeline import Timeline

Packet: TypeAlias = "av.Packet[Any]"

_MAX_REORDERED_FRAMES = 17


class Decoder:
    """A damaged packet is never fatal here: it marks the frames that follow it."""

    def __init__(self, stream: VideoStream, timeline: Timeline, tick_s: float, live: bool) -> None:
        """`tick_s` is the unit of the packets' timestamps."""
        self._timeline, self._tick_s, self._live = timeline, tick_s, live
        self._codec = stream.codec_context
        self._decode: Callable[[Packet | None], list[av.VideoFrame]] = self._codec.decode
        self._keyframe_codec: VideoCodecContext | None = None
        # AVI stores no presentation times, and FFmpeg's guesses are out of order where there are B-frames.
        self._by_dts = stream.container.format.name == "avi"
        declared = stream.sample_aspect_ratio
        self._container_aspect = declared if declared != self._codec.sample_aspect_ratio else None
        self._gaps = H264Gaps(self._codec.extradata or b"") if self._codec.name == "h264" else None
        self._damage = Damage()
        self.fruitless_packets = 0
        """How many packets in a row have given no frame."""
        self._format: tuple[Any, ...] = ()
        self._layout: Layout | None = None

    def start(self, threads: int) -> None:
        _configure(self._codec, threads, self._live)
        self._codec.open()

    def draft_while(self, is_empty: Callable[[], bool]) -> None:
        """Save work on frames that are only watched for change. The stream must describe itself, as over RTSP."""
        if self._codec.name in drafts.CODECS:
            draft = _twin(self._codec, self._live, drafts.OPTIONS)
            self._decode = drafts.Drafts(self._codec, draft, is_empty).decode

    @property
    def frames(self) -> int:
        return self._timeline.index + 1

    def decode(self, packet: Packet) -> list[VideoFrame]:
        """The frames that this packet completes. An empty packet gives those that the codec still holds."""
        damage = self._damage
        if packet.is_keyframe:
            damage.note_key_packet()
        gap = self._gaps is not None and packet.size and self._gaps.follows_gap(memoryview(packet))
        if packet.is_corrupt or (gap and not packet.is_keyframe):
            damage.note_loss()
        try:
            raws = self._decode(packet if packet.size else None)
        except av.FFmpegError:
            damage.note_loss()
            raws = []
        if not packet.size:
            self._codec.flush_buffers()
        self.fruitless_packets = 0 if raws else self.fruitless_packets + 1
        return [self._frame(raw) for raw in raws]

    def drain(self) -> list[VideoFrame]:
        """The frames that the codec still holds. The next packet must be a keyframe."""
        return self.decode(av.Packet())

    def peek(self, packet: Packet) -> VideoFrame | None:
        """Decode a keyframe on the side, leaving the stream's place as it is. None if it cannot stand alone."""
        try:
            if self._keyframe_codec is None:
                self._keyframe_codec = _twin(self._codec, self._live, {})
            self._keyframe_codec.flush_buffers()
            raws = self._keyframe_codec.decode(packet) or self._keyframe_codec.decode(None)
        except av.FFmpegError:
            return None
        if not raws or self._layout is None or packet.is_corrupt:
            return None
        raw = raws[0]
        if raw.is_corrupt or not raw.key_frame or (raw.width, raw.height) != self._format[:2]:
            return None
        # The container's rotation, aspect and colour tags reach only the stream's own codec.
        raw.colorspace, raw.color_range = self._format[3:]
        same = raw.format.name == self._format[2]
        return VideoFrame(raw, self._layout if same else Layout(raw, self._aspect(), self._layout.turn), -1, 0.0)

    def skip(self, packets: Iterable[Packet]) -> None:
        """Count packets as frames that have passed, without decoding them."""
        if self._gaps is not None:
            self._gaps.forget()
        stamps = [self._stamp_s(packet) for packet in packets if not packet.is_discard]
        known = [stamp_s for stamp_s in stamps if stamp_s is not None]
        reordered = self._codec.has_b_frames and len(known) == len(stamps)
        for stamp_s in sorted(known) if reordered else stamps:
            self._timeline.advance(stamp_s)

    def leads(self, packet: Packet, keyframe: Packet) -> bool:
        """Whether a packet that follows a keyframe is shown before it."""
        if packet.pts is None or keyframe.pts is None or self._by_dts or not self._codec.has_b_frames:
            return False
        return 0 < (keyframe.pts - packet.pts) * self._tick_s < _MAX_REORDERED_FRAMES * self._timeline.step_s

    def place(self, frame: VideoFrame) -> VideoFrame:
        """Number and time a frame from `peek` as the next one, without counting it."""
        timeline = copy(self._timeline)
        timeline.advance(self._stamp_s(frame.raw))
        return VideoFrame(frame.raw, frame.layout, timeline.index, timeline.time_s)

    def _frame(self, raw: av.VideoFrame) -> VideoFrame:
        if (kind := _format_of(raw)) != self._format or self._layout is None:
            self._format, self._layout = kind, Layout(raw, self._aspect(), Turn.of(raw))
        timeline = self._timeline
        timeline.advance(self._stamp_s(raw))
        damaged = self._damage.judge(timeline.time_s, raw.key_frame, raw.is_corrupt)
        return VideoFrame(raw, self._layout, timeline.index, timeline.time_s, damaged)

    def _aspect(self) -> float:
        return float(self._container_aspect or self._codec.sample_aspect_ratio or 1)

    def _stamp_s(self, item: "Packet | av.VideoFrame") -> float | None:
        stamp = item.dts if self._by_dts else item.pts
        return None if stamp is None else stamp * self._tick_s


def _twin(original: VideoCodecContext, live: bool, options: dict[str, str]) -> VideoCodecContext:
    codec = cast(VideoCodecContext, av.CodecContext.create(original.codec, "r"))
    codec.extradata = original.extradata
    codec.width, codec.height = original.width, original.height
    _configure(codec, 1, live)
    codec.options |= options
    return codec


def _configure(codec: VideoCodecContext, threads: int, live: bool) -> None:
    codec.thread_count = threads
    # Frame threads are faster, but each delays the output by a frame.
    codec.thread_type = "SLICE" if live else "AUTO"
    # A camera joined between keyframes shows life at once, in frames that are marked as damaged.
    # After a loss, the HEVC decoder would otherwise drop every frame up to the next keyframe, without a word.
    show_damaged = live or codec.name == "hevc"
    codec.options = DECODER_OPTIONS | ({"flags": "+output_corrupt"} if show_damaged else {})


def _format_of(raw: av.VideoFrame) -> tuple[Any, ...]:
    return raw.width, raw.height, raw.format.name, raw.colorspace, raw.color_range
