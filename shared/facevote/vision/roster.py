"""The life of a camera's tracks: confirmed, lost, joined again and ended, with hysteresis in media time."""

import itertools
import math
from collections.abc import Iterator

import numpy as np

from facevote.vision.boxes import overlap
from facevote.vision.following import likeness
from facevote.vision.scaling import Scaling
from facevote.vision.settings import Settings, inside
from facevote.vision.track import Track

# Margins on the log-odds at which a face is reported.
_AT_FIRST_SIGHT = 1.5
"""Above it, one frame confirms a track. Otherwise it takes two in a row."""
_HYSTERESIS = 1.5
_TENTATIVE_S = 0.5
_UNMATCHED_S = 3.0
"""The verifier alone can latch on to hair or a collar. A track that scans have missed for this long is lost."""
_PATIENCE_S = (0.8, 5.0)
"""A lost track waits for half as long as it had lasted, within these bounds."""
_SAME_FACE_OVERLAP = 0.45


class Roster:
    def __init__(self, settings: Settings, numbers: Iterator[int] | None = None) -> None:
        self.settings = settings
        self.tracks: list[Track] = []
        self.scaling = Scaling((0, 0), (0, 0))
        self.stirred_s = -math.inf
        """When a face last came or went."""
        self._numbers = numbers or itertools.count(1)

    def visible(self) -> list[Track]:
        return [track for track in self.tracks if track.visible]

    def watches(self, x: float, y: float) -> bool:
        """Whether a point lies in the frame and in no mask."""
        x, y = x / self.scaling.analysis[0], y / self.scaling.analysis[1]
        return 0 <= x <= 1 and 0 <= y <= 1 and not any(inside(mask, x, y) for mask in self.settings.masks)

    def log_odds(self, track: Track, now_s: float) -> float:
        return self.settings.rules.prior + track.ballot.tally(now_s)

    def judge(self, track: Track, time_s: float) -> None:
        """Count a track's votes, now that a cue has answered for the frame of `time_s`."""
        margin = self.log_odds(track, time_s) - self.settings.min_log_odds
        if not self.watches(*track.window[:2]) or track.scanned_s - track.matched_s > _UNMATCHED_S:
            margin = -math.inf
        if track.number is not None:
            visible = margin >= (-_HYSTERESIS if track.visible else 0)
            if visible != track.visible:
                track.visible, self.stirred_s = visible, time_s
            if visible:
                track.seen_s = max(track.seen_s, time_s)
            return
        if margin < -_HYSTERESIS / 2:
            self.tracks.remove(track)
            return
        track.sightings = track.sightings + 1 if margin >= 0 else 0
        if track.sightings:
            track.seen_s = time_s
            self._confirm(track, sure=margin >= _AT_FIRST_SIGHT or track.sightings > 1)

    def part_doubles(self, now_s: float) -> None:
        """Of two tracks on one face, keep the one that it still looks like. The other's face is hidden behind it."""
        visible = self.visible()
        if len(visible) < 2:
            return
        windows = np.array([track.expected(now_s) for track in visible], np.float32)
        for i, j in np.argwhere(overlap(windows[:, None], windows) > _SAME_FACE_OVERLAP).tolist():
            if i < j and visible[i].visible and visible[j].visible:
                min(visible[j], visible[i], key=lambda track: track.match).visible = False

    def end_overdue(self, now_s: float) -> None:
        self.tracks = [
            track for track in self.tracks if track.visible or now_s - track.seen_s <= self._patience_s(track)
        ]

    def _patience_s(self, track: Track) -> float:
        shortest_s, longest_s = _PATIENCE_S
        if track.number is None:
            patience_s = _TENTATIVE_S
        elif self.watches(*track.expected(math.inf)[:2]):
            patience_s = min(max((track.seen_s - track.born_s) / 2, shortest_s), longest_s)
        else:
            patience_s = shortest_s
        return max(patience_s, 2.5 * self.settings.pace.sample_s)

    def _confirm(self, track: Track, sure: bool) -> None:
        """Give a tentative track the number of the lost one that it continues or, if it is sure, a new one."""
        if max(self.scaling.to_source(track.window)[2:]) < (self.settings.min_face_px or 0):
            return
        window = np.array(track.window, np.float32)
        others = np.array([other.expected(track.time_s) for other in self.visible()], np.float32).reshape(-1, 4)
        if (overlap(window, others) > _SAME_FACE_OVERLAP).any():
            self.tracks.remove(track)
            return
        lost = (other for other in self.tracks if other.number is not None and not other.visible)
        cost, earlier = min(
            ((_rejoining_cost(other, track), other) for other in lost), default=(1, None), key=lambda pair: pair[0]
        )
        if earlier is not None and cost < 1:
            track.number, track.born_s = earlier.number, earlier.born_s
            track.velocity = earlier.velocity if track.time_s - earlier.seen_s < 0.7 else track.velocity
            self.tracks.remove(earlier)
        elif sure:
            track.number = next(self._numbers)
        else:
            return
        track.visible, self.stirred_s = True, track.time_s


def _rejoining_cost(lost: Track, found: Track) -> float:
    """Below 1, a face is near enough to a lost one, in place, size and look, to be the same."""
    gap_s = max(found.time_s - lost.seen_s, 0)
    apart = min(math.dist(found.window[:2], place[:2]) for place in (lost.window, lost.expected(found.time_s)))
    apart /= max(lost.size, found.size) * (1.0 + min(gap_s, 1.0))
    growth = abs(math.log(found.size / lost.size))
    if max(apart, growth) >= 1:
        return 1
    unlike = 0.5 if lost.look is None or found.look is None else 1 - likeness(lost.look, found.look)
    return math.hypot(apart, growth / 0.6, 0.7 * unlike)
