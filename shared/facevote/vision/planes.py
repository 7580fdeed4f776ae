"""The picture format of every stage: 4:2:0 planes, as a video decoder gives them."""

from typing import Self

import cv2
import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

Bytes = NDArray[np.uint8]
Floats = NDArray[np.float32]
Size = tuple[int, int]
"""Width and height."""
Rect = tuple[int, int, int, int]
"""Left, top, width and height, in whole pixels."""
WARP = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP


class Planes(Struct, frozen=True, array_like=True):
    """Luma of shape (h, w), and Cb and Cr interleaved in shape (h/2, w/2, 2). Both sides are even."""

    luma: np.ndarray
    chroma: np.ndarray

    @classmethod
    def from_image(cls, image: Bytes) -> Self:
        """Convert a BGR or grey image of at least 2×2 pixels. An odd last row or column is left out."""
        height, width = (side // 2 for side in image.shape[:2])
        image = image[: 2 * height, : 2 * width]
        if image.ndim == 2:
            return cls(image, np.full((height, width, 2), 128, np.uint8))
        half = cv2.resize(image, (width, height), interpolation=cv2.INTER_AREA)
        _, cr, cb = cv2.split(cv2.cvtColor(half, cv2.COLOR_BGR2YCrCb, half))
        return cls(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY), cv2.merge([cb, cr]))

    @property
    def size(self) -> Size:
        return self.luma.shape[1], self.luma.shape[0]

    def cropped(self, rect: Rect) -> "Planes":
        """A view of a rectangle whose four numbers are even."""
        x, y, width, height = rect
        return Planes(
            self.luma[y : y + height, x : x + width], self.chroma[y // 2 : (y + height) // 2, x // 2 : (x + width) // 2]
        )

    def resized(self, size: Size) -> "Planes":
        """Scale to an even size."""
        # OpenCV has no vector code for two channels, so it is five times as fast to scale them apart.
        chroma = [shrink(plane, (size[0] // 2, size[1] // 2)) for plane in cv2.split(self.chroma)]  # type: ignore[arg-type]
        return Planes(shrink(self.luma, size), cv2.merge(chroma))

    def halved(self, times: int = 1) -> "Planes":
        """Exactly half the scale, each time. A few last rows and columns are left out, to keep the sides even."""
        width, height = ((side >> times) & ~1 for side in self.size)
        return self.cropped((0, 0, width << times, height << times)).resized((width, height))


def shrink(plane: Bytes, size: Size) -> Bytes:
    """Scale a plane without aliasing. Halving and then interpolating is several times faster than area averaging."""
    while plane.shape[1] >= 2 * size[0] and plane.shape[0] >= 2 * size[1]:
        plane = cv2.resize(plane, (plane.shape[1] // 2, plane.shape[0] // 2), interpolation=cv2.INTER_LINEAR)  # type: ignore[assignment]
    if plane.shape[1::-1] == size:
        return plane
    # At any ratio but two, OpenCV warps twice as fast as it resizes.
    across, down = plane.shape[1] / size[0], plane.shape[0] / size[1]
    to_plane = np.array(((across, 0, (across - 1) / 2), (0, down, (down - 1) / 2)))
    return cv2.warpAffine(plane, to_plane, size, None, WARP, cv2.BORDER_REPLICATE)  # type: ignore[return-value]
