"""The life of a camera's tracks: confirmed, lost, joined again and ended, with hysteresis in media time."""

import itertools
import math
from collections import Counter
from collections.abc import Iterator

import numpy as np

from facevote.vision.boxes import overlap
from facevote.vision.planes import Floats
from facevote.vision.pyramid import Pyramid
from facevote.vision.rejoining import rejoining_cost
from facevote.vision.scaling import Scaling
from facevote.vision.settings import Settings, inside
from facevote.vision.track import Track
from facevote.vision.voting import Cue, Vote

MAX_TRACKS = 1000
_HYSTERESIS = 1.0
_KEPT_SHARE = 0.65
"""A track is lost when its log-odds fall below this share of its usual ones: what is left is hair, or a sliver."""
_USUAL_SETTLES_S = 1.0
_DOUBTFUL_S = 2.0
"""A face that is barely one must be seen for this long. Reflections and glimpses come and go sooner."""
_TENTATIVE_S = 0.3
_UNMATCHED_S = 3.0
"""The verifier alone can latch on to hair or a collar. A track that scans have missed for this long is lost."""
_PATIENCE_S = (1.0, 5.0)
"""A lost track waits for half as long as it had lasted, within these bounds."""
_HIDDEN_PATIENCE_S = 3.0
"""The least that it waits if it went behind somebody."""
_FIXTURE_S, _FIXTURE_PATIENCE_S = 60.0, 30.0
"""One that had kept its place for a minute, like a portrait, waits out whoever stands in front of it."""
_SAME_FACE_OVERLAP = 0.4


