"""Writes the skin mask of a photo or a video file."""

from operator import methodcaller
from pathlib import Path

import numpy as np

from facevote.media.address import parse_source
from facevote.media.photo import is_photo, read_photo
from facevote.media.photo_writer import write_photo
from facevote.skin.maps import SkinMapper
from facevote.skin.table import THRESHOLD, SkinTable
from facevote.vision.planes import Bytes


def write_mask(table: SkinTable, path: Path, output: Path, *, adapt: bool = False, soft: bool = False) -> None:
    """White for skin and black for the rest or, if `soft`, the likelihood as grey."""

    mapper = SkinMapper(table, adapt=adapt)

    def mask(image: Bytes, time_s: float = 0.0) -> Bytes:
        likelihood = mapper.likelihood(image, time_s)
        return likelihood if soft else (likelihood >= THRESHOLD) * np.uint8(255)

    if is_photo(path):
        write_photo(output, mask(read_photo(path)))
        return

    from facevote.media.video import Video
    from facevote.media.writer import write_video

    source = parse_source(path)
    with Video(source) as video, write_video(source, output, audio=False) as writer:
        for frame in video:
            writer.write(frame, methodcaller("paste", mask(frame.image(), frame.time_s)))
