"""From labels to the pictures that are trained on: photos, and collages of portraits."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from facevote.errors import FacevoteError
from training.labels import Faces, Label

Image = NDArray[Any]  # Of bytes, which OpenCV's stubs do not say.

SMALLEST_SIDE_PX = 16
# Cameras compress hard, so every picture goes through JPEG once more.
JPEG_QUALITY = 65
SLOT_PX = 128
COLLAGE_WEIGHT = 0.6


@dataclass(frozen=True, slots=True)
class Example:
    jpeg: NDArray[np.uint8]
    faces: Faces
    weight: float


def read_photo(label: Label, upright: bool) -> Image:
    flags = cv2.IMREAD_COLOR if upright else cv2.IMREAD_COLOR | cv2.IMREAD_IGNORE_ORIENTATION
    if not label.photo.is_file():
        raise FacevoteError(f"{label.place}: there is no {label.photo}; check the name and --photos")
    image = cv2.imread(label.photo, flags)
    if image is None:
        raise FacevoteError(f"{label.place}: {label.photo} is not a picture; save it as JPEG or PNG")
    height, width = image.shape[:2]
    if min(width * label.zoom[0], height * label.zoom[1]) < SMALLEST_SIDE_PX:
        raise FacevoteError(f"{label.place}: {label.photo} has a side under {SMALLEST_SIDE_PX} px; leave it out")
    boxes = label.faces[label.faces[:, 4] == 0, :4]
    if (boxes[:, :2] >= (width, height)).any() or (boxes[:, :2] + boxes[:, 2:] <= 0).any():
        raise FacevoteError(f"{label.place}: a face lies outside the {width}×{height} photo; give boxes in its pixels")
    return image


def photo_example(label: Label, upright: bool) -> Example:
    across, down = label.zoom
    method = cv2.INTER_AREA if across <= 1 else cv2.INTER_CUBIC
    image = cv2.resize(read_photo(label, upright), None, fx=across, fy=down, interpolation=method)
    return Example(_compressed(image), _placed(label.faces, label.zoom), label.weight)


def collage_example(number: int, portraits: Sequence[Label], scenery: Sequence[Label], upright: bool) -> Example:
    """Eight portraits feathered onto a photo without faces. A ninth patch is a decoy, so that edges tell nothing."""
    random = np.random.default_rng(number)

    def any_scenery() -> Image:
        return read_photo(scenery[int(random.integers(len(scenery)))], upright)

    canvas = cv2.resize(any_scenery(), (3 * SLOT_PX,) * 2, interpolation=cv2.INTER_AREA).astype(np.float32)
    faces: list[Faces] = []
    for slot in range(9):
        side = int(random.integers(56, SLOT_PX))
        x, y = (SLOT_PX * i + int(random.integers(SLOT_PX + 1 - side)) for i in divmod(slot, 3))
        if slot == number % 9:
            patch = any_scenery()
        else:
            portrait = portraits[(8 * number + len(faces)) % len(portraits)]
            patch = read_photo(portrait, upright)
            faces.append(_placed(portrait.faces, (side / patch.shape[1], side / patch.shape[0]), (x, y)))
        edge = np.linspace(-1, 1, side) ** 4
        opacity = np.clip((1.02 - (edge[:, None] + edge) ** 0.25) / 0.16, 0, 1)[..., None]
        under = canvas[y : y + side, x : x + side]
        under += opacity * (cv2.resize(patch, (side, side), interpolation=cv2.INTER_AREA) - under)
    return Example(_compressed(canvas.astype(np.uint8)), np.concatenate(faces), COLLAGE_WEIGHT)


def _compressed(image: Image) -> NDArray[np.uint8]:
    return cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1]


def _placed(faces: Faces, zoom: tuple[float, float], shift: tuple[int, int] = (0, 0)) -> Faces:
    return (faces * np.array([*zoom, *zoom, 1, *zoom * 5]) + [*shift, 0, 0, 0, *shift * 5]).astype(np.float32)
