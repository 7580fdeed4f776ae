"""Sung and Poggio's 19×19 patterns: masked, with the light's slope removed, and equalised."""

import cv2
import numpy as np

from facevote.classic.geometry import PATTERN_BELOW, PATTERN_SIDE
from facevote.vision.planes import Bytes, Floats
from facevote.vision.pyramid import CROP_CONTEXT, CROP_PX

PATTERN_PX = 19
_Y, _X = np.indices((PATTERN_PX, PATTERN_PX)) - PATTERN_PX // 2
MASK = (_Y <= 0) | (np.hypot(_X, _Y) <= 10)
"""The pixels that count. Beside the chin is background."""
PIXELS = int(MASK.sum())
MIRRORED = (MASK.cumsum().reshape(MASK.shape) - 1)[:, ::-1][MASK]
"""The order of a pattern's pixels in its mirror image."""

_PLANE = np.linalg.qr(np.stack((np.ones(PIXELS), _X[MASK], _Y[MASK]), axis=1))[0].astype(np.float32)


def _sampling(offset: float) -> Floats:
    """The weights (19, 64) that resample one axis of a crop, each a triangle as wide as the step."""
    face_px = CROP_PX / CROP_CONTEXT
    step = PATTERN_SIDE * face_px / PATTERN_PX
    centres = (CROP_PX - 1) / 2 + offset * face_px + step * _X[:1].T
    weights = np.maximum(step - np.abs(np.arange(CROP_PX) - centres), 0)
    return (weights / weights.sum(1, keepdims=True)).astype(np.float32)


_ROWS, _COLUMNS = _sampling(PATTERN_BELOW), np.ascontiguousarray(_sampling(0).T)


def cut_squares(crops: Bytes) -> Floats:
    """From crops with context (n, 64, 64) to the squares (n, 19, 19) that hold brows to lips."""
    return _ROWS @ crops.astype(np.float32) @ _COLUMNS


def normalise(squares: Floats) -> Floats:
    """Rows of `PIXELS` values from -1 to 1: what is left of each square after its best-fitting plane, equalised."""
    pixels = squares[:, MASK].astype(np.float32)
    pixels -= pixels @ _PLANE @ _PLANE.T
    stretch = 127 / np.maximum(np.abs(pixels).max(1, keepdims=True), 1)
    levels = np.ascontiguousarray(pixels * stretch + 128.5, np.uint8)
    for row in levels[:, None]:
        cv2.equalizeHist(row, row)
    return levels * np.float32(2 / 255) - 1


def mirror_correlation(patterns: Floats) -> Floats:
    """Each pattern's correlation, from -1 to 1, with its mirror image."""
    centred = patterns - patterns.mean(1, keepdims=True)
    return (centred * centred[:, MIRRORED]).sum(1) / ((centred * centred).sum(1) + 1e-6)
