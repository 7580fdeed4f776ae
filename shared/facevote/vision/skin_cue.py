"""The skin cue: a map of a region, and the share of skin in any window on it."""

import cv2
import numpy as np

from facevote.skin.adaptation import Adaptation
from facevote.skin.table import SkinTable
from facevote.vision.planes import Bytes, Floats, Planes

# Chroma that varies less than this over a region is that of a grey, or evenly tinted, picture.
_COLOURLESS_SPREAD = 0.75
# The middle of a face's box, which holds no hair or background.
_INNER = np.array([-0.35, -0.35, 0.35, 0.35], np.float32)


def skin_map(table: SkinTable, planes: Planes, adaptation: Adaptation | None) -> Bytes | None:
    """The likelihood of skin at the chroma's resolution, or None if there is no colour to go on."""
    step = max(len(planes.chroma) // 32, 1)
    if cv2.meanStdDev(planes.chroma[::step])[1].max() < _COLOURLESS_SPREAD:
        return None
    return table.likelihood(planes, adaptation)


class SkinRatios:
    """The share of skin pixels in windows, from the skin map of a region whose top left corner is `origin`."""

    def __init__(self, likelihood: Bytes, origin: tuple[int, int], halvings: int = 0) -> None:
        """`halvings` says how often the region was halved before the map was made."""
        self.likelihood, self.origin = likelihood, origin
        self._sums = cv2.integral(cv2.threshold(likelihood, 127, 1, cv2.THRESH_BINARY)[1])
        self._sample_px = 2 << halvings
        self._shift = np.array(origin * 2, np.float32) - self._sample_px / 2
        self._limits = np.array(likelihood.shape[::-1] * 2)

    def __call__(self, windows: Floats) -> Floats:
        """NaN for a window that lies off the map."""
        edges = (windows[:, (0, 1, 0, 1)] + windows[:, (2, 3, 2, 3)] * _INNER - self._shift) / self._sample_px
        left, top, right, bottom = np.minimum(np.maximum(edges.astype(int), 0), self._limits).T
        sums, area = self._sums, (right - left) * (bottom - top)
        skin = sums[bottom, right] - sums[top, right] - sums[bottom, left] + sums[top, left]
        return np.divide(skin, area, out=np.full(len(area), np.nan, np.float32), where=area > 0)
