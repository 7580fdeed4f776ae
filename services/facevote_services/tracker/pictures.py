"""Chooses the frame of each track's best picture."""

import math
from collections.abc import Iterator

from facevote.faces import FrameFaces
from facevote.vision.portrait import quality
from facevote.vision.tracking import CameraTracker
from facevote.wire.worker_messages import PictureWanted

# Each picture costs a JPEG and a write, so a new one must be clearly better, and not follow the last at once.
_BETTER = 1.2
_EVERY_S = 0.5


class PictureChooser:
    def __init__(self) -> None:
        self._best: dict[int, tuple[float, float]] = {}
        """By track: the quality of its best picture, and that frame's time."""

    def choose(self, tracker: CameraTracker, frame: FrameFaces) -> Iterator[PictureWanted]:
        """The faces of the tracker's last sample that are their track's best so far."""
        tracks = {track.number: track for track in tracker.roster.tracks}
        self._best = {number: best for number, best in self._best.items() if number in tracks}
        for face in frame.faces:
            if face.track is None or tracker.pyramid is None:
                continue
            best, best_s = self._best.get(face.track, (-1.0, -math.inf))
            track = tracks[face.track]
            if best < 0 or (track.verified_s == frame.time_s and frame.time_s - best_s >= _EVERY_S):
                merit = quality(tracker.pyramid, track) * face.score
                if merit > _BETTER * best:
                    self._best[face.track] = merit, frame.time_s
                    yield PictureWanted(face.track, frame.frame, face.box)

    def missed(self, track: int) -> None:
        """The chosen frame was gone. The next one as good will do."""
        if track in self._best:
            self._best[track] = self._best[track][0] / 2, -math.inf
