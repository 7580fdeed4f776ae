"""Pixels of skin and of everything else, drawn from labelled photos."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np

from facevote.errors import FacevoteError
from facevote.vision.planes import Bytes

OTHER, SKIN, UNKNOWN = 0, 1, 2

_BUDGET = 2_000_000  # pixels of each class, shared evenly among the photos


@dataclass(frozen=True)
class LabelledPhoto:
    """A BGR image, and `OTHER`, `SKIN` or `UNKNOWN` for each of its pixels."""

    image: Bytes
    labels: Bytes


@dataclass(frozen=True)
class Samples:
    """Rows of R, G and B for each class, and skin's share of all the pixels that they were drawn from."""

    skin: Bytes
    other: Bytes
    skin_share: float

    def __post_init__(self) -> None:
        require_both_classes(len(self.skin), len(self.other))

    @classmethod
    def from_photos(cls, photos: Iterable[LabelledPhoto], count: int) -> Self:
        return cls(*cls.draw(photos, count))

    @staticmethod
    def draw(photos: Iterable[LabelledPhoto], count: int) -> tuple[Bytes, Bytes, float]:
        """Draw at most the same number from each of `count` photos, so that large ones do not drown the rest."""
        generator = np.random.default_rng(0)
        drawn = {label: [np.empty((0, 3), np.uint8)] for label in (SKIN, OTHER)}
        totals = {SKIN: 0, OTHER: 0}
        for photo in photos:
            for label, rows in drawn.items():
                places = np.flatnonzero(photo.labels == label)
                totals[label] += len(places)
                chosen = generator.choice(places, min(len(places), max(1, _BUDGET // count)), replace=False)
                rows.append(photo.image.reshape(-1, 3)[chosen, ::-1])
        share = totals[SKIN] / max(1, sum(totals.values()))
        return np.concatenate(drawn[SKIN]), np.concatenate(drawn[OTHER]), share


def require_both_classes(skin: int, other: int) -> None:
    for name, pixels in (("skin", skin), ("non-skin", other)):
        if not pixels:
            raise FacevoteError(f"the {name} class is empty: no pixel is labelled {name}; give examples of both")
