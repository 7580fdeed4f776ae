"""A copy of a video with its faces hidden.

The file is decoded twice, side by side. The first reader runs ahead and keeps only frames of the analysis size, so
looking back costs no more memory at 8K than at 1080p.
"""

import math
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from functools import partial

import cv2

from facevote.effects import Effect, hide_on
from facevote.files.batch import Item
from facevote.files.covering import Covers, Moment, cover_faces
from facevote.files.sightings import TURNS, Finder
from facevote.files.threads import ahead, in_parallel
from facevote.files.videos import OnProgress, open_video, share_done
from facevote.media.canvas import Canvas
from facevote.media.video import VideoFrame
from facevote.media.writer import write_video
from facevote.vision.following import likeness
from facevote.vision.pyramid import Pyramid

_ANALYSIS_LINES = 1080
_SIDEWAYS_EVERY_S = 0.2
"""One of the three other turns is scanned this often."""
_THUMBNAIL = 32, 18
_CUT_LIKENESS = 0.5


def anonymize_video(
    item: Item, finder: Finder, effect: Effect, *, audio: bool = True, progress: OnProgress = lambda share: None
) -> tuple[int, int]:
    """Write the item's output. Returns the number of frames, and of those in which something is hidden."""
    assert item.output is not None
    frames = hidden = 0
    scout, info = open_video(item.source)
    with (
        scout,
        open_video(item.source)[0] as video,
        write_video(item.source, item.output, audio=audio, overwrite=item.overwrite) as writer,
        closing(_scanned(scout, finder)) as moments,
        closing(ahead(cover_faces(moments, finder), 1)) as plan,
    ):
        for frame in video:
            covers = next(plan, None)
            if covers is None or covers.time_s != frame.time_s:
                raise item.source.error("it changed while it was read; wait until it is complete")
            writer.write(frame, partial(_hide, covers, effect))
            frames, hidden = frames + 1, hidden + bool(covers.boxes)
            progress(share_done(info, frame.time_s))
    return frames, hidden


def _hide(covers: Covers, effect: Effect, canvas: Canvas) -> None:
    across, down = canvas.size[0] / covers.size[0], canvas.size[1] / covers.size[1]
    hide_on(canvas, [(x * across, y * down, w * across, h * down) for x, y, w, h in covers.boxes], effect)


def _scanned(frames: Iterable[VideoFrame], finder: Finder) -> Generator[Moment]:
    """Every frame is scanned whole, so that a face in a single frame is found. That part runs on every core."""
    with closing(in_parallel(lambda m: finder.scan(m.pyramid.level(0), m.turns), _moments(frames))) as scans:
        for moment, scan in scans:
            moment.sightings = scan.result()
            yield moment


def _moments(frames: Iterable[VideoFrame]) -> Iterator[Moment]:
    before, sideways_s, turn = None, -math.inf, 0
    for frame in frames:
        zoom = min(_ANALYSIS_LINES / min(frame.size), 1)
        width, height = (max(round(side * zoom) // 2, 1) * 2 for side in frame.size)
        thumbnail = cv2.resize(
            frame.glance((4 * _THUMBNAIL[0], 4 * _THUMBNAIL[1])), _THUMBNAIL, None, 0, 0, cv2.INTER_AREA
        )
        cut = before is None or (likeness(before, thumbnail) < _CUT_LIKENESS and cv2.absdiff(before, thumbnail).any())
        turns: tuple[int, ...] = (0,)
        if cut or frame.time_s - sideways_s >= 3 * _SIDEWAYS_EVERY_S:
            turns, sideways_s = TURNS, frame.time_s
        elif frame.time_s - sideways_s >= _SIDEWAYS_EVERY_S:
            turn, sideways_s = turn % 3 + 1, frame.time_s
            turns = 0, turn
        before = thumbnail
        yield Moment(frame.time_s, Pyramid(frame.planes((width, height))), bool(cut), turns)
