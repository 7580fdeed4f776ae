"""Portraits that move across a wall."""

import functools
import math
from collections.abc import Iterator
from pathlib import Path

import av
import cv2
import numpy as np

from facevote.vision.planes import Bytes, Floats, Size

_FPS, _SECONDS = 25, 12
_FACE_PX = 145
"""The height of the face in each portrait's file."""


@functools.lru_cache(maxsize=8)
def _portrait(name: str, face_px: int) -> tuple[Bytes, Floats]:
    """A portrait at a size, and the soft oval through which it shows."""
    original = cv2.imdecode(np.fromfile(Path(__file__).with_name(f"{name}.jpg"), np.uint8), cv2.IMREAD_COLOR)
    assert original is not None
    zoom = face_px / _FACE_PX
    image = cv2.resize(original, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA if zoom < 1 else cv2.INTER_CUBIC)
    down, across = (np.linspace(-1, 1, side, dtype=np.float32) ** 2 for side in image.shape[:2])
    return image, np.clip((1 - down[:, None] - across) * 5, 0, 1)  # type: ignore[return-value]


def wall(size: Size = (640, 360)) -> Bytes:
    corners = np.array([[(168, 150, 128), (196, 186, 170)], [(96, 84, 72), (132, 120, 106)]], np.uint8)
    return cv2.resize(corners, size, interpolation=cv2.INTER_LINEAR)  # type: ignore[return-value]


def paste(scene: Bytes, name: str, x: float, y: float, face_px: int) -> None:
    """Put `collins` or `hopper` into a scene, with her face `face_px` tall and centred on a point."""
    image, alpha = _portrait(name, face_px)
    left, top = round(x - image.shape[1] / 2), round(y - image.shape[0] * 0.4375)
    part = np.s_[max(-top, 0) : max(scene.shape[0] - top, 0), max(-left, 0) : max(scene.shape[1] - left, 0)]
    image, alpha = image[part], alpha[part]
    if alpha.size:
        under = scene[max(top, 0) :, max(left, 0) :][: alpha.shape[0], : alpha.shape[1]]
        under[:] = cv2.blendLinear(image, under, alpha, 1 - alpha)


def frames() -> Iterator[Bytes]:
    """One visitor crosses the room; a second comes in, lingers and goes back."""
    empty = wall()
    for index in range(_FPS * _SECONDS):
        scene, time_s = empty.copy(), index / _FPS
        paste(scene, "collins", 130 * time_s - 40, 120 + 6 * math.sin(5 * time_s), 72)
        paste(
            scene, "hopper", 740 - 420 * math.sin(math.pi * max(time_s - 2, 0) / 8), 240 + 4 * math.sin(4 * time_s), 96
        )
        yield scene


def write_scene(path: Path) -> None:
    with av.open(f"file:{path}", "w", "mp4") as file:
        stream = file.add_stream("mpeg4", _FPS, {"qmax": "3"}, width=640, height=360, gop_size=_FPS)
        assert isinstance(stream, av.VideoStream)
        for image in frames():
            planes = cv2.cvtColor(image, cv2.COLOR_BGR2YUV_I420)
            file.mux(stream.encode(av.VideoFrame.from_ndarray(planes, "yuv420p")))  # type: ignore[arg-type]
        file.mux(stream.encode())
