"""Capture's stage: which frames are worth a look, what changed in them, and the heads in that silhouette."""

import math
from typing import Protocol

import cv2
import numpy as np
from msgspec import Struct

from facevote.vision.familiarity import CALM_SLOWDOWN, Familiarity
from facevote.vision.planes import Bytes, Planes, Size
from facevote.vision.scaling import analysis_size
from facevote.vision.settings import EARLY, Polygon, Settings
from facevote.vision.shape import head_peaks

CELL_PX = 8
"""The side, at the analysis size, of a cell of the change mask."""
STILL_SAMPLE_S = 1.0
"""A picture that does not change is still sampled this often, so that time moves on for its tracks."""
_SETTLING_S = 0.3
_STILL_LOOK_S, _CALM_LOOK_S = 0.11, 0.15
_LEAST_CHANGE = 6.0
"""In grey levels, averaged over a cell; the camera's noise is added to it."""


class Frame(Protocol):
    @property
    def index(self) -> int: ...
    @property
    def time_s(self) -> float: ...
    @property
    def size(self) -> Size: ...
    def planes(self, size: Size) -> Planes: ...
    def glance(self, size: Size) -> Bytes:
        """Luma at a small size, as cheaply as it can be had."""


class Sample(Struct, frozen=True, array_like=True):
    """A frame at the analysis size."""

    frame: int
    time_s: float
    source: Size
    planes: Planes
    changed: np.ndarray | None
    """The cells that differ from the last sample, or None if none does."""
    heads: np.ndarray | None
    """The windows of the head-sized peaks of `changed`, or None if they were not looked for in this sample."""
    thinned: bool = False
    """Samples of familiar change are being left out, so this one's scan cannot be left to the next."""


class Sampler:
    """Decides, for each frame of one camera in turn, whether the tracker needs it."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._source: Size = (0, 0)
        self._size: Size = (0, 0)
        self._grid: Size = (0, 0)
        self._reference: Bytes | None = None
        self._watched: Bytes | None = None
        self._noise = 0.0
        self.calm = False
        """No face needs following closely, so frames are wanted only about as often as they are scanned."""
        self.thinned = False
        """Nobody watches its live boxes either, so familiar change can wait until it would be scanned."""
        self._familiarity = Familiarity(self._grid)
        self._looked_s = self._sampled_s = self._changed_s = self._moved_s = self._shaped_s = -math.inf

    @property
    def still_for_s(self) -> float:
        return self._looked_s - self._changed_s

    @property
    def quiet_for_s(self) -> float:
        """Since change last went on from one look to the next. A keyframe's flicker, or a clock's tick, does not."""
        return self._looked_s - self._moved_s

    @property
    def next_look_s(self) -> float:
        """Frames before this time will be passed over."""
        interval_s = self._settings.pace.sample_s
        if interval_s and (self.calm or self.still_for_s > _SETTLING_S):
            interval_s = max(interval_s, _CALM_LOOK_S if self.calm else _STILL_LOOK_S)
        return self._looked_s + EARLY * interval_s

    def forget(self) -> None:
        """The last sample was lost, so the next must count everything as changed."""
        self._reference = None

    def differs(self, frame: Frame) -> bool:
        """Whether a frame differs from the last sample. Nothing is learnt from it."""
        if frame.size != self._source or self._reference is None:
            return True
        return self._changed(self._difference(self._glance(frame), self._reference)) is not None

    def sample(self, frame: Frame) -> Sample | None:
        pace, now_s = self._settings.pace, frame.time_s
        settled = self.still_for_s > _SETTLING_S and pace.sample_s > 0
        if now_s < self.next_look_s:
            return None
        if frame.size != self._source:
            self._resize(frame.size)
        was_changing, self._looked_s = self._changed_s == self._looked_s, now_s
        glance = self._glance(frame)
        changed, heads = self._learn_change(glance), None
        if changed is not None:
            self._changed_s, self._moved_s = now_s, now_s if was_changing else self._moved_s
            if self.thinned:
                # Change that has only now begun is not put off: a clock's tick would then seem to go on.
                soon = was_changing and now_s - self._sampled_s < CALM_SLOWDOWN * pace.scan_s
                if soon and self._familiarity.knows(changed, now_s):
                    return None
                self._familiarity.learn(changed, now_s)
            if now_s - self._shaped_s >= EARLY * pace.scan_s:
                self._shaped_s, heads = now_s, head_peaks(changed) * np.float32(CELL_PX)
        elif settled and now_s - self._sampled_s < STILL_SAMPLE_S:
            return None
        self._reference, self._sampled_s = glance, now_s
        return Sample(frame.index, now_s, self._source, frame.planes(self._size), changed, heads, self.thinned)

    def _resize(self, source: Size) -> None:
        self._source = source
        self._size = analysis_size(source, self._settings.rules, self._settings.min_face_px, video=True)
        self._grid = change_grid(self._size)
        self._familiarity = Familiarity(self._grid)
        self._watched = _outside(self._settings.masks, self._grid) if self._settings.masks else None
        self.forget()

    def _glance(self, frame: Frame) -> Bytes:
        return frame.glance((2 * self._grid[0], 2 * self._grid[1]))

    def _learn_change(self, glance: Bytes) -> Bytes | None:
        if self._reference is None:
            return np.full(self._grid[::-1], 255, np.uint8)
        difference = self._difference(glance, self._reference)
        # Noise is the mean difference of the quietest recent frames: it falls at once, and rises slowly.
        self._noise = min(cv2.mean(difference)[0], self._noise + 0.02)
        return self._changed(difference)

    def _difference(self, glance: Bytes, reference: Bytes) -> np.ndarray:
        difference = cv2.resize(cv2.absdiff(glance, reference), self._grid, interpolation=cv2.INTER_LINEAR)
        return difference if self._watched is None else cv2.bitwise_and(difference, self._watched)

    def _changed(self, difference: np.ndarray) -> Bytes | None:
        changed = cv2.threshold(difference, _LEAST_CHANGE + 2 * self._noise, 255, cv2.THRESH_BINARY)[1]
        return changed if cv2.countNonZero(changed) else None  # type: ignore[return-value]


def change_grid(size: Size) -> Size:
    """The columns and rows of the change mask."""
    return -(-size[0] // CELL_PX), -(-size[1] // CELL_PX)


def _outside(masks: tuple[Polygon, ...], grid: Size) -> Bytes:
    """255 in the cells where change counts. A masked clock or screen then costs nothing."""
    watched = np.full(grid[::-1], 255, np.uint8)
    for mask in masks:
        cv2.fillPoly(watched, [np.rint(np.multiply(mask, grid) - 0.5).astype(np.int32)], (0,))
    return watched
