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
            combined[doubtful] = [self._share_of_faces(row) for row in scores[doubtful]]
        return combined

    def _share_of_faces(self, scores: Floats) -> float:
        apart = self.stacked - scores[:, None]
        nearest = np.argpartition(np.einsum("sn,sn->n", apart, apart), NEIGHBOURS)[:NEIGHBOURS]
        return int(np.count_nonzero(nearest < self.stacked.shape[1] // 2)) / NEIGHBOURS
