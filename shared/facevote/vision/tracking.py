"""The tracker's stage: all of one camera's state. It takes samples and answers, and hands out jobs.

It never waits. The service sends its jobs to pools and brings the answers back whenever they come; the in-process
tracker does each job on the spot.
"""

from collections import Counter
from collections.abc import Iterator

from facevote.faces import FrameFaces
from facevote.skin.adaptation import SkinAdapter
from facevote.skin.table import SkinTable
from facevote.vision.following import follow
from facevote.vision.jobs import Request
from facevote.vision.planes import Bytes, Planes
from facevote.vision.pyramid import Pyramid
from facevote.vision.roster import Roster
from facevote.vision.sampling import Sample
from facevote.vision.scaling import Scaling
from facevote.vision.scanning import Scan, Scanning
from facevote.vision.settings import Settings
from facevote.vision.verifying import Verifying
from facevote.vision.voting import Cue

_FOLLOWED_MATCH = 0.5


class CameraTracker:
    def __init__(self, settings: Settings, skin_table: SkinTable, numbers: Iterator[int] | None = None) -> None:
        """`numbers` yields the numbers for new tracks."""
        self.roster = Roster(settings, numbers)
        self.pyramid: Pyramid | None = None
        """Of the last sample."""
        self._table, self._adapter = skin_table, SkinAdapter(skin_table)
        self._verifying = Verifying(self.roster, self._adapter)
        self._scanning = Scanning(self.roster, self._adapter, self._verifying)

    @property
    def settings(self) -> Settings:
        return self.roster.settings

    @property
    def last_scan(self) -> Scan | None:
        return self._scanning.last

    @property
    def votes_cast(self) -> Counter[tuple[Cue, bool]]:
        return self.roster.votes_cast

    @property
    def is_calm(self) -> bool:
        """Whether every face would be followed as well from fewer frames."""
        return all(track.is_calm and track.visible for track in self.roster.tracks)

    def reconfigure(self, settings: Settings) -> None:
        """Change masks, limits or pace, and keep the tracks."""
        self.roster.settings = settings
        self._scanning.start_afresh()

    def skip(self, sample: Sample) -> None:
        """A sample is dropped because a newer one waits. What changed in it is still scanned."""
        self._scanning.plan.note(sample.changed)

    def take(self, sample: Sample, scan_all: bool = False) -> list[Request]:
        """Move every track on to a new frame, and ask the cues whose turn it is."""
        roster, now_s = self.roster, sample.time_s
        if sample.source != roster.scaling.source or sample.planes.size != roster.scaling.analysis:
            self._resize(Scaling(sample.source, sample.planes.size))
        pyramid = self.pyramid = Pyramid(sample.planes)
        roster.end_overdue(now_s)
        self._scanning.plan.note(sample.changed)
        if scan_all:
            self._scanning.plan.want_all()
        if sample.changed is not None:
            self._follow(pyramid, now_s)
        else:
            for track in roster.followed():
                track.velocity, track.time_s = (0.0, 0.0), now_s
        if sample.heads is not None:
            self._scanning.take_heads(sample.heads, now_s)
        verifications = self._verifying.ask(self._verifying.due(now_s), pyramid, now_s)
        return verifications + self._scanning.ask(pyramid, now_s, sample.thinned)

    def faces_at(self, frame: int, time_s: float) -> FrameFaces:
        """The faces of the last sample or, carried along by their velocities, of a frame near it."""
        roster = self.roster
        faces = [
            roster.scaling.face(
                track.number,
                track.expected(time_s),
                track.landmarks,
                roster.log_odds(track, time_s),
                track.ballot.report(time_s),
            )
            for track in roster.tracks
            if track.visible
        ]
        return FrameFaces(frame, round(time_s, 6), *roster.scaling.source, tuple(filter(None, faces)))

    def _resize(self, scaling: Scaling) -> None:
        old, new = self.roster.scaling.analysis, scaling.analysis
        for track in self.roster.tracks:
            track.rescale(new[0] / old[0], new[1] / old[1])
        self.roster.scaling = scaling
        self._scanning.start_afresh()

    def _skin_of(self, planes: Planes) -> Bytes:
        return self._table.likelihood(planes, self._adapter.adaptation)

    def _follow(self, pyramid: Pyramid, now_s: float) -> None:
        for track in self.roster.followed():
            if track.look is not None and not self._verifying.keeps_up_with(track, now_s):
                skin = self._skin_of if (track.ballot.faded("skin", now_s) or 0) > 0 else None
                x, y, track.match = follow(pyramid, track.expected(now_s), track.look, skin)
                if track.match >= _FOLLOWED_MATCH:
                    track.move(x, y, now_s)
