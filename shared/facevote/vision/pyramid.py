"""Square crops of one frame at any scale."""

import math

import cv2
import numpy as np
from msgspec import Struct

from facevote.vision.planes import WARP, Bytes, Floats, Planes

CROP_PX = 64
CROP_CONTEXT = 1.8
"""A crop's side, in units of the face's size: the root of its width times its height."""
_GREY = (128, 128)


class Crops(Struct, frozen=True, array_like=True):
    """What a verifier sees of n faces: luma of shape (n, 64, 64) and chroma of shape (n, 32, 32, 2)."""

    luma: np.ndarray
    chroma: np.ndarray


class Pyramid:
    """A frame and its halvings, which are made when first needed."""

    def __init__(self, planes: Planes) -> None:
        self.planes, self._levels = planes, [planes]
        self.deepest = max(min(planes.size) // 8, 1).bit_length() - 1

    def level(self, halvings: int) -> Planes:
        while len(self._levels) <= halvings:
            self._levels.append(self._levels[-1].halved())
        return self._levels[halvings]

    def cut(self, x: float, y: float, extent: float, luma: Bytes, chroma: Bytes | None = None) -> None:
        """Fill square arrays with the square of side `extent` around a point. Beyond the frame is grey."""
        side = len(luma)
        halvings = min(max(round(math.log2(extent / side)), 0), self.deepest)
        planes, zoom = self.level(halvings), 0.5**halvings
        step = extent / side * zoom
        _sample(planes.luma, x * zoom, y * zoom, step, luma)
        if chroma is not None:
            _sample(planes.chroma, x * zoom / 2, y * zoom / 2, step, chroma)

    def crops(self, windows: Floats) -> Crops:
        luma = np.empty((len(windows), CROP_PX, CROP_PX), np.uint8)
        chroma = np.empty((len(windows), CROP_PX // 2, CROP_PX // 2, 2), np.uint8)
        for i, (x, y, width, height) in enumerate(windows[:, :4].tolist()):
            self.cut(x, y, CROP_CONTEXT * math.sqrt(width * height), luma[i], chroma[i])
        return Crops(luma, chroma)


def _sample(plane: Bytes, x: float, y: float, step: float, out: Bytes) -> None:
    side = len(out)
    back = step * (side - 1) / 2 + 0.5
    to_plane = np.array(((step, 0.0, x - back), (0.0, step, y - back)))
    cv2.warpAffine(plane, to_plane, (side, side), out, WARP, cv2.BORDER_CONSTANT, _GREY)
