"""Scenes with real faces in known places, made from the demo's public-domain portraits."""

import math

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
