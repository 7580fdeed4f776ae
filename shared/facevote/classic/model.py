"""Everything that is fitted for the classic profile, and the file that holds it."""

from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from facevote.classic.classifier import CLUSTERS_A_CLASS, EIGENVECTORS, HIDDEN_UNITS
from facevote.classic.decisions import DECISIONS, STACKED_A_CLASS, SYMMETRY_BINS
from facevote.classic.geometry import TEMPLATE_SHAPE
from facevote.classic.patterns import PIXELS
from facevote.skin.archive import read_archive, write_archive

SHIPPED = Path(__file__).parents[1] / "models"
MODEL_FILE, SKIN_FILE = "classic.npz", "classic_skin.npz"
EIGENVECTOR_STEPS = 255
"""Eigenvectors are stored in signed bytes, with this many steps to the unit."""

_KIND = "classic model"
_CLUSTERS = 2 * CLUSTERS_A_CLASS
_SHAPES: dict[str, tuple[int, ...]] = {
    "average_face": TEMPLATE_SHAPE,
    "edges": TEMPLATE_SHAPE,
    "means": (_CLUSTERS, PIXELS),
    "eigenvectors": (_CLUSTERS, EIGENVECTORS, PIXELS),
    "variances": (_CLUSTERS, EIGENVECTORS),
    "hidden": (2 * _CLUSTERS + 1, HIDDEN_UNITS),
    "output": (HIDDEN_UNITS + 1,),
    "symmetry": (SYMMETRY_BINS,),
    "stacked": (3, 2 * STACKED_A_CLASS),
    "bypass": (),
    "thresholds": (len(DECISIONS),),
    "correction": (PIXELS + 1, 3),
}


class Model(NamedTuple):
    average_face: np.ndarray
    edges: np.ndarray
    means: np.ndarray
    eigenvectors: np.ndarray
    variances: np.ndarray
    hidden: np.ndarray
    output: np.ndarray
    symmetry: np.ndarray
    """The posterior of a face in each bin of the correlation with the mirror image."""
    stacked: np.ndarray
    bypass: np.ndarray
    thresholds: np.ndarray
    """The least score of a face, for each of `DECISIONS`."""
    correction: np.ndarray
    """Weights, and then a bias, from a pattern to its face's offset (x, y) and the logarithm of its size."""

    @classmethod
    def load(cls, path: Path) -> Self:
        return cls(**read_archive(path, _KIND, _SHAPES))

    def save(self, path: Path) -> None:
        write_archive(path, _KIND, self._asdict())
