"""Frigate's manner of searching: only where something moved, while faces elsewhere are taken to be still there."""

from collections.abc import Callable
from itertools import product

import cv2
import numpy as np

from benchmarks.peers.frames import THUMBNAIL_LINES, PyAvFrame
from benchmarks.peers.motion import Motion, patches
from benchmarks.peers.runtimes import Image
from benchmarks.peers.yunet import strongest
from benchmarks.scoring import Rows, overlaps

Detector = Callable[[Image], Rows]
Region = tuple[slice, slice]

# Regions come in few sizes, so that each can have a network compiled for it.
SIDES = (96, 128, 192, 256, 384, 512)
# Context around what moved, in pixels of the thumbnail.
MARGIN = 5


class RegionSearch:
    def __init__(self, detect: Detector) -> None:
        self._detect, self._motion = detect, Motion()
        self._faces: Rows = np.empty((0, 5))

    def warm_up(self, frame: PyAvFrame) -> None:
        """Compile for every size of region now, so that doing so is no part of the measured cost."""
        image = frame.bgr()
        for height, width in product(*(_sides(length) for length in image.shape[:2])):
            self._detect(image[:height, :width])

    def __call__(self, frame: PyAvFrame) -> Rows:
        mask = self._motion.mask(frame.thumbnail())
        if mask is None:
            return self._faces
        image = frame.bgr()
        zoom = len(image) / THUMBNAIL_LINES
        # A face that motion touches is searched for whole, even if only its lips moved.
        moved = overlaps(self._faces, patches(mask) * zoom).any(1)
        for box in (self._faces[moved, :4] / zoom).round().astype(int).tolist():
            cv2.rectangle(mask, box, (1,), cv2.FILLED)
        wanted = patches(cv2.dilate(mask, np.ones((2 * MARGIN + 1,) * 2, np.uint8))) * zoom
        found = [self._faces[~moved]]
        for rows, columns in regions(wanted, *image.shape[:2]):
            found.append(self._detect(image[rows, columns]) + np.array([columns.start, rows.start, 0, 0, 0]))
        self._faces = strongest(found)
        return self._faces


def regions(boxes: Rows, height: int, width: int) -> list[Region]:
    """Regions that cover the boxes: one each, or one for all where that has fewer pixels."""

    def around(left: float, top: float, right: float, bottom: float) -> Region:
        return _span(top, bottom, height), _span(left, right, width)

    def pixels(choice: list[Region]) -> int:
        return sum((rows.stop - rows.start) * (columns.stop - columns.start) for rows, columns in choice)

    starts, ends = boxes[:, :2], boxes[:, :2] + boxes[:, 2:4]
    each = [around(*corners) for corners in np.hstack([starts, ends]).tolist()]
    return min([around(*starts.min(0), *ends.max(0))], each, key=pixels)


def _sides(length: int) -> list[int]:
    return [*(side for side in SIDES if side < length), length]


def _span(low: float, high: float, length: int) -> slice:
    side = next((side for side in _sides(length) if side >= high - low), length)
    start = min(max(round((low + high - side) / 2), 0), length - side)
    return slice(start, start + side)
