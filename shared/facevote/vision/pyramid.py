"""Square crops of one frame at any scale."""

import math

import cv2
import numpy as np
from msgspec import Struct

from facevote.vision.planes import Bytes, Floats, Planes, shrink

CROP_PX = 64
CROP_CONTEXT = 1.8
"""A crop's side, in units of the face's size: the root of its width times its height."""
_WARP = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
_GREY = (128, 128)


class Crops(Struct, frozen=True, array_like=True):
    """What a verifier sees of n faces: luma of shape (n, 64, 64) and chroma of shape (n, 32, 32, 2)."""

    luma: np.ndarray
    chroma: np.ndarray


class Pyramid:
    """A frame, and the halvings of its luma, which are made when first needed.

    Chroma is too smooth to alias, so it is sampled from the frame at any scale.
    """

    def __init__(self, planes: Planes) -> None:
        self.planes = planes
        self._lumas = [planes.luma]
        self._deepest = max(min(planes.size) // 8, 1).bit_length() - 1

    def level(self, halvings: int) -> Planes:
        luma = self._luma(halvings)
        height, width = (side // 2 for side in luma.shape)
        chroma = self.planes.chroma[: height << halvings, : width << halvings]
        return Planes(luma, cv2.resize(chroma, (width, height), interpolation=cv2.INTER_LINEAR))

    def cut(self, x: float, y: float, extent: float, luma: Bytes, chroma: Bytes | None = None) -> None:
        """Fill square arrays with the square of side `extent` around a point. Beyond the frame is grey."""
        side = len(luma)
        step = extent / side
        halvings = min(round(math.log2(step)), self._deepest) if step > 1 else 0
        zoom = 0.5**halvings
        _sample(self._luma(halvings), x * zoom, y * zoom, step * zoom, luma)
        if chroma is not None:
            _sample(self.planes.chroma, x / 2, y / 2, step, chroma)

    def crops(self, windows: Floats) -> Crops:
        luma = np.empty((len(windows), CROP_PX, CROP_PX), np.uint8)
        chroma = np.empty((len(windows), CROP_PX // 2, CROP_PX // 2, 2), np.uint8)
        for (x, y, width, height), *planes in zip(windows[:, :4].tolist(), luma, chroma, strict=True):
            self.cut(x, y, CROP_CONTEXT * math.sqrt(width * height), *planes)
        return Crops(luma, chroma)

    def _luma(self, halvings: int) -> Bytes:
        while len(self._lumas) <= halvings:
            # Up to two last rows and columns are left out, so that the scale is exact and the sides stay even.
            height, width = (side // 4 * 2 for side in self._lumas[-1].shape)
            self._lumas.append(shrink(self._lumas[-1][: 2 * height, : 2 * width], (width, height)))
        return self._lumas[halvings]


def _sample(plane: Bytes, x: float, y: float, step: float, out: Bytes) -> None:
    side = len(out)
    back = step * (side - 1) / 2 + 0.5
    to_plane = np.array(((step, 0.0, x - back), (0.0, step, y - back)))
    cv2.warpAffine(plane, to_plane, (side, side), out, _WARP, cv2.BORDER_CONSTANT, _GREY)
