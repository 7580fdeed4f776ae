"""Carries a file's sound over to a new file, in step with its frames."""

import math
from collections.abc import Iterable
from fractions import Fraction
from typing import cast

import av
import av.filter
from av.audio.stream import AudioStream
from av.container import InputContainer, OutputContainer
from av.format import Flags

from facevote.media.containers import Container
from facevote.media.decoding import Packet
from facevote.media.timeline import Timeline

_BITS_PER_CHANNEL_S = 80_000
_IN_STEP_S = 0.02
_USUAL_RATE, _COMMON_RATES = 48_000, (22_050, 32_000, 44_100)
_MAX_BROADCAST_GAP_S = 10.0


class UnknownSoundError(Exception):
    """The source has sound, but none in a codec that FFmpeg knows."""


class Sound:
    """Every audio stream of a source. Each is copied where the container allows, and encoded again otherwise."""

    def __init__(self, source: InputContainer, output: OutputContainer, kind: Container, first_frame_s: float) -> None:
        """`first_frame_s` is the source's own timestamp of its first frame."""
        # Phones add spatial sound in a codec of their own. A broadcast can list a stream of which it holds nothing.
        streams = [stream for stream in source.streams.audio if stream.codec_context is not None and stream.rate]
        if not streams and any(stream.codec_context is None for stream in source.streams.audio):
            raise UnknownSoundError
        starts_s = [float(s.start_time * s.time_base) for s in streams if s.start_time is not None and s.time_base]
        origin_s = min([first_frame_s, *starts_s])
        self.lead_s = first_frame_s - origin_s
        """How long the sound runs before the first frame."""
        max_gap_s = _MAX_BROADCAST_GAP_S if source.format.flags & cast(int, Flags.ts_discont.value) else math.inf
        self._tracks = {s.index: _Track(s, output, kind, origin_s, max_gap_s) for s in streams}
        self._packets = source.demux(streams) if streams else iter(())
        self._written_s = -math.inf

    def write_until(self, time_s: float) -> None:
        while self._written_s < time_s and (packet := next(self._packets, None)) is not None:
            if packet.size:
                self._written_s = self._tracks[packet.stream_index].write(packet)

    def finish(self) -> None:
        self.write_until(math.inf)
        for track in self._tracks.values():
            track.finish()


class _Track:
    def __init__(
        self, source: AudioStream, output: OutputContainer, kind: Container, origin_s: float, max_gap_s: float
    ) -> None:
        self._source, self._output, self._origin_s = source, output, origin_s
        self._timeline = Timeline(1024 / source.rate, max_gap_s)
        self._start_s: float | None = None
        self._resampler: av.filter.Graph | None = None
        # AVI starts every stream at once, so late sound needs silence before it.
        late = kind.muxer == "avi" and (source.start_time or 0) * (source.time_base or 0) > origin_s + _IN_STEP_S
        self._copied = source.codec_context.codec.canonical_name.startswith(kind.copied_audio) and not late
        if self._copied:
            self._stream = output.add_stream_from_template(source)
        else:
            rates = av.Codec(kind.audio_codec, "w").audio_rates
            rate = source.rate if source.rate in (rates or _COMMON_RATES) else _USUAL_RATE
            channels = (
                source.channels if kind.audio_codec == "aac" and source.channels <= 6 else min(source.channels, 2)
            )
            self._stream = cast(AudioStream, output.add_stream(kind.audio_codec, rate, layout=f"{channels}c"))
            self._stream.bit_rate = _BITS_PER_CHANNEL_S * channels
        self._stream.disposition = source.disposition
        if source.language:
            self._stream.metadata["language"] = source.language

    def write(self, packet: Packet) -> float:
        """Write a packet, and return its time in the output."""
        tick_s = float(packet.time_base)
        stamp_s = None if packet.pts is None else packet.pts * tick_s
        if self._start_s is None:
            self._start_s = 0.0 if stamp_s is None else stamp_s - self._origin_s
        self._timeline.advance(stamp_s)
        if packet.duration:
            self._timeline.step_s = packet.duration * tick_s
        time_s = self._start_s + self._timeline.time_s
        packet.pts = packet.dts = round(time_s / tick_s)
        if self._copied:
            packet.stream = self._stream
            self._output.mux(packet)
        else:
            try:
                frames = self._source.decode(packet)
            except av.InvalidDataError:
                frames = []  # The resampler puts silence in its place.
            self._encode(frames)
        return time_s

    def finish(self) -> None:
        if not self._copied:
            self._encode(self._source.decode(None))
            if self._resampler is not None:
                self._encode([None])
            self._output.mux(self._stream.encode(None))

    def _encode(self, frames: Iterable[av.AudioFrame | None]) -> None:
        for frame in frames:
            if self._resampler is None:
                assert frame is not None
                self._resampler = self._make_resampler(frame)
            self._resampler.push(frame)
            while True:
                try:
                    resampled = cast(av.AudioFrame, self._resampler.pull())
                except (BlockingIOError, EOFError):
                    break
                self._output.mux(self._stream.encode(resampled))

    def _make_resampler(self, first: av.AudioFrame) -> av.filter.Graph:
        """It pads and trims the sound to its timestamps, which an encoder would ignore."""
        graph, stream = av.filter.Graph(), self._stream
        graph.link_nodes(
            graph.add_abuffer(
                sample_rate=first.sample_rate,
                format=first.format.name,
                layout=first.layout.name,
                time_base=first.time_base or self._source.time_base or Fraction(1, first.sample_rate),
            ),
            graph.add("aresample", f"async=1:min_hard_comp={_IN_STEP_S}:first_pts=0"),
            graph.add("aformat", f"f={stream.format.name}:r={stream.rate}:cl={stream.layout.name}"),
            graph.add("abuffersink"),
        ).configure()
        return graph
