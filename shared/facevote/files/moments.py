"""Scanning a video for faces to hide. Whatever changes is scanned in every frame, so one frame of a face is enough."""

import math
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field

import cv2

from facevote.files.sightings import TURNS, Finder, Sighting
from facevote.files.threads import in_parallel
from facevote.vision.boxes import Window
from facevote.vision.following import likeness
from facevote.vision.planes import Bytes, Rect, Size, shrink
from facevote.vision.pyramid import Pyramid
from facevote.vision.sampling import Frame

_ANALYSIS_LINES = 1080
_WHOLE_EVERY_S = 0.25
"""This often the whole frame is scanned: upright, and in one of the three other turns."""
_CELL_PX = 8
_LEAST_CHANGE = 8
"""In grey levels, averaged over a cell."""
_MARGIN_PX, _MARGIN_SHARE = 32, 0.3
"""A face needs surroundings to be found, and a region of change may be one face."""
_THUMBNAIL = 32, 18
_CUT_SHARE, _CUT_LIKENESS = 0.6, 0.5
"""At a cut most of the picture changes, and not as it does with a change of light."""


@dataclass(slots=True, eq=False)
class Moment:
    """A frame at the analysis size, and what is known of it."""

    time_s: float
    pyramid: Pyramid
    cut: bool
    """It is unlike the frame before."""
    region: Rect | None
    """The part that is scanned, if any."""
    turns: tuple[int, ...]
    sightings: list[Sighting] = field(default_factory=list)
    covers: list[Window] = field(default_factory=list)

    @property
    def size(self) -> Size:
        return self.pyramid.planes.size

    def scan(self, finder: Finder, turns: Iterable[int]) -> list[Sighting]:
        return finder.scan_region(self.pyramid.planes, turns, self.region) if self.region else []


def scanned_moments(frames: Iterable[Frame], finder: Finder) -> Generator[Moment]:
    """Each frame with its sightings. Scans need no state, so they run on every core."""

    def scan(moment: Moment) -> list[Sighting]:
        found = moment.scan(finder, moment.turns)
        # Once in each round of the turns.
        return found + finder.scan_closely(moment.pyramid.planes, found) if TURNS[-1] in moment.turns else found

    with closing(in_parallel(scan, _moments(frames))) as scans:
        for moment, sightings in scans:
            moment.sightings = sightings.result()
            yield moment


def _moments(frames: Iterable[Frame]) -> Iterator[Moment]:
    before, whole_s, turn = None, -math.inf, 0
    for frame in frames:
        zoom = min(_ANALYSIS_LINES / min(frame.size), 1)
        width, height = (max(round(side * zoom) // 2, 1) * 2 for side in frame.size)
        planes = frame.planes((width, height))
        cells = shrink(planes.luma, (-(-width // _CELL_PX), -(-height // _CELL_PX)))
        if before is None or before.shape != cells.shape:
            region, cut = None, True
        else:
            changed = cv2.threshold(cv2.absdiff(before, cells), _LEAST_CHANGE, 255, cv2.THRESH_BINARY)[1]
            region = _region_around(cv2.boundingRect(changed), planes.size)
            cut = cv2.countNonZero(changed) > _CUT_SHARE * changed.size and _is_unlike(before, cells)
        turns: tuple[int, ...] = (0,)
        if cut or frame.time_s - whole_s >= _WHOLE_EVERY_S:
            turn = turn % 3 + 1
            turns = TURNS if cut or frame.time_s - whole_s >= 2 * _WHOLE_EVERY_S else (0, turn)
            region, whole_s = (0, 0, width, height), frame.time_s
        before = cells
        yield Moment(frame.time_s, Pyramid(planes), cut, region, turns)


def _is_unlike(before: Bytes, now: Bytes) -> bool:
    return likeness(shrink(before, _THUMBNAIL), shrink(now, _THUMBNAIL)) < _CUT_LIKENESS


def _region_around(changed: Sequence[int], size: Size) -> Rect | None:
    x, y, width, height = (_CELL_PX * cells for cells in changed)
    if not width:
        return None
    margin = _MARGIN_PX + 2 * round(_MARGIN_SHARE * min(width, height) / 2)
    left, top = max(x - margin, 0), max(y - margin, 0)
    return left, top, min(x + width + margin, size[0]) - left, min(y + height + margin, size[1]) - top
