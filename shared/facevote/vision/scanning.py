"""The tracker's dealings with the maps: asking for them, their votes on tracks, and the candidates that they yield."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from facevote.skin.adaptation import SkinAdapter
from facevote.vision.boxes import Window, best_pairs, overlap
from facevote.vision.candidates import Candidates, find_candidates, product
from facevote.vision.following import look_of
from facevote.vision.jobs import Answer, Request, SkinJob, TemplateJob
from facevote.vision.planes import Floats, Planes, Rect
from facevote.vision.pyramid import Pyramid
from facevote.vision.roster import MAX_TRACKS, Roster, windows_at
from facevote.vision.scan_plan import ScanPlan
from facevote.vision.shape import in_a_head
from facevote.vision.skin_cue import SkinRatios
from facevote.vision.track import Track
from facevote.vision.verifying import Verifying

_STRONG = 0.45
"""A candidate of this strength is verified whatever the budget for weak ones."""
_MATCH_OVERLAP = 0.3
_MISSED_PEAK = -2.0
"""The log-odds with which a scan votes on a track that it covered and did not find."""
_RESCAN_S, _RESCAN_UNSEEN_S = 1.5, 0.4
"""A track is scanned at least this often, changed or not: the first if it is visible, else the second."""
_EVENTFUL_S = 1.5
_HEADS_LAST_S = 0.15


@dataclass(slots=True)
class Scan:
    """One region of one frame, and the cues' maps of it as they come in."""

    region: Rect
    time_s: float
    pyramid: Pyramid
    heads: Floats | None
    skin_asked: bool = False
    skin: SkinRatios | None = None
    cells: Floats | None = None
    combined: Floats | None = None

    @property
    def planes(self) -> Planes:
        return self.pyramid.planes.cropped(self.region)


