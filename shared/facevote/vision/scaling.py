"""The size at which a source is analysed, and the way back from it to the source's pixels."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from facevote.faces import Face, Votes
from facevote.vision.boxes import Window
from facevote.vision.planes import Size
from facevote.vision.profile import Rules

_VIDEO_LINES = 360
# Going smaller saves little, and leaves too little for a preview.
_FEWEST_LINES = 180
# A plane must fit in one message between processes.
_MOST_VIDEO_PIXELS = 64_000_000


def analysis_size(source: Size, rules: Rules, min_face_px: int | None, *, video: bool) -> Size:
    """Unless a smallest face is set, a photo keeps its size and video shrinks to 360 lines."""
    shorter = min(source)
    if min_face_px is not None:
        zoom = min(max(rules.smallest_face_px / min_face_px, _FEWEST_LINES / shorter), 1.0)
    else:
        zoom = min(_VIDEO_LINES / shorter, 1.0) if video else 1.0
    if video:
        zoom = min(zoom, math.sqrt(_MOST_VIDEO_PIXELS / (source[0] * source[1])))
    width, height = (max(int(side * zoom / 2 + 1e-6), 1) * 2 for side in source)
    return width, height


@dataclass(frozen=True, slots=True)
class Scaling:
    source: Size
    analysis: Size

    def to_source(self, window: Window) -> Window:
        across, down = self.source[0] / self.analysis[0], self.source[1] / self.analysis[1]
        return window[0] * across, window[1] * down, window[2] * across, window[3] * down

    def face(
        self, track: int | None, window: Window, landmarks: Sequence[float], log_odds: float, votes: Votes
    ) -> Face | None:
        """The face in the source's pixels, cut to the frame; or None if nothing of it is inside."""
        x, y, width, height = self.to_source(window)
        left, top = int(max(x - width / 2, 0.0) * 10 + 0.5) / 10, int(max(y - height / 2, 0.0) * 10 + 0.5) / 10
        right, bottom = min(x + width / 2, self.source[0]), min(y + height / 2, self.source[1])
        if right - left < 1 or bottom - top < 1:
            return None
        # In tenths of a pixel. `round` with digits goes through decimal text, and is several times slower.
        size, x, y = 10 * math.sqrt(width * height), 10 * x, 10 * y
        points = tuple(
            [(round(x + landmarks[i] * size) / 10, round(y + landmarks[i + 1] * size) / 10) for i in (0, 2, 4, 6, 8)]
        )
        box = left, top, int((right - left) * 10) / 10, int((bottom - top) * 10) / 10
        return Face(track, box, round(5e5 + 5e5 * math.tanh(log_odds / 2)) / 1e6, points, votes)
