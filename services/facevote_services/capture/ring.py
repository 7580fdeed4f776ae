"""The last few sampled frames at full size, from which best pictures are cut."""

from collections import deque

import cv2

from facevote.faces import Box
from facevote.media.frames import VideoFrame
from facevote.vision.planes import shrink
from facevote.vision.portrait import framing

# The oldest frame goes first. A request for one that is gone is answered with None, and the tracker asks again.
_MOST_BYTES = 6 * 2**20
_FEWEST_FRAMES, _MOST_FRAMES = 2, 6
_PICTURE_PX = 512
_JPEG_QUALITY = 88


class Ring:
    def __init__(self) -> None:
        self._frames: deque[VideoFrame] = deque(maxlen=_MOST_FRAMES)

    def keep(self, frame: VideoFrame) -> None:
        self._frames.append(frame)
        while len(self._frames) > _FEWEST_FRAMES and len(self._frames) * frame.nbytes > _MOST_BYTES:
            self._frames.popleft()

    def clear(self) -> None:
        self._frames.clear()

    def picture(self, index: int, box: Box) -> bytes | None:
        frame = next((frame for frame in self._frames if frame.index == index), None)
        if frame is None or not (image := frame.image(framing(box))).size:
            return None
        if (zoom := _PICTURE_PX / max(image.shape)) < 1:
            image = shrink(image, (max(round(image.shape[1] * zoom), 1), max(round(image.shape[0] * zoom), 1)))
        return cv2.imencode(".jpg", image, (cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY))[1].tobytes()
