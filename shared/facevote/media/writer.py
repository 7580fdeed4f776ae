"""Writes a video again with new pictures, keeping its size, orientation, timing, colour tags and sound.

The new file is built from nothing, so no other stream, tag or side data of the source can reach it.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path
from typing import cast

import av
import numpy as np
from av.container import InputContainer, OutputContainer
from av.video.reformatter import ColorRange, Colorspace
from av.video.stream import VideoStream

from facevote.media.address import Source
from facevote.media.canvas import Canvas
from facevote.media.containers import Container, container_for
from facevote.media.frames import VideoFrame
from facevote.media.layout import Layout, Turn
from facevote.media.opening import ReadOptions, open_container, open_file
from facevote.media.sound import Sound, UnknownSoundError
from facevote.media.whole_file import refusal, whole_file

_ENCODER_OPTIONS = {
    "libx264": {"preset": "veryfast", "crf": "20"},
    "libx265": {"preset": "superfast", "crf": "20", "x265-params": "log-level=none"},
    "libvpx-vp9": {"deadline": "realtime", "cpu-used": "7", "crf": "26", "row-mt": "1"},
    "msmpeg4": {"qmin": "2", "qmax": "3"},
}
# Each of an encoder's threads holds frames of its own, and more than this gain little.
_ENCODER_THREADS = 8
_HELD_PIXELS = 100_000_000
"""Larger frames get fewer threads and a shorter look ahead, so that the encoder holds about this much."""
_FINE_TICK = Fraction(1, 90_000)
_USUAL_RATE, _HIGHEST_RATE = Fraction(25), 500
_SMALLEST_HEVC_PX = 64
_BT601 = 5
"""Its code in ITU-T H.273."""


@contextmanager
def write_video(source: Source, path: Path, *, audio: bool = True, overwrite: bool = True) -> Iterator["VideoWriter"]:
    """A writer for the frames of `source`. The file appears when the block ends, and only if nothing failed."""
    kind = container_for(path)
    try:
        with (
            whole_file(path, overwrite=overwrite) as partial,
            open_file(source) as file,
            open_container(source, ReadOptions(), file) as original,
            av.open(f"file:{partial}", "w", kind.muxer, container_options=dict(kind.options)) as output,
        ):
            writer = VideoWriter(original, output, kind, audio)
            yield writer
            writer.finish()
    except UnknownSoundError:
        raise source.error("its sound is in an unknown codec, and would be lost; give --no-audio to drop it") from None
    except av.FFmpegError as error:
        cause = str(error.strerror).lower()
        raise refusal(path, f"{source} cannot be stored in this format: {cause}; try another, such as .mkv") from None


class VideoWriter:
    """The first frame sets the size and format. Later ones that differ are scaled to it."""

    def __init__(self, original: InputContainer, output: OutputContainer, kind: Container, audio: bool) -> None:
        self._original, self._output, self._kind, self._audio = original, output, kind, audio
        self._stream: VideoStream | None = None
        self._sound: Sound | None = None
        self._last_picture: av.VideoFrame | None = None
        self._last_pts = -1
        self._durations: dict[int | None, int] = {}

    def write(self, frame: VideoFrame, paint: Callable[[Canvas], None]) -> None:
        """Write a copy of the frame, once `paint` has changed it."""
        if self._stream is None:
            self._stream = self._start(frame)
        picture, canvas = self._copy(frame, self._stream)
        paint(canvas)
        time_s = frame.time_s + (self._sound.lead_s if self._sound else 0)
        pts = max(round(time_s / self._tick), self._last_pts + 1)
        lasts_s = (frame.raw.duration or 0) * (frame.raw.time_base or 0) or 1 / self._rate
        if self._kind.fixed_rate:
            for missing in range(self._last_pts + 1, pts):
                self._put(self._stream, self._last_picture or picture, missing, 1)
        self._put(self._stream, picture, pts, 1 if self._kind.fixed_rate else max(round(lasts_s / self._tick), 1))
        if self._sound:
            self._sound.write_until(time_s)

    def finish(self) -> None:
        assert self._stream is not None, "a video that has no frame raises when it is read"
        self._encode(self._stream, None)
        if self._sound:
            self._sound.finish()

    def _put(self, stream: VideoStream, picture: av.VideoFrame, pts: int, duration: int) -> None:
        picture.pts, picture.time_base = pts, self._tick
        self._last_picture, self._last_pts, self._durations[pts] = picture, pts, duration
        self._encode(stream, picture)

    def _encode(self, stream: VideoStream, picture: av.VideoFrame | None) -> None:
        for packet in stream.encode(picture):
            # Without it, the last frame of a variable-rate file would lose its length.
            packet.duration = self._durations.pop(packet.pts, 0)
            self._output.mux(packet)

    def _start(self, frame: VideoFrame) -> VideoStream:
        raw, kind, turn = frame.raw, self._kind, frame.layout.turn
        described = cast(VideoStream, self._original.streams.best("video"))
        # FFmpeg's guess at a variable rate can be the rate of the clock itself.
        rates = described.guessed_rate, described.average_rate
        self._rate = next((rate for rate in rates if rate and rate <= _HIGHEST_RATE), _USUAL_RATE)
        tick = raw.time_base if raw.pts is not None else None
        self._tick = 1 / self._rate if kind.fixed_rate else max(tick or _FINE_TICK, _FINE_TICK)
        self._turn = turn if kind.turns else Turn()
        # VP9's pixels are made square: only WebM's header could give another shape, and PyAV cannot set it.
        stored = frame.layout.unturned_size if kind.muxer == "webm" else (raw.width, raw.height)
        width, height = self._turn.size(turn.size(stored))
        deep = kind.deep_codec and raw.format.components[0].bits > 8 and min(width, height) >= _SMALLEST_HEVC_PX
        codec = kind.deep_codec if deep and kind.deep_codec else kind.video_codec
        # H.264 and H.265 halve the colour only at even sizes.
        whole_colour = codec.startswith("libx26") and (width % 2 or height % 2)
        self._pixel_format = f"yuv{444 if whole_colour else 420}p{'10le' if deep else ''}"

        # With B-frames, FFmpeg's MP4 muxer gets the length of a variable-rate file wrong, and AVI loses their times.
        options = _ENCODER_OPTIONS[codec] | {"bf": "0"}
        held = _HELD_PIXELS // (width * height)
        if held < _ENCODER_THREADS:
            options["rc-lookahead"] = str(held)
        stream = cast(VideoStream, self._output.add_stream(codec, self._rate, options, time_base=self._tick))
        stream.width, stream.height, stream.pix_fmt = width, height, self._pixel_format
        stream.thread_type, stream.thread_count = "FRAME", min(max(held, 2), _ENCODER_THREADS)
        aspect = Fraction(frame.layout.unturned_size[0], stored[0])
        if (declared := described.sample_aspect_ratio) and abs(declared - aspect) * raw.width < 1:
            aspect = declared  # The frame's size is rounded to whole pixels.
        stream.codec_context.sample_aspect_ratio = aspect if turn.transpose == self._turn.transpose else 1 / aspect
        self._colours = _colour_coding(raw)
        stream.colorspace, stream.color_range = self._colours
        stream.color_primaries, stream.color_trc = raw.color_primaries, raw.color_trc
        if codec == "libx265" and kind.muxer in ("mp4", "mov"):
            stream.codec_context.codec_tag = "hvc1"  # Apple's players know no other.
        if self._turn != Turn():
            stream.set_display_matrix(_display_matrix(self._turn))

        self._layout = Layout(self._blank(stream), 1, self._turn)
        self._from_bgr = np.linalg.inv(np.vstack([self._layout.to_bgr, (0, 0, 0, 1)]))[:3]
        if self._audio:
            first_frame_s = float(raw.pts * tick) if raw.pts is not None and tick else 0.0
            self._sound = Sound(self._original, self._output, kind, first_frame_s)
        return stream

    def _blank(self, stream: VideoStream) -> av.VideoFrame:
        picture = av.VideoFrame(stream.width, stream.height, self._pixel_format)
        picture.colorspace, picture.color_range = self._colours
        return picture

    def _copy(self, frame: VideoFrame, stream: VideoStream) -> tuple[av.VideoFrame, Canvas]:
        """The decoder's own planes must not be painted on: it predicts later frames from them."""
        raw, turn = frame.raw, frame.layout.turn
        width, height = turn.size(self._turn.size((stream.width, stream.height)))
        coding = raw.width, raw.height, raw.format.name.replace("yuvj", "yuv"), _colour_coding(raw)
        if coding != (width, height, self._pixel_format, self._colours):
            raw = raw.reformat(
                width, height, self._pixel_format, dst_colorspace=self._matrix(), dst_color_range=self._colours[1]
            )
        picture = self._blank(stream)
        planes = [_upright(view, self._turn) for view in self._layout.views(picture)]
        for plane, view in zip(planes, self._layout.views(raw), strict=True):
            plane[:] = _upright(view, turn)
        return picture, Canvas(frame.size, planes, self._from_bgr)

    def _matrix(self) -> Colorspace | None:
        return Colorspace.ITU601 if self._colours[0] == _BT601 else None


def _colour_coding(raw: av.VideoFrame) -> tuple[int, int]:
    """The matrix and range in which a frame is written: its own, unless it is RGB or grey."""
    name = raw.format.name
    if not name.startswith(("yuv", "nv", "yuyv", "uyvy")):
        return _BT601, ColorRange.MPEG
    return raw.colorspace, ColorRange.JPEG if name.startswith("yuvj") else raw.color_range


def _upright(plane: np.ndarray, turn: Turn) -> np.ndarray:
    """As `Turn.apply`, but a view."""
    return (plane.T if turn.transpose else plane)[:: -1 if turn.flip_y else 1, :: -1 if turn.flip_x else 1]


def _display_matrix(turn: Turn) -> list[int]:
    """The inverse of `Turn.of`, in the fixed point of libavutil/display.h."""
    x, y = (-1 << 16 if flipped else 1 << 16 for flipped in (turn.flip_x, turn.flip_y))
    a, b, c, d = (0, y, x, 0) if turn.transpose else (x, 0, 0, y)
    return [a, b, 0, c, d, 0, 0, 0, 1 << 30]
