"""Geometry of windows: rows of centre x, centre y, width and height, the form in which the stages keep a box."""

import cv2
import numpy as np
from numpy.typing import NDArray

from facevote.vision.planes import Floats

Window = tuple[float, float, float, float]


def overlap(a: Floats, b: Floats) -> Floats:
    """Intersection over union. The leading axes broadcast, and columns past the fourth are ignored."""
    sides_a, sides_b = a[..., 2:4], b[..., 2:4]
    apart = np.abs(a[..., :2] - b[..., :2])
    shared = np.maximum(np.minimum((sides_a + sides_b) / 2 - apart, np.minimum(sides_a, sides_b)), 0)
    both = shared[..., 0] * shared[..., 1]
    return both / (a[..., 2] * a[..., 3] + b[..., 2] * b[..., 3] - both)


def strongest(windows: Floats, scores: Floats, most_overlap: float) -> NDArray[np.intp]:
    """The indices, by falling positive score, of the windows that no stronger one overlaps by more than this."""
    corners = windows[:, :4].astype(np.float64)
    corners[:, :2] -= corners[:, 2:] / 2
    return np.asarray(cv2.dnn.NMSBoxes(corners, scores, 0.0, most_overlap), np.intp)  # type: ignore[arg-type]


def best_pairs(affinity: Floats, least: float) -> list[tuple[int, int]]:
    """Pair rows with columns greedily, best first, each at most once."""
    rows, columns = np.nonzero(affinity >= least)
    order = np.argsort(-affinity[rows, columns], kind="stable")
    pairs: dict[int, int] = {}
    taken = set()
    for row, column in zip(rows[order].tolist(), columns[order].tolist(), strict=True):
        if row not in pairs and column not in taken:
            pairs[row] = column
            taken.add(column)
    return list(pairs.items())


def sigmoid(log_odds: Floats) -> Floats:
    return 0.5 + 0.5 * np.tanh(0.5 * log_odds)
