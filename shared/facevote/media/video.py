"""Reads a camera or a video file, frame by frame."""

import time
from collections.abc import Generator, Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self, cast

import av
import av.error
from av.format import Flags as FormatFlags
from av.stream import Disposition
from av.video.stream import VideoStream

from facevote.errors import SourceError
from facevote.media.address import Source
from facevote.media.arrivals import Arrivals
from facevote.media.decoding import Decoder, Packet
from facevote.media.frames import VideoFrame
from facevote.media.limits import MAX_FRAME_PIXELS
from facevote.media.opening import ReadOptions, explain, open_container, open_file
from facevote.media.timeline import Timeline
from facevote.media.truncation import is_truncated

__all__ = ["Packet", "ReadOptions", "Video", "VideoFrame", "VideoInfo"]

_USUAL_FPS = 25.0
_MAX_FPS = 1000
# A screen recording may stand still for minutes. In formats whose clock may jump, FFmpeg draws the line at 10 s.
_MAX_GAP_S = 600.0
_MAX_BROADCAST_GAP_S = 10.0
# Longer than any camera's keyframe interval.
_MAX_FRUITLESS_PACKETS = 750
_ARRIVAL_TICK_S = 1e-6
_DEVICE_POLL_S = 0.005
_TRUNCATED = "the file is cut short; copy or download it again"
_LIMIT = f"{MAX_FRAME_PIXELS // 10**6} million pixels"


@dataclass(frozen=True, slots=True)
class VideoInfo:
    """What the source says of itself; None where it is unknown. A file's size is its first frame's, upright."""

    width: int | None
    height: int | None
    codec: str
    fps: float | None
    duration_s: float | None
    frames: int | None


