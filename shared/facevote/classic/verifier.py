"""The classic profile's verifier: from crops to the paper's combined decision."""

import numpy as np
from numpy.typing import NDArray

from facevote.classic.classifier import Clusters, Perceptron
from facevote.classic.decisions import DECISIONS, Combiner, Decision, symmetry_bins
from facevote.classic.geometry import SIDES
from facevote.classic.model import EIGENVECTOR_STEPS, Model
from facevote.classic.patterns import MIRRORED, cut_squares, mirror_correlation, normalise
from facevote.vision.planes import Floats
from facevote.vision.profile import MEAN_LANDMARKS
from facevote.vision.pyramid import Crops

MIN_SCORE = 0.7
"""The score that each decision's own threshold is mapped to, so that a score means the same in both profiles."""
_SUREST = 0.999


class ClassicVerifier:
    def __init__(self, model: Model, decision: Decision) -> None:
        self._model, self._decision = model, decision
        self._clusters = Clusters(model.means, model.eigenvectors / EIGENVECTOR_STEPS, model.variances)
        self._perceptron = Perceptron(model.hidden, model.output)
        self._combiner = Combiner(model.stacked, float(model.bypass))
        self._shift = _logit(np.array(MIN_SCORE)) - _logit(model.thresholds[DECISIONS.index(decision)])

    def scores(self, patterns: Floats) -> Floats:
        """Rows of three posteriors: by the perceptron, by the perceptron on the mirror image, and by symmetry."""
        both = self._perceptron(self._clusters.distances(np.concatenate((patterns, patterns[:, MIRRORED]))))
        return np.stack((*both.reshape(2, -1), self._model.symmetry[symmetry_bins(mirror_correlation(patterns))]), 1)

    def __call__(self, crops: Crops, new: NDArray[np.bool_]) -> Floats:
        patterns = normalise(cut_squares(crops.luma))
        verdicts = np.empty((len(patterns), 15), np.float32)
        verdicts[:, 0] = _logit(self._combiner(self.scores(patterns), self._decision)) + self._shift
        # Not in the paper, and no part of the decision: without it a track would drift off its face.
        moved = patterns @ self._model.correction[:-1] + self._model.correction[-1]
        verdicts[:, 1:3] = moved[:, :2]
        verdicts[:, 3:5] = moved[:, 2:] + np.log(SIDES)
        verdicts[:, 5:] = moved[:, (0, 1) * 5] + np.exp(moved[:, 2:]) * MEAN_LANDMARKS
        return verdicts


def _logit(probabilities: Floats) -> Floats:
    bounded = probabilities.clip(1 - _SUREST, _SUREST)
    return np.log(bounded / (1 - bounded))
