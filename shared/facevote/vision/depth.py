"""The shape cue in three dimensions: peaks of a depth image that are as wide, in metres, as a head."""

import math
from collections.abc import Iterator

import cv2
import numpy as np
from numpy.typing import NDArray

from facevote.errors import ConfigError
from facevote.vision.boxes import strongest
from facevote.vision.planes import Floats
from facevote.vision.shape import head_peaks

HEAD_WIDTH_M = (0.11, 0.28)
"""From a small child's to an adult's under a hat."""
RANGE_M = (0.3, 10.0)
_CELL_M = 0.02
# A slab is deep enough for a head to lie whole in one of them, and too thin to hold somebody who stands behind it.
_SLAB_M, _SLAB_STEP_M = 0.28, 0.1
_CLEARANCE_M = 0.1
_FEWEST_PX = 5
_SAME_HEAD_OVERLAP = 0.2
_AROUND = np.array(((-0.8, 0), (-0.6, -0.6), (0, -0.8), (0.6, -0.6), (0.8, 0)))
"""Points beside and above a head, in its widths from its centre."""


def heads_in_depth(depth: NDArray[np.uint16], focal_px: float, *, units_per_m: float = 1000) -> Floats:
    """A row for each head, nearest first: a square window (centre x, centre y, width, height), then metres away.

    `depth` is the distance along the camera's axis, in millimetres unless `units_per_m` says otherwise, and 0 where
    there is no reading. `focal_px` is the camera's focal length at this resolution.
    """
    if not isinstance(depth, np.ndarray) or depth.dtype != np.uint16 or depth.ndim != 2 or not depth.size:
        raise ConfigError("a depth image must be a 2-D array of uint16; read it with cv2.IMREAD_UNCHANGED")
    for name, value in (("focal_px", focal_px), ("units_per_m", units_per_m)):
        if not 0 < value < math.inf:
            raise ConfigError(f"{name} cannot be {value}; take it from the camera's calibration")
    # The median fills pinholes and removes flying pixels.
    metres = cv2.medianBlur(depth, 3) * np.float32(1 / units_per_m)
    farthest_m = min(RANGE_M[1], float(metres.max()))
    found = []
    for near_m in np.arange(RANGE_M[0], farthest_m + _SLAB_STEP_M, _SLAB_STEP_M).tolist():
        for x, y, width in _peaks_in_slab(metres, near_m, focal_px):
            distance_m = _distance_at(metres, x, y, width)
            in_slab = near_m <= distance_m <= near_m + _SLAB_M
            sized = width >= _FEWEST_PX and HEAD_WIDTH_M[0] <= width * distance_m / focal_px <= HEAD_WIDTH_M[1]
            if in_slab and sized and _stands_out(metres, x, y, width, distance_m):
                found.append((x, y, width, width, distance_m))
    heads = np.array(found, np.float32).reshape(-1, 5)
    # A head shows in several slabs, and is widest in those that hold all of it.
    heads = heads[strongest(heads, heads[:, 2].copy(), _SAME_HEAD_OVERLAP)]
    return heads[np.argsort(heads[:, 4], kind="stable")]


def _peaks_in_slab(metres: Floats, near_m: float, focal_px: float) -> Iterator[tuple[float, float, float]]:
    """The centre and width, in pixels, of each peak of each separate thing in the slab."""
    step = max(int(_CELL_M * focal_px / near_m), 1)
    slab = cv2.inRange(metres[::step, ::step], near_m, near_m + _SLAB_M)
    if not cv2.countNonZero(slab):
        return
    _, things, stats, _ = cv2.connectedComponentsWithStats(slab)
    least = HEAD_WIDTH_M[0] * focal_px / (near_m + _SLAB_M) / step
    for thing in np.flatnonzero(stats[1:, 2:4].min(1) >= least) + 1:
        left, top, across, down = stats[thing, :4].tolist()
        silhouette = things[top : top + down, left : left + across] == thing
        for x, y, width, _ in head_peaks(silhouette.view(np.uint8)).tolist():
            yield (left + x - 0.5) * step + 0.5, (top + y - 0.5) * step + 0.5, width * step


def _distance_at(metres: Floats, x: float, y: float, width: float) -> float:
    reach = width / 4
    middle = metres[max(int(y - reach), 0) : int(y + reach) + 1, max(int(x - reach), 0) : int(x + reach) + 1]
    return float(np.median(middle[middle > 0])) if middle.any() else 0.0


def _stands_out(metres: Floats, x: float, y: float, width: float, distance_m: float) -> bool:
    """Whether most of what surrounds a peak lies behind it. A patch of wall between nearer things is no head."""
    columns, rows = (_AROUND * width + (x, y)).astype(int).clip(0, np.array(metres.shape[::-1]) - 1).T
    around = metres[rows, columns]
    return bool(np.count_nonzero((around == 0) | (around > distance_m + _CLEARANCE_M)) >= len(_AROUND) - 1)
