"""The peers themselves. One serves one camera: a frame in, rows [box, track] at the analysis size out.

The settings are the best that `python -m benchmarks.peers.tune` found on the doorway clip. On every frame,
ByteTrack is cheaper than Norfair at about the same IDF1. At five frames a second, Norfair keeps identities better.
"""

import math
from pathlib import Path

import cv2
import numpy as np

from benchmarks.peers.frames import Frame, PyAvFrame
from benchmarks.peers.linkers import (
    ByteTrackLinker,
    ByteTrackSettings,
    NorfairLinker,
    NorfairSettings,
    OverlapLinker,
    OverlapSettings,
)
from benchmarks.peers.motion import Motion
from benchmarks.peers.regions import Detector, RegionSearch
from benchmarks.peers.runtimes import Image
from benchmarks.peers.yunet import MERGE_OVERLAP
from benchmarks.scoring import Rows

BY_OVERLAP = OverlapSettings(score=0.83, overlap=0.1, memory_steps=15)
FOR_B = ByteTrackSettings(
    score=0.75, strong_score=0.75, start_score=0.88, overlap=0.1, memory_steps=45, confirming_steps=2
)
FOR_C = NorfairSettings(
    score=0.8,
    start_score=0.85,
    reach=0.65,
    memory_steps=45,
    delay_steps=0,
    coast_steps=0,
    process_noise=30,
    speed_variance=100,
)
STEP_S = 0.2


class OpenCvYuNet:
    """YuNet as OpenCV runs it."""

    def __init__(self, path: Path, floor: float) -> None:
        cv2.setNumThreads(1)
        self._detector = cv2.FaceDetectorYN.create(str(path), "", (320, 320), floor, MERGE_OVERLAP)

    def __call__(self, image: Image) -> Rows:
        self._detector.setInputSize(image.shape[1::-1])
        rows = self._detector.detect(image)[1]
        return np.empty((0, 5)) if rows is None else rows[:, [0, 1, 2, 3, 14]].astype(float)


class EveryFrame:
    """Peer A and the plain peer: search every frame, and link by overlap."""

    def __init__(self, detect: Detector) -> None:
        self._detect, self._linker = detect, OverlapLinker(BY_OVERLAP)

    def __call__(self, frame: Frame) -> Rows:
        return self._linker.update(self._detect(frame.bgr()))


class MotionGated:
    """Peer B: search every frame, unless nothing moves and no track is alive."""

    def __init__(self, detect: Detector) -> None:
        self._detect, self._motion, self._linker = detect, Motion(), ByteTrackLinker(FOR_B)

    def __call__(self, frame: PyAvFrame) -> Rows:
        if self._linker.alive or self._motion.mask(frame.thumbnail()) is not None:
            return self._linker.update(self._detect(frame.bgr()))
        return np.empty((0, 5))


class Pace:
    """Picks five frames a second, by media time."""

    def __init__(self) -> None:
        self._slot, self._picked_s = -math.inf, 0.0

    def steps_since_pick(self, time_s: float) -> float | None:
        """None picks this frame."""
        # The small addition keeps rounding from delaying a frame that lies on the boundary.
        slot = (time_s + 1e-4) // STEP_S
        if slot == self._slot:
            return (time_s - self._picked_s) / STEP_S
        self._slot, self._picked_s = slot, time_s
        return None


class OnRegions:
    """Peer C: search what moved, five times a second, and carry the boxes forward between."""

    def __init__(self, detect: Detector) -> None:
        self._search, self._pace, self._linker = RegionSearch(detect), Pace(), NorfairLinker(FOR_C)
        self._warm = False

    def __call__(self, frame: PyAvFrame) -> Rows:
        if not self._warm:
            self._search.warm_up(frame)
            self._warm = True
        steps = self._pace.steps_since_pick(frame.time_s)
        if steps is not None:
            return self._linker.predict(steps)
        found = self._search(frame)
        return self._linker.update(found) if len(found) or self._linker.alive else found