class Scanning:
    def __init__(self, roster: Roster, adapter: SkinAdapter, verifying: Verifying) -> None:
        self._roster, self._adapter, self._verifying = roster, adapter, verifying
        self._scans_out = 0
        self.start_afresh()

    def start_afresh(self) -> None:
        """After a change of size or pace."""
        self.plan = ScanPlan(self._roster.scaling.analysis, self._roster.settings.pace)
        self.last: Scan | None = None
        self._heads: Floats | None = None
        self._heads_s = -math.inf

    def take_heads(self, heads: Floats, time_s: float) -> None:
        self._heads, self._heads_s = heads, time_s
        self._vote_on_shape(self._roster.visible(), heads, time_s)

    def ask(self, pyramid: Pyramid, now_s: float, thinned: bool) -> list[Request]:
        if self._scans_out or not self.plan.is_due(now_s):
            return []
        roster, visible = self._roster, self._roster.visible()
        wanted = [
            track.expected(now_s)
            for track in roster.tracks
            if now_s - track.scanned_s >= (_RESCAN_S if track.visible else _RESCAN_UNSEEN_S)
        ]
        eventful = now_s - roster.stirred_s < _EVENTFUL_S or any(track.speed > 1 for track in visible)
        heads = self._heads if now_s - self._heads_s <= _HEADS_LAST_S else None
        requests = []
        for region in self.plan.take(now_s, [track.window for track in visible], wanted, eventful or thinned):
            scan = Scan(region, now_s, pyramid, heads)
            if self._needs_skin(scan, visible):
                requests.append(self._ask_skin(scan))
            requests.append(Request(TemplateJob(scan.planes), partial(self._take_cells, scan)))
            self._scans_out += 1
        return requests

    def _needs_skin(self, scan: Scan, visible: list[Track]) -> bool:
        lasts_s = self._roster.settings.rules.skin_lasts_s
        if not lasts_s or not visible or scan.region[2:] == self._roster.scaling.analysis:
            return True
        covered = self._covered_by(scan)
        return any(track.visible and track.ballot.age_s("skin", scan.time_s) > lasts_s for track in covered)

    def _ask_skin(self, scan: Scan) -> Request:
        scan.skin_asked = True
        job = SkinJob(scan.planes, self._roster.settings.skin_model, self._adapter.adaptation)
        return Request(job, partial(self._take_skin, scan))

    def _take_skin(self, scan: Scan, likelihood: Answer) -> list[Request]:
        if likelihood is None:
            for track in self._covered_by(scan):
                track.ballot.withdraw("skin")
        elif self._roster.is_current(scan.pyramid):
            scan.skin = SkinRatios(likelihood, scan.region[:2])
            self._vote_on_skin(self._covered_by(scan), scan)
        return []

    def _take_cells(self, scan: Scan, cells: Answer) -> list[Request]:
        self._scans_out -= 1
        roster, rules = self._roster, self._roster.settings.rules
        if cells is None or not roster.is_current(scan.pyramid):
            self.plan.want_all()
            return []
        self.last, scan.cells, found = (
            scan,
            cells + np.array((*scan.region[:2], 0, 0, 0), np.float32),
            Candidates.none(),
        )
        if len(cells):
            scan.combined = product(scan.cells, scan.skin, scan.heads, rules)
            found = find_candidates(scan.cells, scan.combined, rules, MAX_TRACKS)
        votes = found.template_votes(rules).tolist()
        claimed, budget = self._match(found, votes, scan), roster.settings.pace.weak_candidates
        fresh: list[Track] = []
        promising = False
        for i, (window, strength) in enumerate(zip(found.windows.tolist(), found.strength.tolist(), strict=True)):
            least = rules.faint_strength if len(fresh) < budget else _STRONG
            if strength < least or len(roster.tracks) + len(fresh) >= MAX_TRACKS:
                break
            if i not in claimed and roster.watches(*window[:2]):
                fresh.append(Track(tuple(window), scan.time_s))
                roster.cast(fresh[-1], "template", votes[i], scan.time_s)
                promising |= strength >= _STRONG
        roster.tracks += fresh
        self._vote_on_skin(fresh, scan)
        self._vote_on_shape(fresh, scan.heads, scan.time_s)
        late_skin = [self._ask_skin(scan)] if promising and not scan.skin_asked else []
        return late_skin + self._verifying.ask(fresh, scan.pyramid, scan.time_s)

    def _match(self, found: Candidates, votes: list[float], scan: Scan) -> set[int]:
        """Vote on the tracks that a scan found or missed, and return the candidates that tracks account for."""
        roster, rules, time_s = self._roster, self._roster.settings.rules, scan.time_s
        followed, covered, claimed = roster.followed(), set(self._covered_by(scan)), set()
        if followed and votes:
            table = overlap(found.windows[:, None], windows_at(followed, time_s))
            claimed = set(np.flatnonzero(table.max(1) >= _MATCH_OVERLAP).tolist())
            for i, j in best_pairs(table, _MATCH_OVERLAP):
                # A face that the region's edge cuts through would get less than its due.
                if (track := followed[j]) not in covered:
                    continue
                track.matched_s = track.scanned_s = time_s
                roster.cast(track, "template", votes[i], time_s)
                # While the verifier is down, the scan supplies the box.
                if track.ballot.faded("verifier", time_s) is None:
                    track.correct(tuple(found.windows[i].tolist()), time_s, track.expected(time_s))
                    track.look = look_of(scan.pyramid, track.verified_window)
        for track in covered:
            if track.matched_s < time_s:
                track.scanned_s = time_s
                roster.cast(track, "template", rules.template_bias + rules.template_peak * _MISSED_PEAK, time_s)
        return claimed

    def _covered_by(self, scan: Scan) -> list[Track]:
        """The tracks that lie in a region with some of their surroundings, or as much as the frame has."""
        left, top, across, down = scan.region
        width, height = self._roster.scaling.analysis

        def covered(window: Window) -> bool:
            x, y, reach_x, reach_y = window[0], window[1], 0.7 * window[2], 0.7 * window[3]
            horizontally = left <= max(x - reach_x, 0) and min(x + reach_x, width) <= left + across
            return horizontally and top <= max(y - reach_y, 0) and min(y + reach_y, height) <= top + down

        return [track for track in self._roster.tracks if covered(track.expected(scan.time_s))]

    def _vote_on_skin(self, tracks: list[Track], scan: Scan) -> None:
        if tracks and scan.skin is not None:
            votes = self._roster.settings.rules.skin_votes(scan.skin(windows_at(tracks, scan.time_s)))
            for track, log_odds in zip(tracks, votes.tolist(), strict=True):
                if not math.isnan(log_odds):
                    self._roster.cast(track, "skin", log_odds, scan.time_s)

    def _vote_on_shape(self, tracks: list[Track], heads: Floats | None, time_s: float) -> None:
        """A head in front of another body makes no peak, so the shape cue votes for a face or not at all."""
        if tracks and heads is not None and len(heads):
            for track, fits in zip(tracks, in_a_head(windows_at(tracks, time_s), heads).tolist(), strict=True):
                if fits:
                    self._roster.cast(track, "shape", self._roster.settings.rules.shape, time_s)
