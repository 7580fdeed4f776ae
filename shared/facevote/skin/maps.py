"""Skin maps of whole photos and videos, at their own size."""

from collections.abc import Iterable, Iterator

import numpy as np

import facevote
from facevote.skin.adaptation import SkinAdapter
from facevote.skin.table import SkinTable
from facevote.vision.planes import Bytes, Planes

_ADAPT_EVERY_S = 1.0


def likelihood_images(table: SkinTable, frames: Iterable[tuple[Bytes, float]], *, adapt: bool) -> Iterator[Bytes]:
    """The likelihood of every pixel of each BGR or grey image and its time, adapting to its faces if asked."""
    adapter, due_s = SkinAdapter(table), -np.inf
    for image, time_s in frames:
        height, width = image.shape[:2]
        planes = Planes.from_image(np.pad(image, [(0, height % 2), (0, width % 2), (0, 0)][: image.ndim], mode="edge"))
        if adapt and time_s >= due_s:
            due_s = time_s + _ADAPT_EVERY_S
            # The largest faces come last, so that they are the ones remembered.
            for face in sorted(facevote.detect(image), key=lambda face: face.box[2]):
                adapter.observe(planes, face.box, time_s)
        yield table.likelihood(planes, adapter.adaptation).repeat(2, axis=0).repeat(2, axis=1)[:height, :width]


def likelihood_image(table: SkinTable, image: Bytes, *, adapt: bool = False) -> Bytes:
    return next(likelihood_images(table, [(image, 0.0)], adapt=adapt))
