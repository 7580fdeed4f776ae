"""Hiding faces. The blur and the pixels grow with the face, so a close-up is as well hidden as a distant one."""

import math
from collections.abc import Iterable, Sequence
from typing import Literal, get_args

import cv2
import numpy as np

from facevote.errors import ConfigError
from facevote.media.canvas import Canvas
from facevote.vision.planes import Bytes

Effect = Literal["blur", "pixelate", "solid"]

FACE_ASPECT = 0.8
"""The width of a frontal face over its height."""
# A face's box runs from the forehead to the chin. Margins are in units of its longer side.
_BESIDE, _ABOVE, _BELOW = 0.25, 0.4, 0.25
_CELLS = {"blur": 3, "pixelate": 4}
"""How many averages are left of a face along its longer side. People still recognise faces at about 7 by 10."""


def hide(image: Bytes, boxes: Iterable[Sequence[float]], effect: Effect = "blur") -> None:
    """Cover faces [x, y, w, h] in a BGR or grey image, in place, with a margin for hair and chin."""
    hide_on(Canvas.of_image(image), boxes, effect)


def hide_on(canvas: Canvas, boxes: Iterable[Sequence[float]], effect: Effect) -> None:
    if effect not in get_args(Effect):
        raise ConfigError(f"there is no effect {effect!r}; choose from {', '.join(get_args(Effect))}")
    blacks = canvas.values((0, 0, 0))
    for box in boxes:
        left, top, right, bottom = _cover_of(box)
        for plane, black in zip(canvas.planes, blacks, strict=True):
            across, down = plane.shape[1] / canvas.size[0], plane.shape[0] / canvas.size[1]
            part = plane[_span(top * down, bottom * down), _span(left * across, right * across)]
            if effect == "solid":
                part[:] = black
            elif part.size:
                cell = max(box[2], box[3], 1) / _CELLS[effect]
                _average(part, cell * across, cell * down, smooth=effect == "blur")


def _cover_of(box: Sequence[float]) -> tuple[float, float, float, float]:
    """The left, top, right and bottom of what is hidden for a face. They may lie outside the picture."""
    x, y, width, height = box[:4]
    side = max(width, height)
    # A narrower box is that of a profile or a half-hidden face, and the head is as wide as any.
    beside = _BESIDE * side + max(FACE_ASPECT * side - width, 0) / 2
    return x - beside, y - _ABOVE * side, x + width + beside, y + height + _BELOW * side


def _span(start: float, end: float) -> slice:
    return slice(max(math.floor(start), 0), max(math.ceil(end), 0))


def _average(part: np.ndarray, cell_width: float, cell_height: float, *, smooth: bool) -> None:
    """Keep only the cells' means. Unlike a convolution, that leaves nothing to sharpen again."""
    height, width = part.shape[:2]
    grid = max(round(width / cell_width), 1), max(round(height / cell_height), 1)
    # Averaging 8×8 samples of each cell is several times faster than averaging all its pixels.
    samples = cv2.resize(part, (8 * grid[0], 8 * grid[1]), interpolation=cv2.INTER_LINEAR)
    means = cv2.resize(samples, grid, interpolation=cv2.INTER_AREA)
    if smooth:
        means = cv2.blur(cv2.resize(means, None, fx=4, fy=4, interpolation=cv2.INTER_LINEAR), (3, 3))
    enlarged = cv2.resize(means, (width, height), interpolation=cv2.INTER_LINEAR if smooth else cv2.INTER_NEAREST)
    part[:] = enlarged.reshape(part.shape)
