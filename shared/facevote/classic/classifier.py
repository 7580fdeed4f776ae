"""Sung and Poggio's view-based classifier: two distances to each of twelve clusters, and a perceptron on those."""

import math
from dataclasses import dataclass

import numpy as np

from facevote.vision.boxes import sigmoid
from facevote.vision.planes import Floats

CLUSTERS_A_CLASS, EIGENVECTORS, HIDDEN_UNITS = 6, 75, 24


class Clusters:
    """Gaussians, by their means (k, pixels), leading unit eigenvectors (k, m, pixels) and those's variances (k, m)."""

    def __init__(self, means: Floats, eigenvectors: Floats, variances: Floats) -> None:
        means, eigenvectors = means.astype(np.float32), eigenvectors.astype(np.float32)
        # One product projects a pattern on every eigenvector and on every mean.
        self._axes = np.concatenate((eigenvectors.reshape(-1, means.shape[1]), means)).T.copy()
        self._centres = np.einsum("kmp,kp->km", eigenvectors, means)
        self._mean_squares = (means * means).sum(1)
        self._precisions = (1 / variances).astype(np.float32)
        self._log_volumes = (variances.shape[1] * math.log(2 * math.pi) + np.log(variances).sum(1)).astype(np.float32)

    def distances(self, patterns: Floats) -> Floats:
        """The normalised Mahalanobis distance within each cluster's subspace, then the squared distance from each."""
        count, projected = len(self._centres), patterns @ self._axes
        squares = (projected[:, :-count].reshape(-1, *self._centres.shape) - self._centres) ** 2
        within = 0.5 * (self._log_volumes + np.einsum("nkm,km->nk", squares, self._precisions))
        whole = (patterns * patterns).sum(1, keepdims=True) - 2 * projected[:, -count:] + self._mean_squares
        return np.concatenate((within, whole - np.einsum("nkm->nk", squares)), axis=1)


@dataclass(frozen=True, slots=True)
class Perceptron:
    """One hidden layer. The last row of each array of weights is its bias."""

    hidden: Floats
    output: Floats

    def __call__(self, distances: Floats) -> Floats:
        """The paper's output, from -1 to 1, normalised to the posterior of a face."""
        return sigmoid(np.tanh(distances @ self.hidden[:-1] + self.hidden[-1]) @ self.output[:-1] + self.output[-1])
