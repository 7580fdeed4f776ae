"""Ways to join detections, rows [box, score], into tracks, rows [box, track]. A step is one analysed frame."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import linear_sum_assignment

from benchmarks.scoring import Rows, overlaps


@dataclass(frozen=True, slots=True)
class OverlapSettings:
    score: float
    overlap: float
    memory_steps: int


class OverlapLinker:
    """Gives a detection the track of the recent box that it overlaps, or a new one."""

    def __init__(self, settings: OverlapSettings) -> None:
        self._settings, self._step, self._tracks = settings, 0, 0
        self._recent: Rows = np.empty((0, 6))  # box, track, the step that last saw it

    def update(self, found: Rows) -> Rows:
        self._step += 1
        found = found[found[:, 4] >= self._settings.score]
        if not len(found):
            return found
        recent = self._recent[self._recent[:, 5] >= self._step - self._settings.memory_steps]
        table = overlaps(found, recent)
        new, old = linear_sum_assignment(-table)
        close = table[new, old] >= self._settings.overlap
        tracks = np.zeros(len(found))
        tracks[new[close]] = recent[old[close], 4]
        for unmatched in np.flatnonzero(tracks == 0):
            self._tracks += 1
            tracks[unmatched] = self._tracks
        seen = np.column_stack([found[:, :4], tracks, np.full(len(found), self._step)])
        self._recent = np.concatenate([seen, np.delete(recent, old[close], axis=0)])
        return seen[:, :5]


@dataclass(frozen=True, slots=True)
class NorfairSettings:
    score: float
    """The least that continues a track."""
    start_score: float
    reach: float
    """The furthest that a detection may be from a track's estimate, in face sizes."""
    memory_steps: int
    delay_steps: int
    coast_steps: int
    """How long a track is still shown without a detection."""
    process_noise: float
    speed_variance: float
    momentum: float = 1.0
    """The share of its speed that a box keeps between steps."""


class NorfairLinker:
    """Norfair, with a distance in face sizes like Frigate's, and ByteTrack's use of weak detections."""

    def __init__(self, settings: NorfairSettings) -> None:
        import norfair
        from norfair.distances import VectorizedDistance

        self._settings, self._detection, self._step = settings, norfair.Detection, 0
        self._tracker = norfair.Tracker(
            "iou",
            settings.reach,
            hit_counter_max=settings.memory_steps,
            initialization_delay=settings.delay_steps,
            filter_factory=norfair.OptimizedKalmanFilterFactory(
                Q=settings.process_noise, vel_variance=settings.speed_variance
            ),
            past_detections_length=0,
        )
        # The constructor takes a function only as a slow one, called for each pair.
        self._tracker.distance_function = VectorizedDistance(_distances)
        self._shown: Rows = np.empty((0, 5))
        self._speeds: Rows = np.empty((0, 5))

    @property
    def alive(self) -> bool:
        return bool(self._tracker.tracked_objects)

    def update(self, found: Rows) -> Rows:
        settings = self._settings
        self._step += 1
        found = found[found[:, 4] >= settings.score]
        wanted = found[:, 4] >= settings.start_score
        corners = _to_corners(found)
        if self.alive and not wanted.all():
            estimates = np.array([track.estimate.ravel() for track in self._tracker.tracked_objects])
            near = _distances(corners, estimates)
            wanted[near.argmin(0)[near.min(0) < settings.reach]] = True
        tracks = self._tracker.update([self._detection(box.reshape(2, 2), data=self._step) for box in corners[wanted]])
        shown = [track for track in tracks if self._step - track.last_detection.data <= settings.coast_steps]
        self._shown = _from_corners([(*track.estimate.flat, track.id) for track in shown])
        self._speeds = _from_corners([(*track.estimate_velocity.flat, 0) for track in shown]) * settings.momentum
        return self._shown

    def predict(self, steps: float) -> Rows:
        """Where the boxes should be that long after the last update."""
        return self._shown + steps * self._speeds if len(self._shown) else self._shown


@dataclass(frozen=True, slots=True)
class ByteTrackSettings:
    score: float
    """The least that continues a track."""
    strong_score: float
    """The least that is matched in the first round."""
    start_score: float
    overlap: float
    memory_steps: int
    confirming_steps: int


class ByteTrackLinker:
    """ByteTrack, as Roboflow's `trackers` package has it."""

    def __init__(self, settings: ByteTrackSettings) -> None:
        from supervision import Detections
        from trackers import ByteTrackTracker

        self._score, self._detections = settings.score, Detections
        self._tracker = ByteTrackTracker(
            lost_track_buffer=settings.memory_steps,
            track_activation_threshold=settings.start_score,
            minimum_consecutive_frames=settings.confirming_steps,
            minimum_iou_threshold=settings.overlap,
            high_conf_det_threshold=settings.strong_score,
        )

    @property
    def alive(self) -> bool:
        return bool(self._tracker.tracks)

    def update(self, found: Rows) -> Rows:
        found = found[found[:, 4] >= self._score]
        linked = self._tracker.update(self._detections(_to_corners(found), confidence=found[:, 4]))
        return _from_corners(np.column_stack([linked.xyxy, linked.tracker_id])[linked.tracker_id >= 0])


def _to_corners(rows: Rows) -> Rows:
    return np.hstack([rows[:, :2], rows[:, :2] + rows[:, 2:4]])


def _from_corners(tracks: ArrayLike) -> Rows:
    rows = np.array(tracks, float).reshape(-1, 5)
    rows[:, 2:4] -= rows[:, :2]
    return rows


def _distances(detected: Rows, estimated: Rows) -> Rows:
    """The mean distance between the edges of two boxes, given by their corners, in sizes of the detected one."""
    sizes = (detected[:, 2:] - detected[:, :2]).sum(1, keepdims=True)
    return np.abs(detected[:, None] - estimated).sum(2) / (2 * sizes)
