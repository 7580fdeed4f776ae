"""Draws faces' boxes, ids and landmarks."""

import math
from collections.abc import Iterable

import cv2
import numpy as np

from facevote.faces import Face
from facevote.media.canvas import Canvas, Colour

_COLOURS: tuple[Colour, ...] = (
    (80, 230, 60),
    (255, 190, 40),
    (30, 200, 255),
    (230, 100, 255),
    (80, 100, 255),
    (230, 255, 90),
)
_FONT = cv2.FONT_HERSHEY_SIMPLEX


def annotate(canvas: Canvas, faces: Iterable[Face]) -> None:
    """A track keeps its colour, and is labelled with its id. A face in a photo is labelled with its score."""
    for face in faces:
        left, top, stencil = _stencil(face, canvas)
        for plane, value in zip(canvas.planes, canvas.values(_COLOURS[(face.track or 0) % len(_COLOURS)]), strict=True):
            across, down = plane.shape[1] / canvas.size[0], plane.shape[0] / canvas.size[1]
            part = plane[
                int(top * down) : math.ceil((top + stencil.shape[0]) * down),
                int(left * across) : math.ceil((left + stencil.shape[1]) * across),
            ]
            part[cv2.resize(stencil, part.shape[1::-1], interpolation=cv2.INTER_LINEAR) > 100] = value


def _stencil(face: Face, canvas: Canvas) -> tuple[int, int, np.ndarray]:
    """The marks for one face, with their left and top. Planes differ in scale, so they are drawn once, apart."""
    x, y, width, height = (round(value) for value in face.box)
    line = max(min(round(min(canvas.size) / 300), height // 16), 1)
    label = f"{face.score:.2f}" if face.track is None else str(face.track)
    scale = 0.2 + 0.2 * line
    (label_width, label_height), _ = cv2.getTextSize(label, _FONT, scale, line)
    room = label_height + 4 * line
    left, top = max(x - 2 * line, 0), max(y - room, 0)
    right = min(x + max(width, label_width) + 2 * line, canvas.size[0])
    stencil = np.zeros((min(y + height + room, canvas.size[1]) - top, right - left), np.uint8)
    x, y = x - left, y - top
    cv2.rectangle(stencil, (x, y), (x + width, y + height), 255, line)
    baseline = y - 2 * line if y >= room else y + label_height + 2 * line
    cv2.putText(stencil, label, (x, baseline), _FONT, scale, 255, line)
    for across, down in face.landmarks:
        cv2.circle(stencil, (round(across) - left, round(down) - top), line, 255, cv2.FILLED)
    return left, top, stencil
