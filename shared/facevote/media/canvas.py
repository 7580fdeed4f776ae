"""A picture to paint on, whether it is a photo's pixels or a video frame's planes."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from facevote.vision.planes import Bytes, Size

Colour = tuple[int, int, int]
"""Blue, green and red."""


@dataclass(frozen=True, slots=True)
class Canvas:
    size: Size
    """The size that positions refer to. Each plane spans it, at a resolution of its own."""
    planes: list[np.ndarray]
    """Upright, writable views."""
    from_bgr: np.ndarray | None = None
    """The affine map from a colour to each plane's value. None for a single BGR or grey plane."""

    @classmethod
    def of_image(cls, image: Bytes) -> Self:
        return cls((image.shape[1], image.shape[0]), [image])

    def values(self, colour: Colour) -> list[Colour] | list[int]:
        """What each plane holds where the picture has this colour."""
        if self.from_bgr is not None:
            return (self.from_bgr @ (*colour, 1)).clip(0).astype(int).tolist()
        return [colour] if self.planes[0].ndim == 3 else [max(colour)]

    def paste(self, image: Bytes) -> None:
        """Replace a video frame's whole picture with a BGR or grey image."""
        assert self.from_bgr is not None
        for plane, row in zip(self.planes, self.from_bgr, strict=True):
            pixels, top = cv2.resize(image, plane.shape[::-1], interpolation=cv2.INTER_AREA), np.iinfo(plane.dtype).max
            if image.ndim == 2:
                levels = np.arange(256) * row[:3].sum() + row[3]
                plane[:] = cv2.LUT(pixels, levels.clip(0, top).round().astype(plane.dtype))
            else:
                plane[:] = cv2.transform(pixels.astype(np.float32), row[None]).clip(0, top).round()