class Roster:
    def __init__(self, settings: Settings, numbers: Iterator[int] | None = None) -> None:
        self.settings = settings
        self.tracks: list[Track] = []
        self.scaling = Scaling((0, 0), (0, 0))
        self.stirred_s = -math.inf
        """When a face last came or went."""
        self.votes_cast: Counter[tuple[Cue, bool]] = Counter()
        """By cue, and by whether the vote was for a face."""
        self._numbers = numbers or itertools.count(1)

    def visible(self) -> list[Track]:
        return [track for track in self.tracks if track.visible]

    def followed(self) -> list[Track]:
        """The tracks that are on a face, or may be: all but the lost."""
        return [track for track in self.tracks if track.visible or track.number is None]

    def watches(self, x: float, y: float) -> bool:
        """Whether a point lies in the frame and in no mask."""
        x, y = x / self.scaling.analysis[0], y / self.scaling.analysis[1]
        return 0 <= x <= 1 and 0 <= y <= 1 and not any(inside(mask, x, y) for mask in self.settings.masks)

    def is_current(self, pyramid: Pyramid) -> bool:
        """False for a frame from before the stream changed its size."""
        return pyramid.planes.size == self.scaling.analysis

    def cast(self, track: Track, cue: Cue, log_odds: float, time_s: float) -> None:
        track.ballot.cast(cue, Vote(log_odds, time_s))
        self.votes_cast[cue, log_odds > 0] += 1

    def log_odds(self, track: Track, now_s: float) -> float:
        return self.settings.rules.prior + track.ballot.tally(now_s)

    def judge(self, track: Track, time_s: float) -> None:
        """Count a track's votes, now that the verifier has answered, or failed to, for the frame of `time_s`."""
        log_odds, least = self.log_odds(track, time_s), self.settings.min_log_odds
        if not self.watches(*track.window[:2]) or track.scanned_s - track.matched_s > _UNMATCHED_S:
            log_odds = -math.inf
        if track.number is None:
            self._judge_tentative(track, log_odds, time_s)
            return
        if track.ballot.faded("verifier", time_s) is not None:
            least = max(least, _KEPT_SHARE * track.usual_log_odds + _HYSTERESIS)
        was_visible, track.visible = track.visible, log_odds >= least - _HYSTERESIS * track.visible
        if track.visible:
            gain = min(max(time_s - track.seen_s, 0) / _USUAL_SETTLES_S, 0.5)
            track.usual_log_odds += gain * (log_odds - track.usual_log_odds)
            track.seen_s = max(track.seen_s, time_s)
        if track.visible != was_visible:
            self.stirred_s = time_s
            if was_visible:
                self._lose(track)

    def part_doubles(self, now_s: float) -> None:
        """Of two tracks on one face, one has jumped to it from a face that is now hidden behind it."""
        visible = sorted(self.visible(), key=lambda track: track.window[0])
        for i, left in enumerate(visible):
            for right in visible[i + 1 :]:
                if right.window[0] - left.window[0] > left.window[2]:
                    break
                if left.visible and right.visible and _on_one_face(left, right, now_s):
                    jumper = max(left, right, key=lambda track: track.surprise)
                    jumper.fall_back()
                    self._lose(jumper)

    def end_overdue(self, now_s: float) -> None:
        for track in self.tracks:
            if not track.visible and not track.asking and now_s - track.seen_s > self._patience_s(track):
                track.ended = True
        self.tracks = [track for track in self.tracks if not track.ended]

    def _end(self, track: Track) -> None:
        track.ended = True
        self.tracks.remove(track)

    def _lose(self, track: Track) -> None:
        track.visible = False
        x, y = track.window[:2]
        track.hidden = any(
            other.size > 0.9 * track.size
            and abs(x - other.window[0]) < 1.5 * other.size
            and y > other.window[1] - 1.5 * other.size
            for other in self.tracks
            if other.visible
        )

    def _patience_s(self, track: Track) -> float:
        shortest_s, longest_s = _PATIENCE_S
        if track.number is None:
            patience_s = _TENTATIVE_S
        elif track.seen_s - track.anchored_s >= _FIXTURE_S:
            patience_s = _FIXTURE_PATIENCE_S
        elif self.watches(*track.expected(math.inf)[:2]):
            shortest_s = _HIDDEN_PATIENCE_S if track.hidden else shortest_s
            patience_s = min(max((track.seen_s - track.born_s) / 2, shortest_s), longest_s)
        else:
            patience_s = shortest_s
        return max(patience_s, 2.5 * self.settings.pace.sample_s)

    def _judge_tentative(self, track: Track, log_odds: float, time_s: float) -> None:
        """Give it the number of the lost track that it continues or, once it is plain or has lasted, a new one."""
        settings = self.settings
        too_small = max(self.scaling.to_source(track.window)[2:]) < (settings.min_face_px or 0)
        if log_odds < settings.min_log_odds or too_small or self._doubles_another(track):
            self._end(track)
            return
        track.seen_s = time_s
        lost = [other for other in self.tracks if other.number is not None and not other.visible]
        costs = [rejoining_cost(other, track) for other in lost]
        if min(costs, default=1) < 1:
            earlier = lost[costs.index(min(costs))]
            # What the track was lost for being, it is not taken back for at once.
            if log_odds < _KEPT_SHARE * earlier.usual_log_odds and time_s - track.born_s < _TENTATIVE_S:
                return
            track.take_over(earlier)
            self._end(earlier)
        elif log_odds >= self._needed(track):
            track.number = next(self._numbers)
        else:
            return
        track.visible, track.usual_log_odds, self.stirred_s = True, log_odds, time_s

    def _needed(self, track: Track) -> float:
        """The log-odds that start a track. They fall from plain to the least reported while scans go on finding it."""
        lasted = min((track.matched_s - track.born_s) / _DOUBTFUL_S, 1) ** 2
        return lasted * self.settings.min_log_odds + (1 - lasted) * self.settings.plain_log_odds

    def _doubles_another(self, track: Track) -> bool:
        ahead = (other for other in self.tracks if other.visible or (not other.number and other.born_s < track.born_s))
        return any(_on_one_face(track, other, track.time_s) for other in ahead)


def _on_one_face(one: Track, other: Track, time_s: float) -> bool:
    # Most pairs are far apart, and this test costs a twentieth of the exact one.
    if math.dist(one.window[:2], other.window[:2]) > 0.7 * max(one.window[3], other.window[3]):
        return False
    return bool(overlap(*windows_at([one, other], time_s)) > _SAME_FACE_OVERLAP)


def windows_at(tracks: list[Track], time_s: float) -> Floats:
    return np.array([track.expected(time_s) for track in tracks], np.float32)
