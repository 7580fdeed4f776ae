"""Following a face between verifications: CAMSHIFT on its own template's match map, times skin."""

import math
from collections.abc import Callable

import cv2
import numpy as np

from facevote.vision.boxes import Window
from facevote.vision.planes import Bytes, Planes
from facevote.vision.pyramid import Pyramid

_LOOK_PX = 16
_SEARCH_PX = 32
_REACH_PX = (_SEARCH_PX - _LOOK_PX) // 2
_SKIN_FLOOR = 0.7
_CAMSHIFT_UNTIL = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 5, 1)
_MODE_DEPTH = 0.15
"""The product is cut off this far below its peak, so that the window settles on one mode."""
# A face is expected where its motion leads: the map's corners count a fifth less than its middle.
_OFFSETS = np.linspace(-1, 1, 2 * _REACH_PX + 1, dtype=np.float32) ** 2
_EXPECTED = 1 - 0.1 * (_OFFSETS[:, None] + _OFFSETS)


def look_of(pyramid: Pyramid, window: Window) -> Bytes:
    """A face's own template."""
    look = np.empty((_LOOK_PX, _LOOK_PX), np.uint8)
    pyramid.cut(window[0], window[1], math.sqrt(window[2] * window[3]), look)
    return look


def likeness(one: Bytes, other: Bytes) -> float:
    """The correlation of two looks, from -1 to 1."""
    return float(cv2.matchTemplate(one, other, cv2.TM_CCOEFF_NORMED)[0, 0])


def follow(
    pyramid: Pyramid, expected: Window, look: Bytes, skin: Callable[[Planes], Bytes] | None
) -> tuple[float, float, float]:
    """The centre of the best match within half a face of where it is expected, and its correlation."""
    x, y, width, height = expected
    step = math.sqrt(width * height) / _LOOK_PX
    luma = np.empty((_SEARCH_PX, _SEARCH_PX), np.uint8)
    chroma = np.empty((_SEARCH_PX // 2, _SEARCH_PX // 2, 2), np.uint8)
    pyramid.cut(x, y, step * _SEARCH_PX, luma, chroma if skin else None)
    match = cv2.matchTemplate(luma, look, cv2.TM_CCOEFF_NORMED)
    combined = match * _EXPECTED
    if skin:
        share = cv2.boxFilter(skin(Planes(luma, chroma)), cv2.CV_32F, (5, 5))[3:13, 3:13]
        combined *= cv2.resize(share, match.shape) * ((1 - _SKIN_FLOOR) / 255) + _SKIN_FLOOR
    _, peak, _, (column, row) = cv2.minMaxLoc(combined)
    if peak <= _MODE_DEPTH:
        return x, y, 0.0
    mode = np.maximum(combined - (peak - _MODE_DEPTH), 0)
    left, top, across, down = cv2.CamShift(mode, (column - 1, row - 1, 3, 3), _CAMSHIFT_UNTIL)[1]
    # OpenCV's window moves in whole pixels; its centre of mass is finer.
    moments = cv2.moments(mode[top : top + down, left : left + across])
    if not moments["m00"]:
        return x, y, 0.0
    shift_x, shift_y = left + moments["m10"] / moments["m00"], top + moments["m01"] / moments["m00"]
    return x + (shift_x - _REACH_PX) * step, y + (shift_y - _REACH_PX) * step, float(match[row, column])
