"""What moved, from a 100-line difference image."""

import cv2
import numpy as np

from benchmarks.peers.runtimes import Image
from benchmarks.scoring import Rows

# Frigate's default threshold is 30. The smallest face is about three pixels square at 100 lines.
CHANGE_LEVELS = 25
LEAST_PIXELS = 4


class Motion:
    """Compares with the last thumbnail that showed motion, so that a slow change adds up until it is seen."""

    def __init__(self) -> None:
        self._reference: Image | None = None

    def mask(self, thumbnail: Image) -> Image | None:
        """The pixels that changed, or None where next to none did. A first picture has changed all over."""
        if self._reference is None or self._reference.shape != thumbnail.shape:
            changed = np.ones_like(thumbnail)
        else:
            changed = cv2.threshold(cv2.absdiff(thumbnail, self._reference), CHANGE_LEVELS, 1, cv2.THRESH_BINARY)[1]
        if cv2.countNonZero(changed) < LEAST_PIXELS:
            return None
        self._reference = thumbnail
        return changed


def patches(mask: Image) -> Rows:
    """The boxes of a mask's separate patches."""
    outlines, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    return np.array([cv2.boundingRect(outline) for outline in outlines], float).reshape(-1, 4)
