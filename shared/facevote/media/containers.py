"""The kinds of video file that can be written, by the ending of their name."""

from dataclasses import dataclass, field
from pathlib import Path

from facevote.media.whole_file import refusal


@dataclass(frozen=True, slots=True)
class Container:
    muxer: str
    video_codec: str
    deep_codec: str | None
    """For more than 8 bits. Few players know H.264 of that depth."""
    audio_codec: str
    copied_audio: tuple[str, ...]
    """The beginnings of the names of the codecs that are copied as they are."""
    turns: bool = False
    """It can tell the player to rotate the picture."""
    fixed_rate: bool = False
    """It counts time in frames, so a pause is filled with repeats."""
    options: dict[str, str] = field(default_factory=dict)


_COMMON = "aac", "mp3", "ac3", "eac3"
_INDEX_FIRST = {"movflags": "+faststart"}
_MP4 = Container("mp4", "libx264", "libx265", "aac", (*_COMMON, "opus", "flac", "alac"), True, options=_INDEX_FIRST)
_MOV = Container(
    "mov", "libx264", "libx265", "aac", (*_COMMON, "alac", "pcm_s16", "pcm_s24"), True, options=_INDEX_FIRST
)
_MKV_AUDIO = *_COMMON, "mp2", "opus", "vorbis", "flac", "alac", "dts", "truehd", "pcm_s16le", "pcm_s24le"
_TS = Container("mpegts", "libx264", "libx265", "aac", (*_COMMON, "mp2"))
CONTAINERS = {
    ".mp4": _MP4,
    ".m4v": _MP4,
    ".mov": _MOV,
    ".mkv": Container("matroska", "libx264", "libx265", "aac", _MKV_AUDIO, turns=True),
    ".webm": Container("webm", "libvpx-vp9", None, "libopus", ("opus", "vorbis")),
    ".ts": _TS,
    ".mts": _TS,
    ".avi": Container("avi", "libx264", None, "pcm_s16le", ("mp2", "mp3", "ac3", "pcm_s16le"), fixed_rate=True),
    ".mpg": Container("vob", "libx264", None, "libmp3lame", ("mp2", "mp3", "ac3"), fixed_rate=True),
    ".wmv": Container("asf", "msmpeg4", None, "wmav2", ("wmav",)),
}


def container_for(path: Path) -> Container:
    if path.suffix.lower() not in CONTAINERS:
        raise refusal(path, f"a video cannot be written under this name; end it in one of {' '.join(CONTAINERS)}")
    return CONTAINERS[path.suffix.lower()]
