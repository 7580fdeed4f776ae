"""The template and the verifier of the default profile: two small networks that read the decoder's planes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from facevote.vision.planes import Bytes, Floats, Planes
from facevote.vision.pyramid import Crops

Network = Callable[[Bytes, Bytes], Sequence[Any]]
"""From batches of luma (n, 1, h, w) and chroma (n, h/2, w/2, 2) to a network's outputs."""

_STRIDES = (8, 16, 32)
_CELL_FLOOR = -1.9
"""The log-odds below which a cell is negligible."""
# One pass finds faces of up to about 200 px. Larger ones are left to passes at a quarter of the scale.
_COARSE_FROM_PX = 160
# The scan's memory grows with its input, so a larger picture goes through in tiles. They overlap by the largest face.
_TILE_PX, _TILE_MARGIN_PX = 1536, 128
_BATCH = 16
DOUBT = (-0.5, 0.5)
"""The verifier's log-odds between which a second look, at the mirror image, can change the outcome."""
_MIRRORED_COLUMNS = np.array([0, 1, 2, 3, 4, 7, 8, 5, 6, 9, 10, 13, 14, 11, 12])
_MIRRORED_SIGNS = np.array([1, -1, 1, 1, 1, *[-1, 1] * 5], np.float32)


@dataclass(frozen=True, slots=True)
class NetworkTemplate:
    network: Network

    def __call__(self, planes: Planes) -> Floats:
        if min(planes.size) < _COARSE_FROM_PX:
            return self._tiled(planes)
        # First, while the picture is still in the cache.
        coarse = self(planes.halved(2))
        coarse[:, :4] *= 4
        return np.concatenate((self._tiled(planes), coarse[coarse[:, 2] * coarse[:, 3] > _COARSE_FROM_PX**2]))

    def _tiled(self, planes: Planes) -> Floats:
        width, height = planes.size
        if width * height <= (_TILE_PX + 2 * _TILE_MARGIN_PX) ** 2:
            return self._scan(planes)
        found = []
        for y in range(0, height, _TILE_PX):
            for x in range(0, width, _TILE_PX):
                left, top = max(x - _TILE_MARGIN_PX, 0), max(y - _TILE_MARGIN_PX, 0)
                reach = _TILE_PX + _TILE_MARGIN_PX
                cells = self._scan(planes.cropped((left, top, x + reach - left, y + reach - top)))
                cells[:, :2] += left, top
                own = cells[:, :2].clip(0, (width - 1, height - 1)) // _TILE_PX * _TILE_PX == (x, y)
                found.append(cells[own.all(1)])
        return np.concatenate(found)

    def _scan(self, planes: Planes) -> Floats:
        maps = self.network(_padded(planes.luma, 32)[None, None], _padded(planes.chroma, 16)[None])
        found = [np.empty((0, 5), np.float32)]
        for stride, (raw,) in zip(_STRIDES, maps, strict=True):
            flat = raw.reshape(5, -1)
            at = np.flatnonzero(flat[0] > _CELL_FLOOR)
            if len(at):
                cells = flat[:, at][[1, 2, 3, 4, 0]]
                row, column = np.divmod(at, raw.shape[2])
                cells[0] += column + 0.5
                cells[1] += row + 0.5
                cells[2:4] = 4 * np.exp(cells[2:4])
                cells[:4] *= stride
                found.append(cells.T)
        return np.concatenate(found)


@dataclass(frozen=True, slots=True)
class NetworkVerifier:
    network: Network
    symmetry_weight: float
    symmetry_even: float
    """Symmetry adds its weight times how far it lies above this."""

    def __call__(self, crops: Crops, new: NDArray[np.bool_]) -> Floats:
        verdicts = self._run(crops.luma, crops.chroma)
        again = np.flatnonzero((verdicts[:, 0] > DOUBT[0]) & (new | (verdicts[:, 0] < DOUBT[1])))
        if len(again):
            luma = crops.luma[again]
            mirrored = self._run(luma[:, :, ::-1], crops.chroma[again, :, ::-1])
            verdicts[again] = (verdicts[again] + mirrored[:, _MIRRORED_COLUMNS] * _MIRRORED_SIGNS) / 2
            verdicts[again, 0] += self.symmetry_weight * (face_symmetry(luma) - self.symmetry_even)
        return verdicts

    def _run(self, luma: Bytes, chroma: Bytes) -> Floats:
        luma, chroma = np.ascontiguousarray(luma), np.ascontiguousarray(chroma)
        batches = range(0, len(luma), _BATCH)
        return np.concatenate([self.network(luma[i : i + _BATCH, None], chroma[i : i + _BATCH])[0] for i in batches])


def face_symmetry(crops: Bytes) -> Floats:
    return symmetry(crops[:, 14:50:2, 16:48])


def symmetry(patterns: NDArray[Any]) -> Floats:
    """The correlation, from -1 to 1, of each pattern (n, h, w) with its mirror image."""
    centred = patterns - patterns.mean((1, 2), np.float32, keepdims=True)
    return (centred * centred[:, :, ::-1]).sum((1, 2)) / ((centred * centred).sum((1, 2)) + 1e-6)


def _padded(plane: Bytes, multiple: int) -> Bytes:
    below, right = -plane.shape[0] % multiple, -plane.shape[1] % multiple
    if not below and not right:
        return np.ascontiguousarray(plane)
    return cv2.copyMakeBorder(plane, 0, below, 0, right, cv2.BORDER_CONSTANT, value=(128, 128))  # type: ignore[return-value]
