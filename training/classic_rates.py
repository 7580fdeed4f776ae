"""The paper's two measures: the shares of the faces that are found, and that false detections amount to."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

import facevote
from facevote.classic.profile import ClassicProfile
from facevote.vision.boxes import overlap
from training.classic_examples import Scene

_MATCH_OVERLAP = 0.5
_LOWEST_SCORE = 0.05


class Outcome(NamedTuple):
    """The scores of the true and of the false detections, and how many faces there were to find."""

    true: np.ndarray
    false: np.ndarray
    faces: int

    def rates(self, min_score: float) -> tuple[float, float]:
        return float((self.true >= min_score).sum() / self.faces), float((self.false >= min_score).sum() / self.faces)

    def total_error(self, min_score: float) -> float:
        found, false = self.rates(min_score)
        return 1 - found + false


def try_profiles(profiles: list[ClassicProfile], scenes: Iterable[Scene]) -> list[Outcome]:
    """A second box on a face is false. A box on a face that does not count is neither true nor false."""
    scores: list[tuple[list[float], list[float]]] = [([], []) for _ in profiles]
    faces = 0
    for image, truth, counted in scenes:
        faces += int(counted.sum())
        for profile, (true, false) in zip(profiles, scores, strict=True):
            taken = set()
            for face in facevote.detect(image, profile=profile, min_score=_LOWEST_SCORE):
                x, y, width, height = face.box
                overlaps = overlap(np.array((x + width / 2, y + height / 2, width, height), np.float32), truth)
                if overlaps.max(initial=0) < _MATCH_OVERLAP:
                    false.append(face.score)
                elif counted[match := int(overlaps.argmax())]:
                    (false if match in taken else true).append(face.score)
                    taken.add(match)
    return [Outcome(np.array(true), np.array(false), faces) for true, false in scores]
