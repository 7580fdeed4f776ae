"""How good a picture of a face a frame would make, and which part of the frame that picture shows."""

import math

import cv2
import numpy as np

from facevote.faces import Box
from facevote.vision.planes import Rect
from facevote.vision.pyramid import Pyramid
from facevote.vision.track import Track

_DETAIL_PX = 32
_FRAMING = 1.8


def quality(pyramid: Pyramid, track: Track) -> float:
    """The product of a face's size, sharpness, pose and completeness. Only one track's values are comparable."""
    x, y, width, height = track.window
    face = np.empty((_DETAIL_PX, _DETAIL_PX), np.uint8)
    pyramid.cut(x, y, 0.8 * track.size, face)
    detail, contrast = (float(cv2.meanStdDev(plane)[1][0, 0]) for plane in (cv2.Laplacian(face, cv2.CV_16S), face))
    left_eye, _, right_eye, _, nose = track.landmarks[:5]
    turned = abs(nose - (left_eye + right_eye) / 2) / max(right_eye - left_eye, 0.05)
    frame_width, frame_height = pyramid.planes.size
    beyond = max(0, 0.5 - min(x, frame_width - x) / width, 0.5 - min(y, frame_height - y) / height)
    return track.size * math.sqrt(detail / (contrast + 4)) * math.exp(-1.5 * turned - 4 * beyond)


def framing(box: Box) -> Rect:
    """A square around a face, with its hair and chin."""
    x, y, width, height = box
    side = round(_FRAMING * max(width, height))
    return round(x + (width - side) / 2), round(y + (height - side) / 2), side, side
