"""The paper's ways to combine three scores: the perceptron's on a candidate and on its mirror image, and symmetry's."""

from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np
from numpy.typing import NDArray

from facevote.vision.planes import Floats

Decision = Literal["mlp", "sum", "product", "knn"]
DECISIONS: tuple[Decision, ...] = get_args(Decision)
SYMMETRY_BINS, NEIGHBOURS, STACKED_A_CLASS = 20, 100, 2000
_WEIGHTS = np.array((0.45, 0.45, 0.1), np.float32)
_AT_ONCE = 16


def symmetry_bins(correlations: Floats) -> NDArray[np.intp]:
    return np.clip((correlations + 1) * (SYMMETRY_BINS / 2), 0, SYMMETRY_BINS - 1).astype(np.intp)


def symmetry_posterior(of_faces: Floats, of_others: Floats) -> Floats:
    """Equation 2 with equal priors, for each bin. One count is added to every bin, so that none is empty."""
    counts = (np.bincount(symmetry_bins(values), minlength=SYMMETRY_BINS) + 1 for values in (of_faces, of_others))
    face, other = (count / count.sum() for count in counts)
    return (face / (face + other)).astype(np.float32)


@dataclass(frozen=True, slots=True)
class Combiner:
    stacked: Floats
    """The scores (3, n) that the second level learnt from: those of faces, then as many of non-faces."""
    bypass: float
    """A candidate to which the perceptron gives at least this is a face, with no further classification."""

    def __call__(self, scores: Floats, decision: Decision) -> Floats:
        """From rows of the three posteriors to one, from 0 to 1."""
        combined = scores[:, 0].copy()
        doubtful = combined < self.bypass
        if decision == "sum":
            combined[doubtful] = scores[doubtful] @ _WEIGHTS
        elif decision == "product":
            combined[doubtful] = (scores[doubtful] ** _WEIGHTS).prod(1)
        elif decision == "knn":
            rows = np.flatnonzero(doubtful)
            for first in range(0, len(rows), _AT_ONCE):
                some = rows[first : first + _AT_ONCE]
                combined[some] = self._share_of_faces(scores[some])
        return combined

    def _share_of_faces(self, scores: Floats) -> Floats:
        """Among the K nearest, and any that tie with the last of those."""
        # Squared distances, less a term that is the same along each row.
        apart = (-2 * scores) @ self.stacked
        apart += (self.stacked * self.stacked).sum(0)
        near = apart <= np.partition(apart, NEIGHBOURS - 1)[:, NEIGHBOURS - 1, None]
        faces, others = near.reshape(len(near), 2, -1).sum(2, np.uint16).T
        return faces / (faces + others)
