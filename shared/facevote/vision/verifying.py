"""The tracker's dealings with the verifier: which tracks to ask about, and what to do with the verdicts."""

import math
from functools import partial

from facevote.skin.adaptation import SkinAdapter
from facevote.vision.following import look_of
from facevote.vision.jobs import Answer, Request, VerifierJob
from facevote.vision.planes import Floats
from facevote.vision.pyramid import Pyramid
from facevote.vision.rejoining import clothes_of
from facevote.vision.roster import Roster, windows_at
from facevote.vision.settings import EARLY
from facevote.vision.track import Track
from facevote.vision.verdicts import read_verdicts

_DOUBTFUL_MATCH = 0.85
_MOVED_SIZES = 0.15
_WALKING_SPEED, _WALKING_SURPRISE, _WALKING_VERIFIED_S = 0.5, 0.8, 0.11
_YOUNG_S = 0.5
_CALM_SLOWDOWN = 8
_SEARCHED_S = 0.3
"""How long the verifier goes on looking for a lost face. After that it is left to the scans."""
_TRUSTED_VERDICT = -0.5
"""The verifier's log-odds from which its box is better than the track's."""
_ADAPT_EVERY_S = 1.0


class Verifying:
    def __init__(self, roster: Roster, adapter: SkinAdapter) -> None:
        self._roster, self._adapter = roster, adapter
        self._adapted_s = -math.inf

    def due(self, now_s: float) -> list[Track]:
        """Tracks are verified by doubt. Once one is due, those that soon will be go with it: a batch costs less."""
        waits = [(self._waited(track, now_s), track) for track in self._roster.tracks if not track.asking]
        if all(waited < EARLY for waited, _ in waits):
            return []
        return [track for waited, track in waits if waited >= 0.45]

    def keeps_up_with(self, track: Track, now_s: float) -> bool:
        """A face that walks on as expected is verified in every sample, and then needs no following."""
        recent = now_s - track.verified_s < _WALKING_VERIFIED_S and not track.asking
        return recent and track.visible and track.speed > _WALKING_SPEED and track.surprise < _WALKING_SURPRISE

    def ask(self, tracks: list[Track], pyramid: Pyramid, time_s: float) -> list[Request]:
        if not tracks:
            return []
        for track in tracks:
            track.asking = True
        asked = windows_at(tracks, time_s)
        job = VerifierJob(pyramid.crops(asked), [track.verified_s == -math.inf for track in tracks])
        return [Request(job, partial(self._take, tracks, asked, pyramid, time_s))]

    def _waited(self, track: Track, now_s: float) -> float:
        """The share of its time between verifications that a track has used up."""
        if track.number is not None and not track.visible:
            return 1 if now_s - track.seen_s <= _SEARCHED_S and not track.hidden else 0
        moved = math.dist(track.window[:2], track.verified_window[:2]) > _MOVED_SIZES * track.size
        moved = moved or track.speed > _WALKING_SPEED
        weakened = self._roster.log_odds(track, track.verified_s) < 0.8 * track.usual_log_odds
        calm = not (moved or weakened or track.match < _DOUBTFUL_MATCH or now_s - track.born_s < _YOUNG_S)
        interval_s = self._roster.settings.pace.verify_s * (_CALM_SLOWDOWN if calm else 1)
        return (now_s - track.verified_s + 1e-6) / (interval_s + 1e-6)

    def _take(
        self, tracks: list[Track], asked: Floats, pyramid: Pyramid, time_s: float, answer: Answer
    ) -> list[Request]:
        roster = self._roster
        for track in tracks:
            track.asking = False
        if not roster.is_current(pyramid):
            return []
        if answer is not None:
            columns = [column.tolist() for column in (asked, *read_verdicts(asked, answer))]
            for track, was, log_odds, window, landmarks in zip(tracks, *columns, strict=True):
                vote = roster.settings.rules.verifier * log_odds
                roster.cast(track, "verifier", vote, time_s)
                if log_odds >= _TRUSTED_VERDICT and vote >= 0.3 * track.usual_log_odds - 1:
                    track.correct(tuple(window), time_s, tuple(was))
                    track.landmarks, track.look = landmarks, look_of(pyramid, window)
                    track.clothes = clothes_of(pyramid.planes, window)
                    self._adapt(track, pyramid, time_s)
        for track in tracks:
            if not track.ended:
                roster.judge(track, time_s)
        roster.part_doubles(time_s)
        return []

    def _adapt(self, track: Track, pyramid: Pyramid, time_s: float) -> None:
        if track.visible and time_s - self._adapted_s >= _ADAPT_EVERY_S:
            x, y, width, height = track.verified_window
            self._adapter.observe(pyramid.planes, (x - width / 2, y - height / 2, width, height), time_s)
            self._adapted_s = time_s
