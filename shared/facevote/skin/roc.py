"""How well a table separates skin from everything else, at every threshold."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np

from facevote.skin import grid
from facevote.skin.maps import SkinMapper
from facevote.skin.samples import OTHER, SKIN, LabelledPhoto, Samples, require_both_classes
from facevote.skin.table import SkinTable
from facevote.vision.planes import Bytes


@dataclass(frozen=True)
class Roc:
    """The share of skin, and of other pixels, whose likelihood is at least each threshold from 0 to 256."""

    found: np.ndarray
    false_positives: np.ndarray

    @classmethod
    def from_maps(cls, maps: Iterable[tuple[Bytes, Bytes]]) -> Self:
        """Pool the pixels of pairs of likelihoods and labels."""
        counts = np.zeros((2, 257), np.int64)
        for likelihood, labels in maps:
            counts += [np.bincount(likelihood[labels == label], minlength=257) for label in (SKIN, OTHER)]
        return cls.from_counts(counts)

    @classmethod
    def from_counts(cls, counts: np.ndarray) -> Self:
        """From two rows, skin and other, of pixels at each rising score. The last column is empty."""
        require_both_classes(*counts.sum(axis=1))
        at_least = counts[:, ::-1].cumsum(axis=1)[:, ::-1]
        return cls(*(at_least / at_least[:, :1]))

    @classmethod
    def of_photos(cls, table: SkinTable, photos: Iterable[LabelledPhoto], *, adapt: bool = False) -> Self:
        return cls.from_maps((SkinMapper(table, adapt=adapt).likelihood(photo.image), photo.labels) for photo in photos)

    @classmethod
    def of_samples(cls, table: SkinTable, samples: Samples) -> Self:
        return cls.from_maps(
            (table.likelihood(grid.planes_of(colours)), np.full((len(colours), 1), label, np.uint8))
            for colours, label in ((samples.skin, SKIN), (samples.other, OTHER))
        )

    def false_positives_at(self, found: float) -> float:
        """The least share of false positives with which this share of skin is found."""
        last = np.flatnonzero(self.found >= found)[-1]
        return float(np.interp(found, self.found[last : last + 2][::-1], self.false_positives[last : last + 2][::-1]))

    @property
    def equal_error_rate(self) -> float:
        """The share of skin missed, where it equals the share of false positives."""
        return float(np.interp(0, 1 - self.found - self.false_positives, self.false_positives))

    @property
    def area(self) -> float:
        return float(-np.trapezoid(self.found, self.false_positives))
