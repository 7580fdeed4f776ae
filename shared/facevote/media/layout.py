"""How a stream's decoded frames are stored and how they must be shown. Worked out once for each format."""

import re
import struct
from dataclasses import dataclass
from typing import Self

import av
import cv2
import numpy as np
from av.sidedata.sidedata import Type as SideDataType
from av.video.reformatter import ColorRange, Colorspace

from facevote.vision.planes import Rect, Size

_PLANAR_YUV = re.compile(r"yuv[aj]?4[0-4]{2}p(?:(\d+)le)?|nv12")
# The weights of red and blue in luma, by matrix code (ITU-T H.273, table 4). FFmpeg too takes an unnamed one as BT.601.
_BT601 = (0.299, 0.114)
_LUMA_WEIGHTS = {1: (0.2126, 0.0722), 7: (0.212, 0.087), 9: (0.2627, 0.0593), 10: (0.2627, 0.0593)}
_MAX_PIXEL_ASPECT = 8


@dataclass(frozen=True, slots=True)
class Turn:
    """One of the eight ways to rotate and mirror a picture: transpose it, then flip it."""

    transpose: bool = False
    flip_x: bool = False
    flip_y: bool = False

    @classmethod
    def of(cls, raw: av.VideoFrame) -> Self:
        matrix = raw.side_data.get(SideDataType.DISPLAYMATRIX)
        if matrix is None:
            return cls()
        # The matrix takes (x, y) to (ax + cy, bx + dy): libavutil/display.h.
        a, b, _, c, d = struct.unpack_from("5i", bytes(matrix))
        return cls(True, c < 0, b < 0) if abs(b) > abs(a) else cls(False, a < 0, d < 0)

    def size(self, size: Size) -> Size:
        return (size[1], size[0]) if self.transpose else size

    def apply(self, picture: np.ndarray) -> np.ndarray:
        if self.transpose:
            picture = cv2.transpose(picture)
        if self.flip_x or self.flip_y:
            picture = cv2.flip(picture, -1 if self.flip_x and self.flip_y else int(self.flip_x))
        return picture

    def undo(self, rect: Rect, size: Size) -> Rect:
        """Where a rectangle of the upright picture, which has this size, lies before the turn."""
        x, y, width, height = rect
        x = size[0] - x - width if self.flip_x else x
        y = size[1] - y - height if self.flip_y else y
        return (y, x, height, width) if self.transpose else (x, y, width, height)


class Layout:
    """The geometry and colour coding that frames of one format share."""

    def __init__(self, raw: av.VideoFrame, pixel_aspect: float, turn: Turn) -> None:
        self.turn = turn
        if not 1 / _MAX_PIXEL_ASPECT <= pixel_aspect <= _MAX_PIXEL_ASPECT:
            pixel_aspect = 1.0
        self.unturned_size: Size = (max(1, round(raw.width * pixel_aspect)), raw.height)
        self.size = self.turn.size(self.unturned_size)
        self.nbytes = sum(plane.buffer_size for plane in raw.planes)

        name = raw.format.name
        planar = _PLANAR_YUV.fullmatch(name)
        self._viewable = planar is not None
        self._interleaved = name == "nv12"
        bits = int(planar[1] or 8) if planar else 8
        self._sample = np.dtype(np.uint8 if bits == 8 else "<u2")
        full_range = not planar or name.startswith("yuvj") or raw.color_range == ColorRange.JPEG
        weights = _LUMA_WEIGHTS.get(raw.colorspace, _BT601) if planar else _BT601

        unit = 1 << (bits - 8)
        black, luma_span, chroma_span = (0, 255, 255) if full_range else (16, 219, 224)
        gains = 255 / unit / np.array([luma_span, chroma_span, chroma_span])
        zeros = unit * np.array([black, 128, 128])
        to_bgr = _ycbcr_to_bgr(*weights) * gains
        to_standard = np.linalg.solve(_ycbcr_to_bgr(*_BT601), to_bgr)
        self.to_bgr = np.column_stack([to_bgr, -to_bgr @ zeros])
        """An affine map of the stored Y, Cb and Cr."""
        self.luma_map = (float(gains[0]), float(-gains[0] * zeros[0]))
        """The gain and offset that give full-range luma of 8 bits."""
        self.chroma_maps = [(float(row[1]), float(row[2]), float(128 - row @ zeros)) for row in to_standard[1:]]
        """The weights of the stored Cb and Cr, and the offset, that give each as full-range BT.601."""

    def views(self, raw: av.VideoFrame, count: int = 3) -> list[np.ndarray]:
        """The first `count` of Y, Cb and Cr, as stored. Only packed, RGB and grey formats are converted."""
        if not self._viewable:
            raw = raw.reformat(
                format="yuv444p", dst_colorspace=Colorspace.ITU601, dst_color_range=ColorRange.JPEG, threads=1
            )
        planes = raw.planes
        if self._interleaved and count > 1:
            pairs = self._view(planes[1], 2)
            return [self._view(planes[0]), pairs[:, ::2], pairs[:, 1::2]]
        return [self._view(plane) for plane in planes[:count]]

    def _view(self, plane: av.video.plane.VideoPlane, channels: int = 1) -> np.ndarray:
        stride = plane.line_size
        shape = (plane.height, plane.width * channels)
        view: np.ndarray = np.ndarray(shape, self._sample, plane, 0, (abs(stride), self._sample.itemsize))  # type: ignore[arg-type]
        return view if stride > 0 else view[::-1]


def _ycbcr_to_bgr(red: float, blue: float) -> np.ndarray:
    green = 1 - red - blue
    return np.array(
        [
            [1, 2 * (1 - blue), 0],
            [1, -2 * blue * (1 - blue) / green, -2 * red * (1 - red) / green],
            [1, 0, 2 * (1 - red)],
        ]
    )
