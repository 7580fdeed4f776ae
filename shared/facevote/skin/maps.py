"""Skin maps of whole photos and frames, at their own size."""

import numpy as np

import facevote
from facevote.skin.adaptation import SkinAdapter
from facevote.skin.table import SkinTable
from facevote.vision.planes import Bytes, Planes

_ADAPT_EVERY_S = 1.0


class SkinMapper:
    """Maps one photo, or the frames of one video. With `adapt` it finds their faces, and learns from them."""

    def __init__(self, table: SkinTable, *, adapt: bool = False) -> None:
        self._table, self._adapter = table, SkinAdapter(table)
        self._due_s = -np.inf if adapt else np.inf

    def likelihood(self, image: Bytes, time_s: float = 0.0) -> Bytes:
        """P(skin | colour) × 255 for every pixel of a BGR or grey image."""
        height, width = image.shape[:2]
        planes = Planes.from_image(np.pad(image, [(0, height % 2), (0, width % 2), (0, 0)][: image.ndim], mode="edge"))
        if time_s >= self._due_s:
            self._due_s = time_s + _ADAPT_EVERY_S
            # The largest faces come last, so that they are the ones remembered.
            for face in sorted(facevote.detect(image), key=lambda face: face.box[2]):
                self._adapter.observe(planes, face.box, time_s)
        halved = self._table.likelihood(planes, self._adapter.adaptation)
        return halved.repeat(2, axis=0).repeat(2, axis=1)[:height, :width]
