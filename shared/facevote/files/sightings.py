"""Looking for faces to hide: in a whole picture, turned any way up, or again at the places where they were."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from facevote.effects import FACE_ASPECT
from facevote.faces import Box
from facevote.profiles import load_profile, run_job
from facevote.vision.boxes import Window, strongest
from facevote.vision.jobs import Answer, Job, SkinJob, VerifierJob
from facevote.vision.planes import Planes, Rect, Size
from facevote.vision.pyramid import Pyramid
from facevote.vision.scaling import Scaling
from facevote.vision.settings import Settings
from facevote.vision.still import find_faces
from facevote.vision.verdicts import read_verdicts

TURNS = (0, 1, 2, 3)
"""Quarter turns anticlockwise. The networks find faces that lean by up to about 45°."""
MIN_SCORE = 0.3
"""From this score a face is hidden, unless the user sets another."""
_HINT_SCORE = 0.08
"""From this score a face that is already followed counts as seen."""
_SIDEWAYS_ODDS = 8
"""How much rarer a face is sideways or upside down than upright, for each of those turns."""
_ROTATIONS = {1: cv2.ROTATE_90_COUNTERCLOCKWISE, 2: cv2.ROTATE_180, 3: cv2.ROTATE_90_CLOCKWISE}
_SAME_FACE_OVERLAP = 0.5
_SMALL_FACE_PX = 32
_MOST_ENLARGED_PIXELS = 2_100_000


class Sighting(NamedTuple):
    window: Window
    score: float
    turn: int
    """The turn of the picture that stands this face upright."""


class Finder:
    """It keeps no state, so any thread may use it."""

    def __init__(self, min_score: float | None = None) -> None:
        self.min_score = MIN_SCORE if min_score is None else min_score
        self._profile = load_profile("default")
        # A missed face matters more here than time, so fainter candidates are verified, and for longer.
        asked = Settings(
            replace(self._profile.rules, seed_floor=0.12, fruitful_log_odds=-1.0), min_score=self.min_score
        )
        self._settings = replace(asked, min_score=min(self.min_score, _HINT_SCORE))

    def scan(self, planes: Planes, turns: Iterable[int]) -> list[Sighting]:
        """Everything that might be a face, also below `min_score`."""
        found = []
        for turn in turns:
            turned = Planes(_turned(planes.luma, turn), _turned(planes.chroma, turn))
            for face in find_faces(turned, Scaling(turned.size, turned.size), self._settings, self._run):
                x, y, width, height = _uncut(face.box, turned.size)
                offset = x - turned.size[0] / 2, y - turned.size[1] / 2, width, height
                score = face.score / (face.score + (1 - face.score) * _SIDEWAYS_ODDS) if turn else face.score
                found.append(
                    Sighting(_turned_back(offset, turn, (planes.size[0] / 2, planes.size[1] / 2)), score, turn)
                )
        return found

    def scan_closely(self, planes: Planes, found: Sequence[Sighting]) -> list[Sighting]:
        """A second scan at twice the size, for small faces. It takes the turn of the best face so far."""
        if math.prod(planes.size) > _MOST_ENLARGED_PIXELS:
            return []
        turn = max(found, key=lambda sighting: sighting.score).turn if found else 0
        return [
            Sighting((x / 2, y / 2, width / 2, height / 2), score, turn)
            for (x, y, width, height), score, _ in self.scan(
                planes.resized((2 * planes.size[0], 2 * planes.size[1])), [turn]
            )
            if max(width, height) < 2 * _SMALL_FACE_PX
        ]

    def scan_region(self, planes: Planes, turns: Iterable[int], region: Rect) -> list[Sighting]:
        """As `scan`, but for the faces that lie in a region. One that the region's own edge cuts is left out."""
        left, top = region[:2]
        return [
            sighting._replace(window=(left + sighting.window[0], top + sighting.window[1], *sighting.window[2:]))
            for sighting in self.scan(planes.cropped(region), turns)
            if all(_is_clear(sighting.window, axis, region, planes.size) for axis in (0, 1))
        ]

    def look_again(self, pyramid: Pyramid, places: Sequence[Sighting]) -> list[Sighting]:
        """The verifier's opinion of each place, with the window corrected."""
        if not places:
            return []
        asked = np.array([place.window for place in places], np.float32)
        crops = pyramid.crops(asked)
        for i, place in enumerate(places):
            crops.luma[i], crops.chroma[i] = _turned(crops.luma[i], place.turn), _turned(crops.chroma[i], place.turn)
        answer = self._run(VerifierJob(crops, [False] * len(places)))
        assert answer is not None
        asked[:, :2] = 0
        verdicts = read_verdicts(asked, answer)
        return [
            Sighting(_turned_back(offset, place.turn, place.window), 0.5 + 0.5 * math.tanh(log_odds / 2), place.turn)
            for place, offset, log_odds in zip(
                places, verdicts.windows.tolist(), verdicts.log_odds.tolist(), strict=True
            )
        ]

    def _run(self, job: Job) -> Answer:
        # Skin abstains: whether somebody is hidden must not depend on their colour, or the light's.
        return None if isinstance(job, SkinJob) else run_job(self._profile, job)


def distinct(sightings: Sequence[Sighting]) -> list[Sighting]:
    """One sighting for each face, best first."""
    if len(sightings) < 2:
        return list(sightings)
    windows = np.array([sighting.window for sighting in sightings], np.float32)
    scores = np.array([sighting.score for sighting in sightings], np.float32)
    return [sightings[i] for i in strongest(windows, scores, _SAME_FACE_OVERLAP)]


def box_of(window: Window) -> Box:
    x, y, width, height = window
    return x - width / 2, y - height / 2, width, height


def _is_clear(window: Window, axis: int, region: Rect, size: Size) -> bool:
    start, length, reach = region[axis], region[axis + 2], 0.7 * window[axis + 2]
    return (start == 0 or window[axis] > reach) and (start + length == size[axis] or window[axis] < length - reach)


def _turned(plane: np.ndarray, turn: int) -> np.ndarray:
    return cv2.rotate(plane, _ROTATIONS[turn]) if turn else plane


def _turned_back(offset: Sequence[float], turn: int, centre: Sequence[float]) -> Window:
    """A window that is given from the centre of a turned picture, in the picture as it was."""
    shift = complex(offset[0], offset[1]) * 1j**turn
    width, height = (offset[3], offset[2]) if turn % 2 else (offset[2], offset[3])
    return centre[0] + shift.real, centre[1] + shift.imag, width, height


def _uncut(box: Box, size: Size) -> Window:
    """The window of a whole face, of which the frame's edge may have cut off a part."""
    x, y, width, height = box
    spans = []
    for start, length, whole, limit in (
        (x, width, height * FACE_ASPECT, size[0]),
        (y, height, width / FACE_ASPECT, size[1]),
    ):
        side = (start + length >= limit - 1) - (start <= 0)
        missing = max(whole - length, 0) * abs(side)
        spans.append((start + (length + side * missing) / 2, length + missing))
    return spans[0][0], spans[1][0], spans[0][1], spans[1][1]