class Video:
    """An open source, for one thread and one pass. Every failure is a SourceError that holds no password."""

    def __init__(self, source: Source, options: ReadOptions = ReadOptions()) -> None:  # noqa: B008 - it is frozen
        self.source, self._options = source, options
        self._resources = ExitStack()
        self._opened_s = time.monotonic()
        self._truncated = False
        try:
            self._open()
            return
        except (av.FFmpegError, OSError, RuntimeError) as error:
            cause = (
                _TRUNCATED if self._truncated else explain(error, source, options, time.monotonic() - self._opened_s)
            )
        except BaseException:
            self.close()
            raise
        # Raised out here so that FFmpeg's exception, which holds the address, is not in its chain.
        self.close()
        raise source.error(cause)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Frames that were read stay valid."""
        self._resources.close()

    @cached_property
    def info(self) -> VideoInfo:
        if self.source.live:
            return self._declared
        # PyAV shows rotation only on a decoded frame. A second reader leaves this one at its place.
        with suppress(SourceError), Video(self.source) as twin:
            width, height = next(iter(twin)).size
            return replace(self._declared, width=width, height=height)
        return self._declared

    def __iter__(self) -> Iterator[VideoFrame]:
        for packet in self.packets():
            yield from self.decode(packet)

    def packets(self) -> Iterator[Packet]:
        """The video's packets. The last is empty, and draws out the frames that the codec still holds.

        A live source never just ends: it raises. So does a file that is cut short, after its last packet.
        """
        cause = yield from self._live_packets() if self.source.live else self._file_packets()
        yield av.Packet()
        if cause is None and not self.decoder.frames:
            cause = f"no frame can be decoded: the video is empty, damaged or encrypted, or a frame has over {_LIMIT}"
        if cause is not None:
            raise self.source.error(cause)

    def decode(self, packet: Packet) -> list[VideoFrame]:
        """The frames that a packet completes. Packets may be held back, but must come in order."""
        frames = self.decoder.decode(packet)
        if self.decoder.fruitless_packets > _MAX_FRUITLESS_PACKETS and self.source.live:
            raise self.source.error("data arrives, but no frame can be decoded; turn off the stream's encryption")
        return frames

    def _open(self) -> None:
        source, options = self.source, self._options
        file = None
        if not source.live:
            file = self._resources.enter_context(open_file(source))
            self._truncated = is_truncated(file)
            file.seek(0)
        self._container = self._resources.enter_context(open_container(source, options, file))
        # FFmpeg gives up quietly on a stream that it has waited for in vain, and the first read would wait again.
        if source.live and time.monotonic() - self._opened_s >= options.timeout_s:
            raise source.error(self._no_media())
        stream = self._stream = self._choose_stream()

        # FFmpeg would stamp these frames at 25 a second, however fast they come.
        unstamped = self._format_has(FormatFlags.no_timestamps) or self._container.format.name.endswith(
            ("jpeg", "_pipe")
        )
        self._stamp_arrival = source.live and unstamped
        self._declared = self._describe()
        max_gap_s = _MAX_BROADCAST_GAP_S if self._format_has(FormatFlags.ts_discont) else _MAX_GAP_S
        step_s = 1 / (self._declared.fps or _USUAL_FPS)
        self._timeline = Timeline(step_s, options.timeout_s if source.live else max_gap_s)
        tick_s = _ARRIVAL_TICK_S if self._stamp_arrival else float(stream.time_base or 0)
        self.decoder = Decoder(stream, self._timeline, tick_s, source.live)
        self.decoder.start(options.threads)

    def _format_has(self, flag: FormatFlags) -> bool:
        return bool(self._container.format.flags & cast(int, flag.value))

    def _choose_stream(self) -> VideoStream:
        videos = [video for video in self._container.streams.video if not video.disposition & Disposition.attached_pic]
        if not videos:
            sound = ", only sound" if self._container.streams.audio else ""
            raise self.source.error(_TRUNCATED if self._truncated else f"it has no video{sound}")
        best = self._container.streams.best("video")
        stream = next((video for video in videos if video is best), videos[0])
        if stream.codec_context is None:
            raise self.source.error("its video codec is not supported; use H.264 or H.265")
        if stream.width * stream.height > MAX_FRAME_PIXELS:
            raise self.source.error(f"its frames of {stream.width}×{stream.height} are over the limit of {_LIMIT}")
        return stream

    def _describe(self) -> VideoInfo:
        stream, codec = self._stream, self._stream.codec_context
        if self.source.kind in ("rtsp", "http"):
            rate = None if self._stamp_arrival else codec.framerate
        elif self._format_has(FormatFlags.no_timestamps):
            rate = codec.framerate or stream.average_rate
        else:
            rate = stream.average_rate or stream.guessed_rate
        duration_s = None
        if not self.source.live and stream.duration and stream.time_base:
            duration_s = float(stream.duration * stream.time_base)
        elif not self.source.live and self._container.duration:
            duration_s = self._container.duration / av.time_base
        width, height = stream.width, stream.height
        fps = float(rate) if rate and rate <= _MAX_FPS else None
        return VideoInfo(
            width or None, height or None, codec.codec.canonical_name, fps, duration_s, stream.frames or None
        )

    def _file_packets(self) -> Generator[Packet, None, str | None]:
        # An AVI file numbers its frames. If the last one is reached, what is cut off is the index, which is not needed.
        last_dts = self._stream.frames - 1 if self._container.format.name == "avi" else -1
        try:
            for packet in self._container.demux(self._stream):
                if packet.size:
                    if packet.dts == last_dts >= 0:
                        self._truncated = False
                    yield packet
        except (av.FFmpegError, OSError):
            return _TRUNCATED if self._truncated else "the rest of the file is damaged or unreadable; copy it again"
        return _TRUNCATED if self._truncated else None

    def _live_packets(self) -> Generator[Packet, None, str | None]:
        timeout_s, index = self._options.timeout_s, self._stream.index
        started, arrivals = False, Arrivals()
        waiting_since_s = time.monotonic()
        while time.monotonic() - waiting_since_s < timeout_s:
            try:
                # Every stream is read, so that sound which goes on cannot hide video which has stopped.
                for packet in self._container.demux():
                    now_s = time.monotonic()
                    # At its timeout FFmpeg gives out the packet that it was assembling, and would then wait again.
                    if now_s - waiting_since_s >= timeout_s:
                        break
                    if packet.size and packet.stream_index == index:
                        if self._stamp_arrival:
                            stamp_s = arrivals.stamp_s(now_s - waiting_since_s, self._timeline.step_s, now_s)
                            packet.pts = packet.dts = round(stamp_s / _ARRIVAL_TICK_S)
                        started = True
                        yield packet
                        waiting_since_s = time.monotonic()
                else:
                    return "the stream ended: the camera closed the connection"
            except (BlockingIOError, av.error.InvalidDataError):
                time.sleep(_DEVICE_POLL_S)
            except (av.error.ExitError, TimeoutError):
                break
            except av.FFmpegError as error:
                return f"the stream ended: {str(error.strerror).lower()}"
        return (
            f"timed out: no video for {timeout_s:g} s; check the camera and the network"
            if started
            else self._no_media()
        )

    def _no_media(self) -> str:
        advice = 'set transport = "tcp"' if self._options.transport == "udp" else "check it, or raise timeout_s"
        return f"no media: the camera answered, but sent no video in {self._options.timeout_s:g} s; {advice}"
