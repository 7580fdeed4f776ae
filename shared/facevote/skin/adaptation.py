"""Fits a skin table to one camera's light, from the faces that the verifier has accepted there.

It cannot drift: it learns from verified faces and never from its own map, each adaptation is made afresh from the
fixed table, and both the shift of colour and the change of odds are bounded.
"""

import math
from collections import deque
from collections.abc import Sequence
from statistics import median
from typing import TYPE_CHECKING

import cv2
import numpy as np
from msgspec import Struct

from facevote.skin import grid
from facevote.vision.planes import Floats, Planes

if TYPE_CHECKING:
    from facevote.skin.table import SkinTable

_Colour = tuple[float, float, float]
"""Luma, Cb and Cr. Every distance below is in codes of these."""

# Left, top, right and bottom, as shares of the face's box.
_CHEEKS, _BETWEEN_EYES = (0.25, 0.48, 0.75, 0.66), (0.42, 0.32, 0.58, 0.46)
_SURROUNDINGS = ((-0.6, 0.2, -0.2, 0.8), (1.2, 0.2, 1.6, 0.8), (0.2, -0.6, 0.8, -0.2))

_GREY = 4.0  # chroma this near to neutral says nothing of the light
_COVERED = 18.0  # cheeks this far in chroma from the bridge of the nose are behind something
_ALIKE_CHROMA, _ALIKE_LUMA = 3.0, 12.0
LARGEST_CAST = 40.0
_MEMORY_FACES, _MEMORY_S = 16, 30.0

# How far the rest of a person's skin lies from their cheeks: a Cauchy peak, longer along the line from grey through
# skin than across it. Rounded and widened from a fit to the skin masks of Clothing Co-Parsing.
_ALONG, _ACROSS, _SKIN_DIRECTION = 4.0, 2.5, (-0.6, 0.8)
_LUMA_PIVOT = 300.0  # chroma grows as luma plus this
LARGEST_GAIN, LARGEST_LOSS = 2.5, 2.0  # nats


class Adaptation(Struct, frozen=True, array_like=True):
    """The colour of faces on one camera, how much they differ, and the cast that takes them outside the table."""

    luma: int
    cb: int
    cr: int
    spread: int = 0
    cb_cast: int = 0
    cr_cast: int = 0

    def applied_to(self, log_odds: Floats) -> Floats:
        adapted = log_odds
        if self.cb_cast or self.cr_cast:
            rows, columns = (grid.chroma_levels(grid.CHROMA - cast) for cast in (self.cb_cast, self.cr_cast))
            adapted = np.maximum(log_odds, log_odds[:, rows][:, :, columns])
        chroma = grid.CHROMA - 128
        scale = ((self.luma + _LUMA_PIVOT) / (grid.LUMA + _LUMA_PIVOT))[:, None, None]
        cb, cr = chroma[:, None] * scale - (self.cb - 128), chroma * scale - (self.cr - 128)
        along = (cb * _SKIN_DIRECTION[0] + cr * _SKIN_DIRECTION[1]) / math.hypot(_ALONG, self.spread)
        across = (cb * _SKIN_DIRECTION[1] - cr * _SKIN_DIRECTION[0]) / math.hypot(_ACROSS, self.spread / 2)
        adapted = adapted + np.maximum(LARGEST_GAIN - np.log1p(along**2 + across**2), -LARGEST_LOSS)
        # A camera that turns to infrared at night must not see skin everywhere.
        return np.where(np.hypot(chroma[:, None], chroma) < _GREY, np.minimum(adapted, log_odds), adapted)


class SkinAdapter:
    """One camera's memory of its recent faces. `adaptation` is None until one has been seen in colour."""

    def __init__(self, table: "SkinTable") -> None:
        self._table = table
        self._seen: deque[tuple[float, _Colour]] = deque(maxlen=_MEMORY_FACES)
        self.adaptation: Adaptation | None = None

    def observe(self, planes: Planes, box: Sequence[float], time_s: float) -> None:
        """Learn from a verified face, whose box is x, y, w and h in the pixels of these planes."""
        colour = _face_colour(planes, box)
        if colour is None or self._cast(colour) is None:
            return
        while self._seen and abs(time_s - self._seen[0][0]) > _MEMORY_S:
            self._seen.popleft()
        self._seen.append((time_s, colour))
        colours = [colour for _, colour in self._seen]
        luma, cb, cr = (median(axis) for axis in zip(*colours, strict=True))
        spread = sum(math.dist(colour[1:], (cb, cr)) for colour in colours) / len(colours)
        # Workers cache a table for each value, so small changes are not passed on.
        old = self.adaptation
        if old and abs(luma - old.luma) < 24 and math.dist((cb, cr, spread), (old.cb, old.cr, old.spread)) < 2:
            return
        cast = self._cast((luma, cb, cr)) or (0, 0)
        self.adaptation = Adaptation(*(round(value) for value in (luma, cb, cr, spread, *cast)))

    def _cast(self, colour: _Colour) -> tuple[float, float] | None:
        """The way to this colour from the nearest that the table calls skin; None if no light would explain it."""
        skin = self._table.skin_chroma[grid.luma_level(colour[0])]
        if not skin.size:
            return None
        offsets = complex(*colour[1:]) - skin
        nearest = complex(offsets[np.abs(offsets).argmin()])
        if abs(nearest) > LARGEST_CAST:
            return None
        return (nearest.real, nearest.imag) if abs(nearest) > _ALIKE_CHROMA else (0, 0)


def _face_colour(planes: Planes, box: Sequence[float]) -> _Colour | None:
    """The colour of the cheeks, unless they are grey, covered, or no different from the background."""
    cheeks = _mean(planes, box, _CHEEKS)
    if cheeks is None or math.dist(cheeks[1:], (128, 128)) < _GREY:
        return None
    bridge = _mean(planes, box, _BETWEEN_EYES)
    if bridge and math.dist(cheeks[1:], bridge[1:]) > _COVERED:
        return None
    alike = [
        math.dist(cheeks[1:], around[1:]) < _ALIKE_CHROMA and abs(cheeks[0] - around[0]) < _ALIKE_LUMA
        for part in _SURROUNDINGS
        if (around := _mean(planes, box, part))
    ]
    return None if alike and 2 * sum(alike) >= len(alike) else cheeks


def _mean(planes: Planes, box: Sequence[float], part: Sequence[float]) -> _Colour | None:
    x, y, w, h = box
    left, top = max(0, round((x + part[0] * w) / 2)), max(0, round((y + part[1] * h) / 2))
    right, bottom = max(0, round((x + part[2] * w) / 2)), max(0, round((y + part[3] * h) / 2))
    chroma = planes.chroma[top:bottom, left:right]
    if not chroma.size:
        return None
    cb, cr, *_ = cv2.mean(chroma)
    return cv2.mean(planes.luma[2 * top : 2 * bottom, 2 * left : 2 * right])[0], cb, cr
