"""Whether a face that has just been found is one that was lost: by place, motion, size, look and clothes."""

import math

import cv2

from facevote.vision.boxes import Window
from facevote.vision.following import likeness
from facevote.vision.planes import Planes
from facevote.vision.track import Colour, Track

_WALKING_SIZES_PER_S = 1.7
_GROWTH, _GROWTH_PER_S, _STEADY_GROWTH = 0.45, 0.45, 0.2
"""In the logarithm of a face's size."""
_LOOK, _CLOTHES = 0.3, 0.45
"""What a wholly different look, or colour of clothes, costs. Neither decides alone."""
_CLOTHES_CHROMA, _CLOTHES_LOG_LUMA = 12.0, 1.2


def clothes_of(planes: Planes, window: Window) -> Colour | None:
    """The mean colour of the chest below a face, or None if that is out of the frame."""
    x, y, width, height = window
    left, top, across, down = (
        2 * max(round(value / 2), 0) for value in (x - width / 2, y + height, width, height * 0.8)
    )
    chest = planes.cropped((left, top, across, down))
    if not chest.chroma.size:
        return None
    return cv2.mean(chest.luma)[0], *cv2.mean(chest.chroma)[:2]


def rejoining_cost(lost: Track, found: Track) -> float:
    """Below 1, the two are the same face. Each term is a difference in units of what the gap allows."""
    gap_s = max(found.born_s - lost.seen_s, 0)
    apart = min(math.dist(found.window[:2], place[:2]) for place in lost.whereabouts(found.time_s))
    apart /= max(lost.size, found.size) * (1.0 + _WALKING_SIZES_PER_S * min(gap_s, 2.0))
    # Somebody who was walking closer may have gone on doing so, or stopped, but has hardly turned back.
    growth, trend = math.log(found.size / lost.size), lost.growth * gap_s
    turned_back = growth * trend < 0 and abs(lost.growth) > _STEADY_GROWTH
    allowed = _GROWTH + (0 if turned_back else _GROWTH_PER_S * min(gap_s, 2.0))
    growth = min(abs(growth), abs(growth - trend)) / allowed
    if math.hypot(apart, growth) >= 1:
        return 1
    unlike = 0.5 if lost.look is None or found.look is None else 1 - likeness(lost.look, found.look)
    clothes = 0.0
    if lost.clothes and found.clothes:
        luma = math.log((lost.clothes[0] + 16) / (found.clothes[0] + 16)) / _CLOTHES_LOG_LUMA
        clothes = min(math.hypot(luma, math.dist(lost.clothes[1:], found.clothes[1:]) / _CLOTHES_CHROMA), 1.0)
    return math.hypot(apart, growth, _LOOK * unlike, _CLOTHES * clothes)
