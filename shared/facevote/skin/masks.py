"""Writes the skin mask of a photo or a video file."""

from collections.abc import Iterable
from fractions import Fraction
from itertools import tee
from pathlib import Path
from typing import BinaryIO

import cv2
import numpy as np

from facevote.errors import FacevoteError
from facevote.media.address import parse_source
from facevote.media.photo import is_photo, read_photo
from facevote.skin.files import replacing
from facevote.skin.maps import likelihood_image, likelihood_images
from facevote.skin.table import THRESHOLD, SkinTable
from facevote.vision.planes import Bytes

_PHOTO_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".webp")
_CONTAINERS = {".mp4": "mp4", ".mov": "mov", ".mkv": "matroska"}
_TICK_S = Fraction(1, 90_000)


def write_mask(table: SkinTable, source: Path, output: Path, *, adapt: bool = False, soft: bool = False) -> None:
    """White for skin and black for the rest or, if `soft`, the likelihood as grey."""

    def shade(likelihood: Bytes) -> Bytes:
        return likelihood if soft else (likelihood >= THRESHOLD) * np.uint8(255)

    if is_photo(source):
        suffix = _suffix(output, "photo", _PHOTO_SUFFIXES)
        mask = shade(likelihood_image(table, read_photo(source), adapt=adapt))
        with replacing(output) as file:
            file.write(cv2.imencode(suffix, mask)[1].tobytes())
        return

    from facevote.media.video import Video

    with Video(parse_source(source)) as video:
        container = _CONTAINERS[_suffix(output, "video", tuple(_CONTAINERS))]
        frames, timed = tee((frame.image(), frame.time_s) for frame in video)
        masks = map(shade, likelihood_images(table, frames, adapt=adapt))
        with replacing(output) as file:
            _write_video(file, container, zip(masks, (time_s for _, time_s in timed), strict=True), video.info.fps)


def _suffix(output: Path, kind: str, suffixes: tuple[str, ...]) -> str:
    if output.suffix.lower() not in suffixes:
        raise FacevoteError(f"{output}: the mask of a {kind} is a {kind}; end its name in {', '.join(suffixes)}")
    return output.suffix.lower()


def _write_video(file: BinaryIO, container: str, masks: Iterable[tuple[Bytes, float]], fps: float | None) -> None:
    import av

    with av.open(file, "w", format=container) as output:
        stream = output.add_stream("libx264", Fraction(fps or 25).limit_denominator(1001), {"preset": "veryfast"})
        for index, (mask, time_s) in enumerate(masks):
            if not index:
                stream.height, stream.width = mask.shape
                stream.pix_fmt = "yuv444p" if stream.width % 2 or stream.height % 2 else "yuv420p"
                stream.codec_context.time_base = _TICK_S
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(mask), "gray")
            frame.pts, frame.time_base = round(time_s / _TICK_S), _TICK_S
            output.mux(stream.encode(frame))
        output.mux(stream.encode())
