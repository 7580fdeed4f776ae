"""A decoded frame. It converts nothing until it is asked, and then only what is asked for."""

from dataclasses import dataclass

import av
import cv2
import numpy as np

from facevote.media.layout import Layout
from facevote.vision.planes import Bytes, Planes, Rect, Size, shrink


@dataclass(slots=True, eq=False)
class VideoFrame:
    """Sizes and rectangles are those of the upright picture, with square pixels. Returned arrays are copies."""

    raw: av.VideoFrame
    layout: Layout
    index: int
    time_s: float
    """Media time from 0, strictly increasing."""
    damaged: bool = False
    """Data was lost since the last clean keyframe, so the picture may be smeared."""

    @property
    def size(self) -> Size:
        """Width and height. They can change within a stream."""
        return self.layout.size

    @property
    def keyframe(self) -> bool:
        return bool(self.raw.key_frame)

    @property
    def nbytes(self) -> int:
        """The memory that holding this frame takes."""
        return self.layout.nbytes

    def glance(self, size: Size) -> Bytes:
        """Small full-range luma, for change detection. It is sampled, not averaged, so fine detail aliases."""
        turn = self.layout.turn
        luma = cv2.resize(self._views(1)[0], turn.size(size), interpolation=cv2.INTER_LINEAR)
        return turn.apply(self._full_range(luma))

    def planes(self, size: Size | None = None) -> Planes:
        """Full-range BT.601 planes, like those of a photo, at an even size: by default the frame's, rounded down."""
        turn = self.layout.turn
        width, height = turn.size(size or (max(2, self.size[0] & ~1), max(2, self.size[1] & ~1)))
        luma, *colour = self._views(3)
        cb, cr = (shrink(plane, (width // 2, height // 2)) for plane in colour)
        chroma = cv2.merge(
            [cv2.addWeighted(cb, a, cr, b, offset, dtype=cv2.CV_8U) for a, b, offset in self.layout.chroma_maps]
        )
        return Planes(turn.apply(self._full_range(shrink(luma, (width, height)))), turn.apply(chroma))

    def image(self, rect: Rect | None = None) -> Bytes:
        """The picture in BGR, or the part of it that lies in `rect`."""
        layout = self.layout
        x, y, width, height = rect or (0, 0, *self.size)
        left, top = max(x, 0), max(y, 0)
        width, height = min(x + width, self.size[0]) - left, min(y + height, self.size[1]) - top
        if width <= 0 or height <= 0:
            return np.empty((max(height, 0), max(width, 0), 3), np.uint8)
        part = layout.turn.undo((left, top, width, height), self.size)
        stored = cv2.merge([_enlarged_part(plane, layout.unturned_size, part) for plane in self._views(3)])
        bgr = cv2.transform(stored, layout.to_bgr, dst=stored)
        return layout.turn.apply(bgr if bgr.dtype == np.uint8 else cv2.convertScaleAbs(bgr))

    def _views(self, count: int) -> list[np.ndarray]:
        views = self.layout.views(self.raw, count)
        # One field is a picture of one instant, without the comb.
        return [view[::2] for view in views] if self.raw.interlaced_frame else views

    def _full_range(self, luma: np.ndarray) -> np.ndarray:
        gain, offset = self.layout.luma_map
        return cv2.addWeighted(luma, gain, luma, 0, offset, dtype=cv2.CV_8U)


def _enlarged_part(plane: np.ndarray, size: Size, rect: Rect) -> np.ndarray:
    """A rectangle of the plane as it would be at this size."""
    x, y, width, height = rect
    step_x, step_y = (max(1, round(size[axis] / plane.shape[1 - axis])) for axis in (0, 1))
    if plane.shape != (-(-size[1] // step_y), -(-size[0] // step_x)):
        return cv2.resize(plane, size, interpolation=cv2.INTER_LINEAR)[y : y + height, x : x + width]
    if step_x > 1 or step_y > 1:
        # With a margin of one sample, the part's edge is interpolated as it is in the whole.
        left, top = max(x // step_x - 1, 0), max(y // step_y - 1, 0)
        plane = plane[top : (y + height) // step_y + 2, left : (x + width) // step_x + 2]
        plane = cv2.resize(plane, None, fx=step_x, fy=step_y, interpolation=cv2.INTER_LINEAR)
        x, y = x - left * step_x, y - top * step_y
    return plane[y : y + height, x : x + width]
