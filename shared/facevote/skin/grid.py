"""The cells of the look-up table: 20 levels of luma by 57 of Cb by 57 of Cr, so that an index fits in 16 bits.

Cells are finest near grey and in the dark, where dim light and dark skin crowd together.
"""

import cv2
import numpy as np
from numpy.typing import NDArray

from facevote.vision.planes import Bytes, Floats, Planes

SHAPE = (20, 57, 57)

_CODES = np.arange(256)
_LUMA_LEVEL = ((np.sqrt(_CODES + 16) - 4) / (np.sqrt(272) - 4) * SHAPE[0]).astype(np.uint16)
_CHROMA_LEVEL = np.rint(28 + 28 * np.arcsinh((_CODES - 128) / 14) / np.arcsinh(128 / 14)).astype(np.uint16)

LUMA = (np.bincount(_LUMA_LEVEL, _CODES) / np.bincount(_LUMA_LEVEL)).astype(np.float32)
"""The luma at the centre of each level."""
CHROMA = (np.bincount(_CHROMA_LEVEL, _CODES) / np.bincount(_CHROMA_LEVEL)).astype(np.float32)
"""The Cb or Cr at the centre of each level."""

_LUMA_OFFSET = _LUMA_LEVEL * np.uint16(SHAPE[1] * SHAPE[2])
# Indexed by a Cb and Cr pair read as one little-endian 16-bit number.
_CHROMA_OFFSET = (_CHROMA_LEVEL * np.uint16(SHAPE[2]) + _CHROMA_LEVEL[:, None]).ravel()


def luma_level(code: float) -> int:
    return int(_LUMA_LEVEL[round(code)])


def chroma_levels(codes: Floats) -> NDArray[np.uint16]:
    return _CHROMA_LEVEL.take(np.rint(codes).astype(int), mode="clip")


def cells_of(planes: Planes) -> NDArray[np.uint16]:
    """The flat index of the cell of each chroma sample."""
    chroma = planes.chroma
    if chroma.strides[2] != 1:
        chroma = np.ascontiguousarray(chroma)
    cells = cv2.LUT(chroma.view("<u2")[..., 0], _CHROMA_OFFSET)
    luma = cv2.resize(planes.luma, chroma.shape[1::-1], interpolation=cv2.INTER_LINEAR)
    return cv2.add(cells, cv2.LUT(luma, _LUMA_OFFSET), cells)  # type: ignore[return-value]


def centres() -> Floats:
    """The RGB colour, from 0 to 1, at the centre of each cell. Planes are full-range BT.601."""
    luma, cb, cr = (axis.ravel() / 255 for axis in np.meshgrid(LUMA, CHROMA - 128, CHROMA - 128, indexing="ij"))
    return np.stack([luma + 1.402 * cr, luma - 0.344136 * cb - 0.714136 * cr, luma + 1.772 * cb], axis=1).clip(0, 1)


def planes_of(colours: Bytes) -> Planes:
    """Planes with one chroma sample for each row of R, G and B, in a column."""
    luma, cr, cb = cv2.split(cv2.cvtColor(colours[:, None], cv2.COLOR_RGB2YCrCb))
    return Planes(luma.repeat(2, axis=0).repeat(2, axis=1), cv2.merge([cb, cr]))
