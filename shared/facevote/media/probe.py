"""A quick look at a source, to tell a user whether it works and what it shows."""

import time
from dataclasses import dataclass, field, replace

import cv2

from facevote.media.address import Source
from facevote.media.frames import VideoFrame
from facevote.media.video import ReadOptions, Video, VideoInfo
from facevote.vision.planes import shrink

_MAX_WIDTH_PX = 640
_JPEG_QUALITY = 80
# Enough to measure the rate of a camera that states none.
_FRAMES_FOR_RATE = 10


@dataclass(frozen=True, slots=True)
class Probe:
    info: VideoInfo
    jpeg: bytes = field(repr=False)
    """An early frame, upright and at most 640 pixels wide."""


def probe(source: Source, options: ReadOptions = ReadOptions()) -> Probe:  # noqa: B008 - it is frozen
    """Open the source, and wait up to `timeout_s` for an undamaged frame; failing that, show a damaged one."""
    frames: list[VideoFrame] = []
    with Video(source, options) as video:
        info = video.info
        wanted = _FRAMES_FOR_RATE if source.live and info.fps is None else 1
        deadline_s = time.monotonic() + options.timeout_s
        for packet in video.packets():
            frames = (frames + video.decode(packet))[-wanted:]
            if (len(frames) == wanted and not frames[-1].damaged) or time.monotonic() > deadline_s:
                break
    if not frames:
        raise source.error(f"no keyframe came in {options.timeout_s:g} s; shorten the camera's keyframe interval")
    frame = frames[-1]
    width, height = frame.size
    fps = (len(frames) - 1) / (frame.time_s - frames[0].time_s) if len(frames) > 1 else info.fps
    scale = min(1, _MAX_WIDTH_PX / width)
    picture = shrink(frame.image(), (round(width * scale), max(1, round(height * scale))))
    jpeg = cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY])[1]
    return Probe(replace(info, width=width, height=height, fps=fps), jpeg.tobytes())
