"""A caller's arrays, checked and made into frames."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from facevote.errors import SourceError
from facevote.media.limits import MAX_PHOTO_PIXELS
from facevote.vision.planes import Bytes, Planes, Size, shrink


@dataclass(frozen=True, slots=True)
class ImageFrame:
    """A BGR or grey array of bytes, with the face that the stages expect of a frame."""

    pixels: Bytes
    index: int = 0
    time_s: float = 0.0

    @property
    def size(self) -> Size:
        return self.pixels.shape[1], self.pixels.shape[0]

    def planes(self, size: Size) -> Planes:
        # The planes are the tracker's to keep, and a caller may reuse its buffer for the next frame.
        pixels = shrink(self.pixels, size)
        return Planes.from_image(pixels.copy() if pixels is self.pixels and pixels.ndim == 2 else pixels)

    def glance(self, size: Size) -> Bytes:
        small = cv2.resize(self.pixels, size, interpolation=cv2.INTER_LINEAR)
        return small if small.ndim == 2 else cv2.cvtColor(small, cv2.COLOR_BGR2GRAY)  # type: ignore[return-value]


def checked_pixels(image: Any) -> Bytes:
    """BGR or grey bytes from an array of 1, 3 or 4 channels, of 8 or 16 bits."""
    if not isinstance(image, np.ndarray):
        raise SourceError(f"an image must be a NumPy array, BGR or grey, not {type(image).__name__}")
    if image.ndim == 3 and image.shape[2] in (1, 4):
        image = image[..., 0] if image.shape[2] == 1 else image[..., :3]
    if not image.size or image.ndim not in (2, 3) or image.shape[2:] not in ((), (3,)):
        raise SourceError(f"an image must have the shape (height, width) or (height, width, 3), not {image.shape}")
    if image.shape[0] * image.shape[1] > MAX_PHOTO_PIXELS:
        raise SourceError(f"the image has over {MAX_PHOTO_PIXELS // 10**6} million pixels; scale it down")
    if image.dtype == np.uint16:
        # Sensors of 10 or 12 bits leave the top bits empty.
        image = (image >> max(int(image.max()).bit_length() - 8, 0)).astype(np.uint8)
    if image.dtype != np.uint8:
        raise SourceError(
            f"the range of a {image.dtype} image is ambiguous; scale it to 0..255 and convert it to uint8"
        )
    return np.ascontiguousarray(image)
