"""Fits a skin table to one camera's light, from the faces that the verifier has accepted there."""

from collections import deque
from collections.abc import Sequence
from typing import TYPE_CHECKING

import cv2
import numpy as np
from msgspec import Struct

from facevote.skin import grid
from facevote.vision.planes import Floats, Planes

if TYPE_CHECKING:
    from facevote.skin.table import SkinTable


class Adaptation(Struct, frozen=True, array_like=True):
    """The colour of skin on one camera, in the codes of its planes."""

    luma: int
    cb: int
    cr: int

    def applied_to(self, log_odds: Floats) -> Floats:
        distance = ((grid.CHROMA[:, None] - self.cb) ** 2 + (grid.CHROMA - self.cr) ** 2) / 64
        return log_odds + 1 - np.log1p(distance).clip(max=2)


class SkinAdapter:
    """One camera's memory of its faces' colour."""

    def __init__(self, table: "SkinTable") -> None:
        self._seen: deque[tuple[float, ...]] = deque(maxlen=32)
        self.adaptation: Adaptation | None = None

    def observe(self, planes: Planes, box: Sequence[float], time_s: float) -> None:
        x, y, w, h = box
        rect = [2 * max(0, round(value / 2)) for value in (x + w / 4, y + h * 0.45, w / 2, h / 4)]
        patch = planes.cropped((rect[0], rect[1], rect[2], rect[3]))
        if not patch.chroma.size:
            return
        cb, cr = cv2.mean(patch.chroma)[:2]
        if abs(cb - 128) + abs(cr - 128) > 5:
            self._seen.append((cv2.mean(patch.luma)[0], cb, cr))
            self.adaptation = Adaptation(*(round(value) for value in np.median(self._seen, axis=0)))
