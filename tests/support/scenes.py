"""Scenes with real faces in known places, made from the demo's public-domain portraits."""

import math

import cv2
import numpy as np

from facevote_services.demo.scene import paste, wall
from tests.support.clips import write_clip


def scene(*faces, size=(640, 360)):
    """A picture with faces given as (name, x, y, height); later ones are in front."""
    image = wall(size)
    for face in faces:
        paste(image, *face)
    return image


def sitter_clip(path, seconds=2, size=(640, 360), sway=0.05):
    """One face that sways in the middle, by a share of the height, and never leaves. It loops without a jump."""
    count, (width, height) = round(25 * seconds), size
    places = (width / 2 + height * sway * math.sin(2 * math.pi * i / count) for i in range(count))
    return write_clip(path, (scene(("collins", x, height / 2, height // 4), size=size) for x in places))


def passer_clip(path, seconds=4):
    """One face that crosses from left to right in the first half, and an empty wall in the second."""
    count = round(25 * seconds)
    return write_clip(path, (scene(("hopper", 1520 * i / count - 60, 180, 90)) for i in range(count)))


def noisy(image, spread, random):
    return np.clip(image + random.normal(0, spread, image.shape[:2])[..., None], 0, 255).astype(np.uint8)


def skin_coloured_things(random):
    grain = cv2.resize(random.normal(0, 22, (90, 6)), (640, 360))[..., None]
    image = np.clip(np.array((90, 140, 195)) + grain, 0, 255).astype(np.uint8)
    for _ in range(12):
        x, y, size = random.integers((0, 0, 15), (640, 360, 60)).tolist()
        cv2.ellipse(image, (x, y), (size, int(1.3 * size)), 0, 0, 360, (60 + size, 110 + size, 185), cv2.FILLED)
    return image
