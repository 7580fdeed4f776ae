"""Where a picture keeps changing: a screen, a tree, somebody's shoulders. More change there is no news."""

import math

import cv2
import numpy as np

from facevote.vision.planes import Bytes, Size

CALM_SLOWDOWN = 2.5
"""While no face needs following closely, familiar change is scanned this many times less often."""
_MARGIN = np.ones((7, 7), np.uint8)
"""Three cells to each side."""
_LASTS_S = 1.2


class Familiarity:
    def __init__(self, grid: Size) -> None:
        self._until_s = np.full(grid[::-1], -math.inf)

    def knows(self, changed: Bytes, now_s: float) -> bool:
        """Whether all of these cells, or all but one, lie near change that was learnt lately."""
        return bool(np.count_nonzero(self._until_s[changed > 0] < now_s) < 2)

    def learn(self, changed: Bytes, now_s: float) -> Bytes:
        """Returns the cells with their surroundings."""
        around = cv2.dilate(changed, _MARGIN)
        self._until_s[around > 0] = now_s + _LASTS_S
        return around  # type: ignore[return-value]
