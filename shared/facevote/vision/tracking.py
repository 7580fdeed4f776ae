"""The tracker's stage: all of one camera's state. It takes samples and answers, and hands out jobs.

It never waits. The service sends its jobs to pools and brings the answers back whenever they come; the in-process
tracker does each job on the spot.
"""

import math
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from facevote.faces import FrameFaces
from facevote.skin.adaptation import SkinAdapter
from facevote.skin.table import SkinTable
from facevote.vision.boxes import Window, best_pairs, overlap
from facevote.vision.candidates import Candidates, find_candidates, product
from facevote.vision.following import follow, look_of
from facevote.vision.jobs import Answer, Job, SkinJob, TemplateJob, VerifierJob
from facevote.vision.planes import Bytes, Floats, Planes, Rect
from facevote.vision.pyramid import Pyramid
from facevote.vision.roster import Roster
from facevote.vision.sampling import Sample
from facevote.vision.scaling import Scaling
from facevote.vision.scan_plan import ScanPlan
from facevote.vision.settings import Settings
from facevote.vision.shape import in_a_head
from facevote.vision.skin_cue import SkinRatios
from facevote.vision.track import Track
from facevote.vision.verdicts import read_verdicts
from facevote.vision.voting import Cue, Vote

MAX_TRACKS = 1000
_STRONG = 0.45
"""A candidate of this strength is verified whatever the budget for weak ones."""
_MATCH_OVERLAP = 0.3
_MISSED_PEAK = -2.0
"""The log-odds with which a scan votes on a track that it covered and did not find."""
_RESCAN_S = 1.5
_FOLLOWED_MATCH, _DOUBTFUL_MATCH = 0.5, 0.85
_CALM_SLOWDOWN = 4
_SEARCHED_S = 0.35
"""How long the verifier goes on looking for a lost face. After that it is left to the scans."""
_TRUSTED_VERDICT = -0.5
"""The verifier's log-odds from which its box is better than the track's."""
_ADAPT_EVERY_S = 1.0
_HEADS_LAST_S = 0.15
_EARLY = 0.9


class Request(NamedTuple):
    """A job, and where its answer goes: exactly once, as None if none came. That may lead to further requests."""

    job: Job
    answer: Callable[[Answer], list["Request"]]


@dataclass(slots=True)
class Scan:
    """One region of one frame, and the cues' maps of it as they come in."""

    region: Rect
    time_s: float
    pyramid: Pyramid
    heads: Floats | None
    skin: SkinRatios | None = None
    cells: Floats | None = None
    combined: Floats | None = None


