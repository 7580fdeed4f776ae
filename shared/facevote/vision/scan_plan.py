"""When to scan, and where: changed regions that no track explains, and the whole frame now and then."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from facevote.vision.boxes import Window
from facevote.vision.familiarity import CALM_SLOWDOWN, Familiarity
from facevote.vision.planes import Bytes, Rect, Size
from facevote.vision.sampling import CELL_PX, change_grid
from facevote.vision.settings import EARLY, Pace

_MOST_REGIONS = 3
_GRAIN_PX = 32
"""The scan pads its input to a multiple of this, so a region may as well fill it."""


class ScanPlan:
    """The scanning of one camera at one analysis size."""

    def __init__(self, size: Size, pace: Pace) -> None:
        self._size, self._pace = size, pace
        grid = change_grid(size)
        self._dirty: Bytes = np.zeros(grid[::-1], np.uint8)
        self._familiarity = Familiarity(grid)
        self._scanned_s = self._scanned_all_s = -math.inf

    def note(self, changed: Bytes | None) -> None:
        if changed is not None and changed.shape == self._dirty.shape:
            self._dirty |= changed

    def want_all(self) -> None:
        """Make the next scan a whole one, and due at once."""
        self._scanned_s = self._scanned_all_s = -math.inf

    def is_due(self, now_s: float) -> bool:
        return now_s - self._scanned_s >= EARLY * self._pace.scan_s

    def take(self, now_s: float, explained: Sequence[Window], wanted: Sequence[Window], urgent: bool) -> list[Rect]:
        """The regions to scan now, if any. Change in the `explained` windows is ignored; `wanted` ones are covered."""
        dirty = self._dirty
        if now_s - self._scanned_all_s >= self._pace.full_scan_s:
            self._scanned_s = self._scanned_all_s = now_s
            dirty[:] = 0
            return [(0, 0, *self._size)]
        for window in explained:
            dirty[_cells_of(window, 1.4)] = 0
        # A wanted track may have left the frame.
        covered = [cells for window in wanted if dirty[cells := _cells_of(window, 1.4)].size]
        if not covered and not cv2.countNonZero(dirty):
            return []
        calm = not urgent and now_s - self._scanned_s < CALM_SLOWDOWN * self._pace.scan_s
        if calm and self._familiarity.knows(dirty, now_s):
            return []
        for cells in covered:
            dirty[cells] = 255
        around = self._familiarity.learn(dirty, now_s)
        self._scanned_s, dirty[:] = now_s, 0
        outlines = cv2.findContours(around, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
        whole = self._region(cv2.boundingRect(around))
        if 1 < len(outlines) <= _MOST_REGIONS:
            regions = [self._region(cv2.boundingRect(outline)) for outline in outlines]
            if sum(width * height for _, _, width, height in regions) < 0.6 * whole[2] * whole[3]:
                return regions
        if whole[2:] == self._size:
            self._scanned_all_s = now_s
        return [whole]

    def _region(self, cells: Sequence[int]) -> Rect:
        spans = []
        for start, length, limit in zip(cells[:2], cells[2:], self._size, strict=True):
            pixels = min(-(-length * CELL_PX // _GRAIN_PX) * _GRAIN_PX, limit)
            first = start * CELL_PX - (pixels - length * CELL_PX) // 4 * 2
            spans.append((min(max(first, 0), limit - pixels), pixels))
        (x, width), (y, height) = spans
        return x, y, width, height


def _cells_of(window: Window, widened: float) -> tuple[slice, slice]:
    x, y, width, height = (value / CELL_PX for value in window)
    across, down = widened * width / 2, widened * height / 2
    return (
        slice(max(round(y - down), 0), max(round(y + down), 0)),
        slice(max(round(x - across), 0), max(round(x + across), 0)),
    )
