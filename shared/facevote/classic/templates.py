"""The paper's two template maps, average face and horizontal edges, and their product over nine scales."""

import cv2
import numpy as np

from facevote.classic.geometry import SIDES, TEMPLATE_BELOW, TEMPLATE_FACE_PX, TEMPLATE_SHAPE
from facevote.vision.planes import Bytes, Floats, Planes, shrink

SCALES: list[float] = np.geomspace(0.4, 2.0, 9).tolist()
"""From 29×26 to 146×130."""
SMALL_WIDTH_PX, FULL_WIDTH_PX = 20, 130

_EDGE_GAIN = 1.2
_FAINTEST_EDGE = 12
"""Sobel's response to a step of three grey levels."""
_UNDERSIZE = 1.1
"""The product peaks at a scale this much too small, as measured on the 299 portraits."""
_MODE_DEPTH = 0.9
"""A cell below this share of its best neighbour is negligible: it barely moves CAMSHIFT, and would cost as much."""
_NEIGHBOURS = np.ones((5, 5), np.uint8)


def horizontal_edges(luma: Bytes, shape: tuple[int, ...]) -> Bytes:
    """1 where Sobel's vertical gradient stands out from its mean over a window of this shape, and 0 elsewhere."""
    strength = cv2.convertScaleAbs(cv2.Sobel(luma, cv2.CV_16S, 0, 1), alpha=0.25)
    usual = cv2.convertScaleAbs(cv2.blur(strength, shape[::-1]), alpha=_EDGE_GAIN)
    return (strength > np.maximum(usual, _FAINTEST_EDGE // 4)).view(np.uint8)


def face_match(luma: Bytes, average: Bytes) -> Floats:
    """Normalised cross-correlation, for each window by its top left corner. OpenCV follows Lewis's fast method."""
    return cv2.matchTemplate(luma, average, cv2.TM_CCOEFF_NORMED)  # type: ignore[return-value]


def edge_match(edges: Bytes, template: Bytes) -> Floats:
    """Equation 1: the share of the template's foreground that has edges, times that of its background that has none."""
    white = cv2.countNonZero(template)
    on = cv2.matchTemplate(edges, template, cv2.TM_CCORR)
    # The edges under the negative template are the rest of the window's, which saves a second transform.
    window = cv2.boxFilter(edges, cv2.CV_32F, template.shape[::-1], anchor=(0, 0), normalize=False)
    off = window[: on.shape[0], : on.shape[1]] - on
    return on * (1 / white - off * (1 / (white * (template.size - white))))  # type: ignore[return-value]


class Templates:
    """The classic profile's `Template`. Cells whose product is under `floor` are left out.

    No template is made wider than `widest_px`; the picture shrinks instead. At `FULL_WIDTH_PX` it never does.
    """

    def __init__(self, average: Floats, edges: Bytes, floor: float, widest_px: int = SMALL_WIDTH_PX) -> None:
        self._floor = floor
        self._levels: list[tuple[float, float, Bytes, Bytes]] = []
        rows, columns = TEMPLATE_SHAPE
        for scale in SCALES:
            zoom = min(widest_px / (scale * columns), 1.0)
            size = round(columns * scale * zoom), round(rows * scale * zoom)
            face, lines = (
                cv2.resize(full.astype(np.float32), size, interpolation=cv2.INTER_AREA) for full in (average, edges)
            )
            self._levels.append((scale, zoom, face.round().astype(np.uint8), (lines > 0.5).astype(np.uint8)))

    def __call__(self, planes: Planes) -> Floats:
        (width, height), halving = planes.size, planes.luma
        found = [np.empty((0, 5), np.float32)]
        for scale, zoom, average, edges in self._levels:
            columns, rows = round(width * zoom), round(height * zoom)
            if rows < average.shape[0] or columns < average.shape[1]:
                break
            while halving.shape[1] >= 2 * columns and halving.shape[0] >= 2 * rows:
                halving = shrink(halving, (halving.shape[1] // 2, halving.shape[0] // 2))
            luma = shrink(halving, (columns, rows))
            product = face_match(luma, average) * edge_match(horizontal_edges(luma, edges.shape), edges)
            at = np.flatnonzero(product >= self._floor)
            if len(at):
                at = at[product.take(at) >= _MODE_DEPTH * cv2.dilate(product, _NEIGHBOURS).take(at)]
                top, left = np.divmod(at, product.shape[1])
                size, match = _UNDERSIZE * scale * TEMPLATE_FACE_PX, np.minimum(product.take(at), 0.999)
                cells = np.empty((len(at), 5), np.float32)
                cells[:, 0] = (left + edges.shape[1] / 2) * (width / columns)
                cells[:, 1] = (top + edges.shape[0] / 2) * (height / rows) - TEMPLATE_BELOW * scale * TEMPLATE_FACE_PX
                cells[:, 2:4] = SIDES[0] * size, SIDES[1] * size
                cells[:, 4] = np.log(match / (1 - match))
                found.append(cells)
        return np.concatenate(found)