class CameraTracker:
    def __init__(self, settings: Settings, skin_table: SkinTable, numbers: Iterator[int] | None = None) -> None:
        """`numbers` yields the numbers for new tracks."""
        self.roster = Roster(settings, numbers)
        self.votes_cast: Counter[tuple[Cue, bool]] = Counter()
        """By cue, and by whether the vote was for a face."""
        self.last_scan: Scan | None = None
        self.pyramid: Pyramid | None = None
        """Of the last sample."""
        self._table, self._adapter = skin_table, SkinAdapter(skin_table)
        self._plan = ScanPlan((0, 0), settings.pace)
        self._scans_out = 0
        self._heads: Floats | None = None
        self._heads_s = self._adapted_s = -math.inf

    @property
    def settings(self) -> Settings:
        return self.roster.settings

    def reconfigure(self, settings: Settings) -> None:
        """Change masks, limits or pace, and keep the tracks."""
        self.roster.settings = settings
        self._plan = ScanPlan(self.roster.scaling.analysis, settings.pace)

    def skip(self, sample: Sample) -> None:
        """A sample is dropped because a newer one waits. What changed in it is still scanned."""
        self._plan.note(sample.changed)

    def take(self, sample: Sample, scan_all: bool = False) -> list[Request]:
        """Move every track on to a new frame, and ask the cues whose turn it is."""
        if Scaling(sample.source, sample.planes.size) != self.roster.scaling:
            self._resize(Scaling(sample.source, sample.planes.size))
        now_s = sample.time_s
        pyramid = self.pyramid = Pyramid(sample.planes)
        self.roster.end_overdue(now_s)
        self._plan.note(sample.changed)
        if scan_all:
            self._plan.want_all()
        if sample.changed is not None:
            self._follow(pyramid, now_s)
        else:
            for track in self.roster.visible():
                track.velocity, track.time_s = (0.0, 0.0), now_s
        if sample.heads is not None:
            self._heads, self._heads_s = sample.heads, now_s
            self._vote_on_shape(self.roster.visible(), now_s)
        return self._verify(self._due(now_s), pyramid, now_s) + self._scan(pyramid, now_s)

    def faces_at(self, frame: int, time_s: float) -> FrameFaces:
        """The faces of the last sample or, carried along by their velocities, of a frame near it."""
        roster = self.roster
        faces = (
            roster.scaling.face(
                track.number,
                track.expected(time_s),
                track.landmarks,
                roster.log_odds(track, time_s),
                track.ballot.report(time_s),
            )
            for track in roster.tracks
            if track.visible
        )
        return FrameFaces(frame, round(time_s, 6), *roster.scaling.source, tuple(filter(None, faces)))

    def _resize(self, scaling: Scaling) -> None:
        old, new = self.roster.scaling.analysis, scaling.analysis
        for track in self.roster.tracks:
            track.rescale(new[0] / old[0], new[1] / old[1])
        self.roster.scaling, self._plan, self.last_scan = scaling, ScanPlan(new, self.settings.pace), None

    def _is_stale(self, pyramid: Pyramid) -> bool:
        return pyramid.level(0).size != self.roster.scaling.analysis

    def _cast(self, track: Track, cue: Cue, log_odds: float, time_s: float) -> None:
        track.ballot.cast(cue, Vote(log_odds, time_s))
        self.votes_cast[cue, log_odds > 0] += 1

    def _skin_of(self, planes: Planes) -> Bytes:
        return self._table.likelihood(planes, self._adapter.adaptation)

    def _follow(self, pyramid: Pyramid, now_s: float) -> None:
        for track in self.roster.tracks:
            if track.look is not None and (track.visible or track.number is None):
                has_skin = (track.ballot.faded("skin", now_s) or 0) > 0
                x, y, track.match = follow(
                    pyramid, track.expected(now_s), track.look, self._skin_of if has_skin else None
                )
                if track.match >= _FOLLOWED_MATCH:
                    track.move(x, y, now_s)

    # Verification

    def _due(self, now_s: float) -> list[Track]:
        """The tracks to verify. Once one is due, those that soon will be go with it: a batch costs less."""
        waits = [(self._waited(track, now_s), track) for track in self.roster.tracks if not track.asking]
        if all(waited < _EARLY for waited, _ in waits):
            return []
        return [track for waited, track in waits if waited >= 0.6]

    def _waited(self, track: Track, now_s: float) -> float:
        """The share of its time between verifications that a track has used up."""
        if not track.visible:
            searched = track.number is None or now_s - track.seen_s <= _SEARCHED_S
            return 1 if searched else 0
        moved = math.dist(track.window[:2], track.verified_window[:2]) / track.size
        doubted = track.match < _DOUBTFUL_MATCH or (track.ballot.faded("verifier", now_s) or 0) <= 0
        slowdown = 1 if doubted or moved > 0.2 or now_s - track.born_s < 0.5 else _CALM_SLOWDOWN
        return (now_s - track.verified_s + 1e-6) / (slowdown * self.settings.pace.verify_s + 1e-6)

    def _verify(self, tracks: list[Track], pyramid: Pyramid, time_s: float) -> list[Request]:
        if not tracks:
            return []
        for track in tracks:
            track.asking = True
        asked = np.array([track.expected(time_s) for track in tracks], np.float32)
        job = VerifierJob(pyramid.crops(asked), [track.number is None for track in tracks])
        return [Request(job, partial(self._take_verdicts, tracks, asked, pyramid, time_s))]

    def _take_verdicts(
        self, tracks: list[Track], asked: Floats, pyramid: Pyramid, time_s: float, answer: Answer
    ) -> list[Request]:
        for track in tracks:
            track.asking = False
        if self._is_stale(pyramid):
            return []
        if answer is not None:
            columns = [column.tolist() for column in (asked, *read_verdicts(asked, answer))]
            for track, was, log_odds, window, landmarks in zip(tracks, *columns, strict=True):
                self._cast(track, "verifier", self.settings.rules.verifier * log_odds, time_s)
                if log_odds >= _TRUSTED_VERDICT:
                    track.correct(tuple(window), time_s, tuple(was))
                    track.landmarks, track.look = landmarks, look_of(pyramid, window)
                    self._adapt(track, pyramid, time_s)
        alive = set(self.roster.tracks)
        for track in tracks:
            if track in alive and (track.number is None or track in self.roster.tracks):
                self.roster.judge(track, time_s)
        self.roster.part_doubles(time_s)
        return []

    def _adapt(self, track: Track, pyramid: Pyramid, time_s: float) -> None:
        if track.visible and time_s - self._adapted_s >= _ADAPT_EVERY_S:
            x, y, width, height = track.verified_window
            self._adapter.observe(pyramid.level(0), (x - width / 2, y - height / 2, width, height), time_s)
            self._adapted_s = time_s

    # Scanning

    def _scan(self, pyramid: Pyramid, now_s: float) -> list[Request]:
        if self._scans_out or not self._plan.is_due(now_s):
            return []
        visible = self.roster.visible()
        wanted = [track.window for track in visible if now_s - track.scanned_s >= _RESCAN_S]
        wanted += [
            t.expected(now_s) for t in self.roster.tracks if t.number and not t.visible and now_s - t.scanned_s >= 0.5
        ]
        eventful = now_s - self.roster.stirred_s < 1.5 or any(track.speed > 1 for track in visible)
        heads = self._heads if now_s - self._heads_s <= _HEADS_LAST_S else None
        requests = []
        for region in self._plan.take(now_s, [track.window for track in visible], wanted, eventful):
            scan, planes = Scan(region, now_s, pyramid, heads), pyramid.level(0).cropped(region)
            skin_job = SkinJob(planes, self.settings.skin_model, self._adapter.adaptation)
            requests.append(Request(skin_job, partial(self._take_skin, scan)))
            requests.append(Request(TemplateJob(planes), partial(self._take_cells, scan)))
            self._scans_out += 1
        return requests

    def _take_skin(self, scan: Scan, likelihood: Answer) -> list[Request]:
        if likelihood is None:
            for track in self._covered_by(scan):
                track.ballot.withdraw("skin")
        elif not self._is_stale(scan.pyramid):
            scan.skin = SkinRatios(likelihood, scan.region[:2])
            self._vote_on_skin(self._covered_by(scan), scan)
        return []

    def _take_cells(self, scan: Scan, cells: Answer) -> list[Request]:
        self._scans_out -= 1
        if cells is None or self._is_stale(scan.pyramid):
            self._plan.want_all()
            return []
        rules, roster = self.settings.rules, self.roster
        scan.cells = cells + np.array((*scan.region[:2], 0, 0, 0), np.float32)
        self.last_scan = scan
        fresh: list[Track] = []
        found = Candidates.none()
        if len(cells):
            scan.combined = product(scan.cells, scan.skin, scan.heads, rules)
            found = find_candidates(scan.cells, scan.combined, rules, MAX_TRACKS)
        votes = found.template_votes(rules).tolist()
        claimed = self._match(found, votes, scan)
        budget = self.settings.pace.weak_candidates
        for i, (window, strength) in enumerate(zip(found.windows.tolist(), found.strength.tolist(), strict=True)):
            if (strength < _STRONG and len(fresh) >= budget) or len(roster.tracks) + len(fresh) >= MAX_TRACKS:
                break
            if i not in claimed and roster.watches(*window[:2]):
                fresh.append(Track(tuple(window), scan.time_s))
                self._cast(fresh[-1], "template", votes[i], scan.time_s)
        roster.tracks += fresh
        self._vote_on_skin(fresh, scan)
        if scan.heads is not None:
            self._vote_on_shape(fresh, scan.time_s)
        return self._verify(fresh, scan.pyramid, scan.time_s)

    def _match(self, found: Candidates, votes: list[float], scan: Scan) -> set[int]:
        """Vote on the tracks that a scan found or missed, and return the candidates that tracks account for."""
        followed = [track for track in self.roster.tracks if track.visible or track.number is None]
        claimed, matched = set(), set()
        if followed and votes:
            table = overlap(found.windows[:, None], _windows_at(followed, scan.time_s))
            claimed = set(np.flatnonzero(table.max(1) >= _MATCH_OVERLAP).tolist())
            for i, j in best_pairs(table, _MATCH_OVERLAP):
                track = followed[j]
                matched.add(track)
                track.matched_s = track.scanned_s = scan.time_s
                self._cast(track, "template", votes[i], scan.time_s)
                if track.ballot.faded("verifier", scan.time_s) is None:
                    track.correct(tuple(found.windows[i].tolist()), scan.time_s, track.expected(scan.time_s))
                    track.look = look_of(scan.pyramid, track.verified_window)
        rules = self.settings.rules
        for track in self._covered_by(scan):
            if track not in matched:
                track.scanned_s = scan.time_s
                self._cast(track, "template", rules.template_bias + rules.template_peak * _MISSED_PEAK, scan.time_s)
        return claimed

    def _covered_by(self, scan: Scan) -> list[Track]:
        """The tracks that lie in a region with some of their surroundings, or as much as the frame has."""
        left, top, across, down = scan.region
        width, height = self.roster.scaling.analysis

        def covered(window: Window) -> bool:
            x, y, reach_x, reach_y = window[0], window[1], 0.7 * window[2], 0.7 * window[3]
            horizontally = left <= max(x - reach_x, 0) and min(x + reach_x, width) <= left + across
            return horizontally and top <= max(y - reach_y, 0) and min(y + reach_y, height) <= top + down

        return [track for track in self.roster.tracks if covered(track.expected(scan.time_s))]

    def _vote_on_skin(self, tracks: list[Track], scan: Scan) -> None:
        if tracks and scan.skin is not None:
            votes = self.settings.rules.skin_votes(scan.skin(_windows_at(tracks, scan.time_s)))
            for track, log_odds in zip(tracks, votes.tolist(), strict=True):
                if not math.isnan(log_odds):
                    self._cast(track, "skin", log_odds, scan.time_s)

    def _vote_on_shape(self, tracks: list[Track], time_s: float) -> None:
        """A head in front of another body makes no peak, so the shape cue votes for a face or not at all."""
        if tracks and self._heads is not None and len(self._heads):
            for track, fits in zip(tracks, in_a_head(_windows_at(tracks, time_s), self._heads).tolist(), strict=True):
                if fits:
                    self._cast(track, "shape", self.settings.rules.shape, time_s)


def _windows_at(tracks: list[Track], time_s: float) -> Floats:
    return np.array([track.expected(time_s) for track in tracks], np.float32)
