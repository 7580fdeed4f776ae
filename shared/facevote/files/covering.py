"""Decides what to cover in each frame of a video. Frames wait a moment, so that a new face can be followed back."""

import math
from collections import deque
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from facevote.faces import Box
from facevote.files.moments import Moment
from facevote.files.sightings import Finder, Sighting, box_of, distinct
from facevote.files.trail import Trail
from facevote.vision.boxes import Window, best_pairs, overlap
from facevote.vision.planes import Floats, Size

_LOOK_BACK_S = 2.0
_LOOK_BACK_FRAMES = 8, 120
_LOOK_BACK_PIXELS = 130_000_000
"""About 260 MB, with the colour planes and the halvings."""
_NEWCOMER_S = 0.25
"""A new face is followed forwards for this long first, to learn its velocity and whether it is real."""
_MATCH_OVERLAP, _SAME_FACE_OVERLAP = 0.25, 0.6
_VERIFIED_SCORE = 0.4
_UNSCANNED_S = 3.0
_SURE_SCORE = 0.9
_TURN_LASTS_S = 5.0


class Covers(NamedTuple):
    """The faces to hide in one frame, in a picture of `size`."""

    time_s: float
    size: Size
    boxes: list[Box]


def cover_faces(moments: Iterable[Moment], finder: Finder) -> Iterator[Covers]:
    """The covers of every scanned frame, in order."""
    coverer = _Coverer(finder)
    for moment in moments:
        if coverer.recent and moment.size != coverer.recent[-1].size:
            yield from coverer.release(everything=True)
            coverer = _Coverer(finder)
        coverer.take(moment)
        yield from coverer.release(everything=False)
    yield from coverer.release(everything=True)


class _Coverer:
    def __init__(self, finder: Finder) -> None:
        self.recent: deque[Moment] = deque()
        self._finder = finder
        self._trails: list[Trail] = []
        self._newcomers: deque[tuple[Trail, Moment, Sighting]] = deque()
        self._turn_seen_s: dict[int, float] = {}

    def take(self, moment: Moment) -> None:
        self._scan_sideways(moment)
        found, trails, now_s = moment.sightings, self._trails, moment.time_s
        if moment.cut:
            for trail in trails:
                trail.meet_cut()
        table = overlap(_array(s.window for s in found)[:, None], _array(trail.expected(now_s) for trail in trails))
        pairs = dict(best_pairs(table, _MATCH_OVERLAP))
        for i, j in pairs.items():
            trails[j].scanned_s = now_s
            self._see(trails[j], found[i], moment)
        kept = [trails[j] for j in pairs.values()]
        for i, sighting in enumerate(found):
            if i not in pairs and sighting.score >= self._finder.min_score:
                kept.append(Trail(sighting, moment.pyramid, now_s))
                self._newcomers.append((kept[-1], moment, sighting))
        moment.sightings = [trail.last for trail in kept]
        moment.covers += [window for trail in kept for window in trail.covers()]
        matched = set(pairs.values())
        self._trails = kept + self._follow([trail for j, trail in enumerate(trails) if j not in matched], moment)
        self.recent.append(moment)

    def release(self, *, everything: bool) -> Iterator[Covers]:
        """The frames that no later one can change any more."""
        while self._newcomers and (everything or not self._is_young(self._newcomers[0][1])):
            self._follow_back(*self._newcomers.popleft())
        while self.recent and (everything or self._is_full()):
            moment = self.recent.popleft()
            yield Covers(moment.time_s, moment.size, [box_of(window) for window in moment.covers])

    def _is_full(self) -> bool:
        count, (fewest, most) = len(self.recent), _LOOK_BACK_FRAMES
        long = self.recent[-1].time_s - self.recent[0].time_s > _LOOK_BACK_S
        return count > fewest and (long or count > most or count * math.prod(self.recent[0].size) > _LOOK_BACK_PIXELS)

    def _is_young(self, first: Moment) -> bool:
        """Whether a newcomer can wait. At high frame rates it cannot, or the frames before it would be gone."""
        waited = len(self.recent) - self.recent.index(first)
        return self.recent[-1].time_s - first.time_s < _NEWCOMER_S and not (
            self._is_full() and 4 * waited > len(self.recent)
        )

    def _scan_sideways(self, moment: Moment) -> None:
        """Once a face has been seen sideways, as from a camera on its side, every frame is scanned that way too."""
        lately = (turn for turn, seen_s in self._turn_seen_s.items() if moment.time_s - seen_s < _TURN_LASTS_S)
        more = moment.scan(self._finder, [turn for turn in lately if turn not in moment.turns])
        moment.sightings = distinct(moment.sightings + more)
        self._turn_seen_s |= {s.turn: moment.time_s for s in moment.sightings if s.score >= _SURE_SCORE}

    def _see(self, trail: Trail, sighting: Sighting, moment: Moment) -> None:
        """If the face had been lost, the straight way from there is covered too."""
        if trail.missed:
            start, way = np.array(trail.last.window), np.subtract(sighting.window, trail.last.window)
            for between in self.recent:
                if 0 < (share := (between.time_s - trail.seen_s) / (moment.time_s - trail.seen_s)) < 1:
                    between.covers.append(tuple((start + share * way).tolist()))
        trail.see(sighting, moment.pyramid, moment.time_s)

    def _follow(self, trails: list[Trail], moment: Moment) -> list[Trail]:
        """Carry faces into a frame where no scan found them, and return those that go on."""
        if not trails:
            return []
        searched = [trail.search(moment.pyramid, moment.time_s) for trail in trails]
        places = [trail.last._replace(window=window) for trail, (window, _) in zip(trails, searched, strict=True)]
        going_on = []
        for trail, (window, match), sighting in zip(
            trails, searched, self._finder.look_again(moment.pyramid, places), strict=True
        ):
            if sighting.score >= _VERIFIED_SCORE and abs(moment.time_s - trail.scanned_s) < _UNSCANNED_S:
                self._see(trail, sighting, moment)
                others = _array(other.window for other in moment.sightings)
                if (overlap(_array([sighting.window]), others) > _SAME_FACE_OVERLAP).any():
                    continue  # Another trail has this face.
                moment.sightings.append(sighting)
            else:
                trail.miss(window, match, moment.time_s)
            if not trail.over:
                moment.covers += trail.covers()
                going_on.append(trail)
        return going_on

    def _follow_back(self, forwards: Trail, first: Moment, sighting: Sighting) -> None:
        trail = Trail(sighting, first.pyramid, first.time_s)
        trail.hold_s = forwards.hold_s
        if elapsed_s := forwards.seen_s - first.time_s:
            x, y = forwards.last.window[:2]
            trail.velocity = (x - sighting.window[0]) / elapsed_s, (y - sighting.window[1]) / elapsed_s
        for i in range(self.recent.index(first), 0, -1):
            if self.recent[i].cut:
                trail.meet_cut()
            if not self._follow([trail], self.recent[i - 1]):
                return


def _array(windows: Iterable[Window]) -> Floats:
    return np.array(list(windows), np.float32).reshape(-1, 4)
