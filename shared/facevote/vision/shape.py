"""The shape cue: head-sized peaks of a silhouette."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from facevote.vision.planes import Bytes, Floats

_NARROWEST_CELLS = 2


def head_peaks(silhouette: Bytes) -> Floats:
    """A square window, in cells of the mask, for each peak of its upper outline that is as tall as it is wide.

    Only the outline counts, so the hollow silhouettes of a difference image serve as well as solid ones.
    """
    rows, columns = silhouette.shape
    filled = silhouette > 0
    # The outline's depth below the top of the mask, with a pit at either end.
    tops = [rows, *np.where(filled.any(0), filled.argmax(0), rows).tolist(), rows]
    summits = sorted((tops[x], x) for x in range(1, columns + 1) if tops[x - 1] > tops[x] <= tops[x + 1])
    heads: list[tuple[float, float, float, float]] = []
    for top, summit in summits:
        left = right = summit
        for depth in range(_NARROWEST_CELLS, rows - top + 1):
            while top <= tops[left - 1] < top + depth:
                left -= 1
            while top <= tops[right + 1] < top + depth:
                right += 1
            width = right - left + 1
            if min(tops[left - 1], tops[right + 1]) < top:
                break  # A shoulder of something taller.
            if _NARROWEST_CELLS <= width <= depth:
                centre = (left + right - 1) / 2
                if depth <= 2 * width and all(abs(centre - head[0]) > width / 2 for head in heads):
                    heads.append((centre, top + width / 2, width, width))
                break
    return np.array(heads, np.float32).reshape(-1, 4)


def in_a_head(windows: Floats, heads: Floats) -> NDArray[np.bool_]:
    """Whether each window lies where a face would in one of the heads."""
    # The least and the most centre x, centre y and width of a face, for each head.
    bounds = [((x - w / 2, y - 0.4 * w, w / 3), (x + w / 2, y + 0.8 * w, 1.3 * w)) for x, y, w, *_ in heads.tolist()]
    limits, faces = np.array(bounds, np.float32).reshape(-1, 2, 3), windows[:, None, :3]
    within: Any = (limits[:, 0] < faces) & (faces < limits[:, 1])
    return within.all(2).any(1)
